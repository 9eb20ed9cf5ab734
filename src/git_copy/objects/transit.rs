//! Guards the objects that the host has been given, until its refs or its index name them.
//!
//! Git inside drops its own copy of an object that the host has, and the host's git prunes one that
//! nothing names. A lock or a kill can leave an object in that state for any length of time. So a
//! loose one has a spare among the records, and a pack has a `.keep` file that is noted there.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::format::{HashKind, ObjectId};
use crate::error::Result;
use crate::git_copy::folder::GitFolder;

/// Among the records. It is laid out as an `objects` folder.
const FOLDER: &str = "transit";
/// A `.keep` file of clause's holds this, and then the path of its note.
const KEEP_MARK: &[u8] = b"kept by clause while there is ";
const MAX_KEEP_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub struct Transit<'a> {
    pub host: &'a GitFolder,
    pub records: &'a GitFolder,
}

impl Transit<'_> {
    /// Call it before the host has the object.
    pub(super) fn guard_loose(self, id: &ObjectId, compressed: &[u8]) -> Result<()> {
        self.records.write(&format!("{FOLDER}/{}", id.loose_name()), compressed)
    }

    /// Call it before the host has the pack.
    pub(super) fn guard_pack(self, checksum: &ObjectId) -> Result<()> {
        let note = format!("{FOLDER}/kept-{checksum}");
        self.records.write(&note, "")?;
        let mark = [KEEP_MARK, self.records.path.join(note).as_os_str().as_bytes()].concat();
        self.host.write(&format!("objects/pack/pack-{checksum}.keep"), mark)
    }

    pub fn spares(self) -> Option<GitFolder> {
        self.records.inner(FOLDER).ok()
    }

    pub(super) fn spare_ids(self, hash: HashKind) -> Result<Vec<ObjectId>> {
        let names = self.records.walk(FOLDER)?;
        let id_of = |name: &String| hash.parse(name.strip_prefix(FOLDER)?.replace('/', ""));
        Ok(names.iter().filter_map(id_of).collect())
    }

    /// Call it after a meeting that has left nothing undone. Another copy's packs stay guarded,
    /// unless that copy has been deleted.
    pub fn release(self) -> Result<()> {
        if !self.records.has(FOLDER) {
            return Ok(());
        }
        self.records.remove(FOLDER)?;
        let packs = self.host.inner("objects")?;
        for (name, _) in packs.entries("pack")?.iter().filter(|(it, _)| it.ends_with(".keep")) {
            let name = format!("pack/{name}");
            let mark = packs.read(&name, MAX_KEEP_BYTES)?.unwrap_or_default();
            let note = mark.strip_prefix(KEEP_MARK).map(OsStr::from_bytes);
            if note.is_some_and(|note| !Path::new(note).exists()) {
                packs.remove(&name)?;
            }
        }
        Ok(())
    }
}
