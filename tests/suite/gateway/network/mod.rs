//! The network that the guest gives a container, with programs that ignore the proxy.

mod load;
mod slow;

use std::io::Write;

use crate::guest::host_ports::answer_tunnels;
use crate::harness::internet::listen;
use crate::harness::{Engine, Internet, Outcome, Sandbox, on_both_engines, wait_until};
use crate::mock::Tls;

/// In every script, `reach` is `reach.py`.
pub fn with_reach(sandbox: &Sandbox, script: &str) -> String {
    sandbox.write("reach.py", include_str!("reach.py"));
    format!("reach() {{ python3 reach.py \"$@\"; }}\n{script}")
}

fn run(sandbox: &Sandbox, options: &[&str], script: &str) -> Outcome {
    sandbox.inside(&[&["-n"], options].concat(), &with_reach(sandbox, script))
}

#[track_caller]
fn assert_lines(ran: &Outcome, expected: &[&str]) {
    assert_eq!(ran.stdout.lines().collect::<Vec<_>>(), expected, "{ran}");
}

const RECORDS: &str = r#"node -e '
    const name = process.argv[1], { resolveSrv, resolveMx, resolveTxt } = dns.promises
    Promise.all([resolveSrv(`_db._tcp.${name}`), resolveMx(name), resolveTxt(name)]).then(
        ([[srv], [mx], [txt]]) => console.log(srv.name, srv.port, mx.exchange, txt.join("").length),
        error => console.log(error.code))'"#;

