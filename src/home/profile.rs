//! A profile: one image, login and set of arguments.
//!
//! ```text
//! profiles/NAME/
//!   .claude/          the login, the conversations and Claude's set-up; containers write parts of it
//!   scratch/          the Claude folder of sessions that have no project
//!   projects/ID.toml  the settings of one project
//!   account.json      whose login it had when a session last said
//!   .gitconfig  Containerfile  clause-args  profile.toml
//!   first.gitconfig   `.gitconfig` as clause wrote it, which tells what the user has edited
//!   signed-in         present once the profile has had a login
//!   signing-in        present while a session asks the user to sign in
//!   held-login        how its login has changed, until the user accepts that
//!   net.log           hosts that its sessions asked for
//! ```

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{Home, project_id};
use crate::error::{Error, Result};
use crate::{claude_names, files, text};

pub const DEFAULT_CONTAINERFILE: &str = include_str!("../../defaults/Containerfile");
pub const DEFAULT_ARGS: &str = include_str!("../../defaults/profile/clause-args");
pub const DEFAULT_SETTINGS: &str = include_str!("../../defaults/profile/profile.toml");
pub const DEFAULT_CLAUDE_SETTINGS: &str = include_str!("../../defaults/profile/settings.json");

/// What the profile's sessions have run with sudo, and the folder of the running ones' logs.
pub const SUDO_LOG: &str = "clause-sudo.log";
pub const SUDO_LOGS: &str = "clause-sudo";
/// What `git config --global` writes inside a container.
pub const INNER_GITCONFIG: &str = "gitconfig";
/// What `clause import` last brought, and the folder of what it replaced.
pub const IMPORT_RECORD: &str = "imported.json";
pub const REPLACED: &str = "replaced";
pub(super) const POOL_FILE: &str = "pool";

/// What clause notes in a profile's folder about its login, its projects and their sessions.
const RECORDS: [&str; 14] = [
    "account.json",
    "conversations",
    "held-login",
    IMPORT_RECORD,
    "net.lock",
    "net.log",
    POOL_FILE,
    "projects",
    REPLACED,
    "scratch",
    "signed-in",
    "signing-in",
    SUDO_LOG,
    SUDO_LOGS,
];

/// Whether this name in a profile's folder is clause's record, and no file of the user's. The Bash
/// tool kept Claude's state there too.
pub fn is_record(name: &str) -> bool {
    RECORDS.contains(&name) || name.starts_with(claude_names::STATE_FILE)
}

const MAX_NAME_LENGTH: usize = 64;
/// clause's commands, and those of Claude's that it passes on.
const COMMAND_WORDS: &str = "accept-program add agents apply ask attach auth auto-mode chat claude completions \
    config cowork diff discard doctor export gateway help import install keep kill login logs mcp net plugin \
    plugins port prompt prune ps purge remote-control respawn rewind rm run secret server session setup-token \
    shell status stop ultrareview undo update upgrade version";

/// Lower case, and safe as one path component.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ProfileName(String);

impl ProfileName {
    /// Accepts any name that the Bash tool could have made inside the profiles folder.
    pub fn parse(text: &str) -> Result<Self> {
        let unsafe_character = |character: char| character == '/' || character.is_control();
        if matches!(text, "" | "." | "..") || text.contains(unsafe_character) {
            return Err(invalid_name(text));
        }
        Ok(Self(text.to_lowercase()))
    }

    /// A new name must also make a valid image name, and leave the command words free.
    pub fn check_new(&self) -> Result<()> {
        let is_word =
            |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric());
        if self.0.len() > MAX_NAME_LENGTH || !self.0.split(['-', '_', '.']).all(is_word) {
            return Err(invalid_name(&self.0));
        }
        if COMMAND_WORDS.split(' ').any(|word| word == self.0) {
            return Err(Error::new(format!("'{self}' is a clause command"))
                .hint("choose another name for the profile"));
        }
        Ok(())
    }

    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn invalid_name(text: &str) -> Error {
    Error::new(format!("{text:?} is not a valid profile name")).hint(format!(
        "use up to {MAX_NAME_LENGTH} letters and digits, with single '-', '_' or '.' between them"
    ))
}

impl Default for ProfileName {
    fn default() -> Self {
        Self("default".into())
    }
}

impl fmt::Display for ProfileName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[derive(Clone, Debug)]
pub struct Profile {
    pub name: ProfileName,
    pub dir: PathBuf,
}

impl Home {
    /// The profile's paths, whether or not it exists.
    pub fn profile(&self, name: &ProfileName) -> Profile {
        Profile { name: name.clone(), dir: self.root.join("profiles").join(&name.0) }
    }

