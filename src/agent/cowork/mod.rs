//! Plan, execute, check and verify, until the task passes or something runs out.

mod prompts;

use futures_util::StreamExt;
use serde::{Deserialize, Serialize};

pub use prompts::Verification;

use super::lasting::{LastingSession, Repeat};
use super::report::rounded;
use super::{Report, ToolCounts, Turn, TurnInput, Update, Updates};
use crate::claude::failure::Cause;
use crate::claude::flags::{EDIT_TOOLS, Options, Start, Thread};
use crate::error::{Context, Error, Kind, Result};
use crate::protocol::packet::Output;
use crate::protocol::process::Command;
use crate::session::Process;
use crate::text;

/// The end of a check's output, where test runners sum up.
const KEPT_OUTPUT: usize = 16 << 10;

pub struct CoworkRules {
    pub plan: bool,
    pub verify: bool,
    /// After the first attempt.
    pub retries: u32,
    /// Shell commands.
    pub checks: Vec<String>,
}

pub struct Cowork<'a> {
    pub session: &'a mut LastingSession,
    pub task: &'a str,
    pub rules: &'a CoworkRules,
    /// Its limits are totals. Its thread and schema are for the executing conversation.
    pub options: Options,
    pub updates: Updates,
    /// Filled as the work goes, so that it outlasts a cancellation.
    pub log: &'a mut CoworkLog,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Plan,
    Execute,
    Verify,
}

#[derive(Default)]
pub struct CoworkLog {
    pub plan: Option<String>,
    pub attempts: u32,
    pub turns: Vec<(Phase, Report)>,
    /// Of the last attempt.
    pub checks: Vec<CheckResult>,
    pub verdict: Option<Verification>,
    pub exhausted: Option<Limit>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CheckResult {
    pub command: String,
    pub exit_code: u8,
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    Budget,
    Turns,
}

impl Limit {
    pub fn reached_by(report: &Report) -> Option<Self> {
        match report.cause()? {
            Cause::OutOfBudget => Some(Self::Budget),
            Cause::OutOfTurns => Some(Self::Turns),
            _ => None,
        }
    }
}

impl CoworkLog {
    pub fn cost_usd(&self) -> Option<f64> {
        self.reports().all(|report| !report.has_unknown_cost).then(|| self.charged_usd())
    }

    fn charged_usd(&self) -> f64 {
        rounded(self.reports().map(Report::charged_usd).fold(0.0, |sum, cost| sum + cost))
    }

    pub fn model_calls(&self) -> u32 {
        self.reports().map(|report| report.model_calls).sum()
    }

    pub fn tools(&self) -> ToolCounts {
        let mut tools = ToolCounts::new();
        for (name, calls) in self.reports().flat_map(|report| &report.tools) {
            *tools.entry(name.clone()).or_default() += calls;
        }
        tools
    }

    pub fn last_execution(&self) -> Option<&Report> {
        self.turns.iter().rfind(|(phase, _)| *phase == Phase::Execute).map(|(_, report)| report)
    }

    fn reports(&self) -> impl Iterator<Item = &Report> {
        self.turns.iter().map(|(_, report)| report)
    }
}

impl Cowork<'_> {
    pub async fn run(mut self) -> Result<()> {
        if self.rules.plan {
            self.phase("Planning").await;
            let prompt = prompts::plan(self.task, &self.rules.checks);
            let report =
                self.turn(Phase::Plan, self.without_edits(), prompt).await?.context("no plan")?;
            let plan = report.answer().filter(|plan| !plan.trim().is_empty()).ok_or_else(|| {
                Error::new("Claude's plan is empty").hint("try again, or pass --no-plan")
            })?;
            self.updates.notice(&plan).await;
            self.log.plan = Some(plan);
        }
        let (allowed, mut failure) = (self.rules.retries.saturating_add(1), String::new());
        for number in 1..=allowed {
            self.phase(format!("Attempt {number} of {allowed}")).await;
            match self.attempt(&failure).await? {
                None => return Ok(()),
                Some(reason) => failure = reason,
            }
            self.updates.notice(&failure).await;
        }
        let attempts = text::count(allowed as usize, "attempt");
        Err(Error::new(format!("the task did not pass in {attempts}"))
            .hint("make the task clearer, or raise --retries"))
    }

