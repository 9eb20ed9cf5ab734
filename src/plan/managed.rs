//! Makes a plan obey the host's managed settings.

use std::path::Path;

use serde_json::Value;

use super::network::broker_url;
use super::{Inputs, Plan, Purpose, Runtime};
use crate::claude::credential::CredentialSource;
use crate::claude::provider::HostSettings;
use crate::claude::switches::{self, Cloud};
use crate::claude_names::{self, BASE_URL};
use crate::error::{Error, Result};
use crate::text;

/// A drop-in, so that an image's own managed settings hold as well.
const DROP_IN: &str = "zz-clause-host.json";

impl Plan {
    /// It gives what the user should know.
    pub(super) fn obey(&mut self, inputs: &Inputs, host: &HostSettings) -> Result<Option<String>> {
        let (cloud, passed) =
            (inputs.survey.credential.cloud(), &inputs.setup.settings.container.pass_env);
        if host.managed.is_empty() {
            return Ok(None);
        }
        let variable = cloud.map_or(BASE_URL, Cloud::base_url);
        let is_brokered = self.gateway.broker.is_some();
        if is_brokered {
            host.check_provider_is_allowed(cloud)?;
        }
        let Runtime::Container(container) = &mut self.runtime else {
            if is_brokered && !self.purpose.is_sealed() && host.rules_out_broker(variable) {
                if self.purpose == Purpose::Server {
                    return Err(Error::new(
                        "under these managed settings Claude would hold the key, for any request to read",
                    )
                    .hint("drop --no-container, or run the server where they do not choose the API"));
                }
                let uses_helper = matches!(self.credential, CredentialSource::Provider(_));
                if uses_helper && cloud.is_none() && !host.managed.signs_in() {
                    return Err(Error::new(
                        "under these managed settings, your apiKeyHelper needs a container",
                    )
                    .hint("drop --no-container, or put the helper in the profile's settings.json and pass `--auth login`"));
                }
                self.leave_sign_in_to_claude(host);
            }
            return Ok(None);
        };
        let url = broker_url();
        let mut policy = host.policy(is_brokered.then_some((variable, &url)));
        let text = format!("{:#}\n", Value::from(policy.settings));
        container
            .preparation
            .appended
            .push((Path::new(claude_names::MANAGED_DROP_INS).join(DROP_IN), text));
        for name in host.secret_routes() {
            let count = self.env.0.len();
            if passed.iter().all(|passed| passed.0 != name) {
                let secret = super::Value::HostVariable(name.clone());
                self.env.0.retain(|_, value| *value != secret);
            }
            if self.env.0.len() < count {
                policy.left_out.insert(0, format!("{name} (container.pass_env lets it in)"));
            }
        }
        if policy.left_out.is_empty() || self.purpose.is_sealed() {
            return Ok(None);
        }
        let parts = text::printable(&text::some_of(policy.left_out));
        Ok(Some(format!("The managed settings apply, less what may be a secret: {parts}.")))
    }

    /// On the host, Claude reads the managed settings itself, and they would beat the broker.
    fn leave_sign_in_to_claude(&mut self, host: &HostSettings) {
        self.gateway.broker = None;
        self.env.0.retain(|name, _| !switches::stays_on_host(name));
        for name in host.host.variables.keys().filter(|name| switches::stays_on_host(name)) {
            self.env.pass(name);
        }
    }
}
