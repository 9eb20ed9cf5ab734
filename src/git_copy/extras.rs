//! Gives the copy the host's hooks, and the other files that no exchange looks after. They go one
//! way, as a session opens.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use cap_std::fs::PermissionsExt;

use super::meeting::{Checkout, Meeting};
use super::operation;
use crate::error::{Error, Result};
use crate::files::{self, Untrusted};
use crate::workspace::is_listed;

const MAX_ENTRIES: usize = 2000;
const MAX_BYTES: u64 = 64 << 20;
const MAX_DEPTH: usize = 16;

/// What is exchanged, and what belongs to the git of one side.
const NOT_EXTRA: &str = "HEAD commondir config gitdir index lfs locked logs modules objects \
    packed-refs refs reftable rr-cache shallow worktrees";
const NOT_EXTRA_STARTS: [&str; 5] = ["BISECT_", "clause-", "fsmonitor", "gc.", "sharedindex."];
/// What these hold is taken file by file.
const FOLDERS: [&str; 2] = ["hooks", "info"];

/// Brings in what the host has added, changed or removed, except where a session has made that file
/// its own: the host's hook may call a program that only the host has.
pub fn refresh(meeting: &mut Meeting, checkouts: &[Checkout], seen_at: &Path) -> Result<()> {
    let host = Untrusted::of(meeting.host.dir().try_clone()?, &meeting.host.path);
    let copy = Untrusted::of(meeting.copy.dir().try_clone()?, &meeting.copy.path);
    let (mut now, mut linked) = (BTreeMap::new(), BTreeSet::new());
    for checkout in checkouts.iter().filter(|it| it.is_own || it.folder.is_empty()) {
        let Some(folder) = host.below(checkout.folder.as_ref()) else { continue };
        for name in folder.names()?.into_iter().filter_map(|name| name.into_string().ok()) {
            let whole = checkout.file(&name);
            if !is_extra(&name) {
                continue;
            }
            if let Some(inner) = folder.folder(&name).filter(|_| FOLDERS.contains(&&*name)) {
                now.extend(digests(&inner, &whole, seen_at, &mut linked)?);
                continue;
            }
            match Budget::default().digest(&folder, &name) {
                Ok(found) => now.extend(found.map(|digest| (whole, digest))),
                // It can still be read where it is, as git-annex's contents can.
                Err(_) if !meeting.hides(&whole) && !meeting.copy.has(&whole) => {
                    meeting.copy.dir().symlink_contents(seen_at.join(&whole), &whole)?;
                }
                Err(_) => {}
            }
        }
    }
    now.retain(|name, _| {
        !meeting.hides(name) && ![operation::EXCLUDE, "info/refs"].contains(&name.as_str())
    });

    let taken = std::mem::take(&mut meeting.record.extras);
    let gone = taken.keys().filter(|name| !now.contains_key(*name));
    for name in gone.chain(now.keys()).filter(|name| now.get(*name) != taken.get(*name)) {
        let (parent, file) = name.rsplit_once('/').unwrap_or(("", name));
        // A session that has made its own of the folder keeps that too.
        let Ok(own_folder) = copy.create_folder(parent.as_ref()) else { continue };
        if FOLDERS.contains(&file) {
            // It goes only if it is empty, to make room for the host's link.
            own_folder.dir().remove_dir(file).ok();
        }
        if Budget::default()
            .digest(&own_folder, file)
            .is_ok_and(|own| own.as_ref() == taken.get(name))
        {
            meeting.copy.remove(name)?;
            if !now.contains_key(name) {
                continue;
            }
            if linked.contains(name) {
                own_folder.dir().symlink_contents(seen_at.join(name), file)?;
            } else if let Some(folder) = host.below(parent.as_ref()) {
                folder.copy_to(file, &own_folder)?;
            }
        }
    }
    meeting.record.extras = now;
    Ok(())
}

fn is_extra(name: &str) -> bool {
    !is_listed(NOT_EXTRA, name)
        && !is_listed(operation::NAMES, name)
        && !NOT_EXTRA_STARTS.iter().any(|start| name.starts_with(start))
        && !name.ends_with(".lock")
}

