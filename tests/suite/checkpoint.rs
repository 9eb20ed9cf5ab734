//! The receipt, `diff` and `undo` around real sessions.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;

use rustix::process::Signal;

use crate::harness::{Engine, Sandbox, on_both_engines, signal, wait_until};

pub const REPOSITORY: &str = "git config --global user.name T; git config --global user.email t@example.com; \
    git init -qb main; echo one >a; echo .env >.gitignore; git add .; git commit -qm first";
const PICTURE: &str =
    "find . -printf '%p %y %m %l\\n' | sort; find . -type f -exec sha256sum {} + | sort";
const PICTURE_OF_DATA: &str = "stat -c '%n %a %h' data/* dev.sqlite; cksum data/* dev.sqlite";

on_both_engines! {
    fn a_session_that_deletes_everything_is_undone_byte_for_byte(sandbox) {
        sandbox.sh(&format!("{REPOSITORY}; echo secret >.env; echo draft >b; chmod 700 b; ln -s a link"));
        let before = sandbox.sh(PICTURE);
        sandbox.inside(&[], "sudo rm -rf * .[a-z]*; ls -A .git").ends(0, "clause undo");
        assert!(!sandbox.has("a") && sandbox.has(".git/HEAD"));
        sandbox.run(&["undo"]).ends(1, "pass -y");
        sandbox.run(&["undo", "-y"]).success();
        assert_eq!(sandbox.sh(PICTURE), before);
        sandbox.sh("git fsck --strict");
    }

    fn ignored_data_that_a_session_destroys_comes_back(sandbox) {
        sandbox.sh(&format!("{REPOSITORY}; printf 'data\\n*.sqlite\\nnode_modules\\nvault\\n' >>.gitignore; \
            git commit -qam rules; mkdir data node_modules vault; seq 1000 >data/rows.csv; \
            truncate -s 101M data/video; seq 400000 >dev.sqlite; echo hidden-from-it >vault/key"));
        sandbox.configure("workspace.hide = ['vault']");
        let before = sandbox.sh(PICTURE_OF_DATA);
        let outcome = sandbox.inside(&[], "git clean -qfdx data node_modules; echo oops >dev.sqlite");
        outcome.ends(0, "Data deleted (undo brings it back): data/ (2 files, 101 MiB)");
        outcome.ends(0, "Data overwritten (undo reverts it if you name it): dev.sqlite");
        outcome.ends(0, "Changed but not covered: node_modules (ignored by git)");
        assert_eq!(sandbox.run(&["diff"]).success(), "");
        assert_eq!(sandbox.sh("grep -rl hidden-from-it ~/.clause/projects || true"), "");

        sandbox.run(&["undo", "-y"]).ends(0, "leave   dev.sqlite (overwritten data");
        assert_eq!(sandbox.read("dev.sqlite"), "oops\n");
        sandbox.run(&["undo", "1", "-y", "--", "dev.sqlite"]).success();
        assert_eq!(sandbox.sh(PICTURE_OF_DATA), before);

        sandbox.inside(&[], "rm data/video").ends(0, "data/video (101 MiB)");
        let large = "find ~/.clause/projects -size +100M | wc -l";
        assert_eq!(sandbox.sh(large), "1");
        sandbox.run(&["prune", "--checkpoints", "-y"]).success();
        assert_eq!(sandbox.sh(large), "0");
    }

    fn the_receipt_names_what_the_host_may_run(sandbox) {
        sandbox.sh(REPOSITORY);
        assert_eq!(sandbox.inside(&[], "git status -s").stderr.lines().count(), 1, "only the launch line");
        let script = "! mv .git other 2>/dev/null && \
            echo two >>a && git commit -qam 'Second thoughts' && echo true >.envrc && \
            mkdir .vscode && echo {} >.vscode/tasks.json && for name in jq some-tool; do sudo apt-get install -y $name >/dev/null 2>&1; done; true";
        let outcome = sandbox.inside(&[], script);
        for said in ["Second thoughts", ".envrc", ".vscode/tasks.json", "jq", "-S"] {
            outcome.ends(0, said);
        }
        assert!(!outcome.stderr.contains("some-tool"), "its install failed: {outcome}");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn diff_and_undo_take_paths_from_a_subfolder() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    sandbox.run(&["diff"]).ends(1, "has no checkpoints");
    sandbox.write("sub/a", "one\n");
    sandbox.inside(&[], "echo two >sub/a; echo new >b").success();
    sandbox.inside(&["--no-checkpoint"], "touch unrecorded").success();
    sandbox.project = sandbox.path("sub");
    let nothing = sandbox.run(&["diff"]);
    nothing.ends(0, "`clause diff 1` shows an earlier one's");
    assert_eq!(nothing.stdout, "");
    let empty = sandbox.run(&["diff", "--json"]).json();
    assert!(empty["checkpoint"].is_null() && empty["patch"] == "", "{empty}");
    assert_eq!(sandbox.run(&["diff", "--turns", "--json"]).success(), "[]");
    sandbox.run(&["undo", "-y", "--", "a"]).ends(1, "the last session left nothing to undo");
    let patch = sandbox.run(&["diff", "1", "--", "a"]).success();
    assert!(patch.contains("-one\n+two") && !patch.contains("new"), "{patch}");
    assert_eq!(sandbox.run(&["diff", "--list", "--json"]).json()[0]["files_changed"], 2);
    assert!(sandbox.run(&["diff", "--stat", "1"]).success().contains("sub/a"));
    let mut full = sandbox.program(&sandbox.binary);
    full.args(["diff", "1"]).stdout(std::fs::File::create("/dev/full").unwrap());
    sandbox.finish(full.spawn().unwrap()).ends(1, "cannot write to stdout");
    sandbox.set("PAGER", "/usr/bin/sed s/^/paged:/");
    sandbox.terminal(&["diff", "1"]).wait_for("paged:+two");
    sandbox.run(&["undo", "1", "-y", "--", "a"]).ends(0, "`clause undo 2` takes this back");
    assert!(sandbox.read("a") == "one\n" && sandbox.has("../b"));
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn undo_waits_for_a_session_and_a_killed_one_still_gets_its_receipt() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.inside(&[], "touch first").success();
    let script = "curl -s http://refused.example >/dev/null; echo x >.envrc; sleep 600";
    let child = sandbox.spawn(&["--network", "allowlist", "-t", "--", "-c", script]);
    wait_until("it has written", || sandbox.has(".envrc"));
    sandbox.run(&["undo", "-y"]).ends(1, "running");
    let so_far = sandbox.run(&["diff", "--json"]).json();
    assert!(so_far["running"] == true && so_far["files"][0]["path"] == ".envrc", "{so_far}");
    signal(child.id(), Signal::KILL);
    assert_eq!(sandbox.finish(child).code, -9);
    let mut said = String::new();
    wait_until("a command shows the receipt", || {
        said = sandbox.run(&["diff", "--list"]).stderr;
        !said.is_empty()
    });
    assert!(said.contains(".envrc") && said.contains("refused.example"), "{said}");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn the_receipts_commands_work_from_where_a_worktree_was_launched() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.sh(REPOSITORY);
    sandbox.inside(&[], "touch in-main").ends(0, "`clause undo 1`");
    let command = "clause undo 1 -w [ROOT]/project.worktrees/x";
    sandbox.inside(&["--worktree", "x"], "touch in-worktree").ends(0, command);
    sandbox.run(&["undo", "1", "-w", "../project.worktrees/x", "-y"]).ends(0, "undo 2 -w ");
    assert!(sandbox.has("in-main") && !sandbox.has("../project.worktrees/x/in-worktree"));
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_session_cannot_silence_its_receipt() {
    let sandbox = Sandbox::on(Engine::Docker);
    let script = "echo x >.envrc; ln -sf /nowhere ~/.claude/.claude.json; \
        chmod 555 ~/.claude; chmod 100 .";
    let outcome = sandbox.inside(&[], script);
    outcome.ends(0, ".envrc (shell environment)");
    assert_eq!(sandbox.inside(&[], "cat .envrc").success(), "x");
}

/// A small file system, for as long as this lives.
struct SmallDisk(PathBuf);

impl SmallDisk {
    fn mount(folder: PathBuf) -> Self {
        let owner = folder.metadata().unwrap();
        let options = format!("mode=700,uid={},gid={}", owner.uid(), owner.gid());
        let mut mount = Command::new("mount");
        mount.args(["-t", "tmpfs", "-o", &options, "none"]).arg(&folder);
        assert!(mount.status().unwrap().success());
        Self(folder)
    }

    fn leave_free(&self, bytes: u64) {
        let disk = rustix::fs::statvfs(&self.0).unwrap();
        let size = (disk.f_blocks - disk.f_bfree) * disk.f_frsize + bytes;
        let mut mount = Command::new("mount");
        mount.args(["-o", &format!("remount,size={size}")]).arg(&self.0);
        assert!(mount.status().unwrap().success());
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        drop(Command::new("umount").arg("--lazy").arg(&self.0).status());
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_full_disk_costs_neither_the_receipt_nor_undo() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let disk = SmallDisk::mount(sandbox.create_folder("~/.clause"));
    sandbox.write("~/.clause/runtime", "docker\n");
    sandbox.inside(&["--no-checkpoint"], "true").success();
    disk.leave_free(2 << 20);
    let temporary = sandbox.create_folder("../tmp");
    sandbox.set("TMPDIR", temporary.display());
    sandbox.write("a", "one\n");
    let objects = "find ~/.clause -path '*/objects/*' -type f -size +100k";

    // The record is what does not fit.
    sandbox.write("large", "x".repeat(3 << 20));
    sandbox.write("fits", "y".repeat(1 << 19));
    sandbox.inside(&[], "true").ends(1, "is full");
    assert_eq!(sandbox.sh(objects), "");
    sandbox.inside(&["--no-checkpoint"], "rm large fits").success();

    let script = "echo two >a; echo x >.envrc; cat /dev/zero >~/.claude/filler; true";
    let outcome = sandbox.inside(&[], script);
    for said in ["is full", ".envrc (shell environment)", "`clause undo 1`"] {
        outcome.ends(0, said);
    }
    assert!(sandbox.run(&["diff", "1"]).success().contains("-one\n+two"));
    sandbox.inside(&[], "true").ends(1, "--no-checkpoint");
    sandbox.inside(&["--no-checkpoint"], "true").success();
    sandbox.run(&["undo", "1", "-y"]).ends(0, "The files that it replaced are in");
    assert!(sandbox.read("a") == "one\n" && !sandbox.has(".envrc"));
    assert_eq!(sandbox.sh("cat ../tmp/clause-undo-*/a"), "two");

    sandbox.sh("rm ~/.clause/projects/*/claude/default/.claude/filler");
    sandbox.inside(&[], "touch later").ends(0, "clause undo");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn bulk_in_a_package_file_hides_no_script() {
    let sandbox = Sandbox::on(Engine::Docker);
    let bulk = format!("[{}0]", r#"{"":0},"#.repeat(400_000));
    for (package, said) in [
        (format!(r#"{{"x":{bulk},"scripts":{{"postinstall":"a"}}}}"#), "scripts.postinstall"),
        (format!(r#"{{"scripts":{{"x":{bulk},"prepare":"a"}}}}"#), "cannot be read"),
    ] {
        sandbox.write("draft", package);
        sandbox.inside(&[], "cp draft package.json").ends(0, said);
    }
}
