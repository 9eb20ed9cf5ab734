//! Claude Code. It starts knowing nothing of the call, so it can be started ahead of it.

use std::collections::VecDeque;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{CallProgress, Dialogue, Inside, Job, Launch, Stage};
use crate::ask::error::Result;
use crate::ask::prompt::Speaker;
use crate::ask::{Error, ErrorKind, Message, StopReason, Usage};
use crate::claude::failure::Cause;
use crate::claude::flags::{Lockdown, Options};
use crate::claude::stream::{self, Block, Event, Outcome, Partial, STRUCTURED_OUTPUT_TOOL, input};
use crate::text;

pub fn launch(inside: &Inside) -> Launch {
    let env = [
        (inside.credential_variable, inside.credential.as_str()),
        ("ANTHROPIC_BASE_URL", &inside.base_url),
        // With the mark on each input line, a second stop to `@path`.
        ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"),
        ("CLAUDE_CODE_DISABLE_ENVIRONMENT_INFO", "1"),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("CLAUDE_CODE_DISABLE_REFUSAL_RETRY", "1"),
        ("CLAUDE_CODE_MAX_RETRIES", "2"),
        // Another model would not have been checked against the catalog.
        ("CLAUDE_CODE_NO_MODEL_FALLBACK", "1"),
        ("DISABLE_AUTO_COMPACT", "1"),
    ];
    let lockdown = if inside.subscription { Lockdown::WithLogin } else { Lockdown::Bare };
    Launch { args: Options::sealed(lockdown).arguments(), ..Launch::new(&[], &env) }
}

pub struct ClaudeDialogue {
    /// Each batch of lines ends with a user's, and the next is sent when that has its result.
    batches: VecDeque<String>,
    structured: bool,
    /// The model has ended its message.
    stopped: bool,
}

impl ClaudeDialogue {
    pub fn new(job: &Job) -> Self {
        let prompt = job.prompt;
        let system = prompt.system.as_deref().unwrap_or_default();
        let mut initialize = json!({ "subtype": "initialize", "systemPrompt": [system] });
        if let Some(Value::Object(mut schema)) = prompt.schema.clone() {
            // Claude Code drops a schema that names a newer draft, as generated ones do.
            schema.shift_remove("$schema");
            schema.insert("type".into(), "object".into());
            initialize["jsonSchema"] = schema.into();
        }
        // Unlike `set_model`, this spends no API call on checking the name.
        let mut settings = json!({ "model": job.model });
        if let Some(effort) = prompt.effort {
            settings["effortLevel"] = json!(effort);
        }
        if let Some(tokens) = prompt.max_tokens {
            settings["env"] = json!({ "CLAUDE_CODE_MAX_OUTPUT_TOKENS": tokens.to_string() });
        }
        let settings = json!({ "subtype": "apply_flag_settings", "settings": settings });

        let mut batch = input::control("initialize", initialize) + &input::control("set", settings);
        let mut batches = VecDeque::new();
        let mut messages = prompt.messages.iter().filter(|message| !message.is_empty()).peekable();
        while let Some(message) = messages.next() {
            batch += &match (message.role, messages.peek()) {
                (Speaker::Assistant, _) => input::earlier_assistant(&message.text),
                (Speaker::User, Some(_)) => input::earlier_user(content(message)),
                (Speaker::User, None) => input::verbatim_user(content(message)),
            };
            if message.role == Speaker::User {
                batches.push_back(std::mem::take(&mut batch));
            }
        }
        Self { batches, structured: prompt.schema.is_some(), stopped: false }
    }

    fn check_tool(&self, name: &str) -> Result<()> {
        let allowed = self.structured && name == STRUCTURED_OUTPUT_TOOL;
        if allowed { Ok(()) } else { Err(Error::tool_use(name)) }
    }

    fn check_offered(&self, tools: &[String]) -> Result<()> {
        if let Some(tool) = tools.iter().find(|tool| self.check_tool(tool).is_err()) {
            let tool = text::printable(tool);
            return Err(Error::violation(format_args!("Claude Code offers the tool {tool}")));
        }
        // It drops a schema that it cannot compile, and says nothing.
        if self.structured && tools.is_empty() {
            let error = ErrorKind::InvalidPrompt.error("the JSON schema is not valid");
            return Err(error.hint("check its keywords and references against draft 7"));
        }
        Ok(())
    }

