//! What a launch says and asks about the host's conversations.

use std::time::{Duration, SystemTime};

use super::real_claude::{assert_last_request_has, on_host};
use super::{ID, Sides, append, conversations, prompts, say, transcript};
use crate::harness::{Engine, Sandbox};
use crate::mock::{Mock, Reply};

const NEWS: &str = "The host has a newer conversation for this folder.";

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_launch_says_when_the_host_has_a_newer_one_and_offers_it_before_going_on() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let mock = Mock::start(|_| Reply::text("done"));
    sandbox.use_api(&mock);
    let has_news = || sandbox.run(&["-y", "-v"]).stderr.contains(NEWS);
    sandbox.run(&["-y", "-p", "monday"]).success();
    sandbox.run(&["export", "-y"]).success();
    assert!(!has_news());

    on_host(&sandbox, &["-c", "-p", "tuesday"]);
    sandbox.write("~/.claude/CLAUDE.md", "Only for the host");
    sandbox.write("~/.claude/agent-memory/helper/MEMORY.md", "Only for the host");
    sandbox.write(Sides::of(&sandbox).host.join("memory/MEMORY.md"), "Learnt on the host\n");
    sandbox.run(&["-y", "-v"]).ends(0, &format!("{NEWS} `clause import"));
    let terminal = sandbox.terminal(&["-c"]);
    terminal.wait_for("Bring in 1 conversation and the changes to 1 memory file first?");
    terminal.send("y");
    terminal.wait_for("clause: default");
    drop(terminal);
    sandbox.wait_for_no_containers();
    // On a terminal, Claude passes over conversations that `-p` began.
    sandbox.run(&["-c", "-p", "wednesday"]).success();
    assert_last_request_has(&mock, &["monday", "tuesday", "wednesday", "Learnt on the host"]);
    assert!(!sandbox.has("~/.clause/profiles/default/.claude/agent-memory/helper"));
    assert!(!sandbox.has("~/.clause/profiles/default/.claude/CLAUDE.md"));
    assert!(!has_news());
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn an_import_writes_no_conversation_that_a_running_session_has_changed() {
    let sandbox = Sandbox::on(Engine::Docker);
    let Sides { inside, host } = Sides::of(&sandbox);
    let mut shell = sandbox.terminal(&["-y", "-t", "--", "-c", "echo $((6 * 707)); read"]);
    shell.wait_for("4242");
    say(&inside, ID, "one");
    sandbox.run(&["export", "-y"]).success();
    say(&host, ID, "two");
    assert!(sandbox.run(&["import", "-y"]).success().contains("may be open in a running session"));
    assert_eq!(prompts(&inside), ["one", "one two"]);

    // What an import wrote is not open, until a session changes it.
    say(&host, ID, "three");
    assert!(!sandbox.run(&["import", "-y"]).success().contains("becomes two"));
    assert_eq!(prompts(&inside), ["one", "one two three"]);
    say(&inside, &conversations(&inside)[1].0, "<command-name>/model");
    say(&host, ID, "four");
    assert!(sandbox.run(&["import", "-y"]).success().contains("may be open in a running session"));
    assert_eq!(prompts(&inside).len(), 3);
    shell.send("\r");
    assert_eq!(shell.finish(), Some(0));
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn the_offer_counts_all_that_would_come_and_names_the_newest() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let mock = Mock::start(|_| Reply::text("done"));
    sandbox.use_api(&mock);
    sandbox.run(&["-y", "-v"]).success();
    let Sides { inside, host } = Sides::of(&sandbox);
    for number in 1..=7 {
        let id = ID.replace('1', &number.to_string());
        say(&host, &id, "private");
        let (path, title) = (transcript(&host, &id), format!("Topic {number}"));
        append(&path, serde_json::json!({ "type": "custom-title", "customTitle": title }));
        let time = SystemTime::now() - Duration::from_secs(number * 3600);
        std::fs::File::open(path).unwrap().set_modified(time).unwrap();
    }
    let mut terminal = sandbox.terminal(&["-c"]);
    terminal.wait_for("Topic 5\n  and 2 more\nBring in 7 conversations first?");
    assert!(terminal.screen().contents().contains("Topic 1"));
    terminal.send("q");
    assert_eq!(terminal.finish(), Some(0));
    assert!(prompts(&inside).is_empty());
}
