//! The record of what the proxy allowed and refused: JSON lines, which sessions share.

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

use fs_err::os::unix::fs::OpenOptionsExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::policy::rule_for;
use crate::error::Result;
use crate::files::{self, Lock};
use crate::gateway::notices::Notices;
use crate::home::settings::HostName;
use crate::text;

/// Past this size the file keeps only its newest distinct entries, up to half of it.
pub const MAX_BYTES: usize = 2 << 20;
const REPEAT_INTERVAL: Duration = Duration::from_secs(60);
const MAX_REMEMBERED: usize = 4096;
const MAX_QUEUED: usize = 4096;
/// How long a connection waits for its entry to be written.
const PATIENCE: Duration = Duration::from_millis(250);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogEntry {
    pub time: Timestamp,
    pub host: String,
    pub port: u16,
    pub allowed: bool,
    pub project: String,
    /// The name was looked up. A look-up has no port, so the entry has that of HTTPS.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lookup: bool,
}

impl LogEntry {
    /// The rule for this entry's host and port, as `net allow` takes it.
    pub fn rule(&self) -> String {
        rule_for(&self.host, self.port)
    }

    fn line(&self) -> Result<String> {
        Ok(serde_json::to_string(self)? + "\n")
    }
}

/// The latest entry for each host, port, outcome and project, oldest first. An allowed look-up is
/// listed only if no connection to its host is.
///
/// A missing file is empty, and a damaged line is passed over.
pub fn read(path: &Path) -> Result<Vec<LogEntry>> {
    let text = files::read_text(path)?.unwrap_or_default();
    let mut seen = HashSet::new();
    let mut entries: Vec<_> = (text.lines().rev())
        .filter_map(|line| serde_json::from_str::<LogEntry>(line).ok())
        .filter(|entry| HostName::parse(&entry.host).is_some())
        .filter(|LogEntry { host, port, allowed, project, lookup, .. }| {
            seen.insert((host.clone(), *port, *allowed, project.clone(), *allowed && *lookup))
        })
        .collect();
    let connections = entries.iter().filter(|entry| !entry.lookup);
    let dialled: HashSet<_> = connections.map(|it| (it.host.clone(), it.project.clone())).collect();
    entries.retain(|LogEntry { host, project, allowed, lookup, .. }| {
        !(*lookup && *allowed && dialled.contains(&(host.clone(), project.clone())))
    });
    entries.reverse();
    Ok(entries)
}

/// A host, its port unless it was only looked up, and whether it was allowed.
type LogKey = (HostName, Option<u16>, bool);

/// Writes on a thread of its own: another process may hold the file's lock for any time.
pub struct NetLogWriter {
    project: String,
    written: Mutex<HashMap<LogKey, Instant>>,
    /// Each sender is dropped once its entry has been dealt with.
    queue: mpsc::SyncSender<(LogEntry, oneshot::Sender<()>)>,
    notices: Notices,
}

impl NetLogWriter {
    /// Fails now if the file cannot be written.
    pub fn open(path: PathBuf, project: &str, notices: &Notices) -> Result<Self> {
        if let Some(folder) = path.parent() {
            files::create_private_dir(folder)?;
        }
        open_to_append(&path)?;
        let (queue, queued) = mpsc::sync_channel(MAX_QUEUED);
        let (project, written) = (text::printable(project), Mutex::default());
        let notices = notices.clone();
        let writer = Self { project, written, queue, notices: notices.clone() };
        std::thread::Builder::new().spawn(move || {
            for (entry, _done) in queued {
                if let Err(error) = append(&path, &entry) {
                    notices.once(format!("the network log is incomplete: {error}"));
                }
            }
        })?;
        Ok(writer)
    }

    /// Queues an entry at once; a look-up has no `port`. The future waits a moment for it, and may be dropped.
    pub fn record(
        &self,
        host: &HostName,
        port: Option<u16>,
        allowed: bool,
    ) -> impl Future<Output = ()> + use<> {
        let (done, wait) = oneshot::channel();
        let mut written = self.written.lock().unwrap();
        let key = (host.clone(), port, allowed);
        if written.get(&key).is_none_or(|time| time.elapsed() >= REPEAT_INTERVAL) {
            if written.len() == MAX_REMEMBERED {
                written.clear();
            }
            written.insert(key, Instant::now());
            let (time, project) = (Timestamp::now(), self.project.clone());
            let (lookup, port) = (port.is_none(), port.unwrap_or(443));
            let entry = LogEntry { time, host: host.to_string(), port, allowed, project, lookup };
            if self.queue.try_send((entry, done)).is_err() {
                self.notices.once("the network log is incomplete: writing it has stalled".into());
            }
        }
        // A slow disk must not hold the connection up, so running out of time is no failure.
        async { drop(tokio::time::timeout(PATIENCE, wait).await) }
    }
}

fn open_to_append(path: &Path) -> Result<fs_err::File> {
    Ok(fs_err::OpenOptions::new().create(true).append(true).mode(0o600).open(path)?)
}

pub fn append(path: &Path, entry: &LogEntry) -> Result<()> {
    let _lock = Lock::acquire_silently(&path.with_extension("lock"))?;
    let mut file = open_to_append(path)?;
    file.write_all(entry.line()?.as_bytes())?;
    if file.metadata()?.len() <= MAX_BYTES as u64 {
        return Ok(());
    }
    let lines = read(path)?.iter().map(LogEntry::line).collect::<Result<Vec<_>>>()?;
    let mut size = 0;
    let last_dropped = lines.iter().rposition(|line| {
        size += line.len();
        size > MAX_BYTES / 2
    });
    files::write(path, lines[last_dropped.map_or(0, |index| index + 1)..].concat())
}
