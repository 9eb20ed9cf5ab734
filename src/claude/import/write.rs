//! Writes an import into the profile's Claude folder, where a session may have left anything.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use cap_std::fs::{OpenOptions, OpenOptionsExt};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::tree::Contents;
use super::{Import, merge};
use crate::claude::state;
use crate::error::{Context, Error, Result};
use crate::files::{self, Untrusted};
use crate::home::profile::{IMPORT_RECORD, REPLACED};
use crate::home::{Profile, Setup};

const MAX_STORED_BYTES: u64 = 1 << 30;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LastImport {
    /// The hash of each.
    pub files: BTreeMap<String, String>,
    pub documents: BTreeMap<String, Value>,
}

impl LastImport {
    /// Without a readable one, the host's side wins wherever the two differ.
    pub fn read(profile: &Profile) -> Result<Self> {
        let text = files::read_text(&profile.dir.join(IMPORT_RECORD))?.unwrap_or_default();
        Ok(serde_json::from_str(&text).unwrap_or_default())
    }
}

pub fn was_offered(profile: &Profile) -> bool {
    profile.dir.join(IMPORT_RECORD).exists()
}

pub fn mark_offered(Setup { home, profile, host, .. }: &Setup) -> Result<()> {
    let _lock = home.lock()?;
    profile.complete(host)?;
    if was_offered(profile) { Ok(()) } else { files::write(&profile.dir.join(IMPORT_RECORD), "{}") }
}

pub fn hash(contents: &Contents) -> String {
    blake3::hash(&contents.bytes).to_hex()[..32].into()
}

/// The profile's Claude folder, which may not exist yet.
pub struct ClaudeFolder(Option<Untrusted>);

impl ClaudeFolder {
    pub fn open(profile: &Profile) -> Self {
        Self(Untrusted::open(&profile.claude_dir()).ok())
    }

    fn find<'a>(&self, path: &'a Path) -> Option<(Untrusted, &'a OsStr)> {
        self.0.as_ref()?.below(path.parent()?).zip(path.file_name())
    }

    pub fn has(&self, path: &Path) -> bool {
        self.find(path).is_some_and(|(folder, name)| folder.contains(name))
    }

    /// Of a link, where it leads.
    pub fn bytes(&self, path: &Path) -> Option<Vec<u8>> {
        let (folder, name) = self.find(path)?;
        match folder.dir().read_link_contents(name) {
            Ok(target) => Some(target.as_os_str().as_bytes().into()),
            Err(_) => folder.read(name, MAX_STORED_BYTES).ok()?,
        }
    }

    pub fn json(&self, file: &str) -> Option<Value> {
        state::parse(&self.bytes(Path::new(file))?).map(Value::Object)
    }
}

struct Writer {
    folder: Untrusted,
    /// Made at its first use.
    backups: PathBuf,
}

impl Import {
    /// Gives the folder of the backups, if there are any.
    pub fn apply(mut self, setup: &Setup) -> Result<Option<PathBuf>> {
        let Setup { home, profile, host, .. } = setup;
        let _lock = home.lock()?;
        profile.complete(host)?;
        let time = jiff::Timestamp::now().strftime("%FT%H%M%S%.3fZ").to_string();
        let backups = profile.dir.join(REPLACED).join(time);
        let writer = Writer { folder: Untrusted::open(&profile.claude_dir())?, backups };
        // The files come first, so that no setting names one that is missing.
        let written = self.write_files(setup, &writer);
        let written = written.and_then(|()| self.write_documents(profile, &writer));
        files::write(&profile.dir.join(IMPORT_RECORD), serde_json::to_vec(&self.record)?)?;
        written.map_err(|error| error.hint("importing again goes on from here"))?;
        Ok(Some(writer.backups).filter(|folder| folder.exists()))
    }

    fn write_files(&mut self, setup: &Setup, writer: &Writer) -> Result<()> {
        for (path, copy) in &self.files {
            let source = copy.source().display();
            let contents = copy.read(&setup.host, &self.rewrites).context(&source)?;
            let contents = contents.ok_or_else(|| Error::new(format!("{source} has changed")))?;
            writer.put(path, &contents).context(format_args!("cannot copy {source}"))?;
            self.record.files.insert(path.to_string_lossy().into(), hash(&contents));
        }
        Ok(())
    }

    /// They are merged anew, since a running session may have changed them.
    fn write_documents(&mut self, profile: &Profile, writer: &Writer) -> Result<()> {
        for file in self.merged.keys() {
            let documents = || self.documents.iter().filter(|document| document.file == *file);
            let rewrite = || {
                let current = ClaudeFolder::open(profile).json(file).unwrap_or(json!({}));
                let merged = documents().fold(current.clone(), |value, document| {
                    merge::merge(&value, self.record.documents.get(&document.id), &document.value)
                });
                if merged == current {
                    return Ok(());
                }
                writer.put_json(Path::new(file), &merged)
            };
            match *file {
                state::CONFIG => state::locked(&writer.folder, rewrite)?,
                _ => rewrite()?,
            }
            let values = documents().map(|document| (document.id.clone(), document.value.clone()));
            self.record.documents.extend(values);
        }
        Ok(())
    }
}

impl Writer {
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

    fn put_json(&self, path: &Path, value: &Value) -> Result<()> {
        let (folder, name) = self.prepare(path)?;
        folder.write(name, format!("{value:#}\n").as_bytes(), 0o600)
    }

    /// Without waiting for the disk: a plugin has thousands of files, and the host keeps each.
    fn put(&self, path: &Path, contents: &Contents) -> Result<()> {
        let (folder, name) = self.prepare(path)?;
        let (dir, draft) = (folder.dir(), format!(".clause-{}.tmp", uuid::Uuid::new_v4().simple()));
        let replace = || {
            if contents.is_link {
                dir.symlink_contents(OsStr::from_bytes(&contents.bytes), &draft)?;
            } else {
                let mut options = OpenOptions::new();
                let mode = if contents.is_program { 0o700 } else { 0o600 };
                options.write(true).create_new(true).mode(mode);
                let mut file = dir.open_with(&draft, &options)?.into_std();
                file.write_all(&contents.bytes)?;
                // `--continue` takes the conversation that changed last.
                file.set_modified(contents.modified)?;
            }
            dir.rename(&draft, dir, name)
        };
        Ok(replace().inspect_err(|_| drop(dir.remove_file(&draft)))?)
    }
}
