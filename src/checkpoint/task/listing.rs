//! The files of a checkout that git tracks or would add, found without running it.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ignore::Match;
use ignore::gitignore::Gitignore;

use crate::checkpoint::checkpoints::Checkpoints;
use crate::checkpoint::git::is_git_folder;
use crate::checkpoint::ignored::FolderRules;
use crate::error::{Context, Error, Result};
use crate::files::{Allowance, Untrusted, if_found};
use crate::git_copy::is_safe_name;
use crate::workspace::ignore_rules;

pub struct ListingRules<'a> {
    /// Patterns for the ignored files that are wanted too.
    pub included: &'a str,
    /// It takes a relative path, and whether that is a folder.
    pub leaves_out: &'a dyn Fn(&Path, bool) -> bool,
    /// Whether the files of a repository that is no submodule count.
    pub enters_clones: bool,
}

impl ListingRules<'_> {
    /// They add nothing to git's own, and leave nothing out.
    pub fn as_git(enters_clones: bool) -> Self {
        Self { included: "", leaves_out: &|_, _| false, enters_clones }
    }
}

/// Every path is relative. Links count as files.
#[derive(Default)]
pub struct Listing {
    /// Those of one folder are together.
    pub files: Vec<PathBuf>,
    /// Ignored files that were wanted.
    pub included: Vec<PathBuf>,
    /// What is left of the ignored, each with whether it is a folder.
    pub ignored: Vec<(PathBuf, bool)>,
    pub clones: Vec<PathBuf>,
}

struct ListingWalk<'a> {
    checkpoints: &'a Checkpoints,
    rules: &'a ListingRules<'a>,
    included: Gitignore,
    found: Listing,
}

#[derive(Clone, Copy, Default)]
struct Marks {
    is_ignored: bool,
    is_included: bool,
}

impl Checkpoints {
    pub fn list_files(&self, rules: &ListingRules) -> Result<Listing> {
        let included =
            ignore_rules::compile(Path::new(""), rules.included, &mut Allowance::default());
        let included = included.ok_or_else(|| {
            Error::new(".worktreeinclude has too many patterns").hint("name whole folders")
        })?;
        let mut walk =
            ListingWalk { checkpoints: self, rules, included, found: Listing::default() };
        let above = FolderRules::above(&self.scope, &self.gits_global_ignore);
        walk.folder(&Untrusted::open(&self.scope.root)?, Path::new(""), &above, Marks::default())?;
        Ok(walk.found)
    }
}

impl ListingWalk<'_> {
    fn folder(
        &mut self,
        folder: &Untrusted,
        place: &Path,
        above: &FolderRules,
        outer: Marks,
    ) -> Result<()> {
        let Checkpoints { scope, limits, .. } = self.checkpoints;
        let count = self.found.files.len() + self.found.included.len();
        if place.iter().count() > limits.depth || count as u64 > limits.entries {
            return Err(Error::new(format!(
                "{} has over {} files, or folders over {} deep",
                scope.root.display(),
                limits.entries,
                limits.depth
            ))
            .hint("have git ignore some"));
        }
        let entries = entries_of(folder)?;
        let has = |name: &str| entries.iter().any(|(other, _)| other == name);
        let rules = above.enter(scope, folder.path(), has(".git"), has(".gitignore"));
        let mut subfolders = Vec::new();
        for (name, is_folder) in &entries {
            let (path, whole) = (place.join(name), folder.path().join(name));
            if !is_safe_name(name.as_bytes()) || (self.rules.leaves_out)(&path, *is_folder) {
                continue;
            }
            let is_ignored = outer.is_ignored || rules.matches(&whole, *is_folder);
            let is_included = match self.included.matched(&path, *is_folder) {
                Match::None => outer.is_included,
                verdict => verdict.is_ignore(),
            };
            let is_gits = !is_ignored || rules.tracks(scope, &whole);
            if *is_folder && (is_gits || is_included || self.is_named_in_a_pattern(name)) {
                subfolders.push((name, Marks { is_ignored, is_included }));
            } else if is_gits {
                self.found.files.push(path);
            } else if is_included {
                self.found.included.push(path);
            } else {
                self.found.ignored.push((path, *is_folder));
            }
        }
        for (name, marks) in subfolders {
            let Some(inner) = folder.folder(name) else {
                if !folder.contains(name) {
                    continue;
                }
                let path = crate::text::printable(&folder.path().join(name).to_string_lossy());
                return Err(Error::new(format!("cannot open {path}"))
                    .hint("make it readable, or have git ignore it"));
            };
            let is_repository =
                inner.contains(".git") || is_git_folder(inner.path(), |it| inner.contains(it));
            if is_repository && !rules.tracks(scope, inner.path()) {
                self.found.clones.push(place.join(name));
                if !self.rules.enters_clones {
                    continue;
                }
            }
            self.folder(&inner, &place.join(name), &rules, marks)?;
        }
        Ok(())
    }

    /// Otherwise a pattern such as `.env` would lead through all of `node_modules`.
    fn is_named_in_a_pattern(&self, name: &OsString) -> bool {
        let mut patterns = self.rules.included.lines().filter(|it| !it.starts_with(['#', '!']));
        patterns.any(|pattern| pattern.split('/').rev().skip(1).any(|folder| name == folder))
    }
}

/// Each name, and whether it is a folder. Sockets and the like are left out.
fn entries_of(folder: &Untrusted) -> Result<Vec<(OsString, bool)>> {
    let list = || -> std::io::Result<_> {
        let mut entries = Vec::new();
        for entry in folder.dir().entries()? {
            let entry = entry?;
            let Some(kind) = if_found(entry.file_type())? else { continue };
            if kind.is_dir() || kind.is_file() || kind.is_symlink() {
                entries.push((entry.file_name(), kind.is_dir()));
            }
        }
        entries.sort();
        Ok(entries)
    };
    list().context(format_args!("cannot list {}", folder.path().display()))
}
