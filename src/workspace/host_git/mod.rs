//! The system's and the user's git configuration, as git would read it for one folder.
//!
//! Git is not run, and a file that a container could have written gives only a name, an address and
//! ignore rules. The repository only answers the conditions of `includeIf`, so a session that
//! changes its branch or its remotes can choose among the user's own files.

mod committer;
mod filters;
mod other_configs;
mod portable;
mod signing;
mod values;

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSetBuilder};

pub use committer::OwnCommitter;
pub use filters::FilterGuards;
pub use portable::is_preference;
pub use signing::{Signing, SigningKey};
pub use values::is_listed;

use super::Layout;
use super::layout::GitLayout;
use crate::git_config::Setting;
use crate::home::git_files::{self, GitFiles};
use crate::host::Host;

/// Has no `Debug`: the settings may hold credentials.
#[derive(Default)]
pub struct HostGit {
    /// In the order in which git reads them, so a later one wins.
    pub settings: Vec<Setting>,
    /// The text of the global ignore file.
    pub ignore: String,
    /// Whether a container could have written that file, or chosen it.
    is_ignore_exposed: bool,
    /// The text of the global attributes file.
    pub attributes: String,
    /// The text of the file that says whose SSH signatures are good.
    pub allowed_signers: String,
    /// Why each file or setting that would have counted is left out.
    pub left_out: Vec<String>,
    /// The places among the settings of those that a container could have written.
    exposed: Vec<usize>,
}

impl HostGit {
    /// `workspace` is canonical. If it is in no repository, it counts as the one that `git init`
    /// would make there.
    pub fn read(host: &Host, workspace: &Path) -> Self {
        let layout = Layout::enclosing(workspace).ok().flatten();
        let git = layout.and_then(|layout| layout.git);
        let checkout = Checkout { host, workspace, git };
        let mut reader = GitFiles::new(host, Some(workspace));
        reader.takes_exposed = true;
        let paths: Vec<_> =
            system_file(host).into_iter().chain(git_files::users_files(host)).collect();
        let settings = reader.settings(&paths, &|condition, file| checkout.holds(condition, file));
        let found = Self { settings, ..Self::default() };

        for key in found.unknown_preferences() {
            reader.leave_out(format!("{key} has a value that the git inside may refuse"));
        }

        let folder = git_files::users_folder(host);
        let files = [(git_files::IGNORE_FILE, "ignore"), ("core.attributesfile", "attributes")];
        let [ignore, attributes] = files.map(|(key, usual)| {
            found.get(key).map_or(folder.join(usual), |named| {
                if named.starts_with('~') { host.resolve(named) } else { workspace.join(named) }
            })
        });
        let is_chosen = |place: &usize| found.settings[*place].key == git_files::IGNORE_FILE;
        let is_ignore_exposed = reader.exposed.iter().any(is_chosen) || reader.is_exposed(&ignore);
        let ignore = reader.ignore_rules(&ignore).unwrap_or_default();
        let attributes = reader.text(&attributes).unwrap_or_default();
        let signers = found.get("gpg.ssh.allowedsignersfile");
        let signers =
            signers.filter(|path| path.starts_with(['/', '~'])).map(|it| host.resolve(it));
        let allowed_signers = signers.and_then(|path| reader.text(&path)).unwrap_or_default();
        let (left_out, exposed) = (reader.left_out, reader.exposed);
        Self { ignore, is_ignore_exposed, attributes, allowed_signers, left_out, exposed, ..found }
    }

    /// For checkpoints. A session in one folder must not take files out of another's receipt.
    pub fn trusted_ignore(&self) -> &str {
        if self.is_ignore_exposed { "" } else { &self.ignore }
    }

    /// No session may choose the name in which the host signs. Call it before any other change.
    pub fn drop_exposed_settings(&mut self) {
        for place in std::mem::take(&mut self.exposed).into_iter().rev() {
            let Setting { key, .. } = self.settings.remove(place);
            if key != git_files::IGNORE_FILE {
                self.left_out
                    .push(format!("git.sign takes no {key} from a file where a session can write"));
            }
        }
    }

