//! A secret's host behind TLS, and clients that hold only the placeholder.

use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, Either, Full, StreamBody};
use hyper::body::Frame;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::AsyncWriteExt;
use tokio_rustls::TlsAcceptor;

use super::rig::*;
use crate::error::Error;
use crate::gateway::http::{HttpRequest, HttpResponse, Io, whole};
use crate::gateway::names::given::is_made_up;
use crate::gateway::secrets::certificates::Authority;
use crate::gateway::secrets::{ServedSecret, ServedSecrets, placeholder};
use crate::gateway::{GatewaySpec, Renewable, Upstream};
use crate::home::settings::secrets::{GitLimits, SecretScope};
use crate::home::settings::{HostName, NetworkMode};

const HOST: &str = "code.test";

/// Notes each request's head. `/fresh` refuses the first value, and quotes it.
async fn answer(mut request: HttpRequest, seen: Lines) -> Result<HttpResponse, Infallible> {
    let headers = request
        .headers()
        .iter()
        .map(|(name, value)| format!("\n{name}: {}", value.to_str().unwrap()));
    let head = format!("{:?} {}{}", request.version(), request.uri(), headers.collect::<String>());
    seen.lock().unwrap().push(head.clone());
    let with = |status: u16, name: &'static str, value: &str, body: &str| {
        let mut response = whole(status.try_into().unwrap(), body.to_owned());
        response.headers_mut().insert(name, value.parse().unwrap());
        response
    };
    Ok(match request.uri().path() {
        "/fresh" if head.contains("made-up-1") => with(401, "x-got", "made-up-1", &head),
        "/never" => with(401, "x-got", &head.replace('\n', " "), &head),
        "/moved" => with(302, "location", "https://other.test/", ""),
        "/objects/batch" => lfs_batch(&request),
        "/socket" => {
            let upgrade = hyper::upgrade::on(&mut request);
            tokio::spawn(async { echo(TokioIo::new(upgrade.await.unwrap())).await });
            with(101, "upgrade", "websocket", "")
        }
        _ => HttpResponse::new(Either::Left(request.into_body())),
    })
}

/// The query is `STATUS-ENCODING-COPIES`. It quotes the credential that often, and uses that
/// encoding whatever was asked for. `cut` is gzip without its end.
fn lfs_batch(request: &HttpRequest) -> HttpResponse {
    let words: Vec<_> = request.uri().query().unwrap().split('-').collect();
    let text = request.headers()["authorization"].as_bytes().repeat(words[2].parse().unwrap());
    let (encoding, body) = match words[1] {
        "identity" => ("identity", text),
        "cut" => ("gzip", gzip(&text)[..30].into()),
        other => (other, gzip(&text)),
    };
    let mut response = whole(words[0].parse().unwrap(), body);
    response.headers_mut().insert("content-encoding", encoding.parse().unwrap());
    response
}

struct Scene {
    spec: GatewaySpec,
    port: u16,
    seen: Lines,
}

impl Scene {
    /// The values are `made-up-1`, `made-up-2` and so on. No rule allows the host.
    async fn new(limits: GitLimits) -> Self {
        let (authority, seen) = (Authority::new().unwrap(), Lines::default());
        let acceptor =
            TlsAcceptor::from(authority.serving(&HostName::parse(HOST).unwrap()).unwrap());
        let noted = seen.clone();
        let port = server(move |socket| {
            let (accepting, seen) = (acceptor.accept(socket), noted.clone());
            async move {
                let io = TokioIo::new(accepting.await.ok()?);
                let builder = hyper_util::server::conn::auto::Builder::new(TokioExecutor::new());
                let service = service_fn(move |request| answer(request, seen.clone()));
                builder.serve_connection_with_upgrades(io, service).await.ok()
            }
        })
        .await;
        let runs = AtomicUsize::new(1);
        let value = Renewable::new(move || {
            std::future::ready(
                Ok(format!("made-up-{}", runs.fetch_add(1, Ordering::SeqCst)).into()),
            )
        });
        let hosts = vec![format!("{HOST}:{port}").try_into().unwrap()];
        let headers = vec!["authorization".into()];
        let scope = SecretScope { hosts, headers, limits, methods: None, npm_path: None };
        let mut spec = allowing(&[]);
        let all = vec![ServedSecret { name: "T".into(), scope, value: value.into() }];
        spec.secrets =
            Some(ServedSecrets { all, rules: spec.proxy.clone().unwrap(), project: None });
        spec.upstream = upstream(&[], &authority.into_certificate()).0;
        Self { spec, port, seen }
    }

