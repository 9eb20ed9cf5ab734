//! Keeps the host's git out of the submodules whose `.git` a session can write.
//!
//! `git status` enters every submodule that the index lists, unless the entry is marked "assume
//! unchanged". `git fetch` enters those too, unless it is told not to. One file of settings, which
//! the repository's own include while it exists, tells it so and lists the marks that are clause's.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};

use crate::error::Result;
use crate::files::nearly_real;
use crate::git_config::{self, Setting};
use crate::git_copy::meeting::{Checkout, Meeting, Stage};
use crate::git_copy::objects::GITLINK;
use crate::git_copy::settings::{self, MAX_BYTES, SHIELD};
use crate::workspace::git_index::Staged;

const ASSUME_UNCHANGED: u16 = 0x8000;
const MARKED: &str = "clause.marked";

pub struct Shield {
    /// Each is a checkout's folder and an encoded path.
    marked: BTreeSet<String>,
}

impl Shield {
    pub fn read(meeting: &Meeting) -> Result<Self> {
        let text = meeting.host.text(SHIELD, MAX_BYTES)?.unwrap_or_default();
        let settings = git_config::parse(&text).unwrap_or_default().into_iter();
        Ok(Self { marked: settings.filter(|it| it.key == MARKED).map(|it| it.value).collect() })
    }

    /// Takes clause's marks off the host's entries.
    pub fn unmark(&self, checkout: &Checkout, entries: &mut [Staged]) {
        for entry in entries.iter_mut().filter(|entry| entry.mode == GITLINK) {
            if self.marked.contains(&name_of(checkout, entry)) {
                entry.flags[0] &= !ASSUME_UNCHANGED;
            }
        }
    }

    /// Marks entries for the host. False if git is in the way; they must then not be written.
    pub fn mark(
        &mut self,
        meeting: &Meeting,
        checkout: &Checkout,
        entries: &mut [Staged],
    ) -> Result<bool> {
        let mut is_needed = false;
        for entry in entries.iter_mut().filter(|entry| entry.mode == GITLINK) {
            let name = name_of(checkout, entry);
            let path = checkout.root.as_ref().map(|root| root.join(OsStr::from_bytes(&entry.path)));
            let is_exposed = match (meeting.stage, &path) {
                // A link leads where nothing was made harmless.
                (Stage::Leaving, Some(path)) => nearly_real(path) != *path,
                (Stage::Leaving, None) => false,
                // Another session may have marked it.
                _ => {
                    self.marked.contains(&name)
                        || !path.as_deref().is_some_and(|it| is_safe(meeting, it))
                }
            };
            if is_exposed && entry.flags[0] & ASSUME_UNCHANGED == 0 {
                entry.flags[0] |= ASSUME_UNCHANGED;
                self.marked.insert(name);
            }
            is_needed |= is_exposed;
        }
        if is_needed { self.raise(meeting) } else { Ok(true) }
    }

    fn raise(&self, meeting: &Meeting) -> Result<bool> {
        let mut all = vec![Setting::new("fetch.recurseSubmodules", "false")];
        all.extend(self.marked.iter().map(|name| Setting::new(MARKED, name)));
        let text = format!(
            "# This file goes when the last clause session here ends.\n{}",
            git_config::write(&all)
        );
        if meeting.host.text(SHIELD, MAX_BYTES)?.as_ref() != Some(&text) {
            meeting.host.write(SHIELD, text)?;
        }
        settings::include_shield(meeting.host, true)
    }

    /// After the last session, once the indexes have been written. `still_marked` has the entries
    /// that they have kept marked.
    pub fn lower(mut self, meeting: &Meeting, done: &[(&Checkout, Vec<Staged>)]) -> Result<()> {
        for (checkout, entries) in done {
            let still_marked =
                entries.iter().filter(|entry| entry.flags[0] & ASSUME_UNCHANGED != 0);
            let still_marked =
                BTreeSet::from_iter(still_marked.map(|entry| name_of(checkout, entry)));
            let start = format!("{}:", checkout.folder);
            self.marked.retain(|name| !name.starts_with(&start) || still_marked.contains(name));
        }
        self.marked.retain(|name| {
            meeting.host.has(&format!("{}index", name.split(':').next().unwrap_or("")))
        });
        if !self.marked.is_empty() {
            self.raise(meeting)?;
        } else if meeting.host.has(SHIELD) && settings::include_shield(meeting.host, false)? {
            meeting.host.remove(SHIELD)?;
        }
        Ok(())
    }
}

fn is_safe(meeting: &Meeting, submodule: &Path) -> bool {
    let pointer = submodule.join(".git");
    meeting.bounds.is_pinned(&pointer) || !meeting.bounds.reaches(&pointer)
}

fn name_of(checkout: &Checkout, entry: &Staged) -> String {
    format!("{}:{}", checkout.folder, percent_encode(&entry.path, NON_ALPHANUMERIC))
}
