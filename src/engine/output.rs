//! Runs a container for what it prints.

use std::io::Write;
use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::{ContainerSpec, Engine, new_name};
use crate::error::{Error, OrLog, Result};
use crate::files;
use crate::protocol::packet::Output;

/// Enough to copy a large program out of a slow virtual machine.
const TIME_LIMIT: Duration = Duration::from_secs(600);
/// Until then, its image cannot be removed.
const REMOVAL_LIMIT: Duration = Duration::from_secs(30);

/// They outlive a caller that is interrupted, so that each still removes its container.
static RUNS: LazyLock<TaskTracker> = LazyLock::new(TaskTracker::new);

impl Engine {
    /// Writes the main process's stdout to `sink`. More than `limit` bytes is an error.
    pub async fn copy_output<W: Write + Send + 'static>(
        &self,
        spec: &ContainerSpec,
        limit: u64,
        mut sink: W,
    ) -> Result<W> {
        let (sender, mut chunks) = mpsc::channel::<Bytes>(16);
        let write = files::off_thread(move || {
            while let Some(chunk) = chunks.blocking_recv() {
                sink.write_all(&chunk)?;
            }
            Ok(sink)
        });
        let abandoned = CancellationToken::new();
        let _cancels_when_dropped = abandoned.clone().drop_guard();
        let (engine, spec) = (self.clone(), spec.clone());
        let run = RUNS.spawn(async move {
            let name = new_name();
            let read = async {
                // It is never given up halfway, or the container could appear after its removal.
                engine.create(&name, &spec).await?;
                let reading = engine.read_output(&name, limit, sender);
                abandoned.run_until_cancelled(reading).await.unwrap_or(Ok(()))
            };
            let read = tokio::time::timeout(TIME_LIMIT, read).await;
            engine.remove(&name).await.or_log("remove the container");
            tokio::time::timeout(REMOVAL_LIMIT, engine.wait_for_removal(&name))
                .await
                .or_log("see the container go");
            read.map_err(|_| Error::new(format!("it did not end within {TIME_LIMIT:?}")))?
        });
        let (read, written) = tokio::join!(run, write);
        read.map_err(std::io::Error::from)??;
        written
    }

    async fn read_output(&self, name: &str, limit: u64, sink: mpsc::Sender<Bytes>) -> Result<()> {
        let mut attached = self.attach(name).await?;
        self.start(name).await?;
        let mut room = limit;
        while let Some(Ok(output)) = attached.output.next().await {
            let Output::Stdout(bytes) = output else { continue };
            room = (room.checked_sub(bytes.len() as u64))
                .ok_or_else(|| Error::new(format!("it printed over {limit} bytes")))?;
            if sink.send(bytes).await.is_err() {
                break;
            }
        }
        Ok(())
    }

    /// Waits until the containers of interrupted calls to [`Self::copy_output`] are removed.
    pub async fn finish_abandoned_runs() {
        RUNS.close();
        tokio::time::timeout(REMOVAL_LIMIT, RUNS.wait()).await.or_log("see the containers go");
    }
}
