//! Reads the words after `--as-claude`, as Claude itself would. None is refused: Claude has its own
//! messages, and may be newer than clause.

use crate::claude::command_line::{COMMANDS, ClaudeOption, Takes, TypedForClaude};

pub const OPTION: &str = "--as-claude";

/// Also gives the folders that `--add-dir` names, which the launch must mount.
pub fn read(words: &[String]) -> (TypedForClaude, Vec<String>) {
    let (mut typed, mut folders) = (TypedForClaude::default(), Vec::new());
    let (mut rest, mut may_be_value) = (words.to_vec(), false);
    while let Some(word) = rest.first().cloned() {
        if let Some(parted) = part_letters(&word) {
            rest.splice(..1, parted);
            continue;
        }
        let option = ClaudeOption::find(&word);
        let length = match option {
            Some(option) if !word.contains('=') => 1 + option.values(&rest[1..]),
            _ if word == "--" => rest.len(),
            _ => 1,
        };
        let is_first_plain = !word.starts_with('-') && typed.prompt.is_none() && !may_be_value;
        if is_first_plain && COMMANDS.contains(&word.as_str()) {
            typed.command = rest;
            break;
        }
        let group = Vec::from_iter(rest.drain(..length));
        if let Some(folder) = word.strip_prefix("--add-dir=") {
            folders.push(folder.into());
        } else if word == "--add-dir" && group.len() > 1 {
            folders.extend_from_slice(&group[1..]);
        } else if is_first_plain {
            typed.prompt = Some(word.clone());
        } else {
            typed.options.extend(group);
        }
        // The word after an option that clause does not know has to stay beside it.
        may_be_value = option.is_none() && word.starts_with('-') && !word.contains('=');
    }
    (typed, folders)
}

/// `-cp` as `-c` and `-p`, and `-rID` as `--resume=ID`.
fn part_letters(word: &str) -> Option<Vec<String>> {
    let (first, rest) = word.split_at_checked(2)?;
    if rest.is_empty() || !first.starts_with('-') {
        return None;
    }
    let option = ClaudeOption::find(first)?;
    Some(match option.takes {
        Takes::Nothing => vec![first.into(), format!("-{rest}")],
        _ => vec![format!("{}={rest}", option.name)],
    })
}
