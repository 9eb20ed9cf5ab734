//! Tells the keys that the user presses from all else that a terminal sends: pastes, the mouse,
//! and its answers to what a container prints. Pure.

use std::time::Duration;

use super::ESCAPE;
use super::modes::is_parameter;

const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";
const MAX_PARAMETERS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    Char(char),
    /// In lower case.
    Control(char),
    Enter,
    Escape,
    Backspace,
    Up,
    Down,
    PageUp,
    PageDown,
}

/// Every byte is in one piece, in order.
#[derive(Debug, PartialEq)]
pub struct InputPiece {
    pub key: Option<Key>,
    /// It is all or part of one paste, whose brackets count too.
    pub is_pasted: bool,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum DecoderState {
    #[default]
    Ground,
    /// After the first byte of a character in UTF-8, with this many to come.
    Character(u8, u8),
    Escape,
    Sequence,
    /// After `ESC O`.
    Function,
    /// An old mouse report's place, which can look like letters.
    Skip(u8),
    /// An answer that carries text, such as the window's title. True after an escape.
    Text(bool),
    /// With this much of its end seen.
    Paste(usize),
}

#[derive(Default)]
pub struct Decoder {
    state: DecoderState,
    parameters: Vec<u8>,
    /// The start of what may be a key.
    held: Vec<u8>,
    pieces: Vec<InputPiece>,
}

impl Decoder {
    pub fn decode(&mut self, bytes: &[u8]) -> Vec<InputPiece> {
        for &byte in bytes {
            if byte == ESCAPE || (self.state == DecoderState::Escape && byte < b' ') {
                self.release();
            }
            self.held.push(byte);
            let was_pasting = self.is_pasting();
            let key = self.step(byte);
            let may_be_key = matches!(
                self.state,
                DecoderState::Escape | DecoderState::Sequence | DecoderState::Function
            );
            if !may_be_key || self.held.len() > MAX_PARAMETERS {
                self.emit(key, was_pasting || self.is_pasting());
            }
        }
        std::mem::take(&mut self.pieces)
    }

    /// Holds nothing back, for input that has been through another decoder's wait already.
    /// `silence` is the time since the last call.
    pub fn decode_at_once(&mut self, bytes: &[u8], silence: Duration) -> Vec<InputPiece> {
        if self.patience().is_some_and(|limit| silence >= limit) {
            self.state = DecoderState::Ground;
        }
        let mut pieces = self.decode(bytes);
        self.release();
        pieces.append(&mut self.pieces);
        pieces
    }

    /// How long a silence must last for [`Self::time_out`] to be due.
    pub fn patience(&self) -> Option<Duration> {
        match self.state {
            DecoderState::Ground => None,
            _ if !self.held.is_empty() => Some(Duration::from_millis(15)),
            DecoderState::Paste(_) => Some(Duration::from_secs(10)),
            _ => Some(Duration::from_secs(1)),
        }
    }

    /// First it gives up what it holds, and at the next silence it stops expecting the rest.
    pub fn time_out(&mut self) -> Vec<InputPiece> {
        if self.held.is_empty() {
            self.state = DecoderState::Ground;
        }
        self.release();
        std::mem::take(&mut self.pieces)
    }

    fn is_pasting(&self) -> bool {
        matches!(self.state, DecoderState::Paste(_))
    }

    /// Gives up what is held. An escape with nothing after it is the Escape key.
    fn release(&mut self) {
        self.emit((self.state == DecoderState::Escape).then_some(Key::Escape), false);
    }

    fn emit(&mut self, key: Option<Key>, is_pasted: bool) {
        if self.held.is_empty() {
            return;
        }
        if let Some(last) = self.pieces.last_mut()
            && (last.key, key, last.is_pasted) == (None, None, is_pasted)
            && !last.bytes.ends_with(PASTE_END)
        {
            return last.bytes.append(&mut self.held);
        }
        self.pieces.push(InputPiece { key, is_pasted, bytes: std::mem::take(&mut self.held) });
    }

