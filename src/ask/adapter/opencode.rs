//! OpenCode, with one provider and every permission denied.

use serde_json::{Value, json};

use super::{CallProgress, CliJob, Dialogue, Inside, Launch, Stage, count, text};
use crate::ask::catalog::ModelMaker;
use crate::ask::error::Result;
use crate::ask::{Error, StopReason, Usage, transcript};

pub fn launch(job: &CliJob, inside: &Inside) -> Launch {
    let model = format!("--model={}", job.model);
    // Without a title it would ask a model for one.
    let args = ["run", "--format=json", "--pure", "--title=ask", "--agent=sealed", &model];
    let env = [
        ("PROVIDER_API_KEY", inside.credential.as_str()),
        ("OPENCODE_DISABLE_CLAUDE_CODE", "1"),
        ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
        ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
        ("OPENCODE_DISABLE_PROJECT_CONFIG", "1"),
    ];
    let mut launch = Launch::new(&args, &env);
    let (provider, model) = job.model.split_once('/').unwrap_or_default();
    let version = if job.provider == ModelMaker::Google { "v1beta" } else { "v1" };
    let base_url = format!("{}/{version}", inside.base_url);
    // `{env:}` and `{file:}` are expanded in the settings, but not in a file that they name.
    launch.file(inside, "system.md", job.system_prompt());
    let settings = json!({
        "agent": { "sealed": { "mode": "primary", "prompt": "{file:./system.md}" } },
        "autoupdate": false,
        "compaction": { "auto": false },
        "enabled_providers": [provider],
        "permission": { "*": "deny" },
        "provider": { provider: {
            "models": { model: {} },
            "options": { "apiKey": "{env:PROVIDER_API_KEY}", "baseURL": base_url },
        } },
        "share": "disabled",
        "snapshot": false,
    });
    let path = launch.file(inside, "opencode.json", settings.to_string());
    launch.set("OPENCODE_CONFIG", path);
    launch.attach_images("--file", job.prompt, inside);
    launch
}

pub struct OpenCodeDialogue {
    /// Kept back until the step has ended well, since it comes whole anyway.
    text: String,
}

impl OpenCodeDialogue {
    pub fn open(job: &CliJob, progress: &mut CallProgress) -> Self {
        progress.send_all(transcript::flatten(job.prompt));
        Self { text: String::new() }
    }
}

impl Dialogue for OpenCodeDialogue {
    fn hear(&mut self, event: &Value, progress: &mut CallProgress) -> Result<()> {
        let part = &event["part"];
        match text(&event["type"]) {
            "step_start" if progress.stage != Stage::Asking => {
                return Err(Error::violation("OpenCode took another turn"));
            }
            "text" => self.text += text(&part["text"]),
            "tool_use" => return Err(Error::tool_use(text(&part["tool"]))),
            "step_finish" => {
                progress.stop_reason = match text(&part["reason"]) {
                    "tool-calls" => return Err(Error::tool_use("")),
                    "length" => StopReason::MaxTokens,
                    "content-filter" => StopReason::Refusal,
                    _ => StopReason::End,
                };
                progress.settle(std::mem::take(&mut self.text));
                progress.usage = usage(&part["tokens"]);
                progress.cost_usd = part["cost"].as_f64();
                progress.stage = Stage::Answered;
            }
            "error" => {
                let error = &event["error"]["data"];
                let status = error["statusCode"].as_u64().and_then(|code| code.try_into().ok());
                return Err(Error::from_provider(status, text(&error["message"])));
            }
            _ => {}
        }
        Ok(())
    }
}

fn usage(tokens: &Value) -> Usage {
    Usage {
        input_tokens: count(&tokens["input"]),
        output_tokens: count(&tokens["output"]).saturating_add(count(&tokens["reasoning"])),
        cache_read_tokens: count(&tokens["cache"]["read"]),
        cache_write_tokens: count(&tokens["cache"]["write"]),
    }
}
