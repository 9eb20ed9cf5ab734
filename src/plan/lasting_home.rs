//! `container.home = "project"`: a home folder for each project and profile.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Environment, Inputs, Value};
use crate::home::projects::Storage;
use crate::home::settings::HomeFolder;

const PNPM_STORE: &str = ".local/share/pnpm/store";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LastingHome {
    pub source: PathBuf,
    pub target: PathBuf,
    /// The folder that it is stored for. A worktree has that of its repository.
    pub project: PathBuf,
}

impl LastingHome {
    /// pnpm would put its store in the project, which is another mount. Up to version 10 it reads this.
    pub fn default_files(&self) -> Vec<(PathBuf, String)> {
        let store = self.target.join(PNPM_STORE);
        vec![(".config/pnpm/rc".into(), format!("store-dir={}\n", store.display()))]
    }
}

impl Inputs<'_> {
    pub(super) fn lasting_home(&self) -> Option<LastingHome> {
        let Self { setup, request, survey, workdir, .. } = *self;
        let (layout, target) = (survey.layout.as_ref()?, self.home_inside());
        let root = if survey.has_own_home { &layout.root } else { layout.project_root() };
        let mounted = survey.mounts.iter().map(|(mount, _)| mount.target.as_path());
        if setup.settings.container.home == HomeFolder::Fresh
            || !request.is_contained()
            || mounted.chain([workdir]).any(|mounted| target.starts_with(mounted))
        {
            return None;
        }
        // What one image has installed need not run in another.
        let name = match &survey.adaptation {
            _ if survey.is_profiles_image => "profile".into(),
            Some(other) if other.workspace_alias.is_some() => "devcontainer".into(),
            _ => format!("image-{}", &blake3::hash(survey.image.as_bytes()).to_hex()[..12]),
        };
        let stored = setup.home.project_dir(root).join(Storage::Home.of(&setup.profile.name));
        Some(LastingHome { source: stored.join(name), target: target.into(), project: root.into() })
    }
}

/// They lie below the user's.
pub(super) fn add_variables(inputs: &Inputs, env: &mut Environment) {
    let Some(home) = inputs.lasting_home() else { return };
    let store = home.target.join(PNPM_STORE).display().to_string();
    // uv would warn that it cannot link from its cache into another mount.
    for (name, value) in [("pnpm_config_store_dir", store), ("UV_LINK_MODE", "copy".into())] {
        env.0.entry(name.into()).or_insert(Value::Text(value));
    }
}
