//! A session's variables, as a plan holds them.

use std::collections::BTreeMap;

use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};

use crate::claude::Credential;
use crate::claude_names::HISTORY_NAME;
use crate::home::Setup;
use crate::home::settings::VariableName;
use crate::protocol::guest::{ALL_CERTIFICATES, CERTIFICATE_VARIABLES, EXTRA_CERTIFICATES};

pub const PLACEHOLDER: &str = "clause-placeholder-not-a-real-key";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Environment(pub BTreeMap<String, Value>);

/// What may be secret is named, not held.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    HostVariable(String),
    /// The entry of this name in `container.env`.
    Setting(String),
    /// The subscription's access token.
    Token(()),
    /// What stands in for a brokered key.
    Placeholder(()),
    #[serde(untagged)]
    Text(String),
}

impl Value {
    pub fn shown(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Placeholder(()) => PLACEHOLDER,
            _ => "(hidden)",
        }
    }
}

impl Environment {
    pub fn set(&mut self, name: &str, text: impl ToString) {
        self.put(name, Value::Text(text.to_string()));
    }

    pub fn put(&mut self, name: &str, value: Value) {
        self.0.insert(name.into(), value);
    }

    /// The host's variable of the same name.
    pub fn pass(&mut self, name: &str) {
        self.put(name, Value::HostVariable(name.into()));
    }

    pub fn history_name(&self) -> Option<&str> {
        self.0.get(HISTORY_NAME).map(Value::shown)
    }

    /// Above all of git's files.
    pub fn add_git_setting(&mut self, key: &str, value: &str) {
        let index = self.0.keys().filter(|name| name.starts_with("GIT_CONFIG_KEY_")).count();
        self.set(&format!("GIT_CONFIG_KEY_{index}"), key);
        self.set(&format!("GIT_CONFIG_VALUE_{index}"), value);
        self.set("GIT_CONFIG_COUNT", index + 1);
    }

    /// Points programs with roots of their own at the files that the guest adds to.
    pub fn name_certificates(&mut self) {
        self.set("NODE_EXTRA_CA_CERTS", EXTRA_CERTIFICATES);
        for name in CERTIFICATE_VARIABLES {
            self.set(name, ALL_CERTIFICATES);
        }
    }

    /// With every value filled in.
    pub fn resolve(
        &self,
        setup: &Setup,
        credential: &Credential,
        placeholder: &str,
    ) -> BTreeMap<String, String> {
        let text = |value: &Value| match (value, credential) {
            (Value::Text(text), _) => Some(text.clone()),
            (Value::HostVariable(name), _) => setup.host.variables.get(name).cloned(),
            (Value::Setting(name), _) => {
                setup.settings.container.env.get(&VariableName(name.clone())).cloned()
            }
            (Value::Token(()), Credential::Token { secret, .. }) => {
                Some(secret.expose_secret().into())
            }
            (Value::Token(()), _) => None,
            (Value::Placeholder(()), _) => Some(placeholder.into()),
        };
        self.0.iter().filter_map(|(name, value)| Some((name.clone(), text(value)?))).collect()
    }
}
