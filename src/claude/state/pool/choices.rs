//! What the user chose for a project, as `.claude.json` keeps it.

use serde_json::{Map, Value};

use super::{Heir, PROJECTS, Transfer, path_for};
use crate::claude::state::MAX_BYTES;
use crate::claude_names::STATE_FILE;
use crate::error::Result;
use crate::files::Untrusted;
use crate::json::{self, Selection};

/// Claude has an entry for each repository that a session started in.
const MAX_FOLDERS: usize = 1000;

/// The entries of the pool and of the project in `.claude.json`, whose rest may be large.
#[derive(Default)]
pub struct Choices {
    text: Vec<u8>,
    /// Each path in the pool, and the project's own for it.
    paths: Vec<(String, String)>,
    pub config: Value,
}

impl Choices {
    pub fn read(state: &Untrusted, heir: &Heir) -> Result<Self> {
        let text = state.read(STATE_FILE, MAX_BYTES)?.unwrap_or_default();
        // No entry has a member with an empty name, so this stores only the paths.
        let Ok(outline) = json::parse_parts(&text, &[&[PROJECTS, json::ANY, ""]]) else {
            return Ok(Self::default());
        };
        let all = outline[PROJECTS].as_object().into_iter().flat_map(Map::keys);
        let pooled = all.filter_map(|path| Some((path.clone(), path_for(heir, path)?)));
        let paths: Vec<_> = pooled.take(MAX_FOLDERS).collect();
        let config = entries(&paths).parse(&text)?;
        Ok(Self { text, paths, config })
    }

    pub fn transfer(mut self, state: &Untrusted, how: Transfer) -> Result<()> {
        if self.paths.is_empty() {
            return Ok(());
        }
        let Some(projects) = self.config[PROJECTS].as_object_mut() else { return Ok(()) };
        for (pooled, own) in &self.paths {
            let entry = match how {
                Transfer::Move => projects.remove(pooled),
                Transfer::Copy => projects.get(pooled).cloned(),
            };
            add_missing(projects.entry(own).or_insert(Value::Null), entry.unwrap_or_default(), 0);
        }
        let text = entries(&self.paths).replace(&self.text, &self.config)?;
        state.write(STATE_FILE, text.as_bytes(), 0o600)
    }
}

fn entries(paths: &[(String, String)]) -> Selection {
    let all = paths.iter().flat_map(|(pooled, own)| [pooled, own]);
    Selection(all.map(|path| vec![PROJECTS.into(), path.clone()]).collect())
}

/// A server that both have is kept whole, as the project has it.
fn add_missing(own: &mut Value, pooled: Value, depth: usize) {
    match (own, pooled) {
        (Value::Object(own), Value::Object(pooled)) if depth < 2 => {
            for (name, value) in pooled {
                add_missing(own.entry(name).or_insert(Value::Null), value, depth + 1);
            }
        }
        (Value::Array(own), Value::Array(pooled)) => {
            let known: std::collections::HashSet<_> = own.iter().map(Value::to_string).collect();
            own.extend(pooled.into_iter().filter(|item| !known.contains(&item.to_string())));
        }
        // Claude writes `false` for each question that it has not yet asked.
        (own @ (Value::Null | Value::Bool(false)), pooled) => *own = pooled,
        _ => {}
    }
}
