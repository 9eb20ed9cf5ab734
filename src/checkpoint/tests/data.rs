//! Ignored data that a session deletes or overwrites is named, and an undo brings it back.

use serde_json::json;

use super::*;
use crate::checkpoint::Look;

pub fn project() -> Project {
    let mut project = Project::repository(
        "printf 'data\\nnotes\\n*.sqlite\\nnode_modules\\n' > .gitignore; git add .; git commit -qm rules
         mkdir -p data/deep data/empty src/notes; seq 50 > data/rows.csv; echo y > data/deep/y
         chmod 700 data/deep; chmod 600 data/rows.csv; ln -s rows.csv data/link
         echo my-plan > src/notes/n; seq 200000 > dev.sqlite",
    );
    project.settle();
    project
}

/// Whether any file in the store holds this text.
pub fn is_stored(project: &Project, text: &str) -> bool {
    !project.run(&format!("grep -rl {text} ../store || true")).is_empty()
}

#[test]
fn what_git_clean_deletes_is_named_and_comes_back() {
    let project = project();
    let original = project.picture();
    let receipt = project.session("git clean -qfdx");
    assert_eq!(
        receipt.render(false),
        "Data deleted (undo brings it back): data/ (3 files), dev.sqlite (1 MiB), src/notes/ (1 file)\n\
         Review with `clause diff 1`, revert with `clause undo 1`\n"
    );
    assert_eq!(
        json!(receipt.data_deleted[2]),
        json!({"path": "src/notes/", "files": 1, "bytes": 8})
    );
    let diff = project.diff();
    assert_eq!(diff.receipt.data_deleted, receipt.data_deleted);
    assert!(diff.patch(Look::Exact).is_empty() && diff.receipt.files.is_empty());
    assert_eq!(
        project.undo(),
        "  restore 4 paths in data/\n  restore dev.sqlite\n  restore src/notes/n\n"
    );
    project.assert_is(&original);
}

#[test]
fn an_undo_of_the_undo_goes_both_ways() {
    for session in ["rm -r data dev.sqlite src", "rm data/rows.csv", "rm -r .gitignore data"] {
        let project = project();
        let original = project.picture();
        project.session(session);
        let destroyed = project.picture();
        for expected in [&original, &destroyed, &original] {
            assert!(!project.undo().contains("leave"), "{session}");
            assert_eq!(&project.picture(), expected, "{session}");
        }
    }
}

#[test]
fn an_undo_of_the_undo_leaves_what_was_edited_or_added_since() {
    let project = project();
    project.session("rm -r data");
    project.undo();
    project.run("echo more >> data/rows.csv; echo mine > data/deep/mine");
    assert_shows(&project.undo(), "leave   data/rows.csv (changed since");
    assert_eq!(project.run("find data -type f | sort"), "data/deep/mine\ndata/rows.csv");
}

#[test]
fn single_files_come_back_and_new_ones_stay() {
    let project = project();
    let receipt = project.session("rm data/rows.csv data/deep/y; echo new > data/new");
    assert_shows(&receipt.render(false), "back): data/deep/y, data/rows.csv\n");
    let remark = "(as at the session's start; who deleted it is not known)";
    assert_eq!(
        project.undo_with(&["data/deep"], false),
        format!("  restore data/deep/y {remark}\n")
    );
    assert_eq!(project.undo_of(1, false), format!("  restore data/rows.csv {remark}\n"));
    assert_eq!(project.run("cat data/new data/deep/y; wc -l < data/rows.csv"), "new\ny\n50");
}

#[test]
fn a_folder_with_a_tracked_file_is_covered_too() {
    let project = project();
    project.run(": > data/.gitkeep; git add -f data/.gitkeep");
    let original = project.picture();
    assert_eq!(project.session("rm -r data").not_covered, []);
    project.undo();
    project.assert_is(&original);
}

