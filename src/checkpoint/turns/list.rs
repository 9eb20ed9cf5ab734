//! A session's turns, as `diff --turns` and the panel show them.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::Serialize;

use super::log::Author;
use super::timeline::Timeline;
use crate::checkpoint::git::is_git_folder;
use crate::checkpoint::git::repository::same_state;
use crate::checkpoint::git::roles::GitFileRole;
use crate::checkpoint::lines::Texts;
use crate::checkpoint::scope::CheckpointScope;
use crate::checkpoint::store::CheckpointStore;
use crate::checkpoint::tree::Change;
use crate::error::Result;
use crate::text;

/// How long the search for the smallest line counts of all turns may take.
const PATIENCE: Duration = Duration::from_millis(500);

/// The keys are a contract.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ListedTurn {
    pub turn: u32,
    /// Its start. It is empty if no hook reported one.
    pub prompt: String,
    pub started: Timestamp,
    pub files_changed: usize,
    pub lines_added: usize,
    pub lines_removed: usize,
    /// Whether it changed refs, HEAD or what is staged.
    pub git_changed: bool,
    pub interrupted: bool,
    /// A rewind has taken it back.
    pub rewound: bool,
}

impl ListedTurn {
    /// A line to pick for the session's start, and then one for each turn.
    pub fn choices(turns: &[Self]) -> Vec<String> {
        let number = turns.len().to_string().len();
        let size = turns.iter().map(|turn| turn.size().len()).max().unwrap_or(0);
        let line =
            |turn: &Self| format!("{:number$}  {:size$}  {}", turn.turn, turn.size(), turn.title());
        [format!("{:number$}  the session's start", 0)]
            .into_iter()
            .chain(turns.iter().map(line))
            .collect()
    }

    /// Such as `2 files +3 -1, git`.
    pub fn size(&self) -> String {
        let Self { files_changed, lines_added, lines_removed, .. } = self;
        let files = text::count(*files_changed, "file");
        match (files_changed, self.git_changed) {
            (0, false) => "nothing".into(),
            (0, true) => "git".into(),
            (_, false) => format!("{files} +{lines_added} -{lines_removed}"),
            (_, true) => format!("{files} +{lines_added} -{lines_removed}, git"),
        }
    }

    /// The prompt, after what became of the turn.
    pub fn title(&self) -> String {
        let prompt = if self.prompt.is_empty() { "(no prompt)" } else { &self.prompt };
        match (self.rewound, self.interrupted) {
            (true, _) => format!("(rewound) {prompt}"),
            (false, true) => format!("(interrupted) {prompt}"),
            (false, false) => prompt.into(),
        }
    }
}

impl Timeline {
    /// Oldest first.
    pub fn list(
        &self,
        store: &CheckpointStore,
        scope: &CheckpointScope,
        is_running: bool,
    ) -> Result<Vec<ListedTurn>> {
        let (standing, deadline) = (self.leading_to(self.position), Instant::now() + PATIENCE);
        let mut changes = self.changes_by_turn();
        let mut listed = Vec::new();
        for (turn, record) in (1..).zip(&self.turns) {
            let goes_on = is_running && turn as usize == self.turns.len() && !record.has_ended;
            let mut line = ListedTurn {
                turn,
                prompt: record.prompt.text.clone(),
                started: record.prompt.time,
                interrupted: !record.is_complete && !goes_on,
                rewound: standing.binary_search(&turn).is_err(),
                ..ListedTurn::default()
            };
            for change in changes.remove(&turn).unwrap_or_default() {
                if change.is_only_folder() || change.gap().is_some() {
                    continue;
                }
                if let Some(role) = role_in_git(scope, &change.path) {
                    line.git_changed = line.git_changed
                        || (matches!(role, GitFileRole::Ref | GitFileRole::State)
                            && !same_state(store, &change.path, change.before, change.after)?);
                    continue;
                }
                let counts = Texts::load(store, &change)?.map(|texts| texts.count(deadline));
                let (added, removed) = counts.unwrap_or_default();
                line.files_changed += 1;
                line.lines_added += added;
                line.lines_removed += removed;
            }
            listed.push(line);
        }
        Ok(listed)
    }

    /// One change for each path, parents first, though a turn can have several spans.
    pub fn changes_by_turn(&self) -> BTreeMap<u32, Vec<Change>> {
        let mut joined: BTreeMap<(u32, &Path), Change> = BTreeMap::new();
        for span in &self.spans {
            let Author::Turn(turn) = span.by else { continue };
            for change in &span.changes {
                let first = joined.entry((turn, &change.path)).or_insert_with(|| change.clone());
                first.after = change.after;
            }
        }
        let mut by_turn: BTreeMap<u32, Vec<Change>> = BTreeMap::new();
        for ((turn, _), change) in joined {
            if change.before != change.after {
                by_turn.entry(turn).or_default().push(change);
            }
        }
        by_turn
    }
}

/// By names alone, since a look at the whole tree for each turn would be slow.
fn role_in_git(scope: &CheckpointScope, path: &Path) -> Option<GitFileRole> {
    let (top, _) = scope.split(path)?;
    let mut folders = path.ancestors().skip(1).take_while(|folder| folder.starts_with(top));
    let folder = folders
        .find(|folder| is_git_folder(folder, |_| false) || (*folder == top && top != scope.root))?;
    Some(GitFileRole::in_folder(folder, path))
}