/// Of what the copy is to have of this folder, each by its name in the git folder. What is too large
/// to copy joins `linked`: the copy gets a link to the read-only original, so that every hook runs.
fn digests(
    folder: &Untrusted,
    whole: &str,
    seen_at: &Path,
    linked: &mut BTreeSet<String>,
) -> Result<Vec<(String, String)>> {
    let (mut budget, mut found) = (Budget::default(), Vec::new());
    let files = folder.names()?.into_iter().filter_map(|file| file.into_string().ok());
    for file in BTreeSet::from_iter(files) {
        let name = format!("{whole}/{file}");
        // A link such as `../../scripts/check` leads to its file only from the copy.
        let digest = if let Ok(target) = folder.dir().read_link_contents(&file) {
            Some(link_digest(&file, &target))
        } else if let Ok(digest) = budget.digest(folder, &file) {
            digest
        } else {
            linked.insert(name.clone());
            Some(link_digest(&file, &seen_at.join(&name)))
        };
        found.extend(digest.map(|digest| (name, digest)));
    }
    Ok(found)
}

fn link_digest(name: &str, target: &Path) -> String {
    let mut hasher = blake3::Hasher::new();
    add_entry(&mut hasher, 0, name.as_ref(), "link", target.as_os_str().as_bytes());
    hasher.finalize().to_string()
}

fn add_entry(hasher: &mut blake3::Hasher, depth: usize, name: &OsStr, kind: &str, contents: &[u8]) {
    hasher.update(format!("{depth} {name:?} {kind} {}\n", contents.len()).as_bytes());
    hasher.update(contents);
}

/// Moves in the hooks that format 2 kept apart, in `copy/`, with their digests in `taken.json`.
pub fn take_old_hooks(meeting: &mut Meeting, store: &Path) -> Result<()> {
    let Some(taken) =
        files::read(&store.join("taken.json"))?.or_else(|| store.exists().then(Vec::new))
    else {
        return Ok(());
    };
    let taken: BTreeMap<String, String> = serde_json::from_slice(&taken).unwrap_or_default();
    for (name, digest) in taken {
        meeting.record.extras.entry(format!("hooks/{name}")).or_insert(digest);
    }
    let old = Untrusted::open(store)?;
    if old.folder("copy").is_some() && !meeting.copy.has("hooks") {
        old.dir().rename("copy", meeting.copy.dir(), "hooks")?;
    }
    Ok(())
}

/// A container may have filled either folder.
#[derive(Default)]
struct Budget {
    entries: usize,
    bytes: u64,
}

impl Budget {
    /// `None` if the name is missing.
    fn digest(&mut self, folder: &Untrusted, name: &str) -> Result<Option<String>> {
        let mut hasher = blake3::Hasher::new();
        let added = folder.contains(name).then(|| self.add(&mut hasher, folder, name.as_ref(), 0));
        Ok(added.transpose()?.map(|()| hasher.finalize().to_string()))
    }

    fn add(
        &mut self,
        hasher: &mut blake3::Hasher,
        folder: &Untrusted,
        name: &OsStr,
        depth: usize,
    ) -> Result<()> {
        let metadata = folder.dir().symlink_metadata(name)?;
        self.entries += 1;
        self.bytes = self.bytes.saturating_add(metadata.len());
        if self.entries > MAX_ENTRIES || self.bytes > MAX_BYTES || depth > MAX_DEPTH {
            return Err(Error::new(format!(
                "they are over {MAX_ENTRIES} files, {} MiB or {MAX_DEPTH} folders deep",
                MAX_BYTES >> 20
            )));
        }
        let mut note = |kind: &str, contents: &[u8]| add_entry(hasher, depth, name, kind, contents);
        if metadata.is_symlink() {
            note("link", folder.dir().read_link_contents(name)?.as_os_str().as_bytes());
        } else if metadata.is_file() {
            let runs = metadata.permissions().mode() & 0o100 != 0;
            note(
                if runs { "program" } else { "file" },
                &folder.read(name, MAX_BYTES)?.unwrap_or_default(),
            );
        } else if let Some(inner) = folder.folder(name) {
            note("folder", b"");
            let names: BTreeSet<_> = inner.names()?.into_iter().collect();
            names.iter().try_for_each(|name| self.add(hasher, &inner, name, depth + 1))?;
        }
        Ok(())
    }
}
