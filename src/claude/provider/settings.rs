//! The host as its own Claude sees it when that chooses an API.
//!
//! Each of these lies over the one before, name by name: the shell, `env` in `.claude.json`, the
//! user's `settings.json`, and the managed settings. A project's or a profile's settings never
//! count, and a file that a container can write stops the launch, so no session can redirect a key.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::managed;
use crate::claude::switches::{self, Cloud, stays_on_host};
use crate::claude_names::{self, API_KEY, AUTH_TOKEN, BASE_URL, CUSTOM_HEADERS, OAUTH_TOKEN};
use crate::error::{Context, Error, Result};
use crate::home::commands::HostCommands;
use crate::home::{Exposure, Setup};
use crate::host::Host;
use crate::{files, json};

pub(super) const HELPER: &str = "apiKeyHelper";
pub(super) const AWS_EXPORT: &str = "awsCredentialExport";
/// Of a file that a container can write.
const MAX_EXPOSED_BYTES: u64 = 64 << 20;
/// How the host reaches a gateway.
const ROUTE: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "NODE_EXTRA_CA_CERTS"];

/// Has no `Debug`: it holds credentials.
#[derive(Clone)]
pub struct HostSettings {
    /// With the variables of all the files.
    pub host: Host,
    pub managed: Layer,
    /// The user's files, with the managed settings over them.
    pub all: Layer,
    pub(super) commands: HostCommands,
}

/// The contents of one settings file, or of several.
#[derive(Clone, Default)]
pub struct Layer(pub(super) Map<String, Value>);

impl HostSettings {
    /// `writable` is what the session mounts to write. It runs none of the user's commands.
    pub fn read(setup: &Setup, writable: &[PathBuf]) -> Result<Self> {
        let managed = Self::managed_only(setup, writable)?;
        if setup.host.api_is_given {
            return Ok(managed);
        }
        let mut endpoint_names = switches::all();
        endpoint_names.push(BASE_URL.into());
        let mut names = endpoint_names.clone();
        names.extend([API_KEY, AUTH_TOKEN, OAUTH_TOKEN, CUSTOM_HEADERS, HELPER].map(String::from));
        if Cloud::chosen(&managed.host).is_some() {
            names.extend(["env", AWS_EXPORT].map(String::from));
        }
        let (host, exposure) = (&setup.host, Exposure::new(&setup.host, writable));
        // This file is large, and its MCP servers often have keys of their own.
        let mut all = users_file(&claude_names::host_config(host), &endpoint_names, &exposure)?;
        all.retain(|name, _| name == "env");
        let file = claude_names::host_folder(host).join("settings.json");
        managed::merge(&mut all, users_file(&file, &names, &exposure)?);
        managed::merge(&mut all, managed.managed.0.clone());
        Ok(Self::new(setup, writable, managed.managed, Layer(all)))
    }

    pub fn managed_only(setup: &Setup, writable: &[PathBuf]) -> Result<Self> {
        let managed = Layer(managed::read(&setup.host, &Exposure::new(&setup.host, writable))?);
        Ok(Self::new(setup, writable, managed.clone(), managed))
    }

    /// A profile that passes a key or a cloud inside itself takes nothing from the user's files.
    pub fn for_profile(setup: &Setup, writable: &[PathBuf]) -> Result<Self> {
        if switches::is_passed_inside(setup) || has_own_key(setup) {
            return Self::managed_only(setup, writable);
        }
        Self::read(setup, writable)
    }

    /// An endpoint that has a credential or a cloud beside it is not meant for a login.
    pub fn for_login(setup: &Setup, writable: &[PathBuf]) -> Result<Self> {
        let settings = Self::for_profile(setup, writable)?;
        let has_key = [API_KEY, AUTH_TOKEN].iter().any(|name| settings.host.var(name).is_some());
        if settings.all.signs_in() || (has_key && settings.all.sets(BASE_URL)) {
            return Self::managed_only(setup, writable);
        }
        Ok(settings)
    }

