//! The commands that messages suggest, spelt so that they work from where the user stands.

use std::path::PathBuf;

use crate::text;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Commands {
    /// Set if the current folder would lead to other checkpoints, or to none.
    pub workspace: Option<PathBuf>,
    pub profile: Option<String>,
}

impl Commands {
    pub fn on_workspace(&self, words: &str) -> String {
        spell(words, "-w", self.workspace.as_ref().map(|path| path.to_string_lossy()).as_deref())
    }

    pub fn on_profile(&self, words: &str) -> String {
        spell(words, "-P", self.profile.as_deref())
    }
}

fn spell(words: &str, option: &str, value: Option<&str>) -> String {
    let option = value.map(|value| format!(" {option} {}", shell_words::quote(value)));
    text::printable(&format!("`clause {words}{}`", option.unwrap_or_default()))
}
