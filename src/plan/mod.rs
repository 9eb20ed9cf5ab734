//! From a request and what is known of the host to a [`Plan`]. Nothing here reads or writes.

mod briefing;
mod environment;
mod kit;
mod mounts;
mod network;
mod request;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use environment::Environment;
pub use kit::Kit;
pub use mounts::Mounts;
pub use network::{broker, policy};
pub use request::{Entry, Request, State, Survey, Workspace};

use crate::checkpoint::CheckpointScope;
use crate::claude::{Credential, state::Answers};
use crate::engine::{ContainerSpec, Facts, Labelling, Limits};
use crate::error::{Error, Result};
use crate::gateway;
use crate::home::Setup;
use crate::home::settings::{NetworkMode, WorkspacePath};

/// Paths inside the container.
pub const HOME: &str = "/home/claude";
pub const CLAUDE_DIR: &str = "/home/claude/.claude";
pub const KIT: &str = "/opt/clause";
pub const WORKSPACE: &str = "/workspace";

/// For a sealed call, where the settings give no limit of their own.
const SEALED_LIMITS: Limits = Limits { memory: Some(2 << 30), cpus: Some(1.0), pids: Some(512) };

pub struct Plan {
    /// `None` under `--no-container`.
    pub container: Option<Container>,
    /// The folder on the host, unless it is a scratch one.
    pub workspace: Option<PathBuf>,
    pub workdir: PathBuf,
    pub env: Environment,
    pub credential: Credential,
    pub network: NetworkMode,
    pub gateway: gateway::Spec,
    pub answers: Option<Answers>,
    pub on_create: Option<String>,
    /// What a checkpoint would cover.
    pub scope: Option<CheckpointScope>,
    pub checkpoint: bool,
    /// Each thing that lets more through the boundary than a plain launch does.
    pub widened: Vec<String>,
}

pub struct Container {
    pub spec: ContainerSpec,
    pub kit: Kit,
    pub mounts: Mounts,
    /// `UID:GID` for commands.
    pub user: String,
    /// A feature that cannot work without the relay.
    pub needs_relay_for: Option<&'static str>,
    pub standby: Option<Duration>,
}

/// The inputs, as the parts of the planner share them.
struct Inputs<'a> {
    setup: &'a Setup,
    request: &'a Request,
    survey: &'a Survey,
    workdir: &'a Path,
}

impl Plan {
    /// `facts` is `None` under `--no-container`.
    pub fn new(
        setup: &Setup,
        request: &Request,
        survey: &Survey,
        facts: Option<&Facts>,
    ) -> Result<Self> {
        let settings = &setup.settings;
        let root = survey.layout.as_ref().map(|layout| layout.root.as_path());
        let outside_git_dir = survey.layout.as_ref().and_then(|layout| layout.outside_git_dir());
        // Git's pointers hold host paths, so they work only where both sides keep them.
        let host_path = settings.workspace.path == WorkspacePath::Host || outside_git_dir.is_some();
        let workdir = root.filter(|_| host_path || facts.is_none()).unwrap_or(Path::new(WORKSPACE));
        let inputs = Inputs { setup, request, survey, workdir };

        let (gateway, mut env) = network::plan(&inputs)?;
        let container = match facts {
            Some(facts) => Some(inputs.container(facts, &gateway)?),
            None => inputs.check_local().map(|()| None)?,
        };
        env = environment::plan(&inputs, facts)?.overlaid(env);

        let has_credential = !matches!(survey.credential, Credential::Missing);
        let scope =
            root.filter(|_| matches!(request.workspace, Workspace::Folder { .. })).map(|root| {
                let private = settings.workspace.private.iter().map(|folder| root.join(&folder.0));
                CheckpointScope {
                    root: root.into(),
                    git_dir: outside_git_dir.map(Path::to_owned),
                    skip: survey
                        .secrets
                        .iter()
                        .map(|entry| entry.path.clone())
                        .chain(private)
                        .collect(),
                }
            });
        Ok(Self {
            widened: briefing::widened(&inputs, &gateway),
            container,
            workspace: root.map(Path::to_owned),
            workdir: workdir.into(),
            env,
            credential: survey.credential.clone(),
            network: settings.network.mode,
            answers: (has_credential && request.interactive).then(|| Answers {
                trusted_folder: workdir.display().to_string(),
                approved_key: gateway.broker.as_ref().map(|broker| broker.placeholder.clone()),
            }),
            gateway,
            on_create: Some(settings.container.on_create.clone()).filter(|text| !text.is_empty()),
            checkpoint: settings.workspace.checkpoint && scope.is_some(),
            scope,
        })
    }
}

impl Inputs<'_> {
    fn container(&self, facts: &Facts, gateway: &gateway::Spec) -> Result<Container> {
        let Self { setup, request, survey, workdir } = *self;
        let settings = &setup.settings;
        let (uid, gid, user_namespace) = facts.identity(&setup.host);
        let kit = Kit::plan(self, gateway);
        let mounts = Mounts::plan(self, &kit)?;
        let fallback = if request.sealed { SEALED_LIMITS } else { Limits::default() };
        let labelling = match facts.selinux {
            false => Labelling::Unneeded,
            // A virtual machine cannot label the host's files.
            true if !facts.shares_kernel => Labelling::Disabled,
            // The short form, which alone takes a label, splits at colons.
            true if mounts.holds_host_files || mounts.has_colon() => Labelling::Disabled,
            true => Labelling::Shared,
        };
        let main = [
            "/bin/sh".into(),
            format!("{KIT}/lifeline.sh"),
            uid.to_string(),
            gid.to_string(),
            workdir.display().to_string(),
            "0".into(),
            gateway.relay_config().unwrap_or_else(|| "-".into()),
        ];
        let spec = ContainerSpec {
            profile: setup.profile.name.to_string(),
            image: survey.image.clone(),
            main: main.into(),
            mounts: mounts.all.clone(),
            network: match settings.network.mode {
                NetworkMode::Open => settings.network.name.clone(),
                NetworkMode::Audit | NetworkMode::Allowlist => Some("none".into()),
            },
            user_namespace: user_namespace.map(str::to_owned),
            labelling,
            limits: Limits {
                memory: settings.container.memory.map(|memory| memory.0).or(fallback.memory),
                cpus: settings.container.cpus.or(fallback.cpus),
                pids: settings.container.pids.map(Into::into).or(fallback.pids),
            },
            confined: request.sealed,
        };
        Ok(Container {
            spec,
            kit,
            mounts,
            user: format!("{uid}:{gid}"),
            needs_relay_for: network::needs_relay_for(gateway),
            standby: settings.standby.unless_zero().filter(|_| request.standby),
        })
    }

    /// A guard that only a container can give stops the command.
    fn check_local(&self) -> Result<()> {
        let settings = &self.setup.settings;
        let guards = BTreeMap::from([
            ("network.mode", settings.network.mode != NetworkMode::Open),
            ("container.memory", settings.container.memory.is_some()),
            ("container.cpus", settings.container.cpus.is_some()),
            ("container.pids", settings.container.pids.is_some()),
            ("workspace.hide", !settings.workspace.hide.is_empty()),
            ("workspace.private", !settings.workspace.private.is_empty()),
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

impl Container {
    /// The main process's argument that says how long an unclaimed container waits.
    pub const STANDBY_ARGUMENT: usize = 5;
}
