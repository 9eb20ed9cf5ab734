//! Reads the host's files as the profile is to have them.

use std::borrow::Cow;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use uuid::Uuid;

use super::ImportPart;
use super::paths::Rewrites;
use crate::claude::exchange;
use crate::claude::scrub::secrets;
use crate::error::{Error, Result};
use crate::files::NamedPath;
use crate::host::Host;
use crate::text;

const MAX_FILE_BYTES: u64 = 512 << 20;

#[derive(Clone)]
pub struct FileCopy {
    pub part: ImportPart,
    /// What the list calls the thing that it belongs to.
    pub name: String,
    /// Below the profile's Claude folder.
    pub to: PathBuf,
    /// A real path, or else a link that stays one.
    pub from: PathBuf,
    pub is_link: bool,
}

pub struct FileContents {
    /// Of a link, where it leads.
    pub bytes: Vec<u8>,
    pub is_program: bool,
    pub modified: SystemTime,
}

pub fn open_file(host: &Host, real: &Path) -> Result<std::fs::File> {
    let file = NamedPath::new(real).open(host)?;
    if file.metadata()?.len() > MAX_FILE_BYTES {
        return Err(Error::new(format!("it is over {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(file)
}

pub fn read_file(host: &Host, real: &Path) -> Result<FileContents> {
    let file = open_file(host, real)?;
    let (metadata, mut bytes) = (file.metadata()?, Vec::new());
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    let is_program = metadata.permissions().mode() & 0o100 != 0;
    Ok(FileContents { bytes, is_program, modified: metadata.modified()? })
}

impl FileCopy {
    pub fn is_transcript(&self) -> bool {
        self.part == ImportPart::Conversations
            && !self.is_link
            && self.to.extension().is_some_and(|end| end == "jsonl")
    }

    /// The conversation whose own transcript this is. Its subagents' lie deeper.
    pub fn conversation(&self) -> Option<Uuid> {
        if !self.is_transcript() || self.to.iter().count() != 3 {
            return None;
        }
        exchange::conversation_named(self.to.file_name()?.to_str()?)
    }

    fn may_be_script(&self) -> bool {
        use ImportPart::*;
        match self.part {
            Hooks | StatusLine | Mcp => true,
            Skills | Agents | Commands | Instructions | Settings => {
                self.to.extension().is_none_or(|end| end != "md")
            }
            KeyBindings | Plugins | Conversations | Memory => false,
        }
    }

    /// `None` if it holds a key. Not for a transcript, which is read a line at a time.
    pub fn read(&self, host: &Host, rewrites: &Rewrites) -> Result<Option<FileContents>> {
        if self.is_link {
            let bytes = fs_err::read_link(&self.from)?.as_os_str().as_bytes().into();
            let modified = SystemTime::now();
            return Ok(Some(FileContents { bytes, is_program: false, modified }));
        }
        let mut contents = read_file(host, &self.from)?;
        let text = str::from_utf8(&contents.bytes).ok().filter(|text| !text.contains('\0'));
        match text {
            // They hold whatever Claude has read, such as a `.env`.
            Some(_) if self.part == ImportPart::Conversations => {
                if let Cow::Owned(cleaned) = secrets::without_keys(&contents.bytes) {
                    contents.bytes = cleaned;
                }
            }
            _ if self.part == ImportPart::Conversations => {}
            // Windows editors write such files.
            None if contents.bytes.starts_with(b"\xff\xfe")
                && secrets::holds_key(text::decode(&contents.bytes).as_bytes()) =>
            {
                return Ok(None);
            }
            None => {}
            Some(text) if secrets::holds_key(text.as_bytes()) => return Ok(None),
            Some(text) if self.may_be_script() && secrets::assigns_secret(text) => return Ok(None),
            Some(text) => contents.bytes = rewrites.script(text).into(),
        }
        Ok(Some(contents))
    }
}
