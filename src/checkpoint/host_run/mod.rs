//! Finds the changed files that the host may run or obey. This warns; it prevents nothing.

mod keys;
mod links;
pub mod names;
pub mod profile;
mod worktrees;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::changes::Changes;
use super::git::repository::Repository;
use super::git::{is_git_folder, is_jj_folder};
use super::paths;
use super::tree::{Change, EntryKind, Gap, Node, TreeEntry};
use crate::error::Result;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    GitHook,
    GitConfig,
    GitRedirect,
    NewRepository,
    Shell,
    Editor,
    Claude,
    Clause,
    Ci,
    PackageManager,
    Symlink,
    Profile,
    Unreadable,
}

impl Reason {
    pub fn describe(self) -> &'static str {
        match self {
            Self::GitHook => "git hook",
            Self::GitConfig => "git config",
            Self::GitRedirect => "git redirection",
            Self::NewRepository => "new git repository",
            Self::Shell => "shell environment",
            Self::Editor => "editor tasks or settings",
            Self::Claude => "Claude settings, hooks or MCP servers",
            Self::Clause => "launch settings",
            Self::Ci => "CI",
            Self::PackageManager => "package manager hook",
            Self::Symlink => "symlink out of the workspace",
            Self::Profile => "applies in all of this profile's projects",
            Self::Unreadable => "cannot be read, so it may hide anything",
        }
    }
}

/// Its text is safe for a terminal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct HostRun {
    pub path: String,
    pub reason: Reason,
    /// The keys that were set, a link's target, or `deleted`. Never a key's value, which may be secret.
    pub details: Vec<String>,
}

impl HostRun {
    pub fn unreadable(path: &str, details: &[&str]) -> Self {
        let details = details.iter().map(ToString::to_string).collect();
        Self { path: path.into(), reason: Reason::Unreadable, details }
    }

    pub fn describe(&self) -> String {
        let colon = if self.details.is_empty() { "" } else { ": " };
        format!("{} ({}{colon}{})", self.path, self.reason.describe(), self.details.join(", "))
    }
}

type Finding = Option<(Reason, Vec<String>)>;

pub fn find(changes: &Changes) -> Result<Vec<HostRun>> {
    if changes.work.is_empty() && changes.repositories.is_empty() {
        return Ok(Vec::new());
    }
    let finder = HostRunFinder { changes, aliases: links::aliases(changes)? };
    let mut found: BTreeMap<&Path, Finding> = BTreeMap::new();
    let worktrees = worktrees::AddedWorktrees::find(changes)?;
    for change in &changes.work {
        if let Some(news) = worktrees.news(change) {
            found.insert(&change.path, finder.in_working_file(&news)?);
        }
    }
    for (repository, change) in changes.settings() {
        found.insert(&change.path, finder.in_git_setting(repository, change)?);
    }
    for folder in changes.work.iter().filter_map(|change| dressed_folder(changes, change)) {
        found.insert(folder, Some((Reason::NewRepository, Vec::new())));
    }
    let in_git = changes.repositories.iter().flat_map(|repository| &repository.changes);
    // The hooks may be linked to a folder of which git itself knows nothing.
    for change in in_git.clone().filter(|change| !change.is_only_folder()) {
        if let Some(reason) = finder.alias(&change.path) {
            found.entry(&change.path).or_insert(whole(change, reason));
        }
    }
    for change in changes.work.iter().chain(in_git).filter(|change| closes_folder(changes, change))
    {
        found.entry(&change.path).or_default().get_or_insert((Reason::Unreadable, Vec::new()));
    }
    let root = &changes.scope.root;
    for repository in &changes.repositories {
        if repository.is_new && repository.path != root.join(".git") {
            let finding = found.entry(&repository.path).or_default();
            finding.get_or_insert((Reason::NewRepository, Vec::new()));
        }
        let is_todo = |change: &&Change| change.path.ends_with("git-rebase-todo");
        for change in repository.changes.iter().filter(is_todo) {
            let todo = text::decode(&changes.store.contents(change.after)?.unwrap_or_default());
            let mut commands = todo.lines().filter_map(|line| line.split_whitespace().next());
            if commands.any(|command| matches!(command, "exec" | "x")) {
                found.insert(&change.path, Some((Reason::GitHook, vec!["exec".into()])));
            }
        }
    }
    let findings = found.into_iter().filter_map(|(path, finding)| {
        let (reason, details) = finding?;
        let details = details.iter().map(|detail| text::printable(detail)).collect();
        Some(HostRun { path: paths::shown(root, path), reason, details })
    });
    Ok(findings.collect())
}

/// Whether this is a folder that can no longer be read, and not just something in one.
fn closes_folder(changes: &Changes, change: &Change) -> bool {
    let closed = Some(Node::unrecorded(EntryKind::Folder, Gap::Unreadable));
    change.after == closed
        && change.path.parent().is_some_and(|parent| changes.after.node_at(parent) != closed)
}

