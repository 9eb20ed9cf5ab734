//! Brings a project's Claude folder up to date from the profile's, before a session starts.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::names::{DOCUMENTS, SETTINGS};
use super::spec::{OpenFolders, ProjectFolder, document, write_document};
use super::{earlier, preferences, tree};
use crate::claude::credential::login_digest;
use crate::claude::merge::merge;
use crate::claude::state::{ACCOUNT, MAX_BYTES, locked};
use crate::claude_names::STATE_FILE;
use crate::error::Result;
use crate::files::three_way::{FOLDER, SyncPolicy, SyncStep};
use crate::json;

const POLICY: SyncPolicy = SyncPolicy { restores: false, removes: true };
/// Longer than a Claude takes from reading `.claude.json` to saving it.
const SAVING_TIME: Duration = Duration::from_millis(100);

/// One session's place in a project.
#[derive(Clone, Copy)]
pub struct SessionPlace<'a> {
    pub workdir: &'a Path,
    pub history: &'a str,
}

impl ProjectFolder {
    /// Gives the files of the project's own that the profile's have replaced, where they are now.
    pub fn refresh(&self, place: Option<SessionPlace>) -> Result<Vec<PathBuf>> {
        let mut folders = self.open()?;
        // The last session may have been killed before it could.
        preferences::give_back(&mut folders)?;
        if let Some(SessionPlace { workdir, history }) = place {
            if self.project.is_some() && folders.taken.workdirs.insert(workdir.into()) {
                folders.taken.state = None;
            }
            if folders.taken.histories.insert(history.into()) {
                earlier::bring(&folders, workdir, history)?;
            }
        }
        let forgets = self.project.is_none();
        let replaced = refresh_files(&mut folders, forgets)?;
        if forgets {
            undo_hidden_edits(&mut folders)?;
        }
        refresh_state(&mut folders, forgets)?;
        folders.save().map(|()| replaced)
    }
}

fn refresh_files(folders: &mut OpenFolders, forgets: bool) -> Result<Vec<PathBuf>> {
    let OpenFolders { profile, own, taken, store, .. } = folders;
    let source = tree::list(profile)?;
    // Without that file, the project would lack the profile's rules for permissions.
    if document(own, SETTINGS).is_none() && document(profile, SETTINGS).is_some() {
        taken.files.remove(Path::new(SETTINGS));
    }
    // To forget, all that the folder holds is taken for an older version of the profile's.
    let before = if forgets { tree::list(own)? } else { taken.files.clone() };
    if source == before {
        taken.files = source;
        return Ok(Vec::new());
    }
    let aside = store.join("replaced").join(jiff::Timestamp::now().as_millisecond().to_string());
    let mut replaced = Vec::new();
    let is_new = |path: &Path| source.get(path) != before.get(path);
    for (path, step) in POLICY.steps(&before, &source, |path, _| tree::print_at(own, path)) {
        let is_document = DOCUMENTS.iter().any(|name| path == Path::new(name));
        let theirs = if is_document && is_new(path) { document(profile, path) } else { None };
        match step {
            // A folder that the project has removed comes again only with something new in it.
            SyncStep::Copy if !is_new(path) => {}
            SyncStep::Keep | SyncStep::Alike => {}
            SyncStep::Copy => tree::copy(profile, own, path)?,
            SyncStep::Remove => tree::remove(own, path)?,
            SyncStep::Conflict => match (&theirs, document(own, path).filter(|_| theirs.is_some()))
            {
                (Some(theirs), Some(ours)) => {
                    write_document(own, path, &merge(&ours, taken.documents.get(path), theirs))?;
                }
                _ => {
                    if !tree::print_at(own, path).is_some_and(|it| tree::is_empty_file(&it)) {
                        tree::move_away(own, path, &aside)?;
                        replaced.push(aside.join(path));
                    }
                    tree::copy(profile, own, path)?;
                }
            },
        }
        taken.documents.extend(theirs.map(|value| (path.into(), value)));
    }
    taken.files = source;
    Ok(replaced)
}

/// A session can keep a file's fingerprint as it rewrites it, but not the time of its last change.
fn undo_hidden_edits(folders: &mut OpenFolders) -> Result<()> {
    let OpenFolders { profile, own, taken, .. } = folders;
    let noted = std::mem::take(&mut taken.last_changes);
    for (path, _) in taken.files.iter().filter(|(_, print)| *print != FOLDER) {
        if noted.get(path) != tree::last_change(own, path).as_ref() {
            tree::copy(profile, own, path)?;
        }
        taken.last_changes.extend(tree::last_change(own, path).map(|time| (path.clone(), time)));
    }
    Ok(())
}

/// `.claude.json` has an entry for each project, so it is never copied whole.
fn refresh_state(folders: &mut OpenFolders, forgets: bool) -> Result<()> {
    let OpenFolders { profile, own, taken, .. } = folders;
    let (print, login) = (tree::print_at(profile, STATE_FILE.as_ref()), login_digest(profile));
    let is_sound = || {
        let bytes = tree::read(own, STATE_FILE.as_ref(), MAX_BYTES).unwrap_or_default();
        json::parse_parts(&bytes, &[&[ACCOUNT]]).is_ok_and(|it| it.is_object())
    };
    if print == taken.state && login == taken.login && !forgets && is_sound() {
        return Ok(());
    }
    let mut theirs = document(profile, STATE_FILE).unwrap_or(json!({}));
    remove(&mut theirs, "githubRepoPaths");
    remove(&mut theirs, ACCOUNT);
    if let Some(projects) = theirs.get_mut("projects").and_then(Value::as_object_mut) {
        // A folder below one of these may be another project.
        projects.retain(|path, _| taken.workdirs.contains(Path::new(path)));
    }
    let before = taken.documents.get(Path::new(STATE_FILE));
    let bring_in = || -> Result<bool> {
        let found = document(own, STATE_FILE);
        if found.is_none() && own.contains(STATE_FILE) {
            own.set_aside(STATE_FILE)?;
        }
        let before = before.filter(|_| found.is_some());
        let mut merged = merge(found.as_ref().unwrap_or(&json!({})), before, &theirs);
        if forgets {
            for key in ["env", "mcpServers", "primaryApiKey", "projects"] {
                remove(&mut merged, key);
                merged
                    .as_object_mut()
                    .into_iter()
                    .for_each(|all| all.extend(theirs.get(key).map(|it| (key.into(), it.clone()))));
            }
        }
        // Claude then asks whose the login is, which shows if a session has put another in its place.
        if login != taken.login {
            remove(&mut merged, ACCOUNT);
        }
        let has_changed = found.as_ref() != Some(&merged);
        if has_changed {
            write_document(own, STATE_FILE, &merged)?;
        }
        Ok(has_changed)
    };
    // Another session's Claude that is just ending can save over the file, despite the lock. The
    // profile's news would then count as removed inside, and never come again.
    if locked(own, bring_in)? && before.is_some_and(|before| *before != theirs) {
        std::thread::sleep(SAVING_TIME);
        locked(own, bring_in)?;
    }
    taken.documents.insert(STATE_FILE.into(), theirs);
    (taken.state, taken.login) = (print, login);
    Ok(())
}

fn remove(object: &mut Value, key: &str) {
    if let Some(members) = object.as_object_mut() {
        members.shift_remove(key);
    }
}
