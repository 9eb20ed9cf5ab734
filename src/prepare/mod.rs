//! Gathers and plans, and then gets the image and the guest.

pub mod host_settings;
pub mod lasting_home;
pub mod pool;
pub mod profile;
pub mod project;
pub mod repository;
mod shared;
pub mod staging;
mod survey;

use crate::claude::credential::CredentialSource;
use crate::claude::{Credential, switches};
use crate::claude_names::BASE_URL;
use crate::diagnostics::timed;
use crate::engine::{Engine, EngineImage, EngineKind, Facts, Labelling, ResourceLimits};
use crate::error::{Error, Result};
use crate::home::Setup;
use crate::home::settings::{Auth, Selinux};
use crate::image::guest::GuestFolder;
use crate::image::other::{Adaptation, OtherImage};
use crate::observer::Observer;
use crate::plan::{EngineSurvey, Plan, Purpose, Request, Workspace};
use crate::{files, image};
use host_settings::follow_host_settings;
use survey::survey;

/// A plan, with nothing written and nothing started.
pub struct Prepared {
    /// With the settings that hold for its purpose.
    pub setup: Setup,
    pub plan: Plan,
    /// `None` under `--no-container`.
    pub engine: Option<Engine>,
    /// `None` if it has yet to be built or pulled.
    pub image: Option<EngineImage>,
    notices: Vec<String>,
    /// An image that clause has yet to look inside. The plan is made anew once it has.
    unexamined: Option<(OtherImage, Request)>,
}

/// A plan whose image and guest exist.
pub struct Provisioned {
    pub setup: Setup,
    pub plan: Plan,
    /// Empty without a container.
    pub image_id: String,
}

impl Prepared {
    pub async fn gather(setup: &Setup, request: Request) -> Result<Self> {
        let (prepared, engine_error) = Box::pin(Self::preview(setup, request)).await?;
        engine_error.map_or(Ok(prepared), Err)
    }

    /// For commands that only report. If the engine cannot be reached its error is returned
    /// beside a plan for an ordinary engine.
    pub async fn preview(setup: &Setup, request: Request) -> Result<(Self, Option<Error>)> {
        let setup = Setup { settings: request.purpose.settings(&setup.settings)?, ..setup.clone() };
        let (engine, engine_error) = match request.is_contained() {
            false => (None, None),
            true => match timed("find the engine", Engine::connect(&setup.host, &setup.home)).await
            {
                Ok(engine) => (Some(engine), None),
                Err(error) => (None, Some(error)),
            },
        };
        let project = match &request.workspace {
            Workspace::Folder { path, .. } => Some(repository::workspace_for(&setup, path)?),
            Workspace::Copy(_) | Workspace::Scratch => None,
        };
        let choose = || OtherImage::choose(&setup, request.image.as_deref(), project);
        let other = request.is_contained().then(choose).transpose()?.flatten();
        let reference =
            other.as_ref().map_or_else(|| setup.profile.image(), |other| other.reference.clone());
        let adaptation = match other.as_ref().zip(engine.as_ref()) {
            Some((other, engine)) => other.adaptation(&setup, engine).await?,
            None => None,
        };
        let unexamined =
            other.filter(|_| adaptation.is_none()).map(|other| (other, request.clone()));
        let look_up = async {
            let Some(engine) = &engine else { return Ok(None) };
            timed("look up the image", engine.image(&reference)).await
        };
        let inputs = (setup.clone(), engine.clone(), (reference.clone(), adaptation));
        let planning = files::off_thread(move || plan(&inputs.0, &request, inputs.1, inputs.2));
        let (planned, found) = tokio::join!(timed("survey and plan", planning), look_up);
        let (plan, notices) = planned?;
        let (image, image_error) =
            found.map_or_else(|error| (None, Some(error)), |image| (image, None));
        Ok((Self { setup, plan, engine, image, notices, unexamined }, engine_error.or(image_error)))
    }

    /// Whether clause built the image, from something else than it would now.
    pub fn image_is_stale(&self) -> Result<bool> {
        let is_own = self.plan.container.as_ref().is_some_and(|planned| !planned.stock_image);
        let own = self.image.as_ref().filter(|_| is_own);
        own.map_or(Ok(false), |image| image::is_stale(&self.setup, image))
    }