#[test]
fn what_stands_at_the_path_now_is_replaced_only_if_asked() {
    let project = project();
    project.session("rm -r data");
    project.run("mkdir data; echo mine > data/rows.csv");
    assert_shows(&project.undo(), "leave   data/rows.csv (overwritten data; its path or --force");
    assert_eq!(project.run("cat data/rows.csv data/deep/y"), "mine\ny");
    assert_eq!(project.undo_of(1, true), "  revert  data/rows.csv\n");
    project.undo();
    assert_eq!(project.run("cat data/rows.csv"), "mine");
}

#[test]
fn what_is_overwritten_goes_back_only_by_its_own_path_or_by_force() {
    let project = project();
    let original = project.picture();
    // The size and the modification time of the second stay the same.
    let receipt = project.session(
        "echo oops > dev.sqlite; touch -r data/deep/y ../time; echo z > data/deep/y
         touch -r ../time data/deep/y; touch data/rows.csv",
    );
    assert_eq!(receipt.data_overwritten, ["data/deep/y", "dev.sqlite"]);
    assert!(project.plan(&[], false).files.is_empty());
    assert!(project.plan(&["data"], false).files.is_empty());
    assert_eq!(project.undo_with(&["dev.sqlite"], false), "  revert  dev.sqlite\n");
    assert_eq!(project.undo_of(1, true), "  revert  data/deep/y\n");
    project.assert_is(&original);
    project.undo_of(2, false);
    assert_eq!(project.run("cat dev.sqlite"), "oops");
}

#[test]
fn logs_caches_and_programs_make_no_noise() {
    let project = project();
    project
        .run("mkdir data/cache; echo 1 | tee data/cache/a data/cache/b data/run.log data/lib.so");
    let routine = "echo 2 | tee -a data/cache/a data/run.log data/lib.so; rm data/cache/b";
    assert!(project.session(routine).is_empty());
    project.session("echo 3 | tee -a a data/run.log");
    assert_eq!(project.plan(&[], false).files.render(false), "  revert  a\n");
    assert_eq!(project.undo_with(&["data/run.log"], false), "  revert  data/run.log\n");
    assert_eq!(project.session(": > data/run.log").data_overwritten, ["data/run.log"]);
}

#[test]
fn a_journal_comes_back_only_with_its_database() {
    let project = project();
    project.run("echo old > data/app.db; echo pending > data/app.db-wal");
    project.session("echo new > data/app.db; rm data/app.db-wal");
    assert!(project.plan(&[], false).files.is_empty());
    project.undo_with(&["data/app.db"], false);
    assert_eq!(project.run("cat data/app.db*"), "old\npending");
}

#[test]
fn a_repository_among_the_data_comes_back_only_if_it_was_destroyed() {
    let project = project();
    project.run(&format!("mkdir data/clone; cd data/clone; {REPOSITORY}; git branch build/x"));
    let work = "cd data/clone; git commit -q --allow-empty -m second; git gc -q";
    assert!(project.session(work).is_empty());
    let original = project.picture();
    project.session("rm -rf data/clone/.git");
    project.undo();
    project.assert_is(&original);
}

#[test]
fn what_tools_make_and_what_is_private_or_hidden_stays_out() {
    let mut project = project();
    project.run(
        "printf 'env\\nstuff\\nprivate\\nvault\\nbuild\\n' >> .gitignore
         for folder in node_modules data/node_modules env stuff private vault data/vault \\
             build/deep self/lib data/app/dist; do mkdir -p $folder; echo unwanted > $folder/file; done
         touch env/pyvenv.cfg stuff/CACHEDIR.TAG self/pyvenv.cfg build/kept data/app/.gitignore
         echo '*' > self/.gitignore; git add -f build/kept; mkdir data/target; echo my-label > data/target/1",
    );
    project.checkpoints.scope.skip.push(project.root.join("private"));
    project.checkpoints.hidden = ["vault", "data/vault"].map(|it| project.root.join(it)).into();
    let recording = project.begin();
    assert!(!is_stored(&project, "unwanted") && is_stored(&project, "my-label"));
    project.run("rm -r data/node_modules env");
    let shown = finish(recording).render(false);
    assert_eq!(
        shown,
        "Changed but not covered: data/node_modules (ignored by git), env (ignored by git)\n"
    );
}

