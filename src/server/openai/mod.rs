//! OpenAI's Chat Completions API, answered by sealed calls.

mod completion;
mod functions;
mod reply;
mod request;
mod stops;

#[cfg(test)]
mod tests;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures_util::{FutureExt, StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::log::RequestLog;
use super::pool::{Pool, Warm};
use super::queue::QueuePermit;
use super::refusal::Refusal;
use super::{Config, Log, Server};
use crate::ask::{Adapter, Ask, Sandbox, Standby};
use crate::claude::{self, Credential};
use crate::error::Result;
use completion::Completion;
use functions::Tags;
use reply::Envelope;
use request::Chat;

/// claudebox listed it, and it is in no catalog.
const DATED_HAIKU: &str = "claude-haiku-4-5-20251001";
/// The API demands a date, and Claude Code knows none. This is claudebox's.
const CREATED: u64 = 1_711_100_000;

pub struct Models {
    ask: Ask,
    pool: Pool<Standby>,
    tags: Tags,
}

impl Warm for Standby {
    fn is_alive(&mut self) -> bool {
        Standby::is_alive(self)
    }
}

impl Models {
    pub async fn start(config: &Config, log: &Arc<Log>) -> Result<Self> {
        let setup = &config.setup;
        // The server's own queue and deadline apply instead.
        let mut builder = (Ask::builder().concurrency(usize::MAX).timeout(Duration::ZERO))
            .adapter(Adapter::Claude)
            .subscription_login(Credential::required(setup)?.is_subscription())
            .allow_model(DATED_HAIKU);
        let pinned = setup.settings.ask.binaries.contains_key(&Adapter::Claude);
        // It is the program that `/prompt` runs.
        let on_path = setup.host.which(claude::PROGRAM).filter(|_| config.no_container && !pinned);
        if let Some(program) = on_path {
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
        Ok(Self { ask, pool, tags: Tags::random() })
    }

    fn of(server: &Server) -> Result<&Self, Refusal> {
        server.models.as_ref().ok_or_else(|| {
            let message = "/v1 is off: start the server with --openai";
            Refusal::new(StatusCode::NOT_FOUND, "unknown_route", message)
        })
    }

    /// Without a name, the default.
    fn find(&self, name: Option<&str>) -> Result<&str, Refusal> {
        let mut models = self.ask.models().iter().map(String::as_str);
        models.find(|model| name.is_none_or(|name| name == *model)).ok_or_else(|| {
            let fault = "not one that GET /v1/models lists, such as sonnet, opus or haiku; \
                the server's setting ask.models adds others";
            let refusal = Refusal::field("model", fault);
            Refusal { status: StatusCode::NOT_FOUND, code: "model_not_found", ..refusal }
        })
    }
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
    Ok(Json(describe(Models::of(&server)?.find(Some(&model))?)))
}

pub async fn complete(
    State(server): State<Arc<Server>>,
    Extension(entry): Extension<Arc<RequestLog>>,
    body: Body,
) -> Result<Response, Refusal> {
    let models = Models::of(&server)?;
    let tags = models.tags.clone();
    let read = move |body: Value, budget: &mut _| Chat::read(&body, &tags, budget);
    let (permit, chat) = server.receive(body, read).await?;
    let envelope = Envelope::new(models.find(chat.model.as_deref())?, chat.wants_usage);
    if !chat.stream {
        let completion = run(&server, &permit, &chat, &entry, &mut |_| {}).await?;
        return Ok(Json(envelope.whole(&completion)).into_response());
    }

    // A task, so that the deadline holds while the client does not read. The cap on an answer's
    // size bounds the channel.
    let (sender, mut steps) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        let mut write = |text: &str| drop(sender.send(Ok(vec![envelope.text(text)])));
        let outcome = tokio::select! {
            outcome = run(&server, &permit, &chat, &entry, &mut write) => outcome,
            () = sender.closed() => return,
        };
        drop(permit);
        match &outcome {
            Ok(_) => entry.ended(StatusCode::OK.as_u16(), None),
            Err(refusal) => entry.ended(refusal.status.as_u16(), Some(refusal.code)),
        }
        sender.send(outcome.map(|completion| envelope.ending(&completion))).ok();
    });
    // Until there is something to send, a failure can still have its own status.
    let mut first = steps.recv().await.unwrap_or(Ok(Vec::new()))?;
    reply::introduce(&mut first);
    let rest = stream::poll_fn(move |context| steps.poll_recv(context))
        .flat_map(|step| stream::iter(step.unwrap_or_else(|refusal| vec![refusal.for_openai()])));
    let lines = stream::iter(first).chain(rest).map(|chunk| chunk.to_string());
    let lines = lines.chain(stream::iter(["[DONE]".into()]));
    let events = lines.map(|line| Ok::<_, Infallible>(Event::default().data(line)));
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}

async fn run(
    server: &Server,
    permit: &QueuePermit,
    chat: &Chat,
    entry: &RequestLog,
    write: &mut (dyn FnMut(&str) + Send),
) -> Result<Completion, Refusal> {
    let Models { ask, pool, tags } = Models::of(server)?;
    let slot = &permit.slot().await;
    let call = |prompt| {
        async move {
            let permit = slot.container().await;
            let standby = entry.started(pool.take()).unwrap_or_default();
            ask.stream_on(Some(standby.keeping(permit)), prompt)
        }
        .boxed()
    };
    let completing = completion::complete(chat, tags, &call, write);
    let outcome = tokio::time::timeout(server.timeout, completing).await;
    outcome.unwrap_or_else(|_| Err(Refusal::timeout(server.timeout)))
}
