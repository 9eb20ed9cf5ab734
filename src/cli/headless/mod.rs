//! The course that `run`, `prompt`, `chat` and `cowork` all take.

mod args;
mod progress;
mod summary;
mod task;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use console::style;
use serde_json::{Value, json};

pub use args::HeadlessArgs;
pub use task::InputFormat;

use super::options::Choice;
use super::report;
use super::ui::{self, Reporter};
use crate::agent::conversations::{Conversations, Held, Naming, Status};
use crate::agent::cowork::{Cowork, Rules};
use crate::agent::{Input, Report, Seed, Turn, Updates};
use crate::checkpoint::Receipt;
use crate::claude::Credential;
use crate::claude::flags::Options;
use crate::engine::{Engine, Mount};
use crate::error::{Error, Kind, Result};
use crate::home::Setup;
use crate::home::settings::{Output, Overrides};
use crate::host::Host;
use crate::session::registry::Registry;
use crate::session::terminal::Writer;
use crate::session::{Observer, Prepared, Request, Session, Signals, Workspace};
use progress::{Progress, line_for_stdout};
use summary::Account;

pub struct Job {
    pub label: &'static str,
    pub args: HeadlessArgs,
    pub overrides: Overrides,
    /// An empty workspace, instead of the folder.
    pub scratch: bool,
    pub naming: Naming,
    /// Instead of one turn. Its retries come from the settings.
    pub cowork: Option<Rules>,
}

/// All that must be wound up, however the work ends.
struct Course {
    setup: Setup,
    reporter: Arc<Reporter>,
    writer: Writer,
    engine: Option<Engine>,
    seed: Option<Seed>,
    held: Option<Held>,
    session: Option<Session>,
    account: Account,
}

impl Job {
    pub fn new(label: &'static str, args: HeadlessArgs) -> Self {
        let overrides = args.overrides();
        Self { label, args, overrides, scratch: false, naming: Naming::AsGiven, cowork: None }
    }

    pub async fn run(mut self, host: Host) -> Result<()> {
        let uses_folder = !self.scratch && self.args.seed.is_none();
        self.args.task.check()?;
        if uses_folder && self.args.out.is_some() {
            return Err(Error::new("--out keeps a copy, and there is none").hint("add --seed DIR"));
        }
        let (setup, choice) = self.args.setup(host, self.overrides.clone(), uses_folder)?;
        let options = self.args.options(&setup)?;
        let account = match &mut self.cowork {
            None => Account::Turn(Box::default()),
            Some(rules) => {
                rules.retries = setup.settings.claude.cowork_retries;
                Account::Cowork(Default::default())
            }
        };
        let limit = setup.settings.claude.timeout.unless_zero();
        let mut course = Course {
            setup,
            reporter: Reporter::new(),
            writer: Writer::new(),
            engine: None,
            seed: None,
            held: None,
            session: None,
            account,
        };
        let (started, mut signals) = (Instant::now(), Signals::listen()?);
        let work = signals.unless_interrupted(course.work(self, &choice, options));
        let outcome = match limit {
            None => work.await,
            Some(limit) => tokio::time::timeout(limit, work).await.unwrap_or_else(|_| {
                let error = Error::new(format!("the time ran out after {limit:?}"));
                Err(error.hint("raise --timeout").kind(Kind::Timeout))
            }),
        };
        course.wind_up(outcome, started, &mut signals).await
    }
}

