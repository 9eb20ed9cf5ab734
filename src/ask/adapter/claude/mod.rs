//! Claude Code. It starts knowing nothing of the call, so it can be started ahead of it.

mod lines;
mod thinking;

use std::collections::VecDeque;

use serde_json::Value;

pub use lines::settings_question;
pub use thinking::ThinkingStore;

use self::lines::EXTRA_BODY;
use self::thinking::{Prefix, Thinking};
use super::{CallProgress, CliJob, Dialogue, Inside, Launch, Stage};
use crate::ask::error::Result;
use crate::ask::{Error, ErrorKind, FunctionCall, StopReason, Usage};
use crate::claude::failure::Cause;
use crate::claude::flags::{Lockdown, Options};
use crate::claude::stream::{
    self, Assistant, Block, Outcome, Partial, STRUCTURED_OUTPUT_TOOL, StreamEvent,
};
use crate::{claude_names, schema, text};

pub fn launch(inside: &Inside) -> Launch {
    let env = [
        (inside.credential_variable, inside.credential.as_str()),
        (claude_names::BASE_URL, &inside.base_url),
        // With the mark on each input line, a second stop to `@path`.
        ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"),
        // The date would follow each call's last message, and so spoil the earlier thinking.
        ("CLAUDE_CODE_DISABLE_CURRENT_DATE", "1"),
        ("CLAUDE_CODE_DISABLE_ENVIRONMENT_INFO", "1"),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("CLAUDE_CODE_DISABLE_REFUSAL_RETRY", "1"),
        ("CLAUDE_CODE_MAX_RETRIES", "2"),
        // Another model would not have been checked against the catalog.
        ("CLAUDE_CODE_NO_MODEL_FALLBACK", "1"),
        ("CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP", "1"),
        ("DISABLE_AUTO_COMPACT", "1"),
    ];
    let lockdown = if inside.subscription { Lockdown::WithLogin } else { Lockdown::Bare };
    Launch { args: Options::sealed(lockdown).arguments(), ..Launch::new(&[], &env) }
}

#[derive(Default)]
pub struct ClaudeDialogue {
    batches: VecDeque<String>,
    /// The names of the prompt's functions.
    functions: Vec<String>,
    structured: bool,
    /// A schema that Claude Code cannot check.
    own_check: Option<Value>,
    /// The model has begun to stream its message.
    begun: bool,
    /// The model has ended its message.
    stopped: bool,
    /// After a broken stream, Claude Code asks for the message in one piece.
    unstreamed: Option<Assistant>,
    /// The answer's, which is kept in `store` if the answer has calls.
    thinking: Thinking,
    prefix: Prefix,
    store: ThinkingStore,
}

impl ClaudeDialogue {
    pub fn open(job: &CliJob, store: &ThinkingStore, progress: &mut CallProgress) -> Self {
        let (batches, prefix) = lines::batches(job, store);
        let newer = job.prompt.schema.as_ref().filter(|given| schema::is_newer_than_draft_7(given));
        let mut dialogue = Self {
            batches,
            functions: job.prompt.functions.iter().map(|function| function.name.clone()).collect(),
            structured: job.prompt.schema.is_some(),
            own_check: newer.map(schema::of_object),
            prefix,
            store: store.clone(),
            ..Self::default()
        };
        dialogue.send_batch(progress);
        dialogue
    }

    fn send_batch(&mut self, progress: &mut CallProgress) {
        progress.input.extend(self.batches.pop_front());
        progress.input_ended = self.batches.is_empty();
    }

    fn is_function(&self, name: &str) -> bool {
        self.functions.iter().any(|function| function == name)
    }

    fn check_tool(&self, name: &str) -> Result<()> {
        let allowed = self.is_function(name) || (self.structured && name == STRUCTURED_OUTPUT_TOOL);
        if allowed { Ok(()) } else { Err(Error::tool_use(name)) }
    }

    fn check_offered(&self, tools: &[String]) -> Result<()> {
        // It knows nothing of the functions, so a tool with the name of one would be its own.
        let is_known = |tool: &str| self.structured && tool == STRUCTURED_OUTPUT_TOOL;
        if let Some(tool) = tools.iter().find(|tool| !is_known(tool)) {
            let tool = text::printable(tool);
            return Err(Error::violation(format_args!("Claude Code offers the tool {tool}")));
        }
        // It drops a schema that it cannot compile, and says nothing.
        let unusable = self.own_check.as_ref().is_some_and(|own| schema::verify(own).is_err());
        if unusable || (self.structured && tools.is_empty()) {
            let error = ErrorKind::InvalidPrompt.error("the JSON schema is not valid");
            return Err(error.hint("check its keywords and references against draft 7"));
        }
        Ok(())
    }

