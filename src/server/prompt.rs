//! `POST /prompt`: one turn of a full agent.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde_json::Value;

use super::Server;
use super::body::Field;
use super::log::RequestLog;
use super::refusal::Refusal;
use crate::agent::{Report, Turn, TurnInput};
use crate::claude::failure::Cause;
use crate::claude::flags::{Options, tool_list};
use crate::error::{Error, Kind};
use crate::home::settings::ask::ModelName;
use crate::protocol::guest::WORKSPACE;
use crate::protocol::process::Command;
use crate::session::Session;

const OPTIONS: [&str; 7] = [
    "model",
    "maxTurns",
    "maxBudgetUsd",
    "systemPrompt",
    "appendSystemPrompt",
    "allowedTools",
    "cwd",
];
/// For what becomes part of a command line.
const MAX_ARGUMENT_BYTES: usize = 16 << 10;

struct Task {
    prompt: String,
    options: Options,
    /// Below the workspace.
    cwd: Option<PathBuf>,
}

pub async fn respond(
    State(server): State<Arc<Server>>,
    Extension(entry): Extension<Arc<RequestLog>>,
    body: Body,
) -> Result<Response, Refusal> {
    let defaults = server.agents.options.clone();
    let read = move |body: Value, _: &mut _| Task::read(&body, &defaults);
    let (permit, Task { prompt, options, cwd }) = server.receive(body, read).await?;
    let slot = permit.slot().await;
    let mut report = Report::default();
    let run = async {
        let agent = server.agents.session(slot, &entry).await.map_err(Refusal::unavailable)?;
        let mut turn = Turn::new(options, TurnInput::Verbatim(prompt));
        if let Some(cwd) = cwd {
            turn.workdir = Some(enter(agent.session(), &cwd).await?);
        }
        let outcome = turn.run(agent.session(), &mut report).await;
        agent.finish().await;
        Ok(outcome)
    };
    let outcome = tokio::time::timeout(server.timeout, run).await;
    let Err(error) = outcome.unwrap_or_else(|_| Err(Refusal::timeout(server.timeout)))? else {
        return Ok(Json(report.to_json(None)).into_response());
    };
    let refusal = refusal_for(&error, &report);
    let mut result = report.to_json(Some(&error));
    result.insert("code".into(), refusal.code.into());
    Ok(refusal.with_body(result.into()))
}

/// A scratch workspace is empty, so there the folder is made.
async fn enter(session: &Session, cwd: &Path) -> Result<PathBuf, Refusal> {
    let path = session.defaults.workdir.join(cwd);
    let check = if session.plan.workspace.is_none() { ["mkdir", "-p"] } else { ["test", "-d"] };
    let command = Command::new([check[0], check[1], &path.to_string_lossy()]);
    let checked = async { session.spawn(command).await?.capture(b"").await };
    match checked.await.map_err(Refusal::unavailable)?.code {
        0 => Ok(path),
        _ => Err(Refusal::field("options.cwd", "is not a folder of the workspace")),
    }
}

fn refusal_for(error: &Error, report: &Report) -> Refusal {
    let (status, code) = match report.cause() {
        _ if error.kind == Kind::Authentication => return Refusal::credential(&error.message),
        Some(Cause::OutOfTurns) => (500, "max_turns"),
        Some(Cause::OutOfBudget) => (500, "max_budget"),
        Some(Cause::RateLimit) => (429, "rate_limit_exceeded"),
        Some(Cause::BadRequest | Cause::NotFound) => (400, "provider_refused"),
        Some(Cause::Forbidden | Cause::Declined | Cause::Unavailable) => (502, "provider_failed"),
        _ => (500, "claude_failed"),
    };
    Refusal::new(StatusCode::from_u16(status).unwrap_or_default(), code, &error.message)
}

