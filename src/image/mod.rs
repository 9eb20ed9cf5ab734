//! Builds a profile's image, and knows when it is out of date.

mod builder;
mod claude_copy;
mod contents;
mod context;
pub mod devcontainer;
pub mod docker;
pub mod guest;
pub mod guest_build;
pub mod other;
pub mod packages;
mod running;

use std::collections::BTreeMap;
use std::path::Path;

pub use builder::ImageTools;

use crate::claude_names;
use crate::engine::{BuildSpec, ContainerSpec, Engine, EngineImage};
use crate::error::{Error, Result};
use crate::files::{self, Lock};
use crate::home::Setup;
use crate::home::containerfile::{CERTIFICATES, Containerfile, FRESHNESS_ARG};
use crate::host::Host;
use crate::observer::Observer;

/// Its value is `NAME:HASH`, because an image built by hand on top of clause's inherits it.
const LABEL: &str = "clause.recipe";
/// The date of the image beneath, where packages were added after Claude Code.
const CLAUDE_DATE_LABEL: &str = "clause.claude-date";

/// When the image's Claude Code was installed.
pub fn claude_date(image: &EngineImage) -> Option<jiff::Timestamp> {
    image.labels.get(CLAUDE_DATE_LABEL).and_then(|date| date.parse().ok()).or(image.created)
}

async fn lock_builds(setup: &Setup, tag: &str) -> Result<Lock> {
    let folder = setup.home.run_dir().join("builds");
    files::create_private_dir(&folder)?;
    Lock::wait_for(folder.join(format!("{tag}.lock"))).await
}

fn arguments(setup: &Setup) -> BTreeMap<String, String> {
    setup.settings.build.args.iter().map(|(name, value)| (name.0.clone(), value.clone())).collect()
}

fn recipe(tag: &str, setup: &Setup, containerfile: &Containerfile) -> String {
    let mut inputs = format!("{}{:?}", containerfile.essence(), arguments(setup));
    // An image that was built from the whole folder may hold the login, and so is out of date.
    if containerfile.reads_context() {
        inputs += "without records";
    }
    format!("{tag}:{}", &blake3::hash(inputs.as_bytes()).to_hex()[..16])
}

/// An image that clause did not build is never stale.
pub fn is_stale(setup: &Setup, image: &EngineImage) -> Result<bool> {
    let tag = setup.profile.image();
    match image.labels.get(LABEL) {
        Some(built) if built.starts_with(&format!("{tag}:")) => {
            Ok(*built != recipe(&tag, setup, &setup.profile.read_containerfile()?))
        }
        _ => Ok(false),
    }
}

/// Ends with the newest Claude Code, or the pinned one. `pull` also refreshes the base image.
pub async fn build(
    setup: &Setup,
    engine: &Engine,
    pull: bool,
    observer: &dyn Observer,
) -> Result<EngineImage> {
    let recipe = (setup.profile.image(), &setup.profile.read_containerfile()?);
    build_from(setup, engine, recipe, pull, observer).await
}

/// With a name and steps that the profile may not have yet.
pub async fn build_from(
    setup: &Setup,
    engine: &Engine,
    (tag, containerfile): (String, &Containerfile),
    pull: bool,
    observer: &dyn Observer,
) -> Result<EngineImage> {
    let Setup { host, home, profile, settings, .. } = setup;
    let folder = home.run_dir().join("builds").join(&tag);
    home.create()?;
    files::create_private_dir(&folder)?;
    observer.announce(&format!("Building image '{tag}' with {}", engine.facts.name()));
    let _lock = lock_builds(setup, &tag).await?;
    files::mark_used(&folder);

    let scratch = home.scratch_folder()?;
    let context = scratch.path().to_owned();
    if containerfile.reads_context() {
        let (context, profile) = (context.clone(), profile.clone());
        files::off_thread(move || context::fill(&context, &profile)).await?;
    }
    let has_certificates = add_certificates(setup, &context)?;
    let file = folder.join("Containerfile");
    files::write(&file, containerfile.for_build(has_certificates))?;

    let mut args = proxy_arguments(host);
    args.extend(arguments(setup));
    let pinned = args
        .get(claude_names::VERSION_ARGUMENT)
        .is_some_and(|version| version.starts_with(|c: char| c.is_ascii_digit()));
    if !pinned {
        args.insert(FRESHNESS_ARG.into(), jiff::Timestamp::now().to_string());
    }
    let label = (LABEL, recipe(&tag, setup, containerfile));
    let network = engine.trusted_build_network(&settings.build.network);
    let build = BuildSpec { tag, file, context, args, label, network, pull, options: Vec::new() };
    let tools = ImageTools { setup, engine, observer };
    tools.run_build(&build).await.map_err(|error| {
        let error = error.hint("any earlier image is unchanged");
        if profile.containerfile().exists() {
            error.hint(format!("the steps are in {}", profile.containerfile().display()))
        } else {
            error.hint("behind a company proxy, set HTTPS_PROXY and build.ca_certs")
        }
    })?;
    prepare_for_user(tools, &build.tag).await?;
    present(engine, &build.tag).await
}

