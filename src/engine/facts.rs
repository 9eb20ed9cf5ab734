//! What a plan needs to know about an engine.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::support::{self, Version};
use super::{Engine, EngineKind};
use crate::error::Result;
use crate::host::Host;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    pub kind: EngineKind,
    pub rootless: bool,
    pub selinux: bool,
    pub apparmor: bool,
    /// Docker's `userns-remap`, under which the host user would not own what a container writes.
    pub remaps_users: bool,
    /// False for an engine in a virtual machine, where inode numbers differ from the host's.
    pub shares_kernel: bool,
    /// Its machine's, as Rust spells it.
    pub architecture: String,
    /// What its `run` command would use, where its API would not.
    pub default_network: Option<String>,
    /// False on a kernel that was started without IPv6.
    pub has_ipv6: bool,
    /// Whether it can enforce a limit on a container's processes.
    pub limits_processes: bool,
    /// Docker, confined as a snap.
    pub snap: bool,
    /// The version of its API that clause speaks.
    pub api: Version,
}

impl Facts {
    /// What to say of an engine that [`Self::drops_limits`].
    pub const NO_LIMITS: &str = "cannot limit CPU, memory or processes without cgroups v2";

    /// True of a local Podman, and the best guess for an engine that cannot be asked.
    pub fn assumed(host: &Host, kind: EngineKind) -> Self {
        Self {
            kind,
            rootless: kind == EngineKind::Podman && host.uid != 0,
            selinux: Path::new("/sys/fs/selinux/enforce").exists(),
            apparmor: host.uid == 0 && Path::new("/sys/kernel/security/apparmor").exists(),
            remaps_users: false,
            shares_kernel: cfg!(target_os = "linux"),
            architecture: std::env::consts::ARCH.into(),
            default_network: None,
            has_ipv6: true,
            limits_processes: kind == EngineKind::Docker || host.uid == 0,
            snap: false,
            api: support::OLDEST_API,
        }
    }

    /// `system` and `kernel` are the host's, as `uname` gives them.
    pub fn from_info(info: &Value, system: &str, kernel: &str) -> Self {
        let option = |name: &str| {
            let options = info["SecurityOptions"].as_array().into_iter().flatten();
            options.filter_map(Value::as_str).any(|option| option.starts_with(name))
        };
        let desktop = info["OperatingSystem"].as_str().is_some_and(|name| name.contains("Desktop"));
        // There, as under a rootless Docker, the host user's files are root's.
        let linux_desktop = desktop && system == "Linux" && !kernel.contains("microsoft");
        let podman = info.get("BuildahVersion").is_some();
        let rootless = option("name=rootless") || info["Rootless"] == true;
        // Podman reports the kernel's controller, which only systemd can hand to a rootless engine.
        let has_cgroups =
            !rootless || (info["CgroupVersion"] == "2" && info["CgroupDriver"] == "systemd");
        Self {
            kind: if podman { EngineKind::Podman } else { EngineKind::Docker },
            rootless: rootless || linux_desktop,
            selinux: option("name=selinux"),
            apparmor: option("name=apparmor"),
            remaps_users: option("name=userns"),
            shares_kernel: info["KernelVersion"] == kernel && !desktop,
            architecture: match info["Architecture"].as_str() {
                Some("amd64") => "x86_64",
                Some("arm64") => "aarch64",
                named => named.unwrap_or(std::env::consts::ARCH),
            }
            .into(),
            default_network: None,
            has_ipv6: true,
            limits_processes: info["PidsLimit"] == true && has_cgroups,
            snap: info["DockerRootDir"].as_str().is_some_and(|root| root.starts_with("/var/snap/")),
            api: support::OLDEST_API,
        }
    }

    /// The uid and gid inside that own files as the host user, and the user namespace for that.
    pub fn identity(&self, host: &Host) -> (u32, u32, Option<&'static str>) {
        match (self.kind, self.rootless) {
            (EngineKind::Podman, true) => (1000, 1000, Some("keep-id:uid=1000,gid=1000")),
            (EngineKind::Docker, true) => (0, 0, None),
            (_, false) => (host.uid, host.gid, self.remaps_users.then_some("host")),
        }
    }

    /// Under cgroups v1 a rootless engine takes limits and drops them without a word.
    pub fn drops_limits(&self) -> bool {
        let unified = Path::new("/sys/fs/cgroup/cgroup.controllers").exists();
        self.rootless && self.shares_kernel && !unified
    }

    /// Such as "rootless podman".
    pub fn name(&self) -> String {
        format!("{}{}", if self.rootless { "rootless " } else { "" }, self.kind)
    }
}

impl Engine {
    /// The one request of a launch that names no version, since its reply tells which to name.
    pub(super) async fn ask_facts(&self) -> Result<Facts> {
        let (info, host) = (self.get("/info").await?, rustix::system::uname());
        let offered = info.headers().get("api-version").and_then(|value| value.to_str().ok());
        let (system, kernel) = (host.sysname().to_string_lossy(), host.release().to_string_lossy());
        Ok(Facts {
            api: support::negotiate(offered),
            // On Linux the engine has this kernel, or a virtual machine of its own that has IPv6.
            has_ipv6: !cfg!(target_os = "linux") || Path::new("/proc/sys/net/ipv6").exists(),
            ..Facts::from_info(info.body(), &system, &kernel)
        })
    }
}
