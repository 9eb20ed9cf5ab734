//! A way to the model that the host's Claude is set up for, beyond an exported key: a cloud, or a
//! key or helper in the user's own settings. It is brokered like a key.

mod clouds;
mod grant;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use secrecy::SecretString;
use serde_json::{Map, Value};

pub use self::clouds::Cloud;
pub use self::grant::{AwsKeys, Grant};
use self::grant::{GrantSource, Printed};
use super::credential::{API_KEY, AUTH_TOKEN, BASE_URL, CUSTOM_HEADERS, OAUTH_TOKEN, OFFICIAL_URL};
use super::state;
use crate::error::{Context, Result};
use crate::files;
use crate::home::Setup;
use crate::home::commands::HostCommands;
use crate::host::Host;

const HELPER: &str = "apiKeyHelper";
const HELPER_LIFE: Duration = Duration::from_secs(300);

/// Where the requests whose path has this start are sent.
#[derive(Clone)]
pub struct Endpoint {
    pub path: String,
    pub url: String,
}

pub struct Provider {
    /// `None` for Anthropic's own API, or a gateway that speaks it.
    pub cloud: Option<Cloud>,
    /// The first that fits a request counts.
    pub endpoints: Vec<Endpoint>,
    /// What Claude needs inside, beside the broker's address and the placeholder. No secret.
    pub variables: BTreeMap<String, String>,
    /// `Name: value` lines.
    pub headers: Option<SecretString>,
    source: GrantSource,
    commands: HostCommands,
}

/// The host as its Claude sees it: the variables of the user's settings lie over the shell's.
struct Configured {
    host: Host,
    settings: Map<String, Value>,
    commands: HostCommands,
}

/// Whether a variable chooses the API or signs in to it.
pub fn stays_on_host(variable: &str) -> bool {
    const STARTS: &str = "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_BASE_URL \
        ANTHROPIC_BEDROCK_ ANTHROPIC_CUSTOM_HEADERS ANTHROPIC_FOUNDRY_ ANTHROPIC_VERTEX_ AWS_ \
        CLAUDE_CODE_USE_MANTLE CLOUD_ML_REGION GCLOUD_PROJECT GOOGLE_APPLICATION_CREDENTIALS \
        GOOGLE_CLOUD_ VERTEX_REGION_";
    STARTS.split(' ').any(|start| variable.starts_with(start))
        || Cloud::ALL.iter().any(|cloud| [cloud.switch(), cloud.skip()].contains(&variable.into()))
}

fn is_on(host: &Host, name: &str) -> bool {
    let value = host.var(name).unwrap_or_default().trim().to_lowercase();
    ["1", "true", "yes", "on"].contains(&value.as_str())
}

fn secret(host: &Host, name: &str) -> Option<SecretString> {
    host.var(name).map(str::trim).filter(|value| !value.is_empty()).map(Into::into)
}

impl std::fmt::Debug for Provider {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.name())
    }
}

