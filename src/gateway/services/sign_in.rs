//! Brings the answer of a sign-in page, which the user's browser sends to localhost, to the program
//! inside that waits for it.
//!
//! Nothing of the container's is served: the host passes on the target of
//! one request that bears the sign-in's `state`, without its headers, and answers it itself.

use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::claude_names;
use crate::error::OrLog;
use crate::gateway::forwards;
use crate::gateway::http::{self, Style, UriTarget};
use crate::gateway::notices::Notices;
use crate::protocol::guest::GuestRequest;
use crate::protocol::{Link, accept_patiently, packet};

/// How long the user has to click the link and agree.
const PATIENCE: Duration = Duration::from_secs(600);
const REQUEST_LIMIT: Duration = Duration::from_secs(30);
const MAX_CONNECTIONS: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub struct Callback {
    port: u16,
    path: String,
    state: String,
}

/// It serves one sign-in at a time: a new one takes the place of the last.
#[derive(Default)]
pub struct SignIn {
    latest: watch::Sender<()>,
    /// It is held with the host's port, so that the next sign-in finds that free.
    turn: tokio::sync::Mutex<()>,
}

impl SignIn {
    pub async fn bring_answer(&self, to: Callback, link: &Link, notices: &Notices) -> Option<()> {
        self.latest.send_replace(());
        let mut next = self.latest.subscribe();
        let wait = async {
            let _turn = self.turn.lock().await;
            timeout(PATIENCE, to.wait(link, notices)).await.ok()
        };
        tokio::select! { _ = next.changed() => None, answered = wait => answered }
    }
}

/// Whether it is Claude's own sign-in. That shows the user another link, whose code is pasted.
pub fn is_claudes(url: &str) -> bool {
    let Ok(page) = url.parse::<Uri>() else { return false };
    let is_own = |target: UriTarget| claude_names::OWN_HOSTS.contains(&target.to_string().as_str());
    parameter(&page, "redirect_uri").is_some() && UriTarget::of(&page).is_some_and(is_own)
}

fn parameter(uri: &Uri, name: &str) -> Option<String> {
    let mut pairs = uri.query()?.split('&').filter_map(|pair| pair.split_once('='));
    let value = pairs.find(|(key, _)| *key == name)?.1.replace('+', " ");
    // The decoder would let a `%` that starts no escape pass as it is.
    let starts_escape =
        |rest: &str| rest.get(..2).is_some_and(|it| u8::from_str_radix(it, 16).is_ok());
    if !value.split('%').skip(1).all(starts_escape) {
        return None;
    }
    Some(percent_encoding::percent_decode_str(&value).decode_utf8().ok()?.into())
}

impl Callback {
    pub fn of(url: &str) -> Option<Self> {
        let page: Uri = url.parse().ok()?;
        let redirect: Uri = parameter(&page, "redirect_uri")?.parse().ok()?;
        let UriTarget { port, style, .. } = UriTarget::of(&redirect)?;
        let state = parameter(&page, "state").filter(|state| !state.is_empty())?;
        let is_local =
            style == Style::Http && ["localhost", "127.0.0.1"].contains(&redirect.host()?);
        let usable = is_local && !is_claudes(url) && port >= forwards::FIRST_UNPRIVILEGED_PORT;
        usable.then(|| Self { port, path: redirect.path().into(), state })
    }

    fn is_answered_by(&self, uri: &Uri) -> bool {
        uri.path() == self.path && parameter(uri, "state").is_some_and(|state| state == self.state)
    }

    async fn wait(&self, link: &Link, notices: &Notices) {
        let listener = match forwards::listen(self.port) {
            Ok(listener) => listener,
            Err(cause) => {
                let port = self.port;
                return notices.once(format!("a sign-in cannot return to port {port}: {cause}"));
            }
        };
        let mut connections = FuturesUnordered::new();
        loop {
            let has_room = connections.len() < MAX_CONNECTIONS;
            tokio::select! {
                (socket, _) = accept_patiently(|| listener.accept()), if has_room => {
                    connections.push(timeout(REQUEST_LIMIT, self.answer(socket, link)));
                }
                Some(answered) = connections.next() => if answered == Ok(true) {
                    return;
                }
            }
        }
    }

    /// Returns whether this connection brought the sign-in's answer.
    async fn answer(&self, socket: TcpStream, link: &Link) -> bool {
        let arrived = AtomicBool::new(false);
        let respond = service_fn(|request: http::HttpRequest| {
            let (uri, is_get, arrived) =
                (request.uri().clone(), request.method() == Method::GET, &arrived);
            async move {
                let (status, message) = if !is_get || !self.is_answered_by(&uri) {
                    (StatusCode::NOT_FOUND, "this port only waits for a sign-in")
                } else if self.pass_on(&uri, link).await.is_some() {
                    arrived.store(true, Ordering::Relaxed);
                    (StatusCode::OK, "the answer was passed on. Go back to your terminal")
                } else {
                    (StatusCode::BAD_GATEWAY, "nothing inside waits for this sign-in any more")
                };
                Ok::<_, Infallible>(http::explain(status, message))
            }
        });
        http1::Builder::new()
            .serve_connection(TokioIo::new(socket), respond)
            .await
            .or_log("answer the browser");
        arrived.load(Ordering::Relaxed)
    }

    async fn pass_on(&self, uri: &Uri, link: &Link) -> Option<()> {
        let (target, port, mut stream) = (uri.path_and_query()?, self.port, link.open());
        packet::send(&mut stream, &GuestRequest::Dial(port)).await.ok()?;
        let request =
            format!("GET {target} HTTP/1.1\r\nHost: localhost:{port}\r\nConnection: close\r\n\r\n");
        stream.write_all(request.as_bytes()).await.ok()?;
        stream.read_u8().await.ok().map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_sign_in_that_returns_to_a_high_local_port_is_awaited() {
        let of = |host: &str, redirect: &str, state: &str| {
            Callback::of(&format!("https://{host}/a?redirect_uri={redirect}&state={state}"))
        };
        let callback = of("a.example", "http%3A%2F%2Flocalhost%3A5000%2Fback", "s%2B1").unwrap();
        assert_eq!(callback, Callback { port: 5000, path: "/back".into(), state: "s+1".into() });
        let answers = |uri: &str| callback.is_answered_by(&uri.parse().unwrap());
        assert!(answers("/back?code=c&state=s%2b1"));
        assert!(!["/back?state=s", "/back", "/other?state=s%2B1"].into_iter().any(answers));
        for (host, redirect, state) in [
            ("a.example", "http://localhost:80/", "s"),
            ("a.example", "https://localhost:5000/", "s"),
            ("a.example", "http://b.example:5000/", "s"),
            ("a.example", "http://localhost:5000/%", "s"),
            ("a.example", "http://localhost:5000/", ""),
            ("claude.ai", "http://localhost:5000/", "s"),
        ] {
            assert_eq!(of(host, redirect, state), None, "{host} {redirect}");
        }
    }
}
