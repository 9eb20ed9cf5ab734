//! What was found on the host, for the planner.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::claude::Credential;
use crate::claude::project_folder::ProjectFolder;
use crate::claude::provider::HostSettings;
use crate::engine::{Endpoint, Facts, Mount};
use crate::gateway::HostService;
use crate::image::guest::GuestFolder;
use crate::image::other::Adaptation;
use crate::workspace::builds::Builds;
use crate::workspace::repositories::Repositories;
use crate::workspace::tools::WantedTool;
use crate::workspace::{FilterGuards, Hidden, HostGit, Layout, Signing};

/// Every path is canonical.
#[derive(Default)]
pub struct Survey {
    pub state_root: PathBuf,
    pub host_home: PathBuf,
    /// `None` under `--no-container`.
    pub engine: Option<EngineSurvey>,
    pub image: String,
    pub is_profiles_image: bool,
    /// For an image that is not the profile's, once clause has looked inside it.
    pub adaptation: Option<Adaptation>,
    pub credential: Credential,
    /// `None` for a call to another maker's model.
    pub host_settings: Option<HostSettings>,
    pub layout: Option<Layout>,
    /// What the user would call the session: its worktree's branch, or else its folder.
    pub name: Option<String>,
    pub is_task: bool,
    /// A task of its repository runs, and may hold the ports that the settings list.
    pub is_beside_task: bool,
    /// An earlier release has kept a home folder for this worktree alone.
    pub has_own_home: bool,
    /// `None` if the session has the profile's own Claude folder, or a throwaway one.
    pub project_folder: Option<ProjectFolder>,
    pub has_login_file: bool,
    /// Where the session starts, relative to the layout's root.
    pub subfolder: PathBuf,
    /// The workspace is part of a repository that is not mounted.
    pub lacks_git: bool,
    /// `None` if the session takes nothing from it.
    pub host_git: Option<HostGit>,
    pub filter_guards: FilterGuards,
    pub signing: Option<Signing>,
    pub hidden: Vec<Hidden>,
    pub hidden_in_added: Vec<HostPath>,
    pub builds: Builds,
    pub tools: Vec<WantedTool>,
    /// The folders of the user's that a container could write, and those in them that it does not see.
    pub writable: Vec<PathBuf>,
    pub unseen: Vec<PathBuf>,
    pub repositories: Repositories,
    /// From the settings and the request, each with whether it is a folder.
    pub mounts: Vec<(Mount, bool)>,
    /// Parts of the host's Claude folder, by their name in it.
    pub shared: Vec<(&'static str, HostPath)>,
    pub shared_pieces: SharedPieces,
    /// What no container may see, whatever is mounted.
    pub secrets: Vec<HostPath>,
    /// Files of clause's own that lie outside its folder, which no container may write.
    pub linked_files: Vec<PathBuf>,
    pub certificates: String,
    /// The host's, if the session is to have it.
    pub time_zone: Option<String>,
    pub services: Vec<HostService>,
}

impl Survey {
    /// In the workspace and in the added folders.
    pub fn all_hidden(&self) -> Vec<HostPath> {
        let mut all = self.hidden_in_added.clone();
        if let Some(Layout { root, .. }) = &self.layout {
            let place =
                |it: &Hidden| HostPath { path: root.join(&it.path), is_folder: it.is_folder };
            all.extend(self.hidden.iter().map(place));
        }
        all
    }
}

/// For the shared folders that hold links.
#[derive(Default)]
pub struct SharedPieces {
    /// A folder's name, a place below it, and what belongs there.
    pub found: Vec<(&'static str, PathBuf, HostPath)>,
    /// Why each other link is not followed.
    pub refused: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EngineSurvey {
    /// `None` in a dry run that could not reach one.
    pub endpoint: Option<Endpoint>,
    pub facts: Facts,
    pub guest: GuestFolder,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HostPath {
    pub path: PathBuf,
    pub is_folder: bool,
}
