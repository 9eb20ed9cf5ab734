//! Claude's hook: tells the host that a turn begins or ends, and waits while that is recorded.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::files;
use crate::protocol::hook::{HOOK_SOCKET, HookCall, HookEvent, MAX_PROMPT_CHARS};

const PARENT_FIELD: usize = 4;

#[derive(Default, Deserialize)]
#[serde(default)]
struct HookInput {
    hook_event_name: String,
    session_id: String,
    prompt_id: Option<String>,
    prompt: String,
    agent_id: Option<IgnoredAny>,
    tool_name: String,
    tool_input: ToolInput,
    last_assistant_message: Option<String>,
    background_tasks: Vec<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolInput {
    run_in_background: Value,
    questions: Value,
    command: Value,
    file_path: Value,
}

impl HookInput {
    fn question(&self) -> String {
        let ToolInput { questions, command, file_path, .. } = &self.tool_input;
        if let Some(question) = questions[0]["question"].as_str() {
            return question.into();
        }
        match command.as_str().or(file_path.as_str()) {
            Some(subject) => format!("May it use {}? {subject}", self.tool_name),
            None if self.tool_name == "ExitPlanMode" => "Is its plan right?".into(),
            None => format!("May it use {}?", self.tool_name),
        }
    }
}

/// It keeps one character more than the host shows, so that the host can mark the cut.
fn start_of(text: &str) -> String {
    text.trim_start().chars().take(MAX_PROMPT_CHARS + 1).collect()
}

/// It never fails and prints nothing: Claude would show the one, and pass the other to the model.
pub fn run() -> u8 {
    report().ok();
    0
}

fn report() -> io::Result<()> {
    let input: HookInput = serde_json::from_reader(io::stdin().lock())?;
    let event = match input.hook_event_name.as_str() {
        "UserPromptSubmit" => HookEvent::Prompt(start_of(&input.prompt)),
        "PermissionRequest" => HookEvent::Question,
        "PreToolUse" => HookEvent::Tool { in_subagent: input.agent_id.is_some() },
        "Stop" => HookEvent::Answered,
        _ => HookEvent::Ended,
    };
    let said = match event {
        HookEvent::Question => Some(input.question()),
        _ => input.last_assistant_message,
    };
    let call = HookCall {
        said: said.as_deref().map(start_of),
        event,
        conversation: input.session_id,
        prompt_id: input.prompt_id,
        has_background_work: !input.background_tasks.is_empty()
            || input.tool_input.run_in_background == true
            || has_other_work(),
    };
    let mut host = UnixStream::connect(HOOK_SOCKET)?;
    host.write_all(&serde_json::to_vec(&call)?)?;
    host.shutdown(std::net::Shutdown::Write)?;
    io::copy(&mut host, &mut io::sink()).map(drop)
}

/// Claude does not know of what `nohup` or `&` has left running. Process 1 inherits that, and so
/// has more children than the one that leads to this hook.
fn has_other_work() -> bool {
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = processes.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let parents = pids.filter_map(|pid| files::process_field(pid, PARENT_FIELD));
    parents.filter(|parent| parent == "1").count() > 1
}