impl Course {
    async fn work(&mut self, job: Job, choice: &Choice, mut options: Options) -> Result<()> {
        let (Job { args, .. }, setup) = (&job, &self.setup);
        let credential = Credential::required(setup)?;
        let copied = args.seed.is_some() || args.out.is_some();
        let check_engine = async {
            if !args.boundary.no_container && (copied || args.task.reads_stdin()) {
                Engine::connect(&setup.host, &setup.home).await?;
            }
            Ok(())
        };
        let (input, ()) = tokio::try_join!(args.task.read(&setup.host), check_engine)?;
        let workspace = if copied {
            self.reporter.progress("Copying the seed");
            let seed = Seed::plant(setup, args.seed.as_deref(), args.out.as_deref()).await?;
            self.reporter.done();
            Workspace::Copy(self.seed.insert(seed).path()?)
        } else if job.scratch {
            Workspace::Scratch
        } else {
            choice.workspace()
        };
        let same_path =
            |path: &PathBuf| Mount { source: path.clone(), target: path.clone(), read_only: false };
        let request = Request {
            workspace,
            image: args.image.clone(),
            mounts: options.add_dirs.iter().map(same_path).collect(),
            credential: Some(credential),
            no_container: args.boundary.no_container,
            // No later command could use a container that mounts this copy.
            standby: !copied,
            ..Request::new(job.label)
        };
        let prepared = Prepared::gather(setup, request).await?;
        let folder = (!copied && !job.scratch).then_some(choice.folder.as_path());
        self.held = Conversations(setup).begin(job.naming, &mut options.thread, folder)?;
        ui::note(report::launch_line(&prepared, false));
        if prepared.image_is_stale()? {
            let command = setup.command("-b");
            ui::note(format_args!("The image is out of date; `{command}` rebuilds it."));
        }
        self.engine = prepared.engine.clone();
        let session = &*self.session.insert(prepared.open(self.reporter.clone()).await?);

        let settings = &setup.settings.claude;
        let progress = Progress {
            reporter: &*self.reporter,
            writer: &self.writer,
            lines: settings.output == Output::StreamJson,
            tools: settings.verbose || job.cowork.is_some(),
            logs: settings.verbose,
        };
        let (updates, received) = Updates::channel();
        let work = async {
            // A failure must not cut off the updates that lead up to it.
            Ok(match (&mut self.account, &job.cowork, input) {
                (Account::Turn(report), _, input) => {
                    Turn { updates, ..Turn::new(options, input) }.run(session, report).await
                }
                (
                    Account::Cowork(log),
                    Some(rules),
                    Input::Prompt(task) | Input::Verbatim(task),
                ) => Cowork { session, task: &task, rules, options, updates, log }.run().await,
                _ => return Err(Error::new("cowork takes its task as text")),
            })
        };
        tokio::try_join!(work, progress.show(received))?.0
    }

    async fn wind_up(
        mut self,
        mut outcome: Result<()>,
        started: Instant,
        signals: &mut Signals,
    ) -> Result<()> {
        self.reporter.done();
        let (opened, mut receipt, mut out) = (self.session.is_some(), None::<Receipt>, None);
        let (answered, mut troubles) = (outcome.is_ok(), Vec::new());
        match (self.session, &self.engine) {
            (Some(session), _) => match signals.unless_interrupted(session.close()).await {
                Ok(given) => receipt = Some(given),
                Err(error) => troubles.push(error),
            },
            (None, Some(engine)) => Registry::new(&self.setup.home).sweep(engine).await,
            (None, None) => {}
        }
        if let Some(seed) = self.seed.filter(|_| opened) {
            out = seed.harvest().map_err(|error| troubles.push(error)).ok().flatten();
        }
        let name = self.held.as_ref().map(|held| held.record.name.clone());
        if let Some(held) = self.held.take() {
            let status = match outcome.as_ref().map_err(|error| error.kind) {
                Ok(()) => Status::Completed,
                Err(Kind::Signal(_) | Kind::Timeout) => Status::Interrupted,
                Err(_) => Status::Failed,
            };
            let (nothing, cost) = (Report::default(), self.account.cost_usd().unwrap_or_default());
            troubles
                .extend(held.finish(status, self.account.report().unwrap_or(&nothing), cost).err());
        }
        for trouble in troubles {
            match outcome {
                Ok(()) => outcome = Err(trouble),
                Err(_) => ui::failure(&trouble),
            }
        }

        let (error, time) = (outcome.as_ref().err(), started.elapsed());
        let data = match (self.setup.settings.claude.output, &self.account) {
            // Claude's own result is the last line, and is out already.
            (Output::StreamJson, Account::Turn(_)) => None,
            (Output::Text, Account::Turn(_)) if !answered => None,
            (Output::Text, account) => account.report().and_then(Report::answer),
            (_, account) => {
                let mut object = account.to_json(error, time);
                object.insert("session_name".into(), json!(name));
                object.insert("out".into(), json!(out.as_ref().map(|path| path.to_string_lossy())));
                object.insert("receipt".into(), json!(receipt));
                Some(Value::Object(object).to_string())
            }
        };
        let print = async {
            if let Some(data) = data {
                self.writer.write(line_for_stdout(data.trim_end_matches('\n'))).await?;
                self.writer.flush().await?;
            }
            Ok(())
        };
        let printed = signals.unless_interrupted(print).await;
        if opened {
            ui::note(style(self.account.line(error, time, name.as_deref())).for_stderr().dim());
        }
        receipt.inspect(ui::receipt);
        if let Some(out) = out {
            ui::note(format_args!("The result is in {}", ui::short_path(&self.setup.host, &out)));
        }
        outcome.and(printed)
    }
}
