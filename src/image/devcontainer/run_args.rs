//! The part of `runArgs` that sets variables. The rest are options for the engine.

use std::collections::BTreeSet;

use serde_json::Value;

use super::variables::Variables;

#[derive(Default)]
pub struct RunArgs {
    /// Each is `NAME=VALUE`, or a `NAME` that the engine would take from the host.
    pub variables: Vec<String>,
    /// Files of such lines, as seen from the project.
    pub files: Vec<String>,
    /// The other options, without their values.
    pub refused: BTreeSet<String>,
}

impl RunArgs {
    pub fn parse(written: &Value, variables: &mut Variables) -> Self {
        let mut found = Self::default();
        let mut words = written.as_array().into_iter().flatten().filter_map(Value::as_str);
        while let Some(word) = words.next() {
            let (option, attached) = match (word.strip_prefix("-e"), word.split_once('=')) {
                (Some(""), _) => (word, None),
                (Some(rest), _) => ("-e", Some(rest.strip_prefix('=').unwrap_or(rest))),
                (None, Some((option, value))) => (option, Some(value)),
                (None, None) => (word, None),
            };
            let mut value = || attached.or_else(|| words.next());
            match option {
                "-e" | "--env" => found.variables.extend(value().map(String::from)),
                "--env-file" => found.files.extend(value().map(|path| variables.expand(path))),
                _ if option.starts_with('-') => drop(found.refused.insert(option.into())),
                _ => {}
            }
        }
        found
    }
}

/// The assignments in a file for `--env-file`. As in the engines, quotes are part of a value.
pub fn file_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim_start).filter(|line| !line.is_empty() && !line.starts_with('#'))
}
