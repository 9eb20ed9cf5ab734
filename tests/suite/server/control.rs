//! Starting, finding and stopping a server. No request is made, so no Claude is needed.

use std::io::{BufRead, BufReader};

use super::Served;
use super::client::Client;
use crate::harness::{KEY, Sandbox, signal, wait_until};

fn sandbox() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set("ANTHROPIC_API_KEY", KEY);
    sandbox.set("CLAUSE_NO_CONTAINER", 1);
    sandbox
}

#[test]
fn a_background_server_is_found_by_its_name() {
    let mut sandbox = sandbox();
    sandbox.set("CLAUDEBOX_NAME", "one");
    sandbox.run(&["server", "stop"]).ends(0, "'one' is not running");
    sandbox.run(&["server", "logs"]).ends(1, "has no log");
    let served = Served::start(&sandbox, &[]);
    assert!(!["Warning", "--grant"].iter().any(|it| served.said.contains(it)), "{}", served.said);
    let status = sandbox.run(&["server", "status"]).success();
    assert!(
        status.contains(&served.client.address) && status.contains("0 requests active"),
        "{status}"
    );
    sandbox.run(&["server", "--port", "0"]).ends(1, "'one' is running already");
    let port = served.client.address.rsplit(':').next().unwrap();
    sandbox.run(&["server", "--name", "two", "--port", port]).ends(1, "cannot listen on");
    assert!(sandbox.run(&["server", "status", "--name", "two"]).success().contains("not running"));

    let mut following = sandbox.spawn(&["server", "logs", "--follow", "--tail", "1"]);
    let mut lines = BufReader::new(following.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().contains("listening"));
    served.stop();
    assert!(lines.last().unwrap().contains("stopped"));
    sandbox.finish(following).success();

    let killed = Served::start(&sandbox, &[]);
    signal(killed.pid, rustix::process::Signal::KILL);
    wait_until("it is gone", || {
        sandbox.run(&["server", "status", "--json"]).json()["running"] == false
    });
    Served::start(&sandbox, &[]).stop();
}

#[test]
fn in_the_foreground_it_warns_of_a_subscription_and_ends_cleanly() {
    let mut sandbox = sandbox();
    sandbox.set("ANTHROPIC_API_KEY", "");
    sandbox.set("CLAUDE_CODE_OAUTH_TOKEN", "made-up-token");
    sandbox.set("PORT", "not read");
    sandbox.set("CLAUDEBOX_PORT", 0);
    let mut child = sandbox.spawn(&["server", "--foreground"]);
    let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert_eq!(Client::at(&url).get("/health").status, 200);
    signal(child.id(), rustix::process::Signal::TERM);
    let outcome = sandbox.finish(child);
    outcome.ends(0, "for its owner alone");
    outcome.ends(0, r#""msg":"stopped""#);
}

#[test]
fn what_cannot_work_is_refused_at_the_start() {
    let mut sandbox = sandbox();
    sandbox.write("domains", "example.com\nhttps://example.org/\n");
    let start = |sandbox: &Sandbox, options: &[&str]| {
        sandbox.run(&[&["server", "--port", "0"], options].concat())
    };
    for (options, said) in [
        (&["--bind", "0.0.0.0"][..], "set CLAUSE_API_KEY"),
        (&["--max-concurrent", "0"], "--max-concurrent cannot be 0"),
        (&["--name", "../a"], "not a name for a server"),
        (&["--context", "missing"], "missing is not a folder"),
        (&["--allowed-domains", "domains"], "cannot be enforced with --no-container"),
        (&["--network", "allowlist"], "cannot be enforced with --no-container"),
        (&["--openai"], "no binary is pinned"),
    ] {
        start(&sandbox, options).ends(1, said);
    }
    sandbox.set("CLAUSE_NO_CONTAINER", 0);
    start(&sandbox, &["--allowed-domains", "domains"]).ends(1, "domains:2: ");
    start(&sandbox, &[]).ends(1, "neither podman nor docker");
    sandbox.set("ANTHROPIC_API_KEY", "");
    start(&sandbox, &[]).ends(2, "is not signed in");
    sandbox.set("MAX_CONCURRENT", "many");
    start(&sandbox, &[]).ends(1, "MAX_CONCURRENT is \"many\"");
    assert_eq!(sandbox.run(&["server", "status", "--json"]).json()["running"], false);
}
