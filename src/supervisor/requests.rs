//! Answers what the panel and `clause attach` ask of a session.

use std::sync::Mutex;

use futures_util::future::BoxFuture;
use tokio::sync::mpsc;

use super::activity::Activity;
use crate::checkpoint::Look;
use crate::control::{ActivityState, Attachment, ClientRequest, Decision};
use crate::error::{Error, Result};
use crate::files;
use crate::gateway::Gateway;
use crate::home::Setup;
use crate::home::settings::{change_file, keys};
use crate::plan::Plan;
use crate::protocol::Stream;
use crate::protocol::process::Size;
use crate::session::Session;
use crate::session::clients::Supervised;
use crate::session::guest::Guest;
use crate::storage::checkpoints;

const MAX_DIFF_BYTES: usize = 8 << 20;

/// A terminal that wants the session.
pub struct AttachRequest {
    pub stream: Stream,
    pub size: Size,
}

/// The running session, as the supervisor's tasks share it.
pub struct SessionControl {
    pub setup: Setup,
    pub plan: Plan,
    pub guest: Guest,
    pub gateway: Gateway,
    pub activity: Activity,
    attachment: Mutex<Attachment>,
    attach_requests: mpsc::UnboundedSender<AttachRequest>,
}

impl Supervised for SessionControl {
    fn status(&self) -> (Attachment, ActivityState) {
        (*self.attachment.lock().unwrap(), self.activity.seen().state())
    }

    fn attach(&self, stream: Stream, size: Size) -> Result<()> {
        if *self.attachment.lock().unwrap() == Attachment::Fixed {
            return Err(Error::new("that session has no terminal of its own")
                .hint("`shell` in place of `attach` opens a shell in it"));
        }
        let sent = self.attach_requests.send(AttachRequest { stream, size });
        sent.map_err(|_| Error::new("the session has ended"))
    }

    fn answer(&self, request: ClientRequest) -> BoxFuture<'_, Result<String>> {
        Box::pin(async move {
            match request {
                ClientRequest::Diff => self.diff().await,
                ClientRequest::Decide(number, decision) => self.decide(number, decision).await,
                _ => Err(Error::new("the supervisor does not answer that request")),
            }
        })
    }
}

impl SessionControl {
    pub fn new(session: &Session, guest: &Guest) -> (Self, mpsc::UnboundedReceiver<AttachRequest>) {
        let (attach_requests, received) = mpsc::unbounded_channel();
        let control = Self {
            setup: session.setup.clone(),
            plan: session.plan.clone(),
            guest: guest.clone(),
            gateway: session.gateway.clone(),
            activity: Activity::follow(guest),
            attachment: Mutex::default(),
            attach_requests,
        };
        (control, received)
    }

    /// Sets what `clause ps` and the panel are told.
    pub fn report(&self, attachment: Attachment) {
        *self.attachment.lock().unwrap() = attachment;
    }

    async fn diff(&self) -> Result<String> {
        let (Setup { host, home, .. }, workspace) =
            (self.setup.clone(), self.plan.workspace.clone());
        files::off_thread(move || {
            let found =
                workspace.map(|folder| checkpoints::closest(&host, &home, &folder)).transpose()?;
            let (_, checkpoints) =
                found.flatten().ok_or_else(|| Error::new("this session has no checkpoint"))?;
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
            let (setup, item) = (self.setup.clone(), rule.clone().into());
            files::off_thread(move || {
                let key = keys::find("network.allow")?.0;
                change_file(&setup.home, &setup.own_settings_file()?, key, |current| {
                    let mut items =
                        current.and_then(|list| list.as_array().cloned()).unwrap_or_default();
                    if !items.contains(&item) {
                        items.push(item);
                    }
                    Some(items.into())
                })
            })
            .await?;
        }
        self.gateway.questions().decide(number, decision);
        Ok(match decision {
            Decision::Once => format!("Allowed {rule} once."),
            Decision::Session => format!("Allowed {rule} for this session."),
            Decision::Project => format!("Allowed {rule} for this project."),
            Decision::Refuse => format!("Refused {rule}."),
        })
    }
}
