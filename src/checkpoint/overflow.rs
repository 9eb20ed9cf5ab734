//! What a full disk had no room for, held in memory until the command ends. So the receipt, `diff`
//! and `undo` still work.

use std::collections::{BTreeMap, HashMap};

use super::limits::MIB;
use super::tree::{Id, Node};

const MAX_BYTES: u64 = 512 * MIB;

/// Listings and settings files are small, and warnings need them, so large files cannot crowd them out.
const ALWAYS_HELD: u64 = 64 * 1024;

#[derive(Debug, Default)]
pub struct Overflow {
    /// Whether anything has failed to fit.
    pub in_use: bool,
    /// `None` for contents that memory had no room for either.
    pub objects: HashMap<Id, Option<Vec<u8>>>,
    /// Finished records as JSON, by the checkpoint's number.
    pub records: BTreeMap<u64, Vec<u8>>,
    bytes: u64,
}

impl Overflow {
    pub fn add(&mut self, node: Node, read: impl FnOnce() -> Option<Vec<u8>>) {
        let fits = node.size <= ALWAYS_HELD || self.bytes + node.size <= MAX_BYTES;
        let contents = fits.then(read).flatten().filter(|contents| Id::of(contents) == node.id);
        self.bytes += contents.as_ref().map_or(0, |_| node.size);
        self.objects.insert(node.id, contents);
        self.in_use = true;
    }
}
