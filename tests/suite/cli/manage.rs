//! Profiles, mappings, arguments and aliases. None of it needs an engine.

use std::os::unix::fs::{PermissionsExt, symlink};

use insta::assert_snapshot;

use crate::harness::Sandbox;

const WORK: &str = "~/.clause/profiles/work";

fn with_program(sandbox: &Sandbox, name: &str) {
    sandbox.write(format!("../bin/{name}"), "#!/bin/sh\n");
    sandbox.sh(&format!("chmod +x ../bin/{name}"));
}

#[test]
fn reports_create_nothing_and_keep_the_bash_tools_format() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.run(&["-l"]).stdout,
        "[ROOT]/project → (no mapping)\n\nprofiles:\n  (no profiles)\n"
    );
    assert_eq!(sandbox.run(&["-L"]).stdout, "(no mappings)\n");
    assert_snapshot!(sandbox.run(&["-A"]), @r"
    exit 0
    --- stdout
    --effort max --dangerously-skip-permissions
    (source: [ROOT]/home/.clause/profiles/default/clause-args)
    ");
    for args in [&["--dry-run"][..], &["status"], &["config"], &["ps"], &["-h"], &["version"]] {
        sandbox.run(args).success();
    }
    assert!(!sandbox.has("~/.clause"));
}

#[test]
fn a_profile_is_created_private_mapped_inherited_and_deleted() {
    let mut sandbox = Sandbox::new();
    assert_eq!(sandbox.run(&["Work", "-C", "-n"]).success(), "Aborted.");
    sandbox.run(&["-C", "Work", "-y"]).success();
    let files =
        ".claude\n.gitconfig\nContainerfile\nclause-args\nfirst.gitconfig\nformat\nprofile.toml";
    assert_eq!(sandbox.sh(&format!("LC_ALL=C ls -A {WORK}")), files);
    assert_eq!(sandbox.path("~/.clause").metadata().unwrap().permissions().mode() & 0o777, 0o700);
    sandbox.run(&["work", "-C", "-y"]).ends(1, "already exists");

    sandbox.project = sandbox.create_folder("sub");
    assert_eq!(sandbox.run(&["-l"]).stdout, "[ROOT]/project/sub → work\n\nprofiles:\n  work\n");
    sandbox.run(&["-u", "-y"]).ends(1, "clause -u -w [ROOT]/project");
    sandbox.run(&["-m"]).success();
    assert_eq!(sandbox.run(&["-L"]).stdout, "[ROOT]/project=work\n[ROOT]/project/sub=default\n");
    assert_eq!(sandbox.run_with_input(&["work", "-m"], b"n").success(), "Aborted.");
    sandbox.run_with_input(&["-u"], b"Y").success();

    sandbox.run(&["-D"]).ends(1, "pass -y");
    assert_eq!(sandbox.run_with_input(&["-D"], b"y\n").success(), "Aborted.");
    sandbox.run_with_input(&["-D"], b"yes\n").ends(0, "Image 'clause-work' was not removed");
    assert!(!sandbox.has(WORK));
    assert_eq!(sandbox.run(&["-L"]).success(), "(no mappings)");
}

#[test]
fn bad_command_lines_exit_1_with_the_next_step() {
    let sandbox = Sandbox::new();
    for (args, said) in [
        (&["../x", "-D", "-y"][..], "not a valid profile name"),
        (&["default", "-D", "-y"], "cannot be deleted"),
        (&["My Work", "-C", "-y"], "letters and digits"),
        (&["-P", "run", "-C", "-y"], "is a clause command"),
        (&["stauts", "-y"], "did you mean `clause status`?"),
        (&["work", "-y"], "does not exist\nhint: create it with `clause work -C`"),
        (&["rnu", "task"], "did you mean `clause run`?"),
        (&["work", "status"], "`clause status -P NAME`"),
        (&["work", "--contineu"], "did you mean `--continue`?"),
        (&["fix", "the", "bug"], "a prompt goes in quotes"),
        (&["nope", "-b"], "create it with `clause nope -C`"),
        (&["-y", "-n"], "cannot be used with"),
        (&["-l", "-m"], "cannot be used with"),
        (&["-w", "missing"], "missing is not a folder"),
        (&["--runtime-set", "docker"], "docker is not on PATH"),
        (&["--runtime-remove"], "no engine is set"),
        (&["--args-set", "'open"], "a quote is not closed"),
        (&["-y"], "sudo apt install podman"),
    ] {
        let outcome = sandbox.run(args);
        outcome.ends(1, said);
        assert!(outcome.stderr.starts_with("Error: ") && outcome.stdout.is_empty(), "{outcome}");
    }
    assert!(!sandbox.has("~/.clause/clause.conf"));
}

#[test]
fn an_old_profile_named_like_a_command_is_reached_with_dash_p() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.clause/profiles/status/clause-args", "--old");
    assert!(sandbox.run(&["-P", "status", "-A"]).success().starts_with("--old\n"));
}

