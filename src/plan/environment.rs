//! The variables that a session's commands get.

use std::collections::BTreeMap;

use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};

use super::guest::SEALED_HOME;
use super::{Inputs, PLACEHOLDER, Workspace, network};
use crate::claude::switches::{self, Cloud};
use crate::claude::{self, Credential};
use crate::claude_names::{
    self, API_KEY, AUTH_TOKEN, CLAUDE_DIR, CUSTOM_HEADERS, HISTORY_NAME, OAUTH_TOKEN,
};
use crate::error::{Context, Result};
use crate::home::profile::INNER_GITCONFIG;
use crate::home::settings::{History, VariableName};
use crate::home::{Setup, project_id};
use crate::protocol::guest::{ALL_CERTIFICATES, EXTRA_CERTIFICATES, HOME};

const FROM_TERMINAL: &[&str] =
    &["TERM", "COLORTERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLORFGBG", "NO_COLOR", "TZ"];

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
        for name in [
            "SSL_CERT_FILE",
            "REQUESTS_CA_BUNDLE",
            "PIP_CERT",
            "CURL_CA_BUNDLE",
            "GIT_SSL_CAINFO",
            "CARGO_HTTP_CAINFO",
        ] {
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

pub(super) fn plan(inputs: &Inputs) -> Result<Environment> {
    let Inputs { setup, request, .. } = *inputs;
    let (host, settings) = (&setup.host, &setup.settings);
    let facts = inputs.survey.engine.as_ref().map(|engine| &engine.facts);
    if request.purpose.is_sealed() && !request.is_contained() {
        return Ok(Environment::default());
    }
    let mut env = facts.map_or_else(|| on_host(inputs), |_| in_container(inputs));
    if facts.map_or(host.uid, |facts| facts.identity(host).0) == 0 {
        env.set(claude_names::IS_SANDBOX, 1);
    }
    // An update would vanish with the container.
    env.set(claude_names::NO_UPDATES, 1);
    let history = match (settings.workspace.history, &request.workspace) {
        (History::Shared, _) => claude::state::pool::shared_history(),
        (History::Project, Workspace::Folder { path, .. }) => project_id(path),
        (History::Project, Workspace::Copy(_) | Workspace::Scratch) => "scratch".into(),
    };
    env.set(HISTORY_NAME, history);
    super::other_image::add_variables(inputs, &mut env);
    super::lasting_home::add_variables(inputs, &mut env);
    for name in settings.container.env.keys() {
        env.put(&name.0, Value::Setting(name.0.clone()));
    }
    for name in &settings.container.pass_env {
        host.check_text(&name.0).context("container.pass_env")?;
        host.variables.get(&name.0).inspect(|_| env.pass(&name.0));
    }
    Ok(env)
}

/// The caller's own, less the credentials: the chosen one is put back, or brokered.
fn on_host(inputs: &Inputs) -> Environment {
    let mut env = Environment::default();
    for name in inputs.setup.host.variables.keys() {
        let own = [API_KEY, AUTH_TOKEN, OAUTH_TOKEN, "CLAUSE_API_KEY", "CLAUDEBOX_API_KEY"];
        if !own.contains(&name.as_str()) {
            env.pass(name);
        }
    }
    if matches!(inputs.survey.credential, Credential::Key { .. }) {
        env.0.remove(CUSTOM_HEADERS);
    }
    if let Credential::Provider(provider) = &inputs.survey.credential {
        let is_needed =
            |name: &str| name.starts_with("AWS_") && provider.cloud != Some(Cloud::Bedrock);
        env.0.retain(|name, _| !switches::stays_on_host(name) || is_needed(name));
    }
    env.set("PATH", &inputs.setup.host.whole_path);
    env.set(claude_names::CONFIG_DIR, inputs.setup.profile.claude_dir().display());
    env
}

fn in_container(inputs: &Inputs) -> Environment {
    let (mut env, sealed) = (Environment::default(), inputs.request.purpose.is_sealed());
    inputs.survey.time_zone.as_ref().inspect(|zone| env.set("TZ", zone));
    for name in FROM_TERMINAL.iter().filter(|_| !sealed) {
        inputs.setup.host.var(name).inspect(|value| env.set(name, value));
    }
    // A sealed call names its own model.
    if !sealed && network::follows_host_api(inputs) {
        let variables = inputs.setup.host.variables.iter();
        for (name, value) in variables.filter(|(name, _)| claude_names::shapes_requests(name)) {
            env.set(name, value);
        }
    }
    let home = if sealed { SEALED_HOME } else { HOME };
    env.set("HOME", home);
    env.set(claude_names::CONFIG_DIR, format!("{home}/{}", claude_names::FOLDER));
    if inputs.request.uses_profile_state() {
        env.set("GIT_CONFIG_GLOBAL", format!("{CLAUDE_DIR}/{INNER_GITCONFIG}"));
    }
    // A virtual machine can show the workspace as root's. And `git gc` would take the host's other
    // worktrees for deleted, and fail on their read-only reflogs.
    let git = [
        ("safe.directory", "*"),
        ("gc.worktreePruneExpire", "never"),
        ("gc.reflogExpire", "never"),
        ("gc.reflogExpireUnreachable", "never"),
    ];
    git.into_iter().for_each(|(key, value)| env.add_git_setting(key, value));
    if !inputs.survey.certificates.is_empty() {
        env.name_certificates();
    }
    env
}
