//! One request to a secret's host, and its reply.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, BodyStream, Either, Full, StreamBody};
use hyper::body::{Body as _, Frame, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Method, StatusCode, Version};
use hyper_util::rt::TokioIo;
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;

use super::limits::{BodyCheck, Case, Ruling, methods, push};
use super::origin::Body;
use super::reply::{self, SecretReply};
use super::swap::{self, Swapped, placeholder};
use super::{Origin, SecretsServer, ServedSecret, TunnelSlot};
use crate::gateway::broker::REROUTING;
use crate::gateway::http::{self, HttpRequest, HttpResponse, root_cause};
use crate::text;

/// The most of a body that is held: to judge it, or to send it again.
const MAX_HELD_BYTES: usize = 1 << 20;
/// These headers could make a server act for another host than the one that was checked.
const FORWARDING: [&str; 4] = ["forwarded", "x-forwarded-host", "x-forwarded-server", "x-host"];

/// The error is the gateway's own answer, which takes the place of the origin's.
pub(super) type Answered<T> = Result<T, Box<HttpResponse>>;

pub(super) enum Content {
    /// It can be sent again.
    Whole(Bytes),
    Streaming(Body),
}

/// A request as it goes on to the origin, except that it still has the placeholders.
#[derive(Clone)]
pub(super) struct OutgoingRequest<'a> {
    pub origin: &'a Origin,
    pub head: Parts,
    is_http2: bool,
    /// The secrets whose placeholders it holds.
    pub secrets: Vec<&'a ServedSecret>,
}

impl SecretsServer {
    pub(super) async fn respond(
        &self,
        origin: &Origin,
        request: HttpRequest,
        upgraded: &TunnelSlot,
    ) -> SecretReply {
        let place = self.waiting.clone().acquire_owned().await.ok();
        if let Some(refusal) = self.refusal(origin).await {
            return reply::unchanged(refusal, place);
        }
        let passed = self.pass(origin, request, upgraded).await;
        passed.unwrap_or_else(|answer| reply::unchanged(*answer, place))
    }

    async fn pass(
        &self,
        origin: &Origin,
        mut request: HttpRequest,
        slot: &TunnelSlot,
    ) -> Answered<SecretReply> {
        let wants_upgrade = request.headers().contains_key(header::UPGRADE);
        let upgrade = wants_upgrade.then(|| hyper::upgrade::on(&mut request));
        let (head, body) = request.into_parts();
        let mut outgoing = OutgoingRequest::new(origin, head, &self.secrets)?;
        for secret in &outgoing.secrets {
            if let Some(why) = methods::refusal(&secret.scope, &outgoing.head) {
                return Err(self.refuse(secret, &outgoing.head, &why));
            }
        }
        let (mut check, mut withheld) = (None, None);
        if let Some(secret) = outgoing.limited()? {
            let OutgoingRequest { head, .. } = &outgoing;
            let mut case = Case::new(&secret.scope.limits, &secret.name, &origin.host, head);
            if let Some(path) = case.path_to_look_up()
                && let Some(name) = self.repository_at(&path, &outgoing).await?
            {
                case.identify(name);
            }
            match case.ruling() {
                Ruling::Carry(wanted) => check = wanted.map(|check| (secret, check)),
                Ruling::Withhold(why) => {
                    withheld = Some(Box::new(forbidden(head, &format!("{} {why}", secret.name))));
                    outgoing.drop_credentials();
                }
                Ruling::Refuse(why) => return Err(self.refuse(secret, head, &why)),
            }
        }
        let is_small = body.size_hint().upper().is_some_and(|size| size <= MAX_HELD_BYTES as u64);
        let mut expected = None;
        let content = match check {
            Some((secret, BodyCheck::Push)) => {
                self.inspect_push(secret, &outgoing.head, body).await?
            }
            Some((secret, BodyCheck::Json(call))) => {
                let checked = call.check(&hold(body).await?);
                let json = checked.map_err(|why| self.refuse(secret, &outgoing.head, &why))?;
                Content::Whole(json.into())
            }
            Some((secret, BodyCheck::GraphQl)) => {
                let checked = self.graphql.check(origin, secret, &hold(body).await?);
                let (json, shape) =
                    checked.map_err(|why| self.refuse(secret, &outgoing.head, &why))?;
                expected = Some((secret, shape));
                Content::Whole(json.into())
            }
            None if is_small && !outgoing.secrets.is_empty() => Content::Whole(hold(body).await?),
            None => Content::Streaming(body.boxed_unsync()),
        };

        let (mut response, swapped) = self.send_until_settled(&mut outgoing, content).await?;
        let status = response.status();
        if let (401 | 404, Some(answer)) = (status.as_u16(), withheld) {
            return Err(answer);
        }
        if let (StatusCode::SWITCHING_PROTOCOLS, Some(client)) = (status, upgrade) {
            let server = hyper::upgrade::on(&mut response);
            *slot.lock().unwrap() = Some(Box::pin(async {
                if let Ok((client, server)) = tokio::try_join!(client, server) {
                    http::join(TokioIo::new(client), TokioIo::new(server)).await;
                }
            }));
        } else {
            http::strip_hop_headers(response.headers_mut());
        }
        outgoing.clean_head(&mut response, &swapped);
        if let Some((secret, shape)) = expected
            && status.is_success()
        {
            return Ok(self.graphql.screen(origin, secret, &shape, response, &swapped).await);
        }
        Ok(outgoing.clean_body(response, &swapped))
    }

