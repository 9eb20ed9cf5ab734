//! Installs packages in a running session.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Seek};

use futures_util::StreamExt;
use tokio::io::AsyncWriteExt;

use crate::control::connection::packets;
use crate::control::{ClientRequest, SessionEvent};
use crate::error::Result;
use crate::home::Setup;
use crate::home::containerfile::apt_install;
use crate::home::sudo_log::Package;
use crate::image::packages::install_from;
use crate::observer::Observer;
use crate::protocol::Stream;
use crate::protocol::packet::{self, Output, Packet, TRUSTED_LIMIT};
use crate::protocol::process::Command;
use crate::storage::registry::{Registry, SessionRecord};
use crate::text;

const PIECE_BYTES: usize = 256 << 10;

/// Whether it worked. The session can replace apt, so only plain text of its words is shown.
pub async fn install(
    setup: &Setup,
    session: &SessionRecord,
    packages: &BTreeSet<Package>,
    archive: Option<&File>,
    observer: &dyn Observer,
) -> Result<bool> {
    let doing = format!("Installing in the running session {}", session.called());
    observer.announce(&doing);
    let Ok(link) = Registry::new(&setup.home).connect(session).await else { return Ok(false) };
    let mut stream = link.open();
    packet::send(&mut stream, &ClientRequest::Run(command(packages, archive.is_some()))).await?;
    let mut packets = packets(stream.clone(), TRUSTED_LIMIT);
    let follow = async {
        observer.progress(&doing);
        while let Some(Ok(packet)) = packets.next().await {
            match packet {
                Packet::Output(Output::Stdout(bytes)) => {
                    if let Some(line) = text::decode(&bytes).lines().last() {
                        observer.progress(&text::one_line(line, 70));
                    }
                }
                Packet::Output(Output::Stderr(bytes)) => {
                    observer.announce(text::decode(&bytes).trim_end());
                }
                Packet::Message(SessionEvent::Exited(code)) => return code == 0,
                Packet::Message(_) => {}
            }
        }
        false
    };
    let feed = async {
        // If not all of it arrives, the session downloads the packages itself.
        send(archive, &mut stream).await.ok();
        stream.end();
        std::future::pending().await
    };
    let worked = tokio::select! { worked = follow => worked, never = feed => never };
    observer.done();
    Ok(worked)
}

async fn send(archive: Option<&File>, stream: &mut Stream) -> std::io::Result<()> {
    let Some(mut archive) = archive else { return Ok(()) };
    archive.rewind()?;
    let mut piece = vec![0; PIECE_BYTES];
    while let length @ 1.. = archive.read(&mut piece)? {
        stream.write_all(&piece[..length]).await?;
    }
    Ok(())
}

/// A session in another image has no use for the archive, and falls back on its own sources.
fn command(packages: &BTreeSet<Package>, has_archive: bool) -> Command {
    let names = shell_words::join(packages.iter().map(|package| &package.spec));
    let mut script = format!("{} {names}", apt_install(&Vec::from_iter(packages)));
    if has_archive {
        script = format!(
            "dir=$(mktemp -d -p /var/tmp) && trap 'rm -rf $dir' EXIT && tar -x -C $dir \
             && {} 2>/dev/null || {{ {script}; }}",
            install_from("$dir", packages)
        );
    }
    let mut command = Command { root: true, ..Command::new(["/bin/sh", "-c", &script]) };
    // Root's files must not land in a home folder that lasts.
    let own = [
        ("HOME", "/var/tmp"),
        ("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"),
        ("DEBIAN_FRONTEND", "noninteractive"),
    ];
    command.env.extend(own.map(|(name, value)| (name.into(), value.into())));
    command
}
