//! Decides which project gets an old profile's pool: what its projects shared at `/workspace`.
//!
//! The profile's one mapped folder takes it by itself. Any other project is asked, once.

use std::path::Path;

use crate::claude::state::pool::{self, Heir, PoolContents, Transfer};
use crate::error::Result;
use crate::home::Setup;
use crate::home::projects::Project;
use crate::home::settings::{History, WorkspacePath};
use crate::home::upgrade::{self, PoolOwner};
use crate::observer::Observer;
use crate::plan::{ClaudeState, Plan};
use crate::protocol::guest::WORKSPACE;

/// A project that could take the pool, and has not yet decided.
pub struct PoolClaim<'a> {
    setup: &'a Setup,
    root: &'a Path,
    heir: Heir,
    project: Project,
    pub is_owner: bool,
}

impl<'a> PoolClaim<'a> {
    pub fn find(setup: &'a Setup, plan: &'a Plan) -> Option<Self> {
        let owner = upgrade::pool_owner(&setup.profile)?;
        let scope = plan.scope.as_ref()?;
        let has_left_pool = setup.settings.workspace.path == WorkspacePath::Host
            && plan.workdir != Path::new(WORKSPACE);
        if !has_left_pool || !plan.purpose.is_users_own() || plan.state != ClaudeState::Profile {
            return None;
        }
        let is_owner =
            matches!(&owner, PoolOwner::Folder(it) if [&plan.start, &scope.root].contains(&it));
        // A linked worktree has always had its own path.
        if !is_owner && scope.git_dir.is_some() {
            return None;
        }
        let heir = Heir { workdir: plan.workdir.clone(), history: plan.env.history_name()?.into() };
        let project = setup.home.project(&scope.root);
        let claim = Self { setup, root: &scope.root, heir, project, is_owner };
        (!claim.project.has_mark(&claim.mark("answered"))).then_some(claim)
    }

    fn mark(&self, what: &str) -> String {
        format!("pool-{what}-{}", self.setup.profile.name)
    }

    pub fn contents(&self) -> Result<PoolContents> {
        PoolContents::read(&self.setup.profile.claude_dir(), &self.heir)
    }

    /// The pool stays for the other projects, either way.
    pub fn answer(&self, wants_copy: bool) -> Result<()> {
        let _lock = self.setup.home.lock()?;
        if wants_copy {
            pool::transfer(&self.setup.profile.claude_dir(), &self.heir, Transfer::Copy)?;
        }
        self.remember_answer()
    }

    fn remember_answer(&self) -> Result<()> {
        self.project.remember(self.root)?;
        self.project.mark(&self.mark("answered"));
        Ok(())
    }

    fn take_as_owner(&self) -> Result<()> {
        let (profile, claude_dir) = (&self.setup.profile, self.setup.profile.claude_dir());
        // A folder need not be mapped to use a profile.
        if pool::has_other_projects(&claude_dir, &self.heir)? {
            pool::transfer(&claude_dir, &self.heir, Transfer::Copy)?;
            self.remember_answer()?;
            return upgrade::set_pool_owner(profile, Some(&PoolOwner::Unknown));
        }
        pool::transfer(&claude_dir, &self.heir, Transfer::Move)?;
        upgrade::set_pool_owner(profile, None)
    }
}

/// All that needs no question, before Claude starts. Call it under the home's lock.
pub fn settle(setup: &Setup, plan: &Plan, observer: &dyn Observer) -> Result<()> {
    if setup.settings.workspace.history == History::Shared && plan.scope.is_some() {
        pool::join_shared_history(&setup.profile.claude_dir(), &plan.start)?;
    }
    let Some(claim) = PoolClaim::find(setup, plan) else { return Ok(()) };
    if claim.is_owner {
        let contents = claim.contents()?;
        claim.take_as_owner()?;
        if !contents.is_empty() {
            observer.notice(&format!(
                "Inside the container, this project now has the same path as on your machine, \
                 instead of /workspace. It keeps its {}.",
                contents.describe()
            ));
        }
    } else if !claim.project.has_mark(&claim.mark("told")) {
        let contents = claim.contents()?;
        claim.project.remember(claim.root)?;
        claim.project.mark(&claim.mark("told"));
        if !contents.is_empty() {
            observer.notice(&format!(
                "The projects of profile '{}' no longer share their {}. `clause -P {0}` on a \
                 terminal, without -y or -n, offers this project a copy.",
                setup.profile.name,
                contents.describe()
            ));
        }
    }
    Ok(())
}
