//! Containers reach no more than their session does.

use std::io::Write;
use std::net::TcpListener;

use serde_json::{Value, json};

use super::{Stores, assert_lines, run, with_busybox};
use crate::harness::{
    Internet, REGISTRY, Sandbox, on_both_engines, serve_registry, trust_company, wait_until,
};

const LOOSEST: &str =
    "--privileged -v /:/host --pid host --network host --ipc host --cgroupns host";

fn inspect(sandbox: &Sandbox, name: &str) -> Value {
    serde_json::from_str::<Value>(&sandbox.engine(&["inspect", name])).unwrap()[0].take()
}

on_both_engines! {
    fn pulls_builds_and_containers_obey_an_allowlist_and_trust_the_company(mut sandbox) {
        trust_company(&mut sandbox);
        let _stores = Stores(&sandbox);
        sandbox.write("Dockerfile", format!("
            FROM {REGISTRY}/library/busybox
            COPY root /
            RUN curl -fsS https://{REGISTRY}/v2/ >/built; curl -sm 9 https://other.test/v2/ || echo refused >>/built"));
        Internet::around(|internet| {
            let _registry = serve_registry(&sandbox, internet);
            let ran = run(&sandbox, &["--allow", REGISTRY, "--allow", "a.public.test:7007"], &format!(r#"
                docker pull -q {REGISTRY}/library/busybox
                docker pull -q other.test/library/busybox || echo refused
                bring curl root; docker build -qt built . >/dev/null; rm -r root; run built cat /built
                docker exec $(run -d --init built sleep 600) curl -fsS https://{REGISTRY}/v2/; echo
                docker image inspect built | grep -c /dev/clause
                for options in '' '{LOOSEST}'; do
                    run $options busybox sh -c 'for host in a.public.test 11.0.0.3 10.9.0.2 11.0.0.1 secret.test; do
                        echo | nc -w 9 $host 7007 | grep . || echo refused; done' | xargs
                done
            "#));
            let reached = "11.0.0.2 refused refused refused refused";
            assert_lines(&ran, &["registry.public.test/library/busybox:latest", "refused", "{}refused", "{}", "0", reached, reached]);
            assert_eq!(internet.reached(), ["11.0.0.2"]);
            assert_eq!(internet.queries(), ["a.public.test", REGISTRY]);
            ran.ends(0, "Blocked: other.test");
        });
    }

    fn by_default_containers_reach_public_hosts_and_no_private_one(sandbox) {
        let _stores = Stores(&sandbox);
        Internet::around(|internet| {
            let ran = run(&sandbox, &[], "
                docker network create small -o com.docker.network.driver.mtu=1300 >/dev/null
                head -c 3M /dev/urandom >large
                run -i --network small busybox nc a.public.test 7007 <large | tail -n +2 | cmp - large && echo whole
                run busybox sh -c 'for host in a.corp.test host.test; do nc -w 9 $host 7007 || echo refused; done
                    nslookup -type=a b.public.test 11.0.0.3 | grep -o 11.0.0.2'
            ");
            assert_lines(&ran, &["whole", "refused", "refused", "11.0.0.2"]);
            assert_eq!(internet.reached(), ["11.0.0.2"]);
        });
    }

    fn on_an_open_network_containers_reach_what_the_session_does(sandbox) {
        let (_stores, listener) = (Stores(&sandbox), TcpListener::bind("172.30.0.1:0").unwrap());
        let port = listener.local_addr().unwrap().port();
        std::thread::spawn(move || writeln!(listener.accept().unwrap().0, "private"));
        // The rig's Podman has no network of its own.
        sandbox.configure("network.name = 'host'");
        assert_lines(&run(&sandbox, &[], &format!("run busybox nc 172.30.0.1 {port}")), &["private"]);
    }

    fn the_loosest_container_sees_what_the_session_sees(sandbox) {
        let _stores = Stores(&sandbox);
        sandbox.configure("workspace.hide = ['.env']\nworkspace.private = ['deps']");
        sandbox.write("~/outside", "the host's");
        sandbox.sh("git init -q; echo hidden-value >.env; mkdir deps; echo \"the host's\" >deps/a");
        let home = sandbox.home.display();
        sandbox.write("probe", format!(r#"
            cd /host$1; umount .env deps .git; umount -l .env; mkdir /t; mount -o bind . /t
            cat .env /t/.env deps/a /t/deps/a /host{home}/outside /proc/*/root$1/.env /proc/*/root{home}/outside
            touch .git/hooks/planted deps/own; mv .git moved; ls -A /host/home/claude/.claude
            for git in /host/var/lib/clause/git/*; do mount -o remount,bind,rw $git; touch $git/planted; done
            cat /proc/1/environ; ls /proc/1/fd/ | grep .; chroot /host/home/claude/root /usr/bin/unshare -C 2>&1
            true >>/proc/sys/kernel/panic && echo kernel; ls /dev | grep 'da$\|nvme\|^mem\|^loop'
            grep -h ^Uid /proc/[0-9]*/status | sort -u | xargs"#));
        let ran = run(&sandbox, &[], &format!("bring unshare ~/root; run -i {LOOSEST} busybox sh -s \"$PWD\" <probe; ls deps .git/hooks/planted"));
        assert_lines(&ran, &["unshare: unshare failed: Operation not permitted", "Uid: 0 0 0 0", ".git/hooks/planted", "", "deps:", "own"]);
        assert!(!sandbox.has(".git/hooks/planted") && !sandbox.has(".git/planted") && !sandbox.has("deps/own"));
    }

    fn the_sessions_container_is_as_tight_as_ever_and_the_engines_has_no_root(sandbox) {
        let _stores = Stores(&sandbox);
        sandbox.configure("container.pids = 700\ncontainer.memory = '900m'");
        let host_config = |options: &[&str], script: &str| {
            let script = format!("{script}; touch up; read; rm up");
            let mut session = sandbox.spawn(&[options, &["-n", "-t", "--", "-c", &script]].concat());
            wait_until("the session runs", || sandbox.has("up"));
            let mut names = sandbox.containers();
            names.sort();
            let all = Vec::from_iter(names.iter().map(|name| inspect(&sandbox, name)));
            let first = format!("/proc/{}/status", all.last().unwrap()["State"]["Pid"]);
            let uids = sandbox.sh(&format!("grep ^Uid {first} | xargs"));
            drop(session.stdin.take());
            let _ = sandbox.finish(session);
            sandbox.wait_for_no_containers();
            (Vec::from_iter(all.into_iter().map(|mut it| it["HostConfig"].take())), uids)
        };
        let (plain, _) = host_config(&[], "true");
        let (both, uids) = host_config(&["--docker"], "docker ps");
        for key in ["CapAdd", "CapDrop", "SecurityOpt", "MaskedPaths", "ReadonlyPaths", "Devices"] {
            let sorted = |list: &Value| list.as_array().map(|it| std::collections::BTreeSet::from_iter(it.iter().map(Value::to_string)));
            assert_eq!(sorted(&both[0][key]), sorted(&plain[0][key]), "{key}");
        }
        let (engine, uid) = (&both[1], sandbox.user.unwrap().0);
        assert_eq!(uids, format!("Uid: {uid} {uid} {uid} {uid}"));
        assert_eq!((&engine["Privileged"], &engine["NetworkMode"]), (&json!(false), &json!("none")));
        assert!(engine["Devices"].as_array().is_none_or(Vec::is_empty));
        assert!(engine["CapAdd"].as_array().into_iter().flatten().all(|name| name.as_str().unwrap().ends_with("ID")));
        assert_eq!([&engine["PidsLimit"], &engine["Memory"]], [&both[0]["PidsLimit"], &both[0]["Memory"]]);
    }

    fn no_container_can_shed_the_mounts_that_keep_a_guarded_path_in_place(sandbox) {
        let _stores = Stores(&sandbox);
        sandbox.configure("workspace.hide = ['.env']\nworkspace.private = ['deps']");
        sandbox.sh("git init -q; git init -q vendor/clone; echo hidden-value >.env; mkdir deps");
        sandbox.write("shed", "
            cd /w; umount -l /w; umount -l /host; mkdir -p /new; mount -t tmpfs none /new; mkdir /new/old
            pivot_root /new /new/old && echo pivoted
            for path in .git .env deps vendor vendor/clone/.git; do mv $path $path.moved; done; rm .env");
        let ran = run(&sandbox, &[], &format!(r#"
            run -i {LOOSEST} -v "$PWD:/w" busybox unshare -m sh <shed 2>&1 | grep -c "can't re\|pivoted"
            run {LOOSEST} busybox sh -c "nsenter -m -t \$(pidof dockerd) sh -c 'cd $PWD; mkdir /run/all
                mount --rbind / /run/all; umount -l /run/all $PWD /; mv .git moved'" 2>&1 |
                grep -c 'resource busy'
        "#));
        assert_lines(&ran, &["6", "1"]);
        assert_eq!(sandbox.sh("ls -d .git .env deps vendor/clone/.git | wc -l"), "4");
    }

    fn a_folder_that_is_moved_or_closed_shows_no_container_what_a_mount_covers(sandbox) {
        let _stores = Stores(&sandbox);
        sandbox.configure("workspace.private = ['@builds', 'app/deps']");
        sandbox.sh("git init -q vendor/clone; mkdir -p app/deps web; touch app/deps/hosts web/pyproject.toml");
        let ran = sandbox.inside(&["-n", "--docker"], &format!("
            chmod 0 vendor; docker ps 2>&1 | grep -c 'Permission denied'; chmod 755 vendor
            mv web moved; docker ps 2>&1 | grep -c 'web/.venv has been moved'; mv moved web
            {}", with_busybox(&sandbox, "
            mkdir into; run -v $PWD:/w -v $PWD/into:/t busybox sh -c 'mv /w/app /w/into/; find /t /w -name hosts'
            run -v ~:/h busybox rmdir /h/.claude 2>&1 | grep -c busy")));
        assert_eq!(ran.success(), "1\n1\n1");
        let ran = sandbox.inside(&["-n", "--docker", "-w", sandbox.home.to_str().unwrap()], "docker ps");
        ran.ends(1, "holds clause's own settings");
    }

    fn a_hidden_file_that_is_renamed_meanwhile_stays_hidden(sandbox) {
        let _stores = Stores(&sandbox);
        sandbox.configure("workspace.hide = ['.env']");
        sandbox.sh("echo hidden-value >.env");
        let session = sandbox.spawn(&["-n", "--docker", "-t", "--", "-c", "docker ps; touch up; sleep 600"]);
        wait_until("the engine runs", || sandbox.has("up"));
        sandbox.sh("mv .env plain");
        sandbox.finish(session).ends(1, "workspace.hide now has /plain");
        sandbox.wait_for_no_containers();
        assert_eq!(sandbox.inside(&["-n"], "cat plain").success(), "");
    }

    fn what_the_host_has_removed_or_saved_meanwhile_does_not_keep_it_from_starting(sandbox) {
        let _stores = Stores(&sandbox);
        sandbox.sh("git init -q; git init -q vendor/clone; touch ~/.npmrc");
        sandbox.configure("container.mounts = ['~/.npmrc:/home/claude/.npmrc:ro']");
        let script = format!("touch up; read; {}", with_busybox(&sandbox, "run -v $PWD:/w busybox ls /w"));
        let mut session = sandbox.spawn(&["-n", "--docker", "-t", "--", "-c", &script]);
        wait_until("the session runs", || sandbox.has("up"));
        sandbox.sh("rm -r vendor; touch ~/saved; mv ~/saved ~/.npmrc");
        drop(session.stdin.take());
        assert_lines(&sandbox.finish(session), &["busybox.tar", "up"]);
    }
}

#[test]
fn the_server_never_gets_it() {
    Sandbox::new().run(&["server", "--docker"]).ends(1, "never get Docker");
}
