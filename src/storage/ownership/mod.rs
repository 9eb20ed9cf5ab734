//! Makes what a session wrote the user's again. With sudo it can leave files to any owner, and
//! programs that run as root.
//!
//! The host looks for those itself, once the session's container has ended. Only root can mend
//! them, so a fresh container does that if there are any. What that needs is kept on disk
//! meanwhile, for the next command if this process is killed:
//!
//! ```text
//! run/owners/ID.json   an [`OwnerNote`]
//! run/owners/ID.lock   held by the session's process
//! ```

mod earlier;
mod search;

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::{abandoned, docker_stores};
use crate::diagnostics::timed;
use crate::engine::{ContainerSpec, Endpoint, Engine, Mount};
use crate::error::{Error, OrLog, Result};
use crate::files::{self, Lock};
use crate::home::Home;
use crate::host::Host;
use crate::observer::Observer;
use crate::protocol::guest::{Account, MountCheck, as_arguments};
use crate::protocol::reclaim::{Exception, MOUNTS, Reclaim, Reclaimed, is_new};
use crate::{json, text};
use earlier::{EarlierOwners, EarlierSearch};
use search::{Findings, Search, running_accounts};

/// They go on a command line. Past this, another owner's file that has changed becomes the user's.
const MAX_EXCEPTION_BYTES: usize = 256 << 10;
const MAX_ANSWER_BYTES: u64 = 64 << 10;

/// What a session can write, and the container that can mend it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Reach {
    pub workspace: Option<PathBuf>,
    /// None lies within another.
    pub folders: Vec<PathBuf>,
    pub skipped: Vec<PathBuf>,
    /// A mount keeps these from the session, for as long as the host does not replace them.
    pub covered: Vec<CoveredPath>,
    pub endpoint: Endpoint,
    /// It has the guest's folder as its only mount, and lacks the guest's arguments.
    pub mender: ContainerSpec,
    /// For when a new build has replaced the mender's image.
    pub image_name: String,
    pub account: Account,
    /// Whether a file has the same inode inside.
    pub same_inodes: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct CoveredPath {
    path: PathBuf,
    /// A new file can get the inode of one that was just removed, but not its time of birth.
    identity: (u64, SystemTime),
}

impl CoveredPath {
    /// `None` if nothing could tell it from another that takes its place.
    pub fn at(path: PathBuf) -> Option<Self> {
        let found = path.symlink_metadata().ok()?;
        Some(Self { identity: (found.ino(), files::created(&path)?), path })
    }

