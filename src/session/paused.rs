//! A session whose container has ended. It is then closed, or goes on in a new container.
//!
//! Its gateway, its name and its checkpoint last, so the user sees one session with one receipt.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio_util::task::task_tracker::TaskTrackerToken;
use uuid::Uuid;

use super::container::EndedContainer;
use super::guards::HiddenFiles;
use super::recorder::Recorder;
use super::turns::TurnKeeper;
use super::{Runner, Session, SessionAccess, claude_folder};
use crate::checkpoint::Keep;
use crate::claude::conversation::NextConversation;
use crate::control::DockerState;
use crate::diagnostics::timed;
use crate::error::{Context, Error, Result};
use crate::files;
use crate::observer::Observer;
use crate::plan::{Cover, Plan, Request};
use crate::prepare::project::ProjectInUse;
use crate::prepare::{Prepared, Provisioned};
use crate::storage::receipts::KeptReceipt;
use crate::storage::rewind::{self, Rewound};

/// A guarded file can be replaced again while the new container starts.
const ATTEMPTS: usize = 3;
/// How long a tool of the host's gets to make a private folder anew, as in `rm -r .venv && uv sync`.
const REMAKING: Duration = Duration::from_secs(2);

pub struct PausedSession {
    /// The conversation whose turn was cut short, if one was.
    pub interrupted: Option<Uuid>,
    pub(super) access: SessionAccess,
    pub(super) recorder: Recorder,
    pub(super) container: Option<EndedContainer>,
    origin: Arc<Provisioned>,
    plan: Plan,
    hidden: HiddenFiles,
    observer: Arc<dyn Observer>,
    project: Option<ProjectInUse>,
    stop_waits: Option<TaskTrackerToken>,
}

impl Session {
    /// Returns once nothing in it runs. No clean-up that fails costs the receipt: the session could
    /// have made it fail.
    pub async fn pause(self) -> PausedSession {
        let stop_waits = self.delay_stop();
        let Self { setup, observer, plan, mut recorder, origin, project, .. } = self;
        let warn = |error: Error| observer.notice(&format!("Warning: {error}"));
        observer.progress("Ending the session");
        let container = match self.runner {
            Runner::Container(container) => Some(container.close().await),
            Runner::Local(local) => {
                local.close().await.unwrap_or_else(warn);
                None
            }
        };
        drop(self.following);
        let (own_setup, own_plan, teller) = (setup.clone(), plan.clone(), observer.clone());
        let hand_back =
            files::off_thread(move || claude_folder::hand_back(&own_setup, &own_plan, &*teller));
        hand_back.await.unwrap_or_else(warn);
        observer.progress("Looking at what changed");
        if let Some(owners) = self.owners {
            timed(
                "reclaim the files",
                owners.reclaim(&setup.host, recorder.root().await, &*observer),
            )
            .await;
        }
        let interrupted = timed("end the turn", recorder.turns.with(|keeper| keeper.pause())).await;
        match timed("bring git's work over", self.git.finish()).await {
            Ok(set_aside) => recorder.set_aside.extend(set_aside),
            Err(error) => warn(error),
        }
        if self.gateway.docker().state() == DockerState::On {
            self.hidden
                .keep_hidden(&setup, &plan, &origin.request, &*observer)
                .unwrap_or_else(warn);
        }
        let (credential, placeholder, gateway) = (self.credential, self.placeholder, self.gateway);
        PausedSession {
            interrupted: interrupted.unwrap_or_default(),
            access: SessionAccess { setup, credential, placeholder, gateway, name: self.name },
            recorder,
            container,
            origin,
            plan,
            hidden: self.hidden,
            observer,
            project,
            stop_waits,
        }
    }
}

impl PausedSession {
    pub async fn close(self) -> Result<KeptReceipt> {
        let Self { access, mut recorder, observer, stop_waits: _stop_waits, .. } = self;
        access.gateway.free_ports();
        if let Some(secrets) = access.gateway.secrets() {
            recorder.secrets_used = secrets.used();
        }
        let receipt = timed("make the receipt", recorder.finish(access.gateway.blocked())).await;
        observer.done();
        if let Some(desktop) = access.gateway.desktop() {
            desktop.finish_relaying().await;
        }
        // `clause stop` returns next, and a launch that follows it is to get the same name.
        drop((self.project, access.name));
        let successor = self.container.and_then(|container| container.successor);
        if let Some(Err(error)) = successor.map(|request| request.hand_to_helper()) {
            observer.notice(&format!("No standby container: {error}"));
        }
        receipt
    }

