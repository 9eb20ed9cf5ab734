//! `clause prune`, and what deleting a profile frees.

use crate::harness::{Engine, Sandbox, on_both_engines, wait_until};
use crate::image::builds::OwnProfile;

/// Each project, with its state and its parts.
fn stored(sandbox: &Sandbox) -> Vec<String> {
    let describe = |project: &serde_json::Value| {
        let kinds = project["parts"].as_array().unwrap().iter().map(|part| &part["kind"]);
        let words = [&project["workspace"], &project["state"]].into_iter().chain(kinds);
        words
            .map(|word| word.as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
            .replace("[ROOT]/", "")
    };
    let listed = sandbox.run(&["prune", "--json"]).json();
    let mut all: Vec<_> = listed.as_array().unwrap().iter().map(describe).collect();
    all.sort();
    all
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn it_frees_what_is_picked_and_nothing_in_use_or_behind_a_link() {
    let sandbox = Sandbox::on(Engine::Podman);
    sandbox.configure("container.home = 'project'\nworkspace.private = ['deps']");
    let outside = sandbox.write("~/outside/file", "the host's").with_file_name("");
    sandbox.sh("mkdir ../old; chmod 500 ~/outside");
    // Go's cache is read-only like this.
    let fill = format!(
        "touch made; mkdir -p ~/go/mod; head -c 3M /dev/urandom >~/go/mod/a; ln -s {} ~/go/link; chmod 500 ~/go/mod; chmod 0 ~/go",
        outside.display()
    );
    sandbox.inside(&["-w", "../old"], &fill).success();
    // As an earlier release left it.
    sandbox.sh("rm -r ../old ~/.clause/projects/old-*/workspace");
    let wait = format!("{fill}; chmod 500 ~/go; touch up; until test -e go; do sleep 0.1; done");
    let session = sandbox.spawn(&["-t", "--", "-c", &wait]);
    wait_until("the session runs", || sandbox.has("up"));
    let both = [
        "old gone home private claude checkpoints",
        "project in_use home private claude checkpoints",
    ];
    assert_eq!(stored(&sandbox), both);
    let shown = sandbox.run(&["prune", "-y"]).success();
    assert!(shown.contains("3 MB  [ROOT]/project  home (default)     in use"), "{shown}");
    sandbox.run(&["prune", "--homes", "-y"]).ends(1, "is in use");
    sandbox.run(&["prune", "--gone", "-n"]).success();
    assert_eq!(stored(&sandbox), both);
    sandbox
        .run(&["prune", "--gone", "--homes", "--checkpoints", "--all", "-y"])
        .ends(0, "left alone");
    assert_eq!(stored(&sandbox), both[1..]);

    sandbox.write("go", "");
    sandbox.finish(session).success();
    sandbox.run(&["prune", "--homes", "-P", "other", "-y"]).ends(0, "Nothing to free");
    let mut picking = sandbox.terminal(&["prune"]);
    picking.wait_for("checkpoints");
    picking.send(" \r");
    picking.wait_for("Freed 3 MB");
    picking.finish();
    assert_eq!(stored(&sandbox), ["project unused private claude checkpoints"]);
    sandbox.run(&["prune", "--private", "--checkpoints", "-y"]).success();
    assert_eq!(stored(&sandbox), ["project unused claude"]);
    assert_eq!(
        sandbox.sh("stat -c %a ~/outside; cat ~/outside/file; chmod 700 ~/outside"),
        "500\nthe host's"
    );
    assert_eq!(sandbox.inside(&[], "ls ~; ls made").success(), "made");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_project_on_a_drive_that_is_away_is_freed_only_by_name() {
    let sandbox = Sandbox::on(Engine::Docker);
    for folder in ["../drive/away", "../drive/earlier", "../code/removed"] {
        sandbox.create_folder(folder);
        sandbox.inside(&["-w", folder], "touch made").success();
    }
    // As an earlier release left it.
    sandbox.sh("rm -f ~/.clause/projects/earlier-*/parents");
    // A drive that is unmounted leaves another, empty folder at its place.
    sandbox.sh("mv ../drive ../unplugged; mkdir ../drive; rm -r ../code");
    let states = || {
        let first_words = |line: &String| Vec::from_iter(line.split(' ').take(2)).join(" ");
        Vec::from_iter(stored(&sandbox).iter().map(first_words))
    };
    let pruned = sandbox.run(&["prune", "--gone", "-y"]);
    assert_eq!(states(), ["drive/away unreachable", "drive/earlier unreachable"]);
    pruned.ends(0, "`clause prune --gone -w [ROOT]/drive/away`");
    assert!(sandbox.run(&["prune", "-y"]).success().contains("drive may not be mounted"));
    sandbox.run(&["prune", "--gone", "-y", "-w", "../drive/typo"]).ends(1, "typo");
    sandbox.run(&["prune", "--gone", "-y", "-w", "../drive/earlier"]).ends(0, "Freed");
    assert_eq!(states(), ["drive/away unreachable"]);
    sandbox.sh("rmdir ../drive; mv ../unplugged ../drive; rm -r ../drive/*");
    assert_eq!(states(), ["drive/away gone"]);
}

on_both_engines! {
    fn a_profiles_image_goes_with_it_right_after_a_session_that_left_a_standby(sandbox) {
        sandbox.configure("standby = '5m'");
        let profile = OwnProfile::new(&sandbox, "FROM docker.io/library/debian:trixie-slim\nENV OWN=1\n");
        sandbox.inside(&[], "true").success();
        wait_until("one is on standby", || !sandbox.sh("ls ~/.clause/run/standby/*.json || true").is_empty());
        drop(profile);
        sandbox.wait_for_no_containers();
    }
}
