//! Creates, starts and ends containers.

use std::path::PathBuf;

use bollard::models::{self, ContainerCreateBody, HostConfig, HostConfigLogConfig};
use bollard::query_parameters::{
    CreateContainerOptions, KillContainerOptions, RemoveContainerOptions,
};
use serde::{Deserialize, Serialize};

use super::{Engine, EngineKind, retry, service};
use crate::error::Result;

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

/// It has no environment: variables go to each command, so that the engine stores none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ContainerSpec {
    pub profile: String,
    pub image: String,
    /// Runs as root.
    pub main: Vec<String>,
    pub mounts: Vec<Mount>,
    /// Folders that start empty and end with the container, even within a mount.
    pub in_memory: Vec<PathBuf>,
    /// The engine's name for it. `None` is one of the container's own.
    pub network: Option<String>,
    pub user_namespace: Option<String>,
    pub labelling: Labelling,
    /// An OCI runtime in place of the engine's usual one.
    pub runtime: Option<String>,
    pub limits: ResourceLimits,
    /// The bytes of `/dev/shm`, instead of the engine's 64 MiB.
    pub shared_memory: Option<u64>,
    /// Drops every capability that the main process does not need, and forbids gaining any.
    pub confined: bool,
}

impl ContainerSpec {
    /// One command, with no mounts and no network.
    pub fn bare(profile: String, image: &str, main: &[&str]) -> Self {
        Self {
            profile,
            image: image.into(),
            main: main.iter().map(|word| word.to_string()).collect(),
            mounts: Vec::new(),
            in_memory: Vec::new(),
            network: Some("none".into()),
            user_namespace: None,
            labelling: Labelling::Unneeded,
            runtime: None,
            limits: ResourceLimits::default(),
            shared_memory: None,
            confined: false,
        }
    }

    fn body(&self, kind: EngineKind) -> ContainerCreateBody {
        let (mut binds, mut mounts) = (Vec::new(), Vec::new());
        for Mount { source, target, read_only } in &self.mounts {
            let (source, target) = (source.display().to_string(), target.display().to_string());
            let label = if self.labelling == Labelling::Shared { ",z" } else { "" };
            // Only the short form takes a label, and Podman splits the long form at commas.
            let comma =
                kind == EngineKind::Podman && (source.contains(',') || target.contains(','));
            if comma || !label.is_empty() {
                binds.push(format!(
                    "{source}:{target}:{}{label}",
                    if *read_only { "ro" } else { "rw" }
                ));
            } else {
                mounts.push(models::Mount {
                    source: Some(source),
                    target: Some(target),
                    typ: Some(models::MountType::BIND),
                    read_only: Some(*read_only),
                    ..Default::default()
                });
            }
        }
        let words = |words: &[&str]| words.iter().map(|word| word.to_string()).collect::<Vec<_>>();
        let mut security = words(if self.confined { &["no-new-privileges"] } else { &[] });
        security.extend((self.labelling == Labelling::Disabled).then(|| "label=disable".into()));
        let tmpfs = |folder: &PathBuf| (folder.display().to_string(), "mode=1777,size=1m".into());
        let host_config = HostConfig {
            auto_remove: Some(true),
            binds: Some(binds),
            mounts: Some(mounts),
            tmpfs: Some(self.in_memory.iter().map(tmpfs).collect()),
            // Through this API, Podman's default would be a bridge that all containers share.
            network_mode: self
                .network
                .clone()
                .or((kind == EngineKind::Podman).then(|| "private".into())),
            userns_mode: self.user_namespace.clone(),
            runtime: self.runtime.clone(),
            security_opt: Some(security),
            cap_drop: Some(words(if self.confined { &["ALL"] } else { &["NET_RAW", "MKNOD"] })),
            cap_add: self
                .confined
                .then(|| words(&["CHOWN", "DAC_OVERRIDE", "KILL", "SETGID", "SETUID"])),
            memory: self.limits.memory.map(|bytes| bytes as i64),
            shm_size: self.shared_memory.map(|bytes| bytes as i64),
            nano_cpus: self.limits.cpus.map(|cores| (cores * 1e9) as i64),
            pids_limit: self.limits.pids.map(i64::from),
            // Otherwise the engine writes all tunnelled traffic to disk.
            log_config: Some(HostConfigLogConfig { typ: Some("none".into()), config: None }),
            ..Default::default()
        };
        ContainerCreateBody {
            image: Some(self.image.clone()),
            entrypoint: Some(self.main[..1].to_vec()),
            cmd: Some(self.main[1..].to_vec()),
            user: Some("0:0".into()),
            working_dir: Some("/".into()),
            labels: Some([(LABEL.into(), self.profile.clone())].into()),
            open_stdin: Some(true),
            stdin_once: Some(true),
            attach_stdin: Some(true),
            attach_stdout: Some(true),
            attach_stderr: Some(true),
            host_config: Some(host_config),
            ..Default::default()
        }
    }
}

