//! A plan's inputs: what a command asks for, and what was found on the host.

use std::path::PathBuf;

use crate::claude::Credential;
use crate::engine::Mount;
use crate::gateway::{Broker, Clipboard};
use crate::workspace::{Hidden, Layout};

#[derive(Clone)]
pub struct Request {
    /// The command, as `clause ps` and `clause diff --list` show it.
    pub label: &'static str,
    pub workspace: Workspace,
    pub state: State,
    /// Instead of the profile's image. It is pulled if it is missing, and gets Claude Code.
    pub image: Option<String>,
    /// Beside those of the settings. Each source is canonical.
    pub mounts: Vec<Mount>,
    /// Instead of the one that the settings choose.
    pub credential: Option<Credential>,
    /// Another provider's broker. Claude then gets no credential.
    pub broker: Option<Broker>,
    pub interactive: bool,
    pub no_container: bool,
    /// For one model call: no workspace, no state, nothing of the host and no other network.
    pub sealed: bool,
    /// Whether the `standby` setting applies.
    pub standby: bool,
    /// The session adds a git worktree, so the list of them stays writable.
    pub adds_worktree: bool,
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
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Profile,
    Throwaway,
}

impl Request {
    pub fn new(label: &'static str) -> Self {
        Self {
            label,
            workspace: Workspace::Scratch,
            state: State::Profile,
            image: None,
            mounts: Vec::new(),
            credential: None,
            broker: None,
            interactive: false,
            no_container: false,
            sealed: false,
            standby: false,
            adds_worktree: false,
        }
    }

    pub fn uses_profile_state(&self) -> bool {
        self.state == State::Profile && !self.sealed
    }
}

/// Every path is canonical.
pub struct Survey {
    pub state_root: PathBuf,
    pub image: String,
    pub credential: Credential,
    /// What stands in for a brokered key.
    pub placeholder: String,
    pub layout: Option<Layout>,
    pub hidden: Vec<Hidden>,
    /// From the settings and the request, each with whether it is a folder.
    pub mounts: Vec<(Mount, bool)>,
    /// Parts of the host's Claude folder, by their name in it.
    pub shared: Vec<(&'static str, Entry)>,
    /// What no container may see, whatever is mounted.
    pub secrets: Vec<Entry>,
    /// Files of clause's own that lie outside its folder, which no container may write.
    pub linked_files: Vec<PathBuf>,
    pub certificates: String,
    pub ssh_agent: Option<PathBuf>,
    pub clipboard: Option<Clipboard>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub path: PathBuf,
    pub is_folder: bool,
}
