//! Reports the files that running processes keep about themselves, each named `PID.json`.

use std::io;
use std::path::Path;
use std::time::Duration;

use super::files;
use crate::protocol::Stream;
use crate::protocol::guest::ProcessRecord;
use crate::protocol::packet::{self, UNTRUSTED_LIMIT};

const WATCH_INTERVAL: Duration = Duration::from_millis(250);
const MAX_RECORD_BYTES: u64 = 8 << 10;
const START_TIME_FIELD: usize = 22;
/// Quoting makes them longer.
const MAX_BYTES: usize = UNTRUSTED_LIMIT * 2 / 3;

pub async fn watch(folder: &Path, mut stream: Stream) -> io::Result<()> {
    let mut reported = Vec::new();
    while tokio::time::timeout(WATCH_INTERVAL, stream.closed()).await.is_err() {
        let (entries, mut bytes) = (folder.read_dir().into_iter().flatten().flatten(), 0);
        let fits = |record: &ProcessRecord| {
            bytes += record.text.len();
            bytes < MAX_BYTES
        };
        let records: Vec<_> =
            entries.filter_map(|entry| read(&entry.path())).take_while(fits).collect();
        if records != reported {
            packet::send(&mut stream, &records).await?;
            reported = records;
        }
    }
    Ok(())
}

fn read(path: &Path) -> Option<ProcessRecord> {
    let pid: u32 = path.file_name()?.to_str()?.strip_suffix(".json")?.parse().ok()?;
    let started = files::process_field(pid, START_TIME_FIELD)?;
    Some(ProcessRecord { started, text: files::read_start(path, MAX_RECORD_BYTES)? })
}