    /// Builds or pulls the image if it is missing, and puts the guest where it can be mounted.
    pub async fn provision(mut self, observer: &dyn Observer) -> Result<Provisioned> {
        if let Some(((other, request), engine)) = self.unexamined.take().zip(self.engine.clone()) {
            Box::pin(other.provide(&self.setup, &engine, observer)).await?;
            self = Box::pin(Self::gather(&self.setup, request)).await?;
        }
        let Self { setup, plan, engine, image, notices, unexamined } = self;
        notices.iter().for_each(|notice| observer.notice(notice));
        if plan.container.is_some() || !plan.purpose.is_sealed() {
            setup.home.create()?;
        }
        let Some((engine, planned)) = engine.zip(plan.container.as_ref()) else {
            return Ok(Provisioned { setup, plan, image_id: String::new() });
        };
        let image = match image {
            _ if unexamined.is_some() || (image.is_none() && planned.stock_image) => {
                return Err(Error::new(format!(
                    "'{}' changed during the launch",
                    planned.spec.image
                ))
                .hint("try again"));
            }
            Some(image) => image,
            None => image::build(&setup, &engine, false, observer).await?,
        };
        let copy = planned.adaptation.as_ref().and_then(|adaptation| adaptation.claude.as_ref());
        copy.inspect(|folder| files::mark_used(folder));
        timed("install the guest", planned.engine.guest.install(&setup, &engine, observer)).await?;
        Ok(Provisioned { setup, plan, image_id: image.id })
    }
}

/// The plan, and what the user should know of it.
fn plan(
    setup: &Setup,
    request: &Request,
    engine: Option<Engine>,
    image: (String, Option<Adaptation>),
) -> Result<(Plan, Vec<String>)> {
    // On the host, Claude has always signed in to an exported cloud by itself.
    let signs_itself_in = request.purpose == Purpose::Terminal
        && !request.is_contained()
        && switches::first_on(&setup.host).is_some();
    let given = request.credential.clone().or(signs_itself_in.then_some(Credential::Missing));
    let mut credential = given.map_or_else(|| Credential::resolve(setup), Ok)?;
    if !request.uses_profile_state() {
        credential = credential.without_profile_state(&setup.profile)?;
    }
    let describe = || -> Result<EngineSurvey> {
        let assumed = || Facts::assumed(&setup.host, EngineKind::Docker);
        let facts = engine.as_ref().map_or_else(assumed, |engine| engine.facts.clone());
        let endpoint = engine.as_ref().map(|engine| (*engine.endpoint).clone());
        Ok(EngineSurvey { guest: GuestFolder::choose(setup, &facts)?, endpoint, facts })
    };
    let described = request.is_contained().then(describe).transpose()?;
    let (source, cloud) = (credential.source(), credential.cloud());
    let (setup, host_settings) = &follow_host_settings(setup, request.purpose, &source, &[])?;
    let survey = survey(setup, request, credential, described, image)?;
    let mut plan = Plan::new(setup, request, &survey)?;

    let mut notices = Vec::new();
    if let Some(host_settings) = host_settings {
        notices.extend(plan.obey(host_settings, cloud, &setup.settings.container.pass_env)?);
    }
    let keyed = Credential::key_in(&setup.host).is_some() && setup.host.var(BASE_URL).is_some();
    if keyed && source == CredentialSource::Login && setup.settings.auth == Auth::Auto {
        notices.push(format!(
            "The profile's login does not use your {BASE_URL}. `--auth env` uses it, with its key."
        ));
    }
    if let Some(planned) = &plan.container {
        notices.extend(planned.adaptation.iter().flat_map(|other| other.notices.clone()));
        let refused = survey.shared_pieces.refused.iter().take(5);
        notices.extend(refused.map(|why| format!("host.share follows no link here: {why}.")));
        let facts = &planned.engine.facts;
        if planned.spec.limits != ResourceLimits::default() && facts.drops_limits() {
            notices.push(format!("Warning: {} {}.", facts.name(), Facts::NO_LIMITS));
        }
        if planned.spec.labelling == Labelling::Shared
            && setup.settings.container.selinux == Selinux::Auto
        {
            let read_only = survey.mounts.iter().filter(|(mount, _)| mount.read_only);
            notices.extend(read_only.map(|(mount, _)| {
                format!(
                    "SELinux: {} gets the containers' label, and keeps it until `restorecon -RF`. \
                     container.selinux = \"off\" leaves labels alone, and \"label\" hides this line.",
                    mount.source.display()
                )
            }));
        }
        let left_out = survey.host_git.iter().flat_map(|git| &git.left_out);
        notices
            .extend(left_out.map(|why| format!("Some of your git settings are left out: {why}.")));
        notices.extend(survey.filter_guards.notices.iter().cloned());
        if survey.layout.iter().flat_map(|layout| &layout.git).any(|git| !git.plain_hooks) {
            notices.push(
                "Warning: .git/hooks is not a plain folder, so this session can change the hooks \
                 that your own git runs."
                    .into(),
            );
        }
        if survey.layout.is_some_and(|layout| layout.unverified) {
            notices.push(
                "The git folder that .git names does not point back here, so it is not mounted. \
                 `git worktree repair` mends a worktree that was moved."
                    .into(),
            );
        }
    }
    let is_host_call = plan.container.is_none() && plan.purpose.is_sealed();
    if !is_host_call
        && matches!(plan.credential, CredentialSource::HostLogin | CredentialSource::ProfileToken)
    {
        notices.push("Warning: this session can read a subscription's access token.".into());
    }
    Ok((plan, notices))
}
