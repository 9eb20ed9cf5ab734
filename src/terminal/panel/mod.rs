//! The panel: a menu that this process draws over a picture of the command's screen.
//!
//! It has the terminal's other screen, so the main one stays as it was. Nothing that the command
//! prints reaches the terminal meanwhile.

mod menu;
mod reader;
mod rewind;
mod style;

use std::time::Duration;

use futures_util::StreamExt;
use tokio::signal::unix::{SignalKind, signal};

use self::menu::{Menu, MenuAction, Page};
use super::display::Display;
use super::input::{KeyRoute, Keyboard, KeyboardEvent};
use super::raw;
use crate::control::connection::{self, packets};
use crate::control::{AttachInfo, Attachment, ClientControl, ClientRequest, SessionEvent};
use crate::error::Result;
use crate::protocol::Link;
use crate::protocol::packet::{self, Packet, TRUSTED_LIMIT};
use crate::protocol::process::Command;
use crate::text;

const REFRESH: Duration = Duration::from_millis(300);
/// The other screen, no wrapping, and brackets around a paste. Margins, insertion and other
/// character sets go whatever is known of them, or the command could hide or alter the menu's lines.
const MODES: &str = "\x1b[?1049h\x1b[?6l\x1b[?69l\x1b[r\x1b[4l\x1b(B\x0f\x1b[?7l\x1b[?2004h";
const CLOSED: ClientControl = ClientControl::Continue { repaint: false };

pub struct Panel<'a> {
    pub link: &'a Link,
    pub terms: &'a AttachInfo,
    pub display: &'a mut Display,
    pub input: &'a mut Keyboard,
}

impl Panel<'_> {
    /// Gives what to tell the supervisor. The terminal is left with no modes.
    pub async fn run(mut self, picture: &str) -> Result<ClientControl> {
        self.display.reset(MODES).await?;
        let next = self.serve(picture).await?;
        self.display.reset("").await?;
        Ok(next)
    }

    async fn serve(&mut self, picture: &str) -> Result<ClientControl> {
        let (mut menu, mut drawn) = (Menu::default(), None);
        loop {
            match connection::status(self.link).await {
                Ok(status) if status.attachment != Attachment::Ending => menu.status = status,
                _ => return self.close(),
            }
            let size = raw::size();
            let wanted = (menu.lines(self.terms, size), size);
            if drawn.as_ref() != Some(&wanted) {
                let rows = (usize::from(size.rows) + 1 - wanted.0.len()..).zip(&wanted.0);
                let line = |(row, line)| format!("\x1b[{row}H\x1b[0m\x1b[2K{line}");
                let lines: String = rows.map(line).collect();
                let behind = if matches!(menu.page, Page::Text(..)) { "" } else { picture };
                let frame =
                    format!("\x1b[?2026h\x1b[?7h{behind}\x1b[?7l\x1b[?25l{lines}\x1b[?2026l");
                self.display.draw(frame).await?;
                drawn = Some(wanted);
            }
            let key = match tokio::time::timeout(REFRESH, self.input.next()).await {
                Ok(Some(KeyboardEvent::Key(key))) => key,
                Ok(Some(KeyboardEvent::Text(text))) => {
                    menu.type_text(&text);
                    continue;
                }
                Ok(Some(KeyboardEvent::ClosePanel) | None) => return Ok(CLOSED),
                Ok(Some(KeyboardEvent::OpenPanel)) | Err(_) => continue,
            };
            match menu.press(key, size) {
                MenuAction::Stay => {}
                MenuAction::Close => return self.close(),
                MenuAction::Detach => return Ok(ClientControl::Detach),
                MenuAction::Shell => return self.shell().await,
                MenuAction::Request(request) => {
                    match connection::request(self.link, &request).await {
                        Ok(reply) if menu.is_done_with(&request, &reply) => return self.close(),
                        Ok(reply) => menu.show_reply(&request, reply, size)?,
                        Err(error) => menu.message = text::printable_lines(&error.with_hints("\n")),
                    }
                }
            }
        }
    }

    fn close(&self) -> Result<ClientControl> {
        self.input.route(KeyRoute::Command);
        Ok(CLOSED)
    }

    /// The panel closes with it, so that nothing which it makes the terminal send reaches the menu.
    async fn shell(&mut self) -> Result<ClientControl> {
        let mut stream = self.link.open();
        let command = Command { terminal: Some(raw::size()), ..Command::new(["bash"]) };
        packet::send(&mut stream, &ClientRequest::Run(command)).await?;
        self.input.route(KeyRoute::Shell(stream.clone()));
        self.display.reset("\r\n\x1b[JA shell in the session. `exit` goes back.\r\n").await?;
        let mut packets = packets(stream.clone(), TRUSTED_LIMIT);
        let mut resized = signal(SignalKind::window_change())?;
        loop {
            tokio::select! {
                packet = packets.next() => match packet {
                    Some(Ok(Packet::Output(output))) => self.display.show(output).await?,
                    Some(Ok(Packet::Message(SessionEvent::Started))) => {}
                    Some(Ok(Packet::Message(SessionEvent::Stopped))) => {
                        stream.send_control(&ClientControl::Resume);
                    }
                    _ => break,
                },
                _ = resized.recv() => stream.send_control(&ClientControl::Resize(raw::size())),
            }
        }
        self.close().and(Ok(ClientControl::Continue { repaint: true }))
    }
}
