//! A recorded workspace in memory, and how two records differ.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::paths::stored;

/// The BLAKE3 hash that names an object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Id(pub [u8; 32]);

impl Id {
    pub fn of(contents: &[u8]) -> Self {
        Self(blake3::hash(contents).into())
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        blake3::Hash::from(id.0).to_hex().to_string()
    }
}

impl TryFrom<String> for Id {
    type Error = blake3::HexError;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        Ok(Self(blake3::Hash::from_hex(hex)?.into()))
    }
}

/// The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    File = 0,
    Link = 1,
    Folder = 2,
    /// A FIFO, socket or device, which has no contents.
    Special = 3,
}

/// Why something's contents were not recorded. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gap {
    Ignored = 1,
    Skipped = 2,
    TooLarge = 3,
    OverLimit = 4,
    Unreadable = 5,
}

impl Gap {
    /// Whether nobody expects it to be covered.
    pub fn is_by_choice(self) -> bool {
        matches!(self, Self::Ignored | Self::Skipped)
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Ignored => "ignored by git",
            Self::Skipped => "never recorded",
            Self::TooLarge => "too large",
            Self::OverLimit => "past the checkpoint's limits",
            Self::Unreadable => "unreadable",
        }
    }
}

/// A bit in a folder's mode: only what git tracks there or the host may run was recorded.
pub const ENTERED_THOUGH_IGNORED: u16 = 0x8000;

/// A bit in the mode of a file that is too large to record: it is kept like data that git ignores.
pub const KEPT_AS_DATA: u16 = 0x4000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Node {
    pub kind: EntryKind,
    pub gap: Option<Gap>,
    pub mode: u16,
    pub size: u64,
    /// The object with the contents. With a gap, a value that at most tells versions apart.
    pub id: Id,
}

impl Node {
    pub fn new(kind: EntryKind, mode: u16) -> Self {
        Self { kind, gap: None, mode, size: 0, id: Id::default() }
    }

    pub fn unrecorded(kind: EntryKind, gap: Gap) -> Self {
        Self { gap: Some(gap), ..Self::new(kind, 0) }
    }

    /// Whether it is of this kind and was recorded.
    pub fn is(self, kind: EntryKind) -> bool {
        self.kind == kind && self.gap.is_none()
    }

    /// Whether it is a file or link whose contents are in the store.
    pub fn has_contents(self) -> bool {
        self.is(EntryKind::File) || self.is(EntryKind::Link)
    }

    /// A folder apart from what it holds.
    fn alone(self) -> Self {
        if self.is(EntryKind::Folder) {
            Self::new(EntryKind::Folder, self.mode & !ENTERED_THOUGH_IGNORED)
        } else {
            self
        }
    }
}

pub fn is_folder(node: Option<Node>) -> bool {
    node.is_some_and(|node| node.is(EntryKind::Folder))
}

/// Inode, size, modification time and change time. No program can set the last one back.
pub type FileStamp = [u64; 4];

/// The stamp of something that must be read again.
pub const NO_STAMP: FileStamp = [0; 4];

/// The top entry is nameless, and its children are named by the absolute paths of the covered
/// folders. So every path into a tree is the real one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeEntry {
    pub name: OsString,
    pub node: Node,
    pub stamp: FileStamp,
    /// Sorted by name.
    pub children: Vec<TreeEntry>,
}

/// `None` is an absent path. Whatever lies in an unrecorded folder has that folder's node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    #[serde(with = "stored")]
    pub path: PathBuf,
    pub before: Option<Node>,
    pub after: Option<Node>,
}

impl Change {
    pub fn gap(&self) -> Option<Gap> {
        self.before.and_then(|node| node.gap).or(self.after.and_then(|node| node.gap))
    }

    pub fn involves(&self, kind: EntryKind) -> bool {
        [self.before, self.after].iter().flatten().any(|node| node.kind == kind)
    }

    pub fn is_only_folder(&self) -> bool {
        [self.before, self.after].iter().flatten().all(|node| node.kind == EntryKind::Folder)
    }
}

impl TreeEntry {
    pub fn new(name: impl Into<OsString>, node: Node) -> Self {
        Self { name: name.into(), node, stamp: NO_STAMP, children: Vec::new() }
    }

    pub fn child(&self, name: impl AsRef<OsStr>) -> Option<&Self> {
        let name = name.as_ref().as_bytes();
        let position = self.children.binary_search_by(|child| child.name.as_bytes().cmp(name));
        Some(&self.children[position.ok()?])
    }

    /// The entry at an absolute path, or the unrecorded folder that hides it.
    pub fn find(&self, path: &Path) -> Option<&Self> {
        // In reverse, because of two nested tops the inner one sorts last.
        let mut tops = self.children.iter().rev();
        let (top, inner) = tops.find_map(|top| Some((top, path.strip_prefix(&top.name).ok()?)))?;
        inner.iter().try_fold(top, |entry, name| entry.hiding().or_else(|| entry.child(name)))
    }

    pub fn node_at(&self, path: &Path) -> Option<Node> {
        self.find(path).map(|entry| entry.node.alone())
    }

    /// The regular file at an absolute path, if it was recorded.
    pub fn file_at(&self, path: &Path) -> Option<Node> {
        self.node_at(path).filter(|node| node.is(EntryKind::File))
    }

    fn hiding(&self) -> Option<&Self> {
        (self.node.kind == EntryKind::Folder && self.node.gap.is_some()).then_some(self)
    }

    /// Visits everything below this entry, which is at `path`, parents first.
    pub fn walk(&self, path: &Path, visit: &mut impl FnMut(&Path, &Self)) {
        let mut inner = PathBuf::new();
        for child in &self.children {
            path.clone_into(&mut inner);
            inner.push(&child.name);
            visit(&inner, child);
            child.walk(&inner, visit);
        }
    }

    /// Visits everything below an absolute path.
    pub fn walk_below(&self, path: &Path, mut visit: impl FnMut(&Path, &Self)) {
        if let Some(entry) = self.find(path) {
            entry.walk(path, &mut visit);
        }
    }
}

/// Every path that differs, parents first. Folders with equal ids are not entered.
pub fn compare(before: &TreeEntry, after: &TreeEntry) -> Vec<Change> {
    let mut changes = Vec::new();
    compare_children(Path::new(""), Some(before), Some(after), &mut changes);
    changes
}

fn compare_children(
    path: &Path,
    before: Option<&TreeEntry>,
    after: Option<&TreeEntry>,
    changes: &mut Vec<Change>,
) {
    let children = [before, after].into_iter().flatten().flat_map(|side| &side.children);
    let mut names: Vec<&OsStr> = children.map(|child| child.name.as_os_str()).collect();
    names.sort();
    names.dedup();
    for name in names {
        let [before, after] = [before, after]
            .map(|side| side.and_then(|side| side.hiding().or_else(|| side.child(name))));
        if before.map(|entry| entry.node) == after.map(|entry| entry.node) {
            continue;
        }
        let path = path.join(name);
        let [old, new] = [before, after].map(|side| side.map(|entry| entry.node.alone()));
        if old != new {
            changes.push(Change { path: path.clone(), before: old, after: new });
        }
        compare_children(&path, before, after, changes);
    }
}
