//! Removes what clause has made for a task, once its work is safe.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::record::Task;
use super::transfer::TaskTransfer;
use super::withheld::Withheld;
use crate::checkpoint::{ListingRules, TaskPaths};
use crate::error::{Error, OrLog, Result};
use crate::files;
use crate::git_copy::{GitTicket, HostRepository, SnapshotRequest};
use crate::home::Setup;
use crate::observer::Quiet;
use crate::storage::{checkpoints, git_sessions, names, prune};
use crate::workspace::Layout;

pub use crate::git_copy::DISCARDED;

/// What discarding a task would do to its work.
#[derive(Default)]
pub struct Disposal {
    /// It has work that the checkout lacks, which is saved first.
    pub is_unapplied: bool,
    pub paths: TaskPaths,
}

#[derive(Default)]
pub struct Discarded {
    /// The ref that has its work.
    pub saved_as: Option<String>,
    /// The ref with the ignored files that it has made or changed. They may be secrets, so they
    /// are in no commit that the user might go on from and push.
    pub ignored_saved_as: Option<String>,
    /// The folder that has the git folders of the repositories that were in it.
    pub clones_kept_in: Option<PathBuf>,
    /// The branch, if it is still there.
    pub kept_branch: Option<String>,
}

impl Task {
    /// The checkout that takes its work: the one that `folder` lies in, or else the one it came from.
    fn destination(&self, folder: &Path) -> Result<Layout> {
        let is_other_checkout = |layout: &Layout| {
            layout.root != self.root
                && layout.git.as_ref().is_some_and(|it| it.common == self.repository)
        };
        match Layout::enclosing(folder)?.filter(is_other_checkout) {
            Some(layout) => Ok(layout),
            None => Layout::read(&self.checkout),
        }
    }

    pub fn disposal(&self, setup: &Setup) -> Result<Disposal> {
        if !self.made_worktree || !self.has_its_worktree() || self.is_unfinished(&setup.home)? {
            return Ok(Disposal::default());
        }
        let mut paths = self.checkpoints(&setup.host)?.paths_of_task()?;
        // Every later session could read a hidden file among git's objects.
        let hide = [&setup.settings.workspace.hide[..], &self.hide];
        let withheld = Withheld::find(setup, &Layout::read(&self.root)?, &self.subfolder, &hide)?;
        paths
            .ignored
            .extend(paths.small_ignored.extract_if(.., |path| withheld.hides(path, false)));
        paths.ignored.extend(paths.clones.extract_if(.., |path| withheld.hides(path, true)));
        paths.ignored.sort();
        paths.ignored.dedup();
        // Whatever keeps clause from being sure, the work is saved.
        Ok(Disposal { is_unapplied: !self.is_all_applied(setup).unwrap_or(false), paths })
    }

    /// It goes by the checkout's files, so work that was applied and then reverted does not count.
    fn is_all_applied(&self, setup: &Setup) -> Result<bool> {
        let checkout = self.destination(&setup.host.cwd)?;
        Ok(TaskTransfer::new(self, setup, &checkout)?.plan(true)?.leaves_nothing_out())
    }

    /// Call it once its sessions have ended.
    pub fn discard(&self, setup: &Setup) -> Result<Discarded> {
        let Setup { host, home, .. } = setup;
        if !self.made_worktree {
            files::if_found(fs_err::remove_file(checkpoints::task_file(home, &self.root)))?;
            self.remove_record(home)?;
            return Ok(Discarded { kept_branch: Some(self.branch.clone()), ..Default::default() });
        }
        git_sessions::recover(host, home, &self.root, &Quiet)?;
        let project = home.project(&self.root);
        let alone = project.lock_if_unused()?;
        if alone.is_none() || !GitTicket::abandoned(home.root(), &self.root).is_empty() {
            return Err(Error::new(format!("{} is still in use, or git has it locked", self.name))
                .hint("`clause ps` lists the sessions; try again once nothing runs there"));
        }
        let mut discarded = Discarded::default();
        if self.repository.exists() {
            self.check_is_not_held()?;
            files::reopen_tree(&self.root);
            discarded = self.remove_from_git(setup, &self.disposal(setup)?)?;
        }
        home.change_mappings(|mappings| {
            mappings.remove(&self.root);
            Ok(())
        })?;
        if let Ok(layout) = self.destination(&host.cwd) {
            let checkout = checkpoints::of_checkout(host, &layout);
            checkout.and_then(|it| it.forget_task(&self.token)).or_log("forget the task");
        }
        prune::remove_folder(host, &project.dir)?;
        project.remove_lock();
        Ok(discarded)
    }

