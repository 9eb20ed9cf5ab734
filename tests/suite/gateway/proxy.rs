//! The allowlist and the broker, and the settings that turn them on.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::harness::{KEY, Running, Sandbox, on_both_engines, wait_until};
use crate::mock::{Mock, Reply, free_port};

on_both_engines! {
    fn claude_works_under_the_allowlist_and_root_cannot_find_the_key(mut sandbox) {
        let unlisted = Mock::start(|_| Reply::raw("text/plain", "reached"));
        // The key is spelt so that the search does not find itself.
        let (url, pattern) = (unlisted.url(), format!("[{}]{}", &KEY[..1], &KEY[1..]));
        let script = format!(
            "curl -s --noproxy '' {url}; sudo env -i curl -s {url} || echo no-route; \
             sudo sh -c \"grep -rlas '{pattern}' /proc/[0-9]*/environ /proc/[0-9]*/cmdline /home /etc /opt /tmp /run /var /root /workspace\" || echo no-key; \
             touch searched; until [ -e go ]; do sleep 0.1; done"
        );
        let mock = Mock::script([Reply::bash(script), Reply::text("finished")]);
        sandbox.use_api(&mock);
        let child = sandbox.spawn(&["--network", "allowlist", "--", "-p", "go"]);
        wait_until("the search is done", || sandbox.has("searched"));
        let record = sandbox.engine(&["inspect", &sandbox.containers()[0]]);
        assert!(!record.contains(KEY));
        assert_eq!(sandbox.sh(&format!("grep -rla '{pattern}' ~ /proc/[0-9]*/cmdline 2>/dev/null || true")), "");
        sandbox.write("go", "");

        let outcome = sandbox.finish(child);
        assert_eq!(outcome.success(), "finished");
        outcome.ends(0, &format!("127.0.0.1:{}", unlisted.port()));
        let request = mock.requests().pop().unwrap();
        assert_eq!(request.header("x-api-key"), Some(KEY));
        let seen = request.tool_results().concat();
        assert!(seen.contains("clause net allow -P default 127.0.0.1:") && seen.contains("no-route\nno-key"), "{seen}");
        assert_eq!(unlisted.connections(), 0);
        assert!(request.contains("The network is an allowlist"), "Claude is told where it runs");
    }

    fn a_rule_change_applies_to_a_running_session(sandbox) {
        let server = Mock::start(|_| Reply::raw("text/plain", "reached"));
        let fetch = format!("curl -s -o /dev/null -w '%{{http_code}} ' --noproxy '' {}", server.url());
        let script = format!("for n in 1 2 3; do {fetch}; touch $n; read; done");
        let mut child = sandbox.spawn(&["--network", "allowlist", "-t", "--", "-c", &script]);
        let rule = format!("127.0.0.1:{}", server.port());
        for (step, verb) in [("1", "allow"), ("2", "deny"), ("3", "allow")] {
            wait_until("it has tried", || sandbox.has(step));
            sandbox.run(&["net", verb, &rule]).success();
            child.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
        }
        assert_eq!(sandbox.finish(child).success(), "403 200 403");
        assert!(sandbox.run(&["net", "log"]).success().contains(&rule));
    }

    fn package_tools_go_through_the_gateway_and_the_companys_proxy(mut sandbox) {
        let upstream = Mock::start(|_| Reply::raw("text/plain", "").status(404));
        sandbox.set("http_proxy", upstream.url());
        // The image has no Python, so it borrows the host's.
        sandbox.configure("container.mounts = ['/usr:/host:ro']");
        let script = "set -- /host/lib/*-gnu/ld-linux*; $1 --library-path ${1%/*} /host/bin/python3 \
            $(echo /host/share/python-wheels/pip-*)/pip download --trusted-host allowed.example -i http://allowed.example/pip x; \
            curl -s http://allowed.example/curl; git ls-remote http://allowed.example/git; \
            npm view --registry http://allowed.example/npm x; \
            sudo sh -c 'echo deb http://allowed.example/apt x main >/etc/apt/sources.list'; sudo apt-get update; \
            curl -s http://other.example/refused; getent hosts other.example || echo no-dns";
        let outcome = sandbox.inside(&["--allow", "allowed.example"], script);
        let paths: Vec<_> = upstream.all_requests().into_iter().map(|request| request.path).collect();
        for tool in ["/curl", "/git", "/npm", "/pip", "/apt"] {
            assert!(paths.iter().any(|path| path.starts_with(tool)), "{tool}: {paths:?}\n{outcome}");
        }
        assert!(!paths.contains(&"/refused".into()) && outcome.stdout.ends_with("no-dns\n"), "{outcome}");
    }
}

#[test]
fn naming_a_host_closes_an_open_network_unless_the_flag_keeps_it_open() {
    let mut sandbox = Sandbox::new();
    let status = |sandbox: &Sandbox, more: &[&str]| {
        let outcome = sandbox.run(&[&["status", "--json", "--allow", "a.example"], more].concat());
        (outcome.json()["network"]["value"].as_str().unwrap().to_owned(), outcome.stderr)
    };
    assert_eq!(status(&sandbox, &[]).0, "allowlist");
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
fn the_default_mode_gives_way_to_a_named_network_and_to_a_launch_with_no_container() {
    let sandbox = Sandbox::new();
    for (settings, options, expected) in [
        ("", &[][..], "audit"),
        ("network.allow = ['a.example']", &[], "audit"),
        ("network.name = 'mine'", &[], "open"),
        ("network.name = 'mine'", &["--allow", "a.example"], "allowlist"),
        ("network = { name = 'mine', mode = 'audit' }", &[], "audit"),
        ("", &["--no-container"], "open"),
    ] {
        sandbox.configure(settings);
        let status = sandbox.run(&[&["status", "--json"], options].concat());
        assert_eq!(status.json()["network"]["value"], expected, "{settings} {options:?}");
    }
    for guard in ["network.mode = 'audit'", "network.deny = ['a.example']"] {
        sandbox.configure(guard);
        sandbox.run(&["--no-container", "--dry-run"]).ends(1, "cannot be enforced");
    }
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
