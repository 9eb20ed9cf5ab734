//! Why a request got no answer, in the shape that its route's clients read.

use std::time::Duration;

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub status: StatusCode,
    /// Stable, and all that is logged: a message can quote a prompt.
    pub code: &'static str,
    pub message: String,
    pub param: Option<String>,
}

impl Refusal {
    pub fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into(), param: None }
    }

    /// A field of the request is wrong.
    pub fn field(name: impl Into<String>, fault: impl std::fmt::Display) -> Self {
        let name = name.into();
        let refusal =
            Self::new(StatusCode::BAD_REQUEST, "invalid_value", format!("{name}: {fault}"));
        Self { param: Some(name), ..refusal }
    }

    pub fn timeout(limit: Duration) -> Self {
        let message = format!("the run was stopped at the server's --timeout of {limit:?}");
        Self::new(StatusCode::GATEWAY_TIMEOUT, "timeout", message)
    }

    /// The server's own trouble, such as an engine that is down.
    pub fn unavailable(cause: crate::error::Error) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", cause.with_hints("; "))
    }

    /// Not a 401, which would tell clients that their own key is wrong.
    pub fn credential(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_GATEWAY, "server_credential", message)
    }

    pub fn for_openai(&self) -> Value {
        let kind = match self.status.as_u16() {
            401 => "authentication_error",
            403 => "permission_error",
            429 => "rate_limit_error",
            500.. => "server_error",
            _ => "invalid_request_error",
        };
        let Self { message, param, code, .. } = self;
        json!({ "error": { "message": message, "type": kind, "param": param, "code": code } })
    }

    pub fn with_body(self, body: Value) -> Response {
        let mut response = (self.status, Json(body)).into_response();
        let advice = match (self.status.as_u16(), self.code) {
            (401, _) => Some((header::WWW_AUTHENTICATE.as_str(), "Bearer")),
            (429 | 503, _) => Some((header::RETRY_AFTER.as_str(), "2")),
            // OpenAI's clients repeat every 5xx unless they are told not to.
            (_, "server_credential" | "timeout") => Some(("x-should-retry", "false")),
            _ => None,
        };
        if let Some((name, value)) = advice {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response.extensions_mut().insert(self);
        response
    }
}
