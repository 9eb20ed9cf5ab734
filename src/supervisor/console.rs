//! Runs a session's own command, and carries out what `attaching` decides for its terminals.

use std::future::pending;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::future::OptionFuture;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;
use tokio::time::sleep_until;
use tokio_util::task::AbortOnDropHandle;

use super::attaching::{AttachEffect, AttachEvent, AttachState, DetachPolicy, Drawn};
use super::banner::Banner;
use super::claude_terminal::ClaudeTerminal;
use super::requests::{AttachRequest, SessionControl, Typing};
use super::shown::ShownCommand;
use crate::claude::last_words::LastWords;
use crate::control::connection::packets;
use crate::control::{AttachInfo, Attachment, ClientControl, DetachReason, SessionEvent};
use crate::error::{Error, Result};
use crate::observer::Observer;
use crate::protocol::packet::{Packet, UNTRUSTED_LIMIT};
use crate::protocol::process::{Command, ProcessControl, ProcessEvent, Size};
use crate::session::Session;
use crate::session::foreground::{self, TypedKeys};
use crate::session::notices::NoticeRelay;
use crate::session::viewer::{QueuePlace, Viewer, hung_up};
use crate::tty::decoder;
use crate::tty::screen::ScreenModel;

const LAST_LINES: usize = 10;
/// A connection can hang for hours before its terminal closes, and Claude would wait with it.
const STALL_LIMIT: Duration = Duration::from_secs(15);

/// A screen that is the same at two looks counts as still.
const BETWEEN_LOOKS: Duration = Duration::from_secs(1);

pub struct Console {
    /// What the user calls the session.
    pub name: String,
    pub panel_key: Option<char>,
    /// A shell has its own use for the key, so there it opens the panel only while a host waits.
    pub key_is_for_questions: bool,
    pub policy: DetachPolicy,
    pub viewer: Option<Viewer>,
    /// It is there if the session's own command is Claude, on a terminal.
    pub claude: Option<Arc<ClaudeTerminal>>,
    pub relay: Arc<NoticeRelay>,
    pub session: Arc<SessionControl>,
    pub attach_requests: mpsc::UnboundedReceiver<AttachRequest>,
    pub to_type: mpsc::Receiver<Typing>,
    /// What the command left on its screen, if nobody saw it end.
    pub last_lines: Vec<String>,
    /// Lines for the banner.
    pub fresh_news: mpsc::Receiver<String>,
    pub last_words: LastWords,
    /// Of the last command's terminal.
    pub size: Size,
}

enum ConsoleEvent {
    Control(Option<ClientControl>),
    Attach(AttachRequest),
    Process(Option<Packet<ProcessEvent>>, QueuePlace),
    /// What the banner says may have changed.
    Banner(QueuePlace),
    Notices(QueuePlace),
    News(String, QueuePlace),
    Stalled,
    Type(Typing),
    Look,
}

impl Console {
    /// Takes the session as it is in its next container.
    pub fn follow_on(&mut self, session: &Session) -> Result<()> {
        let SessionControl { activity, announcer, orders, .. } = &*self.session;
        let seen = activity.seen().clone();
        self.session = SessionControl::install(
            session,
            seen,
            announcer.clone(),
            orders.clone(),
            self.relay.clone(),
        )?;
        if self.claude.is_some() {
            self.claude = Some(ClaudeTerminal::new(self.session.clone()).into());
        }
        self.last_lines.clear();
        Ok(())
    }

    /// For while no command runs. It ends if the session has to end with its terminal.
    pub async fn left(&self) -> Error {
        if let Some(viewer) = &self.viewer {
            loop {
                match viewer.stream.next_control().await {
                    None if self.policy.survives_hangup() => break,
                    None | Some(ClientControl::End) => return hung_up(),
                    Some(_) => {}
                }
            }
        }
        pending().await
    }

