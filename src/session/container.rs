//! A session's container, from its creation to its end.
//!
//! A task of its own holds the link, so that a caller who gives up at any point leaves nothing.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use jiff::Timestamp;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::CommandDefaults;
use super::clients::Clients;
use super::docker::DockerEngine;
use super::gateway::{complete_preparation, tell_of_ports};
use super::guards::{GuardWatch, spellings};
use super::guest::Guest;
use super::live_settings::LiveSettings;
use super::standby::StandbyRequest;
use crate::diagnostics::timed;
use crate::engine::{Attached, ContainerSpec, Engine, new_name, seccomp};
use crate::error::{Error, OrLog, Result};
use crate::files;
use crate::gateway::Gateway;
use crate::home::Setup;
use crate::observer::Observer;
use crate::plan::{ContainerPlan, EngineSurvey, Plan};
use crate::prepare::{lasting_home, staging};
use crate::protocol::guest::{Boot, Preparation, Readiness};
use crate::storage::registry::{Registration, Registry, SessionRecord};

/// The guest gives the other processes two seconds.
const END_LIMIT: Duration = Duration::from_secs(5);

pub struct Container {
    pub name: String,
    pub guest: Guest,
    pub clients: Clients,
    pub readiness: Readiness,
    /// `clause stop` waits for it. A server's session has none: the server keeps its folder.
    pub holds_folder: Option<TaskTrackerToken>,
    engine: Engine,
    /// Dropping it ends the container.
    hold: oneshot::Sender<()>,
    task: JoinHandle<()>,
    successor: Option<StandbyRequest>,
}

/// What is left of a container, for the one that follows it.
pub struct EndedContainer {
    name: String,
    clients: Clients,
    engine: Engine,
    /// The standby container to start in its place.
    pub successor: Option<StandbyRequest>,
}

impl EndedContainer {
    /// Whether `clause stop` has reached this container, or one that followed it.
    pub fn was_asked_to_stop(&self) -> bool {
        self.clients.holders.is_closed()
    }

    /// Ends once its name is free.
    pub async fn removal(&self) {
        timed("see the container go", removal(self.engine.clone(), self.name.clone())).await;
    }
}

async fn removal(engine: Engine, name: String) {
    timeout(END_LIMIT * 6, engine.wait_for_removal(&name)).await.or_log("see the container go");
}

/// What a container's task needs.
#[derive(Clone)]
pub struct Opening {
    /// `None` if any will do.
    name: Option<String>,
    engine: Engine,
    clients: Clients,
    gateway: Gateway,
    defaults: Arc<CommandDefaults>,
    preparation: Preparation,
    /// `None` if the session can have none.
    docker: Option<Arc<DockerEngine>>,
}

impl Container {
    pub async fn open(
        setup: &Setup,
        plan: &Plan,
        planned: &ContainerPlan,
        mut opening: Opening,
        observer: &Arc<dyn Observer>,
    ) -> Result<Self> {
        let (engine, mut staged) = (opening.engine.clone(), planned.clone());
        let (host, profiles) = (setup.host.clone(), setup.home.run_dir().join("seccomp"));
        let staging = files::off_thread(move || {
            staged.spec.seccomp = seccomp::for_session(&host, &staged.engine.facts, &profiles)?;
            stage(staged)
        });
        let (planned, boot, guards) = &timed("stage the mounts", staging).await?;
        let home = Box::pin(lasting_home::prepare(planned, &engine, &**observer));
        timed("prepare the home folder", home).await?;
        let registry = Registry::new(&setup.home);
        timed("sweep", registry.sweep(&engine)).await;
        let register = |name: &str| {
            registry.add(&record_of(name, plan, &engine)).unwrap_or_else(|error| {
                observer
                    .notice(&format!("Warning: `clause ps` will not list this session: {error}"));
                Registration::unlisted(name)
            })
        };

        if planned.preparation.docker_socket {
            let (gateway, defaults) = (opening.gateway.clone(), opening.defaults.clone());
            opening.docker = Some(Arc::new(DockerEngine {
                setup: setup.clone(),
                plan: plan.clone(),
                staged: planned.clone(),
                checks: boot.mounts.clone(),
                engine: engine.clone(),
                gateway,
                defaults,
                guards: guards.clone(),
                observer: observer.clone(),
            }));
        }
        let holds_folder = plan.purpose.is_users_own().then(|| opening.clients.holders.token());
        let successor = StandbyRequest::new(setup, plan, planned, &engine, boot);
        if let Some(request) = &successor
            && opening.name.is_none()
            && let Some(name) = request.claim(&engine).await
            // One that has just ended by itself is replaced by a fresh one.
            && let Ok(claimed) = opening.clone().start(register(&name), None, guards.clone()).await
        {
            return Ok(Self { successor, holds_folder, ..claimed });
        }
        let spec = staging::with_boot(&planned.spec, boot);
        let name = opening.name.clone().unwrap_or_else(new_name);
        Ok(Self {
            successor,
            holds_folder,
            ..opening.start(register(&name), Some(spec), guards.clone()).await?
        })
    }

