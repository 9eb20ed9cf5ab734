//! Random trees after random edits.

use std::os::unix::fs::symlink;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::checkpoint::{Look, paths};

/// Few, so that edits collide. The last is not UTF-8, which macOS refuses.
const NAMES: [&[u8]; 7] =
    [b"a", b"a.b", b"-rf *", b"new\nline\x1b", "\u{fc}".as_bytes(), b"\\\"", b"\xff\xfe"];
const USABLE_NAMES: usize = if cfg!(target_os = "macos") { 6 } else { 7 };

#[derive(Clone, Debug)]
enum Edit {
    Write(Vec<u8>),
    Folder,
    Link(&'static str),
    Remove,
    Mode(u32),
    KeepSizeAndTime,
}

fn edits() -> impl Strategy<Value = Vec<(PathBuf, Edit)>> {
    let name = prop::sample::select(&NAMES[..USABLE_NAMES]).prop_map(paths::from_bytes);
    let path = prop::collection::vec(name, 1..4).prop_map(PathBuf::from_iter);
    let edit = prop_oneof![
        4 => prop::collection::vec(any::<u8>(), 0..20).prop_map(Edit::Write),
        1 => Just(Edit::Folder),
        2 => prop::sample::select(&["a", "..", "../profile", "missing"][..]).prop_map(Edit::Link),
        2 => Just(Edit::Remove),
        2 => (0..0o100u32).prop_map(|mode| Edit::Mode(0o700 | mode)),
        2 => Just(Edit::KeepSizeAndTime),
    ];
    prop::collection::vec((path, edit), 0..25)
}

fn remove(path: &Path) {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).unwrap(),
        Ok(_) => fs::remove_file(path).unwrap(),
        Err(_) => {}
    }
}

fn perform(root: &Path, edits: &[(PathBuf, Edit)]) {
    for (position, (inner, edit)) in edits.iter().enumerate() {
        let existing = |wanted: fn(&fs::Metadata) -> bool| {
            let all = picture(root).into_keys().skip(1).map(|path| root.join(path));
            let found: Vec<_> =
                all.filter(|path| wanted(&path.symlink_metadata().unwrap())).collect();
            found.get(position * 7 % found.len().max(1)).cloned()
        };
        let cleared = || {
            let mut path = root.to_owned();
            for name in inner {
                if !path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                    remove(&path);
                    fs::create_dir(&path).unwrap();
                }
                path.push(name);
            }
            remove(&path);
            path
        };
        match edit {
            Edit::Write(contents) => fs::write(cleared(), contents).unwrap(),
            Edit::Folder => fs::create_dir(cleared()).unwrap(),
            Edit::Link(target) => symlink(target, cleared()).unwrap(),
            Edit::Remove => existing(|_| true).iter().for_each(|path| remove(path)),
            Edit::Mode(mode) => {
                if let Some(path) = existing(|found| !found.is_symlink()) {
                    fs::set_permissions(path, fs::Permissions::from_mode(*mode)).unwrap();
                }
            }
            Edit::KeepSizeAndTime => {
                if let Some(path) = existing(fs::Metadata::is_file) {
                    let modified = path.metadata().unwrap().modified().unwrap();
                    let flipped: Vec<u8> =
                        fs::read(&path).unwrap().iter().map(|byte| !byte).collect();
                    fs::write(&path, flipped).unwrap();
                    fs::File::open(&path).unwrap().set_modified(modified).unwrap();
                }
            }
        }
    }
}

fn lines() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(&["a\n", "b\n", "c\n", "\n", "a"][..]), 0..40)
        .prop_map(|lines| lines.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn undo_restores_the_tree_and_can_be_undone(setup in edits(), session in edits(), cached: bool, crash in 0..40usize) {
        let mut project = Project::new("");
        perform(&project.root, &setup);
        if cached {
            project.settle();
        }
        let original = project.picture();
        let recording = project.begin();
        perform(&project.root, &session);
        let receipt = finish(recording);
        let edited = project.picture();
        prop_assert_eq!(receipt.is_empty(), edited == original);
        prop_assert!(!receipt.render(false).contains('\x1b'));
        if edited != original {
            let plan = project.plan(&[], false);
            prop_assert!(!plan.files.render(false).contains('\x1b'));
            if project.checkpoints.apply_first(&plan, crash).is_err() {
                project.recover();
                project.undo();
            }
            prop_assert_eq!(project.picture(), original);
            project.undo();
            prop_assert_eq!(project.picture(), edited);
            prop_assert_eq!(picture(&project.base.join("profile")).len(), 1);
        }
    }

    #[test]
    fn a_rewind_reaches_its_turn_or_keeps_each_edit_and_is_taken_back_whole(
        setup in edits(),
        rounds in prop::collection::vec((edits(), edits()), 1..4),
        target in 0..4u32,
        keep in prop::sample::select(&[Keep::Nothing, Keep::All][..]),
    ) {
        let project = Project::new("");
        perform(&project.root, &setup);
        let (mut recording, mut pictures) = (project.begin(), vec![project.picture()]);
        for (turn, between) in &rounds {
            project.turn_doing(&mut recording, "", || perform(&project.root, turn));
            pictures.push(project.picture());
            perform(&project.root, &between[..between.len() / 4]);
        }
        let (last, latest) = (rounds.len() as u32, project.picture());
        let target = target.min(last);
        let shown = project.rewind(&mut recording, target, keep);
        let rewound = project.picture();
        if keep == Keep::Nothing {
            prop_assert_eq!(&rewound, &pictures[target as usize], "{}", shown);
        } else {
            // What the user wrote last is still there.
            for (path, (mode, contents)) in &latest {
                let is_users = pictures.iter().all(|old| old.get(path).is_none_or(|old| old.1 != *contents));
                if is_users && mode & 0o170000 != 0o040000 {
                    prop_assert_eq!(rewound.get(path).map(|it| &it.1), Some(contents), "{:?}\n{}", path, shown);
                }
            }
        }
        let back = project.checkpoints.turns(crate::checkpoint::WhichSession::Running).unwrap().len();
        let shown = project.rewind(&mut recording, back as u32, Keep::All);
        prop_assert_eq!(project.picture(), latest, "{}", shown);
    }

    #[test]
    fn git_applies_any_text_diff(before in lines(), after in lines()) {
        prop_assume!(before != after);
        let project = Project::new("");
        let file = project.root.join("file");
        fs::write(&file, &before).unwrap();
        let recording = project.begin();
        fs::write(&file, &after).unwrap();
        finish(recording);
        fs::write(project.base.join("patch"), project.diff().patch(Look::Exact)).unwrap();
        project.run("git apply -R ../patch");
        prop_assert_eq!(fs::read_to_string(&file).unwrap(), before);
    }
}
