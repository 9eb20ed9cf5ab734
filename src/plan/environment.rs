//! The variables that a session's commands get.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{CLAUDE_DIR, HOME, Inputs, KIT, Workspace, network};
use crate::claude::credential::{API_KEY, AUTH_TOKEN, CUSTOM_HEADERS, OAUTH_TOKEN};
use crate::claude::{self, Credential};
use crate::engine::Facts;
use crate::error::{Context, Result};
use crate::home::profile::INNER_GITCONFIG;
use crate::home::project_id;
use crate::home::settings::History;

const FROM_TERMINAL: &[&str] =
    &["TERM", "COLORTERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLORFGBG", "NO_COLOR", "TZ"];

/// Has no `Debug`. Serialise only [`Self::masked`].
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Environment {
    pub values: BTreeMap<String, String>,
    /// Names whose values are never shown or stored.
    pub secret: BTreeSet<String>,
}

impl Environment {
    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.values.insert(name.into(), value.to_string());
    }

    pub fn set_secret(&mut self, name: &str, value: impl ToString) {
        self.set(name, value);
        self.secret.insert(name.into());
    }

    pub fn overlaid(mut self, other: Self) -> Self {
        self.secret.retain(|name| !other.values.contains_key(name));
        self.values.extend(other.values);
        self.secret.extend(other.secret);
        self
    }

    pub fn masked(&self) -> Self {
        let mut masked = self.clone();
        self.secret.iter().for_each(|name| masked.set(name, "(hidden)"));
        masked
    }
}

pub(super) fn plan(inputs: &Inputs, facts: Option<&Facts>) -> Result<Environment> {
    let Inputs { setup, request, .. } = *inputs;
    let (host, settings) = (&setup.host, &setup.settings);
    let mut env = facts.map_or_else(|| on_host(inputs), |_| in_container(inputs));
    if facts.map_or(host.uid, |facts| facts.identity(host).0) == 0 {
        // Claude refuses to skip permissions as root without it.
        env.set("IS_SANDBOX", 1);
    }
    // An update would vanish with the container.
    env.set("DISABLE_AUTOUPDATER", 1);
    if settings.workspace.history == History::Project {
        let name = match &request.workspace {
            Workspace::Folder { path, .. } => project_id(path),
            Workspace::Copy(_) | Workspace::Scratch => "scratch".into(),
        };
        env.set("CLAUDE_CODE_PROJECT_DIR_NAME", name);
    }
    for (name, value) in &settings.container.env {
        env.set_secret(&name.0, value);
    }
    for name in &settings.container.pass_env {
        host.check_text(&name.0).context("container.pass_env")?;
        host.variables.get(&name.0).inspect(|value| env.set_secret(&name.0, value));
    }
    Ok(env)
}

/// The caller's own, less the credentials: the chosen one is put back, or brokered.
fn on_host(inputs: &Inputs) -> Environment {
    let mut env = Environment::default();
    for (name, value) in &inputs.setup.host.variables {
        let own = [API_KEY, AUTH_TOKEN, OAUTH_TOKEN, "CLAUSE_API_KEY", "CLAUDEBOX_API_KEY"];
        if !own.contains(&name.as_str()) {
            env.set_secret(name, value);
        }
    }
    if matches!(inputs.survey.credential, Credential::Key { .. }) {
        env.values.remove(CUSTOM_HEADERS);
        env.secret.remove(CUSTOM_HEADERS);
    }
    env.set("PATH", &inputs.setup.host.whole_path);
    env.set("CLAUDE_CONFIG_DIR", inputs.setup.profile.claude_dir().display());
    env
}

fn in_container(inputs: &Inputs) -> Environment {
    let mut env = Environment::default();
    for name in FROM_TERMINAL.iter().filter(|_| !inputs.request.sealed) {
        inputs.setup.host.var(name).inspect(|value| env.set(name, value));
    }
    // A sealed call names its own model.
    if !inputs.request.sealed && network::follows_host_api(inputs) {
        let variables = inputs.setup.host.variables.iter();
        for (name, value) in variables.filter(|(name, _)| claude::shapes_requests(name)) {
            env.set(name, value);
        }
    }
    env.set("HOME", HOME);
    env.set("CLAUDE_CONFIG_DIR", CLAUDE_DIR);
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
    env.set("GIT_CONFIG_COUNT", git.len());
    for (index, (key, value)) in git.into_iter().enumerate() {
        env.set(&format!("GIT_CONFIG_KEY_{index}"), key);
        env.set(&format!("GIT_CONFIG_VALUE_{index}"), value);
    }
    if !inputs.survey.certificates.is_empty() {
        env.set("NODE_EXTRA_CA_CERTS", format!("{KIT}/ca.crt"));
        for name in ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT"] {
            env.set(name, "/etc/ssl/certs/ca-certificates.crt");
        }
    }
    env
}
