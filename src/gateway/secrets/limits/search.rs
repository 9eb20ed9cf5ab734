//! Finds the repositories that a query of GitHub's search is confined to.

use percent_encoding::percent_decode_str;

/// Each of these adds an account's repositories to those that are named. The older search may
/// read `@name` as `user:name`.
const WIDENING: [&str; 5] = ["org:", "user:", "owner:", "enterprise:", "@"];

/// What a URL's query searches for. Returns `None` if a server could read it in another way.
pub fn text_in(query: &str) -> Option<String> {
    let mut searched = None;
    for pair in query.split('&') {
        let (name, value) = pair.split_once('=')?;
        // A server may read `%71`, `q[]` or what follows a semicolon as another `q`.
        if !name.bytes().all(|c| c.is_ascii_lowercase() || c == b'_') || value.contains(';') {
            return None;
        }
        if name == "q" && searched.replace(value).is_some() {
            return None;
        }
    }
    let text = searched?.replace('+', " ");
    Some(percent_decode_str(&text).decode_utf8().ok()?.into())
}

/// Returns `None` if the search could reach a repository that it does not name.
pub fn repositories(text: &str) -> Option<Vec<String>> {
    let words = words(text)?;
    let grouped = grouped_words(text);
    let names_repository = |word: &String| word.starts_with("repo:");
    for (index, word) in words.iter().enumerate() {
        let widens = match word.as_str() {
            "OR" | "NOT" if index + 1 < grouped => false,
            // gh joins several repositories in this way.
            "OR" => {
                !words[..index].last().is_some_and(names_repository)
                    || !words.get(index + 1).is_some_and(names_repository)
            }
            "NOT" | "-" => true,
            _ => WIDENING.iter().any(|qualifier| word.to_lowercase().starts_with(qualifier)),
        };
        let hides_repository = word.to_lowercase().contains("repo:") && !names_repository(word);
        if widens || hides_repository {
            return None;
        }
    }
    let names = words.iter().filter_map(|word| word.strip_prefix("repo:"));
    let names: Vec<_> = names.map(String::from).collect();
    (!names.is_empty()).then_some(names)
}

/// gh puts the user's own words first, as in `( a OR b ) repo:me/app`, where an operator cannot undo
/// what follows. Returns how many words such a group has.
fn grouped_words(text: &str) -> usize {
    let Some((group, _)) = text.strip_prefix("( ").and_then(|rest| rest.split_once(" ) ")) else {
        return 0;
    };
    if group.contains(['(', ')', '\\']) || group.to_lowercase().contains("repo:") {
        return 0;
    }
    words(group).map_or(0, |words| words.len())
}

/// Returns `None` where servers may part the words differently. A quoted phrase becomes a single
/// quotation mark.
fn words(text: &str) -> Option<Vec<String>> {
    let parts: Vec<_> = text.split('"').collect();
    if text.contains("\\\"") || parts.len() % 2 == 0 {
        return None;
    }
    let unquoted = parts.into_iter().step_by(2).collect::<Vec<_>>().join("\"");
    let words = unquoted.split(' ').map(|word| word.trim_matches(['(', ')']));
    let words: Vec<String> = words.filter(|word| !word.is_empty()).map(String::from).collect();
    let is_unclear = |c: char| c.is_whitespace() || c == '(' || c == ')';
    (!words.iter().any(|word| word.contains(is_unclear))).then_some(words)
}
