//! The image of a session's Docker engine.

use std::collections::BTreeMap;

use super::builder::ImageTools;
use super::{LABEL, add_certificates, arguments, prepare_for_user, present, proxy_arguments};
use crate::engine::{BuildSpec, EngineImage};
use crate::error::Result;
use crate::files;
use crate::home::Setup;
use crate::home::containerfile::Containerfile;
use crate::protocol::docker::is_engines_socket;

const CONTAINERFILE: &str = include_str!("../../defaults/docker/Containerfile");
const BASE_ARGUMENT: &str = "BASE_IMAGE";

/// A company's mirror of the default image's base serves for this one too.
fn base_argument(setup: &Setup) -> BTreeMap<String, String> {
    arguments(setup).into_iter().filter(|(name, _)| name == BASE_ARGUMENT).collect()
}

/// It changes with the image's steps, and no profile's image can have it.
pub fn name(setup: &Setup) -> String {
    let inputs = format!("{CONTAINERFILE}{:?}", base_argument(setup));
    format!("clause.docker:{}", &blake3::hash(inputs.as_bytes()).to_hex()[..16])
}

/// Builds it if it is missing.
pub async fn provide(tools: ImageTools<'_>) -> Result<EngineImage> {
    let (setup, engine, name) = (tools.setup, tools.engine, name(tools.setup));
    if let Some(image) = engine.image(&name).await? {
        return Ok(image);
    }
    let _lock = super::lock_builds(setup, "clause.docker").await?;
    // Another launch may have built it meanwhile.
    if engine.image(&name).await?.is_none() {
        build(tools).await?;
    }
    present(engine, &name).await
}

/// For `-b` and `update`. With a newer base, its packages are installed anew.
pub async fn bring_up_to_date(tools: ImageTools<'_>, has_new_base: bool) -> Result<()> {
    let exists = tools.engine.image(&name(tools.setup)).await?.is_some();
    let settings = &tools.setup.settings.container;
    let has_other = settings.mounts.iter().any(|mount| is_engines_socket(&mount.target));
    let is_due = if exists { has_new_base } else { settings.docker && !has_other };
    if is_due { build(tools).await } else { Ok(()) }
}

async fn build(tools: ImageTools<'_>) -> Result<()> {
    let ImageTools { setup, engine, observer } = tools;
    observer
        .announce(&format!("Building the image of the Docker engine with {}", engine.facts.name()));
    let context = setup.home.scratch_folder()?;
    let (file, has_certificates) =
        (context.path().join("Containerfile"), add_certificates(setup, context.path())?);
    files::write(&file, Containerfile::parse(CONTAINERFILE).for_build(has_certificates))?;
    let build = BuildSpec {
        tag: name(setup),
        file,
        context: context.path().into(),
        args: proxy_arguments(&setup.host).into_iter().chain(base_argument(setup)).collect(),
        label: (LABEL, String::new()),
        network: engine.trusted_build_network(&setup.settings.build.network),
        pull: false,
        options: Vec::new(),
    };
    let hint = "behind a company proxy, set HTTPS_PROXY and build.ca_certs";
    tools.run_build(&build).await.map_err(|error| error.hint(hint))?;
    prepare_for_user(tools, &build.tag).await
}