    /// Claude Code's managed settings win over ours, and it says nothing of that.
    fn check_settings(&self, settings: &Value) -> Result<()> {
        if self.functions.is_empty() || settings["env"].get(EXTRA_BODY).is_none() {
            return Ok(());
        }
        let message = format!(
            "Claude Code's managed settings set {EXTRA_BODY}, which functions and JSON formats need"
        );
        Err(ErrorKind::Config.error(message).hint("remove it there, or use an image without them"))
    }

    /// Why Claude Code did not end with the model's message.
    fn went_on(&self) -> Error {
        // It keeps the finished blocks of a broken stream, and carries on from them.
        match self.begun && !self.stopped {
            true => Error::from_provider(None, "the stream broke off"),
            false => another_turn(),
        }
    }

    fn hear_partial(&mut self, partial: Partial, progress: &mut CallProgress) -> Result<()> {
        match partial {
            Partial::Start { .. } if self.stopped => return Err(another_turn()),
            Partial::Start { model, usage } => {
                self.begun = true;
                // After a broken connection, the message starts again.
                progress.settle(String::new());
                progress.settle_calls(Vec::new());
                progress.model = Some(model);
                progress.usage = usage.into();
            }
            Partial::Text(text) if !self.structured => {
                end_call(progress);
                progress.text += &text;
            }
            Partial::Text(_) => {}
            Partial::ToolStart { name } if self.is_function(&name) => {
                end_call(progress);
                progress.calls.push(FunctionCall { name, arguments: String::new() });
            }
            Partial::ToolStart { name } => self.check_tool(&name)?,
            Partial::ToolInput(json) => {
                if let Some(call) = progress.calls.last_mut() {
                    call.arguments += &json;
                }
            }
            Partial::Stop { reason, output_tokens } => {
                progress.usage.output_tokens = output_tokens;
                self.stop(&reason, progress)?;
            }
        }
        Ok(())
    }

    fn stop(&mut self, reason: &str, progress: &mut CallProgress) -> Result<()> {
        self.stopped = true;
        progress.stop_reason = match reason {
            "max_tokens" | "model_context_window_exceeded" => StopReason::MaxTokens,
            "refusal" => StopReason::Refusal,
            _ => StopReason::End,
        };
        let ended = progress.stop_reason == StopReason::End;
        if ended {
            end_call(progress);
            self.keep_thinking(&progress.calls);
        }
        // Claude Code would answer the calls, or ask the model to go on in a turn of its own making.
        match self.structured {
            true if !ended => return Err(schema_mismatch()),
            false if !ended || !progress.calls.is_empty() || progress.text.trim().is_empty() => {
                progress.stage = Stage::CutShort;
            }
            _ => {}
        }
        Ok(())
    }

    fn keep_thinking(&mut self, calls: &[FunctionCall]) {
        if calls.is_empty() {
            return;
        }
        let arguments =
            |call: &FunctionCall| serde_json::from_str(&call.arguments).unwrap_or_default();
        let key = self.prefix.key(calls.iter().map(|call| (call.name.as_str(), arguments(call))));
        self.store.remember(key, std::mem::take(&mut self.thinking));
    }

    fn hear_message(&mut self, said: Assistant, progress: &mut CallProgress) -> Result<()> {
        for block in &said.blocks {
            if let Block::ToolUse { name, .. } = block {
                self.check_tool(name)?;
            }
        }
        match &mut self.unstreamed {
            _ if said.synthetic || said.stop_reason.is_none() || self.stopped => {}
            Some(begun) if begun.id == said.id => {
                progress.held_bytes += said.blocks.iter().map(size).sum::<usize>();
                begun.blocks.extend(said.blocks);
            }
            unstreamed => {
                progress.model = Some(said.model.clone());
                *unstreamed = Some(said);
            }
        }
        Ok(())
    }

    /// Takes an unstreamed message as the answer, once all its blocks have come.
    fn end_unstreamed(&mut self, progress: &mut CallProgress) -> Result<()> {
        let Some(said) = self.unstreamed.take() else { return Ok(()) };
        if self.stopped || self.structured {
            return Ok(());
        }
        let (mut text, mut calls) = (String::new(), Vec::new());
        progress.held_bytes = 0;
        for block in said.blocks {
            match block {
                Block::Text(more) => text += &more,
                Block::ToolUse { name, input } => {
                    calls.push(FunctionCall { name, arguments: input.to_string() });
                }
            }
        }
        progress.settle(text);
        progress.settle_calls(calls);
        progress.usage = said.usage.into();
        self.stop(&said.stop_reason.unwrap_or_default(), progress)
    }

