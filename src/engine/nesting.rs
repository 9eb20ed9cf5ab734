//! What a container needs to hold a Docker engine that has no root, and the volumes of such engines.

use std::path::PathBuf;

use hyper::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Engine, EngineKind};
use crate::error::Result;

/// The engines' own profiles forbid mounting. Ubuntu also forbids user namespaces to a program with
/// none, and has the first of these for programs that need them. Both forbid nothing.
pub const APPARMOR_PROFILES: [&str; 2] = ["rootlesskit", "unconfined"];

/// Podman's `ALL` would also make the container's cgroup writable, and so its limits.
const PODMAN_MASKS: &str = "/proc/*:/sys/firmware:/sys/dev/block:/sys/fs/selinux:\
    /sys/devices/virtual/powercap:/sys/devices/system/cpu/*/thermal_throttle";

/// The container that holds a session's Docker engine is named after the session's.
pub fn docker_name(session: &str) -> String {
    format!("{session}-docker")
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Volume {
    /// With `None` it ends with the container.
    pub name: Option<String>,
    pub target: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Nesting {
    /// The user is the container's root, whom only `SETFCAP` lets into another namespace.
    pub maps_root: bool,
    pub apparmor_profile: Option<String>,
}

impl Nesting {
    /// Changes the `HostConfig` of an ordinary container.
    pub(super) fn apply(&self, config: &mut Value, kind: EngineKind) {
        let mut capabilities = vec!["SETUID", "SETGID"];
        if self.maps_root {
            capabilities.push("SETFCAP");
        }
        (config["CapDrop"], config["CapAdd"]) = (json!(["ALL"]), json!(capabilities));
        let mut options = Vec::new();
        // The kernel mounts no new /proc or /sys while a part of the old one is covered.
        match kind {
            EngineKind::Podman => options.push(format!("unmask={PODMAN_MASKS}")),
            EngineKind::Docker => {
                (config["MaskedPaths"], config["ReadonlyPaths"]) = (json!([]), json!([]))
            }
        }
        if let Some(profile) = &self.apparmor_profile {
            options.push(format!("apparmor={profile}"));
        }
        if let Some(security) = config["SecurityOpt"].as_array_mut() {
            security.extend(options.into_iter().map(Value::from));
        }
    }
}

impl Engine {
    /// While a container has it, the error's kind is `InUse`.
    pub async fn remove_volume(&self, name: &str) -> Result<()> {
        let path = format!("/volumes/{name}");
        self.if_found("remove the volume", Method::DELETE, &path).await.map(drop)
    }
}
