//! Ends the engine's container if its guest's main thread is held, and so would not see the host go.
//!
//! A privileged container can hold it, by mounting a FIFO over a file that it reads.

use std::io;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

const BEAT: Duration = Duration::from_secs(1);
/// Beats are counted and not timed, so that a machine's sleep does not count.
const MAX_MISSED_BEATS: u32 = 20;

static MISSED_BEATS: AtomicU32 = AtomicU32::new(0);

pub fn start() -> io::Result<()> {
    tokio::spawn(async {
        loop {
            MISSED_BEATS.store(0, Ordering::Relaxed);
            tokio::time::sleep(BEAT).await;
        }
    });
    std::thread::Builder::new().spawn(|| {
        while MISSED_BEATS.fetch_add(1, Ordering::Relaxed) < MAX_MISSED_BEATS {
            std::thread::sleep(BEAT);
        }
        std::process::exit(1);
    })?;
    Ok(())
}
