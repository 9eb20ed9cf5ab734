//! Splits a GraphQL document into tokens.
//!
//! It refuses all that servers read in different ways, such as block strings and odd line ends.

/// This token stands for the rest of a text that cannot be read. No rule accepts it, so the
/// document is refused.
const UNREADABLE: &str = "?";

/// The rest of a document. No list of tokens is made, since that would take 16 times its size.
pub struct Tokens<'a>(pub &'a str);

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
        '.' => text.starts_with("...").then_some(3),
        _ if is_word(first) => Some(text.find(|c| !is_word(c)).unwrap_or(text.len())),
        _ => " \t\r\n,!$():=[]{}".contains(first).then_some(1),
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
                    let code = u16::from_str_radix(&digits, 16).ok()?;
                    if digits.starts_with('+') || [0x22, 0x5c].contains(&code) {
                        return None;
                    }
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
