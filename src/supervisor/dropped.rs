//! Finds the files that the user drags onto the terminal, which pastes their paths.

use std::path::{Path, PathBuf};

use crate::tty::decoder::{self, InputPiece};
use crate::tty::filter::copies::IMAGE_EXTENSIONS;

const MAX_PASTE_BYTES: usize = 16 << 10;
const MAX_FILES: usize = 20;

#[derive(Debug, PartialEq)]
pub enum TypedInput {
    Keys(Vec<u8>),
    /// A paste of nothing but absolute paths, with its bytes.
    Paths(Vec<PathBuf>, Vec<u8>),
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
                Some((text, true)) => paths = paths_in(text),
                Some((text, false)) if piece.is_pasted && may_be_paths(text) => continue,
                _ => {}
            }
            let bytes = std::mem::take(&mut self.held);
            match (paths, inputs.last_mut()) {
                (Some(paths), _) => inputs.push(TypedInput::Paths(paths, bytes)),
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
fn paths_in(text: &[u8]) -> Option<Vec<PathBuf>> {
    if !may_be_paths(text) {
        return None;
    }
    let text = str::from_utf8(text).ok()?.replace('\r', "\n");
    let quoted = shell_words::split(&text).unwrap_or_default();
    let readings: [Vec<PathBuf>; 2] =
        [quoted.iter().map(Into::into).collect(), text.trim().lines().map(Into::into).collect()];
    let is_paths = |all: &Vec<PathBuf>| all.iter().all(|path| path.is_absolute());
    readings.into_iter().find(|all| (1..=MAX_FILES).contains(&all.len()) && is_paths(all))
}

pub fn is_named_as_image(path: &Path) -> bool {
    path.extension()
        .is_some_and(|own| IMAGE_EXTENSIONS.iter().any(|it| own.eq_ignore_ascii_case(it)))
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
                TypedInput::Paths(found, pasted) => {
                    paths.extend(found);
                    bytes.extend(pasted);
                }
            }
        }
        assert_eq!(bytes, [first, rest].concat());
        paths
    }

    #[test]
    fn a_paste_counts_only_if_it_is_all_paths() {
        for (text, wanted) in [
            ("'/a b.png' ", &["/a b.png"][..]),
            ("/a\\ b.PNG /c.jpeg", &["/a b.PNG", "/c.jpeg"]),
            ("/it's a.gif", &["/it's a.gif"]),
            ("/a b.png\r/c.webp\r", &["/a b.png", "/c.webp"]),
            ("/a.png /b.pdf", &["/a.png", "/b.pdf"]),
            ("look at /a.png", &[]),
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
