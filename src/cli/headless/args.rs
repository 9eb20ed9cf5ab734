//! The options that `run`, `prompt`, `chat` and `cowork` share.

use clap::{ArgGroup, Args, ValueHint};
use serde_json::{Map, Value};
use uuid::Uuid;

use super::task::TaskArgs;
use crate::claude::flags::{Options, Start, Thread};
use crate::claude_names::{API_KEY, AUTH_TOKEN};
use crate::cli::devcontainer::DevContainerArg;
use crate::cli::options::{Boundary, Choice, Target};
use crate::error::{Context, Error, Result};
use crate::files::NamedPath;
use crate::home::Setup;
use crate::home::settings::{Effort, OutputFormat, Overrides, PermissionMode, spelling};
use crate::host::Host;

const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Args)]
#[group(skip)]
#[command(group = ArgGroup::new("earlier"))]
pub struct HeadlessArgs {
    #[command(flatten)]
    pub task: TaskArgs,
    #[command(flatten)]
    pub target: Target,
    /// The launcher's answers are accepted, though nothing is asked
    #[arg(short = 'y', long = "yes", alias = "no", hide = true)]
    _answered: bool,

    /// An alias such as sonnet, or a full name
    #[arg(long, help_heading = "Model")]
    model: Option<String>,
    /// How hard the model thinks
    #[arg(long, value_name = "LEVEL", help_heading = "Model")]
    effort: Option<Effort>,
    /// The model to use when the first is overloaded
    #[arg(long, value_name = "MODEL", help_heading = "Model")]
    fallback_model: Option<String>,
    /// Replace Claude's system prompt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Model")]
    system_prompt: Option<String>,
    /// The same, from a file
    #[arg(long, value_name = "FILE", conflicts_with = "system_prompt", help_heading = "Model", value_hint = ValueHint::AnyPath)]
    system_prompt_file: Option<NamedPath>,
    /// Add to Claude's system prompt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Model")]
    append_system_prompt: Option<String>,
    /// The same, from a file
    #[arg(
        long,
        value_name = "FILE",
        conflicts_with = "append_system_prompt",
        help_heading = "Model", value_hint = ValueHint::AnyPath
    )]
    append_system_prompt_file: Option<NamedPath>,
    /// Use this key; others can see it in `ps`, so prefer ANTHROPIC_API_KEY
    #[arg(long, value_name = "KEY", conflicts_with = "auth", help_heading = "Model")]
    api_key: Option<String>,

    /// What goes to stdout
    #[arg(long, alias = "output-format", value_name = "FORMAT", help_heading = "Output")]
    output: Option<OutputFormat>,
    /// Short for --output json
    #[arg(long, conflicts_with = "output", help_heading = "Output")]
    json: bool,
    /// Answer with JSON that fits this schema
    #[arg(long, value_name = "FILE|JSON", help_heading = "Output")]
    json_schema: Option<String>,
    /// Show each tool call, and Claude's warnings
    #[arg(short, long, help_heading = "Output")]
    verbose: bool,
    /// Also show Claude's command line and its debug log
    #[arg(long, help_heading = "Output")]
    pub debug: bool,

    /// The only tools that exist, such as "Read,Bash(git *)"; "" for none
    #[arg(long, value_name = "LIST", help_heading = "Tools")]
    tools: Vec<String>,
    /// Tools to remove
    #[arg(long, value_name = "LIST", help_heading = "Tools")]
    disallowed_tools: Vec<String>,
    /// Refuse whatever would need permission
    #[arg(long, help_heading = "Tools")]
    no_skip_permissions: bool,
    /// Claude's permission mode, instead of skipping permissions
    #[arg(long, value_name = "MODE", help_heading = "Tools")]
    permission_mode: Option<PermissionMode>,
    /// MCP servers
    #[arg(long, value_name = "FILE|JSON", help_heading = "Tools")]
    mcp_config: Vec<String>,
    /// Claude Code settings
    #[arg(long, value_name = "FILE|JSON", help_heading = "Tools")]
    settings: Option<String>,

    /// The most answers from the model
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_turns: Option<u32>,
    /// Stop once this much is spent
    #[arg(long, alias = "max-budget-usd", value_name = "DOLLARS", help_heading = "Limits")]
    max_budget: Option<f64>,
    /// Seconds, or a time such as 10m; exits with 124
    #[arg(long, value_name = "TIME", help_heading = "Limits")]
    timeout: Option<String>,

    /// Continue the workspace's latest conversation
    #[arg(long = "continue", group = "earlier", help_heading = "Conversation")]
    latest: bool,
    /// Continue this conversation
    #[arg(long, value_name = "ID|NAME", group = "earlier", help_heading = "Conversation")]
    resume: Option<String>,
    /// Go on in a copy of the earlier conversation
    #[arg(long, requires = "earlier", help_heading = "Conversation")]
    fork_session: bool,
    /// The id for a new conversation
    #[arg(long, value_name = "UUID", help_heading = "Conversation")]
    session_id: Option<Uuid>,
    /// Name the conversation
    #[arg(short, long, conflicts_with = "no_session_persistence", help_heading = "Conversation")]
    name: Option<String>,
    /// Do not save the conversation
    #[arg(long, help_heading = "Conversation")]
    no_session_persistence: bool,

    /// Work on a copy of this folder
    #[arg(long, value_name = "DIR", conflicts_with = "workspace", help_heading = "Workspace", value_hint = ValueHint::AnyPath)]
    pub seed: Option<NamedPath>,
    /// Keep the copy, as it ends up, in this new or empty folder
    #[arg(long, value_name = "DIR", help_heading = "Workspace", value_hint = ValueHint::AnyPath)]
    pub out: Option<NamedPath>,
    /// Mount this folder too, at the same path
    #[arg(long, value_name = "DIR", help_heading = "Workspace", value_hint = ValueHint::AnyPath)]
    add_dir: Vec<NamedPath>,
    /// A shell command that prepares the container
    #[arg(long, value_name = "COMMAND", help_heading = "Workspace")]
    on_create: Option<String>,
    /// Run in this image instead of the profile's
    #[arg(long, value_name = "REF", conflicts_with = "no_container", help_heading = "Workspace")]
    pub image: Option<String>,
    #[command(flatten, next_help_heading = "Workspace")]
    pub devcontainer: DevContainerArg,

    #[command(flatten)]
    pub boundary: Boundary,
}

