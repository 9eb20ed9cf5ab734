//! Waits out what a killed launcher left running, which could write after its receipt was made.

use std::path::Path;
use std::time::{Duration, Instant};

use super::registry::{Registry, SessionRecord};
use crate::error::{Error, Result};
use crate::home::Home;
use crate::host::Host;

/// The guest sees its input close, and gives the other processes two seconds.
const GRACE: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(25);

/// How long the processes of a session without a container have to end by themselves.
pub const WATCHDOG_GRACE: Duration = Duration::from_secs(2);

/// Returns once the watchdog of a launcher that is dead by now has killed its group.
pub fn wait_for_watchdog() {
    std::thread::sleep(WATCHDOG_GRACE + WATCHDOG_GRACE / 4);
}

/// Returns once no container runs in `root` without its launcher.
pub fn wait_for_containers(host: &Host, home: &Home, root: &Path) -> Result<()> {
    let mut sessions = Registry::new(home).abandoned();
    sessions.retain(|session| session.overlaps(root));
    sessions.iter().try_for_each(|session| block_on(wait_in_time(host, session)))
}

/// The caller may be on a runtime's thread, where no second runtime can start.
pub(super) fn block_on<T: Send>(work: impl Future<Output = Result<T>> + Send) -> Result<T> {
    let wait =
        || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work);
    let waited = std::thread::scope(|scope| scope.spawn(wait).join());
    waited.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

async fn wait_in_time(host: &Host, session: &SessionRecord) -> Result<()> {
    tokio::time::timeout(PATIENCE, wait_for_end(host, session)).await.map_err(|_| {
        let name = &session.name;
        Error::new(format!("the container {name}, whose session was cut short, may still run"))
            .hint("remove it, or restart the engine, and try again")
    })
}

async fn wait_for_end(host: &Host, session: &SessionRecord) {
    // An engine that is down, as after a reboot, runs nothing.
    let Ok(engine) = session.engine(host).await else { return };
    let started = Instant::now();
    for name in session.containers() {
        while engine.is_running(&name).await {
            if started.elapsed() > GRACE
                && let Err(error) = engine.remove(&name).await
            {
                tracing::debug!("{error}");
            }
            tokio::time::sleep(POLL).await;
        }
    }
}
