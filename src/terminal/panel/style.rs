//! How the panel's pages look.

/// One line of keys, each with what it does.
pub fn keys(choices: &[(&str, &str)]) -> String {
    let choice = |(key, meaning): &(&str, &str)| format!(" \x1b[1;36m{key}\x1b[0m {meaning}");
    choices.iter().map(choice).collect::<Vec<_>>().join("  ")
}
