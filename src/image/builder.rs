//! What every build gets from the host: its proxy, its certificates and its network.

use std::collections::BTreeMap;

use crate::engine::{BuildSpec, Engine};
use crate::error::Result;
use crate::files::{self, Untrusted};
use crate::home::Setup;
use crate::home::containerfile::{CERTIFICATES, Containerfile};
use crate::observer::Observer;

#[derive(Clone, Copy)]
pub struct ImageBuilder<'a> {
    pub setup: &'a Setup,
    pub engine: &'a Engine,
    pub observer: &'a dyn Observer,
}

impl ImageBuilder<'_> {
    pub fn network(&self) -> Option<String> {
        self.setup.settings.build.network.clone()
    }

    /// `args` become variables of the engine's command line, so no project may name one.
    pub async fn build(
        &self,
        tag: &str,
        containerfile: &Containerfile,
        context: &Untrusted,
        args: BTreeMap<String, String>,
        options: Vec<String>,
    ) -> Result<()> {
        let Self { setup, engine, observer, .. } = *self;
        // It may be a link, which the next step would follow.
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
            network: self.network(),
            pull: false,
            options,
        };
        observer.progress("Building");
        let built = engine.build(&build, |step| observer.build_step(&step)).await;
        observer.done();
        built
    }
}