    pub async fn rewind(&mut self, turn: u32, keep: Keep) -> Result<Rewound> {
        let (home, observer) = (self.origin.setup.home.clone(), self.observer.clone());
        let rewind = self.recorder.turns.with(move |keeper| {
            // Nothing is left to go on with.
            keeper.cut_short = None;
            let mut set_aside = Vec::new();
            let outcome = match &mut keeper.recording {
                Some(recording) => {
                    rewind::apply(&home, recording, (turn, keep), &mut set_aside, observer)
                }
                None => Err(Error::new("this session has no checkpoint")),
            };
            (outcome, set_aside)
        });
        let (outcome, set_aside) = timed("rewind", rewind).await?;
        self.recorder.set_aside.extend(set_aside);
        if outcome.is_ok() {
            self.access.gateway.hooks().forget_last_turn();
        }
        outcome
    }

    /// This conversation as it stands, or a new one if Claude has not saved it.
    pub fn going_on(&self, conversation: Option<Uuid>) -> NextConversation {
        self.recorder.going_on(conversation)
    }

    /// Opens the session in a new container, with what `change` makes of its request. If that
    /// fails, this one is still there to be closed.
    pub async fn reopen(&self, change: impl FnOnce(&mut Request)) -> Result<Session> {
        let mut request = self.origin.request.clone();
        change(&mut request);
        let container = self.container.as_ref().ok_or_else(|| Error::new("it has no container"))?;
        let root = self.recorder.root().await;
        if root.is_some() && root != self.plan.workspace {
            return Err(Error::new("cannot reopen the session, since its folder has been moved"));
        }
        self.recorder.turns.with(TurnKeeper::hand_to_user).await?;
        let mut attempts = 0;
        loop {
            attempts += 1;
            let (error, may_pass) = match Box::pin(self.start_container(container, &request)).await
            {
                Err(error) => (error, true),
                Ok(session) => {
                    let Err(error) = session.get_ready().await else { return Ok(session) };
                    let has_lost_guard = session.lost_guard().is_some();
                    Box::pin(session.pause()).await;
                    (error, has_lost_guard)
                }
            };
            if !may_pass || attempts == ATTEMPTS || container.was_asked_to_stop() {
                return Err(error).context("cannot reopen the session");
            }
        }
    }

    async fn start_container(&self, ended: &EndedContainer, request: &Request) -> Result<Session> {
        let (provisioned, ()) = tokio::join!(self.plan_again(request), ended.removal());
        let (access, observer) = (self.access.clone(), self.observer.clone());
        Session::start_runner(provisioned?, access, Some(self), observer).await
    }

    /// The workspace may have gained or lost repositories and hidden files, so the old plan's
    /// mounts would not guard it. The settings stay those of the launch.
    async fn plan_again(&self, request: &Request) -> Result<Provisioned> {
        let is_there = |cover: &Cover| cover.host_path().symlink_metadata().is_ok();
        let hidden = self.plan.hidden_covers().into_iter().map(|cover| (is_there(&cover), cover));
        let hidden: Vec<_> = hidden.collect();
        let mut setup = self.origin.setup.clone();
        if let Some(root) = &self.plan.workspace {
            setup.settings.workspace.hide.extend(self.hidden.renamed(root)?);
        }
        let is_added = |path: &PathBuf| request.added_folders().any(|it| path.starts_with(it));
        let mut next = request.clone();
        next.renamed_hidden.extend(self.hidden.new_paths().filter(is_added));
        if let Some(planned) = self.plan.container() {
            let found = planned.mounts.private.iter().filter(|folder| folder.is_found);
            next.earlier_builds = found.map(|folder| folder.path.clone()).collect();
            // The tool could fail on a mount point that clause made just ahead of it.
            let began = Instant::now();
            while !planned.mounts.private_covers.iter().all(is_there) && began.elapsed() < REMAKING
            {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        }
        let mut prepared = Prepared::gather(&setup, next).await?;
        prepared.plan.notices.retain(|notice| !self.plan.notices.contains(notice));
        let mut provisioned = prepared.provision(&*self.observer).await?;
        let gone = hidden.into_iter().filter(|(was_there, cover)| !(*was_there && is_there(cover)));
        provisioned.plan.follow_on(&self.plan, gone.map(|(_, cover)| cover).collect())?;
        Ok(provisioned)
    }
}
