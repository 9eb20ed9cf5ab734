//! Finds what other accounts had in the folders before a session, while that session starts.
//!
//! A launch does not wait for a large folder. A file that changes before the search comes to it
//! counts as the session's work, so a session gains nothing by being quick.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use super::search::Search;
use crate::error::{OrLog, Result};
use crate::protocol::reclaim::is_new;

/// The container takes longer than this to start, and most projects less to search.
const HEAD_START: Duration = Duration::from_millis(15);

/// The inode and the owner of each such file.
pub type EarlierOwners = BTreeSet<(u64, u32)>;

pub struct EarlierSearch {
    thread: std::thread::JoinHandle<Option<EarlierOwners>>,
    is_cancelled: Arc<AtomicBool>,
}

impl EarlierSearch {
    /// Returns when the search has ended, or else soon. `keep` gets the result, on its thread.
    pub fn start(
        user: u32,
        folders: Vec<PathBuf>,
        skipped: Vec<PathBuf>,
        since: Duration,
        keep: impl FnOnce(&EarlierOwners) -> Result<()> + Send + 'static,
    ) -> Self {
        let (is_cancelled, (alive, ended)) =
            (Arc::new(AtomicBool::new(false)), mpsc::channel::<()>());
        let cancelled = is_cancelled.clone();
        let thread = std::thread::spawn(move || {
            let _alive = alive;
            let search = Search::new(user, Duration::MAX, &skipped);
            let found = search.on_this_thread(folders.iter().map(PathBuf::as_path), &cancelled)?;
            let mut earlier = EarlierOwners::new();
            for (_, file) in found.foreign {
                if !is_new(file.ctime(), file.ctime_nsec(), since) {
                    earlier.insert((file.ino(), file.uid()));
                }
            }
            keep(&earlier).or_log("note the earlier owners");
            Some(earlier)
        });
        // Nothing is sent, so this ends with the thread or with the time.
        ended.recv_timeout(HEAD_START).ok();
        Self { thread, is_cancelled }
    }

    pub fn finish(self) -> Option<EarlierOwners> {
        self.thread.join().ok()?
    }

    /// Once it returns, `keep` is not called.
    pub fn cancel(self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
        self.finish();
    }
}
