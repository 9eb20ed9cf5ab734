//! `-b` and `update`.

use crate::cli::ui::{self, Reporter};
use crate::engine::Engine;
use crate::error::Result;
use crate::home::Setup;
use crate::image::{self, ImageTools};
use crate::observer::Observer;
use crate::signals::Signals;

pub async fn run(setup: &Setup, refresh_base: bool) -> Result<()> {
    let engine = Engine::connect(&setup.host, &setup.home).await?;
    let reporter = Reporter::new();
    let building = async {
        image::build(setup, &engine, refresh_base, &*reporter).await?;
        let tools = ImageTools { setup, engine: &engine, observer: &*reporter };
        image::docker::bring_up_to_date(tools, refresh_base).await
    };
    let built = Signals::listen()?.unless_interrupted(building).await;
    reporter.done();
    built.map_err(|error| match refresh_base {
        true => error.suggest(
            "if no registry can be reached, {} updates Claude Code alone",
            setup.command("-b"),
        ),
        false => error,
    })?;
    ui::note(format_args!("Built image '{}'.", setup.profile.image()));
    Ok(())
}
