//! Notices, on the host, that a covered path has been removed or replaced.
//!
//! The mount over it is then gone, and the session sees whatever has its name. Nothing here asks
//! the guest, so nothing inside can keep it quiet.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use cap_std::fs::{Dir, MetadataExt};
use cap_std::time::SystemTime;
use tokio::sync::watch;

use super::events::Removals;
use crate::error::{Context, Error, Result};
use crate::plan::{Cover, GuardKind, Mounts};
use crate::text;

/// However busy the watched folders are.
const LEAST_BETWEEN_LOOKS: Duration = Duration::from_millis(20);

/// The watch ends at [`Self::end`], or when the last of these is dropped.
#[derive(Clone, Default)]
pub struct GuardWatch {
    loss: watch::Sender<Option<(GuardKind, String)>>,
    is_over: Arc<AtomicBool>,
}

/// A new file can get the inode of one that was just removed, but not its time of birth.
type Identity = (u64, u64, Option<SystemTime>);

struct Covered {
    kind: GuardKind,
    cover: Cover,
    /// It is held open, since the user may move the workspace, whose mounts move with it.
    folder: Arc<Dir>,
    /// `None` for a path that must stay absent.
    identity: Option<Identity>,
}

fn identity(folder: &Dir, cover: &Cover) -> io::Result<Identity> {
    let found = folder.symlink_metadata(&cover.inner)?;
    Ok((found.dev(), found.ino(), found.created().ok()))
}

impl GuardWatch {
    /// Call it once the mount points exist, and before the engine mounts anything on them.
    pub fn start(mounts: &Mounts) -> Result<Self> {
        let guards = mounts.guards.iter().filter(|guard| guard.kind != GuardKind::NestedGit);
        let guards = guards.map(|guard| (guard.kind, &guard.cover));
        let awaited = mounts.awaited.iter().map(|cover| (GuardKind::Hidden, cover));
        let private = mounts.private_covers.iter().map(|cover| (GuardKind::Private, cover));
        let covers: Vec<_> = guards.chain(awaited).chain(private).collect();
        let watch = Self::default();
        if covers.is_empty() {
            return Ok(watch);
        }
        let paths = covers.iter().map(|(_, cover)| (cover.folder.clone(), cover.inner.clone()));
        let mut removals = Removals::of(&paths.collect::<Vec<_>>());
        let (mut folders, mut all) = (HashMap::<PathBuf, Arc<Dir>>::new(), Vec::new());
        for (kind, cover) in covers {
            let doing = format!("cannot watch {}", cover.host_path().display());
            if !folders.contains_key(&cover.folder) {
                let opened = Dir::open_ambient_dir(&cover.folder, cap_std::ambient_authority());
                folders.insert(cover.folder.clone(), opened.context(&doing)?.into());
            }
            let folder = folders[&cover.folder].clone();
            let identity = match mounts.awaited.contains(cover) {
                true => None,
                false => Some(identity(&folder, cover).context(&doing)?),
            };
            all.push(Covered { kind, cover: cover.clone(), folder, identity });
        }
        let (report, is_over) = (watch.loss.clone(), Arc::downgrade(&watch.is_over));
        let is_wanted = move || is_over.upgrade().is_some_and(|it| !it.load(Ordering::SeqCst));
        std::thread::Builder::new().spawn(move || {
            // The report comes before `removals` is dropped, which takes the kernel a while.
            report.send_replace(follow(&all, &mut removals, is_wanted));
        })?;
        Ok(watch)
    }

    /// For when the container has ended, after which clause itself removes some mount points.
    pub fn end(&self) {
        self.is_over.store(true, Ordering::SeqCst);
    }

    /// Why the container must end, if it must.
    pub fn loss(&self) -> Option<Error> {
        self.loss.borrow().as_ref().map(|(kind, story)| explain(*kind, story))
    }

    /// What happened to the path, if a guard is lost. It is safe to print.
    pub fn story(&self) -> Option<String> {
        self.loss.borrow().as_ref().map(|(_, story)| story.clone())
    }

    /// Ends once a guard is lost.
    pub async fn lost(&self) {
        // It cannot fail, since this holds a sender.
        self.loss.subscribe().wait_for(Option::is_some).await.ok();
    }
}