    /// Reads as much of the body as its ruling depends on. None of it has gone on yet.
    async fn inspect_push(
        &self,
        secret: &ServedSecret,
        head: &Parts,
        mut body: Incoming,
    ) -> Answered<Content> {
        let refuse = |why: String| self.refuse(secret, head, &why);
        let mut reader = push::PushReader::default();
        let push = loop {
            let frame = body.frame().await.and_then(Result::ok);
            let data = frame.and_then(|frame| frame.into_data().ok());
            let data = data.ok_or_else(|| refuse("is not for a push that is cut short".into()))?;
            if let Some(push) = reader.read(&data).map_err(refuse)? {
                break push;
            }
        };
        if let Some(refusal) = push.refusal(&secret.scope.limits) {
            let why = text::shortened(&refusal.why, 400);
            self.notices.once(format!("Refused: {} {why}.", secret.name));
            // git reads the reply only once it has sent all.
            while let Some(Ok(_)) = body.frame().await {}
            let mut response = http::whole(StatusCode::OK, refusal.report);
            response.headers_mut().insert(header::CONTENT_TYPE, push::REPORT_TYPE);
            return Err(response.into());
        }
        // Before a large push, git tries its credential with an empty one.
        if push.is_empty() {
            return Ok(Content::Whole(push::FLUSH.into()));
        }
        let start = stream::iter([Ok(Frame::data(reader.into_bytes().into()))]);
        Ok(Content::Streaming(Body::new(StreamBody::new(start.chain(BodyStream::new(body))))))
    }

    fn refuse(&self, secret: &ServedSecret, head: &Parts, why: &str) -> Box<HttpResponse> {
        let message = text::shortened(&format!("{} {why}", secret.name), 400);
        self.notices.once(format!("Refused: {message}."));
        forbidden(head, &message).into()
    }

