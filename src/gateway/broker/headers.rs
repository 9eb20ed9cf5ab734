//! The headers that the broker adds to each request, and the secrets in them.

use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use secrecy::{ExposeSecret, SecretString};

use crate::claude::provider::ProviderGrant;
use crate::error::{Error, Result};
use crate::gateway::{Api, Broker, BrokerKey, http};

/// A shorter key is a stand-in for a local server, and may be part of any ordinary word.
pub const SHORTEST_SECRET: usize = 8;
/// Claude Code's own values for these win over the user's.
const CLIENTS_OWN: [&str; 3] = ["anthropic-beta", "content-length", "content-type"];
/// Their values are no secret, and an ordinary reply repeats them.
const PUBLIC: [&str; 2] = ["accept", "anthropic-version"];

/// What Claude Code would send beside its key.
#[derive(Clone, Default)]
pub struct ExtraHeaders {
    pub bearer: Option<SecretString>,
    /// `Name: value` lines.
    pub custom: Option<SecretString>,
}

pub struct Added {
    pub headers: HeaderMap,
    /// The longest comes first, since one may hold another.
    secrets: Vec<String>,
}

impl Added {
    /// As in Claude Code, a custom header replaces the key's, and a bearer token replaces that.
    /// No error repeats its input.
    pub fn new(broker: &Broker, grant: &ProviderGrant) -> Result<Self> {
        let secrets = grant.secrets().into_iter().map(String::from).collect();
        let mut added = Self { headers: HeaderMap::new(), secrets };
        let mut bearer = grant.bearer.as_ref().or(broker.extra.bearer.as_ref());
        if let BrokerKey::Fixed(secret) = &broker.key {
            added.credential(broker.api, secret)?;
            if broker.api == Api::AnthropicBearer {
                bearer = Some(secret);
            }
        }
        if let Some(key) = &grant.key {
            added.credential(Api::AnthropicKey, key)?;
        }
        if let Some(lines) = &broker.extra.custom {
            added.custom(lines.expose_secret())?;
        }
        if let Some(token) = bearer {
            added.credential(Api::AnthropicBearer, token)?;
        }
        http::strip_hop_headers(&mut added.headers);
        // An error must be readable for the secrets to be taken out of it.
        added.headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        added.secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
        added.secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Ok(added)
    }

    pub fn redact(&self, text: &str) -> String {
        self.secrets.iter().fold(text.into(), |text, secret| text.replace(secret, "[redacted]"))
    }

    fn credential(&mut self, api: Api, secret: &SecretString) -> Result<()> {
        let ((name, scheme), secret) = (api.credential(), secret.expose_secret().trim());
        let value = sensitive(&format!("{scheme}{secret}")).ok_or_else(|| {
            Error::new("the API key holds a control character").hint("copy it again")
        })?;
        self.headers.insert(name, value);
        self.secrets.push(secret.into());
        Ok(())
    }

    fn custom(&mut self, lines: &str) -> Result<()> {
        for (index, line) in lines.lines().enumerate() {
            // Claude Code passes over such a line too.
            let Some((name, text)) = line.split_once(':') else { continue };
            let (name, text) = (HeaderName::try_from(name.trim()).ok(), text.trim());
            let (name, value) = name.zip(sensitive(text)).ok_or_else(|| {
                let number = index + 1;
                Error::new(format!("line {number} of ANTHROPIC_CUSTOM_HEADERS is not a header"))
                    .hint("write one `Name: value` a line")
            })?;
            if CLIENTS_OWN.contains(&name.as_str()) {
                continue;
            }
            if !PUBLIC.contains(&name.as_str()) {
                // A server quotes `Bearer TOKEN` without its first word.
                let last_word = text.rsplit(' ').next().unwrap_or_default();
                self.secrets.extend([text.into(), last_word.into()]);
            }
            self.headers.insert(name, value);
        }
        Ok(())
    }
}

fn sensitive(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(text).ok()?;
    value.set_sensitive(true);
    Some(value)
}
