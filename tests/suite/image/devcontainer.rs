//! Dev containers, on real engines.

use serde_json::{Value, json};

use crate::harness::{Engine, Sandbox, on_both_engines};

/// Its `claude` spares each test a copy of the real one.
const BASE: &str = "FROM docker.io/library/debian:trixie-slim\nRUN ln -s /bin/true /bin/claude";
/// The base image has no `useradd`.
const ADD_USER: &str = " && echo dev:x:1234:1234::/home/dev:/bin/bash >>/etc/passwd \
    && echo dev:x:1234: >>/etc/group && install -d -o dev /home/dev";
const TYPED: &[&str] = &["--devcontainer"];

pub fn define(sandbox: &Sandbox, file: &Value, steps: &str) {
    sandbox.write(".devcontainer/devcontainer.json", format!("// Ours\n{file:#}"));
    sandbox.write(".devcontainer/Dockerfile", format!("{BASE}{steps}\n"));
}

pub fn remove_image(sandbox: &Sandbox) {
    let plan = sandbox.run(&["--devcontainer", "--dry-run", "--json"]).json();
    sandbox.wait_for_no_containers();
    sandbox.remove_image(plan["plan"]["runtime"]["container"]["spec"]["image"].as_str().unwrap());
}

on_both_engines! {
    fn what_acts_inside_is_honoured_and_the_rest_is_named(mut sandbox) {
        sandbox.set("MINE", "of-the-host");
        sandbox.configure("build.network = 'host'\nworkspace.hide = ['.env']");
        sandbox.write(".env", "secret");
        let file = json!({
            "build": {
                "dockerfile": "Dockerfile", "context": "..",
                "args": { "WORD": "a b", "LEAK": "${localEnv:MINE}", "PATH": "/nowhere" },
            },
            "remoteUser": "dev",
            "containerEnv": { "A": "${localEnv:MINE:default}" },
            "remoteEnv": { "PATH": "${containerEnv:PATH}:/remote" },
            "initializeCommand": "touch initialized",
            "privileged": true,
            "mounts": ["source=/,target=/host,type=bind"],
            "onCreateCommand": "echo lasting >>/workspaces/project/.git/log",
            "postCreateCommand": { "one": "echo passing >>.git/log", "two": ["touch", "/tools/made"] },
            "postStartCommand": "echo start >>.git/log; exit 3",
            "postAttachCommand": "echo never >>.git/log",
        });
        let steps = " && echo tools:x:970:dev >>/etc/group && install -d -m 775 -g tools /tools \
                     && echo 'PATH=/rc:$PATH' >>~dev/.profile\n\
                     ARG WORD LEAK=unset\nENV BUILT=$WORD-$LEAK\nRUN --network=host true\nCOPY . /copied";
        define(&sandbox, &file, &format!("{ADD_USER}{steps}"));
        sandbox.create_folder(".git");
        let script = "echo $(id -un) $HOME $BUILT $A $(ls -A /copied /tools); echo $PATH; \
                      touch ~/x ~/.claude/x made; ! test -e /host";
        let outcome = sandbox.inside(TYPED, script);
        outcome.ends(0, "Skipped from the dev container: RUN --network=host, initializeCommand, mounts, privileged, the host's $MINE.");
        outcome.ends(0, "postStartCommand exited with 3");
        let (facts, path) = outcome.stdout.split_once('\n').unwrap();
        assert_eq!(facts, "dev /home/dev a b-unset default /copied: .devcontainer /tools: made");
        assert!(path.starts_with("/rc:") && path.contains(":/remote"), "{path}");
        assert!(sandbox.owns("made") && !sandbox.has("initialized"));
        sandbox.sh("test -e ~/.clause/projects/*/claude/default/.claude/x");

        // The build copies `made`, so it is a change.
        let again = sandbox.inside(&["--devcontainer", "-y"], "ls /copied /tools");
        again.ends(0, "not approved: made. The approved one stays in use");
        assert_eq!(again.success(), "/copied:\n\n/tools:\nmade");
        assert_eq!(sandbox.read(".git/log"), "lasting\npassing\nstart\npassing\nstart\n");
        remove_image(&sandbox);
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn only_the_user_approves_and_what_root_makes_is_theirs() {
    let sandbox = Sandbox::on(Engine::Docker);
    let file = json!({ "dockerFile": "Dockerfile", "postCreateCommand": "mkdir -p deps; id -u >deps/by; touch /etc/x" });
    define(&sandbox, &file, "\nENV V=one");
    let show = ["-t", "--", "-c", "echo version-$V-$HOME."];
    let answering = |key: &str, before: &str, after: &str| {
        let mut terminal = sandbox.terminal(&show);
        terminal.wait_for("Use them? [y/n/q]");
        terminal.wait_for(before);
        terminal.send(key);
        terminal.wait_for(after);
        assert_eq!(terminal.finish(), Some(0));
    };
    // These two questions are not the subject.
    sandbox.write("~/.clause/clause.conf", format!("{}=default\n", sandbox.project.display()));
    sandbox.create_folder("~/.clause/profiles/default");
    for is_first in [true, false] {
        let mut terminal = sandbox.terminal(&show);
        terminal.wait_for("version--/home/claude.");
        assert_eq!(terminal.screen().contents().contains("Add `--devcontainer`"), is_first);
        terminal.finish();
    }

    sandbox.configure("container.devcontainer = true");
    let unasked = sandbox.run(&[&["-y"], &show[..]].concat());
    unasked.ends(0, "This session does without it");
    assert_eq!(unasked.success(), "version--/home/claude.");
    answering("n", "+ENV V=one", "version--/home/claude.");
    sandbox.inside(TYPED, "true").ends(0, "This session does without it");
    answering("y", "+ENV V=one", "version-one-/root.");
    assert!(sandbox.read("deps/by") == "0\n" && sandbox.owns("deps") && sandbox.owns("deps/by"));

    sandbox.inside(&[], "sed -i s/one/two/ .devcontainer/Dockerfile").success();
    assert_eq!(sandbox.inside(TYPED, "echo $V").success(), "one");
    sandbox.run(&["claude", "--version"]).ends(0, "not approved: .devcontainer/Dockerfile");
    answering("n", "+ENV V=two", "version-one-");
    answering("y", "-ENV V=one", "version-two-");
    remove_image(&sandbox);

    define(&sandbox, &json!({ "image": "clause", "features": { "./tool": {} } }), "");
    sandbox.sh("rm -r ~/.clause/projects/*/devcontainer ~/.clause/projects/*/checkpoints");
    sandbox.inside(TYPED, "true").ends(1, "npm install --global @devcontainers/cli");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_task_has_its_checkouts_approval_and_image() {
    let sandbox = Sandbox::on(Engine::Docker);
    let note = "echo $V $(cat /built) $HERE >>~/.claude/started";
    let file = json!({
        "dockerFile": "Dockerfile", "postStartCommand": note,
        "containerEnv": { "HERE": "${localWorkspaceFolderBasename}" },
    });
    define(&sandbox, &file, " && date +%N >/built\nENV V=approved");
    sandbox.write("~/.config/git/ignore", ".devcontainer\n");
    sandbox.sh(crate::checkpoint::REPOSITORY);
    let task = |name| sandbox.run(&["--task", name, "--devcontainer"]);
    task("first").ends(0, "Building the dev container");
    let built = sandbox.inside(TYPED, "cat /built").success();

    sandbox.inside(TYPED, "sed -i s/approved/planted/ .devcontainer/Dockerfile").success();
    let unapproved = "not approved: .devcontainer/Dockerfile. The approved one stays in use";
    task("second").ends(0, unapproved);
    sandbox.inside(&["--devcontainer", "--worktree", "third"], "true").ends(0, unapproved);
    let seen = sandbox.sh("sort -u ~/.clause/projects/*/claude/default/.claude/started");
    let wanted = ["first", "project", "second", "third"].map(|it| format!("approved {built} {it}"));
    assert_eq!(seen, wanted.join("\n"));
    sandbox.run(&["discard", "-y", "first", "second", "third"]).success();
    remove_image(&sandbox);
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn commands_run_in_the_workspace_folder_with_the_variables_of_run_args() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.create_folder("web");
    let mut file = json!({
        "dockerFile": "Dockerfile",
        "runArgs": ["-e", "A=given"],
        "workspaceFolder": "/workspaces/${localWorkspaceFolderBasename}/web",
        "postCreateCommand": "echo $A >made",
    });
    define(&sandbox, &file, "");
    let outcome = sandbox.inside(TYPED, "echo $A; cat /workspaces/project/web/made");
    assert_eq!(outcome.success(), "given\ngiven");
    assert!(sandbox.has("web/made") && !outcome.stderr.contains("Skipped"), "{outcome}");
    remove_image(&sandbox);

    file["workspaceFolder"] = "/workspaces/project/gone".into();
    define(&sandbox, &file, "");
    sandbox.sh("rm -r ~/.clause/projects/*/devcontainer");
    sandbox.inside(TYPED, "true").ends(0, "postCreateCommand exited with");
    assert!(!sandbox.has("made"));
    remove_image(&sandbox);
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn files_that_a_session_may_have_written_are_not_approved_unseen() {
    let sandbox = Sandbox::on(Engine::Docker);
    define(&sandbox, &json!({ "dockerFile": "Dockerfile" }), "\nENV V=mine");
    sandbox.inside(&[], "sed -i s/mine/planted/ .devcontainer/Dockerfile").success();
    sandbox.inside(&[], "touch later").success();
    sandbox.inside(TYPED, "true").ends(1, "checkpoint 1 changed the dev container's files");
    sandbox.sh("git init -q; git add .; git -c user.name=a -c user.email=a@b.test commit -qm a; git worktree add -q ../tree");
    sandbox.inside(&["--devcontainer", "-w", "../tree"], "true").ends(1, "checkpoint 1 changed");

    sandbox.write("~/.clause/clause.conf", format!("{}=default\n", sandbox.project.display()));
    let mut terminal = sandbox.terminal(&["--devcontainer", "-t", "--", "-c", "echo version-$V."]);
    terminal.wait_for("Use them? [y/n/q]");
    terminal.wait_for("+ENV V=planted");
    terminal.send("y");
    terminal.wait_for("version-planted.");
    assert_eq!(terminal.finish(), Some(0));
    remove_image(&sandbox);
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_script_still_approves_files_that_no_session_has_changed() {
    let sandbox = Sandbox::on(Engine::Docker);
    define(&sandbox, &json!({ "dockerFile": "Dockerfile" }), "\nENV V=mine");
    sandbox.inside(&[], "touch other").success();
    assert_eq!(sandbox.inside(TYPED, "echo $V").success(), "mine");
    remove_image(&sandbox);
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_script_approves_nothing_once_a_checkpoint_has_expired_or_is_damaged() {
    for loss in ["rm", "truncate -s 9"] {
        let sandbox = Sandbox::on(Engine::Docker);
        define(&sandbox, &json!({ "dockerFile": "Dockerfile" }), "\nENV V=mine");
        sandbox.inside(&[], "sed -i s/mine/planted/ .devcontainer/Dockerfile").success();
        sandbox.inside(&[], "touch later").success();
        sandbox.sh(&format!("{loss} $(find ~/.clause -path '*/finished/1.json')"));
        sandbox.inside(TYPED, "true").ends(1, "checkpoint is gone may have changed");
    }
}

mod slow {
    use super::*;

    on_both_engines! {
        fn features_are_built_by_the_reference_command_line(mut sandbox) {
            // The first build of the Features fails, as it can when an image is removed meanwhile.
            let bin = sandbox.path("../flaky");
            sandbox.write(bin.join("podman"), format!(r#"#!/bin/sh
                case "$*" in *dev_containers_target_stage*)
                    mkdir {bin:?}/failed 2>/dev/null && echo Error: x: layer not known >&2 && exit 125 ;;
                esac
                exec /usr/bin/podman "$@""#));
            sandbox.sh("chmod +x ../flaky/podman");
            let path = format!("{}:{}/devcontainer/bin:{}", bin.display(), crate::harness::rig_folder().display(), sandbox.variables["PATH"]);
            sandbox.set("PATH", path);
            sandbox.set("MINE", "of-the-host");
            sandbox.configure("build.network = 'host'");
            let file = json!({
                "build": { "dockerfile": "Dockerfile" },
                "remoteUser": "dev",
                "features": { "./tool": { "word": "given${localEnv:MINE}" } },
                "postCreateCommand": "echo file >>log",
            });
            define(&sandbox, &file, ADD_USER);
            let feature = json!({
                "id": "../../../../escaped", "version": "1.0.0", "privileged": true, "capAdd": ["SYS_PTRACE"],
                "options": { "word": { "type": "string", "default": "" } },
                "containerEnv": { "PATH": "/opt/tool:${PATH}" },
                "postCreateCommand": "echo feature${localEnv:MINE} >>log",
            });
            sandbox.write(".devcontainer/tool/devcontainer-feature.json", feature.to_string());
            let install = "#!/bin/sh\nmkdir /opt/tool\necho \"echo $WORD $_REMOTE_USER $MINE\" >/opt/tool/tool\nchmod 755 /opt/tool/tool\n";
            sandbox.write(".devcontainer/tool/install.sh", install);
            // The command line writes a file of this name.
            sandbox.write("~/marker", "untouched");
            sandbox.sh("ln -s ~/marker .devcontainer/tool/devcontainer-features.env");

            let outcome = sandbox.inside(TYPED, "tool");
            outcome.ends(0, "capAdd of ./tool, privileged of ./tool");
            assert_eq!(outcome.success(), "given dev");
            assert_eq!(sandbox.has("../flaky/failed"), sandbox.engine == Some(Engine::Podman));
            assert_eq!([sandbox.read("log"), sandbox.read("~/marker")], ["feature\nfile\n", "untouched"]);
            assert_eq!(sandbox.sh("find .. -name 'escaped*'"), "");
            sandbox.write(".devcontainer/tool/install.sh", "false");
            sandbox.inside(TYPED, "tool").ends(0, "not approved: .devcontainer/tool/install.sh");
            remove_image(&sandbox);
        }
    }
}

on_both_engines! {
    fn an_env_file_stays_out_of_the_image_and_can_be_hidden_later(sandbox) {
        sandbox.configure("build.network = 'host'");
        let file = serde_json::json!({
            "build": { "dockerfile": "Dockerfile", "context": ".." }, "runArgs": ["--env-file", ".env"],
        });
        sandbox.write(".dockerignore", ".env\n");
        sandbox.write(".env", "MINE=set\nANTHROPIC_AUTH_TOKEN=the-apps\n");
        sandbox.write("app.txt", "");
        define(&sandbox, &file, "\nCOPY . /built");
        let look = "echo $(ls -A /built) ${MINE:-unset} ${ANTHROPIC_AUTH_TOKEN:-unset}";
        assert_eq!(sandbox.inside(&["--devcontainer"], look).success(), ".devcontainer app.txt set unset");
        sandbox.configure("workspace.hide = ['.env']\ncontainer.devcontainer = true");
        assert_eq!(sandbox.inside(&["-y"], look).success(), ".devcontainer app.txt unset unset");
        remove_image(&sandbox);
    }
}
