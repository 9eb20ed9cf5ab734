//! One git folder and its copy, with their submodules, from meeting to meeting.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::branches::RefExchange;
use super::folder::{GitFolder, MAX_FILE_BYTES};
use super::meeting::{Checkout, Meeting, MeetingRecord, RECORD, Stage, hash_of, value_of};
use super::objects::{ALTERNATES, RecentObjects, SHALLOW, lfs};
use super::refs::{self, FileRefs, TABLES};
use super::settings::{self, ConfigFile};
use super::spec::{GitBounds, GitCopy};
use super::{extras, index, modules, operation, set_aside, worktrees};
use crate::error::{Error, Result};
use crate::files::{self, Lock, without_dots};
use crate::home::project_id;

/// A shorter failure is usually git in the middle of something.
const PATIENCE: Duration = Duration::from_secs(3);

/// What the meetings of one round share.
pub struct Round<'a> {
    pub bounds: &'a GitBounds,
    /// The folder of the locks that let one meeting at a time use a host's folder.
    pub locks: &'a Path,
    pub stage: Stage,
    /// Otherwise a folder is left alone if nothing in it seems to have changed.
    pub is_thorough: bool,
    /// No git runs inside, so any lock in a copy is that of a killed one.
    pub is_idle: bool,
    pub notices: Vec<String>,
}

pub struct CopiedRepository {
    host: GitFolder,
    copy: GitFolder,
    records: GitFolder,
    seen_at: PathBuf,
    main: MainCheckout,
    hidden: Vec<PathBuf>,
    old_hooks: Option<PathBuf>,
    modules: BTreeMap<String, CopiedRepository>,
    recent: RecentObjects,
    failing_since: Option<Instant>,
    has_met: bool,
    has_gitlinks: bool,
    may_be_removed: bool,
}

enum MainCheckout {
    Others,
    At(PathBuf),
    /// Its `core.worktree` says where.
    Submodule,
}

impl CopiedRepository {
    pub fn open(planned: &GitCopy) -> Result<Self> {
        let in_store = |name: &str| {
            files::create_private_dir(&planned.store.join(name))?;
            GitFolder::open(&fs_err::canonicalize(&planned.store)?.join(name))
        };
        let folders = [
            GitFolder::open(&planned.host)?,
            in_store(GitCopy::FOLDER)?,
            in_store(GitCopy::RECORDS)?,
        ];
        let main = planned.main.clone().map_or(MainCheckout::Others, MainCheckout::At);
        let repository = Self::of(folders, planned.seen_at.clone(), main, planned.hidden.clone());
        Ok(Self { old_hooks: planned.old_hooks.clone(), ..repository })
    }

    fn of(
        folders: [GitFolder; 3],
        seen_at: PathBuf,
        main: MainCheckout,
        hidden: Vec<PathBuf>,
    ) -> Self {
        let [host, copy, records] = folders;
        let (old_hooks, modules, recent, failing_since, has_met, has_gitlinks) = Default::default();
        Self {
            host,
            copy,
            records,
            seen_at,
            main,
            hidden,
            old_hooks,
            modules,
            recent,
            failing_since,
            has_met,
            has_gitlinks,
            may_be_removed: false,
        }
    }

    /// Whether a meeting could have something to do.
    pub fn has_changed(&self) -> bool {
        self.has_changed_itself() || self.modules.values().any(Self::has_changed)
    }

    fn has_changed_itself(&self) -> bool {
        self.host.has_changed() || self.copy.has_changed()
    }

    /// Like [`Self::has_changed`], for when nothing inside can change it any more.
    pub fn has_more_to_do(&self) -> bool {
        self.host.has_surely_changed()
            || self.copy.has_surely_changed()
            || self.modules.values().any(Self::has_more_to_do)
    }

    /// Whether git inside lacks something yet, or submodules may have to be shielded.
    pub fn needs_start(&self) -> bool {
        self.has_gitlinks
            || !self.unfinished().is_empty()
            || self.modules.values().any(Self::needs_start)
    }

    /// A host's folder whose submodules may not be shielded.
    pub fn unguarded(&self) -> Option<&Path> {
        if self.has_gitlinks && (self.failing_since.is_some() || self.host.is_blocked()) {
            return Some(&self.host.path);
        }
        self.modules.values().find_map(Self::unguarded)
    }