    async fn start(&self) -> Rig {
        Rig::start(self.spec.clone()).await
    }

    async fn connect(&self, rig: &Rig, protocol: &str) -> impl Io + use<> {
        let (head, socket) = rig.tunnel(&format!("{HOST}:{}", self.port)).await;
        assert_eq!(status(&head), 200);
        let client = Upstream::from_host(&host(&[]), &rig.gateway.secrets().unwrap().certificate);
        client
            .handshake(Box::new(socket), &HostName::parse(HOST).unwrap(), &[protocol])
            .await
            .unwrap()
    }

    /// With the placeholder as a bearer token.
    async fn ask(&self, rig: &Rig, request: &str, headers: &[&str]) -> String {
        let bearer = format!("authorization: Bearer {}", placeholder("T"));
        ask(self.connect(rig, "http/1.1").await, request, &[headers, &[&bearer]].concat()).await
    }

    /// The status and the body. `None` if the reply breaks off.
    async fn fetch(&self, rig: &Rig, request: &str, body: &str) -> Option<(u16, String)> {
        let io = TokioIo::new(self.connect(rig, "http/1.1").await);
        let (mut client, connection) = hyper::client::conn::http1::handshake(io).await.unwrap();
        tokio::spawn(connection);
        let (method, path) = request.split_once(' ').unwrap();
        let request = hyper::Request::builder().method(method).uri(path);
        let request = request.header("authorization", placeholder("T"));
        let request = request.header("accept-encoding", "br, gzip, zstd");
        let body = Full::<Bytes>::from(body.to_owned());
        let reply = client.send_request(request.body(body).unwrap()).await.ok()?;
        assert!(!reply.headers().contains_key("content-encoding"));
        let status = reply.status().as_u16();
        Some((status, String::from_utf8(reply.collect().await.ok()?.to_bytes().into()).unwrap()))
    }

    fn seen(&self) -> Vec<String> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }
}

#[tokio::test]
async fn the_value_goes_only_in_its_own_header_to_its_own_host() {
    let scene = Scene::new(GitLimits::default()).await;
    let (rig, held) = (scene.start().await, placeholder("T"));
    let basic = |password: &str| {
        format!("authorization: Basic {}", BASE64_STANDARD.encode(format!("me:{password}")))
    };

    let elsewhere = format!("user-agent: {held}");
    ask(scene.connect(&rig, "http/1.1").await, "GET /", &[&elsewhere]).await;
    assert!(!scene.seen()[0].contains("made-up"));
    assert!(rig.gateway.secrets().unwrap().used().is_empty());

    let mut io = scene.connect(&rig, "http/1.1").await;
    let head = format!(
        "POST /{held} HTTP/1.1\r\n{elsewhere}\r\n{}\r\ncontent-length: {}",
        basic(&held),
        held.len()
    );
    io.write_all(format!("{head}\r\nconnection: close\r\n\r\n{held}").as_bytes()).await.unwrap();
    assert!(read_all(&mut io).await.ends_with(held.as_bytes()));
    let seen = scene.seen().remove(0);
    assert!(seen.contains(&basic("made-up-1")) && seen.matches(&held).count() == 2, "{seen}");
    assert_eq!(rig.gateway.secrets().unwrap().used(), ["T"]);

    assert_eq!(status(&scene.ask(&rig, "GET /moved", &[]).await), 302);
    assert!(matches!(&scene.seen()[..], [one] if one.contains("Bearer made-up-1")));

    assert_eq!(status(&scene.ask(&rig, "GET /", &["host: other.test"]).await), 421);
    assert_eq!(status(&scene.ask(&rig, "GET https://other.test/", &[]).await), 421);
    assert_eq!(status(&scene.ask(&rig, "TRACE /", &[]).await), 400);
    let plain = format!("GET http://{HOST}:{}/", scene.port);
    assert_eq!(status(&rig.ask("proxy", &plain, &[&basic(&held)]).await), 403);
    assert_eq!(scene.seen(), [""; 0]);
}