    fn check_is_not_held(&self) -> Result<()> {
        if !self.has_its_entry() {
            return Ok(());
        }
        let read = |name: &str| std::fs::read_to_string(self.entry.join(name)).ok();
        let pointer = read("gitdir").map(|it| files::without_dots(&self.entry.join(it.trim_end())));
        if pointer.is_some_and(|it| it != self.root.join(".git") && it.exists()) {
            return Err(Error::new(format!("the worktree of {} has been moved", self.name))
                .hint("move it back, or remove it with `git worktree remove` first"));
        }
        if read("locked").is_some_and(|reason| reason.trim() != "initializing") {
            return Err(Error::new(format!("the worktree of {} is locked", self.name))
                .hint("`git worktree unlock` lets it be removed"));
        }
        Ok(())
    }

    fn remove_from_git(&self, setup: &Setup, disposal: &Disposal) -> Result<Discarded> {
        let mut files = Vec::new();
        if disposal.is_unapplied {
            files = self.checkpoints(&setup.host)?.list_files(&ListingRules::as_git(true))?.files;
        }
        let repository = self.open_repository(&setup.home)?;
        let head = if self.has_its_entry() { repository.head_of(&self.entry)? } else { None };
        let tip = repository.tip_of(&self.branch)?;
        let removes_branch =
            self.made_branch && !repository.is_used_elsewhere(&self.branch, &self.entry)?;
        // Commits that the files at hand do not stand for were not applied either.
        let is_at_hand = self.has_its_worktree() && tip == head;
        let other_tip =
            tip.clone().filter(|_| removes_branch && !is_at_hand && tip != self.first_commit);

        let whole = SnapshotRequest {
            root: &self.root,
            checkout: Some(&self.entry),
            files: &files,
            changed: &disposal.paths.changed,
            parents: &Vec::from_iter(head.into_iter().chain(other_tip.clone())),
            message: &format!("The files of the task {}, as it was discarded", self.name),
        };
        let (mut saved, mut ignored) = (other_tip, disposal.paths.small_ignored.clone());
        if disposal.is_unapplied {
            saved = Some(repository.commit_snapshot(&whole)?);
            let listed = HashSet::<_>::from_iter(&files);
            let is_ignored =
                |path: &&PathBuf| !listed.contains(path) && self.root.join(path).is_file();
            ignored.extend(whole.changed.iter().filter(is_ignored).cloned());
        }
        let mut ignored_saved_as = None;
        if !ignored.is_empty() {
            let apart = SnapshotRequest { checkout: None, files: &ignored, parents: &[], ..whole };
            let commit = repository.commit_snapshot(&apart)?;
            ignored_saved_as = Some(self.save_as_ref(&repository, "-ignored", &commit)?);
        }
        let saved_as =
            saved.map(|commit| self.save_as_ref(&repository, "", &commit)).transpose()?;
        let mut known = Vec::from_iter(self.first_commit.as_deref());
        if saved_as.is_some() || !removes_branch {
            known.extend(tip.as_deref());
        }
        repository.keep_history(&self.entry, &self.branch, &known)?;

        let mut clones_kept_in = None;
        if self.has_its_worktree() {
            clones_kept_in = repository.keep_clones(&self.root, &disposal.paths.clones)?;
            prune::remove_or_explain(&self.root)?;
        }
        if self.has_its_entry() {
            repository.remove_worktree(&self.entry)?;
        }
        // This fails while there is another worktree in it.
        self.root.parent().map(std::fs::remove_dir);
        if let Some(tip) = tip.as_ref().filter(|_| removes_branch) {
            repository.delete_branch(&self.branch, tip)?;
        }
        let kept_branch = tip.filter(|_| !removes_branch).map(|_| self.branch.clone());
        Ok(Discarded { saved_as, ignored_saved_as, clones_kept_in, kept_branch })
    }

    fn save_as_ref(
        &self,
        repository: &HostRepository,
        ending: &str,
        commit: &str,
    ) -> Result<String> {
        for name in names::candidates(&(self.name.replace(['/', '.'], "-") + ending)) {
            let name = format!("{DISCARDED}/{name}");
            if repository.is_free(&name)? {
                return repository.create_ref(&name, commit, "clause discard").map(|()| name);
            }
        }
        Err(Error::new(format!("git can have no more refs for {} below {DISCARDED}", self.name)))
    }
}