    fn is_in_place(&self) -> bool {
        Self::at(self.path.clone()).is_some_and(|now| now.identity == self.identity)
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct OwnerNote {
    reach: Reach,
    since: Duration,
    /// Of each folder, since a session could put a link in its place.
    inodes: Vec<Option<u64>>,
    /// `None` until the search for them has ended.
    earlier: Option<EarlierOwners>,
}

/// Dropped before [`Self::reclaim`], it is left to the next command.
pub struct OwnerRecord {
    note: OwnerNote,
    path: PathBuf,
    search: Option<EarlierSearch>,
    _lock: Option<Lock>,
}

fn folder(home: &Home) -> PathBuf {
    home.run_dir().join("owners")
}

impl OwnerRecord {
    /// Call it before the session's first command. It comes with an error if the next command could
    /// not finish the work after a kill.
    pub fn begin(host: &Host, home: &Home, reach: Reach) -> (Self, Result<()>) {
        // Files get their times from a clock that is up to 10 ms behind.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let since = now.saturating_sub(Duration::from_millis(10));
        let inodes = reach.folders.iter().map(|path| files::inode(path)).collect();
        let path = folder(home).join(format!("{}.json", uuid::Uuid::new_v4().simple()));
        let (folders, skipped) = (reach.folders.clone(), reach.skipped.clone());
        let note = OwnerNote { reach, since, inodes, earlier: None };
        let mut record = Self { note: note.clone(), path: path.clone(), search: None, _lock: None };
        let kept = record.keep();
        let is_kept = kept.is_ok();
        let complete = move |earlier: &EarlierOwners| {
            let note = OwnerNote { earlier: Some(earlier.clone()), ..note };
            if is_kept { note.write(&path) } else { Ok(()) }
        };
        record.search = Some(EarlierSearch::start(host.uid, folders, skipped, since, complete));
        (record, kept)
    }

    fn keep(&mut self) -> Result<()> {
        self.path.parent().map_or(Ok(()), files::create_private_dir)?;
        self._lock = Some(Lock::acquire(&self.path.with_extension("lock"))?);
        self.note.write(&self.path)
    }

    /// Call it once the session can no longer write. `workspace` is where that is now, if known.
    pub async fn reclaim(
        mut self,
        host: &Host,
        workspace: Option<PathBuf>,
        observer: &dyn Observer,
    ) {
        let Reach { folders, workspace: earlier, mender, .. } = &mut self.note.reach;
        if let Some(moved) = workspace
            && let Some(folder) = folders.iter_mut().find(|it| Some(&**it) == earlier.as_ref())
        {
            *folder = moved;
        }
        let can_try_again = mender.mounts.iter().all(|guest| guest.source.exists());
        match self.note.mend(host, self.search.take()).await {
            Ok(0) => {}
            Ok(count) => observer.notice(&format!(
                "Gave you back {} that had another owner or a set-id bit.",
                text::count(count, "file")
            )),
            Err(error) => {
                observer.notice(&self.warning(host, &error));
                if can_try_again {
                    return;
                }
            }
        }
        self.discard();
    }

    /// For a session that has run no command.
    pub fn discard(self) {
        if let Some(search) = self.search {
            search.cancel();
        }
        for path in [self.path.clone(), self.path.with_extension("lock")] {
            files::if_found(fs_err::remove_file(path)).or_log("remove the note of owners");
        }
    }

    fn warning(&self, host: &Host, error: &Error) -> String {
        let folders = self.note.reach.folders.iter().map(|folder| folder.to_string_lossy());
        text::printable(&format!(
            "Warning: the session may have left files that are not yours, or that run as root, and \
             clause cannot mend them: {error}. `find {} ! -user {} -o -perm -4000 -o -perm -2000` \
             lists them.",
            shell_words::join(folders),
            host.uid
        ))
    }
}

impl OwnerNote {
    /// No sync, which every launch would wait for. The rename is enough against a kill.
    fn write(&self, path: &Path) -> Result<()> {
        let draft = path.with_extension("new");
        fs_err::write(&draft, serde_json::to_vec(self)?)?;
        Ok(fs_err::rename(draft, path)?)
    }

    /// Those that are still what the session had, with their inodes.
    fn folders(&self) -> Vec<(&Path, u64)> {
        let mut present = Vec::new();
        for (folder, &inode) in self.reach.folders.iter().zip(&self.inodes) {
            if let Some(inode) = inode
                && files::inode(folder) == Some(inode)
            {
                present.push((folder.as_path(), inode));
            }
        }
        present
    }

    /// Gives how many files had to change.
    async fn mend(&self, host: &Host, search: Option<EarlierSearch>) -> Result<usize> {
        let (mut note, user, home) = (self.clone(), host.uid, Home::locate(host));
        let look = move || {
            let covered = note.reach.covered.iter().filter(|covered| covered.is_in_place());
            note.reach.skipped.extend(covered.map(|covered| covered.path.clone()));
            let findings = note.look(user);
            match search {
                Some(search) if findings.foreign.is_empty() => search.cancel(),
                Some(search) => note.earlier = search.finish(),
                None => {}
            }
            Ok(note.mender(&home, &findings))
        };
        let Some(mut spec) = files::off_thread(look).await? else { return Ok(0) };
        let engine = Engine::connect_to(host, self.reach.endpoint.clone()).await?;
        if engine.image(&spec.image).await?.is_none() {
            spec.image = self.reach.image_name.clone();
        }
        let printed =
            timed("mend the files", engine.copy_output(&spec, MAX_ANSWER_BYTES, Vec::new()))
                .await?;
        match json::parse_as::<Reclaimed>(&printed) {
            Ok(reclaimed) => reclaimed.map_err(Error::new),
            Err(_) => Err(Error::new("the container for that ended early")),
        }
    }

    /// Finds what has changed, and is not plainly the user's.
    fn look(&self, user: u32) -> Findings {
        let search = Search::new(user, self.since, &self.reach.skipped);
        let mut findings = search.through(self.folders().iter().map(|(folder, _)| *folder));
        findings.foreign.retain(|(_, it)| is_new(it.ctime(), it.ctime_nsec(), self.since));
        findings
    }

    fn is_earlier(&self, found: &Metadata) -> bool {
        match &self.earlier {
            Some(earlier) => earlier.contains(&(found.ino(), found.uid())),
            // The session was killed in its first moments, so what is older is hardly its work.
            None => found.created().is_ok_and(|born| born < SystemTime::UNIX_EPOCH + self.since),
        }
    }

    /// The container that mends the folders, or `None` if all is well with them.
    fn mender(&self, home: &Home, findings: &Findings) -> Option<ContainerSpec> {
        let (Self { reach, since, .. }, folders) = (self, self.folders());
        if findings.foreign.iter().all(|(_, found)| self.is_earlier(found))
            && !findings.has_privileged_program
            && !findings.has_closed_folder
        {
            return None;
        }

        let mut listed = Vec::from_iter(reach.skipped.iter().map(|it| (it, Exception::Skipped)));
        let (running, mut in_use) = (running_accounts(), Vec::new());
        let with_docker = docker_stores::folders_in_use(home);
        for (path, found) in &findings.foreign {
            if self.is_earlier(found) {
                listed.push((path, Exception::Earlier));
            } else if running
                .may_use(found.uid(), with_docker.iter().any(|it| path.starts_with(it)))
            {
                in_use.push((path, Exception::InUse));
            }
        }
        // A session can make any number of these, so they come last.
        listed.extend(in_use);

        let (mut spec, mut mounts) = (reach.mender.clone(), Vec::new());
        let (mut exceptions, mut room) = (BTreeMap::new(), MAX_EXCEPTION_BYTES);
        for (number, (folder, inode)) in folders.into_iter().enumerate() {
            let target = Path::new(MOUNTS).join(number.to_string());
            for (path, exception) in &listed {
                let Ok(inner) = path.strip_prefix(folder) else { continue };
                let inside: PathBuf = target.iter().chain(inner).collect();
                let inside = inside.to_string_lossy().into_owned();
                let Some(left) = room.checked_sub(serde_json::json!(inside).to_string().len() + 16)
                else {
                    break;
                };
                room = left;
                exceptions.insert(inside, *exception);
            }
            let inode = reach.same_inodes.then_some(inode);
            mounts.push(MountCheck {
                target: target.clone(),
                read_only: false,
                inode,
                holds: None,
            });
            spec.mounts.push(Mount { source: folder.into(), target, read_only: false });
        }
        let reclaim = Reclaim { account: reach.account, since: *since, mounts, exceptions };
        spec.main.extend(as_arguments(&reclaim));
        Some(spec)
    }

    /// A session on a copy, or on no folder, has no later command of its own.
    fn concerns(&self, root: &Path) -> bool {
        let overlaps = |folder: &PathBuf| folder.starts_with(root) || root.starts_with(folder);
        self.reach.workspace.is_none() || self.reach.folders.iter().any(overlaps)
    }
}

/// Does it for the sessions in `root` whose processes were killed. It is quick if there are none.
pub fn reclaim_abandoned(
    host: &Host,
    home: &Home,
    root: &Path,
    observer: &dyn Observer,
) -> Result<()> {
    for entry in folder(home).read_dir().into_iter().flatten().flatten() {
        let path = entry.path();
        let read = || serde_json::from_slice::<OwnerNote>(&std::fs::read(&path).ok()?).ok();
        if path.extension().is_some_and(|end| end == "json")
            && let Some(note) = read().filter(|note| note.concerns(root))
            && let Ok(Some(lock)) = Lock::try_acquire(&path.with_extension("lock"))
        {
            for folder in &note.reach.folders {
                abandoned::wait_for_containers(host, home, folder)?;
            }
            let record = OwnerRecord { note, path, search: None, _lock: Some(lock) };
            abandoned::block_on(async {
                record.reclaim(host, None, observer).await;
                Ok(())
            })?;
        }
    }
    Ok(())
}
