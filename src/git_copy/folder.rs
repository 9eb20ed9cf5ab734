//! A git folder that others use meanwhile. Files are replaced whole and under git's own locks, and
//! no path leads out of it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cap_fs_ext::OpenOptionsSyncExt;
use cap_std::fs::{Dir, MetadataExt, OpenOptions};
use serde::{Deserialize, Serialize};

use crate::error::{Context, Error, Result};
use crate::files::Untrusted;

/// For an index, a list of refs or a reflog. The largest real ones are about a fifth of it.
pub const MAX_FILE_BYTES: u64 = 512 << 20;
const MAX_LINE_BYTES: u64 = 8 << 10;
const MAX_WALKED: usize = 1_000_000;

/// One exchange at a time uses a folder, so one name will do, and no draft is ever left behind twice.
const DRAFT: &str = "clause-draft";
/// clause's locks are links with this target, so that one which a kill has left can be told from git's.
const LOCK_MARK: &str = "held-by-clause";

/// What tells one version of a file or a folder from the next.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp(u64, u64, i64, i64);

impl Stamp {
    /// For what is no file of its own.
    pub fn of_contents(contents: &[u8]) -> Self {
        let digest = blake3::hash(contents);
        let start = digest.as_bytes().first_chunk().copied().unwrap_or_default();
        Self(u64::from_be_bytes(start), contents.len() as u64, 0, 0)
    }

    /// A disk's clock is coarse, so a change may yet come that leaves such a stamp as it is.
    fn is_too_young(self) -> bool {
        let Self(_, _, seconds, nanoseconds) = self;
        let tick =
            if nanoseconds == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
        let changed = Duration::new(seconds.unsigned_abs(), nanoseconds as u32);
        SystemTime::UNIX_EPOCH.elapsed().is_ok_and(|now| now.abs_diff(changed) < tick)
    }
}

/// Every `name` is a relative path with slashes.
pub struct GitFolder {
    dir: Dir,
    pub path: PathBuf,
    watched: RefCell<HashMap<String, Option<Stamp>>>,
    /// A change may have come that no stamp shows.
    is_unsettled: Cell<bool>,
    is_blocked: Cell<bool>,
}

impl GitFolder {
    /// It follows no link on the way, since a session may have written the folders above.
    pub fn open(path: &Path) -> Result<Self> {
        let below_root = path.strip_prefix("/").unwrap_or(path);
        let folder = Untrusted::open(Path::new("/"))?.below(below_root);
        let folder = folder
            .ok_or_else(|| Error::new(format!("{} is not a plain folder", path.display())))?;
        Ok(Self::of(folder.dir().try_clone()?, path.into()))
    }

    pub fn inner(&self, name: &str) -> Result<Self> {
        let dir = self.dir.open_dir(name).context(self.doing("open", name))?;
        Ok(Self::of(dir, self.path.join(name)))
    }

    fn of(dir: Dir, path: PathBuf) -> Self {
        let (watched, is_blocked) = Default::default();
        Self { dir, path, watched, is_unsettled: Cell::new(true), is_blocked }
    }

    pub fn dir(&self) -> &Dir {
        &self.dir
    }

    fn doing(&self, verb: &str, name: &str) -> String {
        format!("cannot {verb} {}", self.path.join(name).display())
    }

    pub fn stamp(&self, name: &str) -> Option<Stamp> {
        let found = self.dir.symlink_metadata(name).ok()?;
        Some(Stamp(found.ino(), found.size(), found.ctime(), found.ctime_nsec()))
    }

    pub fn has(&self, name: &str) -> bool {
        self.stamp(name).is_some()
    }

    /// Whether this is still the folder that has a name in another.
    pub fn is(&self, parent: &Self, name: &str) -> bool {
        self.dir.dir_metadata().ok().map(|own| own.ino()) == parent.stamp(name).map(|stamp| stamp.0)
    }

    pub fn has_folder(&self, name: &str) -> bool {
        self.dir.symlink_metadata(name).is_ok_and(|found| found.is_dir())
    }

    /// Call it before reading. [`Self::has_changed`] then covers this name.
    pub fn watch(&self, name: &str) -> Option<Stamp> {
        let stamp = self.stamp(name);
        if stamp.is_some_and(Stamp::is_too_young) {
            self.is_unsettled.set(true);
        }
        self.watched.borrow_mut().entry(name.into()).or_insert(stamp);
        stamp
    }

