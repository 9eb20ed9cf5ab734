//! A client that shows a command, as the supervisor writes to it.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinHandle;

use crate::control::{ClientControl, SessionEvent};
use crate::error::{Error, Kind, Result};
use crate::protocol::Stream;
use crate::protocol::packet::{Output, Packet};

/// Pieces of output that may wait for a slow terminal.
const QUEUED_OUTPUT: usize = 4;
const SIGHUP: u8 = 1;

/// A place in the queue. All that a guest can cause needs one, or it could fill the queue.
pub type QueuePlace = Option<OwnedSemaphorePermit>;
/// `None` ends it.
pub(super) type PacketQueue = mpsc::UnboundedSender<Option<(Packet<SessionEvent>, QueuePlace)>>;

/// A task of its own writes to the stream, so that no packet is ever cut short. A write that fails
/// is dropped, since it means that the client has gone, which the stream's reader sees.
pub struct Viewer {
    pub stream: Stream,
    pub(super) queue: PacketQueue,
    places: Arc<Semaphore>,
    writer: JoinHandle<()>,
}

impl Viewer {
    pub fn new(stream: Stream) -> Self {
        let ((queue, mut queued), mut to): ((PacketQueue, _), _) =
            (mpsc::unbounded_channel(), stream.clone());
        let writer = tokio::spawn(async move {
            while let Some(Some((packet, _place))) = queued.recv().await {
                // A client that has gone is noticed by the side that reads from it.
                packet.write(&mut to).await.ok();
            }
            to.end();
        });
        Self { stream, queue, places: Arc::new(Semaphore::new(QUEUED_OUTPUT)), writer }
    }

    pub async fn place(&self) -> QueuePlace {
        self.places.clone().acquire_owned().await.ok()
    }

    pub fn send(&self, packet: Packet<SessionEvent>, place: QueuePlace) {
        self.queue.send(Some((packet, place))).ok();
    }

    pub fn draw(&self, bytes: impl Into<bytes::Bytes>, place: QueuePlace) {
        self.send(Packet::Output(Output::Stdout(bytes.into())), place);
    }

    pub fn tell(&self, event: SessionEvent) {
        self.send(Packet::Message(event), None);
    }

    pub fn report(&self, outcome: Result<u8>) {
        self.tell(outcome.map_or_else(
            |error| SessionEvent::Failed {
                exit_code: error.exit_code(),
                message: error.message,
                hints: error.hints,
            },
            SessionEvent::Exited,
        ));
    }

    /// Ends when the client asks for the end, or has gone.
    pub async fn left(&self) -> Error {
        while self.stream.next_control().await.is_some_and(|sent| ClientControl::End != sent) {}
        hung_up()
    }

    /// Returns once all has been written.
    pub async fn close(self) {
        self.queue.send(None).ok();
        self.writer.await.ok();
    }
}

pub fn hung_up() -> Error {
    Error::new("the terminal has gone").kind(Kind::Signal(SIGHUP))
}
