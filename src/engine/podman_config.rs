//! Podman's `containers.conf`, whose choice of network its Docker-compatible API ignores.

use std::path::PathBuf;

use crate::files;
use crate::host::Host;

/// `None` for a network of the container's own, which is what Podman gives unless told otherwise.
pub fn default_network(host: &Host) -> Option<String> {
    let named = |path: &PathBuf| {
        let table: toml::Table = files::read_text(path).ok()??.parse().ok()?;
        Some(table.get("containers")?.get("netns")?.as_str()?.to_owned())
    };
    files_in_order(host)
        .iter()
        .rev()
        .find_map(named)
        .filter(|name| !matches!(&**name, "" | "private"))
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
}
