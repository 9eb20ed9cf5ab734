//! Compares a source tree and a copy of it with what the source held when the two last met.
//!
//! Each use brings its own fingerprints and does its own writing. The guest has this file too, so
//! it uses nothing else of the crate.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Each relative path and its fingerprint. A folder comes before what it holds.
pub type Listing = BTreeMap<PathBuf, String>;

/// The fingerprint of every folder. It says nothing of what the folder holds.
pub const FOLDER: &str = "folder";

/// Where the uses differ.
#[derive(Clone, Copy)]
pub struct SyncPolicy {
    /// What was removed from the copy comes again, though the source's has not changed.
    pub restores: bool,
    /// What the source has dropped goes from the copy too, unless it was changed there.
    pub removes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SyncStep {
    /// The source has nothing new.
    Keep,
    /// Both have the same already.
    Alike,
    /// The copy takes the source's, and loses nothing by it.
    Copy,
    /// The copy takes the source's, but has something of its own there to save first.
    Conflict,
    Remove,
}

impl SyncPolicy {
    /// For one path. `own` gives the copy's fingerprint, and is called only if that matters.
    pub fn step(
        self,
        before: Option<&str>,
        source: Option<&str>,
        own: impl FnOnce() -> Option<String>,
    ) -> SyncStep {
        let Some(source) = source else {
            let goes = self.removes && before.is_some() && own().as_deref() == before;
            return if goes { SyncStep::Remove } else { SyncStep::Keep };
        };
        // What lies in a folder may be new, and needs the folder in its place.
        let is_old = before == Some(source) && source != FOLDER;
        if is_old && !self.restores {
            return SyncStep::Keep;
        }
        match own().as_deref() {
            None => SyncStep::Copy,
            Some(own) if own == source => SyncStep::Alike,
            Some(_) if is_old => SyncStep::Keep,
            Some(own) if before == Some(own) && own != FOLDER => SyncStep::Copy,
            Some(_) => SyncStep::Conflict,
        }
    }

    /// For whole trees. Each step must be done before the next is taken, since `own` looks at the
    /// copy as it is then. It gets a path, and the fingerprints that could be expected there.
    pub fn steps<'a>(
        self,
        before: &'a Listing,
        source: &'a Listing,
        own: impl Fn(&Path, &[&str]) -> Option<String>,
    ) -> impl Iterator<Item = (&'a Path, SyncStep)> {
        // A folder can go only after what it holds.
        let dropped = before.keys().rev().filter(|path| !source.contains_key(*path));
        dropped.chain(source.keys()).map(move |path| {
            let sides = [before, source].map(|side| side.get(path).map(String::as_str));
            let expected: Vec<_> = sides.into_iter().flatten().collect();
            (path.as_path(), self.step(sides[0], sides[1], || own(path, &expected)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::SyncStep::*;
    use super::*;

    #[test]
    fn the_sources_changes_win_and_the_copys_own_are_never_lost() {
        let policies = [true, false].map(|on| SyncPolicy { restores: on, removes: on });
        for (sides, expected) in [
            ("- a -", [Copy, Copy]),
            ("- a a", [Alike, Alike]),
            ("- a b", [Conflict, Conflict]),
            ("a a -", [Copy, Keep]),
            ("a a b", [Keep, Keep]),
            ("a b a", [Copy, Copy]),
            ("a b c", [Conflict, Conflict]),
            ("a - a", [Remove, Keep]),
            ("a - b", [Keep, Keep]),
            ("folder folder a", [Conflict, Conflict]),
            ("folder a folder", [Conflict, Conflict]),
        ] {
            let side = |at| sides.split(' ').nth(at).filter(|print| *print != "-");
            let step =
                |policy: SyncPolicy| policy.step(side(0), side(1), || side(2).map(Into::into));
            assert_eq!(policies.map(step), expected, "{sides}");
        }
    }
}
