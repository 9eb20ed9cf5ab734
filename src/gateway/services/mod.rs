//! What the host does for a container beside carrying its traffic. This file describes each
//! service once, and the planner, the guest and the launch line all follow that.

mod browser;
pub mod clipboard;
pub mod editor;
mod notifications;
mod sign_in;
pub mod signer;
mod ssh_agent;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::forwards::Forwards;
use super::notices::Notices;
use super::offers::Offers;
use crate::claude::ide;
use crate::error::Result;
use crate::home::Setup;
use crate::host::Host;
use crate::notify::Desktop;
use crate::protocol::Stream;
use crate::protocol::guest::{
    BROWSER_SOCKET, CLIPBOARD_SOCKET, EDITOR_PORT, ListenAddress, NOTIFY_SOCKET, Role, SIGN_SOCKET,
};
use browser::Browser;
use clipboard::{Clipboard, Paste};
use editor::{Bridge, EditorSpec};
use signer::{Signer, SignerSpec};
use ssh_agent::SshAgent;

const SSH_AGENT_SOCKET: &str = "/run/clause-ssh-agent.sock";

/// A service as a plan holds it. The guest names a service by its place in the plan's list.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HostService {
    /// Links that a program wants opened, and the answers of sign-in pages.
    Browser,
    /// The socket of the host's agent.
    SshAgent(PathBuf),
    Signer(SignerSpec),
    Editor(EditorSpec),
    Clipboard,
    Notifications,
}

pub struct ServiceDescription {
    /// Where the guest listens for it.
    pub listener: ListenAddress,
    pub variables: Vec<(&'static str, String)>,
    /// These are set only where the user has given no value.
    pub default_variables: Vec<(&'static str, String)>,
    /// Each program that one of the guest's stands in for.
    pub stand_ins: Vec<(&'static str, Role)>,
    /// A label and a value.
    pub on_launch_line: Option<(&'static str, String)>,
}

/// Something that the user did on the host, which a container cannot forge.
#[derive(Clone, Copy)]
pub enum UserEvent {
    PasteKey,
    /// They have attached from the terminal of the editor at this port.
    InEditor(u16),
}

pub trait ServiceServer: Send + Sync {
    /// Serves one connection from inside. Returns `None` if it ended early.
    fn serve<'a>(&'a self, stream: Stream, notices: &'a Notices) -> BoxFuture<'a, Option<()>>;

    fn hear(&self, _: UserEvent) {}
}

impl HostService {
    /// Finds the services that the granted settings ask for and the host has, in the launch line's
    /// order. The planner adds the browser, which needs no look at the host.
    pub fn find(
        setup: &Setup,
        root: Option<&Path>,
        signer: Option<SignerSpec>,
    ) -> Result<Vec<Self>> {
        let (host, wanted, mut found) = (&setup.host, &setup.settings.host, Vec::new());
        if wanted.ssh_agent {
            found.push(Self::SshAgent(ssh_agent::find(host)?));
        }
        found.extend(signer.map(Self::Signer));
        if wanted.editor
            && let Some(root) = root
        {
            found.push(Self::Editor(EditorSpec::find(host, root)));
        }
        if wanted.clipboard && Clipboard::detect(host).is_some() {
            found.push(Self::Clipboard);
        }
        if setup.settings.session.notify {
            found.push(Self::Notifications);
        }
        Ok(found)
    }

    pub fn describe(&self) -> ServiceDescription {
        let at = |listener| ServiceDescription {
            listener,
            variables: Vec::new(),
            default_variables: Vec::new(),
            stand_ins: Vec::new(),
            on_launch_line: None,
        };
        let socket = |path: &str| at(ListenAddress::Socket(path.into()));
        match self {
            Self::Browser => ServiceDescription {
                stand_ins: vec![("/usr/local/bin/xdg-open", Role::Open)],
                default_variables: vec![("BROWSER", Role::Browser.path())],
                ..socket(BROWSER_SOCKET)
            },
            Self::SshAgent(_) => ServiceDescription {
                variables: vec![("SSH_AUTH_SOCK", SSH_AGENT_SOCKET.into())],
                on_launch_line: Some(("ssh", "agent".into())),
                ..socket(SSH_AGENT_SOCKET)
            },
            Self::Signer(spec) => {
                let kind = if spec.signing.key.is_ssh() { "SSH" } else { "OpenPGP" };
                let on_launch_line = Some(("signs", format!("commits with your {kind} key")));
                ServiceDescription { on_launch_line, ..socket(SIGN_SOCKET) }
            }
            Self::Editor(spec) => ServiceDescription {
                variables: vec![
                    (ide::PORT_VARIABLE, EDITOR_PORT.to_string()),
                    (ide::NO_INSTALL_VARIABLE, "1".into()),
                ],
                on_launch_line: spec.name.clone().map(|name| ("editor", name)),
                ..at(ListenAddress::Port(EDITOR_PORT))
            },
            Self::Clipboard => ServiceDescription {
                stand_ins: vec![("/usr/local/bin/xclip", Role::Clipboard)],
                on_launch_line: Some(("clipboard", "images".into())),
                ..socket(CLIPBOARD_SOCKET)
            },
            Self::Notifications => ServiceDescription {
                stand_ins: vec![("/usr/local/bin/notify-send", Role::Notify)],
                ..socket(NOTIFY_SOCKET)
            },
        }
    }

    /// `writable` is what the session mounts to write. Returns `None` if the host no longer has
    /// what the service needs.
    pub(super) fn start(
        &self,
        host: &Host,
        writable: &[PathBuf],
        desktop: &Option<Arc<Desktop>>,
        offers: &Offers,
        forwards: &Arc<Forwards>,
    ) -> Option<Box<dyn ServiceServer>> {
        Some(match self {
            Self::Browser => Box::new(Browser::new(offers.clone(), forwards.clone())),
            Self::SshAgent(path) => Box::new(SshAgent(path.clone())),
            Self::Signer(spec) => Box::new(Signer::new(spec, host, writable)),
            Self::Editor(spec) => Box::new(Bridge::new(spec.clone())),
            Self::Clipboard => Box::new(Paste::new(Clipboard::detect(host)?)),
            Self::Notifications => Box::new(notifications::Notifications(desktop.clone())),
        })
    }
}
