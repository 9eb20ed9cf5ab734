//! Engines that are old, confined, unexpected, behind a proxy, or given another runtime.

mod slow;

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::harness::{Engine, Sandbox, on_both_engines, wait_until};
use crate::mock::{Mock, Reply};

/// An engine that describes itself so, has every image and creates nothing. Gives what it is asked.
fn stand_in(sandbox: &mut Sandbox, description: Value) -> mpsc::Receiver<String> {
    let socket = sandbox.root.join("engine.sock");
    std::fs::remove_file(&socket).ok();
    let (listener, (sender, asked)) = (UnixListener::bind(&socket).unwrap(), mpsc::channel());
    sandbox.set("DOCKER_HOST", format!("unix://{}", socket.display()));
    sandbox.create_folder("../bin");
    sandbox.sh("ln -sf /bin/false ../bin/docker");
    let mut is_removing = description.get("BuildahVersion").is_some();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let mut reader = BufReader::new(&client);
            let lines = reader.by_ref().lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
            let body = reader.read_exact(&mut vec![0; length.unwrap_or("0").parse().unwrap()]);
            // A client that exits may leave a connection on which it has not finished asking.
            if head.is_empty() || body.is_err() {
                continue;
            }
            let (status, body) = match head[0].starts_with("GET") {
                // Podman says this now and then, while another image is being removed.
                true if head[0].contains("/images/") && std::mem::take(&mut is_removing) => {
                    (500, json!({"message": "reading image 447a: image not known"}).to_string())
                }
                true if head[0].contains("/images/") => (200, json!({"Id": "447a"}).to_string()),
                true if head[0].contains("/containers/") => {
                    (404, json!({"message": ""}).to_string())
                }
                true => (200, description.to_string()),
                false => (500, json!({"message": "cryptic words"}).to_string()),
            };
            sender.send(head[0].clone()).ok();
            let head = format!("HTTP/1.1 {status} -\r\nApi-Version: 1.47\r\nConnection: close");
            write!(&client, "{head}\r\n\r\n{body}").ok();
        }
    });
    // Real clients do this only now and then, so each test begins with it.
    drop(UnixStream::connect(&socket).unwrap());
    asked
}

#[test]
fn a_failure_of_an_old_or_confined_engine_is_explained() {
    let mut sandbox = Sandbox::new();
    let asked = stand_in(&mut sandbox, json!({"BuildahVersion": "1.23", "Version": "3.4.4"}));
    sandbox.inside(&["-n"], "true").ends(1, "needs podman 4.3 or later, and this is 3.4.4");
    let asked: Vec<_> = asked.try_iter().collect();
    assert!(
        asked.iter().any(|line| line.starts_with("POST /v1.47/containers/create")),
        "{asked:?}"
    );
    assert!(sandbox.run(&["doctor"]).to_string().contains("needs podman 4.3"));

    let snap =
        json!({"Version": "28.4.0", "DockerRootDir": "/var/snap/docker/common/var-lib-docker"});
    stand_in(&mut sandbox, snap);
    sandbox.inside(&["-n"], "true").ends(1, "set CLAUSE_HOME=~/clause");
    sandbox.set("https_proxy", "http://localhost:3128");
    sandbox.run(&["-b"]).ends(1, "your proxy is at this machine's loopback");

    sandbox.run(&["work", "-C", "-y"]).success();
    sandbox.run(&["work", "-b"]).ends(1, "`clause config set build.network host -P work`");
    sandbox.run(&["update", "-w", "."]).ends(1, "`clause config set build.network host -w .`");
}

#[test]
fn rootless_podman_is_asked_for_one_container_at_a_time() {
    let mut sandbox = Sandbox::new();
    let podman = json!({"BuildahVersion": "1.28", "Version": "4.3.1", "Rootless": true});
    let asked = stand_in(&mut sandbox, podman);
    let creations = || asked.try_iter().filter(|line| line.contains("/containers/create")).count();
    let launch = ["-n", "--no-checkpoint", "-t", "--", "-c", "true"];
    sandbox.run(&launch).ends(1, "cryptic words");
    assert_eq!(creations(), 1);

    let mut files = sandbox.path("~/.clause/run").read_dir().unwrap().map(|file| file.unwrap());
    let lock = files.find(|file| file.path().to_str().unwrap().ends_with(".create.lock")).unwrap();
    let held = std::fs::File::open(lock.path()).unwrap();
    held.lock().unwrap();
    let waiting = sandbox.spawn(&launch);
    let inode = format!(":{} ", held.metadata().unwrap().ino());
    wait_until("the launch waits for the lock", || {
        let locks = sandbox.read("/proc/locks");
        locks.lines().any(|line| line.contains("->") && line.contains(&inode))
    });
    assert_eq!(creations(), 0);
    held.unlock().unwrap();
    sandbox.finish(waiting).ends(1, "cryptic words");
    assert_eq!(creations(), 1);
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn podman_beside_docker_host_is_mentioned_once() {
    let sandbox = Sandbox::on_rig();
    sandbox.inside(&["-n"], "true").ends(0, "clause --runtime-set docker");
    assert!(!sandbox.inside(&["-n"], "true").stderr.contains("DOCKER_HOST"));
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn podman_runs_the_named_runtime_or_the_launch_stops() {
    let mut sandbox = Sandbox::on(Engine::Podman);
    let runtime = sandbox.path("~/other-runtime");
    let log = sandbox.path("~/calls");
    sandbox.write(&runtime, format!("#!/bin/sh\necho \"$*\" >>{log:?}\nexec runc \"$@\"\n"));
    sandbox.sh("chmod +x ~/other-runtime");
    sandbox.configure(&format!("container.runtime = {runtime:?}"));
    assert_eq!(sandbox.inside(&["-n"], "echo inside").success(), "inside");
    assert!(sandbox.read(&log).contains("create --bundle"));
    sandbox.wait_for_no_containers();

    // A service that is not clause's own takes the field and ignores it.
    let socket = format!("unix://{}/podman.sock", sandbox.root.display());
    let _service = sandbox.start("podman", &["system", "service", "--time", "0", &socket]);
    wait_until("it listens", || sandbox.has("../podman.sock"));
    sandbox.set("CONTAINER_HOST", socket);
    sandbox.inside(&["-n"], "touch ran").ends(1, "but podman gave the container 'runc'");
    assert!(!sandbox.has("ran") && sandbox.containers().is_empty());
}

on_both_engines! {
    fn an_unknown_runtime_stops_the_launch(sandbox) {
        sandbox.configure("container.runtime = 'absent'");
        sandbox.inside(&["-n"], "touch ran").ends(1, "absent");
        assert!(!sandbox.has("ran"));
    }

    fn a_build_reaches_a_proxy_at_loopback(mut sandbox) {
        let proxy = Mock::start(|_| Reply::raw("text/plain", "fetched"));
        sandbox.set("http_proxy", proxy.url());
        let profile = format!("proxied{}", proxy.port());
        sandbox.run(&["-C", &profile, "-y"]).success();
        let steps = "FROM localhost/clause\nRUN curl -fsS http://packages.test/a && false\n";
        sandbox.write(format!("~/.clause/profiles/{profile}/Containerfile"), steps);
        sandbox.run(&[&profile, "-b"]).ends(1, "fetched");
        assert_eq!(proxy.all_requests()[0].header("host"), Some("packages.test"));
    }
}
