//! Characters that a model reads and a terminal does not show. Pure.

use crate::text;

fn is_hidden(character: char) -> bool {
    matches!(character,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}'..='\u{1160}' | '\u{17b4}'..='\u{17b5}'
        | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{2029}'
        | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}'
        | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}'
        | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}

/// Without any of them.
pub fn visible(text: &str) -> String {
    text::printable_lines(text).replace(is_hidden, "")
}

/// Like [`visible`], but keeps the single joiners and selectors that emoji and some scripts need.
/// No run of them stays, so they cannot spell anything.
pub fn visible_with_joiners(text: &str) -> String {
    const KEYCAP: char = '\u{20e3}';
    const AS_EMOJI: char = '\u{fe0f}';
    let is_joinable = |it: char| !it.is_ascii() && !it.is_whitespace() && !is_hidden(it);
    let printable = text::printable_lines(text);
    let (mut kept, mut characters) = (String::new(), printable.chars().peekable());
    while let Some(character) = characters.next() {
        let before = kept.chars().next_back().unwrap_or(' ');
        let after = characters.peek().copied().unwrap_or(' ');
        let stays = match character {
            '\u{fe0e}' | AS_EMOJI => is_joinable(before) || after == KEYCAP,
            '\u{200c}' | '\u{200d}' => {
                (is_joinable(before) || before == AS_EMOJI) && is_joinable(after)
            }
            _ => !is_hidden(character),
        };
        if stays {
            kept.push(character);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn emoji_stay_whole_and_nothing_else_that_is_hidden_stays() {
        for whole in ["👩\u{200d}💻", "🏳\u{fe0f}\u{200d}🌈", "1\u{fe0f}\u{20e3}", "ی\u{200c}خ"]
        {
            assert_eq!(visible_with_joiners(whole), whole);
        }
        for (text, wanted) in [
            ("a\u{e0041}\u{200b}\u{200d}b\u{fe0f}\x07\n", "ab\n"),
            ("👩\u{200c}\u{200d}\u{200c}\u{200d}💻\u{e0100}", "👩\u{200d}💻"),
            ("❤\u{fe0f}\u{fe0e}\u{fe0f}\u{200d}", "❤\u{fe0f}"),
        ] {
            assert_eq!(visible_with_joiners(text), wanted);
        }
    }
}
