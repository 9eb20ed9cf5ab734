//! The `flags` and `os` tiers: a vetted program, in a scratch folder and a process group.

use std::fmt::Display;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::doorway::Doorway;
use super::program::{Program, utf8};
use super::{Sealed, bubblewrap, seatbelt, vet};
use crate::ask::access::Access;
use crate::ask::adapter::{Inside, Job, Launch};
use crate::ask::builder::Config;
use crate::ask::error::Result;
use crate::ask::{Adapter, Error, ErrorKind};
use crate::error::Context;
use crate::files;
use crate::gateway::{BROKER_PORT, Turnstile};
use crate::host::Host;
use crate::session::Process;
use crate::session::local::Group;

const PATH: &str = "/usr/bin:/bin";
const ON_MACOS: bool = cfg!(target_os = "macos");

pub struct Place {
    group: Group,
    doorway: Option<Doorway>,
    /// The real path of the scratch folder, which has `home`, `work` and `tmp` in it.
    root: PathBuf,
    _scratch: TempDir,
}

impl Drop for Place {
    fn drop(&mut self) {
        self.group.kill();
    }
}

impl Place {
    fn new(host: &Host) -> Result<Self> {
        let make = || {
            let private = PermissionsExt::from_mode(0o700);
            let scratch = (tempfile::Builder::new().prefix("clause-ask-").permissions(private))
                .tempdir_in(host.resolve(host.var("TMPDIR").unwrap_or("/tmp")))
                .context("cannot create a scratch folder")?;
            let root = scratch.path().canonicalize()?;
            for name in ["home", "work", "tmp"] {
                files::create_private_dir(&root.join(name))?;
            }
            Ok(Self { group: Group::new()?, doorway: None, root, _scratch: scratch })
        };
        make().map_err(unavailable)
    }

    pub fn has_members(&self) -> bool {
        self.group.has_members()
    }

    /// `root` is the scratch folder as the CLI sees it.
    fn spawn(&self, argv: &[String], launch: &mut Launch, root: &str) -> Result<Process> {
        for (name, contents) in &launch.files {
            let path = self.root.join("home").join(name);
            path.parent().map_or(Ok(()), files::create_private_dir).map_err(unavailable)?;
            fs_err::write(path, contents).map_err(|cause| unavailable(cause.into()))?;
        }
        launch.set("HOME", format!("{root}/home"));
        launch.set("TMPDIR", format!("{root}/tmp"));
        launch.set("PATH", PATH);
        let mut command = tokio::process::Command::new(&argv[0]);
        command.args(&argv[1..]).env_clear().envs(&launch.env).current_dir(self.root.join("work"));
        self.group.spawn(&mut command).map_err(|cause| {
            let error = ErrorKind::Cli.error(format!("cannot run {}: {cause}", argv[0]));
            error.hint("check that it is a program for this machine")
        })
    }

    fn seal(
        self,
        mut argv: Vec<String>,
        mut launch: Launch,
        root: &str,
        access: Access,
        turnstile: Option<Turnstile>,
    ) -> Result<Sealed> {
        argv.append(&mut launch.args);
        let process = self.spawn(&argv, &mut launch, root)?;
        let variables = launch.env.into_keys().collect();
        Ok(Sealed {
            process,
            place: super::Place::Host(self.into()),
            access,
            turnstile,
            argv,
            variables,
        })
    }
}

/// The `flags` tier. The CLI dials the provider itself.
pub fn start_unconfined(config: &Config, job: &Job, access: Access) -> Result<Sealed> {
    let host = &config.setup.host;
    let program = Program::pinned(config)?;
    let place = Place::new(host)?;
    let root = utf8(&place.root)?;
    let inside = Inside::new(&format!("{root}/home"), access.base_url.clone(), &access, None);
    let mut launch = job.launch(&inside);
    for name in ["https_proxy", "http_proxy"] {
        if let Some(url) = host.proxy_var(name) {
            launch.set(name, url);
            // Loopback would mean the proxy's own machine.
            let own = host.proxy_var("no_proxy").unwrap_or_default();
            launch.set("no_proxy", format!("localhost,127.0.0.1,::1,{own}"));
        }
    }
    trust_certificates(config, &mut launch, &inside)?;
    place.seal(program.argv, launch, &root, access, None)
}

