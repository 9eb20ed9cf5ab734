//! The container that the engine is to make.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{
    EngineSurvey, GatewayPlan, HostPath, Inputs, LastingHome, Mounts, guest, other_image, selinux,
};
use crate::claude_names::CLAUDE_DIR;
use crate::engine::{ContainerSpec, EngineKind, Facts, OwnNetwork, ResourceLimits};
use crate::error::Result;
use crate::home::settings::NetworkMode;
use crate::image::other::Adaptation;
use crate::protocol::guest::{Account, Preparation, Role};

/// For a sealed call, where the settings give no limit of their own.
const SEALED_LIMITS: ResourceLimits =
    ResourceLimits { memory: Some(2 << 30), cpus: Some(1.0), pids: Some(512) };

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ContainerPlan {
    pub engine: EngineSurvey,
    pub spec: ContainerSpec,
    /// It is empty until [`super::Plan::pin_image`], since the image may have yet to be built.
    pub image_id: String,
    /// The image is not the profile's.
    pub stock_image: bool,
    pub adaptation: Option<Adaptation>,
    pub mounts: Mounts,
    pub home: Option<LastingHome>,
    /// Whose the commands are.
    pub account: Account,
    pub preparation: Preparation,
    pub standby_seconds: Option<u64>,
    /// Whether it has a Docker engine from the start.
    pub docker: bool,
}

impl Inputs<'_> {
    /// Whether the guest gives the container a network. A sealed call has only its gateway's ports.
    pub(super) fn makes_network(&self) -> bool {
        self.setup.settings.network.mode != NetworkMode::Open && !self.request.purpose.is_sealed()
    }

    /// An engine that cannot enforce the default may refuse to start a container with it.
    fn process_limit(&self, facts: &Facts) -> Option<u32> {
        let limit = self.setup.settings.container.pids.get();
        if self.setup.layers.is_written("container.pids") {
            Some(limit)
        } else if self.request.purpose.is_sealed() {
            SEALED_LIMITS.pids
        } else {
            facts.limits_processes.then_some(limit)
        }
    }

    /// The engine's name for the container's network. `None` is one of its own.
    pub(super) fn network_name(&self) -> Option<String> {
        let network = &self.setup.settings.network;
        let usual = || self.survey.engine.as_ref()?.facts.default_network.clone();
        match network.mode {
            NetworkMode::Open => network.name.clone().or_else(usual),
            _ => Some("none".into()),
        }
    }
}

impl ContainerPlan {
    /// Whether files have the host's inodes inside. A runtime such as gVisor has a kernel of its own.
    pub fn has_host_inodes(&self) -> bool {
        self.engine.facts.shares_kernel && self.spec.runtime.is_none()
    }

    /// Gives the session its own folder of this name in Claude's, and returns its path inside.
    pub(super) fn keep_in_memory(&mut self, inputs: &Inputs, name: &str) -> PathBuf {
        let folder = Path::new(CLAUDE_DIR).join(name);
        if let Some(claude_dir) = inputs.claude_dir() {
            self.mounts
                .to_create
                .push((claude_dir, HostPath { path: name.into(), is_folder: true }));
        }
        self.preparation.in_memory.push(folder.clone());
        self.spec.in_memory.push(folder.clone());
        folder
    }

    pub(super) fn new(
        inputs: &Inputs,
        engine: &EngineSurvey,
        gateway: &GatewayPlan,
    ) -> Result<Self> {
        let Inputs { setup, request, survey, .. } = *inputs;
        let (settings, facts, sealed) =
            (&setup.settings, &engine.facts, request.purpose.is_sealed());
        let (uid, gid, user_namespace) = facts.identity(&setup.host);
        let mounts = Mounts::plan(inputs, &engine.guest)?;
        let fallback = if sealed { SEALED_LIMITS } else { ResourceLimits::default() };
        let spec = ContainerSpec {
            profile: setup.profile.name.to_string(),
            image: survey.image.clone(),
            main: vec![Role::Init.path()],
            emptied_variables: Vec::new(),
            mounts: mounts.all.clone(),
            volume: None,
            in_memory: Vec::new(),
            network: inputs.network_name(),
            own_network: inputs.makes_network().then_some(OwnNetwork {
                turn_on_ipv6: facts.kind == EngineKind::Docker && facts.has_ipv6,
            }),
            user_namespace: user_namespace.map(str::to_owned),
            labelling: selinux::labelling(inputs, facts, &mounts)?,
            runtime: settings.container.runtime.clone(),
            limits: ResourceLimits {
                memory: settings.container.memory.map(|memory| memory.0).or(fallback.memory),
                cpus: settings.container.cpus.or(fallback.cpus),
                pids: inputs.process_limit(facts),
            },
            shared_memory: (!sealed).then_some(settings.container.shm.0),
            confined: sealed,
            seccomp: None,
            nesting: None,
        };
        let mut preparation = guest::preparation(inputs, gateway);
        if !sealed {
            preparation.home_links = Some(super::home_links::plan(inputs, &spec.mounts));
        }
        other_image::prepare(inputs, &spec.mounts, &mut preparation);
        Ok(Self {
            engine: engine.clone(),
            spec,
            image_id: String::new(),
            stock_image: !survey.is_profiles_image,
            adaptation: survey.adaptation.clone(),
            mounts,
            home: inputs.lasting_home(),
            account: Account { uid, gid },
            preparation,
            standby_seconds: settings.standby.unless_zero().map(|time| time.as_secs().max(1)),
            docker: inputs.has_docker(),
        })
    }
}
