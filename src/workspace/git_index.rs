//! What an index stages, without the timestamps that `git status` keeps refreshing.
//!
//! The format is that of gitformat-index(5), versions 2 to 4.

use crate::files::Allowance;

/// Change and modification time, device and inode.
const BEFORE_MODE: usize = 24;
/// Owner, group and size.
const AFTER_MODE: usize = 12;
const HAS_MORE_FLAGS: u16 = 0x4000;
const NAME_LENGTH: u16 = 0x0fff;
const MAX_NAME: usize = 4096;

#[derive(Debug, PartialEq, Eq)]
pub struct Staged {
    pub path: Vec<u8>,
    mode: [u8; 4],
    object: [u8; 32],
    flags: [u16; 2],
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

/// Every path that an index lists. A sparse index lists a folder that is not checked out as one
/// path, with a final slash. `read` gives another file of the same git folder.
pub fn paths(bytes: &[u8], read: impl Fn(&str) -> Option<Vec<u8>>) -> Option<Vec<Vec<u8>>> {
    let Index { entries, link } = parse_index(bytes)?;
    // An entry without a name only updates one of the shared file's.
    let mut paths: Vec<_> = entries.into_iter().map(|entry| entry.path).collect();
    paths.retain(|path| !path.is_empty());
    if let Some((id, bitmaps)) = link.filter(|(id, _)| id.iter().any(|byte| *byte != 0)) {
        let id: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
        let shared = parse(&read(&format!("sharedindex.{id}"))?)?;
        let deleted = bitmap(bitmaps, shared.len())?;
        let kept = shared.into_iter().zip(deleted).filter(|(_, is_deleted)| !is_deleted);
        paths.extend(kept.map(|(entry, _)| entry.path));
    }
    Some(paths)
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
        take::<BEFORE_MODE>(rest)?;
        let mode = take(rest)?;
        take::<AFTER_MODE>(rest)?;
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
        entries.push(Staged { path, mode, object, flags: [flags, more_flags] });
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
fn bitmap(mut bytes: &[u8], length: usize) -> Option<Vec<bool>> {
    let mut bits = Vec::new();
    if !bytes.is_empty() {
        let (_bit_count, word_count) =
            (take::<4>(&mut bytes)?, u32::from_be_bytes(take(&mut bytes)?));
        let words = &mut bytes.get(..usize::try_from(word_count).ok()?.checked_mul(8)?)?;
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

fn take<const LENGTH: usize>(bytes: &mut &[u8]) -> Option<[u8; LENGTH]> {
    bytes.split_off(..LENGTH)?.try_into().ok()
}

fn take_offset(rest: &mut &[u8]) -> Option<usize> {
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
