//! Where a dev container expects the project, and which of its folders it works in.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::definition::below;
use super::variables::Variables;

const USUAL_TARGET: &str = "/workspaces/${localWorkspaceFolderBasename}";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WorkspaceFolders {
    /// Where the dev container's own mount would be. A link takes its place.
    pub alias: PathBuf,
    /// What that leads to, relative to the project.
    pub mounted: PathBuf,
    /// `workspaceFolder`, relative to the project. Lifecycle commands run there.
    pub working: PathBuf,
}

impl WorkspaceFolders {
    pub(super) fn read(json: &Value, project: &Path) -> Self {
        let mut variables = Variables::new(project);
        let mount = json["workspaceMount"].as_str().unwrap_or_default();
        let mut field = |names: &[&str], usual: &str| {
            let mut pairs = mount.split(',').filter_map(|pair| pair.trim().split_once('='));
            variables.expand(pairs.find(|(name, _)| names.contains(name)).map_or(usual, |it| it.1))
        };
        let target = PathBuf::from(field(&["target", "dst", "destination"], USUAL_TARGET));
        let source = PathBuf::from(field(&["source", "src"], "${localWorkspaceFolder}"));
        let folder = match json["workspaceFolder"].as_str() {
            Some(written) => PathBuf::from(variables.expand(written)),
            None => target.clone(),
        };
        let in_project = |path: &Path| {
            let inner = path.strip_prefix(project).ok()?;
            below(project, Path::new(""), inner.to_str()?)
        };
        let working =
            folder.strip_prefix(&target).ok().and_then(|rest| in_project(&source.join(rest)));
        match (in_project(&source), working) {
            (Some(mounted), Some(working)) => Self { alias: target, mounted, working },
            // The mount is a volume or a folder above the project, or it is not where the work is.
            _ => Self { alias: folder, ..Self::default() },
        }
    }
}
