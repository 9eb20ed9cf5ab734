//! Every setting, declared once: its meaning, type, shape, default as TOML, and variable.
//!
//! The shape says how layers merge; see [`super::Shape`].
//! Validation, `clause config` and the reference page all come from this. A setting that changes
//! what a session gets must also be granted in `plan/grants.rs`, which the compiler asks for.

use std::collections::{BTreeMap, BTreeSet};
use std::num::{NonZeroU16, NonZeroU32, NonZeroUsize};
use std::sync::LazyLock;

use serde::Deserialize;

use super::Rules;
use super::ask::{Adapter, FixedPath, ModelName, Sandbox};
use super::choices::{
    Auth, Effort, GitIdentity, History, HomeFolder, NetworkMode, OutputFormat, PermissionMode,
    Selinux, Share, TimeZone, WorkspacePath,
};
use super::key::SettingKey;
use super::key::Shape::{AddedList, List, Literal, Table, Text};
use super::secrets::Secrets;
use super::session::{OnHangup, PanelKey};
use super::values::{self, Memory, MountSpec, Ports, Private, Span, VariableName};

pub static KEYS: LazyLock<Vec<SettingKey>> = LazyLock::new(Settings::keys);

/// Makes a struct, and the list of its keys. A field with no `=` is another such table.
macro_rules! table {
    ($(#[$about:meta])* pub struct $table:ident in $prefix:literal { $(
        $(#[doc = $meaning:literal])* $(#[serde $serde:tt])? $field:ident: $kind:ty $(= $key:expr)?,
    )* }) => {
        $(#[$about])*
        #[derive(Clone, Deserialize)]
        pub struct $table {
            $($(#[doc = $meaning])* $(#[serde $serde])? pub $field: $kind,)*
        }

        impl $table {
            fn keys() -> Vec<SettingKey> {
                [$(table!(@keys $kind, concat!($prefix, stringify!($field)), concat!($($meaning),*) $(, $key)?)),*].concat()
            }
        }
    };
    (@keys $kind:ty, $name:expr, $meaning:expr) => { <$kind>::keys() };
    (@keys $kind:ty, $name:expr, $meaning:expr, $key:expr) => {
        vec![SettingKey { name: $name, meaning: $meaning.trim_start(), ..$key }]
    };
}

table! {
    pub struct Settings in "" {
        /// Where the credential comes from: `auto`, `login`, `env` or `host`
        auth: Auth = Text.default(r#""auto""#).or_variable("CLAUSE_AUTH"),
        /// How long an unused container waits for the next launch, such as `10m`
        standby: Span = Text.default(r#""0s""#).or_variable("CLAUSE_STANDBY"),
        session: SessionSettings,
        network: NetworkSettings,
        workspace: WorkspaceSettings,
        container: ContainerSettings,
        git: GitSettings,
        host: HostAccess,
        /// Tokens that the host adds to requests, each a table `[secrets.NAME]` as `clause secret
        /// add` writes it
        secrets: Secrets = Table.default("{}"),
        build: BuildSettings,
        claude: HeadlessSettings,
        ask: AskSettings,
    }
}

table! {
    pub struct SessionSettings in "session." {
        /// What closing the terminal does to its session: `end` or `detach`
        on_hangup: OnHangup = Text.default(r#""end""#),
        /// The key that opens the panel while Claude has the terminal, such as `ctrl-g`; empty for
        /// none
        panel_key: PanelKey = Text.default(r"'ctrl-\'"),
        /// Tell the desktop when a session that you are not looking at asks, is done or dies, and
        /// let `notify-send` inside reach it
        notify: bool = Literal.default("true"),
        /// A command on the host, as a list of words, that gets the same news as one JSON object on
        /// its input
        notify_command: Vec<String> = List.default("[]"),
    }
}

table! {
    pub struct NetworkSettings in "network." {
        /// `audit` for every public host, `allowlist`, `ask`, or `open` for your own network too
        mode: NetworkMode = Text.default(r#""audit""#).or_variable("CLAUSE_NETWORK"),
        /// The engine's network to join, such as a Compose project's. It makes `open` the default
        /// mode, and no other mode uses it
        name: Option<String> = Text.unset().or_variable("CLAUSE_NETWORK_NAME"),
        /// Hosts to allow: `example.com`, `*.example.com`, `example.com:8443`, `@github`
        allow: Vec<Rules> = AddedList.default("[]"),
        /// Hosts to refuse, whatever allows them
        deny: Vec<Rules> = AddedList.default("[]"),
    }
}

table! {
    pub struct WorkspaceSettings in "workspace." {
        /// Where the workspace appears inside: `host` for the same path as outside, or `/workspace`
        path: WorkspacePath = Text.default(r#""host""#),
        /// From a subfolder of a git repository, mount the whole repository and start in the
        /// subfolder
        repository: bool = Literal.default("false"),
        /// `project` for one Claude history a workspace, `shared` for one a profile
        history: History = Text.default(r#""project""#),
        /// Record the workspace before and after each session
        checkpoint: bool = Literal.default("true"),
        /// gitignore patterns for what the container sees as empty
        hide: Vec<String> = AddedList.default("[]"),
        /// Folders that have a lasting copy of their own inside, such as `node_modules`; `@builds`
        /// for all that host and container cannot share
        private: Private = List.default(r#"["@builds"]"#),
    }
}

table! {
    pub struct ContainerSettings in "container." {
        /// An image to run in, instead of the profile's
        image: Option<String> = Text.unset(),
        /// Run in the project's dev container, if it has one
        devcontainer: bool = Literal.default("false"),
        /// `project` for a home folder that lasts, for each project and profile, or `fresh` for a
        /// new one in each session
        home: HomeFolder = Text.default(r#""project""#),
        /// The time zone where `TZ` is unset: `host`, or `image`, which is usually UTC
        timezone: TimeZone = Text.default(r#""host""#),
        /// Variables to set inside. The default one keeps your claude.ai connectors off
        env: BTreeMap<VariableName, String> =
            Table.default(r#"{ ENABLE_CLAUDEAI_MCP_SERVERS = "false" }"#),
        /// Host variables to pass inside
        pass_env: Vec<VariableName> = List.default("[]"),
        /// More mounts, each `SOURCE:TARGET` or `SOURCE:TARGET:ro`
        mounts: Vec<MountSpec> = List.default("[]"),
        /// A shell command to run inside before Claude starts
        on_create: String = Text.default(r#""""#),
        /// Give the session a Docker engine of its own, for Compose, Testcontainers and builds. The
        /// limits below apply to it once more
        docker: bool = Literal.default("false"),
        /// Memory limit, such as `8g`
        memory: Option<Memory> = Text.unset(),
        /// Processor limit, in cores
        #[serde(default, deserialize_with = "values::positive")]
        cpus: Option<f64> = Literal.unset(),
        /// The size of `/dev/shm`, which browsers need
        shm: Memory = Text.default(r#""1g""#),
        /// Limit on processes and threads. The default applies where the engine can enforce it
        pids: NonZeroU32 = Literal.default("8192"),
        /// An OCI runtime that the engine knows, such as gVisor's `runsc`
        runtime: Option<String> = Text.unset(),
        /// `label` relabels every mount or stops, `off` relabels none and drops SELinux's
        /// confinement, and `auto` labels where it can
        selinux: Selinux = Text.default(r#""auto""#),
    }
}

table! {
    pub struct GitSettings in "git." {
        /// `host` for the name, address and preferences that your own git has in this folder,
        /// `profile` for only the profile's `.gitconfig`
        identity: GitIdentity = Text.default(r#""host""#),
        /// Sign commits and tags on the host, with the key that your own git names
        sign: bool = Literal.default("false"),
    }
}

table! {
    pub struct HostAccess in "host." {
        /// Container ports to reach at the host's loopback: `3000`, `"8080:3000"` (host first),
        /// `"auto"`
        ports: Ports = List.default("[]"),
        /// Ports on the host's loopback to reach from inside
        services: Vec<NonZeroU16> = List.default("[]"),
        /// Read-only parts of the host's Claude folder: `CLAUDE.md`, `skills`, `agents`,
        /// `commands`, `rules`, `output-styles`
        share: Vec<Share> = List.default("[]"),
        /// Forward the host's SSH agent
        ssh_agent: bool = Literal.default("false"),
        /// Give Claude the clipboard's image just after the paste key, and an image file whose path
        /// you paste
        clipboard: bool = Literal.default("true"),
        /// Connect Claude to the editor that has the workspace open
        editor: bool = Literal.default("true"),
    }
}

table! {
    pub struct BuildSettings in "build." {
        /// Build arguments, such as `BASE_IMAGE` and `CLAUDE_CODE_VERSION`
        args: BTreeMap<VariableName, String> = Table.default("{}"),
        /// The engine's network for builds, such as `host`
        network: Option<String> = Text.unset(),
        /// PEM files of certificates to trust when building and running, beside
        /// `NODE_EXTRA_CA_CERTS`
        ca_certs: Vec<String> = AddedList.default("[]"),
    }
}

table! {
    /// Defaults for the headless commands.
    pub struct HeadlessSettings in "claude." {
        /// The model for headless commands
        model: Option<String> = Text.unset().or_variable("CLAUDE_AGENT_MODEL"),
        /// The model to use when the first is overloaded
        fallback_model: Option<String> = Text.unset().or_variable("CLAUDE_AGENT_FALLBACK_MODEL"),
        /// `low`, `medium`, `high`, `xhigh` or `max`
        effort: Option<Effort> = Text.unset().or_variable("CLAUDE_AGENT_EFFORT"),
        /// `text`, `json` or `stream-json`
        output: OutputFormat = Text.default(r#""text""#).or_variable("CLAUDE_AGENT_OUTPUT"),
        /// The only tools that exist, separated by commas
        tools: Option<String> = Text.unset().or_variable("CLAUDE_AGENT_TOOLS"),
        /// Tools to remove, separated by commas
        disallowed_tools: Option<String> =
            Text.unset().or_variable("CLAUDE_AGENT_DISALLOWED_TOOLS"),
        /// Let every tool run without permission
        skip_permissions: bool =
            Literal.default("true").or_variable("CLAUDE_AGENT_SKIP_PERMISSIONS"),
        /// Claude's permission mode, used instead of skipping
        permission_mode: Option<PermissionMode> =
            Text.unset().or_variable("CLAUDE_AGENT_PERMISSION_MODE"),
        /// The most turns for one command
        max_turns: Option<NonZeroU32> = Literal.unset().or_variable("CLAUDE_AGENT_MAX_TURNS"),
        /// The most dollars for one command
        #[serde(default, deserialize_with = "values::positive")]
        max_budget_usd: Option<f64> = Literal.unset().or_variable("CLAUDE_AGENT_MAX_BUDGET_USD"),
        /// The most time for one command, as seconds or such as `10m`; 0 is no limit
        timeout: Span = Text.default(r#""0s""#).or_variable("CLAUDE_AGENT_TIMEOUT"),
        /// The workspace, instead of the current folder
        workdir: Option<String> = Text.unset().or_variable("CLAUDE_AGENT_WORKDIR"),
        /// MCP servers, as a host path or inline JSON
        mcp_config: Option<String> = Text.unset().or_variable("CLAUDE_AGENT_MCP_CONFIG"),
        /// Show each tool call on stderr
        verbose: bool = Literal.default("false").or_variable("CLAUDE_AGENT_VERBOSE"),
        /// How often `cowork` tries again after its first attempt
        cowork_retries: u32 = Literal.default("3").or_variable("CLAUDE_AGENT_COWORK_RETRIES"),
    }
}

table! {
    pub struct AskSettings in "ask." {
        /// The tier for `clause ask`: `flags`, `os` or `container`
        sandbox: Sandbox = Text.default(r#""container""#),
        /// The CLI that it calls: `claude`, `codex`, `gemini` or `opencode`
        adapter: Adapter = Text.default(r#""claude""#),
        /// The model for that adapter, instead of the first in its catalog
        model: Option<ModelName> = Text.unset(),
        /// Models to accept beside those in the catalog
        models: Vec<ModelName> = AddedList.default("[]"),
        /// Each adapter's program on this machine, for the `flags` and `os` tiers
        binaries: BTreeMap<Adapter, FixedPath> = Table.default("{}"),
        /// The most time for one call; 0 is no limit
        timeout: Span = Text.default(r#""90s""#),
        /// The longest answer, in bytes
        max_bytes: NonZeroUsize = Literal.default("4194304"),
        /// Refuse prompts that hold well-known injection phrases
        injection_gate: bool = Literal.default("true"),
        /// A file that gets one line of JSON for each call
        audit: Option<FixedPath> = Text.unset(),
    }
}

impl HostAccess {
    pub fn service_ports(&self) -> BTreeSet<u16> {
        self.services.iter().map(|port| port.get()).collect()
    }
}

impl NetworkSettings {
    /// Whether the container's loopback is also the host's, or another container's.
    pub fn is_shared(&self) -> bool {
        let is_shared = |name: &str| name == "host" || name.contains(':');
        self.mode == NetworkMode::Open && self.name.as_deref().is_some_and(is_shared)
    }
}
