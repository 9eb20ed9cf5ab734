//! Asks `lsof`, which every Mac has. macOS offers no public call that names a TCP socket's owner.

use std::io;
use std::process::Stdio;

use tokio::process::Command;
use tokio::sync::Semaphore;

use super::Ends;

/// The folders where systems keep it.
const PATH: &str = "/usr/sbin:/usr/bin";
/// A flood of connections must not become a flood of processes.
static RUNS: Semaphore = Semaphore::const_new(4);

/// Whether a process of this user's has the client's socket open.
pub(super) async fn is_owned_by(ends: Ends, uid: u32) -> io::Result<bool> {
    let _turn = RUNS.acquire().await;
    let (user, port) = (format!("-u{uid}"), format!("-iTCP:{}", ends.client.port()));
    let mut lsof = Command::new("lsof");
    lsof.args(["-nPw", "-Fn", "-a", &user, &port]).env_clear().env("PATH", PATH);
    let listed = lsof.stdin(Stdio::null()).kill_on_drop(true).output().await?.stdout;
    Ok(String::from_utf8_lossy(&listed).lines().any(|line| connection_in(line) == Some(ends)))
}

/// A line looks like `n127.0.0.1:50000->127.0.0.1:3000`, with the socket's own end first.
fn connection_in(line: &str) -> Option<Ends> {
    let (own, other) = line.strip_prefix('n')?.split_once("->")?;
    Some(Ends::new(own.parse().ok()?, other.parse().ok()?))
}
