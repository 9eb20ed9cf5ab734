//! Notices that are given only once. Each is kept with its project until the user could read it.

use std::path::PathBuf;

use super::projects::Project;
use crate::error::OrLog;
use crate::{files, text};

impl Project {
    fn unread_folder(&self) -> PathBuf {
        self.dir.join("unread")
    }

    fn unread_file(&self, notice: &str) -> PathBuf {
        let hash = blake3::hash(text::printable_lines(notice).as_bytes());
        self.unread_folder().join(&hash.to_hex()[..16])
    }

    pub fn keep_unread(&self, notice: &str) {
        files::create_private_dir(&self.unread_folder())
            .and_then(|()| files::write(&self.unread_file(notice), notice))
            .or_log("keep a notice");
    }

    /// The oldest is first.
    pub fn unread(&self) -> Vec<String> {
        let mut entries =
            Vec::from_iter(self.unread_folder().read_dir().into_iter().flatten().flatten());
        entries.sort_by_cached_key(|entry| entry.metadata().and_then(|file| file.modified()).ok());
        let read = |entry: &std::fs::DirEntry| {
            let notice = std::fs::read_to_string(entry.path()).ok()?;
            // A file that is still being written has another name.
            (self.unread_file(&notice) == entry.path()).then_some(notice)
        };
        entries.iter().filter_map(read).collect()
    }

    pub fn mark_read(&self, notices: &[String]) {
        for notice in notices {
            // Most notices are given at each launch, and so have no file.
            std::fs::remove_file(self.unread_file(notice)).ok();
        }
    }
}
