//! Finds the mutations in a GraphQL document.
//!
//! It refuses all that servers read in different ways, such as block strings and odd line ends.

use std::iter::Peekable;

#[rustfmt::skip]
pub(super) const MUTATIONS: &[&str] = &[
    "createPullRequest", "updatePullRequest", "closePullRequest", "reopenPullRequest",
    "markPullRequestReadyForReview", "convertPullRequestToDraft", "requestReviews",
    "requestReviewsByLogin", "createIssue", "updateIssue", "closeIssue", "reopenIssue",
    "addComment", "updateIssueComment", "addPullRequestReviewThreadReply", "addLabelsToLabelable",
    "removeLabelsFromLabelable", "addAssigneesToAssignable", "removeAssigneesFromAssignable",
    "replaceActorsForAssignable",
];
const MAX_DEPTH: usize = 128;

type Tokens<'a> = Peekable<std::vec::IntoIter<&'a str>>;

/// Every operation counts, whichever of them the request names.
pub fn check(document: &str) -> Result<(), String> {
    let found = mutations(document).ok_or("is not for GraphQL that clause cannot read")?;
    match found.into_iter().find(|name| !MUTATIONS.contains(name)) {
        Some(name) => Err(format!("is not for the mutation {name}")),
        None => Ok(()),
    }
}

fn mutations(document: &str) -> Option<Vec<&str>> {
    let (tokens, mut found) = (&mut tokens(document)?.into_iter().peekable(), Vec::new());
    while let Some(kind) = tokens.next() {
        match kind {
            "{" => {}
            "query" | "fragment" | "mutation" => loop {
                match tokens.next()? {
                    "{" => break,
                    "(" => skip_to(")", tokens)?,
                    word if word == "@" || is_name(word) => {}
                    _ => return None,
                }
            },
            _ => return None,
        }
        if kind == "mutation" { fields(tokens, &mut found) } else { skip_to("}", tokens) }?;
    }
    Some(found)
}

/// Up to the end of a selection. A fragment here could hide a field, so it is not read.
fn fields<'a>(tokens: &mut Tokens<'a>, found: &mut Vec<&'a str>) -> Option<()> {
    loop {
        match tokens.next()? {
            "}" => return Some(()),
            "(" => skip_to(")", tokens)?,
            "{" => skip_to("}", tokens)?,
            "@" => drop(tokens.next_if(|name| is_name(name))?),
            // An alias.
            name if is_name(name) && tokens.next_if_eq(&":").is_some() => {
                found.push(tokens.next_if(|name| is_name(name))?);
            }
            name if is_name(name) => found.push(name),
            _ => return None,
        }
    }
}

fn skip_to(end: &'static str, tokens: &mut Tokens) -> Option<()> {
    let mut ends = vec![end];
    while (1..=MAX_DEPTH).contains(&ends.len()) {
        match tokens.next()? {
            "{" => ends.push("}"),
            "(" => ends.push(")"),
            "[" => ends.push("]"),
            end @ ("}" | ")" | "]") if ends.pop() != Some(end) => return None,
            _ => {}
        }
    }
    ends.is_empty().then_some(())
}

fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

fn tokens(mut rest: &str) -> Option<Vec<&str>> {
    let (mut tokens, is_word) = (Vec::new(), |c: char| c.is_ascii_alphanumeric() || c == '_');
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '"' => string_length(rest)?,
            '#' => rest.find('\n').unwrap_or(rest.len()),
            _ if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            _ if " \t\r\n,!$&().:=@[]{|}+-".contains(first) => 1,
            _ => return None,
        };
        let token;
        (token, rest) = rest.split_at(length);
        match first {
            '#' if token.trim_end_matches('\r').contains(ends_line) => return None,
            '#' | ' ' | '\t' | '\r' | '\n' | ',' => {}
            _ => tokens.push(token),
        }
    }
    Some(tokens)
}

fn string_length(text: &str) -> Option<usize> {
    let mut characters = text.char_indices().skip(1);
    loop {
        match characters.next()? {
            (at, '"') => return Some(at + 1).filter(|end| !text[*end..].starts_with('"')),
            (_, '\\') => match characters.next()?.1 {
                '"' | '\\' | '/' | 'b' | 'f' | 'n' | 'r' | 't' => {}
                // Some servers decode a quote or a backslash before they look for the end.
                'u' => {
                    let digits: String = characters.by_ref().take(4).map(|(_, c)| c).collect();
                    super::hex(digits.as_bytes()).filter(|code| ![0x22, 0x5c].contains(code))?;
                }
                _ => return None,
            },
            (_, other) if ends_line(other) => return None,
            _ => {}
        }
    }
}

/// For some reader.
fn ends_line(character: char) -> bool {
    (character.is_control() && character != '\t') || matches!(character, '\u{2028}' | '\u{2029}')
}
