//! What an index stages, without the timestamps that `git status` keeps refreshing.
//!
//! The format is that of gitformat-index(5), versions 2 to 4.

use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use crate::files::Allowance;

/// Change and modification time, device and inode.
const BEFORE_MODE: usize = 24;
/// Owner, group and size.
const AFTER_MODE: usize = 12;
pub const HAS_MORE_FLAGS: u16 = 0x4000;
pub const ASSUME_UNCHANGED: u16 = 0x8000;
/// Among the second flags.
pub const SKIP_WORKTREE: u16 = 0x4000;
pub const NAME_LENGTH: u16 = 0x0fff;
const MAX_NAME: usize = 4096;

#[derive(Clone, Debug)]
pub struct Staged {
    pub path: Vec<u8>,
    pub mode: u32,
    /// A SHA-1 id is followed by zeros.
    pub object: [u8; 32],
    /// Without the name's length.
    pub flags: [u16; 2],
    /// What git saw of the file. It plays no part in comparisons.
    pub stat: ([u8; BEFORE_MODE], [u8; AFTER_MODE]),
}

impl Staged {
    /// Zero, or the side of a conflict.
    pub fn stage(&self) -> u16 {
        (self.flags[0] >> 12) & 3
    }

    pub fn as_path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.path))
    }

    /// Whether git would trust that the file is unchanged, in an index of this time. Only times and
    /// size count, since each side of a mount may see other owners and inodes.
    pub fn is_as_seen(&self, file: &Metadata, index_modified: SystemTime) -> bool {
        let (times, rest) = stat_of(file);
        self.stage() == 0
            && times[..16] == self.stat.0[..16]
            && rest[8..] == self.stat.1[8..]
            && file.modified().is_ok_and(|time| time < index_modified)
    }

    /// Notes a file that is known to hold what is staged.
    pub fn see(&mut self, file: &Metadata) {
        self.stat = stat_of(file);
    }
}

/// Git keeps the low half of each number.
fn stat_of(file: &Metadata) -> ([u8; BEFORE_MODE], [u8; AFTER_MODE]) {
    let times =
        [file.ctime(), file.ctime_nsec(), file.mtime(), file.mtime_nsec()].map(|it| it as u32);
    let others = [file.dev() as u32, file.ino() as u32, file.uid(), file.gid(), file.size() as u32];
    let bytes = Vec::from_iter(times.into_iter().chain(others).flat_map(u32::to_be_bytes));
    (std::array::from_fn(|at| bytes[at]), std::array::from_fn(|at| bytes[BEFORE_MODE + at]))
}

impl PartialEq for Staged {
    fn eq(&self, other: &Self) -> bool {
        (&self.path, self.mode, self.object, self.flags)
            == (&other.path, other.mode, other.object, other.flags)
    }
}

struct Index<'a> {
    entries: Vec<Staged>,
    /// Of a split index, the id of the file that holds most entries, and the rest of its link.
    link: Option<(&'a [u8], &'a [u8])>,
}

/// `None` if this is not an index.
pub fn parse(bytes: &[u8]) -> Option<Vec<Staged>> {
    parse_index(bytes).map(|index| index.entries)
}

/// Every entry of an index, which may be split. `read` gives another file of the same git folder.
pub fn entries(bytes: &[u8], read: impl Fn(&str) -> Option<Vec<u8>>) -> Option<Vec<Staged>> {
    let Index { entries, link } = parse_index(bytes)?;
    let Some((id, mut bitmaps)) = link.filter(|(id, _)| id.iter().any(|byte| *byte != 0)) else {
        return Some(entries);
    };
    let id: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
    let shared = parse(&read(&format!("sharedindex.{id}"))?)?;
    let deleted = bitmap(&mut bitmaps, shared.len())?;
    let replaced = bitmap(&mut bitmaps, shared.len())?;
    // The first entries have no names, and take the places of the shared file's in turn.
    let (mut own, mut all) = (entries.into_iter(), Vec::new());
    for (place, mut entry) in shared.into_iter().enumerate() {
        if replaced[place] {
            entry = Staged { path: entry.path, ..own.next()? };
        }
        if !deleted[place] {
            all.push(entry);
        }
    }
    all.extend(own);
    all.sort_by(|left, right| (&left.path, left.stage()).cmp(&(&right.path, right.stage())));
    Some(all)
}

/// Every path that an index lists. A sparse index lists a folder that is not checked out as one
/// path, with a final slash.
pub fn paths(bytes: &[u8], read: impl Fn(&str) -> Option<Vec<u8>>) -> Option<Vec<Vec<u8>>> {
    Some(entries(bytes, read)?.into_iter().map(|entry| entry.path).collect())
}