    fn hear_partial(&mut self, partial: Partial, progress: &mut CallProgress) -> Result<()> {
        match partial {
            Partial::Start { .. } if self.stopped => return Err(another_turn()),
            Partial::Start { model, usage } => {
                // After a broken connection, the message starts again.
                progress.settle(String::new());
                progress.model = Some(model);
                progress.usage = usage.into();
            }
            Partial::Text(text) if !self.structured => progress.text += &text,
            Partial::Text(_) => {}
            Partial::ToolStart { name } => self.check_tool(&name)?,
            Partial::Stop { reason, output_tokens } => {
                self.stopped = true;
                progress.usage.output_tokens = output_tokens;
                progress.stop_reason = match reason.as_str() {
                    "max_tokens" | "model_context_window_exceeded" => StopReason::MaxTokens,
                    "refusal" => StopReason::Refusal,
                    _ => StopReason::End,
                };
                // Claude Code would ask the model to go on, in a turn of its own making.
                let ended = progress.stop_reason == StopReason::End;
                match self.structured {
                    true if !ended => return Err(schema_mismatch()),
                    false if !ended || progress.text.trim().is_empty() => {
                        progress.stage = Stage::CutShort;
                    }
                    _ => {}
                }
            }
        }
        Ok(())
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
            return Err(another_turn());
        }
        if !outcome.permission_denials.is_empty() {
            return Err(Error::tool_use(""));
        }
        if outcome.num_turns == 0 {
            return Err(Error::violation("Claude Code answered without asking the model"));
        }
        match outcome.structured_output {
            Some(value) if self.structured => progress.settle(value.to_string()),
            // `result` has only the last block of text, so it is the second choice.
            _ if !self.stopped => progress.settle(outcome.result.unwrap_or_default()),
            _ => {}
        }
        progress.stage = Stage::Answered;
        Ok(())
    }
}

impl Dialogue for ClaudeDialogue {
    fn open(&mut self, progress: &mut CallProgress) {
        progress.input.extend(self.batches.pop_front());
        progress.input_ended = self.batches.is_empty();
    }

    fn hear(&mut self, event: &Value, progress: &mut CallProgress) -> Result<()> {
        match Event::from_value(event) {
            Event::Init(init) => {
                progress.version = Some(init.version);
                progress.model = Some(init.model).filter(|model| !model.is_empty());
                self.check_offered(&init.tools)
            }
            Event::Partial(partial) => self.hear_partial(partial, progress),
            Event::Assistant(said) => said.blocks.iter().try_for_each(|block| match block {
                Block::ToolUse { name, .. } => self.check_tool(name),
                Block::Text(_) => Ok(()),
            }),
            Event::Retry(retry) if retry.is_authentication() => {
                Err(Error::from_provider(Some(401), ""))
            }
            Event::Control(stream::ControlResponse { error: Some(error), .. }) => {
                let message = format!("Claude Code refused a setting: {}", text::printable(&error));
                Err(ErrorKind::Cli.error(message).hint("update Claude Code"))
            }
            Event::Result(outcome) if self.batches.is_empty() || outcome.is_error => {
                self.conclude(*outcome, progress)
            }
            Event::Result(outcome) if outcome.num_turns > 0 => Err(another_turn()),
            Event::Result(_) => {
                self.open(progress);
                Ok(())
            }
            // Claude Code has written a prompt of its own.
            Event::Other if event["type"] == "user" && !self.structured => Err(another_turn()),
            Event::Retry(_) | Event::Control(_) | Event::Other => Ok(()),
        }
    }
}

fn content(message: &Message) -> Vec<Value> {
    let images = message.images.iter().map(|image| {
        let media_type = format!("image/{}", image.format);
        let data = BASE64_STANDARD.encode(&image.bytes);
        let source = json!({ "type": "base64", "media_type": media_type, "data": data });
        json!({ "type": "image", "source": source })
    });
    let text = Some(&message.text).filter(|text| !text.trim().is_empty());
    images.chain(text.map(|text| json!({ "type": "text", "text": text }))).collect()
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
