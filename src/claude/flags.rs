//! The options of a headless turn, and how Claude's command line spells them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Map, Value, json};
use uuid::Uuid;

use crate::claude_names::{BASE_URL, OFFICIAL_URL};
use crate::home::settings::{self, Effort, PermissionMode, spelling};

/// A schema can only travel as an argument, and Linux allows one 128 KiB.
pub const MAX_SCHEMA_BYTES: usize = 100 << 10;
pub const EDIT_TOOLS: &[&str] = &["Edit", "Write", "NotebookEdit"];

/// Beside the base URL, what decides where Claude sends its credential.
const ROUTING: &[&str] = &[
    "ANTHROPIC_UNIX_SOCKET",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
];

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub model: Option<String>,
    pub fallback_model: Option<String>,
    pub effort: Option<Effort>,
    /// The only tools that exist, each a name or a rule such as `Bash(git *)`. All are approved.
    pub tools: Option<Vec<String>>,
    pub disallowed_tools: Vec<String>,
    /// `None` skips permissions.
    pub permission_mode: Option<PermissionMode>,
    pub max_turns: Option<u32>,
    pub max_budget_usd: Option<f64>,
    pub system_prompt: Option<String>,
    pub append_system_prompt: Option<String>,
    pub json_schema: Option<Map<String, Value>>,
    pub mcp_configs: Vec<Map<String, Value>>,
    pub settings: Map<String, Value>,
    /// As the session sees them.
    pub add_dirs: Vec<PathBuf>,
    pub thread: Thread,
    pub debug: bool,
    pub lockdown: Option<Lockdown>,
}

/// Claude as a plain model call: it loads no settings, servers or commands, and reports its text
/// as it is written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lockdown {
    /// It starts sooner, but knows only API keys.
    Bare,
    WithLogin,
}

/// Which conversation a turn belongs to. The default is a new one that is not saved.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Thread {
    pub start: Start,
    /// Leaves the earlier conversation as it is.
    pub fork: bool,
    /// For a new conversation or a fork.
    pub id: Option<Uuid>,
    pub name: Option<String>,
    pub save: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Start {
    #[default]
    New,
    /// The workspace's latest.
    Continue,
    /// An id, or a name that Claude knows.
    Resume(String),
}

/// Text that is too long or too private for an argument: `--FLAG=PATH` names it instead.
#[derive(Debug, PartialEq)]
pub struct FlagFile {
    pub flag: &'static str,
    pub contents: String,
}

impl Options {
    /// The `[claude]` settings, less `mcp_config`, which may name a file.
    pub fn from_settings(settings: &settings::HeadlessSettings) -> Self {
        // An older profile's own default is to bypass, so asking must be named too.
        let asking = (!settings.skip_permissions).then_some(PermissionMode::Default);
        Self {
            model: settings.model.clone(),
            fallback_model: settings.fallback_model.clone(),
            effort: settings.effort,
            tools: settings.tools.as_deref().filter(|list| *list != "default").map(tool_list),
            disallowed_tools: tool_list(settings.disallowed_tools.as_deref().unwrap_or_default()),
            permission_mode: settings.permission_mode.or(asking),
            max_turns: settings.max_turns.map(Into::into),
            max_budget_usd: settings.max_budget_usd,
            ..Self::default()
        }
    }

    /// One turn, with no tools.
    pub fn sealed(lockdown: Lockdown) -> Self {
        Self {
            tools: Some(Vec::new()),
            max_turns: Some(1),
            // Auto mode, which can be its default, would keep a prompt's functions from the model.
            permission_mode: Some(PermissionMode::Default),
            lockdown: Some(lockdown),
            ..Self::default()
        }
    }

    /// All but [`Self::files`]. Each value is joined to its flag, so none can pass for another flag.
    pub fn arguments(&self) -> Vec<String> {
        let Thread { start, fork, id, name, save } = &self.thread;
        let resumed = if let Start::Resume(which) = start { Some(which.clone()) } else { None };
        let own_prompt = self.system_prompt.is_some() || self.append_system_prompt.is_some();
        let built_in = |tools: &Vec<String>| {
            let names = tools.iter().map(|rule| tool_name(rule)).filter(|name| !is_mcp(name));
            names.collect::<Vec<_>>().join(",")
        };
        let sealed = self.lockdown.is_some();
        let switch = |flag: &str, on: bool| on.then(|| format!("--{flag}"));
        let value = |flag: &str, value: Option<String>| Some(format!("--{flag}={}", value?));
        let single = [
            switch("print", true),
            value("input-format", Some("stream-json".into())),
            value("output-format", Some("stream-json".into())),
            switch("verbose", true),
            switch("include-partial-messages", sealed),
            value("model", self.model.clone()),
            value("fallback-model", self.fallback_model.clone()),
            value("effort", self.effort.as_ref().map(spelling)),
            value("permission-mode", Some(spelling(&self.mode()))),
            value("tools", self.tools.as_ref().map(built_in)),
            value("setting-sources", sealed.then(String::new)),
            switch("strict-mcp-config", sealed),
            switch("safe-mode", sealed),
            switch("no-session-persistence", !save),
            switch("disable-slash-commands", sealed),
            value("max-turns", self.max_turns.map(|turns| turns.to_string())),
            value("max-budget-usd", self.max_budget_usd.map(|dollars| dollars.to_string())),
            value("json-schema", self.json_schema.as_ref().map(|schema| json!(schema).to_string())),
            switch("continue", *start == Start::Continue),
            value("resume", resumed),
            switch("fork-session", *fork),
            value("session-id", id.map(|id| id.to_string())),
            value("name", name.clone()),
            // Otherwise a conversation keeps its first system prompt, and says nothing.
            switch("system-prompt-snapshot=off", own_prompt && *start != Start::New),
            switch("debug-to-stderr", self.debug),
            switch("bare", self.lockdown == Some(Lockdown::Bare)),
        ];
        // `--tools` leaves those of MCP servers alone.
        let no_mcp =
            self.tools.as_ref().filter(|tools| !sealed && !tools.iter().any(|rule| is_mcp(rule)));
        let removed = self.disallowed_tools.iter().cloned().chain(no_mcp.map(|_| "mcp__*".into()));
        (single.into_iter().flatten())
            .chain(self.tools.iter().flatten().map(|rule| format!("--allowedTools={rule}")))
            .chain(removed.map(|rule| format!("--disallowedTools={rule}")))
            .chain(self.add_dirs.iter().map(|path| format!("--add-dir={}", path.display())))
            .collect()
    }

