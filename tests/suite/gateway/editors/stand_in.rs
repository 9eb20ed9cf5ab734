//! `clause-claude`, with a script in Claude's place where its arguments must be seen.

use std::io::{BufRead, BufReader};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use rustix::process::Signal;

use crate::harness::{Engine, Sandbox, Terminal, on_both_engines, signal};
use crate::mock::{Mock, Reply};

/// On the sandbox's PATH, as the installer leaves it.
pub fn link(sandbox: &mut Sandbox) -> PathBuf {
    let link = sandbox.create_folder("~/bin").join("clause-claude");
    std::os::unix::fs::symlink(&sandbox.binary, &link).unwrap();
    sandbox.set("PATH", format!("{}/bin:{}", sandbox.home.display(), sandbox.variables["PATH"]));
    link
}

fn replace_claude(sandbox: &mut Sandbox, script: &str) -> PathBuf {
    sandbox.write("~/fake/claude", format!("#!/bin/bash\n{script}"));
    sandbox.sh("chmod +x ~/fake/claude");
    sandbox.configure(
        "container.mounts = ['~/fake:/fake:ro']\ncontainer.env.PATH = '/fake:/usr/bin'\n\
         workspace.hide = ['.env']",
    );
    link(sandbox)
}

on_both_engines! {
    fn arguments_files_variables_and_the_exit_code_pass(mut sandbox) {
        let script = r#"printf '[%s]' "$@"; echo; pwd; env | grep -E 'ENTRYPOINT|OTHER'
            cat - ../home/settings.json ../home/plugin/file .env; ls -A ../home
            touch ../home/plugin/new ../home/more/new made; exit 7"#;
        let program = replace_claude(&mut sandbox, script);
        sandbox.write(".clause-args", "--dangerously-skip-permissions");
        sandbox.write(".env", "hidden\n");
        sandbox.write("~/settings.json", "settings\n");
        sandbox.write("~/plugin/file", "plugin\n");
        sandbox.create_folder("~/more");
        sandbox.sh("ln -s more ~/linked; ln -s ../project ~/alias");
        sandbox.create_folder("~/.clause/profiles/work");
        for name in ["CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_OTHER", "CLAUSE_PROFILE"] {
            sandbox.set(name, "work");
        }
        sandbox.binary = program;
        let args = "/editor/native-binary/claude --settings ../home/settings.json --help \
            --plugin-dir=../home/plugin --add-dir ../home/linked ../home/alias missing \
            --mcp-config {} -- --add-dir / ";
        let outcome = sandbox.run_with_input(&args.split(' ').collect::<Vec<_>>(), b"input\n");
        outcome.ends(7, "clause: work");
        let expected = "[--settings][../home/settings.json][--help][--plugin-dir=../home/plugin]\
            [--add-dir][[ROOT]/home/more][[ROOT]/project][missing][--mcp-config][{}][--][--add-dir][/][]\n\
            [ROOT]/project\nCLAUDE_CODE_ENTRYPOINT=work\ninput\nsettings\nplugin\nmore\nplugin\nsettings.json\n";
        assert_eq!(outcome.stdout, expected);
        assert!(sandbox.has("~/more/new") && !sandbox.has("~/plugin/new"));
        assert!(outcome.stderr.contains("clause undo"), "{outcome}");
        assert_eq!(sandbox.sh("cat ~/.clause/clause.conf 2>/dev/null | grep -c = || true"), "0");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn signals_reach_claude_and_one_that_ignores_them_is_ended() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let script = r#"trap 'echo INT' INT; trap 'echo USR1' USR1; trap "$1" TERM
        echo up; while :; do sleep 0.05; done"#;
    let program = replace_claude(&mut sandbox, script);
    for (on_term, code) in [("exit 9", 9), ("", 143)] {
        // As Node gives its children.
        let (own, theirs) = UnixStream::pair().unwrap();
        let [stdin, stdout] = [theirs.try_clone().unwrap(), theirs].map(OwnedFd::from);
        let child = sandbox.program(&program).arg(on_term).stdin(stdin).stdout(stdout).spawn();
        let (child, mut lines) = (child.unwrap(), BufReader::new(own).lines());
        for (line, next) in [("up", Signal::INT), ("INT", Signal::USR1), ("USR1", Signal::TERM)] {
            assert_eq!(lines.next().unwrap().unwrap(), line);
            signal(child.id(), next);
        }
        sandbox.finish(child).ends(code, "");
    }
    sandbox.wait_for_no_containers();
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn the_real_claude_runs_its_commands_and_has_a_terminal() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let mock = Mock::script([Reply::text("Still here")]);
    sandbox.use_api(&mock);
    let program = link(&mut sandbox);
    let mut terminal = Terminal::start(&sandbox, &program, &["hello"]);
    terminal.wait_for("Still here");
    assert!(!terminal.screen().contents().contains("bypass"));
    terminal.submit("/exit");
    assert_eq!(terminal.finish(), Some(0));

    sandbox.project = sandbox.home.clone();
    sandbox.run(&["claude", "mcp", "add", "-s", "user", "probe", "--", "true", "-P"]).success();
    assert!(sandbox.run(&["claude", "mcp", "list"]).success().contains("probe: true -P"));
}

#[test]
fn a_named_path_gets_the_usual_checks() {
    let sandbox = Sandbox::new();
    sandbox.configure("");
    sandbox.sh("mkdir ~/other; ln -s ~/.clause ~/other/planted; mkfifo ~/pipe");
    for (option, path, said) in [
        ("--settings", "../home/.clause/config.toml", "no container may see"),
        ("--add-dir", "../home/other/planted", "is a link"),
        ("--mcp-config", "../home/pipe", "is not a file or a folder"),
    ] {
        sandbox.run(&["claude", option, path]).ends(1, said);
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn on_a_terminal_the_command_that_resumes_keeps_the_boundary_and_the_mode() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let mock = Mock::start(|_| Reply::text("Noted"));
    sandbox.use_api(&mock);
    let typed = ["--allow", "example.com", "claude", "--permission-mode", "plan"];
    let mut terminal = sandbox.terminal(&[&typed[..], &["remember this"]].concat());
    terminal.wait_for("Noted");
    terminal.submit("/exit");
    assert_eq!(terminal.finish(), Some(0));
    let again = format!("in the container: clause -P default {} --resume ", typed.join(" "));
    terminal.wait_for(&again);
}
