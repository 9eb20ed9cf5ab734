//! An undo never mixes the files of two versions of a database.

use super::data::project;
use super::*;

#[test]
fn a_newer_journal_goes_with_its_database_and_can_come_back() {
    for database in ["dev.sqlite", "data/app.db"] {
        let project = project();
        project.run("echo old > data/app.db");
        let original = project.picture();
        project.session(&format!("echo new | tee {database} {database}-wal"));
        project.run(&format!("echo later > {database}-journal"));
        let changed = project.picture();
        assert!(project.plan(&[], false).files.is_empty(), "{database}");
        project.undo_with(&[database], false);
        project.assert_is(&original);
        project.undo();
        assert_eq!(project.picture(), changed);
    }
}

#[test]
fn a_journal_from_the_launch_is_there_again_with_its_database() {
    for session in ["echo new > dev.sqlite; rm dev.sqlite-wal", "echo new > data/app.db"] {
        let project = project();
        project.run("echo old | tee dev.sqlite-wal data/app.db data/app.db-wal");
        let original = project.picture();
        project.session(session);
        assert!(project.plan(&[], false).files.is_empty(), "{session}");
        project.undo_with(&[], true);
        project.assert_is(&original);
    }
}

#[test]
fn a_rewind_restores_no_database_beside_a_newer_journal() {
    let project = project();
    let mut recording = project.begin();
    project.turn(&mut recording, "rm dev.sqlite; echo new > dev.sqlite-wal");
    let shown = project.rewind(&mut recording, 0, Keep::Harmless);
    assert_shows(&shown, "leave   dev.sqlite (its journal belongs to another version");
    assert!(!project.root.join("dev.sqlite").exists());
}

#[test]
fn what_a_store_or_a_cache_deleted_returns_only_if_asked() {
    for (beside, deleted) in [
        ("CURRENT MANIFEST-01", "05.ldb"),
        ("PG_VERSION", "pg_wal/01"),
        ("WiredTiger", "index-1.wt"),
        ("store-wal", "segment"),
        ("store", "store.wal"),
        ("other", "postmaster.pid"),
        ("other", "cache/entry"),
    ] {
        let path = format!("data/db/{deleted}");
        for (named, force) in [(&[path.as_str()][..], false), (&[], true)] {
            let project = project();
            project.run(&format!(
                "mkdir -p data/db/pg_wal data/db/cache; cd data/db; touch {beside} {deleted}"
            ));
            let receipt = project.session(&format!("rm {path} data/rows.csv"));
            assert_shows(&receipt.render(false), "back): data/rows.csv\n");
            assert_shows(&project.undo(), &format!("leave   {path} (a database or cache may"));
            assert!(
                !project.root.join(&path).exists() && project.root.join("data/rows.csv").exists()
            );
            let named = Vec::from_iter(named.iter().map(PathBuf::from));
            project.apply(&project.checkpoints.plan_undo(Some(1), &named, keep(force)).unwrap());
            assert!(project.root.join(&path).exists(), "{path}");
        }
    }
}

#[test]
fn a_store_that_was_deleted_whole_returns_unless_a_new_one_stands_there() {
    let project = project();
    project.run("mkdir -p data/db/base; touch data/db/PG_VERSION data/db/base/1");
    let original = project.picture();
    for session in ["rm -r data/db", "rm -r data/db/*"] {
        project.session(session);
        project.undo();
        project.assert_is(&original);
    }
    project.session("rm -r data/db");
    project.run("mkdir data/db; touch data/db/PG_VERSION");
    assert!(project.plan(&[], false).files.is_empty());
}

#[test]
fn a_journal_that_is_left_is_named() {
    let project = project();
    project.run("touch data/x.duckdb data/x.duckdb.wal");
    project.session("echo new > data/x.duckdb; rm data/x.duckdb.wal");
    let plan = project.plan(&[], false).files;
    assert!(plan.is_empty());
    assert_shows(&plan.render(false), "leave   data/x.duckdb.wal (a journal comes back only with");
}

#[test]
fn a_small_database_stays_beside_a_journal_that_stays() {
    let project = project();
    project.run("echo old > dev.sqlite");
    project.session("echo new > dev.sqlite");
    project.run("echo later | tee dev.sqlite-wal dev.sqlite-shm");
    let plan = project.plan(&[], false).files;
    assert!(plan.is_empty());
    assert_shows(&plan.render(false), "leave   dev.sqlite (its journal belongs to another version");
    project.run(": > dev.sqlite-wal");
    project.undo();
    assert_eq!(project.run("cat dev.sqlite"), "old");
}

#[test]
fn an_undo_is_not_undone_beneath_a_newer_journal() {
    let project = project();
    project.run("echo old > data/app.db");
    project.session("echo new > data/app.db");
    project.undo_with(&["data/app.db"], false);
    project.run("echo later > data/app.db-wal");
    let plan = project.plan(&[], false).files;
    assert!(plan.is_empty());
    assert_shows(&plan.render(false), "leave   data/app.db (its journal belongs to another");
}
