//! A folder that a container can write: no symlink is followed and no FIFO blocks.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};

use super::if_found;
use crate::error::{Context, Error, Result};

const NO_LINKS: &str = "remove it: clause follows no link in a folder that a container can write";

/// Every `name` is a single path component.
#[derive(Debug)]
pub struct Untrusted {
    dir: Dir,
    path: PathBuf,
}

impl Untrusted {
    /// `path` itself is trusted; only what lies below it is not.
    pub fn open(path: &Path) -> Result<Self> {
        let dir = Dir::open_ambient_dir(path, cap_std::ambient_authority())
            .context(format_args!("cannot open {}", path.display()))?;
        Ok(Self { dir, path: path.to_owned() })
    }

    /// A folder that is open already.
    pub fn of(dir: Dir, path: &Path) -> Self {
        Self { dir, path: path.to_owned() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The handle, for operations that never follow their last component.
    pub fn dir(&self) -> &Dir {
        &self.dir
    }

    /// Whether anything has this name, a dangling symlink included.
    pub fn contains(&self, name: impl AsRef<Path>) -> bool {
        self.dir.symlink_metadata(name).is_ok()
    }

    /// A real subfolder, or `None` if the name is missing or anything else.
    pub fn folder(&self, name: impl AsRef<Path>) -> Option<Self> {
        let dir = self.dir.open_dir_nofollow(&name).ok()?;
        Some(Self { dir, path: self.path.join(name) })
    }

    /// A real folder at a relative path, reached through no link and no `..`.
    pub fn below(&self, relative: &Path) -> Option<Self> {
        let start = Self { dir: self.dir.try_clone().ok()?, path: self.path.clone() };
        relative.iter().try_fold(start, |folder, name| folder.folder(name))
    }

    /// A regular file, or `None` if the name is missing.
    pub fn file(&self, name: impl AsRef<Path>) -> Result<Option<std::fs::File>> {
        if !self.contains_file(name.as_ref())? {
            return Ok(None);
        }
        self.open_regular(name.as_ref(), OpenOptions::new().read(true), "read").map(Some)
    }

    /// A regular file, made for the user alone if the name is missing.
    pub fn open_to_append(&self, name: impl AsRef<Path>) -> Result<std::fs::File> {
        self.contains_file(name.as_ref())?;
        let mut options = OpenOptions::new();
        self.open_regular(name.as_ref(), options.append(true).create(true).mode(0o600), "write")
    }

    /// Anything but a regular file is an error.
    fn contains_file(&self, name: &Path) -> Result<bool> {
        let path = self.path.join(name);
        let found = if_found(self.dir.symlink_metadata(name));
        match found.context(format_args!("cannot read {}", path.display()))? {
            Some(metadata) if !metadata.is_file() => Err(irregular(&path)),
            found => Ok(found.is_some()),
        }
    }

    /// A running session can swap a file after it was looked at, so the handle is checked too.
    fn open_regular(
        &self,
        name: &Path,
        options: &mut OpenOptions,
        verb: &str,
    ) -> Result<std::fs::File> {
        let path = self.path.join(name);
        let doing = format!("cannot {verb} {}", path.display());
        options.follow(FollowSymlinks::No).nonblock(true);
        let file = self.dir.open_with(name, options).context(&doing)?;
        if !file.metadata().context(&doing)?.is_file() {
            return Err(irregular(&path));
        }
        Ok(file.into_std())
    }

    /// A regular file of at most `limit` bytes, or `None` if the name is missing.
    pub fn read(&self, name: impl AsRef<Path>, limit: u64) -> Result<Option<Vec<u8>>> {
        let path = self.path.join(&name);
        let Some(file) = self.file(name)? else { return Ok(None) };
        let mut contents = Vec::new();
        (file.take(limit + 1).read_to_end(&mut contents))
            .context(format_args!("cannot read {}", path.display()))?;
        if contents.len() as u64 > limit {
            return Err(Error::new(format!("{} is over {} KiB", path.display(), limit / 1024))
                .hint("shorten it or move it away"));
        }
        Ok(Some(contents))
    }

    /// Atomically replaces whatever has this name, a symlink included, with a regular file.
    pub fn write(&self, name: impl AsRef<Path>, contents: &[u8], mode: u32) -> Result<()> {
        let draft = format!(".clause-{}.tmp", uuid::Uuid::new_v4().simple());
        let replace = || -> io::Result<()> {
            let mut options = OpenOptions::new();
            options.write(true).create_new(true).mode(mode);
            let mut file = self.dir.open_with(&draft, &options)?;
            file.write_all(contents)?;
            file.sync_all()?;
            self.dir.rename(&draft, &self.dir, &name)
        };
        replace()
            .inspect_err(|_| drop(self.dir.remove_file(&draft)))
            .context(format_args!("cannot write {}", self.path.join(&name).display()))
    }

    /// Renames an entry to a backup name of its own, which it returns.
    pub fn set_aside(&self, name: &str) -> Result<PathBuf> {
        let backup = format!("{name}.backup-{}", jiff::Timestamp::now().as_millisecond());
        (self.dir.rename(name, &self.dir, &backup))
            .context(format_args!("cannot rename {}", self.path.join(name).display()))?;
        Ok(self.path.join(backup))
    }

    pub fn names(&self) -> Result<Vec<OsString>> {
        let list = || self.dir.entries()?.map(|entry| Ok(entry?.file_name())).collect();
        let names: io::Result<_> = list();
        names.context(format_args!("cannot list {}", self.path.display()))
    }

    /// A subfolder at a relative path, made if it is missing.
    pub fn create_folder(&self, relative: &Path) -> Result<Self> {
        let mut current = Self { dir: self.dir.try_clone()?, path: self.path.clone() };
        for name in relative {
            let path = current.path.join(name);
            // Another launch may be making it too.
            if !current.contains(name)
                && let Err(cause) = current.dir.create_dir(name)
                && !current.contains(name)
            {
                return Err(cause).context(format_args!("cannot create {}", path.display()));
            }
            current = current.folder(name).ok_or_else(|| {
                Error::new(format!("{} is not a plain folder", path.display())).hint(NO_LINKS)
            })?;
        }
        Ok(current)
    }

    /// A folder or an empty file at a relative path, unless there is one.
    pub fn create_entry(&self, relative: &Path, is_folder: bool) -> Result<()> {
        if !is_folder
            && let Some(parent) = relative.parent()
            && let Some(name) = relative.file_name()
        {
            let parent = self.create_folder(parent)?;
            if !parent.contains_file(name.as_ref())? {
                parent.open_to_append(name)?;
            }
            return Ok(());
        }
        self.create_folder(relative).map(drop)
    }
}

fn irregular(path: &Path) -> Error {
    Error::new(format!("{} is not a regular file", path.display())).hint(NO_LINKS)
}
