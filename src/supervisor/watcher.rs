//! Gathers the signs of what a session is doing, for `clause ps`, and tells the user when it needs them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::activity::Activity;
use super::announcer::Announcer;
use super::attention::{Attention, Event, Signs};
use crate::claude::running::ClaudeStatus;
use crate::claude::{command_line, dialog};
use crate::control::{Attachment, SessionStatus};
use crate::gateway::Gateway;
use crate::plan::{MainCommand, Plan};
use crate::tty::decoder::{self, InputPiece};

const BETWEEN_LOOKS: Duration = Duration::from_millis(250);
/// After this, a Claude that has not reached its prompt has stalled even if its screen moves.
const LONGEST_START: Duration = Duration::from_secs(60);

/// A prompt such as `/help` starts no turn.
const LONGEST_UPTAKE: Duration = Duration::from_secs(15);

pub struct Watcher {
    activity: Activity,
    gateway: Gateway,
    attachment: Mutex<Attachment>,
    /// Its terminal has said that another window has the keyboard.
    is_out_of_focus: AtomicBool,
    has_ended_unwatched: AtomicBool,
    /// When Claude began, if it is to show a prompt.
    began: Option<Instant>,
    prompted: Mutex<Option<Prompted>>,
    screen: Mutex<ScreenSample>,
    attention: Mutex<Attention>,
}

/// A prompt that Claude has not taken up yet. It says that it is idle meanwhile.
struct Prompted {
    time: Instant,
    /// How many turns had ended by then.
    answers: u64,
}

#[derive(Default)]
struct ScreenSample {
    lines: Vec<String>,
    is_still: bool,
}

impl Watcher {
    pub fn new(plan: &Plan, gateway: &Gateway, activity: Activity) -> Self {
        let args = match &plan.command {
            Some(MainCommand::Claude { args, .. }) => Some(args),
            Some(MainCommand::Shell { .. }) | None => None,
        };
        let args = args.filter(|args| command_line::is_conversation(args));
        let watcher = Self {
            activity,
            gateway: gateway.clone(),
            attachment: Mutex::default(),
            is_out_of_focus: AtomicBool::new(false),
            has_ended_unwatched: AtomicBool::new(false),
            began: args.map(|_| Instant::now()),
            prompted: Mutex::default(),
            screen: Mutex::default(),
            attention: Attention::new(&gateway.hooks().heard(), Timestamp::now()).into(),
        };
        if args.is_some_and(|args| command_line::has_prompt(args)) {
            watcher.expect_work();
        }
        watcher
    }

    /// Call it as Claude is given a prompt.
    pub fn expect_work(&self) {
        let answers = self.gateway.hooks().heard().answers;
        *self.prompted.lock().unwrap() = Some(Prompted { time: Instant::now(), answers });
    }

    fn is_about_to_work(&self, claude: Option<ClaudeStatus>, answers: u64) -> bool {
        let mut prompted = self.prompted.lock().unwrap();
        // The time counts from when Claude is up.
        if let (None, Some(prompted)) = (claude, &mut *prompted) {
            prompted.time = Instant::now();
        }
        prompted.take_if(|it| {
            claude == Some(ClaudeStatus::Busy)
                || it.answers != answers
                || it.time.elapsed() > LONGEST_UPTAKE
        });
        prompted.is_some()
    }

    pub fn attachment(&self) -> Attachment {
        *self.attachment.lock().unwrap()
    }

    /// Sets what `clause ps` and the panel are told.
    pub fn report(&self, attachment: Attachment) {
        if self.attachment() != Attachment::Ending {
            let is_unseen_end = attachment == Attachment::Ending && self.is_unwatched();
            self.has_ended_unwatched.store(is_unseen_end, Ordering::Relaxed);
        }
        *self.attachment.lock().unwrap() = attachment;
        self.is_out_of_focus.store(false, Ordering::Relaxed);
    }

    pub fn has_ended_unwatched(&self) -> bool {
        self.has_ended_unwatched.load(Ordering::Relaxed)
    }

    fn is_unwatched(&self) -> bool {
        match self.attachment() {
            Attachment::Detached => true,
            Attachment::Attached => self.is_out_of_focus.load(Ordering::Relaxed),
            Attachment::Fixed | Attachment::Ending => false,
        }
    }

    pub fn see_input(&self, pieces: &[InputPiece]) {
        if let Some(has_focus) = decoder::focus(pieces) {
            self.is_out_of_focus.store(!has_focus, Ordering::Relaxed);
        }
    }

    /// Claude reports no state before its first questions are answered, and not every question's text.
    pub fn needs_screen(&self) -> bool {
        let seen = self.activity.seen();
        self.began.is_some() && (!seen.has_started() || seen.status() == Some(ClaudeStatus::Asking))
    }

    /// Call it at even intervals, with no lines while the screen is not needed.
    pub fn see_screen(&self, lines: Vec<String>) {
        let mut sample = self.screen.lock().unwrap();
        *sample = ScreenSample { is_still: !lines.is_empty() && lines == sample.lines, lines };
    }

    fn signs(&self) -> Signs {
        let (seen, screen) = (self.activity.seen(), self.screen.lock().unwrap());
        let host = self.gateway.questions().list().into_iter().find(|host| host.waiting);
        let is_late = |began: Instant| screen.is_still || began.elapsed() > LONGEST_START;
        let heard = self.gateway.hooks().heard();
        Signs {
            is_about_to_work: self.is_about_to_work(seen.status(), heard.answers),
            claude: seen.status(),
            host: host.map(|host| host.target),
            heard,
            dialog: dialog::text(&screen.lines),
            is_stalled: self.attachment() != Attachment::Fixed
                && !seen.has_started()
                && self.began.is_some_and(is_late),
        }
    }

    fn look(&self) -> std::sync::MutexGuard<'_, Attention> {
        let (signs, mut attention) = (self.signs(), self.attention.lock().unwrap());
        let was_asking = attention.standing.event == Some(Event::Question);
        attention.update(&signs, Timestamp::now());
        if was_asking && signs.claude != Some(ClaudeStatus::Asking) {
            self.gateway.hooks().forget_question();
        }
        attention
    }

    pub fn describe(&self, status: &mut SessionStatus) {
        let attention = self.look();
        status.attachment = self.attachment();
        status.state = attention.standing.state;
        status.waiting_for = attention.standing.waiting_for();
        status.message = attention.standing.message.clone();
        status.since = Some(attention.since);
        status.jobs = self.activity.seen().jobs.iter().copied().collect();
    }

    /// It never ends. News that comes too often waits, and is dropped only if newer takes its place.
    pub async fn announce_news(self: Arc<Self>, announcer: Arc<Announcer>) {
        loop {
            tokio::time::sleep(BETWEEN_LOOKS).await;
            let mut attention = self.look();
            let Some(event) = attention.news(Timestamp::now()) else { continue };
            if self.is_unwatched() {
                if !announcer.take_turn() {
                    continue;
                }
                let (announcer, message) = (announcer.clone(), attention.standing.message.clone());
                tokio::spawn(async move { announcer.announce(event, message).await });
            }
            attention.mark_known();
        }
    }
}
