//! Reads what is piped to a detached launch, which ends before its session could read it.

use std::io::{IsTerminal, stdin};
use std::time::Duration;

use crate::cli::ui;
use crate::error::{Error, Result};
use crate::terminal;

/// Claude's own limit.
const MAX_BYTES: usize = 10 << 20;
/// As long as Claude waits.
const PATIENCE: Duration = Duration::from_secs(3);

/// Only `-p` waits for a pipe that is silent: `ssh` and many scripts leave one open by accident.
pub async fn read_for_detached(prints: bool) -> Result<Option<String>> {
    if stdin().is_terminal() {
        return Ok(None);
    }
    let (mut chunks, mut bytes, mut has_said_so) = (terminal::read_stdin(), Vec::new(), false);
    loop {
        match tokio::time::timeout(PATIENCE, chunks.recv()).await {
            Ok(Some(chunk)) => bytes.extend_from_slice(&chunk),
            Ok(None) if bytes.is_empty() => return Ok(None),
            Ok(None) => return Ok(Some(String::from_utf8_lossy(&bytes).into())),
            Err(_) if bytes.is_empty() && !prints => {
                ui::note("No input came within three seconds, so the session starts without any.");
                return Ok(None);
            }
            Err(_) if has_said_so => {}
            Err(_) => {
                ui::note("Waiting for the end of piped input (`</dev/null` gives none)");
                has_said_so = true;
            }
        }
        if bytes.len() > MAX_BYTES {
            return Err(Error::new(format!("the input is over {} MiB", MAX_BYTES >> 20))
                .hint("put it in the workspace, and name the file in the prompt"));
        }
    }
}
