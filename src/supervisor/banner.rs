//! The line over the top of the command's screen that says what waits for an answer, or
//! why the command has started again.
//!
//! It is taken off before the command's output and put back after it, so that it never scrolls.

use std::time::{Duration, Instant};

use crate::control::DockerState;
use crate::gateway::Gateway;
use crate::home::Setup;
use crate::tty::screen::ScreenModel;

/// However fast a container asks for new hosts.
const BETWEEN_BELLS: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Banner {
    text: Option<String>,
    /// It is shown while no host waits.
    pub news: Option<String>,
    /// What puts back the row that it covers.
    covered: Option<String>,
    waiting: Vec<u64>,
    rang: Option<Instant>,
    should_ring: bool,
}

impl Banner {
    pub fn update(&mut self, gateway: &Gateway, panel_key: Option<char>, setup: &Setup) {
        let mut hosts = gateway.questions().list();
        hosts.retain(|host| host.waiting);
        let is_new = hosts.iter().any(|host| !self.waiting.contains(&host.number));
        self.should_ring |= is_new && self.rang.is_none_or(|time| time.elapsed() > BETWEEN_BELLS);
        self.waiting = hosts.iter().map(|host| host.number).collect();
        let how = panel_key.map_or(format!("`{}`", setup.command("net allow")), |key| {
            format!("Ctrl-{}", key.to_ascii_uppercase())
        });
        self.text = hosts.split_first().map(|(first, others)| match others.len() {
            0 => format!(" clause: {first} is waiting. {how} answers. "),
            more => format!(" clause: {first} and {more} more are waiting. {how} answers. "),
        });
        if self.text.is_none()
            && panel_key.is_some()
            && gateway.docker().state() == DockerState::Asking
        {
            self.text = Some(format!(" clause: a program wants Docker. {how} can allow it. "));
        }
    }

    pub fn is_asking(&self) -> bool {
        self.text.is_some()
    }

    pub fn is_needed(&self) -> bool {
        self.text.is_some() || self.news.is_some()
    }

    pub fn take_off(&mut self) -> String {
        self.covered.take().map(|row| on_top_row(&row)).unwrap_or_default()
    }

    /// The model has caught up. It is `exact` if the terminal was painted from it.
    pub fn put_on(&mut self, model: &ScreenModel, exact: bool) -> String {
        let Some(text) = self.text.as_ref().or(self.news.as_ref()) else { return String::new() };
        // In the middle of one of the command's sequences, it waits for the rest.
        if !model.unread().is_empty() {
            return String::new();
        }
        let known = exact || model.fills_terminal();
        self.covered = Some(if known { model.top_row() } else { String::new() });
        let text = console::truncate_str(text, model.size().columns.into(), "…");
        let mut drawn = on_top_row(&format!("\x1b[1;7;33m{text}"));
        if std::mem::take(&mut self.should_ring) {
            self.rang = Some(Instant::now());
            drawn.push('\x07');
        }
        drawn
    }
}

fn on_top_row(row: &str) -> String {
    format!("\x1b7\x1b[H\x1b[0m\x1b[2K{row}\x1b8")
}
