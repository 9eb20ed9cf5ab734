//! Looks up and removes images.

use std::collections::{BTreeMap, HashMap};

use hyper::Method;
use serde::Deserialize;

use super::Engine;
use crate::error::{Context, Error, Result};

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
        let path = format!("/images/{}/json", check(reference)?);
        let Some(image) = self.if_found("inspect the image", Method::GET, &path).await? else {
            return Ok(None);
        };
        let config = &image["Config"];
        let env = Vec::<&str>::deserialize(&config["Env"]).unwrap_or_default();
        let env = env.into_iter().filter_map(|entry| entry.split_once('='));
        Ok(Some(EngineImage {
            id: String::deserialize(&image["Id"]).context("the engine's image has no id")?,
            created: image["Created"].as_str().and_then(|date| date.parse().ok()),
            env: env.map(|(name, value)| (name.into(), value.into())).collect(),
            labels: HashMap::deserialize(&config["Labels"]).unwrap_or_default(),
            user: config["User"].as_str().unwrap_or_default().into(),
        }))
    }

    /// Whether there was such an image. While a container has it, the error's kind is `InUse`.
    pub async fn remove_image(&self, reference: &str) -> Result<bool> {
        let path = format!("/images/{}", check(reference)?);
        Ok(self.if_found("remove the image", Method::DELETE, &path).await?.is_some())
    }
}
