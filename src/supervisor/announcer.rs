//! Words a session's news, and hands it to the desktop and to `session.notify_command`.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::attention::Event;
use crate::error::Result;
use crate::home::commands::HostCommands;
use crate::notify::{Desktop, Pace, Popup};
use crate::observer::Observer;
use crate::session::Session;
use crate::text;

/// A hook of the user's that calls `notify-send` so shortly before has said that Claude is done.
const SAME_NEWS: Duration = Duration::from_secs(5);

pub struct Announcer {
    name: String,
    profile: String,
    workspace: Option<PathBuf>,
    desktop: Option<Arc<Desktop>>,
    command: Vec<String>,
    commands: HostCommands,
    observer: Arc<dyn Observer>,
    pace: Mutex<Pace>,
    last_event: Mutex<Option<Event>>,
    last_failure: Mutex<String>,
}

/// The keys are a contract.
#[derive(Serialize)]
struct Announcement<'a> {
    event: Event,
    name: &'a str,
    title: &'a str,
    message: &'a str,
    profile: &'a str,
    workspace: Option<&'a std::path::Path>,
}

impl Announcer {
    pub fn new(session: &Session, name: &str, observer: Arc<dyn Observer>) -> Self {
        let announcer = Self {
            name: name.into(),
            profile: session.plan.profile.clone(),
            workspace: session.plan.workspace.clone(),
            desktop: session.gateway.desktop(),
            command: session.setup.settings.session.notify_command.clone(),
            commands: HostCommands::new(&session.setup.host, &session.plan.writable()),
            observer,
            pace: Mutex::default(),
            last_event: Mutex::default(),
            last_failure: Mutex::default(),
        };
        // Later, nobody may be there to learn that no news will come.
        if !announcer.command.is_empty()
            && let Err(error) = announcer.commands.check(&announcer.command)
        {
            announcer.warn(format!("Warning: session.notify_command: {error}"));
        }
        announcer
    }

    pub fn take_turn(&self) -> bool {
        self.pace.lock().unwrap().take_turn(Instant::now())
    }

    pub async fn announce(&self, event: Event, message: Option<String>) {
        let earlier = self.last_event.lock().unwrap().replace(event);
        // A session that was kept for its background work ends once that is done.
        if (earlier, event) == (Some(Event::Done), Event::Ended) {
            return;
        }
        let what = match event {
            Event::Question => "asks",
            Event::Host => "waits for a host",
            Event::Done => "is done",
            Event::Failed => "has stopped on an error",
            Event::Ended => "has ended",
            Event::Died => "has died",
        };
        let title = format!("{} {what}", self.name);
        let message = text::one_line(&message.unwrap_or_default(), 300);
        let (shown, sent) =
            tokio::join!(self.show(event, &title, &message), self.send(event, &title, &message));
        for (outcome, what) in
            [(shown, "cannot notify the desktop"), (sent, "session.notify_command")]
        {
            if let Err(error) = outcome {
                self.warn(format!("Warning: {what}: {error}"));
            }
        }
    }

    async fn show(&self, event: Event, title: &str, message: &str) -> Result<()> {
        match &self.desktop {
            Some(desktop) if event == Event::Done && desktop.has_relayed_within(SAME_NEWS) => {
                Ok(())
            }
            Some(desktop) => desktop.show(Popup::new(title, message)).await,
            None => Ok(()),
        }
    }

    async fn send(&self, event: Event, title: &str, message: &str) -> Result<()> {
        if self.command.is_empty() {
            return Ok(());
        }
        let (name, profile, workspace) = (&self.name, &self.profile, self.workspace.as_deref());
        let json = Announcement { event, name, title, message, profile, workspace };
        let line = serde_json::to_string(&json)? + "\n";
        self.commands.output(&self.command, line.as_bytes()).await.map(drop)
    }

    fn warn(&self, line: String) {
        let mut last = self.last_failure.lock().unwrap();
        if *last != line {
            self.observer.notice(&line);
            *last = line;
        }
    }
}
