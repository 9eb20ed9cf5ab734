//! Follows what the Claudes in a container say that they are doing. It is only their word.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;
use uuid::Uuid;

use crate::claude::running::{self, ClaudeStatus, RunningClaude};
use crate::claude_names::CLAUDE_DIR;
use crate::protocol::guest::{GuestRequest, ProcessRecord};
use crate::protocol::packet::{self, UNTRUSTED_LIMIT};
use crate::session::guest::Guest;

const BETWEEN_REPORTS: Duration = Duration::from_millis(100);
const MAX_CONVERSATIONS: usize = 256;
/// For a job that Claude has announced to show itself.
const JOB_START: Duration = Duration::from_secs(60);
const QUICK_JOB_START: Duration = Duration::from_secs(10);
/// A job looks idle between a command's end and the turn that this starts.
const JOB_PAUSE: Duration = Duration::from_secs(8);

#[derive(Clone, Default)]
pub struct ReportedActivity {
    pub now: Vec<RunningClaude>,
    pub conversations: BTreeSet<Uuid>,
    /// The last one that was on a terminal.
    pub latest: Option<Uuid>,
    /// The last of its own worktrees that such a Claude was in.
    pub worktree: Option<String>,
    /// Those of the conversations that ran in the background.
    pub jobs: BTreeSet<Uuid>,
}

impl ReportedActivity {
    pub fn has_background_work(&self) -> bool {
        self.now.iter().any(RunningClaude::is_unfinished_job)
    }

    pub fn status(&self) -> Option<ClaudeStatus> {
        self.now.iter().filter_map(RunningClaude::status).max()
    }

    /// Whether any Claude in this container has reported yet.
    pub fn has_started(&self) -> bool {
        self.latest.is_some() || !self.jobs.is_empty()
    }

    fn update(&mut self, records: &[ProcessRecord]) {
        let parse = |record: &ProcessRecord| RunningClaude::parse(&record.text, &record.started);
        self.now = records.iter().filter_map(parse).collect();
        for running in &self.now {
            if !running.is_job() {
                self.latest = Some(running.session_id);
                self.worktree = running.worktree().or(self.worktree.take());
            }
            if self.conversations.len() < MAX_CONVERSATIONS {
                self.conversations.insert(running.session_id);
                if running.is_job() {
                    self.jobs.insert(running.session_id);
                }
            }
        }
    }
}

#[derive(Clone)]
pub struct Activity(watch::Receiver<ReportedActivity>);

impl Activity {
    /// `earlier` is what the session's last container reported.
    pub fn follow(guest: &Guest, earlier: ReportedActivity) -> Self {
        let ReportedActivity { conversations, worktree, .. } = earlier;
        let known = ReportedActivity { conversations, worktree, ..Default::default() };
        let ((seen, receiver), guest) = (watch::channel(known), guest.clone());
        tokio::spawn(async move {
            let request = GuestRequest::WatchRecords(Path::new(CLAUDE_DIR).join(running::FOLDER));
            let Ok(mut stream) = guest.request(&request).await else { return };
            while let Ok(records) = packet::receive::<Vec<_>>(&mut stream, UNTRUSTED_LIMIT).await {
                seen.send_modify(|seen| seen.update(&records));
                tokio::time::sleep(BETWEEN_REPORTS).await;
            }
            seen.send_modify(|seen| seen.now.clear());
        });
        Self(receiver)
    }

    pub fn seen(&self) -> watch::Ref<'_, ReportedActivity> {
        self.0.borrow()
    }

    /// For a job that Claude has announced.
    pub async fn first_job(&self) {
        // One that takes longer is waited for while the session is detached.
        timeout(QUICK_JOB_START, self.0.clone().wait_for(|seen| !seen.jobs.is_empty())).await.ok();
    }

    /// Ends when the background work has, or the container.
    pub async fn background_work_over(&self) {
        let mut seen = self.0.clone();
        // If no job shows itself in time, the loop below finds no work and ends.
        timeout(JOB_START, seen.wait_for(|seen| !seen.jobs.is_empty())).await.ok();
        while seen.wait_for(|seen| !seen.has_background_work()).await.is_ok()
            && timeout(JOB_PAUSE, seen.wait_for(ReportedActivity::has_background_work))
                .await
                .is_ok_and(|resumed| resumed.is_ok())
        {}
    }
}