#[test]
fn arguments_come_from_the_flag_the_workspace_or_the_profile() {
    let sandbox = Sandbox::new();
    let command = |args: &[&str]| {
        let plan = sandbox.run(&[&["--dry-run"], args].concat()).success();
        plan.lines().find_map(|line| line.strip_prefix("command")).unwrap().trim().to_owned()
    };
    sandbox.run(&["--args-set-profile", "-n"]).success();
    assert_eq!(command(&["--", "last"]), "claude -n last");
    sandbox.write(".clause-args", "\u{feff}# mine\r\n--name \"a b\"\r\n\r\n$HOME *");
    assert_eq!(command(&[]), "claude --name 'a b' '$HOME' '*'");
    assert_eq!(command(&["-a", "--model opus"]), "claude --model opus");
    assert_eq!(command(&["-t"]), "bash");
    sandbox.run(&["--args-set", ""]).success();
    assert_eq!((sandbox.read(".clause-args").as_str(), command(&[]).as_str()), ("\n", "claude"));
    sandbox.write(".clause-args", "--name \"open");
    sandbox.run(&["--dry-run"]).ends(1, ".clause-args: a quote is not closed");
}

#[test]
fn parallel_changes_to_the_mappings_all_land() {
    let sandbox = Sandbox::new();
    let map = |index: u8| {
        sandbox.spawn(&["-m", "-w", sandbox.create_folder(index.to_string()).to_str().unwrap()])
    };
    for child in (0..12).map(map).collect::<Vec<_>>() {
        sandbox.finish(child).success();
    }
    assert_eq!(sandbox.run(&["-L"]).success().lines().count(), 12);
}

#[test]
fn podman_is_preferred_until_another_engine_is_set() {
    let mut sandbox = Sandbox::new();
    with_program(&sandbox, "podman");
    with_program(&sandbox, "docker");
    sandbox.set("CONTAINER_HOST", format!("unix://{}/p.sock", sandbox.root.display()));
    sandbox.set("DOCKER_HOST", format!("unix://{}/d.sock", sandbox.root.display()));
    sandbox.run(&[]).ends(1, "cannot reach podman at unix://[ROOT]/p.sock (CONTAINER_HOST)");
    sandbox.run(&["--runtime-set", "docker"]).success();
    assert_eq!(sandbox.read("~/.clause/runtime"), "docker\n");
    sandbox.write("~/.clause/runtime", "\u{feff} docker\r\n\r\n");
    sandbox.run(&[]).ends(1, "systemctl start docker");
    sandbox.write("~/.clause/runtime", "lxc");
    sandbox.run(&[]).ends(1, "--runtime-remove");
    sandbox.run(&["--runtime-remove", "-y"]).success();
    assert!(!sandbox.has("~/.clause/runtime"));
}

#[test]
fn a_copied_profile_has_the_set_up_but_no_login_or_history() {
    let sandbox = Sandbox::new();
    for name in [
        "Containerfile",
        "signed-in",
        "held-login",
        ".claude.json",
        ".claude/skills/a/SKILL.md",
        ".claude/.credentials.json",
        ".claude/projects/p/1.jsonl",
    ] {
        sandbox.write(format!("~/.clause/profiles/old/{name}"), "from-old");
    }
    sandbox.run(&["work", "-C", "--from", "old", "-y"]).success();
    let copied = sandbox.sh(&format!("cd {WORK}; grep -Rl from-old . | LC_ALL=C sort"));
    assert_eq!(copied, "./.claude/skills/a/SKILL.md\n./Containerfile");
    sandbox.run(&["-R", "-y"]).ends(0, "Containerfile.old");
    assert_eq!(sandbox.read(format!("{WORK}/Containerfile.old")), "from-old");
}

