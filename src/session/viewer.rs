//! A client that shows a command, as the supervisor writes to it.

use std::sync::{Arc, Mutex};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinHandle;

use crate::control::{ClientControl, SessionEvent};
use crate::error::{Error, Kind, Result};
use crate::observer::Observer;
use crate::protocol::Stream;
use crate::protocol::packet::{Output, Packet};
use crate::text;

/// Pieces of output that may wait for a slow terminal.
const QUEUED_OUTPUT: usize = 4;
const SIGHUP: u8 = 1;

/// A place in the queue. All that a guest can cause needs one, or it could fill the queue.
pub type QueuePlace = Option<OwnedSemaphorePermit>;
/// `None` ends it.
type PacketQueue = mpsc::UnboundedSender<Option<(Packet<SessionEvent>, QueuePlace)>>;

/// A task of its own writes to the stream, so that no packet is ever cut short. A write that fails
/// is dropped, since it means that the client has gone, which the stream's reader sees.
pub struct Viewer {
    pub stream: Stream,
    queue: PacketQueue,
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

/// Passes a session's notices and progress to whichever viewer it has, and keeps notices meanwhile.
/// It keeps all of them: the gateway bounds those that a container can cause.
#[derive(Default)]
pub struct NoticeRelay(Mutex<(Option<PacketQueue>, Vec<String>)>);

impl NoticeRelay {
    pub fn point_at(&self, viewer: Option<&Viewer>) {
        self.0.lock().unwrap().0 = viewer.map(|viewer| viewer.queue.clone());
        for line in self.take_missed() {
            self.tell(SessionEvent::Notice(line));
        }
    }

    pub fn take_missed(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap().1)
    }

    fn tell(&self, event: SessionEvent) {
        match (&mut *self.0.lock().unwrap(), event) {
            ((Some(queue), _), event) => drop(queue.send(Some((Packet::Message(event), None)))),
            ((None, missed), SessionEvent::Notice(line)) => missed.push(line),
            _ => {}
        }
    }
}

impl Observer for NoticeRelay {
    fn notice(&self, line: &str) {
        self.tell(SessionEvent::Notice(text::printable_lines(line)));
    }

    fn progress(&self, doing: &str) {
        self.tell(SessionEvent::Progress(Some(doing.into())));
    }

    fn done(&self) {
        self.tell(SessionEvent::Progress(None));
    }

    fn output(&self, text: &str) {
        self.tell(SessionEvent::SetupOutput(text.into()));
    }
}
