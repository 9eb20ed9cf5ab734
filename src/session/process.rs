//! A command in a session, wherever that runs.

use std::collections::BTreeMap;
use std::path::PathBuf;

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use tokio::io::AsyncWriteExt;

use crate::engine::{Input, Output, OutputStream};
use crate::error::{Error, Result};
use crate::text;

/// [`Process::capture`] keeps the end of each stream.
const MAX_CAPTURED: usize = 1 << 20;

#[derive(Clone, Default)]
pub struct Command {
    pub argv: Vec<String>,
    /// Over the plan's.
    pub env: BTreeMap<String, String>,
    /// Instead of the workspace.
    pub workdir: Option<PathBuf>,
    /// In a container, run as its root.
    pub root: bool,
}

impl Command {
    pub fn new(argv: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { argv: argv.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

pub struct Process {
    /// Dropping it is the end of input.
    pub stdin: Input,
    pub output: OutputStream,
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
            let (Output::Stdout(bytes) | Output::Stderr(bytes)) = chunk?;
            show(&bytes);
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
