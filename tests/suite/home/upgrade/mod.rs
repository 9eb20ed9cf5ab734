//! What the Bash tool and each release stored opens whole.
//!
//! Each file beside this one is a `~/.clause` in which that program had run the real Claude Code:
//! `mcp add notes`, and one turn of a conversation. Caches, checkpoints and Claude's attachments are
//! left out. In the Bash tool's, the user also gave git a work address.

use serde_json::Value;

use crate::harness::{Engine, Sandbox, on_both_engines};
use crate::mock::Mock;

const BASH: &str = include_str!("bash.json");
const FORMAT_1: &str = include_str!("format-1.json");
const FORMAT_2: &str = include_str!("format-2.json");
const CLAUDE_DIR: &str = "~/.clause/profiles/default/.claude";
const OFFER: &str = "Give this project a copy of them?";
const PROMPT: &str = "bypass permissions on";

fn restore(sandbox: &Sandbox, recorded: &str) {
    let plan = sandbox.run(&["--dry-run", "--json"]).json();
    let id = plan["plan"]["env"]["CLAUDE_CODE_PROJECT_DIR_NAME"].as_str().unwrap();
    let recorded = recorded.replace("[PROJECT]", sandbox.project.to_str().unwrap());
    let files: Value = serde_json::from_str(&recorded.replace("[PROJECT_ID]", id)).unwrap();
    for (name, contents) in files.as_object().unwrap() {
        let path =
            sandbox.write(format!("~/.clause/{name}"), contents.as_str().unwrap_or_default());
        if let Some(target) = contents["link"].as_str() {
            sandbox.sh(&format!("ln -sf {target} {path:?}"));
        }
    }
    let host = "[user]\nname = Ada\nemail = ada@home.example\n[includeIf \"gitdir:project/\"]\npath = club\n";
    sandbox.write("~/.gitconfig", host);
    sandbox.write("~/club", "[user]\nemail = ada@club.example\n");
}

fn map_another(sandbox: &Sandbox, name: &str) -> std::path::PathBuf {
    let folder = sandbox.create_folder(sandbox.root.join(name));
    let mappings = sandbox.read("~/.clause/clause.conf");
    sandbox.write("~/.clause/clause.conf", format!("{mappings}{}=default\n", folder.display()));
    folder
}

fn has_server(sandbox: &Sandbox) -> bool {
    sandbox.run(&["mcp", "list"]).success().contains("notes: true")
}

fn remembers(sandbox: &Sandbox, mock: &Mock) -> bool {
    sandbox.run(&["-p", "--continue", "which word"]).success();
    mock.requests().pop().unwrap().contains("remember the word plum")
}

fn the_one_mapped_folder_keeps_everything(mut sandbox: Sandbox, recorded: &str, address: &str) {
    let mock = Mock::script([]);
    sandbox.use_api(&mock);
    restore(&sandbox, recorded);
    // A folder that is mapped after the upgrade takes nothing from it.
    let later = sandbox.create_folder("../later");
    sandbox.run(&["-m", "-y", "-w", later.to_str().unwrap()]).success();

    // A headless command answers no question of trust itself.
    sandbox.run(&["run", "--continue", "hello"]).ends(0, "local MCP servers (notes)");
    assert!(mock.requests()[0].contains("remember the word plum"));
    let config: Value =
        serde_json::from_str(&sandbox.read(format!("{CLAUDE_DIR}/.claude.json"))).unwrap();
    assert_eq!(
        config["projects"][sandbox.project.to_str().unwrap()]["hasTrustDialogAccepted"],
        true
    );
    assert!(has_server(&sandbox) && !sandbox.has("~/.clause/profiles/default/.claude.json"));
    let look = "git init -q; echo $PWD $(git config user.name) $(git config user.email)";
    assert_eq!(sandbox.inside(&[], look).success(), format!("[ROOT]/project Ada {address}"));

    sandbox.project = later;
    assert!(!has_server(&sandbox) && !remembers(&sandbox, &mock));
}

on_both_engines! {
    fn the_bash_tools_profile_opens(sandbox) {
        the_one_mapped_folder_keeps_everything(sandbox, BASH, "ada@work.example");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn the_profile_of_each_release_opens() {
    for recorded in [FORMAT_1, FORMAT_2] {
        let sandbox = Sandbox::on(Engine::Docker);
        the_one_mapped_folder_keeps_everything(sandbox, recorded, "ada@club.example");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_pool_of_several_projects_is_kept_and_offered_once_in_each() {
    for recorded in [BASH, FORMAT_1, FORMAT_2] {
        let mut sandbox = Sandbox::on(Engine::Docker);
        let mock = Mock::script([]);
        sandbox.use_api(&mock);
        restore(&sandbox, recorded);
        let (first, second) = (sandbox.project.clone(), map_another(&sandbox, "second"));
        let answer = |sandbox: &Sandbox, key: &str| {
            let mut terminal = sandbox.terminal(&["--", "--version"]);
            terminal.wait_for(OFFER);
            terminal.send(key);
            terminal.finish();
        };

        sandbox.project = second;
        sandbox.run(&["-y", "--", "--version"]).ends(0, "offers this project a copy");
        answer(&sandbox, "q");
        answer(&sandbox, "n");
        assert_eq!(sandbox.terminal(&["--", "--version"]).finish(), Some(0));
        assert!(!has_server(&sandbox) && !remembers(&sandbox, &mock));

        sandbox.project = first;
        answer(&sandbox, "y");
        assert!(has_server(&sandbox));
        let terminal = sandbox.terminal(&["-r"]);
        terminal.wait_for("remember the word plum");
        terminal.send("\r");
        terminal.wait_for("the-earlier-answer");
        terminal.wait_for(PROMPT);
        drop(terminal);

        sandbox.configure("workspace.path = '/workspace'");
        assert!(has_server(&sandbox));
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_written_path_keeps_the_pool_and_a_shared_history_is_one() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let mock = Mock::script([]);
    sandbox.use_api(&mock);
    restore(&sandbox, BASH);
    sandbox.configure("workspace.path = '/workspace'");
    sandbox.inside(&["--no-container"], "true").success();
    assert!(has_server(&sandbox) && sandbox.has(format!("{CLAUDE_DIR}/projects/-workspace")));

    // The releases kept it under the host path, where they had that and `history = "shared"`.
    let own = sandbox.project.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    sandbox.sh(&format!("cd {CLAUDE_DIR}/projects; mv -- -workspace {own}"));
    sandbox.configure("workspace.history = 'shared'");
    assert!(remembers(&sandbox, &mock));
    sandbox.project = sandbox.create_folder("../other");
    assert!(remembers(&sandbox, &mock));
}
