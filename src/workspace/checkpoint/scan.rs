//! Records the workspace as it is now.
//!
//! Everything is reached from an open folder by one name, so no symlink is followed even while a
//! session swaps them in. What is left out stays in the tree as a [`Gap`], so that an undo never
//! takes it for something new.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use jiff::Timestamp;
use rayon::prelude::*;
use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;

use super::git::is_git_folder;
use super::host_run::names;
use super::ignored::Rules;
use super::limits::Limits;
use super::scope::{Scope, open_folder, open_top};
use super::store::Store;
use super::tree::{ENTERED_THOUGH_IGNORED, Entry, Gap, Id, Kind, NO_STAMP, Node, Stamp};
use super::{encoding, paths};
use crate::error::{Context, Error, Result};
use crate::files::if_found;

/// More threads only queue for the disk.
const MAX_THREADS: usize = 8;

/// A thread that waits for a subfolder takes on other folders meanwhile, on the same stack.
const STACK_BYTES: usize = 16 << 20;

/// What has been read so far. Unchanged files are not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub files: u64,
    pub bytes: u64,
}

pub struct Scan<'a> {
    pub store: &'a Store,
    pub scope: &'a Scope,
    pub limits: &'a Limits,
    /// An earlier tree whose coverage is kept, whatever became of the ignore rules since.
    pub baseline: Option<&'a Entry>,
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

impl Scan<'_> {
    /// The caller holds the store's lock. A baseline that has its stamps serves as the cache.
    pub fn run(&self, baseline_has_stamps: bool) -> Result<Entry> {
        let stored = if baseline_has_stamps { None } else { self.store.load_cache() };
        let cached = stored.as_ref().map(|cache| &cache.tree);
        let cached = cached.or(self.baseline.filter(|_| baseline_has_stamps));
        let walk = Walk {
            scan: self,
            check_objects: stored.as_ref().is_some_and(|cache| cache.predates_boot),
            settled_before: (Timestamp::now() - self.limits.clock_tick).as_nanosecond(),
            counts: Counts::default(),
        };
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
        let pool = pool.map_err(|cause| Error::new(format!("cannot start a thread: {cause}")))?;
        let tree = pool.install(|| walk.tops(Earlier { cached, baseline: self.baseline }))?;
        if walk.check_objects || cached != Some(&tree) {
            self.store.save_cache(&tree)?;
        }
        Ok(tree)
    }
}

struct Walk<'a> {
    scan: &'a Scan<'a>,
    check_objects: bool,
    /// In nanoseconds since 1970.
    settled_before: i128,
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
    cached: Option<&'a Entry>,
    baseline: Option<&'a Entry>,
}

impl Earlier<'_> {
    fn child(self, name: &OsStr) -> Self {
        let [cached, baseline] = [self.cached, self.baseline].map(|entry| entry?.child(name));
        Self { cached, baseline }
    }

    fn recorded(self) -> Option<Node> {
        self.baseline.map(|entry| entry.node).filter(|node| node.gap.is_none())
    }

    fn had(self, gap: Gap, kind: Kind) -> bool {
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
struct Place<'a> {
    path: &'a Path,
    area: Area,
    rules: &'a Rules,
    depth: usize,
}

