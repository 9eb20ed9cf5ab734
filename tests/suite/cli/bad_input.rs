//! What clause cannot use, it names, with a way out.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;

use crate::harness::{KEY, Sandbox};

#[test]
fn a_variable_that_is_not_text_does_not_vanish() {
    let sandbox = Sandbox::new();
    sandbox.configure("container.pass_env = ['PASSED']");
    let with = |name: &str| {
        let mut command = sandbox.program(&sandbox.binary);
        command.arg("--dry-run").env(name, OsStr::from_bytes(b"caf\xe9"));
        sandbox.finish(command.spawn().unwrap())
    };
    with("PASSED").ends(1, "container.pass_env: the value of PASSED is not UTF-8");
    with("CLAUSE_API_KEY").ends(1, "the value of CLAUSE_API_KEY is not UTF-8");
    with("UNRELATED").success();
}

#[test]
fn a_bad_name_in_the_mappings_is_shown_and_can_be_removed_or_replaced() {
    let sandbox = Sandbox::new();
    let spoil =
        || sandbox.write("~/.clause/clause.conf", format!("{}=a/b\n", sandbox.project.display()));
    spoil();
    let way_out = "`clause -u -w [ROOT]/project` removes that mapping";
    sandbox.run(&["status"]).ends(1, way_out);
    let listed = sandbox.run(&["-l"]);
    listed.ends(0, way_out);
    assert!(listed.stdout.starts_with("[ROOT]/project → a/b\n"));
    sandbox.run(&["status", "-P", "default"]).success();
    for way in [&["-u"][..], &["default", "-m"]] {
        spoil();
        sandbox.run(&[way, &["-w", sandbox.project.to_str().unwrap(), "-y"]].concat()).success();
        sandbox.run(&["status"]).success();
    }
}

#[test]
fn no_error_repeats_a_huge_line() {
    let huge = "é/".repeat(1 << 20);
    let gateway = ["net", "gateway", "--port", "0", "--allowed-domains", "domains"];
    for (file, contents, command) in [
        ("~/.clause/config.toml", huge.clone(), &["status"][..]),
        ("~/.clause/config.toml", format!("'{huge}' = 1"), &["status"]),
        ("~/.clause/config.toml", format!("auth = '{huge}'"), &["status"]),
        ("~/.clause/clause.conf", format!("/={huge}"), &["status"]),
        ("~/.clause/runtime", huge.clone(), &["doctor"]),
        ("domains", huge.clone(), &gateway),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(file, contents);
        let outcome = sandbox.run(command);
        let size = outcome.stdout.len() + outcome.stderr.len();
        assert!(outcome.code == 1 && size < 5000, "{file}: exit {}, {size} bytes", outcome.code);
    }
}

#[test]
fn a_wait_for_another_commands_lock_is_named() {
    let sandbox = Sandbox::new();
    let lock = std::fs::File::open(sandbox.write("~/.clause/lock", "")).unwrap();
    lock.lock().unwrap();
    let mut child = sandbox.spawn(&["config", "set", "auth", "env"]);
    let (said, heard) = std::sync::mpsc::channel();
    let lines = BufReader::new(child.stderr.take().unwrap()).lines();
    std::thread::spawn(move || lines.for_each(|line| drop(said.send(line.unwrap()))));
    let line = heard.recv_timeout(std::time::Duration::from_secs(60));
    lock.unlock().unwrap();
    sandbox.finish(child).success();
    let line = line.unwrap();
    assert!(line.starts_with("Waiting for another clause") && line.ends_with(".clause/lock"));
}

#[test]
fn chat_does_not_start_afresh_over_a_damaged_record() {
    let mut sandbox = Sandbox::new();
    sandbox.set("ANTHROPIC_API_KEY", KEY);
    let with = |record: &str| {
        sandbox.write("~/.clause/profiles/default/conversations/a.json", record);
        sandbox.run(&["chat", "--no-container", "--session", "review", "hi"])
    };
    for record in ["", r#"{"format": 1, "na"#, r#"{"name": "review"}"#] {
        with(record).ends(1, "a.json is damaged, and may be the conversation 'review'");
    }
    sandbox.run(&["session", "show", "review"]).ends(1, "forget it with `rm [ROOT]/");
    // This sandbox has no Claude, so that is as far as a turn gets.
    with(r#"{"name": "other"}"#).ends(1, "cannot run claude");
}
