//! Answers what the panel and `clause attach` ask of a session.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::activity::{Activity, ReportedActivity};
use super::announcer::Announcer;
use super::watcher::Watcher;
use crate::checkpoint::{Checkpoints, ListedTurn, Look, WhichSession};
use crate::claude::conversation::{NextConversation, Transcripts};
use crate::claude::running::ClaudeStatus;
use crate::control::{
    Attachment, ClientRequest, Decision, RewindPreview, RewindRequest, SessionStatus,
};
use crate::error::{Error, Result};
use crate::files;
use crate::gateway::Gateway;
use crate::home::Setup;
use crate::plan::{Grant, Plan, Request};
use crate::protocol::Stream;
use crate::protocol::process::Size;
use crate::session::Session;
use crate::session::clients::Supervised;
use crate::session::guest::Guest;
use crate::session::notices::NoticeRelay;
use crate::storage::{checkpoints, rewind};

const MAX_DIFF_BYTES: usize = 8 << 20;

/// A terminal that wants the session.
pub struct AttachRequest {
    pub stream: Stream,
    pub size: Size,
}

/// What the user has agreed to, and only a new container can give.
pub enum Change {
    Rewind(RewindRequest),
    AddFolder(PathBuf),
}

pub struct ReopenOrder {
    pub change: Change,
    pub done: oneshot::Sender<Result<String>>,
}

/// What is typed for the user, at Claude's prompt.
pub enum Typing {
    Line(String),
    /// The keys that move what has not been sent into Claude's history.
    SaveDraft,
}

/// Where the supervisor's tasks send what only its main loop can do. It outlasts a container.
#[derive(Clone)]
pub struct Orders {
    pub attach: mpsc::UnboundedSender<AttachRequest>,
    pub reopen: mpsc::Sender<ReopenOrder>,
    pub typing: mpsc::Sender<Typing>,
    /// A line for the top of the screen.
    pub news: mpsc::Sender<String>,
    /// Each file that the user has let in, for the next container to get too.
    pub dragged: Arc<Mutex<BTreeMap<PathBuf, Bytes>>>,
}

/// The running session, as the supervisor's tasks share it.
pub struct SessionControl {
    pub setup: Setup,
    pub plan: Plan,
    pub request: Request,
    pub relay: Arc<NoticeRelay>,
    pub guest: Guest,
    pub gateway: Gateway,
    pub activity: Activity,
    transcripts: Option<Transcripts>,
    pub watcher: Arc<Watcher>,
    pub announcer: Arc<Announcer>,
    pub orders: Orders,
    _announcing: AbortOnDropHandle<()>,
}

impl Supervised for SessionControl {
    fn describe(&self, status: &mut SessionStatus) {
        self.watcher.describe(status);
        status.offers = self.gateway.offers().list().iter().map(|it| self.in_words(it)).collect();
        status.unread_notices = self.relay.unread().len();
    }

    fn attach(&self, stream: Stream, size: Size) -> Result<()> {
        if self.watcher.attachment() == Attachment::Fixed {
            return Err(Error::new("that session has no terminal of its own")
                .hint("`shell` in place of `attach` opens a shell in it"));
        }
        let sent = self.orders.attach.send(AttachRequest { stream, size });
        sent.map_err(|_| Error::new("the session has ended"))
    }

    fn answer(&self, request: ClientRequest) -> BoxFuture<'_, Result<String>> {
        Box::pin(async move {
            match request {
                ClientRequest::Diff => self.diff().await,
                ClientRequest::Decide(number, decision) => self.decide(number, decision).await,
                ClientRequest::DecideDocker(decision) => self.decide_docker(decision).await,
                ClientRequest::Turns => self.turns().await,
                ClientRequest::PlanRewind(request) => {
                    Ok(serde_json::to_string(&self.plan_rewind(request).await?)?)
                }
                ClientRequest::Rewind(request) => self.rewind(request).await,
                ClientRequest::Prompt(line) => self.prompt(line),
                ClientRequest::Notices => Ok(self.read_notices()),
                ClientRequest::OfferFolder(typed) => {
                    Ok(serde_json::to_string(&self.offer_folder(&typed).await?)?)
                }
                ClientRequest::Accept(number) => self.accept(number).await,
                ClientRequest::Decline(number) => {
                    self.gateway.offers().take(number);
                    Ok(String::new())
                }
                _ => Err(Error::new("the supervisor does not answer that request")),
            }
        })
    }
}

impl SessionControl {
    /// From here on it answers the session's clients.
    pub fn install(
        session: &Session,
        activity: ReportedActivity,
        announcer: Arc<Announcer>,
        orders: Orders,
        relay: Arc<NoticeRelay>,
    ) -> Result<Arc<Self>> {
        let Some(container) = session.container() else {
            return Err(Error::new("only a session in a container has a supervisor"));
        };
        let activity = Activity::follow(&container.guest, activity);
        let watcher = Arc::new(Watcher::new(&session.plan, &session.gateway, activity.clone()));
        let announcing = tokio::spawn(watcher.clone().announce_news(announcer.clone()));
        let control = Arc::new(Self {
            setup: session.setup.clone(),
            plan: session.plan.clone(),
            request: session.request().clone(),
            relay,
            guest: container.guest.clone(),
            gateway: session.gateway.clone(),
            activity,
            transcripts: session.transcripts(),
            watcher,
            announcer,
            orders,
            _announcing: AbortOnDropHandle::new(announcing),
        });
        container.clients.set_supervisor(control.clone());
        Ok(control)
    }

