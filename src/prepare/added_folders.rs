//! What `workspace.hide` names in the folders that are added to a session.

use std::path::Path;

use super::repository;
use crate::error::{Context, Result};
use crate::home::{ProfileName, Setup};
use crate::plan::{HostPath, Request, Survey};
use crate::workspace::hide;

/// The settings that a launch in this folder would have.
pub fn setup_in(setup: &Setup, profile: &ProfileName, folder: &Path) -> Result<Setup> {
    let mut overrides = Default::default();
    repository::add_projects(&mut overrides, &setup.host, folder);
    Setup::load(setup.host.clone(), profile, overrides)
}

pub(super) fn find_hidden(
    setup: &Setup,
    request: &Request,
    survey: &Survey,
) -> Result<Vec<HostPath>> {
    // The workspace has had its own search, whose finds are hidden in every mount that shows them.
    let searched =
        Vec::from_iter(survey.layout.iter().map(|it| &it.root).chain([&survey.state_root]));
    let mut found = Vec::new();
    for folder in request.added_folders() {
        if !folder.is_dir() || searched.iter().any(|other| folder.starts_with(other)) {
            continue;
        }
        let skip = Vec::from_iter(searched.iter().filter_map(|it| it.strip_prefix(folder).ok()));
        let repository = folder.ancestors().find(|above| above.join(".git").exists());
        let projects = Vec::from_iter(setup.home.workspaces_holding(folder).chain(repository));
        // Each list has a search of its own, so that no list's `!` shows what another hides.
        for patterns in pattern_lists(setup, folder)? {
            let hidden = hide::find(folder, &patterns, &skip, &projects, Path::new(""));
            for it in hidden.context(folder.display())? {
                found.push(HostPath { path: folder.join(it.path), is_folder: it.is_folder });
            }
        }
    }
    for path in &request.renamed_hidden {
        if let Ok(now) = path.symlink_metadata()
            && !now.is_symlink()
        {
            found.push(HostPath { path: path.clone(), is_folder: now.is_dir() });
        }
    }
    found.sort_by(|left, right| left.path.cmp(&right.path));
    found.dedup_by(|inner, outer| inner.path.starts_with(&outer.path));
    Ok(found)
}

/// Those of this session that are not tied to its own project, and those of the folder's project,
/// both in this profile and in the one that a launch there would use.
fn pattern_lists(setup: &Setup, folder: &Path) -> Result<Vec<Vec<String>>> {
    let mut own = setup.settings.workspace.hide.clone();
    own.retain(|pattern| hide::is_unanchored(pattern));
    let mut lists =
        vec![own, setup_in(setup, &setup.profile.name, folder)?.settings.workspace.hide];
    let usual = setup.home.mappings()?.nearest(folder)?.map(|it| it.profile).unwrap_or_default();
    if setup.home.profile(&usual).exists() {
        lists.push(setup_in(setup, &usual, folder)?.settings.workspace.hide);
    }
    lists.dedup();
    Ok(lists)
}