    /// Gives the command's exit code.
    pub async fn run(&mut self, command: Command, starts_detached: bool) -> Result<u8> {
        let SessionControl { guest, gateway, .. } = &*self.session;
        match (command.terminal, &self.viewer) {
            (None, Some(viewer)) => foreground::run(guest, gateway, command, viewer, |_| {}).await,
            _ => self.show(command, starts_detached).await,
        }
    }

    /// This takes the place of Claude's own command to resume, which would run on the host.
    pub fn say_how_to_resume(&mut self) {
        let mut words = self.last_words.take_resume();
        // A Claude that is stopped says nothing itself.
        if self.claude.is_some()
            && self.session.guest.stopping.is_cancelled()
            && words.is_none()
            && self.session.watcher.attachment() == Attachment::Ending
        {
            let latest = self.session.activity.seen().latest;
            let saved = latest.filter(|id| self.session.has_saved(*id));
            words = saved.map(|id| vec!["--resume".into(), id.to_string()]);
        }
        if let Some(words) = words {
            self.relay.notice(&self.session.plan.how_to_resume(&words));
        }
    }

    pub(super) async fn show(&mut self, command: Command, starts_detached: bool) -> Result<u8> {
        let mut hosts = self.session.gateway.questions().start_asking();
        hosts.mark_changed();
        let mut docker = self.session.gateway.docker().watch();
        let mut offers = self.panel_key.map(|_| self.session.gateway.offers().watch());
        let mut notices = self.relay.watch();
        notices.mark_changed();
        let mut shown = ShownCommand {
            state: AttachState::Attached(Drawn::FromOutput),
            model: ScreenModel::new(command.terminal.unwrap_or(Size::USUAL)),
            process: self.session.guest.run(command).await?,
            banner: Banner::default(),
            feeding: None,
            ended: None,
        };
        tracing::debug!("the command has started");
        if starts_detached {
            let launched = AttachEvent::Left(DetachReason::Launched);
            if let ControlFlow::Break(outcome) = self.step(&mut shown, launched, None).await {
                return outcome;
            }
        } else if self.viewer.is_some() {
            self.greet(&mut shown);
        } else {
            shown.state = AttachState::Detached;
            self.session.watcher.report(Attachment::Detached);
        }
        let mut looks = tokio::time::interval(BETWEEN_LOOKS);
        looks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let mut packets = packets(shown.process.clone(), UNTRUSTED_LIMIT);
        loop {
            self.size = shown.model.size();
            let banner_ends = shown.banner.next_change();
            if !shown.state.is_in_panel()
                && let Some(outcome) = shown.ended.take()
            {
                self.finish(shown).await;
                return outcome;
            }
            let (viewer, may_detach) = (self.viewer.as_ref(), self.policy.survives_hangup());
            let control = async {
                let Some(viewer) = viewer else { return pending().await };
                viewer.stream.next_control().await
            };
            let news = async {
                let place = match viewer {
                    Some(viewer) => tokio::select! {
                        biased;
                        place = viewer.place() => place,
                        () = tokio::time::sleep(STALL_LIMIT), if may_detach => return ConsoleEvent::Stalled,
                    },
                    None => None,
                };
                tokio::select! {
                    packet = packets.next() => ConsoleEvent::Process(packet.and_then(Result::ok), place),
                    Ok(()) = hosts.changed() => ConsoleEvent::Banner(place),
                    Ok(()) = docker.changed() => ConsoleEvent::Banner(place),
                    Some(Ok(())) = OptionFuture::from(offers.as_mut().map(|it| it.changed())) => ConsoleEvent::Banner(place),
                    Some(line) = self.fresh_news.recv() => ConsoleEvent::News(line, place),
                    Ok(()) = notices.changed() => ConsoleEvent::Notices(place),
                    Some(()) = OptionFuture::from(banner_ends.map(sleep_until)) => ConsoleEvent::Banner(place),
                    _ = looks.tick() => ConsoleEvent::Look,
                }
            };
            let is_running = shown.ended.is_none();
            let event = tokio::select! {
                biased;
                control = control => ConsoleEvent::Control(control),
                Some(request) = self.attach_requests.recv(), if is_running => ConsoleEvent::Attach(request),
                Some(typing) = self.to_type.recv(), if is_running => ConsoleEvent::Type(typing),
                news = news, if is_running => news,
            };
            let (event, arriving) = match event {
                ConsoleEvent::Attach(request) => (Some(AttachEvent::Arrived), Some(request)),
                ConsoleEvent::Stalled => (Some(AttachEvent::Left(DetachReason::Stalled)), None),
                ConsoleEvent::Control(control) => (shown.obey(control).await, None),
                ConsoleEvent::Process(packet, place) => {
                    (self.follow(&mut shown, packet, place).await, None)
                }
                ConsoleEvent::News(line, place) => {
                    shown.banner.tell(&line);
                    (shown.pass(Bytes::new(), self.viewer.as_ref(), place).await, None)
                }
                ConsoleEvent::Notices(place) => {
                    self.mention_notices(&mut shown);
                    (shown.pass(Bytes::new(), self.viewer.as_ref(), place).await, None)
                }
                ConsoleEvent::Type(typing) => {
                    shown.type_for_user(typing);
                    continue;
                }
                ConsoleEvent::Look => {
                    shown.show_screen_to(&self.session.watcher).await;
                    continue;
                }
                ConsoleEvent::Banner(place) => {
                    let was_asking = shown.banner.is_asking();
                    shown.banner.update(&self.session, self.panel_key);
                    if was_asking != shown.banner.is_asking()
                        && let Some(viewer) = &self.viewer
                    {
                        viewer.tell(self.attach_info(!was_asking));
                    }
                    (shown.pass(Bytes::new(), self.viewer.as_ref(), place).await, None)
                }
            };
            if let Some(event) = event
                && let ControlFlow::Break(outcome) = self.step(&mut shown, event, arriving).await
            {
                return outcome;
            }
        }
    }

