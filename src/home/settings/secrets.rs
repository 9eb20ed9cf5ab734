//! `[secrets.NAME]`: where a value comes from, and where it may go.

use std::collections::BTreeMap;

use hyper::Uri;
use hyper::header::HeaderName;
use serde::{Deserialize, Serialize};

use super::rule::github_storage;
use super::{HostName, HostPattern, Rule, VariableName};
use crate::claude_names::{API_KEY, AUTH_TOKEN, OAUTH_TOKEN};

const HTTPS: u16 = 443;
const MAX_HOSTS: usize = 64;
/// Claude's own credentials have their own route, and a subscription's is never brokered.
const CLAUDES: [&str; 3] = [API_KEY, AUTH_TOKEN, OAUTH_TOKEN];
/// They route or frame a request.
const NO_CREDENTIAL: [&str; 4] = ["host", "connection", "content-length", "transfer-encoding"];
const METHODS: [&str; 7] = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"];
/// As the only entry of `methods`, it lifts that limit.
pub const ANY_METHOD: &str = "*";
/// What installing needs. It holds for every secret of an npm registry's that names no `methods`.
pub const NPM_METHODS: [&str; 2] = ["GET", "HEAD"];

#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "BTreeMap<VariableName, toml::Value>")]
pub struct Secrets(pub BTreeMap<String, Secret>);

/// Has no `Debug`: a command's arguments may hold a value.
#[derive(Clone)]
pub struct Secret {
    pub source: SecretSource,
    pub scope: SecretScope,
    /// Sets git up inside, to send this name with the placeholder as its password.
    pub git_user: Option<String>,
    pub npm: Option<NpmRegistry>,
}

#[derive(Clone)]
pub enum SecretSource {
    Variable(String),
    Command(Vec<String>),
    /// The login for this registry in the user's own `.npmrc`.
    Npmrc(NpmRegistry),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SecretScope {
    pub hosts: Vec<Origin>,
    /// In lower case.
    pub headers: Vec<String>,
    pub limits: GitLimits,
    /// In upper case. `None` is no limit.
    pub methods: Option<Vec<String>>,
    /// The path of its npm registry, below which an audit passes whatever the methods are.
    pub npm_path: Option<String>,
}

/// `None` is no limit, and an empty list allows nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GitLimits {
    pub repositories: Option<Vec<String>>,
    pub push: Option<Vec<String>>,
}

#[derive(Clone)]
pub struct NpmRegistry {
    /// Ends in a slash.
    pub url: String,
    pub scope: Option<String>,
    /// npm is told to use it, for the scope or else for all. Otherwise a project's `.npmrc` says so.
    pub is_chosen: bool,
}

/// One host and port that speaks HTTPS.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Origin {
    pub host: HostName,
    pub port: u16,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    env: Option<VariableName>,
    command: Option<Vec<String>>,
    hosts: Vec<Origin>,
    header: Option<Headers>,
    methods: Option<Vec<String>>,
    repositories: Option<Vec<String>>,
    push: Option<Vec<String>>,
    git_user: Option<String>,
    npm_registry: Option<String>,
    npm_scope: Option<String>,
    npm_login_only: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "header must be a header's name, or a list of them")]
enum Headers {
    One(String),
    Several(Vec<String>),
}

impl TryFrom<BTreeMap<VariableName, toml::Value>> for Secrets {
    type Error = String;

    fn try_from(tables: BTreeMap<VariableName, toml::Value>) -> Result<Self, String> {
        let read = |(VariableName(name), table)| match Secret::read(&name, table) {
            Ok(secret) => Ok((name, secret)),
            Err(cause) => Err(format!("{name}: {cause}")),
        };
        tables.into_iter().map(read).collect::<Result<_, _>>().map(Self)
    }
}

impl Secrets {
    /// Whether a variable of the host's by this name would hold one of the values.
    pub fn owns_variable(&self, name: &str) -> bool {
        let reads_it =
            |secret: &Secret| matches!(&secret.source, SecretSource::Variable(own) if own == name);
        self.0.contains_key(name) || self.0.values().any(reads_it)
    }
}

