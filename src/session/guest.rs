//! The supervisor's end of the link: what it can ask of a guest. No wait is the guest's to choose.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, future};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::AsyncWriteExt;
use tokio_util::io::StreamReader;
use tokio_util::sync::CancellationToken;

use super::guards::{GuardWatch, spellings};
use super::{CommandDefaults, Process};
use crate::engine::Attached;
use crate::error::{Error, Result};
use crate::protocol::guest::{
    GuestAnswer, GuestFailure, GuestRequest, Preparation, Readiness, SetupCleanup,
};
use crate::protocol::packet::{self, Output, UNTRUSTED_LIMIT};
use crate::protocol::process::Command;
use crate::protocol::{Incoming, Link, Side, Stream};
use crate::suggestion::Suggestion;
use crate::text;

/// Giving the user an image's large home folder can take this long.
const ANSWER_LIMIT: Duration = Duration::from_secs(120);
const MAX_LAST_WORDS: usize = 4096;
/// What a command killed by SIGTERM exits with.
const STOPPED: u8 = 143;

#[derive(Clone)]
pub struct Guest {
    pub link: Link,
    defaults: Arc<CommandDefaults>,
    /// The end of the guest's stderr, and why the link went down.
    last_words: Arc<Mutex<Vec<u8>>>,
    /// The session was asked to end, so the link's end is no failure.
    pub stopping: CancellationToken,
    /// The loss of a guard takes the link down, and is then the reason for every failure.
    pub guards: GuardWatch,
}

impl Guest {
    /// The future moves the link's bytes, and ends with the container's main process.
    pub fn connect(
        Attached { input, output }: Attached,
        defaults: Arc<CommandDefaults>,
        guards: GuardWatch,
    ) -> (Self, Incoming, impl Future<Output = ()> + Send) {
        let last_words = Arc::new(Mutex::new(Vec::new()));
        let kept = last_words.clone();
        let keep = move |bytes: &[u8]| {
            let mut kept = kept.lock().unwrap();
            kept.extend(bytes);
            let excess = kept.len().saturating_sub(MAX_LAST_WORDS);
            kept.drain(..excess);
        };
        let keep_stderr = keep.clone();
        let stdout = output.try_filter_map(move |chunk| {
            future::ok(match chunk {
                Output::Stdout(bytes) => Some(bytes),
                Output::Stderr(bytes) => {
                    tracing::debug!("guest: {}", text::tail(&bytes, MAX_LAST_WORDS));
                    keep_stderr(&bytes);
                    None
                }
            })
        });
        let (link, incoming, pump) =
            Link::new(Side::Caller, StreamReader::new(stdout.boxed()), input);
        let pump = async move {
            match pump.await {
                // The engine closes this way when the guest has left some of its input unread.
                Err(cause) if cause.kind() != io::ErrorKind::ConnectionReset => {
                    keep(format!("\nthe link broke: {cause}").as_bytes());
                }
                _ => {}
            }
        };
        let stopping = CancellationToken::new();
        (Self { link, defaults, last_words, stopping, guards }, incoming, pump)
    }

    pub async fn prepare(&self, preparation: &Preparation) -> Result<Readiness> {
        let request = GuestRequest::Prepare(preparation.clone());
        let answer = self.ask::<Result<Readiness, GuestFailure>>(&request, b"").await;
        if let Some(loss) = self.guards.loss() {
            return Err(loss.hint("try again"));
        }
        answer
            .map_err(|_| {
                Error::new(format!("the container ended as it started{}", self.said())).suggest(
                    "{} checks the engine and the image",
                    Suggestion::in_same_scope("doctor"),
                )
            })?
            .map_err(explain)
    }

    /// The command's stream. Closing it ends the command.
    pub async fn run(&self, command: Command) -> Result<Stream> {
        self.request(&GuestRequest::Run(self.defaults.applied_to(command))).await
    }

    pub async fn spawn(&self, command: Command) -> Result<Process> {
        let guest = self.clone();
        Ok(Process::over(self.run(command).await?, move || guest.exit_without_code()))
    }

    pub async fn write_file(&self, path: &Path, contents: &[u8]) -> Result<()> {
        self.ask::<GuestAnswer>(&GuestRequest::WriteFile(path.into()), contents)
            .await?
            .map_err(explain)
    }

    pub async fn mark_time(&self) -> Result<Duration> {
        self.ask(&GuestRequest::MarkTime, b"").await
    }

    /// Whether the search found a change.
    pub async fn settle(&self, aftermath: SetupCleanup) -> Result<bool> {
        self.ask(&GuestRequest::Settle(aftermath), b"").await
    }

    /// Returns once the guest says that no other process is left.
    pub async fn end_all(&self) -> Result<()> {
        self.ask(&GuestRequest::End, b"").await
    }

    /// For a command whose stream has ended early.
    pub fn exit_without_code(&self) -> Result<u8> {
        if self.stopping.is_cancelled() { Ok(STOPPED) } else { Err(self.lost()) }
    }

    pub async fn request(&self, request: &impl Serialize) -> Result<Stream> {
        let mut stream = self.link.open();
        match tokio::time::timeout(ANSWER_LIMIT, packet::send(&mut stream, request)).await {
            Ok(Ok(())) => Ok(stream),
            _ => Err(self.lost()),
        }
    }

    pub async fn ask<T: DeserializeOwned>(
        &self,
        request: &impl Serialize,
        more: &[u8],
    ) -> Result<T> {
        let mut stream = self.request(request).await?;
        let exchange = async {
            // A guest that has answered already reads no more.
            stream.write_all(more).await.ok();
            stream.end();
            packet::receive(&mut stream, UNTRUSTED_LIMIT).await
        };
        let answer = tokio::time::timeout(ANSWER_LIMIT, exchange).await;
        answer.ok().and_then(Result::ok).ok_or_else(|| self.lost())
    }

    fn said(&self) -> String {
        match text::tail(&self.last_words.lock().unwrap(), MAX_LAST_WORDS) {
            said if said.is_empty() => said,
            said => format!(": {said}"),
        }
    }

    pub(super) fn lost(&self) -> Error {
        if let Some(loss) = self.guards.loss() {
            return loss;
        }
        let what = if self.link.is_up() { "stopped answering" } else { "ended unexpectedly" };
        Error::new(format!("the container {what}{}", self.said()))
            .hint("it may have been killed, or run out of memory, or the engine may have restarted")
    }
}

fn explain(failure: GuestFailure) -> Error {
    let error = |message: String| Error::new(text::printable(&message));
    match failure {
        GuestFailure::Mount(path) => error(format!(
            "{} in the container is not the folder that clause mounted",
            path.display()
        ))
        .hint("if the engine runs in a virtual machine, share the folder with it")
        .hint("otherwise something replaced the folder during the launch: try again"),
        GuestFailure::Spelling(other) => spellings::explain(&other),
        GuestFailure::Listen { address, cause } => {
            error(format!("the container cannot listen on {address} ({cause})"))
                .hint("remove that port from host.services")
        }
        GuestFailure::Write { path, cause } => {
            error(format!("cannot write {} in the container: {cause}", path.display())).hint(
                "check that no read-only mount covers it, and that the engine's disk has room",
            )
        }
    }
}
