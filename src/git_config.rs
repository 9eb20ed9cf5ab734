//! The syntax of git-config(1). Includes are listed, not followed.

use std::iter::Peekable;
use std::str::Chars;

use crate::files::Allowance;

/// What a setting takes in memory beside its text.
const SETTING_BYTES: usize = 160;

/// The section and the name are in lower case.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    /// `section.name` or `section.subsection.name`.
    pub key: String,
    pub value: String,
}

impl Setting {
    pub fn new(key: &str, value: impl Into<String>) -> Self {
        Self { key: key.into(), value: value.into() }
    }
}

/// A file that git reads as exactly these settings.
pub fn write(settings: &[Setting]) -> String {
    let quoted = |text: &str| {
        format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
    };
    let (mut text, mut open) = (String::new(), None);
    for Setting { key, value } in settings {
        let Some((group, name)) = key.rsplit_once('.') else { continue };
        if open.replace(group) != Some(group) {
            text += &match group.split_once('.') {
                Some((section, subsection)) => format!("[{section} {}]\n", quoted(subsection)),
                None => format!("[{group}]\n"),
            };
        }
        text += &format!("\t{name} = {}\n", quoted(value));
    }
    text
}

type ConfigChars<'a> = Peekable<Chars<'a>>;

/// `None` if git would refuse the file, or if it is out of all proportion: each key repeats the
/// name of its section.
pub fn parse(text: &str) -> Option<Vec<Setting>> {
    let input = &mut text.chars().peekable();
    let (mut section, mut settings) = (String::new(), Vec::new());
    let mut memory = Allowance::for_input(text.len());
    while let Some(next) = input.next() {
        match next {
            ' ' | '\t' | '\r' | '\n' => {}
            '#' | ';' => skip_line(input),
            '[' => section = parse_section(input)?,
            first if first.is_ascii_alphabetic() => {
                let name = format!("{first}{}", parse_word(input, "-")).to_ascii_lowercase();
                skip_blanks(input);
                let value = match input.next() {
                    None | Some('\n') => "true".to_owned(),
                    Some('=') => parse_value(input)?,
                    Some(_) => return None,
                };
                memory.spend(SETTING_BYTES + section.len() + name.len() + value.len())?;
                settings.push(Setting { key: format!("{section}.{name}"), value });
            }
            _ => return None,
        }
    }
    Some(settings)
}

fn parse_section(input: &mut ConfigChars) -> Option<String> {
    let mut section = parse_word(input, "-.").to_ascii_lowercase();
    skip_blanks(input);
    if input.next_if_eq(&'"').is_some() {
        section.push('.');
        loop {
            match input.next()? {
                '"' => break,
                '\n' => return None,
                '\\' => section.push(input.next()?),
                other => section.push(other),
            }
        }
    }
    input.next_if_eq(&']').map(|_| section)
}

fn parse_value(input: &mut ConfigChars) -> Option<String> {
    let (mut value, mut quoted) = (String::new(), false);
    // Blanks at the end do not count unless they are quoted.
    let mut kept = 0;
    loop {
        match input.next().unwrap_or('\n') {
            '\n' if quoted => return None,
            '\n' => break,
            '#' | ';' if !quoted => break skip_line(input),
            blank @ (' ' | '\t' | '\r') if !quoted => {
                if !value.is_empty() {
                    value.push(blank);
                }
                continue;
            }
            '"' => quoted = !quoted,
            '\\' => match input.next().unwrap_or('\n') {
                '\n' => {}
                'n' => value.push('\n'),
                't' => value.push('\t'),
                'b' => value.push('\u{8}'),
                literal @ ('\\' | '"') => value.push(literal),
                _ => return None,
            },
            other => value.push(other),
        }
        kept = value.len();
    }
    value.truncate(kept);
    Some(value)
}

fn parse_word(input: &mut ConfigChars, marks: &str) -> String {
    std::iter::from_fn(|| {
        input.next_if(|next| next.is_ascii_alphanumeric() || marks.contains(*next))
    })
    .collect()
}

fn skip_blanks(input: &mut ConfigChars) {
    while input.next_if(|next| matches!(next, ' ' | '\t' | '\r')).is_some() {}
}

fn skip_line(input: &mut ConfigChars) {
    while input.next().is_some_and(|next| next != '\n') {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_file_is_read_unless_it_would_take_many_times_its_size() {
        let branch = |n| format!("[branch \"b{n}\"]\nremote = origin\nmerge = refs/heads/b{n}\n");
        assert_eq!(parse(&String::from_iter((0..50_000).map(branch))).unwrap().len(), 100_000);
        assert_eq!(parse(&format!("[a \"{}\"]{}", "b".repeat(50_000), "c\n".repeat(50_000))), None);
    }
}
