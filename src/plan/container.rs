//! The container that the engine is to make.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{
    EngineSurvey, GatewayPlan, HostPath, Inputs, LastingHome, Mounts, Purpose, Workspace, guest,
    other_image, selinux,
};
use crate::claude::running;
use crate::claude_names::CLAUDE_DIR;
use crate::engine::{ContainerSpec, ResourceLimits};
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
    /// The image is not the profile's.
    pub stock_image: bool,
    pub adaptation: Option<Adaptation>,
    pub mounts: Mounts,
    pub home: Option<LastingHome>,
    /// Whose the commands are.
    pub account: Account,
    pub preparation: Preparation,
    pub standby_seconds: Option<u64>,
}

impl Inputs<'_> {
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
    /// Claude names them by process number, and two containers hand out the same numbers.
    pub(super) fn keep_claudes_records_apart(&mut self, Inputs { setup, request, .. }: &Inputs) {
        if request.purpose == Purpose::Terminal && request.uses_profile_state() {
            let folder = Path::new(CLAUDE_DIR).join(running::FOLDER);
            let mount_point = HostPath { path: running::FOLDER.into(), is_folder: true };
            self.mounts.to_create.push((setup.profile.claude_dir(), mount_point));
            self.preparation.in_memory.push(folder.clone());
            self.spec.in_memory.push(folder);
        }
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
            mounts: mounts.all.clone(),
            in_memory: Vec::new(),
            network: inputs.network_name(),
            user_namespace: user_namespace.map(str::to_owned),
            labelling: selinux::labelling(inputs, facts, &mounts)?,
            runtime: settings.container.runtime.clone(),
            limits: ResourceLimits {
                memory: settings.container.memory.map(|memory| memory.0).or(fallback.memory),
                cpus: settings.container.cpus.or(fallback.cpus),
                pids: settings.container.pids.map(Into::into).or(fallback.pids),
            },
            shared_memory: (!sealed).then_some(settings.container.shm.0),
            confined: sealed,
        };
        let mut preparation = guest::preparation(inputs, gateway);
        other_image::prepare(inputs, &spec.mounts, &mut preparation);
        Ok(Self {
            engine: engine.clone(),
            spec,
            stock_image: survey.image != setup.profile.image(),
            adaptation: survey.adaptation.clone(),
            mounts,
            home: inputs.lasting_home(),
            account: Account { uid, gid },
            preparation,
            // No later command could use a container that mounts a copy.
            standby_seconds: (settings.standby.unless_zero())
                .filter(|_| !matches!(request.workspace, Workspace::Copy(_)))
                .map(|time| time.as_secs().max(1)),
        })
    }
}
