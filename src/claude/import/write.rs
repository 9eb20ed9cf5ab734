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
use super::stored::{self, ClaudeFolder, FileVerdict, LastImport, ProfileFileStamp};
use super::transcript::Transcript;
use super::{Import, PlannedFile, PlannedJson, merge, tree};
use crate::claude::state;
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

struct ImportWriter {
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
            folder: Untrusted::open(&profile.claude_dir())?,
            stored: ClaudeFolder::open(profile),
            backups: profile.dir.join(REPLACED).join(time),
            record: LastImport::read(profile)?,
            kept: BTreeSet::new(),
        };
        let written = self.write(setup, &mut writer);
        writer.record.write(profile)?;
        written.map_err(|error| error.hint("importing again goes on from here"))?;
        let backups = Some(writer.backups).filter(|folder| folder.exists());
        Ok(Applied { backups, kept: writer.kept })
    }

    fn write(&self, setup: &Setup, writer: &mut ImportWriter) -> Result<()> {
        for (path, hash) in &self.alike {
            writer.record.note(path, hash.clone());
        }
        // The files come first, so that no setting names one that is missing.
        for file in self.files.values() {
            let source = file.copy.from.display();
            self.write_file(setup, file, writer).context(format_args!("cannot copy {source}"))?;
        }
        for (&file, planned) in &self.json_files {
            let rewrite = || self.write_json(file, planned, writer);
            match file {
                crate::claude_names::STATE_FILE => state::locked(&writer.folder, rewrite)?,
                _ => rewrite()?,
            }
            let documents = self.documents.iter().filter(|document| document.file == file);
            let values = documents.map(|document| (document.id.clone(), document.value.clone()));
            writer.record.documents.extend(values);
        }
        if let Some(args) = self.effort_conflict(setup, &writer.record)?.and_then(|it| it.mended) {
            files::write(&setup.profile.args_file(), args)?;
            writer.record.took_effort = true;
        }
        Ok(())
    }

    fn write_file(
        &self,
        setup: &Setup,
        file: &PlannedFile,
        writer: &mut ImportWriter,
    ) -> Result<()> {
        let (copy, host) = (&file.copy, &setup.host);
        let stamp = writer.stored.stamp(&copy.to);
        if stamp != file.found || writer.record.hash_of(&copy.to) != self.record.hash_of(&copy.to) {
            match writer.stored.compare(copy, host, &self.rewrites, &writer.record)? {
                FileVerdict::Keep | FileVerdict::Same(_) => return Ok(()),
                // The host's has all that the profile's has.
                FileVerdict::Copy if copy.is_transcript() => {}
                _ => {
                    writer.kept.insert(copy.name.clone());
                    return Ok(());
                }
            }
        }
        let was_put = if copy.is_transcript() {
            let source = tree::open_file(host, &copy.from)?;
            let modified = source.metadata()?.modified()?;
            let transcript = Transcript::new(source, &self.rewrites);
            writer.put(&copy.to, stamp, |dir, draft| {
                create(dir, draft, 0o600, modified, |file| transcript.copy_to(file))
            })?
        } else {
            let contents = copy.read(host, &self.rewrites)?;
            let contents = contents.ok_or_else(|| Error::new("it has changed"))?;
            let was_put = writer.put(&copy.to, stamp, |dir, draft| {
                if contents.is_link {
                    return dir.symlink_contents(OsStr::from_bytes(&contents.bytes), draft);
                }
                let mode = if contents.is_program { 0o700 } else { 0o600 };
                create(dir, draft, mode, contents.modified, |file| file.write_all(&contents.bytes))
            })?;
            if was_put {
                writer.record.note(&copy.to, stored::hash(&contents.bytes));
            }
            was_put
        };
        if !was_put {
            writer.kept.insert(copy.name.clone());
        }
        Ok(())
    }

    fn write_json(&self, file: &str, planned: &PlannedJson, writer: &ImportWriter) -> Result<()> {
        let mut imported = planned.found.clone();
        for document in self.documents.iter().filter(|document| document.file == file) {
            let before = writer.record.documents.get(&document.id);
            let is_brought = planned.was_used || before != self.record.documents.get(&document.id);
            imported =
                merge::merge(&imported, if is_brought { before } else { None }, &document.value);
        }
        let now = StoredJson::read(&writer.stored, file, &planned.selection)?;
        let merged = merge::merge(&imported, Some(&planned.found), &now.value);
        if merged == now.value {
            return Ok(());
        }
        let text = planned.selection.replace(&now.bytes, &merged)?;
        let (folder, name) = writer.prepare(Path::new(file))?;
        folder.write(name, text.as_bytes(), 0o600)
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

impl ImportWriter {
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
        expected: Option<ProfileFileStamp>,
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
