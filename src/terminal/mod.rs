//! The client: joins a supervisor's command to the caller's terminal or pipes.

mod display;
mod input;
mod panel;
mod raw;
mod stdio;
mod yes_or_no;

use std::future::pending;
use std::io::{IsTerminal, Write, stderr, stdin, stdout};

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use tokio::signal::unix::{SignalKind, signal};

pub use stdio::{OutputWriter, read_stdin};

use crate::control::connection::packets;
use crate::control::{AttachInfo, ClientControl, DetachReason, SessionEvent};
use crate::error::{Error, Kind, Result};
use crate::home::Home;
use crate::observer::Observer;
use crate::protocol::Stream;
use crate::protocol::packet::{Packet, TRUSTED_LIMIT};
use crate::protocol::process::Size;
use crate::signals::Signals;
use crate::tty::decoder::Key;
use display::Display;
use input::{KeyRoute, Keyboard, KeyboardEvent};
use panel::Panel;
use raw::RawTerminal;
use yes_or_no::{CHOICES, KeyOutcome, YesOrNo};

const HANGUP: Kind = Kind::Signal(libc::SIGHUP as u8);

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
    pub fn of(has_terminal: bool, is_claude: bool) -> Self {
        if has_terminal {
            Self::Terminal
        } else if is_claude && stdin().is_terminal() {
            // Claude reads no prompt from a terminal, but would wait for one from the pipe between.
            Self::Nothing
        } else {
            Self::Pipe
        }
    }
}

struct Client<'a> {
    stream: Stream,
    packets: BoxStream<'static, std::io::Result<Packet<SessionEvent>>>,
    observer: &'a dyn Observer,
    /// Only a session's own command on a terminal has them.
    terms: Option<AttachInfo>,
    /// The session is between two containers, and this terminal waits for the next.
    is_reopening: bool,
}

