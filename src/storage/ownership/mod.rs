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

mod search;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::abandoned;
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
use search::{Search, running_accounts};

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
struct OwnerNote {
    reach: Reach,
    since: Duration,
    /// Of each folder, since a session could put a link in its place.
    inodes: Vec<Option<u64>>,
    /// The inode and the owner of what other accounts had there before.
    earlier: BTreeSet<(u64, u32)>,
}

/// Dropped before [`Self::reclaim`], it is left to the next command.
pub struct OwnerRecord {
    note: OwnerNote,
    path: PathBuf,
    _lock: Option<Lock>,
}

fn folder(home: &Home) -> PathBuf {
    home.run_dir().join("owners")
}

impl OwnerRecord {
    /// Call it before the session's first command.
    pub fn begin(host: &Host, home: &Home, reach: Reach) -> Self {
        // Files get their times from a clock that is up to 10 ms behind.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let since = now.saturating_sub(Duration::from_millis(10));
        let search = Search { user: host.uid, since: Duration::MAX, skipped: &reach.skipped };
        let foreign = search.through(reach.folders.iter().map(PathBuf::as_path)).foreign;
        let earlier = foreign.iter().map(|(_, found)| (found.ino(), found.uid())).collect();
        let inodes = reach.folders.iter().map(|path| files::inode(path)).collect();
        let path = folder(home).join(format!("{}.json", uuid::Uuid::new_v4().simple()));
        Self { note: OwnerNote { reach, since, inodes, earlier }, path, _lock: None }
    }

    /// Lets the next command finish the work, if this process is killed.
    pub fn keep(&mut self) -> Result<()> {
        self.path.parent().map_or(Ok(()), files::create_private_dir)?;
        self._lock = Some(Lock::acquire(&self.path.with_extension("lock"))?);
        // No sync, which every launch would wait for. The rename is enough against a kill.
        let draft = self.path.with_extension("new");
        fs_err::write(&draft, serde_json::to_vec(&self.note)?)?;
        Ok(fs_err::rename(draft, &self.path)?)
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
        match self.note.mend(host).await {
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
    async fn mend(&self, host: &Host) -> Result<usize> {
        let (note, user) = (self.clone(), host.uid);
        let Some(mut spec) = files::off_thread(move || Ok(note.mender(user))).await? else {
            return Ok(0);
        };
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

    /// The container that mends the folders, or `None` if all is well with them.
    fn mender(&self, user: u32) -> Option<ContainerSpec> {
        let (Self { reach, since, .. }, folders) = (self, self.folders());
        let search = Search { user, since: *since, skipped: &reach.skipped };
        let mut findings = search.through(folders.iter().map(|(folder, _)| *folder));
        findings.foreign.retain(|(_, it)| is_new(it.ctime(), it.ctime_nsec(), *since));
        let is_earlier = |found: &Metadata| self.earlier.contains(&(found.ino(), found.uid()));
        if findings.foreign.iter().all(|(_, found)| is_earlier(found))
            && !findings.has_privileged_program
            && !findings.has_closed_folder
        {
            return None;
        }

        let mut listed = Vec::from_iter(reach.skipped.iter().map(|it| (it, Exception::Skipped)));
        let (running, mut in_use) = (running_accounts(), Vec::new());
        for (path, found) in &findings.foreign {
            if is_earlier(found) {
                listed.push((path, Exception::Earlier));
            } else if running.contains(&found.uid()) {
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
            let record = OwnerRecord { note, path, _lock: Some(lock) };
            abandoned::block_on(async {
                record.reclaim(host, None, observer).await;
                Ok(())
            })?;
        }
    }
    Ok(())
}