    /// Says that something had to wait, so another meeting is needed.
    pub fn look_again(&self) {
        self.is_blocked.set(true);
    }

    pub fn is_blocked(&self) -> bool {
        self.is_blocked.get()
    }

    pub fn has_changed(&self) -> bool {
        self.is_unsettled.get() || self.has_surely_changed()
    }

    pub fn has_surely_changed(&self) -> bool {
        self.is_blocked()
            || self.watched.borrow().iter().any(|(name, stamp)| self.stamp(name) != *stamp)
    }

    pub fn forget_watched(&self) {
        self.watched.borrow_mut().clear();
        self.is_unsettled.set(false);
        self.is_blocked.set(false);
    }

    /// `None` if the name is missing, or is anything but a regular file.
    pub fn file(&self, name: &str) -> Result<Option<File>> {
        let opened = self.dir.open_with(name, OpenOptions::new().read(true).nonblock(true));
        match if_there(opened).context(self.doing("read", name))? {
            Some(file) if file.metadata()?.is_file() => Ok(Some(file.into_std())),
            _ => Ok(None),
        }
    }

    pub fn read(&self, name: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        let Some(file) = self.file(name)? else { return Ok(None) };
        read_whole(&file, limit).context(self.doing("read", name)).map(Some)
    }

    pub fn text(&self, name: &str, limit: u64) -> Result<Option<String>> {
        Ok(self.read(name, limit)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// The one line of a small file.
    pub fn line(&self, name: &str) -> Result<Option<String>> {
        let Some(file) = self.file(name)? else { return Ok(None) };
        let mut bytes = Vec::with_capacity(128);
        file.take(MAX_LINE_BYTES).read_to_end(&mut bytes).context(self.doing("read", name))?;
        Ok(Some(String::from_utf8_lossy(bytes.trim_ascii()).into_owned()))
    }

    /// Each name in a folder, and whether it is a folder too. The folder is watched from now on.
    pub fn entries(&self, name: &str) -> Result<Vec<(String, bool)>> {
        self.watch(name);
        let list = || -> io::Result<Vec<(String, bool)>> {
            let mut entries = Vec::new();
            for entry in if_there(self.dir.read_dir(name))?.into_iter().flatten().take(MAX_WALKED) {
                let entry = entry?;
                if let Ok(name) = entry.file_name().into_string() {
                    entries.push((name, entry.file_type()?.is_dir()));
                }
            }
            Ok(entries)
        };
        list().context(self.doing("list", name))
    }

    /// The names of all files below a folder.
    pub fn walk(&self, top: &str) -> Result<Vec<String>> {
        let (mut files, mut pending, mut walked) = (Vec::new(), vec![top.to_owned()], 0);
        while let Some(folder) = pending.pop() {
            for (name, is_folder) in self.entries(&folder)? {
                if is_folder { &mut pending } else { &mut files }.push(format!("{folder}/{name}"));
                walked += 1;
            }
            if walked >= MAX_WALKED {
                let doing = self.doing("list", top);
                return Err(Error::new(format!("{doing}: it has over {MAX_WALKED} entries")));
            }
        }
        Ok(files)
    }

    /// Writes the file that [`Self::put_draft`] then moves to its place.
    pub fn draft(&self, contents: &[u8]) -> Result<File> {
        self.remove(DRAFT)?;
        let mut file = self.create(DRAFT)?;
        file.write_all(contents).context(self.doing("write", DRAFT))?;
        Ok(file)
    }

    pub fn put_draft(&self, name: &str) -> Result<()> {
        let rename = || self.with_parent(name, || self.dir.rename(DRAFT, &self.dir, name));
        // Git leaves the folders of deleted refs behind.
        if self.has_folder(name) && self.walk(name)?.is_empty() {
            self.remove(name)?;
        }
        rename().context(self.doing("write", name))
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        self.draft(contents.as_ref())?;
        self.put_draft(name)
    }

    /// A file that does not exist yet.
    pub fn create(&self, name: &str) -> Result<File> {
        let mut options = OpenOptions::new();
        options.read(true).write(true).create_new(true);
        let created = self.with_parent(name, || self.dir.open_with(name, &options));
        Ok(created.context(self.doing("create", name))?.into_std())
    }

    pub fn append(&self, name: &str, contents: &str) -> Result<()> {
        let Some(stamp) = self.stamp(name).filter(|_| !self.has_folder(name)) else {
            return self.write(name, contents);
        };
        let append = || -> io::Result<()> {
            let mut file =
                self.dir.open_with(name, OpenOptions::new().append(true).nonblock(true))?;
            file.write_all(contents.as_bytes()).inspect_err(|_| drop(file.set_len(stamp.1)))
        };
        append().context(self.doing("write", name))
    }

    pub fn create_folder(&self, name: &str) -> Result<()> {
        self.dir.create_dir_all(name).context(self.doing("create", name))
    }

    pub fn rename(&self, from: &str, to: &str) -> Result<()> {
        let renamed = self.with_parent(to, || self.dir.rename(from, &self.dir, to));
        renamed.context(self.doing("rename", from))
    }

    /// A file, or a folder with all that it holds.
    pub fn remove(&self, name: &str) -> Result<()> {
        let removed = if self.has_folder(name) {
            self.dir.remove_dir_all(name)
        } else {
            self.dir.remove_file(name)
        };
        if_there(removed).context(self.doing("remove", name)).map(drop)
    }

    fn with_parent<T>(&self, name: &str, work: impl Fn() -> io::Result<T>) -> io::Result<T> {
        match (work(), name.rsplit_once('/')) {
            (Err(cause), Some((parent, _))) if cause.kind() == io::ErrorKind::NotFound => {
                self.dir.create_dir_all(parent)?;
                work()
            }
            (outcome, _) => outcome,
        }
    }

    /// Whether a git command is changing this file.
    pub fn is_locked(&self, name: &str) -> bool {
        let lock = format!("{name}.lock");
        let is_own = self.dir.read_link_contents(&lock).is_ok_and(|to| to == Path::new(LOCK_MARK));
        if is_own {
            // No other exchange runs in this folder, so the lock is that of a killed one.
            return self.remove(&lock).is_err();
        }
        self.has(&lock)
    }

    /// `None` if git has the lock. The exchange then looks again.
    pub fn lock(&self, name: &str) -> Result<Option<GitLock<'_>>> {
        let lock = format!("{name}.lock");
        if !self.is_locked(name) {
            let mut made = self.with_parent(&lock, || self.dir.symlink_contents(LOCK_MARK, &lock));
            if made.as_ref().is_err_and(|cause| !is_race(cause)) {
                // Some disks have no links.
                made = self
                    .dir
                    .open_with(&lock, OpenOptions::new().write(true).create_new(true))
                    .map(drop);
            }
            match made {
                Ok(()) => return Ok(Some(GitLock { folder: self, name: lock })),
                Err(cause) if is_race(&cause) => {}
                Err(cause) => return Err(cause).context(self.doing("create", &lock)),
            }
        }
        self.look_again();
        Ok(None)
    }

    /// Moves the draft to its place, unless that file is locked or is no longer the one with `stamp`.
    pub fn put_draft_over(&self, name: &str, stamp: Option<Stamp>) -> Result<bool> {
        let lock = self.lock(name)?;
        if lock.is_none() || self.stamp(name) != stamp {
            self.look_again();
            return self.remove(DRAFT).map(|()| false);
        }
        self.put_draft(name).map(|()| true)
    }
}

pub struct GitLock<'a> {
    folder: &'a GitFolder,
    name: String,
}

impl Drop for GitLock<'_> {
    fn drop(&mut self) {
        // If this fails, the next exchange knows the lock for clause's own.
        self.folder.dir.remove_file(&self.name).ok();
    }
}

pub fn read_whole(file: &File, limit: u64) -> Result<Vec<u8>> {
    let length = file.metadata()?.len();
    if length > limit {
        return Err(Error::new(format!("it is over {} KiB", limit >> 10)));
    }
    let mut bytes = Vec::with_capacity(length as usize + 1);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Git has taken the lock, or has removed its empty folder, or has put a ref in that folder's place.
fn is_race(cause: &io::Error) -> bool {
    use io::ErrorKind::{AlreadyExists, NotADirectory, NotFound};
    matches!(cause.kind(), AlreadyExists | NotFound | NotADirectory)
}

fn if_there<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match outcome {
        Err(cause) if matches!(cause.kind(), NotFound | NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}