    fn conclude(&self, outcome: Outcome, progress: &mut CallProgress) -> Result<()> {
        let turns = if self.structured { 2 } else { 1 };
        let out_of_turns = match outcome.failure() {
            None => false,
            Some(failure) => match failure.cause {
                Cause::OutOfTurns | Cause::OutOfBudget | Cause::Schema => true,
                _ => return Err(Error::from_provider(failure.status, &failure.reason)),
            },
        };
        progress.usage = outcome.usage.into();
        progress.cost_usd = Some(outcome.total_cost_usd);
        if self.structured && outcome.structured_output.is_none() {
            return Err(schema_mismatch());
        }
        if out_of_turns || outcome.num_turns > turns || progress.stage != Stage::Asking {
            return Err(self.went_on());
        }
        if !outcome.permission_denials.is_empty() {
            return Err(Error::tool_use(""));
        }
        if outcome.num_turns == 0 {
            return Err(Error::violation("Claude Code answered without asking the model"));
        }
        match outcome.structured_output {
            Some(value) if self.own_check.iter().any(|own| schema::check(own, &value).is_err()) => {
                return Err(schema_mismatch());
            }
            Some(value) if self.structured => progress.settle(value.to_string()),
            // `result` has only the last block of text, so it is the second choice.
            _ if !self.stopped => progress.settle(outcome.result.unwrap_or_default()),
            _ => {}
        }
        progress.stage = Stage::Answered;
        progress.input_ended = true;
        Ok(())
    }
}

impl Dialogue for ClaudeDialogue {
    fn hear(&mut self, event: &Value, progress: &mut CallProgress) -> Result<()> {
        // A refusal of one call can come before the message's next call.
        let own_prompt =
            event["type"] == "user" && event["message"]["content"][0]["type"] != "tool_result";
        if own_prompt || event["type"] == "result" {
            self.end_unstreamed(progress)?;
        }
        match StreamEvent::from_value(event) {
            _ if progress.stage == Stage::CutShort => Ok(()),
            StreamEvent::Init(init) => {
                progress.version = Some(init.version);
                progress.model = Some(init.model).filter(|model| !model.is_empty());
                self.check_offered(&init.tools)
            }
            StreamEvent::Partial(partial) => self.hear_partial(partial, progress),
            StreamEvent::Assistant(said) => {
                if !said.synthetic && !self.functions.is_empty() {
                    self.thinking.hear(&event["message"]);
                }
                self.hear_message(said, progress)
            }
            StreamEvent::Retry(retry) if retry.is_authentication() => {
                Err(Error::from_provider(Some(401), ""))
            }
            StreamEvent::Control(response) if response.request_id == lines::SETTINGS_QUESTION => {
                self.check_settings(&event["response"]["response"]["effective"])
            }
            StreamEvent::Control(stream::ControlResponse { error: Some(error), .. }) => {
                let message = format!("Claude Code refused a setting: {}", text::printable(&error));
                Err(ErrorKind::Cli.error(message).hint("update Claude Code"))
            }
            StreamEvent::Result(outcome) if self.batches.is_empty() || outcome.is_error => {
                self.conclude(*outcome, progress)
            }
            StreamEvent::Result(outcome) if outcome.num_turns > 0 => Err(another_turn()),
            StreamEvent::Result(_) => {
                self.send_batch(progress);
                Ok(())
            }
            StreamEvent::Other if own_prompt && !self.structured => Err(self.went_on()),
            StreamEvent::Retry(_) | StreamEvent::Control(_) | StreamEvent::Other => Ok(()),
        }
    }
}

/// A call with no arguments is streamed as nothing at all.
fn end_call(progress: &mut CallProgress) {
    if let Some(call) = progress.calls.last_mut().filter(|call| call.arguments.is_empty()) {
        call.arguments = "{}".into();
    }
}

fn size(block: &Block) -> usize {
    size_of::<Block>()
        + match block {
            Block::Text(text) => text.len(),
            Block::ToolUse { name, input } => name.len() + input.to_string().len(),
        }
}

fn another_turn() -> Error {
    Error::violation("Claude Code took another turn")
}

fn schema_mismatch() -> Error {
    let error = ErrorKind::SchemaMismatch.error("the model's answer does not fit the JSON schema");
    error.hint("try again, or say in the prompt what each field is for")
}

impl From<stream::TokenCounts> for Usage {
    fn from(usage: stream::TokenCounts) -> Self {
        Self {
            input_tokens: usage.input_tokens,
            output_tokens: usage.output_tokens,
            cache_read_tokens: usage.cache_read_input_tokens,
            cache_write_tokens: usage.cache_creation_input_tokens,
        }
    }
}
