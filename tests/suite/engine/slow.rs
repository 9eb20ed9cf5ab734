//! What must hold on any engine. `tests/vm` runs these, in an image with only Claude, git, curl and `docker`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use rustix::process::Signal;

use crate::guest::host_ports::network;
use crate::harness::{KEY, Sandbox, Terminal, on_both_engines, signal, wait_until};
use crate::mock::{Mock, Reply, Tls};
use crate::session::docker::{self, Stores};

fn runtime() -> String {
    std::env::var("CLAUSE_TEST_RUNTIME").unwrap_or_default()
}

fn configure(sandbox: &Sandbox, settings: &str) {
    match runtime().as_str() {
        "" => sandbox.configure(settings),
        name => sandbox.configure(&format!("container.runtime = '{name}'\n{settings}")),
    }
}

fn obstacle_to_docker(sandbox: &Sandbox) -> Option<&'static str> {
    if sandbox.user == Some((0, 0)) {
        Some("run clause as an ordinary user")
    } else if runtime().is_empty() {
        None
    } else {
        Some("container.runtime is runsc")
    }
}

on_both_engines! {
    fn claude_works_without_the_key_and_its_files_are_the_users_to_undo(mut sandbox) {
        configure(&sandbox, "workspace.hide = ['.env']");
        let script = "echo new >kept; mkdir made; echo $ANTHROPIC_API_KEY; cat .env; touch .git/hooks/x";
        let api = Mock::script([Reply::bash(script)]);
        sandbox.use_api(&api);
        sandbox.sh("git init -q; echo old >kept; echo hidden-value >.env");
        assert_eq!(sandbox.run(&["-y", "-p", "work"]).success(), "done");
        let last = api.requests().pop().unwrap();
        assert_eq!(last.header("x-api-key"), Some(KEY));
        assert!(!last.contains(KEY) && !last.contains("hidden-value"));
        assert!(sandbox.owns("made") && sandbox.read("kept") == "new\n");
        assert!(!sandbox.has(".git/hooks/x"));
        sandbox.run(&["undo", "-y"]).success();
        assert!(!sandbox.has("made") && sandbox.read("kept") == "old\n");
    }

    fn an_allowlist_leaves_only_what_it_names(sandbox) {
        let service = Mock::start(|_| Reply::raw("text/plain", "allowed"));
        let port = service.port();
        configure(&sandbox, &format!("network.mode = 'allowlist'\nnetwork.allow = ['localhost:{port}']"));
        let script = format!("curl -s localhost:{port}; curl -so /dev/null -w ' %{{http_code}}' http://other.test");
        let ran = sandbox.inside(&["-n"], &script);
        assert_eq!(ran.stdout, "allowed 403", "{ran}");
        ran.ends(0, "Blocked: other.test");
    }

    fn programs_that_ignore_the_proxy_have_a_network_and_root_has_no_power_over_it(mut sandbox) {
        // A company's proxy on loopback stands in for every host, so no address is ever dialled.
        network(&mut sandbox);
        configure(&sandbox, "");
        let script = "for host in name.test 11.0.0.2 '[2600:c1::2]' 10.9.0.2 '[fd09::2]'; do
                curl -sg -m 60 --noproxy '*' http://$host:81/; echo \" $?\"; done
            curl -sp http://proxied.test/; echo
            for mask in $(grep ^Cap /proc/1/status | cut -f2); do echo -n $((0x$mask & 0x3000)); done";
        let ran = sandbox.inside(&["-n"], script);
        let (lines, catches_nothing): (Vec<_>, _) = (ran.stdout.lines().collect(), runtime() == "runsc-host");
        let direct = ["name.test:81 0", "11.0.0.2:81 0", "[2600:c1::2]:81 0", " 7", " 7"];
        assert!(lines.starts_with(&if catches_nothing { [" 6", " 7", " 7", " 7", " 7"] } else { direct }), "{ran}");
        assert!(lines[5] == "proxied.test:80" && lines[6].bytes().all(|digit| digit == b'0'), "{ran}");
        assert_eq!(ran.stderr.contains("cannot route all"), catches_nothing, "{ran}");
        assert_eq!(ran.stderr.contains("Blocked: 10.9.0.2:81, [fd09::2]:81"), !catches_nothing, "{ran}");
    }

    fn a_secret_reaches_its_host_and_not_the_container(mut sandbox) {
        configure(&sandbox, "");
        let (tls, server) = (Tls::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        let address = server.local_addr().unwrap().to_string();
        sandbox.set("NODE_EXTRA_CA_CERTS", sandbox.write("~/ca.pem", &tls.certificate).display());
        sandbox.set("T", "made-up-token");
        sandbox.run(&["secret", "add", "T", "--host", &address]).success();
        let origin = std::thread::spawn(move || {
            let mut client = tls.accept(server.accept().unwrap().0);
            let lines = BufReader::new(&mut client).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nserved").unwrap();
            client.flush().unwrap();
            head.join("\n")
        });
        let script = format!(
            r#"curl -sS --noproxy '' -H "Authorization: Bearer $T" https://{address}; env | grep -c made-up-token"#
        );
        let ran = sandbox.inside(&["-n"], &script);
        assert_eq!(ran.stdout, "served0\n", "{ran}");
        ran.ends(1, "Secrets used: T");
        assert!(origin.join().unwrap().contains("Bearer made-up-token"));
    }

    fn a_detached_session_gives_its_exit_code_and_receipt_to_who_attaches(sandbox) {
        configure(&sandbox, "");
        let script = "touch made; echo waiting; read; exit 7";
        sandbox.run(&["-n", "--detach", "-t", "--", "-c", script]).success();
        wait_until("the session works", || sandbox.has("made"));
        let mut terminal = Terminal::start(&sandbox, &sandbox.binary, &["attach"]);
        terminal.wait_for("waiting");
        terminal.send("\r");
        terminal.wait_for("clause undo");
        assert_eq!(terminal.finish(), Some(7));
    }

    fn limits_hold_or_the_launch_says_that_they_cannot(sandbox) {
        configure(&sandbox, "container.memory = '256m'");
        let ran = sandbox.inside(&["-n"], "head -c 900M /dev/zero | tail >/dev/null");
        let has_v2 = std::path::Path::new("/sys/fs/cgroup/cgroup.controllers").exists();
        match sandbox.engine == Some(Engine::Podman) && !has_v2 {
            true => ran.ends(0, "cannot limit"),
            false => assert_ne!(ran.code, 0, "{ran}"),
        }
        assert_eq!(sandbox.inside(&["-n"], "head -c 20M /dev/zero | tail | wc -c").success(), "20971520");
    }

    fn selinux_confines_the_container_unless_that_is_turned_off(sandbox) {
        let enforcing = std::fs::read("/sys/fs/selinux/enforce").is_ok_and(|state| state == b"1");
        sandbox.write("~/notes/a", "readable");
        for (value, labelled) in [("off", false), ("auto", enforcing)] {
            configure(&sandbox, &format!("container.mounts = ['~/notes:/notes:ro']\ncontainer.selinux = '{value}'"));
            let ran = sandbox.inside(&["-n"], "cat /notes/a /proc/self/attr/current");
            assert!(ran.stdout.starts_with("readable"), "{ran}");
            assert_eq!(ran.stdout.contains(":container_t:"), labelled, "{ran}");
            assert_eq!(ran.stderr.contains("gets the containers' label"), labelled, "{ran}");
            assert_eq!(sandbox.sh("ls -Z ~/notes").contains("container_file_t"), labelled);
        }
    }

    fn its_own_docker_works_within_the_limits_or_names_what_is_in_its_way(mut sandbox) {
        network(&mut sandbox);
        configure(&sandbox, "container.memory = '700m'\nworkspace.hide = ['.env']");
        let _stores = Stores(&sandbox);
        sandbox.sh("echo hidden-value >.env; echo 'FROM busybox\nRUN echo built >/index.html' >Dockerfile");
        let ran = docker::run(&sandbox, &[], r#"
            DOCKER_BUILDKIT=0 docker build -q -t built . >/dev/null; docker network create own >/dev/null
            run -d --init --name web --network own -p 8080:80 built httpd -f -h / >/dev/null
            retry curl -s localhost:8080; run -v /tmp/none:/none busybox echo mounted nothing
            run --network own busybox sh -c 'wget -qO- web; wget -qO- name.test:81; echo; nc 10.9.0.2 81 || echo refused'
        "#);
        if let Some(obstacle) = obstacle_to_docker(&sandbox) {
            ran.ends(1, obstacle);
            assert!(sandbox.run(&["doctor"]).stdout.contains(obstacle));
            return;
        }
        docker::assert_lines(&ran, &["built", "built", "name.test:81", "refused"]);
        let ran = docker::run(&sandbox, &[], r#"
            run -v "$PWD:/w" --privileged --pid host -v /:/host busybox sh -c '
                umount /w/.env; cat /w/.env; touch /w/made; cd /w; umount -l /w; mv .env moved
                for file in $(find /sys/fs/cgroup /host/sys/fs/cgroup -name memory.max); do echo max >$file; done'
            run busybox dd if=/dev/zero of=/dev/null bs=1500M count=1; echo $?
            run --privileged --pid host busybox sh -c "nsenter -m -t \$(pidof dockerd) sh -c 'cd $PWD
                mkdir /run/all; mount --rbind / /run/all; umount -l /run/all $PWD; mv .env moved'"
        "#);
        let has_v2 = std::path::Path::new("/sys/fs/cgroup/cgroup.controllers").exists();
        let is_limited = has_v2 || sandbox.engine == Some(Engine::Docker);
        docker::assert_lines(&ran, &[if is_limited { "137" } else { "0" }]);
        assert!(sandbox.owns("made") && sandbox.has(".env"));
    }

    fn sigkill_leaves_no_container_and_the_next_launch_has_the_receipt(sandbox) {
        configure(&sandbox, "");
        let mut session = sandbox.spawn(&["-n", "-t", "--", "-c", "touch made; echo; sleep 600"]);
        session.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        assert_eq!(sandbox.containers().len(), 1);
        signal(session.id(), Signal::KILL);
        session.wait().unwrap();
        sandbox.wait_for_no_containers();
        wait_until("the checkpoint is finished", || sandbox.run(&["diff", "--stat"]).stdout.contains("made"));
    }
}
