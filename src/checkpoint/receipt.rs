//! What a session did, in a few lines or as JSON. All of its text is safe for a terminal.

use std::path::Path;
use std::time::{Duration, Instant};

use console::Style;
use serde::Serialize;

use super::changes::Changes;
use super::diff::{FileChange, line_counts};
use super::git::refs::Commit;
use super::host_run::{self, HostRun};
use super::paths;
use super::tree::{Gap, is_folder};
use crate::error::Result;
use crate::text::{self, count};

/// How long the search for the smallest line counts may hold up the user's prompt.
const PATIENCE: Duration = Duration::from_millis(500);

/// How many members of a list are named at exit.
pub(super) const NAMED: usize = 5;
const NAMED_HOST_RUN: usize = 20;
const SHORT_ID: usize = 7;

/// What only the launcher knows about a session.
#[derive(Clone, Debug, Default)]
pub struct Extras {
    pub blocked_hosts: Vec<String>,
    pub sudo_packages: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Uncovered {
    pub path: String,
    pub reason: Gap,
}

impl Uncovered {
    pub(super) fn new(root: &Path, path: &Path, reason: Gap) -> Self {
        Self { path: paths::shown(root, path), reason }
    }
}

/// A git folder whose refs, HEAD, index, objects or settings changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RepositoryChange {
    pub path: String,
    pub deleted: bool,
    pub refs: Vec<String>,
}

/// The keys are a contract.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Receipt {
    /// `None` if the session left nothing to show or undo.
    pub checkpoint: Option<u64>,
    /// The launcher was killed, so this also holds whatever happened until it was finished.
    pub interrupted: bool,
    pub files: Vec<FileChange>,
    pub lines_added: usize,
    pub lines_removed: usize,
    pub commits: Vec<Commit>,
    pub repositories: Vec<RepositoryChange>,
    pub blocked_hosts: Vec<String>,
    pub sudo_packages: Vec<String>,
    pub not_covered: Vec<Uncovered>,
    pub host_run: Vec<HostRun>,
}

impl Receipt {
    /// The receipt of a session that ran without a checkpoint.
    pub fn of_extras(extras: &Extras) -> Self {
        let mut receipt = Self::default();
        receipt.add_extras(extras);
        receipt
    }

    pub(super) fn new(changes: &Changes) -> Result<Self> {
        let mut receipt = Self::outline(changes, host_run::find(changes)?);
        let (root, deadline) = (&changes.scope.root, Instant::now() + PATIENCE);
        for change in changes.files() {
            match FileChange::new(changes, change, deadline) {
                Ok(file) => receipt.add_file(file),
                // One damaged object must not cost the warnings about other files.
                Err(_) => {
                    receipt.not_covered.push(Uncovered::new(root, &change.path, Gap::Unreadable))
                }
            }
        }
        Ok(receipt)
    }

    /// For a session whose record is damaged.
    pub(super) fn unreadable() -> Self {
        let everything = Uncovered { path: ".".into(), reason: Gap::Unreadable };
        Self { not_covered: vec![everything], ..Self::default() }
    }

    /// Everything but the files.
    pub(super) fn outline(changes: &Changes, host_run: Vec<HostRun>) -> Self {
        let root = &changes.scope.root;
        let changed = || changes.changed_repositories();
        let repositories = changed().map(|repository| RepositoryChange {
            path: paths::shown(root, &repository.path),
            deleted: !is_folder(changes.after.node_at(&repository.path))
                || changes.after.find(&repository.path.join("HEAD")).is_none(),
            refs: repository
                .moved
                .union(&repository.unattributed)
                .map(|name| paths::shown(root, name))
                .collect(),
        });
        Self {
            commits: changed().flat_map(|repository| repository.commits.clone()).collect(),
            repositories: repositories.collect(),
            not_covered: changes
                .uncovered()
                .into_iter()
                .map(|(path, gap)| Uncovered::new(root, path, gap))
                .collect(),
            host_run,
            ..Self::default()
        }
    }

    pub(super) fn add_file(&mut self, file: FileChange) {
        self.lines_added += file.lines_added;
        self.lines_removed += file.lines_removed;
        self.files.push(file);
    }

    pub(super) fn add_extras(&mut self, extras: &Extras) {
        self.blocked_hosts.extend(extras.blocked_hosts.iter().map(|host| text::printable(host)));
        self.sudo_packages
            .extend(extras.sudo_packages.iter().map(|package| text::printable(package)));
    }

    pub fn is_empty(&self) -> bool {
        *self == Self { interrupted: self.interrupted, ..Self::default() }
    }

