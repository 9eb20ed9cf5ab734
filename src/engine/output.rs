//! Runs a container for what it prints.

use std::io::Write;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use tokio::sync::mpsc;

use super::{ContainerSpec, Engine, new_name};
use crate::error::{Error, Result};
use crate::files;
use crate::protocol::packet::Output;

/// Enough to copy a large program out of a slow virtual machine.
const TIME_LIMIT: Duration = Duration::from_secs(600);
/// Until then, its image cannot be removed.
const REMOVAL_LIMIT: Duration = Duration::from_secs(30);

impl Engine {
    /// Writes the main process's stdout to `sink`. More than `limit` bytes is an error.
    pub async fn copy_output<W: Write + Send + 'static>(
        &self,
        spec: &ContainerSpec,
        limit: u64,
        mut sink: W,
    ) -> Result<W> {
        let name = new_name();
        let (sender, mut chunks) = mpsc::channel::<Bytes>(16);
        let write = files::off_thread(move || {
            while let Some(chunk) = chunks.blocking_recv() {
                sink.write_all(&chunk)?;
            }
            Ok(sink)
        });
        let read = async {
            let (sender, mut room) = (sender, limit);
            self.create(&name, spec).await?;
            let mut attached = self.attach(&name).await?;
            self.start(&name).await?;
            while let Some(Ok(output)) = attached.output.next().await {
                let Output::Stdout(bytes) = output else { continue };
                room = (room.checked_sub(bytes.len() as u64))
                    .ok_or_else(|| Error::new(format!("it printed over {limit} bytes")))?;
                if sender.send(bytes).await.is_err() {
                    break;
                }
            }
            Ok::<_, Error>(())
        };
        let (read, written) = tokio::join!(tokio::time::timeout(TIME_LIMIT, read), write);
        self.remove(&name).await.ok();
        tokio::time::timeout(REMOVAL_LIMIT, self.wait_for_removal(&name)).await.ok();
        read.map_err(|_| Error::new(format!("it did not end within {TIME_LIMIT:?}")))??;
        written
    }
}
