//! Finds the engine the way its own command line does.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::service;
use crate::error::{Context, Error, Result};
use crate::home::Home;
use crate::host::Host;
use crate::{files, text};

const DOCKER_SOCKET: &str = "/var/run/docker.sock";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum EngineKind {
    Podman,
    Docker,
}

impl Display for EngineKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Podman => "podman",
            Self::Docker => "docker",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Address {
    Unix(PathBuf),
    Tcp(String),
}

impl Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unix(path) => write!(formatter, "unix://{}", path.display()),
            Self::Tcp(address) => write!(formatter, "tcp://{address}"),
        }
    }
}

impl Address {
    fn parse(url: &str, source: &str) -> Result<Self> {
        match url.split_once("://") {
            Some(("unix", path)) => Ok(Self::Unix(path.into())),
            Some(("tcp", address)) => Ok(Self::Tcp(address.trim_end_matches('/').into())),
            _ => Err(remote(&format!("{source} names {}", text::printable(url)))),
        }
    }
}

fn remote(what: &str) -> Error {
    Error::new(format!("{what}, but clause needs a unix:// or plain tcp:// engine"))
        .hint("a remote engine cannot mount this machine's folders; select a local one")
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Endpoint {
    pub kind: EngineKind,
    /// The engine's command line, for builds.
    pub program: PathBuf,
    pub address: Address,
    /// clause starts this Podman service when it needs it.
    pub private: bool,
    /// What chose the address, in words.
    pub source: String,
}

impl Endpoint {
    pub fn find(host: &Host, home: &Home) -> Result<Self> {
        let (kind, program) = choose_program(host, home)?;
        let at = |kind, address, source: &str| Self {
            kind,
            program: program.clone(),
            address,
            private: false,
            source: source.into(),
        };
        if kind == EngineKind::Docker {
            if let Some((address, source)) = selected_docker(host)? {
                return Ok(at(kind, address, &source));
            }
            let is_podman =
                || output_of(&program, &["--version"]).to_lowercase().contains("podman");
            if Path::new(DOCKER_SOCKET).exists() || !is_podman() {
                return Ok(at(kind, Address::Unix(DOCKER_SOCKET.into()), "the default socket"));
            }
        }
        let kind = EngineKind::Podman;
        if let Some(url) = host.var("CONTAINER_HOST") {
            return Ok(at(kind, Address::parse(url, "CONTAINER_HOST")?, "CONTAINER_HOST"));
        }
        if cfg!(target_os = "linux") {
            let socket = Address::Unix(service::socket_path(host, home, &program));
            return Ok(Self { private: true, ..at(kind, socket, "a private service") });
        }
        let name = machine_name(&output_of(&program, &["machine", "list", "--format=json"]));
        let socket = machine_socket(&output_of(&program, &["machine", "inspect", &name]))?;
        Ok(at(kind, Address::Unix(socket), "podman machine"))
    }

    /// The socket, which no container may see.
    pub fn socket_path(&self) -> Option<PathBuf> {
        match &self.address {
            Address::Unix(path) => path.canonicalize().ok(),
            Address::Tcp(_) => None,
        }
    }

    pub(super) fn unreachable(&self, cause: &dyn Display, denied: bool) -> Error {
        let Self { kind, address, source, .. } = self;
        let error = Error::new(format!("cannot reach {kind} at {address} ({source}): {cause}"));
        error.hint(match kind {
            _ if denied => {
                "join the socket's group (`sudo usermod -aG docker $USER`) and log in again, \
                 or install Podman, which needs no permission"
            }
            EngineKind::Docker => "start it: `sudo systemctl start docker`, or open Docker Desktop",
            EngineKind::Podman => "check `podman info`; on macOS run `podman machine start`",
        })
    }
}

/// The override, else Podman, else Docker.
fn choose_program(host: &Host, home: &Home) -> Result<(EngineKind, PathBuf)> {
    let installed = |kind: EngineKind| Some((kind, host.which(&kind.to_string())?));
    let path = home.runtime_file();
    let Some(text) = files::read_text(&path)? else {
        return installed(EngineKind::Podman).or_else(|| installed(EngineKind::Docker)).ok_or_else(
            || {
                Error::new("neither podman nor docker is on PATH")
                    .hint("install one, for example with `sudo apt install podman`")
            },
        );
    };
    let word: String = text.split_whitespace().collect();
    let refuse = |cause: &str| {
        Error::new(format!("{} names {word:?}, which is {cause}", path.display()))
            .hint("run `clause --runtime-set podman|docker` or `clause --runtime-remove`")
    };
    let kind = clap::ValueEnum::from_str(&word, true).map_err(|_| refuse("not an engine"))?;
    installed(kind).ok_or_else(|| refuse("not on PATH"))
}

/// DOCKER_HOST, else the selected context. `None` means the default socket.
fn selected_docker(host: &Host) -> Result<Option<(Address, String)>> {
    if let Some(url) = host.var("DOCKER_HOST") {
        if url.starts_with("tcp") && host.var("DOCKER_TLS_VERIFY").is_some() {
            return Err(remote("DOCKER_TLS_VERIFY is set"));
        }
        return Ok(Some((Address::parse(url, "DOCKER_HOST")?, "DOCKER_HOST".into())));
    }
    let folder = host.resolve(host.var("DOCKER_CONFIG").unwrap_or("~/.docker"));
    let read = |path: PathBuf| -> Result<Value> {
        let text = files::read_text(&path)?.filter(|text| !text.trim().is_empty());
        serde_json::from_str(text.as_deref().unwrap_or("{}")).context(path.display())
    };
    let config = read(folder.join("config.json"))?;
    let selected = host.var("DOCKER_CONTEXT").or(config["currentContext"].as_str());
    let Some(name) = selected.filter(|name| !matches!(*name, "" | "default")) else {
        return Ok(None);
    };
    let source = format!("Docker context '{name}'");
    for entry in
        files::if_found(fs_err::read_dir(folder.join("contexts/meta")))?.into_iter().flatten()
    {
        let context = read(entry?.path().join("meta.json")).unwrap_or_default();
        if context["Name"] == name {
            let url = context["Endpoints"]["docker"]["Host"].as_str().unwrap_or_default();
            return Ok(Some((Address::parse(url, &source)?, source)));
        }
    }
    Err(Error::new(format!("{source} does not exist")).hint("choose one from `docker context ls`"))
}

/// The one that runs, else the default.
fn machine_name(listed: &str) -> String {
    let machines: Vec<Value> = serde_json::from_str(listed).unwrap_or_default();
    let best = machines
        .iter()
        .max_by_key(|machine| (machine["Running"] == true, machine["Default"] == true));
    best.and_then(|machine| machine["Name"].as_str())
        .unwrap_or_default()
        .trim_end_matches('*')
        .into()
}

fn machine_socket(inspected: &str) -> Result<PathBuf> {
    let machines: Value = serde_json::from_str(inspected).unwrap_or_default();
    let path = machines[0]["ConnectionInfo"]["PodmanSocket"]["Path"].as_str();
    path.map(PathBuf::from)
        .ok_or_else(|| Error::new("Podman has no machine").hint("run `podman machine init --now`"))
}

fn output_of(program: &Path, args: &[&str]) -> String {
    let output = Command::new(program).args(args).stdin(Stdio::null()).output();
    output.map(|output| text::decode(&output.stdout)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn docker_host_beats_the_context_and_an_unknown_context_is_an_error() {
        let folder = tempfile::tempdir().unwrap();
        let meta = folder.path().join("contexts/meta/abc");
        std::fs::create_dir_all(&meta).unwrap();
        std::fs::write(folder.path().join("config.json"), r#"{"currentContext":"orb"}"#).unwrap();
        let context = r#"{"Name":"orb","Endpoints":{"docker":{"Host":"unix:///a.sock"}}}"#;
        std::fs::write(meta.join("meta.json"), context).unwrap();
        let select = |name: &str, value: &str| {
            let config = ("DOCKER_CONFIG".into(), folder.path().display().to_string());
            let variables = [config, (name.into(), value.into())].into();
            let found = selected_docker(&Host { variables, ..Host::default() });
            found.map_or_else(|error| error.message, |found| found.unwrap().0.to_string())
        };
        assert_eq!(select("OTHER", ""), "unix:///a.sock");
        assert_eq!(select("DOCKER_HOST", "unix:///b.sock"), "unix:///b.sock");
        assert_eq!(select("DOCKER_CONTEXT", "x"), "Docker context 'x' does not exist");
        assert!(select("DOCKER_HOST", "ssh://box").contains("needs a unix://"));
    }

    #[test]
    fn a_podman_machine_names_its_socket() {
        let inspected = r#"[{"ConnectionInfo":{"PodmanSocket":{"Path":"/m/api.sock"}}}]"#;
        assert_eq!(machine_socket(inspected).unwrap(), Path::new("/m/api.sock"));
        assert!(machine_socket("").is_err());
        assert_eq!(
            machine_name(r#"[{"Name":"a","Running":true},{"Name":"b*","Default":true}]"#),
            "a"
        );
    }
}
