//! The rules in force, which follow their files.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, watch};
use tokio_util::sync::CancellationToken;

use crate::error::{OrLog, Result};
use crate::files::Stamp;
use crate::gateway::Policy;
use crate::gateway::notices::Notices;
use crate::home::settings::NetworkMode;

const CHECK_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Reload {
    pub files: Vec<PathBuf>,
    /// Gives the whole policy. It is also called once at the start, to catch a change made during
    /// the launch.
    pub load: Arc<dyn Fn() -> Result<Policy> + Send + Sync>,
}

pub struct LiveRules {
    policy: watch::Sender<Arc<Policy>>,
    reload: Option<Reload>,
    last_load: Arc<Mutex<LastLoad>>,
    notices: Notices,
}

#[derive(Default)]
struct LastLoad {
    stamps: Vec<Option<Stamp>>,
    /// A failed load is tried again, since its cause, such as a lack of descriptors, may pass with
    /// no change to the files.
    failed: bool,
}

impl LiveRules {
    pub fn start(
        policy: Policy,
        reload: Option<Reload>,
        notices: Notices,
        ended: &CancellationToken,
    ) -> Arc<Self> {
        let policy = watch::Sender::new(enforced(policy));
        let rules = Arc::new(Self { policy, reload, last_load: Arc::default(), notices });
        if rules.reload.is_some() {
            let rules = rules.clone();
            tokio::spawn(ended.clone().run_until_cancelled_owned(async move {
                loop {
                    tokio::time::sleep(CHECK_INTERVAL).await;
                    rules.current().await;
                }
            }));
        }
        rules
    }

    pub async fn current(self: &Arc<Self>) -> Arc<Policy> {
        if self.reload.is_some() {
            // A slow disk must hold up neither the runtime nor more than one other thread.
            let (rules, mut last) = (self.clone(), self.last_load.clone().lock_owned().await);
            let following = tokio::task::spawn_blocking(move || rules.follow_files(&mut last));
            following.await.or_log("reload the network rules");
        }
        self.last()
    }

    /// As they were at the last look at their files.
    pub fn last(&self) -> Arc<Policy> {
        self.policy.borrow().clone()
    }

    /// Ends once the rules in force fail this test.
    pub async fn hold_while(self: Arc<Self>, test: impl Fn(&Policy) -> bool) {
        // This cannot fail, since `self` holds the sender.
        self.policy.subscribe().wait_for(|policy| !test(policy)).await.ok();
    }

    fn follow_files(&self, last: &mut LastLoad) {
        let Some(reload) = &self.reload else { return };
        let stamps: Vec<_> = reload.files.iter().map(|file| Stamp::of(file)).collect();
        let changed = last.stamps != stamps;
        if !changed && !last.failed {
            return;
        }
        let loaded = (reload.load)();
        let failed = loaded.is_err();
        match loaded {
            Ok(policy) => {
                self.policy.send_replace(enforced(policy));
                if last.failed {
                    self.notices.always("the new network rules now apply");
                }
            }
            Err(error) if changed => {
                self.notices.always(&format!("keeping the old network rules: {error}"));
            }
            Err(_already_told) => {}
        }
        *last = LastLoad { stamps, failed };
    }
}

/// The proxy dials from the host, so even an open mode must not reach what only the host can.
fn enforced(mut policy: Policy) -> Arc<Policy> {
    if policy.mode == NetworkMode::Open {
        policy.mode = NetworkMode::Audit;
    }
    Arc::new(policy)
}
