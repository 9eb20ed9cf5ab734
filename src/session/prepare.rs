//! Gathers, plans, and opens the session.

use std::sync::Arc;

use futures_util::FutureExt;

use super::container::Container;
use super::local::Local;
use super::recorder::{RECORDING, Recorder};
use super::{Observer, Place, Session, image, staging, survey::survey};
use crate::claude::{self, Credential, credential};
use crate::engine::{Engine, EngineKind, Facts, Image, Limits};
use crate::error::{Error, Result};
use crate::gateway::Gateway;
use crate::home::Setup;
use crate::home::settings::{Layers, NetworkMode};
use crate::plan::{Plan, Request};

/// A plan, with nothing written and nothing started.
pub struct Prepared {
    pub setup: Setup,
    pub request: Request,
    pub plan: Plan,
    /// `None` under `--no-container`.
    pub engine: Option<Engine>,
    /// `None` if it has yet to be built or pulled.
    pub image: Option<Image>,
    notices: Vec<String>,
}

impl Prepared {
    pub async fn gather(setup: &Setup, request: Request) -> Result<Self> {
        let (prepared, engine_error) = Self::preview(setup, request).await?;
        engine_error.map_or(Ok(prepared), Err)
    }

    /// For commands that only report. If the engine cannot be reached its error is returned
    /// beside a plan for an ordinary engine.
    pub async fn preview(setup: &Setup, request: Request) -> Result<(Self, Option<Error>)> {
        let setup = if request.sealed { sealed(setup)? } else { setup.clone() };
        let mut credential = match &request.credential {
            _ if request.broker.is_some() => Credential::Missing,
            Some(chosen) => chosen.clone(),
            None => Credential::resolve(&setup)?,
        };
        if !request.uses_profile_state() {
            credential = credential.without_profile_state(&setup.profile)?;
        }
        let (engine, engine_error) = match request.no_container {
            true => (None, None),
            false => match Engine::connect(&setup.host, &setup.home).await {
                Ok(engine) => (Some(engine), None),
                Err(error) => (None, Some(error)),
            },
        };
        let survey = survey(&setup, &request, credential, engine.as_ref())?;
        let facts = match &engine {
            Some(engine) => Some(engine.facts.clone()),
            None => engine_error.as_ref().map(|_| Facts::assumed(&setup.host, EngineKind::Docker)),
        };
        let plan = Plan::new(&setup, &request, &survey, facts.as_ref())?;
        let (image, engine_error) = match &engine {
            Some(engine) => match engine.image(&survey.image).await {
                Ok(image) => (image, None),
                Err(error) => (None, Some(error)),
            },
            None => (None, engine_error),
        };
        let mut notices = Vec::new();
        let limited = plan
            .container
            .as_ref()
            .is_some_and(|container| container.spec.limits != Limits::default());
        if let Some(facts) = facts.filter(|facts| limited && facts.drops_limits()) {
            notices.push(format!("Warning: {} {}.", facts.name(), Facts::NO_LIMITS));
        }
        if survey.layout.is_some_and(|layout| layout.unverified) && !request.no_container {
            notices.push(
                "The git folder that .git names does not point back here, so it is not mounted. \
                 `git worktree repair` mends a worktree that was moved."
                    .into(),
            );
        }
        if matches!(plan.credential, Credential::Token { source, .. } if source != credential::OAUTH_TOKEN)
        {
            notices.push("Warning: this session can read a subscription's access token.".into());
        }
        Ok((Self { setup, request, plan, engine, image, notices }, engine_error))
    }

    /// Whether clause built the image, from something else than it would now.
    pub fn image_is_stale(&self) -> Result<bool> {
        let own = self.image.as_ref().filter(|_| self.request.image.is_none());
        own.map_or(Ok(false), |image| image::is_stale(&self.setup, image))
    }

    pub async fn open(self, observer: Arc<dyn Observer>) -> Result<Session> {
        let Self { setup, request, mut plan, engine, image, notices } = self;
        notices.iter().for_each(|notice| observer.notice(notice));
        let notifier = observer.clone();
        let gateway =
            Gateway::bind(plan.gateway.clone(), Arc::new(move |line| notifier.notice(&line)))
                .await?;

        setup.home.create()?;
        if request.uses_profile_state() {
            let _lock = setup.home.lock()?;
            setup.profile.complete(&setup.host)?;
            credential::remember_login(&setup.profile)?;
            match claude::state::prepare(&setup.profile.claude_dir(), plan.answers.as_ref()) {
                Ok(None) => {}
                Ok(Some(backup)) => observer.notice(&format!(
                    "Claude's .claude.json was damaged. It is kept as {}",
                    backup.display()
                )),
                // As on a full disk. Claude then asks its first-run questions itself.
                Err(error) => observer.notice(&format!("Warning: {error}")),
            }
        }

        let (place, recorder) = match engine.zip(plan.container.as_ref()) {
            None => {
                let recorder = Recorder::begin(&setup, &request, &plan, &observer).await;
                observer.done();
                (Place::Local(Local::open(&request, &mut plan, &gateway).await?.into()), recorder?)
            }
            Some((engine, container)) => {
                let image = match (image, &request.image) {
                    (Some(image), _) => image,
                    (None, Some(reference)) => image::pull(&engine, reference, &*observer).await?,
                    (None, None) => image::build(&setup, &engine, false, &*observer).await?,
                };
                let spec = staging::stage(container, &engine.facts)?;
                let starting = match engine.facts.kind {
                    EngineKind::Docker => "Starting the container",
                    EngineKind::Podman => {
                        "Starting the container (Podman's first use of an image can take minutes)"
                    }
                };
                observer.progress(starting);
                // Whichever ends first leaves the spinner to the other.
                let opening =
                    Container::open(&setup, &request, &plan, engine, spec, &image, &gateway)
                        .inspect(|_| observer.progress(RECORDING));
                let recording = Recorder::begin(&setup, &request, &plan, &observer)
                    .inspect(|_| observer.progress(starting));
                let (container, recorder) = tokio::join!(opening, recording);
                observer.done();
                match (container, recorder?) {
                    (Ok(container), recorder) => (Place::Container(container.into()), recorder),
                    (Err(error), recorder) => {
                        return recorder.finish(Vec::new()).await.and(Err(error));
                    }
                }
            }
        };
        let session = Session { plan, place, gateway, recorder, profile: setup.profile, observer };
        let stock_image = request.image.is_some() && !request.no_container && !request.sealed;
        match session.get_ready(stock_image).await {
            Ok(()) => Ok(session),
            Err(error) => session.close().await.and(Err(error)),
        }
    }
}

/// Of the settings, a sealed call keeps only the credential, the image and the limits.
fn sealed(setup: &Setup) -> Result<Setup> {
    let own = &setup.settings;
    let mut settings = Layers::default().settings()?;
    settings.auth = own.auth;
    settings.build = own.build.clone();
    settings.network.mode = NetworkMode::Allowlist;
    settings.container.memory = own.container.memory;
    settings.container.cpus = own.container.cpus;
    settings.container.pids = own.container.pids;
    Ok(Setup { settings, ..setup.clone() })
}
