//! The API that the host's Claude is set up for, and the ways to it beyond a plain key: a cloud,
//! or a key helper. Each is brokered like a key.

mod aws;
mod clouds;
mod grant;
mod managed;
mod policy;
mod settings;
pub mod streaming;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::time::Duration;

use secrecy::SecretString;

pub use self::grant::{AwsKeys, ProviderGrant};
pub use self::settings::{HostSettings, has_own_key};

use self::grant::{GrantFormat, GrantSource};
use self::settings::HELPER;
use super::switches::Cloud;
use crate::claude_names::{API_KEY, AUTH_TOKEN, BASE_URL, CUSTOM_HEADERS, OFFICIAL_URL};
use crate::error::{Context, Result};
use crate::home::commands::HostCommands;
use crate::host::Host;

const HELPER_LIFE: Duration = Duration::from_secs(300);

/// Where the requests whose path has this start are sent.
#[derive(Clone)]
pub struct ApiEndpoint {
    pub path: String,
    pub url: String,
}

pub struct Provider {
    /// `None` for Anthropic's own API, or a gateway that speaks it.
    pub cloud: Option<Cloud>,
    /// The first that fits a request counts.
    pub endpoints: Vec<ApiEndpoint>,
    /// What Claude needs inside, beside the broker's address and the placeholder. No secret.
    pub variables: BTreeMap<String, String>,
    /// `Name: value` lines.
    pub headers: Option<SecretString>,
    source: GrantSource,
    commands: HostCommands,
}

/// Whether a URL leads to Anthropic or to this cloud itself, and not to a gateway.
pub(super) fn is_vendors_own(cloud: Option<Cloud>, url: &str) -> bool {
    let uri = url.trim().parse::<hyper::Uri>().unwrap_or_default();
    let name = uri.host().unwrap_or_default();
    match cloud {
        None => name == "api.anthropic.com",
        Some(Cloud::Bedrock) => name.contains("bedrock") && name.ends_with(".amazonaws.com"),
        Some(Cloud::Vertex) => name.contains("aiplatform") && name.ends_with(".googleapis.com"),
        Some(Cloud::Foundry) => name.ends_with(".azure.com"),
    }
}

/// A variable's value, unless it is blank.
pub(super) fn secret(host: &Host, name: &str) -> Option<SecretString> {
    host.var(name).map(str::trim).filter(|value| !value.is_empty()).map(Into::into)
}

impl std::fmt::Debug for Provider {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.name())
    }
}

impl Provider {
    /// `None` unless a cloud is switched on or there is a helper. It runs nothing.
    pub fn find(settings: &HostSettings) -> Result<Option<Self>> {
        let cloud = Cloud::chosen(&settings.host);
        if cloud.is_none() && settings.all.command(HELPER).is_none() {
            return Ok(None);
        }
        let url = settings.host.var(BASE_URL).unwrap_or(OFFICIAL_URL);
        let mut provider = Self {
            cloud,
            endpoints: vec![ApiEndpoint::for_all(url)],
            variables: BTreeMap::new(),
            headers: secret(&settings.host, CUSTOM_HEADERS),
            source: settings.own_key(),
            commands: settings.commands.clone(),
        };
        if let Some(cloud) = cloud {
            cloud.configure(settings, &mut provider).context(format_args!("{cloud:?}"))?;
        }
        Ok(Some(provider))
    }

    pub fn name(&self) -> String {
        let source = self.source.name();
        self.cloud.map_or(source.clone(), |cloud| format!("{cloud:?} by {source}"))
    }

    /// The variables that give Claude the broker's address, and the placeholder.
    pub fn broker_variables(&self) -> (&'static str, &'static str) {
        self.cloud.map_or((BASE_URL, API_KEY), |cloud| (cloud.base_url(), cloud.placeholder()))
    }

    /// An error is for the user, and never for a container.
    pub async fn grant(&self) -> Result<ProviderGrant> {
        let grant = self.source.fetch(&self.commands).await;
        let mut grant = grant.context(format_args!("no credential from {}", self.name()))?;
        // A cloud's gateway gets only the token.
        if self.cloud.is_some() && grant.bearer.is_some() {
            grant.key = None;
        }
        Ok(grant)
    }
}

impl ApiEndpoint {
    pub fn for_all(url: &str) -> Self {
        Self { path: String::new(), url: url.into() }
    }
}

impl HostSettings {
    fn passed(&self, is_passed: impl Fn(&str) -> bool) -> BTreeMap<String, String> {
        let mut variables = self.host.variables.clone();
        variables.retain(|name, _| is_passed(name));
        variables
    }

    /// What Claude sends to Anthropic or to a gateway.
    fn own_key(&self) -> GrantSource {
        // Anthropic's key is not for a cloud's gateway.
        let key =
            if Cloud::chosen(&self.host).is_some() { None } else { secret(&self.host, API_KEY) };
        let bearer = secret(&self.host, AUTH_TOKEN);
        let name = match (&key, &bearer) {
            (Some(_), _) => API_KEY,
            (None, Some(_)) => AUTH_TOKEN,
            (None, None) => "its gateway",
        };
        let fixed = ProviderGrant { key, bearer, ..ProviderGrant::default() };
        let Some(argv) = self.all.command(HELPER) else {
            return GrantSource::Fixed(name.into(), fixed);
        };
        let life =
            self.host.var("CLAUDE_CODE_API_KEY_HELPER_TTL_MS").and_then(|ms| ms.parse().ok());
        let printed = GrantFormat::Key(life.map_or(HELPER_LIFE, Duration::from_millis), fixed);
        GrantSource::Command { name: HELPER, argv, reads: Vec::new(), printed }
    }
}
