//! The `/ide` bridge, between the real Claude Code and a stand-in editor.

use serde_json::json;

use super::editor::{Editor, TOKEN};
use crate::harness::{Engine, Sandbox, Terminal, on_both_engines, wait_until};
use crate::mock::{Mock, Reply};

const SETTINGS: &str =
    "host.editor = true\nworkspace.hide = ['.env']\nworkspace.path = '/workspace'";
const ARGS: &str = "--permission-mode default --allowedTools mcp__ide__getDiagnostics";

/// Claude drops a selection that comes before it listens, so this selects until it shows.
fn select(editor: &Editor, sandbox: &Sandbox, terminal: &Terminal, lines: usize) {
    editor.wait_for_claude();
    terminal.wait_for_screen("the selection", |screen| {
        editor.select(&sandbox.path("a.txt"), &"chosen words\n".repeat(lines));
        screen.contents().contains(&format!("{lines} lines"))
    });
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn selections_mentions_diagnostics_and_diffs_work_and_follow_a_restart() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let mock = Mock::script([
        Reply::tool("mcp__ide__getDiagnostics", json!({})),
        Reply::tool("Write", json!({ "file_path": "/workspace/b.txt", "content": "proposed\n" })),
        Reply::text("All over"),
    ]);
    sandbox.use_api(&mock);
    sandbox.configure(SETTINGS);
    sandbox.set("TERM_PROGRAM", "vscode");
    sandbox.write("a.txt", "mentioned words");
    let hidden = sandbox.write(".env", "KEY=1");
    let editor = Editor::start(&sandbox, "First Editor");
    let terminal = sandbox.terminal(&["-n", "--network", "allowlist", "-a", ARGS]);
    terminal.wait_for("editor First Editor");
    select(&editor, &sandbox, &terminal, 2);
    editor.select(&hidden, "unshared\nand\nhidden");
    terminal.wait_for_screen("no selection", |screen| !screen.contents().contains(" lines"));

    drop(editor);
    let editor = Editor::start(&sandbox, "Second Editor");
    select(&editor, &sandbox, &terminal, 4);
    editor.tell("at_mentioned", json!({ "filePath": hidden }));
    editor.tell("at_mentioned", json!({ "filePath": "a.txt" }));
    terminal.wait_for("@a.txt");
    terminal.submit("go on");
    terminal.wait_for("All over");

    let request = mock.requests().pop().unwrap();
    for told in ["chosen words", "/workspace/a.txt", "mentioned words", "a visible problem"] {
        assert!(request.contains(told), "{told}");
    }
    for untold in ["unshared", "@.env", "executeCode", sandbox.project.to_str().unwrap()] {
        assert!(!request.contains(untold), "{untold}");
    }
    assert_eq!(editor.calls("openDiff")[0]["old_file_path"], json!(sandbox.path("b.txt")));
    assert_eq!(sandbox.read("b.txt"), "proposed\nfrom the editor\n");
    wait_until("the diff is closed", || !editor.calls("close_tab").is_empty());
}

on_both_engines! {
    fn the_token_stays_outside_and_the_lock_inside(sandbox) {
        sandbox.configure("host.editor = true\ncontainer.mounts = ['~/.claude:/host']");
        let _editor = Editor::start(&sandbox, "An Editor");
        let seen = sandbox.inside(&[], "cat ~/.claude/ide/*; ls -A /host/ide; env").success();
        assert!(seen.contains("An Editor") && seen.contains("}") && !seen.contains(TOKEN), "{seen}");
        assert!(!seen.contains(".lock"), "{seen}");
        assert_eq!(sandbox.sh("find ~/.clause -path '*/.claude/ide*' -user $(id -u) -printf %f"), "ide");
    }
}

#[test]
fn only_the_users_terminal_in_a_container_of_its_own_gets_a_bridge() {
    let sandbox = Sandbox::new();
    let bridged = |args: &[&str]| {
        let planned = sandbox.run(&[args, &["--dry-run", "--json"]].concat()).json();
        let services = planned["plan"]["gateway"]["services"].as_array().unwrap();
        services.iter().any(|service| service["editor"].is_object())
    };
    assert!(bridged(&[]) && !bridged(&["--no-container"]));
    for setting in ["network.name = 'host'", "host.editor = false"] {
        sandbox.configure(setting);
        assert!(!bridged(&[]), "{setting}");
    }
}

mod slow {
    use super::*;

    on_both_engines! {
        fn an_editor_is_found_long_after_claude_would_have_given_up(mut sandbox) {
            let write = json!({ "file_path": "/workspace/b.txt", "content": "proposed" });
            let mock = Mock::script([Reply::tool("Write", write)]);
            sandbox.use_api(&mock);
            sandbox.configure(SETTINGS);
            let terminal = sandbox.terminal(&["-n", "-a", ARGS]);
            terminal.wait_for("for shortcuts");
            terminal.submit("with no editor");
            terminal.wait_for("1 proposed");
            // Claude ignores a key that comes just after its question.
            wait_until("the answer is taken", || {
                terminal.send("\r");
                sandbox.has("b.txt")
            });
            // Longer than five attempts.
            std::thread::sleep(std::time::Duration::from_secs(130));
            select(&Editor::start(&sandbox, "Late Editor"), &sandbox, &terminal, 3);
        }
    }
}
