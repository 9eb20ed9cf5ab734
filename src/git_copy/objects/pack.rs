//! Reads a pack and its index, as gitformat-pack(5) describes them. A session may have written
//! both, and may still be changing them, so what comes out counts only once it has been hashed.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use super::format::{GitObject, HashKind, ObjectId, ObjectKind};
use crate::workspace::git_index::{take, take_offset};

/// An object is held in memory whole. Code hosts refuse files of a tenth of this.
pub const MAX_OBJECT_BYTES: usize = 1 << 30;
pub const INDEX_HEADER: &[u8] = b"\xfftOc\0\0\0\x02";
pub const DELTA_BY_ID: u8 = 7;
const DELTA_BY_OFFSET: u8 = 6;
/// Git itself makes no longer chain of deltas.
const MAX_CHAIN: usize = 4096;
const MAX_CACHE_BYTES: usize = 64 << 20;
const IDS_START: u64 = 8 + 256 * 4;
/// So few ids are quicker to read at once than to halve.
const FEW_IDS: u64 = 128;

pub struct Pack {
    index: File,
    data: File,
    hash: HashKind,
    /// For each byte, how many ids begin with it or a smaller one.
    fanout: Vec<u32>,
}

/// How a pack holds an object in few bytes.
pub struct Delta {
    pub base: GitObject,
    pub instructions: Vec<u8>,
}

/// The objects that were unpacked last, by their pack and offset. Most are the base of another.
#[derive(Default)]
pub struct BaseCache {
    objects: HashMap<(usize, u64), GitObject>,
    bytes: usize,
}

enum Packed {
    Whole(ObjectKind),
    DeltaFrom(u64),
}

struct PackEntry {
    packed: Packed,
    size: usize,
    /// Where its compressed bytes begin.
    start: u64,
}

impl Pack {
    pub fn open(index: File, data: File, hash: HashKind) -> Option<Self> {
        let start = read_at(&index, 0, IDS_START as usize)?;
        let rest = &mut start.strip_prefix(INDEX_HEADER)?;
        let fanout = std::iter::from_fn(|| take(rest).map(u32::from_be_bytes)).collect();
        Some(Self { index, data, hash, fanout })
    }

    /// The object's offset.
    pub fn find(&self, id: &ObjectId) -> Option<u64> {
        let (first, length) = (usize::from(id.raw()[0]), self.hash.length());
        let mut low = if first == 0 { 0 } else { u64::from(self.fanout[first - 1]) };
        let mut high = u64::from(self.fanout[first]);
        let place_of = |number: u64| IDS_START + number * length as u64;
        while high.checked_sub(low)? > FEW_IDS {
            let middle = low.midpoint(high);
            if read_at(&self.index, place_of(middle), length)?.as_slice() <= id.raw() {
                low = middle;
            } else {
                high = middle;
            }
        }
        let ids = read_at(&self.index, place_of(low), (high - low) as usize * length)?;
        let number = low + ids.chunks(length).position(|other| other == id.raw())? as u64;

        // A checksum of each object lies between the ids and the offsets.
        let count = u64::from(self.fanout[255]);
        let offsets = place_of(count) + count * 4;
        let offset = read_at(&self.index, offsets + number * 4, 4)?;
        let offset = u64::from(u32::from_be_bytes(offset.try_into().ok()?));
        let Some(large) = offset.checked_sub(1 << 31) else { return Some(offset) };
        let offset = read_at(&self.index, offsets + count * 4 + large * 8, 8)?;
        Some(u64::from_be_bytes(offset.try_into().ok()?))
    }

    pub fn kind_at(&self, mut offset: u64) -> Option<ObjectKind> {
        for _ in 0..MAX_CHAIN {
            match self.entry(offset)?.packed {
                Packed::Whole(kind) => return Some(kind),
                Packed::DeltaFrom(base) => offset = base,
            }
        }
        None
    }

