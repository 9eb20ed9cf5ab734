//! The credential for a call, and where it is sent.

use secrecy::{ExposeSecret, SecretString};

use super::ErrorKind;
use super::catalog::Provider;
use super::error::Result;
use crate::claude::Credential;
use crate::claude::credential::{API_KEY, AUTH_TOKEN, BASE_URL, OAUTH_TOKEN, OFFICIAL_URL};
use crate::gateway::{Api, Broker, ExtraHeaders, Turnstile};
use crate::home::Setup;
use crate::host::Host;

pub struct Access {
    pub variable: &'static str,
    pub secret: SecretString,
    pub base_url: String,
    pub grant: Grant,
    extra: ExtraHeaders,
}

pub enum Grant {
    /// Stays on the host wherever there is a sandbox.
    Key(Api),
    /// Handed to the unmodified CLI, since clause brokers no subscription.
    Subscription(Credential),
}

impl Provider {
    /// The first that is set wins.
    pub fn key_variables(self) -> &'static [(&'static str, Api)] {
        match self {
            Self::Anthropic => &[(API_KEY, Api::AnthropicKey), (AUTH_TOKEN, Api::AnthropicBearer)],
            Self::OpenAi => &[("CODEX_API_KEY", Api::OpenAi), ("OPENAI_API_KEY", Api::OpenAi)],
            Self::Google => &[("GEMINI_API_KEY", Api::Gemini)],
        }
    }

    /// The variable that moves the endpoint, and the usual one.
    pub fn endpoint(self) -> (&'static str, &'static str) {
        match self {
            Self::Anthropic => (BASE_URL, OFFICIAL_URL),
            Self::OpenAi => ("OPENAI_BASE_URL", "https://api.openai.com/v1"),
            Self::Google => ("GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"),
        }
    }

    fn base_url(self, host: &Host) -> Result<String> {
        let (variable, usual) = self.endpoint();
        let url = host.var(variable).unwrap_or(usual).trim();
        match url.parse::<hyper::Uri>().as_ref().map(hyper::Uri::scheme_str) {
            Ok(Some("http" | "https")) => Ok(url.to_owned()),
            // The URL is left out: it may hold a password.
            _ => Err(ErrorKind::Config
                .error(format!("{variable} is not a URL"))
                .hint("write it as https://HOST[:PORT][/PATH], or unset it")),
        }
    }
}

impl Access {
    pub fn key(host: &Host, provider: Provider) -> Result<Self> {
        let variables = provider.key_variables();
        let found = variables.iter().find_map(|&(variable, api)| {
            Some((variable, api, host.var(variable).map(str::trim).filter(|key| !key.is_empty())?))
        });
        let Some((variable, api, key)) = found else {
            let names: Vec<_> = variables.iter().map(|(name, _)| *name).collect();
            let error = ErrorKind::Authentication.error("there is no API key");
            let error = error.hint(format!("export {}", names.join(" or ")));
            return Err(match provider {
                Provider::Anthropic => {
                    error.hint("to use your own Claude login, pass --subscription")
                }
                Provider::OpenAi | Provider::Google => error,
            });
        };
        let base_url = provider.base_url(host)?;
        let claudes = Credential::key_in(host).filter(|_| provider == Provider::Anthropic);
        let claudes = claudes.and_then(|key| crate::plan::broker(host, &key, ""));
        let extra = claudes.map(|broker| broker.extra).unwrap_or_default();
        Ok(Self { variable, secret: key.into(), base_url, grant: Grant::Key(api), extra })
    }

    /// The login that the `auth` setting chooses when there is no key. Read afresh for each call.
    pub fn subscription(setup: &Setup) -> Result<Self> {
        let mut setup = setup.clone();
        setup.host.variables.retain(|name, _| name != API_KEY && name != AUTH_TOKEN);
        let login = Credential::required(&setup)
            .and_then(|login| login.without_profile_state(&setup.profile))
            .map_err(|cause| ErrorKind::Authentication.wrap(cause))?;
        let Credential::Token { secret, .. } = &login else {
            return Err(ErrorKind::Authentication.error("there is no subscription login"));
        };
        Ok(Self {
            variable: OAUTH_TOKEN,
            secret: secret.clone(),
            base_url: Provider::Anthropic.base_url(&setup.host)?,
            grant: Grant::Subscription(login),
            extra: ExtraHeaders::default(),
        })
    }

    pub fn is_subscription(&self) -> bool {
        matches!(self.grant, Grant::Subscription(_))
    }

    /// On macOS every local user can reach the broker, so its placeholder is a secret too.
    pub fn broker(&self, turnstile: Option<Turnstile>) -> Option<Broker> {
        let Grant::Key(api) = self.grant else { return None };
        let placeholder = format!("clause-placeholder-{}", uuid::Uuid::new_v4().simple());
        let (base_url, secret) = (self.base_url.clone(), self.secret.clone());
        Some(Broker { base_url, placeholder, secret, api, extra: self.extra.clone(), turnstile })
    }

    /// What the CLI holds.
    pub fn credential_behind(&self, broker: Option<&Broker>) -> String {
        broker.map_or(self.secret.expose_secret(), |broker| &broker.placeholder).to_owned()
    }
}
