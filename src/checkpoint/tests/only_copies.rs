//! Data that no checkpoint holds survives an undo, whatever a session renamed it to.

use super::*;

/// Its data is past the limits, so none of it is kept.
fn project() -> Project {
    let mut project = Project::repository(
        "printf '/data\\n/big.db\\nnode_modules\\n' > .gitignore; mkdir data node_modules
         echo precious > data/x; echo one > data/same; git init -q data/inner; yes | head -c 1100000 > big.db",
    );
    project.checkpoints.limits.data_entries = 0;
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
        let project = project();
        project.session(session);
        assert!(!project.undo().contains("only copy"), "{session}");
        assert_eq!(project.run("git status -s"), "?? .gitignore", "{session}");
    }
}

#[test]
fn force_with_its_path_removes_it() {
    let project = project();
    project.session("mv big.db big.bin");
    assert_eq!(project.undo_with(&["big.bin"], true), "  delete  big.bin\n");
}
