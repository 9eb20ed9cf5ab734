//! The settings that take one of a few words.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Auth {
    Auto,
    Login,
    Env,
    Host,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum NetworkMode {
    Open,
    Audit,
    Allowlist,
    Ask,
}

impl NetworkMode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Audit => "audit",
            Self::Allowlist => "allowlist",
            Self::Ask => "ask",
        }
    }

    /// For the launch line.
    pub fn describe(self) -> String {
        let meaning = match self {
            Self::Open => "your own network too",
            Self::Audit => "public hosts only",
            Self::Allowlist => "allowed hosts only",
            Self::Ask => "asks about each host",
        };
        format!("network {} ({meaning})", self.name())
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum WorkspacePath {
    #[serde(rename = "/workspace")]
    Fixed,
    #[serde(rename = "host")]
    Host,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum History {
    Project,
    Shared,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Selinux {
    /// Labels the mounts where it can, and else turns confinement off.
    Auto,
    Label,
    Off,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HomeFolder {
    Fresh,
    Project,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TimeZone {
    Image,
    Host,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GitIdentity {
    Profile,
    Host,
}

/// A closed list, so that no spelling reaches the host's credentials or history.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Share {
    #[serde(rename = "CLAUDE.md")]
    Memory,
    Skills,
    Agents,
    Commands,
    Rules,
    OutputStyles,
}

impl Share {
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Memory => "CLAUDE.md",
            Self::Skills => "skills",
            Self::Agents => "agents",
            Self::Commands => "commands",
            Self::Rules => "rules",
            Self::OutputStyles => "output-styles",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum OutputFormat {
    Text,
    Json,
    StreamJson,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, clap::ValueEnum)]
#[serde(rename_all = "camelCase")]
#[value(rename_all = "camelCase")]
pub enum PermissionMode {
    Default,
    Manual,
    AcceptEdits,
    Auto,
    Plan,
    DontAsk,
    BypassPermissions,
}

/// A choice as it is spelt in a settings file and on a command line.
pub fn spelling(choice: &impl clap::ValueEnum) -> String {
    choice.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}
