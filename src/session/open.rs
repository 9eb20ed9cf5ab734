//! Opens a session: fetches its secrets, and starts its gateway, its container and its checkpoint.

use std::sync::Arc;

use tokio_util::task::AbortOnDropHandle;

use super::clients::Clients;
use super::container::{Container, Opening};
use super::gateway::complete_preparation;
use super::local::Local;
use super::recorder::{RECORDING, Recorder};
use super::setup_output::SetupOutput;
use super::{CommandDefaults, Runner, Session, open_gateway};
use crate::claude::Credential;
use crate::claude::state::FirstRunAnswers;
use crate::diagnostics::timed;
use crate::engine::{Engine, EngineKind};
use crate::error::{Error, Kind, Result};
use crate::observer::{Observer, wait_for_both};
use crate::plan::{ClaudeState, PLACEHOLDER, Purpose};
use crate::prepare::host_settings::follow_host_settings;
use crate::prepare::project::ProjectInUse;
use crate::prepare::{Prepared, Provisioned, profile};
use crate::protocol::process::Command;
use crate::storage::sweep;
use crate::{files, text};

impl Session {
    /// Provisions the plan and opens it, in this process.
    pub async fn start(prepared: Prepared, observer: Arc<dyn Observer>) -> Result<Self> {
        // These are boxed, or a debug build of a program that calls the library overflows its stack.
        let provisioned = Box::pin(prepared.provision(&*observer)).await?;
        Box::pin(Self::open(provisioned, observer)).await
    }

    pub async fn open(provisioned: Provisioned, observer: Arc<dyn Observer>) -> Result<Self> {
        let Provisioned { setup, plan, image_id } = provisioned;
        let (source, purpose, writable) = (plan.credential.clone(), plan.purpose, plan.writable());
        let (setup, credential) = files::off_thread(move || {
            let (setup, _) = follow_host_settings(&setup, purpose, &source, &writable)?;
            let credential = source.fetch(&setup, &writable)?;
            Ok((setup, credential))
        })
        .await?;
        let placeholder = match plan.container {
            // Only this container can reach its broker, so it need not be secret.
            Some(_) => PLACEHOLDER.into(),
            None => format!("{}-{PLACEHOLDER}", uuid::Uuid::new_v4().simple()),
        };
        let notifier = observer.clone();
        let notify = move |line: String| notifier.notice(&line);
        let gateway =
            open_gateway(&plan.gateway, &setup, &credential, &placeholder, notify).await?;
        if let Credential::Provider(provider) = &credential {
            observer.progress(&format!("Waiting for {}", provider.name()));
            let fetched = gateway.fetch_key().await;
            observer.done();
            let hint = "sign in on the host, or pass `--auth login` to go without it";
            fetched.map_err(|error| error.hint(hint).kind(Kind::Authentication))?;
        }
        let fetching = gateway.secrets().map(|secrets| tokio::spawn(secrets.clone().fetch_all()));
        let fetching = fetching.map(AbortOnDropHandle::new);
        let env = plan.env.resolve(&setup, &credential, &placeholder);
        let mut defaults = CommandDefaults { env, workdir: plan.start.clone() };
        let local = match plan.container {
            Some(_) => None,
            None => Some(Local::open(&plan, &setup.host, &gateway, &mut defaults).await?),
        };
        let defaults = Arc::new(defaults);

        if plan.state == ClaudeState::Profile {
            let signed_in = !matches!(credential, Credential::Missing);
            let answers =
                (signed_in && plan.purpose == Purpose::Terminal).then(|| FirstRunAnswers {
                    trusted_folder: match plan.workspace {
                        Some(_) => plan.workdir.display().to_string(),
                        None => defaults.workdir.display().to_string(),
                    },
                    approved_key: plan.gateway.broker.as_ref().map(|_| placeholder.clone()),
                });
            let (setup, plan, observer) = (setup.clone(), plan.clone(), observer.clone());
            let preparing =
                files::off_thread(move || profile::prepare(&setup, &plan, answers, &*observer));
            timed("prepare the profile", preparing).await?;
        }

        if let Some(hooks) = plan.container.as_ref().and_then(|it| it.mounts.hooks.clone())
            && let Err(error) = files::off_thread(move || hooks.refresh()).await
        {
            observer.notice(&format!("Warning: cannot copy your git hooks: {}", error.message));
        }

        let (own, planned, told) = (setup.clone(), plan.clone(), observer.clone());
        let project = files::off_thread(move || ProjectInUse::take(&own, &planned, &*told)).await?;
        let recording = timed("take the checkpoint", Recorder::begin(&setup, &plan, &observer));
        let opened = match (local, &plan.container) {
            (Some(local), _) => (Ok(Runner::Local(local.into())), recording.await),
            (None, planned) => {
                let found = planned
                    .as_ref()
                    .and_then(|planned| Some((planned, planned.engine.endpoint.clone()?)));
                let (planned, endpoint) =
                    found.ok_or_else(|| Error::new("the plan has no engine"))?;
                let starting = match planned.engine.facts.kind {
                    EngineKind::Docker => "Starting the container",
                    EngineKind::Podman => {
                        "Starting the container (Podman's first use of an image can take minutes)"
                    }
                };
                let opening = Opening {
                    engine: Engine::known(&setup.host, endpoint, planned.engine.facts.clone()),
                    clients: Clients::new(plan.shell()),
                    gateway: gateway.clone(),
                    defaults: defaults.clone(),
                    preparation: complete_preparation(planned.preparation.clone(), &plan, &gateway)
                        .await,
                };
                let container = Box::pin(Container::open(
                    &setup,
                    (&plan, planned),
                    &image_id,
                    opening,
                    &*observer,
                ));
                let (container, recorder) =
                    wait_for_both(&*observer, (starting, container), (RECORDING, recording)).await;
                sweep::in_background(&setup.home);
                (container.map(|container| Runner::Container(container.into())), recorder)
            }
        };
        if let Some(fetching) = fetching.filter(|_| opened.0.is_ok()) {
            observer.progress("Getting the secrets");
            fetching.await.ok();
        }
        observer.done();
        let (runner, recorder) = match opened {
            (Ok(runner), recorder) => (runner, recorder?),
            (Err(error), recorder) => return recorder?.finish(Vec::new()).await.and(Err(error)),
        };
        let session = Session {
            plan,
            credential,
            placeholder,
            defaults,
            gateway,
            setup,
            runner,
            recorder,
            observer,
            project,
        };
        match session.get_ready(&image_id).await {
            Ok(()) => Ok(session),
            Err(error) => session.close().await.and(Err(error)),
        }
    }
}

impl Session {
    /// What a fresh container needs before Claude starts.
    async fn get_ready(&self, image_id: &str) -> Result<()> {
        self.run_lifecycle(image_id).await?;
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
