//! Receipts that no terminal was there to show. The next command in that folder shows them.

use std::path::{Path, PathBuf};

use super::worktree;
use crate::error::Result;
use crate::files;
use crate::home::Home;
use crate::observer::Observer;

fn folder(home: &Home, workspace: &Path) -> PathBuf {
    home.project_dir(workspace).join("unseen-receipts")
}

pub fn keep(home: &Home, workspace: &Path, receipt: &str) -> Result<()> {
    let (folder, now) = (folder(home, workspace), jiff::Timestamp::now());
    files::create_private_dir(&folder)?;
    let time = now.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %R").to_string();
    let text = format!("A session ended at {time}, with no terminal:\n{receipt}");
    files::write(&folder.join(format!("{}.txt", now.as_microsecond())), text)
}

/// Oldest first, and each once.
pub fn show_unseen(home: &Home, workspace: &Path, observer: &dyn Observer) {
    let entries = folder(home, workspace).read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|end| end == "txt"));
    paths.sort();
    for path in paths {
        if let Ok(Some(text)) = files::read_text(&path)
            && std::fs::remove_file(&path).is_ok()
        {
            observer.notice(text.trim_end());
        }
    }
}

/// Those of every workspace that holds `folder`, and of the worktrees that were launched from there.
pub fn show_unseen_above(home: &Home, folder: &Path, observer: &dyn Observer) {
    let beside = folder.ancestors().flat_map(|root| worktree::folder_beside(root).read_dir());
    beside.flatten().flatten().for_each(|entry| show_unseen(home, &entry.path(), observer));
    folder.ancestors().for_each(|workspace| show_unseen(home, workspace, observer));
}