impl Walk<'_> {
    fn tops(&self, earlier: Earlier) -> Result<Entry> {
        let scope = self.scan.scope;
        let rules = Rules::above(scope);
        let mut children = Vec::new();
        for path in scope.tops() {
            let opened =
                if_found(open_top(path)).context(format_args!("cannot open {}", path.display()))?;
            let Some(handle) = opened else { continue };
            let area = if path == scope.root { Area::Work } else { Area::Git };
            let place = Place { path, area, rules: &rules, depth: 0 };
            let stat = rustix::fs::fstat(&handle).map_err(io::Error::from)?;
            let entry = self.folder(handle, &stat, place, earlier.child(path.as_os_str()))?;
            children.push(Entry { name: path.into(), ..entry });
        }
        children.sort_by(|left, right| left.name.cmp(&right.name));
        self.seal(0, children, earlier)
    }

    fn folder(
        &self,
        handle: OwnedFd,
        stat: &Stat,
        place: Place,
        earlier: Earlier,
    ) -> Result<Entry> {
        let listing = |cause| self.failure(place.path, cause);
        let mut folder = rustix::fs::Dir::new(handle).map_err(listing)?;
        let names = list(&mut folder).map_err(listing)?;
        let has = |name: &str| {
            names.binary_search_by(|other| other.as_os_str().cmp(name.as_ref())).is_ok()
        };
        if place.depth > 0 && has(".git") && !place.path.starts_with(&self.scan.scope.root) {
            // Another worktree, kept inside the common git folder.
            return Ok(Entry::new("", Node::unrecorded(Kind::Folder, Gap::Skipped)));
        }

        let mut place = place;
        let entered;
        if place.area == Area::Git || is_git_folder(place.path, has) {
            place.area = Area::Git;
        } else if has(".git") || has(".gitignore") {
            entered =
                place.rules.enter(self.scan.scope, place.path, has(".git"), has(".gitignore"));
            place.rules = &entered;
        }
        let (handle, listed) = (folder.fd().map_err(listing)?, names.len());
        let found: Vec<_> =
            names.into_par_iter().map(|name| self.child(handle, name, place, earlier)).collect();
        let mut children = Vec::with_capacity(listed);
        for child in found {
            children.extend(child?);
        }
        let mark = if place.area == Area::Ignored { ENTERED_THOUGH_IGNORED } else { 0 };
        self.seal(mode(stat) & 0o7777 | mark, children, earlier)
    }

    /// Stores a folder's listing.
    fn seal(&self, mode: u16, children: Vec<Entry>, earlier: Earlier) -> Result<Entry> {
        let same = |(old, new): (&Entry, &Entry)| old.node == new.node && old.name == new.name;
        let unchanged = earlier.cached.filter(|cached| {
            cached.node.is(Kind::Folder)
                && cached.children.len() == children.len()
                && cached.children.iter().zip(&children).all(same)
                && self.is_stored(cached.node)
        });
        let node = match unchanged {
            Some(cached) => Node { mode, ..cached.node },
            None => self
                .scan
                .store
                .put(Node::new(Kind::Folder, mode), &encoding::encode_folder(&children))?,
        };
        Ok(Entry { children, ..Entry::new("", node) })
    }

    /// `None` if it vanished.
    fn child(
        &self,
        parent: BorrowedFd,
        name: OsString,
        place: Place,
        earlier: Earlier,
    ) -> Result<Option<Entry>> {
        let earlier = earlier.child(&name);
        let found = match rustix::fs::statat(parent, &name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(cause) => self.unreadable(&place.path.join(&name), Kind::Folder, cause)?,
            Ok(stat) => match FileType::from_raw_mode(stat.st_mode) {
                FileType::Directory => self.subfolder(parent, &name, &stat, place, earlier)?,
                FileType::RegularFile => self.file(parent, &name, &stat, place, earlier)?,
                FileType::Symlink => match rustix::fs::readlinkat(parent, &name, Vec::new()) {
                    Ok(target) => Some(Entry::new(
                        "",
                        self.scan.store.put(Node::new(Kind::Link, 0), target.as_bytes())?,
                    )),
                    Err(cause) => self.unreadable(&place.path.join(&name), Kind::Link, cause)?,
                },
                _ => Some(Entry::new("", Node::new(Kind::Special, 0))),
            },
        };
        Ok(found.map(|entry| Entry { name, ..entry }))
    }

    fn subfolder(
        &self,
        parent: BorrowedFd,
        name: &OsStr,
        stat: &Stat,
        place: Place,
        earlier: Earlier,
    ) -> Result<Option<Entry>> {
        let Scan { scope, limits, .. } = self.scan;
        let path = place.path.join(name);
        let left_out = |gap| Ok(Some(Entry::new("", Node::unrecorded(Kind::Folder, gap))));
        if scope.skip.contains(&path) {
            return left_out(Gap::Skipped);
        }
        let is_git = place.area == Area::Git || name == ".git";
        // A folder is entered as it was in the baseline, so a new rule hides nothing.
        let known = earlier.recorded().filter(|node| node.kind == Kind::Folder);
        let ignored = match known {
            Some(node) => node.mode & ENTERED_THOUGH_IGNORED != 0,
            None => {
                !is_git
                    && earlier.recorded().is_none()
                    && self.is_ignored(&path, Kind::Folder, place, earlier)
            }
        };
        if known.is_none() {
            if ignored && !self.is_wanted(&path, place) {
                return left_out(Gap::Ignored);
            }
            if earlier.had(Gap::OverLimit, Kind::Folder)
                || place.depth >= limits.depth
                || !self.admit_entry()
            {
                return left_out(Gap::OverLimit);
            }
        }
        let area = match (is_git, ignored) {
            (true, _) => Area::Git,
            (false, true) => Area::Ignored,
            (false, false) => Area::Work,
        };
        match open_folder(parent, name) {
            Ok(handle) => {
                let place = Place { path: &path, area, depth: place.depth + 1, ..place };
                self.folder(handle, stat, place, earlier).map(Some)
            }
            Err(cause) => self.unreadable(&path, Kind::Folder, cause),
        }
    }

    fn file(
        &self,
        parent: BorrowedFd,
        name: &OsStr,
        stat: &Stat,
        place: Place,
        earlier: Earlier,
    ) -> Result<Option<Entry>> {
        // Set-id bits are dropped: an undo must not lend the user's rights to a session's program.
        let node = Node { size: stat.st_size as u64, ..Node::new(Kind::File, mode(stat) & 0o777) };
        let left_out = |gap: Gap| {
            let version = stamp(stat).map(u64::to_le_bytes);
            let id =
                if gap.is_by_choice() { Id::default() } else { Id::of(version.as_flattened()) };
            Ok(Some(Entry::new("", Node { id, ..Node::unrecorded(Kind::File, gap) })))
        };
        if let Some(gap) = self.file_gap(name, node.size, place, earlier) {
            return left_out(gap);
        }
        let stamp = self.settled_stamp(stat);
        if let Some(cached) =
            earlier.cached.filter(|cached| stamp != NO_STAMP && cached.stamp == stamp)
            && self.is_stored(cached.node)
        {
            return Ok(Some(Entry { stamp, ..Entry::new("", cached.node) }));
        }

        let path = place.path.join(name);
        let flags =
            OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let file = match rustix::fs::openat(parent, name, flags, Mode::empty()) {
            Ok(handle) => File::from(handle),
            Err(Errno::ACCESS | Errno::PERM) => return left_out(Gap::Unreadable),
            Err(cause) => return self.unreadable(&path, Kind::File, cause),
        };
        if !file.metadata()?.is_file() {
            return left_out(Gap::Unreadable);
        }
        let node = self.scan.store.put_file(node, &file).context(self.recording(&path))?;
        (self.scan.progress)(Progress {
            files: self.counts.files_read.fetch_add(1, Relaxed) + 1,
            bytes: self.counts.bytes_read.fetch_add(node.size, Relaxed) + node.size,
        });
        Ok(Some(Entry { stamp, ..Entry::new("", node) }))
    }

    fn file_gap(&self, name: &OsStr, size: u64, place: Place, earlier: Earlier) -> Option<Gap> {
        let limits = self.scan.limits;
        let may_be_ignored = match place.area {
            Area::Work => size > limits.ignored_file_bytes || earlier.had(Gap::Ignored, Kind::File),
            Area::Ignored => true,
            Area::Git => false,
        };
        if may_be_ignored && earlier.recorded().is_none() {
            let path = place.path.join(name);
            if self.is_ignored(&path, Kind::File, place, earlier) && !self.is_wanted(&path, place) {
                return Some(Gap::Ignored);
            }
        }
        let (limit, spent) = match place.area {
            Area::Git => (limits.total_bytes, &self.counts.git_bytes),
            Area::Work | Area::Ignored => (limits.file_bytes, &self.counts.work_bytes),
        };
        if size > limit {
            return Some(Gap::TooLarge);
        }
        // What the baseline covered stays covered, and only growth counts against the limit.
        let known = earlier.recorded();
        let growth = size.saturating_sub(known.map_or(0, |node| node.size));
        let spend = |spent: u64| Some(spent + growth).filter(|total| *total <= limits.total_bytes);
        let fits = !earlier.had(Gap::OverLimit, Kind::File)
            && (known.is_some() || self.admit_entry())
            && (growth == 0 || spent.fetch_update(Relaxed, Relaxed, spend).is_ok());
        (!fits).then_some(Gap::OverLimit)
    }

    fn is_ignored(&self, path: &Path, kind: Kind, place: Place, earlier: Earlier) -> bool {
        place.area == Area::Ignored
            || earlier.had(Gap::Ignored, kind)
            || place.rules.matches(path, kind == Kind::Folder)
    }

    /// Whether it is recorded even if ignored.
    fn is_wanted(&self, path: &Path, place: Place) -> bool {
        let scope = self.scan.scope;
        names::is_or_leads_to_one(paths::relative(&scope.root, path))
            || place.rules.tracks(scope, path)
    }

    fn admit_entry(&self) -> bool {
        self.counts.entries.fetch_add(1, Relaxed) < self.scan.limits.entries
    }

    fn is_stored(&self, node: Node) -> bool {
        !self.check_objects || self.scan.store.holds(node)
    }

    fn settled_stamp(&self, stat: &Stat) -> Stamp {
        let stamp = stamp(stat);
        if i128::from(stamp[3]) < self.settled_before { stamp } else { NO_STAMP }
    }

    fn unreadable(&self, path: &Path, kind: Kind, cause: Errno) -> Result<Option<Entry>> {
        match cause {
            Errno::NOENT => Ok(None),
            // The fault is not this path's, and going on would record nothing.
            Errno::MFILE | Errno::NFILE | Errno::NOMEM => Err(self.failure(path, cause)),
            _ => Ok(Some(Entry::new("", Node::unrecorded(kind, Gap::Unreadable)))),
        }
    }

    fn recording(&self, path: &Path) -> String {
        format!("cannot record {}", paths::shown(&self.scan.scope.root, path))
    }

    fn failure(&self, path: &Path, cause: Errno) -> Error {
        Error::new(format!("{}: {cause}", self.recording(path)))
            .hint("`--no-checkpoint` goes without a record")
    }
}

fn list(folder: &mut rustix::fs::Dir) -> rustix::io::Result<Vec<OsString>> {
    let mut names = Vec::new();
    for entry in folder {
        match entry?.file_name().to_bytes() {
            b"." | b".." => {}
            name => names.push(OsStr::from_bytes(name).to_owned()),
        }
    }
    names.sort_unstable();
    names.dedup();
    Ok(names)
}

#[allow(clippy::unnecessary_cast, reason = "the fields' types differ between platforms")]
fn stamp(stat: &Stat) -> Stamp {
    let nanoseconds =
        |seconds: u64, fraction: u64| seconds.wrapping_mul(1_000_000_000).wrapping_add(fraction);
    [
        stat.st_ino as u64,
        stat.st_size as u64,
        nanoseconds(stat.st_mtime as u64, stat.st_mtime_nsec as u64),
        nanoseconds(stat.st_ctime as u64, stat.st_ctime_nsec as u64),
    ]
}

#[allow(clippy::unnecessary_cast, reason = "the field's type differs between platforms")]
fn mode(stat: &Stat) -> u16 {
    stat.st_mode as u16
}
