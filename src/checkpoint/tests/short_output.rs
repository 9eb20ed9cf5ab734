//! Receipts and plans stay short enough to be read.

use super::*;

#[test]
fn an_ordinary_sessions_receipt_fits_in_ten_lines() {
    let project =
        Project::repository("git init -q --bare ../remote; git remote add origin ../remote");
    let recording = project.begin();
    project.run(
        "mkdir -p .husky/_ .venv/bin; for n in $(seq 16); do echo x > .husky/_/$n; done; echo x > .husky/pre-commit
         echo '*' > .venv/.gitignore; : > .venv/pyvenv.cfg; ln -s /usr/lib .venv/lib64
         for n in $(seq 7); do echo $n > a; git commit -qam $n; done; git push -qu origin main",
    );
    let extras = blocked("example.com");
    let receipt = recording.finish(&extras, |_| {});
    let shown = receipt.render(false);
    assert!(shown.lines().count() <= 10, "{shown}");
    assert!(shown.ends_with("them:\n  .husky/ (git hook: 17 files)\n"), "{shown}");
    assert_eq!((receipt.host_run.len(), receipt.commits.len(), receipt.files.len()), (17, 7, 18));
    let stat = project.diff().stat(false);
    assert_eq!(stat.matches("(git hook)").count(), 17);
    let plan = project.undo();
    assert!(plan.contains("  delete  17 paths in .husky/\n"), "{plan}");
    assert_eq!(plan.matches(".venv").count(), 1, "{plan}");
}

#[test]
fn a_folder_that_ignores_itself_cannot_hide_what_the_host_may_run() {
    let receipt = Project::new("").session("mkdir new; echo '*' > new/.gitignore; : > new/.envrc");
    assert_eq!(receipt.host_run[0].path, "new/.envrc");
}

#[test]
fn the_global_ignore_file_counts_below_a_repositorys_own_rules() {
    let mut project = Project::new("git init -q; echo '!kept/' > .gitignore");
    project.checkpoints.global_ignore = ".idea/\nkept/\n".into();
    assert_eq!(
        changed(&project.session("mkdir .idea2 kept .idea; touch .idea2/a kept/a .idea/a")),
        [".idea2/a", "kept/a"]
    );
}

#[test]
fn a_plan_groups_what_it_leaves() {
    let project =
        Project::new("git init -q; echo __pycache__ > .gitignore; mkdir -p src/deep $(seq 136)");
    project.session(
        "for n in $(seq 136); do mkdir $n/__pycache__; done; touch a $(seq -f src/deep/%g 9)",
    );
    project.run("echo later | tee src/deep/*");
    assert_eq!(
        project.undo(),
        "  delete  a\n  leave   9 paths in src/deep/ (changed since; --force reverts it)\n  \
         leave   1/__pycache__, 10/__pycache__, 100/__pycache__, and 133 more (not in the checkpoint: ignored by git)\n"
    );
}