impl HeadlessArgs {
    pub fn overrides(&self) -> Overrides {
        let mut overrides = self.boundary.overrides();
        self.devcontainer.add_to(&mut overrides);
        let list = |lists: &[String]| (!lists.is_empty()).then(|| lists.join(","));
        // The flag also beats a mode from the settings, which may be one that skips.
        let asking = self.no_skip_permissions.then_some(PermissionMode::Default);
        let output = self.output.or(self.json.then_some(OutputFormat::Json));
        let mode = self.permission_mode.or(asking);
        overrides.flag("auth", self.api_key.is_some().then_some("env"));
        overrides.flag("container.on_create", self.on_create.clone());
        overrides.flag("claude.model", self.model.clone());
        overrides.flag("claude.fallback_model", self.fallback_model.clone());
        overrides.flag("claude.effort", self.effort.as_ref().map(spelling));
        overrides.flag("claude.output", output.as_ref().map(spelling));
        overrides.flag("claude.tools", list(&self.tools));
        overrides.flag("claude.disallowed_tools", list(&self.disallowed_tools));
        overrides.flag("claude.permission_mode", mode.as_ref().map(spelling));
        overrides.flag("claude.timeout", self.timeout.clone());
        overrides.flag("claude.max_turns", self.max_turns);
        overrides.flag("claude.max_budget_usd", self.max_budget);
        overrides.flag("claude.verbose", (self.verbose || self.debug).then_some(true));
        overrides
    }

