//! Writes an index, as gitformat-index(5) describes it. None of the session's extensions is kept:
//! they could make the host's git commit another tree than it shows.

use super::merge::INTENT_TO_ADD;
use crate::git_copy::objects::{HashKind, ObjectId, ObjectKind, TREE};
use crate::workspace::git_index::{HAS_MORE_FLAGS, NAME_LENGTH, Staged};

const MAX_DEPTH: usize = 200;

/// `exists` says whether the repository has a tree.
pub fn index_file(
    entries: &[Staged],
    hash: HashKind,
    exists: &dyn Fn(&ObjectId) -> bool,
) -> Vec<u8> {
    let version: u32 = if entries.iter().any(|entry| entry.flags[1] != 0) { 3 } else { 2 };
    let mut file = [*b"DIRC", version.to_be_bytes(), (entries.len() as u32).to_be_bytes()].concat();
    for Staged { path, mode, object, flags: [flags, more_flags], stat } in entries {
        let start = file.len();
        for piece in [&stat.0[..], &mode.to_be_bytes(), &stat.1, &object[..hash.length()]] {
            file.extend_from_slice(piece);
        }
        let flags = flags | path.len().min(NAME_LENGTH.into()) as u16;
        if *more_flags == 0 {
            file.extend(flags.to_be_bytes());
        } else {
            file.extend([flags | HAS_MORE_FLAGS, *more_flags].map(u16::to_be_bytes).concat());
        }
        file.extend_from_slice(path);
        file.resize(file.len() + 8 - (file.len() - start) % 8, 0);
    }
    let (signature, data) = if entries.iter().any(|entry| entry.mode == TREE) {
        (b"sdir", Vec::new())
    } else {
        (b"TREE", TreeCache { hash, exists }.of(b"", entries, 0, 0).1)
    };
    file.extend([signature.as_slice(), &(data.len() as u32).to_be_bytes(), &data].concat());
    let checksum = hash.digest(&[&file]);
    file.extend(checksum.raw());
    file
}

/// Names the tree that each folder's entries make. Without it, `git status` reads every tree.
struct TreeCache<'a> {
    hash: HashKind,
    exists: &'a dyn Fn(&ObjectId) -> bool,
}

impl TreeCache<'_> {
    /// The folder's tree, if there is one, and its part of the extension. The folder's own path
    /// takes the first `skip` bytes of each entry's.
    fn of(
        &self,
        name: &[u8],
        entries: &[Staged],
        skip: usize,
        depth: usize,
    ) -> (Option<ObjectId>, Vec<u8>) {
        let (mut tree, mut inner, mut folders) = (Vec::new(), Vec::new(), 0);
        let (mut rest, mut is_known) = (entries, true);
        while let Some(first) = rest.first() {
            let Some(slash) = memchr::memchr(b'/', &first.path[skip..]) else {
                is_known &= first.stage() == 0 && first.flags[1] & INTENT_TO_ADD == 0;
                add_to_tree(
                    &mut tree,
                    first.mode,
                    &first.path[skip..],
                    &first.object[..self.hash.length()],
                );
                rest = &rest[1..];
                continue;
            };
            let (folder, child) = (&first.path[..=skip + slash], &first.path[skip..skip + slash]);
            let (below, later) =
                rest.split_at(rest.partition_point(|it| it.path.starts_with(folder)));
            rest = later;
            if depth == MAX_DEPTH {
                is_known = false;
                continue;
            }
            let (id, part) = self.of(child, below, folder.len(), depth + 1);
            match id {
                Some(id) => add_to_tree(&mut tree, TREE, child, id.raw()),
                None => is_known = false,
            }
            inner.extend(part);
            folders += 1;
        }
        let id = Some(self.hash.id_of(ObjectKind::Tree, &tree))
            .filter(|id| is_known && (self.exists)(id));
        let count = if id.is_some() { entries.len() as i64 } else { -1 };
        let counts = format!("\0{count} {folders}\n");
        (id, [name, counts.as_bytes(), id.as_ref().map_or(&[], ObjectId::raw), &inner].concat())
    }
}

pub fn add_to_tree(tree: &mut Vec<u8>, mode: u32, name: &[u8], id: &[u8]) {
    for piece in [format!("{mode:o} ").as_bytes(), name, b"\0", id] {
        tree.extend_from_slice(piece);
    }
}
