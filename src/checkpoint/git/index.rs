//! What an index stages, without the timestamps that `git status` keeps refreshing.
//!
//! The format is that of gitformat-index(5), versions 2 to 4.

use crate::checkpoint::encoding::take;

/// Change and modification time, device and inode.
const BEFORE_MODE: usize = 24;
/// Owner, group and size.
const AFTER_MODE: usize = 12;
const HAS_MORE_FLAGS: u16 = 0x4000;
const NAME_LENGTH: u16 = 0x0fff;
/// The bound on a name, which in version 4 also bounds what a small file can expand to.
const MAX_NAME: usize = 4096;
const MAX_NAMES_BYTES: usize = 1 << 30;

#[derive(Debug, PartialEq, Eq)]
pub struct Staged {
    pub path: Vec<u8>,
    mode: [u8; 4],
    object: [u8; 32],
    flags: [u16; 2],
}

/// `None` if this is not an index. Nothing in it says whether ids are SHA-1 or SHA-256.
pub fn parse(bytes: &[u8]) -> Option<Vec<Staged>> {
    [20, 32].into_iter().find_map(|id_length| parse_with(bytes, id_length))
}

fn parse_with(bytes: &[u8], id_length: usize) -> Option<Vec<Staged>> {
    let rest = &mut bytes.strip_prefix(b"DIRC")?;
    let version =
        Some(u32::from_be_bytes(take(rest)?)).filter(|version| (2..=4).contains(version))?;
    let mut entries: Vec<Staged> = Vec::new();
    let mut names_bytes = 0;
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
        names_bytes += path.len();
        let length_agrees = path.len().min(NAME_LENGTH.into()) == usize::from(flags & NAME_LENGTH);
        if !length_agrees || path.len() > MAX_NAME || names_bytes > MAX_NAMES_BYTES {
            return None;
        }
        entries.push(Staged { path, mode, object, flags: [flags, more_flags] });
    }
    Some(entries)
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
