//! Opens a session: fetches its secrets, and starts its gateway, its container and its checkpoint.

use std::sync::Arc;

use tokio_util::task::AbortOnDropHandle;

use super::container::{Container, Opening};
use super::git::OpeningGit;
use super::guards::HiddenFiles;
use super::local::Local;
use super::recorder::{RECORDING, Recorder};
use super::setup_output::SetupOutput;
use super::turns::TurnKeeper;
use super::{CommandDefaults, PausedSession, Runner, Session, SessionAccess, open_gateway, owners};
use crate::claude::state::FirstRunAnswers;
use crate::claude::{Credential, account};
use crate::diagnostics::timed;
use crate::engine::EngineKind;
use crate::error::{Error, Kind, OrLog, Result};
use crate::gateway::Blocked;
use crate::home::Setup;
use crate::observer::{Observer, wait_for_both};
use crate::plan::{
    ClaudeState, ContainerPlan, Cover, PLACEHOLDER, Plan, Purpose, Request, Runtime,
};
use crate::prepare::host_settings::follow_host_settings;
use crate::prepare::once::GivenOnce;
use crate::prepare::project::ProjectInUse;
use crate::prepare::{Prepared, Provisioned, claude_folder};
use crate::protocol::guest::Readiness;
use crate::protocol::process::Command;
use crate::storage::names::SessionName;
use crate::storage::sweep;
use crate::{files, text};

/// A session on the host is ready before its checkpoint is taken, and a container starts meanwhile.
enum Place<'a> {
    Container(&'a ContainerPlan),
    Local(Box<Local>),
}

impl Session {
    /// Provisions the plan and opens it, in this process.
    pub async fn start(prepared: Prepared, observer: Arc<dyn Observer>) -> Result<Self> {
        // These are boxed, or a debug build of a program that calls the library overflows its stack.
        let provisioned = Box::pin(prepared.provision(&*observer)).await?;
        Box::pin(Self::open(provisioned, observer)).await
    }

    pub async fn open(mut provisioned: Provisioned, observer: Arc<dyn Observer>) -> Result<Self> {
        let access = SessionAccess::open(&mut provisioned, &observer).await?;
        let session = Box::pin(Self::start_runner(provisioned, access, None, observer)).await?;
        match session.get_ready().await {
            Ok(()) => {
                timed("check the project's tools", session.mention_lacking_tools()).await;
                Ok(session)
            }
            Err(error) => session.close().await.and(Err(error)),
        }
    }

    /// Starts a container for the session. `earlier` is the same session, if it has had one.
    pub(super) async fn start_runner(
        provisioned: Provisioned,
        access: SessionAccess,
        earlier: Option<&PausedSession>,
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        let (origin, mut plan) = (Arc::new(provisioned.clone()), provisioned.plan);
        let SessionAccess { setup, credential, placeholder, gateway, name } = access;
        plan.name = name.as_ref().map(|name| name.text.clone());
        plan.name_sudo_log();
        let hidden = HiddenFiles::open(&plan.hidden_covers());
        let fetching = gateway.secrets().map(|secrets| tokio::spawn(secrets.clone().fetch_all()));
        let fetching = fetching.map(AbortOnDropHandle::new);
        let env = plan.env.resolve(&setup, &credential, &placeholder);
        let mut defaults = CommandDefaults { env, workdir: plan.start.clone() };
        let place = match plan.container() {
            Some(planned) => Place::Container(planned),
            None => {
                Place::Local(Local::open(&plan, &setup.host, &gateway, &mut defaults).await?.into())
            }
        };
        let defaults = Arc::new(defaults);
        let answers =
            first_run_answers(&plan, &origin.request, &credential, &placeholder, &defaults);
        let project = files::off_thread({
            let (setup, plan, observer) = (setup.clone(), plan.clone(), observer.clone());
            move || prepare_host(&setup, &plan, answers, &*observer)
        });
        let project = timed("prepare the profile", project).await?;
        let git = OpeningGit::begin(&setup, &plan, &observer).await?;

        let recording = timed("take the checkpoint", async {
            if let Some(paused) = earlier {
                return Ok(paused.recorder.clone());
            }
            let recorder = Recorder::begin(&setup, &plan, &observer).await?;
            // The record may be one that a rewind has left.
            recorder.turns.with(TurnKeeper::hand_to_user).await.map(|()| recorder)
        });
        let noting = timed("note the owners", owners::note(&setup, &plan, &*observer));
        let recording = async { tokio::join!(recording, noting) };
        let (runner, (recorder, owners)) = match place {
            Place::Local(local) => (Ok(Runner::Local(local)), recording.await),
            Place::Container(planned) => {
                let starting = match planned.engine.facts.kind {
                    EngineKind::Docker => "Starting the container",
                    EngineKind::Podman => {
                        "Starting the container (Podman's first use of an image can take minutes)"
                    }
                };
                let mut opening = Opening::new(&setup, &plan, planned, &gateway, &defaults).await?;
                if let Some(ended) = earlier.and_then(|paused| paused.container.as_ref()) {
                    opening.take_over_from(ended);
                }
                let container =
                    Box::pin(Container::open(&setup, &plan, planned, opening, &observer));
                let (container, recorder) =
                    wait_for_both(&*observer, (starting, container), (RECORDING, recording)).await;
                sweep::in_background(&setup.home);
                if let Ok(Container { readiness: Readiness::ProxyOnly(cause), .. }) = &container {
                    observer.notice(&proxy_only(cause));
                }
                (container.map(|container| Runner::Container(container.into())), recorder)
            }
        };
        if runner.is_ok()
            && let Some(fetching) = fetching
        {
            observer.progress("Getting the secrets");
            fetching.await.or_log("get the secrets");
        }
        observer.done();
        let git = timed("bring git up to date", git.start()).await;
        let (runner, recorder, git) = match (runner, recorder, git) {
            (Ok(runner), Ok(recorder), Ok(git)) => (runner, recorder, git),
            (runner, recorder, git) => {
                if let Some(owners) = owners {
                    owners.discard();
                }
                let failure = runner.err();
                let failure = match git {
                    Ok(git) => git.finish().await.err().or(failure),
                    Err(error) => failure.or(Some(error)),
                };
                if earlier.is_none() {
                    recorder?.finish(Blocked::default()).await?;
                }
                return Err(failure.unwrap_or_else(|| Error::new("the session did not open")));
            }
        };
        let hidden_paths = Vec::from_iter(plan.hidden_covers().iter().map(Cover::host_path));
        recorder.turns.lock().take_container(git.flusher(), &hidden_paths);
        Ok(Self {
            hidden,
            name,
            following: recorder.turns.follow(&gateway),
            origin,
            git,
            plan,
            credential,
            placeholder,
            defaults,
            gateway,
            setup,
            runner,
            recorder,
            owners,
            observer,
            project,
        })
    }

