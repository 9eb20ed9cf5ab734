use clap::CommandFactory;

use super::*;
use crate::claude::command_line::COMMANDS;
use crate::cli::Cli;

/// The profiles that exist. Every word that starts with `lib` is a folder.
struct Profiles(&'static [&'static str]);

impl Surroundings for Profiles {
    fn has_profile(&self, name: &str) -> bool {
        self.0.contains(&name)
    }

    fn is_folder(&self, path: &str) -> bool {
        path.starts_with("lib")
    }
}

fn read(line: &str, profiles: &'static [&str]) -> Result<CommandLine> {
    let words = shell_words::split(&format!("clause {line}")).unwrap();
    let root = Cli::command();
    CommandLine::read(words.into_iter().map(Into::into).collect(), root, &Profiles(profiles))
}

/// clause's words, a bar, and Claude's.
fn parted(line: &str, profiles: &'static [&str]) -> String {
    let CommandLine { words, for_claude, .. } = read(line, profiles).unwrap();
    let own = shell_words::join(words[1..].iter().map(|word| word.to_string_lossy()));
    format!("{own}|{}", shell_words::join(for_claude.typed.arguments(&[], &[])))
}

#[test]
fn a_command_word_moves_unless_it_is_a_value() {
    for (line, wanted) in [
        ("-P work --json status", "status -P work --json|"),
        ("-yPwork undo 3", "undo -yPwork 3|"),
        ("-n run -n name task", "run --no -n name task|"),
        ("--model opus run task", "run --model opus task|"),
        ("-P work claude -- -P --help", "claude -P work -- -- -P --help|"),
        ("help run", "help run|"),
        ("-P status", "-P status|"),
        ("-ya status", "-y -a status|"),
        ("-- status", "-- status|"),
        ("work status", "work status|"),
        ("--agent run", "|--agent run"),
        ("-r diff", "|-r diff"),
    ] {
        assert_eq!(parted(line, &[]), wanted, "{line}");
    }
}

#[test]
fn claudes_options_its_prompt_and_its_commands_are_taken_out() {
    for (line, wanted) in [
        ("-c", "|-c"),
        ("work -yc --model opus --port 80", "work -y --port 80|-c --model opus"),
        ("-r --dry-run work", "work --dry-run|-r"),
        ("-rabc -n", "-n|'--resume=abc'"),
        ("--name -t", "|--name -t"),
        ("-a --model -c", "-a --model|-c"),
        ("--tools Read 'Bash(git *)' -y", "-y|--tools Read 'Bash(git *)'"),
        ("-c -- -x 'a b'", "-- -x 'a b'|-c"),
        ("--version", "--version|"),
        ("'fix it'", "|'fix it'"),
        ("work -r x 'fix it'", "work|'fix it' -r x"),
        ("'fix it' work", "work|'fix it'"),
        ("'old name'", "'old name'|"),
        ("work 'old name'", "work|'old name'"),
        ("/init", "|/init"),
        ("直す", "|直す"),
        ("-p hello", "|hello -p"),
        ("-p work", "work|-p"),
        ("-p wrok 'a b'", "wrok|'a b' -p"),
        ("wrok -p", "wrok|-p"),
        ("'a b' -C", "'a b' -C|"),
        (
            "--add-dir x lib2 ../y 'a b' work",
            "work --add-dir x --add-dir lib2 --add-dir ../y|'a b'",
        ),
        ("work -y mcp add -t http x -- y -C", "work -y|mcp add -t http x -- y -C"),
        ("plugin --help", "|plugin --help"),
        ("agents -c", "|agents -c"),
        ("-P work agents --json", "-P work|agents --json"),
    ] {
        assert_eq!(parted(line, &["work", "old name", "agents"]), wanted, "{line}");
    }
}

#[test]
fn after_as_claude_every_word_is_claudes() {
    for (line, wanted) in [
        ("--as-claude work", "|work"),
        ("work -y --as-claude status", "work -y|status"),
        ("-P work --as-claude doctor -P", "-P work|doctor -P"),
        ("--as-claude -n mine -w -cpdgo", "|-n mine -w -c -p '--debug=go'"),
        ("--as-claude --model opus hello -t -C", "|hello --model opus -t -C"),
        ("--as-claude --new value 'fix it'", "|'fix it' --new value"),
        ("--as-claude --new install", "|--new install"),
        ("--as-claude -rabc -- --add-dir x", "|'--resume=abc' -- --add-dir x"),
        (
            "--as-claude hello --add-dir x y --add-dir=z",
            "'--add-dir=x' '--add-dir=y' '--add-dir=z'|hello",
        ),
        ("--task --as-claude", "--task --as-claude|"),
        ("--alias-create --as-claude -y", "--alias-create --as-claude -y|"),
    ] {
        assert_eq!(parted(line, &["work"]), wanted, "{line}");
    }
}

#[test]
fn a_command_word_is_never_a_profile() {
    let root = Cli::command();
    let commands = root.get_subcommands().filter(|command| !command.is_hide_set());
    for word in commands.map(Command::get_name).chain(COMMANDS.iter().copied()).chain(["help"]) {
        assert!(ProfileName::parse(word).unwrap().check_new().is_err(), "{word}");
    }
    assert_eq!(parted("-y attach", &["attach"]), "attach -y|");
    assert_eq!(parted("-P attach -c", &["attach"]), "-P attach|-c");
}

#[test]
fn a_mistake_is_clauses_own_error() {
    for (line, said) in [
        ("--modle opus", "did you mean `--model`?"),
        ("--netwrok=open", "did you mean `--network`?"),
        ("-yx", "unexpected argument '-x'"),
        ("--effort", "a value is required for '--effort'"),
        ("-t -c ls", "-t opens bash"),
        ("'a b' stop", "a command comes first"),
    ] {
        let error = read(line, &[]).err().unwrap();
        assert!(format!("{error} {:?}", error.hints).contains(said), "{error:?}");
    }
}

#[test]
fn a_resumed_conversation_is_held_back_as_this_one_was() {
    for (line, wanted) in [
        ("work --permission-mode plan --model opus 'fix it'", "work --permission-mode plan"),
        ("work -- --model opus --permission-mode plan 'fix it'", "work -- --permission-mode plan"),
        ("--restricted -- --disallowedTools Edit", "--restricted -- --disallowedTools Edit"),
        ("--settings deny.json -- -c", "--settings deny.json"),
        ("agents --permission-mode plan", "--permission-mode plan"),
        ("-P work --network none claude --tools Read", "-P work --network none"),
    ] {
        assert_eq!(read(line, &["work"]).unwrap().for_claude.again.join(" "), wanted);
    }
}

#[test]
fn every_command_in_the_manual_is_understood() {
    let checkout = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = fs_err::read_dir(checkout.join("docs")).unwrap().map(|page| page.unwrap().path());
    let mut count = 0;
    for page in pages.chain([checkout.join("README.md")]) {
        let text = fs_err::read_to_string(&page).unwrap();
        let blocks = text
            .split("```")
            .filter(|block| block.starts_with("sh\n") || block.starts_with("console\n"));
        for line in blocks.flat_map(str::lines) {
            let command = line.trim_start_matches("$ ").trim_start_matches("git diff | ");
            let Some(words) = command.strip_prefix("clause ") else { continue };
            // What follows a redirection is the shell's.
            let words = words.split(" < ").next().unwrap();
            let outcome = Cli::from_line(&mut read(words, &["work"]).unwrap());
            assert_eq!(outcome.err().map(|error| error.to_string()), None, "{page:?}: {line}");
            count += 1;
        }
    }
    assert!(count > 100, "only {count} commands were found");
}
