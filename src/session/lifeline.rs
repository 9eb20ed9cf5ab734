//! The container's main process lives as long as its stdin is open, and carries the gateway.
//!
//! A task of its own holds the connection, so that a caller who gives up at any point leaves
//! nothing behind.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::io::StreamReader;

use super::registry::Registration;
use crate::engine::{Attached, ContainerSpec, Engine, Output, OutputStream};
use crate::error::{Error, Result};
use crate::gateway::Gateway;
use crate::text;

const READY_LIMIT: Duration = Duration::from_secs(120);
/// The main process gives the others two seconds.
const END_LIMIT: Duration = Duration::from_secs(5);
const NUDGE_AFTER: Duration = Duration::from_millis(15);
const MAX_STDERR: usize = 4096;

pub struct Lifeline {
    pub has_relay: bool,
    hold: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

impl Lifeline {
    /// Without a `spec`, the container already runs.
    pub async fn open(
        engine: Engine,
        mut registration: Registration,
        spec: Option<ContainerSpec>,
        gateway: Gateway,
    ) -> Result<Self> {
        let (report, ready) = oneshot::channel();
        let (hold, released) = oneshot::channel();
        let task = tokio::spawn(async move {
            let name = registration.name.clone();
            match start(&engine, &name, spec.as_ref()).await {
                Ok(attached) => {
                    let mut watcher = carry(attached, gateway, report, released).await;
                    if timeout(NUDGE_AFTER, &mut watcher).await.is_err() {
                        // A relay that is still starting has not seen the end of its input.
                        engine.signal_unattended(&name, "TERM").await;
                        timeout(END_LIMIT, &mut watcher).await.ok();
                        watcher.abort();
                    }
                    // Root inside could claim to have ended, or keep the main process from ending.
                    engine.signal_unattended(&name, "KILL").await;
                    registration.ended();
                }
                Err(error) => {
                    if engine.remove(&name).await.is_ok() {
                        registration.ended();
                    }
                    drop(registration);
                    report.send(Err(error)).ok();
                }
            }
        });
        let has_relay = ready.await.map_err(|_| Error::new("the session was cancelled"))??;
        Ok(Self { has_relay, hold, task })
    }

    pub fn is_alive(&self) -> bool {
        !self.hold.is_closed()
    }

    /// Returns once nothing in the container runs. The engine removes it afterwards.
    pub async fn close(self) {
        drop(self.hold);
        self.task.await.ok();
    }
}

async fn start(engine: &Engine, name: &str, spec: Option<&ContainerSpec>) -> Result<Attached> {
    let Some(spec) = spec else { return engine.attach(name).await };
    engine.create(name, spec).await?;
    let attached = engine.attach(name).await?;
    engine.start(name).await?;
    Ok(attached)
}

/// Reports whether there is a relay, serves it until released, and then closes the main process's
/// input. The task that it returns ends when that process has.
async fn carry(
    Attached { mut input, output }: Attached,
    gateway: Gateway,
    report: oneshot::Sender<Result<bool>>,
    released: oneshot::Receiver<()>,
) -> JoinHandle<()> {
    let (sender, mut chunks) = mpsc::channel(4);
    let (last_words, said) = oneshot::channel();
    let watcher =
        tokio::spawn(async { last_words.send(watch(output, sender).await).unwrap_or(()) });
    let mut stdout =
        StreamReader::new(futures_util::stream::poll_fn(move |context| chunks.poll_recv(context)));
    let mut answer = String::new();
    let greet = async {
        input.write_all(b"hello\n").await?;
        (&mut stdout).take(64).read_line(&mut answer).await
    };
    timeout(READY_LIMIT, greet).await.ok();
    if !answer.starts_with("ready") {
        drop((input, stdout));
        let said = timeout(END_LIMIT, said).await;
        report.send(Err(explain(&said.ok().and_then(Result::ok).unwrap_or_default()))).ok();
        return watcher;
    }
    let has_relay = answer.trim() == "ready relay";
    report.send(Ok(has_relay)).ok();
    if has_relay {
        tokio::select! {
            _ = gateway.serve_relay(tokio::io::join(stdout, input)) => {}
            _ = released => {}
        }
    } else {
        let mut nowhere = tokio::io::sink();
        tokio::select! {
            _ = tokio::io::copy(&mut stdout, &mut nowhere) => {}
            _ = released => {}
        }
    }
    watcher
}

/// Passes stdout on, and returns the end of stderr once the main process is done.
async fn watch(mut output: OutputStream, stdout: mpsc::Sender<io::Result<Bytes>>) -> String {
    let mut stderr = Vec::new();
    while let Some(Ok(chunk)) = output.next().await {
        match chunk {
            Output::Stdout(bytes) => drop(stdout.send(Ok(bytes)).await),
            Output::Stderr(bytes) => {
                stderr.extend(bytes);
                stderr.drain(..stderr.len().saturating_sub(MAX_STDERR));
                if stderr.ends_with(b"clause: ended\n") {
                    break;
                }
            }
        }
    }
    text::tail(&stderr, MAX_STDERR)
}

fn explain(stderr: &str) -> Error {
    let report = stderr.lines().find_map(|line| line.strip_prefix("clause: ")?.split_once(' '));
    match report {
        Some(("missing" | "swapped", path)) => {
            Error::new(format!("{path} in the container is not the folder that clause mounted"))
                .hint("if the engine runs in a virtual machine, share the folder with it")
                .hint("otherwise something replaced the folder during the launch: try again")
        }
        Some(("listen", what)) => Error::new(format!("the container cannot listen on {what}"))
            .hint("remove that port from host.services"),
        _ => Error::new(format!("the container ended as it started: {stderr}"))
            .hint("its image needs /bin/sh and a writable /etc; `clause -b` rebuilds it"),
    }
}
