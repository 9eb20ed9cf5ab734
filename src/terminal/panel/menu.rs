//! What the panel shows, and what each key does in it. Pure.

use super::reader::Reader;
use super::rewind::{RewindPage, TurnList};
use super::style::{bar, keys, wrapped, wrapped_keys, wrapped_to_copy};
use crate::checkpoint::Keep;
use crate::control::{
    AskedHost, AttachInfo, ClientRequest, Decision, DockerState, Offer, RewindRequest,
    SessionStatus,
};
use crate::home::settings::PortSpec;
use crate::protocol::process::Size;
use crate::text;
use crate::tty::decoder::Key;

const MAX_TYPED: usize = "65535:65535".len();
const MAX_PATH_BYTES: usize = 4096;
/// One for each digit.
const MAX_LISTED: usize = 9;
const MAX_MESSAGE_LINES: usize = 6;
const DECISIONS: [(&str, &str); 5] = [
    ("o", "once"),
    ("s", "for this session"),
    ("p", "for this project"),
    ("r", "refuse"),
    ("Esc", "back"),
];

fn lasting_decision(letter: char) -> Option<Decision> {
    match letter {
        's' => Some(Decision::Session),
        'p' => Some(Decision::Project),
        'r' => Some(Decision::Refuse),
        _ => None,
    }
}

#[derive(Default)]
pub struct Menu {
    pub page: Page,
    pub status: SessionStatus,
    /// What came of the last choice.
    pub message: String,
}

#[derive(Default)]
pub enum Page {
    #[default]
    Home,
    /// A copy, so that a list which changes cannot put another host under the user's key.
    Host(AskedHost),
    Docker,
    Port(String),
    Offer(Offer),
    /// The path of a folder to add, as far as it is typed.
    Folder(String),
    Text(Reader),
    Turns(TurnList),
    Rewind(RewindPage),
}

pub enum MenuAction {
    Stay,
    Close,
    Detach,
    Shell,
    Request(ClientRequest),
}