/// Whether sorted [`paths`] hold this one, as of a submodule or a link, or anything below it.
pub fn lists(sorted: &[Vec<u8>], path: &[u8]) -> bool {
    let folder = [path, b"/"].concat();
    let next = sorted.get(sorted.partition_point(|other| *other < folder));
    next.is_some_and(|other| other.starts_with(&folder))
        || sorted.binary_search_by(|other| other.as_slice().cmp(path)).is_ok()
}

/// Nothing in it says whether ids are SHA-1 or SHA-256.
fn parse_index(bytes: &[u8]) -> Option<Index<'_>> {
    [20, 32].into_iter().find_map(|id_length| parse_with(bytes, id_length))
}

fn parse_with(bytes: &[u8], id_length: usize) -> Option<Index<'_>> {
    let rest = &mut bytes.strip_prefix(b"DIRC")?;
    let version =
        Some(u32::from_be_bytes(take(rest)?)).filter(|version| (2..=4).contains(version))?;
    let mut entries: Vec<Staged> = Vec::new();
    // In version 4, a short entry can repeat a long name.
    let mut memory = Allowance::for_input(bytes.len());
    for _ in 0..u32::from_be_bytes(take(rest)?) {
        let start = rest.len();
        let before_mode = take(rest)?;
        let mode = u32::from_be_bytes(take(rest)?);
        let stat = (before_mode, take(rest)?);
        let mut object = [0; 32];
        object[..id_length].copy_from_slice(rest.split_off(..id_length)?);
        let flags = u16::from_be_bytes(take(rest)?);
        let more_flags =
            if flags & HAS_MORE_FLAGS == 0 { 0 } else { u16::from_be_bytes(take(rest)?) };

        let mut shared: &[u8] = &[];
        if version == 4 {
            let previous = entries.last().map_or(&[][..], |entry| &entry.path);
            shared = &previous[..previous.len().saturating_sub(take_offset(rest)?)];
        }
        let path = [shared, rest.split_off(..memchr::memchr(0, rest)?)?].concat();
        let padding = if version == 4 { 1 } else { 8 - (start - rest.len()) % 8 };
        rest.split_off(..padding)?;
        memory.spend(path.len())?;
        let length_agrees = path.len().min(NAME_LENGTH.into()) == usize::from(flags & NAME_LENGTH);
        if !length_agrees || path.len() > MAX_NAME {
            return None;
        }
        let flags = [flags & !(NAME_LENGTH | HAS_MORE_FLAGS), more_flags];
        entries.push(Staged { path, mode, object, flags, stat });
    }
    let mut link = None;
    // Extensions follow, up to the checksum.
    while rest.len() != id_length {
        let (signature, length) = (take(rest)?, u32::from_be_bytes(take(rest)?));
        let data = rest.split_off(..usize::try_from(length).ok()?)?;
        if signature == *b"link" {
            link = Some(data.split_at_checked(id_length)?);
        }
    }
    Some(Index { entries, link })
}

/// The first `length` bits of an EWAH bitmap. Each of its runs is a word that says how many words
/// of equal bits are left out, and how many literal words follow.
fn bitmap(bytes: &mut &[u8], length: usize) -> Option<Vec<bool>> {
    let mut bits = Vec::new();
    if !bytes.is_empty() {
        let (_bit_count, word_count) = (take::<4>(bytes)?, u32::from_be_bytes(take(bytes)?));
        let words = &mut bytes.split_off(..usize::try_from(word_count).ok()?.checked_mul(8)?)?;
        let _last_run = take::<4>(bytes)?;
        while !words.is_empty() && bits.len() < length {
            let run = u64::from_be_bytes(take(words)?);
            let equal = (((run >> 1) & 0xffff_ffff) * 64).min(length as u64);
            bits.extend((0..equal).map(|_| run & 1 == 1));
            for _ in 0..(run >> 33).min(length as u64 / 64 + 1) {
                let word = u64::from_be_bytes(take(words)?);
                bits.extend((0..64).map(|place| (word >> place) & 1 == 1));
            }
        }
    }
    bits.resize(length, false);
    Some(bits)
}

pub fn take<const LENGTH: usize>(bytes: &mut &[u8]) -> Option<[u8; LENGTH]> {
    bytes.split_off(..LENGTH)?.try_into().ok()
}

/// A number in the form that the index shares with packs and reftables.
pub fn take_offset(rest: &mut &[u8]) -> Option<usize> {
    let mut value = 0usize;
    loop {
        let [byte] = take(rest)?;
        value = value.checked_add(usize::from(byte & 0x7f))?;
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(128)?;
    }
}
