//! A session without a container: its commands run as children of this process.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tokio::net::{TcpListener, UnixListener};

use super::process_group::{GroupShutdown, ProcessGroup, exit_code};
use super::{CommandDefaults, Process};
use crate::claude_names::{self, BASE_URL};
use crate::error::{Context, Error, Result};
use crate::files;
use crate::gateway::{Gateway, HttpService};
use crate::host::Host;
use crate::plan::{ClaudeState, Plan, Runtime};
use crate::protocol::process::Command;

/// In the scratch folder, where the gateway listens for a sandbox that has no network.
pub const GATEWAY_SOCKET: &str = "gateway.sock";

pub struct Local {
    group: ProcessGroup,
    /// The real path of `scratch`.
    root: PathBuf,
    scratch: TempDir,
    /// At loopback, unless the gateway serves nothing or is at [`GATEWAY_SOCKET`].
    pub gateway_port: Option<u16>,
}

impl Local {
    /// Adds what only now exists to `defaults`: the scratch folders and the broker's port.
    pub(super) async fn open(
        plan: &Plan,
        host: &Host,
        gateway: &Gateway,
        defaults: &mut CommandDefaults,
    ) -> Result<Self> {
        let sealed = plan.purpose.is_sealed();
        let scratch = tempfile::Builder::new()
            .prefix(if sealed { "clause-ask-" } else { "clause-" })
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir_in(host.resolve(host.var("TMPDIR").unwrap_or("/tmp")))
            .context("cannot create a scratch folder")?;
        let root = scratch.path().canonicalize()?;
        let gateway_port = listen(plan, gateway, &root).await?;
        if plan.workspace.is_none() {
            defaults.workdir = root.join(if sealed { "work" } else { "workspace" });
            files::create_private_dir(&defaults.workdir)?;
        }
        if sealed {
            ["home", "tmp"]
                .iter()
                .try_for_each(|name| files::create_private_dir(&root.join(name)))?;
        } else {
            // Keeps the real key, in this process's memory and /proc entry, from its own children.
            #[cfg(target_os = "linux")]
            rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)
                .map_err(io::Error::from)?;
            if plan.state == ClaudeState::Throwaway {
                let folder = root.join("state").display().to_string();
                defaults.env.insert(claude_names::CONFIG_DIR.into(), folder);
            }
            let variable = plan.gateway.broker.map_or(BASE_URL, |broker| broker.api.endpoint().0);
            let broker =
                gateway_port.map(|port| (variable.into(), format!("http://127.0.0.1:{port}")));
            defaults.env.extend(broker);
        }
        let group =
            ProcessGroup::new(if sealed { GroupShutdown::Kill } else { GroupShutdown::AskFirst })?;
        Ok(Self { group, root, scratch, gateway_port })
    }

    pub fn scratch(&self) -> &Path {
        &self.root
    }

    pub fn has_processes(&self) -> bool {
        self.group.has_members()
    }

    pub(super) fn spawn(&self, command: Command) -> Result<Process> {
        self.group.spawn(&mut as_child(&command)).map_err(|cause| cannot_run(&command, cause))
    }

    pub(super) async fn close(self) -> Result<()> {
        let Self { group, scratch, .. } = self;
        group.end().await;
        let remove = move || scratch.close().context("cannot remove the scratch folder");
        files::off_thread(remove).await
    }
}

async fn listen(plan: &Plan, gateway: &Gateway, scratch: &Path) -> Result<Option<u16>> {
    if plan.gateway.broker.is_none() && plan.gateway.proxy.is_none() {
        return Ok(None);
    }
    if matches!(plan.runtime, Runtime::OsSandbox) && cfg!(target_os = "linux") {
        let path = scratch.join(GATEWAY_SOCKET);
        let listener = UnixListener::bind(&path)
            .context(format_args!("cannot listen at {}", path.display()))
            .map_err(|error| error.hint("set TMPDIR to a shorter path"))?;
        gateway.serve_listener(HttpService::Both, listener);
        return Ok(None);
    }
    let listener = TcpListener::bind("127.0.0.1:0").await.context("cannot listen on loopback")?;
    let port = listener.local_addr()?.port();
    gateway.serve_listener(HttpService::Both, listener);
    Ok(Some(port))
}

/// It stays in this process's group, which has the terminal.
pub(super) async fn run_here(command: Command) -> Result<u8> {
    let child = as_child(&command).kill_on_drop(true).spawn();
    Ok(exit_code(child.map_err(|cause| cannot_run(&command, cause))?.wait().await?))
}

fn as_child(command: &Command) -> tokio::process::Command {
    let mut child = tokio::process::Command::new(&command.argv[0]);
    child.args(&command.argv[1..]).env_clear().envs(&command.env);
    if let Some(folder) = &command.workdir {
        child.current_dir(folder);
    }
    child
}

fn cannot_run(command: &Command, cause: io::Error) -> Error {
    Error::new(format!("cannot run {}: {cause}", command.argv[0]))
        .hint("--no-container needs it installed here, and on PATH")
}
