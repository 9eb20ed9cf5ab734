//! What Claude's hooks tell the host about its turns. It is only the session's word.

use serde::{Deserialize, Serialize};

pub const HOOK_SOCKET: &str = "/run/clause-hook.sock";
/// Of a prompt, an answer or a question, only this much leaves the container.
pub const MAX_PROMPT_CHARS: usize = 200;
pub const MAX_CALL_BYTES: usize = 4096;

/// The host closes the stream once it has taken its record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HookCall {
    pub event: HookEvent,
    pub conversation: String,
    pub prompt_id: Option<String>,
    /// Something runs that may go on writing after the turn.
    pub has_background_work: bool,
    /// Claude's answer or question, or the API's error.
    pub said: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum HookEvent {
    Prompt(String),
    /// A tool that can change files is about to run.
    Tool {
        in_subagent: bool,
    },
    /// Claude is about to ask for an answer or a permission.
    Question,
    Answered,
    /// The API has failed, or Claude is leaving the conversation.
    Ended,
}
