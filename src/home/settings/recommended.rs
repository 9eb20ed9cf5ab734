//! The values that a new profile starts with, where they differ from the built-in defaults.
//!
//! A built-in default never changes, since existing profiles rely on it. A better value is added to
//! [`VALUES`]: new profiles get it in their file, and `clause doctor` offers it to the others.

use super::{edit, file, keys};
use crate::error::Result;
use crate::files;
use crate::home::{Home, Profile};

pub struct Recommended {
    /// With `value`, as `clause config set` takes them.
    pub key: &'static str,
    pub value: &'static str,
    /// Completes "A new profile ...".
    pub effect: &'static str,
}

pub const VALUES: &[Recommended] = &[
    Recommended {
        key: "container.env.ENABLE_CLAUDEAI_MCP_SERVERS",
        value: "false",
        effect: "keeps your claude.ai connectors, such as mail and drive, out of its sessions",
    },
    Recommended {
        key: "workspace.path",
        value: "host",
        effect: "has the workspace at its host path, so that printed paths work and each project has \
                 its own trust and local MCP servers; the conversations stay",
    },
    Recommended {
        key: "workspace.private",
        value: "@builds",
        effect: "has its own .venv and other builds that the host cannot share, empty at first",
    },
    Recommended {
        key: "container.home",
        value: "project",
        effect: "keeps caches, toolchains and shell history, for each project",
    },
    Recommended { key: "container.timezone", value: "host", effect: "has your time zone, not UTC" },
    Recommended {
        key: "git.identity",
        value: "host",
        effect: "commits with the name, address and preferences that your own git has in the folder",
    },
    Recommended {
        key: "host.editor",
        value: "true",
        effect: "connects Claude to the editor that has the workspace open",
    },
];

/// Those whose key neither the profile's file nor the shared one sets, to any value.
pub fn missing(home: &Home, profile: &Profile) -> Result<Vec<&'static Recommended>> {
    let mut set = Vec::new();
    for path in [home.config_file(), profile.settings_file()] {
        set.extend(file::parse(&files::read_text(&path)?.unwrap_or_default(), &path)?);
    }
    let mut missing = Vec::new();
    for recommended in VALUES {
        let (key, entry) = keys::find(recommended.key)?;
        let mut values = set.iter().filter(|(known, _)| known.name == key.name);
        if !values.any(|(_, value)| entry.is_none_or(|entry| value.get(entry).is_some())) {
            missing.push(recommended);
        }
    }
    Ok(missing)
}

/// Writes the missing ones into the profile's file. Call it under the home's lock.
pub fn adopt(home: &Home, profile: &Profile) -> Result<()> {
    let path = profile.settings_file();
    let mut text = files::read_text(&path)?.unwrap_or_default();
    for recommended in missing(home, profile)? {
        let (key, entry) = keys::find(recommended.key)?;
        let change = |current| key.changed_to(current, entry, Some(recommended.value));
        text = edit::changed(&text, &path, key, change)?;
    }
    files::write(&path, text)
}
