//! From a request and what is known of the host to a [`Plan`]. Nothing here reads or writes.

mod boundary;
mod briefing;
mod container;
mod docker;
mod docker_container;
mod editor;
mod environment;
mod gateway;
mod git;
mod git_guard;
mod grants;
mod guards;
pub mod guest;
mod home_links;
mod hooks;
mod lasting_home;
mod managed;
mod mounts;
mod nested_mounts;
mod network;
mod notices;
mod other_image;
mod reopening;
mod request;
mod secrets;
mod selinux;
mod survey;
mod variables;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use container::ContainerPlan;
pub use docker_container::{Inodes, moved_since_launch};
pub use environment::{Environment, PLACEHOLDER, Value};
pub use gateway::{BrokerPlan, GatewayPlan, ProxyPlan, SecretsPlan, policy};
pub use grants::{Grant, Grants};
pub use guards::{Cover, Guard, GuardKind};
pub use lasting_home::LastingHome;
pub use mounts::{Mounts, is_free};
pub use request::{
    ClaudeState, Isolation, MainCommand, Maintenance, Purpose, Request, ServerGrant, Turns,
    Workspace,
};
pub use survey::{EngineSurvey, HostPath, SharedPieces, Survey};

use crate::checkpoint::CheckpointScope;
use crate::claude::credential::CredentialSource;
use crate::claude::project_folder::ProjectFolder;
use crate::claude::running;
use crate::engine::EngineImage;
use crate::error::{Error, Result};
use crate::gateway::HostService;
use crate::home::Setup;
use crate::home::profile::SUDO_LOGS;
use crate::home::settings::{NetworkMode, Settings, WorkspacePath};
use crate::home::sudo_log::SudoLog;
use crate::protocol::guest::WORKSPACE;
use crate::protocol::process::Command;
use crate::workspace::tools::WantedTool;
use crate::{claude_names, text};

/// All that a session will do, as plain data. It names where a secret comes from, and holds none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub profile: String,
    /// What the user calls the session, if it has a folder of theirs. It gets a number as the
    /// session opens, if another has that name.
    pub name: Option<String>,
    /// The command, as `clause ps` shows it.
    pub label: String,
    /// See [`Request::again`].
    pub again: Vec<String>,
    pub purpose: Purpose,
    pub grants: Grants,
    /// `None` if the caller starts its own commands in the session.
    pub command: Option<MainCommand>,
    pub state: ClaudeState,
    /// The session's Claude folder on the host, unless that is a throwaway one.
    pub claude_dir: Option<PathBuf>,
    /// `None` if that is the profile's own.
    pub project_folder: Option<ProjectFolder>,
    /// It gets its name as the session opens.
    #[serde(skip)]
    pub sudo_log: Option<SudoLog>,
    pub runtime: Runtime,
    /// The folder on the host, unless it is a scratch one.
    pub workspace: Option<PathBuf>,
    /// As the session sees it. Without a container, a scratch one is made as the session opens.
    pub workdir: PathBuf,
    /// Where its commands start: the same, or a subfolder of the repository.
    pub start: PathBuf,
    /// The workspace is part of a repository that is not mounted.
    pub lacks_git: bool,
    pub env: Environment,
    pub credential: CredentialSource,
    pub network: NetworkMode,
    pub gateway: GatewayPlan,
    pub on_create: Option<String>,
    /// The user is told of those that the container lacks.
    pub tools: Vec<WantedTool>,
    /// What a checkpoint would cover.
    pub scope: Option<CheckpointScope>,
    pub checkpoint: bool,
    /// Each thing that lets more through the boundary than a plain launch does.
    pub widened: Vec<String>,
    /// The user is told these before the session opens.
    pub notices: Vec<String>,
}

/// Where a session's commands run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Runtime {
    Container(Box<ContainerPlan>),
    /// The caller puts its command in bubblewrap or Seatbelt, and the gateway is the one way out.
    OsSandbox,
    Host,
}

/// The inputs, as the parts of the planner share them.
struct Inputs<'a> {
    setup: &'a Setup,
    request: &'a Request,
    grants: &'a Grants,
    survey: &'a Survey,
    workdir: &'a Path,
}

impl Plan {
    pub fn container(&self) -> Option<&ContainerPlan> {
        match &self.runtime {
            Runtime::Container(container) => Some(container),
            Runtime::OsSandbox | Runtime::Host => None,
        }
    }

    /// Records which build of the image the container is to have.
    pub fn pin_image(&mut self, image: EngineImage) {
        let Runtime::Container(container) = &mut self.runtime else { return };
        container.image_id = image.id;
        // With these, the image's code would run in process 1 before it drops its capabilities. So
        // only the session's commands get them.
        for name in ["LD_PRELOAD", "LD_AUDIT"] {
            if let Some(value) = image.env.get(name) {
                container.spec.emptied_variables.push(name.into());
                self.env.0.entry(name.into()).or_insert(Value::Text(value.clone()));
            }
        }
    }

