//! Makes an approved dev container's image.

use super::definition::{self, Base};
use super::features::ReferenceCli;
use super::steps;
use super::store::Approved;
use crate::engine::EngineImage;
use crate::error::{Error, OrLog, Result};
use crate::files::{Lock, Untrusted};
use crate::home::containerfile::Containerfile;
use crate::image::{ImageTools, present, pull};

impl Approved {
    pub async fn provide_image(&self, tools: ImageTools<'_>) -> Result<EngineImage> {
        let engine = tools.engine;
        let _lock = Lock::wait_for(self.lock_file.clone()).await?;
        if engine.image(&self.image()).await?.is_none() {
            self.build(tools).await?;
        }
        if let Some(earlier) = &self.replaces {
            // A container may still use it, and then it stays.
            engine.remove_image(&format!("{}{earlier}", super::IMAGE)).await.ok();
        }
        present(engine, &self.image()).await
    }

    async fn build(&self, tools: ImageTools<'_>) -> Result<()> {
        let ImageTools { setup, engine, observer } = tools;
        // Before the rest, which can take minutes.
        let cli = (!self.definition.features.is_empty()).then(|| ReferenceCli::find(&setup.host));
        let cli = cli.transpose()?;
        let base = match &self.definition.base {
            Base::Unusable(reason) => return Err(Error::new(*reason)),
            Base::Image(name) => {
                if engine.image(name).await?.is_none() {
                    pull(engine, name, observer).await?;
                }
                name.clone()
            }
            Base::Dockerfile { file, context, args, target } => {
                observer
                    .announce(&format!("Building the dev container with {}", engine.facts.name()));
                let name = self.image() + if cli.is_some() { "-base" } else { "" };
                let (copy, empty) = (Untrusted::open(&self.files)?, setup.home.scratch_folder()?);
                let written = Containerfile::parse(&definition::read_required(&copy, file)?);
                let (steps, _) = steps::confined(&written);
                let args = args.iter().map(|(name, value)| format!("--build-arg={name}={value}"));
                let options = args.chain(target.iter().map(|name| format!("--target={name}")));
                let context = match context {
                    Some(folder) => copy.create_folder(folder)?,
                    None => Untrusted::open(empty.path())?,
                };
                let built =
                    tools.build(&name, &steps, &context, Default::default(), options.collect());
                built.await.map_err(|error| {
                    error.hint(format!("the steps are in {}", file.display())).hint(
                        "the build sees neither .git nor what workspace.hide and .dockerignore name",
                    )
                })?;
                name
            }
        };
        let Some(cli) = cli else { return Ok(()) };
        cli.add_features(self, &base, tools).await?;
        // Only its name goes, since the new image is made from it.
        engine.remove_image(&(self.image() + "-base")).await.or_log("untag the base image");
        Ok(())
    }
}
