//! Writes an import into the profile's Claude folder, where a session may have left anything.
//!
//! The question may have stood for hours. Whatever a session or another import wrote meanwhile
//! was not in the list that the user agreed to, so it stays.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};

use super::documents::StoredJson;
use super::effort::EffortConflict;
use super::memory::PlannedMemory;
use super::stored::{self, ClaudeFolder, FileVerdict, LastImport};
use super::transcript::{self, Transcript};
use super::{Import, PlannedFile, PlannedJson, tree};
use crate::claude::exchange::{self, FileStamp, Line};
use crate::claude::merge;
use crate::claude::state;
use crate::claude_names::STATE_FILE;
use crate::error::{Context, Error, Result};
use crate::files::{self, Untrusted};
use crate::home::Setup;
use crate::home::profile::REPLACED;

pub struct Applied {
    /// The folder of the backups, if there are any.
    pub backups: Option<PathBuf>,
    /// What changed inside since the list was made, and so was not replaced.
    pub kept: BTreeSet<String>,
}

struct ImportWriter<'a> {
    setup: &'a Setup,
    import: &'a Import,
    folder: Untrusted,
    stored: ClaudeFolder,
    /// Made at its first use.
    backups: PathBuf,
    /// As it is now, which another import may have written.
    record: LastImport,
    kept: BTreeSet<String>,
}

impl Import {
    pub fn apply(self, setup: &Setup) -> Result<Applied> {
        let Setup { home, profile, host, .. } = setup;
        let _lock = home.lock()?;
        profile.complete(host)?;
        let time = jiff::Timestamp::now().strftime("%FT%H%M%S%.3fZ").to_string();
        let mut writer = ImportWriter {
            setup,
            import: &self,
            folder: Untrusted::open(&profile.claude_dir())?,
            stored: ClaudeFolder::open(profile),
            backups: profile.dir.join(REPLACED).join(time),
            record: LastImport::read(profile)?,
            kept: BTreeSet::new(),
        };
        let written = writer.write();
        writer.record.write(profile)?;
        written.map_err(|error| error.hint("importing again goes on from here"))?;
        let backups = Some(writer.backups).filter(|folder| folder.exists());
        Ok(Applied { backups, kept: writer.kept })
    }
}

