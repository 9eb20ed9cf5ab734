//! Swaps a placeholder for the real key, on the model routes of the upstream that the host chose.

pub mod headers;
pub mod routes;
mod sigv4;
pub mod turn_limit;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Either, Full};
use hyper::body::{Body, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Method, StatusCode, Uri, Version};
use hyper_util::client::legacy::Client;
use secrecy::SecretString;
use serde_json::json;
use subtle::ConstantTimeEq;
use tokio::sync::Semaphore;

use super::connector::{Connector, pooling_client};
use super::http::{self, DecodedBody, HttpRequest, HttpResponse, Style, UriTarget, root_cause};
use super::notices::Notices;
use super::{Renewable, Upstream};
use crate::claude::provider::{ApiEndpoint, ProviderGrant, streaming};
use crate::error::{Error, Result};
use headers::{Added, ExtraHeaders};
use routes::Api;
use turn_limit::TurnLimit;

const MAX_ERROR_BYTES: usize = 1 << 20;
/// These bound one request that is held whole, and all such requests together.
const MAX_BODY_BYTES: usize = 64 << 20;
const MAX_HELD_BYTES: usize = 4 * MAX_BODY_BYTES;
const IDLE_TIMEOUT: Duration = Duration::from_secs(90);
/// Headers that would make a server act on another route than the one that was checked.
pub const REROUTING: [&str; 5] = [
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
];

#[derive(Clone)]
pub struct Broker {
    pub endpoints: Vec<ApiEndpoint>,
    /// What the client holds, and must present.
    pub placeholder: String,
    pub key: BrokerKey,
    pub api: Api,
    pub extra: ExtraHeaders,
    /// Only a sealed call has one.
    pub turn_limit: Option<TurnLimit>,
}

#[derive(Clone)]
pub enum BrokerKey {
    Fixed(SecretString),
    /// Each request is held whole, to be signed or to be sent once more.
    Renewed(Arc<Renewable<ProviderGrant>>),
}

pub struct BrokerServer {
    broker: Broker,
    origins: Vec<BrokerTarget>,
    added: Added,
    held: Semaphore,
    notices: Notices,
}

type BrokerBody = Either<Incoming, Full<Bytes>>;

/// An [`ApiEndpoint`], with its connections.
struct BrokerTarget {
    path: String,
    base: Uri,
    target: UriTarget,
    proxy_credentials: Option<HeaderValue>,
    client: Client<Connector, BrokerBody>,
}

impl BrokerTarget {
    fn new(ApiEndpoint { path, url }: &ApiEndpoint, upstream: &Upstream) -> Result<Self> {
        // The error does not repeat its input, which may hold a secret.
        let base = url.trim().parse::<Uri>().ok().filter(|base| base.query().is_none());
        let target = base.as_ref().and_then(UriTarget::of).filter(|to| to.style != Style::Tunnel);
        let (base, target) = base.zip(target).ok_or_else(|| {
            Error::new("the model API's base URL is not valid")
                .hint("write it as https://HOST[:PORT][/PATH], with no user name or query")
        })?;
        let proxy_credentials = match upstream.proxy_for(&target) {
            Some(proxy) if target.style == Style::Http => proxy.basic_auth().cloned(),
            _ => None,
        };
        let connector = Connector::to(upstream.clone(), target.clone());
        let client = pooling_client(IDLE_TIMEOUT).build(connector);
        Ok(Self { path: path.clone(), base, target, proxy_credentials, client })
    }

