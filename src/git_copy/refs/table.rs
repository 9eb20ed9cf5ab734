//! One file of git's reftable format, which git's technical/reftable.txt describes.

use std::collections::BTreeMap;
use std::io::Read;

use super::store::{LogLine, SYMBOLIC};
use crate::git_copy::objects::{HashKind, ObjectId, compress};
use crate::workspace::git_index::{take, take_offset};

/// Five positions and a checksum follow the header's copy at the end of the file.
const FOOTER_REST: usize = 44;
const MAX_BLOCK_BYTES: usize = (1 << 24) - 1;
const LOG_LINES_PER_BLOCK: usize = 1000;
const RESTART_INTERVAL: usize = 16;
/// Git's blocks have 4 KiB, and it fails on a record that none can hold.
const MAX_TEXT_BYTES: usize = 800;

/// `None` stands for the deletion of what an older table has.
#[derive(Default)]
pub struct Table {
    pub first_update: u64,
    pub last_update: u64,
    /// Each value, and what it names in the end if it is a tag.
    pub refs: BTreeMap<String, Option<(String, Option<ObjectId>)>>,
    /// For each ref, the lines by their updates' numbers.
    pub logs: BTreeMap<String, BTreeMap<u64, Option<LogLine>>>,
}

impl Table {
    /// Puts a newer table's records over these.
    pub fn add(&mut self, file: &[u8], hash: HashKind) -> Option<()> {
        let header_length = if *file.get(4)? == 1 { 24 } else { 28 };
        let (body, footer) = file.split_at(file.len().checked_sub(header_length + FOOTER_REST)?);
        let number = |at: usize| Some(u64::from_be_bytes(*footer.get(at..)?.first_chunk()?));
        self.last_update = number(16)?;

        // The first block's length and offsets count from the start of the file.
        let (mut start, mut at) = (0, header_length);
        while body.get(at) == Some(&b'r') {
            let end = start + block_length(body, at)?;
            each_record(body.get(at + 4..end)?, |key, kind, rest| {
                self.add_ref(key, kind, rest, hash)
            })?;
            at = end + body[end..].iter().take_while(|byte| **byte == 0).count();
            start = at;
        }
        at = usize::try_from(number(header_length + 24)?).ok()?.max(header_length);
        while body.get(at) == Some(&b'g') {
            let mut decoder = flate2::bufread::ZlibDecoder::new(body.get(at + 4..)?);
            let mut block = Vec::new();
            (&mut decoder).take(MAX_BLOCK_BYTES as u64).read_to_end(&mut block).ok()?;
            each_record(&block, |key, kind, rest| self.add_log(key, kind, rest, hash))?;
            at += 4 + decoder.total_in() as usize;
        }
        Some(())
    }

    fn add_ref(&mut self, key: &[u8], kind: usize, rest: &mut &[u8], hash: HashKind) -> Option<()> {
        let _update = take_offset(rest)?;
        let value = match kind {
            0 => None,
            1 => Some((take_id(rest, hash)?.to_string(), None)),
            2 => Some((take_id(rest, hash)?.to_string(), Some(take_id(rest, hash)?))),
            _ => Some((format!("{SYMBOLIC}{}", take_text(rest)?), None)),
        };
        if let Ok(name) = std::str::from_utf8(key) {
            self.refs.insert(name.into(), value);
        }
        Some(())
    }

    fn add_log(&mut self, key: &[u8], kind: usize, rest: &mut &[u8], hash: HashKind) -> Option<()> {
        let (name, update) = key.split_last_chunk()?;
        let line = match kind {
            0 => None,
            _ => Some(LogLine {
                old: take_id(rest, hash)?.to_string(),
                new: take_id(rest, hash)?.to_string(),
                name: take_text(rest)?,
                email: take_text(rest)?,
                seconds: take_offset(rest)? as u64,
                zone: i16::from_be_bytes(take(rest)?),
                message: take_text(rest)?.trim_end_matches('\n').into(),
            }),
        };
        let name = String::from_utf8_lossy(name.strip_suffix(b"\0")?).into_owned();
        self.logs.entry(name).or_default().insert(!u64::from_be_bytes(*update), line);
        Some(())
    }

    /// A file without padding or indexes. `None` if one block cannot hold the refs.
    pub fn write(&self, hash: HashKind) -> Option<Vec<u8>> {
        let (version, hash_name) = if hash == HashKind::Sha1 { (1, "") } else { (2, "s256") };
        let mut header = [b"REFT".as_slice(), &[version, 0, 0, 0]].concat();
        header.extend([self.first_update, self.last_update].map(u64::to_be_bytes).concat());
        header.extend(hash_name.as_bytes());

        let mut file = header.clone();
        let refs =
            self.refs.iter().map(|(name, value)| self.ref_record(name, value.as_ref(), hash));
        let refs: Vec<_> = refs.collect::<Option<_>>()?;
        if !refs.is_empty() {
            file.extend(block(b'r', &refs, header.len())?);
        }
        let mut lines = Vec::new();
        for (name, log) in &self.logs {
            for (update, line) in log.iter().rev() {
                lines.push(log_record(name, *update, line.as_ref(), hash)?);
            }
        }
        let logs_start = if refs.is_empty() || lines.is_empty() { 0 } else { file.len() as u64 };
        for lines in lines.chunks(LOG_LINES_PER_BLOCK) {
            let block = block(b'g', lines, if file == header { header.len() } else { 0 })?;
            file.extend(&block[..4]);
            file.extend(compress(&[&block[4..]]).ok()?);
        }
        let footer = [header, [0, 0, 0, logs_start, 0].map(u64::to_be_bytes).concat()].concat();
        let mut checksum = flate2::Crc::new();
        checksum.update(&footer);
        Some([file, footer, checksum.sum().to_be_bytes().into()].concat())
    }

