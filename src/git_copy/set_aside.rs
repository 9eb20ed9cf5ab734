//! Takes what would run out of the repositories that a session has made. No mount could guard
//! them, since they were not there when it began.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::folder::{GitFolder, MAX_FILE_BYTES};
use super::objects::ALTERNATES;
use super::setting_rules::{parts, runs_nothing};
use super::settings::{CONFIG, ConfigFile, MAX_BYTES};
use super::spec::{GitBounds, GitGuard};
use super::{index, operation};
use crate::error::{Error, Result};
use crate::files::nearly_real;
use crate::git_config::{self, Setting};
use crate::workspace::repositories::{self, GitPlace, SearchDepth};
use crate::workspace::{git_index, is_git_folder, names_this_git_folder, pointer_in};

/// Ends the name of all that is set aside.
const ENDING: &str = ".set-aside";
/// A disk's clock runs a little behind the system's.
const CLOCK_SLACK: Duration = Duration::from_millis(50);
const MAX_ROUNDS: usize = 8;
/// The files of a rebase that can name a program.
const OF_OPERATIONS: &str = "rebase-merge/git-rebase-todo rebase-merge/strategy rebase-merge/head-name \
    sequencer/todo sequencer/opts rebase-apply/apply-opt";

#[derive(Default)]
pub struct SweepOutcome {
    /// Each path, and the keys that were taken out of it. With none, it was renamed.
    pub done: Vec<(PathBuf, Vec<String>)>,
    /// What the host's git may still obey.
    pub failures: Vec<String>,
}

/// Call it once nothing of the session runs. `has_elder` says that a session which began earlier
/// still runs there, and will sweep too.
pub fn run(bounds: &GitBounds, has_elder: bool) -> SweepOutcome {
    let mut sweep = Sweep { bounds, has_elder, outcome: SweepOutcome::default() };
    // What one round opens or moves may hold another repository.
    for _ in 0..MAX_ROUNDS {
        if !sweep.round() {
            return sweep.outcome;
        }
    }
    let top = bounds.guard.tops.first().cloned().unwrap_or_default();
    sweep.outcome.failures.push(format!("{}: it hides repositories in one another", top.display()));
    sweep.outcome
}

/// For a folder that a session had all to itself, so that it could have set anything there.
pub fn disarm_all(top: &Path, state_root: &Path) -> SweepOutcome {
    let guard =
        GitGuard { tops: vec![top.into()], state_root: state_root.into(), ..GitGuard::default() };
    let mut bounds = GitBounds::now(guard);
    bounds.started = SystemTime::UNIX_EPOCH;
    run(&bounds, false)
}

struct Sweep<'a> {
    bounds: &'a GitBounds,
    has_elder: bool,
    outcome: SweepOutcome,
}

