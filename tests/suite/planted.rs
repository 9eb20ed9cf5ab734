//! What one session leaves behind must not widen the next, or act on the host.

use crate::checkpoints::REPOSITORY;
use crate::harness::{Engine, Sandbox};

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_link_in_a_folders_place_is_never_mounted() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.sh("mkdir data skills web ~/.claude ~/private; ln -s $PWD/data ~/data; ln -s $PWD/skills ~/.claude/skills");
    let settings = ["host.share = ['skills']", "container.mounts = ['~/data:/data']"];
    sandbox.configure(&settings.join("\n"));
    sandbox
        .inside(
            &["-w", "."],
            "for name in data skills web; do mv $name was-$name; ln -s ../home/private $name; done",
        )
        .success();
    for setting in settings {
        sandbox.configure(setting);
        sandbox.inside(&[], "true").ends(1, "is a link, which a container could have made");
    }
    sandbox.configure("");
    sandbox.inside(&["-w", "web"], "true").ends(1, "is a link, which a container could have made");
    sandbox.run(&["server", "--foreground", "-w", "web"]).ends(1, "is a link, which");
    sandbox.sh("mkdir ~/links; ln -s $PWD ~/links/mine");
    sandbox.inside(&["-w", "~/links/mine"], "true").success();
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn settings_that_link_into_the_workspace_are_read_only() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.write("dotfiles/clause.toml", "network.mode = 'allowlist'");
    sandbox.sh("ln -s $PWD/dotfiles/clause.toml ~/.clause/config.toml");
    let script =
        "grep -q allowlist dotfiles/* && ! sudo tee dotfiles/* </dev/null && ! mv dotfiles old";
    sandbox.inside(&[], script).ends(0, "network allowlist");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn no_program_is_taken_from_a_former_workspace() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    sandbox.set("PATH", format!("{}:{}", sandbox.path("bin").display(), sandbox.variables["PATH"]));
    let plant = r"mkdir bin; printf '#!/bin/sh\ntouch ~/ran\n' >bin/git; chmod +x bin/git";
    sandbox.inside(&[], plant).success();
    sandbox.run(&["other", "-C", "-y"]).success();
    assert!(!sandbox.has("~/ran"));
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_profile_that_cannot_be_wholly_deleted_does_not_launch_without_its_settings() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.create_folder("~/.clause/profiles/strict");
    sandbox.inside(&["strict", "-y"], "sudo mkdir -p ~/.claude/x/y").success();
    sandbox.run(&["-D", "-y"]).ends(1, "sudo rm -rf [ROOT]/home/.clause/deleted-");
    sandbox.run(&["strict"]).ends(1, "does not exist");
    assert_eq!(sandbox.run(&["-L"]).success(), "(no mappings)");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn forged_git_files_lead_no_launch_to_another_folder() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    sandbox.sh(REPOSITORY);
    let forge = "echo 'ref: refs/heads/fix' >$(git rev-parse --git-common-dir)/HEAD";
    sandbox.inside(&["--worktree", "fix"], forge).success();
    assert_eq!(
        sandbox.inside(&["--worktree", "fix"], "pwd").success(),
        "[ROOT]/project.worktrees/fix"
    );

    sandbox.sh("mkdir objects sub; touch HEAD; printf '[core]\\nworktree=sub\\n' >config; echo 'gitdir: ..' >sub/.git");
    sandbox.project = sandbox.path("sub");
    sandbox.inside(&[], "test ! -e ../a").ends(0, "does not point back here");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn what_is_hidden_cannot_be_moved_and_stays_hidden_from_a_subfolder() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    sandbox.write("config/keys/id", "host-only");
    sandbox.write("app/.env", "host-only");
    sandbox.configure("workspace.hide = ['config/keys/', '.env']");
    sandbox.inside(&[], "! mv app moved").success();
    sandbox.project = sandbox.path("config");
    sandbox.inside(&[], "! grep -r host-only .").success();
}
