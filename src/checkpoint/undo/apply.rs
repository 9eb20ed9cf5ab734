//! Carries out an undo's steps.
//!
//! Each folder is reached from the top by names that must be real folders, and a file is replaced
//! by renaming a new one over it. So neither a symlink nor a hard link leads a write elsewhere.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags, RawMode, fchmod, fstat, unlinkat};
use rustix::io::Errno;

use super::plan::{NAMED_STEPS, Reversal};
use super::steps::UndoStep;
use crate::checkpoint::data::Links;
use crate::checkpoint::grouping::shorten;
use crate::checkpoint::paths;
use crate::checkpoint::scope::{CheckpointScope, open_folder, open_top};
use crate::checkpoint::store::CheckpointStore;
use crate::checkpoint::tree::{EntryKind, Node, is_folder};
use crate::error::{Error, Result};

#[derive(Clone, Copy)]
enum Operation {
    Remove,
    MakeFolder,
    Write(Node),
    SetFolderMode(u16),
}

/// Removals come first: where case is ignored, the name that goes may be the one that returns.
fn order(steps: &[UndoStep]) -> impl Iterator<Item = (&UndoStep, Operation)> {
    let goes = |step: &&UndoStep| {
        step.now.is_some()
            && (step.target.is_none() || is_folder(step.now) != is_folder(step.target))
    };
    let removals = steps.iter().rev().filter(goes).map(|step| (step, Operation::Remove));
    let folders = || steps.iter().filter(|step| is_folder(step.target));
    let made =
        folders().filter(|step| !is_folder(step.now)).map(|step| (step, Operation::MakeFolder));
    let writes = move |objects: bool| {
        let chosen = steps.iter().filter(move |step| step.is_git_object == objects);
        chosen.filter_map(|step| {
            Some((
                step,
                Operation::Write(
                    step.target.filter(|node| node.has_contents() || is_linked(*node))?,
                ),
            ))
        })
    };
    let modes = folders()
        .rev()
        .filter_map(|step| Some((step, Operation::SetFolderMode(step.target?.mode))));
    removals.chain(made).chain(writes(true)).chain(writes(false)).chain(modes)
}

/// A plan wants a file that has no copy only if a link has saved it.
fn is_linked(node: Node) -> bool {
    node.kind == EntryKind::File && node.gap.is_some()
}

impl Reversal {
    /// Fails unless the store has all that the steps would write.
    pub(in crate::checkpoint) fn verify(&self, store: &CheckpointStore) -> Result<()> {
        let targets = self.steps.iter().filter_map(|step| step.target);
        targets.filter(|node| node.has_contents()).try_for_each(|node| store.verify(node))
    }

    /// Goes on past a path that fails, and returns the lines that name those. `token` is the
    /// session's. Past `limit` operations it is an error.
    pub(in crate::checkpoint) fn write(
        &self,
        store: &CheckpointStore,
        token: &str,
        limit: usize,
    ) -> Result<Option<String>> {
        let writer =
            UndoWriter { store, scope: &self.scope, draft: &format!(".clause-{token}.lock") };
        let failures = writer.run(&self.steps, limit)?;
        if failures.is_empty() {
            return Ok(None);
        }
        Ok(Some(shorten(failures.into_iter(), NAMED_STEPS).join("\n  ")))
    }
}

struct UndoWriter<'a> {
    store: &'a CheckpointStore,
    scope: &'a CheckpointScope,
    /// It is the same name in every attempt, so the next one clears away what a crash left.
    draft: &'a str,
}

