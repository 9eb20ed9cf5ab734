//! Finds the image files that the user drags onto the terminal, which pastes their paths.

use std::io::Read;
use std::path::{Path, PathBuf};

use memchr::memmem::find;

use crate::error::{Error, Result};
use crate::files::NamedPath;
use crate::host::Host;

const START: &[u8] = b"\x1b[200~";
const END: &[u8] = b"\x1b[201~";
const MAX_PASTE_BYTES: usize = 16 << 10;
const MAX_FILES: usize = 20;
const MAX_IMAGE_BYTES: u64 = 64 << 20;
/// Those that Claude attaches.
const EXTENSIONS: &[&str] = &["png", "jpg", "jpeg", "gif", "webp"];

#[derive(Debug, PartialEq)]
pub enum TypedInput {
    Keys(Vec<u8>),
    /// A paste of nothing but absolute paths of images, with its bytes.
    Images(Vec<PathBuf>, Vec<u8>),
}

/// Holds input back only within a paste that may still turn out to be paths.
#[derive(Default)]
pub struct Pastes {
    held: Vec<u8>,
}

impl Pastes {
    pub fn read(&mut self, typed: &[u8]) -> Vec<TypedInput> {
        let all = [&std::mem::take(&mut self.held), typed].concat();
        let (mut inputs, mut sent, mut at) = (Vec::new(), 0, 0);
        let mut end_of_keys = all.len();
        while let Some(start) = find(&all[at..], START).map(|start| at + start) {
            let text = &all[start + START.len()..];
            let Some(length) = find(text, END) else {
                if may_be_paths(text) {
                    (self.held, end_of_keys) = (all[start..].into(), start);
                }
                break;
            };
            at = start + START.len() + length + END.len();
            if let Some(paths) = image_paths(&text[..length]) {
                inputs.push(TypedInput::Keys(all[sent..start].into()));
                inputs.push(TypedInput::Images(paths, all[start..at].into()));
                sent = at;
            }
        }
        inputs.push(TypedInput::Keys(all[sent..end_of_keys].into()));
        inputs.retain(|input| *input != TypedInput::Keys(Vec::new()));
        inputs
    }
}

fn may_be_paths(text: &[u8]) -> bool {
    let started = (1..END.len()).find_map(|length| text.strip_suffix(&END[..length]));
    let text = started.unwrap_or(text);
    text.len() <= MAX_PASTE_BYTES
        && text.first().is_none_or(|first| b"/'\"".contains(first))
        && text.iter().all(|byte| !byte.is_ascii_control() || b"\r\n".contains(byte))
}

/// Terminals quote a path, put backslashes in it, or leave it as it is.
fn image_paths(text: &[u8]) -> Option<Vec<PathBuf>> {
    let text = str::from_utf8(text).ok().filter(|_| may_be_paths(text))?.replace('\r', "\n");
    let images = |paths: Vec<PathBuf>| {
        let is_image = |path: &PathBuf| path.is_absolute() && extension(path).is_some();
        Some(paths).filter(|all| (1..=MAX_FILES).contains(&all.len()) && all.iter().all(is_image))
    };
    let quoted = shell_words::split(&text).unwrap_or_default();
    images(quoted.into_iter().map(Into::into).collect())
        .or_else(|| images(text.trim().lines().map(Into::into).collect()))
}

fn extension(path: &Path) -> Option<&'static str> {
    let own = path.extension()?;
    EXTENSIONS.iter().copied().find(|known| own.eq_ignore_ascii_case(known))
}

/// A paste of these paths, as a terminal would send it.
pub fn paste(paths: &[String]) -> Vec<u8> {
    [START, shell_words::join(paths).as_bytes(), END].concat()
}

/// The name that an image's copy gets, with nothing in it that needs quoting.
pub fn plain_name(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let stem = stem.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).take(64);
    format!("{}.{}", String::from_iter(stem), extension(path).unwrap_or_default())
}

/// Only what really is an image, behind no link that a container could have made.
pub fn read_image(host: &Host, path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    NamedPath::new(path).open(host)?.take(MAX_IMAGE_BYTES + 1).read_to_end(&mut bytes)?;
    let signatures = [&b"\x89PNG\r\n\x1a\n"[..], b"\xff\xd8\xff", b"GIF87a", b"GIF89a"];
    let is_webp = bytes.starts_with(b"RIFF") && bytes.get(8..12) == Some(b"WEBP");
    if !is_webp && !signatures.iter().any(|signature| bytes.starts_with(signature)) {
        return Err(Error::new("it is no PNG, JPEG, GIF or WebP image"));
    }
    if bytes.len() as u64 > MAX_IMAGE_BYTES {
        return Err(Error::new(format!("it is over {} MiB", MAX_IMAGE_BYTES >> 20)));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The paths that were found. All of the input must come out, in order.
    fn found(text: &str, piece: usize) -> Vec<PathBuf> {
        let rest = [text.as_bytes(), END, b"after"].concat();
        let (mut pastes, first) = (Pastes::default(), [b"before", START].concat());
        let pieces = [&first[..]].into_iter().chain(rest.chunks(piece));
        let (mut paths, mut bytes) = (Vec::new(), Vec::new());
        for input in pieces.flat_map(|piece| pastes.read(piece)) {
            match input {
                TypedInput::Keys(keys) => bytes.extend(keys),
                TypedInput::Images(images, pasted) => {
                    paths.extend(images);
                    bytes.extend(pasted);
                }
            }
        }
        assert_eq!(bytes, [first, rest].concat());
        paths
    }

    #[test]
    fn a_paste_counts_only_if_it_is_all_paths_of_images() {
        for (text, wanted) in [
            ("'/a b.png' ", &["/a b.png"][..]),
            ("/a\\ b.PNG /c.jpeg", &["/a b.PNG", "/c.jpeg"]),
            ("/it's a.gif", &["/it's a.gif"]),
            ("/a b.png\r/c.webp\r", &["/a b.png", "/c.webp"]),
            ("/home/me/.ssh/id_rsa", &[]),
            ("look at /a.png", &[]),
            ("/a.png and more", &[]),
            ("a.png", &[]),
            ("/a\x1b[0n.png", &[]),
            ("", &[]),
        ] {
            for piece in [1, 5, 1000] {
                assert_eq!(found(text, piece), Vec::from_iter(wanted.iter().map(Path::new)));
            }
        }
    }

    #[test]
    fn typing_and_a_paste_that_never_ends_are_not_held_back() {
        let mut pastes = Pastes::default();
        assert_eq!(pastes.read(b"/a.png\x1b"), [TypedInput::Keys(b"/a.png\x1b".into())]);
        assert_eq!(pastes.read(b"\x1b[200~/a"), []);
        assert_eq!(pastes.read(b"\x03"), [TypedInput::Keys(b"\x1b[200~/a\x03".into())]);
    }
}
