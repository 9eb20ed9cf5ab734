//! What is needed to remove a store whole.

use std::path::Path;

use super::record::stem;
use crate::error::Result;
use crate::files::Lock;

/// `None` if a command is using it.
pub fn lock_if_unused(store_dir: &Path) -> Result<Option<Lock>> {
    Lock::try_acquire(&store_dir.join("lock"))
}

/// Whether a killed launcher has left a record to finish. It waits for no lock, and says no while
/// another command is using the store.
pub fn has_abandoned_record(store_dir: &Path) -> bool {
    let Ok(Some(_lock)) = lock_if_unused(store_dir) else { return false };
    let entries = store_dir.join("running").read_dir().into_iter().flatten().flatten();
    let mut locks = entries.map(|entry| entry.path()).filter(|path| stem(path, "lock").is_some());
    locks.any(|path| matches!(Lock::try_acquire(&path), Ok(Some(_))))
}