    /// `arriving` goes with [`AttachEvent::Arrived`]. It breaks if the command is to end.
    async fn step(
        &mut self,
        shown: &mut ShownCommand,
        event: AttachEvent,
        mut arriving: Option<AttachRequest>,
    ) -> ControlFlow<Result<u8>> {
        let effects;
        (shown.state, effects) = shown.state.step(event, self.policy);
        for effect in effects {
            match (effect, &self.viewer) {
                (AttachEffect::EndSession, _) => return ControlFlow::Break(Err(hung_up())),
                (AttachEffect::EndView, _) => {
                    return ControlFlow::Break(shown.ended.take().unwrap_or(Ok(0)));
                }
                (AttachEffect::Dismiss(reason), _) => {
                    self.dismiss(reason);
                    if shown.feeding.take().is_some() {
                        // The terminal may have gone while the command was stopped.
                        shown.process.send_control(&ProcessControl::Resume);
                    }
                    shown.model.catch_up().await;
                }
                (AttachEffect::Welcome, _) => {
                    let Some(AttachRequest { stream, size }) = arriving.take() else { continue };
                    self.viewer = Some(Viewer::new(stream));
                    self.greet(shown);
                    shown.banner.take_off();
                    self.mention_notices(shown);
                    shown.model.catch_up().await;
                    shown.resize(size).await;
                    shown.process.send_control(&ProcessControl::Resume);
                }
                (AttachEffect::ShowPanel, Some(viewer)) => {
                    viewer.draw(shown.banner.take_off(), None);
                    shown.model.catch_up().await;
                    viewer.tell(SessionEvent::Paused(shown.model.picture_without_links()));
                }
                (AttachEffect::Replay, Some(viewer)) => shown.redraw(viewer, false).await,
                (AttachEffect::Repaint, Some(viewer)) => shown.redraw(viewer, true).await,
                (AttachEffect::ShowPanel | AttachEffect::Replay | AttachEffect::Repaint, None) => {}
            }
        }
        ControlFlow::Continue(())
    }

