//! Where a project's Claude folder is, and what it last took from the profile's.
//!
//! ```text
//! STORE/.claude/      what a container mounts
//! STORE/taken.json    what the profile's folder held at the last launch
//! STORE/replaced/     the project's own files that the profile's have replaced
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::tree;
use crate::claude::state::MAX_BYTES;
use crate::error::Result;
use crate::files::three_way::Listing;
use crate::files::{self, Lock, Untrusted};
use crate::{claude_names, json};

const RECORD: &str = "taken.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProjectFolder {
    /// The profile's Claude folder.
    pub profile: PathBuf,
    pub store: PathBuf,
    /// The project's root. Without one, nothing of a session's set-up lasts.
    pub project: Option<PathBuf>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Taken {
    pub files: Listing,
    /// When each of those files last changed in a folder that forgets.
    pub last_changes: Listing,
    /// What each JSON file held, as far as the project was given it.
    pub documents: BTreeMap<PathBuf, Value>,
    /// The fingerprint of the profile's `.claude.json`.
    pub state: Option<String>,
    /// The paths that the project has had inside, and the names of its histories.
    pub workdirs: BTreeSet<PathBuf>,
    pub histories: BTreeSet<String>,
    /// A digest of the login that Claude here last saw.
    pub login: String,
    /// A digest of the changes that the user was last offered.
    pub offered: String,
}

/// Both folders, while no other command of clause's changes the project's.
pub struct OpenFolders {
    pub profile: Untrusted,
    pub own: Untrusted,
    pub taken: Taken,
    pub store: PathBuf,
    stored: Taken,
    _lock: Lock,
}

impl ProjectFolder {
    pub fn path(&self) -> PathBuf {
        self.store.join(claude_names::FOLDER)
    }

    pub(super) fn open(&self) -> Result<OpenFolders> {
        files::mark_used(&self.store);
        files::create_private_dir(&self.path())?;
        files::restore_access(&self.path())?;
        let _lock = Lock::acquire(&self.store.join("lock"))?;
        // Without it, every difference counts as a conflict, which loses nothing.
        let stored = files::read(&self.store.join(RECORD))?.unwrap_or_default();
        let stored: Taken = serde_json::from_slice(&stored).unwrap_or_default();
        let (profile, own) = (Untrusted::open(&self.profile)?, Untrusted::open(&self.path())?);
        Ok(OpenFolders {
            profile,
            own,
            taken: stored.clone(),
            store: self.store.clone(),
            stored,
            _lock,
        })
    }
}

impl OpenFolders {
    pub fn save(&self) -> Result<()> {
        if self.taken == self.stored {
            return Ok(());
        }
        files::write(&self.store.join(RECORD), serde_json::to_vec(&self.taken)?)
    }
}

/// `None` unless the file holds a JSON object.
pub fn document(top: &Untrusted, path: impl AsRef<Path>) -> Option<Value> {
    json::parse(&tree::read(top, path.as_ref(), MAX_BYTES)?).ok().filter(Value::is_object)
}

pub fn write_document(top: &Untrusted, path: impl AsRef<Path>, value: &Value) -> Result<()> {
    tree::write(top, path.as_ref(), &format!("{value:#}\n"))
}
