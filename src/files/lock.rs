//! Locks between clause's processes.

use std::fs::{File, OpenOptions, TryLockError};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::error::{Context, Result};

const LONG_WAIT: Duration = Duration::from_secs(2);

/// Unset in the library, which prints nothing.
static ON_LONG_WAIT: OnceLock<fn(&Path)> = OnceLock::new();

/// A lock, released when dropped or when the process dies.
#[derive(Debug)]
pub struct Lock {
    file: File,
}

impl Lock {
    /// Names the function that tells the user of a long wait.
    pub fn on_long_wait(tell: fn(&Path)) {
        ON_LONG_WAIT.get_or_init(|| tell);
    }

    pub fn acquire(path: &Path) -> Result<Self> {
        if let Some(lock) = Self::try_acquire(path)? {
            return Ok(lock);
        }
        let (_waiting, ended) = mpsc::channel::<()>();
        let shown = path.to_owned();
        std::thread::Builder::new().spawn(move || {
            if ended.recv_timeout(LONG_WAIT) == Err(RecvTimeoutError::Timeout) {
                ON_LONG_WAIT.get().inspect(|tell| tell(&shown));
            }
        })?;
        Self::acquire_silently(path)
    }

    /// Like [`Self::acquire`], for a task.
    pub async fn wait_for(path: PathBuf) -> Result<Self> {
        super::off_thread(move || Self::acquire(&path)).await
    }

    /// For a wait that holds up nobody.
    pub fn acquire_silently(path: &Path) -> Result<Self> {
        let file = open(path)?;
        file.lock().context(format_args!("cannot lock {}", path.display()))?;
        Ok(Self { file })
    }

    /// One that others can hold too. It keeps out only the exclusive kind, which the rest take.
    pub fn share(path: &Path) -> Result<Self> {
        let file = open(path)?;
        file.lock_shared().context(format_args!("cannot lock {}", path.display()))?;
        Ok(Self { file })
    }

    /// `None` if someone else holds the lock.
    pub fn try_acquire(path: &Path) -> Result<Option<Self>> {
        let file = open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => {
                Err(cause).context(format_args!("cannot lock {}", path.display()))
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A program that another thread is just starting has a copy of the file for a moment, so
        // closing alone would not release the lock. If this fails, closing still does in the end.
        self.file.unlock().ok();
    }
}

/// A lock whose file goes with it, for a name that may never be used again.
pub struct Claim {
    path: PathBuf,
    _lock: Lock,
}

impl Claim {
    /// `None` if someone else holds it.
    pub fn try_take(path: PathBuf) -> Result<Option<Self>> {
        loop {
            let Some(lock) = Lock::try_acquire(&path)? else { return Ok(None) };
            // Its last holder may have removed the file since it was opened here.
            if super::inode(&path) == Some(lock.file.metadata()?.ino()) {
                return Ok(Some(Self { path, _lock: lock }));
            }
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // A file that stays does no harm.
        std::fs::remove_file(&self.path).ok();
    }
}

fn open(path: &Path) -> Result<File> {
    OpenOptions::new()
        .create(true)
        .append(true)
        .mode(0o600)
        .open(path)
        .context(format_args!("cannot open {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dropped_lock_is_free_even_while_a_copy_of_its_file_is_open() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lock");
        let lock = Lock::acquire(&path).unwrap();
        let _in_a_child = lock.file.try_clone().unwrap();
        assert!(Lock::try_acquire(&path).unwrap().is_none());
        drop(lock);
        assert!(Lock::try_acquire(&path).unwrap().is_some());
    }
}