    /// `number` tells this pack from the others that share the cache.
    pub fn read(
        &self,
        offset: u64,
        number: usize,
        cache: &mut BaseCache,
    ) -> Option<(GitObject, Option<Delta>)> {
        let (mut chain, mut at) = (Vec::new(), offset);
        let mut object = loop {
            if at != offset
                && let Some(known) = cache.objects.get(&(number, at))
            {
                break known.clone();
            }
            let entry = self.entry(at)?;
            match entry.packed {
                Packed::Whole(kind) => {
                    let object = GitObject { kind, data: Arc::new(self.inflate(&entry)?) };
                    cache.keep((number, at), &object);
                    break object;
                }
                Packed::DeltaFrom(base) if chain.len() < MAX_CHAIN => {
                    chain.push((at, entry));
                    at = base;
                }
                Packed::DeltaFrom(_) => return None,
            }
        };
        let mut last = None;
        for (at, entry) in chain.into_iter().rev() {
            let delta = Delta { instructions: self.inflate(&entry)?, base: object };
            object = GitObject { kind: delta.base.kind, data: Arc::new(delta.apply()?) };
            cache.keep((number, at), &object);
            last = Some(delta);
        }
        Some((object, last))
    }

    fn entry(&self, offset: u64) -> Option<PackEntry> {
        let mut head = [0; 48];
        let length = self.data.read_at(&mut head, offset).ok()?;
        let rest = &mut &head[..length];
        let [first] = take(rest)?;
        let mut size = usize::from(first & 15);
        if first & 0x80 != 0 {
            size |= take_size(rest)?.checked_mul(16)?;
        }
        let packed = match (first >> 4) & 7 {
            DELTA_BY_OFFSET => Packed::DeltaFrom(offset.checked_sub(take_offset(rest)? as u64)?),
            DELTA_BY_ID => {
                let base = ObjectId::new(rest.split_off(..self.hash.length())?);
                Packed::DeltaFrom(self.find(&base)?)
            }
            number => Packed::Whole(*ObjectKind::ALL.get(usize::from(number).checked_sub(1)?)?),
        };
        Some(PackEntry { packed, size, start: offset + (length - rest.len()) as u64 })
    }

    fn inflate(&self, entry: &PackEntry) -> Option<Vec<u8>> {
        (&self.data).seek(SeekFrom::Start(entry.start)).ok()?;
        let buffer = vec![0; entry.size.clamp(256, 64 << 10)];
        read_exactly(flate2::read::ZlibDecoder::new_with_buf(&self.data, buffer), entry.size)
    }
}

impl BaseCache {
    fn keep(&mut self, place: (usize, u64), object: &GitObject) {
        // An empty object has its cost too.
        self.bytes += object.data.len() + 128;
        if self.bytes > MAX_CACHE_BYTES {
            *self = Self::default();
        } else {
            self.objects.insert(place, object.clone());
        }
    }
}

impl Delta {
    fn apply(&self) -> Option<Vec<u8>> {
        let (rest, base) = (&mut self.instructions.as_slice(), &self.base.data);
        let (base_size, size) = (take_size(rest)?, take_size(rest)?);
        if base_size != base.len() || size > MAX_OBJECT_BYTES {
            return None;
        }
        let mut result = Vec::new();
        while let Some([instruction]) = take(rest) {
            let piece = match instruction {
                0 => return None,
                1..0x80 => rest.split_off(..usize::from(instruction))?,
                _ => {
                    // Its bits say which bytes of the piece's start and length follow.
                    let mut bytes = [0; 8];
                    for bit in (0..7).filter(|bit| instruction & (1 << bit) != 0) {
                        [bytes[bit]] = take(rest)?;
                    }
                    let both = u64::from_le_bytes(bytes);
                    let (start, length) = (both as u32 as usize, (both >> 32) as usize);
                    base.get(start..start + if length == 0 { 0x10000 } else { length })?
                }
            };
            if result.len() + piece.len() > size {
                return None;
            }
            result.extend_from_slice(piece);
        }
        (result.len() == size).then_some(result)
    }
}

/// `None` unless the reader has just so many bytes.
pub fn read_exactly(reader: impl Read, size: usize) -> Option<Vec<u8>> {
    if size > MAX_OBJECT_BYTES {
        return None;
    }
    let mut bytes = Vec::with_capacity(size.min(1 << 20) + 1);
    reader.take(size as u64 + 1).read_to_end(&mut bytes).ok()?;
    (bytes.len() == size).then_some(bytes)
}

/// Seven bits in each byte, the lowest first.
fn take_size(rest: &mut &[u8]) -> Option<usize> {
    let mut size = 0;
    for shift in (0..56).step_by(7) {
        let [byte] = take(rest)?;
        size |= usize::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Some(size);
        }
    }
    None
}

fn read_at(file: &File, offset: u64, length: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; length];
    file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
}
