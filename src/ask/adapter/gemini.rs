//! Gemini CLI. It attaches an `@path` only from its working folder, which is empty.

use serde_json::{Value, json};

use super::{CallProgress, CliJob, Dialogue, Inside, Launch, Stage, count, text};
use crate::ask::error::Result;
use crate::ask::{Error, Prompt, Usage, transcript};

/// It drops whatever follows.
pub const MAX_INPUT_BYTES: usize = 8 << 20;
/// What it replaces in a system prompt, when written as `${NAME}`.
const TEMPLATE_NAMES: [&str; 3] = ["AgentSkills", "SubAgents", "AvailableTools"];

pub fn launch(job: &CliJob, inside: &Inside) -> Launch {
    let model = format!("--model={}", job.model);
    let args = ["--output-format=stream-json", "--skip-trust", "--extensions=none", &model];
    let env = [
        ("GEMINI_API_KEY", inside.credential.as_str()),
        ("GOOGLE_GEMINI_BASE_URL", &inside.base_url),
        ("GEMINI_CLI_NO_RELAUNCH", "true"),
    ];
    let mut launch = Launch::new(&args, &env);
    let settings = json!({
        "advanced": { "autoConfigureMemory": false },
        "context": { "includeDirectoryTree": false },
        "experimental": { "enableAgents": false },
        "general": { "enableAutoUpdate": false, "maxAttempts": 3 },
        "model": { "maxSessionTurns": 1 },
        "privacy": { "usageStatisticsEnabled": false },
        "security": { "auth": { "selectedType": "gemini-api-key" } },
        "skills": { "enabled": false },
        "tools": { "core": [] },
    });
    launch.file(inside, ".gemini/settings.json", settings.to_string());
    // A word joiner, which has no width, keeps each name as text.
    let system = TEMPLATE_NAMES.iter().fold(job.system_prompt(), |system, name| {
        system.replace(&format!("${{{name}}}"), &format!("$\u{2060}{{{name}}}"))
    });
    let path = launch.file(inside, "system.md", system);
    launch.set("GEMINI_SYSTEM_MD", path);
    launch
}

/// A leading slash would make it a command.
pub fn input(prompt: &Prompt) -> String {
    let text = transcript::flatten(prompt);
    if text.starts_with('/') { format!(" {text}") } else { text }
}

pub struct GeminiDialogue;

impl GeminiDialogue {
    pub fn open(job: &CliJob, progress: &mut CallProgress) -> Self {
        progress.send_all(input(job.prompt));
        Self
    }
}

impl Dialogue for GeminiDialogue {
    fn hear(&mut self, event: &Value, progress: &mut CallProgress) -> Result<()> {
        match text(&event["type"]) {
            "message" if event["role"] == "assistant" => progress.text += text(&event["content"]),
            "tool_use" => return Err(Error::tool_use(text(&event["tool_name"]))),
            "result" if event["status"] == "success" => {
                let stats = &event["stats"];
                let (input, cached) = (count(&stats["input_tokens"]), count(&stats["cached"]));
                // Only the total has the reasoning in it.
                let output = count(&stats["total_tokens"]).saturating_sub(input);
                progress.usage = Usage {
                    input_tokens: input.saturating_sub(cached),
                    output_tokens: output.max(count(&stats["output_tokens"])),
                    cache_read_tokens: cached,
                    cache_write_tokens: 0,
                };
                let models = stats["models"].as_object();
                progress.model = models.and_then(|models| models.keys().next().cloned());
                progress.stage = Stage::Answered;
            }
            "result" => return Err(Error::from_provider(None, text(&event["error"]["message"]))),
            _ => {}
        }
        Ok(())
    }
}
