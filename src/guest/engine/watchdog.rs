//! Ends the engine's container soon after the host has gone, whatever its main thread is doing.
//!
//! A privileged container can mount a FIFO over a file that the guest reads, and so hold that thread.

use std::io;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

/// The main thread needs less than this to end the container in good order.
const PATIENCE: Duration = Duration::from_secs(5);

pub fn start() -> io::Result<()> {
    std::thread::Builder::new().spawn(|| {
        let stdin = io::stdin();
        while poll(&mut [PollFd::new(&stdin, PollFlags::RDHUP)], None) == Err(Errno::INTR) {}
        std::thread::sleep(PATIENCE);
        std::process::exit(1);
    })?;
    Ok(())
}