    async fn send(&self, mut head: Parts, body: BrokerBody, added: &Added) -> HttpResponse {
        head.headers.extend(added.headers.clone());
        if let Some(credentials) = &self.proxy_credentials {
            head.headers.insert(header::PROXY_AUTHORIZATION, credentials.clone());
        }
        let response = match self.client.request(hyper::Request::from_parts(head, body)).await {
            Ok(response) => response,
            Err(error) => {
                let message = format!("cannot reach {}: {}", self.target, root_cause(error));
                return api_error(StatusCode::BAD_GATEWAY, "api_error", &added.redact(&message));
            }
        };
        let (head, body) = response.into_parts();
        let mut headers = head.headers;
        http::strip_hop_headers(&mut headers);
        headers.remove(header::SET_COOKIE);
        for value in headers.values_mut() {
            if let Ok(redacted) = added.redact(&String::from_utf8_lossy(value.as_bytes())).parse() {
                *value = redacted;
            }
        }
        let mut response = if head.status.is_success() {
            HttpResponse::new(Either::Left(body))
        } else {
            // Some servers quote the key that they refuse.
            let text = match DecodedBody::new(&mut headers, body) {
                Some(body) => body.collect(MAX_ERROR_BYTES).await,
                None => None,
            };
            match text {
                Some(text) => {
                    http::whole(head.status, added.redact(&String::from_utf8_lossy(&text)))
                }
                None => {
                    let message = format!("{} sent an error that cannot be read", self.target);
                    let stand_in = api_error(head.status, "api_error", &message);
                    headers.extend(stand_in.headers().clone());
                    stand_in
                }
            }
        };
        *response.status_mut() = head.status;
        *response.headers_mut() = headers;
        response
    }
}

impl BrokerServer {
    pub fn new(broker: Broker, upstream: &Upstream, notices: &Notices) -> Result<Self> {
        let origins = broker.endpoints.iter().map(|endpoint| BrokerTarget::new(endpoint, upstream));
        Ok(Self {
            origins: origins.collect::<Result<_>>()?,
            added: Added::new(&broker, &ProviderGrant::default())?,
            held: Semaphore::new(MAX_HELD_BYTES),
            notices: notices.clone(),
            broker,
        })
    }

    pub fn ports(&self) -> impl Iterator<Item = u16> {
        self.origins.iter().map(|origin| origin.target.port)
    }

