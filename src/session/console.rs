//! A session's own command, and the terminals that come and go while it runs.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::banner::Banner;
use super::claude_terminal::ClaudeTerminal;
use super::guest::Guest;
use super::model::ScreenModel;
use super::steering::{AttachRequest, SessionControl};
use super::supervisor::DetachOptions;
use super::viewer::{NoticeRelay, QueuePlace, Viewer, hung_up};
use super::{foreground, packets};
use crate::error::Result;
use crate::gateway::Gateway;
use crate::observer::Observer;
use crate::protocol::Stream;
use crate::protocol::client::{AttachInfo, Attachment, ClientControl, DetachReason, SessionEvent};
use crate::protocol::packet::{Packet, UNTRUSTED_LIMIT};
use crate::protocol::process::{Command, ProcessControl, ProcessEvent, Size};

/// Output that the model has yet to read, while a terminal shows it.
const MAX_UNREAD: usize = 128 << 10;
/// Output that waits while the panel is open. Past this, the screen is repainted instead.
const MAX_HELD: usize = 1 << 20;
const LAST_LINES: usize = 10;
/// A connection can hang for hours before its terminal closes, and Claude would wait with it.
const STALL_LIMIT: Duration = Duration::from_secs(15);

pub struct Console {
    pub viewer: Option<Viewer>,
    pub terms: AttachInfo,
    /// Nobody could come back to a session that `clause ps` does not list.
    pub is_listed: bool,
    /// Its own command has ended, and it lives on for Claude's background work.
    pub is_kept: bool,
    pub claude: Option<Arc<ClaudeTerminal>>,
    pub guest: Guest,
    pub gateway: Gateway,
    pub relay: Arc<NoticeRelay>,
    pub steering: Arc<SessionControl>,
    pub arrivals: mpsc::UnboundedReceiver<AttachRequest>,
    /// What the command left on its screen, if nobody saw it end.
    pub last_lines: Vec<String>,
}

/// A command on a terminal, and how much of it the viewer has seen.
struct Shown {
    process: Stream,
    model: ScreenModel,
    banner: Banner,
    /// The viewer has the panel open.
    paused: bool,
    /// The viewer has missed output that can no longer be replayed.
    behind: bool,
    /// The viewer's screen was painted from the model.
    exact: bool,
    feeding: Option<AbortOnDropHandle<()>>,
}

enum ConsoleEvent {
    Control(Option<ClientControl>),
    Arrival(AttachRequest),
    Process(Option<Packet<ProcessEvent>>, QueuePlace),
    Hosts(QueuePlace),
    Stalled,
}

impl Console {
    /// Gives the command's exit code.
    pub async fn run(&mut self, command: Command, manner: DetachOptions) -> Result<u8> {
        let outcome = match (command.terminal, &self.viewer) {
            (None, Some(viewer)) => {
                foreground::run(&self.guest, &self.gateway, command.clone(), viewer).await
            }
            _ => self.show(command.clone(), manner.detached).await,
        };
        let farewell = self.claude.as_ref().and_then(|claude| claude.farewell());
        farewell.inspect(|line| self.relay.notice(line));
        self.outlive(command, outcome?, manner.background).await
    }

