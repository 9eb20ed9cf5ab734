//! Accepts connections, and holds each to the limits on its headers.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::error::OrLog;
use crate::gateway::caller::Caller;

/// Further ones wait in the kernel's backlog.
const MAX_CONNECTIONS: usize = 512;
const MAX_HEADER_BYTES: usize = 64 << 10;
/// Also how long an idle connection is kept.
const HEADER_TIME: Duration = Duration::from_secs(10);
const LINGER: Duration = Duration::from_secs(2);
const TOO_SLOW: &[u8] =
    b"HTTP/1.1 408 Request Timeout\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

/// Dropping it closes them, which stops their runs.
pub struct Connections {
    tasks: JoinSet<()>,
    draining: CancellationToken,
}

/// Each request gets its [`Caller`] as an extension, which is only looked up if `asks_who`.
pub async fn accept(
    listener: TcpListener,
    router: Router,
    asks_who: bool,
    until: impl Future,
) -> Connections {
    let mut open = Connections { tasks: JoinSet::new(), draining: CancellationToken::new() };
    let mut until = std::pin::pin!(until);
    loop {
        tokio::select! {
            _ = &mut until => return open,
            Some(_) = open.tasks.join_next() => {}
            accepted = listener.accept(), if open.tasks.len() < MAX_CONNECTIONS => match accepted {
                Ok((stream, _)) => {
                    open.tasks.spawn(serve(stream, router.clone(), asks_who, open.draining.clone()));
                }
                // Out of file descriptors, most likely.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            },
        }
    }
}

impl Connections {
    /// Closes each once its request has been answered.
    pub async fn drain(mut self) {
        self.draining.cancel();
        while self.tasks.join_next().await.is_some() {}
    }
}

async fn serve(mut stream: TcpStream, router: Router, asks_who: bool, draining: CancellationToken) {
    let caller = if asks_who { Caller::of(&stream).await } else { Caller::Anyone };
    stream.set_nodelay(true).or_log("turn off Nagle's algorithm");
    let (router, used) = (TowerToHyperService::new(router), AtomicBool::new(false));
    let served = {
        let service = service_fn(|mut request: hyper::Request<_>| {
            request.extensions_mut().insert(caller);
            used.store(true, Ordering::Relaxed);
            router.call(request)
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIME)
            .max_buf_size(MAX_HEADER_BYTES)
            .serve_connection(TokioIo::new(&mut stream), service);
        let mut connection = std::pin::pin!(connection);
        match draining.run_until_cancelled(&mut connection).await {
            Some(served) => served,
            None if used.load(Ordering::Relaxed) => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
            None => return,
        }
    };
    let part = async {
        if served.is_err_and(|error| error.is_timeout()) && !used.load(Ordering::Relaxed) {
            stream.write_all(TOO_SLOW).await?;
        }
        // It fails only if the client has gone.
        stream.shutdown().await.ok();
        // Closing on a client that is still sending would reset it before it reads its refusal.
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    tokio::time::timeout(LINGER, part).await.ok();
}
