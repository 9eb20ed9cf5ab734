//! What git would ignore, worked out without running it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ignore::gitignore::Gitignore;

use super::git::{index, pointer_target};
use super::limits::MIB;
use super::paths;
use super::scope::CheckpointScope;
use crate::files::Allowance;
use crate::text;
use crate::workspace::ignore_rules;

const MAX_RULES: u64 = MIB;
const MAX_INDEX: u64 = 512 * MIB;

/// The rules in force in one folder.
#[derive(Clone, Default)]
pub struct FolderRules {
    /// The nearest file is last.
    files: Vec<Arc<Gitignore>>,
    /// What the files of deeper folders may still take.
    memory: Allowance,
    tracked: Option<Arc<Tracked>>,
    /// The user's own, which every repository starts from.
    global: Arc<str>,
}

/// A repository's index, read when something first matches a rule.
struct Tracked {
    top: PathBuf,
    git_folder: PathBuf,
    sorted: OnceLock<Vec<Vec<u8>>>,
}

impl FolderRules {
    /// The rules that reach the workspace from a repository that it is a subfolder of.
    pub fn above(scope: &CheckpointScope, global: &str) -> Self {
        let ancestors: Vec<&Path> = scope.root.ancestors().collect();
        let has_git = |folder: &&Path| folder.join(".git").symlink_metadata().is_ok();
        let top = ancestors.iter().position(has_git).unwrap_or(0);
        let none = Self { global: global.into(), ..Self::default() };
        let mut rules = none.clone();
        for level in (1..=top).rev() {
            rules = rules.enter(scope, ancestors[level], level == top, true);
            // The workspace is no part of that repository, as below a home folder that ignores `*`.
            if rules.matches(ancestors[level - 1], true) {
                return none;
            }
        }
        rules
    }

    pub fn enter(
        &self,
        scope: &CheckpointScope,
        folder: &Path,
        has_git: bool,
        has_gitignore: bool,
    ) -> Self {
        let mut rules = self.clone();
        if has_git {
            (rules.files, rules.tracked) = (Vec::new(), None);
            rules.add(folder, &self.global);
            let dot_git = folder.join(".git");
            let pointer = scope.read(&dot_git, MAX_RULES);
            let own = pointer.and_then(|text| pointer_target(folder, &text)).unwrap_or(dot_git);
            let common = match &scope.git_dir {
                Some(shared) if folder == scope.root => shared,
                _ => &own,
            };
            // A pointer that a container wrote must not choose which of the host's files are read.
            if !folder.starts_with(&scope.root) || scope.split(&own).is_some() {
                rules.add_file(scope, folder, &common.join("info/exclude"));
                let (top, git_folder) = (folder.to_owned(), own);
                rules.tracked =
                    Some(Arc::new(Tracked { top, git_folder, sorted: OnceLock::new() }));
            }
        }
        if has_gitignore {
            rules.add_file(scope, folder, &folder.join(".gitignore"));
        }
        rules
    }

    /// Rules that cannot be read or understood ignore nothing, so more is recorded.
    fn add_file(&mut self, scope: &CheckpointScope, folder: &Path, file: &Path) {
        self.add(folder, &text::decode(&scope.read(file, MAX_RULES).unwrap_or_default()));
    }

    fn add(&mut self, folder: &Path, rules: &str) {
        let compiled = ignore_rules::compile(folder, rules, &mut self.memory);
        self.files.extend(compiled.filter(|rules| !rules.is_empty()).map(Arc::new));
    }

    pub fn matches(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self.files.iter().rev().map(|file| file.matched(path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }

    /// Whether the index lists this path or anything below it. No rule applies to those.
    pub fn tracks(&self, scope: &CheckpointScope, path: &Path) -> bool {
        let Some(tracked) = &self.tracked else { return false };
        let sorted = tracked.sorted.get_or_init(|| {
            let read = |name: &str| scope.read(&tracked.git_folder.join(name), MAX_INDEX);
            let listed = read("index").and_then(|bytes| index::paths(&bytes, read));
            let mut names = listed.unwrap_or_default();
            names.sort();
            names
        });
        index::lists(sorted, paths::to_bytes(paths::relative(&tracked.top, path)))
    }
}