impl ImportWriter<'_> {
    fn write(&mut self) -> Result<()> {
        let (import, profile) = (self.import, &self.setup.profile);
        for (path, hash) in &import.alike {
            self.record.note(path, hash.clone());
        }
        // The files come first, so that no setting names one that is missing.
        for file in import.files.values() {
            let source = file.copy.from.display();
            if !self.write_file(file).context(format_args!("cannot copy {source}"))? {
                self.kept.insert(file.copy.name.clone());
            }
        }
        self.record.transcripts.retain(|path, stamp| self.stored.stamp(path) == Some(*stamp));
        for (transfer, copy) in &import.conversations {
            let source = tree::open_file(&self.setup.host, &copy.from)?;
            let folder = self.folder.create_folder(copy.to.parent().unwrap_or(Path::new("")))?;
            let convert = |line: &Line| Some(transcript::convert(line, transfer, &import.rewrites));
            let path = copy.to.with_file_name(exchange::file_name(transfer.target));
            if !transfer.write(source, &folder, convert)? {
                self.kept.insert(copy.name.clone());
            } else if let Some(stamp) = self.stored.stamp(&path) {
                self.record.transcripts.insert(path, stamp);
            }
        }
        for memory in &import.memory {
            if self.write_memory(memory)? {
                self.record.memory.insert(memory.id.clone(), memory.merged.base.clone());
            } else {
                self.kept.insert(memory.copy.name.clone());
            }
        }
        for (&file, planned) in &import.json_files {
            let rewrite = || self.write_json(file, planned);
            match file {
                STATE_FILE => state::locked(&self.folder, rewrite)?,
                _ => rewrite()?,
            }
            for document in import.documents.iter().filter(|document| document.file == file) {
                self.record.documents.insert(document.id.clone(), document.value.clone());
            }
        }
        let effort = EffortConflict::find(&import.documents, profile, &self.record)?;
        if let Some(args) = effort.and_then(|it| it.mended) {
            files::write(&profile.args_file(), args)?;
            self.record.took_effort = true;
        }
        Ok(())
    }

    /// Gives false if the profile's file has changed meanwhile, and so stays.
    fn write_file(&mut self, PlannedFile { copy, found }: &PlannedFile) -> Result<bool> {
        let Import { rewrites, record: earlier, .. } = self.import;
        let host = &self.setup.host;
        let stamp = self.stored.stamp(&copy.to);
        if stamp != *found || self.record.hash_of(&copy.to) != earlier.hash_of(&copy.to) {
            match self.stored.compare(copy, host, rewrites, &self.record)? {
                FileVerdict::Keep | FileVerdict::Same(_) => return Ok(true),
                // The host's has all that the profile's has.
                FileVerdict::Copy if copy.is_transcript() => {}
                _ => return Ok(false),
            }
        }
        if copy.is_transcript() {
            let source = tree::open_file(host, &copy.from)?;
            let modified = source.metadata()?.modified()?;
            let transcript = Transcript::new(source, rewrites);
            return self.put(&copy.to, stamp, |dir, draft| {
                create(dir, draft, 0o600, modified, |file| transcript.copy_to(file))
            });
        }
        let contents = copy.read(host, rewrites)?.ok_or_else(|| Error::new("it has changed"))?;
        let was_put = self.put(&copy.to, stamp, |dir, draft| {
            if copy.is_link {
                return dir.symlink_contents(OsStr::from_bytes(&contents.bytes), draft);
            }
            let mode = if contents.is_program { 0o700 } else { 0o600 };
            create(dir, draft, mode, contents.modified, |file| file.write_all(&contents.bytes))
        })?;
        if was_put {
            self.record.note(&copy.to, stored::hash(&contents.bytes));
        }
        Ok(was_put)
    }

    /// Gives false as [`Self::write_file`] does.
    fn write_memory(&self, memory: &PlannedMemory) -> Result<bool> {
        let PlannedMemory { copy, found, merged, .. } = memory;
        if merged.changes.is_empty() {
            return Ok(true);
        }
        if self.stored.stamp(&copy.to) != *found {
            return Ok(false);
        }
        self.put(&copy.to, *found, |dir, draft| {
            let now = SystemTime::now();
            create(dir, draft, 0o600, now, |file| file.write_all(merged.text.as_bytes()))
        })
    }

    fn write_json(&self, file: &str, planned: &PlannedJson) -> Result<()> {
        let Import { documents, record: earlier, .. } = self.import;
        let mut imported = planned.found.clone();
        for document in documents.iter().filter(|document| document.file == file) {
            let before = self.record.documents.get(&document.id);
            let is_brought = planned.was_used || before != earlier.documents.get(&document.id);
            imported =
                merge::merge(&imported, if is_brought { before } else { None }, &document.value);
        }
        let now = StoredJson::read(&self.stored, file, &planned.selection)?;
        let merged = merge::merge(&imported, Some(&planned.found), &now.value);
        if merged == now.value {
            return Ok(());
        }
        let text = planned.selection.replace(&now.bytes, &merged)?;
        let (folder, name) = self.prepare(Path::new(file))?;
        folder.write(name, text.as_bytes(), 0o600)
    }

    /// The folder for a file, with what has its name backed up. A link or a file that stands where
    /// a folder belongs is moved to the backups too.
    fn prepare<'a>(&self, path: &'a Path) -> Result<(Untrusted, &'a OsStr)> {
        let (mut folder, mut at) = (self.folder.create_folder(Path::new(""))?, PathBuf::new());
        for name in path.parent().into_iter().flatten() {
            if folder.contains(name) && folder.folder(name).is_none() {
                folder.dir().rename(name, self.backup_folder(&at)?.dir(), name)?;
            }
            (folder, at) = (folder.create_folder(Path::new(name))?, at.join(name));
        }
        let name = path.file_name().unwrap_or_default();
        match folder.dir().symlink_metadata(name) {
            Ok(found) if found.is_file() => folder.copy_to(name, &self.backup_folder(&at)?)?,
            Ok(_) => folder.dir().rename(name, self.backup_folder(&at)?.dir(), name)?,
            Err(_) => {}
        }
        Ok((folder, name))
    }

    fn backup_folder(&self, relative: &Path) -> Result<Untrusted> {
        files::create_private_dir(&self.backups)?;
        Untrusted::open(&self.backups)?.create_folder(relative)
    }

    /// Gives false, and leaves the file, if it is no longer `expected` once the copy is ready.
    fn put(
        &self,
        path: &Path,
        expected: Option<FileStamp>,
        make: impl FnOnce(&Dir, &str) -> io::Result<()>,
    ) -> Result<bool> {
        let (folder, name) = self.prepare(path)?;
        let (dir, draft) = (folder.dir(), format!(".clause-{}.tmp", uuid::Uuid::new_v4().simple()));
        let replace = || {
            make(dir, &draft)?;
            // What was no plain file has gone to the backups.
            if self.stored.stamp(path).is_some_and(|now| Some(now) != expected) {
                return dir.remove_file(&draft).map(|()| false);
            }
            dir.rename(&draft, dir, name).map(|()| true)
        };
        Ok(replace().inspect_err(|_| drop(dir.remove_file(&draft)))?)
    }
}

/// Without waiting for the disk: a plugin has thousands of files, and the host keeps each.
fn create(
    dir: &Dir,
    name: &str,
    mode: u32,
    modified: SystemTime,
    fill: impl FnOnce(&mut std::fs::File) -> io::Result<()>,
) -> io::Result<()> {
    let mut options = OpenOptions::new();
    options.write(true).create_new(true).mode(mode);
    let mut file = dir.open_with(name, &options)?.into_std();
    fill(&mut file)?;
    // `--continue` takes the conversation that changed last.
    file.set_modified(modified)
}
