//! The paths of a checkout that a task is not given, and those that its work may never replace.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::files;
use crate::home::Setup;
use crate::workspace::Layout;
use crate::workspace::hide::HideRules;
use crate::workspace::repositories::RepositorySearch;

/// Every path is relative to the checkout.
pub struct Withheld {
    hidden: Vec<HideRules>,
    /// clause's own folder, and the folders that it links to.
    unseen: Vec<PathBuf>,
    /// The files that clause or the host's git obeys.
    obeyed: Vec<PathBuf>,
}

impl Withheld {
    /// Each list of patterns counts by itself, so a `!` in one lifts nothing in another.
    pub fn find(
        setup: &Setup,
        layout: &Layout,
        subfolder: &Path,
        hide: &[&[String]],
    ) -> Result<Self> {
        let root = &layout.root;
        let projects = Vec::from_iter(setup.home.workspaces_holding(root));
        let compile = |patterns: &&[String]| HideRules::new(root, patterns, &projects, subfolder);
        let (mut unseen, obeyed): (Vec<_>, Vec<_>) =
            setup.home.link_targets().into_iter().partition(|target| target.is_dir());
        unseen.push(files::nearly_real(setup.home.root()));
        let hidden = hide.iter().map(compile).collect::<Result<_>>()?;
        Ok(Self { hidden, unseen: below(root, unseen), obeyed: below(root, obeyed) })
    }

    /// Adds what a session in the checkout itself could not write.
    pub fn guard_git(&mut self, setup: &Setup, layout: &Layout) -> Result<()> {
        let skip = Vec::from_iter(self.unseen.iter().map(|path| layout.root.join(path)));
        let search = RepositorySearch {
            tops: &[&layout.root],
            skip: &Vec::from_iter(skip.iter().map(PathBuf::as_path)),
            own: Some(layout),
            home: &setup.host.home,
            was_copied: &|_| false,
        };
        let found = search.run()?;
        let folders = found.folders.into_iter().map(|folder| folder.path);
        let guarded = folders.chain(found.read_only).chain(found.irregular).collect();
        self.obeyed.extend(below(&layout.root, guarded));
        Ok(())
    }

    pub fn hides(&self, path: &Path, is_folder: bool) -> bool {
        self.unseen.iter().any(|folder| path.starts_with(folder))
            || self.hidden.iter().any(|rules| rules.covers(path, is_folder))
    }

    /// Why a task's file is not applied at this path.
    pub fn refusal(&self, path: &Path) -> Option<&'static str> {
        if self.hides(path, false) {
            return Some("hidden");
        }
        let is_obeyed = self.obeyed.iter().any(|obeyed| path.starts_with(obeyed));
        is_obeyed.then_some("your git or clause obeys it")
    }
}

fn below(root: &Path, paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.iter().filter_map(|path| Some(path.strip_prefix(root).ok()?.into())).collect()
}
