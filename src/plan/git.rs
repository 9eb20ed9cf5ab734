//! What a session's git takes from the host's.
//!
//! From the weakest to the strongest, git reads the host's preferences, the profile's `.gitconfig`,
//! the host's name, address and signing, what `git config --global` set inside, and the repository's file.

use std::path::Path;

use super::{Inputs, Workspace};
use crate::git_config::{self, Setting};
use crate::home::settings::GitIdentity;
use crate::protocol::guest::{Preparation, Role, SESSION_GITCONFIG, WorktreePlaces};
use crate::workspace::{FilterGuards, Signing};

/// Where the profile's file is mounted when the session's has its place.
pub const PROFILE_GITCONFIG: &str = "/etc/clause/profile.gitconfig";
const SYSTEM_GITCONFIG: &str = "/etc/gitconfig";

/// The oldest gits that are allowed for: those of Debian 12, on which a profile's image may be
/// based, and of Debian 11.
const PROFILES_GIT: u8 = 39;
const OTHER_IMAGES_GIT: u8 = 30;

fn worktrees(inputs: &Inputs) -> Option<WorktreePlaces> {
    let layout = inputs.survey.layout.as_ref()?;
    let folder = layout.git.as_ref().map_or(Path::new(".git"), |git| {
        git.common.strip_prefix(&layout.root).unwrap_or(&git.common)
    });
    let is_folder = matches!(inputs.request.workspace, Workspace::Folder { .. });
    (is_folder && inputs.workdir != layout.root).then(|| WorktreePlaces {
        entries: inputs.workdir.join(folder).join("worktrees"),
        inside: inputs.workdir.into(),
        on_host: layout.root.clone(),
        has_pointers: !inputs.survey.repositories.pointers.is_empty(),
    })
}

pub(super) fn prepare(inputs: &Inputs, wanted: &mut Preparation) {
    wanted.worktrees = worktrees(inputs);
    let Inputs { setup, survey, .. } = inputs;
    let guards = &survey.filter_guards.settings;
    let has_stand_in = survey.filter_guards.has_stand_in;
    let (mut weak, mut strong) = (guards.clone(), Vec::new());
    if has_stand_in {
        wanted.appended.push((FilterGuards::SCRIPT_PATH.into(), FilterGuards::SCRIPT.into()));
    }
    let (mut attributes, mut files) = (&survey.filter_guards.attributes, Vec::new());
    if let Some(host) = &survey.host_git {
        if setup.settings.git.identity == GitIdentity::Host {
            let oldest = if survey.adaptation.is_some() { OTHER_IMAGES_GIT } else { PROFILES_GIT };
            weak.extend(host.preferences(oldest));
            strong = host.identity();
            files.push(("core.excludesfile", "/etc/clause/gitignore", &host.ignore));
            attributes = &host.attributes;
        }
        if let Some(signing) = &survey.signing {
            strong.extend(signing_settings(signing));
            let signers = &host.allowed_signers;
            files.push(("gpg.ssh.allowedsignersfile", "/etc/clause/allowed-signers", signers));
        }
    }
    files.push(("core.attributesfile", "/etc/clause/gitattributes", attributes));
    for (key, path, text) in files.into_iter().filter(|(_, _, text)| !text.is_empty()) {
        weak.push(Setting::new(key, path));
        wanted.appended.push((path.into(), text.clone()));
    }
    if survey.host_git.is_some() {
        // Git has read the image's file before this one. A filter that it defines must still win.
        if has_stand_in {
            weak.insert(guards.len(), Setting::new("include.path", SYSTEM_GITCONFIG));
        }
        let all = [weak, vec![Setting::new("include.path", PROFILE_GITCONFIG)], strong].concat();
        wanted.appended.push((SESSION_GITCONFIG.into(), git_config::write(&all)));
    } else if !weak.is_empty() {
        // This session has no file of its own. The image's may lack its last line feed.
        wanted.appended.push((SYSTEM_GITCONFIG.into(), format!("\n{}", git_config::write(&weak))));
    }
}

fn signing_settings(signing: &Signing) -> [Setting; 6] {
    [
        Setting::new("commit.gpgsign", "true"),
        Setting::new("tag.gpgsign", "true"),
        // Git wants one, but the host chooses the key.
        Setting::new("user.signingkey", "kept-on-the-host"),
        Setting::new("gpg.format", if signing.key.is_ssh() { "ssh" } else { "openpgp" }),
        // Both, since a repository may choose the other format.
        Setting::new("gpg.program", Role::Sign.path()),
        Setting::new("gpg.ssh.program", Role::Sign.path()),
    ]
}
