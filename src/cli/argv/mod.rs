//! What clap cannot decide: whether a word is a command, a profile or a prompt, and which options
//! are Claude's.

mod as_claude;
mod launch;
#[cfg(test)]
mod tests;

use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, Command};

use self::launch::Words;
use super::launch::ForClaude;
use super::stand_in;
use crate::claude::command_line::{ClaudeOption, Takes};
use crate::error::{Error, Result};
use crate::home::{Home, ProfileName};
use crate::host::Host;

/// What the meaning of a word can depend on.
pub trait Surroundings {
    fn has_profile(&self, name: &str) -> bool;
    fn is_folder(&self, path: &str) -> bool;
}

/// Those of this process. They are read only for a word that is in doubt.
pub struct Here;

impl Surroundings for Here {
    fn has_profile(&self, name: &str) -> bool {
        let exists = |(name, host): (ProfileName, Host)| {
            name.is_default() || Home::locate(&host).profile(&name).exists()
        };
        ProfileName::parse(name).ok().zip(Host::read().ok()).is_some_and(exists)
    }

    fn is_folder(&self, path: &str) -> bool {
        std::path::Path::new(path).is_dir()
    }
}

/// A command line, ready for clap.
pub struct CommandLine {
    pub root: Command,
    pub words: Vec<OsString>,
    pub for_claude: ForClaude,
}

impl CommandLine {
    pub fn read(argv: Vec<OsString>, root: Command, known: &dyn Surroundings) -> Result<Self> {
        if let Some(words) = stand_in::by_name(&argv) {
            return Ok(Self { root, words, for_claude: ForClaude::default() });
        }
        if let Some((mut words, index)) = command_first(argv.clone(), &root) {
            let mut for_claude = ForClaude::default();
            if words[1] == stand_in::COMMAND {
                let own = words[2..=index].iter().map(|word| word.to_string_lossy().into());
                for_claude.again = own.collect();
                // All that came after the word is Claude's.
                words.insert(index + 1, "--".into());
            }
            return Ok(Self { root, words, for_claude });
        }
        let words = Words::read(&argv, &root, known);
        let (words, for_claude) =
            if words.manages() { (argv, ForClaude::default()) } else { words.finish()? };
        // It came after a prompt, or after words for Claude.
        if let Some(command) = words.get(1).and_then(|word| root.find_subcommand(word)) {
            return Err(Error::new(format!("unexpected argument '{command}' found"))
                .hint(format!("a command comes first: `clause {command}`")));
        }
        Ok(Self { root, words, for_claude })
    }

    /// What `clause WORD OTHER` may have meant, if WORD was taken for a profile and OTHER refused.
    pub fn meant(&self, refusal: &clap::Error) -> Option<String> {
        let [_, word, other, ..] = &self.words[..] else { return None };
        let (root, word, other) = (&self.root, word.to_str()?, other.to_str()?);
        let refused = refusal.get(ContextKind::InvalidArg)?.to_string();
        if refusal.kind() != ErrorKind::UnknownArgument
            || refused != other
            || word.starts_with('-')
            || root.find_subcommand(word).is_some()
        {
            return None;
        }
        if root.find_subcommand(other).is_some() {
            return Some(format!(
                "a command takes its profile as an option: `clause {other} -P NAME`"
            ));
        }
        let commands = root.get_subcommands().filter(|command| !command.is_hide_set());
        let alike = crate::text::same_initial(word, commands.map(Command::get_name));
        match crate::text::nearest(word, alike, 0.6) {
            Some(command) => Some(format!("did you mean `clause {command}`?")),
            None => Some("a prompt goes in quotes, and one of a single word after `--`".into()),
        }
    }
}

/// With the first word that is not an option or its value at the front, if it names a command.
/// The number is where that word was.
fn command_first(mut argv: Vec<OsString>, root: &Command) -> Option<(Vec<OsString>, usize)> {
    // The launcher's own options come first, so that `-n` before a command word is `--no`.
    let known: Vec<&Arg> = root
        .get_arguments()
        .chain(root.get_subcommands().flat_map(Command::get_arguments))
        .collect();
    let takes_value = |named: &dyn Fn(&Arg) -> bool| {
        known.iter().find(|arg| named(arg)).map(|arg| arg.get_action().takes_values())
    };
    let (mut index, mut noes) = (1, Vec::new());
    while let Some(word) = argv.get(index).and_then(|word| word.to_str()) {
        let has_value = match (word.strip_prefix("--"), word.strip_prefix('-')) {
            _ if word == "--" || word == as_claude::OPTION => break,
            (Some(long), _) => takes_value(&|arg| {
                arg.get_long() == Some(long)
                    || arg.get_all_aliases().is_some_and(|all| all.contains(&long))
            })
            .unwrap_or_else(|| {
                !word.contains('=')
                    && ClaudeOption::find(word).is_some_and(|option| option.takes != Takes::Nothing)
            }),
            (_, Some(letters)) => {
                if letters == "n" {
                    noes.push(index);
                }
                let first = letters.chars().position(|letter| {
                    takes_value(&|arg| arg.get_short() == Some(letter)).unwrap_or(letter == 'r')
                });
                first.is_some_and(|position| position + 1 == letters.len())
            }
            _ if word != "help" && root.find_subcommand(word).is_none() => break,
            _ => {
                // After some command words it would mean `--name`.
                noes.iter().for_each(|position| argv[*position] = "--no".into());
                argv[1..=index].rotate_right(1);
                return Some((argv, index));
            }
        };
        index += 1 + usize::from(has_value);
    }
    None
}
