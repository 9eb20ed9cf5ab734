//! What a local Podman will do, read from its `containers.conf`. Its Docker-compatible API ignores
//! the choice of network there, and is too slow to ask about the rest.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::files;
use crate::host::Host;

/// `None` for a network of the container's own, which is what Podman gives unless told otherwise.
pub fn default_network(host: &Host) -> Option<String> {
    setting(host, "containers", "netns").filter(|name| !matches!(&**name, "" | "private"))
}

/// Whether a rootless Podman can limit processes. It needs the user's systemd, to which the
/// controller must be delegated below `cgroups`. Without that, a limit keeps a container from starting.
pub fn limits_processes(host: &Host, cgroups: &Path) -> bool {
    let uses_systemd = setting(host, "engine", "cgroup_manager").is_none_or(|it| it == "systemd")
        && setting(host, "containers", "cgroups").is_none_or(|it| it != "disabled");
    let service = format!("user.slice/user-{0}.slice/user@{0}.service", host.uid);
    let delegated = std::fs::read_to_string(cgroups.join(service).join("cgroup.controllers"));
    let has_controller = delegated.is_ok_and(|all| all.split_whitespace().any(|it| it == "pids"));
    uses_systemd && has_bus(host) && has_controller
}

/// After `su` there is no bus, and Podman runs containers without systemd.
fn has_bus(host: &Host) -> bool {
    host.var("XDG_RUNTIME_DIR").is_some_and(|it| Path::new(it).join("bus").exists())
}

/// With no bus, a rootless build says that it goes on without systemd too, but then asks it and fails.
pub fn rootless_build_option(host: &Host) -> Option<&'static str> {
    (!has_bus(host)).then_some("--cgroup-manager=cgroupfs")
}

/// The text of the profile that it would give a container. `None` if that is built in, or if it has none.
pub fn seccomp_profile(host: &Host) -> Result<Option<String>> {
    let chosen = setting(host, "containers", "seccomp_profile").filter(|it| it.starts_with('/'));
    let usual = ["/etc/containers/seccomp.json", "/usr/share/containers/seccomp.json"];
    for path in chosen.as_deref().into_iter().chain(usual) {
        if let Some(text) = files::read_text(path.as_ref())? {
            return Ok(Some(text));
        }
    }
    Ok(None)
}

fn setting(host: &Host, section: &str, key: &str) -> Option<String> {
    let named = |path: &PathBuf| {
        let table: toml::Table = files::read_text(path).ok()??.parse().ok()?;
        Some(table.get(section)?.get(key)?.as_str()?.to_owned())
    };
    files_in_order(host).iter().rev().find_map(named)
}

/// A later one wins.
fn files_in_order(host: &Host) -> Vec<PathBuf> {
    let mut files = Vec::new();
    if let Some(only) = host.var("CONTAINERS_CONF") {
        files.push(only.into());
    } else {
        files.push("/usr/share/containers/containers.conf".into());
        let own = host.resolve(host.var("XDG_CONFIG_HOME").unwrap_or("~/.config"));
        for folder in [PathBuf::from("/etc"), own].map(|base| base.join("containers")) {
            let parts = folder.join("containers.conf.d").read_dir().into_iter().flatten().flatten();
            let mut parts: Vec<_> = parts.map(|entry| entry.path()).collect();
            parts.retain(|path| path.extension().is_some_and(|end| end == "conf"));
            parts.sort();
            files.push(folder.join("containers.conf"));
            files.extend(parts);
        }
    }
    files.extend(host.var("CONTAINERS_CONF_OVERRIDE").map(PathBuf::from));
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_file_that_names_a_network_wins() {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join(".config/containers");
        std::fs::create_dir_all(folder.join("containers.conf.d")).unwrap();
        let host = Host { home: home.path().into(), ..Host::default() };
        let after = |name: &str, text: &str| {
            std::fs::write(folder.join(name), text).unwrap();
            default_network(&host)
        };
        assert_eq!(after("containers.conf", "[containers]\r\nnetns = 'none'").unwrap(), "none");
        assert_eq!(after("containers.conf.d/a.conf", "[engine]").unwrap(), "none");
        assert_eq!(
            after("containers.conf.d/b.conf", "containers.netns = 'pasta'").unwrap(),
            "pasta"
        );
        assert_eq!(after("containers.conf.d/c.conf", "containers.netns = 'private'"), None);
    }

    #[test]
    fn a_rootless_limit_needs_systemd_its_bus_and_the_controller() {
        let scratch = tempfile::tempdir().unwrap();
        let at = |name: &str| scratch.path().join(name);
        let variables = [("XDG_RUNTIME_DIR", at("")), ("CONTAINERS_CONF", at("conf"))];
        let variables = variables.map(|(name, path)| (name.into(), path.display().to_string()));
        let host = Host { uid: 7, variables: variables.into(), ..Host::default() };
        let controllers = "user.slice/user-7.slice/user@7.service/cgroup.controllers";
        std::fs::create_dir_all(at(controllers).parent().unwrap()).unwrap();
        let after = |name: &str, text: &str| {
            std::fs::write(at(name), text).unwrap();
            limits_processes(&host, scratch.path())
        };
        assert!(!after(controllers, "memory pids\n"));
        assert_eq!(rootless_build_option(&host), Some("--cgroup-manager=cgroupfs"));
        assert!(after("bus", ""));
        assert_eq!(rootless_build_option(&host), None);
        assert!(!after("conf", "engine.cgroup_manager = 'cgroupfs'"));
        assert!(after("conf", "engine.cgroup_manager = 'systemd'"));
        assert!(!after(controllers, "memory\n"));
    }
}
