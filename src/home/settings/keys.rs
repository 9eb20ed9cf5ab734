//! The table of keys. Validation, `clause config` and the reference page all read it.

use toml::Value;

use crate::error::{Error, Result};
use crate::text;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Text,
    /// A number or a boolean.
    Literal,
    /// A higher layer's list replaces a lower one's.
    List,
    /// Every layer's entries count, so that a profile cannot drop a shared rule by accident.
    AddedList,
    /// Names to values, merged by name.
    Table,
}

pub struct SettingKey {
    pub name: &'static str,
    pub shape: Shape,
    /// As TOML. Empty where the key is unset by default.
    pub default: &'static str,
    /// Empty where no variable sets the key.
    pub variable: &'static str,
    pub meaning: &'static str,
}

const fn key(
    name: &'static str,
    shape: Shape,
    default: &'static str,
    variable: &'static str,
    meaning: &'static str,
) -> SettingKey {
    SettingKey { name, shape, default, variable, meaning }
}

#[rustfmt::skip]
pub const KEYS: &[SettingKey] = {
    use Shape::*;
    &[
    key("auth", Text, r#""auto""#, "CLAUSE_AUTH", "Where the credential comes from: `auto`, `login`, `env` or `host`"),
    key("standby", Text, r#""0s""#, "CLAUSE_STANDBY", "How long an unused container waits for the next launch, such as `10m`"),
    key("session.on_hangup", Text, r#""end""#, "", "What closing the terminal does to its session: `end` or `detach`"),
    key("session.panel_key", Text, r"'ctrl-\'", "", "The key that opens the panel while Claude has the terminal, such as `ctrl-g`; empty for none"),
    key("network.mode", Text, r#""open""#, "CLAUSE_NETWORK", "`open`, `audit`, `allowlist` or `ask`"),
    key("network.name", Text, "", "CLAUSE_NETWORK_NAME", "The engine's network to join when the mode is `open`, such as a Compose project's"),
    key("network.allow", AddedList, "[]", "", "Hosts to allow: `example.com`, `*.example.com`, `example.com:8443`, `@github`"),
    key("network.deny", AddedList, "[]", "", "Hosts to refuse, whatever allows them"),
    key("workspace.path", Text, r#""host""#, "", "Where the workspace appears inside: `host` for the same path as outside, or `/workspace`"),
    key("workspace.repository", Literal, "false", "", "From a subfolder of a git repository, mount the whole repository and start in the subfolder"),
    key("workspace.history", Text, r#""project""#, "", "`project` for one Claude history a workspace, `shared` for one a profile"),
    key("workspace.checkpoint", Literal, "true", "", "Record the workspace before and after each session"),
    key("workspace.hide", AddedList, "[]", "", "gitignore patterns for what the container sees as empty"),
    key("workspace.private", List, r#"["@builds"]"#, "", "Folders that have a lasting copy of their own inside, such as `node_modules`; `@builds` for all that host and container cannot share"),
    key("container.image", Text, "", "", "An image to run in, instead of the profile's"),
    key("container.devcontainer", Literal, "false", "", "Run in the project's dev container, if it has one"),
    key("container.home", Text, r#""project""#, "", "`project` for a home folder that lasts, for each project and profile, or `fresh` for a new one in each session"),
    key("container.timezone", Text, r#""host""#, "", "The time zone where `TZ` is unset: `host`, or `image`, which is usually UTC"),
    key("container.env", Table, r#"{ ENABLE_CLAUDEAI_MCP_SERVERS = "false" }"#, "", "Variables to set inside. The default one keeps your claude.ai connectors off"),
    key("container.pass_env", List, "[]", "", "Host variables to pass inside"),
    key("container.mounts", List, "[]", "", "More mounts, each `SOURCE:TARGET` or `SOURCE:TARGET:ro`"),
    key("container.on_create", Text, r#""""#, "", "A shell command to run inside before Claude starts"),
    key("container.memory", Text, "", "", "Memory limit, such as `8g`"),
    key("container.cpus", Literal, "", "", "Processor limit, in cores"),
    key("container.shm", Text, r#""1g""#, "", "The size of `/dev/shm`, which browsers need"),
    key("container.pids", Literal, "", "", "Limit on processes and threads"),
    key("container.runtime", Text, "", "", "An OCI runtime that the engine knows, such as gVisor's `runsc`"),
    key("container.selinux", Text, r#""auto""#, "", "`label` relabels every mount or stops, `off` relabels none and drops SELinux's confinement, and `auto` labels where it can"),
    key("git.identity", Text, r#""host""#, "", "`host` for the name, address and preferences that your own git has in this folder, `profile` for only the profile's `.gitconfig`"),
    key("git.sign", Literal, "false", "", "Sign commits and tags on the host, with the key that your own git names"),
    key("host.ports", List, "[]", "", "Container ports to reach at the host's loopback: `3000`, `\"8080:3000\"` (host first), `\"auto\"`"),
    key("host.services", List, "[]", "", "Ports on the host's loopback to reach from inside"),
    key("host.share", List, "[]", "", "Read-only parts of the host's Claude folder: `CLAUDE.md`, `skills`, `agents`, `commands`, `rules`, `output-styles`"),
    key("host.ssh_agent", Literal, "false", "", "Forward the host's SSH agent"),
    key("host.clipboard", Literal, "true", "", "Give Claude the clipboard's image just after the paste key, and an image file whose path you paste"),
    key("host.editor", Literal, "true", "", "Connect Claude to the editor that has the workspace open"),
    key("secrets", Table, "{}", "", "Tokens that the host adds to requests, each a table `[secrets.NAME]` as `clause secret add` writes it"),
    key("build.args", Table, "{}", "", "Build arguments, such as `BASE_IMAGE` and `CLAUDE_CODE_VERSION`"),
    key("build.network", Text, "", "", "The engine's network for builds, such as `host`"),
    key("build.ca_certs", AddedList, "[]", "", "PEM files of certificates to trust when building and running, beside `NODE_EXTRA_CA_CERTS`"),
    key("claude.model", Text, "", "CLAUDE_AGENT_MODEL", "The model for headless commands"),
    key("claude.fallback_model", Text, "", "CLAUDE_AGENT_FALLBACK_MODEL", "The model to use when the first is overloaded"),
    key("claude.effort", Text, "", "CLAUDE_AGENT_EFFORT", "`low`, `medium`, `high`, `xhigh` or `max`"),
    key("claude.output", Text, r#""text""#, "CLAUDE_AGENT_OUTPUT", "`text`, `json` or `stream-json`"),
    key("claude.tools", Text, "", "CLAUDE_AGENT_TOOLS", "The only tools that exist, separated by commas"),
    key("claude.disallowed_tools", Text, "", "CLAUDE_AGENT_DISALLOWED_TOOLS", "Tools to remove, separated by commas"),
    key("claude.skip_permissions", Literal, "true", "CLAUDE_AGENT_SKIP_PERMISSIONS", "Let every tool run without permission"),
    key("claude.permission_mode", Text, "", "CLAUDE_AGENT_PERMISSION_MODE", "Claude's permission mode, used instead of skipping"),
    key("claude.max_turns", Literal, "", "CLAUDE_AGENT_MAX_TURNS", "The most turns for one command"),
    key("claude.max_budget_usd", Literal, "", "CLAUDE_AGENT_MAX_BUDGET_USD", "The most dollars for one command"),
    key("claude.timeout", Text, r#""0s""#, "CLAUDE_AGENT_TIMEOUT", "The most time for one command, as seconds or such as `10m`; 0 is no limit"),
    key("claude.workdir", Text, "", "CLAUDE_AGENT_WORKDIR", "The workspace, instead of the current folder"),
    key("claude.mcp_config", Text, "", "CLAUDE_AGENT_MCP_CONFIG", "MCP servers, as a host path or inline JSON"),
    key("claude.verbose", Literal, "false", "CLAUDE_AGENT_VERBOSE", "Show each tool call on stderr"),
    key("claude.cowork_retries", Literal, "3", "CLAUDE_AGENT_COWORK_RETRIES", "How often `cowork` tries again after its first attempt"),
    key("ask.sandbox", Text, r#""container""#, "", "The tier for `clause ask`: `flags`, `os` or `container`"),
    key("ask.adapter", Text, r#""claude""#, "", "The CLI that it calls: `claude`, `codex`, `gemini` or `opencode`"),
    key("ask.model", Text, "", "", "The model for that adapter, instead of the first in its catalog"),
    key("ask.models", AddedList, "[]", "", "Models to accept beside those in the catalog"),
    key("ask.binaries", Table, "{}", "", "Each adapter's program on this machine, for the `flags` and `os` tiers"),
    key("ask.timeout", Text, r#""90s""#, "", "The most time for one call; 0 is no limit"),
    key("ask.max_bytes", Literal, "4194304", "", "The longest answer, in bytes"),
    key("ask.injection_gate", Literal, "true", "", "Refuse prompts that hold well-known injection phrases"),
    key("ask.audit", Text, "", "", "A file that gets one line of JSON for each call"),
    ]
};

/// Finds a key by its name or its variable. `container.env.NAME` also gives the entry's name.
pub fn find(name: &str) -> Result<(&'static SettingKey, Option<&str>)> {
    let matching = |key: &'static SettingKey| {
        if key.name == name || (key.variable == name && !name.is_empty()) {
            return Some((key, None));
        }
        let entry = name.strip_prefix(key.name)?.strip_prefix('.')?;
        (key.shape == Shape::Table).then_some((key, Some(entry)))
    };
    KEYS.iter().find_map(matching).ok_or_else(|| unknown(name))
}

pub(super) fn unknown(name: &str) -> Error {
    let error = Error::new(format!("unknown setting '{}'", text::printable(name)));
    if name.starts_with("ANTHROPIC_") {
        return error.hint(format!("clause stores no credentials: export {name} instead"));
    }
    // A right name in the wrong table is likelier than a misspelling.
    let last_part = |name: &str| name.rsplit('.').next().map(str::to_owned);
    let names = || KEYS.iter().map(|key| key.name);
    let nearest = (text::nearest(name, names(), 0.8))
        .or_else(|| names().find(|known| last_part(known) == last_part(name)))
        .or_else(|| text::nearest(name, names(), 0.0));
    error.hint(format!(
        "did you mean '{}'? `clause config show` lists them all",
        nearest.unwrap_or_default()
    ))
}

impl SettingKey {
    /// A file's value once the key, or one entry of its table, is set to `typed` or unset.
    pub fn changed_to(
        &self,
        current: Option<Value>,
        entry: Option<&str>,
        typed: Option<&str>,
    ) -> Option<Value> {
        let Some(entry) = entry else { return typed.map(|typed| self.value_from(typed)) };
        let mut entries = current.and_then(|value| value.as_table().cloned()).unwrap_or_default();
        match typed {
            Some(typed) => entries.insert(entry.into(), typed.into()),
            None => entries.remove(entry),
        };
        (!entries.is_empty()).then_some(entries.into())
    }

    /// Reads a value as it is typed in a shell or a variable. Lists may be TOML or `a,b`.
    pub fn value_from(&self, typed: &str) -> Value {
        let literal = |text: &str| text.parse::<Value>().unwrap_or_else(|_| text.into());
        match self.shape {
            Shape::Text => typed.into(),
            Shape::Literal | Shape::Table => literal(typed),
            _ if typed.parse::<Value>().is_ok_and(|value| value.is_array()) => literal(typed),
            Shape::List | Shape::AddedList => {
                let items = typed.split(',').map(str::trim).filter(|item| !item.is_empty());
                let ports = self.name.starts_with("host.");
                let item = |text: &str| match text.parse::<i64>() {
                    Ok(number) if ports => Value::Integer(number),
                    _ => text.into(),
                };
                Value::Array(items.map(item).collect())
            }
        }
    }
}
