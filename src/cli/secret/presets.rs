//! Where gh, glab and npm keep their tokens, and which hosts those are for.

use toml::{Table, Value};

use crate::error::{Error, Result};
use crate::home::Setup;
use crate::home::commands::HostCommands;
use crate::home::settings::secrets::Origin;

const GITHUB: &str = "github.com";
const GITLAB: &str = "gitlab.com";
/// The token of glab's browser sign-in lasts two hours. glab renews it only as it calls the server.
const GLAB_TOKEN: &str = "[ \"$(glab config get is_oauth2 --host $0)\" != true ] \
    || glab auth status --hostname $0 >&2 && glab config get token --host $0";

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
            _ if self == Self::Npm => return super::npm::find(hosts, setup, commands).await,
            [] => if self == Self::GitHub { GITHUB } else { GITLAB }.to_owned(),
            [one] => one.to_string(),
            _ => return Err(Error::new("this takes one --host, which is your own server's")),
        };
        let variables = match self {
            Self::GitHub if host == GITHUB || host.ends_with(".ghe.com") => {
                ["GH_TOKEN", "GITHUB_TOKEN"]
            }
            Self::GitHub => ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"],
            _ => ["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN"],
        };
        let mut entry = Table::new();
        // Both programs take their variable first, too.
        if let Some(variable) = variables.into_iter().find(|name| setup.host.var(name).is_some()) {
            entry.insert("env".into(), variable.into());
        } else if self == Self::GitHub && setup.host.which("gh").is_some() {
            entry.insert("command".into(), vec!["gh", "auth", "token", "--hostname", &host].into());
        } else if self == Self::GitLab && setup.host.which("glab").is_some() {
            entry.insert("command".into(), vec!["sh", "-c", GLAB_TOKEN, &host].into());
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

/// Whether the entry takes glab's token as it is stored, and so never has it renewed.
pub fn reads_glabs_settings(entry: &Table) -> bool {
    let words = entry.get("command").and_then(Value::as_array).into_iter().flatten();
    words.filter_map(Value::as_str).take(4).eq(["glab", "config", "get", "token"])
}
