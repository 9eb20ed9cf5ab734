//! A guard that the user asks for holds, or the command says that it does not.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::harness::{Engine, KEY, Running, Sandbox, wait_until};
use crate::mock::{Mock, Reply, free_port};

#[test]
fn naming_a_host_closes_an_open_network_unless_the_flag_keeps_it_open() {
    let mut sandbox = Sandbox::new();
    let status = |sandbox: &Sandbox, more: &[&str]| {
        let outcome = sandbox.run(&[&["status", "--json", "--allow", "a.example"], more].concat());
        (outcome.json()["network"]["value"].as_str().unwrap().to_owned(), outcome.stderr)
    };
    for (set, used) in [("audit", "audit"), ("open", "allowlist")] {
        sandbox.configure(&format!("network.mode = '{set}'"));
        assert_eq!(status(&sandbox, &[]), (used.into(), String::new()));
    }
    sandbox.set("CLAUSE_NETWORK", "open");
    assert_eq!(status(&sandbox, &[]).0, "allowlist");
    let warning = "Warning: --allow has no effect with --network open.\n";
    assert_eq!(status(&sandbox, &["--network", "open"]), ("open".into(), warning.into()));
}

#[test]
fn the_servers_file_of_domains_closes_an_open_network() {
    let mut sandbox = Sandbox::new();
    sandbox.set("ANTHROPIC_API_KEY", "made-up");
    sandbox.configure("network.mode = 'open'");
    sandbox.write("domains", "# none\n");
    // It says what it would use, and then finds no engine.
    let server = ["server", "--foreground", "--port", "0", "--allowed-domains", "domains"];
    sandbox.run(&server).ends(1, "network allowlist");
    sandbox.run(&[&server[..], &["--network", "open"]].concat()).ends(1, "has no effect");
}

#[test]
#[cfg(target_os = "linux")]
fn a_low_limit_on_descriptors_is_raised() {
    let sandbox = Sandbox::new();
    let script = "ulimit -Sn 64; ulimit -Hn 1000; exec \"$0\" net gateway --port 0";
    let mut shell = sandbox.program("/bin/sh");
    let gateway = Running(shell.args(["-c", script]).arg(&sandbox.binary).spawn().unwrap());
    wait_until("it has started", || sandbox.has("~/.clause"));
    let limits = sandbox.read(format!("/proc/{}/limits", gateway.0.id()));
    let line = limits.lines().find(|line| line.starts_with("Max open files")).unwrap();
    assert_eq!(line.split_whitespace().nth(3), Some("1000"), "{line}");
}

#[test]
fn a_denial_made_while_descriptors_have_run_out_applies_once_there_are_some() {
    let (sandbox, site, port) = (Sandbox::new(), Mock::script([]), free_port());
    let rule = format!("127.0.0.1:{}", site.port());
    let script =
        format!("ulimit -n 32; exec \"$0\" net gateway --port {port} --allow {rule} 2>log");
    let log = sandbox.write("log", "");
    let mut shell = sandbox.program("/bin/sh");
    let _gateway = Running(shell.args(["-c", &script]).arg(&sandbox.binary).spawn().unwrap());
    let logs = |text: &str| wait_until(text, || sandbox.read(&log).contains(text));
    let connect = || TcpStream::connect(("127.0.0.1", port)).unwrap();
    let tunnel = || {
        let (mut socket, mut status) = (connect(), [0; 12]);
        write!(socket, "CONNECT {rule} HTTP/1.1\r\n\r\n").unwrap();
        socket.read_exact(&mut status).unwrap();
        String::from_utf8_lossy(&status).into_owned()
    };
    logs("listening");
    assert_eq!(tunnel(), "HTTP/1.1 200");
    let idle: Vec<_> = (0..64).map(|_| connect()).collect();
    sandbox.run(&["net", "deny", &rule]).success();
    logs("keeping the old network rules");
    drop(idle);
    logs("the new network rules now apply");
    assert_eq!(tunnel(), "HTTP/1.1 403");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_typed_permission_mode_beats_the_args_files_skipping() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    for (typed, writes) in [(&["--permission-mode", "plan"][..], false), (&[], true)] {
        let mock = Mock::script([Reply::bash("touch made"), Reply::text("finished")]);
        sandbox.use_api(&mock);
        let outcome = sandbox.run(&[&["--", "-p", "go"], typed].concat());
        assert_eq!((outcome.stdout.trim(), sandbox.has("made")), ("finished", writes), "{outcome}");
    }
}

#[test]
fn every_path_option_refuses_a_link_or_a_fifo_in_a_project() {
    let mut sandbox = Sandbox::new();
    sandbox.set("ANTHROPIC_API_KEY", KEY);
    sandbox.write("~/private/file", "{}");
    sandbox
        .sh("ln -s ~/private/file link; ln -s ~/private folder; ln -s ~/new dangling; mkfifo fifo");
    let run = |command: &str, path: &str| {
        sandbox.run(&[&command.split(' ').collect::<Vec<_>>(), &[path][..]].concat())
    };
    let refusal = "is a link, which a container could have made";
    for command in [
        "ask hi --image",
        "ask hi --messages",
        "ask hi --json-schema",
        "ask hi --audit",
        "server --foreground --port 0 --allowed-domains",
        "net gateway --port 0 --allowed-domains",
        "run --no-container -f",
    ] {
        for path in ["link", "folder/file", "dangling"] {
            run(command, path).ends(1, refusal);
        }
        run(command, "fifo").ends(1, "is not a regular file");
    }
    run("ask hi --audit", "folder/new").ends(1, refusal);
    run("server --foreground --port 0 --context", "folder").ends(1, refusal);
    assert_eq!(sandbox.sh("cat ~/private/*; ls ~/private"), "{}file");
    assert!(!sandbox.has("~/new"));
}