    /// A key's last value. Its section and its name are written in lower case.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.settings.iter().rfind(|setting| setting.key == key).map(|setting| &*setting.value)
    }
}

/// A git under another prefix, such as Homebrew's, has its own `etc`.
fn system_file(host: &Host) -> Option<PathBuf> {
    let is_off = |value: &str| ["0", "false", "no", "off"].contains(&&*value.to_lowercase());
    if !host.var("GIT_CONFIG_NOSYSTEM").is_none_or(is_off) {
        return None;
    }
    let beside_git = || {
        let path = host.which("git")?.ancestors().nth(2)?.join("etc/gitconfig");
        path.exists().then_some(path)
    };
    let named = host.var("GIT_CONFIG_SYSTEM").map(|path| host.resolve(path));
    named.or_else(beside_git).or(Some("/etc/gitconfig".into()))
}

/// What the conditions of `includeIf` ask about.
struct Checkout<'a> {
    host: &'a Host,
    workspace: &'a Path,
    git: Option<GitLayout>,
}

impl Checkout<'_> {
    /// `file` holds the `includeIf`. A condition that git does not know is false.
    fn holds(&self, condition: &str, file: &Path) -> bool {
        let git = self.git.as_ref();
        match condition.split_once(':') {
            Some(("gitdir", pattern)) => self.git_folder_matches(pattern, file, false),
            Some(("gitdir/i", pattern)) => self.git_folder_matches(pattern, file, true),
            Some(("onbranch", pattern)) => {
                matches_any(&with_contents(pattern), git.and_then(GitLayout::branch), false)
            }
            Some(("hasconfig", rest)) => {
                let Some(pattern) = rest.strip_prefix("remote.*.url:") else { return false };
                let mut urls = git.map(GitLayout::settings).unwrap_or_default();
                urls.retain(|it| it.key.starts_with("remote.") && it.key.ends_with(".url"));
                matches_any(pattern, urls.iter().map(|url| &url.value), false)
            }
            _ => false,
        }
    }

    fn git_folder_matches(&self, pattern: &str, file: &Path, any_case: bool) -> bool {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
        let below = |folder: &Path, rest: &str| {
            let folder = globset::escape(&folder.to_string_lossy());
            format!("{}/{rest}", folder.trim_end_matches('/'))
        };
        let pattern = with_contents(&match pattern.split_once('/') {
            Some(("~", rest)) => below(&real(&self.host.home), rest),
            Some((".", rest)) => below(real(file).parent().unwrap_or(file), rest),
            Some(("", _)) => pattern.into(),
            _ => format!("**/{pattern}"),
        });
        let folder =
            self.git.as_ref().map_or(self.workspace.join(".git"), |git| git.own_folder().into());
        // Git also tries the path by which the shell came here, which may lead through a link.
        let as_typed = self.host.var("PWD").map(Path::new);
        let as_typed = as_typed.filter(|typed| real(typed).join(".git") == folder);
        let as_typed = as_typed.map(|typed| typed.join(".git"));
        matches_any(&pattern, as_typed.into_iter().chain([folder]), any_case)
    }
}

/// A pattern that ends in a slash stands for all that lies below it.
fn with_contents(pattern: &str) -> String {
    format!("{pattern}{}", if pattern.ends_with('/') { "**" } else { "" })
}

fn matches_any(pattern: &str, texts: impl IntoIterator<Item: AsRef<Path>>, any_case: bool) -> bool {
    // Git's patterns have no alternatives. `globset::escape` has put some braces in brackets already.
    let pattern = pattern.replace("[{]", "{").replace("[}]", "}");
    let pattern = pattern.replace('{', "[{]").replace('}', "[}]");
    let glob =
        GlobBuilder::new(&pattern).literal_separator(true).case_insensitive(any_case).build();
    // A single glob's matcher would panic where a set gives an error.
    let set = glob.and_then(|glob| GlobSetBuilder::new().add(glob).build());
    set.is_ok_and(|set| texts.into_iter().any(|text| set.is_match(text)))
}

#[cfg(test)]
mod tests;
