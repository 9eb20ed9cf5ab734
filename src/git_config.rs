//! The syntax of git-config(1). Includes are listed, not followed.

use std::ops::Range;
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

    /// Whether its value names another file of settings, under whatever condition.
    pub fn is_include(&self) -> bool {
        self.key == "include.path"
            || (self.key.starts_with("includeif.") && self.key.ends_with(".path"))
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

struct ConfigChars<'a>(Chars<'a>);

impl ConfigChars<'_> {
    fn next(&mut self) -> Option<char> {
        self.0.next()
    }

    fn next_if(&mut self, wanted: impl Fn(&char) -> bool) -> Option<char> {
        self.0.clone().next().filter(wanted)?;
        self.0.next()
    }

    fn next_if_eq(&mut self, wanted: &char) -> Option<char> {
        self.next_if(|next| next == wanted)
    }
}

/// `None` if git would refuse the file, or if it is out of all proportion: each key repeats the
/// name of its section.
pub fn parse(text: &str) -> Option<Vec<Setting>> {
    Some(parse_pieces(text)?.into_iter().filter_map(|piece| piece.setting).collect())
}

/// The file without the settings that `removed` picks, and with `added` at its end. All else stays
/// as it was written, but for the heading of a section that has lost all of its settings.
pub fn edit(text: &str, removed: impl Fn(&Setting) -> bool, added: &[Setting]) -> Option<String> {
    let pieces = parse_pieces(text)?;
    let goes = |piece: &ConfigPiece| piece.setting.as_ref().is_some_and(&removed);
    let (mut edited, mut done) = (String::new(), 0);
    for section in pieces.chunk_by(|_, next| next.setting.is_some()) {
        let is_emptied = section.len() > 1 && section[1..].iter().all(goes);
        for piece in section {
            if !(goes(piece) || (is_emptied && piece.setting.is_none())) {
                continue;
            }
            edited += text[done..piece.place.start].trim_end_matches([' ', '\t']);
            done = piece.place.end;
            if piece.setting.is_none() && text[done..].starts_with('\n') {
                done += 1;
            }
            // A setting may stand on the line of its heading, which then needs the line's end.
            if !edited.is_empty() && !edited.ends_with('\n') {
                edited.push('\n');
            }
        }
    }
    edited += &text[done..];
    if !added.is_empty() && !edited.is_empty() && !edited.ends_with('\n') {
        edited.push('\n');
    }
    Some(edited + &write(added))
}

/// A setting with the rest of its line, or else a section's heading.
struct ConfigPiece {
    setting: Option<Setting>,
    place: Range<usize>,
}

fn parse_pieces(text: &str) -> Option<Vec<ConfigPiece>> {
    // Git would end a key or a value there, and so read other settings than these.
    if text.contains('\0') {
        return None;
    }
    let input = &mut ConfigChars(text.chars());
    let (mut section, mut pieces) = (String::new(), Vec::new());
    let mut memory = Allowance::for_input(text.len());
    let position = |input: &ConfigChars| text.len() - input.0.as_str().len();
    while let Some(next) = input.next() {
        let start = position(input) - next.len_utf8();
        match next {
            ' ' | '\t' | '\r' | '\n' => {}
            '#' | ';' => skip_line(input),
            '[' => {
                section = parse_section(input)?;
                memory.spend(SETTING_BYTES)?;
                pieces.push(ConfigPiece { setting: None, place: start..position(input) });
            }
            first if first.is_ascii_alphabetic() => {
                let name = format!("{first}{}", parse_word(input, "-")).to_ascii_lowercase();
                skip_blanks(input);
                let value = match input.next() {
                    None | Some('\n') => "true".to_owned(),
                    Some('=') => parse_value(input)?,
                    Some(_) => return None,
                };
                memory.spend(SETTING_BYTES + section.len() + name.len() + value.len())?;
                let setting = Some(Setting { key: format!("{section}.{name}"), value });
                pieces.push(ConfigPiece { setting, place: start..position(input) });
            }
            _ => return None,
        }
    }
    Some(pieces)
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
    fn an_edit_keeps_comments_and_can_be_taken_back() {
        let text = "# mine\n[a] b = 1 ; why\n\tc = 2\n[d \"e\"]\n\tf = 3 \\\n 4\n";
        let without = |key: &str| edit(text, |setting| setting.key == key, &[]).unwrap();
        assert_eq!(without("a.b"), "# mine\n[a]\n\tc = 2\n[d \"e\"]\n\tf = 3 \\\n 4\n");
        assert_eq!(without("d.e.f"), "# mine\n[a] b = 1 ; why\n\tc = 2\n");
        let added = Setting::new("a.g", "\"\n[core]");
        let longer = edit(text, |_| false, std::slice::from_ref(&added)).unwrap();
        assert_eq!(parse(&longer).unwrap().last(), Some(&added));
        assert_eq!(edit(&longer, |setting| *setting == added, &[]).unwrap(), text);
    }

    #[test]
    fn a_long_file_is_read_unless_it_would_take_many_times_its_size() {
        let branch = |n| format!("[branch \"b{n}\"]\nremote = origin\nmerge = refs/heads/b{n}\n");
        assert_eq!(parse(&String::from_iter((0..50_000).map(branch))).unwrap().len(), 100_000);
        assert_eq!(parse(&format!("[a \"{}\"]{}", "b".repeat(50_000), "c\n".repeat(50_000))), None);
    }
}
