//! Runs a dev container's lifecycle commands.
//!
//! The specification runs some once for a container, and every session has a new one. Such a
//! command is skipped from its second session on if all that it changed was in folders that last.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;

use super::guest::Guest;
use super::setup_output::SetupOutput;
use super::{Runner, Session};
use crate::error::{OrLog, Result};
use crate::image::devcontainer::{DevContainerStore, LifecycleCommand};
use crate::image::other::Adaptation;
use crate::plan::ContainerPlan;
use crate::protocol::guest::SetupCleanup;
use crate::protocol::process::Command;
use crate::{files, text};

/// A start command that runs longer is taken for a server, which an editor would not wait for.
const START_WAIT: Duration = Duration::from_secs(10);
/// Nothing in these is meant to last.
const PASSING: &[&str] = &["/dev", "/proc", "/sys", "/tmp", "/var/log", "/var/tmp"];

/// For each command that has succeeded, by its key, whether all that it did has lasted.
type Verdicts = BTreeMap<String, bool>;

struct Lifecycle<'a> {
    session: &'a Session,
    guest: &'a Guest,
    planned: &'a ContainerPlan,
    adaptation: &'a Adaptation,
}

impl Session {
    /// A command that fails is named and ends the sequence. The session goes on.
    pub(super) async fn run_lifecycle(&self) -> Result<()> {
        let (Runner::Container(container), Some(planned), Some(project)) =
            (&self.runner, self.plan.container(), &self.plan.workspace)
        else {
            return Ok(());
        };
        let Some(adaptation) = &planned.adaptation else { return Ok(()) };
        let lifecycle = Lifecycle { session: self, guest: &container.guest, planned, adaptation };
        let file = DevContainerStore::new(&self.setup, project).once_file();
        let read = std::fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let (earlier, mut verdicts): (Verdicts, _) = (read.unwrap_or_default(), Verdicts::new());
        let mut key =
            format!("{}{:?}{:?}", planned.image_id, lifecycle.kept_folders(), self.plan.workdir);
        if let Some(folders) = &adaptation.workspace_alias {
            key += &folders.working.to_string_lossy();
        }
        for command in &adaptation.commands {
            // A command may depend on those before it.
            key = blake3::hash(format!("{key}{command:?}").as_bytes()).to_string();
            let verdict = match earlier.get(&key) {
                Some(true) => Some(true),
                known => lifecycle.run(command, command.once && known.is_none()).await?,
            };
            let Some(lasts) = verdict else { break };
            verdicts.insert(key.clone(), lasts);
        }
        if verdicts != earlier {
            files::off_thread(move || files::write(&file, serde_json::to_vec(&verdicts)?))
                .await
                .or_log("note which commands have run");
        }
        Ok(())
    }
}

impl Lifecycle<'_> {
    /// The folders that clause keeps for this project. One that is made anew counts as another.
    fn kept_folders(&self) -> Vec<String> {
        let projects = self.session.plan.workspace.as_ref();
        let own =
            projects.map(|root| self.session.setup.home.project_dir(root)).unwrap_or_default();
        let home = self.planned.home.as_ref().map(|home| &home.source);
        let is_kept = |source: &PathBuf| source.starts_with(&own) || Some(source) == home;
        let kept = self.planned.spec.mounts.iter().filter(|mount| is_kept(&mount.source));
        let identity =
            |path: &PathBuf| path.metadata().map(|found| (found.ino(), found.created().ok()));
        kept.map(|mount| format!("{:?}", (&mount.target, identity(&mount.source).ok()))).collect()
    }

    /// `None` if it failed. Else whether it was `judged`, and changed only what lasts.
    async fn run(&self, command: &LifecycleCommand, judged: bool) -> Result<Option<bool>> {
        let (observer, name) = (&self.session.observer, text::printable(&command.name));
        observer.notice(&format!("Running the dev container's {name}"));
        let since = self.guest.mark_time().await?;
        let code = self.wait_for(command).await?;

        // Root's files would be beyond the user's reach on the host.
        let mounts = &self.planned.spec.mounts;
        let written =
            mounts.iter().filter(|mount| !mount.read_only).map(|mount| mount.target.clone());
        let home = self.adaptation.user.iter().map(|user| user.home.clone());
        let outer = |path: &PathBuf| {
            !mounts.iter().any(|other| path != &other.target && path.starts_with(&other.target))
        };
        let give_back = written.chain(home).filter(|path| self.as_root() && outer(path)).collect();
        let lasting = mounts.iter().map(|mount| mount.target.clone());
        let search_outside = (judged && code == Some(0))
            .then(|| lasting.chain(PASSING.iter().map(PathBuf::from)).collect());
        let changed = self.guest.settle(SetupCleanup { since, give_back, search_outside }).await?;
        match code {
            Some(0) => {}
            None => observer.notice(&format!("{name} goes on in the background.")),
            Some(code) => {
                let rest = "Any later command was skipped.";
                observer.notice(&format!("Warning: {name} exited with {code}. {rest}"));
                return Ok(None);
            }
        }
        Ok(Some(judged && !changed))
    }

    fn as_root(&self) -> bool {
        self.adaptation.expects_root && self.planned.account.uid != 0
    }

    /// The worst of its programs' exit codes, or `None` if they were left running.
    async fn wait_for(&self, command: &LifecycleCommand) -> Result<Option<u8>> {
        let (mut running, output) =
            (Vec::new(), Arc::new(SetupOutput::new(&self.session.observer)));
        let mut folder = self.session.plan.workdir.clone();
        folder.extend(self.adaptation.workspace_alias.iter().flat_map(|folders| &folders.working));
        for words in &command.programs {
            let (root, workdir) = (self.as_root(), Some(folder.clone()));
            let process = self.guest.spawn(Command { root, workdir, ..Command::new(words) });
            let output = output.clone();
            running.push(process.await?.follow(move |bytes| output.show(bytes)));
        }
        let all = tokio::spawn(try_join_all(running));
        let limit = if command.once { Duration::MAX } else { START_WAIT };
        let Ok(codes) = tokio::time::timeout(limit, all).await else {
            output.stop();
            return Ok(None);
        };
        Ok(codes.map_err(std::io::Error::from)??.into_iter().max())
    }
}
