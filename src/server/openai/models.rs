//! The models on offer, and the Claude processes that wait to call them.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde_json::{Value, json};

use super::store::ResponseStore;
use crate::ask::{Adapter, Ask, Sandbox, Standby};
use crate::claude::Credential;
use crate::claude_names;
use crate::error::Result;
use crate::home::settings::ask::ModelName;
use crate::server::pool::{Pool, Warm};
use crate::server::refusal::Refusal;
use crate::server::{Server, ServerConfig, ServerLog};

/// claudebox listed it, and it is in no catalog.
const DATED_HAIKU: &str = "claude-haiku-4-5-20251001";
/// The API demands a date, and Claude Code knows none. This is claudebox's.
const CREATED: u64 = 1_711_100_000;

pub struct Models {
    pub(super) ask: Ask,
    pub(super) pool: Pool<Standby>,
    pub(super) responses: Arc<ResponseStore>,
}

impl Warm for Standby {
    fn is_alive(&mut self) -> bool {
        Standby::is_alive(self)
    }
}

impl Models {
    pub async fn start(config: &ServerConfig, log: &Arc<ServerLog>) -> Result<Self> {
        let setup = &config.setup;
        // The server's own queue and deadline apply instead.
        let mut builder = (Ask::builder().concurrency(usize::MAX).timeout(Duration::ZERO))
            .adapter(Adapter::Claude)
            .subscription_login(Credential::required(setup)?.is_subscription())
            .allow_model(DATED_HAIKU);
        let pinned = setup.settings.ask.binaries.contains_key(&Adapter::Claude);
        // It is the program that `/prompt` runs.
        if config.no_container
            && !pinned
            && let Some(program) = setup.host.which(claude_names::PROGRAM)
        {
            builder = builder.binary(program);
        }
        if config.no_container && setup.settings.ask.sandbox == Sandbox::Container {
            builder = builder.sandbox(Sandbox::Flags);
        }
        let ask = builder.build_in(setup.clone(), log.clone())?;
        let starter = ask.clone();
        let start = move || {
            let ask = starter.clone();
            async move { Ok(ask.prestart().await?) }
        };
        let pool = Pool::keep(config.warm, start().await?, start, log.clone());
        Ok(Self { ask, pool, responses: Arc::default() })
    }

    pub(super) fn of(server: &Server) -> Result<&Self, Refusal> {
        server.models.as_ref().ok_or_else(|| {
            let message = "/v1 is off: start the server with --openai";
            Refusal::new(StatusCode::NOT_FOUND, "unknown_route", message)
        })
    }

    /// Without a name, the default. The API itself judges a Claude model that is not listed.
    pub(super) fn choose<'a>(&'a self, name: Option<&'a str>) -> Result<&'a str, Refusal> {
        if let Some(name) = name
            && name.starts_with("claude-")
            && ModelName::try_from(name.to_owned()).is_ok()
        {
            return Ok(name);
        }
        self.listed(name)
    }

    fn listed(&self, name: Option<&str>) -> Result<&str, Refusal> {
        let mut models = self.ask.models().iter().map(String::as_str);
        models.find(|model| name.is_none_or(|name| name == *model)).ok_or_else(|| {
            not_found(
                "not one that GET /v1/models lists, such as sonnet, opus or haiku; \
                the server's setting ask.models adds others",
            )
        })
    }
}

pub(super) fn not_found(fault: impl std::fmt::Display) -> Refusal {
    let refusal = Refusal::field("model", fault);
    Refusal { status: StatusCode::NOT_FOUND, code: "model_not_found", ..refusal }
}

fn describe(model: &str) -> Value {
    json!({ "id": model, "object": "model", "created": CREATED, "owned_by": "anthropic" })
}

pub async fn list_models(State(server): State<Arc<Server>>) -> Result<Json<Value>, Refusal> {
    let models = Models::of(&server)?.ask.models().iter().map(|model| describe(model));
    Ok(Json(json!({ "object": "list", "data": models.collect::<Value>() })))
}

pub async fn show_model(
    State(server): State<Arc<Server>>,
    Path(model): Path<String>,
) -> Result<Json<Value>, Refusal> {
    Ok(Json(describe(Models::of(&server)?.listed(Some(&model))?)))
}
