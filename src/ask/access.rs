//! The credential for a call, and where it is sent.

use secrecy::SecretString;

use super::catalog::ModelMaker;
use super::error::Result;
use super::{Error, ErrorKind, Sandbox};
use crate::claude::provider::HostSettings;
use crate::claude::{Credential, account};
use crate::claude_names::{API_KEY, AUTH_TOKEN, BASE_URL, OAUTH_TOKEN};
use crate::gateway::Api;
use crate::home::Setup;
use crate::host::Host;

pub struct Access {
    pub variable: &'static str,
    /// Empty if only the broker knows it.
    pub secret: SecretString,
    /// A token that is sent beside the key.
    pub bearer: Option<SecretString>,
    pub base_url: String,
    /// Set for a key that stays with clause. A subscription's token is handed to the unmodified
    /// CLI, since clause brokers no subscription.
    pub brokered_api: Option<Api>,
    pub credential: Credential,
}

impl ModelMaker {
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
    /// Claude's settings count for Anthropic's API, whichever CLI calls it.
    pub async fn key(setup: &Setup, provider: ModelMaker, sandbox: Sandbox) -> Result<Self> {
        let variables = provider.key_variables();
        let names: Vec<_> = variables.iter().map(|(name, _)| *name).collect();
        let mut is_brokered = true;
        let (host, credential) = match provider {
            ModelMaker::Anthropic => {
                let settings = HostSettings::read(setup, &[]).map_err(misconfigured)?;
                let credential = Credential::without_cloud(&settings).map_err(unauthorised)?;
                // With no sandbox, Claude reads the managed settings itself, and they would win.
                is_brokered = sandbox != Sandbox::Flags || !settings.rules_out_broker(BASE_URL);
                (settings.host, credential)
            }
            ModelMaker::OpenAi | ModelMaker::Google => {
                (setup.host.clone(), Credential::key_among(&setup.host, names.clone()))
            }
        };
        let Some(credential) = credential else {
            let error = ErrorKind::Authentication.error("there is no API key");
            let mut error = error.hint(format!("export {}", names.join(" or ")));
            if provider == ModelMaker::Anthropic {
                error = error.hint("to use your own Claude login, pass --subscription");
            }
            return Err(error);
        };
        let (mut variable, mut api) = variables[0];
        let (mut key, mut bearer) = (None, None);
        match &credential {
            Credential::Key { variable: name, secret, bearer: second, .. } => {
                (variable, api) =
                    *variables.iter().find(|it| it.0 == name).unwrap_or(&variables[0]);
                key = Some(secret.clone());
                // Only a gateway needs both, and the CLI should hold no more than it needs.
                if host.var(provider.endpoint().0).is_some() {
                    bearer = second.clone();
                }
            }
            // Otherwise the broker runs the helper.
            Credential::Provider(helper) if !is_brokered => {
                let grant = helper.grant().await.map_err(unauthorised)?;
                (key, bearer) = (grant.key, grant.bearer);
            }
            _ => {}
        }
        Ok(Self {
            variable,
            secret: key.unwrap_or_default(),
            bearer,
            base_url: provider.base_url(&host)?,
            brokered_api: is_brokered.then_some(api),
            credential,
        })
    }

    /// The login that the `auth` setting chooses when there is no key. Read afresh for each call.
    pub fn subscription(setup: &Setup) -> Result<Self> {
        let login = Credential::subscription(setup).map_err(unauthorised)?;
        if login.source().is_profiles_login() {
            account::require_accepted(setup).map_err(unauthorised)?;
        }
        let settings = HostSettings::for_login(setup, &[]).map_err(misconfigured)?;
        let Credential::Token { secret, .. } = &login else {
            return Err(ErrorKind::Authentication.error("there is no subscription login"));
        };
        Ok(Self {
            variable: OAUTH_TOKEN,
            secret: secret.clone(),
            bearer: None,
            base_url: ModelMaker::Anthropic.base_url(&settings.host)?,
            brokered_api: None,
            credential: login,
        })
    }

    pub fn is_subscription(&self) -> bool {
        self.credential.is_subscription()
    }
}

fn unauthorised(cause: crate::error::Error) -> Error {
    ErrorKind::Authentication.wrap(cause)
}

fn misconfigured(cause: crate::error::Error) -> Error {
    ErrorKind::Config.wrap(cause)
}