    /// What a fresh container needs before Claude starts.
    pub(super) async fn get_ready(&self) -> Result<()> {
        let adaptation = self.plan.container().and_then(|planned| planned.adaptation.as_ref());
        if self.plan.on_create.is_none() && adaptation.is_none_or(|it| it.commands.is_empty()) {
            return Ok(());
        }
        self.as_own_work(self.run_set_up()).await
    }

    async fn run_set_up(&self) -> Result<()> {
        self.run_lifecycle().await?;
        if let Some(script) = &self.plan.on_create {
            let process = self.spawn(Command::new(["sh", "-c", script])).await?;
            let output = SetupOutput::new(&self.observer);
            let code = process.follow(|bytes| output.show(bytes)).await?;
            if code != 0 {
                return Err(Error::new(format!(
                    "on_create exited with {code}: {}",
                    text::printable(script)
                ))
                .hint("correct the command in --on-create or container.on_create"));
            }
        }
        Ok(())
    }
}

impl SessionAccess {
    async fn open(provisioned: &mut Provisioned, observer: &Arc<dyn Observer>) -> Result<Self> {
        let (setup, plan) = (provisioned.setup.clone(), &mut provisioned.plan);
        // On a full disk, the container's own name will do.
        let name = plan.name.as_ref().and_then(|name| SessionName::claim(&setup.home, name).ok());
        plan.name = name.as_ref().map(|name| name.text.clone());
        let (source, purpose, writable) = (plan.credential.clone(), plan.purpose, plan.writable());
        let (setup, credential) = files::off_thread(move || {
            if source.is_profiles_login() {
                account::require_accepted(&setup)?;
            }
            let (setup, _) = follow_host_settings(&setup, purpose, &source, &writable)?;
            let credential = source.fetch(&setup, &writable)?;
            Ok((setup, credential))
        })
        .await?;
        let placeholder = match plan.runtime {
            // Only this container can reach its broker, so it need not be secret.
            Runtime::Container(_) => PLACEHOLDER.into(),
            Runtime::OsSandbox | Runtime::Host => {
                format!("{}-{PLACEHOLDER}", uuid::Uuid::new_v4().simple())
            }
        };
        let notifier = observer.clone();
        let notify = move |line: String| notifier.notice(&line);
        let gateway =
            open_gateway(&plan.gateway, &setup, &credential, &placeholder, Some(plan), notify)
                .await?;
        if let Credential::Provider(provider) = &credential {
            observer.progress(&format!("Waiting for {}", provider.name()));
            let fetched = gateway.fetch_key().await;
            observer.done();
            let hint = "sign in on the host, or pass `--auth login` to go without it";
            fetched.map_err(|error| error.hint(hint).kind(Kind::Authentication))?;
        }
        Ok(Self { setup, credential, placeholder, gateway, name: name.map(Arc::new) })
    }
}

fn proxy_only(cause: &str) -> String {
    format!(
        "Warning: on this engine, clause cannot route all of the container's connections ({}). \
         Only ssh and programs that use HTTPS_PROXY, such as Claude, git, npm and pip, can reach \
         the network. Your network rules still apply.",
        text::printable(&console::truncate_str(cause, 200, "..."))
    )
}

/// Only a Claude that is signed in and has a terminal would ask these.
fn first_run_answers(
    plan: &Plan,
    request: &Request,
    credential: &Credential,
    placeholder: &str,
    defaults: &CommandDefaults,
) -> Option<FirstRunAnswers> {
    if plan.purpose != Purpose::Terminal || matches!(credential, Credential::Missing) {
        return None;
    }
    let folder = if plan.workspace.is_some() { &plan.workdir } else { &defaults.workdir };
    let approved_key = plan.gateway.broker.is_some().then(|| placeholder.into());
    // The user has named each added folder, and Claude would ask about it while nobody is there.
    let folders = [folder].into_iter().chain(request.mounts.iter().map(|mount| &mount.target));
    let trusted_folders = folders.map(|folder| folder.display().to_string()).collect();
    Some(FirstRunAnswers { trusted_folders, approved_key })
}

fn prepare_host(
    setup: &Setup,
    plan: &Plan,
    answers: Option<FirstRunAnswers>,
    observer: &dyn Observer,
) -> Result<Option<ProjectInUse>> {
    // Each notice here tells of something that has just been done, and is not done again.
    let observer = &GivenOnce { setup, plan, observer };
    // Held first, so that nothing is pruned while it is being filled.
    let project = ProjectInUse::take(setup, plan, observer)?;
    if plan.state == ClaudeState::Profile {
        claude_folder::prepare(setup, plan, answers, observer)?;
    }
    Ok(project)
}
