//! How the panel's pages look.

/// One line of keys, each with what it does.
pub fn keys(choices: &[(&str, &str)]) -> String {
    let choice = |(key, meaning): &(&str, &str)| format!(" \x1b[1;36m{key}\x1b[0m {meaning}");
    choices.iter().map(choice).collect::<Vec<_>>().join("  ")
}

/// The same on as many lines as a screen of this width needs.
pub fn wrapped_keys(choices: &[(&str, &str)], columns: usize) -> Vec<String> {
    let (mut lines, mut start) = (Vec::new(), 0);
    for end in 1..choices.len() {
        if console::measure_text_width(&keys(&choices[start..=end])) > columns {
            lines.push(keys(&choices[start..end]));
            start = end;
        }
    }
    lines.push(keys(&choices[start..]));
    lines
}

pub fn bar(text: &str, columns: usize) -> String {
    format!("\x1b[1;36m── {text} {}", "─".repeat(columns))
}

/// As many lines as plain text needs on a screen of this width.
pub fn wrapped(text: &str, columns: usize) -> Vec<String> {
    let (letters, width): (Vec<char>, _) =
        (text.chars().collect(), columns.saturating_sub(1).max(1));
    let (mut rest, mut lines) = (&letters[..], Vec::new());
    while !rest.is_empty() {
        let mut used = 0;
        let fitting = rest.iter().take_while(|letter| {
            used += console::measure_text_width(letter.encode_utf8(&mut [0; 4]));
            used <= width
        });
        let mut end = fitting.count().max(1);
        if end < rest.len() {
            // It breaks at a space, unless that would leave most of the line empty.
            end = (end / 2..end).rfind(|at| rest[*at] == ' ').map_or(end, |at| at + 1);
        }
        lines.push(format!(" {}", String::from_iter(&rest[..end])));
        rest = &rest[end..];
    }
    lines
}

/// The same, but a link stays one, so that the terminal can open it from any of its lines.
pub fn wrapped_to_copy(text: &str, columns: usize) -> Vec<String> {
    let is_link = text.starts_with("http") && text.bytes().all(|byte| byte.is_ascii_graphic());
    if !is_link {
        // With a space, an empty line stays.
        return wrapped(&format!("{text} "), columns);
    }
    let piece =
        |bytes| format!("\x1b]8;;{text}\x1b\\{}\x1b]8;;\x1b\\", String::from_utf8_lossy(bytes));
    text.as_bytes().chunks(columns.max(1)).map(piece).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_line_breaks_at_a_late_space_or_else_within_its_word() {
        assert_eq!(
            super::wrapped("one two three a-long-name", 10),
            [" one two ", " three ", " a-long-na", " me"]
        );
    }
}
