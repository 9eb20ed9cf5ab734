//! The migrations of what an earlier release, or the Bash tool, stored in `~/.clause`. Of a pool it
//! keeps only the owner, and `session::pool` hands over what Claude has there.
//!
//! ```text
//! profiles/NAME/
//!   format    3. A profile without it is from the Bash tool, or of format 1 or 2
//!   pool      present while projects may still take what they shared at /workspace
//! ```

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::git_identity::first_gitconfig;
use super::profile::POOL_FILE;
use super::projects::{CHECKPOINTS, Project};
use super::settings::GitIdentity;
use super::{Home, Profile, ProfileName, Setup};
use crate::claude_names::{self, LOGIN_FILE, LOGIN_FOLDER, STATE_FILE};
use crate::error::{OrLog, Result};
use crate::files::{self, Untrusted};

const FORMAT_FILE: &str = "format";
const FORMAT: &str = "3\n";

/// The Bash tool left the folder readable by everyone.
pub(super) fn close_to_others(root: &Path) -> Result<()> {
    if fs_err::metadata(root)?.permissions().mode() & 0o077 != 0 {
        fs_err::set_permissions(root, PermissionsExt::from_mode(0o700))?;
    }
    Ok(())
}

fn is_current(profile: &Profile) -> bool {
    profile.dir.join(FORMAT_FILE).exists()
}

/// Brings a profile to today's format. Call it under the home's lock.
pub(super) fn profile(profile: &Profile, claude_dir: &Untrusted) -> Result<()> {
    if is_current(profile) {
        return Ok(());
    }
    // A mount of one file can neither be replaced by a rename nor share a lock, so Claude's
    // configuration lives in the mounted folder.
    if let Some(old_path) = unmoved_config(profile) {
        let contents = fs_err::read(old_path)?;
        if claude_dir.contains(STATE_FILE) {
            claude_dir.set_aside(STATE_FILE)?;
        }
        claude_dir.write(STATE_FILE, &contents, 0o600)?;
    }
    // Formats 1 and 2 left a link in its place.
    files::if_found(fs_err::remove_file(profile.dir.join(STATE_FILE)))?;
    files::write(&profile.dir.join(FORMAT_FILE), FORMAT)
}

/// Gives the login a folder of its own, which every project's sessions can share. Call it under the
/// home's lock.
pub(super) fn move_login(claude_dir: &Untrusted) -> Result<()> {
    if claude_dir.contains(LOGIN_FOLDER) && claude_dir.folder(LOGIN_FOLDER).is_none() {
        claude_dir.set_aside(LOGIN_FOLDER)?;
    }
    let folder = claude_dir.create_folder(Path::new(LOGIN_FOLDER))?;
    files::if_found(claude_dir.dir().rename(LOGIN_FILE, folder.dir(), LOGIN_FILE))?;
    Ok(())
}

/// The Bash tool's `.claude.json`, until a command has moved it into `.claude/`.
pub fn unmoved_config(profile: &Profile) -> Option<PathBuf> {
    let path = profile.dir.join(STATE_FILE);
    let is_moved = path.read_link().is_ok_and(|target| target.starts_with(claude_names::FOLDER));
    (!is_current(profile) && !is_moved && path.exists()).then_some(path)
}

/// Whose the conversations and settings are that Claude keeps for `/workspace`. Earlier, every
/// project of a profile had that path inside.
#[derive(Debug, PartialEq)]
pub enum PoolOwner {
    /// The one folder that was mapped to the profile.
    Folder(PathBuf),
    Unknown,
}

/// Records the owner of each old profile's pool, before a command can change the mappings.
pub(super) fn note_pool_owners(home: &Home) -> Result<()> {
    for name in home.profile_names()? {
        let Ok(name) = ProfileName::parse(&name) else { continue };
        let profile = home.profile(&name);
        if is_current(&profile) || pool_owner(&profile).is_some() {
            continue;
        }
        let owner = match Vec::from_iter(home.mappings()?.folders_of(&name)).as_slice() {
            [only] => PoolOwner::Folder(only.clone()),
            _ => PoolOwner::Unknown,
        };
        // A profile that cannot be written must not stop the commands of another.
        set_pool_owner(&profile, Some(&owner))
            .or_log(&format!("note whose pool profile '{name}' has"));
    }
    Ok(())
}

/// Whether it has one, or is too old to say.
pub fn may_have_pool(profile: &Profile) -> bool {
    !is_current(profile) || pool_owner(profile).is_some()
}

/// `None` if the profile never had a pool, or its owner has taken it.
pub fn pool_owner(profile: &Profile) -> Option<PoolOwner> {
    let path = std::fs::read(profile.dir.join(POOL_FILE)).ok()?;
    if path.is_empty() {
        return Some(PoolOwner::Unknown);
    }
    Some(PoolOwner::Folder(OsString::from_vec(path).into()))
}

/// Call it under the home's lock.
pub fn set_pool_owner(profile: &Profile, owner: Option<&PoolOwner>) -> Result<()> {
    let record = profile.dir.join(POOL_FILE);
    match owner {
        Some(PoolOwner::Folder(path)) => files::write(&record, path.as_os_str().as_bytes()),
        Some(PoolOwner::Unknown) => files::write(&record, ""),
        None => Ok(files::if_found(fs_err::remove_file(record)).map(drop)?),
    }
}

/// The part of the profile's `.gitconfig` that clause wrote, and the user did not.
///
/// Formats 1 and 2 kept no record of it. There it is each line that clause would write today too.
pub fn first_identity(setup: &Setup) -> Result<String> {
    if let Some(recorded) = files::read_text(&setup.profile.first_gitconfig())? {
        return Ok(recorded);
    }
    let current = files::read_text(&setup.profile.gitconfig())?.unwrap_or_default();
    // Where this was written, the file's name and address have never been used. The layers
    // are asked, since `setup.settings` may hold only what this session was granted.
    let has_chosen_host = setup.layers.is_written("git.identity")
        && setup.layers.settings()?.git.identity == GitIdentity::Host;
    if has_chosen_host || current.is_empty() {
        return Ok(current);
    }
    let mut unedited = String::from("[user]\n");
    for line in first_gitconfig(&setup.host).lines().skip(1) {
        if current.lines().any(|own| own == line) {
            unedited += &format!("{line}\n");
        }
    }
    Ok(unedited)
}

/// Keeps today's answer, since the host's own name or address may change. Call it under the
/// home's lock.
pub fn record_first_identity(setup: &Setup) -> Result<()> {
    let record = setup.profile.first_gitconfig();
    if record.exists() {
        return Ok(());
    }
    files::write(&record, first_identity(setup)?)
}

/// The first release kept a project's path only in the records of its checkpoints.
pub fn workspace_in_checkpoints(project: &Project) -> Option<PathBuf> {
    let read = |record: PathBuf| {
        let record: serde_json::Value =
            serde_json::from_slice(&std::fs::read(record).ok()?).ok()?;
        // It is a string, or an array of bytes if it is not UTF-8.
        match record.get("root")? {
            serde_json::Value::String(text) => Some(text.into()),
            bytes => Some(OsString::from_vec(serde_json::from_value(bytes.clone()).ok()?).into()),
        }
    };
    let records = project.dir.join(CHECKPOINTS).join("finished").read_dir().ok()?;
    records.flatten().find_map(|entry| read(entry.path()))
}
