//! Puts offers into words for the panel, and carries out those that the user accepts.

use std::path::{Path, PathBuf};
use std::time::Duration;

use bytes::Bytes;

use super::outside;
use super::reopening::Restart;
use super::requests::{Change, SessionControl, Typing};
use crate::control::Offer;
use crate::error::{Error, OrLog, Result};
use crate::gateway::offers::{OpenOffer, Subject, WebLink};
use crate::home::commands::HostCommands;
use crate::host::Host;
use crate::observer::Observer;
use crate::prepare::Prepared;
use crate::protocol::guest::{GuestRequest, HOME, WORKSPACE};
use crate::{files, text};

/// For Claude to take the keys, and to write its history.
const SAVING_DRAFT: Duration = Duration::from_secs(1);

impl SessionControl {
    /// A session can shift the list with its links, so those have a key of their own.
    pub fn in_words(&self, OpenOffer { number, subject, .. }: &OpenOffer) -> Offer {
        let shown = |path: &Path| text::printable(&path.to_string_lossy());
        let (label, question, key, action) = match subject {
            Subject::Link(link) => {
                let (forwards, inside) = (self.gateway.forwarded_ports(), link.port_inside());
                let forward = forwards.into_iter().find(|(_, port)| inside == Some(*port));
                let link = forward.map_or(link.clone(), |(host, _)| link.forwarded_to(host));
                let question = match (inside, forward) {
                    (Some(port), None) if self.gateway.leads_to_host(port) => format!(
                        "Open this link from the session, to your own machine's port {port}? {link}"
                    ),
                    (Some(port), None) => {
                        format!("Forward port {port}, and open this link from the session? {link}")
                    }
                    _ => format!("Open this link from the session? {link}"),
                };
                (format!("open {link}"), question, 'b', "open it in your browser")
            }
            Subject::File { real, .. } => {
                let question = format!("Give the session a copy of {}?", shown(real));
                (format!("copy in {}", shown(real)), question, 'y', "copy it in")
            }
            Subject::Folder(path) => {
                let draft = if self.is_at_prompt() {
                    "The up arrow brings back what you have not sent."
                } else {
                    "Text that you have not sent is lost, unless you wait for Claude's prompt."
                };
                let question = format!(
                    "Let the session read and change {}? Only what workspace.hide names is hidden, \
                     and undo does not cover it. The conversation goes on in a new container, so \
                     all that runs there ends. {draft}",
                    shown(path)
                );
                (format!("add {}", shown(path)), question, 'y', "add it")
            }
        };
        Offer { number: *number, label, question, key, action: action.into() }
    }

    /// For a path that was typed in the panel.
    pub async fn offer_folder(&self, typed: &str) -> Result<Offer> {
        // A terminal quotes a path that is dragged onto it.
        let path = match shell_words::split(typed).as_deref() {
            Ok([word]) => PathBuf::from(word),
            _ => typed.trim().into(),
        };
        let (setup, plan) = (self.setup.clone(), self.plan.clone());
        let real = files::off_thread(move || outside::folder(&setup, &plan, &path)).await?;
        Ok(self.in_words(&self.gateway.offers().add(Subject::Folder(real))))
    }

    pub async fn accept(&self, number: u64) -> Result<String> {
        match self.gateway.offers().take(number) {
            Some(Subject::Link(link)) => self.open_link(link).await,
            Some(Subject::File { named, real }) => self.copy_file(&named, real).await,
            Some(Subject::Folder(path)) => self.add_folder(path).await,
            None => Err(Error::new("that is no longer in the list")),
        }
    }

    async fn open_link(&self, mut link: WebLink) -> Result<String> {
        // Otherwise the link would lead to whatever the host has at that port.
        if let Some(port) = link.port_inside() {
            link = link.forwarded_to(self.gateway.reach(port)?);
        }
        let commands = HostCommands::new(&self.setup.host, &self.plan.writable());
        let opened = match browser(&self.setup.host) {
            Some(program) => commands.start(program, link.to_string()).await,
            None => Err(Error::new("this machine has no browser to start")),
        };
        Ok(match opened {
            Ok(()) => format!("Opened {link}"),
            Err(error) => {
                // A message is cut short and soon gone, and a notice is neither.
                self.relay.notice(&format!("To open by hand:\n{link}"));
                format!("The link is among the notices, since {error}.")
            }
        })
    }

    async fn copy_file(&self, named: &Path, real: PathBuf) -> Result<String> {
        let host = self.setup.host.clone();
        let contents =
            Bytes::from(files::off_thread(move || outside::read_file(&host, &real)).await?);
        self.orders.dragged.lock().unwrap().insert(named.into(), contents.clone());
        self.put_at_own_path(named, &contents).await
    }

    /// For a new container, in which the conversation still names them.
    pub async fn put_dragged_back(&self) {
        let dragged = self.orders.dragged.lock().unwrap().clone();
        for (named, contents) in dragged {
            self.put_at_own_path(&named, &contents).await.or_log("put a dragged file back");
        }
    }

    /// Claude has the path already, so the copy is linked from there. Gives what the user must know.
    async fn put_at_own_path(&self, named: &Path, contents: &[u8]) -> Result<String> {
        let copy = self.put_pasted(named, contents).await?;
        let mounts = self.plan.container().into_iter().flat_map(|planned| &planned.spec.mounts);
        let mut lasting =
            mounts.map(|mount| &*mount.target).chain([HOME, WORKSPACE].map(Path::new));
        let request = GuestRequest::Link { link: named.into(), target: copy.clone().into() };
        if !lasting.any(|folder| named.starts_with(folder)) && self.guest.ask(&request, b"").await?
        {
            return Ok(String::new());
        }
        Ok(format!("The container has its own file at that path, so tell Claude of {copy}"))
    }

    /// Gives the copy's path inside.
    pub async fn put_pasted(&self, named: &Path, contents: &[u8]) -> Result<String> {
        let inside = outside::place_of_copy(named, contents);
        self.guest.write_file(inside.as_ref(), contents).await.map(|()| inside)
    }

    /// A folder that no launch would mount is refused while the container still runs.
    async fn add_folder(&self, folder: PathBuf) -> Result<String> {
        if Restart::of(&self.plan, true) != Restart::Always {
            return Err(Error::new("this session's command cannot be started again")
                .hint("launch it with --add-dir"));
        }
        let mut request = self.request.clone();
        request.add_folder(&folder);
        Prepared::gather(&self.setup, request).await?;
        if self.type_at_prompt(Typing::SaveDraft) {
            tokio::time::sleep(SAVING_DRAFT).await;
        }
        self.reopen(Change::AddFolder(folder)).await
    }
}

/// The program that opens a link on this host, if it has a screen.
fn browser(host: &Host) -> Option<&str> {
    let has_screen = host.var("DISPLAY").or(host.var("WAYLAND_DISPLAY")).is_some();
    let choices = [
        (cfg!(target_os = "macos"), "open"),
        (host.var("WSL_DISTRO_NAME").is_some(), "wslview"),
        (has_screen, "xdg-open"),
        // An editor's remote terminal names its own helper there.
        (true, host.var("BROWSER").unwrap_or_default()),
    ];
    let found =
        choices.into_iter().find(|(is_usable, name)| *is_usable && host.which(name).is_some());
    found.map(|(_, name)| name)
}
