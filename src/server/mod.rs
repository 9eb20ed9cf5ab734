//! Claude as an HTTP service: agents at `/prompt`, and sealed calls in OpenAI's shape at `/v1`.

mod agents;
mod body;
mod connections;
mod cors;
mod guard;
pub mod instance;
mod log;
mod login;
mod openai;
mod pool;
mod prompt;
mod queue;
mod refusal;
mod routes;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::net::TcpListener;

pub use agents::Folders;
pub use guard::Guard;
pub use log::ServerLog;

use crate::error::Result;
use crate::home::Setup;
use crate::json::ValueBudget;
use crate::observer::Observer;
use crate::plan::ServerGrant;
use crate::signals::Signals;
use agents::Agents;
use body::BodyReader;
use openai::Models;
use queue::{Queue, QueuePermit};
use refusal::Refusal;

/// For containers to end once the last request has.
const CLEAN_UP_LIMIT: Duration = Duration::from_secs(15);

pub struct ServerConfig {
    pub setup: Setup,
    pub guard: Guard,
    pub openai: bool,
    pub no_container: bool,
    pub folders: Folders,
    pub granted: Vec<ServerGrant>,
    /// For `/prompt`, instead of the profile's.
    pub image: Option<String>,
    pub max_concurrent: usize,
    pub max_queue: usize,
    /// How many of each kind wait for a request.
    pub warm: usize,
    pub timeout: Duration,
}

pub struct Server {
    guard: Guard,
    bodies: BodyReader,
    queue: Queue,
    agents: Agents,
    models: Option<Models>,
    timeout: Duration,
    log: Arc<ServerLog>,
}

impl Server {
    /// Starts one of each thing that a request needs, so that what cannot work fails here.
    pub async fn prepare(
        config: ServerConfig,
        log: Arc<ServerLog>,
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        let agents = Agents::start(&config, &log, observer).await?;
        let models = if config.openai { Some(Models::start(&config, &log).await?) } else { None };
        let queue = Queue::new(config.max_concurrent, config.max_queue);
        let ServerConfig { guard, timeout, .. } = config;
        Ok(Self { guard, bodies: BodyReader::new(), queue, agents, models, timeout, log })
    }

    /// A request joins the queue once its body is whole, so that a slow one holds nothing.
    async fn receive<T: Send + 'static>(
        &self,
        body: axum::body::Body,
        read: impl FnOnce(Value, &mut ValueBudget) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<(QueuePermit, T), Refusal> {
        let body = self.bodies.read(body).await?;
        let permit = self.queue.admit()?;
        // The permit goes along, or clients that leave could start any number of parses.
        body.parse(|body, budget| Ok((permit, read(body, budget)?))).await
    }

    /// Serves until a signal, and then lets the requests under way finish, or until another.
    pub async fn serve(self, listener: TcpListener, address: SocketAddr, signals: &mut Signals) {
        let (log, timeout) = (self.log.clone(), self.timeout);
        log.info("listening", json!({ "address": address, "openai": self.models.is_some() }));
        let asks_who = self.guard.is_for_own_user();
        let open =
            connections::accept(listener, routes::router(self), asks_who, signals.next()).await;
        log.info("draining", json!({}));
        tokio::select! {
            _ = tokio::time::timeout(timeout, open.drain()) => {}
            _ = signals.next() => {}
        }
        clean_up().await;
        log.info("stopped", json!({}));
    }
}

/// What was dropped ends in tasks of its own, which the end of the process would cut short.
pub async fn clean_up() {
    let (runtime, started) = (tokio::runtime::Handle::current(), Instant::now());
    while runtime.metrics().num_alive_tasks() > 0 && started.elapsed() < CLEAN_UP_LIMIT {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
