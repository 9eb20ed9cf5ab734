//! The user's filters. Their commands stay on the host, and git passes over a filter that it does
//! not know, so it has to be told which of them are required.

use std::collections::BTreeSet;

use super::HostGit;
use crate::files::{self, Untrusted};
use crate::home::Setup;
use crate::home::settings::GitIdentity;
use crate::text;
use crate::workspace::Layout;
use crate::workspace::git_config::{self, Setting};

/// The default image has it, and sets it up.
const LFS: &str = "lfs";
const MAX_ATTRIBUTES_BYTES: u64 = 1 << 20;

impl HostGit {
    /// With these, git refuses a file of such a filter unless the image, the profile or the
    /// repository gives it a command.
    pub fn required_filters(&self) -> Vec<Setting> {
        let names: BTreeSet<_> = self.settings.iter().filter_map(|it| filter_key(it)).collect();
        let required =
            names.into_iter().filter(|(name, key)| *key == "required" && self.requires(name));
        required.map(|(name, _)| Setting::new(&format!("filter.{name}.required"), "true")).collect()
    }

    fn requires(&self, filter: &str) -> bool {
        let is_true = |value: &str| super::values::boolean(value).unwrap_or(value != "0");
        self.get(&format!("filter.{filter}.required")).is_some_and(is_true)
    }

    /// One for each of the user's filters that their own or the repository's top attributes name,
    /// and that has no command inside.
    pub fn filter_notices(&self, setup: &Setup, layout: Option<&Layout>) -> Vec<String> {
        let mut missing: BTreeSet<_> =
            self.settings.iter().filter_map(filter_key).map(|it| it.0).collect();
        missing.remove(LFS);
        if missing.is_empty() || setup.settings.git.identity != GitIdentity::Host {
            return Vec::new();
        }
        let profile = setup.profile.gitconfig();
        let written = files::read_text(&profile).ok().flatten().unwrap_or_default();
        let mut inside = git_config::parse(&written).unwrap_or_default();
        let mut attributes = vec![self.attributes.clone()];
        if let Some(Layout { root, git, .. }) = layout {
            attributes.extend(read(Untrusted::open(root).ok(), ".gitattributes"));
            if let Some(git) = git {
                inside.extend(git.settings());
                let info = Untrusted::open(&git.common).ok().and_then(|it| it.folder("info"));
                attributes.extend(read(info, "attributes"));
            }
        }
        for (name, key) in inside.iter().filter_map(filter_key) {
            if matches!(key, "clean" | "process") {
                missing.remove(name);
            }
        }
        let lines = attributes.iter().flat_map(|text| text.lines());
        let words = lines
            .filter(|line| !line.trim_start().starts_with('#'))
            .flat_map(str::split_whitespace);
        let named = words.filter_map(|word| missing.take(word.strip_prefix("filter=")?));
        let notice = |name| {
            let effect = if self.requires(name) {
                "refuses its files"
            } else {
                "stores its files as they are"
            };
            format!(
                "Your git filter {} stays on the host, so git inside {effect}. To use it there, \
                 install it in the image and define it in {}.",
                text::printable(name),
                profile.display()
            )
        };
        named.map(notice).collect()
    }
}

/// The filter's name and the last part of the key.
fn filter_key(setting: &Setting) -> Option<(&str, &str)> {
    setting.key.strip_prefix("filter.")?.rsplit_once('.')
}

fn read(folder: Option<Untrusted>, name: &str) -> Option<String> {
    Some(text::decode(&folder?.read(name, MAX_ATTRIBUTES_BYTES).ok()??))
}
