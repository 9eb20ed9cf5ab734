//! The lines of memory that an export would change on the host.

use std::io::Write;
use std::path::Path;

use super::host::HostFolder;
use crate::claude::exchange::memory::{self, MAX_BYTES, MAX_LINES, MemoryLine, Merged};
use crate::claude::exchange::{self, FileStamp, hidden};
use crate::claude::import::{LastImport, Rewrites};
use crate::error::{Context, Error, Result};
use crate::files::{self, Untrusted};

/// The user is to read all that is new in them.
const MAX_FILES: usize = 500;
const MAX_NAME_BYTES: usize = 120;

pub struct MemoryFile {
    /// Safe to print.
    pub name: String,
    /// Its text is written as it is, so nothing is read between the showing and the writing.
    pub merged: Merged,
    /// What the record calls it.
    pub(super) id: String,
    found: Option<FileStamp>,
}

pub struct MemoryPlanner<'a> {
    pub source: Untrusted,
    /// The source's path below the profile's Claude folder.
    pub place: &'a Path,
    pub host: &'a HostFolder,
    pub record: LastImport,
    pub to_inside: &'a Rewrites,
    pub to_host: &'a Rewrites,
}

impl MemoryPlanner<'_> {
    pub fn plan(&self, left_out: &mut Vec<String>) -> Result<Vec<MemoryFile>> {
        let path = self.source.path().display();
        let entries = self.source.dir().entries().context(format_args!("cannot list {path}"))?;
        let mut names = Vec::new();
        for entry in entries.take(MAX_FILES + 1) {
            names.push(entry?.file_name().to_string_lossy().into_owned());
        }
        if names.len() > MAX_FILES {
            left_out.push(format!("the memory: {path} has over {MAX_FILES} entries"));
            return Ok(Vec::new());
        }
        names.sort();
        let mut planned = Vec::new();
        for name in names {
            match self.plan_file(&name) {
                Ok(file) => planned.push(file),
                Err(error) => left_out.push(format!("memory/{name}: {error}")),
            }
        }
        Ok(planned)
    }

    fn plan_file(&self, name: &str) -> Result<MemoryFile> {
        if !is_plain_markdown(name) {
            return Err(Error::new("only Markdown files with plain names are exported"));
        }
        let inside = |line: &str| self.to_inside.text(line);
        let bytes = self.source.read(name, MAX_BYTES)?.unwrap_or_default();
        let mut source = lines(&bytes, inside)?;
        for line in &mut source {
            line.text = self.to_host.text(&hidden::visible(&line.text));
        }
        let (mut found, mut own, mut as_imported) = (None, None, Vec::new());
        if let Some(folder) = self.host.open() {
            found = FileStamp::of(&folder, name);
            if let Some(bytes) = folder.read(name, MAX_BYTES)? {
                // An import makes its keys from lines that it has rewritten already.
                own = Some(lines(&bytes, |line| inside(&inside(line))).context("the host's")?);
                as_imported = match str::from_utf8(&bytes) {
                    Ok(text) => self.to_inside.script(text).into(),
                    Err(_) => bytes,
                };
            }
        }
        let place = self.place.join(name);
        let id = LastImport::memory_id(&place, &self.host.path().join(name));
        let versions = [(&*bytes, &*source), (&*as_imported, own.as_deref().unwrap_or_default())];
        let base = self.record.memory_base(&id, &place, &versions);
        let merged = memory::merge(&base, &source, own.as_deref());
        Ok(MemoryFile { name: name.into(), merged, id, found })
    }
}

fn lines(bytes: &[u8], inside: impl Fn(&str) -> String) -> Result<Vec<MemoryLine>> {
    memory::lines(bytes, inside)
        .ok_or_else(|| Error::new(format!("it is no text of up to {MAX_LINES} lines")))
}

fn is_plain_markdown(name: &str) -> bool {
    name.len() <= MAX_NAME_BYTES
        && name.ends_with(".md")
        && !name.starts_with(['.', '-', ' '])
        && name.chars().all(|it| it.is_alphanumeric() || "-_. ".contains(it))
        && hidden::visible(name) == name
}

impl MemoryFile {
    /// Gives false, and leaves the host's file, if that has changed since it was compared.
    pub(super) fn write(&self, folder: &Untrusted, backups: &Path) -> Result<bool> {
        if FileStamp::of(folder, &self.name) != self.found {
            return Ok(false);
        }
        if self.merged.changes.is_empty() {
            return Ok(true);
        }
        if self.found.is_some() {
            files::create_private_dir(backups)?;
            folder.copy_to(&self.name, &Untrusted::open(backups)?)?;
        }
        exchange::replace(folder, &self.name, self.found, |draft| {
            draft.write_all(self.merged.text.as_bytes())?;
            Ok(true)
        })
    }
}
