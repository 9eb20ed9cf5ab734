//! The system's and the user's git configuration, as git would read it for one folder.
//!
//! Git is not run, and no setting comes from a file that a container could have written. The
//! repository only answers the conditions of `includeIf`, so a session that changes its branch or
//! its remotes can choose among the user's own files.

mod filters;
mod portable;
mod signing;
mod values;

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSetBuilder};
pub use signing::{Signing, SigningKey};

use super::Layout;
use super::git_config::{self, Setting};
use super::layout::Git;
use crate::error::{Error, Result};
use crate::files::{NamedPath, named};
use crate::home::Home;
use crate::host::Host;

/// Git's own limit.
const MAX_INCLUDE_DEPTH: usize = 10;
const MAX_FILES: usize = 200;
const MAX_FILE_BYTES: u64 = 1 << 20;
/// Longer than any path. A pattern takes hundreds of times its size to compile.
const MAX_CONDITION_BYTES: usize = 8192;

/// Has no `Debug`: the settings may hold credentials.
#[derive(Default)]
pub struct HostGit {
    /// In the order in which git reads them, so a later one wins.
    pub settings: Vec<Setting>,
    /// The text of the global ignore file.
    pub ignore: String,
    /// The text of the global attributes file.
    pub attributes: String,
    /// The text of the file that says whose SSH signatures are good.
    pub allowed_signers: String,
    /// Why each file or setting that would have counted is left out.
    pub left_out: Vec<String>,
}

impl HostGit {
    /// `workspace` is canonical. If it is in no repository, it counts as the one that `git init`
    /// would make there.
    pub fn read(host: &Host, home: &Home, workspace: &Path) -> Self {
        let layout = Layout::enclosing(workspace).ok().flatten();
        let git = layout.and_then(|layout| layout.git);
        let mut reader = Reader { host, home, workspace, git, files: 0, found: Self::default() };
        let folder = host.resolve(host.var("XDG_CONFIG_HOME").unwrap_or("~/.config")).join("git");
        let users = match host.var("GIT_CONFIG_GLOBAL") {
            Some(named) => vec![host.resolve(named)],
            None => vec![folder.join("config"), host.home.join(".gitconfig")],
        };
        system_file(host).iter().chain(&users).for_each(|path| reader.add(path, 0));

        for key in reader.found.unknown_preferences() {
            reader.leave_out(format!("{key} has a value that the git inside may refuse"));
        }

        let files = [("core.excludesfile", "ignore"), ("core.attributesfile", "attributes")];
        let [ignore, attributes] = files.map(|(key, usual)| {
            let path = reader.found.get(key).map_or(folder.join(usual), |named| {
                if named.starts_with('~') { host.resolve(named) } else { workspace.join(named) }
            });
            reader.text(&path).unwrap_or_default()
        });
        let signers = reader.found.get("gpg.ssh.allowedsignersfile");
        let signers =
            signers.filter(|path| path.starts_with(['/', '~'])).map(|it| host.resolve(it));
        let allowed_signers = signers.and_then(|path| reader.text(&path)).unwrap_or_default();
        Self { ignore, attributes, allowed_signers, ..reader.found }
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

struct Reader<'a> {
    host: &'a Host,
    home: &'a Home,
    workspace: &'a Path,
    git: Option<Git>,
    files: usize,
    found: HostGit,
}

impl Reader<'_> {
    fn add(&mut self, path: &Path, depth: usize) {
        let Some(text) = self.text(path) else { return };
        self.files += 1;
        if depth > MAX_INCLUDE_DEPTH || self.files > MAX_FILES {
            return self.leave_out(format!("{} is included too often", path.display()));
        }
        let Some(settings) = git_config::parse(&text) else {
            return self.leave_out(format!("{} has a line that git refuses", path.display()));
        };
        for setting in settings {
            let condition =
                setting.key.strip_prefix("includeif.").and_then(|rest| rest.strip_suffix(".path"));
            if condition.is_some_and(|it| it.len() > MAX_CONDITION_BYTES) {
                let limit = MAX_CONDITION_BYTES >> 10;
                self.leave_out(format!("{} has an includeIf of over {limit} KiB", path.display()));
            } else if setting.key == "include.path"
                || condition.is_some_and(|it| self.holds(it, path))
            {
                let included = match setting.value.starts_with('~') {
                    true => self.host.resolve(&setting.value),
                    false => path.with_file_name(&setting.value),
                };
                self.add(&included, depth + 1);
            } else if condition.is_none() {
                self.found.settings.push(setting);
            }
        }
    }

    fn leave_out(&mut self, why: String) {
        if !self.found.left_out.contains(&why) {
            self.found.left_out.push(why);
        }
    }

    /// Git passes over a file that is missing, too.
    fn text(&mut self, path: &Path) -> Option<String> {
        let read = path.is_file().then(|| self.read_unless_writable(path))?;
        read.map_err(|error| self.leave_out(error.message)).ok()
    }

    fn read_unless_writable(&self, path: &Path) -> Result<String> {
        let Self { host, home, workspace, .. } = *self;
        let state = home.root().canonicalize().unwrap_or_else(|_| home.root().into());
        let is_safe = |path: &Path| {
            let is_in_workspace = path.starts_with(workspace) && !host.home.starts_with(workspace);
            !is_in_workspace && !path.starts_with(&state) && !home.was_writable(host, path)
        };
        let real = named::resolve(host, path, is_safe)?;
        if !is_safe(&real) {
            return Err(Error::new(format!("{} is where a session can write", real.display())));
        }
        NamedPath::new(real).read_text(host, MAX_FILE_BYTES)
    }

    /// `file` holds the `includeIf`. A condition that git does not know is false.
    fn holds(&self, condition: &str, file: &Path) -> bool {
        let git = self.git.as_ref();
        match condition.split_once(':') {
            Some(("gitdir", pattern)) => self.git_folder_matches(pattern, file, false),
            Some(("gitdir/i", pattern)) => self.git_folder_matches(pattern, file, true),
            Some(("onbranch", pattern)) => {
                matches_any(&with_contents(pattern), git.and_then(Git::branch), false)
            }
            Some(("hasconfig", rest)) => {
                let Some(pattern) = rest.strip_prefix("remote.*.url:") else { return false };
                let mut urls = git.map(Git::settings).unwrap_or_default();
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
