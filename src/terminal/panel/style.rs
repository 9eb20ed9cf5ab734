//! How the panel's pages look.

/// One line of keys, each with what it does.
pub fn keys(choices: &[(&str, &str)]) -> String {
    let choice = |(key, meaning): &(&str, &str)| format!(" \x1b[1;36m{key}\x1b[0m {meaning}");
    choices.iter().map(choice).collect::<Vec<_>>().join("  ")
}

/// As many lines as plain text needs on a screen of this width.
pub fn wrapped(text: &str, columns: usize) -> Vec<String> {
    let letters: Vec<char> = text.chars().collect();
    let pieces = letters.chunks(columns.saturating_sub(1).max(1));
    pieces.map(|piece| format!(" {}", String::from_iter(piece))).collect()
}
