//! Gives a folder that is mounted from below the user's home folder its `~/` path inside too.

use std::path::Path;

use super::Inputs;
use crate::claude_names;
use crate::engine::Mount;
use crate::protocol::guest::HomeLinks;

/// `mounts` are all of the container's.
pub(super) fn plan(inputs: &Inputs, mounts: &[Mount]) -> HomeLinks {
    let home = inputs.home_inside();
    // A link within another mount would be written to the host.
    let is_free = |link: &Path| {
        let mut others = mounts.iter().map(|mount| &mount.target).filter(|target| *target != home);
        others.all(|target| !link.starts_with(target) && !target.starts_with(link))
    };
    let mut links = Vec::new();
    if mounts.iter().all(|mount| mount.target != home) || inputs.lasting_home().is_some() {
        for (Mount { source, target, .. }, is_folder) in &inputs.survey.mounts {
            if *is_folder
                && source == target
                && let Ok(below) = source.strip_prefix(&inputs.survey.host_home)
                && !below.starts_with(claude_names::FOLDER)
                && is_free(&home.join(below))
            {
                links.push((below.into(), target.clone()));
            }
        }
    }
    links.sort();
    HomeLinks { home: home.into(), links }
}
