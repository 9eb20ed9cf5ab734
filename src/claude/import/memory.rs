//! Merges the host's memory into the profile's.

use super::ImportPart;
use super::paths::Rewrites;
use super::stored::{ClaudeFolder, LastImport};
use super::tree::FileCopy;
use crate::claude::exchange::FileStamp;
use crate::claude::exchange::memory::{self, MAX_BYTES, Merged};
use crate::host::Host;

pub struct PlannedMemory {
    pub copy: FileCopy,
    /// The profile's file, as it was when the user was asked.
    pub found: Option<FileStamp>,
    /// What the record calls it.
    pub id: String,
    pub merged: Merged,
}

impl PlannedMemory {
    /// `None` unless both sides' files are short Markdown. Any other is judged as a whole.
    pub fn of(
        copy: &FileCopy,
        host: &Host,
        stored: &ClaudeFolder,
        rewrites: &Rewrites,
        record: &LastImport,
    ) -> Option<Self> {
        if copy.part != ImportPart::Memory || copy.is_link || copy.to.extension()? != "md" {
            return None;
        }
        let lines = |bytes| memory::lines(bytes, |line| rewrites.text(line));
        let bytes = copy.read(host, rewrites).ok()??.bytes;
        let source = lines(&bytes)?;
        let found = stored.stamp(&copy.to);
        let own_bytes =
            if found.is_some() { stored.file(&copy.to, MAX_BYTES)? } else { Vec::new() };
        let own = lines(&own_bytes)?;
        let id = LastImport::memory_id(&copy.to, &copy.from);
        let base = record.memory_base(&id, &copy.to, &[(&bytes, &source), (&own_bytes, &own)]);
        let merged = memory::merge(&base, &source, found.map(|_| &*own));
        Some(Self { copy: copy.clone(), found, id, merged })
    }
}
