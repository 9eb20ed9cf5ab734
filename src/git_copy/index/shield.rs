//! Keeps the host's git out of the submodules whose `.git` a session can write.
//!
//! `git status` enters every submodule that the index lists, unless the entry is marked "assume
//! unchanged". Other commands enter those too, unless they are told not to. One file of settings,
//! which the repository's own include while it exists, tells them so and lists clause's marks.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};

use crate::error::Result;
use crate::files::nearly_real;
use crate::git_config::{self, Setting};
use crate::git_copy::meeting::{Checkout, Meeting, Stage};
use crate::git_copy::objects::{GITLINK, Gitlinks};
use crate::git_copy::settings::{self, MAX_BYTES, SHIELD};
use crate::workspace::git_index::{ASSUME_UNCHANGED, Staged};

const MARKED: &str = "clause.marked";
const HELD: &str = "clause.held";
const NO_ENTERING: [(&str, &str); 5] = [
    ("diff.submodule", "short"),
    ("fetch.recurseSubmodules", "false"),
    ("push.recurseSubmodules", "no"),
    ("status.submoduleSummary", "false"),
    ("submodule.recurse", "false"),
];

/// Each name in it is a checkout's folder and an encoded path.
pub struct Shield {
    marked: BTreeSet<String>,
    /// These entries are as HEAD has them, whatever is staged. Otherwise `git stash`, `git reset` or
    /// a commit of named files would make them anew from HEAD, without their marks.
    held: BTreeSet<String>,
}

impl Shield {
    pub fn read(meeting: &Meeting) -> Result<Self> {
        let text = meeting.host.text(SHIELD, MAX_BYTES)?.unwrap_or_default();
        let settings = git_config::parse(&text).unwrap_or_default();
        let values = |key: &str| {
            settings.iter().filter(|it| it.key == key).map(|it| it.value.clone()).collect()
        };
        Ok(Self { marked: values(MARKED), held: values(HELD) })
    }

