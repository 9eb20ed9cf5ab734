//! Trees as bytes. Numbers are little-endian.
//!
//! ```text
//! entry        name length u16, name, kind u8, gap u8, mode u16, size u64, id [32]
//! folder       its entries, sorted by name
//! stat cache   entry, stamp [4 x u64], number of children u32, then each child likewise
//! ```

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::tree::{EntryKind, Gap, Id, Node, TreeEntry};

const KINDS: [EntryKind; 4] =
    [EntryKind::File, EntryKind::Link, EntryKind::Folder, EntryKind::Special];
const GAPS: [Gap; 5] = [Gap::Ignored, Gap::Skipped, Gap::TooLarge, Gap::OverLimit, Gap::Unreadable];

pub fn encode_folder(children: &[TreeEntry]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(children.len() * 64);
    children.iter().for_each(|child| encode_entry(child, &mut bytes));
    bytes
}

pub fn decode_folder(mut bytes: &[u8]) -> Option<Vec<TreeEntry>> {
    let mut children = Vec::new();
    while !bytes.is_empty() {
        children.push(decode_entry(&mut bytes)?);
    }
    Some(children)
}

pub fn encode_cache(entry: &TreeEntry, bytes: &mut Vec<u8>) {
    encode_entry(entry, bytes);
    entry.stamp.iter().for_each(|part| bytes.extend(part.to_le_bytes()));
    bytes.extend((entry.children.len() as u32).to_le_bytes());
    entry.children.iter().for_each(|child| encode_cache(child, bytes));
}

pub fn decode_cache(bytes: &mut &[u8]) -> Option<TreeEntry> {
    let mut entry = decode_entry(bytes)?;
    for part in &mut entry.stamp {
        *part = u64::from_le_bytes(take(bytes)?);
    }
    let count = u32::from_le_bytes(take(bytes)?);
    entry.children.reserve_exact(count as usize);
    for _ in 0..count {
        entry.children.push(decode_cache(bytes)?);
    }
    Some(entry)
}

fn encode_entry(TreeEntry { name, node, .. }: &TreeEntry, bytes: &mut Vec<u8>) {
    bytes.extend((name.len() as u16).to_le_bytes());
    bytes.extend(name.as_bytes());
    bytes.extend([node.kind as u8, node.gap.map_or(0, |gap| gap as u8)]);
    bytes.extend(node.mode.to_le_bytes());
    bytes.extend(node.size.to_le_bytes());
    bytes.extend(node.id.0);
}

fn decode_entry(bytes: &mut &[u8]) -> Option<TreeEntry> {
    let length = u16::from_le_bytes(take(bytes)?);
    let name = OsStr::from_bytes(bytes.split_off(..usize::from(length))?);
    let [kind, gap] = take(bytes)?;
    let node = Node {
        kind: KINDS.into_iter().find(|known| *known as u8 == kind)?,
        gap: GAPS.into_iter().find(|known| *known as u8 == gap),
        mode: u16::from_le_bytes(take(bytes)?),
        size: u64::from_le_bytes(take(bytes)?),
        id: Id(take(bytes)?),
    };
    Some(TreeEntry::new(name, node))
}

/// Takes a fixed number of bytes off the front.
pub fn take<const LENGTH: usize>(bytes: &mut &[u8]) -> Option<[u8; LENGTH]> {
    bytes.split_off(..LENGTH)?.try_into().ok()
}