/// The folder of working files that this change helped to turn into a bare repository.
fn dressed_folder<'a>(changes: &Changes, change: &'a Change) -> Option<&'a Path> {
    if change.before.is_some() {
        return None;
    }
    let folder = change.path.parent()?;
    let looks_bare = |tree: &TreeEntry| {
        tree.find(folder)
            .is_some_and(|entry| is_git_folder(folder, |name| entry.child(name).is_some()))
    };
    (looks_bare(changes.after) && !looks_bare(changes.before)).then_some(folder)
}

struct HostRunFinder<'a> {
    changes: &'a Changes<'a>,
    aliases: BTreeMap<PathBuf, Reason>,
}

impl HostRunFinder<'_> {
    fn alias(&self, path: &Path) -> Option<Reason> {
        path.ancestors().find_map(|path| self.aliases.get(path)).copied()
    }

    fn in_working_file(&self, change: &Change) -> Result<Finding> {
        let Changes { store, scope, after, .. } = self.changes;
        if change.after.is_some_and(|node| node.is(EntryKind::Link))
            && let Some(target) = links::follow(store, after, &change.path)?
            && !target.starts_with(&scope.root)
        {
            return Ok(Some((Reason::Symlink, vec![target.to_string_lossy().into()])));
        }
        let is_hidden =
            change.after.and_then(|node| node.gap).is_some_and(|gap| !gap.is_by_choice());
        if (change.is_only_folder() && !is_hidden) || change.gap() == Some(Gap::Skipped) {
            return Ok(None);
        }
        let inner = paths::relative(&scope.root, &change.path);
        let alias = self.alias(&change.path);
        let stands_in = is_hidden || change.involves(EntryKind::Link);
        let by_entering = if stands_in { names::reason_to_enter(inner) } else { None };
        match names::reason(inner).or(alias).or(by_entering) {
            Some(Reason::GitConfig) => self.by_keys(change, Reason::GitConfig, keys::git_config),
            Some(reason) => Ok(whole(change, reason)),
            None if inner.ends_with("package.json") || inner.ends_with("composer.json") => {
                self.by_keys(change, Reason::PackageManager, keys::package_scripts)
            }
            // Git takes any folder with a HEAD for a repository once the rest is there too.
            None if inner.ends_with("config")
                && after.find(&change.path.with_file_name("HEAD")).is_some() =>
            {
                self.by_keys(change, Reason::GitConfig, keys::git_config)
            }
            None => Ok(None),
        }
    }

    fn in_git_setting(&self, repository: &Repository, change: &Change) -> Result<Finding> {
        // A deleted setting runs nothing, and the receipt says so when a repository is gone.
        let Some(after) = change.after.filter(|after| !after.is(EntryKind::Folder)) else {
            return Ok(None);
        };
        let (checkout, inner) = repository.split(&change.path);
        let is_linked = checkout != repository.path;
        let name = inner.to_string_lossy().to_ascii_lowercase();
        let is_hook = Path::new(&name).starts_with("hooks");
        let contents = || self.changes.store.contents(change.after);
        Ok(match name.as_str() {
            _ if is_jj_folder(&repository.path) => whole(change, Reason::GitConfig),
            _ if is_hook && name.ends_with(".sample") => None,
            _ if is_hook => whole(change, Reason::GitHook),
            _ if after.kind == EntryKind::Link => whole(change, Reason::GitRedirect),
            "config" | "config.worktree" => {
                self.by_keys(change, Reason::GitConfig, keys::git_config)?
            }
            _ if inner.starts_with("info") => None,
            // What `git worktree add` writes.
            "gitdir" if is_linked && change.before.is_none() => None,
            "commondir" if is_linked && contents()?.is_some_and(|text| text == b"../..\n") => None,
            _ => whole(change, Reason::GitRedirect),
        })
    }

    fn by_keys(
        &self,
        change: &Change,
        reason: Reason,
        keys: fn(&[u8], &[u8]) -> Option<BTreeSet<String>>,
    ) -> Result<Finding> {
        let Some(node) = change.after else { return Ok(None) };
        let before = self.changes.store.contents(change.before)?.unwrap_or_default();
        let after = if node.kind == EntryKind::File {
            self.changes.store.contents(Some(node))?
        } else {
            None
        };
        Ok(match after.and_then(|after| keys(&before, &after)) {
            None => Some((reason, vec!["cannot be read".into()])),
            Some(keys) => (!keys.is_empty()).then(|| (reason, keys.into_iter().collect())),
        })
    }
}

fn whole(change: &Change, reason: Reason) -> Finding {
    Some((reason, change.after.is_none().then(|| "deleted".into()).into_iter().collect()))
}
