//! What a command wants.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::claude::Credential;
use crate::engine::Mount;
use crate::error::Result;
use crate::gateway::Api;
use crate::home::settings::{HomeFolder, Layers, NetworkMode, Settings, TimeZone, WorkspacePath};

#[derive(Clone)]
pub struct Request {
    /// The command, as `clause ps` and `clause diff --list` show it.
    pub label: &'static str,
    /// The words after `clause` that launch with the same profile, folder and boundary again.
    pub again: Vec<String>,
    pub purpose: Purpose,
    pub isolation: Isolation,
    pub workspace: Workspace,
    pub state: ClaudeState,
    /// Instead of the profile's image. It is pulled if it is missing, and gets Claude Code.
    pub image: Option<String>,
    /// Beside those of the settings. Each source is canonical.
    pub mounts: Vec<Mount>,
    /// Instead of the one that the settings choose.
    pub credential: Option<Credential>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// The user's own launch.
    Terminal,
    /// The user's own task, with nobody to answer questions.
    Headless,
    /// One of a server's many.
    Server,
    /// One model call: no workspace, no state, nothing of the host and no other network.
    Sealed {
        api: Option<Api>,
        turns: Turns,
    },
    Maintenance(Maintenance),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Turns {
    /// The agent reports each turn itself.
    Reported,
    /// The broker lets one model call through.
    LimitedToOne,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Maintenance {
    Login,
    /// Tries the image and the engine.
    Check,
    /// Git must see the paths that the host has.
    AddWorktree,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Isolation {
    Container,
    /// bubblewrap or Seatbelt, for a sealed call. The gateway is its one way out.
    OsSandbox,
    /// `--no-container`, or a sealed call that only the CLI's flags confine.
    None,
}

#[derive(Clone, Debug)]
pub enum Workspace {
    /// A canonical path. `explicit` if the user named it.
    Folder { path: PathBuf, explicit: bool },
    /// A folder that clause filled for this session. It gets no checkpoint.
    Copy(PathBuf),
    /// Empty, and gone when the session ends.
    Scratch,
}

/// Where Claude keeps its settings, login and history.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClaudeState {
    Profile,
    Throwaway,
}

impl Isolation {
    pub fn of_flag(no_container: bool) -> Self {
        if no_container { Self::None } else { Self::Container }
    }
}

impl Purpose {
    pub fn is_sealed(self) -> bool {
        matches!(self, Self::Sealed { .. })
    }

    /// Whether the user started it for work of their own.
    pub fn is_users_own(self) -> bool {
        matches!(self, Self::Terminal | Self::Headless)
    }

    /// The settings that hold for a session of this purpose.
    pub fn settings(self, own: &Settings) -> Result<Settings> {
        let mut settings = own.clone();
        match self {
            Self::Terminal | Self::Headless => {}
            Self::Server => settings.workspace.path = WorkspacePath::Fixed,
            // It keeps only the credential, the image and the limits.
            Self::Sealed { .. } => {
                settings = Layers::default().settings()?;
                settings.auth = own.auth;
                settings.build = own.build.clone();
                settings.network.mode = NetworkMode::Allowlist;
                settings.container.timezone = TimeZone::Image;
                settings.container.memory = own.container.memory;
                settings.container.cpus = own.container.cpus;
                settings.container.pids = own.container.pids;
            }
            Self::Maintenance(job) => {
                settings.container.on_create.clear();
                settings.workspace.checkpoint = false;
                settings.workspace.private.builds = false;
                settings.container.image.take_if(|_| job != Maintenance::Check);
                if job == Maintenance::AddWorktree {
                    settings.workspace.path = WorkspacePath::Host;
                }
            }
        }
        settings.container.pass_env.retain(|name| !own.secrets.owns_variable(&name.0));
        if !self.is_users_own() {
            // They would be taken from the user's own session, or from each other.
            settings.host.ports.0.clear();
            settings.standby.0 = Default::default();
            settings.container.devcontainer = false;
            settings.workspace.repository = false;
            settings.container.home = HomeFolder::Fresh;
            settings.secrets.0.clear();
        }
        // On a network that others share, the bridge's port would be theirs too.
        settings.host.editor &= self == Self::Terminal && !settings.network.is_shared();
        settings.host.clipboard &= self == Self::Terminal;
        Ok(settings)
    }
}

impl Request {
    /// In a container, on a scratch workspace.
    pub fn new(label: &'static str, purpose: Purpose) -> Self {
        Self {
            label,
            again: Vec::new(),
            purpose,
            isolation: Isolation::Container,
            workspace: Workspace::Scratch,
            state: if purpose.is_sealed() { ClaudeState::Throwaway } else { ClaudeState::Profile },
            image: None,
            mounts: Vec::new(),
            credential: matches!(purpose, Purpose::Maintenance(_)).then_some(Credential::Missing),
        }
    }

    pub fn uses_profile_state(&self) -> bool {
        self.state == ClaudeState::Profile
    }

    /// The folder, if this is the user's own work in a project of theirs, with their profile.
    pub fn own_folder(&self) -> Option<&Path> {
        let Workspace::Folder { path, .. } = &self.workspace else { return None };
        (self.purpose.is_users_own() && self.uses_profile_state()).then_some(path)
    }

    pub fn is_contained(&self) -> bool {
        self.isolation == Isolation::Container
    }
}
