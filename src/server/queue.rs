//! How many requests run, and how many may wait.

use std::sync::Arc;

use axum::http::StatusCode;
use tokio::sync::{Mutex, OwnedMutexGuard, OwnedSemaphorePermit, Semaphore};

use super::refusal::Refusal;

pub struct Queue {
    admitted: Arc<Semaphore>,
    running: Arc<Semaphore>,
    /// Each request that is active has one clone.
    active: Arc<()>,
}

/// Shared by a request and its container.
struct Active {
    _counted: Arc<()>,
}

/// Held from when a request's body has arrived until its reply is complete.
pub struct QueuePermit {
    _admitted: OwnedSemaphorePermit,
    running: Arc<Semaphore>,
    active: Arc<Active>,
}

/// The right to run one container at a time. It is free again once this and its
/// [`ContainerPermit`] are dropped, which can be after the reply.
pub struct RunSlot(Arc<Mutex<TakenSlot>>);

/// Whoever starts a container keeps this until nothing runs in it.
pub type ContainerPermit = OwnedMutexGuard<TakenSlot>;

pub struct TakenSlot {
    _running: Option<OwnedSemaphorePermit>,
    _active: Arc<Active>,
}

impl Queue {
    pub fn new(running: usize, waiting: usize) -> Self {
        Self {
            admitted: Semaphore::new(running + waiting).into(),
            running: Semaphore::new(running).into(),
            active: Arc::default(),
        }
    }

    pub fn admit(&self) -> Result<QueuePermit, Refusal> {
        let admitted = self.admitted.clone().try_acquire_owned().map_err(|_| {
            let message = "the server is full: try again, or raise its --max-concurrent";
            Refusal::new(StatusCode::TOO_MANY_REQUESTS, "server_full", message)
        })?;
        let active = Arc::new(Active { _counted: self.active.clone() });
        Ok(QueuePermit { _admitted: admitted, running: self.running.clone(), active })
    }

    /// Requests that wait or run, or whose container has not yet ended.
    pub fn active(&self) -> usize {
        Arc::strong_count(&self.active) - 1
    }
}

impl QueuePermit {
    /// First come, first served.
    pub async fn slot(&self) -> RunSlot {
        let running = self.running.clone().acquire_owned().await.ok();
        RunSlot(Arc::new(Mutex::new(TakenSlot { _running: running, _active: self.active.clone() })))
    }
}

impl RunSlot {
    /// Waits for the end of this slot's last container.
    pub async fn container(&self) -> ContainerPermit {
        self.0.clone().lock_owned().await
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_container_keeps_its_slot_after_its_request_has_gone() {
        let queue = Queue::new(1, 0);
        let first = queue.admit().unwrap();
        let container = first.slot().await.container().await;
        assert!(queue.admit().is_err() && queue.active() == 1);
        drop(first);
        assert_eq!(queue.active(), 1);

        let second = queue.admit().unwrap();
        assert!(second.slot().now_or_never().is_none() && queue.active() == 2);
        drop(container);
        assert!(second.slot().now_or_never().is_some() && queue.active() == 1);
    }
}