    pub fn is_alive(&self) -> bool {
        self.guest.link.is_up()
    }

    /// Returns once nothing in the container runs. The engine removes it afterwards.
    pub async fn close(self) -> EndedContainer {
        drop(self.hold);
        self.task.await.or_log("end the container");
        let Self { name, clients, engine, successor, .. } = self;
        EndedContainer { name, clients, engine, successor }
    }

    /// Ends once the engine has removed the container.
    pub fn removal(&self) -> impl Future<Output = ()> + use<> {
        removal(self.engine.clone(), self.name.clone())
    }
}

impl Opening {
    pub async fn new(
        setup: &Setup,
        plan: &Plan,
        planned: &ContainerPlan,
        gateway: &Gateway,
        defaults: &Arc<CommandDefaults>,
    ) -> Result<Self> {
        let EngineSurvey { endpoint, facts, .. } = planned.engine.clone();
        let endpoint = endpoint.ok_or_else(|| Error::new("the plan was made without an engine"))?;
        let settings = LiveSettings { setup: setup.clone(), grants: plan.grants.clone() };
        Ok(Self {
            name: None,
            engine: Engine::known(&setup.host, endpoint, facts),
            clients: Clients::new(plan, settings),
            gateway: gateway.clone(),
            defaults: defaults.clone(),
            preparation: complete_preparation(planned.preparation.clone(), plan, gateway).await,
            docker: None,
        })
    }

    /// The session keeps its name, and its clients their links.
    pub fn take_over_from(&mut self, ended: &EndedContainer) {
        (self.name, self.clients) = (Some(ended.name.clone()), ended.clients.clone());
    }

    /// Without a `spec`, the container already runs. A report fails only if its caller has given
    /// up, which ends the container anyway.
    async fn start(
        self,
        mut registration: Registration,
        spec: Option<ContainerSpec>,
        guards: GuardWatch,
    ) -> Result<Container> {
        let (report, ready) = oneshot::channel();
        let (hold, released) = oneshot::channel();
        let (engine, name) = (self.engine.clone(), registration.name.clone());
        let clients = self.clients.clone();
        let task = tokio::spawn(async move {
            let name = registration.name.clone();
            match attach(&self.engine, &name, spec.as_ref()).await {
                Ok(attached) => {
                    let is_empty =
                        self.keep(attached, guards, &registration, report, released).await;
                    // What still runs could otherwise write after the receipt has looked.
                    if !is_empty {
                        timeout(END_LIMIT, self.engine.wait_for_removal(&name))
                            .await
                            .or_log("see the container go");
                    }
                    registration.ended();
                }
                Err(error) => {
                    if self.engine.remove(&name).await.is_ok() {
                        registration.ended();
                    }
                    drop(registration);
                    report.send(Err(error)).ok();
                }
            }
        });
        let (guest, readiness) =
            ready.await.map_err(|_| Error::new("the session was cancelled"))??;
        Ok(Container {
            name,
            guest,
            clients,
            readiness,
            engine,
            hold,
            task,
            holds_folder: None,
            successor: None,
        })
    }

