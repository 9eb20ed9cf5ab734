//! The life cycle of `run`, `prompt`, `chat` and `cowork`: from reading the task to closing all
//! that was opened for it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::sync::mpsc;

use super::conversations::{ConversationStatus, Conversations, Held, Naming};
use super::cowork::{Cowork, CoworkRules};
use super::lasting::{LastingSession, Repeat};
use super::seed::SeededCopy;
use super::{Report, Summary, Turn, TurnInput, Update, Updates};
use crate::claude::Credential;
use crate::claude::flags::Options;
use crate::engine::{Engine, Mount};
use crate::error::{Error, Kind, Result};
use crate::files::NamedPath;
use crate::home::Setup;
use crate::observer::Observer;
use crate::plan::{Isolation, Purpose, Request, Workspace};
use crate::prepare::Prepared;
use crate::session::Session;
use crate::signals::Signals;
use crate::storage::receipts::KeptReceipt;
use crate::storage::registry::Registry;

pub struct HeadlessRun {
    pub label: &'static str,
    pub folder: RunFolder,
    pub image: Option<String>,
    pub no_container: bool,
    pub options: Options,
    pub naming: Naming,
    /// Instead of one turn.
    pub cowork: Option<CoworkRules>,
}

pub enum RunFolder {
    /// The user's own folder.
    Mounted {
        workspace: Workspace,
        path: PathBuf,
    },
    Scratch,
    /// A copy of `seed`, or else an empty folder, whose result goes to `out`.
    Copy {
        seed: Option<NamedPath>,
        out: Option<NamedPath>,
    },
}

/// Where a run's task comes from, and where it is shown.
pub trait Frontend {
    fn observer(&self) -> Arc<dyn Observer>;
    /// Whether reading the task uses up input that cannot be had again.
    fn consumes_input(&self) -> bool;
    async fn read_task(&self) -> Result<TurnInput>;
    /// The session is about to open.
    fn announce(&self, prepared: &Prepared) -> Result<()>;
    /// Ends with the updates. An error ends the work.
    async fn show(&self, updates: mpsc::Receiver<Update>) -> Result<()>;
}

pub struct FinishedRun {
    /// Of the work, or else of the first clean-up that failed.
    pub outcome: Result<()>,
    /// The other clean-ups that failed.
    pub further_errors: Vec<Error>,
    /// Whether a session was opened.
    pub opened: bool,
    /// Whether the work itself succeeded.
    pub answered: bool,
    pub summary: Summary,
    pub time: Duration,
    pub conversation: Option<String>,
    pub receipt: Option<KeptReceipt>,
    /// The folder that holds a copy's result.
    pub out: Option<PathBuf>,
}

/// All that must be closed, however the work ends.
struct RunResources<'a> {
    setup: &'a Setup,
    engine: Option<Engine>,
    seed: Option<SeededCopy>,
    conversation: Option<Held>,
    session: Option<LastingSession>,
    summary: Summary,
}

impl HeadlessRun {
    /// A signal or the time limit ends the work, and another signal the wait for its container.
    pub async fn execute(
        self,
        setup: &Setup,
        frontend: &impl Frontend,
        signals: &mut Signals,
    ) -> FinishedRun {
        let summary = match self.cowork {
            None => Summary::Turn(Box::default()),
            Some(_) => Summary::Cowork(Default::default()),
        };
        let mut resources = RunResources {
            setup,
            engine: None,
            seed: None,
            conversation: None,
            session: None,
            summary,
        };
        let started = Instant::now();
        let work = signals.unless_interrupted(resources.work(self, frontend));
        let outcome = match setup.settings.claude.timeout.unless_zero() {
            None => work.await,
            Some(limit) => tokio::time::timeout(limit, work).await.unwrap_or_else(|_| {
                let error = Error::new(format!("the time ran out after {limit:?}"));
                Err(error.hint("raise --timeout").kind(Kind::Timeout))
            }),
        };
        frontend.observer().done();
        resources.close(outcome, started, signals).await
    }
}