    /// Gives sudo a log of this session's own. Another image's installs are of no use to the profile's.
    pub fn name_sudo_log(&mut self) {
        let (Runtime::Container(container), Some(folder)) = (&mut self.runtime, &self.claude_dir)
        else {
            return;
        };
        if container.adaptation.is_none() {
            let log = self.sudo_log.get_or_insert_with(|| SudoLog::new(folder));
            let line =
                format!("Defaults logfile={}/{SUDO_LOGS}/{}\n", claude_names::CLAUDE_DIR, log.name);
            container.preparation.appended.push((guest::SUDOERS_FILE.into(), line));
        }
    }

    /// Another image may have no bash.
    pub fn shell(&self) -> &'static str {
        let other = self.container().and_then(|planned| planned.adaptation.as_ref());
        if other.is_some_and(|image| !image.has_bash) { "sh" } else { "bash" }
    }

    pub fn runs_claude(&self) -> bool {
        matches!(self.command, Some(MainCommand::Claude { .. }))
    }

    pub fn main_command(&self) -> Result<Command> {
        let command =
            |program: &str, args: &[String]| Command::new([&[program.into()], args].concat());
        match &self.command {
            Some(MainCommand::Claude { args, env }) => {
                Ok(Command { env: env.clone(), ..command(claude_names::PROGRAM, args) })
            }
            Some(MainCommand::Shell { args }) => Ok(command(self.shell(), args)),
            None => Err(Error::new("this session has no command of its own")),
        }
    }

    /// What of the host the session is given to write.
    pub fn writable(&self) -> Vec<PathBuf> {
        let mounts = self.container().into_iter().flat_map(|container| &container.spec.mounts);
        let sources = mounts.filter(|mount| !mount.read_only).map(|mount| &mount.source);
        sources.chain(&self.workspace).cloned().collect()
    }

    /// The command that launches the same way again, with these words too.
    pub fn again_with(&self, words: &[String]) -> String {
        text::printable(&format!("clause {}", shell_words::join(self.again.iter().chain(words))))
    }

    pub fn how_to_resume(&self, words: &[String]) -> String {
        // Claude may have been started from the session's shell, which `-t` would open again.
        let is_shell =
            |word: &&String| !self.runs_claude() && ["-t", "--terminal"].contains(&word.as_str());
        let own = Vec::from_iter(self.again.iter().filter(|word| !is_shell(word)).cloned());
        // Both may have words after `--`, where a second one would make the rest a prompt.
        let parted = |all: &[String]| {
            let at = all.iter().position(|word| word == "--").unwrap_or(all.len());
            (all[..at].to_vec(), all.get(at + 1..).unwrap_or_default().to_vec())
        };
        let ((own, own_extra), (words, extra)) = (parted(&own), parted(words));
        let (mut all, extra) = ([own, words].concat(), [own_extra, extra].concat());
        // After the stand-in's word, every one is Claude's already.
        if !extra.is_empty() && self.label != claude_names::PROGRAM {
            all.push("--".into());
        }
        all.extend(extra);
        text::printable(&format!(
            "To resume it in the container: clause {}",
            shell_words::join(all)
        ))
    }

    /// `setup` has the settings that the request's [`Grants`] give.
    pub fn new(setup: &Setup, request: &Request, survey: &Survey) -> Result<Self> {
        let setup = &without_unasked_guards(setup, request);
        let (settings, grants) = (&setup.settings, Grants::of(request));
        let workdir = workdir(settings, request, survey);
        let inputs = Inputs { setup, request, grants: &grants, survey, workdir };

        let mut env = variables::plan(&inputs)?;
        let mut gateway = network::plan(&inputs, &mut env)?;
        gateway.ports_may_move = survey.is_task || survey.is_beside_task;
        docker::add_variables(&inputs, &mut env);
        secrets::add(&inputs, &mut gateway, &mut env)?;
        for service in gateway.services.iter().map(HostService::describe) {
            for (name, value) in service.variables {
                env.set(name, value);
            }
            for (name, value) in service.default_variables {
                if !env.0.contains_key(name) {
                    env.set(name, value);
                }
            }
        }
        let runtime = inputs.runtime(&mut gateway)?;
        let mut plan = Self {
            profile: setup.profile.name.to_string(),
            name: survey.name.clone(),
            label: request.label.clone(),
            again: request.again.clone(),
            purpose: request.purpose,
            grants: grants.clone(),
            command: request.command.clone(),
            state: request.state,
            claude_dir: inputs.claude_dir(),
            project_folder: survey.project_folder.clone(),
            sudo_log: None,
            widened: briefing::widened(&inputs, &gateway),
            runtime,
            workspace: survey.layout.as_ref().map(|layout| layout.root.clone()),
            workdir: workdir.into(),
            start: workdir.join(&survey.subfolder).components().collect(),
            lacks_git: survey.lacks_git,
            env,
            credential: survey.credential.source(),
            network: settings.network.mode,
            gateway,
            on_create: Some(settings.container.on_create.clone()).filter(|text| !text.is_empty()),
            tools: if request.purpose == Purpose::Terminal {
                survey.tools.clone()
            } else {
                Vec::new()
            },
            checkpoint: settings.workspace.checkpoint,
            scope: inputs.checkpoint_scope(),
            notices: Vec::new(),
        };
        if let Some(host_settings) = &survey.host_settings {
            plan.notices = Vec::from_iter(plan.obey(&inputs, host_settings)?);
        }
        plan.notices.extend(notices::about(&plan, &inputs));
        Ok(plan)
    }
}

