//! Joins a command in the container to the client that shows it.

use std::sync::Arc;

use futures_util::StreamExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinHandle;

use super::claude_terminal::ClaudeTerminal;
use super::guest::Guest;
use super::{keys, packets};
use crate::error::{Error, Kind, Result};
use crate::gateway::Gateway;
use crate::observer::Observer;
use crate::protocol::Stream;
use crate::protocol::client::{ClientControl, SessionEvent};
use crate::protocol::packet::{Output, Packet, UNTRUSTED_LIMIT};
use crate::protocol::process::{Command, ProcessControl, ProcessEvent};
use crate::text;

/// Pieces of output that may wait for a slow terminal.
const QUEUED_OUTPUT: usize = 4;
const SIGHUP: u8 = 1;

type Queued = (Packet<SessionEvent>, Option<OwnedSemaphorePermit>);

/// A client's stream. A task of its own writes to it, so that no packet is ever cut short.
pub struct Screen {
    pub stream: Stream,
    queue: mpsc::UnboundedSender<Option<Queued>>,
    room: Arc<Semaphore>,
    writer: JoinHandle<()>,
}

impl Screen {
    pub fn new(stream: Stream) -> Self {
        let ((queue, mut queued), mut to) = (mpsc::unbounded_channel(), stream.clone());
        let writer = tokio::spawn(async move {
            while let Some(Some::<Queued>((packet, _room))) = queued.recv().await {
                packet.write(&mut to).await.ok();
            }
            to.end();
        });
        Self { stream, queue, room: Arc::new(Semaphore::new(QUEUED_OUTPUT)), writer }
    }

    pub fn tell(&self, event: SessionEvent) {
        self.queue.send(Some((Packet::Message(event), None))).ok();
    }

    /// Passes a session's notices and progress to the client.
    pub fn observer(&self) -> Arc<dyn Observer> {
        Arc::new(Forwarder(self.queue.clone()))
    }

    async fn show(&self, output: Output) {
        let room = self.room.clone().acquire_owned().await.ok();
        self.queue.send(Some((Packet::Output(output), room))).ok();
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
        while self
            .stream
            .next_control()
            .await
            .is_some_and(|sent: ClientControl| sent != ClientControl::End)
        {}
        hung_up()
    }

    /// Returns once all has been written.
    pub async fn close(self) {
        self.queue.send(None).ok();
        self.writer.await.ok();
    }
}

fn hung_up() -> Error {
    Error::new("the terminal has gone").kind(Kind::Signal(SIGHUP))
}

struct Forwarder(mpsc::UnboundedSender<Option<Queued>>);

impl Forwarder {
    fn tell(&self, event: SessionEvent) {
        self.0.send(Some((Packet::Message(event), None))).ok();
    }
}

impl Observer for Forwarder {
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

/// Gives the command's exit code. The command ends if the client leaves first.
pub async fn run(
    guest: &Guest,
    gateway: &Gateway,
    command: Command,
    screen: &Screen,
    claude: Option<&ClaudeTerminal<'_>>,
) -> Result<u8> {
    let on_terminal = command.terminal.is_some();
    let process = guest.run(command).await?;
    screen.tell(SessionEvent::Started);
    tracing::debug!("the command has started");
    let feed = async {
        let (mut typed, mut input, mut buffer) =
            (screen.stream.clone(), process.clone(), vec![0; 32 << 10]);
        while let Ok(length @ 1..) = typed.read(&mut buffer).await {
            if on_terminal && keys::has_control_key(&buffer[..length], b'v') {
                gateway.paste_key_pressed();
            }
            match claude {
                Some(claude) => {
                    input.write_all(&claude.typed(guest, &buffer[..length]).await).await
                }
                None => input.write_all(&buffer[..length]).await,
            }
            .ok();
        }
        input.end();
        std::future::pending().await
    };
    let show = async {
        let mut packets = packets(process.clone(), UNTRUSTED_LIMIT);
        loop {
            match packets.next().await {
                Some(Ok(Packet::Output(output))) => {
                    claude.inspect(|claude| claude.shown(output.bytes()));
                    screen.show(output).await
                }
                Some(Ok(Packet::Message(ProcessEvent::Stopped))) => {
                    // It waits as output does, or a guest could fill the queue with these.
                    let room = screen.room.clone().acquire_owned().await.ok();
                    screen.queue.send(Some((Packet::Message(SessionEvent::Stopped), room))).ok();
                }
                Some(Ok(Packet::Message(ProcessEvent::Exited(code)))) => return Ok(code),
                None | Some(Err(_)) => return guest.exit_without_code(),
            }
        }
    };
    let obey = async {
        loop {
            match screen.stream.next_control().await {
                Some(ClientControl::Resize(size)) => {
                    process.send_control(&ProcessControl::Resize(size))
                }
                Some(ClientControl::Resume) => process.send_control(&ProcessControl::Resume),
                Some(ClientControl::ReceiptShown) => {}
                Some(ClientControl::End) | None => return Err(hung_up()),
            }
        }
    };
    tokio::select! { biased; never = feed => never, ended = show => ended, left = obey => left }
}