    /// Sends the request, and sends it once more if a 401 leads to a new value.
    pub(super) async fn send_until_settled(
        &self,
        outgoing: &mut OutgoingRequest<'_>,
        content: Content,
    ) -> Answered<(hyper::Response<Incoming>, Swapped)> {
        let mut values = Vec::new();
        for secret in &outgoing.secrets {
            values.push(secret.value.get().await.map_err(|error| {
                self.report(secret, &error);
                // The cause may quote the value, so only the user gets it.
                let message =
                    format!("the host cannot get {}; clause tells the user why", secret.name);
                http::explain(StatusCode::BAD_GATEWAY, &message)
            })?);
        }
        let (body, copy) = match content {
            Content::Streaming(body) => (body, None),
            Content::Whole(bytes) => {
                if let Some(length) = outgoing.head.headers.get_mut(header::CONTENT_LENGTH) {
                    *length = bytes.len().into();
                }
                (whole(&bytes), Some(bytes))
            }
        };
        let mut sent = self.send(outgoing, &values, body).await?;
        let mut is_new = false;
        if sent.0.status() == StatusCode::UNAUTHORIZED {
            for (secret, value) in outgoing.secrets.iter().zip(&mut values) {
                match secret.value.renew(value).await {
                    Ok(new) if new.expose_secret() == value.expose_secret() => {}
                    Ok(new) => (*value, is_new) = (new, true),
                    Err(error) => self.report(secret, &error),
                }
            }
        }
        if is_new && let Some(bytes) = copy {
            sent = self.send(outgoing, &values, whole(&bytes)).await?;
        }
        Ok(sent)
    }

    async fn send(
        &self,
        OutgoingRequest { origin, head, is_http2, secrets }: &OutgoingRequest<'_>,
        values: &[Arc<SecretString>],
        body: Body,
    ) -> Answered<(hyper::Response<Incoming>, Swapped)> {
        let mut request = hyper::Request::from_parts(head.clone(), body);
        let mut swapped = Swapped::default();
        for (ServedSecret { name, scope, .. }, value) in secrets.iter().zip(values) {
            let value = value.expose_secret();
            swapped.swap(request.headers_mut(), &scope.headers, &placeholder(name), value);
        }
        let clients = &self.origins[*origin].1;
        let sending = if *is_http2 { &clients.either } else { &clients.http1 }.request(request);
        // The use is noted first, since a client can hang up once the origin has it.
        for secret in secrets.iter() {
            self.note_use(&secret.name);
        }
        let response = sending.await.map_err(|error| {
            let message = format!("cannot reach {origin}: {}", root_cause(error));
            http::explain(StatusCode::BAD_GATEWAY, &message)
        })?;
        Ok((response, swapped))
    }
}

impl<'a> OutgoingRequest<'a> {
    fn new(origin: &'a Origin, mut head: Parts, all: &'a [ServedSecret]) -> Answered<Self> {
        let hosts =
            head.headers.get_all(header::HOST).iter().map(|host| host.to_str().unwrap_or(""));
        let mut named = hosts.chain(head.uri.authority().map(|authority| authority.as_str()));
        if !named.all(|name| Origin::try_from(name.to_owned()).as_ref() == Ok(origin)) {
            let message = format!("this connection is for {origin} only");
            return Err(http::explain(StatusCode::MISDIRECTED_REQUEST, &message).into());
        }
        let path = head.uri.path_and_query().map_or("", |path| path.as_str());
        // The reply to a TRACE repeats the request, and so would hold the value.
        let is_passed = head.method != Method::TRACE && head.method != Method::CONNECT;
        head.uri = match format!("https://{origin}{path}").parse() {
            Ok(uri) if is_passed && path.starts_with('/') => uri,
            _ => {
                let message = "such a request is not passed on";
                return Err(http::explain(StatusCode::BAD_REQUEST, message).into());
            }
        };
        let is_http2 = head.version == Version::HTTP_2;
        head.version = Version::HTTP_11;
        fit_for_next_hop(&mut head.headers);

        let is_carried = |ServedSecret { name, scope, .. }: &&ServedSecret| {
            scope.hosts.contains(origin)
                && swap::is_present(&head.headers, &scope.headers, &placeholder(name))
        };
        let secrets: Vec<_> = all.iter().filter(is_carried).collect();
        if !secrets.is_empty() {
            for name in REROUTING.into_iter().chain(FORWARDING) {
                head.headers.remove(name);
            }
            http::accept_readable_only(&mut head.headers);
        }
        Ok(Self { origin, head, is_http2, secrets })
    }

