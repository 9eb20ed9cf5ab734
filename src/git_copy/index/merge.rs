//! Merges two indexes path by path. Nothing here reads or writes.

use crate::git_copy::objects::{GITLINK, TREE, is_safe_name};
use crate::workspace::git_index::{SKIP_WORKTREE, Staged};

pub const INTENT_TO_ADD: u16 = 0x2000;

/// The entries of one path: one, or the sides of a conflict.
#[derive(Clone, Copy)]
pub struct PathSides<'a> {
    pub before: &'a [Staged],
    pub host: &'a [Staged],
    pub own: &'a [Staged],
}

impl PathSides<'_> {
    /// Where both sides changed it, the host's stays. The file itself is shared, so nothing is lost.
    pub fn is_sessions_change(&self) -> bool {
        self.own != self.before && self.host == self.before
    }
}

/// Each index must be in git's order.
pub fn by_path<'a>(mut indexes: [&'a [Staged]; 3]) -> impl Iterator<Item = PathSides<'a>> {
    std::iter::from_fn(move || {
        let path = indexes.iter().filter_map(|rest| Some(&rest.first()?.path)).min()?;
        let [before, host, own] = indexes.each_mut().map(|rest| {
            let (same, later) =
                rest.split_at(rest.iter().take_while(|it| it.path == *path).count());
            *rest = later;
            same
        });
        Some(PathSides { before, host, own })
    })
}

/// Whether git could have written these in this order.
pub fn is_in_order(entries: &[Staged]) -> bool {
    entries.is_sorted_by(|left, right| {
        left.path < right.path
            || (left.path == right.path && 0 < left.stage() && left.stage() < right.stage())
    })
}

/// Git checks an entry as it stages it, and trusts it from then on, even to write a hook.
pub fn is_sound(entry: &Staged) -> bool {
    let path = match entry.mode {
        0o100_644 | 0o100_755 | 0o120_000 | GITLINK => Some(entry.path.as_slice()),
        TREE if entry.flags[1] & SKIP_WORKTREE != 0 => entry.path.strip_suffix(b"/"),
        _ => None,
    };
    entry.flags[1] & !(SKIP_WORKTREE | INTENT_TO_ADD) == 0
        && path.is_some_and(|path| path.split(|byte| *byte == b'/').all(is_safe_name))
}