    /// Anywhere else than at Claude's prompt, the keys could answer a question or run in a shell.
    pub fn type_at_prompt(&self, typing: Typing) -> bool {
        self.is_at_prompt() && self.orders.typing.try_send(typing).is_ok()
    }

    pub fn is_at_prompt(&self) -> bool {
        self.plan.runs_claude() && self.activity.seen().status() == Some(ClaudeStatus::AtPrompt)
    }

    fn prompt(&self, line: String) -> Result<String> {
        if !self.type_at_prompt(Typing::Line(line)) {
            return Err(Error::new("its Claude is not at its prompt"));
        }
        self.watcher.expect_work();
        Ok(String::new())
    }

    async fn with_checkpoints<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Checkpoints) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let Setup { host, home, .. } = self.setup.clone();
        let workspace = self.plan.workspace.clone().filter(|_| self.plan.checkpoint);
        files::off_thread(move || {
            let found =
                workspace.map(|folder| checkpoints::closest(&host, &home, &folder)).transpose()?;
            work(&found.flatten().ok_or_else(|| Error::new("this session has no checkpoint"))?.1)
        })
        .await
    }

    async fn turns(&self) -> Result<String> {
        let turns = self.with_checkpoints(|checkpoints| {
            checkpoints.check_runs_alone()?;
            checkpoints.turns(WhichSession::Running)
        });
        Ok(ListedTurn::choices(&turns.await?).join("\n"))
    }

    async fn plan_rewind(&self, request: RewindRequest) -> Result<RewindPreview> {
        let home = self.setup.home.clone();
        self.with_checkpoints(move |checkpoints| {
            let plan =
                checkpoints.plan_rewind(WhichSession::Running, request.turn, request.keep)?;
            let has_warned = !plan.files.warned().is_empty();
            Ok(RewindPreview { plan: rewind::describe(&home, &plan, false), has_warned })
        })
        .await
    }

    async fn rewind(&self, request: RewindRequest) -> Result<String> {
        self.with_checkpoints(Checkpoints::check_runs_alone).await?;
        self.reopen(Change::Rewind(request)).await
    }

    /// Returns once the session runs in its next container.
    pub async fn reopen(&self, change: Change) -> Result<String> {
        let (done, outcome) = oneshot::channel();
        let ended = || Error::new("the session is ending, or being reopened already");
        self.orders.reopen.try_send(ReopenOrder { change, done }).map_err(|_| ended())?;
        outcome.await.map_err(|_| ended())?
    }

    pub fn has_saved(&self, conversation: Uuid) -> bool {
        let next = self.transcripts.as_ref().map(|all| all.going_on(Some(conversation)));
        next == Some(NextConversation::Resume(conversation))
    }

    pub fn put_on_banner(&self, line: String) {
        // If another line still waits, that one is shown.
        self.orders.news.try_send(line).ok();
    }

    /// The newest is first.
    fn read_notices(&self) -> String {
        let mut notices = self.relay.read_all();
        if let Some(root) = &self.plan.workspace {
            self.setup.home.project(root).mark_read(&notices);
        }
        notices.reverse();
        notices.join("\n\n")
    }

    async fn diff(&self) -> Result<String> {
        self.with_checkpoints(|checkpoints| {
            let mut patch = checkpoints.diff_so_far(&[])?.patch(Look::Terminal { colour: true });
            if patch.len() > MAX_DIFF_BYTES {
                patch.truncate(memchr::memrchr(b'\n', &patch[..MAX_DIFF_BYTES]).unwrap_or(0));
                let diff = checkpoints.commands.command("diff");
                patch.extend(format!("\n`{diff}` shows the rest.").bytes());
            }
            Ok(String::from_utf8_lossy(&patch).into_owned())
        })
        .await
    }

    async fn decide(&self, number: u64, decision: Decision) -> Result<String> {
        let gone = || Error::new("that host is no longer in the list");
        let rule = self.gateway.questions().rule(number).ok_or_else(gone)?;
        if decision == Decision::Project {
            let (setup, item) = (self.setup.clone(), rule.clone());
            files::off_thread(move || setup.add_to_own_list("network.allow", item)).await?;
        }
        self.gateway.questions().decide(number, decision);
        Ok(match decision {
            Decision::Once => format!("Allowed {rule} once."),
            Decision::Session => format!("Allowed {rule} for this session."),
            Decision::Project => format!("Allowed {rule} for this project."),
            Decision::Refuse => format!("Refused {rule}."),
        })
    }

    async fn decide_docker(&self, decision: Decision) -> Result<String> {
        if !self.plan.grants.has(Grant::Docker) {
            return Err(Error::new("this kind of session never gets Docker"));
        }
        if decision == Decision::Project {
            let setup = self.setup.clone();
            let save = move || setup.change_own("container.docker", |_| Some(true.into()));
            files::off_thread(save).await?;
        }
        self.gateway.docker().decide(decision != Decision::Refuse);
        let scope = match decision {
            Decision::Refuse => return Ok("Refused Docker.".into()),
            Decision::Project => "project",
            Decision::Session | Decision::Once => "session",
        };
        Ok(format!("Allowed Docker for this {scope}. Its very first start can take a minute."))
    }
}
