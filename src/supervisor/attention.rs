//! Whether a session needs its user, and when that is news. Pure.

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::claude::running::ClaudeStatus;
use crate::control::{ActivityState, WaitingFor};
use crate::gateway::HeardFromHooks;

/// Claude is at its prompt for a moment between a turn and a message that was queued.
const SETTLED_AFTER: SignedDuration = SignedDuration::from_millis(1500);
const MAX_TOLD_HOSTS: usize = 100;

/// The names are a contract.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Event {
    Question,
    Host,
    Done,
    /// The API's error has ended its turn.
    Failed,
    Ended,
    Died,
}

/// All that is known of a session at one moment. Only `host` is more than the session's word.
#[derive(Default)]
pub struct Signs {
    pub claude: Option<ClaudeStatus>,
    /// The first one that waits for an answer.
    pub host: Option<String>,
    pub heard: HeardFromHooks,
    /// What the screen asks.
    pub dialog: Option<String>,
    /// Claude has stopped short of its prompt, where it does not yet report its state.
    pub is_stalled: bool,
    /// It has been given a prompt, and has yet to take that up.
    pub is_about_to_work: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Standing {
    pub state: ActivityState,
    /// Why it waits.
    pub event: Option<Event>,
    pub message: Option<String>,
}

impl Standing {
    fn of(signs: &Signs) -> Self {
        let Signs { claude, host, heard, dialog, is_stalled, is_about_to_work } = signs;
        let waiting =
            |event, message| Self { state: ActivityState::Waiting, event: Some(event), message };
        let message = heard.message.clone();
        let working = |message| Self { state: ActivityState::Working, event: None, message };
        match claude {
            _ if host.is_some() => waiting(Event::Host, host.clone()),
            Some(ClaudeStatus::Asking) => {
                waiting(Event::Question, heard.question.clone().or(dialog.clone()))
            }
            None if *is_stalled => waiting(Event::Question, dialog.clone()),
            Some(ClaudeStatus::Busy) => working(message),
            _ if *is_about_to_work => working(message),
            Some(ClaudeStatus::AtPrompt) if heard.has_failed => waiting(Event::Failed, message),
            Some(ClaudeStatus::AtPrompt) => waiting(Event::Done, message),
            None => Self { message, ..Self::default() },
        }
    }

    pub fn waiting_for(&self) -> Option<WaitingFor> {
        Some(match self.event? {
            Event::Question | Event::Host => WaitingFor::Question,
            Event::Done | Event::Failed | Event::Ended | Event::Died => WaitingFor::Prompt,
        })
    }
}

pub struct Attention {
    pub standing: Standing,
    pub since: Timestamp,
    answers: u64,
    /// Claude has worked since the user last learnt that it was done.
    has_worked: bool,
    /// The user has seen or been told of the question that Claude asks now.
    knows_question: bool,
    /// A program may ask for one host again and again, so that is news once in each turn.
    told_hosts: Vec<String>,
}

impl Attention {
    pub fn new(heard: &HeardFromHooks, now: Timestamp) -> Self {
        let (standing, has_worked, knows_question, told_hosts) = Default::default();
        Self {
            standing,
            since: now,
            answers: heard.answers,
            has_worked,
            knows_question,
            told_hosts,
        }
    }

    pub fn update(&mut self, signs: &Signs, now: Timestamp) {
        let standing = Standing::of(signs);
        // A short turn can begin and end between two looks.
        let has_answered = signs.heard.answers != self.answers;
        let is_same =
            (standing.state, standing.event) == (self.standing.state, self.standing.event);
        if !is_same || (has_answered && standing.event.is_some()) {
            self.since = now;
        }
        self.has_worked |=
            has_answered || signs.is_about_to_work || signs.claude == Some(ClaudeStatus::Busy);
        if has_answered {
            self.told_hosts.clear();
        }
        self.knows_question &= signs.claude == Some(ClaudeStatus::Asking) || signs.is_stalled;
        (self.standing, self.answers) = (standing, signs.heard.answers);
    }

    /// What the user does not know yet.
    pub fn news(&self, now: Timestamp) -> Option<Event> {
        let event = self.standing.event?;
        let is_news = match event {
            Event::Question => !self.knows_question,
            Event::Host => {
                self.told_hosts.len() < MAX_TOLD_HOSTS
                    && self
                        .standing
                        .message
                        .as_ref()
                        .is_some_and(|it| !self.told_hosts.contains(it))
            }
            Event::Done | Event::Failed | Event::Ended | Event::Died => self.has_worked,
        };
        (is_news && now.duration_since(self.since) >= SETTLED_AFTER).then_some(event)
    }

    /// The user has been told the [`Self::news`], or was looking.
    pub fn mark_known(&mut self) {
        match self.standing.event {
            Some(Event::Question) => self.knows_question = true,
            Some(Event::Host) => self.told_hosts.extend(self.standing.message.clone()),
            _ => self.has_worked = false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is what the session does for a second. A `+` is an answer that a hook reports.
    fn told(story: &str) -> Vec<Event> {
        let (mut signs, mut now, mut told) = (Signs::default(), Timestamp::now(), Vec::new());
        let mut attention = Attention::new(&signs.heard, now);
        for word in story.split(' ') {
            signs.heard.answers += u64::from(word.ends_with('+'));
            (signs.host, signs.is_stalled) = (None, false);
            match word.trim_end_matches('+') {
                "busy" => signs.claude = Some(ClaudeStatus::Busy),
                "idle" => signs.claude = Some(ClaudeStatus::AtPrompt),
                "ask" => signs.claude = Some(ClaudeStatus::Asking),
                "stall" => signs.is_stalled = true,
                host => signs.host = Some(host.into()),
            }
            now += SignedDuration::from_secs(1);
            attention.update(&signs, now);
            if let Some(event) = attention.news(now) {
                told.push(event);
                attention.mark_known();
            }
        }
        told
    }

    #[test]
    fn each_wait_is_news_once_and_only_when_it_lasts() {
        use Event::*;
        for (story, wanted) in [
            ("idle idle idle idle", &[][..]),
            ("busy idle idle idle idle idle", &[Done]),
            ("busy idle+ busy idle+ idle idle", &[Done]),
            ("idle idle+ idle idle idle+ idle idle", &[Done, Done]),
            ("busy ask ask ask ask busy ask ask ask", &[Question, Question]),
            ("stall stall stall stall idle idle idle", &[Question]),
            ("busy a a a busy a a a b", &[Host, Host]),
            ("busy idle idle idle a a a idle idle idle", &[Done, Host]),
            ("busy a a a busy+ a a a", &[Host, Host]),
            ("ask ask ask a a a ask ask ask", &[Question, Host]),
        ] {
            assert_eq!(told(story), wanted, "{story}");
        }
    }
}
