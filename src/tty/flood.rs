//! Shortens a flood of lines, such as a long log, to those that decide what the screen shows.

use std::borrow::Cow;

use super::ESCAPE;

/// Leaves out text that scrolls away within this output, and keeps the colours that it sets.
/// Output with any other sequence is left as it is, since that could move the cursor up.
pub fn without_scrolled_text(output: &[u8], rows: usize) -> Cow<'_, [u8]> {
    // One screenful takes the cursor to the last row, and the next scrolls away what was there.
    let kept_lines = 2 * rows;
    let start = memchr::memchr_iter(b'\n', output).nth(kept_lines);
    let end = memchr::memmem::rfind_iter(output, b"\r\n").nth(kept_lines);
    let (start, end) = match (start, end) {
        (Some(start), Some(end)) if start < end => (start, end),
        _ => return Cow::Borrowed(output),
    };
    // BEL, CAN and SUB end a string, such as a title, that earlier output has left open.
    if memchr::memchr3(0x07, 0x18, 0x1a, &output[start..end]).is_some() {
        return Cow::Borrowed(output);
    }
    let mut kept = output[..start].to_vec();
    for at in memchr::memchr_iter(ESCAPE, output) {
        let Some(colour) = colour_sequence(&output[at..]) else { return Cow::Borrowed(output) };
        if (start..end).contains(&at) {
            kept.extend_from_slice(colour);
        }
    }
    kept.extend_from_slice(&output[end..]);
    Cow::Owned(kept)
}

/// The sequence at the start of `bytes`, if it only sets colours or styles.
fn colour_sequence(bytes: &[u8]) -> Option<&[u8]> {
    let body = bytes.strip_prefix(b"\x1b[")?;
    let length = body.iter().position(|byte| !matches!(byte, b'0'..=b'9' | b':' | b';'))?;
    if body[length] == b'm' { Some(&bytes[..length + 3]) } else { None }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    const ROWS: u16 = 4;

    fn shown(before: &str, output: &[u8]) -> String {
        let mut terminal = vt100::Parser::new(ROWS.try_into().unwrap(), 8.try_into().unwrap(), 0);
        terminal.process(before.as_bytes());
        terminal.process(output);
        terminal.screen().state_formatted()
    }

    #[test]
    fn only_the_colours_of_scrolled_lines_are_kept() {
        let log = "1\r\n2\r\n3\r\n4\x1b[31m\r\n5\r\n6\r\n7\r\n8\r\n";
        let kept = without_scrolled_text(log.as_bytes(), 1);
        assert_eq!(*kept, *b"1\r\n2\r\n3\r\x1b[31m\r\n7\r\n8\r\n");
        let with_a_move = format!("{log}\x1b[A");
        let with_a_bell = log.replace('5', "\x07");
        for whole in [with_a_move, with_a_bell] {
            assert_eq!(without_scrolled_text(whole.as_bytes(), 1), whole.as_bytes());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_screen_is_the_same(
            before in select(&["", "old\r\nlines\x1b[H", "\x1b[?1049h", "\x1b[2r", "\x1b]0;title"][..]),
            pieces in prop::collection::vec(select(&[
                "\r\n", "\r\n", "\r\n", "\n", "\r", "\t", "\x08", "a", "a long word", "世", "\u{301}",
                "\x1b[31m", "\x1b[1;44m", "\x1b[m",
            ][..]), 0..300),
        ) {
            let output = pieces.concat().into_bytes();
            let kept = without_scrolled_text(&output, ROWS.into());
            prop_assert_eq!(shown(before, &kept), shown(before, &output));
        }
    }
}