    fn step(&mut self, byte: u8) -> Option<Key> {
        let (state, mut key) = (self.state, None);
        self.state = match (state, byte) {
            (DecoderState::Paste(seen), _) if PASTE_END[seen..] == [byte] => DecoderState::Ground,
            (DecoderState::Paste(seen), _) if PASTE_END[seen] == byte => {
                DecoderState::Paste(seen + 1)
            }
            (DecoderState::Paste(_), _) => DecoderState::Paste(usize::from(byte == ESCAPE)),
            // The 8-bit terminator is not among these, since a title can hold it as half a letter.
            (DecoderState::Text(true), b'\\') | (DecoderState::Text(_), 0x07) => {
                DecoderState::Ground
            }
            (DecoderState::Text(_), _) => DecoderState::Text(byte == ESCAPE),
            (DecoderState::Skip(left @ 2..), _) => DecoderState::Skip(left - 1),
            (DecoderState::Skip(_), _) => DecoderState::Ground,
            (_, ESCAPE) => DecoderState::Escape,
            (DecoderState::Sequence, _) if is_parameter(byte) => {
                if self.parameters.len() < MAX_PARAMETERS {
                    self.parameters.push(byte);
                }
                DecoderState::Sequence
            }
            (DecoderState::Sequence, b'M') if self.parameters.is_empty() => DecoderState::Skip(3),
            (DecoderState::Sequence, b'~') if self.parameters == b"200" => DecoderState::Paste(0),
            (DecoderState::Sequence | DecoderState::Function, _) => {
                key = reported_key(&String::from_utf8_lossy(&self.parameters), byte);
                DecoderState::Ground
            }
            (DecoderState::Character(0xc2, _), 0x80..=0x9f) => self.introduced(byte - 0x40),
            (DecoderState::Character(first, left @ 2..), 0x80..=0xbf) => {
                DecoderState::Character(first, left - 1)
            }
            (DecoderState::Character(..), 0x80..=0xbf) => DecoderState::Ground,
            (_, 0x80..=0x9f) => self.introduced(byte - 0x40),
            (_, 0xc2..=0xf4) => DecoderState::Character(byte, byte.leading_ones() as u8 - 1),
            (DecoderState::Escape, b'[' | b']' | b'O' | b'P' | b'X' | b'^' | b'_') => {
                self.introduced(byte)
            }
            // What a terminal in VT52 mode answers.
            (DecoderState::Escape, b'/') => DecoderState::Skip(1),
            // With Alt.
            (DecoderState::Escape, _) if self.held.len() > 1 => DecoderState::Ground,
            _ => {
                key = plain_key(byte);
                DecoderState::Ground
            }
        };
        key
    }

