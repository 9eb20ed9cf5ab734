//! Where each side keeps a project's conversations and memory.

use std::path::{Path, PathBuf};

use super::ImportedProject;
use crate::claude::state::history_name;

pub struct Histories {
    pub host_conversations: PathBuf,
    pub host_memory: PathBuf,
    /// Below the profile's Claude folder, as is the next.
    pub conversations: PathBuf,
    pub memory: PathBuf,
}

impl Histories {
    pub fn of(project: &ImportedProject, host_folder: &Path) -> Self {
        let on_host = |folder: &Path| host_folder.join("projects").join(history_name(folder));
        let inside = |folder: &Path| {
            let name = project.history.clone().unwrap_or_else(|| history_name(folder));
            Path::new("projects").join(name)
        };
        Self {
            host_conversations: on_host(&project.folder),
            host_memory: on_host(&project.repository).join("memory"),
            conversations: inside(&project.workdir),
            memory: inside(&project.repository_inside).join("memory"),
        }
    }

    /// Each of the host's two folders, and its path in a session that has this Claude folder.
    pub fn moves(&self, claude_dir: &Path) -> [(PathBuf, PathBuf); 2] {
        [
            (self.host_conversations.clone(), claude_dir.join(&self.conversations)),
            (self.host_memory.clone(), claude_dir.join(&self.memory)),
        ]
    }
}
