//! Records the workspace as it is now.
//!
//! Everything is reached from an open folder by one name, so no symlink is followed even while a
//! session swaps them in. What is left out stays in the tree as a [`Gap`], so that an undo never
//! takes it for something new.

mod coverage;
mod walk;

use std::ffi::OsStr;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;

use jiff::Timestamp;

use super::ignored::FolderRules;
use super::limits::CheckpointLimits;
use super::scope::CheckpointScope;
use super::store::CheckpointStore;
use super::tree::{EntryKind, Gap, Node, TreeEntry};
use crate::error::{Error, Result};

/// More threads only queue for the disk.
const MAX_THREADS: usize = 8;

/// A thread that waits for a subfolder takes on other folders meanwhile, on the same stack.
const STACK_BYTES: usize = 16 << 20;

/// What has been read so far. Unchanged files are not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScanProgress {
    pub files: u64,
    pub bytes: u64,
}

pub struct Scan<'a> {
    pub store: &'a CheckpointStore,
    pub scope: &'a CheckpointScope,
    pub limits: &'a CheckpointLimits,
    /// The rules of the user's global ignore file.
    pub global_ignore: &'a str,
    /// An earlier tree whose coverage is kept, whatever became of the ignore rules since.
    pub baseline: Option<&'a TreeEntry>,
    pub progress: &'a (dyn Fn(ScanProgress) + Sync),
}

impl Scan<'_> {
    /// The caller holds the store's lock. A baseline that has its stamps serves as the cache.
    pub fn run(&self, baseline_has_stamps: bool) -> Result<TreeEntry> {
        let stored = if baseline_has_stamps { None } else { self.store.load_cache() };
        let cached = if baseline_has_stamps { self.baseline } else { stored.as_ref() };
        let check_objects = self.store.may_have_lost_objects();
        let tree = self.walk(cached, check_objects, true)?;
        if check_objects || cached != Some(&tree) {
            self.store.save_cache(&tree);
        }
        Ok(tree)
    }

    /// It stores files but no listings, so only a comparison can use the tree. `latest` is the
    /// session's last tree, and has its stamps.
    pub fn run_for_turn(&self, latest: &TreeEntry) -> Result<TreeEntry> {
        self.walk(Some(latest), false, false)
    }

    fn walk(
        &self,
        cached: Option<&TreeEntry>,
        check_objects: bool,
        stores_listings: bool,
    ) -> Result<TreeEntry> {
        let walk = ScanWalk {
            scan: self,
            check_objects,
            stores_listings,
            settled_before: (Timestamp::now() - self.limits.clock_tick).as_nanosecond(),
            linked_hooks: self.scope.linked_hooks(),
            counts: Counts::default(),
        };
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
        let pool = pool.map_err(|cause| Error::new(format!("cannot start a thread: {cause}")))?;
        pool.install(|| walk.tops(Earlier { cached, baseline: self.baseline }))
    }
}

struct ScanWalk<'a> {
    scan: &'a Scan<'a>,
    /// What the cache names may have been lost since, to a power failure or a clean-up.
    check_objects: bool,
    stores_listings: bool,
    /// In nanoseconds since 1970.
    settled_before: i128,
    linked_hooks: Option<PathBuf>,
    counts: Counts,
}

#[derive(Default)]
struct Counts {
    entries: AtomicU64,
    work_bytes: AtomicU64,
    git_bytes: AtomicU64,
    files_read: AtomicU64,
    bytes_read: AtomicU64,
}

/// The same path in earlier trees.
#[derive(Clone, Copy)]
struct Earlier<'a> {
    cached: Option<&'a TreeEntry>,
    baseline: Option<&'a TreeEntry>,
}

impl Earlier<'_> {
    /// Most folders are unchanged, so the same `position` is tried before a search.
    fn child(self, name: &OsStr, position: usize) -> Self {
        let [cached, baseline] = [self.cached, self.baseline].map(|folder| {
            let in_place = folder?.children.get(position).filter(|child| child.name == name);
            in_place.or_else(|| folder?.child(name))
        });
        Self { cached, baseline }
    }

    fn recorded(self) -> Option<Node> {
        self.baseline.map(|entry| entry.node).filter(|node| node.gap.is_none())
    }

    fn had(self, gap: Gap, kind: EntryKind) -> bool {
        self.baseline.is_some_and(|entry| entry.node.gap == Some(gap) && entry.node.kind == kind)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Area {
    Work,
    /// An ignored folder, entered for what git tracks there or the host may run.
    Ignored,
    Git,
}

#[derive(Clone, Copy)]
struct ScanPlace<'a> {
    path: &'a Path,
    area: Area,
    rules: &'a FolderRules,
    depth: usize,
}

/// One name in the folder that is being read.
#[derive(Clone, Copy)]
struct Listed<'a> {
    parent: BorrowedFd<'a>,
    /// This is the parent's place, while `earlier` is about the name itself.
    place: ScanPlace<'a>,
    name: &'a OsStr,
    earlier: Earlier<'a>,
}

impl Listed<'_> {
    fn path(&self) -> PathBuf {
        self.place.path.join(self.name)
    }
}
