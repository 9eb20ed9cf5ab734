//! Reads piped input to its end, for a command that needs all of it before it starts.

use std::time::Duration;

use super::ui;
use crate::error::{Error, Result};
use crate::terminal;

const SLOW_PIPE: Duration = Duration::from_secs(2);

/// `what` names the input, for a user who wonders why nothing happens.
pub async fn read_all(what: &str, max_bytes: u64) -> Result<Vec<u8>> {
    let mut reading = std::pin::pin!(async {
        let (mut chunks, mut bytes) = (terminal::read_stdin(), Vec::new());
        while let Some(chunk) = chunks.recv().await {
            bytes.extend_from_slice(&chunk);
            if bytes.len() as u64 > max_bytes {
                return Err(Error::new(format!("the input is over {} MiB", max_bytes >> 20))
                    .hint("put it in the workspace, and name the file in the task"));
            }
        }
        Ok(bytes)
    });
    if let Ok(bytes) = tokio::time::timeout(SLOW_PIPE, &mut reading).await {
        return bytes;
    }
    ui::note(format_args!("Waiting for the end of {what}"));
    reading.await
}
