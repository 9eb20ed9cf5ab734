//! A command in a session, wherever that runs.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::{BoxStream, unfold};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::oneshot;

use crate::control::connection::packets;
use crate::error::{Error, Result};
use crate::protocol::Stream;
use crate::protocol::packet::{Output, Packet, UNTRUSTED_LIMIT};
use crate::protocol::process::{Command, ProcessEvent};
use crate::text;

/// [`Process::capture`] keeps the end of each stream.
const MAX_CAPTURED: usize = 1 << 20;

/// What every command of a session gets. Has no `Debug`: a variable may hold a secret.
pub struct CommandDefaults {
    pub env: BTreeMap<String, String>,
    pub workdir: PathBuf,
}

impl CommandDefaults {
    pub(super) fn applied_to(&self, command: Command) -> Command {
        Command {
            env: self.env.clone().into_iter().chain(command.env).collect(),
            workdir: command.workdir.or_else(|| Some(self.workdir.clone())),
            ..command
        }
    }
}

/// Ends the stream's input when it is dropped, as a pipe would.
struct StreamInput(Stream);

impl Drop for StreamInput {
    fn drop(&mut self) {
        self.0.end();
    }
}

impl AsyncWrite for StreamInput {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}

pub struct Process {
    /// Dropping it is the end of input.
    pub stdin: Box<dyn AsyncWrite + Send + Unpin>,
    pub output: BoxStream<'static, io::Result<Output>>,
    /// Await it once `output` has ended.
    pub exit: BoxFuture<'static, Result<u8>>,
}

#[derive(Default)]
pub struct Captured {
    pub code: u8,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Process {
    /// A command in a container. `without_code` judges a stream that ends before the command has.
    pub(super) fn over(
        stream: Stream,
        without_code: impl FnOnce() -> Result<u8> + Send + 'static,
    ) -> Self {
        let (report, code) = oneshot::channel();
        let start = (packets(stream.clone(), UNTRUSTED_LIMIT), report);
        let output = unfold(start, |(mut packets, report)| async move {
            loop {
                match packets.next().await?.ok()? {
                    Packet::Output(output) => return Some((Ok(output), (packets, report))),
                    Packet::Message(ProcessEvent::Exited(code)) => {
                        return report.send(code).ok().and(None);
                    }
                    Packet::Message(ProcessEvent::Stopped) => {}
                }
            }
        });
        let exit = async { code.await.or_else(|_| without_code()) };
        Self {
            stdin: Box::new(StreamInput(stream)),
            output: output.fuse().boxed(),
            exit: Box::pin(exit),
        }
    }

    /// Gives it `input`, and waits for its end.
    pub async fn capture(self, input: &[u8]) -> Result<Captured> {
        let Self { mut stdin, mut output, exit } = self;
        let mut captured = Captured::default();
        // A command may end without reading its input.
        let write = async move { stdin.write_all(input).await.ok() };
        let read = async {
            while let Some(chunk) = output.next().await {
                let (kept, bytes) = match chunk? {
                    Output::Stdout(bytes) => (&mut captured.stdout, bytes),
                    Output::Stderr(bytes) => (&mut captured.stderr, bytes),
                };
                kept.extend(bytes);
                kept.drain(..kept.len().saturating_sub(MAX_CAPTURED));
            }
            exit.await
        };
        let (_, code) = tokio::join!(write, read);
        Ok(Captured { code: code?, ..captured })
    }

    /// Gives it no input, and shows both of its streams as they come.
    pub async fn follow(mut self, mut show: impl FnMut(&[u8])) -> Result<u8> {
        drop(self.stdin);
        while let Some(chunk) = self.output.next().await {
            show(chunk?.bytes());
        }
        self.exit.await
    }
}

impl Captured {
    /// Its output as text, or an error that ends with what it said.
    pub fn success(&self, doing: &str) -> Result<String> {
        if self.code == 0 {
            return Ok(text::tail(&self.stdout, MAX_CAPTURED));
        }
        let said = if self.stderr.is_empty() { &self.stdout } else { &self.stderr };
        Err(Error::new(format!("{doing}: {}", text::tail(said, 1024))))
    }
}
