//! Tells the user of a session that they are not looking at.
//!
//! All of the text may be a session's own. It is cut short and made printable here, and reaches each
//! program only as data.

mod desktop;
mod pace;
mod queue;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tokio_util::task::TaskTracker;

pub use pace::Pace;

use crate::error::{Error, OrLog, Result};
use crate::home::Home;
use crate::home::commands::HostCommands;
use crate::text;
use desktop::DesktopProgram;

const MAX_TITLE_CHARS: usize = 100;
const MAX_BODY_CHARS: usize = 300;
/// It is longer than the pause between two popups.
const LAST_POPUP_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Popup {
    title: String,
    body: String,
}

impl Popup {
    pub fn new(title: &str, body: &str) -> Self {
        Self {
            title: text::one_line(title, MAX_TITLE_CHARS),
            body: text::one_line(body, MAX_BODY_CHARS),
        }
    }
}

/// The user's desktop, as one session reaches it.
pub struct Desktop {
    program: DesktopProgram,
    commands: HostCommands,
    session_name: String,
    relayed: Mutex<Pace>,
    relaying: TaskTracker,
}

impl Desktop {
    /// `None` if the host has none, as over SSH.
    pub fn find(commands: HostCommands, session_name: &str) -> Option<Self> {
        let program = DesktopProgram::find(&commands.exposure.host)?;
        Some(Self {
            program,
            commands,
            session_name: session_name.into(),
            relayed: Mutex::default(),
            relaying: TaskTracker::new(),
        })
    }

    /// Returns once it has been shown, alone or together with those of other sessions.
    pub async fn show(&self, popup: Popup) -> Result<()> {
        let folder = Home::locate(&self.commands.exposure.host).run_dir().join("notifications");
        queue::in_turn(&folder, popup, |all| self.program.show(&self.commands, all)).await
    }

    /// For the session's own `notify-send`. What comes too often is dropped.
    pub fn relay(
        self: Arc<Self>,
        title: &str,
        body: &str,
        on_failure: impl FnOnce(Error) + Send + 'static,
    ) {
        if !self.relayed.lock().unwrap().take_turn(Instant::now()) {
            return;
        }
        let popup = Popup::new(&format!("{}: {title}", self.session_name), body);
        self.relaying.clone().spawn(async move { self.show(popup).await.map_err(on_failure) });
    }

    /// A hook may call `notify-send` as the last thing that a session does.
    pub async fn finish_relaying(&self) {
        self.relaying.close();
        let shown = tokio::time::timeout(LAST_POPUP_PATIENCE, self.relaying.wait()).await;
        shown.or_log("show the session's last popups");
    }

    pub fn has_relayed_within(&self, time: Duration) -> bool {
        self.relayed.lock().unwrap().last().is_some_and(|last| last.elapsed() < time)
    }
}
