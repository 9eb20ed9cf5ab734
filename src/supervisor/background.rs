//! Keeps a session for Claude's background work, after its own command has ended. Only the user's
//! word keeps it: the container's just raises the question.

use super::attaching::DetachPolicy;
use super::console::Console;
use super::requests::AttachRequest;
use crate::claude::running;
use crate::control::{Attachment, ClientControl, DetachReason, SessionEvent};
use crate::error::Result;
use crate::observer::Observer;
use crate::protocol::process::Command;
use crate::session::viewer::Viewer;

const NAMED_JOBS: usize = 5;

impl Console {
    /// `code` is that of the command, which was `first`. With `on_purpose`, the user typed `--bg`.
    pub async fn keep_for_background_work(
        &mut self,
        first: Command,
        code: u8,
        on_purpose: bool,
    ) -> Result<u8> {
        let session = self.session.clone();
        let announced = on_purpose || (self.claude.is_some() && self.last_words.backgrounded());
        let has_work = || session.activity.seen().has_background_work();
        if self.session.guest.stopping.is_cancelled() || !(has_work() || (announced && code == 0)) {
            return Ok(code);
        }
        let (on_terminal, mut arrival) = (first.terminal.is_some(), None);
        let agreed = match &self.viewer {
            _ if self.policy == DetachPolicy::Never => false,
            // The user has detached it already.
            None => true,
            Some(_) if on_purpose || (on_terminal && self.policy.survives_hangup()) => true,
            Some(viewer) if on_terminal => {
                session.watcher.report(Attachment::Attached);
                tokio::select! {
                    agreed = ask(viewer) => agreed,
                    arrived = self.attach_requests.recv() => {
                        arrival = arrived;
                        true
                    }
                    () = session.activity.background_work_over() => return self.end_of_work(code),
                }
            }
            Some(_) => false,
        };
        if !agreed {
            self.relay.notice("Claude's background work ends with the session.");
            return self.name_jobs(code);
        }
        // The user's next command may name the job, and must find this session by it.
        session.activity.first_job().await;
        self.policy = DetachPolicy::Kept;
        let (_asking, mut code) = (self.session.gateway.questions().start_asking(), code);
        loop {
            self.last_lines.clear();
            self.dismiss(Some(DetachReason::Kept(code)));
            let Some(AttachRequest { stream, size }) = self.next_arrival(arrival.take()).await
            else {
                return self.end_of_work(code);
            };
            self.viewer = Some(Viewer::new(stream));
            let view = Command::new(running::command_to_show(&session.activity.seen().now));
            let view = Command { terminal: Some(size), argv: view.argv, ..first.clone() };
            code = self.show(view, false).await?;
            if self.session.guest.stopping.is_cancelled() || (self.viewer.is_some() && !has_work())
            {
                return self.name_jobs(code);
            }
        }
    }

    /// `None` once the work is over.
    async fn next_arrival(&mut self, waiting: Option<AttachRequest>) -> Option<AttachRequest> {
        tokio::select! {
            biased;
            Some(arrival) = async { waiting } => Some(arrival),
            arrival = self.attach_requests.recv() => arrival,
            () = self.session.activity.background_work_over() => None,
        }
    }

    fn end_of_work(&self, code: u8) -> Result<u8> {
        if self.session.guest.stopping.is_cancelled() || !self.session.guest.link.is_up() {
            return self.name_jobs(self.session.guest.exit_without_code()?);
        }
        if self.session.activity.seen().jobs.is_empty() {
            self.relay.notice("The session has ended, because Claude started no background job.");
        } else {
            self.relay.notice("Claude's background work is over.");
        }
        self.name_jobs(code)
    }

    fn name_jobs(&self, code: u8) -> Result<u8> {
        let jobs = self.session.activity.seen().jobs.clone();
        // Claude's list of jobs starts a spare one, which says nothing.
        for id in jobs.iter().filter(|id| self.session.has_saved(**id)).take(NAMED_JOBS) {
            let command = self.session.plan.again_with(&["--resume".into(), id.to_string()]);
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
