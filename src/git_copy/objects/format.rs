//! Git's objects, their ids, and the other objects that each one names.

use std::fmt;
use std::sync::Arc;

use ring::digest;

pub const GITLINK: u32 = 0o160_000;
pub const TREE: u32 = 0o040_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HashKind {
    Sha1,
    Sha256,
}

impl HashKind {
    pub fn length(self) -> usize {
        match self {
            Self::Sha1 => 20,
            Self::Sha256 => 32,
        }
    }

    pub fn start(self) -> digest::Context {
        digest::Context::new(match self {
            Self::Sha1 => &digest::SHA1_FOR_LEGACY_USE_ONLY,
            Self::Sha256 => &digest::SHA256,
        })
    }

    pub fn digest(self, pieces: &[&[u8]]) -> ObjectId {
        let mut context = self.start();
        for piece in pieces {
            context.update(piece);
        }
        ObjectId::new(context.finish().as_ref())
    }

    pub fn id_of(self, kind: ObjectKind, data: &[u8]) -> ObjectId {
        self.digest(&[kind.header(data.len()).as_bytes(), data])
    }

    /// What a reflog has where there was no ref.
    pub fn zeros(self) -> String {
        "0".repeat(self.length() * 2)
    }

    /// Only the spelling that git writes.
    pub fn parse(self, hex: impl AsRef<[u8]>) -> Option<ObjectId> {
        let digit = |byte: u8| b"0123456789abcdef".iter().position(|digit| *digit == byte);
        let hex = Some(hex.as_ref()).filter(|hex| hex.len() == self.length() * 2)?;
        let mut id = ObjectId { bytes: [0; 32], length: self.length() as u8 };
        for (byte, pair) in id.bytes.iter_mut().zip(hex.chunks(2)) {
            *byte = (digit(pair[0])? * 16 + digit(pair[1])?) as u8;
        }
        Some(id)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId {
    bytes: [u8; 32],
    length: u8,
}

impl ObjectId {
    pub fn new(raw: &[u8]) -> Self {
        let mut bytes = [0; 32];
        bytes[..raw.len()].copy_from_slice(raw);
        Self { bytes, length: raw.len() as u8 }
    }

    pub fn raw(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }

    /// As an index entry holds it.
    pub fn padded(&self) -> [u8; 32] {
        self.bytes
    }

    /// Its file, if it is in no pack.
    pub fn loose_name(&self) -> String {
        let hex = self.to_string();
        format!("{}/{}", &hex[..2], &hex[2..])
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.raw().iter().try_for_each(|byte| write!(formatter, "{byte:02x}"))
    }
}

/// Each has its number in a pack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ObjectKind {
    Commit = 1,
    Tree = 2,
    Blob = 3,
    Tag = 4,
}

impl ObjectKind {
    pub const ALL: [Self; 4] = [Self::Commit, Self::Tree, Self::Blob, Self::Tag];

    pub fn name(self) -> &'static str {
        match self {
            Self::Commit => "commit",
            Self::Tree => "tree",
            Self::Blob => "blob",
            Self::Tag => "tag",
        }
    }

    pub fn named(name: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name().as_bytes() == name)
    }

    pub fn header(self, length: usize) -> String {
        format!("{} {length}\0", self.name())
    }
}

#[derive(Clone)]
pub struct GitObject {
    pub kind: ObjectKind,
    pub data: Arc<Vec<u8>>,
}

pub struct TreeItem<'a> {
    /// Only its kind, without the permissions.
    pub mode: u32,
    pub permissions: u32,
    pub name: &'a [u8],
    pub id: ObjectId,
}

impl GitObject {
    /// The objects that this one needs. `None` if git would find it malformed, or if a checkout of
    /// it would write into a git folder.
    pub fn links(&self, hash: HashKind) -> Option<Vec<(ObjectId, ObjectKind)>> {
        let mut lines = self.data.split(|byte| *byte == b'\n').peekable();
        match self.kind {
            ObjectKind::Blob => Some(Vec::new()),
            ObjectKind::Tag => {
                let id = hash.parse(lines.next()?.strip_prefix(b"object ")?)?;
                let kind = ObjectKind::named(lines.next()?.strip_prefix(b"type ")?)?;
                lines.next()?.starts_with(b"tag ").then(|| vec![(id, kind)])
            }
            ObjectKind::Commit => {
                let tree = hash.parse(lines.next()?.strip_prefix(b"tree ")?)?;
                let mut links = vec![(tree, ObjectKind::Tree)];
                while let Some(line) = lines.next_if(|line| line.starts_with(b"parent ")) {
                    links.push((hash.parse(&line[b"parent ".len()..])?, ObjectKind::Commit));
                }
                lines.next()?.starts_with(b"author ").then_some(links)
            }
            ObjectKind::Tree => {
                let mut links = Vec::new();
                for TreeItem { mode, id, .. } in self.tree_entries(hash)? {
                    match mode {
                        TREE => links.push((id, ObjectKind::Tree)),
                        0o100_000 | 0o120_000 => links.push((id, ObjectKind::Blob)),
                        GITLINK => {}
                        _ => return None,
                    }
                }
                Some(links)
            }
        }
    }

    pub fn tree_entries(&self, hash: HashKind) -> Option<Vec<TreeItem<'_>>> {
        let (mut rest, mut entries) = (self.data.as_slice(), Vec::new());
        while !rest.is_empty() {
            let head = rest.split_off(..memchr::memchr(0, rest)?)?;
            let (mode, name) = head.split_at(memchr::memchr(b' ', head)?);
            if !is_safe_name(&name[1..]) || !mode.iter().all(u8::is_ascii_digit) {
                return None;
            }
            let mode = u32::from_str_radix(std::str::from_utf8(mode).ok()?, 8).ok()?;
            let id = ObjectId::new(&rest.split_off(..=hash.length())?[1..]);
            entries.push(TreeItem {
                mode: mode & 0o170_000,
                permissions: mode & 0o777,
                name: &name[1..],
                id,
            });
        }
        Some(entries)
    }
}

/// Whether one part of a path stays in the checkout, and out of its git folder on every kind of disk.
pub fn is_safe_name(name: &[u8]) -> bool {
    if matches!(name, b"" | b"." | b"..") || name.contains(&b'/') {
        return false;
    }
    // macOS skips some invisible characters, and Windows has other separators and short names.
    let is_invisible = |character: &char| matches!(character, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let mut name = String::from_utf8_lossy(name);
    if !name.is_ascii() {
        name = name.chars().filter(|character| !is_invisible(character)).collect();
    }
    name.split('\\').all(|part| {
        let part = part.split(':').next().unwrap_or(part).trim_end_matches([' ', '.']);
        !part.eq_ignore_ascii_case(".git") && !part.eq_ignore_ascii_case("git~1")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_spelling_of_the_git_folder_is_a_safe_name() {
        for name in [
            "",
            ".",
            "..",
            "a/b",
            ".git",
            ".GiT",
            ".git. ",
            ".git::$X",
            "GIT~1",
            ".g\u{200c}it",
            "a\\.git",
        ] {
            assert!(!is_safe_name(name.as_bytes()), "{name}");
        }
        for name in [".gitignore", "git", "a.git", "...", "é", "a\\b"] {
            assert!(is_safe_name(name.as_bytes()), "{name}");
        }
    }
}