    /// Prepares the guest, and serves it and the session's clients until it is time to end.
    /// Then it has the container killed. Gives whether the guest said that no other process is left.
    async fn keep(
        &self,
        attached: Attached,
        guards: GuardWatch,
        registration: &Registration,
        report: oneshot::Sender<Result<(Guest, Readiness)>>,
        released: oneshot::Receiver<()>,
    ) -> bool {
        let (guest, incoming, pump) = Guest::connect(attached, self.defaults.clone(), guards);
        let (mut pump, mut released) = (tokio::spawn(pump), released.fuse());
        let docker = self.docker.clone().map(|docker| docker.serve(&registration.name));
        let serve = async {
            let prepared = timed("prepare the guest", guest.prepare(&self.preparation)).await;
            let usable = prepared.is_ok();
            report.send(prepared.map(|readiness| (guest.clone(), readiness))).ok();
            if usable {
                tokio::select! {
                    () = self.gateway.serve_guest(guest.link.clone(), incoming) => {}
                    () = tell_of_ports(&self.gateway, &guest) => {}
                    () = self.clients.settings.follow(&self.gateway) => {}
                }
            }
        };
        let mut clients = pin!(self.clients.serve(registration.listener(), &guest, &self.gateway));
        let mut is_empty = false;
        let life = async {
            tokio::select! {
                () = serve => {}
                _ = &mut released => {}
                () = guest.stopping.cancelled() => {}
            }
            let was_stopped = guest.stopping.is_cancelled();
            if guest.link.is_up() {
                guest.stopping.cancel();
            }
            let end = async {
                is_empty = guest.end_all().await.is_ok();
                // Someone else stopped it, so the commands' last output is still wanted.
                if was_stopped {
                    tokio::select! { _ = &mut pump => {}, _ = &mut released => {} }
                }
            };
            timed("end the container", timeout(END_LIMIT, end))
                .await
                .or_log("end the processes in time");
        };
        // Without a guard the session gets no time to end by itself, and no way out meanwhile.
        tokio::select! { () = life => {}, () = &mut clients => {}, () = guest.guards.lost() => {} }
        pump.abort();
        let stop_docker = async {
            if let Some(docker) = docker {
                timed("stop Docker", docker.finish()).await;
            }
        };
        tokio::join!(stop_docker, self.engine.signal_unattended(&registration.name, "KILL"));
        guest.guards.end();
        self.clients.finish().await;
        is_empty
    }
}

/// Makes the mount points, covers their other spellings, and begins to watch them.
fn stage(mut planned: ContainerPlan) -> Result<(ContainerPlan, Boot, GuardWatch)> {
    let mut boot = staging::stage(&planned)?;
    let guards = GuardWatch::start(&planned.mounts)?;
    let spellings = spellings::cover(&planned);
    planned.spec.mounts.extend(spellings.mounts);
    planned.spec.mounts.sort_by(|left, right| left.target.cmp(&right.target));
    boot.spellings = spellings.checks;
    Ok((planned, boot, guards))
}

async fn attach(engine: &Engine, name: &str, spec: Option<&ContainerSpec>) -> Result<Attached> {
    match spec {
        Some(spec) => engine.run_attached(name, spec).await,
        None => timed("attach to standby", engine.attach(name)).await,
    }
}

fn record_of(name: &str, plan: &Plan, engine: &Engine) -> SessionRecord {
    let mounts = plan.container().into_iter().flat_map(|planned| &planned.spec.mounts);
    SessionRecord {
        name: name.into(),
        short_name: plan.name.clone(),
        profile: plan.profile.clone(),
        command: plan.label.clone(),
        workspace: plan.workspace.clone(),
        network: plan.network.name().into(),
        boundary: Some(plan.boundary()),
        started: Timestamp::now(),
        endpoint: (*engine.endpoint).clone(),
        launcher: std::process::id(),
        mounted: mounts.map(|mount| mount.source.clone()).collect(),
    }
}