/// Without a container, only a guard that the user asked for stops the command.
fn without_unasked_guards(setup: &Setup, request: &Request) -> Setup {
    let mut setup = setup.clone();
    let is_default = setup.settings.network.mode == NetworkMode::Audit
        && !setup.layers.is_written("network.mode");
    if is_default && !request.is_contained() {
        setup.settings.network.mode = NetworkMode::Open;
    }
    setup
}

/// Where the session sees its workspace.
fn workdir<'a>(settings: &Settings, request: &Request, survey: &'a Survey) -> &'a Path {
    let fixed = Path::new(if request.purpose.is_sealed() { guest::SEALED_WORK } else { WORKSPACE });
    let Some(layout) = &survey.layout else { return fixed };
    let is_chosen = settings.workspace.path == WorkspacePath::Host && mounts::is_free(&layout.root);
    // Git's pointers hold host paths, so they work only where both sides keep them.
    let is_needed = layout.outside_git_dir().is_some() || !request.is_contained();
    if is_chosen || is_needed { &layout.root } else { fixed }
}

impl Inputs<'_> {
    fn claude_dir(&self) -> Option<PathBuf> {
        let own = self.survey.project_folder.as_ref().map(ProjectFolder::path);
        self.request
            .uses_profile_state()
            .then(|| own.unwrap_or_else(|| self.setup.profile.claude_dir()))
    }

    fn runtime(&self, gateway: &mut GatewayPlan) -> Result<Runtime> {
        let Self { request, survey, .. } = *self;
        let Some(engine) = &survey.engine else {
            if !request.purpose.is_sealed() {
                self.check_local()?;
            }
            return Ok(if request.isolation == Isolation::OsSandbox {
                Runtime::OsSandbox
            } else {
                Runtime::Host
            });
        };
        let mut container = ContainerPlan::new(self, engine, gateway)?;
        for service in &mut gateway.services {
            if let HostService::Editor(spec) = service {
                editor::complete(self, spec, &mut container);
            }
        }
        if request.purpose == Purpose::Terminal {
            // Claude names these records by process number, and two containers hand out the same.
            container.keep_in_memory(self, running::FOLDER);
        }
        Ok(Runtime::Container(container.into()))
    }

    fn checkpoint_scope(&self) -> Option<CheckpointScope> {
        let Self { setup, request, survey, .. } = *self;
        let (Workspace::Folder { .. }, Some(layout)) = (&request.workspace, &survey.layout) else {
            return None;
        };
        let private = setup.settings.workspace.private.below(&layout.root.join(&survey.subfolder));
        Some(CheckpointScope {
            root: layout.root.clone(),
            git_dir: layout.outside_git_dir().map(Path::to_owned),
            skip: survey.secrets.iter().map(|entry| entry.path.clone()).chain(private).collect(),
        })
    }

    /// A guard that only a container can give stops the command.
    fn check_local(&self) -> Result<()> {
        let settings = &self.setup.settings;
        let guards = BTreeMap::from([
            ("network.mode", settings.network.mode != NetworkMode::Open),
            (
                "network.deny",
                !settings.network.deny.is_empty() && !self.setup.layers.is_written("network.mode"),
            ),
            ("container.memory", settings.container.memory.is_some()),
            ("container.cpus", settings.container.cpus.is_some()),
            ("container.pids", self.setup.layers.is_written("container.pids")),
            ("container.runtime", settings.container.runtime.is_some()),
            ("secrets", !settings.secrets.0.is_empty()),
            ("workspace.hide", !settings.workspace.hide.is_empty()),
            ("workspace.private", !settings.workspace.private.named.is_empty()),
        ]);
        match guards.into_iter().find(|(_, set)| *set) {
            None => Ok(()),
            Some((key, _)) => Err(Error::new(format!(
                "{key} ({}) cannot be enforced with --no-container",
                self.setup.layers.source(key)
            ))
            .hint("unset it, or drop --no-container")),
        }
    }
}
