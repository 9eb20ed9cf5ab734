//! One run of Claude in an open session.

use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::sync::{Notify, mpsc};

use super::{Report, Update, Updates};
use crate::claude::flags::{MAX_SCHEMA_BYTES, Options, Start};
use crate::claude::stream::{Block, Event, Lines, Retry, input};
use crate::claude::{self, Credential};
use crate::error::{Error, Kind, Result};
use crate::session::{Command, Output, Process, Session};
use crate::text;

/// No engine can end an exec, so Claude's process id comes first.
const ANNOUNCE_PID: &str = r#"echo $$ && exec "$0" "$@""#;
const NOT_FOUND: u8 = 127;
/// A line can repeat a whole file or image.
const MAX_LINE_BYTES: usize = 256 << 20;
const KEPT_STDERR: usize = 2048;
const COST_REQUEST: &str = "clause-earlier-cost";
const COST_PATIENCE: Duration = Duration::from_secs(30);

pub enum Input {
    /// As if typed: `@path` attaches a file and `/name` runs a skill.
    Prompt(String),
    /// Reaches the model as it is. For text that holds someone else's words.
    Verbatim(String),
    /// Claude's `stream-json` input, until the channel closes.
    Stream(mpsc::Receiver<Bytes>),
}

pub struct Turn {
    pub options: Options,
    pub input: Input,
    /// As the session sees it, instead of the workspace.
    pub workdir: Option<PathBuf>,
    pub updates: Updates,
}

impl Turn {
    pub fn new(options: Options, input: Input) -> Self {
        Self { options, input, workdir: None, updates: Updates::default() }
    }

    /// Succeeds only if Claude did. Dropping the future ends Claude and leaves the session open.
    pub async fn run(self, session: &Session, report: &mut Report) -> Result<()> {
        let Self { options, input, workdir, updates } = self;
        let command = Command { workdir, ..command(session, &options).await? };
        if options.debug {
            let line = shell_words::join(&command.argv[3..]);
            updates.send(Update::Notice(format!("Running {line}"))).await;
        }
        let Process { stdin, mut output, exit } = session.spawn(command).await?;
        let ready = Notify::new();
        let mut reader = Reader {
            session,
            options: &options,
            updates: &updates,
            ready: &ready,
            report,
            pid: None,
            stderr: Vec::new(),
        };
        let write = async {
            // If Claude stops reading, its output says why.
            feed(stdin, input, options.thread.start != Start::New, &ready).await.ok();
            std::future::pending().await
        };
        let read = async {
            let mut lines = Lines::new(MAX_LINE_BYTES);
            while let Some(chunk) = output.next().await {
                match chunk? {
                    Output::Stderr(bytes) => reader.log(bytes).await,
                    Output::Stdout(bytes) => {
                        for line in lines.push(&bytes)? {
                            reader.line(line).await?;
                        }
                    }
                }
            }
            reader.pid = None;
            exit.await
        };
        let code = tokio::select! { code = read => code?, never = write => never };
        reader.judge(code)
    }
}

async fn command(session: &Session, options: &Options) -> Result<Command> {
    if json!(options.json_schema).to_string().len() > MAX_SCHEMA_BYTES {
        return Err(Error::new(format!("the JSON schema is over {} KiB", MAX_SCHEMA_BYTES >> 10))
            .hint("shorten its descriptions"));
    }
    let mut options = options.clone();
    // An API key needs no such care: Claude holds only its placeholder.
    if session.plan.credential.is_subscription() {
        options.pin_routing(&session.plan.env.values);
    }
    let mut command = Command::new(["/bin/sh", "-c", ANNOUNCE_PID, claude::PROGRAM]);
    command.argv.extend(options.arguments());
    for file in options.files() {
        let name = format!("{}-{}", file.flag, uuid::Uuid::new_v4().simple());
        let path = session.put_file(&name, file.contents.as_bytes()).await?;
        command.argv.push(format!("--{}={}", file.flag, path.display()));
    }
    Ok(command)
}

async fn feed(
    mut stdin: crate::engine::Input,
    input: Input,
    resumed: bool,
    ready: &Notify,
) -> std::io::Result<()> {
    // Until its process id is known, only the end of input could stop Claude.
    ready.notified().await;
    if resumed {
        // Claude reports only the whole conversation's cost.
        let request = input::control(COST_REQUEST, json!({ "subtype": "get_usage" }));
        stdin.write_all(request.as_bytes()).await?;
        tokio::time::timeout(COST_PATIENCE, ready.notified()).await.ok();
    }
    match input {
        Input::Prompt(text) => stdin.write_all(input::user(text).as_bytes()).await?,
        Input::Verbatim(text) => stdin.write_all(input::verbatim_user(text).as_bytes()).await?,
        Input::Stream(mut chunks) => {
            while let Some(chunk) = chunks.recv().await {
                stdin.write_all(&chunk).await?;
            }
        }
    }
    stdin.shutdown().await
}

