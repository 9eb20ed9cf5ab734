//! A folder of conversations or of memory, which another program may be writing.

use std::fs::File;
use std::path::Path;
use std::time::SystemTime;

use cap_std::fs::{MetadataExt, OpenOptions, OpenOptionsExt};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::claude::state::history_name;
use crate::error::{Context, Error, OrLog, Result};
use crate::files::Untrusted;

/// Claude makes up to two for each conversation.
const MAX_ENTRIES: usize = 50_000;

/// Any write to a file changes it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct FileStamp {
    inode: u64,
    pub(super) length: u64,
    changed: (i64, i64),
}

impl FileStamp {
    /// `None` if nothing has this name.
    pub fn of(folder: &Untrusted, name: impl AsRef<Path>) -> Option<Self> {
        let found = folder.dir().symlink_metadata(name).ok()?;
        let changed = (found.ctime(), found.ctime_nsec());
        Some(Self { inode: found.ino(), length: found.len(), changed })
    }
}

/// Whether this is another folder whose conversations Claude keeps in the same place, as it does
/// those of `/a/b` and `/a-b`.
pub fn is_namesake(other: &Path, folder: &Path) -> bool {
    other != folder && history_name(other) == history_name(folder)
}

pub fn file_name(conversation: Uuid) -> String {
    format!("{conversation}.jsonl")
}

/// The conversation whose transcript has exactly this file name.
pub fn conversation_named(name: &str) -> Option<Uuid> {
    let id = name.strip_suffix(".jsonl")?.parse().ok()?;
    (file_name(id) == name).then_some(id)
}

/// Each entry that is named as a transcript, and when it last changed. The newest comes first.
pub fn conversations_in(folder: &Untrusted) -> Result<Vec<(Uuid, SystemTime)>> {
    let path = folder.path().display();
    let entries = folder.dir().entries().context(format_args!("cannot list {path}"))?;
    let mut found = Vec::new();
    for (count, entry) in entries.enumerate() {
        if count == MAX_ENTRIES {
            return Err(Error::new(format!("{path} has over {MAX_ENTRIES} entries"))
                .hint("remove those that you do not need"));
        }
        let name = entry?.file_name();
        // Claude may remove an old one at any time.
        if let Some(id) = name.to_str().and_then(conversation_named)
            && let Ok(metadata) = folder.dir().symlink_metadata(&name)
        {
            found.push((id, metadata.modified()?.into_std()));
        }
    }
    found.sort_by_key(|(id, modified)| (std::cmp::Reverse(*modified), *id));
    Ok(found)
}

/// Atomically gives a name to the file that `fill` writes. It gives false and changes nothing if
/// `fill` does, or if the name no longer stands for the `expected` file.
pub fn replace(
    folder: &Untrusted,
    name: &str,
    expected: Option<FileStamp>,
    fill: impl FnOnce(&mut File) -> Result<bool>,
) -> Result<bool> {
    let (dir, draft) = (folder.dir(), format!(".clause-{}.tmp", Uuid::new_v4().simple()));
    let write = || -> Result<bool> {
        let mut options = OpenOptions::new();
        options.write(true).create_new(true).mode(0o600);
        let mut file = dir.open_with(&draft, &options)?.into_std();
        if !fill(&mut file)? {
            return Ok(false);
        }
        file.sync_all()?;
        if FileStamp::of(folder, name) != expected {
            return Ok(false);
        }
        dir.rename(&draft, dir, name)?;
        Ok(true)
    };
    let outcome = write();
    if outcome != Ok(true) {
        dir.remove_file(&draft).or_log("remove a draft");
    }
    outcome.context(format_args!("cannot write {}", folder.path().join(name).display()))
}
