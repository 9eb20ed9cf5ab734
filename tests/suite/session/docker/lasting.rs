//! Its data lasts, and its containers do not.

use std::process::Child;

use rustix::process::Signal;

use super::{Stores, assert_lines, run, with_busybox};
use crate::harness::{Sandbox, on_both_engines, signal, wait_until};

/// It takes three seconds to stop, which is longer than a session's own processes get.
const DATABASE: &str = "run -d -v data:/data -v $PWD:/w busybox sh -c \
    'trap \"sleep 3; echo clean >/data/state; exit\" TERM; echo dirty >/data/state; chown 999 /data/state
     touch /w/up; while sleep 0.1; do :; done' >/dev/null";

fn start_database(sandbox: &Sandbox) -> Child {
    let script = with_busybox(sandbox, &format!("{DATABASE}; read; rm up"));
    let session = sandbox.spawn(&["-n", "--docker", "-t", "--", "-c", &script]);
    wait_until("the database runs", || sandbox.has("up"));
    session
}

fn volume(sandbox: &Sandbox) -> String {
    sandbox.sh("grep -ho 'clause-docker-[0-9a-f]*' ~/.clause/projects/*/docker/*/*.json")
}

on_both_engines! {
    #[slow(docker)]
    fn a_database_stops_cleanly_and_its_data_lasts_until_it_is_pruned(sandbox) {
        let _stores = Stores(&sandbox);
        let mut first = start_database(&sandbox);
        let refused = sandbox.inside(&["-n", "--docker"], "docker ps");
        refused.ends(1, "another session in this folder (project) has its Docker engine running");
        sandbox.run(&["prune", "--docker", "-y"]).ends(1, "is in use");
        drop(first.stdin.take());
        sandbox.finish(first).success();
        assert!(sandbox.containers().iter().all(|name| !name.ends_with("-docker")));

        let read = "docker run --rm -v data:/data busybox cat /data/state";
        assert_eq!(sandbox.inside(&["-n", "--docker"], read).success(), "clean");
        let (parts, volume) = (sandbox.run(&["prune", "--json"]).json()[0]["parts"].take(), volume(&sandbox));
        let stored = parts.as_array().unwrap().iter().find(|part| part["kind"] == "docker").unwrap();
        assert!(stored["bytes"].as_u64().unwrap() > 1_000_000, "{stored}");
        sandbox.run(&["prune", "--docker", "-y"]).ends(0, "Freed");
        assert_ne!(sandbox.try_engine(&["volume", "inspect", &volume]).code, 0);
        assert_eq!(sandbox.inside(&["-n", "--docker"], "docker images -q; docker volume ls -q").success(), "");
    }

    #[slow(podman)]
    fn sigkill_leaves_nothing_running_and_the_next_launch_has_the_store(sandbox) {
        let _stores = Stores(&sandbox);
        let mut session = start_database(&sandbox);
        // The engine's guest reads this file, and is now held by it.
        let hold = "docker run -d --privileged --pid host busybox sh -c \"nsenter -m -t \\$(pidof dockerd) \
            sh -c 'mount -t tmpfs none /proc; mkdir /proc/net; mkfifo /proc/net/tcp; exec 3>/proc/net/tcp && touch $PWD/held && sleep 600'\"";
        sandbox.run(&["shell", "--", "bash", "-c", hold]).success();
        wait_until("the guest is held", || sandbox.has("held"));
        let record = sandbox.sh("cat ~/.clause/run/sessions/*.json");
        let launcher = serde_json::from_str::<serde_json::Value>(&record).unwrap()["launcher"].take();
        assert_eq!(sandbox.containers().len(), 2);
        signal(launcher.as_u64().unwrap() as u32, Signal::KILL);
        session.kill().and_then(|()| session.wait()).unwrap();
        sandbox.wait_for_no_containers();
        assert_lines(&run(&sandbox, &[], "docker ps -q; docker volume ls -q"), &["data"]);
    }

    #[slow(docker)]
    fn stop_waits_for_the_containers_and_a_daemon_that_dies_starts_again(sandbox) {
        let _stores = Stores(&sandbox);
        let session = start_database(&sandbox);
        sandbox.run(&["stop"]).ends(0, "Stopped");
        let _ = sandbox.finish(session);
        let ran = run(&sandbox, &[], "
            run --pid host busybox killall -KILL dockerd >/dev/null 2>&1
            retry run -v data:/data busybox cat /data/state
        ");
        assert_lines(&ran, &["clean"]);
    }

    #[slow(docker)]
    fn two_worktrees_use_one_port_at_once_and_their_stores_go_with_them(sandbox) {
        let _stores = Stores(&sandbox);
        let script = with_busybox(&sandbox, "
            basename $PWD >index.html; run -d --init -p 5432:80 -v $PWD:/site busybox httpd -f -h /site >/dev/null
            touch ~/up-$(basename $PWD); retry test -e ~/up-one -a -e ~/up-two; retry curl -s localhost:5432");
        sandbox.sh("git init -q; git add .; git -c user.name=a -c user.email=a@b.test commit -qm first");
        let start = |name| sandbox.spawn(&["-n", "--docker", "--worktree", name, "-t", "--", "-c", &script]);
        for (name, session) in ["one", "two"].map(|name| (name, start(name))) {
            assert_eq!(sandbox.finish(session).success(), name);
        }
        let volumes = volume(&sandbox);
        sandbox.run(&["discard", "one", "-y"]).ends(0, "its Docker images, containers and volumes");
        let exists = |name: &&str| sandbox.try_engine(&["volume", "inspect", name]).code == 0;
        assert_eq!((volumes.lines().count(), volumes.lines().filter(exists).count()), (2, 1));
        sandbox.sh("rm -r ../project.worktrees");
        sandbox.run(&["prune", "--gone", "-y"]).success();
        assert_eq!(volumes.lines().filter(exists).count(), 0);
    }

    fn a_database_in_another_folder_does_not_keep_this_ones_files_from_the_user(sandbox) {
        let (_stores, other) = (Stores(&sandbox), sandbox.create_folder("../other"));
        let script = with_busybox(&sandbox, "run -d --init --user 999 busybox sleep 600; touch up; read");
        sandbox.sh("cp busybox.tar ../other");
        let mut session = sandbox.spawn(&["-n", "--docker", "-w", other.to_str().unwrap(), "-t", "--", "-c", &script]);
        wait_until("its database runs", || sandbox.has("../other/up"));
        run(&sandbox, &[], "run -v $PWD/data:/data busybox chown 999 /data").ends(0, "Gave you back 1 file");
        assert!(sandbox.owns("data"));
        drop(session.stdin.take());
        let _ = sandbox.finish(session);
    }

    #[slow(docker)]
    fn doctor_tries_it_where_it_is_on(sandbox) {
        let check = || {
            let checks = sandbox.run(&["doctor", "--json"]).json()["checks"].take();
            checks.as_array().unwrap().iter().find(|check| check["name"] == "docker").cloned()
        };
        assert_eq!(check(), None);
        sandbox.configure("container.docker = true");
        assert_eq!(check().unwrap()["ok"], true, "{:?}", check());
        sandbox.wait_for_no_containers();
    }
}
