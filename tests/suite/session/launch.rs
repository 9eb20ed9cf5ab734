//! A launch, on real engines.

use std::io::{BufRead, BufReader};

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Engine, Sandbox, on_both_engines, signal, wait_until};
use crate::mock::{Mock, Reply};

const STATE: &str = "~/.clause/profiles/default";

on_both_engines! {
    fn a_typed_request_makes_claude_write_a_file_that_the_user_owns(mut sandbox) {
        let write = Reply::tool("Write", json!({"file_path": "/workspace/hello.txt", "content": "hi\n"}));
        let mock = Mock::script([write, Reply::text("All written")]);
        sandbox.use_api(&mock);
        let mut terminal = sandbox.terminal(&["-y"]);
        terminal.wait_for("bypass permissions on");
        terminal.submit("greet me");
        terminal.wait_for("All written");
        terminal.submit("/exit");
        assert_eq!(terminal.finish(), Some(0));
        terminal.wait_for("clause undo");
        assert!(sandbox.read("hello.txt") == "hi\n" && sandbox.owns("hello.txt"));
        assert_eq!(sandbox.run(&["-L"]).success(), "[ROOT]/project=default");
        sandbox.wait_for_no_containers();
    }

    fn the_user_has_a_name_a_home_and_sudo(sandbox) {
        sandbox.write("old", "1");
        let script = "id -un; touch ~/x new; echo 2 >old; sudo id -u; locale charmap; rg -V >/dev/null";
        let outcome = sandbox.inside(&[], script);
        assert_eq!(outcome.success(), "claude\n0\nUTF-8");
        assert!(outcome.stderr.starts_with("clause: default · ") && !outcome.stderr.contains("sudo:"), "{outcome}");
        assert!(sandbox.owns("new") && sandbox.owns("old"));
        assert!(sandbox.read(format!("{STATE}/.claude/clause-sudo.log")).contains("COMMAND=/usr/bin/id"));
        assert!(!sandbox.has("~/.clause/clause.conf"), "a piped launch saves no mapping");
    }

    fn pipes_pass_bytes_and_their_end_exactly(sandbox) {
        // With every engine's detach keys, and what looks like a frame's header.
        let pattern = (0..=255).chain(*b"\x10\x11\x1e\x1d\x01\0\0\0\0\0\0\x05");
        let input: Vec<u8> = pattern.cycle().take(5 << 20).collect();
        let script = "[ ! -t 0 ] && [ ! -t 1 ] && cat; echo apart >&2; exit 7";
        let outcome = sandbox.run_with_input(&["-t", "--", "-c", script], &input);
        assert!(outcome.raw_stdout == input, "{} bytes came back", outcome.raw_stdout.len());
        assert!(outcome.code == 7 && outcome.stderr.ends_with("apart\n"), "{}", outcome.stderr);
        sandbox.run_with_input(&["-t", "--", "-c", "exit 3"], &input).ends(3, "clause: default");
    }

    fn the_container_ends_with_its_launcher(sandbox) {
        for (sent, code) in [(Signal::TERM, 143), (Signal::HUP, 129), (Signal::KILL, -9)] {
            let mut child = sandbox.spawn(&["-t", "--", "-c", "echo up; exec sleep 600"]);
            BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
            assert_eq!(sandbox.containers().len(), 1);
            signal(child.id(), sent);
            assert_eq!(sandbox.finish(child).code, code);
            sandbox.wait_for_no_containers();
            assert_eq!(sandbox.run(&["ps", "--json"]).json(), json!([]));
        }
    }

    fn a_launch_that_is_interrupted_at_any_point_leaves_nothing(sandbox) {
        for (sent, pause) in [(Signal::INT, 0), (Signal::INT, 60), (Signal::KILL, 10), (Signal::KILL, 40)] {
            let mut child = sandbox.spawn(&["-t", "--", "-c", "read"]);
            BufReader::new(child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
            std::thread::sleep(std::time::Duration::from_millis(pause));
            signal(child.id(), sent);
            assert_ne!(sandbox.finish(child).code, 0);
        }
        // One that was created but never started waits for a later launch.
        wait_until("a launch has swept", || sandbox.inside(&[], "true").code == 0 && {
            std::thread::sleep(std::time::Duration::from_millis(500));
            sandbox.containers().is_empty()
        });
    }

    fn odd_folder_names_are_mounted(mut sandbox) {
        for name in ["a:b c=d", "e,f \"g\" $h"] {
            sandbox.project = sandbox.create_folder(sandbox.root.join(name));
            sandbox.inside(&["-y"], "touch made").success();
            assert!(sandbox.has("made"));
            assert!(sandbox.run(&["-l"]).success().contains(&format!("{name} → default")));
        }
    }

    fn git_settings_last_and_leave_the_hosts_alone(sandbox) {
        let own = "[user]\nname = Ada \\\"L\\\"\nemail = ada@example.com\nsigningkey = secret\n";
        sandbox.write("~/.gitconfig", own);
        sandbox.inside(&[], "git config --global core.editor ed").success();
        let listed = sandbox.inside(&[], "git config user.name; git config core.editor; ! git config user.signingkey");
        assert_eq!(listed.success(), "Ada \"L\"\ned");
        assert_eq!(sandbox.read("~/.gitconfig"), own);
    }

    fn the_home_folder_needs_asking_for_and_hides_clauses_files(mut sandbox) {
        sandbox.project = sandbox.home.clone();
        sandbox.inside(&[], "true").ends(1, "ask for this one with `clause -w .`");
        let script = "ls -A home/.clause; ! mv home elsewhere && ! touch home/.clause/x && touch home/mine";
        assert_eq!(sandbox.inside(&["-w", ".."], script).success(), "");
        assert!(sandbox.has("~/mine"));
        sandbox.inside(&["-w", ".clause/profiles"], "true").ends(1, "no container may see");
    }

    fn doctor_passes_once_there_is_a_credential(mut sandbox) {
        let failed = sandbox.run(&["doctor"]);
        assert!(failed.code == 1 && failed.stdout.contains("fix: run `clause login"), "{failed}");
        sandbox.set("ANTHROPIC_API_KEY", crate::harness::KEY);
        let report = sandbox.run(&["doctor", "--json"]).json();
        assert_eq!(report["ok"], true, "{report:#}");
        assert!(report.to_string().contains("(Claude Code)"));
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn root_can_skip_permissions_and_owns_the_files() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    sandbox.user = None;
    let mock = Mock::script([Reply::bash("touch made ~/made"), Reply::text("done as root")]);
    sandbox.use_api(&mock);
    assert_eq!(sandbox.run(&["--", "-p", "go"]).success(), "done as root");
    assert!(sandbox.owns("made"));
    // pip turns its cache off in a home folder that is another user's.
    for home in ["project", "fresh"] {
        sandbox.configure(&format!("container.home = '{home}'"));
        assert_eq!(sandbox.inside(&[], "pip cache dir").success(), "/home/claude/.cache/pip");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn projects_have_their_own_history_unless_it_is_shared() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let mock = Mock::script([]);
    sandbox.use_api(&mock);
    let (first, second) = (sandbox.project.clone(), sandbox.create_folder("../second"));
    let remembered = |sandbox: &Sandbox| {
        sandbox.run(&["--", "-p", "--continue", "again"]).success();
        let request = mock.requests().pop().unwrap();
        ["said-long-ago", "said-in-first"].map(|words| request.contains(words))
    };
    sandbox.run(&["--", "-p", "said-in-first"]).success();
    sandbox.project = second.clone();
    assert_eq!(remembered(&sandbox), [false, false]);
    sandbox.project = first;
    assert_eq!(remembered(&sandbox), [false, true]);

    sandbox.configure("workspace.history = 'shared'");
    sandbox.run(&["--", "-p", "said-long-ago"]).success();
    assert!(sandbox.has(format!("{STATE}/.claude/projects/-workspace")));
    sandbox.project = second;
    assert_eq!(remembered(&sandbox), [true, false]);
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn parallel_sessions_share_the_profiles_state_whole() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let mock = Mock::script([]);
    sandbox.use_api(&mock);
    sandbox.write(format!("{STATE}/.claude.json"), r#"{"fromBash":1}"#);
    let mut waiting = sandbox.spawn(&["-t", "--", "-c", "touch up; read; cat ~/.claude/token"]);
    let others: Vec<_> = (0..3).map(|_| sandbox.spawn(&["--", "-p", "hi"])).collect();
    others.into_iter().for_each(|child| drop(sandbox.finish(child).success()));
    wait_until("the first is up", || sandbox.has("up"));
    sandbox.inside(&[], "cd ~/.claude; echo new >draft; mv draft token").success();
    drop(waiting.stdin.take());
    assert_eq!(sandbox.finish(waiting).success(), "new");
    let config: serde_json::Value =
        serde_json::from_str(&sandbox.read(format!("{STATE}/.claude/.claude.json"))).unwrap();
    assert_eq!(config["fromBash"], 1);
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn links_and_fifos_left_by_a_container_do_nothing_on_the_host() {
    let sandbox = Sandbox::on(Engine::Docker);
    let marker = sandbox.write("~/marker", "--top-secret").display().to_string();
    // Only so does a session have the profile's own folder.
    sandbox.configure("workspace.history = 'shared'");
    let plant = format!(
        "ln -s {marker} .clause-args; cd ~/.claude; ln -sf {marker} .claude.json; mkfifo clause-sudo.log"
    );
    sandbox.inside(&[], &plant).success();
    for args in [&["-A"][..], &["-S"], &[]] {
        let outcome = sandbox.run(args);
        outcome.ends(1, "is not a regular file");
        assert!(!outcome.to_string().contains("top-secret"));
    }
    sandbox.run(&["--args-set", "--version"]).success();
    assert!(sandbox.run(&[]).success().contains("Claude Code"));
    assert_eq!(sandbox.read("~/marker"), "--top-secret");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn the_mapping_question_can_be_accepted_declined_or_quit() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.create_folder("~/.clause/profiles/work");
    let answer = |profile: &str, question: &str, key: &str, then: &str| {
        let mut terminal = sandbox.terminal(&[profile, "-t", "--", "-c", "true"]);
        terminal.wait_for(question);
        terminal.send(key);
        terminal.wait_for(then);
        assert_eq!(terminal.finish(), Some(0));
        sandbox.run(&["-L"]).success()
    };
    let first = "Use profile 'work' in this folder from now on? [y/n/q]";
    assert_eq!(answer("work", first, "q", "Aborted."), "(no mappings)");
    assert_eq!(answer("work", first, "n", "clause: work"), "(no mappings)");
    assert_eq!(answer("work", first, "Y", "clause: work"), "[ROOT]/project=work");
    assert_eq!(answer("default", "from now on?", "n", "clause: default"), "[ROOT]/project=work");
    assert_eq!(answer("default", "from now on?", "y", "clause: default"), "[ROOT]/project=default");
    sandbox.run(&["-u", "-y"]).success();
    sandbox.inside(&["-y"], "true").ends(0, "No mapping found. Save [ROOT]/project → default?");
}

/// Podman's service is clause's child, and ends while a question waits.
#[test]
#[ignore = "needs the engines of tests/run"]
fn a_question_outlasts_signals_that_end_nothing() {
    let sandbox = Sandbox::on(Engine::Podman);
    // With one profile, there would be nothing to ask.
    sandbox.create_folder("~/.clause/profiles/work");
    let mut terminal = sandbox.terminal(&["-t", "--", "-c", "echo started inside"]);
    terminal.wait_for("from now on?");
    wait_until("a key is awaited", || terminal.is_raw());
    let children = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", terminal.pid()));
    let service = children.unwrap().trim().parse().unwrap();
    signal(terminal.pid(), Signal::WINCH);
    signal(service, Signal::TERM);
    wait_until("the service has ended", || {
        !std::fs::read(format!("/proc/{service}/cmdline")).is_ok_and(|line| !line.is_empty())
    });
    terminal.send("y");
    terminal.wait_for("started inside");
    assert_eq!(terminal.finish(), Some(0));
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_docker_that_is_podman_gets_podmans_handling() {
    let mut sandbox = Sandbox::on(Engine::Podman);
    sandbox.write("~/.clause/runtime", "docker\n");
    sandbox.write(
        "~/bin/docker",
        "#!/bin/sh\necho 'Emulate Docker CLI' >&2\nexec /usr/bin/podman \"$@\"\n",
    );
    sandbox.sh("chmod +x ~/bin/docker");
    sandbox.set("PATH", format!("{}:/usr/bin:/usr/sbin", sandbox.path("~/bin").display()));
    let socket = sandbox.root.join("api.sock");
    sandbox.set("DOCKER_HOST", format!("unix://{}", socket.display()));
    let mut service = sandbox.program("podman");
    let mut service = service
        .args(["system", "service", "-t60", &sandbox.variables["DOCKER_HOST"]])
        .spawn()
        .unwrap();
    wait_until("the service listens", || socket.exists());
    let outcome = sandbox.inside(&[], "touch made; echo clean");
    signal(service.id(), Signal::TERM);
    service.wait().unwrap();
    outcome.ends(0, "rootless podman");
    assert!(outcome.stdout == "clean\n" && sandbox.owns("made"));
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn no_permission_and_a_full_disk_are_clear_errors() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let state = sandbox.create_folder("small").display().to_string();
    let clause = sandbox.binary.display();
    let script = format!(
        "mount -t tmpfs -o size=128k none {state}; export CLAUSE_HOME={state}; {clause} -m; \
         cat /dev/zero >{state}/filler || true; {clause} -m -w / || {clause} -L"
    );
    let mut full = sandbox.program("unshare");
    let outcome = sandbox.finish(full.args(["-rm", "sh", "-ec", &script]).spawn().unwrap());
    outcome.ends(0, "free some disk space");
    assert_eq!(outcome.stdout, "[ROOT]/project=default\n");

    let mut full = sandbox.program(&sandbox.binary);
    full.args(["-a", "--version"]).stdout(std::fs::File::create("/dev/full").unwrap());
    sandbox.finish(full.spawn().unwrap()).ends(1, "cannot write the output: No space left");

    let socket = sandbox.root.join("roots.sock");
    let _listener = std::os::unix::net::UnixListener::bind(&socket).unwrap();
    sandbox.set("DOCKER_HOST", format!("unix://{}", socket.display()));
    sandbox.run(&[]).ends(1, "usermod -aG docker");
}

on_both_engines! {
    fn what_is_piped_to_a_detached_launch_reaches_claude(mut sandbox) {
        let mock = Mock::script([]);
        sandbox.use_api(&mock);
        let diff = format!("{}+the-last-line\n", "+a line of the diff\n".repeat(10_000));
        for (count, args) in [(1, &["--detach", "-p", "review it"][..]), (2, &["--detach", "review it"])] {
            let name = sandbox.run_with_input(args, diff.as_bytes()).success();
            wait_until("Claude has asked", || mock.requests().len() == count);
            // With -p it may have ended by itself.
            let _ = sandbox.run(&["stop", &name]);
            let request = mock.requests().pop().unwrap();
            assert!(request.contains("review it") && request.contains("+the-last-line"));
        }
        let mut slow = sandbox.spawn(&["--detach", "review it"]);
        let mut said = std::io::BufReader::new(slow.stderr.take().unwrap());
        let mut line = String::new();
        std::io::BufRead::read_line(&mut said, &mut line).unwrap();
        assert!(line.starts_with("Waiting for the end of piped input"), "{line}");
        std::io::Write::write_all(&mut slow.stdin.take().unwrap(), b"+a-late-line").unwrap();
        let name = sandbox.finish(slow).success();
        wait_until("Claude has the late input", || mock.requests().iter().any(|it| it.contains("+a-late-line")));
        sandbox.run(&["stop", &name]).success();

        sandbox.run_with_input(&["--detach"], &vec![b'x'; 11 << 20]).ends(1, "over 10 MiB");
        sandbox.wait_for_no_containers();
    }
}
