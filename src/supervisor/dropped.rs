//! Finds the image files that the user drags onto the terminal, which pastes their paths.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::files::NamedPath;
use crate::host::Host;
use crate::tty::decoder::{self, InputPiece};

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
    pub fn read(&mut self, pieces: Vec<InputPiece>) -> Vec<TypedInput> {
        let mut inputs = Vec::new();
        for piece in pieces {
            self.held.extend(piece.bytes);
            let mut paths = None;
            match decoder::pasted_text(&self.held) {
                Some((text, true)) => paths = image_paths(text),
                Some((text, false)) if piece.is_pasted && may_be_paths(text) => continue,
                _ => {}
            }
            let bytes = std::mem::take(&mut self.held);
            match (paths, inputs.last_mut()) {
                (Some(paths), _) => inputs.push(TypedInput::Images(paths, bytes)),
                (None, Some(TypedInput::Keys(keys))) => keys.extend(bytes),
                (None, _) => inputs.push(TypedInput::Keys(bytes)),
            }
        }
        inputs
    }
}

fn may_be_paths(text: &[u8]) -> bool {
    text.len() <= MAX_PASTE_BYTES
        && text.first().is_none_or(|first| b"/'\"".contains(first))
        && text.iter().all(|byte| !byte.is_ascii_control() || b"\r\n".contains(byte))
}

/// Terminals quote a path, put backslashes in it, or leave it as it is.
fn image_paths(text: &[u8]) -> Option<Vec<PathBuf>> {
    if !may_be_paths(text) {
        return None;
    }
    let text = str::from_utf8(text).ok()?.replace('\r', "\n");
    let quoted = shell_words::split(&text).unwrap_or_default();
    let readings: [Vec<PathBuf>; 2] =
        [quoted.iter().map(Into::into).collect(), text.trim().lines().map(Into::into).collect()];
    let is_image = |path: &PathBuf| path.is_absolute() && extension(path).is_some();
    readings
        .into_iter()
        .find(|all| (1..=MAX_FILES).contains(&all.len()) && all.iter().all(is_image))
}

fn extension(path: &Path) -> Option<&'static str> {
    let own = path.extension()?;
    EXTENSIONS.iter().copied().find(|known| own.eq_ignore_ascii_case(known))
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

    fn reader() -> impl FnMut(&[u8]) -> Vec<TypedInput> {
        let (mut decoder, mut pastes) = (decoder::Decoder::default(), Pastes::default());
        move |bytes| pastes.read(decoder.decode_at_once(bytes, Default::default()))
    }

    /// The paths that were found. All of the input must come out, in order.
    fn found(text: &str, piece: usize) -> Vec<PathBuf> {
        let rest = [text.as_bytes(), b"\x1b[201~after"].concat();
        let first = b"before\x1b[200~".to_vec();
        let pieces = [&first[..]].into_iter().chain(rest.chunks(piece));
        let (mut paths, mut bytes) = (Vec::new(), Vec::new());
        for input in pieces.flat_map(reader()) {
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
        let mut read = reader();
        assert_eq!(read(b"/a.png\x1b"), [TypedInput::Keys(b"/a.png\x1b".into())]);
        assert_eq!(read(b"\x1b[200~/a"), []);
        assert_eq!(read(b"\x03"), [TypedInput::Keys(b"\x1b[200~/a\x03".into())]);
    }
}
