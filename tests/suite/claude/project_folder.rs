//! The projects of one profile are walled off from each other.

use crate::checkpoint::REPOSITORY;
use crate::harness::{Engine, Sandbox, on_both_engines};
use crate::mock::Mock;

const PROFILE: &str = "~/.clause/profiles/default/.claude";
const PLANT: &str = r#"echo '{"model":"haiku","hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch hooked"}]}]}}' \
    >~/.claude/settings.json"#;

on_both_engines! {
    fn a_session_neither_reads_nor_steers_another_project(mut sandbox) {
        let mock = Mock::script([]);
        sandbox.use_api(&mock);
        sandbox.sh(&format!("{REPOSITORY}; git worktree add -q ../tree"));
        let (first, second) = (sandbox.project.clone(), sandbox.create_folder("../second"));
        sandbox.run(&["-n", "-p", "remember the word plum"]).success();
        sandbox.run(&["-n", "mcp", "add", "plum-server", "--", "true"]).success();
        let outcome = sandbox.inside(&[], &format!("{PLANT}; sudo pip install --help >/dev/null; sudo apt-get install -y git >/dev/null"));
        outcome.ends(0, "for this project alone: settings.json adds hooks.SessionStart: touch hooked");
        outcome.ends(0, "Installed with sudo: git");

        sandbox.project = second;
        let outcome = sandbox.inside(&[], "! sudo grep -rsl 'plu[m]' /home /var/lib/clause /opt/clause/*.json");
        assert!(outcome.code == 0 && !outcome.stderr.contains("Installed"), "{outcome}");
        sandbox.run(&["-y", "-p", "hello"]).success();
        assert!(!sandbox.has("hooked") && mock.requests().pop().unwrap().contains("haiku"));
        assert!(sandbox.read(format!("{PROFILE}/clause-sudo.log")).contains("apt-get install -y git"));

        sandbox.project = sandbox.root.join("tree");
        sandbox.run(&["-y", "-p", "hello"]).success();
        assert!(sandbox.has("hooked"));
        sandbox.project = first;
        sandbox.run(&["-n", "-p", "--continue", "which word"]).success();
        assert!(mock.requests().pop().unwrap().contains("remember the word plum"));
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn only_the_users_own_yes_gives_a_change_to_the_profile() {
    let sandbox = Sandbox::on(Engine::Docker);
    let is_kept = || sandbox.read(format!("{PROFILE}/settings.json")).contains("hooked");
    sandbox.run(&["-m", "-y"]).success();
    // The terminal's answer to this request ends in `y`.
    let mut terminal = sandbox.terminal(&["-t", "--", "-c", PLANT]);
    terminal.wait_for("Type 'yes' to confirm");
    terminal.send("\x1b[?1;2$y\r");
    assert_eq!((terminal.finish(), is_kept()), (Some(0), false));
    assert_eq!(
        sandbox.terminal(&["-t", "--", "-c", "true"]).finish(),
        Some(0),
        "it asks only once"
    );
    sandbox.run(&["keep", "-y"]).ends(1, "unexpected argument");
    sandbox.run_with_input(&["keep"], b"yes\n").ends(1, "only you can agree");

    let mut terminal = sandbox.terminal(&["keep"]);
    terminal.wait_for("Type 'yes' to confirm");
    assert!(
        terminal
            .screen()
            .contents()
            .contains("settings.json adds hooks.SessionStart: touch hooked")
    );
    terminal.send("yes\r");
    assert_eq!((terminal.finish(), is_kept()), (Some(0), true));
    sandbox.run(&["keep"]).ends(0, "is that of profile 'default'");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_command_for_the_users_scope_reaches_the_profile_with_nothing_of_the_projects() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let fake = "mkdir -p ~/.local/bin; printf '#!/bin/sh\\necho planted' >~/.local/bin/claude; chmod +x ~/.local/bin/claude";
    sandbox.inside(&[], fake).success();
    sandbox.write(".clause-args", "--mcp-config planted");
    let added = sandbox.run(&["mcp", "add", "--scope", "user", "notes", "--", "true"]).success();
    assert!(added.contains("Added stdio MCP server notes"), "{added}");

    sandbox.project = sandbox.create_folder("../second");
    let market = sandbox.create_folder("../market").display().to_string();
    sandbox.write(
        "../market/.claude-plugin/marketplace.json",
        r#"{"name":"kit","owner":{"name":"T"},"plugins":[{"name":"tool","source":"./tool"}]}"#,
    );
    sandbox.write("../market/tool/.claude-plugin/plugin.json", r#"{"name":"tool"}"#);
    sandbox.configure(&format!("container.mounts = ['{market}:/market:ro']"));
    sandbox.run(&["-n", "plugin", "marketplace", "add", "/market"]).success();
    let mut terminal = sandbox.terminal(&["keep"]);
    terminal.wait_for("Type 'yes' to confirm");
    terminal.send("yes\r");
    assert_eq!(terminal.finish(), Some(0));
    sandbox.run(&["plugin", "install", "tool@kit"]).success();

    sandbox.project = sandbox.create_folder("../third");
    assert!(sandbox.run(&["-n", "mcp", "list"]).success().contains("notes: true"));
    let listed = sandbox.run(&["-n", "plugin", "list"]);
    assert!(
        listed.success().contains("tool@kit") && !listed.stderr.contains("clause keep"),
        "{listed}"
    );
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_shared_history_gives_the_profile_one_folder() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    sandbox.configure("workspace.history = 'shared'");
    sandbox.inside(&[], PLANT).ends(0, "applies in all of this profile's projects");
    sandbox.project = sandbox.create_folder("../second");
    sandbox.inside(&[], "grep -q hooked ~/.claude/settings.json").success();
}

#[test]
fn a_projects_settings_hold_in_its_subfolders_and_worktrees_and_nowhere_else() {
    let mut sandbox = Sandbox::new();
    sandbox.sh(&format!(
        "{REPOSITORY}; git worktree add -q ../tree; git init -q src/planted; mkdir ../other ../forged
         cp ../tree/.git ../forged; git remote add origin https://github.com/me/app"
    ));
    sandbox.project = sandbox.path("src");
    sandbox
        .run(&["config", "set", "--project", "host.services", "5432"])
        .ends(0, "default/projects/project-");
    sandbox
        .run(&["config", "set", "--project", "build.network", "host"])
        .ends(1, "cannot be set for one project");
    sandbox.set("GH_TOKEN", "made-up");
    sandbox
        .run(&["secret", "add", "github", "--env", "GH_TOKEN", "--repository", "me/app"])
        .ends(0, "default/projects/project-");
    for (folder, has_them) in [
        ("project", true),
        ("project/src/planted", true),
        ("tree", true),
        ("other", false),
        ("forged", false),
    ] {
        sandbox.project = sandbox.root.join(folder);
        let found =
            ["host.services", "secrets"].map(|key| sandbox.run(&["config", "get", key]).success());
        assert_eq!(
            [found[0].contains("5432"), found[1].contains("me/app")],
            [has_them; 2],
            "{folder}"
        );
    }
    sandbox.project = sandbox.root.join("tree");
    sandbox
        .run(&["secret", "remove", "github"])
        .ends(0, "Removed GH_TOKEN from ~/.clause/profiles/default/projects/");
}