/// Puts the user's own certificates into a build's context. Gives whether there are any.
fn add_certificates(setup: &Setup, context: &Path) -> Result<bool> {
    let certificates = setup.extra_certificates()?;
    if !certificates.is_empty() {
        files::write(&context.join(CERTIFICATES), &certificates)?;
        // Its mode goes into the image, where any user must read it.
        let readable = std::os::unix::fs::PermissionsExt::from_mode(0o644);
        fs_err::set_permissions(context.join(CERTIFICATES), readable)?;
    }
    Ok(!certificates.is_empty())
}

fn proxy_arguments(host: &Host) -> BTreeMap<String, String> {
    let mut args = BTreeMap::new();
    for name in ["http_proxy", "https_proxy", "no_proxy"] {
        for spelling in [name.into(), name.to_uppercase()] {
            args.extend(host.proxy_var(name).map(|value| (spelling, value.into())));
        }
    }
    args
}

async fn pull(engine: &Engine, reference: &str, observer: &dyn Observer) -> Result<EngineImage> {
    observer.progress(&format!("Pulling {reference}"));
    let pulled = engine.pull(reference).await;
    observer.done();
    pulled.map_err(|error| {
        error.hint("check the name; Podman needs it in full, from docker.io/ on")
    })?;
    present(engine, reference).await
}

async fn present(engine: &Engine, reference: &str) -> Result<EngineImage> {
    engine.image(reference).await?.ok_or_else(|| {
        Error::new(format!("the engine at {} does not have '{reference}'", engine.endpoint.address))
            .hint("its command line must use the same engine, and load what it builds")
    })
}

/// Under `keep-id` Podman copies an image at its first use. That belongs to the build's wait.
async fn prepare_for_user(tools: ImageTools<'_>, image: &str) -> Result<()> {
    let ImageTools { setup, engine, observer } = tools;
    let (.., Some(user_namespace)) = engine.facts.identity(&setup.host) else { return Ok(()) };
    let spec = ContainerSpec {
        user_namespace: Some(user_namespace.into()),
        ..ContainerSpec::bare(setup.profile.name.to_string(), image, &["true"])
    };
    let name = crate::engine::new_name();
    observer.progress("Preparing the image for your user");
    let created = engine.create(&name, &spec).await;
    observer.done();
    created.and(engine.remove(&name).await.map(drop))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_of_an_earlier_default_is_out_of_date() {
        let scratch = tempfile::tempdir().unwrap();
        let host = Host { home: scratch.path().into(), ..Host::default() };
        let setup = Setup::load(host, &Default::default(), Default::default()).unwrap();
        let stale = |label: String| {
            let image =
                EngineImage { labels: [(LABEL.into(), label)].into(), ..EngineImage::default() };
            is_stale(&setup, &image).unwrap()
        };
        // As the first release labelled it.
        assert!(stale("clause:eb2e2640646cfc1d".into()));
        assert!(!stale(recipe("clause", &setup, &setup.profile.read_containerfile().unwrap())));
    }
}
