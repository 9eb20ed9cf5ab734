//! The container of a session's Docker engine, from its creation to its removal.

use std::time::Duration;

use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::{DockerEngine, advice};
use crate::engine::{APPARMOR_PROFILES, Attached, ContainerSpec, Engine, seccomp};
use crate::error::{OrLog, Result};
use crate::home::settings::NetworkMode;
use crate::plan::Inodes;
use crate::protocol::docker::{
    EngineBoot, EngineFailure, EngineRequest, EngineSetup, SESSION_NAME, STOP_LIMIT,
};
use crate::protocol::guest::as_arguments;
use crate::protocol::packet::{self, UNTRUSTED_LIMIT};
use crate::protocol::{Stream, join};
use crate::session::guest::Guest;
use crate::storage::docker_stores::StoreInUse;

const START_LIMIT: Duration = Duration::from_secs(60);
const REMOVAL_LIMIT: Duration = Duration::from_secs(60);
/// The guest ends at once when it is told to, and the host's engine is much slower.
const KILL_PATIENCE: Duration = Duration::from_millis(100);

pub struct RunningEngine {
    name: String,
    engine: Engine,
    guest: Guest,
    /// It leads to the engine's guest, which waits there for the session's.
    meeting: Stream,
    pump: AbortOnDropHandle<()>,
    _store: Option<StoreInUse>,
}

impl RunningEngine {
    pub async fn start(
        docker: &DockerEngine,
        name: &str,
        at_launch: &Inodes,
        image: &str,
        store: Option<StoreInUse>,
    ) -> Result<Self> {
        let spec = container(docker, at_launch, image, store.as_ref())?;
        let attached = run_under_apparmor(&docker.engine, name, spec).await?;
        // The engine's guest gets nothing of the host: each stream that it opens is closed.
        let (guest, _, pump) =
            Guest::connect(attached, docker.defaults.clone(), docker.guards.clone());
        let running = Self {
            name: name.into(),
            engine: docker.engine.clone(),
            meeting: guest.link.open(),
            guest,
            pump: AbortOnDropHandle::new(tokio::spawn(pump)),
            _store: store,
        };
        let failure = match timeout(START_LIMIT, running.prepare(setup(docker, name))).await {
            Ok(Ok(Ok(()))) => match docker.guards.loss() {
                None => return Ok(running),
                Some(loss) => loss,
            },
            Ok(Ok(Err(failure))) => advice::explain(failure, &docker.staged),
            _ => running.guest.lost(),
        };
        running.stop().await;
        Err(failure)
    }

    async fn prepare(&self, setup: EngineSetup) -> Result<Result<(), EngineFailure>> {
        let mut stream = self.meeting.clone();
        packet::send(&mut stream, &EngineRequest::Start(setup)).await?;
        Ok(packet::receive(&mut stream, UNTRUSTED_LIMIT).await?)
    }

    /// Lets the two guests talk, for as long as both live.
    pub fn join(&self, session: Stream) {
        tokio::spawn(join(self.meeting.clone(), session));
    }

    /// Containers get their time to stop, unless a guard is lost.
    pub async fn stop(mut self) {
        let ending = timeout(STOP_LIMIT, self.guest.ask::<()>(&EngineRequest::End, b""));
        tokio::select! { biased; () = self.guest.guards.lost() => {}, _ = ending => {} }
        let killing = async {
            let _stream = self.guest.request(&EngineRequest::Kill).await;
            (&mut self.pump).await
        };
        timeout(KILL_PATIENCE, killing).await.or_log("see the engine's guest end");
        remove(&self.engine, &self.name).await;
    }
}

async fn remove(engine: &Engine, name: &str) {
    engine.signal_unattended(name, "KILL").await;
    if !engine.is_running(name).await {
        // One that was never started does not go by itself. Any other is going already.
        engine.remove(name).await.or_log("remove the engine's container");
    }
    timeout(REMOVAL_LIMIT, engine.wait_for_removal(name)).await.or_log("see the engine go");
}

/// Only starting a container tells which profiles its machine has.
async fn run_under_apparmor(
    engine: &Engine,
    name: &str,
    mut spec: ContainerSpec,
) -> Result<Attached> {
    let mut profiles = if engine.facts.apparmor { &APPARMOR_PROFILES[..] } else { &[] }.iter();
    loop {
        if let Some(nesting) = &mut spec.nesting {
            nesting.apparmor_profile = profiles.next().map(|profile| profile.to_string());
        }
        let outcome = engine.run_attached(name, &spec).await;
        if outcome.is_err() {
            remove(engine, name).await;
        }
        if outcome.is_ok() || profiles.len() == 0 {
            return outcome;
        }
    }
}

fn container(
    docker: &DockerEngine,
    at_launch: &Inodes,
    image: &str,
    store: Option<&StoreInUse>,
) -> Result<ContainerSpec> {
    let DockerEngine { setup, staged, checks, .. } = docker;
    let volume = store.map(|store| store.volume.clone());
    let mounts = staged.docker_mounts(at_launch, &super::inodes(staged)?)?;
    let mut spec = staged.docker_container(image, volume, mounts);
    let profiles = setup.home.run_dir().join("seccomp");
    spec.seccomp = Some(seccomp::for_docker(&setup.host, &staged.engine.facts, &profiles)?);
    let mut mounts = checks.clone();
    mounts.retain(|check| spec.mounts.iter().any(|mount| mount.target == check.target));
    spec.main.extend(as_arguments(&EngineBoot { account: staged.account, mounts }));
    Ok(spec)
}

fn setup(docker: &DockerEngine, name: &str) -> EngineSetup {
    let DockerEngine { plan, staged, gateway, defaults, .. } = docker;
    let mut certificates = plan.gateway.certificates.clone();
    if let Some(secrets) = gateway.secrets() {
        certificates += &format!("\n{}", secrets.certificate);
    }
    // In any other mode the host goes through the company's proxy for each connection.
    let mut variables = Vec::new();
    if plan.network == NetworkMode::Open {
        for name in ["http_proxy", "https_proxy", "no_proxy"] {
            let Some(value) = defaults.env.get(name) else { continue };
            let seen_from_engine = |value: String, loopback| {
                value.replace(&format!("{loopback}:"), &format!("{SESSION_NAME}:"))
            };
            let value =
                ["localhost", "127.0.0.1"].into_iter().fold(value.clone(), seen_from_engine);
            variables.push((name.into(), value));
        }
    }
    let shortcut = staged.home.as_ref().map(|home| home.target.join(format!(".{name}.sock")));
    EngineSetup { certificates, variables, shortcut }
}
