//! Git's filters, such as one that strips a notebook's output or encrypts a file.
//!
//! Git passes over a filter that it does not know or cannot run, and would store the file as it
//! is. The user's commands stay on the host, so git inside is told that each filter is required,
//! and gets a stand-in that refuses.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{HostGit, other_configs};
use crate::files::{self, Untrusted};
use crate::git_config::{self, Setting};
use crate::text;
use crate::workspace::layout::GitLayout;
use crate::workspace::{Layout, tracked};

const LFS: &str = "lfs";
const UNCHANGED: &str = "cat";
const ATTRIBUTES: &str = ".gitattributes";
const MAX_ATTRIBUTES_BYTES: u64 = 1 << 20;
const MAX_ATTRIBUTES_FILES: usize = 500;
/// A session can write the repository's settings.
const MAX_FILTERS: usize = 1000;

/// What keeps git inside from storing a file without its filter.
#[derive(Default)]
pub struct FilterGuards {
    /// The profile's and the repository's own settings win over them.
    pub settings: Vec<Setting>,
    /// The text of the user's attributes file, if it names a filter.
    pub attributes: String,
    /// Some of the settings run [`Self::SCRIPT`].
    pub has_stand_in: bool,
    pub notices: Vec<String>,
}

impl FilterGuards {
    pub const SCRIPT_PATH: &str = "/etc/clause/missing-filter";
    /// Stands in for a `clean` command. `git status` runs that too, on a file that git has just
    /// checked out, so what the index already has for this path passes.
    pub const SCRIPT: &str = r#"id=$(git hash-object --no-filters --stdin)
[ "$id" = "$(git rev-parse -q --verify ":0:$1")" ] && exec git cat-file blob "$id"
echo "clause: this file's filter is set up only on the host" >&2
exit 1
"#;
}

/// What some settings say of one filter.
#[derive(Default)]
struct GitFilter<'a> {
    clean: Option<&'a str>,
    process: Option<&'a str>,
    required: Option<bool>,
}

impl GitFilter<'_> {
    /// Whether git must not store a file without it.
    fn is_needed(&self) -> bool {
        match self.clean {
            _ if self.process.is_some() => true,
            Some(command) => command.trim() != UNCHANGED,
            None => self.required == Some(true),
        }
    }
}

/// By their names. A later setting wins.
fn filters<'a>(
    settings: impl IntoIterator<Item = &'a Setting>,
) -> BTreeMap<&'a str, GitFilter<'a>> {
    let mut found: BTreeMap<&str, GitFilter> = BTreeMap::new();
    for Setting { key, value } in settings {
        let Some(rest) = key.strip_prefix("filter.") else { continue };
        let Some((name, field)) = rest.rsplit_once('.') else { continue };
        let filter = found.entry(name).or_default();
        let command = if value.is_empty() { None } else { Some(value.as_str()) };
        match field {
            "clean" => filter.clean = command,
            "process" => filter.process = command,
            "required" => {
                filter.required = Some(super::values::boolean(value).unwrap_or(value != "0"));
            }
            _ => {}
        }
    }
    found
}

impl HostGit {
    /// `has_lfs` says that the image has git-lfs. `profile` is the profile's `.gitconfig`, for a
    /// session that has a user to read the notices.
    pub fn filter_guards(
        &self,
        layout: &Layout,
        nested_git_folders: &[PathBuf],
        has_lfs: bool,
        profile: Option<&Path>,
    ) -> FilterGuards {
        let repository = layout.git.as_ref().map(GitLayout::settings).unwrap_or_default();
        let mut needed = filters(self.settings.iter().chain(&repository));
        needed.retain(|_, filter| filter.is_needed());
        let others = other_configs::read(layout, &repository, nested_git_folders);
        needed.extend(others.iter().flat_map(filters).filter(|(_, filter)| filter.is_needed()));
        let mut guards = FilterGuards::default();
        // `git lfs install` fails if it finds other commands than its own.
        if has_lfs && needed.remove(LFS).is_some() {
            guards.settings.push(Setting::new("filter.lfs.required", "true"));
        }
        let clean = format!("sh {} %f", FilterGuards::SCRIPT_PATH);
        for name in needed.keys().take(MAX_FILTERS) {
            // Without a `smudge` command, a checkout would remove the file and then fail.
            let fields = [("required", "true"), ("clean", clean.as_str()), ("smudge", UNCHANGED)];
            for (field, value) in fields {
                guards.settings.push(Setting::new(&format!("filter.{name}.{field}"), value));
            }
        }
        guards.has_stand_in = !needed.is_empty();
        if let Some(profile) = profile {
            guards.notices = self.filter_notices(layout, &repository, profile, has_lfs);
        }
        if self.attributes.contains("filter=") {
            guards.attributes = self.attributes.clone();
        }
        guards
    }

    /// One for each of the user's filters that the project uses and that git inside lacks.
    fn filter_notices(
        &self,
        layout: &Layout,
        repository: &[Setting],
        profile: &Path,
        has_lfs: bool,
    ) -> Vec<String> {
        let mut missing = filters(&self.settings);
        missing.retain(|name, filter| filter.is_needed() && !(*name == LFS && has_lfs));
        if missing.is_empty() {
            return Vec::new();
        }
        // A file that cannot be read defines nothing, and git inside says why.
        let written = files::read_text(profile).ok().flatten().unwrap_or_default();
        let inside = git_config::parse(&written).unwrap_or_default();
        for (name, filter) in filters(inside.iter().chain(repository)) {
            if filter.clean.or(filter.process).is_some() || filter.required == Some(false) {
                missing.remove(name);
            }
        }
        let profile = profile.display();
        let notice = |name| match name {
            LFS => "The image has no git-lfs, so git inside refuses to store LFS files.".into(),
            _ => format!(
                "Your git filter {} stays on the host, so git inside refuses to store or compare \
                 changes to its files. Install it in the image and define it in {profile}, or \
                 give it `clean = cat` there to store them unfiltered.",
                text::printable(name)
            ),
        };
        self.used_among(missing.into_keys().collect(), layout).into_iter().map(notice).collect()
    }

    /// Those of these filters that the user's or the project's attributes name.
    fn used_among<'a>(&self, mut unseen: BTreeSet<&'a str>, layout: &Layout) -> Vec<&'a str> {
        if unseen.is_empty() {
            return Vec::new();
        }
        let mut used = Vec::new();
        let mut look_in = |attributes: &str| {
            let lines = attributes.lines().filter(|line| !line.trim_start().starts_with('#'));
            for word in lines.flat_map(str::split_whitespace) {
                if let Some(name) = word.strip_prefix("filter=") {
                    used.extend(unseen.take(name));
                }
            }
        };
        look_in(&self.attributes);
        if let Some(git) = &layout.git {
            look_in(&read(&git.common, Path::new("info"), "attributes").unwrap_or_default());
        }
        let mut folders = vec![Default::default()];
        folders.extend(tracked::folders_with(&layout.root, ATTRIBUTES));
        for folder in folders.iter().take(MAX_ATTRIBUTES_FILES) {
            look_in(&read(&layout.root, folder, ATTRIBUTES).unwrap_or_default());
        }
        used
    }
}

fn read(top: &Path, folder: &Path, name: &str) -> Option<String> {
    let folder = Untrusted::open(top).ok()?.below(folder)?;
    Some(text::decode(&folder.read(name, MAX_ATTRIBUTES_BYTES).ok()??))
}