struct Reader<'a> {
    session: &'a Session,
    options: &'a Options,
    updates: &'a Updates,
    /// Lets [`feed`] take its next step.
    ready: &'a Notify,
    report: &'a mut Report,
    /// While Claude runs.
    pid: Option<u32>,
    stderr: Vec<u8>,
}

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        self.pid.inspect(|pid| self.session.terminate(*pid));
    }
}

impl Reader<'_> {
    async fn log(&mut self, bytes: Bytes) {
        self.stderr.extend(&bytes);
        self.stderr.drain(..self.stderr.len().saturating_sub(KEPT_STDERR));
        self.updates.send(Update::Log(bytes)).await;
    }

    async fn line(&mut self, line: Vec<u8>) -> Result<()> {
        let value: Value = serde_json::from_slice(&line).unwrap_or_default();
        if self.pid.is_none()
            && let Some(pid) = value.as_u64()
        {
            self.pid = pid.try_into().ok();
            self.ready.notify_one();
            return Ok(());
        }
        if !value.is_object() {
            self.log([&line[..], b"\n"].concat().into()).await;
            return Ok(());
        }
        let event = Event::from_value(&value);
        if matches!(&event, Event::Control(answer) if answer.request_id == COST_REQUEST) {
            match value["response"]["response"]["session"]["total_cost_usd"].as_f64() {
                Some(cost) => self.report.earlier_cost = cost,
                None => self.notice("This Claude Code counts earlier turns into the cost.").await,
            }
            self.ready.notify_one();
            return Ok(());
        }
        self.updates.send(Update::Line(line)).await;
        match event {
            Event::Init(init) if self.report.session_id.is_none() => {
                self.report.session_id = Some(init.session_id);
                for name in self.options.unknown_tools(&init.tools) {
                    self.notice(format!("Warning: Claude has no tool '{name}'.")).await;
                }
            }
            Event::Assistant(message) => {
                self.report.add_message(&message);
                let from_subagent = message.from_subagent;
                for block in message.blocks {
                    if let Block::ToolUse { name, input } = block {
                        self.updates.send(Update::Tool { name, input, from_subagent }).await;
                    }
                }
            }
            // The first retry is how Claude refreshes a login.
            Event::Retry(retry) if retry.is_authentication() && retry.attempt > 1 => {
                return Err(self.rejected("HTTP 401"));
            }
            Event::Retry(Retry { attempt, max_retries, status, .. }) => {
                let what =
                    status.map_or("did not answer".into(), |code| format!("answered {code}"));
                self.notice(format!("The API {what}; retry {attempt} of {max_retries}.")).await;
            }
            Event::Result(outcome) => self.report.add_result(*outcome, value),
            _ => {}
        }
        Ok(())
    }

    async fn notice(&self, line: impl Into<String>) {
        self.updates.send(Update::Notice(line.into())).await;
    }

    fn rejected(&self, reason: &str) -> Error {
        let (what, hint) = match &self.session.plan.credential {
            Credential::Key { variable, .. } => {
                (*variable, "check the key, and ANTHROPIC_BASE_URL")
            }
            Credential::Token { source, .. } => (*source, "get a fresh token"),
            _ => ("the profile's login", "sign in again with `clause login`"),
        };
        Error::new(format!("{what} was rejected: {reason}")).hint(hint).kind(Kind::Authentication)
    }

    fn judge(&self, code: u8) -> Result<()> {
        match self.report.outcome.as_ref().map(|outcome| (outcome, outcome.failure())) {
            Some((outcome, Some(reason))) if outcome.is_authentication() => {
                Err(self.rejected(&reason))
            }
            Some((outcome, Some(reason))) => {
                let error = Error::new(format!("Claude stopped: {reason}"));
                Err(match outcome {
                    _ if outcome.is_out_of_turns() => error.hint("raise --max-turns"),
                    _ if outcome.is_out_of_budget() => error.hint("raise --max-budget"),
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
            _ if code == NOT_FOUND => Err(Error::new(format!("cannot run {}", claude::PROGRAM))
                .hint("install Claude Code in the image or, with --no-container, on PATH")),
            _ => {
                let said = text::tail(&self.stderr, KEPT_STDERR);
                let said = if said.is_empty() { "it gave no result" } else { &said };
                Err(Error::new(format!("Claude exited with {code}: {said}"))
                    .hint("--debug shows its log"))
            }
        }
    }
}