    /// The host's folders in which git's lock, or a failure, has left something undone.
    pub fn unfinished(&self) -> Vec<&Path> {
        let mut folders = Vec::from_iter(self.modules.values().flat_map(Self::unfinished));
        if self.failing_since.is_some() || self.host.is_blocked() || self.copy.is_blocked() {
            folders.push(&self.host.path);
        }
        folders
    }

    pub fn meet(&mut self, round: &mut Round) {
        if round.is_thorough || self.has_changed_itself() {
            let mut outcome = self.meet_alone(round);
            if outcome.is_err() && round.is_idle {
                files::reopen_tree(&self.copy.path);
                outcome = self.meet_alone(round);
            }
            match outcome {
                Ok(()) => self.failing_since = None,
                Err(error) => {
                    self.host.look_again();
                    let since = self.failing_since.get_or_insert_with(Instant::now);
                    if since.elapsed() > PATIENCE || round.stage != Stage::Running {
                        let folder = self.host.path.display();
                        round.notices.push(format!(
                            "Warning: clause could not pass git's changes between {folder} and the \
                             session, so one side may lack the other's latest commits: {error}"
                        ));
                    }
                }
            }
        }
        for module in self.modules.values_mut() {
            module.meet(round);
        }
    }

    fn meet_alone(&mut self, round: &mut Round) -> Result<()> {
        let _lock = Lock::acquire_silently(&round.locks.join(project_id(&self.host.path)))?;
        self.host.forget_watched();
        self.copy.forget_watched();
        if round.is_idle {
            self.remove_locks()?;
        }
        let config = ConfigFile::of_host(&self.host)?;
        let stored = self.records.read(RECORD, MAX_FILE_BYTES)?.unwrap_or_default();
        let before: MeetingRecord = serde_json::from_slice(&stored).unwrap_or_default();
        let hash = hash_of(&config.settings);
        let has_reftables = value_of(&config.settings, "extensions.refstorage") == Some(TABLES);
        let mut meeting = Meeting {
            host: &self.host,
            copy: &self.copy,
            records: &self.records,
            bounds: round.bounds,
            hidden: &self.hidden,
            stage: round.stage,
            is_idle: round.is_idle,
            may_be_removed: self.may_be_removed,
            hash,
            settings: config.settings.clone(),
            host_refs: refs::of_host(&self.host, hash, has_reftables),
            copy_refs: FileRefs::new(&self.copy),
            record: before.clone(),
            notices: Vec::new(),
            has_failed_ref: false,
            importer: None,
            recent: std::mem::take(&mut self.recent),
        };
        let outcome = self.exchange(&mut meeting, &config);
        let arrived = meeting.has_left_nothing().then_some(meeting.transit());
        let Meeting { record, mut notices, importer, recent, .. } = { meeting };
        round.notices.append(&mut notices);
        self.recent = importer.map_or(recent, |importer| importer.recent);
        self.has_gitlinks = !record.checkouts_with_gitlinks.is_empty();
        if record != before {
            self.records.write(RECORD, serde_json::to_vec(&record)?)?;
        }
        let modules = outcome?;
        if let Some(transit) = arrived {
            transit.release()?;
        }
        self.has_met = true;
        if let Some(store) = self.old_hooks.take() {
            files::remove_tree(&store)?;
        }
        self.modules.retain(|name, _| modules.contains(name));
        for name in modules {
            self.open_module(name.clone())?;
            if let Some(module) = self.modules.get_mut(&name) {
                module.may_be_removed = record.new_modules.contains(&name);
            }
        }
        Ok(())
    }

