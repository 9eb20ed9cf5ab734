//! From options and settings to what every call shares.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Semaphore;

use super::adapter::ThinkingStore;
use super::error::Result;
use super::{Adapter, Ask, Error, ErrorKind, Sandbox, catalog};
use crate::claude::switches;
use crate::home::settings::Overrides;
use crate::home::settings::ask::ModelName;
use crate::home::{ProfileName, Setup};
use crate::observer::{Observer, Quiet};

const USUAL_CONCURRENCY: usize = 2;

/// Makes an [`Ask`]. What is not set here comes from the `[ask]` table of clause's settings.
#[derive(Clone, Default)]
#[must_use]
pub struct Builder {
    adapter: Option<Adapter>,
    sandbox: Option<Sandbox>,
    binary: Option<PathBuf>,
    profile: Option<String>,
    variables: Option<BTreeMap<String, String>>,
    api_key: Option<SecretString>,
    base_url: Option<String>,
    subscription: bool,
    models: Vec<String>,
    timeout: Option<Duration>,
    max_bytes: Option<usize>,
    concurrency: Option<usize>,
    injection_gate: Option<bool>,
    audit: Option<PathBuf>,
}

pub(super) struct AskConfig {
    pub setup: Setup,
    pub observer: Arc<dyn Observer>,
    pub adapter: Adapter,
    pub sandbox: Sandbox,
    /// On the host, or for the `container` tier in the image.
    pub binary: Option<PathBuf>,
    pub subscription: bool,
    /// The first is the default.
    pub models: Vec<String>,
    pub timeout: Option<Duration>,
    pub max_bytes: usize,
    pub permits: Semaphore,
    pub injection_gate: bool,
    pub audit: Option<PathBuf>,
    pub thinking: ThinkingStore,
}

impl Builder {
    /// Chooses the CLI. The default is Claude Code.
    pub fn adapter(self, adapter: Adapter) -> Self {
        Self { adapter: Some(adapter), ..self }
    }

    /// Chooses the tier. The default is [`Sandbox::Container`].
    pub fn sandbox(self, sandbox: Sandbox) -> Self {
        Self { sandbox: Some(sandbox), ..self }
    }

    /// Names the CLI's program, which the `flags` and `os` tiers never search for.
    ///
    /// For the `container` tier it is a path in the image.
    pub fn binary(self, path: impl Into<PathBuf>) -> Self {
        Self { binary: Some(path.into()), ..self }
    }

    /// Takes the image and the settings from this profile instead of the default one.
    pub fn profile(self, name: impl Into<String>) -> Self {
        Self { profile: Some(name.into()), ..self }
    }

