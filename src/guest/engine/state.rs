//! What process 1 leaves for the daemon's helpers, and how those find the programs that they replace.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::protocol::guest::Account;

/// It ends with the container.
pub const FOLDER: &str = "/run/clause-engine";
/// Where the image has its own programs.
pub const IMAGE_PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin";
const SESSION_FILE: &str = "session.json";

#[derive(Serialize, Deserialize)]
pub struct SessionFacts {
    /// As the session knows it. In here it is root.
    pub account: Account,
    /// The session's folders that the engine can write.
    pub folders: Vec<PathBuf>,
    /// See [`crate::protocol::docker::EngineSetup::certificates`].
    pub certificates: String,
}

impl SessionFacts {
    pub fn save(&self) -> io::Result<()> {
        std::fs::write(path(SESSION_FILE), serde_json::to_vec(self)?)
    }

    pub fn load() -> io::Result<Self> {
        Ok(serde_json::from_slice(&std::fs::read(path(SESSION_FILE))?)?)
    }
}

pub fn path(name: &str) -> PathBuf {
    Path::new(FOLDER).join(name)
}

pub fn images_own(program: &str) -> io::Result<PathBuf> {
    let mut places = IMAGE_PATH.split(':').map(|folder| Path::new(folder).join(program));
    places.find(|path| path.exists()).ok_or_else(|| io::Error::other(format!("no {program}")))
}