#[test]
fn an_ambiguous_name_is_build_output_only_beside_its_project() {
    let project = project();
    project.run(
        "printf 'Library\\nobj\\nbin\\nout\\n.expo\\n' >> .gitignore
         for folder in game/Library app/obj app/bin/deep out .expo data/tool/bin; do
             mkdir -p $folder; echo unwanted > $folder/file; done
         mkdir game/ProjectSettings src/out data/Library
         touch app/App.csproj app/bin/kept package.json data/tool/go.mod; git add -f app/bin/kept
         echo my-results > src/out/1; echo my-books > data/Library/1",
    );
    finish(project.begin());
    assert!(!is_stored(&project, "unwanted"));
    assert!(is_stored(&project, "my-results") && is_stored(&project, "my-books"));
}

#[test]
fn what_an_overlapping_session_may_have_deleted_is_left_unless_forced() {
    let project = project();
    let idle = project.begin();
    project.session("rm -r data/rows.csv src/notes");
    finish(idle);
    let plan = project.plan_of(2, false).files;
    assert!(plan.is_empty());
    assert_shows(&plan.render(false), "leave   data/rows.csv (an overlapping session's");
    project.undo_of(2, true);
    assert_eq!(project.run("wc -l < data/rows.csv; cat src/notes/n"), "50\nmy-plan");
}

#[test]
fn kept_data_is_not_taken_for_an_only_copy() {
    for session in ["mv data data2", "rm -r data; echo new > new", "mv data/rows.csv a"] {
        let project = project();
        let original = project.picture();
        project.session(session);
        assert!(!project.undo().contains("leave"), "{session}");
        project.assert_is(&original);
    }
}

#[test]
fn no_symlink_is_followed_and_no_fifo_is_opened() {
    let project = project();
    project.run("mkdir ../outside; echo foreign > ../outside/y; ln -s ../../outside data/out");
    project.run("mkfifo data/pipe");
    let outside = picture(&project.base.join("outside"));
    project.session(
        "rm -r data/deep data/rows.csv; ln -s ../../outside data/deep; mkfifo data/rows.csv",
    );
    assert!(project.plan(&[], false).files.is_empty());
    let inner = project.plan(&["data/deep/y"], true).files.render(false);
    assert_eq!(inner, "  leave   data/deep/y (something that is kept is in the way)\n");
    project.undo_with(&[], true);
    assert_eq!(project.run("test ! -L data/deep; cat data/deep/y; wc -l < data/rows.csv"), "y\n50");
    assert_eq!(picture(&project.base.join("outside")), outside);
    assert!(!is_stored(&project, "foreign"));
}

#[test]
fn an_undo_that_is_cut_short_goes_on_and_can_be_undone_whole() {
    let project = project();
    let original = project.picture();
    project.session("rm -r data; echo oops > dev.sqlite");
    let destroyed = project.picture();
    project.checkpoints.apply_first(&project.plan(&[], true), 5).unwrap_err();
    project.recover();
    project.undo_with(&[], true);
    project.assert_is(&original);
    project.undo();
    assert_eq!(project.picture(), destroyed);
}

#[test]
fn after_an_undo_the_error_leads_to_the_data_that_it_left() {
    let project = project();
    project.session("echo oops > dev.sqlite; echo new > file");
    project.undo();
    let refused = project.checkpoints.plan_undo(None, &["dev.sqlite".into()], keep(false));
    assert!(refused.err().unwrap().with_hints("\n").contains("`clause undo 1 --`"));
}
