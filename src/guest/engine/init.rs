//! Process 1 of the engine's container. It lives as long as its stdin is open and the daemon runs.

use std::fs::File;
use std::io;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tokio::net::UnixStream;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;

use super::daemon::Daemon;
use super::state::{self, SessionFacts};
use super::{namespaces, publishing, watchdog};
use crate::guest::children::Children;
use crate::guest::docker::meeting;
use crate::guest::network::{self, Device};
use crate::guest::uplink::Uplink;
use crate::guest::{first_process, mounts, ports};
use crate::protocol::docker::{
    EngineBoot, EngineFailure, EngineRequest, EngineSetup, SOCKET, STORE,
};
use crate::protocol::guest::{Channel, GuestFailure};
use crate::protocol::packet::{self, TRUSTED_LIMIT, UNTRUSTED_LIMIT};
use crate::protocol::{Incoming, Stream, datagrams, join};

/// What containers get to stop when the host has gone without a word.
const GRACE_WITHOUT_HOST: Duration = Duration::from_secs(2);
/// The engine of a session that was killed may still be stopping.
const STORE_PATIENCE: Duration = Duration::from_secs(10);

struct EngineProcess {
    boot: EngineBoot,
    children: Arc<Children>,
    daemon: OnceLock<Daemon>,
    /// It is locked until the process ends, so that no two daemons ever have the store.
    store: OnceLock<File>,
    ending: Notify,
}

pub async fn run(args: &[String]) -> io::Result<u8> {
    first_process::claim()?;
    let boot: EngineBoot = serde_json::from_str(&args.concat())?;
    let mut booted = Some(give_up_root(&boot));
    // A change of ids can undo it.
    first_process::claim()?;
    watchdog::start()?;
    let mut terminate = signal(SignalKind::terminate())?;
    let (_link, mut incoming, pump) = first_process::link_to_host()?;
    let (children, daemon, store) = (Children::start()?, OnceLock::new(), OnceLock::new());
    let guest = Arc::new(EngineProcess { boot, children, daemon, store, ending: Notify::new() });
    loop {
        tokio::select! {
            stream = incoming.recv() => {
                let Some(stream) = stream else { break };
                tokio::spawn(guest.clone().serve_host(stream, booted.take()));
            }
            _ = terminate.recv() => break,
            () = guest.ending.notified() => break,
        }
    }
    // Whatever is left then is ended below.
    tokio::time::timeout(GRACE_WITHOUT_HOST, guest.stop_daemon()).await.ok();
    guest.children.end_all().await;
    first_process::finish(pump).await
}

/// After a failure the process may still be root, and so it starts nothing.
fn give_up_root(boot: &EngineBoot) -> Result<Device, EngineFailure> {
    network::name_resolver().map_err(other)?;
    namespaces::enter(boot.account)?;
    if let Err(GuestFailure::Mount(path)) = mounts::check(&boot.mounts) {
        return Err(EngineFailure::Mount(path));
    }
    Device::for_router().map_err(|cause| EngineFailure::Network(cause.to_string()))
}

fn other(cause: io::Error) -> EngineFailure {
    EngineFailure::Other(cause.to_string())
}

impl EngineProcess {
    /// Only the host's first stream comes with what `booted` gave.
    async fn serve_host(
        self: Arc<Self>,
        mut stream: Stream,
        booted: Option<Result<Device, EngineFailure>>,
    ) -> io::Result<()> {
        let outcome = match (packet::receive(&mut stream, TRUSTED_LIMIT).await?, booted) {
            (EngineRequest::Start(setup), Some(booted)) => self.start(setup, booted, stream).await,
            // The kernel kills all others as this process ends.
            (EngineRequest::Kill, _) => std::process::exit(0),
            _ => {
                self.stop_daemon().await;
                self.children.end_all().await;
                packet::send(&mut stream, &()).await
            }
        };
        self.ending.notify_one();
        outcome
    }

    /// Returns once the daemon has ended.
    async fn start(
        &self,
        setup: EngineSetup,
        booted: Result<Device, EngineFailure>,
        mut stream: Stream,
    ) -> io::Result<()> {
        let prepared = match booted {
            Ok(device) => self.prepare(&setup).await.map(|()| device),
            Err(failure) => Err(failure),
        };
        packet::send(&mut stream, &prepared.as_ref().map(drop)).await?;
        let Ok(device) = prepared else { return Ok(()) };
        let (link, incoming) = meeting::as_engine(stream, setup.shortcut.as_deref()).await?;
        let session = Uplink::new(link);
        network::start(device, &session)?;
        publishing::start(session)?;
        let daemon = Daemon::start(&setup, &self.children)?;
        tokio::spawn(serve_session(incoming, daemon.clone()));
        self.daemon.get_or_init(|| daemon).end().await;
        Ok(())
    }

    async fn prepare(&self, setup: &EngineSetup) -> Result<(), EngineFailure> {
        let (store, started) = (File::open(STORE).map_err(other)?, Instant::now());
        while store.try_lock().is_err() {
            if started.elapsed() > STORE_PATIENCE {
                return Err(EngineFailure::StoreInUse);
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        self.store.get_or_init(|| store);
        let writable = self.boot.mounts.iter().filter(|mount| !mount.read_only);
        let facts = SessionFacts {
            account: self.boot.account,
            folders: writable.map(|mount| mount.target.clone()).collect(),
            certificates: setup.certificates.clone(),
        };
        std::fs::create_dir(state::FOLDER).and_then(|()| facts.save()).map_err(other)
    }

    async fn stop_daemon(&self) {
        if let Some(daemon) = self.daemon.get() {
            daemon.stop().await;
        }
    }
}

async fn serve_session(mut incoming: Incoming, daemon: Daemon) {
    while let Some(mut stream) = incoming.recv().await {
        let daemon = daemon.clone();
        tokio::spawn(async move {
            match packet::receive(&mut stream, UNTRUSTED_LIMIT).await? {
                Channel::Docker => carry_request(&daemon, stream).await,
                Channel::Tcp(to) => ports::dial_address(to, stream).await,
                Channel::Udp(to) => datagrams::join(stream, datagrams::socket_to(to).await?).await,
                _ => Ok(()),
            }
        });
    }
}

async fn carry_request(daemon: &Daemon, mut stream: Stream) -> io::Result<()> {
    let answer = daemon.readiness().await;
    packet::send(&mut stream, &answer).await?;
    if answer.is_ok() {
        join(stream, UnixStream::connect(SOCKET).await?).await;
    }
    Ok(())
}
