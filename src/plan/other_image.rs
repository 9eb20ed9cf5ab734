//! What a plan gains in an image that is not the profile's.

use std::path::{Component, Path};

use super::{Environment, Inputs, Value};
use crate::claude_names::PROGRAM;
use crate::claude_names::{self, CLAUDE_DIR};
use crate::engine::Mount;
use crate::image::other::Adaptation;
use crate::protocol::guest::{HOME, Preparation, WORKSPACE};

/// Where clause's copy of Claude Code is mounted.
pub const CLAUDE_COPY: &str = "/opt/claude-code";

impl Inputs<'_> {
    /// The home folder of the session's account.
    pub(super) fn home_inside(&self) -> &Path {
        let user = self.survey.adaptation.as_ref().and_then(|adaptation| adaptation.user.as_ref());
        user.map_or(Path::new(HOME), |user| &user.home)
    }
}

/// They lie below clause's own and the user's.
pub(super) fn add_variables(inputs: &Inputs, env: &mut Environment) {
    let Some(adaptation) = &inputs.survey.adaptation else { return };
    env.set("HOME", inputs.home_inside().display());
    for (name, value) in &adaptation.env {
        let mut value = value.clone();
        if name == "PATH" && adaptation.claude.is_some() {
            value += &format!(":{CLAUDE_COPY}");
        }
        env.0.entry(name.clone()).or_insert(Value::Text(value));
    }
}

pub(super) fn prepare(inputs: &Inputs, mounts: &[Mount], wanted: &mut Preparation) {
    let Some(adaptation) = &inputs.survey.adaptation else { return };
    let Adaptation { claude, workspace_alias, expects_root, has_sudo, .. } = adaptation;
    let mut links = Vec::new();
    if claude.is_some() {
        // For login shells, which set a PATH of their own.
        links.push((
            Path::new("/usr/local/bin").join(PROGRAM),
            Path::new(CLAUDE_COPY).join(PROGRAM),
        ));
    }
    let home = inputs.home_inside();
    if home != Path::new(HOME) {
        wanted.links.push((home.join(claude_names::FOLDER), CLAUDE_DIR.into()));
    }
    if let Some(folders) = workspace_alias {
        let mounted = inputs.workdir.join(&folders.mounted).components().collect();
        links.push((folders.alias.clone(), mounted));
    }
    // A link replaces what has its name, which must be nothing of the host's.
    let is_free = |link: &Path| {
        let mut taken =
            mounts.iter().map(|mount| mount.target.as_path()).chain([Path::new(WORKSPACE)]);
        link.is_absolute()
            && link.components().all(|part| part != Component::ParentDir)
            && taken.all(|taken| !link.starts_with(taken) && !taken.starts_with(link))
    };
    wanted.links.extend(links.into_iter().filter(|(link, _)| is_free(link)));
    if *expects_root && *has_sudo {
        wanted.appended.push(("/etc/sudoers".into(), "\nclaude ALL=(ALL) NOPASSWD: ALL\n".into()));
        // sudo refuses an account that this file lacks.
        wanted.appended.push(("/etc/shadow".into(), "claude:*:::::::\n".into()));
    }
}

/// For Claude's briefing, instead of the advice for the profile's image.
pub(super) fn about_tools(inputs: &Inputs) -> Option<String> {
    let place = match inputs.survey.adaptation.as_ref()?.workspace_alias {
        Some(_) => {
            "This is the project's dev container, without its mounts, ports and privileges. To keep \
             a tool, add it to the dev container's files: the user approves that at the next launch."
        }
        None => {
            "The user chose this image. It may have no sudo; ask them to add a missing tool to it."
        }
    };
    Some(format!("- {place}"))
}
