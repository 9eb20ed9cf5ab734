//! Finds what `workspace.hide` names.

use std::collections::BTreeSet;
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

/// The patterns, as they hold in one workspace.
pub struct HideRules {
    patterns: Gitignore,
    /// The workspace, as it lies below each folder that the patterns count from.
    starts: BTreeSet<PathBuf>,
    subfolder: PathBuf,
}

impl HideRules {
    /// A pattern with a slash counts from the root, and from each of the `projects` that hold it,
    /// and from each folder down to the `subfolder` where the session starts.
    pub fn new(
        root: &Path,
        patterns: &[String],
        projects: &[&Path],
        subfolder: &Path,
    ) -> Result<Self> {
        let starts = projects.iter().chain([&root]).filter_map(|it| root.strip_prefix(it).ok());
        let starts = starts.map(Into::into).collect();
        Ok(Self { patterns: compile(root, patterns)?, starts, subfolder: subfolder.into() })
    }

    fn matches(&self, path: &Path, is_folder: bool) -> bool {
        let inner = self.subfolder.ancestors().filter(|start| *start != Path::new(""));
        let inner = inner.filter_map(|start| Some(path.strip_prefix(start).ok()?.to_owned()));
        let mut spellings = self.starts.iter().map(|start| start.join(path)).chain(inner);
        spellings
            .any(|path| path != Path::new("") && self.patterns.matched(path, is_folder).is_ignore())
    }

    /// Whether this relative path is hidden, or lies in a folder that is.
    pub fn covers(&self, path: &Path, is_folder: bool) -> bool {
        let mut folders = path.ancestors().skip(1).filter(|folder| *folder != Path::new(""));
        !self.patterns.is_empty()
            && (self.matches(path, is_folder) || folders.any(|folder| self.matches(folder, true)))
    }
}

/// `skip` holds relative folders that the container does not see anyway.
pub fn find(
    root: &Path,
    patterns: &[String],
    skip: &[&Path],
    projects: &[&Path],
    subfolder: &Path,
) -> Result<Vec<Hidden>> {
    let (rules, mut found) = (HideRules::new(root, patterns, projects, subfolder)?, Vec::new());
    let mut pending = if rules.patterns.is_empty() { Vec::new() } else { vec![PathBuf::new()] };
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
            if rules.matches(&path, kind.is_dir()) {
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

/// Whether it matches at any depth, and so means the same in every folder.
pub fn is_unanchored(pattern: &str) -> bool {
    let pattern = pattern.trim_start_matches('!').trim_end();
    pattern.starts_with("**/") || !pattern.trim_end_matches('/').contains('/')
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
