//! Settings: flags, then the environment, then the profile's file, then the shared one.

pub mod ask;
mod edit;
mod file;
pub mod keys;
mod layers;
mod rule;
pub mod secrets;
pub mod session;
mod values;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use edit::change_file;
pub use layers::{Layers, Overrides};
pub use rule::{HostName, HostPattern, Rule, Rules};
use serde::{Deserialize, Serialize};
pub use values::{Memory, MountSpec, PortSpec, Ports, Private, Span, VariableName};

/// Every key is listed, with its default and meaning, in [`keys::KEYS`].
#[derive(Clone, Deserialize)]
pub struct Settings {
    pub auth: Auth,
    pub standby: Span,
    pub session: session::SessionSettings,
    pub network: NetworkSettings,
    pub workspace: WorkspaceSettings,
    pub container: ContainerSettings,
    pub git: GitSettings,
    pub host: HostAccess,
    pub secrets: secrets::Secrets,
    pub build: BuildSettings,
    pub claude: HeadlessSettings,
    pub ask: ask::AskSettings,
}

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
}

#[derive(Clone, Deserialize)]
pub struct NetworkSettings {
    pub mode: NetworkMode,
    pub name: Option<String>,
    pub allow: Vec<Rules>,
    pub deny: Vec<Rules>,
}

impl NetworkSettings {
    /// Whether the container's loopback is also the host's, or another container's.
    pub fn is_shared(&self) -> bool {
        let is_shared = |name: &str| name == "host" || name.contains(':');
        self.mode == NetworkMode::Open && self.name.as_deref().is_some_and(is_shared)
    }
}

#[derive(Clone, Deserialize)]
pub struct WorkspaceSettings {
    pub path: WorkspacePath,
    pub repository: bool,
    pub history: History,
    pub checkpoint: bool,
    pub hide: Vec<String>,
    pub private: Private,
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

#[derive(Clone, Deserialize)]
pub struct ContainerSettings {
    pub image: Option<String>,
    pub devcontainer: bool,
    pub home: HomeFolder,
    pub timezone: TimeZone,
    pub shm: Memory,
    pub env: BTreeMap<VariableName, String>,
    pub pass_env: Vec<VariableName>,
    pub mounts: Vec<MountSpec>,
    pub on_create: String,
    pub memory: Option<Memory>,
    #[serde(default, deserialize_with = "values::positive")]
    pub cpus: Option<f64>,
    pub pids: Option<std::num::NonZeroU32>,
    pub runtime: Option<String>,
    pub selinux: Selinux,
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

#[derive(Clone, Deserialize)]
pub struct GitSettings {
    pub identity: GitIdentity,
    pub sign: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GitIdentity {
    Profile,
    Host,
}

#[derive(Clone, Deserialize)]
pub struct HostAccess {
    pub ports: Ports,
    pub services: Vec<std::num::NonZeroU16>,
    pub share: Vec<Share>,
    pub ssh_agent: bool,
    pub clipboard: bool,
    pub editor: bool,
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

#[derive(Clone, Deserialize)]
pub struct BuildSettings {
    pub args: BTreeMap<VariableName, String>,
    pub network: Option<String>,
    pub ca_certs: Vec<String>,
}

/// Defaults for the headless commands.
#[derive(Clone, Deserialize)]
pub struct HeadlessSettings {
    pub model: Option<String>,
    pub fallback_model: Option<String>,
    pub effort: Option<Effort>,
    pub output: OutputFormat,
    pub tools: Option<String>,
    pub disallowed_tools: Option<String>,
    pub skip_permissions: bool,
    pub permission_mode: Option<PermissionMode>,
    pub max_turns: Option<std::num::NonZeroU32>,
    #[serde(default, deserialize_with = "values::positive")]
    pub max_budget_usd: Option<f64>,
    pub timeout: Span,
    pub workdir: Option<String>,
    pub mcp_config: Option<String>,
    pub verbose: bool,
    pub cowork_retries: u32,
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
