//! `CLAUSE_LOG=debug` or `trace`. No event holds a secret, a variable's value or a command's arguments.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Mutex, OnceLock};
use std::time::Instant;

use fs_err::os::unix::fs::OpenOptionsExt;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::error::{Error, Result};
use crate::files;

const VARIABLE: &str = "CLAUSE_LOG";

/// Where the log goes instead of stderr, while Claude has the terminal.
static FILE: OnceLock<Mutex<std::fs::File>> = OnceLock::new();

pub fn start() -> Result<()> {
    let Some(wanted) = std::env::var(VARIABLE).ok().filter(|level| !level.is_empty()) else {
        return Ok(());
    };
    let level: Level = wanted.parse().map_err(|_| {
        Error::new(format!("{VARIABLE} is not a level"))
            .hint("set it to debug or trace, or unset it")
    })?;
    let writer = || -> Box<dyn std::io::Write> {
        match FILE.get().and_then(|file| file.lock().ok()?.try_clone().ok()) {
            Some(file) => Box::new(file),
            None => Box::new(std::io::stderr()),
        }
    };
    // Only clause's own events: a library's could hold a header.
    let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(writer);
    tracing_subscriber::registry().with(own).with(lines).try_init().ok();
    Ok(())
}

/// Sends the rest of the log to a new file in `folder`, and gives its path. `None` if it is off.
pub fn move_to_file(folder: PathBuf) -> Result<Option<PathBuf>> {
    if !tracing::enabled!(Level::ERROR) {
        return Ok(None);
    }
    files::create_private_dir(&folder)?;
    let path = folder.join(format!("{}.log", jiff::Timestamp::now().as_millisecond()));
    let file = fs_err::OpenOptions::new().create(true).append(true).mode(0o600).open(&path)?;
    FILE.get_or_init(|| Mutex::new(file.into_file()));
    Ok(Some(path))
}

/// For a process of clause's own: where this one's log goes, or nowhere.
pub fn stderr_for_child() -> Stdio {
    match FILE.get().and_then(|file| file.lock().ok()?.try_clone().ok()) {
        Some(file) => file.into(),
        None if tracing::enabled!(Level::ERROR) => Stdio::inherit(),
        None => Stdio::null(),
    }
}

/// Logs how long a step took.
pub fn timed<T>(step: &'static str, work: impl Future<Output = T>) -> impl Future<Output = T> {
    // Boxed, since an `async fn` would hold the work twice, and these nest.
    let work = Box::pin(work);
    async move {
        let started = Instant::now();
        let outcome = work.await;
        tracing::debug!("{step}: {:.1} ms", started.elapsed().as_secs_f64() * 1000.0);
        outcome
    }
}