/// The `os` tier.
pub async fn start_confined(
    config: &Config,
    job: &Job<'_>,
    access: Access,
    turnstile: Option<Turnstile>,
) -> Result<Sealed> {
    let host = &config.setup.host;
    let confiner = confiner(host)?;
    let mut program = Program::pinned(config)?;
    let mut place = Place::new(host)?;
    let broker = access.broker(turnstile.clone());
    let doorway = Doorway::open(&config.setup, &access, broker.clone()).await;
    let doorway = place.doorway.insert(doorway.map_err(|cause| ErrorKind::Config.wrap(cause))?);
    let (root, port) = if ON_MACOS {
        (utf8(&place.root)?, doorway.listen_on_loopback().await.map_err(unavailable)?)
    } else {
        doorway.listen_at(&place.root.join(bubblewrap::SOCKET_NAME)).map_err(unavailable)?;
        (bubblewrap::SCRATCH.to_owned(), BROKER_PORT)
    };

    let address = format!("http://127.0.0.1:{port}");
    let base_url = if broker.is_some() { &address } else { &access.base_url };
    let inside = Inside::new(&format!("{root}/home"), base_url.clone(), &access, broker.as_ref());
    let mut launch = job.launch(&inside);
    if broker.is_none() {
        launch.set("https_proxy", &address);
        launch.set("http_proxy", &address);
        trust_certificates(config, &mut launch, &inside)?;
    }
    let socket = format!("{root}/{}", bubblewrap::SOCKET_NAME);
    match (job.adapter, &broker) {
        _ if ON_MACOS => {}
        (Adapter::Claude, Some(_)) => launch.set("ANTHROPIC_UNIX_SOCKET", socket),
        _ => {
            let mut node = Program::interpreter(host, "node")
                .map_err(|error| error.hint("in the os tier, Node carries the CLI's connection"))?;
            let bridge = launch.file(&inside, "bridge.cjs", bubblewrap::BRIDGE);
            node.argv.extend([bridge, socket, port.to_string()]);
            program.argv.splice(..0, node.argv);
            program.needs.extend(node.needs);
        }
    }
    let argv = confined(confiner, &place.root, program, port);
    place.seal(argv, launch, &root, access, turnstile)
}

/// Runs nothing but a shell, in the sandbox that a call would get.
pub async fn try_confinement(host: &Host) -> Result<String> {
    let confiner = confiner(host)?;
    let mut program = Program::interpreter(host, if ON_MACOS { "/bin/bash" } else { "/bin/sh" })?;
    program.argv.extend(["-c".into(), ":".into()]);
    let place = Place::new(host)?;
    let argv = confined(confiner.clone(), &place.root, program, BROKER_PORT);
    let process = place.spawn(&argv, &mut Launch::default(), bubblewrap::SCRATCH)?;
    let tried = process.capture(b"").await.and_then(|ended| ended.success("a trial failed"));
    tried.map(|_| confiner).map_err(os_unavailable)
}

fn confiner(host: &Host) -> Result<String> {
    let path = if ON_MACOS { Some(seatbelt::PROGRAM.into()) } else { host.which("bwrap") };
    let path = path.ok_or_else(|| {
        let error = ErrorKind::SandboxUnavailable.error("the os tier needs bubblewrap");
        error.hint("install the package bubblewrap, or choose another tier with --sandbox")
    })?;
    utf8(&vet::program(&path, host.uid)?)
}

fn confined(confiner: String, scratch: &Path, program: Program, port: u16) -> Vec<String> {
    let arguments = match ON_MACOS {
        true => seatbelt::arguments(scratch, &program.needs, port),
        false => bubblewrap::arguments(scratch, &program.needs),
    };
    [confiner].into_iter().chain(arguments).chain(program.argv).collect()
}

/// For a CLI that makes its own TLS connection.
fn trust_certificates(config: &Config, launch: &mut Launch, inside: &Inside) -> Result<()> {
    let certificates = config.setup.extra_certificates();
    let certificates = certificates.map_err(|cause| ErrorKind::Config.wrap(cause))?;
    if !certificates.is_empty() {
        let path = launch.file(inside, "ca.crt", certificates);
        launch.set("NODE_EXTRA_CA_CERTS", path);
    }
    Ok(())
}

fn unavailable(cause: crate::error::Error) -> Error {
    ErrorKind::SandboxUnavailable.wrap(cause)
}

pub fn os_unavailable(cause: impl Display) -> Error {
    let error = ErrorKind::SandboxUnavailable.error(format!("the os tier cannot start: {cause}"));
    error.hint(match ON_MACOS {
        true => "one sandbox cannot run inside another; choose another tier with --sandbox",
        false => {
            "bubblewrap needs user namespaces; allow them, or choose another tier with --sandbox"
        }
    })
}