    /// Gives the submodules.
    fn exchange(&self, meeting: &mut Meeting, config: &ConfigFile) -> Result<Vec<String>> {
        if !self.host.has("HEAD") || !self.host.has("objects") {
            return Err(Error::new("it is no longer a git folder"));
        }
        if meeting.record.is_filled && !self.is_whole()? {
            // The session is removing a submodule that it has added, which the outer meeting sees to.
            if self.may_be_removed {
                return Ok(Vec::new());
            }
            meeting.tell(
                "the session damaged its own copy of this folder, so clause is making a new copy. \
                 Your repository is unharmed.",
            );
            meeting.record = MeetingRecord::default();
        }
        let is_new = !meeting.record.is_filled;
        if is_new {
            self.make_frame()?;
        }
        settings::exchange(meeting, config)?;
        let root = match &self.main {
            MainCheckout::Others => None,
            MainCheckout::At(root) => Some(root.clone()),
            MainCheckout::Submodule => value_of(&config.settings, "core.worktree")
                .map(|path| without_dots(&self.host.path.join(path))),
        };
        let is_own = !matches!(self.main, MainCheckout::Others);
        let mut checkouts = vec![Checkout { folder: String::new(), root, is_own }];
        checkouts.extend(worktrees::exchange(meeting)?);

        let has_spares = meeting.transit().spares().is_some();
        if has_spares || meeting.importer.is_some() || !meeting.recent.ids().is_empty() {
            meeting.importer()?.mend()?;
        }
        if [&self.host, &self.copy].map(|side| side.watch(SHALLOW)) != [None, None] {
            meeting.importer()?.agree_on_shallow()?;
        }
        let mut refs = RefExchange::read(meeting, &checkouts)?;
        // What `rm -r` has only begun must not look like the deletion of a few branches.
        if !is_new && !self.is_whole()? {
            self.copy.look_again();
            return Ok(meeting.record.modules.iter().cloned().collect());
        }
        let known_refs = meeting.record.refs.clone();
        let waiting =
            index::exchange(meeting, &checkouts, |meeting, it| refs.commit_of(meeting, it))?;
        for checkout in &waiting {
            refs.hold_back(checkout);
        }
        refs.run(meeting)?;
        for checkout in checkouts.iter().filter(|checkout| checkout.is_own) {
            if waiting.iter().all(|other| other.folder != checkout.folder) {
                operation::exchange(meeting, checkout)?;
            }
        }
        operation::exchange_one(meeting, &checkouts[0], operation::EXCLUDE)?;

        if is_new || !self.has_met {
            if let Some(store) = &self.old_hooks {
                extras::take_old_hooks(meeting, store)?;
            }
            extras::refresh(meeting, &checkouts, &self.seen_at)?;
        }
        if !self.has_met || meeting.record.refs != known_refs {
            lfs::link(&self.host, &self.copy, &self.seen_at)?;
        }
        if is_new && self.copy.has("HEAD") {
            set_aside::bring_back(&self.copy)?;
            meeting.record.is_filled = true;
        }
        modules::exchange(meeting, &checkouts)
    }

    fn alternates(&self) -> Vec<u8> {
        [self.seen_at.as_os_str().as_bytes(), b"/objects\n"].concat()
    }

    fn is_whole(&self) -> Result<bool> {
        self.copy.watch(ALTERNATES);
        let alternates = self.copy.read(ALTERNATES, MAX_FILE_BYTES)?.unwrap_or_default();
        Ok(alternates.starts_with(&self.alternates())
            && self.copy.has("HEAD")
            && self.copy.has_folder("refs")
            && self.copy.watch(TABLES).is_none())
    }

    fn make_frame(&self) -> Result<()> {
        self.copy.remove(TABLES)?;
        for folder in ["objects", "objects/info", "objects/pack", "refs", "refs/heads", "refs/tags"]
        {
            if !self.copy.has_folder(folder) {
                self.copy.remove(folder)?;
                self.copy.create_folder(folder)?;
            }
        }
        let others = self.copy.read(ALTERNATES, MAX_FILE_BYTES)?.unwrap_or_default();
        if others.starts_with(&self.alternates()) {
            return Ok(());
        }
        self.copy.write(ALTERNATES, [self.alternates(), others].concat())
    }

    fn remove_locks(&self) -> Result<()> {
        let mut names = self.copy.walk("refs")?;
        let worktrees = self
            .copy
            .entries("worktrees")?
            .into_iter()
            .map(|(name, _)| format!("worktrees/{name}"));
        for folder in worktrees.chain([".".into()]) {
            let listing = self.copy.inner(&folder).and_then(|inner| inner.entries("."));
            names.extend(
                listing.unwrap_or_default().iter().map(|(name, _)| format!("{folder}/{name}")),
            );
        }
        names
            .iter()
            .filter(|name| name.ends_with(".lock"))
            .try_for_each(|name| self.copy.remove(name))
    }

    fn open_module(&mut self, name: String) -> Result<()> {
        let is_current =
            |open: &Self| open.host.is(&self.host, &name) && open.copy.is(&self.copy, &name);
        if self.modules.get(&name).is_some_and(is_current) {
            return Ok(());
        }
        let folders =
            [self.host.inner(&name)?, self.copy.inner(&name)?, self.records.inner(&name)?];
        let hidden =
            self.hidden.iter().filter_map(|path| Some(path.strip_prefix(&name).ok()?.into()));
        let module =
            Self::of(folders, self.seen_at.join(&name), MainCheckout::Submodule, hidden.collect());
        self.modules.insert(name, module);
        Ok(())
    }
}
