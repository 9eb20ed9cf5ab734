//! What the profile has: its Claude folder, where a session may have left anything, and the
//! record of the last import.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ImportPart;
use super::paths::Rewrites;
use super::transcript::{Transcript, TranscriptRelation};
use super::tree::{self, FileCopy};
use crate::claude::exchange::FileStamp;
use crate::claude::exchange::memory::MemoryLine;
use crate::error::Result;
use crate::files::three_way::{SyncPolicy, SyncStep};
use crate::files::{self, Untrusted};
use crate::home::profile::IMPORT_RECORD;
use crate::home::{Profile, Setup};
use crate::host::Host;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LastImport {
    /// The hash of each.
    pub files: BTreeMap<String, String>,
    pub documents: BTreeMap<String, Value>,
    /// It took `--effort` out of the args file, so one that is there now is the user's.
    pub took_effort: bool,
    /// The keys of each memory file's lines, when an import or an export last merged it.
    pub memory: BTreeMap<String, Vec<u64>>,
    /// Each transcript as an import left it. While it is still so, no Claude has opened it.
    pub transcripts: BTreeMap<PathBuf, FileStamp>,
}

impl LastImport {
    /// Without a readable one, the host's side wins wherever the two differ.
    pub fn read(profile: &Profile) -> Result<Self> {
        let text = files::read_text(&profile.dir.join(IMPORT_RECORD))?.unwrap_or_default();
        Ok(serde_json::from_str(&text).unwrap_or_default())
    }

    pub fn write(&self, profile: &Profile) -> Result<()> {
        files::write(&profile.dir.join(IMPORT_RECORD), serde_json::to_vec(self)?)
    }

    pub fn hash_of(&self, path: &Path) -> Option<&String> {
        self.files.get(&*path.to_string_lossy())
    }

    /// `place` is below the profile's Claude folder, and `on_host` is a real path.
    pub fn memory_id(place: &Path, on_host: &Path) -> String {
        format!("{} {}", place.display(), on_host.display())
    }

    /// Earlier releases noted only a hash of what they copied. A version that still has that hash
    /// is the base.
    pub fn memory_base(
        &self,
        id: &str,
        place: &Path,
        versions: &[(&[u8], &[MemoryLine])],
    ) -> Vec<u64> {
        if let Some(base) = self.memory.get(id) {
            return base.clone();
        }
        let copied = versions.iter().find(|(bytes, _)| self.hash_of(place) == Some(&hash(bytes)));
        copied.map(|(_, lines)| lines.iter().map(|line| line.key).collect()).unwrap_or_default()
    }

    pub fn note(&mut self, path: &Path, hash: String) {
        self.files.insert(path.to_string_lossy().into(), hash);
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

pub fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].into()
}

/// What is to become of one of the host's files.
pub enum FileVerdict {
    Copy,
    /// The host has nothing new.
    Keep,
    /// Both have the contents with this hash.
    Same(String),
    /// A transcript that went on in both places, and that no fork can hold.
    Diverged,
    HoldsSecret,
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

    /// `None` if nothing has this path.
    pub fn stamp(&self, path: &Path) -> Option<FileStamp> {
        let (folder, name) = self.find(path)?;
        FileStamp::of(&folder, name)
    }

    pub fn folder(&self, path: &Path) -> Option<Untrusted> {
        self.0.as_ref()?.below(path)
    }

    /// `None` for anything but a regular file of at most `limit` bytes.
    pub fn file(&self, path: &Path, limit: u64) -> Option<Vec<u8>> {
        let (folder, name) = self.find(path)?;
        folder.read(name, limit).ok()?
    }

    /// Of a link, where it leads.
    pub fn bytes(&self, path: &Path, limit: u64) -> Option<Vec<u8>> {
        let (folder, name) = self.find(path)?;
        match folder.dir().read_link_contents(name) {
            Ok(target) => Some(target.as_os_str().as_bytes().into()),
            Err(_) => folder.read(name, limit).ok()?,
        }
    }

    pub fn compare(
        &self,
        copy: &FileCopy,
        host: &Host,
        rewrites: &Rewrites,
        record: &LastImport,
    ) -> Result<FileVerdict> {
        if copy.is_transcript() {
            let transcript = Transcript::new(tree::open_file(host, &copy.from)?, rewrites);
            let own = self.find(&copy.to).and_then(|(folder, name)| folder.file(name).ok()?);
            let Some(own) = own else { return Ok(FileVerdict::Copy) };
            return Ok(match transcript.compare(own)? {
                TranscriptRelation::NothingNew => FileVerdict::Keep,
                TranscriptRelation::Continued => FileVerdict::Copy,
                TranscriptRelation::Diverged => FileVerdict::Diverged,
            });
        }
        let Some(contents) = copy.read(host, rewrites)? else {
            return Ok(FileVerdict::HoldsSecret);
        };
        let hash = hash(&contents.bytes);
        // Claude removes old conversations by itself, so those come again.
        let policy =
            SyncPolicy { restores: copy.part == ImportPart::Conversations, removes: false };
        let before = record.hash_of(&copy.to).map(String::as_str);
        let own = || self.fingerprint(&copy.to, contents.bytes.len());
        Ok(match policy.step(before, Some(&hash), own) {
            SyncStep::Keep | SyncStep::Remove => FileVerdict::Keep,
            SyncStep::Alike => FileVerdict::Same(hash),
            // Whatever an import replaces is backed up.
            SyncStep::Copy | SyncStep::Conflict => FileVerdict::Copy,
        })
    }

    /// A file that is longer than the host's is not read, and gets a fingerprint that fits none.
    fn fingerprint(&self, path: &Path, length: usize) -> Option<String> {
        self.stamp(path)?;
        Some(self.bytes(path, length as u64).map(|bytes| hash(&bytes)).unwrap_or_default())
    }
}
