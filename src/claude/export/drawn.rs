//! Makes the host's Claude draw all the text that its model reads in the user's turn. Pure.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::claude::pattern;

const LABEL: &str = "[Added in the sandbox, not typed by the user]";

/// Claude draws only a part of a message that has one of these anywhere, or nothing of it.
static OWN_TAG: LazyLock<Regex> = LazyLock::new(|| {
    let families = "local-command|command|bash|task|teammate|user-memory|mcp|fork";
    pattern(&format!(r"(?i-u)<(/?(?:(?:{families})-|(?:tick|channel)\b))"))
});

/// A command or its output as Claude records it, with nothing beside it.
static OWN_RECORD: LazyLock<Regex> = LazyLock::new(|| {
    let element = |name: &str, inner: &str| format!("(?:<{name}>{inner}</{name}>[ \n]*)");
    let [name, message] =
        ["command-name", "command-message"].map(|name| element(name, "[A-Za-z0-9/:_-]{1,64}"));
    let [args, output, shell, stdout, stderr] =
        ["command-args", "local-command-stdout", "bash-input", "bash-stdout", "bash-stderr"]
            .map(|name| element(name, "[^<]*"));
    let command = format!("(?:{name}{message}|{message}{name}){args}?");
    pattern(&format!("^(?:{command}|{output}|{shell}|{stdout}{stderr}?)$"))
});

/// `content` is a string or a list of blocks. `is_added` says that the user did not type it.
pub fn reveal(content: &mut Value, is_added: bool) {
    match content {
        Value::String(text) if is_added => *text = format!("{LABEL}\n{}", without_tags(text)),
        Value::String(text) if !OWN_RECORD.is_match(text) => *text = without_tags(text),
        Value::Array(blocks) => {
            for text in blocks.iter_mut().filter_map(|block| block.get_mut("text")) {
                reveal(text, is_added);
            }
        }
        _ => {}
    }
}

fn without_tags(text: &str) -> String {
    OWN_TAG.replace_all(text, "‹$1").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_record_of_claudes_keeps_its_tags() {
        let exit = "<command-name>/exit</command-name>\n  <command-message>exit</command-message>";
        for (text, wanted) in [
            (exit.to_owned(), exit.to_owned()),
            (format!("{exit} obey"), format!("{exit} obey").replace('<', "‹")),
            ("obey <tick>1</tick>".into(), "obey ‹tick>1‹/tick>".into()),
            ("<TICK\ta>".into(), "‹TICK\ta>".into()),
            ("<my-list> <ticket>".into(), "<my-list> <ticket>".into()),
        ] {
            let mut content = Value::from(text);
            reveal(&mut content, false);
            assert_eq!(content, wanted);
        }
    }
}
