//! Makes and removes a worktree's entry in the git folder. Its files are the caller's job.

use std::collections::HashMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use super::repository::HostRepository;
use crate::error::{Error, Result};
use crate::files::Untrusted;
use crate::git_config;
use crate::git_copy::dropped;
use crate::git_copy::folder::MAX_FILE_BYTES;
use crate::git_copy::index::{IndexFile, index_file};
use crate::git_copy::objects::{GITLINK, ObjectWriter};
use crate::git_copy::refs::SYMBOLIC;
use crate::git_copy::worktrees::{UNFINISHED, write_entry};
use crate::workspace::git_index::{ASSUME_UNCHANGED, SKIP_WORKTREE};

/// A file in the entry of a task's worktree, with its token. No session can write there.
pub const TASK_MARK: &str = "clause-task";
const SPARSE_KEYS: [&str; 3] = ["core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse"];

/// As the original was when it was read, and as its copy is.
pub struct CopiedFile {
    pub original: Metadata,
    pub copy: Metadata,
}

impl HostRepository {
    /// Makes the branch at `commit`, and an entry that is locked until [`Self::finish_worktree`].
    pub fn add_worktree(&self, root: &Path, branch: &str, commit: &str) -> Result<PathBuf> {
        let stem = root.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let mut name = format!("worktrees/{stem}");
        while self.folder.has(&name) {
            name.push('_');
        }
        let branch = format!("refs/heads/{branch}");
        self.create_ref(&branch, commit, "branch: Created from HEAD")?;
        let (pointer, head) =
            (root.join(".git").display().to_string(), format!("{SYMBOLIC}{branch}"));
        let draft = write_entry(&self.folder, &*self.refs(), self.has_reftables(), &pointer, head)?;
        self.folder.write(&format!("{draft}/locked"), UNFINISHED)?;
        self.folder.rename(draft, &name)?;
        Ok(self.folder.path.join(name))
    }

    /// Fails unless a checkout's index can be the start of another's.
    pub fn index_to_copy(&self, checkout: &Path) -> Result<IndexFile> {
        let index = self.index_of(checkout)?;
        if index.entries.iter().any(|entry| entry.stage() != 0) {
            return Err(Error::new("this checkout has conflicts")
                .hint("finish or abort the merge or rebase first"));
        }
        Ok(index)
    }

    pub(super) fn index_of(&self, checkout: &Path) -> Result<IndexFile> {
        let prefix = self.prefix_of(checkout);
        match IndexFile::read(&self.folder, &prefix, "index")? {
            Some(index) => Ok(index),
            None if !self.folder.has(&format!("{prefix}index")) => Ok(IndexFile::empty()),
            None => Err(Error::new(format!("{} is damaged", checkout.join("index").display()))),
        }
    }

    /// Gives the new worktree the index and the sparseness of the `original` checkout. `is_withheld`
    /// says which files were not copied on purpose, so that git does not take them for deleted.
    pub fn finish_worktree(
        &self,
        entry: &Path,
        (original, index): (&Path, IndexFile),
        copied: &HashMap<&Path, CopiedFile>,
        is_withheld: impl Fn(&Path) -> bool,
    ) -> Result<()> {
        let (from, to) = (self.prefix_of(original), self.prefix_of(entry));
        let IndexFile { mut entries, modified, .. } = index;
        for entry in &mut entries {
            // With what git saw of the copy, its first `git status` need not read or filter any file.
            match copied.get(entry.as_path()) {
                Some(file) if entry.is_as_seen(&file.original, modified) => entry.see(&file.copy),
                _ => entry.stat = Default::default(),
            }
            if is_withheld(entry.as_path()) {
                entry.flags[1] |= SKIP_WORKTREE;
            }
            // That mark is a running session's, which would never take it off here.
            if entry.mode == GITLINK {
                entry.flags[0] &= !ASSUME_UNCHANGED;
            }
        }
        let objects = ObjectWriter::open(&self.folder, self.hash)?;
        let index = index_file(&entries, self.hash, &|tree| objects.has(tree));
        self.folder.write(&format!("{to}index"), index)?;
        self.copy_sparseness(&from, &to)?;
        self.folder.remove(&format!("{to}locked"))
    }

    fn copy_sparseness(&self, from: &str, to: &str) -> Result<()> {
        let read = |name: &str| self.folder.text(&format!("{from}{name}"), MAX_FILE_BYTES);
        let Some(patterns) = read("info/sparse-checkout")? else { return Ok(()) };
        self.folder.write(&format!("{to}info/sparse-checkout"), patterns)?;
        let mut config = String::new();
        for setting in
            read("config.worktree")?.and_then(|it| git_config::parse(&it)).unwrap_or_default()
        {
            if let Some((section, name)) = setting.key.split_once('.')
                && SPARSE_KEYS.contains(&&*setting.key)
                && setting.value == "true"
            {
                config += &format!("[{section}]\n\t{name} = true\n");
            }
        }
        self.folder.write(&format!("{to}config.worktree"), config)
    }

    /// Whether its files were never all there.
    pub fn is_unfinished(&self, entry: &Path) -> Result<bool> {
        Ok(self.folder.line(&(self.prefix_of(entry) + "locked"))?.as_deref() == Some(UNFINISHED))
    }

    /// Takes the git folders of the clones at these relative paths out of a worktree that is about
    /// to go. It gives the folder that has them at the same paths, if there were any.
    pub fn keep_clones(&self, root: &Path, clones: &[PathBuf]) -> Result<Option<PathBuf>> {
        let (top, own) = (Untrusted::open(root)?, Untrusted::open(&self.folder.path)?);
        let (place, mut kept_in) = (PathBuf::from(dropped::new_folder()), None);
        for clone in clones {
            let Some(inner) = top.below(clone) else { continue };
            // A bare repository is its own git folder.
            let path = if inner.contains(".git") { clone.join(".git") } else { clone.clone() };
            let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { continue };
            let Some(from) = top.below(parent).filter(|it| it.folder(name).is_some()) else {
                continue;
            };
            let to = own.create_folder(&place.join(parent))?;
            // The worktree may be on another disk.
            if from.dir().rename(name, to.dir(), name).is_err() {
                from.copy_to(name, &to)?;
            }
            kept_in = Some(self.folder.path.join(&place));
        }
        Ok(kept_in)
    }

    /// The git folders of its submodules are kept, out of git's sight.
    pub fn remove_worktree(&self, entry: &Path) -> Result<()> {
        let prefix = self.prefix_of(entry);
        if !prefix.starts_with("worktrees/") {
            return Err(Error::new(format!("{} is not a worktree's entry", entry.display())));
        }
        dropped::keep_folder(&self.folder, &format!("{prefix}modules"))?;
        self.folder.remove(prefix.trim_end_matches('/'))?;
        // This fails while there is another.
        self.folder.dir().remove_dir("worktrees").ok();
        Ok(())
    }
}