impl Engine {
    pub async fn create(&self, name: &str, spec: &ContainerSpec) -> Result<()> {
        let options = CreateContainerOptions { name: Some(name.into()), ..Default::default() };
        let runtime = spec.runtime.as_deref();
        let creator = self.creating_with(runtime);
        let lock = match spec.user_namespace.as_ref().is_some_and(|ids| ids.starts_with("keep-id"))
        {
            true => {
                service::lock_for_creating(&self.host, &format!("{:?}", creator.endpoint.address))
                    .await
            }
            false => None,
        };
        let api = creator.api().await?;
        let create = || api.create_container(Some(options.clone()), spec.body(self.facts.kind));
        let created = retry::past_removals(create).await;
        drop(lock);
        if let Err(cause) = created {
            return Err(self.explain(self.failure("create the container", cause)).await);
        }
        if let Some(runtime) = runtime
            && let Err(error) = self.confirm_runtime(name, runtime).await
        {
            return self.remove(name).await.and(Err(error));
        }
        Ok(())
    }

    pub async fn start(&self, name: &str) -> Result<()> {
        let Err(cause) = self.api().await?.start_container(name, None).await else { return Ok(()) };
        Err(self.explain(self.failure("start the container", cause)).await)
    }

    /// Asks the main process to end the session.
    pub async fn terminate(&self, name: &str) -> Result<()> {
        let options = KillContainerOptions { signal: "TERM".into() };
        let sent = self.api().await?.kill_container(name, Some(options)).await;
        self.if_found("stop the container", sent).map(drop)
    }

    /// The reply comes only once the engine has cleaned up, so it is not waited for.
    pub async fn signal_unattended(&self, name: &str, signal: &str) {
        self.post_unattended(&format!("/containers/{name}/kill?signal={signal}")).await.ok();
    }

    /// Returns once a container that has ended is gone, or the engine cannot say.
    pub async fn wait_for_removal(&self, name: &str) {
        let Ok(api) = self.api().await else { return };
        while api.inspect_container(name, None).await.is_ok() {
            tokio::time::sleep(std::time::Duration::from_millis(25)).await;
        }
    }

    /// Whether it has processes, even paused ones. False if the engine cannot say.
    pub async fn is_running(&self, name: &str) -> bool {
        let Ok(api) = self.api().await else { return false };
        let state = api.inspect_container(name, None).await.ok().and_then(|found| found.state);
        state.is_some_and(|state| state.running == Some(true) || state.paused == Some(true))
    }

    /// Whether there was such a container.
    pub async fn remove(&self, name: &str) -> Result<bool> {
        let options = RemoveContainerOptions { force: true, v: true, ..Default::default() };
        let removed = self.api().await?.remove_container(name, Some(options)).await;
        Ok(self.if_found("remove the container", removed)?.is_some())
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
            mounts: vec![Mount { source: "/a".into(), target: "/b".into(), read_only: true }],
            in_memory: Vec::new(),
            network: None,
            user_namespace: None,
            labelling: Labelling::Shared,
            runtime: None,
            limits: ResourceLimits::default(),
            shared_memory: None,
            confined: false,
        };
        let config = spec.body(EngineKind::Podman).host_config.unwrap();
        assert_eq!(config.binds.unwrap(), ["/a:/b:ro,z"]);
        assert_eq!((config.cap_add, config.privileged), (None, None));
    }
}