    /// `default` counts as existing before its first use.
    pub fn existing_profile(&self, name: &ProfileName) -> Result<Profile> {
        let profile = self.profile(name);
        if profile.exists() || name.is_default() {
            return Ok(profile);
        }
        let mut error = Error::new(format!("profile '{name}' does not exist"));
        let names = self.profile_names()?;
        let commands = text::same_initial(&name.0, COMMAND_WORDS.split(' '));
        let known = commands.chain(names.iter().map(String::as_str));
        if let Some(nearest) = text::nearest(&name.0, known, 0.6) {
            error = error.hint(format!("did you mean `clause {nearest}`?"));
        }
        let word = shell_words::quote(&name.0);
        Err(error
            .hint(format!("create it with `clause {word} -C`, or list profiles with `clause -l`")))
    }

    pub fn profile_names(&self) -> Result<Vec<String>> {
        let entries = files::if_found(fs_err::read_dir(self.root.join("profiles")))?;
        let mut names: Vec<String> = (entries.into_iter().flatten().flatten())
            .filter(|entry| entry.path().is_dir())
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|name| !name.starts_with('.'))
            .collect();
        names.sort();
        Ok(names)
    }
}

impl Profile {
    pub fn exists(&self) -> bool {
        self.dir.is_dir()
    }

    pub fn claude_dir(&self) -> PathBuf {
        self.dir.join(claude_names::FOLDER)
    }

    pub fn containerfile(&self) -> PathBuf {
        self.dir.join("Containerfile")
    }

    pub fn args_file(&self) -> PathBuf {
        self.dir.join("clause-args")
    }

    pub fn settings_file(&self) -> PathBuf {
        self.dir.join("profile.toml")
    }

    pub fn project_settings_file(&self, project: &Path) -> PathBuf {
        self.dir.join("projects").join(format!("{}.toml", project_id(project)))
    }

    /// Its name is mostly a hash, so its first line says whose it is.
    pub fn create_project_settings(&self, project: &Path) -> Result<PathBuf> {
        let path = self.project_settings_file(project);
        if !path.exists() {
            files::create_private_dir(&self.dir.join("projects"))?;
            let folder = text::printable(&project.to_string_lossy());
            files::write(&path, format!("# Settings for {folder} alone.\n"))?;
        }
        Ok(path)
    }

    pub fn account_file(&self) -> PathBuf {
        self.dir.join("account.json")
    }

    pub fn signing_in_marker(&self) -> PathBuf {
        self.dir.join("signing-in")
    }

    pub fn held_login_file(&self) -> PathBuf {
        self.dir.join("held-login")
    }

    pub fn scratch_store(&self) -> PathBuf {
        self.dir.join("scratch")
    }

    /// It holds one such store for each folder that has been copied for a run.
    pub fn seed_stores(&self) -> PathBuf {
        self.scratch_store().join("seeds")
    }

    pub fn gitconfig(&self) -> PathBuf {
        self.dir.join(".gitconfig")
    }

    pub fn first_gitconfig(&self) -> PathBuf {
        self.dir.join("first.gitconfig")
    }

    pub fn net_log(&self) -> PathBuf {
        self.dir.join("net.log")
    }

    pub fn signed_in_marker(&self) -> PathBuf {
        self.dir.join("signed-in")
    }

    /// The image built from this profile's own Containerfile.
    pub fn own_image(&self) -> String {
        format!("clause-{}", self.name)
    }

    /// Profiles without a Containerfile share one image.
    pub fn image(&self) -> String {
        if self.containerfile().exists() { self.own_image() } else { "clause".into() }
    }

    /// Gives the user back their rights to `.claude/`, which a session can take away with `chmod`.
    pub fn restore_access(&self) -> Result<()> {
        files::restore_access(&files::nearly_real(&self.claude_dir()))?;
        files::restore_access(&self.claude_dir().join(claude_names::LOGIN_FOLDER))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_cannot_leave_the_profiles_folder() {
        for name in ["", ".", "..", "../x", "default/", "a\nb"] {
            assert!(ProfileName::parse(name).is_err(), "{name:?}");
        }
    }

    #[test]
    fn new_names_make_valid_image_names() {
        let valid = |name: &str| ProfileName::parse(name).unwrap().check_new().is_ok();
        assert!(["Work", "a-b_c.d", "2"].into_iter().all(valid));
        assert!(!["my work", "-a", "a-", "a..b", "a=b", "é", "run"].into_iter().any(valid));
    }
}
