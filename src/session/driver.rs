//! Drives a CLI that reads lines and prints one JSON event a line, as Claude Code does.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use futures_util::future::{BoxFuture, Shared};
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use serde_json::Value;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::Process;
use crate::claude::stream::LineSplitter;
use crate::error::{Error, Result};
use crate::json::{self, JsonFault};
use crate::protocol::packet::Output;
use crate::text;

const KEPT_STDERR: usize = 2048;
/// A CLI's requests are answered, so it could have any amount queued and read none of it.
const MAX_QUEUED_BYTES: usize = 64 << 20;

/// Dropping it lets go of the process.
pub struct Driver {
    /// `None` after the end of input.
    input: Option<mpsc::UnboundedSender<BoxStream<'static, Bytes>>>,
    /// Of the texts that the writer has not begun.
    queued_bytes: Arc<AtomicUsize>,
    overflowed: bool,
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

pub enum PrintedLine {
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
            queued_bytes: Arc::default(),
            overflowed: false,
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

    pub fn send(&mut self, text: String) {
        if text.is_empty() {
            return;
        }
        let queued = self.queued_bytes.clone();
        self.overflowed |= queued.fetch_add(text.len(), Ordering::Relaxed) > MAX_QUEUED_BYTES;
        let begin = async move {
            queued.fetch_sub(text.len(), Ordering::Relaxed);
            text.into()
        };
        self.send_stream(stream::once(begin).boxed());
    }

    /// It is read only as fast as the CLI reads. If that stops reading, its output says why.
    pub fn send_stream(&self, chunks: BoxStream<'static, Bytes>) {
        if let Some(input) = &self.input {
            // It fails only once the CLI has ended, which its output reports.
            input.send(chunks).ok();
        }
    }

    /// Takes effect after all that was sent.
    pub fn end_input(&mut self) {
        self.input = None;
    }

    /// `None` at the end of the output. Cancelling it loses nothing.
    pub async fn next(&mut self) -> Result<Option<PrintedLine>, ReadFault> {
        if self.overflowed {
            return Err(ReadFault::Broken(Error::new("the agent has stopped reading its input")));
        }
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
                    return Ok(Some(PrintedLine::Noise(bytes)));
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

fn parse(mut line: Vec<u8>) -> Result<PrintedLine, ReadFault> {
    match line.starts_with(b"{").then(|| json::parse(&line)) {
        Some(Ok(event)) => Ok(PrintedLine::Event(event, line)),
        Some(Err(JsonFault::TooManyValues)) => {
            Err(ReadFault::TooLarge(Error::new("a line of output has too many JSON values")))
        }
        _ => {
            line.push(b'\n');
            Ok(PrintedLine::Noise(line.into()))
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether it can go on after more than the limit was sent, in answer to as many events.
    async fn survives(stdin: impl AsyncWrite + Send + Unpin + 'static) -> bool {
        let output = stream::repeat_with(|| Ok(Output::Stdout("{}\n".into()))).boxed();
        let process = Process { stdin: Box::new(stdin), output, exit: async { Ok(0) }.boxed() };
        let mut driver = Driver::new(process, 100);
        for _ in 0..4 {
            driver.send(" ".repeat(MAX_QUEUED_BYTES / 2 + 1));
            tokio::task::yield_now().await;
        }
        driver.next().await.is_ok()
    }

    #[tokio::test]
    async fn only_so_much_waits_for_a_cli_that_does_not_read() {
        let (stalled, _unread) = tokio::io::duplex(1);
        assert!(survives(tokio::io::sink()).await && !survives(stalled).await);
    }
}