    /// Why it failed, or `None` if it passed.
    async fn attempt(&mut self, failure: &str) -> Result<Option<String>> {
        let CoworkRules { checks, verify, .. } = self.rules;
        self.limited(self.options.clone())?;
        self.log.attempts += 1;
        (self.log.checks, self.log.verdict) = (Vec::new(), None);
        let plan = self.log.plan.as_deref().unwrap_or_default();
        let prompt = prompts::execute(self.task, checks, plan, failure);
        let executed = self.turn(Phase::Execute, self.options.clone(), prompt).await?;
        self.keep_conversation();
        let account = match executed {
            Ok(report) => report.answer().unwrap_or_default(),
            Err(error) => return Ok(Some(format!("The attempt broke off. {error}"))),
        };

        let mut failures = Vec::new();
        for command in checks {
            self.phase(format!("Checking: {command}")).await;
            let check = self.check(command).await?;
            if let CheckResult { exit_code: code @ 1.., output, .. } = &check {
                failures
                    .push(format!("`{command}` exited with {code}.\n{output}").trim().to_owned());
            }
            self.log.checks.push(check);
        }
        if !failures.is_empty() {
            return Ok(Some(failures.join("\n\n")));
        }
        if !verify {
            return Ok(None);
        }

        self.phase("Verifying").await;
        let options = Options { json_schema: prompts::verdict_schema(), ..self.without_edits() };
        let prompt = prompts::verify(self.task, checks, &account);
        let verdict = self.turn(Phase::Verify, options, prompt).await?.and_then(|report| {
            Ok(Verification::deserialize(report.structured_output().cloned().unwrap_or_default())?)
        });
        self.log.verdict = verdict.as_ref().ok().cloned();
        Ok(match verdict {
            Ok(Verification { passed: true, .. }) => None,
            Ok(Verification { problems, .. }) => {
                let list: String =
                    problems.iter().map(|problem| format!("\n- {problem}")).collect();
                Some(format!("The verifier did not pass the work.{list}"))
            }
            Err(error) => Some(format!("The verifier gave no verdict. {error}")),
        })
    }

    /// For a phase that starts fresh, leaves no history and has no edit tools.
    fn without_edits(&self) -> Options {
        let mut options = self.options.clone();
        options.disallowed_tools.extend(EDIT_TOOLS.iter().map(|&tool| tool.into()));
        Options { thread: Thread::default(), json_schema: None, ..options }
    }

    /// A retry goes on from the attempt before it, if Claude saved that.
    fn keep_conversation(&mut self) {
        let thread = &mut self.options.thread;
        if let Some(id) = self.log.last_execution().and_then(|report| report.session_id.clone())
            && thread.save
        {
            *thread = Thread { start: Start::Resume(id), save: true, ..Thread::default() };
        }
    }

    /// The outer error ends the whole command; another attempt might mend the inner one.
    async fn turn(
        &mut self,
        phase: Phase,
        options: Options,
        prompt: String,
    ) -> Result<Result<Report>> {
        let options = self.limited(options)?;
        let mut turn = Turn::new(options, TurnInput::Verbatim(prompt));
        turn.updates = self.updates.clone();
        let repeat = if phase == Phase::Execute { Repeat::OnlyIfIdle } else { Repeat::Harmless };
        let index = self.log.turns.len();
        self.log.turns.push((phase, Report::default()));
        let ended = self.session.turn(turn, &mut self.log.turns[index].1, repeat).await;
        let report = self.log.turns[index].1.clone();
        let has_result = report.session_id.is_some() && report.outcome.is_some();
        match (ended, Limit::reached_by(&report)) {
            (Ok(()), _) => Ok(Ok(report)),
            (_, Some(limit)) => Err(self.exhaust(limit)),
            (Err(error), _) if error.kind == Kind::General && has_result => Ok(Err(error)),
            // Claude could not start, or ended with no cost to count: a retry would do no better.
            (Err(error), _) => Err(error),
        }
    }

    /// With what is left of the totals.
    fn limited(&mut self, mut options: Options) -> Result<Options> {
        let (spent, taken) = (self.log.charged_usd(), self.log.model_calls());
        options.max_budget_usd = options.max_budget_usd.map(|total| rounded(total - spent));
        options.max_turns = options.max_turns.map(|total| total.saturating_sub(taken));
        match (options.max_budget_usd, options.max_turns) {
            (Some(..=0.0), _) => Err(self.exhaust(Limit::Budget)),
            (_, Some(0)) => Err(self.exhaust(Limit::Turns)),
            _ => Ok(options),
        }
    }

    fn exhaust(&mut self, limit: Limit) -> Error {
        self.log.exhausted = Some(limit);
        let (what, flag) = match limit {
            Limit::Budget => ("budget", "--max-budget"),
            Limit::Turns => ("turns", "--max-turns"),
        };
        Error::new(format!("the {what} ran out before the task passed"))
            .hint(format!("{flag} is a total over all phases"))
    }

    async fn check(&mut self, command: &str) -> Result<CheckResult> {
        loop {
            let session = self.session.get()?;
            let outcome =
                session.unless_stopped(session.as_own_work(self.run_check(command))).await;
            if !self.session.reopen_after_loss().await? {
                return outcome;
            }
        }
    }

    async fn run_check(&self, command: &str) -> Result<CheckResult> {
        let Process { stdin, mut output, exit } =
            self.session.get()?.spawn(Command::new(["/bin/sh", "-c", command])).await?;
        drop(stdin);
        let mut kept = Vec::new();
        while let Some(chunk) = output.next().await {
            let (Output::Stdout(bytes) | Output::Stderr(bytes)) = chunk?;
            kept.extend(&bytes);
            kept.drain(..kept.len().saturating_sub(KEPT_OUTPUT));
            self.updates.send(Update::Log(bytes)).await;
        }
        let output = text::tail(&kept, KEPT_OUTPUT);
        Ok(CheckResult { command: command.into(), exit_code: exit.await?, output })
    }

    async fn phase(&self, name: impl Into<String>) {
        self.updates.send(Update::Phase(name.into())).await;
    }
}
