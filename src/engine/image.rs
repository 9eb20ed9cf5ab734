//! Looks up and removes images.

use std::collections::{BTreeMap, HashMap};

use bollard::query_parameters::RemoveImageOptions;

use super::{Engine, retry};
use crate::error::{Error, Result};

#[derive(Clone, Debug, Default)]
pub struct EngineImage {
    pub id: String,
    pub labels: HashMap<String, String>,
    pub created: Option<jiff::Timestamp>,
    pub env: BTreeMap<String, String>,
    /// `USER[:GROUP]`, or empty for root.
    pub user: String,
}

/// A reference goes into a URL as it is, and onto the engine's command line.
fn check(reference: &str) -> Result<&str> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "._-/:@".contains(c);
    let valid = reference.starts_with(|c: char| c.is_ascii_alphanumeric())
        && reference.chars().all(allowed)
        && !reference.contains("..");
    valid.then_some(reference).ok_or_else(|| {
        Error::new(format!("{reference:?} is not an image name"))
            .hint("a name is like clause-work or docker.io/library/node:22")
    })
}

impl Engine {
    pub async fn image(&self, reference: &str) -> Result<Option<EngineImage>> {
        let (api, reference) = (self.api().await?, check(reference)?);
        let inspected = retry::past_removals(|| api.inspect_image(reference)).await;
        Ok(self.if_found("inspect the image", inspected)?.map(|image| {
            let config = image.config.unwrap_or_default();
            let env = config.env.iter().flatten().filter_map(|entry| entry.split_once('='));
            EngineImage {
                id: image.id.unwrap_or_default(),
                created: image.created.and_then(|date| date.parse().ok()),
                env: env.map(|(name, value)| (name.into(), value.into())).collect(),
                labels: config.labels.unwrap_or_default(),
                user: config.user.unwrap_or_default(),
            }
        }))
    }

    /// Whether there was such an image.
    pub async fn remove_image(&self, reference: &str) -> Result<bool> {
        let (api, reference) = (self.api().await?, check(reference)?);
        let remove = || api.remove_image(reference, None::<RemoveImageOptions>, None);
        let removed = retry::past_removals(remove).await;
        Ok(self.if_found("remove the image", removed)?.is_some())
    }
}