#[tokio::test]
async fn a_401_fetches_the_value_again_and_no_error_quotes_it() {
    let scene = Scene::new(GitLimits::default()).await;
    let rig = scene.start().await;
    assert_eq!(status(&scene.ask(&rig, "GET /fresh", &[]).await), 200);
    assert!(matches!(&scene.seen()[..], [_, second] if second.contains("made-up-2")));
    let refused = scene.ask(&rig, "GET /never", &[]).await;
    assert_eq!((status(&refused), refused.matches(&placeholder("T")).count()), (401, 2));
    assert!(!refused.contains("made-up"), "{refused}");
}

#[tokio::test]
async fn a_reply_that_is_searched_for_the_value_comes_whole_or_fails() {
    let scene = Scene::new(GitLimits::default()).await;
    let rig = scene.start().await;
    for (method, status, encoding, copies) in [
        ("POST", 200, "gzip", 2),
        ("GET", 200, "gzip", 300_000),
        ("POST", 200, "identity", 300_000),
        ("POST", 422, "gzip", 2),
    ] {
        let request = format!("{method} /objects/batch?{status}-{encoding}-{copies}");
        let whole = (status, placeholder("T").repeat(copies));
        assert!(scene.fetch(&rig, &request, "").await == Some(whole), "{request}");
        assert!(matches!(&scene.seen()[..], [one] if one.contains("accept-encoding: gzip")));
    }
    assert_eq!(scene.fetch(&rig, "GET /objects/batch?200-cut-9000", "").await, None);
    for (sent, got) in [(200, 502), (404, 404)] {
        let request = format!("GET /objects/batch?{sent}-br-1");
        let (status, text) = scene.fetch(&rig, &request, "").await.unwrap();
        assert!(
            status == got && text.contains("an encoding that clause did not ask for"),
            "{text}"
        );
    }
}

#[tokio::test]
async fn nothing_is_sent_without_a_value_a_verified_certificate_or_past_a_deny_rule() {
    let mut scene = Scene::new(GitLimits::default()).await;
    let usual = scene.spec.clone();

    let locked = Renewable::new(|| async { Err(Error::new("the vault is locked")) });
    scene.spec.secrets.as_mut().unwrap().all[0].value = locked.into();
    let rig = scene.start().await;
    let reply = scene.ask(&rig, "GET /", &[]).await;
    assert!(status(&reply) == 502 && !reply.contains("vault"), "{reply}");
    noticed(&rig.notices, "cannot get the secret T: the vault is locked").await;

    scene.spec = GatewaySpec { upstream: upstream(&[], "").0, ..usual.clone() };
    let reply = scene.ask(&scene.start().await, "GET /", &[]).await;
    assert!(status(&reply) == 502 && reply.contains("certificate"), "{reply}");

    scene.spec = usual;
    let look_up = async |rig: &Rig| FakeGuest::start(&rig.gateway).look_up(HOST).await;
    assert!(look_up(&scene.start().await).await.is_some_and(is_made_up));
    scene.spec.secrets.as_mut().unwrap().rules.policy = policy(NetworkMode::Open, &[], &["*.test"]);
    scene.spec.proxy.as_mut().unwrap().policy = policy(NetworkMode::Audit, &[], &["*.test"]);
    let (rig, target) = (scene.start().await, format!("{HOST}:{}", scene.port));
    assert!(rig.tunnel(&target).await.0.contains("denied by the rule *.test"));
    assert_eq!(rig.gateway.blocked().hosts, [target]);
    assert!(look_up(&rig).await.is_none());
    assert_eq!(scene.seen(), [""; 0]);
}

