//! Where gh, glab and npm keep their tokens, and which hosts those are for.

use toml::{Table, Value};

use crate::error::{Context, Error, Result};
use crate::home::Setup;
use crate::home::commands::HostCommands;
use crate::home::settings::secrets::{NpmRegistry, Origin, SecretSource};

const GITHUB: &str = "github.com";
const GITLAB: &str = "gitlab.com";

#[derive(Clone, Copy, PartialEq)]
pub enum Preset {
    GitHub,
    GitLab,
    Npm,
}

impl Preset {
    pub fn named(word: &str) -> Option<Self> {
        match word {
            "github" => Some(Self::GitHub),
            "gitlab" => Some(Self::GitLab),
            "npm" => Some(Self::Npm),
            _ => None,
        }
    }

    pub fn is_code_host(self) -> bool {
        self != Self::Npm
    }

    /// Whether this entry of the settings is of its kind.
    pub fn made(self, name: &str, entry: &Value) -> bool {
        match self {
            Self::GitHub => matches!(name, "GH_TOKEN" | "GH_ENTERPRISE_TOKEN"),
            Self::GitLab => name == "GITLAB_TOKEN",
            Self::Npm => entry.get("npm_registry").is_some(),
        }
    }

    /// Each secret's name and table. One for a code host has no source if none was found.
    pub async fn find(
        self,
        hosts: &[Origin],
        setup: &Setup,
        commands: &HostCommands,
    ) -> Result<Vec<(String, Table)>> {
        let host = match hosts {
            _ if self == Self::Npm => return npm(hosts, setup, commands).await,
            [] => if self == Self::GitHub { GITHUB } else { GITLAB }.to_owned(),
            [one] => one.to_string(),
            _ => return Err(Error::new("this takes one --host, which is your own server's")),
        };
        let gh = ["gh", "auth", "token", "--hostname", &host].to_vec();
        let (variables, command) = match self {
            Self::GitHub if host == GITHUB || host.ends_with(".ghe.com") => {
                (["GH_TOKEN", "GITHUB_TOKEN"], gh)
            }
            Self::GitHub => (["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"], gh),
            _ => (
                ["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN"],
                ["glab", "config", "get", "token", "--host", &host].to_vec(),
            ),
        };
        let mut entry = Table::new();
        // Both programs take their variable first, too.
        if let Some(variable) = variables.into_iter().find(|name| setup.host.var(name).is_some()) {
            entry.insert("env".into(), variable.into());
        } else if setup.host.which(command[0]).is_some() {
            entry.insert("command".into(), command.into());
        }
        let api = (variables[0] == "GH_TOKEN").then(|| format!("api.{host}"));
        entry.insert("hosts".into(), Vec::from_iter([host.clone()].into_iter().chain(api)).into());
        if self == Self::GitLab {
            entry.insert("header".into(), vec!["Authorization", "PRIVATE-TOKEN"].into());
        }
        Ok(vec![(variables[0].into(), entry)])
    }

    pub fn check_source(self, entry: &Table) -> Result<()> {
        if !self.is_code_host() || entry.contains_key("env") || entry.contains_key("command") {
            return Ok(());
        }
        let program = if self == Self::GitHub { "gh" } else { "glab" };
        Err(Error::new(format!(
            "found no token: {program} is not installed, and its variable is not set"
        ))
        .hint(format!("install it and run `{program} auth login`, or pass --env or --command")))
    }
}

/// One for npm's registry, and one for each scope's, where the user's `.npmrc` has a token.
async fn npm(
    hosts: &[Origin],
    setup: &Setup,
    commands: &HostCommands,
) -> Result<Vec<(String, Table)>> {
    let listed = commands.output(&["npm", "config", "list", "--json"].map(Into::into), b"").await?;
    let listed: serde_json::Map<_, _> =
        serde_json::from_slice(&listed).context("cannot read npm's settings")?;
    let mut found = Vec::new();
    for (key, url) in &listed {
        let scope = key.strip_suffix(":registry");
        let url = url.as_str().filter(|_| scope.is_some() || key == "registry");
        let Some(Ok(registry)) = url.map(|url| NpmRegistry::new(url, scope.map(Into::into))) else {
            continue;
        };
        let Some(origin) = registry.origin().filter(|at| hosts.is_empty() || hosts.contains(at))
        else {
            continue;
        };
        if SecretSource::Npmrc(registry.clone()).fetch(&setup.host, commands).await.is_err() {
            continue;
        }
        let mut entry = Table::new();
        entry.insert("hosts".into(), vec![origin.to_string()].into());
        entry.insert("npm_registry".into(), registry.url.into());
        entry.extend(scope.map(|scope| ("npm_scope".into(), scope.into())));
        let suffix = scope.unwrap_or_default().to_uppercase().replace(['@', '-', '.'], "_");
        found.push((format!("NPM_TOKEN{suffix}"), entry));
    }
    if found.is_empty() {
        return Err(Error::new("your .npmrc has no token for an HTTPS registry that npm uses")
            .hint("run `npm login`, with --scope and --registry for a private one"));
    }
    Ok(found)
}
