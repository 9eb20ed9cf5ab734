//! One run of Claude in an open session.

use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{Report, Update, Updates};
use crate::claude::Credential;
use crate::claude::failure::{Cause, RunFailure};
use crate::claude::flags::{MAX_SCHEMA_BYTES, Options, Start};
use crate::claude::stream::{Block, Retry, StreamEvent, input};
use crate::claude_names;
use crate::error::{Error, Kind, Result};
use crate::protocol::process::Command;
use crate::session::Session;
use crate::session::driver::{Driver, PrintedLine};

const NOT_FOUND: u8 = 127;
/// A line can repeat a whole file or image.
const MAX_LINE_BYTES: usize = 256 << 20;
const QUOTED_STDERR: usize = 2048;
const COST_REQUEST: &str = "clause-earlier-cost";
const COST_PATIENCE: Duration = Duration::from_secs(30);

pub enum TurnInput {
    /// As if typed: `@path` attaches a file and `/name` runs a skill.
    Prompt(String),
    /// Reaches the model as it is. For text that holds someone else's words.
    Verbatim(String),
    /// Claude's `stream-json` input, until the channel closes.
    Stream(mpsc::Receiver<Bytes>),
}

impl TurnInput {
    /// `None` for a stream, which can be read only once.
    pub fn try_clone(&self) -> Option<Self> {
        match self {
            Self::Prompt(text) => Some(Self::Prompt(text.clone())),
            Self::Verbatim(text) => Some(Self::Verbatim(text.clone())),
            Self::Stream(_) => None,
        }
    }
}

pub struct Turn {
    pub options: Options,
    pub input: TurnInput,
    /// As the session sees it, instead of the workspace.
    pub workdir: Option<PathBuf>,
    pub updates: Updates,
}

impl Turn {
    pub fn new(options: Options, input: TurnInput) -> Self {
        Self { options, input, workdir: None, updates: Updates::default() }
    }

    /// Succeeds only if Claude did. Dropping the future ends Claude and leaves the session open.
    pub async fn run(self, session: &Session, report: &mut Report) -> Result<()> {
        let Self { options, input, workdir, updates } = self;
        let command = Command { workdir, ..command(session, &options).await? };
        if options.debug {
            let line = shell_words::join(&command.argv);
            updates.notice(format!("Running {line}")).await;
        }
        let process = session.spawn(command).await?;
        let driver = Driver::new(process, MAX_LINE_BYTES);
        RunningTurn { session, options, updates, report, driver, unsent: Some(input) }.run().await
    }
}

async fn command(session: &Session, options: &Options) -> Result<Command> {
    if json!(options.json_schema).to_string().len() > MAX_SCHEMA_BYTES {
        return Err(Error::new(format!("the JSON schema is over {} KiB", MAX_SCHEMA_BYTES >> 10))
            .hint("shorten its descriptions"));
    }
    let mut options = options.clone();
    // An API key needs no such care: Claude holds only its placeholder.
    if session.credential.is_subscription() {
        options.pin_routing(&session.defaults.env);
    }
    let mut command = Command::new([claude_names::PROGRAM]);
    command.argv.extend(options.arguments());
    for file in options.files() {
        let name = format!("{}-{}", file.flag, uuid::Uuid::new_v4().simple());
        let path = session.put_file(&name, file.contents.as_bytes()).await?;
        command.argv.push(format!("--{}={}", file.flag, path.display()));
    }
    Ok(command)
}

struct RunningTurn<'a> {
    session: &'a Session,
    options: Options,
    updates: Updates,
    report: &'a mut Report,
    driver: Driver,
    unsent: Option<TurnInput>,
}

