//! A command on a terminal: its output on the way to the viewer and to the screen's model.

use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use tokio::io::AsyncWriteExt;
use tokio_util::task::AbortOnDropHandle;

use super::attaching::{AttachEvent, AttachState, Drawn};
use super::banner::Banner;
use super::requests::Typing;
use super::watcher::Watcher;
use crate::claude::last_words;
use crate::control::{ClientControl, DetachReason};
use crate::error::Result;
use crate::protocol::Stream;
use crate::protocol::process::{ProcessControl, Size};
use crate::session::viewer::{QueuePlace, Viewer};
use crate::text;
use crate::tty::decoder::as_paste;
use crate::tty::screen::ScreenModel;

/// Output that the model has yet to read, while a terminal shows it.
const MAX_UNREAD: usize = 128 << 10;
/// Output that waits while the panel is open. Past this, the screen is repainted instead.
const MAX_HELD: usize = 1 << 20;

/// Claude takes an Enter that comes with a paste for part of it.
const AFTER_PASTE: Duration = Duration::from_millis(500);
/// Two that come together are one other key.
const BETWEEN_ESCAPES: Duration = Duration::from_millis(250);

pub struct ShownCommand {
    pub state: AttachState,
    pub process: Stream,
    pub model: ScreenModel,
    pub banner: Banner,
    /// The task that passes the viewer's keys on.
    pub feeding: Option<AbortOnDropHandle<()>>,
    /// How the command ended. The panel may have a shell open, so the end waits for it to close.
    pub ended: Option<Result<u8>>,
}

impl ShownCommand {
    /// Takes a message from the viewer, or `None` if the viewer has gone.
    pub async fn obey(&mut self, control: Option<ClientControl>) -> Option<AttachEvent> {
        let Some(control) = control else { return Some(AttachEvent::HungUp) };
        match control {
            ClientControl::End => Some(AttachEvent::EndAsked),
            ClientControl::Detach => Some(AttachEvent::Left(DetachReason::Asked)),
            ClientControl::Pause => Some(AttachEvent::PanelOpened),
            ClientControl::Continue { repaint } => Some(AttachEvent::PanelClosed { repaint }),
            ClientControl::Resize(size) => self.resize(size).await,
            ClientControl::Resume => {
                self.process.send_control(&ProcessControl::Resume);
                None
            }
            ClientControl::ReceiptShown => None,
        }
    }

    pub async fn pass(
        &mut self,
        output: Bytes,
        viewer: Option<&Viewer>,
        place: QueuePlace,
    ) -> Option<AttachEvent> {
        self.model.set_aside(&output);
        let Some(viewer) = viewer else {
            let answers = self.model.catch_up().await;
            // A command that does not read its input goes without.
            self.process.write_all(answers.as_bytes()).now_or_never();
            return None;
        };
        if self.state.is_in_panel() {
            if self.model.unread().len() <= MAX_HELD {
                return None;
            }
            self.model.catch_up().await;
            return Some(AttachEvent::OutputLost);
        }
        let uncover = self.banner.take_off();
        if uncover.is_empty() && !self.banner.is_needed() {
            viewer.draw(output, place);
            if self.model.unread().len() > MAX_UNREAD {
                self.model.read_in_background().await;
            }
        } else {
            self.draw_with_banner([uncover.as_bytes(), &output].concat(), viewer, place).await;
        }
        None
    }

    pub fn type_for_user(&self, typing: Typing) {
        let (first, pause, last) = match typing {
            Typing::Line(line) => (as_paste(&text::printable(&line)), AFTER_PASTE, b"\r"),
            Typing::SaveDraft => (b"\x1b".into(), BETWEEN_ESCAPES, b"\x1b"),
        };
        let mut process = self.process.clone();
        tokio::spawn(async move {
            process.write_all(&first).await?;
            tokio::time::sleep(pause).await;
            process.write_all(last).await
        });
    }

    pub async fn show_screen_to(&mut self, watcher: &Watcher) {
        if !watcher.needs_screen() {
            watcher.see_screen(Vec::new());
        } else if !self.state.is_in_panel() {
            self.model.catch_up().await;
            watcher.see_screen(self.model.last_lines(self.model.size().rows.into()));
        }
    }

    /// Takes Claude's own command to resume off the terminal. Pasted on the host, it would skip
    /// permissions with no container around it.
    pub async fn erase_command_to_resume(&mut self, viewer: &Viewer) {
        self.model.catch_up().await;
        if self.model.last_lines(2).first().is_some_and(|line| line == last_words::INTRODUCTION)
            && let Some(erasure) = self.model.erase_from(last_words::INTRODUCTION)
        {
            viewer.draw(erasure, None);
        }
    }

    pub async fn resize(&mut self, size: Size) -> Option<AttachEvent> {
        let mut loses_output = false;
        if size != self.model.size() {
            loses_output = !self.model.unread().is_empty();
            self.model.resize(size).await;
        }
        self.process.send_control(&ProcessControl::Resize(size));
        loses_output.then_some(AttachEvent::OutputLost)
    }

    /// Draws the whole screen if it is to `repaint`, and else only the output that has waited.
    pub async fn redraw(&mut self, viewer: &Viewer, repaint: bool) {
        self.model.take_back().await;
        let mut bytes = Vec::new();
        if repaint && self.model.on_main_screen() {
            // What the terminal shows goes into its scrollback, instead of being painted over.
            bytes.resize(self.model.size().rows.into(), b'\n');
        }
        bytes.extend(self.model.redraw(repaint));
        self.draw_with_banner(bytes, viewer, None).await;
    }

    async fn draw_with_banner(&mut self, mut bytes: Vec<u8>, viewer: &Viewer, place: QueuePlace) {
        self.model.catch_up().await;
        let is_exact = self.state == AttachState::Attached(Drawn::FromModel);
        let banner = self.banner.put_on(&self.model, is_exact);
        bytes.extend(self.model.outside_link(banner).bytes());
        viewer.draw(bytes, place);
    }
}
