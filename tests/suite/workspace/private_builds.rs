//! `workspace.private = ["@builds"]`.

use crate::harness::{Engine, Sandbox, on_both_engines, wait_until};

on_both_engines! {
    fn environments_are_the_containers_own_and_the_checkout_is_left_as_it_was(sandbox) {
        sandbox.write("pyproject.toml", "");
        sandbox.write("tools/deep/py 3/pyvenv.cfg", "the host's");
        sandbox.write("web/package.json", "{}");
        sandbox.write("web/node_modules/a", "shared\n");
        let before = sandbox.sh("find . | sort");
        let first = sandbox.inside(&[], "python -m venv --without-pip .venv tools/deep/py\\ 3; cat web/node_modules/a");
        first.ends(0, "has its own .venv, tools/deep/py 3, empty at first");
        assert_eq!(first.success(), "shared");
        assert!(!first.stderr.contains("changed"), "{first}");
        assert_eq!(sandbox.sh("find . | sort"), before);
        assert_eq!(sandbox.read("tools/deep/py 3/pyvenv.cfg"), "the host's");

        // A session that ends beside another leaves that one its mount.
        let wait = "touch up; until test -e go; do sleep 0.1; done; .venv/bin/python -c 'print(1)'";
        let waiting = sandbox.spawn(&["-t", "--", "-c", wait]);
        wait_until("the session runs", || sandbox.has("up"));
        let second = sandbox.inside(&[], "grep -c 'removed: .venv, tools' /etc/claude-code/CLAUDE.md");
        assert!(second.success() == "1" && !second.stderr.contains("empty at first"), "{second}");
        sandbox.write("go", "");
        assert_eq!(sandbox.finish(waiting).success(), "1");
        assert!(!sandbox.has(".venv"));
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_commit_inside_keeps_what_git_tracks_in_a_build_folder() {
    let sandbox = Sandbox::on(Engine::Docker);
    for name in ["Cargo.toml", "target/board.json", "venv/pyvenv.cfg", "target/debug/program"] {
        sandbox.write(name, "the host's");
    }
    let git = "git -c user.name=a -c user.email=a@a";
    sandbox
        .sh(&format!("git init -q; git add Cargo.toml target/board.json venv; {git} commit -qm a"));
    let script = format!("echo >>Cargo.toml; {git} commit -qam b; git ls-files; ls target/debug");
    let first = sandbox.inside(&[], &script);
    assert_eq!(first.success(), "Cargo.toml\ntarget/board.json\nvenv/pyvenv.cfg");
    first.ends(0, "Git tracks files in venv, so the container shares that");
    assert!(!sandbox.inside(&[], "true").stderr.contains("Git tracks"));
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_session_cannot_use_the_index_to_get_the_hosts_environment() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.write(".venv/pyvenv.cfg", "the host's");
    sandbox.sh("git init -q");
    sandbox.inside(&[], "echo damaged >.git/index").success();
    sandbox.inside(&[], "touch .venv/pyvenv.cfg; git add -f .venv").success();
    sandbox.inside(&[], "true").ends(1, ".venv was the container's own");
    sandbox.sh("rm -r ~/.clause/projects/*/private/default/.venv");
    assert_eq!(sandbox.inside(&[], "cat .venv/pyvenv.cfg").success(), "the host's");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_session_cannot_use_the_index_to_get_a_part_of_the_hosts_target() {
    for name in ["x", "debug/x"] {
        let sandbox = Sandbox::on(Engine::Docker);
        for file in ["Cargo.toml", "target/release/program"] {
            sandbox.write(file, "the host's");
        }
        sandbox.sh("git init -q");
        let change = format!("cd target; mkdir debug; touch {name}; git add -f {name}; rm -r *");
        sandbox.inside(&[], &change).success();
        sandbox.inside(&[], "true").ends(1, "target was the container's own");
        sandbox.sh("rm -r ~/.clause/projects/*/private/default/target");
        for _ in 0..2 {
            assert_eq!(sandbox.inside(&[], "ls target/release").success(), "");
        }
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_folder_that_poses_as_an_environment_uncovers_nothing_hidden() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.configure("workspace.hide = ['app/config/key', 'closed']");
    for name in ["app/config/key", "app/config/pyvenv.cfg", "closed/pyproject.toml"] {
        sandbox.write(name, "host-only");
    }
    sandbox.inside(&[], "! sudo grep -r host-only . && ! mv app moved").success();
    assert_eq!(sandbox.sh("ls -A closed"), "pyproject.toml");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_replaced_environment_is_named() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.write("api/pyproject.toml", "");
    sandbox.write("api/.venv/pyvenv.cfg", "the host's");
    let script =
        "! ls api/.venv/* && mkdir -p new/.venv/bin && mv api old && mv new api && sleep 100";
    sandbox.inside(&["--add-dir", "api"], script).ends(1, "the host's api/.venv was replaced");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_session_can_move_the_folder_around_its_environment() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.write("api/.venv/pyvenv.cfg", "the host's");
    assert_eq!(sandbox.inside(&[], "mv api new; sleep 1; ls -A new/.venv").success(), "");
}

on_both_engines! {
    fn an_environment_that_the_host_makes_anew_stays_private(sandbox) {
        // Only the file in it says what this folder is, and the new one does not have that yet.
        sandbox.write("env/pyvenv.cfg", "the host's");
        let terminal = sandbox.terminal(&["-n", "-t"]);
        terminal.wait_for("$ ");
        terminal.send("touch env/own\r");
        wait_until("it has written", || !sandbox.sh("find ~/.clause/projects -name own").is_empty());
        for remake in ["rm -r env; mkdir env; touch env/hosts", "rm -r env"] {
            sandbox.sh("rm -f seen");
            terminal.send("touch /tmp/old up\r");
            wait_until("the shell runs", || sandbox.has("up"));
            sandbox.sh(&format!("rm up; {remake}"));
            // Keys that are typed while the session reopens may be lost.
            wait_until("a new container runs", || {
                terminal.send("test -e /tmp/old || { ls env >draft; mv draft seen; }\r");
                std::thread::sleep(std::time::Duration::from_millis(300));
                sandbox.has("seen")
            });
            assert_eq!(sandbox.read("seen"), "own\n", "{remake}");
            assert!(!sandbox.has("env/own"));
            terminal.send("touch idle\r");
            wait_until("the shell has read all", || sandbox.has("idle"));
            sandbox.sh("rm idle");
        }
    }
}
