//! What a session gets of the host's managed settings. Pure.

use serde_json::{Map, Value, json};

use super::{HostSettings, is_vendors_own};
use crate::claude::scrub::{Remedy, Scrubber, secrets};
use crate::claude::switches::{Cloud, stays_on_host};
use crate::claude_names::{BASE_URL, CUSTOM_HEADERS};
use crate::error::{Error, Result};

const ALLOWED_PROVIDERS: &str = "allowedProviders";
const CUSTOM_ENDPOINT: &str = "customEndpoint";

/// The managed settings for a container.
pub struct ManagedPolicy {
    pub settings: Map<String, Value>,
    /// Each part that may be a secret, and that the host does not use in its place.
    pub left_out: Vec<String>,
}

impl HostSettings {
    /// Claude cannot check its list of providers against a broker, so the host does.
    pub fn check_provider_is_allowed(&self, cloud: Option<Cloud>) -> Result<()> {
        let Some(allowed) = self.managed.0.get(ALLOWED_PROVIDERS).and_then(Value::as_array) else {
            return Ok(());
        };
        let allows = |name: &str| allowed.contains(&json!(name));
        let variable = cloud.map_or(BASE_URL, Cloud::base_url);
        let provider = cloud.map_or("anthropic".into(), |it| format!("{it:?}").to_lowercase());
        let is_custom = self.host.var(variable).is_some_and(|url| !is_vendors_own(cloud, url));
        let refused = if is_custom && !(allows(CUSTOM_ENDPOINT) && self.managed.sets(variable)) {
            format!("the endpoint in {variable}")
        } else if !allows(&provider) && (cloud.is_some() || !is_custom) {
            format!("the provider {provider}")
        } else {
            return Ok(());
        };
        Err(Error::new(format!("the managed settings do not allow {refused}"))
            .hint(format!("choose one of their {ALLOWED_PROVIDERS}, or ask your administrator")))
    }

    /// Whether a Claude that reads the real managed settings would not use a broker that this
    /// variable names.
    pub fn rules_out_broker(&self, variable: &str) -> bool {
        self.managed.sets(variable)
            || self.managed.signs_in()
            || self.managed.0.contains_key(ALLOWED_PROVIDERS)
    }

    /// The managed proxies and headers that hold a secret. A session gets the shell's as they are.
    pub fn secret_routes(&self) -> Vec<String> {
        let is_secret_header = |line: &str| {
            let (name, value) = line.split_once(':').unwrap_or((line, ""));
            secrets::is_secret_name(name) || secrets::may_hold_secret(value)
        };
        let mut found = self.managed.variables();
        found.retain(|name, value| match name.to_uppercase().as_str() {
            "HTTP_PROXY" | "HTTPS_PROXY" => value.contains('@'),
            CUSTOM_HEADERS => value.lines().any(is_secret_header),
            _ => false,
        });
        found.into_keys().collect()
    }

    /// `broker` is the variable that leads Claude to the session's broker, with its value.
    pub fn policy(&self, broker: Option<(&str, &str)>) -> ManagedPolicy {
        let mut settings = self.managed.0.clone();
        let mut env = Map::new();
        let mut others = Map::new();
        for (name, value) in self.managed.variables() {
            // Telemetry's labels are free text, which no rule for variables knows to be harmless.
            let is_label = name == "OTEL_RESOURCE_ATTRIBUTES" && !secrets::may_hold_secret(&value);
            if is_label {
                env.insert(name, value.into());
            } else if !stays_on_host(&name) {
                others.insert(name, value.into());
            } else if broker.is_none() && secrets::is_harmless_variable(&name, &value) {
                env.insert(name, value.into());
            }
        }
        settings.insert("env".into(), others.into());
        let restrictions = take_restrictions(&mut settings);
        let mut left_out = Vec::new();
        Scrubber(&mut left_out).settings(&mut settings);
        left_out.retain(|part| matches!(part.remedy, Remedy::Variable(_) | Remedy::ByHand));

        if let Some((variable, url)) = broker {
            // Only a managed value beats a project's, so the broker takes its place there.
            if self.managed.sets(variable) || settings.contains_key(ALLOWED_PROVIDERS) {
                env.insert(variable.into(), url.into());
            }
            if let Some(Value::Array(allowed)) = settings.get_mut(ALLOWED_PROVIDERS)
                && !allowed.contains(&json!(CUSTOM_ENDPOINT))
            {
                allowed.push(CUSTOM_ENDPOINT.into());
            }
        }
        super::managed::merge(&mut settings, restrictions);
        super::managed::merge(&mut settings, Map::from_iter([("env".into(), env.into())]));
        ManagedPolicy { settings, left_out: left_out.into_iter().map(|part| part.what).collect() }
    }
}

/// Takes out what forbids something, which must not be lost because it merely names a secret, as
/// `Bash(export TOKEN=x*)` does. A rule that holds a real key stays behind, to be left out.
fn take_restrictions(settings: &mut Map<String, Value>) -> Map<String, Value> {
    let holds_key = |value: &Value| secrets::holds_key(value.to_string().as_bytes());
    let mut taken = json!({});
    for list in ["deny", "ask"] {
        let rules = settings.get_mut("permissions").and_then(|all| all.get_mut(list));
        if let Some(Value::Array(rules)) = rules {
            taken["permissions"][list] = rules.extract_if(.., |rule| !holds_key(rule)).collect();
        }
    }
    for name in ["sandbox", "deniedMcpServers", "blockedMarketplaces"] {
        if let Some(rules) = settings.remove(name)
            && !holds_key(&rules)
        {
            taken[name] = rules;
        }
    }
    taken.as_object().cloned().unwrap_or_default()
}
