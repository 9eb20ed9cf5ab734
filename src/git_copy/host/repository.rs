//! The refs of a host's git folder.

use std::path::Path;

use crate::error::{Error, Result};
use crate::files::{self, Lock};
use crate::git_config::Setting;
use crate::git_copy::bridge::LOCKS;
use crate::git_copy::dropped;
use crate::git_copy::folder::GitFolder;
use crate::git_copy::meeting::{hash_of, value_of};
use crate::git_copy::objects::{HashKind, ObjectWriter};
use crate::git_copy::refs::{
    self, LogChange, LogLine, RefStore, RefUpdate, SYMBOLIC, TABLES, is_in_the_way, is_shared_ref,
};
use crate::git_copy::settings::ConfigFile;
use crate::home::project_id;

/// No session's git meets the folder for as long as this lasts.
pub struct HostRepository {
    pub(super) folder: GitFolder,
    pub(super) hash: HashKind,
    pub(super) settings: Vec<Setting>,
    _lock: Lock,
}

impl HostRepository {
    /// `state_root` is clause's own folder.
    pub fn open(common: &Path, state_root: &Path) -> Result<Self> {
        files::create_private_dir(&state_root.join(LOCKS))?;
        let _lock = Lock::acquire(&state_root.join(LOCKS).join(project_id(common)))?;
        let folder = GitFolder::open(common)?;
        let settings = ConfigFile::of_host(&folder)?.settings;
        Ok(Self { folder, hash: hash_of(&settings), settings, _lock })
    }

    pub(super) fn has_reftables(&self) -> bool {
        value_of(&self.settings, "extensions.refstorage") == Some(TABLES)
    }

    pub(super) fn refs(&self) -> Box<dyn RefStore + '_> {
        refs::of_host(&self.folder, self.hash, self.has_reftables())
    }

    /// `checkout` holds a HEAD and an index. It gives the start of their names in the git folder.
    pub(super) fn prefix_of(&self, checkout: &Path) -> String {
        match checkout.strip_prefix(&self.folder.path) {
            Ok(inner) if inner != Path::new("") => format!("{}/", inner.display()),
            _ => String::new(),
        }
    }

    /// `None` before the first commit.
    pub fn head_of(&self, checkout: &Path) -> Result<Option<String>> {
        let head = self.refs().value(&(self.prefix_of(checkout) + "HEAD"))?;
        match head.as_ref().and_then(|head| head.strip_prefix(SYMBOLIC)) {
            Some(branch) => self.commit_at(branch),
            None => Ok(head.filter(|id| self.hash.parse(id).is_some())),
        }
    }

    pub fn tip_of(&self, branch: &str) -> Result<Option<String>> {
        self.commit_at(&format!("refs/heads/{branch}"))
    }

    fn commit_at(&self, name: &str) -> Result<Option<String>> {
        if !is_shared_ref(name) {
            return Ok(None);
        }
        Ok(self.refs().value(name)?.filter(|id| self.hash.parse(id).is_some()))
    }

    /// Whether it is here, or on a remote as far as is known.
    pub fn knows_branch(&self, branch: &str) -> Result<bool> {
        let is_it = |name: &String| match name.strip_prefix("refs/remotes/") {
            Some(rest) => rest.split_once('/').is_some_and(|(_, name)| name == branch),
            None => name.strip_prefix("refs/heads/") == Some(branch),
        };
        Ok(self.refs().values(&[])?.keys().any(is_it))
    }

    /// Whether a new ref can have this name.
    pub fn is_free(&self, name: &str) -> Result<bool> {
        let values = self.refs().values(&[])?;
        let is_taken = values.keys().any(|other| other.eq_ignore_ascii_case(name));
        Ok(is_shared_ref(name) && !is_taken && !is_in_the_way(&values, name))
    }

    pub fn create_ref(&self, name: &str, commit: &str, reason: &str) -> Result<()> {
        let line = LogLine::now(&self.hash.zeros(), commit, reason.into());
        let (name, new, log) = (name.into(), Some(commit.into()), LogChange::Append(vec![line]));
        self.update(RefUpdate { name, old: None, new, peeled: None, log })
    }

    fn update(&self, update: RefUpdate) -> Result<()> {
        let name = update.name.clone();
        if self.refs().apply(&[update]).remove(0)? {
            return Ok(());
        }
        Err(Error::new(format!("git is changing {name} too")).hint("try again"))
    }

    /// Whether any checkout but this one is on the branch.
    pub fn is_used_elsewhere(&self, branch: &str, checkout: &Path) -> Result<bool> {
        let linked = self.folder.entries("worktrees")?.into_iter();
        let mut heads = Vec::from_iter(linked.map(|(name, _)| format!("worktrees/{name}/HEAD")));
        heads.push("HEAD".into());
        heads.retain(|head| *head != self.prefix_of(checkout) + "HEAD");
        let (values, wanted) =
            (self.refs().values(&heads)?, format!("{SYMBOLIC}refs/heads/{branch}"));
        Ok(heads.iter().any(|head| values.get(head) == Some(&wanted)))
    }

    /// `tip` is the commit that it must still be at.
    pub fn delete_branch(&self, branch: &str, tip: &str) -> Result<()> {
        let (name, log) = (format!("refs/heads/{branch}"), LogChange::Append(Vec::new()));
        self.update(RefUpdate { name, old: Some(tip.into()), new: None, peeled: None, log })
    }

    /// Lists in [`dropped::DROPPED`] each commit but `known` that a checkout or its branch has been at.
    pub fn keep_history(&self, checkout: &Path, branch: &str, known: &[&str]) -> Result<()> {
        let (refs, mut lines) = (self.refs(), Vec::<LogLine>::new());
        for name in [format!("refs/heads/{branch}"), self.prefix_of(checkout) + "HEAD"] {
            let tip = refs.value(&name)?.unwrap_or_default();
            let mut more = dropped::lines_of(&*refs, self.hash, &name, &tip)?;
            more.retain(|line| {
                !known.contains(&&*line.new) && lines.iter().all(|it| it.new != line.new)
            });
            lines.append(&mut more);
        }
        if lines.is_empty() {
            return Ok(());
        }
        let mut objects = ObjectWriter::open(&self.folder, self.hash)?;
        let update = dropped::update(refs.value(dropped::DROPPED)?, lines, |kind, data| {
            objects.add(kind, data)
        })?;
        objects.finish()?;
        self.update(update)
    }
}
