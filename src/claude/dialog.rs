//! Reads a question off Claude's screen, where no hook reports it.

use crate::text;

const MAX_CHARS: usize = 200;

/// Claude draws a dialog below a rule. Without one, the whole screen counts.
pub fn text(lines: &[String]) -> Option<String> {
    let is_rule = |line: &String| line.trim_start().starts_with("───");
    let below = lines.split(is_rule).rfind(|part| !part.is_empty())?;
    Some(text::one_line(&below.join(" "), MAX_CHARS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_question_is_what_follows_the_last_rule() {
        let read = |screen: &str| text(&Vec::from_iter(screen.lines().map(String::from)));
        assert_eq!(
            read("❯ go\n─────\n New MCP server: x\n  Use it").unwrap(),
            "New MCP server: x Use it"
        );
        assert_eq!(read("Sign in\n─────").unwrap(), "Sign in");
        assert_eq!(read(""), None);
    }
}
