//! What a command wants.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::claude::Credential;
use crate::engine::Mount;
use crate::gateway::Api;

#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    /// The command, as `clause ps` and `clause diff --list` show it.
    pub label: String,
    /// The words after `clause` that launch with the same profile, folder and boundary again.
    pub again: Vec<String>,
    /// `None` if the caller starts its own commands in the session.
    pub command: Option<MainCommand>,
    pub purpose: Purpose,
    pub isolation: Isolation,
    pub workspace: Workspace,
    /// The folder that a copied workspace was filled from.
    pub seed: Option<PathBuf>,
    pub state: ClaudeState,
    /// Instead of the profile's image. It is pulled if it is missing, and gets Claude Code.
    pub image: Option<String>,
    /// Beside those of the settings. Each source is canonical.
    pub mounts: Vec<Mount>,
    /// Where hidden files of added folders have been moved during the session. They stay hidden.
    pub renamed_hidden: Vec<PathBuf>,
    /// The folders that `@builds` had found for the session's last container, as relative paths.
    pub earlier_builds: Vec<PathBuf>,
    /// Instead of the one that the settings choose.
    #[serde(skip)]
    pub credential: Option<Credential>,
    /// It runs a command that the user typed to change the whole profile, and nothing of a project's.
    pub changes_profile: bool,
    /// What the flags of a server name.
    pub granted: Vec<ServerGrant>,
}

/// One thing of the profile's that a server's sessions get only if a flag names it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
pub enum ServerGrant {
    Mounts,
    Variables,
    Services,
    SshAgent,
    ClaudeFolder,
}

/// What a session is opened for, and ends with.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MainCommand {
    /// `env` is for this command alone.
    Claude {
        args: Vec<String>,
        env: BTreeMap<String, String>,
    },
    Shell {
        args: Vec<String>,
    },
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

#[derive(Clone, Debug, Serialize, Deserialize)]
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
}

impl Request {
    /// In a container, on a scratch workspace.
    pub fn new(label: &str, purpose: Purpose) -> Self {
        Self {
            label: label.into(),
            again: Vec::new(),
            command: None,
            purpose,
            isolation: Isolation::Container,
            workspace: Workspace::Scratch,
            seed: None,
            state: match purpose {
                Purpose::Server | Purpose::Sealed { .. } => ClaudeState::Throwaway,
                Purpose::Terminal | Purpose::Headless | Purpose::Maintenance(_) => {
                    ClaudeState::Profile
                }
            },
            image: None,
            mounts: Vec::new(),
            renamed_hidden: Vec::new(),
            earlier_builds: Vec::new(),
            credential: matches!(purpose, Purpose::Maintenance(_)).then_some(Credential::Missing),
            changes_profile: purpose == Purpose::Maintenance(Maintenance::Login),
            granted: Vec::new(),
        }
    }

    pub fn for_server(granted: &[ServerGrant]) -> Self {
        let mut request = Self { granted: granted.into(), ..Self::new("server", Purpose::Server) };
        if granted.contains(&ServerGrant::ClaudeFolder) {
            request.state = ClaudeState::Profile;
        }
        request
    }

    /// As `--add-dir` would have. The path is canonical.
    pub fn add_folder(&mut self, folder: &Path) {
        self.mounts.push(Mount { source: folder.into(), target: folder.into(), read_only: false });
        let insert = |words: &mut Vec<String>| {
            let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
            words.insert(end, format!("--add-dir={}", folder.display()));
        };
        insert(&mut self.again);
        if let Some(MainCommand::Claude { args, .. }) = &mut self.command {
            insert(args);
        }
    }

    /// What `--add-dir` or the panel has added.
    pub fn added_folders(&self) -> impl Iterator<Item = &Path> {
        let added = self.mounts.iter().filter(|it| !it.read_only && it.source == it.target);
        added.map(|mount| mount.source.as_path())
    }

    pub fn uses_profile_state(&self) -> bool {
        self.state == ClaudeState::Profile
    }

    pub fn is_contained(&self) -> bool {
        self.isolation == Isolation::Container
    }
}
