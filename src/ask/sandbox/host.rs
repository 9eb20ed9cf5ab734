//! The `flags` and `os` tiers: a vetted program, in a scratch folder and a process group.

use std::fmt::Display;
use std::path::Path;

use secrecy::ExposeSecret;

use super::program::{Program, utf8};
use super::{Sealed, bubblewrap, seatbelt, unavailable, vet};
use crate::ask::access::Access;
use crate::ask::adapter::{CliJob, Inside, Launch};
use crate::ask::builder::AskConfig;
use crate::ask::deadline::Deadline;
use crate::ask::error::Result;
use crate::ask::{Adapter, Error, ErrorKind};
use crate::claude_names::{self, AUTH_TOKEN};
use crate::host::Host;
use crate::image::guest::running_guest;
use crate::plan::Isolation;
use crate::protocol::guest::{BROKER_PORT, PROGRAM, Role};
use crate::protocol::process::Command;
use crate::session::Session;
use crate::session::local::GATEWAY_SOCKET;
use crate::text;

const PATH: &str = "/usr/bin:/bin";
const ON_MACOS: bool = cfg!(target_os = "macos");

/// The `flags` tier.
pub async fn start_unconfined(
    config: &AskConfig,
    job: &CliJob<'_>,
    access: Access,
    deadline: &mut Deadline,
) -> Result<Sealed> {
    let program = Program::pinned(config)?;
    let session = super::open(config, Isolation::None, &access, deadline).await?;
    let root = utf8(scratch(&session))?;
    let port = session.local().and_then(|local| local.gateway_port);
    let broker = port.map(|port| format!("http://127.0.0.1:{port}")).unwrap_or_default();
    let inside = Inside::new(&format!("{root}/home"), &access, &session, &broker);
    let mut launch = job.launch(&inside);
    if access.brokered_api.is_none() {
        if let Some(token) = &access.bearer {
            launch.set(AUTH_TOKEN, token.expose_secret());
        }
        trust_certificates(&session, &mut launch, &inside);
    }
    spawn(session, program.argv, launch, &root, access).await
}

/// The `os` tier.
pub async fn start_confined(
    config: &AskConfig,
    job: &CliJob<'_>,
    access: Access,
    deadline: &mut Deadline,
) -> Result<Sealed> {
    let confiner = confiner(&config.setup.host)?;
    let mut program = Program::pinned(config)?;
    let session = super::open(config, Isolation::OsSandbox, &access, deadline).await?;
    let root = if ON_MACOS { utf8(scratch(&session))? } else { bubblewrap::SCRATCH.into() };
    let port = session.local().and_then(|local| local.gateway_port).unwrap_or(BROKER_PORT);
    let gateway = format!("http://127.0.0.1:{port}");
    let inside = Inside::new(&format!("{root}/home"), &access, &session, &gateway);
    let mut launch = job.launch(&inside);
    if access.is_subscription() {
        launch.set("https_proxy", &gateway);
        launch.set("http_proxy", &gateway);
        trust_certificates(&session, &mut launch, &inside);
    }
    let socket = format!("{root}/{GATEWAY_SOCKET}");
    match job.adapter {
        _ if ON_MACOS => {}
        Adapter::Claude if !access.is_subscription() => {
            launch.set(claude_names::API_SOCKET, socket)
        }
        _ => {
            program.needs.push((running_guest().map_err(unavailable)?, PROGRAM.into()));
            let bridge = [PROGRAM.into(), Role::Bridge.name().into(), socket, port.to_string()];
            program.argv.splice(..0, bridge);
        }
    }
    let argv = confined(confiner, scratch(&session), program, port);
    spawn(session, argv, launch, &root, access).await
}

/// It has `home`, `work` and `tmp` in it.
fn scratch(session: &Session) -> &Path {
    session.local().expect("a host tier has no container").scratch()
}

/// `root` is the scratch folder as the CLI sees it.
async fn spawn(
    session: Session,
    argv: Vec<String>,
    mut launch: Launch,
    root: &str,
    access: Access,
) -> Result<Sealed> {
    for (name, contents) in &launch.files {
        let path = scratch(&session).join("home").join(name);
        session.write_file(&path, contents).await.map_err(unavailable)?;
    }
    launch.set("HOME", format!("{root}/home"));
    launch.set("TMPDIR", format!("{root}/tmp"));
    launch.set(claude_names::TEMPORARY_FOLDER, format!("{root}/tmp"));
    launch.set("PATH", PATH);
    launch.env.extend(session.defaults.env.clone());
    let command = Command { env: launch.env, ..Command::new(argv.into_iter().chain(launch.args)) };
    let process = session.spawn(command.clone()).await.map_err(|cause| {
        ErrorKind::Cli.error(cause.message).hint("check that it is a program for this machine")
    })?;
    Ok(Sealed::new(process, session, access, command))
}

/// Runs nothing but a shell, in the sandbox that a call would get.
pub async fn try_confinement(host: &Host) -> Result<String> {
    let confiner = confiner(host)?;
    let mut program = Program::interpreter(host, if ON_MACOS { "/bin/bash" } else { "/bin/sh" })?;
    program.argv.extend(["-c".into(), ":".into()]);
    let trial = async {
        let scratch = tempfile::tempdir_in(host.resolve(host.var("TMPDIR").unwrap_or("/tmp")))?;
        let root = scratch.path().canonicalize()?;
        ["work", "tmp"].iter().try_for_each(|name| std::fs::create_dir(root.join(name)))?;
        let argv = confined(confiner.clone(), &root, program, BROKER_PORT);
        let mut command = tokio::process::Command::new(&argv[0]);
        command.args(&argv[1..]).env_clear().current_dir(root.join("work"));
        command.stdin(std::process::Stdio::null()).kill_on_drop(true).output().await
    };
    let ended = trial.await.map_err(os_unavailable)?;
    if !ended.status.success() {
        return Err(os_unavailable(format!("a trial failed: {}", text::tail(&ended.stderr, 1024))));
    }
    Ok(confiner)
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
fn trust_certificates(session: &Session, launch: &mut Launch, inside: &Inside) {
    let certificates = &session.plan.gateway.certificates;
    if !certificates.is_empty() {
        let path = launch.file(inside, "ca.crt", certificates.clone());
        launch.set("NODE_EXTRA_CA_CERTS", path);
    }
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