/// A line of the first page that has a digit.
enum Listed<'a> {
    Host(&'a AskedHost),
    Offer(&'a Offer),
}

/// The question must be on the screen in full, or its answer would be to something unseen.
fn fits(offer: &Offer, size: Size) -> bool {
    wrapped(&offer.question, size.columns.into()).len() < size.rows.into()
}

impl Menu {
    /// Those that wait come first, and no number of refused hosts hides an offer.
    fn listed(&self) -> Vec<Listed<'_>> {
        let SessionStatus { hosts, offers, .. } = &self.status;
        let (waiting, refused): (Vec<_>, Vec<_>) = hosts.iter().partition(|host| host.waiting);
        let waiting = waiting.into_iter().map(Listed::Host);
        let refused = refused.into_iter().map(Listed::Host);
        waiting.chain(offers.iter().rev().map(Listed::Offer)).chain(refused).collect()
    }

    pub fn type_text(&mut self, text: &str) {
        if let Page::Folder(typed) = &mut self.page
            && typed.len() + text.len() <= MAX_PATH_BYTES
        {
            typed.push_str(&text::printable(text));
        }
    }

    pub fn press(&mut self, key: Key, size: Size) -> MenuAction {
        self.message.clear();
        if let (Page::Folder(_), Key::Char(letter)) = (&self.page, key) {
            self.type_text(&letter.to_string());
            return MenuAction::Stay;
        }
        let leaves = matches!(key, Key::Escape | Key::Char('q') | Key::Control('c'));
        let mut action = MenuAction::Stay;
        self.page = match (std::mem::take(&mut self.page), key) {
            (Page::Home, _) if leaves || key == Key::Enter => return MenuAction::Close,
            (_, _) if leaves => Page::Home,
            (Page::Home, Key::Char('d')) => return MenuAction::Detach,
            (Page::Home, Key::Char('s')) => return MenuAction::Shell,
            (Page::Home, Key::Char('c')) => return MenuAction::Request(ClientRequest::Diff),
            (Page::Home, Key::Char('r')) => return MenuAction::Request(ClientRequest::Turns),
            (Page::Turns(mut list), _) => match list.press(key) {
                Some(turn) => {
                    let request = RewindRequest { turn, keep: Keep::Harmless };
                    return MenuAction::Request(ClientRequest::PlanRewind(request));
                }
                None => Page::Turns(list),
            },
            (Page::Rewind(page), Key::Char('y')) => {
                return MenuAction::Request(ClientRequest::Rewind(page.request));
            }
            (Page::Rewind(RewindPage { mut request, preview, .. }), Key::Char('k'))
                if preview.has_warned =>
            {
                request.keep = if request.keep == Keep::All { Keep::Harmless } else { Keep::All };
                return MenuAction::Request(ClientRequest::PlanRewind(request));
            }
            (Page::Rewind(_), Key::Char('n')) => Page::Home,
            (Page::Rewind(mut page), _) => {
                page.scroll(key, size);
                Page::Rewind(page)
            }
            (Page::Home, Key::Char('f')) => Page::Port(String::new()),
            (Page::Home, Key::Char(digit @ '1'..='9')) => {
                match self.listed().get(usize::from(digit as u8 - b'1')) {
                    Some(Listed::Host(host)) => Page::Host((*host).clone()),
                    Some(Listed::Offer(offer)) => Page::Offer((*offer).clone()),
                    None => Page::Home,
                }
            }
            (Page::Offer(offer), Key::Char('n')) => {
                return MenuAction::Request(ClientRequest::Decline(offer.number));
            }
            (Page::Offer(offer), Key::Char(letter))
                if letter == offer.key && fits(&offer, size) =>
            {
                return MenuAction::Request(ClientRequest::Accept(offer.number));
            }
            (Page::Home, Key::Char('n')) => return MenuAction::Request(ClientRequest::Notices),
            (Page::Home, Key::Char('a')) => Page::Folder(String::new()),
            (Page::Folder(typed), Key::Enter) if !typed.trim().is_empty() => {
                return MenuAction::Request(ClientRequest::OfferFolder(typed));
            }
            (Page::Folder(_), Key::Control('u')) => Page::Folder(String::new()),
            (Page::Folder(mut typed), Key::Backspace) => {
                typed.pop();
                Page::Folder(typed)
            }
            (Page::Host(host), Key::Char(letter)) => {
                let decision = match letter {
                    'o' if host.waiting => Some(Decision::Once),
                    _ => lasting_decision(letter),
                };
                match decision {
                    Some(made) => {
                        return MenuAction::Request(ClientRequest::Decide(host.number, made));
                    }
                    None => Page::Host(host),
                }
            }
            (Page::Home, Key::Char('e')) if self.is_docker_wanted() => Page::Docker,
            (Page::Docker, Key::Char(letter)) => match lasting_decision(letter) {
                Some(made) => return MenuAction::Request(ClientRequest::DecideDocker(made)),
                None => Page::Docker,
            },
            (Page::Port(typed), Key::Enter) => {
                match PortSpec::parse_fixed(&typed) {
                    Ok((host, inside)) => {
                        action = MenuAction::Request(ClientRequest::Forward(host, inside))
                    }
                    Err(cause) => self.message = cause,
                }
                Page::Home
            }
            (Page::Port(mut typed), _) => {
                match key {
                    Key::Char(key @ '0'..=':') if typed.len() < MAX_TYPED => typed.push(key),
                    Key::Backspace => drop(typed.pop()),
                    _ => {}
                }
                Page::Port(typed)
            }
            (Page::Text(mut reader), _) => {
                reader.scroll(key, size);
                Page::Text(reader)
            }
            (page, _) => page,
        };
        action
    }

    /// After the last dragged file, the user goes on with their prompt, so no key is the panel's.
    pub fn is_done_with(&self, request: &ClientRequest, reply: &str) -> bool {
        let ClientRequest::Accept(number) = request else { return false };
        reply.is_empty() && self.status.offers.iter().all(|offer| offer.number == *number)
    }

    /// Shows what came of a request.
    pub fn show_reply(
        &mut self,
        request: &ClientRequest,
        reply: String,
        size: Size,
    ) -> serde_json::Result<()> {
        let lines = || reply.lines().map(String::from).collect();
        match *request {
            ClientRequest::Diff if reply.is_empty() => {
                self.message = "Nothing has changed so far.".into()
            }
            ClientRequest::Diff => self.page = Page::Text(Reader::new(lines())),
            ClientRequest::Notices if reply.is_empty() => {
                self.message = "This session has had no notices.".into()
            }
            ClientRequest::Notices => {
                let wrap = |line| wrapped_to_copy(line, size.columns.into());
                self.page = Page::Text(Reader::new(reply.lines().flat_map(wrap).collect()));
            }
            ClientRequest::OfferFolder(_) => self.page = Page::Offer(serde_json::from_str(&reply)?),
            ClientRequest::Turns => self.page = Page::Turns(TurnList::new(lines())),
            ClientRequest::PlanRewind(request) => {
                let preview = serde_json::from_str(&reply)?;
                self.page = Page::Rewind(RewindPage { request, preview, top: 0 });
            }
            _ => self.message = reply,
        }
        Ok(())
    }

    /// For the bottom of the screen. None is wider than it, and there are no more than fit.
    pub fn lines(&self, terms: &AttachInfo, size: Size) -> Vec<String> {
        let (rows, columns) = (usize::from(size.rows), usize::from(size.columns));
        let mut lines = vec![bar(&format!("clause · {}", terms.name), columns)];
        match &self.page {
            Page::Home => lines.extend(self.home(size)),
            Page::Offer(offer) if fits(offer, size) => {
                lines.extend(wrapped(&offer.question, columns));
                let accept = (&*offer.key.to_string(), &*offer.action);
                lines.push(keys(&[accept, ("n", "no"), ("Esc", "back")]));
            }
            Page::Offer(_) => lines.push(" The question needs a larger terminal.".into()),
            Page::Folder(typed) => {
                lines.extend(wrapped(&format!("Add the folder: {typed}▏"), columns));
                lines.push(keys(&[("Enter", "go on"), ("Esc", "back")]));
            }
            Page::Host(host) => {
                // Whole, since it is a name's end that says whose it is.
                lines.extend(wrapped(&format!("Allow {host}?"), columns));
                lines.push(keys(&DECISIONS[usize::from(!host.waiting)..]));
            }
            Page::Docker => {
                let question = "Allow a Docker engine of the session's own? It has the same files \
                                and network, and reaches more of the kernel.";
                lines.extend(wrapped(question, columns));
                lines.push(keys(&DECISIONS[1..]));
            }
            Page::Port(typed) => {
                lines.push(format!(" Forward PORT or HOST:CONTAINER: {typed}\x1b[7m "));
                lines.push(keys(&[("Enter", "forward"), ("Esc", "back")]));
            }
            Page::Turns(list) => lines.extend(list.lines(rows - 1)),
            Page::Rewind(page) => lines.extend(page.lines(size)),
            Page::Text(reader) => lines = reader.lines(size),
        }
        lines.drain(..lines.len().saturating_sub(rows));
        // A piece of a link fits already, and its address would count as text.
        let fit = |line: String| match line.starts_with("\x1b]8;") {
            true => line,
            false => console::truncate_str(&line, columns, "").into_owned(),
        };
        lines.into_iter().map(fit).collect()
    }

    fn is_docker_wanted(&self) -> bool {
        !matches!(self.status.docker, DockerState::Off | DockerState::On)
    }

    fn home(&self, size: Size) -> Vec<String> {
        let (listed, columns, mut lines) = (self.listed(), size.columns.into(), Vec::new());
        let room = usize::from(size.rows).saturating_sub(7).min(MAX_LISTED);
        for (digit, item) in (1..).zip(listed.iter().take(room)) {
            let text = match item {
                Listed::Host(host) if host.waiting => format!("\x1b[33mwaiting\x1b[0m  {host}"),
                Listed::Host(host) => format!("refused  {host}"),
                Listed::Offer(offer) => offer.label.clone(),
            };
            lines.push(keys(&[(&digit.to_string(), &text)]));
        }
        if listed.len() > room {
            lines.push(format!("   and {} more", listed.len() - room));
        }
        if self.is_docker_wanted() {
            lines.push(keys(&[("e", "allow a Docker engine, which a program wants")]));
        }
        let ports: Vec<_> = self.status.ports.iter().map(PortSpec::spell_fixed).collect();
        if !ports.is_empty() {
            lines.push(format!(" Ports: {}", ports.join(", ")));
        }
        let message = self.message.lines().flat_map(|line| wrapped(line, columns));
        lines.extend(message.take(MAX_MESSAGE_LINES));
        let notices = match self.status.unread_notices {
            0 => "notices".into(),
            count => format!("\x1b[33m{}\x1b[0m", text::count(count, "new notice")),
        };
        let choices = [
            ("d", "detach"),
            ("c", "changes so far"),
            ("r", "rewind"),
            ("n", &notices),
            ("a", "add a folder"),
            ("f", "forward a port"),
            ("s", "shell"),
            ("Esc", "back"),
        ];
        lines.extend(wrapped_keys(&choices, columns));
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asking(count: u64) -> Menu {
        let host = |number| AskedHost {
            number,
            target: format!("{}{number}.example:443", "long.".repeat(30)),
            warning: None,
            waiting: true,
        };
        let status = SessionStatus { hosts: (1..=count).map(host).collect(), ..Default::default() };
        Menu { status, ..Menu::default() }
    }

    #[test]
    fn an_answer_goes_to_the_host_that_was_shown_though_the_list_has_changed() {
        let mut menu = asking(3);
        menu.press(Key::Char('2'), Size::USUAL);
        menu.status.hosts.remove(0);
        let action = menu.press(Key::Char('s'), Size::USUAL);
        assert!(matches!(action, MenuAction::Request(ClientRequest::Decide(2, Decision::Session))));
    }

    #[test]
    fn an_offer_is_accepted_only_by_its_own_key_and_once_all_of_it_is_shown() {
        let (label, action, question) = (String::new(), String::new(), "界".repeat(400));
        let offer = Offer { number: 7, label, question, key: 'b', action };
        let answer = |key, rows| {
            let mut menu = asking(1);
            menu.status.offers.push(offer.clone());
            menu.press(Key::Char('2'), Size::USUAL);
            let action = menu.press(Key::Char(key), Size { rows, columns: 80 });
            matches!(action, MenuAction::Request(ClientRequest::Accept(7)))
        };
        assert_eq!([answer('b', 24), answer('y', 24), answer('b', 8)], [true, false, false]);
    }

    #[test]
    fn every_page_fits_any_terminal() {
        let terms = AttachInfo { name: "clause-1".into(), panel_key: None, survives_hangup: false };
        for (rows, columns) in [(1, 1), (3, 10), (24, 80)] {
            let mut menu = asking(30);
            let (host, diff) = (menu.status.hosts[0].clone(), vec!["\t世界".repeat(40); 99]);
            let (folder, diff) = (Page::Folder("界".repeat(900)), Page::Text(Reader::new(diff)));
            for page in [Page::Home, Page::Host(host), Page::Port("1".into()), folder, diff] {
                menu.page = page;
                let lines = menu.lines(&terms, Size { rows, columns });
                assert!((1..=rows.into()).contains(&lines.len()));
                assert!(
                    lines.iter().all(|line| console::measure_text_width(line) <= columns.into())
                );
            }
        }
    }
}
