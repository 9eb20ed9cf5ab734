//! Creates, starts and ends containers.

use std::path::PathBuf;

use hyper::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::nesting::{Nesting, Volume};
use super::socket::Attached;
use super::{Engine, EngineKind, service};
use crate::diagnostics::timed;
use crate::error::{OrLog, Result};

/// On every container, with the profile's name as its value.
const LABEL: &str = "clause.profile";

pub fn new_name() -> String {
    format!("clause-{}", &uuid::Uuid::new_v4().simple().to_string()[..12])
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mount {
    pub source: PathBuf,
    pub target: PathBuf,
    pub read_only: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ResourceLimits {
    pub memory: Option<u64>,
    pub cpus: Option<f64>,
    pub pids: Option<u32>,
}

/// How mounts become readable under SELinux.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Labelling {
    Unneeded,
    /// `z`, never `Z`: a private label would lock a profile's other sessions out.
    Shared,
    /// For a mounted home folder, which must keep its labels.
    Disabled,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnNetwork {
    /// Docker turns IPv6 off in such a container, but a kernel without it refuses the switch.
    pub turn_on_ipv6: bool,
}

/// It has no environment: variables go to each command, so that the engine stores none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ContainerSpec {
    pub profile: String,
    pub image: String,
    /// Runs as root.
    pub main: Vec<String>,
    /// Those of the image's variables that the main process gets empty.
    pub emptied_variables: Vec<String>,
    pub mounts: Vec<Mount>,
    pub volume: Option<Volume>,
    /// Folders that start empty and end with the container, even within a mount.
    pub in_memory: Vec<PathBuf>,
    /// The engine's name for it. `None` is one of the container's own.
    pub network: Option<String>,
    /// The main process makes a network, in a container that has none.
    pub own_network: Option<OwnNetwork>,
    pub user_namespace: Option<String>,
    pub labelling: Labelling,
    /// An OCI runtime in place of the engine's usual one.
    pub runtime: Option<String>,
    pub limits: ResourceLimits,
    /// The bytes of `/dev/shm`, instead of the engine's 64 MiB.
    pub shared_memory: Option<u64>,
    /// Drops every capability that the main process does not need, and forbids gaining any.
    pub confined: bool,
    /// A profile of [`super::seccomp`]'s, in place of the engine's own.
    pub seccomp: Option<String>,
    /// It holds a session's Docker engine.
    pub nesting: Option<Nesting>,
}

impl ContainerSpec {
    /// One command, with no mounts and no network.
    pub fn bare(profile: String, image: &str, main: &[&str]) -> Self {
        Self {
            profile,
            image: image.into(),
            main: main.iter().map(|word| word.to_string()).collect(),
            emptied_variables: Vec::new(),
            mounts: Vec::new(),
            volume: None,
            in_memory: Vec::new(),
            network: Some("none".into()),
            own_network: None,
            user_namespace: None,
            labelling: Labelling::Unneeded,
            runtime: None,
            limits: ResourceLimits::default(),
            shared_memory: None,
            confined: false,
            seccomp: None,
            nesting: None,
        }
    }

    /// The engines read a null as a field that was left out.
    fn body(&self, kind: EngineKind) -> Value {
        let (mut binds, mut mounts) = (Vec::new(), Vec::new());
        for Mount { source, target, read_only } in &self.mounts {
            let (source, target) = (source.display().to_string(), target.display().to_string());
            let label = if self.labelling == Labelling::Shared { ",z" } else { "" };
            // Only the short form takes a label, and Podman splits the long form at commas.
            let comma =
                kind == EngineKind::Podman && (source.contains(',') || target.contains(','));
            if comma || !label.is_empty() {
                let access = if *read_only { "ro" } else { "rw" };
                binds.push(format!("{source}:{target}:{access}{label}"));
            } else {
                mounts.push(json!({ "Type": "bind", "Source": source, "Target": target, "ReadOnly": read_only }));
            }
        }
        if let Some(Volume { name, target }) = &self.volume {
            mounts.push(json!({ "Type": "volume", "Source": name, "Target": target }));
        }
        let (mut security, mut dropped, mut added) = (Vec::new(), vec!["NET_RAW", "MKNOD"], None);
        if self.confined {
            security.push("no-new-privileges");
            dropped = vec!["ALL"];
            added = Some(vec!["CHOWN", "DAC_OVERRIDE", "KILL", "SETGID", "SETUID"]);
        }
        let mut switches = Map::new();
        if let Some(OwnNetwork { turn_on_ipv6 }) = self.own_network {
            dropped.retain(|name| *name != "NET_RAW");
            added.get_or_insert_default().extend(["NET_ADMIN", "NET_RAW"]);
            if turn_on_ipv6 {
                switches.insert("net.ipv6.conf.all.disable_ipv6".into(), "0".into());
            }
        }
        if self.labelling == Labelling::Disabled {
            security.push("label=disable");
        }
        let seccomp = self.seccomp.as_ref().map(|profile| format!("seccomp={profile}"));
        security.extend(seccomp.as_deref());
        let network = match (&self.network, kind) {
            // Through this API, Podman's default would be a bridge that all containers share.
            (None, EngineKind::Podman) => Some("private"),
            (chosen, _) => chosen.as_deref(),
        };
        let tmpfs = |folder: &PathBuf| (folder.display().to_string(), "mode=1777,size=1m".into());
        let mut body = json!({
            "Image": self.image,
            "Entrypoint": self.main[..1],
            "Cmd": self.main[1..],
            "Env": Vec::from_iter(self.emptied_variables.iter().map(|name| format!("{name}="))),
            "User": "0:0",
            "WorkingDir": "/",
            "Labels": { LABEL: self.profile },
            // The engine would run the image's check with the capabilities that process 1 has dropped.
            "Healthcheck": { "Test": ["NONE"] },
            "OpenStdin": true,
            "StdinOnce": true,
            "AttachStdin": true,
            "AttachStdout": true,
            "AttachStderr": true,
            "HostConfig": {
                "AutoRemove": true,
                "Binds": binds,
                "Mounts": mounts,
                "Tmpfs": Map::from_iter(self.in_memory.iter().map(tmpfs)),
                "NetworkMode": network,
                "Sysctls": switches,
                "UsernsMode": self.user_namespace,
                "Runtime": self.runtime,
                "SecurityOpt": security,
                "CapDrop": dropped,
                "CapAdd": added,
                "Memory": self.limits.memory,
                "ShmSize": self.shared_memory,
                "NanoCpus": self.limits.cpus.map(|cores| (cores * 1e9) as i64),
                "PidsLimit": self.limits.pids,
                // Otherwise the engine writes all tunnelled traffic to disk.
                "LogConfig": { "Type": "none" },
            },
        });
        if let Some(nesting) = &self.nesting {
            nesting.apply(&mut body["HostConfig"], kind);
        }
        body
    }
}

impl Engine {
    pub async fn create(&self, name: &str, spec: &ContainerSpec) -> Result<()> {
        let runtime = spec.runtime.as_deref();
        let creator = self.creating_with(runtime);
        let mut lock = None;
        if spec.user_namespace.as_ref().is_some_and(|ids| ids.starts_with("keep-id")) {
            lock =
                service::lock_for_creating(&self.host, &format!("{:?}", creator.endpoint.address))
                    .await;
        }
        let path = format!("/containers/create?name={name}");
        let created =
            creator.post("create the container", &path, &spec.body(self.facts.kind)).await;
        drop(lock);
        if let Err(error) = created {
            return Err(self.explain(error).await);
        }
        if let Some(runtime) = runtime
            && let Err(error) = self.confirm_runtime(name, runtime).await
        {
            return self.remove(name).await.and(Err(error));
        }
        Ok(())
    }

    pub async fn start(&self, name: &str) -> Result<()> {
        let path = format!("/containers/{name}/start");
        match self.post("start the container", &path, &Value::Null).await {
            Ok(()) => Ok(()),
            Err(error) => Err(self.explain(error).await),
        }
    }

    /// A container that fails to start is left for the caller to remove.
    pub async fn run_attached(&self, name: &str, spec: &ContainerSpec) -> Result<Attached> {
        timed("create the container", self.create(name, spec)).await?;
        let attached = timed("attach", self.attach(name)).await?;
        timed("start the container", self.start(name)).await?;
        Ok(attached)
    }

    /// Asks the main process to end the session.
    pub async fn terminate(&self, name: &str) -> Result<()> {
        let path = format!("/containers/{name}/kill?signal=TERM");
        self.if_found("stop the container", Method::POST, &path).await.map(drop)
    }

    /// The reply comes only once the engine has cleaned up, so it is not waited for.
    pub async fn signal_unattended(&self, name: &str, signal: &str) {
        self.post_unattended(&format!("/containers/{name}/kill?signal={signal}"))
            .await
            .or_log("signal the container");
    }

    /// Returns once a container that has ended is gone, or the engine cannot say.
    pub async fn wait_for_removal(&self, name: &str) {
        while self.get_json(&format!("/containers/{name}/json")).await.is_ok() {
            tokio::time::sleep(std::time::Duration::from_millis(25)).await;
        }
    }

    /// Whether it has processes, even paused ones. False if the engine cannot say.
    pub async fn is_running(&self, name: &str) -> bool {
        let found = self.get_json(&format!("/containers/{name}/json")).await.unwrap_or_default();
        found["State"]["Running"] == true || found["State"]["Paused"] == true
    }

    /// Whether there was such a container.
    pub async fn remove(&self, name: &str) -> Result<bool> {
        let path = format!("/containers/{name}?force=true&v=true");
        Ok(self.if_found("remove the container", Method::DELETE, &path).await?.is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selinux_mounts_get_the_shared_label() {
        let spec = ContainerSpec {
            profile: "default".into(),
            image: "clause".into(),
            main: vec!["sh".into()],
            emptied_variables: Vec::new(),
            mounts: vec![Mount { source: "/a".into(), target: "/b".into(), read_only: true }],
            volume: None,
            in_memory: Vec::new(),
            network: None,
            own_network: None,
            user_namespace: None,
            labelling: Labelling::Shared,
            runtime: None,
            limits: ResourceLimits::default(),
            shared_memory: None,
            confined: false,
            seccomp: None,
            nesting: None,
        };
        let config = &spec.body(EngineKind::Podman)["HostConfig"];
        assert_eq!(config["Binds"], json!(["/a:/b:ro,z"]));
        assert!(config["CapAdd"].is_null() && config["Privileged"].is_null());
    }
}