/// Gives the guard that is lost and its story, or `None` once the watch is no longer wanted.
fn follow(
    all: &[Covered],
    removals: &mut Removals,
    is_wanted: impl Fn() -> bool,
) -> Option<(GuardKind, String)> {
    let mut looked = Instant::now();
    loop {
        let mut lost = removals.wait();
        if looked.elapsed() >= LEAST_BETWEEN_LOOKS {
            let is_told = removals.is_complete();
            lost.extend((0..all.len()).filter(|index| !all[*index].is_in_place(is_told)));
            looked = Instant::now();
        }
        if !is_wanted() {
            return None;
        }
        if let Some(covered) = lost.iter().map(|index| &all[*index]).find(|it| it.can_be_shared()) {
            let Covered { kind, cover, identity, .. } = covered;
            let what = if identity.is_some() { "was removed or replaced" } else { "is back" };
            let story = format!("{} {what}", cover.host_path().display());
            return Some((*kind, text::printable(&story)));
        }
    }
}

impl Covered {
    /// A private folder's mount moves with the folder around it, as after `git mv web app`. Nothing
    /// is shared then, unless another folder takes that one's place.
    fn can_be_shared(&self) -> bool {
        if self.kind != GuardKind::Private {
            return true;
        }
        let parent = self.cover.inner.parent().filter(|parent| !parent.as_os_str().is_empty());
        parent.is_none_or(|parent| self.folder.is_dir(parent)) && !self.is_in_place(false)
    }

    /// A session can close a folder on the way. Unless the system `is_told` to report removals from
    /// there, nothing then says that the mount holds.
    fn is_in_place(&self, is_told: bool) -> bool {
        match identity(&self.folder, &self.cover) {
            Ok(found) => Some(found) == self.identity,
            Err(cause) if cause.kind() != ErrorKind::PermissionDenied => self.identity.is_none(),
            Err(_) => is_told,
        }
    }
}

fn explain(kind: GuardKind, story: &str) -> Error {
    let consequence = match kind {
        GuardKind::Hidden => "is no longer hidden",
        GuardKind::Git | GuardKind::NestedGit => {
            "no longer keeps the session from what your own git obeys"
        }
        GuardKind::Settings => "no longer keeps the session from clause's settings",
        GuardKind::Private => "no longer keeps the session from the host's folder",
    };
    Error::new(format!("the session was stopped: {story}, so it {consequence}"))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;
    use crate::plan::Guard;

    fn cover_in(scratch: &Path) -> Cover {
        fs::create_dir_all(scratch.join("top/app")).unwrap();
        fs::write(scratch.join("top/app/.env"), "old").unwrap();
        Cover {
            folder: scratch.join("top"),
            inner: "app/.env".into(),
            target: "/w/app/.env".into(),
        }
    }

    const REPLACEMENTS: [&str; 4] = [
        "echo new >app/draft; mv app/draft app/.env",
        "rm app/.env; echo new >app/.env",
        "mv app/.env app/.env~; echo new >app/.env",
        "mv app old; mkdir app; echo new >app/.env",
    ];

    fn run(script: &str, folder: &Path) {
        let mut shell = std::process::Command::new("/bin/sh");
        assert!(shell.args(["-ec", script]).current_dir(folder).status().unwrap().success());
    }

    #[tokio::test]
    async fn each_way_to_replace_a_file_is_a_loss() {
        // Only the system's word tells of this one, which ends with the same file.
        let relinked =
            cfg!(target_os = "linux").then_some("ln app/.env a; rm app/.env; mv a app/.env");
        for script in REPLACEMENTS.into_iter().chain(relinked) {
            let (scratch, mut mounts) = (tempfile::tempdir().unwrap(), Mounts::default());
            let cover = cover_in(scratch.path());
            mounts.guards.push(Guard { kind: GuardKind::Hidden, cover: cover.clone() });
            let watch = GuardWatch::start(&mounts).unwrap();
            run(script, &cover.folder);
            tokio::time::timeout(Duration::from_secs(60), watch.lost()).await.expect(script);
            assert!(watch.loss().unwrap().message.contains("app/.env was removed or replaced"));
        }
    }

    #[test]
    fn a_look_alone_tells_a_replacement_from_an_edit_or_a_moved_workspace() {
        let harmless = ["echo new >app/.env; chmod 600 app/.env", "mv ../top ../moved"];
        for script in REPLACEMENTS.into_iter().chain(harmless) {
            let scratch = tempfile::tempdir().unwrap();
            let cover = cover_in(scratch.path());
            let folder =
                Dir::open_ambient_dir(&cover.folder, cap_std::ambient_authority()).unwrap();
            let identity = identity(&folder, &cover).ok();
            // The clock that gives files their times moves in steps.
            run(&format!("sleep 0.02; {script}"), &cover.folder);
            let covered =
                Covered { kind: GuardKind::Hidden, cover, folder: folder.into(), identity };
            assert_eq!(covered.is_in_place(false), harmless.contains(&script), "{script}");
        }
    }
}
