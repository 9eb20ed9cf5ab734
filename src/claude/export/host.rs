//! The host's Claude, as an export finds it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rustix::process::{Pid, test_kill_process};
use uuid::Uuid;

use crate::claude::exchange::Retention;
use crate::claude::running::{self, RunningClaude};
use crate::error::{Error, Result};
use crate::files::{NamedPath, Untrusted};
use crate::home::Exposure;
use crate::host::Host;
use crate::json;

const MAX_RECORD_BYTES: u64 = 64 << 10;
const MAX_SETTINGS_BYTES: u64 = 8 << 20;

/// A folder of the host's Claude, which may not exist yet.
pub struct HostFolder {
    /// The nearest one above it that does. The user's own links on the way were followed.
    existing: Untrusted,
    rest: PathBuf,
    path: PathBuf,
}

impl HostFolder {
    pub fn find(wanted: &Path, exposure: &Exposure) -> Result<Self> {
        let known = wanted.ancestors().find(|folder| folder.symlink_metadata().is_ok());
        let known = known.ok_or_else(|| Error::new(format!("cannot find {}", wanted.display())))?;
        let rest: PathBuf = wanted.iter().skip(known.iter().count()).collect();
        let real = exposure.resolve(known)?;
        let path = real.join(&rest).components().collect();
        Ok(Self { existing: Untrusted::open(&real)?, rest, path })
    }

    /// The real one.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn open(&self) -> Option<Untrusted> {
        self.existing.below(&self.rest)
    }

    pub fn create(&self) -> Result<Untrusted> {
        self.existing.create_folder(&self.rest)
    }
}

/// Those that a Claude on the host has open. A record that cannot be read names none.
pub fn open_conversations(claude_dir: &Path) -> BTreeSet<Uuid> {
    let Ok(records) = Untrusted::open(&claude_dir.join(running::FOLDER)) else {
        return BTreeSet::new();
    };
    let conversation = |name: std::ffi::OsString| {
        let number: u32 = name.to_str()?.strip_suffix(".json")?.parse().ok()?;
        // A Claude that was killed leaves its record.
        test_kill_process(Pid::from_raw(number.try_into().ok()?)?).ok()?;
        let record = records.read(&name, MAX_RECORD_BYTES).ok()??;
        Some(json::parse_as::<RunningClaude>(&record).ok()?.session_id)
    };
    records.names().unwrap_or_default().into_iter().filter_map(conversation).collect()
}

pub fn retention(host: &Host, claude_dir: &Path) -> Retention {
    let settings = NamedPath::new(claude_dir.join("settings.json"));
    Retention::of(settings.read_text(host, MAX_SETTINGS_BYTES).unwrap_or_default().as_bytes())
}
