//! What clients can do to a session that has a supervisor process.

use std::sync::Mutex;

use tokio::sync::mpsc;

use super::activity::Activity;
use crate::checkpoint::Look;
use crate::error::{Error, Result};
use crate::files;
use crate::gateway::Gateway;
use crate::home::Setup;
use crate::home::settings::{change_file, keys};
use crate::plan::Plan;
use crate::protocol::Stream;
use crate::protocol::client::{Attachment, Decision};
use crate::protocol::process::Size;

const MAX_DIFF_BYTES: usize = 8 << 20;

/// A terminal that wants the session.
pub type AttachRequest = (Stream, Size);

pub struct SessionControl {
    pub setup: Setup,
    pub plan: Plan,
    pub activity: Activity,
    attachment: Mutex<Attachment>,
    arrivals: mpsc::UnboundedSender<AttachRequest>,
}

impl SessionControl {
    pub fn new(
        setup: Setup,
        plan: Plan,
        activity: Activity,
    ) -> (Self, mpsc::UnboundedReceiver<AttachRequest>) {
        let (arrivals, arrived) = mpsc::unbounded_channel();
        (Self { setup, plan, activity, attachment: Mutex::default(), arrivals }, arrived)
    }

    pub fn attachment(&self) -> Attachment {
        *self.attachment.lock().unwrap()
    }

    pub fn set_attachment(&self, attachment: Attachment) {
        *self.attachment.lock().unwrap() = attachment;
    }

    pub fn attach(&self, stream: Stream, size: Size) -> Result<()> {
        if self.attachment() == Attachment::Fixed {
            return Err(Error::new("that session has no terminal of its own")
                .hint("`shell` in place of `attach` opens a shell in it"));
        }
        self.arrivals.send((stream, size)).map_err(|_| Error::new("the session has ended"))
    }

    pub async fn diff(&self) -> Result<String> {
        let (Setup { host, home, .. }, workspace) =
            (self.setup.clone(), self.plan.workspace.clone());
        files::off_thread(move || {
            let found =
                workspace.map(|folder| super::checkpoints(&host, &home, &folder)).transpose()?;
            let (_, checkpoints) =
                found.flatten().ok_or_else(|| Error::new("this session has no checkpoint"))?;
            let mut patch = checkpoints.diff_so_far(&[])?.patch(Look::Terminal { colour: true });
            if patch.len() > MAX_DIFF_BYTES {
                patch.truncate(memchr::memrchr(b'\n', &patch[..MAX_DIFF_BYTES]).unwrap_or(0));
                let diff = checkpoints.commands.on_workspace("diff");
                patch.extend(format!("\n{diff} shows the rest.").bytes());
            }
            Ok(String::from_utf8_lossy(&patch).into_owned())
        })
        .await
    }

    pub async fn decide(
        &self,
        gateway: &Gateway,
        number: u64,
        decision: Decision,
    ) -> Result<String> {
        let gone = || Error::new("that host is no longer in the list");
        let rule = gateway.questions().rule(number).ok_or_else(gone)?;
        if decision == Decision::Profile {
            let (Setup { home, profile, .. }, item) = (self.setup.clone(), rule.clone().into());
            files::off_thread(move || {
                let key = keys::find("network.allow")?.0;
                change_file(&home, &profile.settings_file(), key, |current| {
                    let mut items =
                        current.and_then(|list| list.as_array().cloned()).unwrap_or_default();
                    items.extend((!items.contains(&item)).then_some(item));
                    Some(items.into())
                })
            })
            .await?;
        }
        gateway.questions().decide(number, decision);
        Ok(match decision {
            Decision::Once => format!("Allowed {rule} once."),
            Decision::Session => format!("Allowed {rule} for this session."),
            Decision::Profile => format!("Allowed {rule} for '{}'.", self.setup.profile.name),
            Decision::Refuse => format!("Refused {rule}."),
        })
    }
}
