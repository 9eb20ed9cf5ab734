//! `clause add`: Debian packages, for the profile's image and for the sessions that run here.

use std::collections::BTreeSet;

use clap::Args;
use futures_util::StreamExt;

use super::options::Target;
use super::ui::{self, Reporter};
use crate::control::connection::packets;
use crate::control::{ClientRequest, SessionEvent};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::files::{self, Lock};
use crate::home::Setup;
use crate::home::containerfile::apt_install;
use crate::home::sudo_log::Package;
use crate::host::Host;
use crate::observer::Observer;
use crate::protocol::packet::{self, Packet, TRUSTED_LIMIT};
use crate::protocol::process::Command;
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
    let mut signals = Signals::listen()?;

    // First, since a build takes a while and someone is waiting for the tool.
    let mut sessions = Registry::new(&setup.home).running();
    sessions.retain(|session| {
        session.profile == setup.profile.name.as_str()
            && session.workspace.as_ref().is_some_and(|root| choice.folder.starts_with(root))
    });
    let reporter = Reporter::new();
    let mut lacking = Vec::new();
    for session in &sessions {
        match install(&setup, session, &packages, &*reporter, &mut signals).await? {
            true => {
                ui::note(format_args!("Installed in the running session {}.", session.called()))
            }
            false => lacking.push(session),
        }
    }
    let built = signals.unless_interrupted(build(&setup, packages, &*reporter)).await;
    reporter.done();
    built?;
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

/// Whether it worked. The session can replace apt, so only plain text of its words is shown.
async fn install(
    setup: &Setup,
    session: &SessionRecord,
    packages: &BTreeSet<Package>,
    observer: &dyn Observer,
    signals: &mut Signals,
) -> Result<bool> {
    let names = shell_words::join(packages.iter().map(|package| &package.spec));
    let script = format!("exec >/dev/null; {} {names}", apt_install(&Vec::from_iter(packages)));
    let mut command = Command { root: true, ..Command::new(["/bin/sh", "-c", &script]) };
    // Root's files must not land in a home folder that lasts.
    let own = [
        ("HOME", "/var/tmp"),
        ("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"),
        ("DEBIAN_FRONTEND", "noninteractive"),
    ];
    command.env.extend(own.map(|(name, value)| (name.into(), value.into())));
    ui::note(format_args!("Installing in the running session {}", session.called()));
    let Ok(link) = Registry::new(&setup.home).connect(session).await else { return Ok(false) };
    let mut stream = link.open();
    packet::send(&mut stream, &ClientRequest::Run(command)).await?;
    stream.end();
    let mut packets = packets(stream, TRUSTED_LIMIT);
    let follow = async {
        while let Some(Ok(packet)) = packets.next().await {
            match packet {
                Packet::Output(output) => {
                    observer
                        .output(&text::printable_lines(&String::from_utf8_lossy(output.bytes())));
                }
                Packet::Message(SessionEvent::Exited(code)) => return Ok(code == 0),
                Packet::Message(_) => {}
            }
        }
        Ok(false)
    };
    signals.unless_interrupted(follow).await
}

/// The Containerfile gets its step only once that has been built.
async fn build(setup: &Setup, packages: BTreeSet<Package>, observer: &dyn Observer) -> Result<()> {
    let Setup { host, home, profile, .. } = setup;
    let engine = Engine::connect(host, home).await?;
    home.complete(profile, host)?;
    // Or the later of two builds would lack the other's packages.
    let lock_file = home.run_dir().join(format!("add-{}.lock", profile.name));
    files::create_private_dir(&home.run_dir())?;
    let _lock = Lock::wait_for(lock_file).await?;
    let current = profile.read_containerfile()?;
    let new = current.lacking(packages);
    if new.is_empty() {
        ui::note(format_args!("The Containerfile of '{}' has them already.", profile.name));
        let built = engine.image(&profile.image()).await?;
        if built.map_or(Ok(true), |built| image::is_stale(setup, &built))? {
            image::build(setup, &engine, false, observer).await?;
        }
        return Ok(());
    }
    let extended = current.with_packages(&new);
    let recipe = (profile.own_image(), &extended);
    image::build_from(setup, &engine, recipe, false, observer).await.map_err(|error| {
        let is_unknown = |package: &&Package| calls_unknown(&error.program_log, package.name());
        match text::some_of(new.iter().filter(is_unknown).map(Package::name)).as_str() {
            "" => error,
            names if error.program_log.contains("Failed to fetch") => {
                error.hint(format!("{names} may exist: apt could not fetch its lists"))
            }
            names => Error::new(format!("apt knows no package {names}, so nothing was added"))
                .hint("check the name: `apt-cache search WORD` in a session, after `sudo apt-get update`"),
        }
    })?;
    home.add_packages(profile, host, &new)?;
    ui::note(format_args!(
        "Added {} to image '{}' and to {}.",
        text::some_of(new.iter().map(|package| &package.spec)),
        profile.image(),
        ui::short_path(host, &profile.containerfile())
    ));
    Ok(())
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
