//! The commands that clause suggests. Each is a value until it is printed, and is spelt only here.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use crate::text;

/// The profile and the folder that a command names, with `-P` and `-w`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandScope {
    pub profile: Option<String>,
    pub workspace: Option<String>,
}

impl CommandScope {
    pub fn of_profile(name: impl ToString) -> Self {
        Self { profile: Some(name.to_string()), workspace: None }
    }

    /// `words` are what follows `clause`, quoted for a shell.
    pub fn command(&self, words: &str) -> Suggestion {
        Suggestion { words: words.into(), scope: Some(self.clone()) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Suggestion {
    words: String,
    /// It is `None` until the failed command's own is known.
    scope: Option<CommandScope>,
}

impl Suggestion {
    /// For code that does not know which profile and folder the user named.
    pub fn in_same_scope(words: &str) -> Self {
        Self { words: words.into(), scope: None }
    }
}

impl Display for Suggestion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = format!("clause {}", self.words);
        let scope = self.scope.clone().unwrap_or_default();
        for (option, value) in [("-P", scope.profile), ("-w", scope.workspace)] {
            if let Some(value) = value {
                line += &format!(" {option} {}", shell_words::quote(&value));
            }
        }
        formatter.write_str(&text::printable(&line))
    }
}

/// What the user can do about an error.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Hint {
    Text(String),
    Command { before: String, command: Suggestion, after: String },
}

impl Hint {
    /// The command takes the place of the sentence's `{}`.
    pub fn with_command(sentence: &str, command: Suggestion) -> Self {
        let (before, after) = sentence.split_once("{}").unwrap_or((sentence, ""));
        Self::Command { before: before.into(), command, after: after.into() }
    }

    pub(crate) fn settle_scope(&mut self, typed: &CommandScope) {
        if let Self::Command { command, .. } = self {
            command.scope.get_or_insert_with(|| typed.clone());
        }
    }
}

impl Display for Hint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => formatter.write_str(text),
            Self::Command { before, command, after } => {
                write!(formatter, "{before}`{command}`{after}")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Error;

    #[test]
    fn only_a_command_that_would_take_another_profile_is_changed() {
        let error = Error::new("")
            .suggest("{} checks it", Suggestion::in_same_scope("doctor"))
            .suggest("run {}", CommandScope::of_profile("a b").command("login"))
            .hint("`clause ps`");
        let rest = "run `clause login -P 'a b'`; `clause ps`";
        let hints = |typed| error.clone().in_scope(&typed).spelt_hints().join("; ");
        assert_eq!(hints(CommandScope::default()), format!("`clause doctor` checks it; {rest}"));
        let work = CommandScope::of_profile("work");
        assert_eq!(hints(work), format!("`clause doctor -P work` checks it; {rest}"));
    }
}
