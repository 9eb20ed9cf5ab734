//! Things that are started ahead of a request. Each is handed out once, and never comes back.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::ServerLog;
use crate::error::Result;

/// So that a rebuilt image or a refreshed login comes into use.
const MAX_AGE: Duration = Duration::from_secs(600);
const CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// A request is busiest until it has asked the model, and a starting container would slow it.
const HEAD_START: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(16);

/// Dropping it ends it.
pub trait Warm: Send + 'static {
    fn is_alive(&mut self) -> bool;
}

pub struct Pool<T> {
    items: Arc<ReadyItems<T>>,
    _keeper: JoinSet<()>,
}

struct ReadyItems<T> {
    ready: Mutex<VecDeque<(Instant, T)>>,
    taken: Notify,
}

impl<T: Warm> Pool<T> {
    pub fn keep<F: Future<Output = Result<T>> + Send + 'static>(
        size: usize,
        first: T,
        start: impl Fn() -> F + Send + 'static,
        log: Arc<ServerLog>,
    ) -> Self {
        let ready = [(Instant::now(), first)].into_iter().take(size).collect();
        let items = Arc::new(ReadyItems { ready: Mutex::new(ready), taken: Notify::new() });
        let mut keeper = JoinSet::new();
        keeper.spawn(items.clone().refill(size, start, log));
        Self { items, _keeper: keeper }
    }

    /// `None` if the caller must start its own.
    pub fn take(&self) -> Option<T> {
        self.items.count_good();
        self.items.taken.notify_one();
        self.items.ready.lock().unwrap().pop_front().map(|(_, item)| item)
    }
}

impl<T: Warm> ReadyItems<T> {
    /// Drops the others.
    fn count_good(&self) -> usize {
        let mut ready = self.ready.lock().unwrap();
        ready.retain_mut(|(since, item)| since.elapsed() < MAX_AGE && item.is_alive());
        ready.len()
    }

    async fn refill<F: Future<Output = Result<T>>>(
        self: Arc<Self>,
        size: usize,
        start: impl Fn() -> F,
        log: Arc<ServerLog>,
    ) {
        let mut pause = CHECK_INTERVAL;
        loop {
            // Counted once, so that what dies as it starts is not started again without a pause.
            for _ in self.count_good()..size {
                match start().await {
                    Ok(item) => {
                        self.ready.lock().unwrap().push_back((Instant::now(), item));
                        pause = CHECK_INTERVAL;
                    }
                    Err(error) => {
                        let fields = json!({ "error": error.message });
                        log.warn("cannot start ahead of a request", fields);
                        pause = LONGEST_PAUSE.min(pause * 2);
                        break;
                    }
                }
            }
            if tokio::time::timeout(pause, self.taken.notified()).await.is_ok() {
                tokio::time::sleep(HEAD_START).await;
            }
        }
    }
}
