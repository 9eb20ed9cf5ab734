//! Refs by value, however they are packed, and the commits that a reflog names.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::checkpoint::paths;
use crate::checkpoint::store::CheckpointStore;
use crate::checkpoint::tree::{EntryKind, TreeEntry};
use crate::error::Result;
use crate::text;

/// From a name such as `refs/heads/main` to an object id or `ref: NAME`.
pub type Refs = BTreeMap<PathBuf, Vec<u8>>;

/// Where git notes what it last saw of each remote.
pub const REMOTES: &str = "refs/remotes";

/// Of SHA-1. Git reads no line with a shorter id, and many such lines would take many times their size.
const MIN_ID_LENGTH: usize = 40;

/// How the reflog messages of commands that make a commit begin.
const COMMITTING: [&str; 4] = ["commit", "cherry-pick", "revert", "am"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Commit {
    pub id: String,
    pub subject: String,
}

pub fn read(store: &CheckpointStore, tree: &TreeEntry, git_folder: &Path) -> Result<Refs> {
    let mut refs = read_packed(store, tree, git_folder)?;
    let mut loose = Vec::new();
    tree.walk_below(&git_folder.join("refs"), |path, entry| {
        if entry.node.is(EntryKind::File) && !is_lock(path) {
            loose.push((paths::relative(git_folder, path).to_owned(), entry.node));
        }
    });
    for (name, node) in loose {
        refs.insert(name, store.contents(Some(node))?.unwrap_or_default().trim_ascii().to_vec());
    }
    Ok(refs)
}

pub fn read_packed(store: &CheckpointStore, tree: &TreeEntry, git_folder: &Path) -> Result<Refs> {
    // Whatever its size: an undo deletes a ref that seems not to have been there.
    let node = tree.file_at(&git_folder.join("packed-refs"));
    let packed = node.map(|node| store.read(node.id)).transpose()?.unwrap_or_default();
    let refs = packed.split(|byte| *byte == b'\n').filter_map(parse_packed_line);
    Ok(refs.map(|(name, id)| (name.to_owned(), id.to_vec())).collect())
}

/// An undo turns names into paths, so only plain ones below `refs/` count.
fn parse_packed_line(line: &[u8]) -> Option<(&Path, &[u8])> {
    let (id, name) = line.split_at(memchr::memchr(b' ', line)?);
    let name = name.trim_ascii();
    let is_plain =
        name.split(|byte| *byte == b'/').all(|part| part.first().is_some_and(|byte| *byte != b'.'));
    (is_plain && id.len() >= MIN_ID_LENGTH && name.starts_with(b"refs/"))
        .then(|| (paths::from_bytes(name), id))
}

/// A `packed-refs` file without some refs, and without the peeled lines that follow them.
pub fn remove_packed(packed: &[u8], removed: impl Fn(&Path) -> bool) -> Vec<u8> {
    let mut keep = true;
    let kept = packed.split_inclusive(|byte| *byte == b'\n').filter(|line| {
        if !line.starts_with(b"^") {
            keep = !parse_packed_line(line).is_some_and(|(name, _)| removed(name));
        }
        keep
    });
    kept.flatten().copied().collect()
}

pub fn is_lock(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "lock")
}

/// The branch that a checkout is on.
pub fn branch(
    store: &CheckpointStore,
    tree: &TreeEntry,
    checkout: &Path,
) -> Result<Option<PathBuf>> {
    let head = store.contents(tree.node_at(&checkout.join("HEAD")))?.unwrap_or_default();
    Ok(head.strip_prefix(b"ref:").map(|name| paths::from_bytes(name.trim_ascii()).to_owned()))
}

/// What was done to one ref between two records, as new ids with their messages.
pub struct RefLog(Vec<(String, String)>);

impl RefLog {
    pub fn between(
        store: &CheckpointStore,
        before: &TreeEntry,
        after: &TreeEntry,
        path: &Path,
    ) -> Result<Self> {
        let read = |tree: &TreeEntry| -> Result<String> {
            Ok(text::decode(&store.contents(tree.node_at(path))?.unwrap_or_default()))
        };
        let (old, new) = (read(before)?, read(after)?);
        let is_entry = |line: &&str| line.len() > 2 * MIN_ID_LENGTH;
        let known: HashSet<&str> = old.lines().filter(is_entry).collect();
        let unknown = new.lines().filter(|line| is_entry(line) && !known.contains(line));
        let added = unknown.filter_map(|line| {
            let (head, message) = line.split_once('\t')?;
            Some((head.split(' ').nth(1)?.to_owned(), message.to_owned()))
        });
        Ok(Self(added.collect()))
    }

    pub fn commits(&self) -> impl Iterator<Item = Commit> {
        self.0.iter().filter_map(|(id, message)| {
            // Git trims the space after the colon if the commit has no message.
            let (action, subject) =
                message.split_once(": ").or_else(|| Some((message.strip_suffix(':')?, "")))?;
            let commits = COMMITTING.contains(&action.split(' ').next()?)
                || subject.starts_with("Merge made");
            commits.then(|| Commit { id: text::printable(id), subject: text::printable(subject) })
        })
    }

    pub fn has_push(&self) -> bool {
        self.0.iter().any(|(_, message)| message == "update by push")
    }

    pub fn branches_visited(&self) -> impl Iterator<Item = PathBuf> {
        let moves =
            self.0.iter().filter_map(|(_, message)| message.strip_prefix("checkout: moving from "));
        moves
            .filter_map(|ends| ends.split_once(" to "))
            .map(|(_, name)| Path::new("refs/heads").join(name))
    }
}
