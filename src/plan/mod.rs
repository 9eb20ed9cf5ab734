//! From a request and what is known of the host to a [`Plan`]. Nothing here reads or writes.

mod briefing;
mod container;
mod editor;
mod environment;
mod git;
pub mod guest;
mod lasting_home;
mod managed;
mod mounts;
mod network;
mod other_image;
mod request;
mod secrets;
mod selinux;
mod survey;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use container::ContainerPlan;
pub use environment::{Environment, Value};
pub use git::SignerPlan;
pub use lasting_home::LastingHome;
pub use mounts::Mounts;
pub use network::{BrokerPlan, GatewayPlan, PLACEHOLDER, ProxyPlan, policy};
pub use request::{ClaudeState, Isolation, Maintenance, Purpose, Request, Turns, Workspace};
pub use secrets::{SecretPlan, SecretsPlan};
pub use survey::{EditorSurvey, EngineSurvey, HostPath, SharedPieces, Survey};

use crate::checkpoint::CheckpointScope;
use crate::claude::credential::CredentialSource;
use crate::error::{Error, Result};
use crate::home::Setup;
use crate::home::settings::{NetworkMode, WorkspacePath};
use crate::protocol::guest::WORKSPACE;
use crate::text;

/// All that a session will do, as plain data. It names where a secret comes from, and holds none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub profile: String,
    /// The command, as `clause ps` shows it.
    pub label: String,
    /// See [`Request::again`].
    pub again: Vec<String>,
    pub purpose: Purpose,
    pub isolation: Isolation,
    pub state: ClaudeState,
    /// `None` unless the isolation is a container.
    pub container: Option<ContainerPlan>,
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
    /// What a checkpoint would cover.
    pub scope: Option<CheckpointScope>,
    pub checkpoint: bool,
    /// Each thing that lets more through the boundary than a plain launch does.
    pub widened: Vec<String>,
}

/// The inputs, as the parts of the planner share them.
struct Inputs<'a> {
    setup: &'a Setup,
    request: &'a Request,
    survey: &'a Survey,
    workdir: &'a Path,
}

impl Plan {
    /// Another image may have no bash.
    pub fn shell(&self) -> &'static str {
        let other = self.container.as_ref().and_then(|planned| planned.adaptation.as_ref());
        if other.is_some_and(|image| !image.has_bash) { "sh" } else { "bash" }
    }

    /// The command that launches the same way again, with these words too.
    pub fn again_with(&self, words: &[String]) -> String {
        text::printable(&format!("clause {}", shell_words::join(self.again.iter().chain(words))))
    }

    /// `setup` has the settings that [`Purpose::settings`] gives.
    pub fn new(setup: &Setup, request: &Request, survey: &Survey) -> Result<Self> {
        let settings = &setup.settings;
        let root = survey.layout.as_ref().map(|layout| layout.root.as_path());
        let outside_git_dir = survey.layout.as_ref().and_then(|layout| layout.outside_git_dir());
        // Git's pointers hold host paths, so they work only where both sides keep them.
        let host_path = outside_git_dir.is_some()
            || (settings.workspace.path == WorkspacePath::Host
                && matches!(request.workspace, Workspace::Folder { .. })
                && root.is_some_and(mounts::is_free));
        let fixed = if request.purpose.is_sealed() { guest::SEALED_WORK } else { WORKSPACE };
        let workdir =
            root.filter(|_| host_path || !request.is_contained()).unwrap_or(Path::new(fixed));
        let inputs = Inputs { setup, request, survey, workdir };

        let mut env = environment::plan(&inputs)?;
        let mut gateway = network::plan(&inputs, &mut env)?;
        secrets::add(&inputs, &mut gateway, &mut env)?;
        let mut container = match &survey.engine {
            Some(engine) => Some(ContainerPlan::new(&inputs, engine, &gateway)?),
            None if request.purpose.is_sealed() => None,
            None => inputs.check_local().map(|()| None)?,
        };
        if let Some(container) = &mut container {
            editor::add(&inputs, container, &mut gateway, &mut env);
            git::add_signer(&inputs, container, &mut gateway);
            secrets::note_mounts(container, &mut gateway);
            container.keep_claudes_records_apart(&inputs);
        }

        let scope =
            root.filter(|_| matches!(request.workspace, Workspace::Folder { .. })).map(|root| {
                let private = settings.workspace.private.below(&root.join(&survey.subfolder));
                let secrets = survey.secrets.iter().map(|entry| entry.path.clone());
                CheckpointScope {
                    root: root.into(),
                    git_dir: outside_git_dir.map(Path::to_owned),
                    skip: secrets.chain(private).collect(),
                }
            });
        Ok(Self {
            profile: setup.profile.name.to_string(),
            label: request.label.into(),
            again: request.again.clone(),
            purpose: request.purpose,
            isolation: request.isolation,
            state: request.state,
            widened: briefing::widened(&inputs, &gateway),
            container,
            workspace: root.map(Path::to_owned),
            workdir: workdir.into(),
            start: workdir.join(&survey.subfolder).components().collect(),
            lacks_git: survey.lacks_git,
            env,
            credential: survey.credential.source(),
            network: settings.network.mode,
            gateway,
            on_create: Some(settings.container.on_create.clone()).filter(|text| !text.is_empty()),
            checkpoint: settings.workspace.checkpoint && scope.is_some(),
            scope,
        })
    }
}

impl Plan {
    /// What of the host the session is given to write.
    pub fn writable(&self) -> Vec<PathBuf> {
        let mounts = self.container.iter().flat_map(|container| &container.spec.mounts);
        let sources = mounts.filter(|mount| !mount.read_only).map(|mount| &mount.source);
        sources.chain(&self.workspace).cloned().collect()
    }
}

impl Inputs<'_> {
    /// A guard that only a container can give stops the command.
    fn check_local(&self) -> Result<()> {
        let settings = &self.setup.settings;
        let guards = BTreeMap::from([
            ("network.mode", settings.network.mode != NetworkMode::Open),
            ("container.memory", settings.container.memory.is_some()),
            ("container.cpus", settings.container.cpus.is_some()),
            ("container.pids", settings.container.pids.is_some()),
            ("container.runtime", settings.container.runtime.is_some()),
            ("secrets", self.has_secrets()),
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