impl Secret {
    fn read(name: &str, table: toml::Value) -> Result<Self, String> {
        // The library's own messages would quote the text, which may be the value.
        if !table.is_table() {
            return Err("it must be a table, as `clause secret add` writes it".into());
        }
        if table.get("command").is_some_and(|command| !command.is_array()) {
            return Err(r#"command must be a list of words, like ["gh", "auth", "token"]"#.into());
        }
        let written: Written =
            table.try_into().map_err(|cause: toml::de::Error| cause.message().to_owned())?;
        let variable = written.env.map(|name| name.0);
        if CLAUDES.contains(&name) || variable.as_deref() == Some(OAUTH_TOKEN) {
            return Err("Claude's own credential is chosen by `auth`, and is no secret here".into());
        }
        if !(1..=MAX_HOSTS).contains(&written.hosts.len()) {
            return Err(format!("hosts must name from 1 to {MAX_HOSTS} hosts"));
        }
        let npm = written.npm_registry.map(|url| NpmRegistry::new(&url, written.npm_scope));
        let is_chosen = written.npm_login_only != Some(true);
        let npm = npm.transpose()?.map(|npm| NpmRegistry { is_chosen, ..npm });
        if npm
            .as_ref()
            .is_some_and(|npm| npm.origin().is_none_or(|at| !written.hosts.contains(&at)))
        {
            return Err("hosts must name the host of npm_registry".into());
        }
        let source = match (variable, written.command, &npm) {
            (Some(variable), None, _) => SecretSource::Variable(variable),
            (None, Some(argv), _) if !argv.is_empty() => SecretSource::Command(argv),
            (None, None, Some(npm)) => SecretSource::Npmrc(npm.clone()),
            _ => return Err("give either env or command, to say where the value is".into()),
        };
        let limits = GitLimits::new(written.repositories, written.push)?;
        let usual_user = match name {
            "GITLAB_TOKEN" => Some("oauth2"),
            "GH_TOKEN" | "GITHUB_TOKEN" | "GH_ENTERPRISE_TOKEN" => Some("x-access-token"),
            _ => limits.any().then_some("x-access-token"),
        };
        let git_user = written.git_user.or(usual_user.map(Into::into));
        if git_user.as_ref().is_some_and(|user| user.contains(|c: char| c == ':' || c.is_control()))
        {
            return Err("git_user can hold no colon and no control character".into());
        }
        let scope = SecretScope {
            hosts: written.hosts,
            headers: headers(written.header)?,
            limits,
            methods: methods(written.methods, npm.is_some())?,
            npm_path: npm.as_ref().map(NpmRegistry::path),
        };
        Ok(Self { source, scope, git_user: git_user.filter(|user| !user.is_empty()), npm })
    }
}

fn headers(written: Option<Headers>) -> Result<Vec<String>, String> {
    let names = match written {
        None => vec!["authorization".into()],
        Some(Headers::One(name)) => vec![name],
        Some(Headers::Several(names)) => names,
    };
    let read = |name: &String| {
        let parsed = HeaderName::try_from(name).ok();
        (parsed.map(|name| name.to_string()).filter(|name| !NO_CREDENTIAL.contains(&name.as_str())))
            .ok_or_else(|| format!("{name:?} is not the name of a header for a credential"))
    };
    names.iter().map(read).collect()
}

fn methods(written: Option<Vec<String>>, is_for_npm: bool) -> Result<Option<Vec<String>>, String> {
    let names = match written {
        Some(names) if names == [ANY_METHOD] => return Ok(None),
        Some(names) => names,
        None if is_for_npm => NPM_METHODS.map(String::from).into(),
        None => return Ok(None),
    };
    let names: Vec<_> = names.iter().map(|name| name.to_ascii_uppercase()).collect();
    if !names.iter().all(|name| METHODS.contains(&name.as_str())) {
        return Err(format!(r#"methods must list some of {}, or be ["*"]"#, METHODS.join(", ")));
    }
    Ok(Some(names))
}

impl SecretScope {
    pub fn is_limited(&self) -> bool {
        self.methods.is_some() || self.limits.any()
    }

    /// Empty if there are none.
    pub fn describe_limits(&self) -> String {
        let mut parts = Vec::new();
        for (key, items) in [
            ("repositories", &self.limits.repositories),
            ("push", &self.limits.push),
            ("methods", &self.methods),
        ] {
            match items {
                None => {}
                Some(items) if items.is_empty() => parts.push(format!("{key} none")),
                Some(items) => parts.push(format!("{key} {}", items.join(", "))),
            }
        }
        let audits = self.methods.is_some() && self.npm_path.is_some();
        parts.join("; ") + if audits { " and npm's audit" } else { "" }
    }

    /// The rules for the hosts to which its own send a client for files. They never get the value.
    pub fn storage(&self) -> Vec<Rule> {
        if self.hosts.iter().any(|origin| origin.to_string() == "github.com") {
            return github_storage().collect();
        }
        Vec::new()
    }

    pub fn describe_hosts(&self) -> String {
        self.hosts.iter().map(Origin::to_string).collect::<Vec<_>>().join(", ")
    }
}

impl GitLimits {
    fn new(repositories: Option<Vec<String>>, push: Option<Vec<String>>) -> Result<Self, String> {
        if let Some(name) = repositories.iter().flatten().find(|name| !is_repository(name)) {
            return Err(format!("{name:?} is not a repository like me/app or me/*"));
        }
        let is_odd = |pattern: &&String| {
            pattern.is_empty()
                || pattern.contains(|c: char| c.is_control() || " ~^:?[\\".contains(c))
        };
        if let Some(pattern) = push.iter().flatten().find(is_odd) {
            return Err(format!("{pattern:?} is not a pattern like claude/* or refs/tags/v*"));
        }
        Ok(Self { repositories, push })
    }

    pub fn any(&self) -> bool {
        self.repositories.is_some() || self.push.is_some()
    }
}

/// A path on a code host, with `*` for any part of one name.
pub fn is_repository(path: &str) -> bool {
    let is_name = |name: &str| {
        name.chars().any(|c| c != '.')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.~*".contains(c))
    };
    path.len() <= 255 && path.split('/').all(is_name)
}

impl NpmRegistry {
    pub fn new(url: &str, scope: Option<String>) -> Result<Self, String> {
        let is_name =
            |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        if scope.as_ref().is_some_and(|scope| !scope.strip_prefix('@').is_some_and(is_name)) {
            return Err("npm_scope must be like @company".into());
        }
        let registry =
            Self { url: format!("{}/", url.trim_end_matches('/')), scope, is_chosen: true };
        let valid = registry.origin().is_some() && !url.contains(['?', '#', ';', '$']);
        valid.then_some(registry).ok_or_else(|| "npm_registry must be an https URL".into())
    }

    pub fn origin(&self) -> Option<Origin> {
        if !self.url.starts_with("https://") {
            return None;
        }
        let uri: Uri = self.url.parse().ok()?;
        uri.authority()?.to_string().try_into().ok()
    }

    /// It begins and ends with a slash.
    fn path(&self) -> String {
        self.url.parse::<Uri>().map_or("/".into(), |uri| uri.path().into())
    }

    /// The key of its token in an `.npmrc`.
    pub fn token_key(&self) -> String {
        format!("{}:_authToken", self.url.trim_start_matches("https:"))
    }
}

impl Origin {
    /// The rule for this host and port alone.
    pub fn rule(&self) -> Rule {
        Rule { host: HostPattern::Exact(self.host.clone()), port: Some(self.port) }
    }
}

impl TryFrom<String> for Origin {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match Rule::parse(&text) {
            Some(Rule { host: HostPattern::Exact(host), port }) => {
                Ok(Self { host, port: port.unwrap_or(HTTPS) })
            }
            _ => Err(format!("{text:?} is not one host, like example.com or example.com:8443")),
        }
    }
}

impl From<Origin> for String {
    fn from(origin: Origin) -> Self {
        origin.to_string()
    }
}

/// As a URL has it.
impl std::fmt::Display for Origin {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.port {
            HTTPS => self.host.fmt(formatter),
            port => write!(formatter, "{}:{port}", self.host),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::home::settings::Layers;

    #[test]
    fn a_wrong_secret_is_explained_and_its_text_is_not_repeated() {
        for (keys, said) in [
            ("hosts = ['a.test']", "either env or command"),
            ("hosts = ['a.test']\nenv = 'A'\ncommand = ['a']", "either env or command"),
            ("hosts = ['a.test']\ncommand = 'echo made-up'", "a list of words"),
            ("hosts = ['a.test']\nvalue = 'made-up'", "unknown field `value`"),
            ("env = 'A'", "missing field `hosts`"),
            ("env = 'A'\nhosts = []", "from 1 to 64"),
            ("env = 'A'\nhosts = ['*.a.test']", "not one host"),
            ("env = 'A'\nhosts = ['https://a.test']", "not one host"),
            ("env = 'A'\nhosts = ['a.test']\nheader = 'Host'", "not the name of a header"),
            ("env = 'A'\nhosts = ['a.test']\nrepositories = ['a/../b']", "not a repository"),
            ("env = 'A'\nhosts = ['a.test']\npush = ['a b']", "not a pattern"),
            ("env = 'A'\nhosts = ['a.test']\nmethods = ['made-up']", "some of GET, HEAD"),
            ("env = 'A'\nhosts = ['a.test']\nmethods = ['GET', '*']", "some of GET, HEAD"),
            ("env = 'CLAUDE_CODE_OAUTH_TOKEN'\nhosts = ['a.test']", "chosen by `auth`"),
            ("hosts = ['a.test']\nnpm_registry = 'https://b.test'", "host of npm_registry"),
            ("hosts = ['a.test']\nnpm_registry = 'http://a.test'", "an https URL"),
        ] {
            let added = Layers::default().add_file(&format!("[secrets.T]\n{keys}"), "p".into());
            let message = added.unwrap_err().message;
            assert!(message.contains("p:1: secrets: T: ") && message.contains(said), "{message}");
            assert!(!message.contains("made-up"), "{message}");
        }
    }
}