impl UndoWriter<'_> {
    fn run(&self, steps: &[UndoStep], limit: usize) -> Result<Vec<String>> {
        let (mut failures, mut broken) = (Vec::new(), Vec::new());
        for (done, (step, operation)) in order(steps).enumerate() {
            if done == limit {
                return Err(Error::new("the undo was interrupted"));
            }
            // Refs must not come back without their objects.
            if step.repository.as_ref().is_some_and(|repository| broken.contains(&repository)) {
                continue;
            }
            if let Err(error) = self.perform(step, operation) {
                failures.push(format!("{}: {error}", paths::shown(&self.scope.root, &step.path)));
                broken.extend(&step.repository);
            }
        }
        Ok(failures)
    }

    fn perform(&self, step: &UndoStep, operation: Operation) -> Result<()> {
        match operation {
            Operation::SetFolderMode(mode) => {
                Ok(os(fchmod(self.open(&step.path)?, permissions(mode)))?)
            }
            Operation::Remove => self.in_parent(&step.path, |parent, name| {
                let flags = if is_folder(step.now) { AtFlags::REMOVEDIR } else { AtFlags::empty() };
                Ok(remove(parent, name, flags)?)
            }),
            Operation::MakeFolder => self.in_parent(&step.path, |parent, name| {
                Ok(os(rustix::fs::mkdirat(parent, name, Mode::RWXU))?)
            }),
            Operation::Write(node) => self.in_parent(&step.path, |parent, name| {
                remove(parent, self.draft.as_ref(), AtFlags::empty())?;
                self.write_draft(parent, node)
                    .and_then(|()| Ok(os(rustix::fs::renameat(parent, self.draft, parent, name))?))
                    .inspect_err(|_| drop(remove(parent, self.draft.as_ref(), AtFlags::empty())))
            }),
        }
    }

    fn write_draft(&self, parent: &OwnedFd, node: Node) -> Result<()> {
        if node.kind == EntryKind::Link {
            return Ok(os(rustix::fs::symlinkat(self.store.read(node.id)?, parent, self.draft))?);
        }
        let mut tainted = None;
        if is_linked(node) {
            tainted = Links::open_if_tainted(self.store, node)?;
            if tainted.is_none() {
                return Links::put_back(self.store, node, parent, self.draft);
            }
        }
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mut file =
            File::from(os(rustix::fs::openat(parent, self.draft, flags, Mode::RUSR | Mode::WUSR))?);
        match tainted {
            Some(mut saved) => drop(io::copy(&mut saved, &mut file)?),
            None => self.store.copy_to(node.id, &mut file)?,
        }
        Ok(os(fchmod(&file, permissions(node.mode)))?)
    }

    /// A read-only parent is made writable for the moment.
    fn in_parent(
        &self,
        path: &Path,
        act: impl FnOnce(&OwnedFd, &OsStr) -> Result<()>,
    ) -> Result<()> {
        let (folder, name) = path.parent().zip(path.file_name()).ok_or_else(outside)?;
        let parent = self.open(folder)?;
        let mode = Mode::from_raw_mode(os(fstat(&parent))?.st_mode);
        let is_unlocked = !mode.contains(Mode::WUSR) && fchmod(&parent, mode | Mode::WUSR).is_ok();
        let outcome = act(&parent, name);
        if is_unlocked {
            os(fchmod(&parent, mode))?;
        }
        outcome
    }

    fn open(&self, folder: &Path) -> Result<OwnedFd> {
        let (top, inner) = self.scope.split(folder).ok_or_else(outside)?;
        if inner.iter().any(|name| name == "..") {
            return Err(outside());
        }
        Ok(os(inner.iter().try_fold(open_top(top)?, open_folder))?)
    }
}

fn remove(parent: &OwnedFd, name: &OsStr, flags: AtFlags) -> io::Result<()> {
    match unlinkat(parent, name, flags) {
        Err(Errno::NOENT) => Ok(()),
        other => os(other),
    }
}

fn permissions(mode: u16) -> Mode {
    Mode::from_raw_mode(RawMode::from(mode))
}

fn os<T>(outcome: rustix::io::Result<T>) -> io::Result<T> {
    Ok(outcome?)
}

fn outside() -> Error {
    Error::new("it lies outside the workspace")
}
