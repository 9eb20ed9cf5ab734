//! Where the task comes from, and what is refused before anything starts.

use std::io::{BufRead, BufReader, Write};

use super::with_claude;
use crate::harness::{KEY, Sandbox};

with_claude! {
    fn a_task_comes_from_words_a_file_or_stdin(mut sandbox) {
        let mock = sandbox.script([]);
        sandbox.write("task.md", "\u{feff}--from\r\na file");
        sandbox.write("private", "attached words");
        for (args, input, wanted) in [
            (&["two", "words"][..], "", "two words"),
            (&["-f", "task.md"], "", "--from\na file"),
            (&["-"], "piped", "piped"),
            (&["review"], "+ see @private", "review\n\n+ see @private"),
            (&["--no-stdin", "--", "-x"], "ignored", "-x"),
        ] {
            sandbox.run_with_input(&[&["--no-container", "run"], args].concat(), input.as_bytes()).success();
            let request = mock.requests().pop().unwrap();
            assert_eq!(request.last_user_text(), wanted);
            assert!(!request.contains("attached words"));
        }
    }

    fn a_file_can_be_a_shells_pipe(mut sandbox) {
        let mock = sandbox.script([]);
        sandbox.set("CLAUSE", sandbox.binary.display().to_string());
        let script = r#""$CLAUSE" -n --no-container run -f <(echo substituted) </dev/null"#;
        sandbox.finish(sandbox.program("/bin/bash").args(["-c", script]).spawn().unwrap()).success();
        assert_eq!(mock.requests()[0].last_user_text().trim(), "substituted");
    }

    fn a_slow_pipe_is_waited_for(mut sandbox) {
        let mock = sandbox.script([]);
        let mut child = sandbox.spawn(&["run", "--no-container", "review"]);
        let notice = BufReader::new(child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
        assert!(notice.contains("--no-stdin"), "{notice}");
        child.stdin.take().unwrap().write_all(b"late").unwrap();
        sandbox.finish(child).success();
        assert_eq!(mock.requests()[0].last_user_text(), "review\n\nlate");
    }
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let mut sandbox = Sandbox::new();
    sandbox.run(&["run", "hi"]).ends(2, "profile 'default' is not signed in");
    sandbox.set("ANTHROPIC_API_KEY", KEY);
    sandbox.write("full/file", "");
    for (args, said) in [
        (&["run"][..], "there is no task"),
        (&["run", " "], "there is no task"),
        (&["run", "-f", "missing.md"], "--file: [ROOT]/project/missing.md: No such file"),
        (&["run", "hi", "--max-turns", "0"], "claude.max_turns"),
        (&["run", "hi", "--max-budget", "0"], "not above zero"),
        (&["run", "hi", "--timeout", "soon"], "is not a time"),
        (&["run", "hi", "--settings", "{oops"], "--settings: invalid JSON"),
        (&["run", "hi", "--json-schema", "[]"], "give a JSON object"),
        (&["run", "hi", "--api-key", ""], "--api-key is empty"),
        (&["run", "hi", "--out", "new"], "add --seed"),
        (&["run", "hi", "--seed", ".", "--out", "full"], "is not empty"),
        (&["run", "hi", "--seed", "~"], "holds your home folder"),
        (&["run", "hi", "--input-format", "stream-json"], "from stdin"),
        (&["run", "hi", "--network", "allowlist"], "cannot be enforced"),
        (&["run", "hi"], "cannot run claude"),
        (&["chat", "-s", "a\x1bb", "hi"], "not a valid name"),
        (&["prompt", "hi", "-w", "."], "empty workspace"),
        (&["cowork", "--input-format", "stream-json"], "as text"),
    ] {
        sandbox.direct(args).ends(1, said);
    }
    let endless = vec![b'a'; 33 << 20];
    sandbox.run_with_input(&["run", "--no-container"], &endless).ends(1, "over 32 MiB");
}

#[test]
fn a_missing_engine_is_an_error_before_the_seed_is_copied() {
    let mut sandbox = Sandbox::new();
    sandbox.set("ANTHROPIC_API_KEY", KEY);
    sandbox.write("~/.clause/runtime", "docker\n");
    sandbox.set("DOCKER_HOST", format!("unix://{}/none.sock", sandbox.root.display()));
    let outcome = sandbox.run(&["run", "hi", "--seed", "."]);
    assert!(outcome.code == 1 && outcome.stderr.to_lowercase().contains("docker"), "{outcome}");
    assert!(!sandbox.has("~/.clause/run/scratch"));
}

#[test]
fn no_option_follows_a_link_or_waits_on_a_fifo_in_a_workspace() {
    let mut sandbox = Sandbox::new();
    sandbox.set("ANTHROPIC_API_KEY", KEY);
    sandbox.write("~/private/file", "{}");
    sandbox.sh("ln -s ~/private link; mkfifo fifo");
    let files = [
        "--mcp-config",
        "--settings",
        "--json-schema",
        "--system-prompt-file",
        "--append-system-prompt-file",
    ];
    for flag in files {
        sandbox.direct(&["run", "hi", flag, "link/file"]).ends(1, "project/link is a link");
        sandbox.direct(&["run", "hi", flag, "fifo"]).ends(1, "not a regular file");
    }
    for args in [
        &["-f", "link/file"][..],
        &["hi", "--seed", "link"],
        &["hi", "--add-dir", "link"],
        &["hi", "--seed", ".", "--out", "link/new"],
    ] {
        sandbox.direct(&[&["run"], args].concat()).ends(1, "project/link is a link");
    }
    sandbox.set("CLAUDE_AGENT_WORKDIR", "link");
    sandbox.direct(&["run", "hi"]).ends(1, "claude.workdir: [ROOT]/project/link is a link");
}
