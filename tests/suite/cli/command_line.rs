//! Claude's own options, prompt and commands on clause's command line.

use crate::harness::{Engine, Sandbox, on_both_engines};
use crate::mock::{Mock, Reply};

/// The spellings that mean something else in clause. `docs/from-claude.md` lists them.
const CLAUSES_OWN: &[&str] = &["-n", "-w", "--worktree", "-h", "--help", "--version", "--add-dir"];

#[test]
#[ignore = "needs the Claude Code of tests/run"]
fn every_option_in_claudes_help_reaches_it_with_its_values() {
    let sandbox = Sandbox::on_rig();
    sandbox.write(".clause-args", "");
    let help = sandbox.finish(sandbox.program("claude").arg("--help").spawn().unwrap()).success();
    let entries = help.lines().filter(|line| line.starts_with("  -"));
    let mut typed = Vec::new();
    for entry in entries.map(|line| line.trim_start().split("  ").next().unwrap()) {
        let values = match entry.split_once(['<', '[']) {
            None => &[][..],
            Some((_, value)) if value.contains("...") => &["one", "two"],
            Some(_) => &["one"],
        };
        let spellings = entry.split([' ', ',']).filter(|word| word.starts_with('-'));
        for spelling in spellings.filter(|spelling| !CLAUSES_OWN.contains(spelling)) {
            // A value that is missed would be a second profile, and one too many would be Claude's.
            let last = (values.len() < 2).then_some("default");
            typed.push(([&[spelling], values].concat(), last));
        }
    }
    assert!(typed.len() > 70, "{help}");
    for (words, last) in typed {
        let options = ["--dry-run", "--json", "--no-container"];
        let plan = sandbox.run(&[&options, &words[..], last.as_slice()].concat()).json();
        assert_eq!(plan["command"], serde_json::json!([&["claude"], &words[..]].concat()));
    }
}

on_both_engines! {
    #[slow(podman)]
    fn a_prompt_options_another_folder_and_a_command_need_no_dashes(mut sandbox) {
        let library = sandbox.create_folder(sandbox.root.join("library"));
        let touch = Reply::bash(format!("touch {}/made", library.display()));
        let mock = Mock::script([touch, Reply::text("Touched")]);
        sandbox.use_api(&mock);
        let outcome = sandbox.run(&["--add-dir", "../library", "touch it", "-p", "--model", "haiku"]);
        outcome.ends(0, "mounts [ROOT]/library");
        assert!(outcome.stdout == "Touched\n" && sandbox.owns("../library/made"));
        assert!(mock.requests()[0].contains("haiku"));

        sandbox.run(&["-cp", "again"]).success();
        assert!(mock.requests().pop().unwrap().contains("touch it"));

        sandbox.run(&["mcp", "add", "-s", "user", "mine", "--", "true", "-y"]).success();
        assert!(sandbox.read("~/.clause/profiles/default/.claude/.claude.json").contains("\"mine\""));
    }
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