impl Provider {
    /// `writable` is what the session mounts to write. `has_key` says that the shell exports a key
    /// or token, which wins over all that only the settings choose. It runs nothing.
    pub fn find(setup: &Setup, writable: &[PathBuf], has_key: bool) -> Result<Option<Self>> {
        if brings_its_own(setup) {
            return Ok(None);
        }
        let file = super::host_folder(&setup.host).join("settings.json");
        // Claude, too, goes on without a file that it cannot read.
        let bytes = file.is_file().then(|| files::read(&file).ok()?).flatten();
        let settings = bytes.and_then(|bytes| state::parse(&bytes)).unwrap_or_default();
        let mut seen = setup.clone();
        let variables = settings.get("env").and_then(Value::as_object).into_iter().flatten();
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        seen.host.variables.extend(variables.map(|(name, value)| (name.clone(), text(value))));
        let commands = HostCommands::new(&seen, writable);
        let configured = Configured { host: seen.host, settings, commands };

        let cloud = Cloud::chosen(&configured.host);
        let wins = |cloud: Cloud| {
            // With the cloud's own sign-in skipped, the token is its gateway's.
            Cloud::chosen(&setup.host).is_some() || is_on(&configured.host, &cloud.skip())
        };
        let own = configured.own_key();
        if (has_key && !cloud.is_some_and(wins)) || (cloud.is_none() && own.is_none()) {
            return Ok(None);
        }
        if !configured.settings.is_empty() {
            let checked = HostCommands::new(setup, writable).check(&file);
            checked.context("your Claude's settings cannot choose the API")?;
        }
        let mut provider = Self {
            cloud,
            endpoints: vec![Endpoint::for_all(
                configured.host.var(BASE_URL).unwrap_or(OFFICIAL_URL),
            )],
            variables: configured.passed(super::shapes_requests),
            headers: secret(&configured.host, CUSTOM_HEADERS),
            source: own.unwrap_or_default(),
            commands: configured.commands.clone(),
        };
        if let Some(cloud) = cloud {
            cloud.configure(&configured, &mut provider).context(format_args!("{cloud:?}"))?;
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
    pub async fn grant(&self) -> Result<Grant> {
        let grant = self.source.fetch(&self.commands).await;
        let mut grant = grant.context(format_args!("no credential from {}", self.name()))?;
        // A cloud's gateway gets only the token.
        if self.cloud.is_some() && grant.bearer.is_some() {
            grant.key = None;
        }
        Ok(grant)
    }
}

impl Endpoint {
    pub fn for_all(url: &str) -> Self {
        Self { path: String::new(), url: url.into() }
    }
}

/// Whether the profile passes a credential or a cloud inside itself.
fn brings_its_own(setup: &Setup) -> bool {
    let container = &setup.settings.container;
    container.env.keys().chain(&container.pass_env).any(|name| {
        Cloud::ALL.iter().any(|cloud| cloud.switch() == name.0)
            || (container.env.contains_key(name)
                && [API_KEY, AUTH_TOKEN, OAUTH_TOKEN].contains(&name.0.as_str()))
    })
}

impl Configured {
    fn passed(&self, is_passed: impl Fn(&str) -> bool) -> BTreeMap<String, String> {
        let mut variables = self.host.variables.clone();
        variables.retain(|name, _| is_passed(name));
        variables
    }

    /// A command in the settings. One that needs no shell gets none, so its program is checked.
    fn command(&self, setting: &str) -> Option<Vec<String>> {
        let line = self.settings.get(setting)?.as_str()?.trim();
        let is_plain = |c: char| c.is_alphanumeric() || " _-./~:@".contains(c);
        let words = match line.chars().all(is_plain) {
            true => line.split_whitespace().collect(),
            false => vec!["/bin/sh", "-c", line],
        };
        (!line.is_empty()).then(|| words.into_iter().map(String::from).collect())
    }

    /// What Claude sends to Anthropic or to a gateway.
    fn own_key(&self) -> Option<GrantSource> {
        // Anthropic's key is not for a cloud's gateway.
        let key = secret(&self.host, API_KEY).filter(|_| Cloud::chosen(&self.host).is_none());
        let bearer = secret(&self.host, AUTH_TOKEN);
        let name = if key.is_some() { API_KEY } else { AUTH_TOKEN };
        let fixed = Grant { key, bearer, ..Grant::default() };
        let Some(argv) = self.command(HELPER) else {
            return (fixed.key.is_some() || fixed.bearer.is_some())
                .then(|| GrantSource::Fixed(name.into(), fixed));
        };
        let life =
            self.host.var("CLAUDE_CODE_API_KEY_HELPER_TTL_MS").and_then(|ms| ms.parse().ok());
        let printed = Printed::Key(life.map_or(HELPER_LIFE, Duration::from_millis), fixed);
        Some(GrantSource::Command { name: HELPER, argv, reads: Vec::new(), printed })
    }
}