#[test]
fn suggestions_are_applied_only_by_name() {
    let sandbox = Sandbox::new();
    let record = |command| {
        format!("May 19 12:34:56 : claude : PWD=/workspace ; USER=root ;\n    COMMAND={command}\n")
    };
    let log = [
        "/usr/bin/apt-get install -y sqlite3 git",
        "/usr/bin/pip install rich>=13",
        "/usr/bin/snap install go",
    ];
    sandbox.write("~/.clause/profiles/default/.claude/clause-sudo.log", log.map(record).concat());
    assert_snapshot!(sandbox.run(&["-S"]).success(), @r"
    # Suggestions for profile 'default'
    # From: [ROOT]/home/.clause/profiles/default/.claude/clause-sudo.log
    # For: [ROOT]/home/.clause/profiles/default/Containerfile

    RUN apt-get update && apt-get install -y \
        sqlite3 \
        && rm -rf /var/lib/apt/lists/*

    RUN pip install --no-cache-dir \
        'rich>=13'

    RUN snap install \
        go

    # Add the ones you want with `clause default -S --apply`.
    ");
    sandbox.run(&["-S", "-y", "--apply"]).ends(1, "name them");
    sandbox.run(&["-S", "--apply", "go"]).ends(1, "snaps cannot be built");
    sandbox.run(&["-S", "--apply", "rich"]).success();
    let terminal = sandbox.terminal(&["-S", "--apply"]);
    terminal.wait_for("sqlite3 (apt)");
    terminal.send(" \r");
    terminal.wait_for("Added to");
    let file = sandbox.read("~/.clause/profiles/default/Containerfile");
    let order = ["'rich>=13'", "    sqlite3 \\", "@anthropic-ai/claude-code", "USER claude"]
        .map(|text| file.find(text).unwrap());
    assert!(order.is_sorted(), "{file}");
    assert!(!sandbox.run(&["-S"]).success().contains("sqlite3"));
}

#[test]
fn aliases_are_added_repointed_and_removed_without_a_trace() {
    let mut sandbox = Sandbox::new();
    sandbox.set("ZDOTDIR", sandbox.path("~/zsh").display());
    sandbox.write("~/.bashrc", "a\n\nalias clause='/old/clause' # clause-alias\nb\n");
    sandbox.write("~/dotfiles/zshrc", "z\r\n");
    symlink(sandbox.path("~/dotfiles/zshrc"), sandbox.create_folder("~/zsh").join(".zshrc"))
        .unwrap();
    sandbox.write("~/.config/fish/config.fish", "");
    sandbox
        .run_with_input(&["--alias-create"], b"yes\nyy")
        .ends(0, "Repoint the alias in ~/.bashrc");
    let alias = format!("alias clause='{}' # clause-alias\n", sandbox.binary.display());
    assert_eq!(sandbox.read("~/.bashrc"), format!("a\n\n{alias}b\n"));
    assert_eq!(sandbox.read("~/dotfiles/zshrc"), format!("z\r\n\n{alias}"));
    assert!(
        sandbox.read("~/.config/fish/config.fish").contains(&alias) && !sandbox.has("~/.zshrc")
    );

    for _ in 0..2 {
        sandbox.run(&["--alias-create", "--as-claude", "-y"]).success();
    }
    let claudes =
        format!("alias claude='{} --as-claude' # clause-alias\n", sandbox.binary.display());
    assert_eq!(sandbox.read("~/.bashrc"), format!("a\n\n{alias}b\n\n{claudes}"));

    sandbox.run(&["--alias-delete", "-y"]).success();
    assert_eq!([sandbox.read("~/.bashrc"), sandbox.read("~/zsh/.zshrc")], ["a\nb\n", "z\r\n"]);
    sandbox.sh("chmod a-w ~/dotfiles/zshrc");
    let outcome = sandbox.run(&["--alias-create", "-n"]);
    outcome.ends(0, "is read-only");
    assert_eq!(outcome.stdout, alias);
}

#[test]
#[ignore = "needs the shells of tests/run"]
fn every_shell_completes_the_names_of_profiles_sessions_and_tasks() {
    let mut sandbox = Sandbox::on(crate::harness::Engine::Docker);
    sandbox.set("PATH", format!("{}:/usr/bin", sandbox.binary.parent().unwrap().display()));
    sandbox.create_folder("~/.clause/profiles/wombat");
    sandbox.sh(crate::checkpoint::REPOSITORY);
    sandbox.run(&["--detach", "--worktree", "numbat", "-t"]).success();
    for (shell, flag, load) in [
        ("bash", "--norc", "source <(clause completions bash)"),
        ("zsh", "-f", "autoload compinit; compinit -uD; source <(clause completions zsh)"),
        ("fish", "-N", "clause completions fish | source"),
    ] {
        let terminal = crate::harness::Terminal::start(
            &sandbox,
            format!("/usr/bin/{shell}").as_ref(),
            &[flag],
        );
        terminal.send(&format!("{load}; echo load''ed\r"));
        terminal.wait_for("loaded");
        for start in ["clause", "clause status -P"] {
            terminal.send(&format!("\x15{start} wom\t"));
            terminal.wait_for(&format!("{start} wombat"));
        }
        for start in ["attach", "stop", "shell", "port --session", "diff", "apply", "discard"] {
            terminal.send(&format!("\x15clause {start} numb\t"));
            terminal.wait_for(&format!("clause {start} numbat"));
        }
    }
    sandbox.run(&["discard", "-y", "numbat"]).success();
}

#[test]
fn the_help_has_the_common_options_and_the_long_help_has_all() {
    let sandbox = Sandbox::new();
    let (short, long) = (sandbox.run(&["--help"]).success(), sandbox.run(&["help"]).success());
    assert_snapshot!(short);
    assert_eq!(sandbox.run(&["work", "-h"]).success(), short);
    assert!(long.starts_with(short.split("Common options:").next().unwrap()), "{long}");
    for option in ["--task", "--worktree", "--no-container", "--runtime-set"] {
        assert!(long.contains(&format!("  {option}")), "{option} in {long}");
    }
    assert!(sandbox.run(&["help", "undo"]).success().starts_with("Revert what a session changed"));
    assert!(sandbox.run(&["-P", "work", "undo", "-h"]).success().starts_with("Revert what"));
}