    /// Whole lines for stderr, or nothing if the receipt is empty.
    pub fn render(&self, colour: bool) -> String {
        let mut lines = Vec::new();
        if self.interrupted && !self.is_empty() {
            lines.push("An earlier session here was cut short. Since it began:".into());
        }
        lines.extend(self.summary(NAMED, colour));
        if let Some(id) = self.checkpoint {
            let hint = format!("Review with `clause diff {id}`, revert with `clause undo {id}`");
            lines.push(Style::new().dim().force_styling(colour).apply_to(hint).to_string());
        }
        if !lines.is_empty() && !self.host_run.is_empty() {
            lines.push(String::new());
        }
        lines.extend(self.warnings(NAMED_HOST_RUN, colour));
        lines.into_iter().map(|line| line + "\n").collect()
    }

    pub(super) fn render_whole(&self, colour: bool) -> String {
        let lines = [self.summary(usize::MAX, colour), self.warnings(usize::MAX, colour)];
        lines.into_iter().flatten().map(|line| line + "\n").collect()
    }

    fn summary(&self, named: usize, colour: bool) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.files.is_empty() {
            let counts = line_counts(self.lines_added, self.lines_removed, colour);
            lines.push(format!("{} changed, {counts}", count(self.files.len(), "file")));
        }
        if !self.commits.is_empty() {
            lines.push(format!("{}:", count(self.commits.len(), "new commit")));
            let commits = self.commits.iter().map(|Commit { id, subject }| {
                format!(
                    "{} {}",
                    id.get(..SHORT_ID).unwrap_or(id),
                    console::truncate_str(subject, 72, "...")
                )
            });
            lines.extend(shorten(commits, named).into_iter().map(|line| format!("  {line}")));
        }
        let is_explained =
            |repository: &RepositoryChange| !self.commits.is_empty() && repository.refs.len() <= 1;
        let repositories = self
            .repositories
            .iter()
            .filter(|repository| repository.deleted || !is_explained(repository));
        let repositories: Vec<_> = repositories
            .map(|RepositoryChange { path, deleted, refs }| match (deleted, refs.is_empty()) {
                (true, _) => format!("{path} was deleted"),
                (false, true) => format!("{path} changed: HEAD, index, objects or settings"),
                (false, false) => {
                    format!("{path} changed: {}", shorten(refs.iter().cloned(), named).join(", "))
                }
            })
            .collect();
        lines.extend(shorten(repositories.into_iter(), named));
        let list = |names: &[String]| shorten(names.iter().cloned(), named).join(", ");
        if !self.blocked_hosts.is_empty() {
            lines.push(format!("Blocked: {}", list(&self.blocked_hosts)));
        }
        if !self.sudo_packages.is_empty() {
            lines.push(format!(
                "Installed with sudo: {} (`clause -S` helps to keep them)",
                list(&self.sudo_packages)
            ));
        }
        lines.extend(describe_uncovered("Changed but not covered", &self.not_covered, named));
        lines
    }

    fn warnings(&self, named: usize, colour: bool) -> Vec<String> {
        if self.host_run.is_empty() {
            return Vec::new();
        }
        let heading = Style::new()
            .yellow()
            .bold()
            .force_styling(colour)
            .apply_to("Check these; your machine may run or obey them:");
        // One of each kind first, so that a flood of one kind cannot push another off the list.
        let mut ordered: Vec<(usize, &HostRun)> = Vec::new();
        let mut seen = std::collections::HashMap::new();
        for finding in &self.host_run {
            ordered.push((
                *seen.entry(finding.reason as u8).and_modify(|rank| *rank += 1).or_insert(0),
                finding,
            ));
        }
        if ordered.len() > named {
            ordered.sort_by_key(|(rank, _)| *rank);
        }
        let findings = shorten(ordered.iter().map(|(_, finding)| finding.describe()), named);
        let mut lines = vec![heading.to_string()];
        lines.extend(findings.into_iter().map(|line| format!("  {line}")));
        if ordered.len() > named {
            lines.push("  `clause diff --stat` lists all that are in the workspace".into());
        }
        lines
    }
}

/// One line about what a record leaves out, if it leaves out anything.
pub(super) fn describe_uncovered(
    heading: &str,
    uncovered: &[Uncovered],
    named: usize,
) -> Option<String> {
    let items = uncovered
        .iter()
        .map(|Uncovered { path, reason }| format!("{path} ({})", reason.describe()));
    (!uncovered.is_empty()).then(|| format!("{heading}: {}", shorten(items, named).join(", ")))
}

/// The first few of a list, then how many more there are.
pub(super) fn shorten(items: impl ExactSizeIterator<Item = String>, named: usize) -> Vec<String> {
    let more = items.len().saturating_sub(named);
    items.take(named).chain((more > 0).then(|| format!("and {more} more"))).collect()
}
