//! Chooses the variables that a session's commands get.

use super::guest::SEALED_HOME;
use super::{Environment, Grant, Inputs, Value, Workspace, network};
use crate::claude::Credential;
use crate::claude::switches::{self, Cloud};
use crate::claude_names::{
    self, API_KEY, AUTH_TOKEN, CLAUDE_DIR, CUSTOM_HEADERS, HISTORY_NAME, LOGIN_DIR, LOGIN_FOLDER,
    OAUTH_TOKEN,
};
use crate::error::{Context, Result};
use crate::home::profile::INNER_GITCONFIG;
use crate::home::project_id;
use crate::home::settings::History;
use crate::protocol::guest::HOME;

const FROM_TERMINAL: &[&str] =
    &["TERM", "COLORTERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLORFGBG", "NO_COLOR", "TZ"];

/// What programs need to run at all, to reach the network and to trust its certificates.
const FOR_ANY_PROGRAM: &str = "HOME USER LOGNAME SHELL TMPDIR LANG LANGUAGE LOCALE_ARCHIVE TZDIR \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy \
    SSL_CERT_FILE SSL_CERT_DIR NIX_SSL_CERT_FILE NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE PIP_CERT \
    CURL_CA_BUNDLE GIT_SSL_CAINFO CARGO_HTTP_CAINFO LD_LIBRARY_PATH USE_BUILTIN_RIPGREP \
    CARGO_HOME RUSTUP_HOME GOPATH GOROOT JAVA_HOME VIRTUAL_ENV DISABLE_TELEMETRY DISABLE_ERROR_REPORTING";

pub(super) fn plan(inputs: &Inputs) -> Result<Environment> {
    let Inputs { setup, request, .. } = *inputs;
    let (host, settings) = (&setup.host, &setup.settings);
    let facts = inputs.survey.engine.as_ref().map(|engine| &engine.facts);
    if request.purpose.is_sealed() && !request.is_contained() {
        return Ok(Environment::default());
    }
    let mut env = if request.is_contained() { in_container(inputs) } else { on_host(inputs) };
    if facts.map_or(host.uid, |facts| facts.identity(host).0) == 0 {
        env.set(claude_names::IS_SANDBOX, 1);
    }
    // An update would vanish with the container.
    env.set(claude_names::NO_UPDATES, 1);
    env.set(HISTORY_NAME, inputs.history_name());
    super::other_image::add_variables(inputs, &mut env);
    super::lasting_home::add_variables(inputs, &mut env);
    for name in settings.container.env.keys() {
        env.put(&name.0, Value::Setting(name.0.clone()));
    }
    for name in &settings.container.pass_env {
        host.check_text(&name.0).context("container.pass_env")?;
        if host.variables.contains_key(&name.0) {
            env.pass(&name.0);
        }
    }
    Ok(env)
}

impl Inputs<'_> {
    /// The folder below `projects/` that holds the session's conversations.
    pub(super) fn history_name(&self) -> String {
        match (self.setup.settings.workspace.history, &self.request.workspace) {
            (History::Shared, _) => crate::claude::state::pool::shared_history(),
            (History::Project, Workspace::Folder { path, .. }) => project_id(path),
            (History::Project, Workspace::Copy(_) | Workspace::Scratch) => match &self.request.seed
            {
                Some(seed) => format!("seed-{}", project_id(seed)),
                None => "scratch".into(),
            },
        }
    }
}

/// The caller's own, less the credentials: the chosen one is put back, or brokered.
fn on_host(inputs: &Inputs) -> Environment {
    let mut env = Environment::default();
    for name in inputs.setup.host.variables.keys() {
        let own = [API_KEY, AUTH_TOKEN, OAUTH_TOKEN, "CLAUSE_API_KEY", "CLAUDEBOX_API_KEY"];
        let is_granted = inputs.grants.has(Grant::Variables) || is_plain(name);
        if is_granted && !own.contains(&name.as_str()) {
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
    // On macOS the login may be in the keychain, under a name that this variable would change.
    if inputs.request.uses_profile_state()
        && (!cfg!(target_os = "macos") || inputs.survey.has_login_file)
    {
        env.set(LOGIN_DIR, inputs.setup.profile.claude_dir().join(LOGIN_FOLDER).display());
    } else {
        env.0.remove(LOGIN_DIR);
    }
    env
}

/// Whether a session that has no grant of variables gets this one of the host's.
fn is_plain(name: &str) -> bool {
    FOR_ANY_PROGRAM.split(' ').any(|plain| plain == name)
        || name.starts_with("LC_")
        || FROM_TERMINAL.contains(&name)
        || claude_names::QUIET_NETWORK.contains(&name)
        || claude_names::shapes_requests(name)
}

fn in_container(inputs: &Inputs) -> Environment {
    let (mut env, sealed) = (Environment::default(), inputs.request.purpose.is_sealed());
    if let Some(zone) = &inputs.survey.time_zone {
        env.set("TZ", zone);
    }
    if inputs.grants.has(Grant::Preferences) {
        let follows_api = network::follows_host_api(inputs);
        for (name, value) in &inputs.setup.host.variables {
            let from_terminal = FROM_TERMINAL.contains(&name.as_str()) && !value.is_empty();
            if from_terminal || (follows_api && claude_names::shapes_requests(name)) {
                env.set(name, value);
            }
        }
    }
    let home = if sealed { SEALED_HOME } else { HOME };
    env.set("HOME", home);
    env.set(claude_names::CONFIG_DIR, format!("{home}/{}", claude_names::FOLDER));
    if inputs.request.uses_profile_state() {
        env.set("GIT_CONFIG_GLOBAL", format!("{CLAUDE_DIR}/{INNER_GITCONFIG}"));
        env.set(LOGIN_DIR, format!("{CLAUDE_DIR}/{LOGIN_FOLDER}"));
    }
    // A virtual machine can show the workspace as root's.
    env.add_git_setting("safe.directory", "*");
    if !inputs.survey.certificates.is_empty() {
        env.name_certificates();
    }
    env
}
