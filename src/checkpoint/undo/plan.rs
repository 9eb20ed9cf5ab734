//! An undo as the user sees it before agreeing.

use std::collections::BTreeSet;
use std::path::PathBuf;

use console::Style;

use super::steps::{Left, Step};
use crate::checkpoint::paths;
use crate::checkpoint::receipt::shorten;
use crate::checkpoint::scope::CheckpointScope;
use crate::checkpoint::tree::Kind;

/// How many steps are named. Whatever is left alone is always named.
pub(super) const NAMED_STEPS: usize = 40;

#[derive(Debug)]
pub struct UndoPlan {
    pub(super) id: u64,
    pub(super) label: String,
    pub(super) scope: CheckpointScope,
    pub(super) paths: Vec<PathBuf>,
    pub(super) force: bool,
    pub(super) steps: Vec<Step>,
    pub(super) left: Vec<Left>,
}

impl UndoPlan {
    /// Whether there is nothing to do. Paths may still be left alone, and named by `render`.
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    pub fn question(&self) -> String {
        format!(
            "Undo checkpoint {} ({})? Your own edits during that session are reverted too",
            self.id, self.label
        )
    }

    /// Whole lines that say what will happen, safe for a terminal.
    pub fn render(&self, colour: bool) -> String {
        let shown = |path| paths::shown(&self.scope.root, path);
        let mut actions = Vec::new();
        let mut repositories = BTreeSet::new();
        for (position, step) in self.steps.iter().enumerate() {
            let is_folder =
                [step.now, step.target].iter().flatten().all(|node| node.kind == Kind::Folder);
            let has_inner_step =
                self.steps.get(position + 1).is_some_and(|next| next.path.starts_with(&step.path));
            if let Some(repository) = &step.repository {
                repositories.insert(repository);
            } else if !(is_folder && has_inner_step) {
                let verb = match (step.now, step.target) {
                    (_, None) => "delete ",
                    (None, _) => "restore",
                    _ => "revert ",
                };
                let is_lost = step.now.is_some_and(|node| node.gap.is_some());
                let warning = if is_lost {
                    " (its present contents are in no checkpoint and will be lost)"
                } else {
                    ""
                };
                let slash = if is_folder { "/" } else { "" };
                actions.push((!is_lost, format!("{verb} {}{slash}{warning}", shown(&step.path))));
            }
        }
        actions.sort_by_key(|(is_routine, _)| *is_routine);
        let named = NAMED_STEPS.max(actions.iter().filter(|(is_routine, _)| !is_routine).count());
        let mut lines = shorten(actions.into_iter().map(|(_, line)| line), named);
        lines.extend(repositories.iter().map(|path| {
            format!("restore {} (git's own files; no object is deleted)", shown(path))
        }));
        let style = Style::new().yellow().force_styling(colour);
        lines.extend(self.left.iter().map(|Left { path, why }| {
            style.apply_to(format!("leave   {} ({})", shown(path), why.describe())).to_string()
        }));
        lines.into_iter().map(|line| format!("  {line}\n")).collect()
    }
}
