//! Keeps a session for Claude's background work, after its own command has ended. Only the user's
//! word keeps it: the container's just raises the question.

use super::claude_terminal::again_with;
use super::console::Console;
use super::steering::AttachRequest;
use super::viewer::Viewer;
use crate::claude::running;
use crate::error::Result;
use crate::observer::Observer;
use crate::protocol::client::{Attachment, ClientControl, DetachReason, SessionEvent};
use crate::protocol::process::Command;

const NAMED_JOBS: usize = 5;

impl Console {
    /// `code` is that of the command, which was `first`. With `on_purpose`, the user typed `--bg`.
    pub(super) async fn outlive(
        &mut self,
        first: Command,
        code: u8,
        on_purpose: bool,
    ) -> Result<u8> {
        let steering = self.steering.clone();
        let announced = on_purpose || self.claude.as_ref().is_some_and(|own| own.backgrounded());
        let has_work = || steering.activity.seen().has_background_work();
        if self.guest.stopping.is_cancelled() || !(has_work() || (announced && code == 0)) {
            return Ok(code);
        }
        let (on_terminal, mut arrival) = (first.terminal.is_some(), None);
        let agreed = match &self.viewer {
            _ if !self.is_listed => false,
            // The user has detached it already.
            None => true,
            Some(_) if on_purpose || (on_terminal && self.terms.survives_hangup) => true,
            Some(viewer) if on_terminal => {
                steering.set_attachment(Attachment::Attached);
                tokio::select! {
                    agreed = ask(viewer) => agreed,
                    arrived = self.arrivals.recv() => {
                        arrival = arrived;
                        true
                    }
                    () = steering.activity.background_work_over() => return self.end_of_work(code),
                }
            }
            Some(_) => false,
        };
        if !agreed {
            self.relay.notice("Claude's background work ends with the session.");
            return self.name_jobs(code);
        }
        (self.is_kept, self.terms.survives_hangup) = (true, true);
        let (_asking, mut code) = (self.gateway.questions().start_asking(), code);
        loop {
            self.last_lines.clear();
            self.part(Some(DetachReason::Kept(code)));
            let Some((stream, size)) = self.next_arrival(arrival.take()).await else {
                return self.end_of_work(code);
            };
            self.viewer = Some(Viewer::new(stream));
            let view = Command::new(running::command_to_show(&steering.activity.seen().now));
            let view = Command { terminal: Some(size), argv: view.argv, ..first.clone() };
            code = self.show(view, false).await?;
            if self.guest.stopping.is_cancelled() || (self.viewer.is_some() && !has_work()) {
                return self.name_jobs(code);
            }
        }
    }

    /// `None` once the work is over.
    async fn next_arrival(&mut self, waiting: Option<AttachRequest>) -> Option<AttachRequest> {
        tokio::select! {
            biased;
            Some(arrival) = async { waiting } => Some(arrival),
            arrival = self.arrivals.recv() => arrival,
            () = self.steering.activity.background_work_over() => None,
        }
    }

    fn end_of_work(&self, code: u8) -> Result<u8> {
        if self.guest.stopping.is_cancelled() || !self.guest.link.is_up() {
            return self.name_jobs(self.guest.exit_without_code()?);
        }
        let none_seen = self.steering.activity.seen().jobs.is_empty();
        self.relay.notice(match none_seen {
            true => "No background job of Claude's showed itself, so the session ended.",
            false => "Claude's background work is over.",
        });
        self.name_jobs(code)
    }

    fn name_jobs(&self, code: u8) -> Result<u8> {
        for id in self.steering.activity.seen().jobs.iter().take(NAMED_JOBS) {
            let command = again_with(&self.steering.plan, &["--resume".into(), id.to_string()]);
            self.relay.notice(&format!("To open its conversation: {command}"));
        }
        Ok(code)
    }
}

async fn ask(viewer: &Viewer) -> bool {
    viewer.tell(SessionEvent::WorkRemains);
    loop {
        match viewer.stream.next_control().await {
            Some(ClientControl::Detach) => return true,
            Some(ClientControl::End) | None => return false,
            Some(_) => {}
        }
    }
}
