//! How the panel's pages look.

/// One line of keys, each with what it does.
pub fn keys(choices: &[(&str, &str)]) -> String {
    let choice = |(key, meaning): &(&str, &str)| format!(" \x1b[1;36m{key}\x1b[0m {meaning}");
    choices.iter().map(choice).collect::<Vec<_>>().join("  ")
}

/// As many lines as plain text needs on a screen of this width.
pub fn wrapped(text: &str, columns: usize) -> Vec<String> {
    let (letters, width): (Vec<char>, _) =
        (text.chars().collect(), columns.saturating_sub(1).max(1));
    let (mut rest, mut lines) = (&letters[..], Vec::new());
    while !rest.is_empty() {
        let mut end = rest.len();
        if end > width {
            // It breaks at a space, unless that would leave most of the line empty.
            end = (width / 2..width).rfind(|at| rest[*at] == ' ').map_or(width, |at| at + 1);
        }
        lines.push(format!(" {}", String::from_iter(&rest[..end])));
        rest = &rest[end..];
    }
    lines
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
