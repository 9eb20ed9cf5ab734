//! A command that ends when its caller gives up. No engine can end an exec, so a shell announces
//! the process id first.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::{FutureExt, StreamExt, stream};

use crate::error::Result;
use crate::session::{Command, Output, Process, Session};

const ANNOUNCE_PID: &str = r#"echo $$ && exec "$0" "$@""#;
/// Stderr can overtake the announcement.
const MAX_EARLY_CHUNKS: usize = 64;

/// Sends TERM, unless the command's exit has been seen.
pub struct StopOnDrop<'a> {
    session: &'a Session,
    pid: Option<u32>,
    ended: Arc<AtomicBool>,
}

pub async fn spawn(session: &Session, mut command: Command) -> Result<(Process, StopOnDrop<'_>)> {
    command.argv.splice(..0, ["/bin/sh", "-c", ANNOUNCE_PID].map(String::from));
    let Process { stdin, mut output, exit } = session.spawn(command).await?;
    let (mut early, mut pid) = (Vec::new(), None);
    while let Some(chunk) = output.next().await {
        // One short write, so it arrives whole.
        if let Ok(Output::Stdout(mut bytes)) = chunk {
            let digits = bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
            pid = String::from_utf8_lossy(&bytes.split_to(digits)).parse().ok();
            early.push(Ok(Output::Stdout(bytes)));
            break;
        }
        early.push(chunk);
        if early.len() > MAX_EARLY_CHUNKS {
            break;
        }
    }
    let stop = StopOnDrop { session, pid, ended: Arc::default() };
    let ended = stop.ended.clone();
    let exit = exit.inspect(move |_| ended.store(true, Ordering::Relaxed)).boxed();
    Ok((Process { stdin, output: stream::iter(early).chain(output).boxed(), exit }, stop))
}

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        if let Some(pid) = self.pid.filter(|_| !self.ended.load(Ordering::Relaxed)) {
            self.session.terminate(pid);
        }
    }
}
