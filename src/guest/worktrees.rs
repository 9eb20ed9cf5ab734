//! Keeps git's worktrees usable on both sides where the workspace has another path inside. A
//! worktree and its entry name each other by whole paths.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::{files, mounts};
use crate::protocol::guest::WorktreePlaces;

/// It looks, since no event crosses an engine's virtual machine.
const INTERVAL: Duration = Duration::from_secs(1);
const MAX_ENTRIES: usize = 1000;
const MAX_POINTER_BYTES: u64 = 8 << 10;

pub struct WorktreeWatcher {
    places: WorktreePlaces,
}

impl WorktreeWatcher {
    pub fn start(places: WorktreePlaces) -> Arc<Self> {
        let keeper = Arc::new(Self { places });
        if keeper.places.has_pointers {
            keeper.link_host_path();
        }
        let running = keeper.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(INTERVAL).await;
                running.tend();
            }
        });
        keeper
    }

    pub fn tend(&self) {
        let WorktreePlaces { inside, on_host, .. } = &self.places;
        for (entry, pointer) in self.entries() {
            if pointer.starts_with(inside) && !pointer.starts_with(&entry) {
                self.respell(&entry, &pointer);
            } else if pointer.starts_with(on_host) && !pointer.starts_with(&entry) {
                self.link_host_path();
            }
        }
    }

    /// Each entry, and the `.git` file that it names.
    fn entries(&self) -> impl Iterator<Item = (PathBuf, PathBuf)> {
        let listed = fs::read_dir(&self.places.entries).into_iter().flatten().flatten();
        listed.take(MAX_ENTRIES).filter_map(|entry| {
            let pointer = entry.path().join(line(&entry.path().join("gitdir"))?);
            Some((entry.path(), pointer))
        })
    }

    /// Whether the host's path of the workspace now leads to it.
    fn link_host_path(&self) -> bool {
        let WorktreePlaces { inside, on_host, .. } = &self.places;
        make_in_container(on_host, |path| symlink(inside, path));
        on_host.canonicalize().is_ok_and(|real| real == *inside)
    }

    /// Gives a worktree that was made here the host's paths.
    fn respell(&self, entry: &Path, pointer: &Path) -> Option<()> {
        let WorktreePlaces { inside, on_host, .. } = &self.places;
        let spelt = |path: &Path| Some(on_host.join(path.strip_prefix(inside).ok()?));
        let back = PathBuf::from(line(pointer)?.strip_prefix("gitdir: ")?);
        let is_pair = back == entry || back == spelt(entry)?;
        (is_pair && self.link_host_path()).then_some(())?;
        replace(pointer, &format!("gitdir: {}\n", spelt(entry)?.display())).ok()?;
        replace(&entry.join("gitdir"), &format!("{}\n", spelt(pointer)?.display())).ok()
    }
}

fn line(path: &Path) -> Option<String> {
    // Without its end, git is still writing it.
    files::read_start(path, MAX_POINTER_BYTES)?.strip_suffix('\n').map(Into::into)
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    let (old, draft) = (path.symlink_metadata()?, path.with_extension("clause-draft"));
    let mode = old.mode() & 0o666;
    let mut file = OpenOptions::new().write(true).create_new(true).mode(mode).open(&draft)?;
    // A virtual machine's shared folder has one owner for all its files.
    fchown(&file, Some(old.uid()), Some(old.gid())).ok();
    let replaced = file.write_all(text.as_bytes()).and_then(|()| fs::rename(&draft, path));
    replaced.inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// Only where nothing is yet, and never in a mount, which would put it on the host.
fn make_in_container(path: &Path, make: impl Fn(&Path) -> io::Result<()>) -> Option<()> {
    let known = path.ancestors().find(|known| known.symlink_metadata().is_ok())?;
    let rest = path.strip_prefix(known).ok()?;
    (known != path && rest.iter().all(|part| part != "..")).then_some(())?;
    let (real, table) = (known.canonicalize().ok()?, mounts::table());
    let mount = real.ancestors().find(|folder| table.contains_key(*folder))?;
    (mount == Path::new("/")).then_some(())?;
    let path = real.join(rest);
    fs::create_dir_all(path.parent()?).and_then(|()| make(&path)).ok()
}
