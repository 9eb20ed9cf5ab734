//! What the panel shows, and what each key does in it. Pure.

use super::rewind::{RewindPage, TurnList};
use super::style::{keys, wrapped};
use crate::checkpoint::Keep;
use crate::control::{
    AskedHost, AttachInfo, ClientRequest, Decision, DockerState, RewindRequest, SessionStatus,
};
use crate::home::settings::PortSpec;
use crate::protocol::process::Size;
use crate::tty::decoder::Key;

const MAX_TYPED: usize = "65535:65535".len();
/// One for each digit.
const MAX_HOSTS: usize = 9;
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
    /// The lines, and the first that is shown.
    Diff(Vec<String>, usize),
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

impl Menu {
    pub fn press(&mut self, key: Key, size: Size) -> MenuAction {
        self.message.clear();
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
                let host = self.status.hosts.get(usize::from(digit as u8 - b'1'));
                host.cloned().map_or(Page::Home, Page::Host)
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
            (Page::Diff(lines, top), _) => {
                let height = usize::from(size.rows.saturating_sub(1));
                let top = match key {
                    Key::Down | Key::Enter | Key::Char('j') => top + 1,
                    Key::Up | Key::Char('k') => top.saturating_sub(1),
                    Key::PageDown | Key::Char(' ') => top + height,
                    Key::PageUp | Key::Char('b') => top.saturating_sub(height),
                    Key::Char('g') => 0,
                    Key::Char('G') => lines.len(),
                    _ => top,
                };
                let last = lines.len().saturating_sub(height);
                Page::Diff(lines, top.min(last))
            }
            (page, _) => page,
        };
        action
    }

    /// Shows what came of a request.
    pub fn show_reply(&mut self, request: &ClientRequest, reply: String) -> serde_json::Result<()> {
        let lines = || reply.lines().map(String::from).collect();
        match *request {
            ClientRequest::Diff if reply.is_empty() => {
                self.message = "Nothing has changed so far.".into()
            }
            ClientRequest::Diff => self.page = Page::Diff(lines(), 0),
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
        let bar = |text: String| format!("\x1b[1;36m── {text} {}", "─".repeat(columns));
        let mut lines = vec![bar(format!("clause · {}", terms.name))];
        match &self.page {
            Page::Home => self.home(&mut lines, rows.saturating_sub(6).min(MAX_HOSTS)),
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
            Page::Diff(all, top) => {
                let shown = all.iter().skip(*top).map(|line| line.replace('\t', "    "));
                lines = shown.chain(std::iter::repeat(String::new())).take(rows - 1).collect();
                let place = format!("{} of {}", all.len().min(top + rows - 1), all.len());
                lines.push(bar(format!("{place} · arrows, Space and b scroll · q goes back")));
            }
        }
        lines.drain(..lines.len().saturating_sub(rows));
        lines.iter().map(|line| console::truncate_str(line, columns, "").into_owned()).collect()
    }

    fn is_docker_wanted(&self) -> bool {
        !matches!(self.status.docker, DockerState::Off | DockerState::On)
    }

    fn home(&self, lines: &mut Vec<String>, room: usize) {
        let SessionStatus { hosts, ports, .. } = &self.status;
        for (digit, host) in (1..).zip(hosts.iter().take(room)) {
            let state = if host.waiting { "\x1b[33mwaiting\x1b[0m" } else { "refused" };
            lines.push(keys(&[(&digit.to_string(), &format!("{state}  {host}"))]));
        }
        if hosts.len() > room {
            lines.push(format!("   and {} more", hosts.len() - room));
        }
        if self.is_docker_wanted() {
            lines.push(keys(&[("e", "allow a Docker engine, which a program wants")]));
        }
        let ports: Vec<_> = ports.iter().map(PortSpec::spell_fixed).collect();
        if !ports.is_empty() {
            lines.push(format!(" Ports: {}", ports.join(", ")));
        }
        lines.extend(self.message.lines().take(2).map(|line| format!(" {line}")));
        lines.push(keys(&[
            ("d", "detach"),
            ("c", "changes so far"),
            ("r", "rewind"),
            ("f", "forward a port"),
            ("s", "shell"),
            ("Esc", "back"),
        ]));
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
    fn every_page_fits_any_terminal() {
        let terms = AttachInfo { name: "clause-1".into(), panel_key: None, survives_hangup: false };
        for (rows, columns) in [(1, 1), (3, 10), (24, 80)] {
            let mut menu = asking(30);
            let (host, diff) = (menu.status.hosts[0].clone(), vec!["\t世界".repeat(40); 99]);
            for page in [Page::Home, Page::Host(host), Page::Port("1".into()), Page::Diff(diff, 98)]
            {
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
