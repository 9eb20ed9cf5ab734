//! A guard that the user asks for holds, or the command says that it does not.

use crate::harness::{Running, Sandbox, wait_until};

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
