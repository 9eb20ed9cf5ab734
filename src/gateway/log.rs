//! The record of what the proxy allowed and refused: JSON lines, which sessions share.

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use fs_err::os::unix::fs::OpenOptionsExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::policy::rule_for;
use crate::error::Result;
use crate::files::{self, Lock};
use crate::home::settings::HostName;
use crate::text;

/// Past this size the file keeps only its newest distinct entries, up to half of it.
pub(super) const MAX_BYTES: usize = 2 << 20;
const REPEAT_INTERVAL: Duration = Duration::from_secs(60);
const MAX_REMEMBERED: usize = 4096;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub time: Timestamp,
    pub host: String,
    pub port: u16,
    pub allowed: bool,
    pub project: String,
}

impl Entry {
    /// As `net allow` takes it.
    pub fn rule(&self) -> String {
        rule_for(&self.host, self.port)
    }

    fn line(&self) -> Result<String> {
        Ok(serde_json::to_string(self)? + "\n")
    }
}

/// The latest entry for each host, port, outcome and project, oldest first.
///
/// A missing file is empty, and a damaged line is passed over.
pub fn read(path: &Path) -> Result<Vec<Entry>> {
    let text = files::read_text(path)?.unwrap_or_default();
    let mut seen = HashSet::new();
    let mut entries: Vec<_> = (text.lines().rev())
        .filter_map(|line| serde_json::from_str::<Entry>(line).ok())
        .filter(|entry| HostName::parse(&entry.host).is_some())
        .filter(|Entry { host, port, allowed, project, .. }| {
            seen.insert((host.clone(), *port, *allowed, project.clone()))
        })
        .collect();
    entries.reverse();
    Ok(entries)
}

pub(super) struct Writer {
    path: PathBuf,
    project: String,
    written: Mutex<HashMap<(HostName, u16, bool), Instant>>,
}

impl Writer {
    /// Fails now if the file cannot be written.
    pub fn open(path: PathBuf, project: &str) -> Result<Self> {
        path.parent().map(files::create_private_dir).transpose()?;
        let writer = Self { path, project: text::printable(project), written: Mutex::default() };
        writer.append("")?;
        Ok(writer)
    }

    pub fn record(&self, host: &HostName, port: u16, allowed: bool) -> Result<()> {
        let mut written = self.written.lock().unwrap();
        let key = (host.clone(), port, allowed);
        if written.get(&key).is_some_and(|time| time.elapsed() < REPEAT_INTERVAL) {
            return Ok(());
        }
        if written.len() == MAX_REMEMBERED {
            written.clear();
        }
        written.insert(key, Instant::now());
        let (time, project) = (Timestamp::now(), self.project.clone());
        self.append(&Entry { time, host: host.to_string(), port, allowed, project }.line()?)
    }

    fn append(&self, line: &str) -> Result<()> {
        let _lock = Lock::acquire(&self.path.with_extension("lock"))?;
        let mut file =
            fs_err::OpenOptions::new().create(true).append(true).mode(0o600).open(&self.path)?;
        file.write_all(line.as_bytes())?;
        if file.metadata()?.len() <= MAX_BYTES as u64 {
            return Ok(());
        }
        let lines = read(&self.path)?.iter().map(Entry::line).collect::<Result<Vec<_>>>()?;
        let mut size = 0;
        let last_dropped = lines.iter().rposition(|line| {
            size += line.len();
            size > MAX_BYTES / 2
        });
        files::write(&self.path, lines[last_dropped.map_or(0, |index| index + 1)..].concat())
    }
}