    fn ref_record(
        &self,
        name: &str,
        value: Option<&(String, Option<ObjectId>)>,
        hash: HashKind,
    ) -> Option<Vec<u8>> {
        let (kind, value) = match value {
            None => (0, Vec::new()),
            Some((id, Some(peeled))) => (2, [hash.parse(id)?.raw(), peeled.raw()].concat()),
            Some((value, None)) => match value.strip_prefix(SYMBOLIC) {
                Some(target) => (3, with_length(target.as_bytes())),
                None => (1, hash.parse(value)?.raw().into()),
            },
        };
        let update = number(self.last_update - self.first_update);
        Some([record_start(name.as_bytes(), kind), update, value].concat())
    }
}

fn log_record(name: &str, update: u64, line: Option<&LogLine>, hash: HashKind) -> Option<Vec<u8>> {
    let key = [name.as_bytes(), b"\0", &(!update).to_be_bytes()].concat();
    let Some(line) = line else { return Some(record_start(&key, 0)) };
    let cut = |text: &str| Vec::from_iter(text.bytes().take(MAX_TEXT_BYTES));
    let mut record = record_start(&key, 1);
    record.extend([hash.parse(&line.old)?.raw(), hash.parse(&line.new)?.raw()].concat());
    record.extend([with_length(&cut(&line.name)), with_length(&cut(&line.email))].concat());
    record.extend(number(line.seconds));
    record.extend(line.zone.to_be_bytes());
    record.extend(with_length(&[cut(&line.message), vec![b'\n']].concat()));
    Some(record)
}

/// `before` is how many bytes precede the block and count as a part of it.
fn block(kind: u8, records: &[Vec<u8>], before: usize) -> Option<Vec<u8>> {
    let (mut block, mut restarts) = (vec![kind, 0, 0, 0], Vec::new());
    for some in records.chunks(RESTART_INTERVAL) {
        restarts.extend(&((before + block.len()) as u32).to_be_bytes()[1..]);
        block.extend(some.concat());
    }
    let count = u16::try_from(restarts.len() / 3).ok()?;
    block.extend([restarts, count.to_be_bytes().into()].concat());
    let length = Some(before + block.len()).filter(|length| *length <= MAX_BLOCK_BYTES)?;
    block[1..4].copy_from_slice(&(length as u32).to_be_bytes()[1..]);
    Some(block)
}

/// It shares nothing with the key before it.
fn record_start(key: &[u8], kind: u64) -> Vec<u8> {
    [number(0), number((key.len() as u64) << 3 | kind), key.into()].concat()
}

fn with_length(bytes: &[u8]) -> Vec<u8> {
    [number(bytes.len() as u64), bytes.into()].concat()
}

/// The reverse of [`take_offset`].
fn number(mut value: u64) -> Vec<u8> {
    let mut bytes = vec![(value & 0x7f) as u8];
    while value > 0x7f {
        value = (value >> 7) - 1;
        bytes.insert(0, 0x80 | (value & 0x7f) as u8);
    }
    bytes
}

fn block_length(body: &[u8], at: usize) -> Option<usize> {
    Some((u32::from_be_bytes(*body.get(at..)?.first_chunk()?) & 0xff_ffff) as usize)
}

/// `read_value` gets a record's key and kind, and takes its value off the rest.
fn each_record(
    block: &[u8],
    mut read_value: impl FnMut(&[u8], usize, &mut &[u8]) -> Option<()>,
) -> Option<()> {
    let (block, count) = block.split_last_chunk()?;
    let restarts = usize::from(u16::from_be_bytes(*count)) * 3;
    let (rest, mut key) = (&mut &block[..block.len().checked_sub(restarts)?], Vec::new());
    while !rest.is_empty() {
        key.truncate(take_offset(rest)?);
        let length_and_kind = take_offset(rest)?;
        key.extend(rest.split_off(..length_and_kind >> 3)?);
        read_value(&key, length_and_kind & 7, rest)?;
    }
    Some(())
}

fn take_id(rest: &mut &[u8], hash: HashKind) -> Option<ObjectId> {
    rest.split_off(..hash.length()).map(ObjectId::new)
}

fn take_text(rest: &mut &[u8]) -> Option<String> {
    let length = take_offset(rest)?;
    Some(String::from_utf8_lossy(rest.split_off(..length)?).into_owned())
}