    pub fn files(&self) -> Vec<FlagFile> {
        let settings = (!self.settings.is_empty()).then(|| json!(self.settings).to_string());
        let single = [
            ("system-prompt-file", self.system_prompt.clone()),
            ("append-system-prompt-file", self.append_system_prompt.clone()),
            ("settings", settings),
        ];
        let servers =
            self.mcp_configs.iter().map(|config| ("mcp-config", Some(json!(config).to_string())));
        (single.into_iter().chain(servers))
            .filter_map(|(flag, contents)| Some(FlagFile { flag, contents: contents? }))
            .collect()
    }

    /// A repository's settings beat Claude's environment, and only these settings beat those.
    pub fn pin_routing(&mut self, variables: &BTreeMap<String, String>) {
        let mut env =
            self.settings.get("env").and_then(Value::as_object).cloned().unwrap_or_default();
        for (name, unset) in
            ROUTING.iter().map(|name| (*name, "")).chain([(BASE_URL, OFFICIAL_URL)])
        {
            let value = variables.get(name).filter(|value| !value.is_empty());
            env.insert(name.into(), value.map_or(unset, String::as_str).into());
        }
        self.settings.insert("env".into(), env.into());
    }

    /// The tools that were asked for and are not among those that Claude has.
    pub fn unknown_tools(&self, known: &[String]) -> Vec<&str> {
        // Claude lists its Agent tool under the older name, and MCP servers can start late.
        let is_known = |name: &str| {
            is_mcp(name)
                || known.iter().any(|tool| tool == name || (tool == "Task" && name == "Agent"))
                || self.disallowed_tools.iter().any(|tool| tool == name)
        };
        let names = self.tools.iter().flatten().map(|rule| tool_name(rule));
        names.filter(|name| !is_known(name)).collect()
    }

    fn mode(&self) -> PermissionMode {
        // With permissions skipped, `Bash(git *)` would allow all of Bash.
        let has_rule = self.tools.iter().flatten().any(|rule| rule.contains('('));
        let skipping =
            if has_rule { PermissionMode::DontAsk } else { PermissionMode::BypassPermissions };
        self.permission_mode.unwrap_or(skipping)
    }
}

fn tool_name(rule: &str) -> &str {
    rule.split('(').next().unwrap_or(rule)
}

fn is_mcp(tool: &str) -> bool {
    tool.starts_with("mcp__")
}

/// Splits at commas and spaces, except inside a rule's brackets.
pub fn tool_list(list: &str) -> Vec<String> {
    let mut depth = 0_usize;
    let separates = |character: char| {
        match character {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && (character == ',' || character.is_whitespace())
    };
    list.split(separates).filter(|rule| !rule.is_empty()).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_keeps_its_commas_and_is_enforced() {
        let tools = tool_list("Read, Bash(git log --format=%h,%s *) mcp__db,");
        assert_eq!(tools, ["Read", "Bash(git log --format=%h,%s *)", "mcp__db"]);
        let arguments = Options { tools: Some(tools), ..Options::default() }.arguments();
        for wanted in ["--tools=Read,Bash", "--permission-mode=dontAsk", "--allowedTools=mcp__db"] {
            assert!(arguments.contains(&wanted.into()), "{wanted} in {arguments:?}");
        }
    }

    #[test]
    fn no_value_is_a_word_of_its_own_and_no_prompt_is_an_argument() {
        let options = Options {
            model: Some("--help".into()),
            system_prompt: Some("private".into()),
            ..Options::default()
        };
        let arguments = options.arguments();
        assert!(arguments.contains(&"--model=--help".into()));
        assert!(arguments.iter().all(|word| word.starts_with("--") && !word.contains("private")));
        assert_eq!(
            options.files(),
            [FlagFile { flag: "system-prompt-file", contents: "private".into() }]
        );
    }
}