#[tokio::test]
async fn websockets_and_http2_stream_both_ways() {
    let scene = Scene::new(GitLimits::default()).await;
    let (rig, bearer) = (scene.start().await, format!("Bearer {}", placeholder("T")));
    let mut socket = scene.connect(&rig, "http/1.1").await;
    let head = format!(
        "GET /socket HTTP/1.1\r\nconnection: upgrade\r\nupgrade: websocket\r\nauthorization: {bearer}\r\n\r\n"
    );
    socket.write_all(head.as_bytes()).await.unwrap();
    assert_eq!(status(&read_until(&mut socket, "\r\n\r\n").await), 101);
    assert_echoes(&mut socket).await;
    assert!(scene.seen()[0].contains("Bearer made-up-1"));

    let io = TokioIo::new(scene.connect(&rig, "h2").await);
    let (mut client, connection) =
        hyper::client::conn::http2::handshake(TokioExecutor::new(), io).await.unwrap();
    tokio::spawn(connection);
    // The rest is sent only once the first piece has come back.
    let (release, released) = tokio::sync::oneshot::channel::<Bytes>();
    let trailers = hyper::HeaderMap::from_iter([("grpc-status".parse().unwrap(), 0.into())]);
    let frames = stream::iter([Frame::data(Bytes::from("first"))])
        .chain(stream::once(async { Frame::data(released.await.unwrap()) }))
        .chain(stream::iter([Frame::trailers(trailers.clone())]));
    let request = hyper::Request::post(format!("https://{HOST}:{}/", scene.port))
        .header("authorization", &bearer);
    let request = request.body(StreamBody::new(frames.map(Ok::<_, Infallible>).boxed())).unwrap();
    let mut body = soon(client.send_request(request)).await.unwrap().into_body();
    assert_eq!(soon(body.frame()).await.unwrap().unwrap().into_data().unwrap(), "first");
    release.send(noise(3 << 20).into()).unwrap();
    let rest = soon(body.collect()).await.unwrap();
    assert_eq!(rest.trailers(), Some(&trailers));
    assert!(rest.to_bytes() == noise(3 << 20));
    let seen = scene.seen().remove(0);
    assert!(seen.starts_with("HTTP/2") && seen.contains("Bearer made-up-1"), "{seen}");
}

#[tokio::test]
async fn no_byte_of_a_refused_push_goes_on_and_an_unlisted_read_has_no_token() {
    let limits = GitLimits {
        repositories: Some(vec!["me/app".into()]),
        push: Some(vec!["claude/*".into()]),
    };
    let scene = Scene::new(limits).await;
    let rig = scene.start().await;
    let push = async |name: &str| {
        let line = format!("{0} {0} {name}\0report-status", "1".repeat(40));
        let body = format!("{:04x}{line}0000PACK", line.len() + 4);
        scene.fetch(&rig, "POST /me/app.git/git-receive-pack", &body).await.unwrap().1
    };
    assert!(
        push("refs/heads/main")
            .await
            .contains("ng refs/heads/main clause: this session may push only to claude/*")
    );
    assert_eq!(status(&scene.ask(&rig, "PUT /api/v3/repos/me/app/pulls/1/merge", &[]).await), 403);
    assert_eq!(scene.seen(), [""; 0]);
    noticed(&rig.notices, "Refused: T is not for a push to refs/heads/main.").await;

    assert!(
        push("refs/heads/claude/a").await.ends_with("refs/heads/claude/a\0report-status0000PACK")
    );
    assert!(scene.seen()[0].contains("made-up-1"));
    assert_eq!(status(&scene.ask(&rig, "GET /api/v3/repos/me/other", &[]).await), 200);
    assert!(!scene.seen()[0].contains("authorization"));
}
