//! The client: joins a supervisor's command to the caller's terminal or pipes.

mod modes;
mod raw;
mod stdio;

use std::io::{IsTerminal, Write, stderr, stdin, stdout};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use tokio::io::AsyncWriteExt;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::task::AbortOnDropHandle;

pub use stdio::{Writer, read_stdin};

use crate::claude;
use crate::error::{Error, Result};
use crate::observer::Observer;
use crate::protocol::Stream;
use crate::protocol::client::{ClientControl, SessionEvent};
use crate::protocol::packet::{Packet, TRUSTED_LIMIT};
use crate::protocol::process::{Command, Size};
use crate::session::{keys, packets};
use crate::signals::Signals;
use raw::RawTerminal;

pub fn is_interactive() -> bool {
    stdin().is_terminal() && stdout().is_terminal()
}

/// The caller's terminal, unless its input or output is something else.
pub fn size() -> Option<Size> {
    is_interactive().then(raw::size)
}

/// Where a command's input comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum InputKind {
    Terminal,
    Pipe,
    Nothing,
}

impl InputKind {
    pub fn of(command: &Command) -> Self {
        match command.terminal {
            Some(_) => Self::Terminal,
            // Claude reads no prompt from a terminal, but would wait for one from the pipe between.
            None if stdin().is_terminal() && command.argv[0] == claude::PROGRAM => Self::Nothing,
            None => Self::Pipe,
        }
    }
}

struct Client<'a> {
    stream: Stream,
    packets: BoxStream<'static, std::io::Result<Packet<SessionEvent>>>,
    observer: &'a dyn Observer,
}

/// Follows a session from its first notice to its receipt, and gives the command's exit code.
/// `None` if the supervisor went without a word.
pub async fn attend(
    stream: Stream,
    input: InputKind,
    observer: &dyn Observer,
    signals: &mut Signals,
) -> Result<Option<u8>> {
    let mut client = Client { packets: packets(stream.clone(), TRUSTED_LIMIT), stream, observer };
    let outcome = signals.unless_interrupted(client.run(input)).await;
    observer.release();
    client.stream.send_control(&ClientControl::End);
    // After a second signal the supervisor finishes alone, and the next command shows the receipt.
    signals.unless_interrupted(client.finish()).await.ok();
    observer.done();
    outcome
}

impl Client<'_> {
    /// The next packet that is for more than the observer.
    async fn next(&mut self) -> Option<Packet<SessionEvent>> {
        loop {
            match self.packets.next().await?.ok()? {
                Packet::Message(SessionEvent::Notice(line)) => self.observer.notice(&line),
                Packet::Message(SessionEvent::Progress(Some(doing))) => {
                    self.observer.progress(&doing);
                }
                Packet::Message(SessionEvent::Progress(None)) => self.observer.done(),
                Packet::Message(SessionEvent::SetupOutput(text)) => self.observer.output(&text),
                other => return Some(other),
            }
        }
    }

    async fn run(&mut self, input: InputKind) -> Result<Option<u8>> {
        let (mut resized, mut continued) =
            (signal(SignalKind::window_change())?, signal(SignalKind::from_raw(libc::SIGCONT))?);
        let (writer, stop_key_pressed) = (Writer::new(), Arc::new(AtomicBool::new(false)));
        let (mut terminal, mut _feeding) = (None::<RawTerminal>, None);
        loop {
            let packet = tokio::select! {
                packet = self.next() => packet,
                _ = resized.recv(), if terminal.is_some() => {
                    self.resize();
                    continue;
                }
                // The user's shell took the terminal back while this process was stopped.
                _ = continued.recv(), if terminal.is_some() => {
                    terminal.as_ref().map(RawTerminal::make_raw);
                    self.resize();
                    continue;
                }
            };
            let event = match packet {
                Some(Packet::Output(output)) => {
                    if let Some(terminal) = &mut terminal {
                        terminal.modes.scan(output.bytes());
                    }
                    writer.write(output).await?;
                    continue;
                }
                Some(Packet::Message(event)) => Some(event),
                None => None,
            };
            writer.flush().await?;
            match event {
                Some(SessionEvent::Started) => {
                    if input == InputKind::Terminal {
                        self.observer.hold();
                        terminal = Some(RawTerminal::enter()?);
                        self.resize();
                    }
                    let feeding = feed(self.stream.clone(), input, stop_key_pressed.clone());
                    _feeding = Some(AbortOnDropHandle::new(tokio::spawn(feeding)));
                }
                Some(SessionEvent::Stopped) => {
                    // Only the user's own key may stop this process; anything else just resumes.
                    if let Some(terminal) = &mut terminal
                        && stop_key_pressed.swap(false, Ordering::Relaxed)
                    {
                        terminal.suspend()?;
                        self.resize();
                    }
                    self.stream.send_control(&ClientControl::Resume);
                }
                Some(SessionEvent::Exited(code)) => return Ok(Some(code)),
                Some(SessionEvent::Failed { message, hints, exit_code }) => {
                    return Err(Error { hints, ..Error::new(message) }.with_exit_code(exit_code));
                }
                Some(_) => {}
                None => return Ok(None),
            }
        }
    }

    fn resize(&self) {
        self.stream.send_control(&ClientControl::Resize(raw::size()));
    }

    async fn finish(&mut self) -> Result<()> {
        while let Some(packet) = self.next().await {
            if let Packet::Message(SessionEvent::Receipt(text)) = packet {
                self.observer.done();
                stderr().write_all(format!("{text}\n").as_bytes())?;
                self.stream.send_control(&ClientControl::ReceiptShown);
            }
        }
        Ok(())
    }
}

async fn feed(mut stream: Stream, input: InputKind, stop_key_pressed: Arc<AtomicBool>) {
    let mut typed = (input != InputKind::Nothing).then(read_stdin);
    while let Some(typed) = &mut typed
        && let Some(bytes) = typed.recv().await
    {
        if input == InputKind::Terminal && keys::has_control_key(&bytes, b'z') {
            stop_key_pressed.store(true, Ordering::Relaxed);
        }
        if stream.write_all(&bytes).await.is_err() {
            break;
        }
    }
    stream.end();
}
