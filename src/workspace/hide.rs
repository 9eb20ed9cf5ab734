//! Finds what `workspace.hide` names.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::error::{Error, Result};

/// Each match is a mount.
const MAX_MATCHES: usize = 500;

#[derive(Clone, Debug, PartialEq)]
pub struct Hidden {
    /// Relative to the workspace.
    pub path: PathBuf,
    pub is_folder: bool,
}

/// `skip` holds relative folders that the container does not see anyway. A pattern with a
/// slash counts from the root, and from each of the `projects` that hold it, and from each
/// folder down to the `subfolder` where the session starts.
pub fn find(
    root: &Path,
    patterns: &[String],
    skip: &[&Path],
    projects: &[&Path],
    subfolder: &Path,
) -> Result<Vec<Hidden>> {
    let starts =
        projects.iter().chain([&root]).filter_map(|project| root.strip_prefix(project).ok());
    let starts: std::collections::BTreeSet<_> = starts.collect();
    let mut found = Vec::new();
    let rules = compile(root, patterns)?;
    let mut pending = if rules.is_empty() { Vec::new() } else { vec![PathBuf::new()] };
    while let Some(folder) = pending.pop() {
        // A session could close a folder to keep it from this search, and open it again in the next.
        let entries = match fs_err::read_dir(root.join(&folder)) {
            Ok(entries) if root.join(&folder).join(".").metadata().is_ok() => entries,
            _ => {
                found.push(Hidden { path: folder, is_folder: true });
                continue;
            }
        };
        for entry in entries {
            let entry = entry?;
            let (path, kind) = (folder.join(entry.file_name()), entry.file_type()?);
            // A mount would follow a link. What it points to is hidden under its own name.
            if kind.is_symlink() || skip.contains(&path.as_path()) {
                continue;
            }
            let inner = subfolder.ancestors().filter(|start| *start != Path::new(""));
            let inner = inner.filter_map(|start| Some(path.strip_prefix(start).ok()?.to_owned()));
            let mut spellings = starts.iter().map(|start| start.join(&path)).chain(inner);
            let matches = |path: PathBuf| {
                path != Path::new("") && rules.matched(path, kind.is_dir()).is_ignore()
            };
            if spellings.any(matches) {
                found.push(Hidden { path, is_folder: kind.is_dir() });
            } else if kind.is_dir() {
                pending.push(path);
            }
        }
        if found.len() > MAX_MATCHES {
            return Err(Error::new(format!("workspace.hide matches over {MAX_MATCHES} paths"))
                .hint("hide whole folders, or use narrower patterns"));
        }
    }
    found.sort_by(|left, right| left.path.cmp(&right.path));
    Ok(found)
}

pub fn compile(root: &Path, patterns: &[String]) -> Result<Gitignore> {
    let invalid = |cause: ignore::Error| {
        Error::new(format!("workspace.hide: {cause}")).hint("write patterns as in .gitignore")
    };
    let mut builder = GitignoreBuilder::new(root);
    for pattern in patterns {
        builder.add_line(None, pattern).map_err(invalid)?;
    }
    builder.build().map_err(invalid)
}
