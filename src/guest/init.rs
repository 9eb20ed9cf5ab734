//! Process 1. It serves the supervisor on stdin and stdout, and lives as long as stdin is open.

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;

use super::children::Children;
use super::host_ports::HostPortListeners;
use super::uplink::Uplink;
use super::worktrees::WorktreeWatcher;
use super::{
    account, changed, docker, files, first_process, links, mounts, network, ports, records, run,
    trust,
};
use crate::protocol::Stream;
use crate::protocol::guest::{
    Boot, GuestAnswer, GuestFailure, GuestRequest, Preparation, Readiness,
};
use crate::protocol::packet::{self, TRUSTED_LIMIT};

struct InitProcess {
    boot: Boot,
    /// How the start went. Nobody may be listening yet, so it is told with the first answer.
    booted: GuestAnswer,
    /// Why the container has no network, if it was meant to have one.
    network_failure: Option<String>,
    uplink: Uplink,
    children: Arc<Children>,
    host_ports: Arc<HostPortListeners>,
    worktrees: OnceLock<Arc<WorktreeWatcher>>,
    /// While it is open, no other session removes this one's links in the home folder.
    links_record: OnceLock<std::fs::File>,
    ending: Notify,
}

pub async fn run(args: &[String]) -> io::Result<u8> {
    first_process::claim()?;
    let boot: Boot = serde_json::from_str(&args.concat())?;
    let mut device = None;
    if boot.makes_network {
        device = Some(network::Device::create());
        network::drop_capabilities().map_err(|cause| {
            io::Error::other(format!(
                "process 1 cannot drop NET_ADMIN and NET_RAW ({cause}). Let containers have \
                 SETPCAP, in the engine's settings and any SELinux policy, or use --network open"
            ))
        })?;
    }
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let booted = mounts::check(&boot.mounts)
        .and_then(|()| mounts::check_spellings(&boot.spellings))
        .and_then(|()| account::create(boot.account, boot.user.as_ref()));
    let (link, mut incoming, pump) = first_process::link_to_host()?;
    let standby = boot.standby_seconds.map(Duration::from_secs);
    let children = Children::start()?;
    let uplink = Uplink::new(link);
    let started = device.map(|device| {
        network::start(device?, &uplink)?;
        network::name_resolver()
    });
    let guest = Arc::new(InitProcess {
        boot,
        booted,
        network_failure: started.and_then(Result::err).map(|cause| cause.to_string()),
        host_ports: HostPortListeners::new(uplink.clone()),
        uplink,
        children,
        worktrees: OnceLock::new(),
        links_record: OnceLock::new(),
        ending: Notify::new(),
    });

    let mut unclaimed = standby.map(tokio::time::sleep).map(Box::pin);
    loop {
        tokio::select! {
            stream = incoming.recv() => {
                let Some(stream) = stream else { break };
                unclaimed = None;
                tokio::spawn(guest.clone().serve(stream));
            }
            Some(()) = async { unclaimed.as_mut()?.await; Some(()) } => return Ok(0),
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
            () = guest.ending.notified() => break,
        }
    }
    guest.end_all().await;
    first_process::finish(pump).await
}

impl InitProcess {
    async fn serve(self: Arc<Self>, mut stream: Stream) -> io::Result<()> {
        let account = self.boot.account;
        match packet::receive(&mut stream, TRUSTED_LIMIT).await? {
            GuestRequest::Prepare(wanted) => packet::send(&mut stream, &self.prepare(wanted)).await,
            GuestRequest::Run(command) => run::run(command, account, &self.children, stream).await,
            GuestRequest::WriteFile(path) => {
                let answer = files::write_for(account, &path, &mut stream).await;
                packet::send(&mut stream, &answer).await
            }
            GuestRequest::Link { link, target } => {
                packet::send(&mut stream, &links::link_unless_taken(account, &link, &target)).await
            }
            GuestRequest::MarkTime => packet::send(&mut stream, &changed::mark().await).await,
            GuestRequest::Settle(aftermath) => {
                packet::send(&mut stream, &changed::settle(&aftermath, account)).await
            }
            GuestRequest::Dial(port) => ports::dial(port, stream).await,
            GuestRequest::FindOwn(name) => packet::send(&mut stream, &ports::find_own(&name)).await,
            GuestRequest::DialOwn(address) => ports::dial_address(address, stream).await,
            GuestRequest::WatchPorts => {
                ports::watch_ports(stream, |port| self.host_ports.holds(port)).await
            }
            GuestRequest::WatchRecords(folder) => records::watch(&folder, stream).await,
            GuestRequest::End => {
                self.end_all().await;
                self.ending.notify_one();
                packet::send(&mut stream, &()).await
            }
        }
    }

    async fn end_all(&self) {
        self.children.end_all().await;
        self.worktrees.get().inspect(|keeper| keeper.tend());
    }

    fn prepare(&self, wanted: Preparation) -> Result<Readiness, GuestFailure> {
        self.booted.clone()?;
        // The kernel drops a mount when the host replaces the file beneath it.
        if self.boot.standby_seconds.is_some() {
            mounts::check(&self.boot.mounts)?;
        }
        wanted.authority.as_ref().map(|_| trust::gather_roots()).transpose()?;
        files::put_in_place(self.boot.account, &wanted)?;
        match wanted.home_links.map(|links| links::put_in_home(self.boot.account, &links)) {
            Some(Ok(Some(record))) => drop(self.links_record.set(record)),
            // Each folder is still at its whole path.
            Some(Err(cause)) => eprintln!("clause: no links in the home folder: {cause}"),
            Some(Ok(None)) | None => {}
        }
        wanted.authority.as_deref().map(trust::add_authority).transpose()?;
        wanted
            .worktrees
            .map(|places| self.worktrees.get_or_init(|| WorktreeWatcher::start(places)));
        wanted.listeners.into_iter().try_for_each(|(address, channel)| {
            ports::listen(address, channel, self.boot.account, self.uplink.clone())
        })?;
        if wanted.docker_socket {
            docker::serve_socket(self.boot.account, self.uplink.clone());
        }
        self.host_ports.start(&wanted.host_ports);
        Ok(self.network_failure.clone().map_or(Readiness::Ready, Readiness::ProxyOnly))
    }
}
