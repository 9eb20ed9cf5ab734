//! The routes, and what every request passes on its way to one.

use std::sync::Arc;

use axum::extract::{MatchedPath, Request, State};
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::log::RequestLog;
use super::refusal::Refusal;
use super::{Server, cors, openai, prompt};
use crate::gateway::caller::Caller;

pub fn router(server: Server) -> Router {
    let server = Arc::new(server);
    Router::new()
        .route("/prompt", post(prompt::respond))
        .route("/v1/models", get(openai::list_models))
        .route("/v1/models/{model}", get(openai::show_model))
        .route("/v1/chat/completions", post(openai::chat::create))
        .route("/v1/responses", post(openai::responses::create))
        .fallback(|| unknown(StatusCode::NOT_FOUND))
        .method_not_allowed_fallback(|| unknown(StatusCode::METHOD_NOT_ALLOWED))
        .layer(middleware::from_fn_with_state(server.clone(), screen))
        .route("/health", get(health))
        .layer(middleware::from_fn_with_state(server.clone(), cors::allow_origins))
        .with_state(server)
}

async fn health(State(server): State<Arc<Server>>) -> Json<Value> {
    Json(json!({ "status": "ok", "activeRequests": server.queue.active() }))
}

async fn unknown(status: StatusCode) -> Refusal {
    let routes = "the routes are GET /health and POST /prompt, \
        and with --openai GET /v1/models, POST /v1/chat/completions and POST /v1/responses";
    Refusal::new(status, "unknown_route", routes)
}

/// Guards a request, logs it, and words its refusal for the route.
async fn screen(State(server): State<Arc<Server>>, mut request: Request, next: Next) -> Response {
    // Never the path as it was sent, which could hold anything.
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str);
    let entry = Arc::new(RequestLog::new(server.log.clone(), route.into()));
    request.extensions_mut().insert(entry.clone());
    let for_openai = request.uri().path().starts_with("/v1/");
    let caller = request.extensions().get().copied().unwrap_or(Caller::Anyone);
    let response = match server.guard.check(request.headers(), caller) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    let Some(refusal) = response.extensions().get::<Refusal>().cloned() else {
        // A stream records its own end.
        if axum::body::HttpBody::size_hint(response.body()).exact().is_some() {
            entry.ended(response.status().as_u16(), None);
        }
        return response;
    };
    entry.ended(refusal.status.as_u16(), Some(refusal.code));
    if for_openai { refusal.clone().with_body(refusal.for_openai()) } else { response }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let body = json!({ "error": self.message, "code": self.code });
        self.with_body(body)
    }
}
