//! The git settings that a session takes from the host's.
//!
//! From the weakest to the strongest, git reads the host's preferences, the profile's `.gitconfig`,
//! the host's name and address, what `git config --global` set inside, and the repository's file.

use super::Inputs;
use crate::home::settings::GitIdentity;
use crate::protocol::guest::{Preparation, SESSION_GITCONFIG};
use crate::workspace::git_config::{self, Setting};

/// Where the profile's file is mounted when the session's has its place.
pub const PROFILE_GITCONFIG: &str = "/etc/clause/profile.gitconfig";

pub(super) fn prepare(inputs: &Inputs, wanted: &mut Preparation) {
    let Some(host) = &inputs.survey.host_git else { return };
    let (mut weak, mut strong) = (Vec::new(), Vec::new());
    if inputs.setup.settings.git.identity == GitIdentity::Host {
        (weak, strong) = (host.preferences(), host.identity());
        for (key, path, text) in [
            ("core.excludesfile", "/etc/clause/gitignore", &host.ignore),
            ("core.attributesfile", "/etc/clause/gitattributes", &host.attributes),
        ] {
            if !text.is_empty() {
                weak.push(Setting::new(key, path));
                wanted.appended.push((path.into(), text.clone()));
            }
        }
    }
    // Another image may have a git before 2.35, which this style stops from checking anything out.
    for setting in weak.iter_mut().filter(|_| inputs.survey.adaptation.is_some()) {
        if *setting == Setting::new("merge.conflictstyle", "zdiff3") {
            setting.value = "diff3".into();
        }
    }
    let settings = [weak, vec![Setting::new("include.path", PROFILE_GITCONFIG)], strong].concat();
    wanted.appended.push((SESSION_GITCONFIG.into(), git_config::write(&settings)));
}
