//! Looks at what a set-up command has changed.

use std::fs::Metadata;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::protocol::guest::{Account, SetupCleanup};

/// Files get their times from a clock that moves in steps of up to 10 ms.
const CLOCK_STEP: Duration = Duration::from_millis(25);

/// A time that only files changed from now on are later than.
pub async fn mark() -> Duration {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    tokio::time::sleep(CLOCK_STEP).await;
    now
}

/// Whether the search found a change.
pub fn settle(aftermath: &SetupCleanup, account: Account) -> bool {
    let is_new = |found: &Metadata| {
        Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32) > aftermath.since
    };
    let search = |skipped: &Vec<PathBuf>| any(Path::new("/"), skipped, &|_, found| is_new(found));
    let changed = aftermath.search_outside.as_ref().is_some_and(search);
    for folder in &aftermath.give_back {
        any(folder, &[], &|path, found| {
            if found.uid() == 0 && is_new(found) {
                lchown(path, Some(account.uid), Some(account.gid)).ok();
            }
            false
        });
    }
    changed
}

/// It follows no link.
fn any(top: &Path, skipped: &[PathBuf], holds: &dyn Fn(&Path, &Metadata) -> bool) -> bool {
    let mut pending = vec![top.to_owned()];
    while let Some(path) = pending.pop() {
        if skipped.contains(&path) {
            continue;
        }
        let Ok(found) = path.symlink_metadata() else { continue };
        if holds(&path, &found) {
            return true;
        }
        if found.is_dir() {
            pending
                .extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
    false
}