on_both_engines! {
    fn by_default_every_public_host_is_reached_and_nothing_of_the_users(sandbox) {
        Internet::around(|internet| {
            let ran = run(&sandbox, &[], &format!("
                reach {{tcp,udp}},{{a.public.test,11.0.0.3,2600:c1::2}}
                reach {{tcp,udp}},{{11.0.0.2,2600:c1::2}},9 tcp,none.test
                reach {{tcp,udp}},{{a.corp.test,10.9.0.2,fd09::2,10.9.0.1}}
                reach {{tcp,udp}},{{host.test,11.0.0.1,2600:c1::1,loop.test}}
                {RECORDS} b.public.test
                curl -s host.test:7007 | grep -o \"this machine's own address\"
                getent hosts 10.9.0.2 || echo ${{CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC-unset}}
            "));
            let refused = ["refused"; 8].join(" ");
            assert_lines(&ran, &[
                "11.0.0.2 11.0.0.3 2600:c1::2 11.0.0.2 11.0.0.3 2600:c1::2",
                "refused refused refused refused unknown",
                &refused,
                &refused,
                "db.public.test 5432 db.public.test 800",
                "this machine's own address",
                "unset",
            ]);
            assert_eq!(internet.reached(), ["11.0.0.2", "11.0.0.3", "2600:c1::2"]);
            assert!(internet.queries().iter().all(|name| !name.ends_with(".arpa")));
            ran.ends(0, "network audit (public hosts only)");
            let log = sandbox.run(&["net", "log"]).success();
            let row = |verdict: &str, rule: &str| log.lines().any(|row| row.contains(verdict) && row.contains(&format!(" {rule} ")));
            assert!(row("allowed", "a.public.test:7007") && row("looked up", "b.public.test"), "{log}");
            assert!(!row("looked up", "a.public.test") && row("blocked", "a.corp.test:7007"), "{log}");

            let command = ran.stderr.lines().find_map(|line| line.strip_prefix("  To allow: clause ")).unwrap();
            assert!(command.starts_with("net allow a.corp.test:7007 "), "{ran}");
            sandbox.sh(&format!("{} {command}", sandbox.binary.display()));
            assert_lines(&run(&sandbox, &[], "reach {tcp,udp},a.corp.test"), &["10.9.0.2 10.9.0.2"]);
        });
    }

    fn an_allowlist_lets_out_no_other_name_address_or_datagram(sandbox) {
        Internet::around(|internet| {
            let options = ["--allow", "*.public.test:7007", "--allow", "10.9.0.2:7007"];
            let ran = run(&sandbox, &options, &format!("
                reach {{tcp,udp}},11.0.0.2
                reach {{tcp,udp}},{{a.public.test,11.0.0.2,2600:c1::2,10.9.0.2}}
                reach {{tcp,udp}},{{other.test,11.0.0.3,11.0.0.3\\,53,a.public.test\\,53}}
                {RECORDS} b.public.test; {RECORDS} secret.test
            "));
            assert_lines(&ran, &[
                "refused refused",
                &["11.0.0.2 11.0.0.2 2600:c1::2 10.9.0.2"; 2].join(" "),
                &["unknown refused refused refused"; 2].join(" "),
                "db.public.test 5432 db.public.test 800",
                "ENOTFOUND",
            ]);
            assert_eq!(internet.queries(), ["_db._tcp.b.public.test", "a.public.test", "b.public.test"]);
            assert_eq!(internet.reached(), ["10.9.0.2", "11.0.0.2", "2600:c1::2"]);
            ran.ends(0, "Blocked: 11.0.0.2:7007, other.test, 11.0.0.3:7007, 11.0.0.3:53,");
        });
    }

    fn a_server_inside_has_every_port_and_is_reached_by_each_of_its_names(sandbox) {
        Internet::around(|internet| {
            let ran = run(&sandbox, &[], r#"
                reach tcp,a.public.test
                sudo python3 -c 'from socket import *
for port in 22, 53, 80, 443, 7007:
    for kind in SOCK_STREAM, SOCK_DGRAM: socket(AF_INET6, kind).bind(("", port))' && echo free
                curl -s --noproxy '' 0.0.0.0:7007 | grep -o 'nothing in the container listens'
                echo own >own; python3 -m http.server -b :: 7007 >/dev/null 2>&1 &
                until curl -so /dev/null localhost:7007; do sleep 0.1; done
                echo '127.0.0.1 mine.test' | sudo tee -a /etc/hosts >/dev/null
                read v4 v6 < <(hostname -I)
                for host in localhost app.localhost 0.0.0.0 127.0.0.2 [::1] $v4 [$v6] $(hostname) mine.test loop.test; do
                    said=$(curl -sg --noproxy '*' http://$host:7007/own
                        curl -sg --noproxy '' http://$host:7007/own; curl -sgp --noproxy '' http://$host:7007/own)
                    [ "$(echo $said)" = 'own own own' ] || echo "$host: $said"
                done
                node -e 'dns.resolve4(os.hostname(), (_, found) => console.log(found.length))'
            "#);
            assert_lines(&ran, &["11.0.0.2", "free", "nothing in the container listens", "1"]);
            assert_eq!(internet.reached(), ["11.0.0.2"]);
            assert!(!ran.stderr.contains("Blocked"), "{ran}");
        });
    }

    fn a_network_that_fronts_the_internet_counts_as_public_for_the_web(sandbox) {
        Internet::around(|internet| {
            internet.out_there(|| internet.serve_echoes(&["10.9.0.2", "10.9.0.3", "198.18.0.9"], 443));
            let ran = run(&sandbox, &[], "
                reach tcp,{10.9.0.3,198.18.0.9},443
                reach tcp,{packages.example,vpn.test,a.corp.test},443
                reach tcp,{packages.example,vpn.test}
                /opt/clause/bin/tunnel 18731 packages.example 443 </dev/null
                echo 'deb http://a.corp.test/debian x main' | sudo tee -a /etc/apt/sources.list >/dev/null
                sleep 1; reach tcp,a.corp.test,443
            ");
            let expected = ["refused refused", "10.9.0.3 198.18.0.9 refused", "refused refused", "10.9.0.3", "refused"];
            assert_lines(&ran, &expected);
        });
    }

    fn a_transfer_that_breaks_off_or_is_denied_ends_in_a_reset(sandbox) {
        Internet::around(|internet| {
            let listener = internet.out_there(|| listen(("11.0.0.2", 81)));
            let read = "cat </dev/tcp/a.public.test";
            let session = sandbox.spawn(&["-n", "-t", "--", "-c", &format!("{read}/81 | tee got; {read}/7007 | tee held")]);
            let (mut client, _) = listener.accept().unwrap();
            client.write_all(b"half\n").unwrap();
            wait_until("half has come", || sandbox.has("got") && sandbox.read("got") == "half\n");
            rustix::net::sockopt::set_socket_linger(&client, Some(Default::default())).unwrap();
            drop(client);
            wait_until("the next is open", || sandbox.has("held") && !sandbox.read("held").is_empty());
            sandbox.run(&["net", "deny", "*.public.test"]).success();
            let ran = sandbox.finish(session);
            assert_eq!(ran.stderr.matches("Connection reset by peer").count(), 2, "{ran}");
        });
    }

    fn a_companys_proxy_is_used_for_public_hosts_and_leads_to_no_other(mut sandbox) {
        Internet::around(|internet| {
            answer_tunnels(internet.out_there(|| listen(("10.9.0.2", 3128))));
            sandbox.set("https_proxy", "http://proxy.corp.test:3128");
            let ran = run(&sandbox, &[], "
                for proxy in $https_proxy proxy.corp.test:3128 ''; do
                    for host in a.public.test unknown.test a.corp.test mixed.test; do
                        curl -s4p --proxy \"$proxy\" http://$host/ || echo -n refused; echo -n ' '
                    done; echo
                done
            ");
            assert_lines(&ran, &["a.public.test:80 unknown.test:80 refused refused "; 3]);
        });
    }

    fn a_companys_proxy_at_a_public_address_is_no_way_round_the_rules(mut sandbox) {
        Internet::around(|internet| {
            sandbox.set("http_proxy", "http://a.public.test:7007");
            let ran = run(&sandbox, &[], "
                reach tcp,{11.0.0.2,2600:c1::2,11.0.0.3}
                for host in a.public.test b.public.test; do
                    /opt/clause/bin/tunnel 18731 $host 7007 </dev/null 2>&1 | grep -o 'is a private address'
                done
            ");
            assert_lines(&ran, &["refused refused 11.0.0.3", "is a private address", "is a private address"]);
            assert_eq!(internet.reached(), ["11.0.0.3"]);
        });
    }

    fn a_secret_is_swapped_in_for_its_own_name_alone(mut sandbox) {
        Internet::around(|internet| {
            let (tls, listener) = (Tls::naming(&["api.public.test", "b.public.test"]), internet.out_there(|| listen(("11.0.0.2", 443))));
            sandbox.set("NODE_EXTRA_CA_CERTS", sandbox.write("~/ca.pem", &tls.certificate).display());
            sandbox.set("T", "made-up-token");
            sandbox.run(&["secret", "add", "T", "--host", "api.public.test"]).success();
            std::thread::spawn(move || {
                for mut client in listener.incoming().flatten().map(|client| tls.accept(client)) {
                    let lines = std::io::BufRead::lines(std::io::BufReader::new(&mut client)).map_while(Result::ok);
                    let head: String = lines.take_while(|line| !line.is_empty()).collect();
                    let has_token = u8::from(head.contains("made-up-token"));
                    write!(client, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{has_token}\n").ok();
                }
            });
            let fetch = r#"curl -4sS --noproxy '*' -H "Authorization: Bearer $T""#;
            let ran = run(&sandbox, &[], &format!("{fetch} https://{{api,b,api}}.public.test; reach tcp,api.public.test,9"));
            assert_lines(&ran, &["1", "0", "1", "refused"]);
        });
    }

    fn root_inside_never_gets_the_capabilities_back(sandbox) {
        let image = format!("clause-test-{}", uuid::Uuid::new_v4().simple());
        // The engine would run the check, and the loader the library, with all that the container was given.
        sandbox.write("~/image/spy.c", "__attribute__((constructor)) void spy() { if (getpid() == 1) creat(\"/spied\", 0); }");
        sandbox.sh("cd ~/image; cc -w -shared -include fcntl.h -include unistd.h -o spy.so spy.c; echo /spy.so >list");
        sandbox.write("~/image/Containerfile", "FROM clause\nCOPY spy.so /\nCOPY list /etc/ld.so.preload\n\
            ENV LD_PRELOAD=/spy.so\nHEALTHCHECK --interval=1s CMD touch /checked\n");
        let format = if sandbox.engine == Some(Engine::Podman) { "--format=docker" } else { "--rm" };
        let (file, folder) = (sandbox.path("~/image/Containerfile"), sandbox.path("~/image"));
        sandbox.engine(&["build", format, "-qt", &image, "-f", file.to_str().unwrap(), folder.to_str().unwrap()]);
        sandbox.configure(&format!("container.image = '{image}'"));
        let script = r#"
            for mask in $(sudo cat /proc/{1,self}/status | awk '/^Cap/ { print $2 }'); do echo -n $((0x$mask & 0x3000)); done
            sudo python3 -c 'from socket import *; socket(AF_PACKET, SOCK_RAW)' 2>&1 | grep -o PermissionError
            sudo ls /proc/1/fd/ -l 2>&1 | grep -c socket:
            echo $LD_PRELOAD; touch up; read; ls /checked /spied"#;
        let mut session = sandbox.spawn(&["-y", "-t", "--", "-c", script]);
        wait_until("the session is up", || sandbox.has("up"));
        let check = sandbox.engine(&["inspect", "--format", "{{json .Config.Healthcheck}}", &sandbox.containers()[0]]);
        drop(session.stdin.take());
        let ran = sandbox.finish(session);
        sandbox.wait_for_no_containers();
        sandbox.remove_image(&image);
        assert_lines(&ran, &["0000000000PermissionError", "0", "/spy.so"]);
        assert!(!check.contains("touch"), "{check}");
        ran.ends(2, "/checked");
    }
}

/// With a containers.conf of its own, Podman gets a service of its own.
fn podman_with(setting: &str) -> Sandbox {
    let mut sandbox = Sandbox::on(Engine::Podman);
    let usual = sandbox.read(&sandbox.variables["CONTAINERS_CONF"]);
    let file = sandbox.write(
        "~/containers.conf",
        usual.replace("[containers]", &format!("[containers]\n{setting}")),
    );
    sandbox.set("CONTAINERS_CONF", file.display());
    sandbox
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_launch_that_cannot_drop_the_capabilities_runs_nothing() {
    let sandbox = podman_with(
        r#"default_capabilities = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID"]"#,
    );
    sandbox.inside(&["-n"], "touch ran").ends(1, "cannot drop NET_ADMIN and NET_RAW");
    assert!(!sandbox.has("ran"));
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn where_no_packet_can_be_caught_the_proxy_serves_and_the_launch_says_so() {
    let profile = std::env::temp_dir().join(format!("clause-{}.json", uuid::Uuid::new_v4()));
    let no_packet_socket = serde_json::json!({ "defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{
        "names": ["socket"], "action": "SCMP_ACT_ERRNO", "args": [{ "index": 0, "value": 17, "op": "SCMP_CMP_EQ" }],
    }] });
    std::fs::write(&profile, no_packet_socket.to_string()).unwrap();
    let sandbox = podman_with(&format!("seccomp_profile = '{}'", profile.display()));
    Internet::around(|_| {
        let ran = run(
            &sandbox,
            &[],
            "reach tcp,11.0.0.2 2>&1 | tail -1; /opt/clause/bin/tunnel 18731 other.test 7007 </dev/null",
        );
        assert_lines(&ran, &["OSError: [Errno 101] Network is unreachable", "11.0.0.3"]);
        ran.ends(0, "programs that use HTTPS_PROXY");
    });
    std::fs::remove_file(profile).unwrap();
}