impl RunningTurn<'_> {
    async fn run(mut self) -> Result<()> {
        if self.options.thread.start == Start::New {
            self.send_input();
        } else {
            // Claude reports only the whole conversation's cost.
            self.driver.send(input::control(COST_REQUEST, json!({ "subtype": "get_usage" })));
        }
        let mut patience = std::pin::pin!(tokio::time::sleep(COST_PATIENCE));
        loop {
            tokio::select! {
                () = &mut patience, if self.unsent.is_some() => {
                    self.report.has_unknown_cost = true;
                    self.send_input();
                }
                printed = self.driver.next() => match printed? {
                    Some(PrintedLine::Event(value, line)) => self.take_event(value, line).await?,
                    Some(PrintedLine::Noise(bytes)) => self.updates.send(Update::Log(bytes)).await,
                    None => break,
                },
            }
        }
        let code = self.driver.exit().await?;
        self.conclude(code)
    }

    fn send_input(&mut self) {
        match self.unsent.take() {
            Some(TurnInput::Prompt(text)) => self.driver.send(input::user(text)),
            Some(TurnInput::Verbatim(text)) => self.driver.send(input::verbatim_user(text)),
            Some(TurnInput::Stream(mut chunks)) => {
                self.driver
                    .send_stream(stream::poll_fn(move |task| chunks.poll_recv(task)).boxed());
            }
            None => {}
        }
        self.driver.end_input();
    }

    async fn take_event(&mut self, value: Value, line: Vec<u8>) -> Result<()> {
        let event = StreamEvent::from_value(&value);
        if matches!(&event, StreamEvent::Control(answer) if answer.request_id == COST_REQUEST) {
            match value["response"]["response"]["session"]["total_cost_usd"].as_f64() {
                Some(cost) => self.report.earlier_cost = cost,
                None => self.report.has_unknown_cost = true,
            }
            self.send_input();
            return Ok(());
        }
        self.updates.send(Update::Line(line)).await;
        match event {
            StreamEvent::Init(init) if self.report.session_id.is_none() => {
                self.report.session_id = Some(init.session_id);
                for name in self.options.unknown_tools(&init.tools) {
                    self.updates.notice(format!("Warning: Claude has no tool '{name}'.")).await;
                }
            }
            StreamEvent::Assistant(message) => {
                self.report.add_message(&message);
                let from_subagent = message.from_subagent;
                for block in message.blocks {
                    if let Block::ToolUse { name, input } = block {
                        self.updates.send(Update::Tool { name, input, from_subagent }).await;
                    }
                }
            }
            // The first retry is how Claude refreshes a login.
            StreamEvent::Retry(retry) if retry.is_authentication() && retry.attempt > 1 => {
                return Err(self.rejected("HTTP 401"));
            }
            StreamEvent::Retry(Retry { attempt, max_retries, status, .. }) => {
                let what =
                    status.map_or("did not answer".into(), |code| format!("answered {code}"));
                let notice = format!("The API {what}; retry {attempt} of {max_retries}.");
                self.updates.notice(notice).await;
            }
            StreamEvent::Result(outcome) => self.report.add_result(*outcome, value),
            _ => {}
        }
        Ok(())
    }

    fn rejected(&self, reason: &str) -> Error {
        let error = |what: &str| Error::new(format!("{what} was rejected: {reason}"));
        let error = match &self.session.credential {
            Credential::Key { variable, .. } => {
                error(variable).hint(format!("check the key, and {}", claude_names::BASE_URL))
            }
            Credential::Provider(provider) => {
                error(&provider.name()).hint("sign in again on the host")
            }
            Credential::Token { source, .. } => error(&source.name()).hint("get a fresh token"),
            Credential::Login | Credential::Missing => error("the profile's login")
                .suggest("sign in again with {}", self.session.setup.command("login")),
        };
        error.kind(Kind::Authentication)
    }

    fn conclude(&self, code: u8) -> Result<()> {
        match self.report.outcome.as_ref().map(|outcome| (outcome, outcome.failure())) {
            Some((_, Some(RunFailure { cause, reason, .. }))) => {
                let error = Error::new(format!("Claude stopped: {reason}"));
                Err(match cause {
                    Cause::Credential => self.rejected(&reason),
                    Cause::OutOfTurns => error.hint("raise --max-turns"),
                    Cause::OutOfBudget => error.hint("raise --max-budget"),
                    _ => error,
                })
            }
            Some((outcome, None)) if code == 0 => {
                if self.options.json_schema.is_some() && outcome.structured_output.is_none() {
                    return Err(Error::new("Claude gave no structured output")
                        .hint("ask for it in the task, or simplify the schema"));
                }
                Ok(())
            }
            _ if code == NOT_FOUND => {
                Err(Error::new(format!("cannot run {}", claude_names::PROGRAM))
                    .hint("install Claude Code in the image or, with --no-container, on PATH"))
            }
            _ => {
                let said = self.driver.last_words(QUOTED_STDERR);
                let said = if said.is_empty() { "it gave no result" } else { &said };
                Err(Error::new(format!("Claude exited with {code}: {said}"))
                    .hint("--debug shows its log"))
            }
        }
    }
}
