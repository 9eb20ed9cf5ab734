//! Chooses a session's Claude folder, and gets it ready.

use std::path::Path;

use super::pool;
use crate::claude::credential::CredentialSource;
use crate::claude::project_folder::{ProjectFolder, SessionPlace};
use crate::claude::state::FirstRunAnswers;
use crate::claude::{self, account};
use crate::error::{Context, OrLog, Result};
use crate::home::projects::Storage;
use crate::home::settings::History;
use crate::home::{Setup, project_id, upgrade};
use crate::observer::Observer;
use crate::plan::{Plan, Request, Workspace};
use crate::workspace::Layout;
use crate::{files, text};

/// `None` if the session has the profile's own folder, or a throwaway one.
pub fn choose(setup: &Setup, request: &Request, layout: Option<&Layout>) -> Option<ProjectFolder> {
    let is_shared = setup.settings.workspace.history == History::Shared;
    // Without a container, Claude could read the profile's folder anyway.
    if !request.uses_profile_state()
        || request.changes_profile
        || is_shared
        || !request.is_contained()
    {
        return None;
    }
    // A copy's sessions share nothing with the project itself, nor with another's copies.
    if let Some(seed) = &request.seed {
        let store = setup.profile.seed_stores().join(project_id(seed));
        return Some(ProjectFolder { store, ..of_project(setup, None) });
    }
    let layout = layout.filter(|_| matches!(request.workspace, Workspace::Folder { .. }));
    Some(of_project(setup, layout.map(Layout::project_root)))
}

pub fn of_project(setup: &Setup, root: Option<&Path>) -> ProjectFolder {
    let store = match root {
        Some(root) => setup.home.project_dir(root).join(Storage::Claude.of(&setup.profile.name)),
        None => setup.profile.scratch_store(),
    };
    ProjectFolder { profile: setup.profile.claude_dir(), store, project: root.map(Into::into) }
}

pub fn prepare(
    setup: &Setup,
    plan: &Plan,
    answers: Option<FirstRunAnswers>,
    observer: &dyn Observer,
) -> Result<()> {
    let _lock = setup.home.lock()?;
    setup.profile.complete(&setup.host)?;
    upgrade::record_first_identity(setup)?;
    account::remember_login(setup, plan.credential == CredentialSource::Missing)?;
    if let Err(error) = pool::settle(setup, plan, observer) {
        observer.notice(&format!("Warning: {error}. The next launch tries again."));
    }
    let Some(own) = &plan.project_folder else {
        answer(&setup.profile.claude_dir(), answers.as_ref(), observer);
        start_sudo_log(plan);
        return Ok(());
    };
    answer(&own.profile, None, observer);
    let place =
        SessionPlace { workdir: &plan.workdir, history: plan.env.history_name().unwrap_or("") };
    // Without the profile's rules for permissions, Claude would be freer than the user has chosen.
    let replaced = own.refresh(Some(place)).or_else(|_| {
        files::reopen_tree(&own.path());
        own.refresh(Some(place))
    });
    let replaced = replaced.context("cannot bring this project's Claude folder up to date")?;
    if !replaced.is_empty() {
        observer.notice(&text::printable(&format!(
            "The profile's newer files replace some that this project had changed. Those are kept as {}",
            text::some_of(replaced.iter().map(|path| path.display()))
        )));
    }
    answer(&own.path(), answers.as_ref(), observer);
    start_sudo_log(plan);
    Ok(())
}

fn answer(claude_dir: &Path, answers: Option<&FirstRunAnswers>, observer: &dyn Observer) {
    match claude::state::prepare(claude_dir, answers) {
        Ok(None) => {}
        Ok(Some(backup)) => observer.notice(&format!(
            "Claude's .claude.json was damaged. It is kept as {}",
            backup.display()
        )),
        // As on a full disk. Claude then asks its first-run questions itself.
        Err(error) => observer.notice(&format!("Warning: {error}")),
    }
}

fn start_sudo_log(plan: &Plan) {
    if let Some(log) = &plan.sudo_log {
        log.create().or_log("create the sudo log");
    }
}