    /// Looks for keys, proxies, `PATH` and `HOME` here instead of in this process's environment.
    pub fn environment<N: Into<String>, V: Into<String>>(
        self,
        variables: impl IntoIterator<Item = (N, V)>,
    ) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self { variables: Some(variables.collect()), ..self }
    }

    /// Sets the key for the default model's provider, instead of that provider's variable.
    ///
    /// With this or [`Self::base_url`], the user's own Claude settings do not choose the API.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self { api_key: Some(key.into().into()), ..self }
    }

    /// Sets the endpoint for the default model's provider, instead of that provider's variable.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into()), ..self }
    }

    /// Uses a Claude subscription's login instead of an API key.
    ///
    /// **Warning:** the CLI is then given the access token itself, and Anthropic's terms allow a
    /// subscription for its owner alone. Never serve other people with it.
    pub fn subscription_login(self, on: bool) -> Self {
        Self { subscription: on, ..self }
    }

    /// Adds a model to the catalog.
    pub fn allow_model(mut self, name: impl Into<String>) -> Self {
        self.models.push(name.into());
        self
    }

    /// Sets each call's deadline. The default is 90 seconds, and zero is none.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Sets the longest answer. The default is 4 MiB.
    pub fn max_bytes(self, bytes: usize) -> Self {
        Self { max_bytes: Some(bytes), ..self }
    }

    /// Sets how many calls run at once; the others wait. The default is 2.
    pub fn concurrency(self, calls: usize) -> Self {
        Self { concurrency: Some(calls), ..self }
    }

    /// Turns the tripwire for well-known injection phrases on or off. The default is on.
    pub fn injection_gate(self, on: bool) -> Self {
        Self { injection_gate: Some(on), ..self }
    }

    /// Appends a line of JSON to this file for each call. It holds no prompt, answer or key.
    pub fn audit(self, path: impl Into<PathBuf>) -> Self {
        Self { audit: Some(path.into()), ..self }
    }

    /// Reads the settings. It starts nothing and writes nothing.
    pub fn build(mut self) -> Result<Ask, Error> {
        let mut load = || {
            let mut host = crate::home::read_host()?;
            if let Some(variables) = self.variables.take() {
                host.variables = variables;
                host.home = host.var("HOME").map(PathBuf::from).unwrap_or(host.home);
            }
            let profile = self.profile.as_deref().map(ProfileName::parse).transpose()?;
            Setup::load(host, &profile.unwrap_or_default(), Overrides::default())
        };
        let setup = load().map_err(|cause| ErrorKind::Config.wrap(cause))?;
        self.build_in(setup, Arc::new(Quiet))
    }

    /// For clause's own commands, which have read the settings and can show progress.
    pub(crate) fn build_in(self, mut setup: Setup, observer: Arc<dyn Observer>) -> Result<Ask> {
        let refuse = |what: &str, hint: &str| Err(ErrorKind::Config.error(what).hint(hint));
        let settings = setup.settings.ask.clone();
        let adapter = self.adapter.unwrap_or(settings.adapter);
        let sandbox = self.sandbox.unwrap_or(settings.sandbox);
        let concurrency = self.concurrency.unwrap_or(USUAL_CONCURRENCY);
        let max_bytes = self.max_bytes.unwrap_or(settings.max_bytes.get());
        if concurrency == 0 || max_bytes == 0 {
            return refuse("a limit of zero lets no call succeed", "make it at least 1");
        }
        if self.subscription && adapter != Adapter::Claude {
            return refuse(&format!("{adapter} takes no subscription login"), "use an API key");
        }

        let preferred = if adapter == settings.adapter { settings.model } else { None };
        let added = self.models.into_iter().map(ModelName::try_from).collect::<Result<Vec<_>, _>>();
        let added = added.map_err(|message| ErrorKind::Config.error(message))?;
        let built_in = catalog::built_in(adapter).iter().map(|&name| ModelName(name.into()));
        let mut models = Vec::new();
        for name in preferred.into_iter().chain(built_in).chain(settings.models).chain(added) {
            if !models.contains(&name.0) {
                models.push(name.0);
            }
        }

        let provider = catalog::provider(adapter, &models[0])?;
        setup.host.api_is_given = self.api_key.is_some() || self.base_url.is_some();
        let variables = &mut setup.host.variables;
        if setup.host.api_is_given {
            for switch in switches::all() {
                variables.remove(&switch);
            }
        }
        if let Some(key) = self.api_key {
            variables.retain(|name, _| provider.key_variables().iter().all(|key| key.0 != name));
            variables.insert(provider.key_variables()[0].0.into(), key.expose_secret().into());
        }
        variables.extend(self.base_url.map(|url| (provider.endpoint().0.into(), url)));

        let audit = self.audit.or(settings.audit.map(|path| path.0));
        let config = AskConfig {
            audit: audit.map(|path| setup.host.resolve(path)),
            setup,
            observer,
            thinking: ThinkingStore::default(),
            adapter,
            sandbox,
            binary: self.binary,
            subscription: self.subscription,
            models,
            timeout: Some(self.timeout.unwrap_or(settings.timeout.0)).filter(|t| !t.is_zero()),
            max_bytes,
            permits: Semaphore::new(concurrency.min(Semaphore::MAX_PERMITS)),
            injection_gate: self.injection_gate.unwrap_or(settings.injection_gate),
        };
        Ok(Ask { config: Arc::new(config) })
    }
}
