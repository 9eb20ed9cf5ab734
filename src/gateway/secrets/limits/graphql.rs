//! Finds the mutations in a GraphQL document.
//!
//! It refuses all that servers read in different ways, such as block strings and odd line ends.

use std::iter::Peekable;

use serde_json::Value;

#[rustfmt::skip]
const MUTATIONS: &[&str] = &[
    "createPullRequest", "updatePullRequest", "closePullRequest", "reopenPullRequest",
    "markPullRequestReadyForReview", "convertPullRequestToDraft", "requestReviews",
    "requestReviewsByLogin", "createIssue", "updateIssue", "closeIssue", "reopenIssue",
    "addComment", "updateIssueComment", "addPullRequestReviewThreadReply", "addLabelsToLabelable",
    "removeLabelsFromLabelable", "addAssigneesToAssignable", "removeAssigneesFromAssignable",
    "replaceActorsForAssignable", "updateIssueIssueType", "addSubIssue", "removeSubIssue",
    "addBlockedBy", "removeBlockedBy",
];
/// This mutation can approve a pull request, so its input is checked too.
const REVIEW: &str = "addPullRequestReview";
pub(super) const NO_COMMENT: &str = "is not for a review whose event is not COMMENT";
const MAX_DEPTH: usize = 128;
/// This token stands for the rest of a text that cannot be read. No rule accepts it, so the
/// document is refused.
const UNREADABLE: &str = "?";

/// A field at the top of a mutation.
struct Mutation<'a> {
    name: &'a str,
    /// The variable's name, if its arguments are just `(input: $NAME)`.
    input: Option<&'a str>,
}

/// Every operation counts, whichever of them the request names.
pub fn check(document: &str, variables: &Value) -> Result<(), String> {
    let mut refusal = None;
    let mut judge = |Mutation { name, input }| match name {
        _ if refusal.is_some() || MUTATIONS.contains(&name) => {}
        REVIEW if input.is_some_and(|input| variables[input]["event"] == "COMMENT") => {}
        REVIEW => refusal = Some(format!("{NO_COMMENT}, given in a variable for its whole input")),
        _ => refusal = Some(format!("is not for the mutation {name}")),
    };
    mutations(document, &mut judge).ok_or("is not for GraphQL that clause cannot read")?;
    refusal.map_or(Ok(()), Err)
}

fn mutations<'a>(document: &'a str, found: &mut impl FnMut(Mutation<'a>)) -> Option<()> {
    let tokens = &mut Tokens(document).peekable();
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
        match kind {
            "mutation" => fields(tokens, found)?,
            _ => skip_to("}", tokens)?,
        }
    }
    Some(())
}

/// Reads up to the end of a selection. A fragment here could hide a field, so it is refused.
fn fields<'a>(
    tokens: &mut Peekable<Tokens<'a>>,
    found: &mut impl FnMut(Mutation<'a>),
) -> Option<()> {
    loop {
        match tokens.next()? {
            "}" => return Some(()),
            "(" => skip_to(")", tokens)?,
            "{" => skip_to("}", tokens)?,
            "@" => drop(tokens.next_if(|name| is_name(name))?),
            mut name if is_name(name) => {
                let was_alias = tokens.next_if_eq(&":").is_some();
                if was_alias {
                    name = tokens.next_if(|name| is_name(name))?;
                }
                let input = match tokens.clone().take(6).collect::<Vec<_>>()[..] {
                    ["(", "input", ":", "$", variable, ")"] => Some(variable),
                    _ => None,
                };
                found(Mutation { name, input });
            }
            _ => return None,
        }
    }
}

fn skip_to(end: &'static str, tokens: &mut Peekable<Tokens>) -> Option<()> {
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

/// The rest of a document. No list of tokens is made, since that would take 16 times its size.
#[derive(Clone)]
struct Tokens<'a>(&'a str);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        loop {
            let first = self.0.chars().next()?;
            let Some(length) = token_length(first, self.0) else {
                self.0 = "";
                return Some(UNREADABLE);
            };
            let token;
            (token, self.0) = self.0.split_at(length);
            if !"# \t\r\n,".contains(first) {
                return Some(token);
            }
        }
    }
}

fn token_length(first: char, text: &str) -> Option<usize> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    match first {
        '"' => string_length(text),
        '#' => {
            let comment = text.split('\n').next()?;
            (!comment.trim_end_matches('\r').contains(ends_line)).then_some(comment.len())
        }
        _ if is_word(first) => Some(text.find(|c| !is_word(c)).unwrap_or(text.len())),
        _ => " \t\r\n,!$&().:=@[]{|}+-".contains(first).then_some(1),
    }
}

fn string_length(text: &str) -> Option<usize> {
    let mut characters = text.char_indices().skip(1);
    loop {
        match characters.next()? {
            // Another quote straight after it may open a block string.
            (at, '"') if text[at + 1..].starts_with('"') => return None,
            (at, '"') => return Some(at + 1),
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

/// Servers disagree on which characters end a line, so all of these count.
fn ends_line(character: char) -> bool {
    (character.is_control() && character != '\t') || matches!(character, '\u{2028}' | '\u{2029}')
}
