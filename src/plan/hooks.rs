//! The hooks by which Claude reports its turns.
//!
//! They are managed settings, so the user's own hooks and `disableAllHooks` have no effect on them,
//! and they have none on those.

use std::path::Path;

use serde_json::json;

use super::{Grant, Inputs, MainCommand, Purpose};
use crate::claude_names::MANAGED_DROP_INS;
use crate::protocol::guest::{Channel, ListenAddress, Preparation, Role};
use crate::protocol::hook::HOOK_SOCKET;

/// Every tool but those that only read. Until one runs, all changes are still the user's.
const WRITING_TOOLS: &str = "^(?!(Read|Glob|Grep|WebFetch|WebSearch|AskUserQuestion)$)";

pub(super) fn prepare(inputs: &Inputs, wanted: &mut Preparation) {
    // In a shell, the session's own changes are those between the turns of a Claude started there.
    let is_shell = matches!(inputs.request.command, Some(MainCommand::Shell { .. }));
    if is_shell || !inputs.grants.has(Grant::Turns) {
        return;
    }
    let hooks = json!([{ "type": "command", "command": Role::Hook.path() }]);
    let always = json!([{ "hooks": hooks }]);
    // `SessionStart` is left out, since Claude reports that one in an SDK's stream.
    let mut settings = json!({ "hooks": {
        "UserPromptSubmit": always,
        "PreToolUse": [{ "matcher": WRITING_TOOLS, "hooks": hooks }],
        "Stop": always,
        "StopFailure": always,
        "SessionEnd": always,
    }});
    if inputs.request.purpose == Purpose::Terminal {
        settings["hooks"]["PermissionRequest"] = always;
    }
    let file = Path::new(MANAGED_DROP_INS).join("clause-turns.json");
    wanted.appended.push((file, format!("{settings:#}\n")));
    wanted.listeners.push((ListenAddress::Socket(HOOK_SOCKET.into()), Channel::Hook));
}