/// Follows a session from its first notice to its receipt, and gives the command's exit code, or
/// 0 if the session goes on detached. `None` if the supervisor went without a word.
pub async fn attend(
    home: &Home,
    stream: Stream,
    input: InputKind,
    observer: &dyn Observer,
    signals: &mut Signals,
) -> Result<Option<u8>> {
    let packets = packets(stream.clone(), TRUSTED_LIMIT);
    let mut client = Client { packets, stream, observer, terms: None, is_reopening: false };
    let outcome = signals.unless_interrupted(client.run(home, input)).await;
    observer.release();
    // A write to a terminal that has gone can fail before its signal comes.
    let hung_up = outcome.as_ref().is_err_and(|error| error.kind == HANGUP || !is_interactive());
    if !(hung_up && client.terms.as_ref().is_some_and(|terms| terms.survives_hangup)) {
        client.stream.send_control(&ClientControl::End);
        // After a second signal the supervisor finishes alone, and the next command shows the receipt.
        signals.unless_interrupted(client.finish()).await.ok();
    }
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
                // The terminal is raw meanwhile.
                Packet::Message(SessionEvent::SetupOutput(text)) if self.is_reopening => {
                    self.observer.output(&text.replace('\n', "\r\n"));
                }
                Packet::Message(SessionEvent::SetupOutput(text)) => self.observer.output(&text),
                Packet::Message(SessionEvent::Terms(terms)) => self.terms = Some(terms),
                other => return Some(other),
            }
        }
    }

    async fn run(&mut self, home: &Home, kind: InputKind) -> Result<Option<u8>> {
        let (mut resized, mut continued) =
            (signal(SignalKind::window_change())?, signal(SignalKind::from_raw(libc::SIGCONT))?);
        let mut display = Display { writer: OutputWriter::new(home), terminal: None };
        let (mut input, mut pausing) = (None::<Keyboard>, false);
        loop {
            let is_raw = display.terminal.is_some();
            let typed = async {
                let Some(input) = &mut input else { return pending().await };
                input.next().await
            };
            let packet = tokio::select! {
                packet = self.next() => packet,
                typed = typed, if is_raw && !pausing => {
                    match typed {
                        Some(KeyboardEvent::Key(Key::Control('c'))) if self.is_reopening => {
                            return Err(Error::new("interrupted").kind(Kind::Signal(libc::SIGINT as u8)));
                        }
                        Some(_) if self.is_reopening => continue,
                        Some(KeyboardEvent::OpenPanel) => self.stream.send_control(&ClientControl::Pause),
                        Some(_) => continue,
                        None => return Err(Error::new("the terminal has gone").kind(HANGUP)),
                    }
                    pausing = true;
                    continue;
                }
                _ = resized.recv(), if is_raw => {
                    self.resize();
                    continue;
                }
                // The user's shell took the terminal back while this process was stopped.
                _ = continued.recv(), if is_raw => {
                    display.terminal.as_ref().map(RawTerminal::make_raw);
                    self.resize();
                    continue;
                }
            };

            let packet = match (packet, &mut input) {
                (Some(Packet::Message(SessionEvent::Paused(picture))), Some(input)) => {
                    pausing = false;
                    input.route(KeyRoute::Client);
                    self.open_panel(&picture, &mut display, input).await?
                }
                (Some(Packet::Message(SessionEvent::WorkRemains)), Some(input)) => {
                    self.ask_to_keep(&mut display, input).await?
                }
                (packet, _) => packet,
            };
            if let (Some(input), Some(terms)) = (&input, &self.terms) {
                input.set_panel_key(terms.panel_key);
            }
            let event = match packet {
                Some(Packet::Output(output)) => {
                    display.show(output).await?;
                    continue;
                }
                Some(Packet::Message(event)) => Some(event),
                None => None,
            };
            display.writer.flush().await?;
            match event {
                Some(SessionEvent::Reopening(line)) => {
                    // What the terminal shows goes into its scrollback.
                    let clear = "\n".repeat(raw::size().rows.into());
                    display
                        .reset(&format!("\x1b[r\x1b[999H{clear}\x1b[H\x1b[Jclause: {line}\r\n"))
                        .await?;
                    display.writer.flush().await?;
                    // Keys that waited would reach a command that the user has not seen.
                    if let Some(input) = &input {
                        input.route(KeyRoute::Client);
                        input.set_panel_key(None);
                    }
                    (self.is_reopening, pausing) = (is_raw, false);
                }
                Some(SessionEvent::Started) if input.is_some() => {
                    input.as_ref().inspect(|input| input.route(KeyRoute::Command));
                    self.is_reopening = false;
                    self.resize();
                }
                Some(SessionEvent::Started) => {
                    if kind == InputKind::Terminal {
                        self.observer.hold();
                        display.terminal = Some(RawTerminal::enter()?);
                        self.resize();
                    }
                    let panel_key = self.terms.as_ref().and_then(|terms| terms.panel_key);
                    input = Some(Keyboard::start(self.stream.clone(), kind, panel_key));
                }
                Some(SessionEvent::Stopped) => {
                    // Only the user's own key may stop this process; anything else just resumes.
                    if let Some(terminal) = &mut display.terminal
                        && input.as_ref().is_some_and(Keyboard::take_stop_key)
                    {
                        terminal.suspend()?;
                        self.resize();
                    }
                    self.stream.send_control(&ClientControl::Resume);
                }
                Some(SessionEvent::Detached(reason)) => {
                    self.part(reason, &mut display).await?;
                    return Ok(Some(if let DetachReason::Kept(code) = reason { code } else { 0 }));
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

    /// Gives the next packet, which may have cut the panel short.
    async fn open_panel(
        &mut self,
        picture: &str,
        display: &mut Display,
        input: &mut Keyboard,
    ) -> Result<Option<Packet<SessionEvent>>> {
        let (link, terms) = (self.stream.link().clone(), self.terms.clone());
        let terms = terms.ok_or_else(|| Error::new("this command has no panel"))?;
        let panel = Panel { link: &link, terms: &terms, display, input };
        let control = tokio::select! {
            control = panel.run(picture) => control?,
            packet = self.next() => return Ok(packet),
        };
        self.resize();
        self.stream.send_control(&control);
        Ok(self.next().await)
    }

    /// Gives the next packet. The keys come through the decoder, so that nothing which the
    /// container made the terminal send can answer.
    async fn ask_to_keep(
        &mut self,
        display: &mut Display,
        input: &mut Keyboard,
    ) -> Result<Option<Packet<SessionEvent>>> {
        let question = "Claude is still working in the background. Keep the session running?";
        display.reset(&format!("\x1b7\x1b[?6l\x1b[r\x1b8\r\n\x1b[J{question} {CHOICES}")).await?;
        let mut answer = YesOrNo::default();
        let (echo, control) = loop {
            input.route(KeyRoute::Client);
            let typed = tokio::select! {
                typed = input.next() => typed,
                packet = self.next() => return display.draw("\r\n".into()).await.map(|()| packet),
            };
            let outcome = match typed {
                Some(KeyboardEvent::Key(key)) => answer.press(key),
                Some(_) => continue,
                None => KeyOutcome::No,
            };
            match outcome {
                KeyOutcome::Echo(text) => display.draw(text).await?,
                KeyOutcome::Yes => break ("", ClientControl::Detach),
                KeyOutcome::No => break ("\r\n", ClientControl::End),
            }
        };
        self.stream.send_control(&control);
        display.draw(echo.into()).await?;
        Ok(self.next().await)
    }

    async fn part(&self, reason: DetachReason, display: &mut Display) -> Result<()> {
        let name = self.terms.as_ref().map_or("", |terms| &terms.name);
        display.reset("\r\n\x1b[J").await?;
        if reason == DetachReason::Launched {
            display.draw(format!("{name}\n")).await?;
        }
        display.writer.flush().await?;
        let what = match reason {
            DetachReason::Launched => "The session runs detached",
            DetachReason::Asked => "Detached",
            DetachReason::TakenOver => "Another terminal took the session over",
            DetachReason::Stalled => "Detached, because this terminal stopped taking output",
            DetachReason::Kept(_) => "The session runs on until Claude's background work is over",
        };
        self.observer.notice(&format!("{what}. `clause attach {name}` goes to it."));
        Ok(())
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
