//! An unused container that waits for the next launch of the same plan.
//!
//! A short-lived helper process starts it, so that the launcher exits at once, and leaves a ticket
//! in `run/standby`. Whoever renames the ticket owns the container.

use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Stdio;

use serde::{Deserialize, Serialize};

use crate::engine::{ContainerSpec, Endpoint, Engine, new_name};
use crate::error::{Context, Result};
use crate::files::{self, Lock};
use crate::home::{Home, ProfileName, Setup, project_id};
use crate::host::Host;
use crate::plan::{ContainerPlan, Plan};
use crate::prepare::staging;
use crate::protocol::guest::Boot;

/// The helper's hidden command. It has a slash, so that no profile can have its name.
pub const HELPER_COMMAND: &str = "internal/standby";

#[derive(Serialize, Deserialize)]
pub struct StandbyRequest {
    ticket: PathBuf,
    fingerprint: String,
    endpoint: Endpoint,
    spec: ContainerSpec,
}

#[derive(Serialize, Deserialize)]
struct Ticket {
    name: String,
    fingerprint: String,
    profile: String,
}

/// Ends the containers that wait for this profile.
pub async fn dismiss(home: &Home, profile: &ProfileName, engine: &Engine) {
    for entry in home.run_dir().join("standby").read_dir().into_iter().flatten().flatten() {
        let read = || serde_json::from_slice::<Ticket>(&std::fs::read(entry.path()).ok()?).ok();
        // Whoever removes the ticket owns the container.
        if let Some(ticket) = read()
            && ticket.profile == profile.as_str()
            && std::fs::remove_file(entry.path()).is_ok()
        {
            engine.signal_unattended(&ticket.name, "KILL").await;
        }
    }
}

impl StandbyRequest {
    /// `None` if the plan wants no container on standby.
    pub(super) fn new(
        setup: &Setup,
        plan: &Plan,
        planned: &ContainerPlan,
        engine: &Engine,
        boot: &Boot,
    ) -> Option<Self> {
        let standby_seconds = Some(planned.standby_seconds?);
        let spec = staging::with_boot(&planned.spec, &Boot { standby_seconds, ..boot.clone() });
        // A mount keeps the file that it was given, even if another takes its name.
        let inode =
            |path: &PathBuf| path.metadata().map(|metadata| (metadata.dev(), metadata.ino())).ok();
        let inodes: Vec<_> = spec.mounts.iter().map(|mount| inode(&mount.source)).collect();
        // The same goes for what a mask covers.
        let inside =
            spec.mounts.iter().filter_map(|mount| mount.target.strip_prefix(&plan.workdir).ok());
        let covered: Vec<_> =
            inside.map(|path| inode(&plan.workspace.as_ref()?.join(path))).collect();
        let settings = setup.overrides.files(&setup.home, &setup.profile);
        let settings = Vec::from_iter(settings.iter().map(|path| std::fs::read(path).ok()));
        let state = format!(
            "{spec:?}{inodes:?}{covered:?}{settings:?}{}{}",
            planned.image_id, engine.endpoint.address
        );
        let project = plan.workspace.as_deref().map(project_id).unwrap_or_default();
        let name = format!("{}-{project}-{}.json", setup.profile.name, plan.label);
        Some(Self {
            ticket: setup.home.run_dir().join("standby").join(name),
            fingerprint: blake3::hash(state.as_bytes()).to_string(),
            endpoint: (*engine.endpoint).clone(),
            spec,
        })
    }

    /// The name of a container that now belongs to the caller. An outdated one is ended.
    pub(super) async fn claim(&self, engine: &Engine) -> Option<String> {
        let mine = self.ticket.with_extension(new_name());
        std::fs::rename(&self.ticket, &mine).ok()?;
        let contents = std::fs::read(&mine);
        std::fs::remove_file(&mine).ok()?;
        let ticket: Ticket = serde_json::from_slice(&contents.ok()?).ok()?;
        if ticket.fingerprint == self.fingerprint {
            return Some(ticket.name);
        }
        engine.signal_unattended(&ticket.name, "KILL").await;
        None
    }

    /// It does not wait for the helper.
    pub(super) fn hand_to_helper(self) -> Result<()> {
        let mut helper = crate::program::command()?
            .arg(HELPER_COMMAND)
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot start the helper")?;
        let request = serde_json::to_vec(&self)?;
        Ok(helper.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(&request))?)
    }

    /// The helper's whole job.
    pub async fn fulfil(self, host: &Host) -> Result<()> {
        files::create_private_dir(self.ticket.parent().unwrap_or(&self.ticket))?;
        let _lock = Lock::wait_for(self.ticket.with_extension("lock")).await?;
        let engine = Engine::connect_to(host, self.endpoint.clone()).await?;
        // A parallel session may have left one already, with less of its time to go.
        if let Some(older) = self.claim(&engine).await {
            engine.signal_unattended(&older, "KILL").await;
        }
        let name = new_name();
        engine.create(&name, &self.spec).await?;
        if let Err(error) = engine.start(&name).await {
            return engine.remove(&name).await.and(Err(error));
        }
        files::write(
            &self.ticket,
            serde_json::to_vec(&Ticket {
                name,
                fingerprint: self.fingerprint,
                profile: self.spec.profile,
            })?,
        )
    }
}
