//! Talks to a running CLI, and holds it to the cap while it reads.

use std::time::Duration;

use futures_util::future::FutureExt;
use futures_util::{StreamExt, TryFutureExt};
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;

use super::adapter::{Dialogue, Job, Progress, Stage};
use super::answer::TextSink;
use super::audit::Record;
use super::builder::Config;
use super::error::Result;
use super::sandbox::{self, Place};
use super::{Error, ErrorKind};
use crate::claude::stream::Lines;
use crate::engine::{Input, Output};
use crate::gateway::{Tally, Turnstile};
use crate::session::Process;
use crate::text;

/// Room for a CLI's warnings and the wrapping of its events, however low the cap.
const OVERHEAD_BYTES: usize = 256 << 10;
const STDERR_TAIL_BYTES: usize = 1000;
/// How long a CLI's children may outlive it.
const GRACE: Duration = Duration::from_secs(2);
/// OpenCode would otherwise retry, in silence, until the deadline.
const MAX_ATTEMPTS: u32 = 3;

pub struct Exchange<'a> {
    config: &'a Config,
    dialogue: Box<dyn Dialogue>,
    progress: &'a mut Progress,
    record: &'a mut Record,
    texts: Option<TextSink>,
    /// Stops at the answer, and does not wait for the CLI to end.
    hurried: bool,
    lines: Lines,
    /// How much of the answer `texts` has had.
    streamed: usize,
    /// Output that is no event.
    noise_bytes: usize,
    stderr: Vec<u8>,
}

impl<'a> Exchange<'a> {
    pub fn new(
        config: &'a Config,
        job: &Job,
        progress: &'a mut Progress,
        record: &'a mut Record,
        texts: Option<TextSink>,
        hurried: bool,
    ) -> Self {
        // An event can repeat the prompt or the answer, and JSON can double their size.
        let longest = config.max_bytes.saturating_add(job.prompt.bytes()).saturating_mul(2);
        Self {
            config,
            dialogue: job.dialogue(),
            progress,
            record,
            texts,
            hurried,
            lines: Lines::new(longest.saturating_add(OVERHEAD_BYTES)),
            streamed: 0,
            noise_bytes: 0,
            stderr: Vec::new(),
        }
    }

    pub async fn run(
        mut self,
        process: Process,
        place: &Place,
        turnstile: Option<Turnstile>,
    ) -> Result<()> {
        let Some(turnstile) = turnstile else { return self.talk(process, place).await };
        let hopeless = |tally: &Tally| tally.refused || tally.failures >= MAX_ATTEMPTS;
        let outcome = tokio::select! {
            outcome = self.talk(process, place) => outcome,
            () = turnstile.wait_for(hopeless) => Err(ErrorKind::Provider.error("no answer")),
        };
        // What the broker saw is surer than what the CLI says of it.
        match (turnstile.tally(), outcome) {
            (_, Err(error)) if error.kind() == ErrorKind::LockdownViolation => Err(error),
            (Tally { refused: true, .. }, _) => {
                let adapter = self.config.adapter;
                Err(Error::violation(format_args!("{adapter} tried to take another turn")))
            }
            (Tally { failure: Some((status, message)), .. }, Err(_)) => {
                Err(Error::from_provider(Some(status), &message))
            }
            (_, outcome) => outcome,
        }
    }