    /// `claude.workdir` counts only for a command that `uses_folder`.
    pub fn setup(
        &self,
        mut host: Host,
        overrides: Overrides,
        uses_folder: bool,
    ) -> Result<(Setup, Choice)> {
        if let Some(key) = &self.api_key {
            if key.trim().is_empty() {
                return Err(
                    Error::new("--api-key is empty").hint("check the variable that holds it")
                );
            }
            host.variables.remove(AUTH_TOKEN);
            host.variables.insert(API_KEY.into(), key.clone());
        }
        let choice = self.target.choose(&host)?;
        let setup = if uses_folder {
            choice.setup(host, overrides)?
        } else {
            Setup::load(host, &choice.profile, overrides)?
        };
        let workdir = match &setup.settings.claude.workdir {
            Some(workdir) if uses_folder && self.target.workspace.is_none() => workdir,
            _ => return Ok((setup, choice)),
        };
        let folder = NamedPath::new(workdir).folder(&setup.host).context("claude.workdir")?;
        let target =
            Target { workspace: Some(NamedPath::new(folder.path())), ..self.target.clone() };
        let mut choice = target.choose(&setup.host)?;
        if choice.mapping.is_none() {
            choice.profile = setup.profile.name;
        }
        Ok((choice.setup(setup.host, setup.overrides)?, choice))
    }

    pub fn options(&self, setup: &Setup) -> Result<Options> {
        let (host, settings) = (&setup.host, &setup.settings.claude);
        let text = |flag: &str, text: &Option<String>, file: &Option<NamedPath>| {
            let read = |path: &NamedPath| path.read_text(host, MAX_FILE_BYTES).context(flag);
            file.as_ref().map(read).or(text.clone().map(Ok)).transpose()
        };
        let schema = |given: &String| json_object(host, given).context("--json-schema");
        let server = |given: &String| json_object(host, given).context("--mcp-config");
        let own_settings = |given: &String| json_object(host, given).context("--settings");
        let folder = |path: &NamedPath| Ok(path.folder(host).context("--add-dir")?.path().into());
        let servers = if self.mcp_config.is_empty() {
            settings.mcp_config.as_slice()
        } else {
            &self.mcp_config
        };
        let start = match &self.resume {
            Some(which) => Start::Resume(which.clone()),
            None if self.latest => Start::Continue,
            None => Start::New,
        };
        Ok(Options {
            system_prompt: text(
                "--system-prompt-file",
                &self.system_prompt,
                &self.system_prompt_file,
            )?,
            append_system_prompt: text(
                "--append-system-prompt-file",
                &self.append_system_prompt,
                &self.append_system_prompt_file,
            )?,
            json_schema: self.json_schema.as_ref().map(schema).transpose()?,
            mcp_configs: servers.iter().map(server).collect::<Result<_>>()?,
            settings: self.settings.as_ref().map_or(Ok(Map::new()), own_settings)?,
            add_dirs: self.add_dir.iter().map(folder).collect::<Result<_>>()?,
            thread: Thread {
                start,
                fork: self.fork_session,
                id: self.session_id,
                name: self.name.clone(),
                save: !self.no_session_persistence,
            },
            debug: self.debug,
            ..Options::from_settings(settings)
        })
    }
}

/// Claude ignores settings that it cannot parse, so they are parsed here.
fn json_object(host: &Host, given: &str) -> Result<Map<String, Value>> {
    let text = match given.trim_start().starts_with(['{', '[']) {
        true => given.to_owned(),
        false => NamedPath::new(given).read_text(host, MAX_FILE_BYTES)?,
    };
    serde_json::from_str(&text)
        .map_err(|cause| Error::from(cause).hint("give a JSON object, or a file that holds one"))
}
