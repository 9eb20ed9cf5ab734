//! What is known of the calling process, read once and passed down.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::error::{Context, Error, Result};

/// Has no `Debug`: the variables hold credentials.
#[derive(Clone, Default)]
pub struct Host {
    pub variables: BTreeMap<String, String>,
    /// The names of those whose values are not UTF-8, which `variables` lacks.
    pub not_text: BTreeSet<String>,
    /// PATH as it was given. The variable may be narrower.
    pub whole_path: String,
    pub cwd: PathBuf,
    pub home: PathBuf,
    pub uid: u32,
    pub gid: u32,
    /// Where the system's own files are. A made-up host has none.
    pub system_root: Option<PathBuf>,
    /// A program that calls the library has named the key or the endpoint, in `variables`.
    pub api_is_given: bool,
}

impl Host {
    pub fn read() -> Result<Self> {
        let home = directories::BaseDirs::new()
            .ok_or_else(|| Error::new("cannot find your home folder").hint("set HOME"))?;
        Ok(Self {
            variables: std::env::vars_os()
                .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
                .collect(),
            not_text: std::env::vars_os()
                .filter(|(_, value)| value.to_str().is_none())
                .filter_map(|(name, _)| name.into_string().ok())
                .collect(),
            whole_path: std::env::var("PATH").unwrap_or_default(),
            cwd: std::env::current_dir()
                .context("cannot find the current folder")
                .map_err(|error| error.hint("change to a folder that exists"))?,
            home: home.home_dir().to_owned(),
            uid: rustix::process::geteuid().as_raw(),
            gid: rustix::process::getegid().as_raw(),
            system_root: Some("/".into()),
            api_is_given: false,
        })
    }

    /// Fails for a variable that is set, but would read as unset.
    pub fn check_text(&self, name: &str) -> Result<()> {
        if self.not_text.contains(name) {
            return Err(Error::new(format!("the value of {name} is not UTF-8 text"))
                .hint("correct it or unset it; binary data can go in as base64"));
        }
        Ok(())
    }

    /// A key or a guard must not vanish because of one bad byte.
    pub fn check_own_variables(&self) -> Result<()> {
        const PREFIXES: &[&str] = &["ANTHROPIC_", "CLAUDE_", "CLAUDEBOX_", "CLAUSE_"];
        let is_own = |name: &&String| PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        self.not_text.iter().filter(is_own).try_for_each(|name| self.check_text(name))
    }

    /// An empty variable counts as unset.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// A proxy variable, which is spelt in either case of letter.
    pub fn proxy_var(&self, lower_case_name: &str) -> Option<&str> {
        self.var(lower_case_name).or_else(|| self.var(&lower_case_name.to_uppercase()))
    }

    /// Finds a program on PATH. Relative entries are skipped: they could name the workspace.
    pub fn which(&self, program: &str) -> Option<PathBuf> {
        let folders = std::env::split_paths(self.var("PATH")?).filter(|path| path.is_absolute());
        which::which_in(program, std::env::join_paths(folders).ok(), "/").ok()
    }

    /// Resolves `~` and relative paths, as a shell would.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        match path.as_ref().strip_prefix("~") {
            Ok(rest) => self.home.join(rest),
            Err(_) => self.cwd.join(path),
        }
    }

    /// The real path of a folder that the user named.
    pub fn folder(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let path = path.as_ref();
        self.resolve(path).canonicalize().ok().filter(|real| real.is_dir()).ok_or_else(|| {
            Error::new(format!("{} is not a folder", path.display()))
                .hint("check the path, or create the folder first")
        })
    }
}

/// The system's time zone, by its name in the tz database. `etc` is `/etc`.
pub fn time_zone(etc: &Path) -> Option<String> {
    let linked = || {
        let target = etc.join("localtime").read_link().ok()?;
        let name = target.to_str()?.rsplit_once("zoneinfo/")?.1;
        Some(name.trim_start_matches("posix/").trim_start_matches("right/").to_owned())
    };
    let written = || Some(std::fs::read_to_string(etc.join("timezone")).ok()?.trim().to_owned());
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/_+-".contains(c);
    linked().or_else(written).filter(|name| !name.is_empty() && name.chars().all(is_plain))
}

/// Each of a session's connections takes a descriptor, and the usual soft limit is 256 or 1024.
pub fn raise_descriptor_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let Rlimit { current: Some(current), maximum } = getrlimit(Resource::Nofile) else { return };
    // macOS refuses more than the second, whatever its hard limit says.
    for wanted in [65_536, 10_240].map(|wanted| maximum.map_or(wanted, |most| most.min(wanted))) {
        let raised = Rlimit { current: Some(wanted), maximum };
        if wanted <= current || setrlimit(Resource::Nofile, raised).is_ok() {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_zone_comes_from_the_link_or_else_from_the_file() {
        let zone = |link: &str, text: &str| {
            let etc = tempfile::tempdir().unwrap();
            std::os::unix::fs::symlink(link, etc.path().join("localtime")).unwrap();
            std::fs::write(etc.path().join("timezone"), text).unwrap();
            time_zone(etc.path()).unwrap_or_default()
        };
        assert_eq!(zone("../usr/share/zoneinfo/Asia/Tokyo", "Etc/UTC"), "Asia/Tokyo");
        assert_eq!(zone("/var/db/timezone/zoneinfo/America/New_York", ""), "America/New_York");
        assert_eq!(zone("copy", "Europe/Oslo\r\n"), "Europe/Oslo");
        assert_eq!(zone("copy", "not a zone"), "");
    }
}
