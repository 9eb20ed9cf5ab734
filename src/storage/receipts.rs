//! Keeps each receipt on disk until it has been shown. If the session's own terminal does not show
//! it, the next command in that folder does.
//!
//! ```text
//! unseen-receipts/TIME.txt    its text
//! unseen-receipts/TIME.lock   held by the process that is about to show it
//! ```

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::checkpoint::Receipt;
use crate::error::Result;
use crate::files::{self, Lock};
use crate::home::Home;
use crate::observer::Observer;
use crate::text;
use crate::workspace::worktrees_folder;

fn folder(home: &Home, workspace: &Path) -> PathBuf {
    home.project_dir(workspace).join("unseen-receipts")
}

/// A session's receipt. Dropped before [`Self::mark_shown`], it is left to the next command.
#[derive(Default)]
pub struct KeptReceipt {
    pub receipt: Receipt,
    /// `None` for a session that has no folder, or no user to read it.
    pub file: Option<ReceiptFile>,
}

impl KeptReceipt {
    pub fn mark_shown(self) {
        if let Some(file) = self.file {
            file.remove();
        }
    }
}

/// Nothing is on disk until it is written.
pub struct ReceiptFile {
    path: PathBuf,
    heading: String,
    lock: Option<Lock>,
}

impl ReceiptFile {
    pub fn new(home: &Home, workspace: &Path) -> Self {
        let now = Timestamp::now();
        let time =
            now.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %R").to_string();
        let place = text::printable(&workspace.to_string_lossy());
        Self {
            path: folder(home, workspace).join(format!("{}.txt", now.as_microsecond())),
            heading: format!("A session in {place} ended at {time}, with no terminal:\n"),
            lock: None,
        }
    }

    /// For a session whose time of ending nobody saw.
    pub fn without_heading(self) -> Self {
        Self { heading: String::new(), ..self }
    }

    /// A full disk must not keep the receipt from being shown at once, so it does not fail.
    pub fn write(&mut self, text: &str) {
        if !text.is_empty()
            && let Err(error) = self.try_write(text)
        {
            tracing::warn!("cannot keep the receipt: {error}");
        }
    }

    fn try_write(&mut self, text: &str) -> Result<()> {
        if self.lock.is_none() {
            self.path.parent().map_or(Ok(()), files::create_private_dir)?;
            self.lock = Some(Lock::acquire(&self.path.with_extension("lock"))?);
        }
        files::write(&self.path, format!("{}{text}", self.heading))
    }

    /// Lets other commands show it.
    pub fn unlock(&mut self) {
        self.lock = None;
    }

    pub fn remove(self) {
        remove(&self.path);
    }
}

/// The text goes first, so that whoever takes a new lock finds nothing to show.
fn remove(path: &Path) {
    for path in [path, &path.with_extension("lock")] {
        if let Err(cause) = files::if_found(fs_err::remove_file(path)) {
            tracing::warn!("{cause}");
        }
    }
}

/// Oldest first, and each once.
pub fn show_unseen(home: &Home, workspace: &Path, observer: &dyn Observer) {
    let entries = folder(home, workspace).read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|end| end == "txt"));
    paths.sort();
    for path in paths {
        // Where no lock can be made, showing it twice is better than never.
        let lock = Lock::try_acquire(&path.with_extension("lock"));
        if !matches!(lock, Ok(None))
            && let Ok(text) = files::read_text(&path)
            && text.is_none_or(|text| observer.show_receipt(text.trim_end()))
        {
            remove(&path);
        }
    }
}

/// Those of every workspace that holds `folder`, and of the worktrees that were launched from there.
pub fn show_unseen_above(home: &Home, folder: &Path, observer: &dyn Observer) {
    for entry in
        folder.ancestors().flat_map(|root| worktrees_folder(root).read_dir()).flatten().flatten()
    {
        show_unseen(home, &entry.path(), observer);
    }
    for workspace in folder.ancestors() {
        show_unseen(home, workspace, observer);
    }
}
