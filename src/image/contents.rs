//! What an image holds. The guest is asked once, in a container with no network and no other mount.

use std::io::Write;
use std::path::PathBuf;

use serde::de::DeserializeOwned;

use super::builder::ImageTools;
use super::guest::GuestFolder;
use super::guest_build;
use crate::engine::{ContainerSpec, EngineImage, Labelling, Mount};
use crate::error::{Context, Error, Result};
use crate::files;
use crate::home::Setup;
use crate::home::settings::{HostName, Selinux};
use crate::protocol::guest::{FOLDER, Role};
use crate::protocol::survey::{ImageContents, Question, SurveyRequest};

const MAX_REPORT_BYTES: u64 = 1 << 20;
const MAX_SOURCES: usize = 16;

/// From an earlier [`ImageTools::contents`].
pub fn known(setup: &Setup, image: &EngineImage, question: &Question) -> Option<ImageContents> {
    serde_json::from_slice(&std::fs::read(record(setup, image, question)).ok()?).ok()
}

fn record(setup: &Setup, image: &EngineImage, question: &Question) -> PathBuf {
    let inputs = format!("{}{}{question:?}", guest_build::source_hash(), image.id);
    let hash = blake3::hash(inputs.as_bytes()).to_hex();
    setup.home.run_dir().join("images").join(format!("{}.json", &hash[..24]))
}

impl ImageTools<'_> {
    pub(super) async fn contents(
        &self,
        image: &EngineImage,
        question: &Question,
    ) -> Result<ImageContents> {
        if let Some(known) = known(self.setup, image, question) {
            return Ok(known);
        }
        let contents: ImageContents =
            self.ask(image, SurveyRequest::Contents(question.clone())).await?;
        let file = record(self.setup, image, question);
        file.parent().map_or(Ok(()), files::create_private_dir)?;
        files::write(&file, serde_json::to_vec(&contents)?)?;
        Ok(contents)
    }

    /// The hosts that the profile's own image takes its packages from, as it was built.
    pub async fn package_sources(&self) -> Result<Vec<HostName>> {
        let Some(image) = self.engine.image(&self.setup.profile.image()).await? else {
            return Ok(Vec::new());
        };
        let sources = self.contents(&image, &Question::default()).await?.package_sources;
        Ok(sources.iter().filter_map(|host| HostName::parse(host)).take(MAX_SOURCES).collect())
    }

    /// Those of these programs and absolute paths that the image does not have.
    pub async fn lacking(&self, image: &EngineImage, names: &[String]) -> Result<Vec<String>> {
        self.ask(image, SurveyRequest::Lacking(names.into())).await
    }

    pub(super) async fn ask<T: DeserializeOwned>(
        &self,
        image: &EngineImage,
        request: SurveyRequest,
    ) -> Result<T> {
        let report = self.copy(image, request, MAX_REPORT_BYTES, Vec::new()).await;
        let ended = |_| Error::new("the container ended early");
        report
            .and_then(|report| serde_json::from_slice(&report).map_err(ended))
            .context("cannot look inside the image")
    }

    pub(super) async fn copy<W: Write + Send + 'static>(
        &self,
        image: &EngineImage,
        request: SurveyRequest,
        limit: u64,
        sink: W,
    ) -> Result<W> {
        let (Self { setup, engine, observer }, facts) = (*self, &self.engine.facts);
        let guest = GuestFolder::choose(setup, facts)?;
        guest.install(setup, engine, observer).await?;
        let settings = &setup.settings.container;
        let can_label = facts.shares_kernel && !guest.path.to_string_lossy().contains(':');
        let main = [Role::Survey.path(), serde_json::to_string(&request)?];
        let spec = ContainerSpec {
            mounts: vec![Mount { source: guest.path, target: FOLDER.into(), read_only: true }],
            labelling: match facts.selinux {
                false => Labelling::Unneeded,
                true if can_label && settings.selinux != Selinux::Off => Labelling::Shared,
                true => Labelling::Disabled,
            },
            confined: true,
            runtime: settings.runtime.clone(),
            ..ContainerSpec::bare(setup.profile.name.to_string(), &image.id, &[&main[0], &main[1]])
        };
        engine.copy_output(&spec, limit, sink).await
    }
}
