//! Keeps git inside from committing the tracked files that the session does not see.
//!
//! A hidden file is empty there, and a hidden or private folder lacks the host's files. So their
//! entries are marked in the copy's index, and in no other.

use std::borrow::Borrow;
use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::git_copy::meeting::{Checkout, Meeting, Stage};
use crate::workspace::git_index::{ASSUME_UNCHANGED, SKIP_WORKTREE, Staged};

/// One for each of an entry's flags. The second keeps git from writing the file, but a sparse
/// checkout takes that one off any file that is present.
const MARKS: [u16; 2] = [ASSUME_UNCHANGED, SKIP_WORKTREE];

/// Each path is relative to the checkout.
pub struct UnseenPaths {
    /// What the copy's index had marks for at the last meeting.
    earlier: BTreeSet<PathBuf>,
    pub wanted: BTreeSet<PathBuf>,
}

impl UnseenPaths {
    pub fn of(meeting: &Meeting, checkout: &Checkout) -> Self {
        let earlier = meeting.record.unseen.get(&checkout.folder).cloned().unwrap_or_default();
        let mut wanted = BTreeSet::new();
        if let Some(root) = &checkout.root {
            let inside = meeting.bounds.guard.unseen.iter().flat_map(|it| it.strip_prefix(root));
            // The record is JSON, which has no other paths.
            wanted.extend(inside.filter(|path| path.to_str().is_some()).map(Path::to_owned));
        }
        // Another session on this copy may hide more.
        if !(meeting.stage == Stage::Opening && meeting.is_idle) {
            wanted.extend(earlier.iter().cloned());
        }
        Self { earlier, wanted }
    }

    pub fn has_changed(&self) -> bool {
        self.earlier != self.wanted
    }

    /// Takes the marks off the copy's entries, but for those that the user has set too. Gives
    /// whether the copy's index must be written again to have the right ones.
    pub fn unmark(&self, own: &mut [Staged], users: &[Staged]) -> bool {
        let (wanted, mut is_stale) = (places(own, &self.wanted), false);
        for place in &wanted | &places(own, &self.earlier) {
            let entry = &mut own[place];
            let found = users.binary_search_by(|other| other.path.cmp(&entry.path));
            let users_marks = found.map_or([0, 0], |found| marks_of(&users[found]));
            is_stale |=
                marks_of(entry) != if wanted.contains(&place) { MARKS } else { users_marks };
            set_marks(entry, users_marks);
        }
        is_stale
    }

    /// `None` if no entry needs a mark.
    pub fn marked(&self, entries: &[&Staged]) -> Option<Vec<Staged>> {
        let wanted = places(entries, &self.wanted);
        if wanted.is_empty() {
            return None;
        }
        let mut marked = Vec::from_iter(entries.iter().copied().cloned());
        for place in wanted {
            set_marks(&mut marked[place], MARKS);
        }
        Some(marked)
    }
}

fn marks_of(entry: &Staged) -> [u16; 2] {
    [0, 1].map(|half| entry.flags[half] & MARKS[half])
}

fn set_marks(entry: &mut Staged, marks: [u16; 2]) {
    entry.flags = [0, 1].map(|half| (entry.flags[half] & !MARKS[half]) | marks[half]);
}

/// Of the entries at or below these paths. The sides of a conflict take no mark.
fn places(entries: &[impl Borrow<Staged>], paths: &BTreeSet<PathBuf>) -> BTreeSet<usize> {
    let mut found = BTreeSet::new();
    for path in paths {
        let start = path.as_os_str().as_bytes();
        let first = entries.partition_point(|entry| entry.borrow().path.as_slice() < start);
        for (place, entry) in (first..).zip(entries[first..].iter().map(Borrow::borrow)) {
            if !entry.path.starts_with(start) {
                break;
            }
            if entry.stage() == 0 && entry.as_path().starts_with(path) {
                found.insert(place);
            }
        }
    }
    found
}
