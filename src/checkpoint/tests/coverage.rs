//! What a record covers, and that what it leaves out is never harmed.

use super::*;

const IGNORING: &str =
    "git init -q; printf '.env\\n*.db\\nbuild/\\n' > .gitignore; mkdir build; echo x > build/out
    echo SECRET=1 > .env; head -c 1100000 /dev/zero > big.db; head -c 1100000 /dev/zero > big.bin";

#[test]
fn small_ignored_files_are_in_the_tree_and_build_output_is_not() {
    let project = Project::new(IGNORING);
    let receipt = project.session("rm -r .env big.db big.bin build");
    assert_eq!(changed(&receipt), [".env", "big.bin"]);
    let shown = receipt.render(false);
    assert_shows(&shown, "not covered: build (ignored by git)\n");
    assert!(project.undo().contains("leave   build (not in the checkpoint: ignored by git)"));
    assert_eq!(project.run("cat .env; ls"), "SECRET=1\nbig.bin\nbig.db");
}

#[test]
fn dropping_a_rule_does_not_make_old_files_look_new() {
    let project = Project::new(IGNORING);
    let original = project.picture();
    assert_eq!(changed(&project.session("rm .gitignore")), [".gitignore"]);
    project.undo();
    assert_eq!(project.picture(), original);
}

#[test]
fn adding_a_rule_hides_nothing() {
    let project = Project::new(REPOSITORY);
    let receipt = project
        .session("git rm -qr --cached src; echo src > .gitignore; echo x > src/b; : > src/c");
    assert_eq!(changed(&receipt), [".gitignore", "src/b", "src/c"]);
}

#[test]
fn tracked_files_in_ignored_folders_are_covered() {
    let project = Project::new(&format!(
        "{IGNORING}; mkdir build/deep; : > build/deep/kept; git add -f build/deep big.db"
    ));
    let receipt = project.session("echo x | tee build/deep/kept big.db build/out build/new");
    assert_eq!(changed(&receipt), ["big.db", "build/deep/kept"]);
}

#[test]
fn rules_come_from_the_exclude_file_and_an_enclosing_repository() {
    let setup = "git init -q ..; echo modules > ../.gitignore; echo out > ../.git/info/exclude; mkdir modules out src";
    let session = "touch modules/a out/a src/a";
    assert_eq!(changed(&Project::new(setup).session(session)), ["src/a"]);
    let outside_it = Project::new(&format!("{setup}; echo '*' > ../.gitignore"));
    assert_eq!(changed(&outside_it.session(session)), ["modules/a", "out/a", "src/a"]);
}

#[test]
fn skipped_folders_are_neither_recorded_nor_touched() {
    let mut project = Project::new("mkdir state; echo one > state/a");
    project.checkpoints.scope.skip.extend(["state", "private"].map(|name| project.root.join(name)));
    assert_eq!(
        changed(&project.session("echo two > state/a; mkdir private; : > private/b; : > c")),
        ["c"]
    );
    assert_eq!(project.undo_with(&[], true), "  delete  c\n");
    assert_eq!(project.run("cat state/a; ls private"), "two\nb");
}

#[test]
fn past_the_limits_it_says_what_is_not_covered_and_goes_on() {
    let mut project =
        Project::new("echo 1 > small; echo 1 > grows; seq 100 > large; mkdir -p a/b; : > a/b/deep");
    (project.checkpoints.limits.file_bytes, project.checkpoints.limits.depth) = (100, 1);
    let recording = project.begin();
    assert_eq!(
        recording.not_covered(),
        [
            "Not covered by the checkpoint: a/b (past the checkpoint's limits)",
            "Covered only against deletion: large (too large)"
        ]
    );
    project.run("echo 2 > small; seq 200 | tee large > grows");
    let receipt = finish(recording);
    let shown = receipt.render(false);
    assert_shows(&shown, "Changed but not covered: grows (too large), large (too large)\n");
    assert_eq!(
        project.plan(&[], false).files.render(false),
        "  revert  small\n  leave   grows (too large, so this could not be undone; --force reverts it)\n  \
         leave   large (not in the checkpoint: too large)\n"
    );
    let shown = project.undo_with(&[], true);
    assert_shows(&shown, "grows (its present contents are in no checkpoint");
    assert_eq!(project.run("cat small grows; tail -n 1 large"), "1\n1\n200");
}

#[test]
fn files_past_the_total_are_not_taken_for_new_when_room_is_made() {
    let mut project = Project::new("for n in 1 2 3 4; do echo 123456789 > $n; done");
    project.checkpoints.limits.total_bytes = 25;
    let recording = project.begin();
    assert_eq!(recording.not_covered()[0].matches("limits").count(), 2);
    project.run(": > new");
    assert_eq!(changed(&finish(recording)), ["new"]);
}

#[test]
fn fifos_and_links_in_place_of_files_that_are_read_block_nothing() {
    let project = Project::repository("echo '*' > ../rules; mkdir out; echo out > .gitignore");
    let original = project.picture();
    let fifos = ".git/index .git/config .git/HEAD .git/info/exclude a ../profile/settings.json";
    let receipt = project
        .session(&format!("rm -f {fifos}; mkfifo {fifos} pipe; ln -s ../../rules src/.gitignore"));
    assert_eq!(changed(&receipt), ["a", "pipe", "src/.gitignore"]);
    project.undo();
    assert_eq!(project.picture(), original);
}
