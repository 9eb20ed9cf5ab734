//! Waits for names to leave their folders or to come back, on a system that says when they do.

use std::path::PathBuf;
use std::time::Duration;

/// Without the system's word, a loss is seen only this often.
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

#[cfg(target_os = "linux")]
pub use inotify::Removals;

#[cfg(target_os = "linux")]
mod inotify {
    use std::collections::HashMap;
    use std::ffi::{OsStr, OsString};
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::os::unix::ffi::OsStrExt;

    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

    use super::*;

    /// Another machine can change a network's disk without a word, so there is still a look.
    const PATIENCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 250_000_000 };
    /// A session can cause events without end, and must not keep the next look from happening.
    const MAX_EVENTS: usize = 1024;

    pub struct Removals {
        /// `None` if the user has no watch left, or a folder cannot be watched.
        queue: Option<OwnedFd>,
        /// The paths that go through each name of each watched folder.
        paths: HashMap<(i32, OsString), Vec<usize>>,
        has_missed: bool,
    }

    impl Removals {
        /// Each path is a folder, and the names that lead down from it.
        pub fn of(paths: &[(PathBuf, PathBuf)]) -> Self {
            let mut watched = HashMap::<_, Vec<usize>>::new();
            let mut watch = || -> rustix::io::Result<OwnedFd> {
                let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
                let changes = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
                for (index, (top, inner)) in paths.iter().enumerate() {
                    let mut folder = top.clone();
                    for name in inner {
                        let id = inotify::add_watch(&queue, &folder, changes)?;
                        watched.entry((id, name.to_owned())).or_default().push(index);
                        folder.push(name);
                    }
                }
                Ok(queue)
            };
            let queue = watch().inspect_err(|cause| tracing::debug!("no inotify: {cause}")).ok();
            Self { queue, paths: watched, has_missed: false }
        }

        /// Whether [`Self::wait`] has told of every removal so far.
        pub fn is_complete(&self) -> bool {
            self.queue.is_some() && !self.has_missed
        }

        /// Returns soon, with the indices of the paths that have lost a name.
        pub fn wait(&mut self) -> Vec<usize> {
            let Some(queue) = &self.queue else {
                std::thread::sleep(BETWEEN_LOOKS);
                return Vec::new();
            };
            // An interrupted wait only brings the next look forward.
            poll(&mut [PollFd::new(queue, PollFlags::IN)], Some(&PATIENCE)).ok();
            let (mut buffer, mut removed) = ([MaybeUninit::uninit(); 4096], Vec::new());
            let mut events = inotify::Reader::new(queue, &mut buffer);
            for count in 1.. {
                let Ok(event) = events.next() else { break };
                self.has_missed |= event.events().contains(ReadFlags::QUEUE_OVERFLOW);
                if let Some(name) = event.file_name() {
                    let key = (event.wd(), OsStr::from_bytes(name.to_bytes()).to_owned());
                    removed.extend(self.paths.get(&key).into_iter().flatten());
                }
                if count >= MAX_EVENTS && events.is_buffer_empty() {
                    break;
                }
            }
            removed
        }
    }
}

#[cfg(not(target_os = "linux"))]
pub struct Removals;

#[cfg(not(target_os = "linux"))]
impl Removals {
    pub fn of(_paths: &[(PathBuf, PathBuf)]) -> Self {
        Self
    }

    pub fn is_complete(&self) -> bool {
        false
    }

    pub fn wait(&mut self) -> Vec<usize> {
        std::thread::sleep(BETWEEN_LOOKS);
        Vec::new()
    }
}