    pub(super) async fn show(&mut self, command: Command, detached: bool) -> Result<u8> {
        let model = ScreenModel::new(command.terminal.unwrap_or(Size::USUAL));
        let questions = self.gateway.questions();
        let mut hosts = questions.start_asking();
        hosts.mark_changed();
        let mut shown = Shown::new(self.guest.run(command).await?, model);
        tracing::debug!("the command has started");
        match detached {
            true => self.part(Some(DetachReason::Launched)),
            false => self.greet(&mut shown),
        }
        let mut packets = packets(shown.process.clone(), UNTRUSTED_LIMIT);
        let mut ended = None;
        loop {
            // The panel may have a shell open, so the end waits for it.
            if let Some(outcome) = ended.take_if(|_| !shown.paused || self.viewer.is_none()) {
                return self.finish(shown, outcome).await;
            }
            // In a kept session the command only shows the work, which needs no showing now.
            if self.is_kept && self.viewer.is_none() {
                return Ok(0);
            }
            let (viewer, may_detach) = (self.viewer.as_ref(), self.terms.survives_hangup);
            let control = async {
                let Some(viewer) = viewer else { return pending().await };
                viewer.stream.next_control().await
            };
            let news = async {
                let room = match viewer {
                    Some(viewer) => tokio::select! {
                        biased;
                        room = viewer.room() => room,
                        () = tokio::time::sleep(STALL_LIMIT), if may_detach => return ConsoleEvent::Stalled,
                    },
                    None => None,
                };
                tokio::select! {
                    packet = packets.next() => ConsoleEvent::Process(packet.and_then(Result::ok), room),
                    Ok(()) = hosts.changed() => ConsoleEvent::Hosts(room),
                }
            };
            let event = tokio::select! {
                biased;
                control = control => ConsoleEvent::Control(control),
                Some(arrival) = self.arrivals.recv(), if ended.is_none() => ConsoleEvent::Arrival(arrival),
                news = news, if ended.is_none() => news,
            };
            match event {
                ConsoleEvent::Control(None) if self.terms.survives_hangup => self.part(None),
                ConsoleEvent::Control(None | Some(ClientControl::End)) => return Err(hung_up()),
                ConsoleEvent::Control(Some(ClientControl::Detach)) => {
                    self.part(Some(DetachReason::Asked))
                }
                ConsoleEvent::Control(Some(control)) => {
                    if let Some(viewer) = &self.viewer {
                        shown.obey(control, viewer).await;
                    }
                }
                ConsoleEvent::Arrival((stream, size)) => {
                    self.part(Some(DetachReason::TakenOver));
                    self.viewer = Some(Viewer::new(stream));
                    self.greet(&mut shown);
                    if let Some(viewer) = &self.viewer {
                        shown.join(viewer, size).await;
                    }
                }
                ConsoleEvent::Stalled => self.part(Some(DetachReason::Stalled)),
                ConsoleEvent::Hosts(room) => {
                    shown.banner.update(
                        questions.list(),
                        self.terms.panel_key,
                        &self.steering.setup,
                    );
                    shown.pass(Default::default(), self.viewer.as_ref(), room).await;
                }
                ConsoleEvent::Process(Some(Packet::Output(output)), room) => {
                    self.claude.as_ref().inspect(|claude| claude.shown(output.bytes()));
                    shown.pass(output.bytes().clone(), self.viewer.as_ref(), room).await;
                }
                ConsoleEvent::Process(Some(Packet::Message(ProcessEvent::Stopped)), room) => {
                    match self.viewer.as_ref().filter(|_| !shown.paused) {
                        Some(viewer) => viewer.send(Packet::Message(SessionEvent::Stopped), room),
                        None => shown.process.send_control(&ProcessControl::Resume),
                    }
                }
                ConsoleEvent::Process(last, _) => {
                    self.steering.set_attachment(Attachment::Ending);
                    ended = Some(match last {
                        Some(Packet::Message(ProcessEvent::Exited(code))) => Ok(code),
                        _ => self.guest.exit_without_code(),
                    });
                }
            }
            if self.viewer.is_none() && shown.feeding.take().is_some() {
                // The terminal may have gone while the command was stopped.
                shown.process.send_control(&ProcessControl::Resume);
                shown.model.catch_up().await;
            }
        }
    }

    async fn finish(&mut self, mut shown: Shown, outcome: Result<u8>) -> Result<u8> {
        match &self.viewer {
            Some(viewer) => viewer.draw(shown.banner.take_off(), None),
            None if self.guest.stopping.is_cancelled() => {}
            None => {
                shown.model.catch_up().await;
                self.last_lines = shown.model.last_lines(LAST_LINES);
            }
        }
        outcome
    }

