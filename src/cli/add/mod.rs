//! `clause add`: Debian packages, for the profile's image and for the sessions that run here.

mod running;

use std::collections::BTreeSet;
use std::fs::File;

use clap::Args;

use super::options::Target;
use super::ui::{self, Reporter};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::files::{self, Lock};
use crate::home::Setup;
use crate::home::sudo_log::Package;
use crate::host::Host;
use crate::image::ImageTools;
use crate::image::packages::{Download, discard_download};
use crate::observer::Observer;
use crate::signals::Signals;
use crate::storage::registry::{Registry, SessionRecord};
use crate::{image, text};

#[derive(Args)]
pub struct AddArgs {
    /// Debian's names for them, each with an optional =VERSION
    #[arg(required = true, value_name = "PACKAGE")]
    packages: Vec<String>,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: AddArgs, host: Host) -> Result<()> {
    let packages = args.packages.iter().map(|name| Package::debian(name)).collect::<Result<_>>()?;
    let choice = args.target.choose(&host)?;
    let setup = choice.setup(host, Default::default())?;
    let mut sessions = Registry::new(&setup.home).running();
    sessions.retain(|session| {
        session.profile == setup.profile.name.as_str()
            && session.workspace.as_ref().is_some_and(|root| choice.folder.starts_with(root))
    });
    let (reporter, mut signals) = (Reporter::new(), Signals::listen()?);
    let (engine, _lock) = signals.unless_interrupted(take_turn(&setup)).await?;
    let adding = add(&setup, &engine, &packages, &sessions, &*reporter);
    let lacking = signals.unless_interrupted(adding).await;
    reporter.done();
    let discard = async {
        // An image cannot be removed while the container that copies from it is there.
        Engine::finish_abandoned_runs().await;
        discard_download(&setup, &engine).await;
        Ok(())
    };
    signals.unless_interrupted(discard).await?;
    let lacking = lacking?;
    if setup.settings.container.image.is_some() || setup.settings.container.devcontainer {
        ui::note("A launch in another image or a dev container does not get them.");
    }
    let Some(session) = lacking.first() else { return Ok(()) };
    let error = Error::new(format!("the running session {} did not get them", session.called()));
    Err(match session.network.as_str() {
        "open" => error.hint("the next launch has them"),
        _ => error.suggest(
            "the next launch has them; or allow the host that {} shows, and run this again",
            setup.command("net log"),
        ),
    })
}

async fn take_turn(Setup { host, home, profile, .. }: &Setup) -> Result<(Engine, Lock)> {
    let engine = Engine::connect(host, home).await?;
    home.complete(profile, host)?;
    // Or the later of two builds would lack the other's packages.
    let lock_file = home.run_dir().join(format!("add-{}.lock", profile.name));
    files::create_private_dir(&home.run_dir())?;
    Ok((engine, Lock::wait_for(lock_file).await?))
}

/// Gives the sessions that did not get them. The Containerfile gets its step only once the image
/// has them.
async fn add<'a>(
    setup: &Setup,
    engine: &Engine,
    packages: &BTreeSet<Package>,
    sessions: &'a [SessionRecord],
    observer: &dyn Observer,
) -> Result<Vec<&'a SessionRecord>> {
    let Setup { host, home, profile, .. } = setup;
    let install_in_sessions = async |archive: Option<&File>| {
        let mut lacking = Vec::new();
        for session in sessions {
            if running::install(setup, session, packages, archive, observer).await? {
                ui::note(format_args!("Installed in the running session {}.", session.called()));
            } else {
                lacking.push(session);
            }
        }
        Ok::<_, Error>(lacking)
    };
    let current = profile.read_containerfile()?;
    let new = current.lacking(packages.clone());
    if new.is_empty() {
        let lacking = install_in_sessions(None).await?;
        ui::note(format_args!("The Containerfile of '{}' has them already.", profile.name));
        let built = engine.image(&profile.image()).await?;
        if built.map_or(Ok(true), |built| image::is_stale(setup, &built))? {
            image::build(setup, engine, false, observer).await?;
        }
        return Ok(lacking);
    }
    let (extended, mut lacking) = (current.with_packages(&new), Vec::new());
    if sessions.is_empty() {
        let recipe = (profile.own_image(), &extended);
        let built = image::build_from(setup, engine, recipe, false, observer).await;
        built.map_err(|error| explained(error, &new))?;
    } else {
        let tools = ImageTools { setup, engine, observer };
        let download =
            Download::fetch(tools, &new).await.map_err(|error| explained(error, &new))?;
        // The sessions come first, since someone there is waiting for the tool.
        lacking = install_in_sessions(Some(&download.archive().await?)).await?;
        download.install(&extended).await?;
    }
    home.add_packages(profile, host, &new)?;
    ui::note(format_args!(
        "Added {} to image '{}' and to {}.",
        text::some_of(new.iter().map(|package| &package.spec)),
        profile.image(),
        ui::short_path(host, &profile.containerfile())
    ));
    Ok(lacking)
}

/// For a build that has failed.
fn explained(error: Error, packages: &BTreeSet<Package>) -> Error {
    let is_unknown = |package: &&Package| calls_unknown(&error.program_log, package.name());
    match text::some_of(packages.iter().filter(is_unknown).map(Package::name)).as_str() {
        "" => error,
        names if error.program_log.contains("Failed to fetch") => {
            error.hint(format!("{names} may exist: apt could not fetch its lists"))
        }
        names => Error::new(format!("apt knows no package {names}, so nothing was added")).hint(
            "check the name: `apt-cache search WORD` in a session, after `sudo apt-get update`",
        ),
    }
}

/// Whether apt's log says that there is no such package.
fn calls_unknown(log: &str, name: &str) -> bool {
    // The end of the line is no sign: a builder can put apt's other output before it.
    let goes_on = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "+-.".contains(c);
    log.split(&format!("locate package {name}")).skip(1).any(|rest| !rest.starts_with(goes_on))
        || log.contains(&format!("'{name}' has no installation"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_package_is_known_by_its_whole_name() {
        for end in ["", "\n", "Reading state information...\n"] {
            let log = format!("E: Unable to locate package jq2{end}");
            assert!(calls_unknown(&log, "jq2") && !calls_unknown(&log, "jq"), "{log}");
        }
    }
}