impl Sweep<'_> {
    /// Gives whether it has changed anything.
    fn round(&mut self) -> bool {
        let GitGuard { tops, unseen, copies, .. } = &self.bounds.guard;
        let guarded = copies.iter().map(|copy| &copy.host).filter(|it| self.bounds.is_pinned(it));
        let skip = Vec::from_iter(unseen.iter().chain(guarded).map(PathBuf::as_path));
        let (done_before, mut has_reopened) = (self.outcome.done.len(), false);
        self.outcome.failures.clear();
        for place in
            tops.iter().flat_map(|top| repositories::search(top, &skip, SearchDepth::Whole))
        {
            let (path, outcome) = match &place {
                GitPlace::Folder(path) => (path, self.git_folder(path)),
                GitPlace::Pointer(path) | GitPlace::Link(path) => (path, self.pointer(path)),
                // A folder that cannot be listed can still be entered by one who knows the names.
                GitPlace::Closed(path) if self.reopen(path) => {
                    has_reopened = true;
                    continue;
                }
                GitPlace::Closed(path) if self.is_touched(path) => {
                    (path, Err(Error::new("it cannot be listed")))
                }
                GitPlace::Closed(_) => continue,
            };
            if let Err(why) = outcome {
                self.outcome.failures.push(format!("{}: {why}", path.display()));
            }
        }
        has_reopened || self.outcome.done.len() > done_before
    }

    /// No program can set this time back.
    fn is_touched(&self, path: &Path) -> bool {
        path.symlink_metadata().is_ok_and(|found| {
            let changed = Duration::new(found.ctime().unsigned_abs(), found.ctime_nsec() as u32);
            let slack = if found.ctime_nsec() == 0 { Duration::from_secs(2) } else { CLOCK_SLACK };
            SystemTime::UNIX_EPOCH + changed + slack >= self.bounds.started
        })
    }

    fn reopen(&self, folder: &Path) -> bool {
        let mode = folder.symlink_metadata().map_or(0o700, |found| found.mode());
        self.is_touched(folder)
            && mode & 0o500 != 0o500
            && std::fs::set_permissions(folder, PermissionsExt::from_mode(mode | 0o700)).is_ok()
    }

    /// Whether a git folder there is the user's own, or one that this sweep looks at.
    fn is_near(&self, path: &Path) -> bool {
        let real = nearly_real(path);
        self.bounds.reaches(&real)
            || self.bounds.guard.copies.iter().any(|copy| real.starts_with(&copy.host))
    }

    /// A `.git` that is a file or a link.
    fn pointer(&mut self, path: &Path) -> Result<()> {
        let Some((root, name)) = path.parent().zip(path.file_name().and_then(|name| name.to_str()))
        else {
            return Ok(());
        };
        let target = if path.is_symlink() { path.canonicalize().ok() } else { pointer_in(root) };
        // A copied workspace lies in clause's own folder itself.
        let is_in_state = |real: &Path| {
            real.starts_with(&self.bounds.guard.state_root) && !self.bounds.reaches(real)
        };
        let is_harmless = match target {
            // Moving its folder is enough to make a relative path lead there.
            Some(target) if is_in_state(&nearly_real(&target)) => false,
            _ if !self.is_touched(path) => true,
            Some(target) if !path.is_symlink() => {
                self.is_near(&target) || is_users_worktree(&target, root)
            }
            Some(_) => false,
            // Some tools make an empty one, at which git stops.
            None => path.symlink_metadata().is_ok_and(|found| found.len() == 0),
        };
        if is_harmless {
            return Ok(());
        }
        self.rename(&GitFolder::open(root)?, name)
    }

    fn git_folder(&mut self, path: &Path) -> Result<()> {
        let hooks =
            path.join("hooks").read_dir().into_iter().flatten().flatten().map(|it| it.path());
        let mut names = vec![CONFIG, "config.worktree", "commondir", "hooks"];
        // Any git command changes these, and may have been one of the elder's, in its own repository.
        if !self.has_elder {
            names.extend(["", "index", "rebase-merge"]);
        }
        let mut parts = names.into_iter().map(|name| path.join(name)).chain(hooks);
        if parts.any(|part| self.is_touched(&part)) { self.disarm(path) } else { Ok(()) }
    }

    fn disarm(&mut self, path: &Path) -> Result<()> {
        let folder = GitFolder::open(path)?;
        for name in [".", "hooks"].into_iter().filter(|name| folder.has_folder(name)) {
            let mode = folder.dir().metadata(name)?.permissions();
            if cap_std::fs::PermissionsExt::mode(&mode) & 0o700 != 0o700 {
                folder
                    .dir()
                    .set_permissions(name, cap_std::fs::PermissionsExt::from_mode(0o755))?;
            }
        }
        // Git would follow each of these out of this folder.
        for name in [
            CONFIG,
            "config.worktree",
            "commondir",
            "hooks",
            "index",
            "modules",
            "worktrees",
            "rebase-merge",
            "rebase-apply",
            "sequencer",
        ] {
            if folder.dir().symlink_metadata(name).is_ok_and(|found| found.is_symlink()) {
                self.rename(&folder, name)?;
            }
        }
        let in_entry = path.parent().filter(|it| it.ends_with("worktrees")).and_then(Path::parent);
        let is_standard = |to: &[u8]| to == b"../..\n" && in_entry.is_some_and(is_git_folder);
        if folder.read("commondir", MAX_BYTES)?.is_some_and(|to| !is_standard(&to)) {
            self.rename(&folder, "commondir")?;
        }
        for name in [CONFIG, "config.worktree"] {
            self.settings(&folder, name)?;
        }
        for (name, _) in
            folder.entries("hooks")?.iter().filter(|(name, _)| !name.ends_with(".sample"))
        {
            // A link in its place could lead back to where git reads.
            if !folder.has_folder(&format!("hooks{ENDING}")) {
                folder.remove(&format!("hooks{ENDING}"))?;
            }
            folder.remove(&format!("hooks{ENDING}/{name}"))?;
            folder.rename(&format!("hooks/{name}"), &format!("hooks{ENDING}/{name}"))?;
            self.outcome.done.push((path.join("hooks").join(name), Vec::new()));
        }
        for name in OF_OPERATIONS.split(' ') {
            let Some(contents) = folder.read(name, MAX_BYTES)? else { continue };
            if operation::harmless_part(name, &contents).as_ref() != Some(&contents) {
                self.rename(&folder, name)?;
            }
        }
        if let Some(bytes) = folder.read("index", MAX_FILE_BYTES)? {
            let entries =
                git_index::entries(&bytes, |name| folder.read(name, MAX_FILE_BYTES).ok()?);
            if !entries.is_some_and(|entries| entries.iter().all(index::is_sound)) {
                self.rename(&folder, "index")?;
            }
        }
        self.borrow_from_host(&folder)
    }

    fn settings(&mut self, folder: &GitFolder, name: &str) -> Result<()> {
        let Ok(Some(file)) = ConfigFile::read(folder, name) else {
            return if folder.has(name) { self.rename(folder, name) } else { Ok(()) };
        };
        let is_near = |path: &str| path.starts_with('/') && self.is_near(path.as_ref());
        let is_remote = |remote: &str| {
            let names_it = |it: &&Setting| parts(&it.key) == Some(("remote", remote, "url"));
            file.settings.iter().filter(names_it).any(|url| runs_nothing(url, is_near, |_| false))
        };
        let stays = |setting: &Setting| match setting.key.as_str() {
            "core.worktree" => names_this_git_folder(&folder.path, setting.value.as_ref()),
            _ => runs_nothing(setting, is_near, is_remote),
        };
        let (kept, taken): (Vec<_>, Vec<_>) = file.settings.iter().cloned().partition(stays);
        if taken.is_empty() && file.is_plain_text() {
            return Ok(());
        }
        // It is replaced and not added to, since it could be a link to a file that git reads.
        let aside = format!("{name}{ENDING}");
        let earlier = ConfigFile::read(folder, &aside).ok().flatten().map(|file| file.settings);
        folder.remove(&aside)?;
        folder.write(
            &aside,
            git_config::write(&[earlier.unwrap_or_default(), taken.clone()].concat()),
        )?;
        // It is written anew, so that git can read nothing in it that was not judged.
        folder.write(name, git_config::write(&kept))?;
        let mut keys = Vec::from_iter(taken.into_iter().map(|setting| setting.key));
        keys.dedup();
        if !keys.is_empty() {
            self.outcome.done.push((folder.path.join(name), keys));
        }
        Ok(())
    }

    /// A local clone of a copy borrows objects from a path that only the container has.
    fn borrow_from_host(&self, folder: &GitFolder) -> Result<()> {
        let Some(before) = folder.text(ALTERNATES, MAX_BYTES)? else { return Ok(()) };
        let mut after = before.clone();
        for copy in &self.bounds.guard.copies {
            after = after.replace(&*copy.seen_at.to_string_lossy(), &copy.host.to_string_lossy());
        }
        if after == before { Ok(()) } else { folder.write(ALTERNATES, after) }
    }

    fn rename(&mut self, folder: &GitFolder, name: &str) -> Result<()> {
        folder.remove(&format!("{name}{ENDING}"))?;
        folder.rename(name, &format!("{name}{ENDING}"))?;
        self.outcome.done.push((folder.path.join(name), Vec::new()));
        Ok(())
    }
}

/// Whether the user has meanwhile added a worktree of another repository here.
fn is_users_worktree(entry: &Path, root: &Path) -> bool {
    let back = GitFolder::open(&nearly_real(entry)).ok().and_then(|it| it.line("gitdir").ok()?);
    back.is_some_and(|back| Path::new(&back) == root.join(".git"))
}

/// Lets the settings and hooks that were set aside work again in a new copy, and so only inside.
pub fn bring_back(copy: &GitFolder) -> Result<()> {
    let name = format!("{CONFIG}{ENDING}");
    if let Some(file) = ConfigFile::read(copy, &name)? {
        copy.append(CONFIG, &format!("\n{}", git_config::write(&file.settings)))?;
    }
    for (hook, _) in copy.entries(&format!("hooks{ENDING}"))? {
        if !copy.has(&format!("hooks/{hook}")) {
            copy.rename(&format!("hooks{ENDING}/{hook}"), &format!("hooks/{hook}"))?;
        }
    }
    Ok(())
}
