//! Surveys the host for the planner, and makes all that must exist before a plan runs.

pub mod added_folders;
pub mod claude_folder;
pub mod host_settings;
pub mod lasting_home;
pub mod once;
pub mod pool;
pub mod project;
pub mod repository;
mod shared;
pub mod staging;
mod survey;

use crate::claude::{Credential, switches};
use crate::diagnostics::timed;
use crate::engine::{Engine, EngineImage, EngineKind, Facts};
use crate::error::{Error, Result};
use crate::home::Setup;
use crate::image::guest::GuestFolder;
use crate::image::other::{Adaptation, OtherImage};
use crate::observer::Observer;
use crate::plan::{EngineSurvey, Grants, Plan, Purpose, Request, Survey, Workspace};
use crate::{files, image};
use host_settings::follow_host_settings;

/// A plan, with nothing written and nothing started.
pub struct Prepared {
    /// It has only the settings that the plan's grants give.
    pub setup: Setup,
    pub plan: Plan,
    /// `None` without a container, or in a preview that could not reach one.
    pub engine: Option<Engine>,
    /// `None` if it has yet to be built or pulled.
    pub image: Option<EngineImage>,
    /// An image that clause has yet to look inside. The plan is made anew once it has.
    unexamined: Option<OtherImage>,
    request: Request,
}

/// A plan whose image and guest exist.
#[derive(Clone)]
pub struct Provisioned {
    pub setup: Setup,
    pub plan: Plan,
    /// A session that reopens plans it again.
    pub request: Request,
}

impl Prepared {
    pub async fn gather(setup: &Setup, request: Request) -> Result<Self> {
        let (prepared, engine_error) = Box::pin(Self::preview(setup, request)).await?;
        engine_error.map_or(Ok(prepared), Err)
    }

    /// For commands that only report. If the engine cannot be reached its error is returned
    /// beside a plan for an ordinary engine.
    pub async fn preview(setup: &Setup, request: Request) -> Result<(Self, Option<Error>)> {
        let setup =
            Setup { settings: Grants::of(&request).settings(&setup.settings)?, ..setup.clone() };
        let (mut engine, mut engine_error, mut other) = (None, None, None);
        if request.is_contained() {
            match timed("find the engine", Engine::connect(&setup.host, &setup.home)).await {
                Ok(found) => engine = Some(found),
                Err(error) => engine_error = Some(error),
            }
            let project = match &request.workspace {
                Workspace::Folder { path, .. } => Some(repository::workspace_for(&setup, path)?),
                Workspace::Copy(_) | Workspace::Scratch => None,
            };
            other = OtherImage::choose(&setup, request.image.as_deref(), project)?;
        }
        let (mut reference, mut adaptation, mut unexamined) = (setup.profile.image(), None, None);
        if let Some(other) = other {
            reference = other.reference.clone();
            if let Some(engine) = &engine {
                adaptation = other.adaptation(&setup, engine).await?;
            }
            if adaptation.is_none() {
                unexamined = Some(other);
            }
        }
        let planning = files::off_thread({
            let (setup, engine, image) = (setup.clone(), engine.clone(), reference.clone());
            let request = request.clone();
            move || plan(&setup, &request, engine.as_ref(), image, adaptation)
        });
        let look_up = async {
            let Some(engine) = &engine else { return Ok(None) };
            timed("look up the image", engine.image(&reference)).await
        };
        let (plan, image) = tokio::join!(timed("survey and plan", planning), look_up);
        let image = image.unwrap_or_else(|error| {
            engine_error = Some(error);
            None
        });
        Ok((Self { setup, plan: plan?, engine, image, unexamined, request }, engine_error))
    }

    /// Whether clause built the image, from something else than it would now.
    pub fn image_is_stale(&self) -> Result<bool> {
        match (self.plan.container(), &self.image) {
            (Some(planned), Some(image)) if !planned.stock_image => {
                image::is_stale(&self.setup, image)
            }
            _ => Ok(false),
        }
    }

    /// Builds or pulls the image if it is missing, and puts the guest where it can be mounted.
    pub async fn provision(mut self, observer: &dyn Observer) -> Result<Provisioned> {
        if let (Some(other), Some(engine)) = (self.unexamined.take(), &self.engine) {
            Box::pin(other.provide(&self.setup, engine, observer)).await?;
            self = Box::pin(Self::gather(&self.setup, self.request.clone())).await?;
        }
        let Self { setup, mut plan, engine, image, unexamined, request } = self;
        for notice in &plan.notices {
            observer.notice(notice);
        }
        if plan.container().is_some() || !plan.purpose.is_sealed() {
            setup.home.create()?;
        }
        let (Some(engine), Some(planned)) = (engine, plan.container()) else {
            return Ok(Provisioned { setup, plan, request });
        };
        if unexamined.is_some() || (image.is_none() && planned.stock_image) {
            let name = &planned.spec.image;
            return Err(Error::new(format!("'{name}' changed during the launch")).hint("try again"));
        }
        let image = match image {
            Some(image) => image,
            None => image::build(&setup, &engine, false, observer).await?,
        };
        if let Some(copy) = planned.adaptation.as_ref().and_then(|it| it.claude.as_ref()) {
            files::mark_used(copy);
        }
        if planned.docker {
            let tools = image::ImageTools { setup: &setup, engine: &engine, observer };
            timed("look up Docker's image", Box::pin(image::docker::provide(tools))).await?;
        }
        timed("install the guest", planned.engine.guest.install(&setup, &engine, observer)).await?;
        plan.pin_image(image);
        Ok(Provisioned { setup, plan, request })
    }
}

fn plan(
    setup: &Setup,
    request: &Request,
    engine: Option<&Engine>,
    image: String,
    adaptation: Option<Adaptation>,
) -> Result<Plan> {
    let credential = choose_credential(setup, request)?;
    let (setup, host_settings) =
        follow_host_settings(setup, request.purpose, &credential.source(), &[])?;
    let is_profiles_image = image == setup.profile.image();
    let mut survey = Survey {
        credential,
        host_settings,
        image,
        is_profiles_image,
        adaptation,
        ..Survey::default()
    };
    if request.is_contained() {
        let facts = match engine {
            Some(engine) => engine.facts.clone(),
            None => Facts::assumed(&setup.host, EngineKind::Docker),
        };
        let endpoint = engine.map(|engine| (*engine.endpoint).clone());
        survey.engine =
            Some(EngineSurvey { guest: GuestFolder::choose(&setup, &facts)?, endpoint, facts });
    }
    survey::complete(&mut survey, &setup, request)?;
    Plan::new(&setup, request, &survey)
}

fn choose_credential(setup: &Setup, request: &Request) -> Result<Credential> {
    let is_bare_claude = request.purpose == Purpose::Terminal && !request.is_contained();
    let credential = match &request.credential {
        Some(given) => given.clone(),
        // On the host, Claude signs in to an exported cloud by itself.
        None if is_bare_claude && switches::first_on(&setup.host).is_some() => Credential::Missing,
        None => Credential::resolve(setup)?,
    };
    if request.uses_profile_state() {
        return Ok(credential);
    }
    credential.without_profile_state(&setup.profile)
}
