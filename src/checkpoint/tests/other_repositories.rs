//! Reftables and jj. Their files are made by hand, since they are restored unread.

use super::*;

const JJ: &str = "mkdir -p .jj/repo/op_heads/heads .jj/working_copy; echo '/*' > .jj/.gitignore";

/// What any jj command that changes something does.
fn operation(name: &str) -> String {
    format!(
        "rm -f .jj/repo/op_heads/heads/*; : > .jj/repo/op_heads/heads/{name}; echo {name} > .jj/working_copy/checkout"
    )
}

#[test]
fn jjs_folder_goes_back_with_gits() {
    let inner = "git clone -q --bare . .jj/repo/store/git; rm -rf .git";
    for (layout, git) in [(":", "git"), (inner, "git -C .jj/repo/store/git")] {
        let project = Project::repository(&format!("{JJ}; {layout}; {}", operation("one")));
        let original = project.picture();
        let receipt =
            project.session(&format!("echo 2 > a; {git} branch topic; {}", operation("two")));
        assert_eq!(changed(&receipt), ["a"]);
        assert!(receipt.render(false).contains(".jj changed\n"));
        assert!(!project.undo().contains("leave"));
        project.assert_is(&original);
        project.session("find . -mindepth 1 -delete");
        project.undo();
        project.assert_is(&original);
    }
}

#[test]
fn both_stay_once_jj_has_been_used_again() {
    let project = Project::repository(&format!("{JJ}; {}", operation("one")));
    let original = project.picture();
    project.session(&format!("git branch topic; {}", operation("two")));
    project.run(&operation("three"));
    let plan = project.plan(&[], false);
    assert!(
        plan.files.is_empty() && plan.files.render(false).contains("leave   .git (jj's and git's")
    );
    project.undo_with(&[".git"], true);
    project.assert_is(&original);
}

#[test]
fn jjs_settings_are_watched() {
    let receipt = Project::new(JJ).session("echo 'ui.pager = \"x\"' > .jj/repo/config.toml");
    assert_eq!(receipt.host_run[0].describe(), ".jj/repo/config.toml (git config)");
}

#[test]
fn what_a_reftable_keeps_out_of_sight_is_named() {
    let project = Project::repository("mkdir .git/reftable");
    let shown = project.session(": > .git/reftable/1.ref").render(false);
    assert!(shown.contains("reftable: this receipt does not cover its commits and pushes"));
    assert!(project.undo().contains("a reftable goes back whole"));

    let project = Project::linked();
    project.run("cd ../main/.git; mkdir reftable worktrees/work/reftable");
    project.session("cd ../main/.git; touch reftable/1.ref worktrees/work/reftable/1.ref");
    assert!(project.undo_with(&[], true).contains("not covered: a reftable that worktrees share"));
}
