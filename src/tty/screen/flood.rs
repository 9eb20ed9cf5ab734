//! Shortens a flood of lines, such as a long log, to those that decide what the screen shows.

use crate::tty::ESCAPE;

/// Leaves out text that scrolls away within this output, and keeps the colours that it sets. It
/// stops at a sequence that could move the cursor up, or change more than the cursor's row.
pub fn drop_scrolled_text(output: &mut Vec<u8>, rows: usize) {
    let is_other = |at: &usize| harmless_sequence(&output[*at..]).is_none();
    let limit = memchr::memchr_iter(ESCAPE, output).find(is_other).unwrap_or(output.len());
    // These two switch between the character sets.
    let limit = memchr::memchr2(0x0e, 0x0f, &output[..limit]).unwrap_or(limit);
    // One screenful takes the cursor to the last row, and the next scrolls away what was there.
    let Some(end) = memchr::memmem::rfind_iter(&output[..limit], b"\r\n").nth(2 * rows) else {
        return;
    };
    let mut colours = Vec::new();
    for at in memchr::memrchr_iter(ESCAPE, &output[..end]) {
        match harmless_sequence(&output[at..]) {
            Some(reset @ (b"\x1b[m" | b"\x1b[0m")) => {
                colours.push(reset);
                break;
            }
            Some(colour @ [.., b'm']) => colours.push(colour),
            _ => {}
        }
    }
    colours.reverse();
    *output = [&colours.concat(), &output[end..]].concat();
}

/// The sequence at the start of `bytes`, if it only sets styles, or erases or moves within a row.
fn harmless_sequence(bytes: &[u8]) -> Option<&[u8]> {
    let [_, b'[', body @ ..] = bytes else { return None };
    let length = body.iter().position(|byte| !matches!(byte, b'0'..=b';'))?;
    match body[length] {
        b'm' | b'K' | b'G' | b'C' | b'D' => Some(&bytes[..length + 3]),
        _ => None,
    }
}
