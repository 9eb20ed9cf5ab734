//! Guards the objects that the host has been given, until its refs or its index name them.
//!
//! Git inside drops its own copy of an object that the host has, and the host's git prunes one that
//! nothing names. A lock or a kill can leave an object in that state for any length of time. So a
//! loose one has a spare among the records, and a pack has a `.keep` file that is noted there.

use super::format::ObjectId;
use crate::error::Result;
use crate::git_copy::folder::GitFolder;

/// Among the records. It is laid out as an `objects` folder.
const FOLDER: &str = "transit";
/// What clause writes in a `.keep` file.
const KEEP_MARK: &str = "clause";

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
        let name = format!("pack/pack-{checksum}.keep");
        self.records.write(&format!("{FOLDER}/{name}"), "")?;
        self.host.write(&format!("objects/{name}"), KEEP_MARK)
    }

    pub(super) fn spares(self) -> Option<GitFolder> {
        self.records.inner(FOLDER).ok()
    }

    /// Call it after a meeting that has left nothing undone. Other copies' packs stay guarded.
    pub fn release(self) -> Result<()> {
        let Some(spares) = self.spares() else { return Ok(()) };
        for (name, _) in spares.entries("pack")? {
            let name = format!("objects/pack/{name}");
            if self.host.line(&name)?.as_deref() == Some(KEEP_MARK) {
                self.host.remove(&name)?;
            }
        }
        self.records.remove(FOLDER)
    }
}
