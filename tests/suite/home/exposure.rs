//! What one session leaves behind must not widen the next, or act on the host.

use crate::harness::{Engine, KEY, Sandbox};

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
    sandbox.inside(&["strict", "-y"], "sudo mkdir -p ~/.claude/login/x/y").success();
    sandbox.run(&["-D", "-y"]).ends(1, "sudo rm -rf [ROOT]/home/.clause/deleted-");
    sandbox.run(&["strict"]).ends(1, "does not exist");
    assert_eq!(sandbox.run(&["-L"]).success(), "(no mappings)");
}

#[test]
fn every_path_option_refuses_a_link_or_a_fifo_in_a_project() {
    let mut sandbox = Sandbox::new();
    sandbox.set("ANTHROPIC_API_KEY", KEY);
    sandbox.write("~/private/file", "{}");
    sandbox
        .sh("ln -s ~/private/file link; ln -s ~/private folder; ln -s ~/new dangling; mkfifo fifo");
    let run = |command: &str, path: &str| {
        sandbox.run(&[&command.split(' ').collect::<Vec<_>>(), &[path][..]].concat())
    };
    let refusal = "is a link, which a container could have made";
    for command in [
        "ask hi --image",
        "ask hi --messages",
        "ask hi --json-schema",
        "ask hi --audit",
        "server --foreground --port 0 --allowed-domains",
        "net gateway --port 0 --allowed-domains",
        "run --no-container -f",
    ] {
        for path in ["link", "folder/file", "dangling"] {
            run(command, path).ends(1, refusal);
        }
        run(command, "fifo").ends(1, "is not a regular file");
    }
    run("ask hi --audit", "folder/new").ends(1, refusal);
    run("server --foreground --port 0 --context", "folder").ends(1, refusal);
    assert_eq!(sandbox.sh("cat ~/private/*; ls ~/private"), "{}file");
    assert!(!sandbox.has("~/new"));
}
