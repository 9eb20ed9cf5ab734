//! Lets options come before a command word as well as after it.

use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, Command};

/// Moves the first word that is not an option or its value to the front, if it names a command.
pub fn command_first(mut argv: Vec<OsString>, root: &Command) -> Vec<OsString> {
    // The launcher's own options come first, so that `-n` before a command word is `--no`.
    let known: Vec<&Arg> = root
        .get_arguments()
        .chain(root.get_subcommands().flat_map(Command::get_arguments))
        .collect();
    let takes_value = |named: &dyn Fn(&Arg) -> bool| {
        known.iter().find(|arg| named(arg)).is_some_and(|arg| arg.get_action().takes_values())
    };
    let (mut index, mut noes) = (1, Vec::new());
    while let Some(word) = argv.get(index).and_then(|word| word.to_str()) {
        let has_value = match (word.strip_prefix("--"), word.strip_prefix('-')) {
            (Some(""), _) => break,
            (Some(long), _) => takes_value(&|arg| {
                arg.get_long() == Some(long)
                    || arg.get_all_aliases().is_some_and(|all| all.contains(&long))
            }),
            (_, Some(letters)) => {
                noes.extend((letters == "n").then_some(index));
                let first = letters
                    .chars()
                    .position(|letter| takes_value(&|arg| arg.get_short() == Some(letter)));
                first.is_some_and(|position| position + 1 == letters.len())
            }
            _ => {
                if root.find_subcommand(word).is_some() {
                    // After some command words it would mean `--name`.
                    noes.iter().for_each(|position| argv[*position] = "--no".into());
                    argv[1..=index].rotate_right(1);
                }
                break;
            }
        };
        index += 1 + usize::from(has_value);
    }
    argv
}

/// What `clause WORD OTHER` may have meant, if WORD was taken for a profile and OTHER refused.
pub fn meant(argv: &[OsString], root: &Command, refusal: &clap::Error) -> Option<String> {
    let [_, word, other, ..] = argv else { return None };
    let (word, other) = (word.to_str()?, other.to_str()?);
    let refused = refusal.get(ContextKind::InvalidArg)?.to_string();
    if refusal.kind() != ErrorKind::UnknownArgument
        || refused != other
        || word.starts_with('-')
        || root.find_subcommand(word).is_some()
    {
        return None;
    }
    if root.find_subcommand(other).is_some() {
        return Some(format!("a command takes its profile as an option: `clause {other} -P NAME`"));
    }
    let commands = root.get_subcommands().filter(|command| !command.is_hide_set());
    // So that the profile `work` is no slip for `cowork`.
    let alike = commands.map(Command::get_name).filter(|name| name.get(..1) == word.get(..1));
    match crate::text::nearest(word, alike, 0.6) {
        Some(command) => Some(format!("did you mean `clause {command}`?")),
        None => Some("Claude's own arguments and its prompt go after `--`".into()),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn a_command_word_moves_unless_it_is_a_value() {
        let moved = |line: &str| {
            let argv = line.split(' ').map(Into::into).collect();
            command_first(argv, &super::super::Cli::command())
                .join(" ".as_ref())
                .into_string()
                .unwrap()
        };
        assert_eq!(moved("clause -P work --json status"), "clause status -P work --json");
        assert_eq!(moved("clause -yPwork undo 3"), "clause undo -yPwork 3");
        assert_eq!(moved("clause -n run -n name task"), "clause run --no -n name task");
        for line in
            ["clause -P status", "clause -ya status", "clause -- status", "clause work status"]
        {
            assert_eq!(moved(line), line);
        }
    }
}
