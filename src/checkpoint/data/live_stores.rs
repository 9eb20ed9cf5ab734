//! Finds the missing files that a database has most likely deleted itself.
//!
//! To put an old segment or journal back among newer files can ruin a database.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::entry::DataChange;
use super::kinds;
use super::reader::DataReader;
use crate::checkpoint::tree::EntryKind;

/// What the present names in a folder say about it.
#[derive(Clone, Copy)]
struct Signs {
    is_store: bool,
    has_journal: bool,
}

/// Sets `is_in_live_store` by the workspace as it is now. What went with a folder fares as that does.
pub fn mark_live_stores(changes: &mut [DataChange], reader: &mut DataReader) {
    let mut known = HashMap::new();
    let mut last_gone: Option<(PathBuf, bool)> = None;
    for change in changes {
        if last_gone.as_ref().is_none_or(|(gone, _)| !change.path.starts_with(gone)) {
            let missing = below_root(&change.path).take_while(|path| reader.stat(path).is_err());
            last_gone = missing.last().map(|gone| {
                let is_file = gone == change.path
                    && change.before.is_some_and(|node| node.kind != EntryKind::Folder);
                (gone.to_owned(), lies_in_store(gone, is_file, reader, &mut known))
            });
        }
        change.is_in_live_store = last_gone.as_ref().is_some_and(|(_, is_inside)| *is_inside);
    }
}

fn lies_in_store(
    gone: &Path,
    is_file: bool,
    reader: &mut DataReader,
    known: &mut HashMap<PathBuf, Signs>,
) -> bool {
    for (level, folder) in below_root(gone).skip(1).enumerate() {
        let signs = *known.entry(folder.to_owned()).or_insert_with(|| {
            let names = reader.names_in(folder).unwrap_or_default();
            let has_journal = names.iter().any(|name| kinds::is_like_journal(name.as_ref()));
            Signs { is_store: kinds::is_store(&names), has_journal }
        });
        // A journal says something only about the files right beside it.
        if signs.is_store || (signs.has_journal && is_file && level == 0) {
            return true;
        }
    }
    is_file && kinds::is_like_journal(gone) && kinds::database_of(gone).is_none()
}

/// The path and the folders above it. The workspace itself is no database, whatever lies in it.
fn below_root(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().filter(|path| *path != Path::new(""))
}