    fn greet(&self, shown: &mut Shown) {
        let Some(viewer) = &self.viewer else { return };
        self.steering.set_attachment(Attachment::Attached);
        viewer.tell(SessionEvent::Terms(self.terms.clone()));
        viewer.tell(SessionEvent::Started);
        self.relay.point_at(Some(viewer));
        let (typed, gateway) = (viewer.stream.clone(), Some(self.gateway.clone()));
        let feeding = tokio::spawn(foreground::feed(
            typed,
            shown.process.clone(),
            gateway,
            self.claude.clone(),
        ));
        shown.feeding = Some(AbortOnDropHandle::new(feeding));
    }

    /// Goes on without the viewer. It does not wait for one that has stalled.
    pub(super) fn part(&mut self, reason: Option<DetachReason>) {
        self.steering.set_attachment(Attachment::Detached);
        self.relay.point_at(None);
        if let Some((viewer, reason)) = self.viewer.take().zip(reason) {
            viewer.tell(SessionEvent::Terms(self.terms.clone()));
            viewer.tell(SessionEvent::Detached(reason));
        }
    }
}

impl Shown {
    fn new(process: Stream, model: ScreenModel) -> Self {
        let (banner, feeding) = (Banner::default(), None);
        Self { process, model, banner, feeding, paused: false, behind: false, exact: false }
    }

    async fn pass(&mut self, output: bytes::Bytes, viewer: Option<&Viewer>, room: QueuePlace) {
        self.model.set_aside(&output);
        let Some(viewer) = viewer else {
            let answers = self.model.catch_up().await;
            // A command that does not read its input goes without.
            self.process.write_all(answers.as_bytes()).now_or_never();
            return;
        };
        if self.paused {
            if self.model.unread().len() > MAX_HELD {
                self.model.catch_up().await;
                self.behind = true;
            }
            return;
        }
        let uncover = self.banner.take_off();
        if uncover.is_empty() && !self.banner.is_needed() {
            viewer.draw(output, room);
            if self.model.unread().len() > MAX_UNREAD {
                self.model.catch_up().await;
            }
        } else {
            self.draw_with_banner([uncover.as_bytes(), &output].concat(), viewer, room).await;
        }
    }

    async fn draw_with_banner(&mut self, mut bytes: Vec<u8>, viewer: &Viewer, room: QueuePlace) {
        self.model.catch_up().await;
        bytes.extend(self.banner.put_on(&self.model, self.exact).bytes());
        viewer.draw(bytes, room);
    }

    async fn resize(&mut self, size: Size) {
        if size != self.model.size() {
            self.behind |= self.paused && !self.model.unread().is_empty();
            self.model.resize(size).await;
        }
        self.process.send_control(&ProcessControl::Resize(size));
    }

    /// Draws the screen on a terminal that has not seen it.
    async fn join(&mut self, viewer: &Viewer, size: Size) {
        self.banner.take_off();
        self.model.catch_up().await;
        self.resize(size).await;
        self.process.send_control(&ProcessControl::Resume);
        self.obey(ClientControl::Continue { repaint: true }, viewer).await;
    }

    async fn obey(&mut self, control: ClientControl, viewer: &Viewer) {
        match control {
            ClientControl::Resize(size) => self.resize(size).await,
            ClientControl::Resume => self.process.send_control(&ProcessControl::Resume),
            ClientControl::Pause => {
                viewer.draw(self.banner.take_off(), None);
                self.model.catch_up().await;
                self.paused = true;
                viewer.tell(SessionEvent::Paused(self.model.picture()));
            }
            ClientControl::Continue { repaint } => {
                let repaint = std::mem::take(&mut self.behind) || repaint;
                (self.paused, self.exact) = (false, self.exact || repaint);
                // What the terminal shows goes into its scrollback, instead of being painted over.
                let scroll = repaint && self.model.on_main_screen();
                let mut bytes = vec![b'\n'; if scroll { self.model.size().rows.into() } else { 0 }];
                bytes.extend(self.model.redraw(repaint));
                self.draw_with_banner(bytes, viewer, None).await;
            }
            _ => {}
        }
    }
}