    /// After an escape and this byte, or the 8-bit control that stands for both.
    fn introduced(&mut self, byte: u8) -> DecoderState {
        self.parameters.clear();
        match byte {
            b'[' => DecoderState::Sequence,
            b'O' => DecoderState::Function,
            b']' | b'P' | b'X' | b'^' | b'_' => DecoderState::Text(false),
            _ => DecoderState::Ground,
        }
    }
}

fn plain_key(byte: u8) -> Option<Key> {
    Some(match byte {
        b'\r' | b'\n' => Key::Enter,
        0x08 | 0x7f => Key::Backspace,
        ESCAPE => Key::Escape,
        ..b' ' => Key::Control(char::from(byte + 0x40).to_ascii_lowercase()),
        b' '..=b'~' => Key::Char(byte.into()),
        _ => return None,
    })
}

/// The kitty protocol sends `CODE:SHIFTED:BASE;MODIFIERS:EVENT u`, and xterm `27;MODIFIERS;CODE ~`.
fn reported_key(parameters: &str, action: u8) -> Option<Key> {
    let fields: Vec<_> = parameters.split(';').collect();
    let (codes, modifiers) = match (&fields[..], action) {
        ([""], b'A') => return Some(Key::Up),
        ([""], b'B') => return Some(Key::Down),
        (["5"], b'~') => return Some(Key::PageUp),
        (["6"], b'~') => return Some(Key::PageDown),
        ([codes], b'u') => (*codes, "1"),
        ([codes, modifiers, ..], b'u') | (["27", modifiers, codes], b'~') => (*codes, *modifiers),
        _ => return None,
    };
    let (modifiers, event) = modifiers.split_once(':').unwrap_or((modifiers, "1"));
    // Event 3 is a key's release.
    if event == "3" {
        return None;
    }
    // On a layout that is not Latin, the base is the key at the same place on one that is.
    let mut codes = codes.split(':').step_by(2).filter_map(|code| code.parse::<u8>().ok());
    let code = codes.find(u8::is_ascii)?;
    // Less Caps Lock and Num Lock.
    match modifiers.parse::<u16>().ok()?.checked_sub(1)? & 63 {
        0 => plain_key(code),
        4 => Some(Key::Control(char::from(code).to_ascii_lowercase())),
        _ => None,
    }
}

pub fn joined(pieces: &[InputPiece]) -> Vec<u8> {
    Vec::from_iter(pieces.iter().map(|piece| &piece.bytes[..])).concat()
}

/// The text within a paste's brackets so far, and whether the paste has ended.
pub fn pasted_text(paste: &[u8]) -> Option<(&[u8], bool)> {
    let text = paste.strip_prefix(PASTE_START)?;
    let end = (0..=PASTE_END.len()).rfind(|length| text.ends_with(&PASTE_END[..*length]))?;
    Some((&text[..text.len() - end], end == PASTE_END.len()))
}

/// The text as a terminal would paste it.
pub fn as_paste(text: &str) -> Vec<u8> {
    [PASTE_START, text.as_bytes(), PASTE_END].concat()
}

/// Whether the user pressed `key`, and did not paste it. A slow line brings a few keys at once,
/// and a paste that has no brackets brings many.
pub fn was_pressed(pieces: &[InputPiece], key: Key) -> bool {
    let keys: Vec<_> = pieces.iter().filter_map(|piece| piece.key).collect();
    keys.contains(&key) && keys.len() <= MAX_KEYS_AT_ONCE
}

/// Above what a held key or a slow connection brings in one read.
const MAX_KEYS_AT_ONCE: usize = 32;

/// Which of the pieces that came together may answer a question. An answerback message and a paste
/// with no brackets look like typing, but bring several letters at once.
pub fn pressed(pieces: &[InputPiece]) -> Vec<Key> {
    let keys: Vec<_> =
        pieces.iter().map(|piece| piece.key).collect::<Option<_>>().unwrap_or_default();
    let has_letter = keys.iter().any(|key| matches!(key, Key::Char(key) if key.is_alphabetic()));
    let is_mixed = has_letter && keys.iter().any(|key| *key != keys[0]);
    if is_mixed || keys.len() > MAX_KEYS_AT_ONCE { Vec::new() } else { keys }
}

/// What was pasted or typed in them, if that is plain text and nothing else.
pub fn text_of(pieces: &[InputPiece]) -> String {
    let bytes = joined(pieces);
    let text = pasted_text(&bytes).map_or(&bytes[..], |(text, _)| text.trim_ascii_end());
    match str::from_utf8(text) {
        Ok(text) if !text.contains(char::is_control) => text.into(),
        _ => String::new(),
    }
}

/// Makes `key` ordinary text where it came with others, as in a paste that has no brackets.
pub fn disarm_unless_alone(pieces: &mut [InputPiece], key: Key) {
    let keys: Vec<_> = pieces.iter().filter_map(|piece| piece.key).collect();
    // Two may come at once from a double press.
    if keys == [key] || keys == [key, key] {
        return;
    }
    for piece in pieces.iter_mut().filter(|piece| piece.key == Some(key)) {
        piece.key = None;
    }
}

/// Whether the terminal has the keyboard, if it has just reported that or sent a key.
pub fn focus(pieces: &[InputPiece]) -> Option<bool> {
    let last = pieces.iter().rfind(|piece| !piece.is_pasted)?;
    if last.bytes.ends_with(b"\x1b[O") {
        return Some(false);
    }
    (last.key.is_some() || last.bytes.ends_with(b"\x1b[I")).then_some(true)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_paste_with_no_brackets_neither_opens_nor_answers() {
        let opens = |bytes: &[u8]| {
            let (mut pieces, key) = (decode(bytes, bytes.len(), false), Key::Control('\\'));
            disarm_unless_alone(&mut pieces, key);
            pieces.iter().any(|piece| piece.key == Some(key))
        };
        assert!(opens(b"\x1c") && opens(b"\x1c\x1c"));
        assert!(!opens(b"\x1cd") && !opens(b"1\x1c") && !opens(&[0x1c; 100]));
        assert_eq!(pressed(&decode(&[b'p'; 100], 100, false)), []);
    }

    /// With a short silence after each piece of `size` bytes, if `slow`.
    fn decode(bytes: &[u8], size: usize, slow: bool) -> Vec<InputPiece> {
        let (mut decoder, mut pieces) = (Decoder::default(), Vec::new());
        for chunk in bytes.chunks(size) {
            pieces.extend(decoder.decode(chunk));
            if slow && !decoder.held.is_empty() {
                pieces.extend(decoder.time_out());
            }
        }
        pieces.extend(decoder.time_out());
        pieces
    }

    fn keys(bytes: &[u8], size: usize, slow: bool) -> Vec<Key> {
        decode(bytes, size, slow).iter().filter_map(|piece| piece.key).collect()
    }

    #[test]
    fn the_panels_key_is_known_in_every_encoding_however_it_is_cut() {
        let sequences = ["92;5u", "27;5;92~", "92;133u", "92:124;5u", "1105::92;5u", "92;5:1u"];
        for typed in sequences.map(|rest| format!("\x1b[{rest}")).into_iter().chain(["\x1c".into()])
        {
            for size in 1..=typed.len() {
                let expected = InputPiece {
                    key: Some(Key::Control('\\')),
                    is_pasted: false,
                    bytes: typed.clone().into(),
                };
                assert_eq!(decode(typed.as_bytes(), size, false), [expected]);
            }
        }
        assert_eq!(keys(b"\x1b\x1c", 9, false), [Key::Escape, Key::Control('\\')]);
    }

    #[test]
    fn no_answer_paste_or_mouse_report_holds_a_key() {
        let sent: &[&[u8]] = &[
            b"\x1b[200~d\x1c\x1b[92;5u\x1b\x1b[201~",
            b"\x1b]ld\x1c\x1b[92;5us\x1b\\",
            b"\x1b]52;c;ZHM=\x07",
            b"\x1bP1$rd\x1c\x1b\\",
            b"\x1b_Gi=1;d\x1b\\",
            b"\x9dl\xc3\x9cd\x9c",
            b"\xc2\x9dld\xc2\x9c",
            b"\x9b0n",
            b"\x1b[?92;5u\x1b[92;5R\x1b[0n\x1b[?2026;2$y",
            b"\x1b[M ds\x1b[<0;92;5M\x1b[I",
            b"\x1b/Z",
            b"\x1b[92;5:3u\x1b[92;7u",
        ];
        for (bytes, size) in
            sent.iter().flat_map(|bytes| (1..=bytes.len()).map(move |size| (bytes, size)))
        {
            assert_eq!(keys(bytes, size, false), [], "{}", bytes.escape_ascii());
            // An escape that a slow line leaves alone only closes the panel.
            assert!(keys(bytes, size, true).iter().all(|key| *key == Key::Escape));
        }
        assert_eq!(
            keys("\x1b]0;x\x07世\x1b[200~\x1b[201~d".as_bytes(), 1, false),
            [Key::Char('d')]
        );
    }

    #[test]
    fn the_paste_key_counts_only_where_it_was_pressed() {
        let counts = |reads: &[&[u8]]| {
            let mut decoder = Decoder::default();
            let mut all = reads.iter().map(|read| decoder.decode_at_once(read, Duration::ZERO));
            all.any(|pieces| was_pressed(&pieces, Key::Control('v')))
        };
        for pressed in [&b"\x16"[..], b"\x1b[118;5u", b"\x1b[118;197u", b"\x1b[27;5;118~"] {
            assert!(counts(&[pressed]) && counts(&[b"\x1b", pressed]));
            assert!(counts(&[&[b"see ", pressed, b"\r"].concat()]));
            assert!(!counts(&[&[PASTE_START, pressed, PASTE_END].concat()]));
            assert!(!counts(&[PASTE_START, pressed, PASTE_END]));
            assert!(!counts(&[b"\x1b]l", pressed]) && !counts(&[&[&[b'a'; 40], pressed].concat()]));
        }
    }

    #[test]
    fn several_letters_at_once_answer_nothing() {
        let answer = |bytes: &[u8]| pressed(&decode(bytes, 99, false)).len();
        assert_eq!(
            [&b"d"[..], b"jjj", b"3000\r", b"PuTTY", b"1s", b"\x1b[Id"].map(answer),
            [1, 3, 5, 0, 0, 0]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn every_byte_is_passed_on_in_order(
            bytes in prop::collection::vec(prop::sample::select(&b"\x1b\x1b[[]O;0125~uM\\\x07\x1c\x9b\xc2\xe4a"[..]), 0..200),
            size in 1_usize..20,
            slow: bool,
        ) {
            let joined: Vec<u8> = decode(&bytes, size, slow).into_iter().flat_map(|piece| piece.bytes).collect();
            prop_assert_eq!(joined, bytes);
        }
    }
}
