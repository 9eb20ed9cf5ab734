//! Makes a commit of a worktree's files as they are, as `git add -A` and `git commit` would.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::repository::HostRepository;
use crate::error::{Error, Result};
use crate::files::Untrusted;
use crate::git_copy::index::{IndexFile, add_to_tree};
use crate::git_copy::objects::{GITLINK, ObjectId, ObjectKind, ObjectWriter, TREE};
use crate::text;
use crate::workspace::git_index::{SKIP_WORKTREE, Staged};

const MAX_FILE_BYTES: u64 = 1 << 30;
const LINK: u32 = 0o120_000;

pub struct SnapshotRequest<'a> {
    pub root: &'a Path,
    /// The folder with its index, if the commit is to stand for the whole checkout.
    pub checkout: Option<&'a Path>,
    /// As relative paths.
    pub files: &'a [PathBuf],
    /// A submodule with one of these in it is saved as plain files.
    pub changed: &'a [PathBuf],
    pub parents: &'a [String],
    pub message: &'a str,
}

/// Each file's mode and id, by its path.
type Entries = BTreeMap<Vec<u8>, (u32, ObjectId)>;

impl HostRepository {
    /// No ref names the commit yet.
    pub fn commit_snapshot(&self, request: &SnapshotRequest) -> Result<String> {
        let mut objects = ObjectWriter::open(&self.folder, self.hash)?;
        let entries = Vec::from_iter(self.entries(request, &mut objects)?);
        let mut commit = format!("tree {}\n", write_tree(&entries, 0, &mut objects)?);
        for parent in request.parents {
            commit += &format!("parent {parent}\n");
        }
        let who = format!("clause <> {} +0000", jiff::Timestamp::now().as_second());
        commit += &format!("author {who}\ncommitter {who}\n\n{}\n", request.message);
        let id = objects.add(ObjectKind::Commit, commit.into())?;
        objects.finish()?;
        Ok(id.to_string())
    }

    fn entries(&self, request: &SnapshotRequest, objects: &mut ObjectWriter) -> Result<Entries> {
        let index = request.checkout.map_or(Ok(IndexFile::empty()), |it| self.index_of(it))?;
        let staged = BTreeMap::from_iter(index.entries.iter().map(|it| (it.as_path(), it)));
        let id_of = |object: &[u8; 32]| ObjectId::new(&object[..self.hash.length()]);
        let is_absent = |it: &&&Staged| it.mode == GITLINK || it.flags[1] & SKIP_WORKTREE != 0;
        let absent = staged.values().filter(is_absent);
        let absent = absent.map(|it| (it.as_path().into(), (it.mode, id_of(&it.object))));
        let kept = self.untouched(absent.collect(), request.changed, objects)?;
        let (mut entries, top) = (Entries::new(), Untrusted::open(request.root)?);
        for path in
            request.files.iter().filter(|it| !it.ancestors().any(|at| kept.contains_key(at)))
        {
            let shown = || text::printable(&path.to_string_lossy());
            let folder = path.parent().and_then(|parent| top.below(parent));
            let (folder, name) = (folder.zip(path.file_name()))
                .ok_or_else(|| Error::new(format!("cannot read {}", shown())))?;
            let found = fs_err::symlink_metadata(folder.path().join(name))?;
            let id = match staged.get(path.as_path()) {
                // Such a file may have come through a filter, so its bytes are not what git stores.
                Some(entry) if entry.is_as_seen(&found, index.modified) => id_of(&entry.object),
                _ if found.is_symlink() => {
                    let target = folder.dir().read_link_contents(name)?;
                    objects.add(ObjectKind::Blob, target.as_os_str().as_bytes().into())?
                }
                _ => objects.add(
                    ObjectKind::Blob,
                    folder.read(name, MAX_FILE_BYTES)?.unwrap_or_default(),
                )?,
            };
            entries.insert(path.as_os_str().as_bytes().into(), (mode_of(&found), id));
        }
        entries.extend(kept.into_iter().map(|(path, it)| (path.as_os_str().as_bytes().into(), it)));
        Ok(entries)
    }

    /// What is not there as files stays as the index has it, unless the task has written in its place.
    fn untouched(
        &self,
        mut absent: Vec<(PathBuf, (u32, ObjectId))>,
        changed: &[PathBuf],
        objects: &mut ObjectWriter,
    ) -> Result<BTreeMap<PathBuf, (u32, ObjectId)>> {
        let mut kept = BTreeMap::new();
        while let Some((path, (mode, id))) = absent.pop() {
            if !changed.iter().any(|it| it.starts_with(&path)) {
                kept.insert(path, (mode, id));
            } else if mode == TREE && !changed.contains(&path) {
                let tree = objects.read(&id);
                let items = tree.as_ref().and_then(|tree| tree.tree_entries(self.hash));
                for item in items.ok_or_else(|| Error::new(format!("git lacks the tree {id}")))? {
                    let slash: &[u8] = if item.mode == TREE { b"/" } else { b"" };
                    let inner = path.join(OsStr::from_bytes(&[item.name, slash].concat()));
                    absent.push((inner, (item.mode | item.permissions, item.id)));
                }
            }
        }
        Ok(kept)
    }
}

fn mode_of(file: &Metadata) -> u32 {
    if file.is_symlink() {
        LINK
    } else if file.mode() & 0o100 != 0 {
        0o100_755
    } else {
        0o100_644
    }
}

/// The entries are in order, and the folder's own path takes the first `skip` bytes of each.
fn write_tree(
    entries: &[(Vec<u8>, (u32, ObjectId))],
    skip: usize,
    objects: &mut ObjectWriter,
) -> Result<ObjectId> {
    let (mut tree, mut rest) = (Vec::new(), entries);
    while let Some((path, (mode, id))) = rest.first() {
        let Some(slash) = memchr::memchr(b'/', &path[skip..]) else {
            add_to_tree(&mut tree, *mode, &path[skip..], id.raw());
            rest = &rest[1..];
            continue;
        };
        let folder = &path[..=skip + slash];
        let (below, later) = rest.split_at(rest.partition_point(|it| it.0.starts_with(folder)));
        // A sparse index has a whole folder as one entry, whose path ends in a slash.
        let id = if path == folder { *id } else { write_tree(below, folder.len(), objects)? };
        add_to_tree(&mut tree, TREE, &path[skip..skip + slash], id.raw());
        rest = later;
    }
    objects.add(ObjectKind::Tree, tree)
}
