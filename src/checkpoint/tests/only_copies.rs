//! Data that no checkpoint holds survives an undo, whatever a session renamed it to.

use super::*;

/// Its data is past the limits, so none of it is kept.
fn project() -> Project {
    let mut project = within_limits();
    project.checkpoints.limits.data_entries = 0;
    project
}

fn within_limits() -> Project {
    let mut project = Project::repository(
        "printf '/data\\n/big.db\\nnode_modules\\n' > .gitignore; mkdir data node_modules
         echo precious > data/x; echo one > data/same; git init -q data/inner; yes | head -c 1100000 > big.db",
    );
    project.settle();
    project
}

#[test]
fn a_renamed_folder_stays_whole_and_the_rest_is_reverted() {
    for force in [false, true] {
        let project = project();
        let data = picture(&project.root.join("data"));
        project.session("mv data data2; mv big.db big.bin; echo new > new; echo 2 > a");
        let shown = project.undo_with(&[], force);
        for (new, old) in [("data2", "data"), ("big.bin", "big.db")] {
            let line =
                format!("leave   {new} (may be the only copy of {old}, which was not recorded");
            assert_shows(&shown, &line);
        }
        assert_eq!(picture(&project.root.join("data2")), data);
        assert_eq!(project.run("cat a; ls"), "one\na\nbig.bin\ndata2\nnode_modules\nsrc");
    }
}

#[test]
fn data_stays_however_it_was_moved() {
    for (session, survivor) in [
        ("mv data/x x", "cat x"),
        ("mv data/x x; echo >> x", "cat x"),
        ("mv data/x a", "cat a"),
        ("mv data data2; mkdir data", "cat data2/x"),
        ("rm a; mv data a", "cat a/x"),
        ("cp -r data copy; rm -r data", "git -C copy/inner status -s; cat copy/x"),
        ("tar cf data.tar data; rm -r data", "tar xOf data.tar data/x"),
        ("mv data/inner data/x src", "test -f src/inner/.git/HEAD; cat src/x"),
    ] {
        for force in [false, true] {
            let project = project();
            project.session(session);
            assert!(project.undo_with(&[], force).contains("may be the only copy"), "{session}");
            assert_eq!(project.run(survivor), "precious", "{session}");

            // With a copy or a link, it may be back at its old path instead.
            for data_bytes in [project.checkpoints.limits.data_bytes, 0] {
                let mut project = within_limits();
                project.checkpoints.limits.data_bytes = data_bytes;
                project.session(session);
                project.undo_with(&[], force);
                let found = project.run(&format!("cat data/x || {{ {survivor}; }}"));
                assert_eq!(found, "precious", "{session}");
            }
        }
    }
}

#[test]
fn ordinary_work_is_not_taken_for_data() {
    for session in [
        "mv src lib; echo more >> lib/b; echo more >> a",
        "rm -r node_modules; echo new > new",
        "cp -p data/x copy; ln data/x link",
        "cp -p data/x a",
        "rm -r data; echo run > .envrc",
    ] {
        for project in [project(), within_limits()] {
            project.session(session);
            assert!(!project.undo().contains("only copy"), "{session}");
            assert_eq!(project.run("git status -s"), "?? .gitignore", "{session}");
        }
    }
}

#[test]
fn force_with_its_path_removes_it() {
    let project = project();
    project.session("mv big.db big.bin");
    assert_eq!(project.undo_with(&["big.bin"], true), "  delete  big.bin\n");
}

#[test]
fn a_linked_file_that_was_moved_out_keeps_its_last_name() {
    let mut project = within_limits();
    project.run("truncate -s 101M data/model.bin");
    project.settle();
    project.session("mv data/model.bin model.bin; echo 2 > a");
    assert_shows(&project.undo_with(&[], true), "leave   model.bin (may be the only copy");
    assert!(project.root.join("model.bin").exists());
}

#[test]
fn what_was_added_to_a_folder_before_its_rename_stays() {
    for force in [false, true] {
        let project = within_limits();
        let mut recording = project.begin();
        project.turn(&mut recording, "echo 2 > a");
        project.run("echo mine > data/new.csv");
        project.turn(&mut recording, "mv data data2");
        finish(recording);
        assert_shows(&project.undo_with(&[], force), "leave   data2/new.csv (may be the only copy");
        assert_eq!(project.run("test ! -e data2/x; cat data2/new.csv data/x"), "mine\nprecious");
    }
}
