//! `-S`: from what sessions installed with sudo to Containerfile lines.

use std::collections::BTreeSet;

use crate::cli::{question, ui};
use crate::error::{Error, Result};
use crate::home::containerfile::install_steps;
use crate::home::profile::SUDO_LOG;
use crate::home::sudo_log::{Installer, Package};
use crate::home::{Home, Profile};
use crate::host::Host;

pub fn run(host: &Host, profile: &Profile, apply: Option<Vec<String>>) -> Result<()> {
    let new = profile.read_containerfile()?.lacking(Home::locate(host).sudo_packages(profile)?);
    let Some(named) = apply else {
        show(profile, &new);
        return Ok(());
    };
    let chosen = choose(profile, new, &named)?;
    if chosen.is_empty() {
        ui::note("Nothing to add.");
        return Ok(());
    }
    Home::locate(host).add_packages(profile, host, &chosen)?;
    let steps = install_steps(&chosen, true);
    let path = ui::short_path(host, &profile.containerfile());
    ui::note(format_args!("{steps}\nAdded to {path}. `clause {} -b` builds it.", profile.name));
    Ok(())
}

fn show(profile: &Profile, new: &BTreeSet<Package>) {
    ui::say(format_args!(
        "# Suggestions for profile '{}'\n# From: {}\n# For: {}\n",
        profile.name,
        profile.claude_dir().join(SUDO_LOG).display(),
        profile.containerfile().display()
    ));
    if new.is_empty() {
        return ui::say("# Nothing new.");
    }
    ui::say(install_steps(new, false));
    ui::say(format_args!("# Add the ones you want with `clause {} -S --apply`.", profile.name));
}

fn choose(
    profile: &Profile,
    new: BTreeSet<Package>,
    named: &[String],
) -> Result<BTreeSet<Package>> {
    let command = format!("clause {} -S", profile.name);
    // snapd cannot run during a build.
    let offered: Vec<_> =
        new.into_iter().filter(|package| package.installer != Installer::Snap).collect();
    let describe =
        |package: &Package| format!("{} ({:?})", package.spec, package.installer).to_lowercase();
    let listed: Vec<_> = offered.iter().map(describe).collect();
    if named.is_empty() && !offered.is_empty() {
        let picked =
            question::pick("Packages to add", &listed, "name them: `-S --apply PACKAGE...`")?;
        return Ok(picked.into_iter().map(|index| offered[index].clone()).collect());
    }
    let find = |name: &String| {
        let mut found =
            offered.iter().filter(|package| package.spec == *name || package.name() == name);
        match (found.next(), found.next()) {
            (Some(only), None) => Ok(only.clone()),
            (Some(_), _) => Err(Error::new(format!("{name:?} came from more than one installer"))
                .hint(format!("pick it from the list: `{command} --apply`"))),
            (None, _) => {
                Err(Error::new(format!("{name:?} is not among the packages that can be added"))
                    .hint(format!("`{command}` lists them; snaps cannot be built into an image")))
            }
        }
    };
    named.iter().map(find).collect()
}
