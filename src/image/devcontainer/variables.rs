//! `${...}` in a dev container's values. The host's variables all count as unset.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::home::project_id;
use crate::protocol::guest::WORKSPACE;

/// Linux takes no longer argument or variable.
const MAX_VALUE_BYTES: usize = 128 << 10;

pub struct Variables<'a> {
    pub project: &'a Path,
    /// `workspaceFolder`, relative to the project.
    pub working: PathBuf,
    /// For `${containerEnv:NAME}`.
    pub container: BTreeMap<String, String>,
    /// All that is not honoured, by name.
    pub skipped: BTreeSet<String>,
}

impl<'a> Variables<'a> {
    pub fn new(project: &'a Path) -> Self {
        Self {
            project,
            working: PathBuf::new(),
            container: BTreeMap::new(),
            skipped: BTreeSet::new(),
        }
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
            if !value.is_null() {
                entries.extend(self.entry(name, &written));
            }
        }
        entries
    }

    /// One of `runArgs`' variables, whose value is expanded.
    pub fn argument(&mut self, assignment: &str) -> Option<(String, String)> {
        let (name, written) = self.parted(assignment)?;
        self.entry(name, written)
    }

    /// One of an env file's, whose value is taken as it is.
    pub fn line(&mut self, assignment: &str) -> Option<(String, String)> {
        let (name, value) = self.parted(assignment)?;
        self.checked(name, value.into())
    }

    fn parted<'t>(&mut self, assignment: &'t str) -> Option<(&'t str, &'t str)> {
        let parts = assignment.split_once('=');
        if parts.is_none() {
            self.skipped.insert(format!("the host's ${assignment}"));
        }
        parts
    }

    fn entry(&mut self, name: &str, written: &str) -> Option<(String, String)> {
        let text = self.expand(written);
        if text.is_empty() && !written.is_empty() {
            return None;
        }
        self.checked(name, text)
    }

    fn checked(&mut self, name: &str, value: String) -> Option<(String, String)> {
        if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
            self.skipped.insert(format!("the variable {name:?}"));
            return None;
        }
        Some((name.into(), value))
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
            ("containerWorkspaceFolder", None) => {
                let folder = Path::new(WORKSPACE).join(&self.working);
                folder.components().as_path().display().to_string()
            }
            ("localWorkspaceFolderBasename", None) => {
                self.project.file_name()?.to_string_lossy().into()
            }
            ("containerWorkspaceFolderBasename", None) => {
                self.project.join(&self.working).file_name()?.to_string_lossy().into()
            }
            ("devcontainerId", None) => project_id(self.project),
            _ => return None,
        })
    }
}