    async fn talk(&mut self, process: Process, place: &Place) -> Result<()> {
        let Process { stdin, mut output, exit } = process;
        let exit = exit.map_err(|cause| ErrorKind::Cli.wrap(cause)).shared();
        let (sender, input) = mpsc::unbounded_channel();
        let mut sender = Some(sender);
        let mut feeding = std::pin::pin!(feed(stdin, input).fuse());
        self.dialogue.open(self.progress);
        loop {
            self.pass_input(&mut sender);
            let outlived = async {
                exit.clone().await.ok();
                tokio::time::sleep(GRACE).await;
            };
            let chunk = tokio::select! {
                biased;
                () = &mut feeding => continue,
                chunk = output.next() => chunk,
                // Something else holds the CLI's output open.
                () = outlived, if place.is_on_host() => return Err(self.stray()),
            };
            let Some(chunk) = chunk else { break };
            self.take(chunk.map_err(|cause| ErrorKind::Cli.wrap(cause))?)?;
            match self.progress.stage {
                Stage::CutShort => return Ok(()),
                Stage::Answered if self.hurried => return Ok(()),
                Stage::Answered | Stage::Asking => {}
            }
        }
        self.lines.finish().map_or(Ok(()), |line| self.take_line(&line))?;
        let code = *self.record.exit_code.insert(exit.await?);
        if !place.empties_within(GRACE).await {
            return Err(self.stray());
        }
        match (self.progress.stage, code) {
            (Stage::Answered, 0) | (Stage::CutShort, _) => Ok(()),
            _ => {
                let stderr = text::tail(&self.stderr, STDERR_TAIL_BYTES);
                Err(sandbox::explain_exit(self.config, code, &stderr))
            }
        }
    }

    fn pass_input(&mut self, sender: &mut Option<mpsc::UnboundedSender<String>>) {
        if let Some(sender) = sender.as_ref().filter(|_| !self.progress.input.is_empty()) {
            sender.send(std::mem::take(&mut self.progress.input)).ok();
        }
        sender.take_if(|_| self.progress.input_ended);
    }

    fn take(&mut self, chunk: Output) -> Result<()> {
        match chunk {
            Output::Stdout(bytes) => {
                self.record.stdout_bytes += bytes.len();
                let lines = self.lines.push(&bytes).map_err(|_| self.over_cap())?;
                lines.iter().try_for_each(|line| self.take_line(line))
            }
            Output::Stderr(bytes) => {
                self.record.stderr_bytes += bytes.len();
                self.stderr.extend_from_slice(&bytes);
                self.stderr.drain(..self.stderr.len().saturating_sub(STDERR_TAIL_BYTES));
                self.take_noise(bytes.len())
            }
        }
    }

    fn take_line(&mut self, line: &[u8]) -> Result<()> {
        if self.progress.stage == Stage::CutShort {
            return Ok(());
        }
        let event = line.starts_with(b"{").then(|| serde_json::from_slice(line).ok());
        let Some(event) = event.flatten() else { return self.take_noise(line.len() + 1) };
        self.dialogue.hear(&event, self.progress)?;
        if self.progress.text.len() > self.config.max_bytes {
            return Err(self.over_cap());
        }
        let Some(texts) = &mut self.texts else { return Ok(()) };
        if self.progress.rewound {
            return Err(Error::from_provider(None, "the stream broke off"));
        }
        if self.streamed < self.progress.text.len() {
            texts(&self.progress.text[self.streamed..]);
            self.streamed = self.progress.text.len();
        }
        Ok(())
    }

    fn take_noise(&mut self, bytes: usize) -> Result<()> {
        self.noise_bytes += bytes;
        let allowed = self.config.max_bytes.max(OVERHEAD_BYTES);
        if self.noise_bytes > allowed { Err(self.over_cap()) } else { Ok(()) }
    }

    fn over_cap(&self) -> Error {
        let message = format!("the output is over the cap of {} bytes", self.config.max_bytes);
        ErrorKind::OutputLimit
            .error(message)
            .hint("raise --max-bytes, or the setting ask.max_bytes")
    }

    fn stray(&self) -> Error {
        let message = format!("{} ended but left a process running", self.config.adapter);
        let hint = "its process group was killed; check that the binary is the CLI, not a wrapper";
        ErrorKind::StrayProcess.error(message).hint(hint)
    }
}

/// A CLI may end without reading its input, and its exit then says why.
async fn feed(mut stdin: Input, mut input: mpsc::UnboundedReceiver<String>) {
    while let Some(text) = input.recv().await {
        if stdin.write_all(text.as_bytes()).await.and(stdin.flush().await).is_err() {
            return;
        }
    }
}
