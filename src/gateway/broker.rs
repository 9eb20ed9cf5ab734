//! Swaps a placeholder for the real key, on the model routes of one fixed upstream.

use std::time::Duration;

use http_body_util::{BodyExt, Either, Limited};
use hyper::body::Incoming;
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Method, StatusCode, Uri, Version};
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use secrecy::SecretString;
use serde_json::json;
use subtle::ConstantTimeEq;

use super::connector::Connector;
use super::headers::{Added, ExtraHeaders};
use super::http::{self, Request, Response, Style, Target, root_cause};
use super::{Api, TurnLimit, Upstream};
use crate::error::{Error, Result};

const MAX_ERROR_BYTES: usize = 1 << 20;
const MAX_IDLE_CONNECTIONS: usize = 16;
const IDLE_TIMEOUT: Duration = Duration::from_secs(90);
/// Headers that would make a server act on another route than the one that was checked.
pub(super) const REROUTING: [&str; 5] = [
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
];

#[derive(Clone)]
pub struct Broker {
    pub base_url: String,
    /// What the client holds, and must present.
    pub placeholder: String,
    pub secret: SecretString,
    pub api: Api,
    pub extra: ExtraHeaders,
    /// For a sealed call.
    pub turn_limit: Option<TurnLimit>,
}

pub struct Server {
    broker: Broker,
    base: Uri,
    target: Target,
    added: Added,
    client: Client<Connector, Incoming>,
}

impl Server {
    pub fn new(broker: Broker, upstream: &Upstream) -> Result<Self> {
        // The error does not repeat its input, which may hold a secret.
        let base = broker.base_url.trim().parse::<Uri>().ok().filter(|base| base.query().is_none());
        let target = base.as_ref().and_then(Target::of).filter(|to| to.style != Style::Tunnel);
        let (base, target) = base.zip(target).ok_or_else(|| {
            Error::new("the model API's base URL is not valid")
                .hint("write it as https://HOST[:PORT][/PATH], with no user name or query")
        })?;
        let mut added = Added::new(&broker)?;
        let proxy = upstream.proxy_for(&target).filter(|_| target.style == Style::Http);
        if let Some(credentials) = proxy.as_ref().and_then(|proxy| proxy.basic_auth()) {
            added.headers.insert(header::PROXY_AUTHORIZATION, credentials.clone());
        }
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .pool_max_idle_per_host(MAX_IDLE_CONNECTIONS)
            .build(Connector { upstream: upstream.clone(), target: target.clone() });
        Ok(Self { broker, base, target, added, client })
    }

    pub fn port(&self) -> u16 {
        self.target.port
    }

    pub async fn respond(&self, request: Request) -> Response {
        // Claude Code's check that the API is there.
        if request.uri().path() == "/api/hello" {
            return http::whole(StatusCode::OK, "");
        }
        let mut response = if !self.holds_placeholder(request.headers()) {
            let message = "this is not the key that clause gave the session";
            api_error(StatusCode::UNAUTHORIZED, "authentication_error", message)
        } else if let Some(uri) = self.upstream_uri(&request) {
            self.pass(request, uri).await
        } else {
            api_error(StatusCode::NOT_FOUND, "not_found_error", "only model routes are forwarded")
        };
        // Claude Code would retry a wrong key for minutes.
        if response.status() == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert("x-should-retry", HeaderValue::from_static("false"));
        }
        response
    }

    async fn pass(&self, request: Request, uri: Uri) -> Response {
        let counts_tokens =
            ["/count_tokens", ":countTokens"].iter().any(|end| uri.path().ends_with(end));
        let calls_model = request.method() == Method::POST && !counts_tokens;
        let turn_limit = self.broker.turn_limit.as_ref().filter(|_| calls_model);
        if turn_limit.is_some_and(|turn_limit| !turn_limit.admit()) {
            let message = "a sealed call has only one turn";
            return api_error(StatusCode::BAD_REQUEST, "invalid_request_error", message);
        }
        let response = self.forward(request, uri).await.unwrap_or_else(|error| {
            let message = self.added.redact(&format!("cannot reach {}: {error}", self.target));
            api_error(StatusCode::BAD_GATEWAY, "api_error", &message)
        });
        // Only an error is held whole.
        if let (Some(turn_limit), Either::Right(error)) = (turn_limit, response.body()) {
            let Ok(error) = error.clone().collect().await;
            turn_limit.failed(response.status(), &error.to_bytes());
        }
        response
    }

    fn holds_placeholder(&self, headers: &HeaderMap) -> bool {
        Api::ALL.map(Api::credential).into_iter().any(|(name, scheme)| {
            (headers.get(name).and_then(|value| value.as_bytes().strip_prefix(scheme.as_bytes())))
                .is_some_and(|given| given.ct_eq(self.broker.placeholder.as_bytes()).into())
        })
    }

    fn upstream_uri(&self, request: &Request) -> Option<Uri> {
        let path =
            self.broker.api.route(self.base.path(), request.method(), request.uri().path())?;
        let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
        let mut parts = self.base.clone().into_parts();
        parts.path_and_query = Some((path + &query).parse().ok()?);
        Uri::from_parts(parts).ok()
    }

    async fn forward(&self, mut request: Request, uri: Uri) -> Result<Response> {
        *request.uri_mut() = uri;
        *request.version_mut() = Version::HTTP_11;
        let headers = request.headers_mut();
        http::strip_hop_headers(headers);
        let credentials = Api::ALL.map(|api| api.credential().0);
        for name in credentials.into_iter().chain(REROUTING).chain(["host"]) {
            headers.remove(name);
        }
        headers.extend(self.added.headers.clone());

        let response = self.client.request(request).await.map_err(|error| root_cause(&error))?;
        let (head, body) = response.into_parts();
        let mut headers = head.headers;
        http::strip_hop_headers(&mut headers);
        headers.remove(header::SET_COOKIE);
        for value in headers.values_mut() {
            if let Ok(redacted) =
                self.added.redact(&String::from_utf8_lossy(value.as_bytes())).parse()
            {
                *value = redacted;
            }
        }
        let mut response = if head.status.is_success() {
            Response::new(Either::Left(body))
        } else {
            // Some servers quote the key that they refuse.
            headers.remove(header::CONTENT_LENGTH);
            let readable =
                headers.remove(header::CONTENT_ENCODING).is_none_or(|name| name == "identity");
            let body = Limited::new(body, MAX_ERROR_BYTES).collect().await;
            let body = body.ok().filter(|_| readable).unwrap_or_default().to_bytes();
            http::whole(head.status, self.added.redact(&String::from_utf8_lossy(&body)))
        };
        *response.status_mut() = head.status;
        *response.headers_mut() = headers;
        Ok(response)
    }
}

/// In a shape that the clients of all three providers print.
fn api_error(status: StatusCode, kind: &str, message: &str) -> Response {
    let error = json!({ "type": kind, "message": format!("clause: {message}") });
    let mut response = http::whole(status, json!({ "type": "error", "error": error }).to_string());
    let json = HeaderValue::from_static("application/json");
    response.headers_mut().insert(header::CONTENT_TYPE, json);
    response
}