    /// The host's entries as they would be without the shield. `before` is what was staged at the
    /// last meeting.
    pub fn unmark<'a>(
        &self,
        checkout: &Checkout,
        on_host: &'a [Staged],
        before: Option<&[Staged]>,
    ) -> Cow<'a, [Staged]> {
        if self.marked.is_empty() && self.held.is_empty() {
            return Cow::Borrowed(on_host);
        }
        let (mut entries, mut held) = (on_host.to_vec(), Vec::new());
        for entry in entries.iter_mut().filter(|entry| entry.mode == GITLINK && is_marked(entry)) {
            let name = name_of(checkout, &entry.path);
            if self.marked.contains(&name) {
                entry.flags[0] &= !ASSUME_UNCHANGED;
            }
            if self.held.contains(&name) {
                held.push(entry.path.clone());
            }
        }
        if let Some(before) = before.filter(|_| !held.is_empty()) {
            let held = BTreeSet::from_iter(held);
            let staged = before.iter().filter(|entry| collides(&held, entry)).cloned();
            replace(&mut entries, &held, staged.collect());
        }
        Cow::Owned(entries)
    }

    /// Marks entries for the host. False if git is in the way; they must then not be written.
    pub fn mark(
        &mut self,
        meeting: &Meeting,
        checkout: &Checkout,
        entries: &mut Vec<Staged>,
        committed: &Gitlinks,
    ) -> Result<bool> {
        let mut standing_in = Vec::new();
        for (path, object) in committed {
            if !self.is_exposed(meeting, checkout, path) {
                continue;
            }
            let entry = Staged {
                path: path.clone(),
                mode: GITLINK,
                object: *object,
                flags: [0, 0],
                stat: Default::default(),
            };
            let staged = entries.get(entries.partition_point(|other| other.path < *path));
            if !staged
                .is_some_and(|it| Staged { flags: [it.stage() << 12, 0], ..it.clone() } == entry)
            {
                self.held.insert(name_of(checkout, path));
                standing_in.push(entry);
            }
        }
        if !standing_in.is_empty() {
            replace(
                entries,
                &standing_in.iter().map(|entry| entry.path.clone()).collect(),
                standing_in,
            );
        }

        let mut is_needed = false;
        for entry in entries.iter_mut().filter(|entry| entry.mode == GITLINK) {
            if self.is_exposed(meeting, checkout, &entry.path) {
                if !is_marked(entry) {
                    entry.flags[0] |= ASSUME_UNCHANGED;
                    self.marked.insert(name_of(checkout, &entry.path));
                }
                is_needed = true;
            }
        }
        if is_needed { self.raise(meeting) } else { Ok(true) }
    }

    fn is_exposed(&self, meeting: &Meeting, checkout: &Checkout, path: &[u8]) -> bool {
        let Some(root) = &checkout.root else { return meeting.stage != Stage::Leaving };
        let submodule = root.join(OsStr::from_bytes(path));
        if meeting.stage == Stage::Leaving {
            // A link leads where nothing was made harmless.
            return nearly_real(&submodule) != submodule;
        }
        let pointer = submodule.join(".git");
        // Another session may have marked it.
        self.marked.contains(&name_of(checkout, path))
            || (meeting.bounds.reaches(&pointer) && !meeting.bounds.is_pinned(&pointer))
    }

    fn raise(&self, meeting: &Meeting) -> Result<bool> {
        let mut all = Vec::from(NO_ENTERING.map(|(key, value)| Setting::new(key, value)));
        all.extend(self.marked.iter().map(|name| Setting::new(MARKED, name)));
        all.extend(self.held.iter().map(|name| Setting::new(HELD, name)));
        let text = format!(
            "# This file goes when the last clause session here ends.\n{}",
            git_config::write(&all)
        );
        if meeting.host.text(SHIELD, MAX_BYTES)?.as_ref() != Some(&text) {
            meeting.host.write(SHIELD, text)?;
        }
        settings::include_shield(meeting.host, true)
    }

    /// After the last session. `done` has the submodules in each index that has been written.
    pub fn lower(mut self, meeting: &Meeting, done: &[(&Checkout, Vec<Staged>)]) -> Result<()> {
        for (checkout, entries) in done {
            let still_marked = entries.iter().filter(|entry| is_marked(entry));
            let still_marked =
                BTreeSet::from_iter(still_marked.map(|it| name_of(checkout, &it.path)));
            let start = name_of(checkout, b"");
            self.marked.retain(|name| !name.starts_with(&start) || still_marked.contains(name));
        }
        let has_index = |name: &String| {
            name.split_once(':')
                .is_some_and(|(folder, _)| meeting.host.has(&format!("{folder}index")))
        };
        self.marked.retain(has_index);
        self.held.retain(|name| self.marked.contains(name));
        if !self.marked.is_empty() {
            self.raise(meeting)?;
        } else if meeting.host.has(SHIELD) && settings::include_shield(meeting.host, false)? {
            meeting.host.remove(SHIELD)?;
        }
        Ok(())
    }
}

fn is_marked(entry: &Staged) -> bool {
    entry.flags[0] & ASSUME_UNCHANGED != 0
}

fn name_of(checkout: &Checkout, path: &[u8]) -> String {
    format!("{}:{}", checkout.folder, percent_encode(path, NON_ALPHANUMERIC))
}

/// Whether an index cannot have both this entry and a submodule at one of these paths.
fn collides(paths: &BTreeSet<Vec<u8>>, entry: &Staged) -> bool {
    let path = entry.path.strip_suffix(b"/").unwrap_or(&entry.path);
    let as_folder = [path, b"/"].concat();
    memchr::memchr_iter(b'/', &as_folder).any(|end| paths.contains(&as_folder[..end]))
        || paths.range(as_folder.clone()..).next().is_some_and(|it| it.starts_with(&as_folder))
}

fn replace(entries: &mut Vec<Staged>, paths: &BTreeSet<Vec<u8>>, others: Vec<Staged>) {
    entries.retain(|entry| !collides(paths, entry));
    entries.extend(others);
    entries.sort_by(|left, right| (&left.path, left.stage()).cmp(&(&right.path, right.stage())));
}
