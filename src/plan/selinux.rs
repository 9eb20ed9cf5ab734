//! How a container's mounts become readable under SELinux.

use super::{Inputs, Mounts};
use crate::engine::{Facts, Labelling};
use crate::error::{Error, Result};
use crate::home::settings::Selinux;

pub(super) fn labelling(inputs: &Inputs, facts: &Facts, mounts: &Mounts) -> Result<Labelling> {
    let obstacle = if !facts.shares_kernel {
        Some("an engine in a virtual machine cannot label this machine's files")
    } else if mounts.holds_host_files {
        Some("your home folder or part of ~/.claude is mounted, and must keep its labels")
    } else {
        // The short form, which alone takes a label, splits at colons.
        mounts.has_colon().then_some("a mount's path has a colon")
    };
    match (inputs.setup.settings.container.selinux, obstacle) {
        _ if !facts.selinux => Ok(Labelling::Unneeded),
        (Selinux::Off, _) | (Selinux::Auto, Some(_)) => Ok(Labelling::Disabled),
        (_, None) => Ok(Labelling::Shared),
        (Selinux::Label, Some(obstacle)) => {
            Err(Error::new(format!("container.selinux is \"label\", but {obstacle}"))
                .hint("\"auto\" runs such a container without SELinux's confinement"))
        }
    }
}