    /// The secret whose limits apply.
    fn limited(&self) -> Answered<Option<&'a ServedSecret>> {
        let limited = self.secrets.iter().copied().find(|secret| secret.scope.limits.any());
        match limited {
            Some(ServedSecret { name, .. }) if self.secrets.len() > 1 => {
                let message = format!("{name} is not sent beside another secret");
                Err(forbidden(&self.head, &message).into())
            }
            _ => Ok(limited),
        }
    }

    fn drop_credentials(&mut self) {
        for name in self.secrets.drain(..).flat_map(|secret| &secret.scope.headers) {
            self.head.headers.remove(name);
        }
    }

    fn clean_head(&self, response: &mut hyper::Response<Incoming>, swapped: &Swapped) {
        swapped.undo_in(response.headers_mut());
        response.extensions_mut().remove::<hyper::ext::ReasonPhrase>();
        if self.secrets.iter().any(|secret| secret.scope.is_limited()) {
            // A session's cookie would go round the limits.
            response.headers_mut().remove(header::SET_COOKIE);
        }
    }

    fn clean_body(&self, response: hyper::Response<Incoming>, swapped: &Swapped) -> SecretReply {
        if !self.secrets.is_empty()
            && self.head.method != Method::HEAD
            && reply::may_quote_value(self.head.uri.path(), &response)
        {
            return reply::without_values(response, swapped);
        }
        reply::unchanged(response.map(Either::Left), None)
    }
}

/// Removes the headers of the client's own connection, except those that WebSockets and gRPC need.
fn fit_for_next_hop(headers: &mut HeaderMap) {
    let is_websocket = |to: &&HeaderValue| to.as_bytes().eq_ignore_ascii_case(b"websocket");
    let upgrade = headers.get(header::UPGRADE).filter(is_websocket).cloned();
    let trailers = headers.get(header::TE).filter(|value| *value == "trailers").cloned();
    http::strip_hop_headers(headers);
    headers.remove(header::HOST);
    headers.remove(header::EXPECT);
    if let Some(trailers) = trailers {
        headers.insert(header::TE, trailers);
    }
    if let Some(protocol) = upgrade {
        headers.insert(header::UPGRADE, protocol);
        headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
    }
    // HTTP/2 may split the cookies over several headers, and HTTP/1 may not.
    let cookies: Vec<_> =
        headers.get_all(header::COOKIE).iter().map(HeaderValue::as_bytes).collect();
    if cookies.len() > 1
        && let Ok(joined) = HeaderValue::from_bytes(&cookies.join(&b"; "[..]))
    {
        headers.insert(header::COOKIE, joined);
    }
}

fn whole(bytes: &Bytes) -> Body {
    Full::new(bytes.clone()).map_err(|never| match never {}).boxed_unsync()
}

async fn hold(body: Incoming) -> Answered<Bytes> {
    http::collect(body, MAX_HELD_BYTES).await.ok_or_else(|| {
        http::explain(StatusCode::PAYLOAD_TOO_LARGE, "the body is cut short, or over 1 MiB").into()
    })
}

/// git shows plain text. gh, glab and git-lfs show JSON's `message`, and npm its `error`.
fn forbidden(head: &Parts, message: &str) -> HttpResponse {
    let mut response = http::explain(StatusCode::FORBIDDEN, message);
    if !["/info/refs", "-pack"].iter().any(|end| head.uri.path().ends_with(end)) {
        let message = format!("clause: {message}");
        let json = json!({ "message": message, "error": message }).to_string();
        *response.body_mut() = Either::Right(Full::new(json.into()));
        response.headers_mut().insert(header::CONTENT_TYPE, http::JSON);
    }
    response
}
