//! Whether a session can have a Docker engine of its own, and what it is told of that.

use super::{Environment, Grant, Inputs, Purpose, Value, Workspace};
use crate::protocol::docker::{SESSION_NAME, is_engines_socket};

/// In a container, Testcontainers would look for published ports at the bridge's address.
const FOR_TESTCONTAINERS: [(&str, &str); 2] = [
    ("TESTCONTAINERS_HOST_OVERRIDE", "localhost"),
    ("TESTCONTAINERS_CONNECTION_MODE", "docker_host"),
];

impl Inputs<'_> {
    /// Not if the user has mounted another engine's socket in its place.
    pub(super) fn may_have_docker(&self) -> bool {
        self.grants.has(Grant::Docker)
            && self.request.is_contained()
            && !self.survey.mounts.iter().any(|(mount, _)| is_engines_socket(&mount.target))
    }

    /// Whether it has one from the start.
    pub(super) fn has_docker(&self) -> bool {
        self.setup.settings.container.docker && self.may_have_docker()
    }
}

/// The user can allow the engine later, so every session that may have one gets these.
pub(super) fn add_variables(inputs: &Inputs, env: &mut Environment) {
    if inputs.may_have_docker() && !env.0.contains_key("DOCKER_HOST") {
        for (name, value) in FOR_TESTCONTAINERS {
            env.0.entry(name.into()).or_insert(Value::Text(value.into()));
        }
    }
}

pub(super) fn for_claude(inputs: &Inputs) -> Option<String> {
    if !inputs.may_have_docker() {
        return None;
    }
    let status = match (inputs.setup.settings.container.docker, inputs.request.purpose) {
        (true, _) => {
            "Docker works here, with an engine of this session's own that starts at first use."
        }
        (false, Purpose::Terminal) => {
            "Docker is off. If you need it, run `docker ps`, which asks the user, and tell them why. \
             They allow it in clause's panel, and it then works at once."
        }
        (false, _) => {
            return Some("- Docker is off. The user gets it by launching with `--docker`.".into());
        }
    };
    let home = if inputs.lasting_home().is_some() { " and the home folder" } else { "" };
    let data = match inputs.request.workspace {
        Workspace::Folder { .. } => "images and volumes last",
        Workspace::Copy(_) | Workspace::Scratch => "images and volumes go with it",
    };
    Some(format!(
        "- {status} Compose, builds and Testcontainers need no set-up. Published ports are at \
         localhost, and {SESSION_NAME} leads back here. Containers have the same network rules. \
         They can mount the workspace{home}, but not /tmp. They stop with the session, \
         and {data}. If `docker` is not found, install Debian's docker-cli, \
         docker-compose and docker-buildx."
    ))
}
