//! Writes checked objects into the host's git folder: a few as loose files, and many as one pack.
//! No object is ever visible there before those that it needs.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};
use std::os::unix::fs::{FileExt, PermissionsExt};

use flate2::Compression;
use flate2::write::ZlibEncoder;

use super::format::{GitObject, HashKind, ObjectId};
use super::pack::{DELTA_BY_ID, Delta, INDEX_HEADER};
use super::transit::Transit;
use crate::error::Result;
use crate::git_copy::folder::GitFolder;

/// As git's own `transfer.unpackLimit`.
const MAX_LOOSE: usize = 100;
const MAX_HELD_BYTES: usize = 64 << 20;
/// Git takes a shorter delta for a damaged one.
const MIN_DELTA_BYTES: usize = 4;
/// Git removes such a file in time, if a kill has left it. In `pack`, which is watched, a draft
/// would start another meeting.
const PACK_DRAFT: &str = "objects/tmp_pack_clause";

pub struct ObjectBatch<'a> {
    host: &'a GitFolder,
    hash: HashKind,
    held: Vec<(ObjectId, GitObject, Option<Delta>)>,
    pack: Option<NewPack>,
    /// Its objects name some that a partial clone has yet to fetch.
    pub is_partial: bool,
}

struct NewPack {
    file: BufWriter<File>,
    length: u64,
    /// The offset and the checksum of each object.
    written: HashMap<ObjectId, (u64, u32)>,
}

impl<'a> ObjectBatch<'a> {
    pub fn new(host: &'a GitFolder, hash: HashKind) -> Self {
        Self { host, hash, held: Vec::new(), pack: None, is_partial: false }
    }

    pub fn add(&mut self, id: ObjectId, object: GitObject, delta: Option<Delta>) -> Result<()> {
        let Some(pack) = &mut self.pack else {
            self.held.push((id, object, delta));
            let bytes: usize = self.held.iter().map(|(_, object, _)| object.data.len()).sum();
            if self.held.len() > MAX_LOOSE || bytes > MAX_HELD_BYTES {
                self.start_pack()?;
            }
            return Ok(());
        };
        if let Some(Delta { base, instructions }) = delta {
            let base = self.hash.id_of(base.kind, &base.data);
            if pack.written.contains_key(&base) && instructions.len() >= MIN_DELTA_BYTES {
                return Ok(pack.add(id, DELTA_BY_ID, base.raw(), &instructions)?);
            }
        }
        Ok(pack.add(id, object.kind as u8, &[], &object.data)?)
    }

    fn start_pack(&mut self) -> Result<()> {
        self.host.remove(PACK_DRAFT)?;
        let mut file = BufWriter::new(self.host.create(PACK_DRAFT)?);
        // The last four bytes are the number of objects, which is filled in at the end.
        file.write_all(b"PACK\0\0\0\x02\0\0\0\0")?;
        self.pack = Some(NewPack { file, length: 12, written: HashMap::new() });
        std::mem::take(&mut self.held)
            .into_iter()
            .try_for_each(|(id, it, delta)| self.add(id, it, delta))
    }

    /// Gives whether it wrote a pack. Objects that clause can make again need no `transit`.
    pub fn finish(mut self, transit: Option<Transit>) -> Result<bool> {
        // Only a pack can say that objects are missing on purpose.
        if self.is_partial && self.pack.is_none() && !self.held.is_empty() {
            self.start_pack()?;
        }
        if let Some(pack) = self.pack.take() {
            return self.finish_pack(pack, transit).map(|()| true);
        }
        let mut waiting: HashSet<_> = self.held.iter().map(|(id, ..)| *id).collect();
        while !waiting.is_empty() {
            for (id, object, _) in self.held.iter().rev() {
                if !waiting.contains(id) {
                    continue;
                }
                let links = object.links(self.hash).unwrap_or_default();
                if links.iter().all(|(needed, _)| !waiting.contains(needed)) {
                    let header = object.kind.header(object.data.len());
                    let compressed = compress(&[header.as_bytes(), &object.data])?;
                    if let Some(transit) = transit {
                        transit.guard_loose(id, &compressed)?;
                    }
                    make_read_only(&self.host.draft(&compressed)?)?;
                    self.host.put_draft(&format!("objects/{}", id.loose_name()))?;
                    waiting.remove(id);
                }
            }
        }
        Ok(false)
    }

