//! `${...}` in a dev container's values. The host's variables all count as unset.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value;

use crate::home::project_id;
use crate::protocol::guest::WORKSPACE;

/// Linux takes no longer argument or variable.
const MAX_VALUE_BYTES: usize = 128 << 10;

pub struct Variables<'a> {
    pub project: &'a Path,
    /// For `${containerEnv:NAME}`.
    pub container: BTreeMap<String, String>,
    /// All that is not honoured, by name.
    pub skipped: BTreeSet<String>,
}

impl<'a> Variables<'a> {
    pub fn new(project: &'a Path) -> Self {
        Self { project, container: BTreeMap::new(), skipped: BTreeSet::new() }
    }

    /// What it does not know stays, since a shell may.
    pub fn expand(&mut self, mut text: &str) -> String {
        let mut expanded = String::new();
        while let Some((before, rest)) = text.split_once("${")
            && let Some((inner, after)) = rest.split_once('}')
            && expanded.len() < MAX_VALUE_BYTES
        {
            expanded += before;
            expanded += &self.value(inner).unwrap_or_else(|| format!("${{{inner}}}"));
            text = after;
        }
        expanded + text
    }

    /// An object's names and values. One that would have come from the host is left unset.
    pub fn entries(&mut self, object: &Value) -> Vec<(String, String)> {
        let mut entries = Vec::new();
        for (name, value) in object.as_object().into_iter().flatten() {
            let written = value.as_str().map_or_else(|| value.to_string(), String::from);
            let text = self.expand(&written);
            if name.is_empty() || name.contains(['=', '\0']) || text.contains('\0') {
                self.skipped.insert(format!("the variable {name:?}"));
            } else if !value.is_null() && (written.is_empty() || !text.is_empty()) {
                entries.push((name.clone(), text));
            }
        }
        entries
    }

    fn value(&mut self, inner: &str) -> Option<String> {
        let mut parts = inner.splitn(3, ':');
        let (kind, name, default) = (parts.next()?, parts.next(), parts.next().unwrap_or_default());
        Some(match (kind, name) {
            ("localEnv" | "env", Some(name)) => {
                self.skipped.insert(format!("the host's ${name}"));
                default.into()
            }
            ("containerEnv", Some(name)) => {
                self.container.get(name).map_or(default, String::as_str).into()
            }
            ("localWorkspaceFolder", None) => self.project.display().to_string(),
            // It is the workspace or a link to it, and needs no quoting.
            ("containerWorkspaceFolder", None) => WORKSPACE.into(),
            ("localWorkspaceFolderBasename" | "containerWorkspaceFolderBasename", None) => {
                self.project.file_name()?.to_string_lossy().into()
            }
            ("devcontainerId", None) => project_id(self.project),
            _ => return None,
        })
    }
}
