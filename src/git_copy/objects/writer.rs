//! Gives the host objects that clause itself has made.

use std::collections::HashSet;
use std::sync::Arc;

use super::batch::ObjectBatch;
use super::format::{GitObject, HashKind, ObjectId, ObjectKind};
use super::store::ObjectStore;
use crate::error::Result;
use crate::git_copy::folder::GitFolder;

pub struct ObjectWriter<'a> {
    hash: HashKind,
    stored: ObjectStore,
    batch: ObjectBatch<'a>,
    added: HashSet<ObjectId>,
}

impl<'a> ObjectWriter<'a> {
    pub fn open(host: &'a GitFolder, hash: HashKind) -> Result<Self> {
        let (stored, batch) = (ObjectStore::of_host(host, hash)?, ObjectBatch::new(host, hash));
        Ok(Self { hash, stored, batch, added: HashSet::new() })
    }

    pub fn has(&self, id: &ObjectId) -> bool {
        self.stored.kind(id).is_some()
    }

    pub fn read(&mut self, id: &ObjectId) -> Option<GitObject> {
        Some(self.stored.read(id)?.0)
    }

    /// The host has it after [`Self::finish`].
    pub fn add(&mut self, kind: ObjectKind, data: Vec<u8>) -> Result<ObjectId> {
        let id = self.hash.id_of(kind, &data);
        if !self.has(&id) && self.added.insert(id) {
            self.batch.add(id, GitObject { kind, data: Arc::new(data) }, None)?;
        }
        Ok(id)
    }

    pub fn finish(self) -> Result<()> {
        self.batch.finish(None).map(drop)
    }
}
