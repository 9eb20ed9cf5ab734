//! Text on its way in from files and out to a terminal.

/// Decodes a file as its editor saved it: any byte-order mark, any line ending.
pub fn decode(bytes: &[u8]) -> String {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    text.replace(if text.contains('\n') { "\r\n" } else { "\r" }, "\n")
}

/// One line of text that a container may have written, made safe for a terminal.
pub fn printable(text: &str) -> String {
    text.chars().filter(|character| !steers_terminal(*character)).collect()
}

/// The start of a text, as one printable line of at most `limit` characters.
pub fn one_line(text: &str, limit: usize) -> String {
    let line = printable(&Vec::from_iter(text.split_whitespace()).join(" "));
    if line.chars().count() <= limit {
        return line;
    }
    line.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// Like [`printable`], but keeps newlines and tabs.
pub fn printable_lines(text: &str) -> String {
    let kept = |character: &char| matches!(character, '\n' | '\t') || !steers_terminal(*character);
    text.chars().filter(kept).collect()
}

/// Control characters, and the marks that reorder text on screen.
fn steers_terminal(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// With the middle of each line left out, where it is over `limit` bytes.
pub fn shortened(text: &str, limit: usize) -> String {
    let shorten = |line: &str| {
        if line.len() <= limit {
            return line.to_owned();
        }
        let boundary = |from| (from..).find(|at| line.is_char_boundary(*at)).unwrap_or_default();
        format!("{}…{}", &line[..boundary(limit / 2)], &line[boundary(line.len() - limit / 2)..])
    };
    text.split('\n').map(shorten).collect::<Vec<_>>().join("\n")
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a, b, c", or the first few of a long list and how many more it has.
pub fn some_of(items: impl IntoIterator<Item = impl ToString>) -> String {
    const SHOWN: usize = 6;
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    match items.len().checked_sub(SHOWN).filter(|more| *more > 1) {
        Some(more) => format!("{} and {more} more", items[..SHOWN].join(", ")),
        None => items.join(", "),
    }
}

/// The candidate most like a mistyped word, if its likeness (0 to 1) reaches `threshold`.
pub fn nearest<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
    threshold: f64,
) -> Option<&'a str> {
    // The comparison's time and memory grow with the word.
    let word = &shortened(word, 256);
    (candidates.into_iter())
        .map(|candidate| (strsim::normalized_damerau_levenshtein(word, candidate), candidate))
        .filter(|(likeness, _)| *likeness >= threshold)
        .max_by(|left, right| left.0.total_cmp(&right.0))
        .map(|(_, candidate)| candidate)
}

/// The commands that `word` may be a slip for. The profile `work` is none for `cowork`.
pub fn same_initial<'a>(
    word: &str,
    commands: impl Iterator<Item = &'a str>,
) -> impl Iterator<Item = &'a str> {
    commands.filter(|name| name.get(..1) == word.get(..1))
}

/// The last `limit` bytes of a program's output, ready to print.
pub fn tail(output: &[u8], limit: usize) -> String {
    let kept = &output[output.len().saturating_sub(limit)..];
    printable_lines(console::strip_ansi_codes(&String::from_utf8_lossy(kept)).trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_and_line_endings_read_as_the_clean_file() {
        assert_eq!(decode(b"a\rb"), "a\nb");
        assert_eq!(decode(b"\xef\xbb\xbfa\r\nb"), "a\nb");
        assert_eq!(decode(b"\xff\xfea\0\r\0\n\0b\0"), "a\nb");
    }

    #[test]
    fn quoted_output_loses_its_colours_whole() {
        // Docker's builder colours each piece of standard error, however it was cut.
        let line = b"\x1b[91mE:\x1b[0m\x1b[91m \x1b[0m\x1b[91mno package a\x1b[0m\x1b[91m";
        assert_eq!(tail(line, 400), "E: no package a");
    }

    #[test]
    fn a_long_line_keeps_its_ends_and_whole_characters() {
        assert_eq!(shortened("abcd\n0123456789\n", 4), "abcd\n01…89\n");
        assert_eq!(shortened("ééééé", 6), "éé…é");
    }

    #[test]
    fn escapes_and_reordering_marks_are_dropped() {
        assert_eq!(printable("a\x1b[2J\u{9b}\u{202e}\nb"), "a[2Jb");
        assert_eq!(printable_lines("a\r\n\tb\x07"), "a\n\tb");
    }
}
