//! Runs builds, with what each gets from the host: its proxy, its certificates and its network.

use std::collections::BTreeMap;

use crate::engine::{BuildSpec, Engine};
use crate::error::Result;
use crate::files::{self, Untrusted};
use crate::home::Setup;
use crate::home::containerfile::{CERTIFICATES, Containerfile};
use crate::observer::Observer;

/// What it takes to build an image, or to look inside one.
#[derive(Clone, Copy)]
pub struct ImageTools<'a> {
    pub setup: &'a Setup,
    pub engine: &'a Engine,
    pub observer: &'a dyn Observer,
}

impl ImageTools<'_> {
    /// `args` become variables of the engine's command line, so no project may name one.
    pub(super) async fn build(
        &self,
        tag: &str,
        containerfile: &Containerfile,
        context: &Untrusted,
        args: BTreeMap<String, String>,
        options: Vec<String>,
    ) -> Result<()> {
        let setup = self.setup;
        // It may be a link, which the next step would follow. Usually there is none to remove.
        context.dir().remove_file(CERTIFICATES).ok();
        let has_certificates = super::add_certificates(setup, context.path())?;
        // Alone in its folder, which BuildKit can read too.
        let folder = setup.home.scratch_folder()?;
        let file = folder.path().join("Containerfile");
        files::write(&file, containerfile.for_build(has_certificates))?;
        let build = BuildSpec {
            tag: tag.into(),
            file,
            context: context.path().into(),
            args: super::proxy_arguments(&setup.host).into_iter().chain(args).collect(),
            label: (super::LABEL, String::new()),
            network: setup.settings.build.network.clone(),
            pull: false,
            options,
        };
        self.run_build(&build).await
    }

    /// Shows each step as it runs.
    pub(super) async fn run_build(&self, build: &BuildSpec) -> Result<()> {
        self.observer.progress("Building");
        let built = self.engine.build(build, |step| self.observer.build_step(&step)).await;
        self.observer.done();
        built
    }
}
