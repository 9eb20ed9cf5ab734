//! The link, and every message between a session and its guest.
//!
//! The guest is also built on its own, so this module uses nothing else of the crate.

pub mod budget;
pub mod datagrams;
pub mod docker;
mod frame;
pub mod guest;
pub mod home;
pub mod hook;
mod link;
pub mod packet;
pub mod process;
pub mod reclaim;
pub mod survey;

#[cfg(test)]
pub mod tests;

use std::io;
use std::time::Duration;

pub use link::join::join;
pub use link::stream::Stream;
pub use link::{Incoming, Link, Side};

/// Waits out a failure such as too many open files, which must not end a listener.
pub async fn accept_patiently<T, F>(mut accept: impl FnMut() -> F) -> T
where
    F: Future<Output = io::Result<T>>,
{
    loop {
        match accept().await {
            Ok(accepted) => return accepted,
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}

fn invalid(message: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message.to_string())
}