    fn finish_pack(&self, pack: NewPack, transit: Option<Transit>) -> Result<()> {
        let mut file = pack.file.into_inner().map_err(io::Error::from)?;
        file.write_all_at(&(pack.written.len() as u32).to_be_bytes(), 8)?;
        file.rewind()?;
        let (mut context, mut buffer) = (self.hash.start(), vec![0; 64 << 10]);
        while let length @ 1.. = file.read(&mut buffer)? {
            context.update(&buffer[..length]);
        }
        let checksum = ObjectId::new(context.finish().as_ref());
        file.write_all(checksum.raw())?;
        file.sync_all()?;
        make_read_only(&file)?;

        let name = format!("objects/pack/pack-{checksum}");
        if let Some(transit) = transit {
            transit.guard_pack(&checksum)?;
        }
        if self.is_partial {
            self.host.write(&format!("{name}.promisor"), "")?;
        }
        self.host.rename(PACK_DRAFT, &format!("{name}.pack"))?;
        let index = self.host.draft(&pack_index(pack.written, &checksum, self.hash))?;
        index.sync_all()?;
        make_read_only(&index)?;
        self.host.put_draft(&format!("{name}.idx"))
    }
}

impl Drop for ObjectBatch<'_> {
    fn drop(&mut self) {
        if self.pack.is_some() {
            // The next pack, or `git gc`, removes it otherwise.
            self.host.remove(PACK_DRAFT).ok();
        }
    }
}

impl NewPack {
    fn add(&mut self, id: ObjectId, kind: u8, base: &[u8], data: &[u8]) -> io::Result<()> {
        let (mut head, mut size) = (Vec::new(), data.len() >> 4);
        let mut byte = kind << 4 | (data.len() & 15) as u8;
        while size > 0 {
            head.push(byte | 0x80);
            (byte, size) = ((size & 0x7f) as u8, size >> 7);
        }
        head.push(byte);
        let (start, mut checksum) = (self.length, flate2::Crc::new());
        for piece in [&head, base, &compress(&[data])?] {
            self.file.write_all(piece)?;
            checksum.update(piece);
            self.length += piece.len() as u64;
        }
        self.written.insert(id, (start, checksum.sum()));
        Ok(())
    }
}

fn pack_index(written: HashMap<ObjectId, (u64, u32)>, pack: &ObjectId, hash: HashKind) -> Vec<u8> {
    let mut objects = Vec::from_iter(written);
    objects.sort();
    let (mut index, mut large) = (INDEX_HEADER.to_vec(), Vec::new());
    for byte in 0..=255 {
        let count = objects.partition_point(|(id, _)| id.raw()[0] <= byte);
        index.extend((count as u32).to_be_bytes());
    }
    index.extend(objects.iter().flat_map(|(id, _)| id.raw()));
    index.extend(objects.iter().flat_map(|(_, (_, checksum))| checksum.to_be_bytes()));
    for (_, (offset, _)) in objects {
        if offset < 1 << 31 {
            index.extend((offset as u32).to_be_bytes());
        } else {
            index.extend((1 << 31 | (large.len() / 8) as u32).to_be_bytes());
            large.extend(offset.to_be_bytes());
        }
    }
    index.extend(large);
    index.extend(pack.raw());
    let checksum = hash.digest(&[&index]);
    index.extend(checksum.raw());
    index
}

pub fn compress(pieces: &[&[u8]]) -> io::Result<Vec<u8>> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    for piece in pieces {
        encoder.write_all(piece)?;
    }
    encoder.finish()
}

fn make_read_only(file: &File) -> io::Result<()> {
    let mode = file.metadata()?.permissions().mode();
    // A disk that keeps no modes refuses, and git does not need them.
    file.set_permissions(PermissionsExt::from_mode(mode & 0o444)).ok();
    Ok(())
}
