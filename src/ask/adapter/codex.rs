//! Codex. It keeps some tools whatever it is told, and does not report every call to one: the
//! broker's limit of one turn catches the turn that follows.

use serde_json::Value;

use super::{CallProgress, CliJob, Dialogue, Inside, Launch, Stage, count, text};
use crate::ask::error::Result;
use crate::ask::{Error, Usage, transcript};

const SETTINGS: &str = include_str!("../../../defaults/ask/codex.toml");

pub fn launch(job: &CliJob, inside: &Inside) -> Launch {
    let model = format!("--model={}", job.model);
    let args = ["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-rules", &model];
    let mut launch = Launch::new(&args, &[("CODEX_API_KEY", &inside.credential)]);
    // The settings end in the provider's table.
    let base_url = toml::Value::from(format!("{}/v1", inside.base_url));
    launch.file(inside, ".codex/config.toml", format!("{SETTINGS}base_url = {base_url}\n"));
    launch.file(inside, ".codex/system.md", job.system_prompt());
    if let Some(schema) = &job.prompt.schema {
        let path = launch.file(inside, "schema.json", schema.to_string());
        launch.args.push(format!("--output-schema={path}"));
    }
    launch.attach_images("--image", job.prompt, inside);
    launch.args.push("-".into());
    launch
}

pub struct CodexDialogue {
    structured: bool,
    /// Kept back until the turn has ended well, since it comes whole anyway.
    messages: Vec<String>,
}

impl CodexDialogue {
    pub fn open(job: &CliJob, progress: &mut CallProgress) -> Self {
        progress.send_all(transcript::flatten(job.prompt));
        Self { structured: job.prompt.schema.is_some(), messages: Vec::new() }
    }
}

impl Dialogue for CodexDialogue {
    fn hear(&mut self, event: &Value, progress: &mut CallProgress) -> Result<()> {
        let item = &event["item"];
        match (text(&event["type"]), text(&item["type"])) {
            ("item.completed", "agent_message") => self.messages.push(text(&item["text"]).into()),
            (_, "agent_message" | "reasoning" | "error") => {}
            ("turn.failed", _) => {
                return Err(Error::from_provider(None, text(&event["error"]["message"])));
            }
            ("turn.completed", _) => {
                // A model may comment before it answers.
                let comments = if self.structured { self.messages.len().max(1) - 1 } else { 0 };
                progress.settle(self.messages[comments..].join("\n\n"));
                progress.usage = usage(&event["usage"]);
                progress.stage = Stage::Answered;
            }
            (_, "") => {}
            (_, tool) => return Err(Error::tool_use(tool)),
        }
        Ok(())
    }
}

fn usage(usage: &Value) -> Usage {
    let cache_read_tokens = count(&usage["cached_input_tokens"]);
    let cache_write_tokens = count(&usage["cache_write_input_tokens"]);
    let uncached = count(&usage["input_tokens"]).saturating_sub(cache_read_tokens);
    Usage {
        input_tokens: uncached.saturating_sub(cache_write_tokens),
        output_tokens: count(&usage["output_tokens"]),
        cache_read_tokens,
        cache_write_tokens,
    }
}
