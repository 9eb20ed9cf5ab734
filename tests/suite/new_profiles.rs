//! A new profile starts with the recommended values, and no other changes by itself.

use serde_json::json;

use crate::harness::{Engine, Sandbox, on_both_engines};
use crate::mock::{Mock, Reply};
use crate::settings::login;

const KEY: &str = "container.env.ENABLE_CLAUDEAI_MCP_SERVERS";

fn value(sandbox: &Sandbox, profile: &str) -> String {
    sandbox.run(&["config", "get", KEY, "-P", profile]).success()
}

#[test]
fn only_a_profile_made_from_nothing_gets_the_values_that_the_shared_file_lacks() {
    let sandbox = Sandbox::new();
    sandbox.run(&["new", "-C", "-y"]).success();
    sandbox.create_folder("~/.clause/profiles/old");
    sandbox.run(&["old", "-m", "-y"]).success();
    sandbox.run(&["copy", "-C", "--from", "old", "-y"]).success();
    assert_eq!(["new", "old", "copy"].map(|name| value(&sandbox, name)), ["false", "", ""]);

    sandbox.run(&["config", "set", "--global", KEY, "true"]).success();
    sandbox.run(&["later", "-C", "-y"]).success();
    assert_eq!(value(&sandbox, "later"), "true");
}

#[test]
fn the_default_profile_is_new_only_if_a_person_launches_it_first() {
    let after = |args: &[&str], existed: bool| {
        let sandbox = Sandbox::new();
        existed.then(|| sandbox.create_folder("~/.clause/profiles/default"));
        sandbox.terminal(args).finish();
        assert!(!sandbox.has("~/.clause/profiles/default/Containerfile"));
        value(&sandbox, "default")
    };
    assert_eq!([after(&[], false), after(&["login"], false)], ["false", "false"]);
    assert_eq!([after(&[], true), after(&["-y"], false), after(&["--dry-run"], false)], [""; 3]);

    let scripted = Sandbox::new();
    scripted.run(&["--no-container"]).ends(1, "cannot run claude");
    assert!(scripted.has("~/.clause/profiles/default") && value(&scripted, "default").is_empty());
}

#[test]
fn doctor_offers_each_value_until_the_profile_has_made_its_choice() {
    let sandbox = Sandbox::new();
    let offers = |name| sandbox.run(&["doctor", "--json", "-P", name]).json()["offers"].clone();
    let report = sandbox.run(&["doctor"]).stdout;
    assert!(report.contains(&format!("clause config set {KEY} false -P default")), "{report}");
    for offer in offers("default").as_array().unwrap() {
        let words = shell_words::split(offer["command"].as_str().unwrap()).unwrap();
        sandbox.run(&words[1..].iter().map(String::as_str).collect::<Vec<_>>()).success();
    }
    assert_eq!((offers("default"), value(&sandbox, "default")), (json!([]), "false".into()));
    sandbox.run(&["config", "set", KEY, "true"]).success();
    sandbox.run(&["new", "-C", "-y"]).success();
    assert_eq!([offers("default"), offers("new")], [json!([]), json!([])]);
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn claude_loads_no_connectors_in_a_new_profile() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let mock = Mock::script([]);
    sandbox.set("ANTHROPIC_BASE_URL", mock.url());
    sandbox.terminal(&["-n", "-t", "--", "-c", "true"]).finish();
    let stored = login("made-up-own", 4_000_000_000_000);
    sandbox.write("~/.clause/profiles/default/.claude/.credentials.json", stored);
    let turned_off = || {
        let args = ["--network", "allowlist", "--", "-p", "hi", "--debug-to-stderr"];
        sandbox.run(&args).stderr.contains("[claudeai-mcp] Disabled via env var")
    };
    assert!(turned_off());
    sandbox.run(&["config", "unset", KEY]).success();
    assert!(!turned_off());
}

on_both_engines! {
    fn a_new_profile_has_the_hosts_path_a_lasting_home_and_room_for_a_browser(sandbox) {
        sandbox.terminal(&["-n", "-t", "--", "-c", "touch ~/kept"]).finish();
        sandbox.write("pyproject.toml", "");
        let look = "echo $PWD $(readlink /workspace) $(ls ~) $(df -BM --output=size /dev/shm | tail -1); mountpoint -q .venv";
        assert_eq!(sandbox.inside(&[], look).success(), "[ROOT]/project [ROOT]/project kept 1024M");
        assert_eq!(sandbox.inside(&["--no-container"], "ls -A").success(), "pyproject.toml");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_history_survives_the_switch_to_the_hosts_path() {
    for history in ["project", "shared"] {
        let mut sandbox = Sandbox::on(Engine::Docker);
        let mock = Mock::start(|_| Reply::text("the-earlier-answer"));
        sandbox.use_api(&mock);
        sandbox.configure(&format!("workspace.history = '{history}'"));
        let mut before = sandbox.terminal(&["-y", "--", "say something"]);
        before.wait_for("the-earlier-answer");
        before.send("/exit");
        before.wait_for("/exit");
        before.send("\r");
        before.finish();
        sandbox.run(&["config", "set", "workspace.path", "host"]).success();
        sandbox.terminal(&["-c"]).wait_for("the-earlier-answer");
    }
}