impl RunResources<'_> {
    async fn work(&mut self, run: HeadlessRun, frontend: &impl Frontend) -> Result<()> {
        let HeadlessRun { label, folder, image, no_container, mut options, naming, cowork } = run;
        let (setup, observer) = (self.setup, frontend.observer());
        let credential = Credential::required(setup)?;
        let copied = matches!(folder, RunFolder::Copy { .. });
        let check_engine = async {
            if !no_container && (copied || frontend.consumes_input()) {
                Engine::connect(&setup.host, &setup.home).await?;
            }
            Ok(())
        };
        let (input, ()) = tokio::try_join!(frontend.read_task(), check_engine)?;
        let (workspace, path) = match folder {
            RunFolder::Mounted { workspace, path } => (workspace, Some(path)),
            RunFolder::Scratch => (Workspace::Scratch, None),
            RunFolder::Copy { seed, out } => {
                observer.progress("Copying the seed");
                let seed = SeededCopy::create(setup, seed.as_ref(), out.as_ref()).await?;
                observer.done();
                (Workspace::Copy(self.seed.insert(seed).path()?), None)
            }
        };
        let same_path =
            |path: &PathBuf| Mount { source: path.clone(), target: path.clone(), read_only: false };
        let request = Request {
            workspace,
            seed: self.seed.as_ref().and_then(|copy| copy.source.clone()),
            image,
            mounts: options.add_dirs.iter().map(same_path).collect(),
            credential: Some(credential),
            isolation: Isolation::of_flag(no_container),
            ..Request::new(label, Purpose::Headless)
        };
        let prepared = Prepared::gather(setup, request).await?;
        self.conversation =
            Conversations(setup).begin(naming, &mut options.thread, path.as_deref())?;
        frontend.announce(&prepared)?;
        self.engine = prepared.engine.clone();
        let session = Session::start(prepared, observer).await?;
        let session = self.session.insert(LastingSession::new(session));

        let (updates, received) = Updates::channel();
        let work = async {
            match (&mut self.summary, &cowork, input) {
                (Summary::Turn(report), _, input) => {
                    let turn = Turn { updates, ..Turn::new(options, input) };
                    session.turn(turn, report, Repeat::OnlyIfIdle).await
                }
                (
                    Summary::Cowork(log),
                    Some(rules),
                    TurnInput::Prompt(task) | TurnInput::Verbatim(task),
                ) => Cowork { session, task: &task, rules, options, updates, log }.run().await,
                _ => Err(Error::new("cowork takes its task as text")),
            }
        };
        let shown = frontend.show(received).shared();
        let worked = tokio::select! {
            worked = work => worked,
            Err(error) = shown.clone() => return Err(error),
        };
        // A failure must not cut off the updates that lead up to it.
        let Ok(session) = session.get() else { return worked };
        match session.unless_stopped(async { shown.await.and(worked) }).await {
            Err(error) if session.lost_guard().is_some() && self.conversation.is_some() => {
                Err(error.hint("the same command resumes it"))
            }
            Err(error) if session.lost_guard().is_some() => {
                Err(error.hint("the same command with --continue resumes it"))
            }
            outcome => outcome,
        }
    }

    async fn close(
        self,
        mut outcome: Result<()>,
        started: Instant,
        signals: &mut Signals,
    ) -> FinishedRun {
        let Self { setup, engine, seed, conversation, session, summary } = self;
        let (opened, answered) = (session.is_some(), outcome.is_ok());
        let (mut receipt, mut out, mut errors) = (None::<KeptReceipt>, None, Vec::new());
        match (session, &engine) {
            (Some(session), _) => match signals.unless_interrupted(session.close()).await {
                Ok(given) => receipt = given,
                Err(error) => errors.push(error),
            },
            (None, Some(engine)) => Registry::new(&setup.home).sweep(engine).await,
            (None, None) => {}
        }
        if opened && let Some(seed) = seed {
            match seed.keep_result(&setup.home, &mut receipt.get_or_insert_default().receipt) {
                Ok(kept) => out = kept,
                Err(error) => errors.push(error),
            }
        }
        let name = conversation.as_ref().map(|held| held.record.name.clone());
        if let Some(held) = conversation {
            let status = match outcome.as_ref().map_err(|error| error.kind) {
                Ok(()) => ConversationStatus::Completed,
                Err(Kind::Signal(_) | Kind::Timeout) => ConversationStatus::Interrupted,
                Err(_) => ConversationStatus::Failed,
            };
            let (nothing, cost) = (Report::default(), summary.cost_usd().unwrap_or_default());
            errors.extend(held.finish(status, summary.report().unwrap_or(&nothing), cost).err());
        }
        if answered && !errors.is_empty() {
            outcome = Err(errors.remove(0));
        }
        FinishedRun {
            outcome,
            further_errors: errors,
            opened,
            answered,
            summary,
            time: started.elapsed(),
            conversation: name,
            receipt,
            out,
        }
    }
}
