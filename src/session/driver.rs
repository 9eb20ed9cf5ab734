//! Drives a CLI that reads lines and prints one JSON event a line, as Claude Code does.

use std::collections::VecDeque;

use bytes::Bytes;
use futures_util::future::{BoxFuture, Shared};
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use serde_json::Value;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::{Output, Process};
use crate::claude::stream::LineSplitter;
use crate::error::{Error, Result};
use crate::json::{JsonFault, ValueBudget};
use crate::text;

const KEPT_STDERR: usize = 2048;
const MAX_EVENT_VALUES: usize = 1_000_000;

/// Dropping it lets go of the process.
pub struct Driver {
    /// `None` after the end of input.
    input: Option<mpsc::UnboundedSender<BoxStream<'static, Bytes>>>,
    /// A task, so that input goes on while the caller is busy with an event.
    _writer: JoinSet<std::io::Result<()>>,
    output: stream::Fuse<BoxStream<'static, std::io::Result<Output>>>,
    exit: Shared<BoxFuture<'static, Result<u8>>>,
    splitter: LineSplitter,
    lines: VecDeque<Vec<u8>>,
    stderr: Vec<u8>,
    pub stdout_bytes: usize,
    pub stderr_bytes: usize,
}

pub enum Printed {
    /// An object, and its line without the ending.
    Event(Value, Vec<u8>),
    /// Stderr, or a line that is no event.
    Noise(Bytes),
}

pub enum ReadFault {
    TooLarge(Error),
    Broken(Error),
}

impl Driver {
    pub fn new(Process { stdin, output, exit }: Process, longest_line: usize) -> Self {
        let (input, queued) = mpsc::unbounded_channel();
        let mut writer = JoinSet::new();
        writer.spawn(write(stdin, queued));
        Self {
            input: Some(input),
            _writer: writer,
            output: output.fuse(),
            exit: exit.shared(),
            splitter: LineSplitter::new(longest_line),
            lines: VecDeque::new(),
            stderr: Vec::new(),
            stdout_bytes: 0,
            stderr_bytes: 0,
        }
    }

    pub fn send(&self, text: String) {
        if !text.is_empty() {
            self.send_stream(stream::iter([text.into()]).boxed());
        }
    }

    /// It is read only as fast as the CLI reads. If that stops reading, its output says why.
    pub fn send_stream(&self, chunks: BoxStream<'static, Bytes>) {
        if let Some(input) = &self.input {
            input.send(chunks).ok();
        }
    }

    /// Takes effect after all that was sent.
    pub fn end_input(&mut self) {
        self.input = None;
    }

    /// `None` at the end of the output. Cancelling it loses nothing.
    pub async fn next(&mut self) -> Result<Option<Printed>, ReadFault> {
        loop {
            if let Some(line) = self.lines.pop_front() {
                return parse(line).map(Some);
            }
            match self.output.next().await {
                None => return self.splitter.finish().map(parse).transpose(),
                Some(Err(cause)) => return Err(ReadFault::Broken(cause.into())),
                Some(Ok(Output::Stdout(bytes))) => {
                    self.stdout_bytes += bytes.len();
                    self.lines.extend(self.splitter.push(&bytes).map_err(ReadFault::TooLarge)?);
                }
                Some(Ok(Output::Stderr(bytes))) => {
                    self.stderr_bytes += bytes.len();
                    self.stderr.extend_from_slice(&bytes);
                    self.stderr.drain(..self.stderr.len().saturating_sub(KEPT_STDERR));
                    return Ok(Some(Printed::Noise(bytes)));
                }
            }
        }
    }

    pub fn exit(&self) -> impl Future<Output = Result<u8>> + use<> {
        self.exit.clone()
    }

    /// The end of stderr, safe to print.
    pub fn last_words(&self, bytes: usize) -> String {
        text::tail(&self.stderr, bytes)
    }
}

fn parse(mut line: Vec<u8>) -> Result<Printed, ReadFault> {
    match line.starts_with(b"{").then(|| ValueBudget(MAX_EVENT_VALUES).parse(&line)) {
        Some(Ok(event)) => Ok(Printed::Event(event, line)),
        Some(Err(JsonFault::TooManyValues)) => Err(ReadFault::TooLarge(Error::new(format!(
            "a line of output has over {MAX_EVENT_VALUES} JSON values"
        )))),
        _ => {
            line.push(b'\n');
            Ok(Printed::Noise(line.into()))
        }
    }
}

async fn write(
    mut stdin: impl AsyncWrite + Unpin,
    mut queued: mpsc::UnboundedReceiver<BoxStream<'static, Bytes>>,
) -> std::io::Result<()> {
    while let Some(mut chunks) = queued.recv().await {
        while let Some(chunk) = chunks.next().await {
            stdin.write_all(&chunk).await?;
            stdin.flush().await?;
        }
    }
    stdin.shutdown().await
}

impl From<ReadFault> for Error {
    fn from((ReadFault::TooLarge(error) | ReadFault::Broken(error)): ReadFault) -> Self {
        error
    }
}