    /// Takes the command's next packet, or `None` if its stream has ended.
    async fn follow(
        &mut self,
        shown: &mut ShownCommand,
        packet: Option<Packet<ProcessEvent>>,
        place: QueuePlace,
    ) -> Option<AttachEvent> {
        match packet {
            Some(Packet::Output(output)) => {
                self.last_words.add(output.bytes());
                return shown.pass(output.bytes().clone(), self.viewer.as_ref(), place).await;
            }
            Some(Packet::Message(ProcessEvent::Stopped)) => match (&self.viewer, shown.state) {
                (Some(viewer), AttachState::Attached(_)) => {
                    viewer.send(Packet::Message(SessionEvent::Stopped), place);
                }
                _ => shown.process.send_control(&ProcessControl::Resume),
            },
            Some(Packet::Message(ProcessEvent::Exited(code))) => shown.ended = Some(Ok(code)),
            None => shown.ended = Some(self.session.guest.exit_without_code()),
        }
        if shown.ended.is_some() {
            self.session.watcher.report(Attachment::Ending);
        }
        None
    }

    async fn finish(&mut self, mut shown: ShownCommand) {
        if let Some(viewer) = self.viewer.as_ref().filter(|_| self.claude.is_some()) {
            shown.erase_command_to_resume(viewer).await;
        }
        match &self.viewer {
            Some(viewer) if self.claude.is_some() && self.session.guest.stopping.is_cancelled() => {
                // A Claude that is stopped leaves the cursor in the middle of its prompt.
                viewer.draw(shown.banner.take_off() + "\r\n\x1b[J", None);
            }
            Some(viewer) => viewer.draw(shown.banner.take_off(), None),
            None if self.session.guest.stopping.is_cancelled() => {}
            None => {
                shown.model.catch_up().await;
                self.last_lines = shown.model.last_lines(LAST_LINES);
            }
        }
    }

    /// A shell covers no notices, and has no panel for them.
    fn mention_notices(&self, shown: &mut ShownCommand) {
        if let Some(key) = self.panel_key.filter(|_| !self.key_is_for_questions) {
            shown.banner.mention_notices(&self.relay.unread(), key);
        }
    }

    fn attach_info(&self, is_asking: bool) -> SessionEvent {
        let (name, survives_hangup) = (self.name.clone(), self.policy.survives_hangup());
        let is_taken = !self.key_is_for_questions || is_asking;
        let panel_key = if is_taken { self.panel_key } else { None };
        SessionEvent::Terms(AttachInfo { name, panel_key, survives_hangup })
    }

    fn greet(&self, shown: &mut ShownCommand) {
        let Some(viewer) = &self.viewer else { return };
        self.session.watcher.report(Attachment::Attached);
        viewer.tell(self.attach_info(shown.banner.is_asking()));
        viewer.tell(SessionEvent::Started);
        self.relay.point_at(Some(viewer));
        let mut keys = TypedKeys::new(viewer.stream.clone(), self.session.gateway.clone());
        let (mut process, claude) = (shown.process.clone(), self.claude.clone());
        let watcher = self.session.watcher.clone();
        shown.feeding = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            while let Some(pieces) = keys.next().await {
                watcher.see_input(&pieces);
                let bytes = match &claude {
                    Some(claude) => claude.typed(pieces).await,
                    None => decoder::joined(&pieces),
                };
                // A write fails only once the command has ended, which its packets report.
                process.write_all(&bytes).await.ok();
            }
        })));
    }

    /// Goes on without the viewer. It does not wait for one that has stalled.
    pub(super) fn dismiss(&mut self, reason: Option<DetachReason>) {
        if self.viewer.is_some() && reason.is_some() {
            self.say_how_to_resume();
        }
        self.session.watcher.report(Attachment::Detached);
        self.relay.point_at(None);
        if let (Some(viewer), Some(reason)) = (self.viewer.take(), reason) {
            viewer.tell(self.attach_info(false));
            viewer.tell(SessionEvent::Detached(reason));
        }
    }
}
