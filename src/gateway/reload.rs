//! The rules in force, which follow their files.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::watch;

use super::tasks::Tasks;
use super::{Notices, Policy};
use crate::error::Result;
use crate::home::settings::NetworkMode;

const CHECK_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Reload {
    pub files: Vec<PathBuf>,
    /// Gives the whole policy. Also called once at the start, for a change made during the launch.
    pub load: Arc<dyn Fn() -> Result<Policy> + Send + Sync>,
}

pub struct LiveRules {
    policy: watch::Sender<Arc<Policy>>,
    reload: Option<Reload>,
    stamps: Mutex<Vec<Stamp>>,
    notices: Notices,
}

impl LiveRules {
    pub(super) fn start(
        policy: Policy,
        reload: Option<Reload>,
        notices: Notices,
        tasks: &Tasks,
    ) -> Arc<Self> {
        let policy = watch::Sender::new(enforced(policy));
        let rules = Arc::new(Self { policy, reload, stamps: Mutex::default(), notices });
        if rules.reload.is_some() {
            let rules = rules.clone();
            tasks.spawn(async move {
                loop {
                    tokio::time::sleep(CHECK_INTERVAL).await;
                    rules.follow_files();
                }
            });
        }
        rules
    }

    pub fn current(&self) -> Arc<Policy> {
        self.follow_files();
        self.policy.borrow().clone()
    }

    /// Ends once the rules in force fail this test.
    pub async fn hold_while(self: Arc<Self>, test: impl Fn(&Policy) -> bool) {
        self.policy.subscribe().wait_for(|policy| !test(policy)).await.ok();
    }

    fn follow_files(&self) {
        let Some(reload) = &self.reload else { return };
        let mut stamps = self.stamps.lock().unwrap();
        let found = reload.files.iter().map(|file| stamp(file)).collect();
        if *stamps == found {
            return;
        }
        *stamps = found;
        match (reload.load)() {
            Ok(policy) => drop(self.policy.send_replace(enforced(policy))),
            Err(error) => self.notices.always(&format!("keeping the old network rules: {error}")),
        }
    }
}

/// The proxy dials from the host, so even an open mode must not reach what only the host can.
fn enforced(mut policy: Policy) -> Arc<Policy> {
    if policy.mode == NetworkMode::Open {
        policy.mode = NetworkMode::Audit;
    }
    Arc::new(policy)
}

type Stamp = Option<(u64, u64, i64, i64)>;

fn stamp(file: &Path) -> Stamp {
    file.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}