    fn new(setup: &Setup, writable: &[PathBuf], managed: Layer, all: Layer) -> Self {
        let mut host = setup.host.clone();
        host.variables.extend(all.variables());
        // The commands get these variables, but none of them may move clause's own folder.
        let mut commands = HostCommands::new(&setup.host, writable);
        commands.exposure.host = host.clone();
        Self { commands, host, managed, all }
    }

    /// Adds the settings' variables that choose the API, lead to it or shape its requests.
    pub fn lay_over(&self, host: &mut Host) {
        for (name, value) in self.all.variables() {
            if ROUTE.contains(&name.to_uppercase().as_str()) {
                host.variables.retain(|other, _| !other.eq_ignore_ascii_case(&name));
                host.variables.insert(name, value);
            } else if stays_on_host(&name) || claude_names::shapes_requests(&name) {
                host.variables.insert(name, value);
            }
        }
    }
}

impl Layer {
    pub(super) fn variables(&self) -> BTreeMap<String, String> {
        let variables = self.0.get("env").and_then(Value::as_object).into_iter().flatten();
        let text = |value: &Value| match value {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            other => other.to_string(),
        };
        variables.map(|(name, value)| (name.clone(), text(value))).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn sets(&self, variable: &str) -> bool {
        self.variables().get(variable).is_some_and(|value| !value.trim().is_empty())
    }

    /// Whether it brings a key, a helper or a cloud.
    pub fn signs_in(&self) -> bool {
        let host = Host { variables: self.variables(), ..Host::default() };
        self.sets(API_KEY)
            || self.sets(AUTH_TOKEN)
            || self.command(HELPER).is_some()
            || switches::first_on(&host).is_some()
    }

    /// Whether it sets anything about the API, other than a switch that is off.
    fn has_a_say(&self) -> bool {
        let switches = switches::all();
        let counts = |name: &String| stays_on_host(name) && !switches.contains(name);
        self.signs_in()
            || self.command(AWS_EXPORT).is_some()
            || self.variables().iter().any(|(name, value)| !value.trim().is_empty() && counts(name))
    }

    /// A command in the settings. One that needs no shell gets none, so its program is checked.
    pub(super) fn command(&self, setting: &str) -> Option<Vec<String>> {
        let line = self.0.get(setting)?.as_str()?.trim();
        let is_plain = |c: char| c.is_alphanumeric() || " _-./~:@".contains(c);
        let words = match line.chars().all(is_plain) {
            true => line.split_whitespace().collect(),
            false => vec!["/bin/sh", "-c", line],
        };
        (!line.is_empty()).then(|| words.into_iter().map(String::from).collect())
    }
}

/// Whether the profile sets a credential inside itself.
pub fn has_own_key(setup: &Setup) -> bool {
    let mut names = setup.settings.container.env.keys();
    names.any(|name| [API_KEY, AUTH_TOKEN, OAUTH_TOKEN].contains(&name.0.as_str()))
}

/// A file with none of these names has no say in the API, so it may lie anywhere.
fn users_file(file: &Path, names: &[String], exposure: &Exposure) -> Result<Map<String, Value>> {
    if !file.is_file() {
        return Ok(Map::new());
    }
    let trusted = exposure.check(file).context("your Claude's settings cannot choose the API");
    if trusted.is_err() && fs_err::metadata(file)?.len() > MAX_EXPOSED_BYTES {
        return trusted.map(|()| Map::new());
    }
    let text = files::read_text(file)?.unwrap_or_default();
    if !names.iter().any(|name| text.contains(&format!("\"{name}\""))) {
        return Ok(Map::new());
    }
    match json::parse_parts(text.as_bytes(), &[&["env"], &[HELPER], &[AWS_EXPORT]]) {
        Ok(Value::Object(settings)) => match (trusted, Layer(settings)) {
            (Ok(()), layer) => Ok(layer.0),
            (Err(error), layer) if layer.has_a_say() => Err(error),
            (Err(_), _) => Ok(Map::new()),
        },
        _ => {
            Err(Error::new(format!("{} may choose the API, but is not valid JSON", file.display()))
                .hint("correct it; `claude doctor` on the host shows where"))
        }
    }
}
