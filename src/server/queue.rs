//! How many requests run, and how many may wait.

use std::sync::Arc;

use axum::http::StatusCode;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::refusal::Refusal;

pub struct Queue {
    tickets: Arc<Semaphore>,
    places: Arc<Semaphore>,
    capacity: usize,
}

/// Held from before a request's body is read until its reply is complete.
pub struct Ticket {
    _permit: OwnedSemaphorePermit,
}

/// The right to run.
pub struct Place {
    _permit: Option<OwnedSemaphorePermit>,
}

impl Queue {
    pub fn new(running: usize, waiting: usize) -> Self {
        let capacity = running + waiting;
        Self {
            tickets: Semaphore::new(capacity).into(),
            places: Semaphore::new(running).into(),
            capacity,
        }
    }

    pub fn admit(&self) -> Result<Ticket, Refusal> {
        let permit = self.tickets.clone().try_acquire_owned();
        permit.map(|permit| Ticket { _permit: permit }).map_err(|_| {
            let message = "the server is full: try again, or raise its --max-concurrent";
            Refusal::new(StatusCode::TOO_MANY_REQUESTS, "server_full", message)
        })
    }

    /// First come, first served.
    pub async fn place(&self) -> Place {
        Place { _permit: self.places.clone().acquire_owned().await.ok() }
    }

    /// Running or waiting.
    pub fn active(&self) -> usize {
        self.capacity - self.tickets.available_permits()
    }
}
