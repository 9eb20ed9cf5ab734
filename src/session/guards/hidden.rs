//! Follows hidden files that the host renames, so that a session which reopens still cannot read them.

use std::fs::File;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use crate::error::{Error, Result};
use crate::files;
use crate::plan::Cover;

#[cfg(target_os = "linux")]
pub const ONLY_TO_HOLD: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
pub const ONLY_TO_HOLD: OFlags = OFlags::NONBLOCK;

/// Each is held open, with the path that it had.
pub struct HiddenFiles(Vec<(PathBuf, File)>);

impl HiddenFiles {
    pub fn open(covers: &[Cover]) -> Self {
        let open = |path: PathBuf| {
            let flags = ONLY_TO_HOLD | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            let file = rustix::fs::open(&path, flags, Mode::empty()).ok()?;
            Some((path, file.into()))
        };
        Self(covers.iter().map(Cover::host_path).filter_map(open).collect())
    }

    /// A pattern for `workspace.hide`, for each that now lies elsewhere below `root`.
    pub fn renamed(&self, root: &Path) -> Result<Vec<String>> {
        let mut patterns = Vec::new();
        for (old, file) in &self.0 {
            let Some(new) = files::path_of(file).filter(|new| new != old) else { continue };
            let Ok(inner) = new.strip_prefix(root) else { continue };
            patterns.push(pattern_for(inner)?);
        }
        Ok(patterns)
    }
}

/// Matches this path in the workspace, and no other.
pub fn pattern_for(inner: &Path) -> Result<String> {
    let name = inner.to_str().filter(|name| !name.contains(char::is_control));
    let name =
        name.ok_or_else(|| Error::new("a hidden file has got a name that no pattern matches"))?;
    let escape = |c: char| if "\\*?[]{} ".contains(c) { format!("\\{c}") } else { c.into() };
    Ok(format!("/{}", String::from_iter(name.chars().map(escape))))
}