impl Task {
    /// As in claudebox, an option that is zero or empty is not set.
    fn read(body: &Value, defaults: &Options) -> Result<Self, Refusal> {
        let body = Field::root(body);
        let prompt = body.get("prompt").required_text()?.into();
        let given = body.get("options").object()?;
        // A mistyped limit would be no limit.
        let mut names = given.value.as_object().into_iter().flat_map(|options| options.keys());
        if let Some(unknown) = names.find(|name| !OPTIONS.contains(&name.as_str())) {
            let shown: String = unknown.chars().take(64).collect();
            let fault = format!("is not one of {}", OPTIONS.join(", "));
            return Err(given.get(&shown).wrong(fault));
        }
        let text = |name| given.get(name).text_if_any();
        let model = text("model")?.map(ModelName::try_from).transpose();
        let model = model.map_err(|_| given.get("model").wrong("is not a model's name"))?;
        let turns = |value: &Value| u32::try_from(value.as_u64()?).ok();
        let turns = given.get("maxTurns").optional("a whole number of 0 or more", turns)?;
        let dollars = |value: &Value| value.as_f64().filter(|dollars| *dollars >= 0.0);
        let dollars = given.get("maxBudgetUsd").optional("a number of 0 or more", dollars)?;
        let tools = given.get("allowedTools");
        let tools = tool_list(argument(&tools, &tools.texts()?.join(","))?);

        let own = defaults.clone();
        let options = Options {
            model: model.map(|name| name.0).or(own.model),
            max_turns: turns.filter(|turns| *turns > 0).or(own.max_turns),
            max_budget_usd: dollars.filter(|dollars| *dollars > 0.0).or(own.max_budget_usd),
            system_prompt: text("systemPrompt")?,
            append_system_prompt: text("appendSystemPrompt")?,
            tools: Some(tools).filter(|tools| !tools.is_empty()).or(own.tools),
            ..own
        };
        let cwd = text("cwd")?.map(|path| below_workspace(&given.get("cwd"), &path)).transpose()?;
        Ok(Self { prompt, options, cwd: cwd.filter(|path| path != Path::new("")) })
    }
}

fn argument<'a>(field: &Field, text: &'a str) -> Result<&'a str, Refusal> {
    if text.len() > MAX_ARGUMENT_BYTES || text.contains('\0') {
        let fault = format!("is over {} KiB or holds a NUL", MAX_ARGUMENT_BYTES >> 10);
        return Err(field.wrong(fault));
    }
    Ok(text)
}

/// Clients know the workspace as /workspace, wherever it really is.
fn below_workspace(field: &Field, path: &str) -> Result<PathBuf, Refusal> {
    let path = Path::new(argument(field, path)?);
    let inner = path.strip_prefix(WORKSPACE).unwrap_or(path);
    let stays =
        inner.components().all(|part| matches!(part, Component::CurDir | Component::Normal(_)));
    stays.then(|| inner.into()).ok_or_else(|| field.wrong("must be /workspace or a folder in it"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(options: Value) -> Result<Task, Refusal> {
        let defaults = Options { max_turns: Some(9), ..Options::default() };
        Task::read(&json!({ "prompt": "p", "options": options }), &defaults)
    }

    #[test]
    fn a_wrong_option_is_named() {
        for (name, value) in [
            ("maxturns", json!(1)),
            ("maxTurns", json!("3")),
            ("maxTurns", json!(-1)),
            ("maxBudgetUsd", json!(-0.5)),
            ("model", json!("--help")),
            ("systemPrompt", json!(["a"])),
            ("allowedTools", json!(["a\0"])),
            ("cwd", json!("/etc")),
            ("cwd", json!("/workspaces")),
            ("cwd", json!("/workspace/a/../..")),
        ] {
            let param = read(json!({ name: value })).err().and_then(|refusal| refusal.param);
            assert_eq!(param, Some(format!("options.{name}")), "{value}");
        }
    }

    #[test]
    fn zero_and_empty_leave_the_servers_own() {
        let empty = json!({ "maxTurns": 0, "model": "", "allowedTools": [], "cwd": "/workspace/" });
        let Task { options, cwd, .. } = read(empty).unwrap();
        assert_eq!(
            (options.max_turns, options.model, options.tools, cwd),
            (Some(9), None, None, None)
        );
    }
}
