//! What a call gives back.

use std::panic::AssertUnwindSafe;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::{FutureExt, Stream};
use serde::{Serialize, Serializer};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::error::Result;
use super::{Adapter, Error, ErrorKind, FunctionCall, Sandbox};

pub(crate) type PieceSink<'a> = Box<dyn FnMut(Piece) + Send + 'a>;

/// More of an answer.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Piece<'a> {
    Text(&'a str),
    /// A call begins, with as much of its arguments as is known.
    Call {
        name: &'a str,
        arguments: &'a str,
    },
    /// More of the last call's.
    Arguments(&'a str),
}

/// The model's answer. As JSON it is what `clause ask --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Answer {
    /// The text. Under a schema it is JSON.
    pub content: String,
    /// The model that answered, with any alias resolved.
    pub model: String,
    /// The CLI that made the call.
    pub adapter: Adapter,
    /// The token counts.
    #[serde(flatten)]
    pub usage: Usage,
    /// The CLI's own estimate, if it gave one.
    pub cost_usd: Option<f64>,
    /// From the call's start to its end, without any wait for a free place.
    #[serde(rename = "duration_ms", serialize_with = "milliseconds")]
    pub duration: Duration,
    /// The tier that the call ran in.
    pub sandbox: Sandbox,
    /// Why the model stopped.
    pub stop_reason: StopReason,
    #[serde(skip)]
    pub(crate) calls: Vec<FunctionCall>,
}

fn milliseconds<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(duration.as_millis().try_into().unwrap_or(u64::MAX))
}

/// Token counts, as the provider reported them. No token is in two of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Usage {
    /// Input that was neither read from the cache nor written to it.
    pub input_tokens: u64,
    /// Output, with any reasoning.
    pub output_tokens: u64,
    /// Input that was read from the provider's cache.
    pub cache_read_tokens: u64,
    /// Input that was written to the provider's cache.
    pub cache_write_tokens: u64,
}

/// Why the model stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// It had finished.
    #[default]
    End,
    /// It reached its limit on tokens, so the content is cut short.
    MaxTokens,
    /// The provider's safety checks stopped it.
    Refusal,
}

/// One item of [`Chunks`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Chunk {
    /// More of the answer's text.
    Text(String),
    /// The whole answer, once every guard has passed.
    Done(Answer),
}

/// An answer as it is written: text, then either [`Chunk::Done`] or an error.
///
/// Dropping it ends the call and its processes.
#[derive(Debug)]
#[must_use = "dropping it ends the call"]
pub struct Chunks {
    chunks: mpsc::UnboundedReceiver<Result<Chunk>>,
    call: JoinHandle<()>,
}

impl Chunks {
    /// The call is a task, so that its deadline holds while nobody reads. The cap bounds the queue.
    pub(super) fn spawn<F>(call: impl FnOnce(PieceSink<'static>) -> F) -> Self
    where
        F: Future<Output = Result<Answer>> + Send + 'static,
    {
        let (sender, chunks) = mpsc::unbounded_channel();
        let texts = sender.clone();
        let answer = call(Box::new(move |piece| {
            if let Piece::Text(text) = piece {
                // A send fails only once the caller has dropped the stream.
                texts.send(Ok(Chunk::Text(text.into()))).ok();
            }
        }));
        let call = tokio::spawn(async move {
            // A stream that merely ended would pass for a whole answer.
            let outcome = AssertUnwindSafe(answer).catch_unwind().await;
            let outcome =
                outcome.unwrap_or_else(|_| Err(ErrorKind::Cli.error("the call panicked")));
            sender.send(outcome.map(Chunk::Done)).ok();
        });
        Self { chunks, call }
    }

    /// The next chunk, or `None` after the last.
    pub async fn next(&mut self) -> Option<Result<Chunk, Error>> {
        self.chunks.recv().await
    }
}

impl Stream for Chunks {
    type Item = Result<Chunk, Error>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.chunks.poll_recv(context)
    }
}

impl Drop for Chunks {
    fn drop(&mut self) {
        self.call.abort();
    }
}
