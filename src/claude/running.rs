//! What each running Claude says of itself, in `sessions/PID.json`.

use serde::Deserialize;
use uuid::Uuid;

use crate::claude_names::PROGRAM;

pub const FOLDER: &str = "sessions";

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunningClaude {
    pub session_id: Uuid,
    proc_start: Option<String>,
    job_id: Option<String>,
    status: Option<String>,
    cwd: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ClaudeStatus {
    AtPrompt,
    Busy,
    /// It has asked for a permission or an answer.
    Asking,
}

impl RunningClaude {
    /// `started` is the kernel's start time of the process that now has the file's number.
    pub fn parse(text: &str, started: &str) -> Option<Self> {
        let record: Self = serde_json::from_str(text).ok()?;
        record.proc_start.as_ref().is_none_or(|own| own == started).then_some(record)
    }

    pub fn status(&self) -> Option<ClaudeStatus> {
        match self.status.as_deref() {
            Some("idle") => Some(ClaudeStatus::AtPrompt),
            // A command runs in the background, such as a dev server. A job lasts until that ends.
            Some("shell") if !self.is_job() => Some(ClaudeStatus::AtPrompt),
            Some("waiting") => Some(ClaudeStatus::Asking),
            Some(_) => Some(ClaudeStatus::Busy),
            // A background job has none as it starts.
            None => self.is_job().then_some(ClaudeStatus::Busy),
        }
    }

    /// The name of the worktree that Claude has made for itself, if it is in one.
    pub fn worktree(&self) -> Option<String> {
        let name = self.cwd.as_ref()?.rsplit_once("/.claude/worktrees/")?.1.split('/').next()?;
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        (is_plain && (1..=64).contains(&name.len())).then(|| name.into())
    }

    /// Whether it runs in the background.
    pub fn is_job(&self) -> bool {
        self.job_id.is_some()
    }

    pub fn is_unfinished_job(&self) -> bool {
        self.is_job() && self.status() != Some(ClaudeStatus::AtPrompt)
    }
}

/// The command that shows the only background job, or else lists them.
pub fn command_to_show(all: &[RunningClaude]) -> Vec<&str> {
    let jobs: Vec<_> = all.iter().filter_map(|running| running.job_id.as_deref()).collect();
    match jobs[..] {
        [id] if id.chars().all(|c| c.is_ascii_alphanumeric()) => vec![PROGRAM, "attach", id],
        _ => vec![PROGRAM, "agents"],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(rest: &str) -> Option<RunningClaude> {
        RunningClaude::parse(&format!(r#"{{"sessionId":"{}",{rest}}}"#, Uuid::nil()), "7")
    }

    #[test]
    fn a_record_counts_only_for_its_own_process_and_names_no_option() {
        assert!(record(r#""procStart":"6","status":"busy""#).is_none());
        assert_eq!(record(r#""procStart":"7""#).unwrap().status(), None);
        assert_eq!(record(r#""status":"shell""#).unwrap().status(), Some(ClaudeStatus::AtPrompt));
        let job = |id: &str| record(&format!(r#""jobId":"{id}""#)).unwrap();
        assert!(job("a1").is_unfinished_job());
        assert_eq!(command_to_show(&[job("a1")]), ["claude", "attach", "a1"]);
        assert_eq!(command_to_show(&[job("--help")]), ["claude", "agents"]);
        assert_eq!(command_to_show(&[job("a1"), job("b2")]), ["claude", "agents"]);
    }
}
