//! Finds what `host.share` mounts.

use std::path::{Path, PathBuf};

use crate::claude::links::Links;
use crate::claude_names;
use crate::error::{Context, Result};
use crate::files::named;
use crate::home::Setup;
use crate::plan::{HostPath, SharedPieces};

/// Each part that exists, by its name, and what the links in them lead to.
pub fn find(
    setup: &Setup,
    writable: &[PathBuf],
) -> Result<(Vec<(&'static str, HostPath)>, SharedPieces)> {
    let (mut parts, mut pieces) = (Vec::new(), SharedPieces::default());
    if setup.settings.host.share.is_empty() {
        return Ok((parts, pieces));
    }
    let (links, folder) = (Links::new(setup, writable), claude_names::host_folder(&setup.host));
    let entry = |path: PathBuf| HostPath { is_folder: path.is_dir(), path };
    for name in setup.settings.host.share.iter().map(|share| share.file_name()) {
        let Some(real) = source(setup, &links, &folder, name).context("host.share")? else {
            continue;
        };
        let within = links.pieces(&real);
        let found = within.found.into_iter();
        pieces.found.extend(found.map(|(place, real)| (name, place, entry(real))));
        pieces.refused.extend(within.refused);
        parts.push((name, entry(real)));
    }
    Ok((parts, pieces))
}

/// A link directly in the host's own Claude folder is the user's, and may lead into a workspace.
fn source(setup: &Setup, links: &Links, folder: &Path, name: &str) -> Result<Option<PathBuf>> {
    let path = folder.join(name);
    let first_step = match path.read_link() {
        Ok(target) if !folder.is_symlink() => folder.join(target),
        _ => path.clone(),
    };
    let resolve = || {
        named::real_path(&setup.host, &first_step)
            .or_else(|error| links.shareable(&path, None).map_err(|_| error))
    };
    path.exists().then(resolve).transpose()
}
