//! A scriptable mock of the Messages API, on loopback and on a thread of its own.
//!
//! It uses nothing else of the suite, so that a benchmark can include it with `#[path]`.
#![allow(dead_code, reason = "each program that includes the mock uses a part of it")]

mod ports;
mod reply;
mod request;
mod rules;
mod thinking;
mod tls;
mod wire;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};

#[allow(unused_imports, reason = "as above")]
pub use self::ports::{free_port, is_free};
#[allow(unused_imports, reason = "as above")]
pub use reply::{Gate, Reply};
pub use request::Request;
#[allow(unused_imports, reason = "as above")]
pub use tls::Tls;

/// Stops listening when dropped.
pub struct Mock {
    port: u16,
    state: Arc<State>,
    runtime: Option<Runtime>,
}

struct State {
    answer: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    requests: Mutex<Vec<Request>>,
    connections: AtomicUsize,
}

impl Mock {
    /// `answer` gets every request but `count_tokens`, `/api/hello` and those that the API would
    /// refuse. It may block.
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let port = listener.local_addr().unwrap().port();
        let state = Arc::new(State {
            answer: Box::new(answer),
            requests: Mutex::default(),
            connections: AtomicUsize::new(0),
        });
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        runtime.spawn(accept(listener, state.clone()));
        Self { port, state, runtime: Some(runtime) }
    }

    /// Gives the main conversation these replies in order, and then "done".
    pub fn script(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies = Mutex::new(replies.into_iter().collect::<VecDeque<_>>());
        Self::start(move |request| {
            if !request.is_model_call() {
                Reply::error(404)
            } else if request.is_side_request() {
                Reply::text("aside")
            } else {
                replies.lock().unwrap().pop_front().unwrap_or_else(|| Reply::text("done"))
            }
        })
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// The model calls so far, without Claude's side requests.
    pub fn requests(&self) -> Vec<Request> {
        let mut requests = self.all_requests();
        requests.retain(|request| request.is_model_call() && !request.is_side_request());
        requests
    }

    /// Everything received so far, on any path.
    pub fn all_requests(&self) -> Vec<Request> {
        self.state.requests.lock().unwrap().clone()
    }

    /// For a long run, which would otherwise keep gigabytes.
    pub fn keep_last(&self, count: usize) {
        let mut requests = self.state.requests.lock().unwrap();
        let excess = requests.len().saturating_sub(count);
        requests.drain(..excess);
    }

    /// How many TCP connections were accepted.
    pub fn connections(&self) -> usize {
        self.state.connections.load(Ordering::SeqCst)
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        // Unlike a plain drop, this is allowed in async tests and waits for no blocked `answer`.
        self.runtime.take().unwrap().shutdown_background();
    }
}

async fn accept(listener: std::net::TcpListener, state: Arc<State>) {
    let listener = TcpListener::from_std(listener).unwrap();
    loop {
        let Ok((socket, _)) = listener.accept().await else { continue };
        state.connections.fetch_add(1, Ordering::SeqCst);
        socket.set_nodelay(true).ok();
        let state = state.clone();
        let service = service_fn(move |request| respond(state.clone(), request));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
    }
}

async fn respond(
    state: Arc<State>,
    request: hyper::Request<Incoming>,
) -> hyper::Result<wire::Response> {
    let (head, body) = request.into_parts();
    let request = Request::new(head, &body.collect().await?.to_bytes());
    state.requests.lock().unwrap().push(request.clone());
    let reply = if request.path.ends_with("/count_tokens") {
        Reply::raw("application/json", r#"{"input_tokens":10}"#)
    } else if request.path.ends_with("/api/hello") {
        Reply::raw("application/json", "{}")
    } else if let Some(rule) = rules::broken_by(&request) {
        Reply::error_saying(400, rule)
    } else {
        let request = request.clone();
        let answer = tokio::task::spawn_blocking(move || (state.answer)(&request));
        // Not a 500, which clients would retry for minutes after an assertion has failed.
        answer.await.unwrap_or_else(|_| Reply::error(400))
    };
    Ok(wire::render(reply, &request).await)
}
