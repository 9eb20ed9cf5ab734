//! Opens the guest's streams to the host or to the other guest, within its budget.

use std::io;
use std::sync::Arc;

use tokio::sync::OwnedSemaphorePermit;

use crate::protocol::budget::Budget;
use crate::protocol::guest::Channel;
use crate::protocol::{Link, Stream, packet};

#[derive(Clone)]
pub struct Uplink {
    link: Link,
    budget: Arc<Budget>,
}

impl Uplink {
    pub fn new(link: Link) -> Self {
        Self { link, budget: Arc::default() }
    }

    pub fn is_up(&self) -> bool {
        self.link.is_up()
    }

    /// Waits for a place, which the caller keeps for as long as the stream.
    pub async fn open(&self, channel: &Channel) -> io::Result<(Stream, OwnedSemaphorePermit)> {
        let place = self.budget.place_for(channel).await;
        let mut stream = self.link.open();
        packet::send(&mut stream, channel).await?;
        Ok((stream, place))
    }
}