    pub async fn respond(&self, request: HttpRequest) -> HttpResponse {
        // Claude Code asks for this to check that the API is there.
        if request.uri().path() == "/api/hello" {
            return http::whole(StatusCode::OK, "");
        }
        let mut response = if !self.holds_placeholder(request.headers()) {
            let message = "this is not the key that clause gave the session";
            api_error(StatusCode::UNAUTHORIZED, "authentication_error", message)
        } else if let Some((origin, uri)) = self.upstream_uri(&request) {
            self.pass(request, origin, uri).await
        } else {
            api_error(StatusCode::NOT_FOUND, "not_found_error", "only model routes are forwarded")
        };
        // Claude Code would retry a wrong key for minutes.
        if response.status() == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert("x-should-retry", HeaderValue::from_static("false"));
        }
        response
    }

    async fn pass(&self, request: HttpRequest, origin: &BrokerTarget, uri: Uri) -> HttpResponse {
        let counts_tokens =
            ["/count_tokens", ":countTokens"].iter().any(|end| uri.path().ends_with(end));
        let calls_model = request.method() == Method::POST && !counts_tokens;
        let turn_limit = if calls_model { self.broker.turn_limit.as_ref() } else { None };
        if turn_limit.is_some_and(|turn_limit| !turn_limit.admit()) {
            let message = "a sealed call has only one turn";
            return api_error(StatusCode::BAD_REQUEST, "invalid_request_error", message);
        }
        let (mut head, body) = request.into_parts();
        clean(&mut head, uri);
        let response = match &self.broker.key {
            BrokerKey::Fixed(_) => origin.send(head, Either::Left(body), &self.added).await,
            BrokerKey::Renewed(grants) => self.send_renewing(origin, head, body, grants).await,
        };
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

    fn upstream_uri(&self, request: &HttpRequest) -> Option<(&BrokerTarget, Uri)> {
        let path = request.uri().path();
        let origin = self.origins.iter().find(|origin| path.starts_with(&origin.path))?;
        let path = self.broker.api.route(origin.base.path(), request.method(), path)?;
        let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
        let mut parts = origin.base.clone().into_parts();
        parts.path_and_query = Some((path + &query).parse().ok()?);
        Some((origin, Uri::from_parts(parts).ok()?))
    }

    async fn send_renewing(
        &self,
        origin: &BrokerTarget,
        head: Parts,
        body: Incoming,
        grants: &Renewable<ProviderGrant>,
    ) -> HttpResponse {
        let most = MAX_BODY_BYTES as u64;
        let size = body.size_hint().upper().unwrap_or(most).min(most);
        let _held = self.held.acquire_many(size as u32).await;
        let Some(body) = http::collect(body, MAX_BODY_BYTES).await else {
            let message = format!("the request broke off, or is over {} MiB", most >> 20);
            return api_error(StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", &message);
        };
        let body = streaming::fit_to_model(&head.uri.to_string(), body);
        let send = async |grant: &ProviderGrant| -> Result<HttpResponse> {
            let (mut head, mut added) = (head.clone(), Added::new(&self.broker, grant)?);
            if let Some(keys) = &grant.aws {
                added.headers.remove(header::AUTHORIZATION);
                sigv4::sign(&mut head, &body, keys, jiff::Timestamp::now())?;
            }
            Ok(origin.send(head, Either::Right(Full::new(body.clone())), &added).await)
        };
        let attempt = async {
            let mut grant = grants.get().await?;
            if grant.is_stale() {
                // It is renewed early, so it may well still work.
                match grants.renew(&grant).await {
                    Ok(fresh) => grant = fresh,
                    Err(error) => self.notices.once(format!("Warning: {error}")),
                }
            }
            let response = send(&grant).await?;
            if !self.refuses_key(&response) {
                return Ok(response);
            }
            let fresh = grants.renew(&grant).await?;
            let id = |grant: &ProviderGrant| grant.aws.as_ref().map(|keys| keys.id.clone());
            let is_same = fresh.secrets() == grant.secrets() && id(&fresh) == id(&grant);
            if is_same { Ok(response) } else { send(&fresh).await }
        };
        attempt.await.unwrap_or_else(|error| {
            self.notices.once(format!("Warning: {error}"));
            let message = "the host could not renew the credential; sign in there, and try again";
            api_error(StatusCode::UNAUTHORIZED, "authentication_error", message)
        })
    }

    /// AWS answers 403 both for expired keys and for a model that they may not use, so a header
    /// must tell the two apart.
    fn refuses_key(&self, response: &HttpResponse) -> bool {
        let kind = response.headers().get("x-amzn-errortype");
        let is_denied = kind.is_some_and(|kind| kind.as_bytes().starts_with(b"AccessDenied"));
        match response.status() {
            StatusCode::FORBIDDEN => self.broker.api == Api::Bedrock && !is_denied,
            status => status == StatusCode::UNAUTHORIZED,
        }
    }
}

/// Leaves the client no say in where the request goes, or as whom.
fn clean(head: &mut Parts, uri: Uri) {
    (head.uri, head.version) = (uri, Version::HTTP_11);
    http::strip_hop_headers(&mut head.headers);
    let credentials = Api::ALL.map(|api| api.credential().0);
    let others = ["host", "api-key", "x-amz-security-token", "x-goog-user-project"];
    for name in credentials.into_iter().chain(REROUTING).chain(others) {
        head.headers.remove(name);
    }
}

/// Builds an error in a shape that the clients of all three providers print.
fn api_error(status: StatusCode, kind: &str, message: &str) -> HttpResponse {
    let error = json!({ "type": kind, "message": format!("clause: {message}") });
    let mut response = http::whole(status, json!({ "type": "error", "error": error }).to_string());
    response.headers_mut().insert(header::CONTENT_TYPE, http::JSON);
    response
}
