//! The credential for a call, and where it is sent.

use secrecy::SecretString;

use super::ErrorKind;
use super::catalog::Provider;
use super::error::Result;
use crate::claude::Credential;
use crate::claude::credential::{API_KEY, AUTH_TOKEN, OAUTH_TOKEN};
use crate::claude::provider::Cloud;
use crate::gateway::Api;
use crate::home::Setup;
use crate::host::Host;

pub struct Access {
    pub variable: &'static str,
    pub secret: SecretString,
    pub base_url: String,
    pub grant: Grant,
    pub credential: Credential,
}

pub enum Grant {
    /// Stays on the host wherever there is a sandbox.
    Key(Api),
    /// Handed to the unmodified CLI, since clause brokers no subscription.
    Subscription,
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
        self.key_variables()[0].1.endpoint()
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
        let credential = Credential::key_among(host, variables.iter().map(|(name, _)| *name));
        let found = credential.as_ref().and_then(|credential| {
            let Credential::Key { variable, secret, .. } = credential else { return None };
            Some((*variables.iter().find(|(name, _)| name == variable)?, secret.clone()))
        });
        let Some((((variable, api), secret), credential)) = found.zip(credential) else {
            let names: Vec<_> = variables.iter().map(|(name, _)| *name).collect();
            let error = ErrorKind::Authentication.error("there is no API key");
            let error = error.hint(format!("export {}", names.join(" or ")));
            return Err(match provider {
                Provider::Anthropic if Cloud::chosen(host).is_some() => error
                    .hint("a sealed call cannot use Bedrock, Vertex or Foundry; `clause run` can"),
                Provider::Anthropic => {
                    error.hint("to use your own Claude login, pass --subscription")
                }
                Provider::OpenAi | Provider::Google => error,
            });
        };
        let base_url = provider.base_url(host)?;
        Ok(Self { variable, secret, base_url, grant: Grant::Key(api), credential })
    }

    /// The login that the `auth` setting chooses when there is no key. Read afresh for each call.
    pub fn subscription(setup: &Setup) -> Result<Self> {
        let login = Credential::subscription(setup)
            .map_err(|cause| ErrorKind::Authentication.wrap(cause))?;
        let Credential::Token { secret, .. } = &login else {
            return Err(ErrorKind::Authentication.error("there is no subscription login"));
        };
        Ok(Self {
            variable: OAUTH_TOKEN,
            secret: secret.clone(),
            base_url: Provider::Anthropic.base_url(&setup.host)?,
            grant: Grant::Subscription,
            credential: login,
        })
    }

    pub fn is_subscription(&self) -> bool {
        matches!(self.grant, Grant::Subscription)
    }

    /// The broker's API, if the key stays on the host.
    pub fn brokered_api(&self) -> Option<Api> {
        match self.grant {
            Grant::Key(api) => Some(api),
            Grant::Subscription => None,
        }
    }
}
