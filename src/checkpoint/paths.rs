//! Paths as values: nothing here touches the disk.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use crate::text;

pub fn from_bytes(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

pub fn to_bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

/// Joins two paths and folds `.` and `..` away.
pub fn resolve(base: &Path, path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in base.join(path).components() {
        match component {
            Component::ParentDir => drop(resolved.pop()),
            other => resolved.push(other),
        }
    }
    resolved
}

/// Relative to `root` if it lies there, else whole.
pub fn relative<'a>(root: &Path, path: &'a Path) -> &'a Path {
    match path.strip_prefix(root) {
        Ok(inner) if inner.as_os_str().is_empty() => Path::new("."),
        Ok(inner) => inner,
        Err(_) => path,
    }
}

/// How a path appears in a message.
pub fn shown(root: &Path, path: &Path) -> String {
    text::printable(&relative(root, path).to_string_lossy())
}

/// The paths that the user named; none means all.
pub struct ChosenPaths(Vec<PathBuf>);

impl ChosenPaths {
    pub fn new(root: &Path, paths: &[PathBuf]) -> Self {
        Self(paths.iter().map(|path| resolve(root, path)).collect())
    }

    pub fn includes(&self, path: &Path) -> bool {
        self.0.is_empty() || self.0.iter().any(|selected| path.starts_with(selected))
    }

    pub fn paths(&self) -> &[PathBuf] {
        &self.0
    }
}

/// Stores a path in JSON as a string or, if it is not UTF-8, as an array of bytes.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[serde(untagged)]
pub enum StoredPath {
    Text(String),
    Bytes(Vec<u8>),
}

impl StoredPath {
    pub fn new(path: &Path) -> Self {
        path.to_str()
            .map_or_else(|| Self::Bytes(to_bytes(path).into()), |text| Self::Text(text.into()))
    }

    pub fn to_path(&self) -> PathBuf {
        match self {
            Self::Text(text) => text.into(),
            Self::Bytes(bytes) => from_bytes(bytes).into(),
        }
    }
}

/// For a field that is a path, and is stored as a [`StoredPath`].
pub mod stored {
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::StoredPath;

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        StoredPath::new(path).serialize(serializer)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<PathBuf, D::Error> {
        Ok(StoredPath::deserialize(deserializer)?.to_path())
    }
}
