//! Talks to a running CLI, and holds it to the cap while it reads.

use std::time::Duration;

use serde_json::Value;

use super::adapter::{CallProgress, CliJob, Dialogue, Stage};
use super::audit::AuditEntry;
use super::builder::AskConfig;
use super::error::Result;
use super::sandbox::{self, SealedSession};
use super::{Error, ErrorKind, FunctionCall, Piece, PieceSink};
use crate::gateway::{TurnLimit, TurnTally};
use crate::session::Process;
use crate::session::driver::{Driver, PrintedLine, ReadFault};

/// Room for a CLI's warnings and the wrapping of its events, however low the cap.
const OVERHEAD_BYTES: usize = 256 << 10;
const QUOTED_STDERR: usize = 1000;
/// How long a CLI's children may outlive it.
const GRACE: Duration = Duration::from_secs(2);
/// OpenCode would otherwise retry, in silence, until the deadline.
const MAX_ATTEMPTS: u32 = 3;

pub struct Exchange<'a, 'b> {
    config: &'a AskConfig,
    dialogue: Box<dyn Dialogue>,
    progress: &'a mut CallProgress,
    record: &'a mut AuditEntry,
    pieces: Option<PieceSink<'b>>,
    /// Stops at the answer, and does not wait for the CLI to end.
    hurried: bool,
    driver: Driver,
    /// How much `pieces` has had of the text, and of each call's arguments.
    sent_text: usize,
    sent_arguments: Vec<usize>,
    /// Output that is no event.
    noise_bytes: usize,
}

impl<'a, 'b> Exchange<'a, 'b> {
    pub fn new(
        config: &'a AskConfig,
        job: &CliJob,
        process: Process,
        progress: &'a mut CallProgress,
        record: &'a mut AuditEntry,
        pieces: Option<PieceSink<'b>>,
        hurried: bool,
    ) -> Self {
        // An event can repeat the prompt or the answer, and JSON can double their size.
        let longest = config.max_bytes.saturating_add(job.prompt.bytes()).saturating_mul(2);
        Self {
            config,
            dialogue: job.open_dialogue(&config.thinking, progress),
            progress,
            record,
            pieces,
            hurried,
            driver: Driver::new(process, longest.saturating_add(OVERHEAD_BYTES)),
            sent_text: 0,
            sent_arguments: Vec::new(),
            noise_bytes: 0,
        }
    }

    pub async fn run(
        mut self,
        session: &SealedSession,
        turn_limit: Option<TurnLimit>,
    ) -> Result<()> {
        let Some(turn_limit) = turn_limit else { return self.talk(session).await };
        let hopeless = |tally: &TurnTally| tally.refused || tally.failures >= MAX_ATTEMPTS;
        let outcome = tokio::select! {
            outcome = self.talk(session) => outcome,
            () = turn_limit.wait_for(hopeless) => Err(ErrorKind::Provider.error("no answer")),
        };
        // What the broker saw is surer than what the CLI says of it.
        match (turn_limit.tally(), outcome) {
            (_, Err(error)) if error.kind() == ErrorKind::LockdownViolation => Err(error),
            (TurnTally { refused: true, .. }, _) => {
                let adapter = self.config.adapter;
                Err(Error::violation(format_args!("{adapter} tried to take another turn")))
            }
            (TurnTally { failure: Some((status, message)), .. }, Err(_)) => {
                Err(Error::from_provider(Some(status), &message))
            }
            (_, outcome) => outcome,
        }
    }

    async fn talk(&mut self, session: &SealedSession) -> Result<()> {
        loop {
            self.driver.send(std::mem::take(&mut self.progress.input));
            if self.progress.input_ended {
                self.driver.end_input();
            }
            let exit = self.driver.exit();
            let outlived = async {
                // Only the moment matters here. The outcome is read after the loop.
                exit.await.ok();
                tokio::time::sleep(GRACE).await;
            };
            let printed = tokio::select! {
                biased;
                printed = self.driver.next() => printed,
                // Something else holds the CLI's output open.
                () = outlived, if session.is_on_host() => return Err(self.stray()),
            };
            self.record.stdout_bytes = self.driver.stdout_bytes;
            self.record.stderr_bytes = self.driver.stderr_bytes;
            match printed {
                Ok(None) => break,
                Ok(Some(PrintedLine::Event(event, _))) => self.take_event(&event)?,
                Ok(Some(PrintedLine::Noise(bytes))) => self.take_noise(bytes.len())?,
                Err(ReadFault::TooLarge(_)) => return Err(self.over_cap()),
                Err(ReadFault::Broken(cause)) => return Err(ErrorKind::Cli.wrap(cause)),
            }
            match self.progress.stage {
                Stage::CutShort => return Ok(()),
                Stage::Answered if self.hurried => return Ok(()),
                Stage::Answered | Stage::Asking => {}
            }
        }
        let code = self.driver.exit().await.map_err(|cause| ErrorKind::Cli.wrap(cause))?;
        self.record.exit_code = Some(code);
        if !session.empties_within(GRACE).await {
            return Err(self.stray());
        }
        if self.progress.stage == Stage::Answered && code == 0 {
            return Ok(());
        }
        Err(sandbox::explain_exit(self.config, code, &self.driver.last_words(QUOTED_STDERR)))
    }

    fn take_event(&mut self, event: &Value) -> Result<()> {
        self.dialogue.hear(event, self.progress)?;
        let CallProgress { text, calls, rewound, held_bytes, .. } = &*self.progress;
        let call_bytes = calls.iter().map(|call| call.name.len() + call.arguments.len());
        let answer_bytes = text.len() + call_bytes.sum::<usize>();
        if answer_bytes.max(held_bytes.saturating_sub(OVERHEAD_BYTES)) > self.config.max_bytes {
            return Err(self.over_cap());
        }
        let Some(pieces) = &mut self.pieces else { return Ok(()) };
        if *rewound {
            return Err(Error::from_provider(None, "the stream broke off"));
        }
        // A call that has begun is finished before anything else is sent.
        if let Some((sent, call)) = self.sent_arguments.iter_mut().zip(calls).next_back()
            && *sent < call.arguments.len()
        {
            pieces(Piece::Arguments(&call.arguments[*sent..]));
            *sent = call.arguments.len();
        }
        if self.sent_text < text.len() {
            pieces(Piece::Text(&text[self.sent_text..]));
            self.sent_text = text.len();
        }
        for FunctionCall { name, arguments } in &calls[self.sent_arguments.len()..] {
            pieces(Piece::Call { name, arguments });
            self.sent_arguments.push(arguments.len());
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
        let hint = "raise --max-bytes, or the setting ask.max_bytes";
        ErrorKind::OutputLimit.error(message).hint(hint)
    }

    fn stray(&self) -> Error {
        let message = format!("{} ended but left a process running", self.config.adapter);
        let hint = "its process group was killed; check that the binary is the CLI, not a wrapper";
        ErrorKind::StrayProcess.error(message).hint(hint)
    }
}
