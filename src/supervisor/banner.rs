//! The line over the top of the command's screen that says what waits for an answer, or what is new.
//!
//! It is taken off before the command's output and put back after it, so that it never scrolls.

use std::time::Duration;

use tokio::time::Instant;

use super::requests::SessionControl;
use crate::control::DockerState;
use crate::gateway::offers::{OpenOffer, Subject};
use crate::text;
use crate::tty::screen::ScreenModel;

/// However fast a container asks for new hosts.
const BETWEEN_BELLS: Duration = Duration::from_secs(5);
const NEWS_STAYS: Duration = Duration::from_secs(10);
const OFFER_STAYS: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Banner {
    question: Option<String>,
    /// The offer that the question is about, if it is about one.
    offer: Option<OpenOffer>,
    news: Option<News>,
    /// What puts back the row that it covers.
    covered: Option<String>,
    waiting: Vec<u64>,
    rang: Option<Instant>,
    should_ring: bool,
}

struct News {
    text: String,
    ends: Instant,
    /// Until the command fills the terminal, the top row is the user's own.
    is_about_notices: bool,
}

fn spelt(panel_key: char) -> String {
    format!("Ctrl-{}", panel_key.to_ascii_uppercase())
}

impl Banner {
    pub fn update(&mut self, session: &SessionControl, panel_key: Option<char>) {
        let (gateway, now) = (&session.gateway, Instant::now());
        let mut hosts = gateway.questions().list();
        hosts.retain(|host| host.waiting);
        let is_new = hosts.iter().any(|host| !self.waiting.contains(&host.number));
        self.should_ring |= is_new && self.rang.is_none_or(|time| time.elapsed() > BETWEEN_BELLS);
        self.waiting = hosts.iter().map(|host| host.number).collect();
        self.news.take_if(|news| news.ends <= now);
        let newest = gateway.offers().list().into_iter().max_by_key(|offer| offer.made);
        let wants_docker = gateway.docker().state() == DockerState::Asking;
        let is_first = hosts.is_empty() && !wants_docker && panel_key.is_some();
        self.offer = newest.filter(|offer| is_first && offer.made + OFFER_STAYS > now);

        let how = panel_key.map_or(format!("`{}`", session.setup.command("net allow")), spelt);
        self.question = match hosts.as_slice() {
            [only] => Some(format!("{only} is waiting. {how} answers.")),
            [first, others @ ..] => {
                Some(format!("{first} and {} more are waiting. {how} answers.", others.len()))
            }
            [] if panel_key.is_none() => None,
            [] if wants_docker => Some(format!("a program wants Docker. {how} can allow it.")),
            [] => self.offer.as_ref().map(|it| format!("{how} can {}", session.in_words(it).label)),
        };
    }

    /// Says what has come of something that the user did.
    pub fn tell(&mut self, news: &str) {
        let text = Vec::from_iter(news.lines().map(str::trim)).join(" ");
        self.news = Some(News { text, ends: Instant::now() + NEWS_STAYS, is_about_notices: false });
    }

    /// Call it when those that the user has yet to read have changed.
    pub fn mention_notices(&mut self, unread: &[String], panel_key: char) {
        if self.news.as_ref().is_some_and(|news| !news.is_about_notices) {
            return;
        }
        self.news = unread.last().map(|last| {
            let (count, last) = (text::count(unread.len(), "notice"), text::one_line(last, 200));
            let text = format!("{count}, under {}. {last}", spelt(panel_key));
            News { text, ends: Instant::now() + NEWS_STAYS, is_about_notices: true }
        });
    }

    /// When [`Self::update`] would take something off.
    pub fn next_change(&self) -> Option<Instant> {
        let offer_ends = self.offer.as_ref().map(|offer| offer.made + OFFER_STAYS);
        offer_ends.into_iter().chain(self.news.as_ref().map(|news| news.ends)).min()
    }

    pub fn is_asking(&self) -> bool {
        self.question.is_some()
    }

    pub fn is_needed(&self) -> bool {
        self.question.is_some() || self.news.is_some()
    }

    pub fn take_off(&mut self) -> String {
        self.covered.take().map(|row| on_top_row(&row)).unwrap_or_default()
    }

    fn text(&self, is_top_row_known: bool) -> Option<&String> {
        let news = self.news.as_ref().filter(|news| is_top_row_known || !news.is_about_notices);
        let (Some(news), Some(question)) = (news, &self.question) else {
            return self.question.as_ref().or(news.map(|news| &news.text));
        };
        // A session can offer links without end, so none of those comes before news.
        let gives_way = |offer: &OpenOffer| {
            matches!(offer.subject, Subject::Link(_)) || offer.made + NEWS_STAYS < news.ends
        };
        Some(if self.offer.as_ref().is_some_and(gives_way) { &news.text } else { question })
    }

    /// The model has caught up. It is `exact` if the terminal was painted from it.
    pub fn put_on(&mut self, model: &ScreenModel, exact: bool) -> String {
        let known = exact || model.fills_terminal();
        let Some(text) = self.text(known) else { return String::new() };
        // In the middle of one of the command's sequences, it waits for the rest.
        if !model.unread().is_empty() {
            return String::new();
        }
        let text = format!(" clause: {text} ");
        self.covered = Some(if known { model.top_row() } else { String::new() });
        let text = console::truncate_str(&text, model.size().columns.into(), "…");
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
