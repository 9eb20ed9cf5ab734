//! The running sessions: one file each in `run/sessions`, locked by its launcher.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::container::{Door, Entrance};
use crate::engine::{Endpoint, Engine};
use crate::error::{Context, Error, Result};
use crate::files::{self, Lock};
use crate::home::{Home, ProfileName, Setup};
use crate::host::Host;
use crate::plan::{Plan, Request};

const ABANDONED_PATIENCE: Duration = Duration::from_secs(3);
/// An engine goes on creating a container after its launcher has gone.
const CREATION_SECONDS: i64 = 15 * 60;

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    /// The container's.
    pub name: String,
    pub profile: String,
    pub command: String,
    pub workspace: Option<PathBuf>,
    pub network: String,
    pub started: Timestamp,
    pub endpoint: Endpoint,
    launcher: u32,
    entrance: Entrance,
}

impl Record {
    pub(super) fn new(
        name: &str,
        setup: &Setup,
        request: &Request,
        plan: &Plan,
        engine: &Engine,
        entrance: &Entrance,
    ) -> Self {
        Self {
            name: name.into(),
            profile: setup.profile.name.to_string(),
            command: request.label.into(),
            workspace: plan.workspace.clone(),
            network: plan.network.name().into(),
            started: Timestamp::now(),
            endpoint: (*engine.endpoint).clone(),
            launcher: std::process::id(),
            entrance: Entrance { env: entrance.env.masked(), ..entrance.clone() },
        }
    }

    /// Secret variables are not stored, so those that the settings name are looked up again.
    pub async fn door(&self, setup: &Setup) -> Result<Door> {
        let mut entrance = self.entrance.clone();
        for name in &self.entrance.env.secret {
            let set = setup.settings.container.env.iter().find(|(known, _)| known.0 == *name);
            let passed = setup.settings.container.pass_env.iter().any(|known| known.0 == *name)
                || name.to_lowercase().ends_with("_proxy");
            match set.map(|(_, value)| value).or(setup.host.variables.get(name).filter(|_| passed))
            {
                Some(value) => entrance.env.set(name, value),
                None => drop(entrance.env.values.remove(name)),
            }
        }
        for name in ["TERM", "COLORTERM"] {
            setup.host.var(name).inspect(|value| entrance.env.set(name, value));
        }
        Ok(Door { engine: self.engine(&setup.host).await?, name: self.name.clone(), entrance })
    }

    pub async fn engine(&self, host: &Host) -> Result<Engine> {
        Engine::connect_to(host, self.endpoint.clone()).await
    }
}

pub struct Registry {
    folder: PathBuf,
}

/// Dropped before [`Self::ended`], it leaves a dead record for the next sweep.
pub struct Registration {
    pub name: String,
    path: PathBuf,
    _lock: Lock,
}

impl Registration {
    pub fn ended(&mut self) {
        fs_err::remove_file(&self.path).ok();
    }
}

impl Registry {
    pub fn new(home: &Home) -> Self {
        Self { folder: home.run_dir().join("sessions") }
    }

    pub(super) fn add(&self, record: &Record) -> Result<Registration> {
        files::create_private_dir(&self.folder)?;
        // Locked before it has its name, so that nobody sees it dead.
        let path = self.folder.join(format!("{}.json", record.name));
        let draft = path.with_extension("new");
        let lock = Lock::acquire(&draft)?;
        (fs_err::write(&draft, serde_json::to_vec(record)?))
            .and_then(|()| fs_err::rename(&draft, &path))
            .inspect_err(|_| drop(fs_err::remove_file(&draft)))
            .context("cannot record the session")?;
        Ok(Registration { name: record.name.clone(), path, _lock: lock })
    }

    /// Each record, and whether its launcher lives.
    fn read(&self) -> Vec<(PathBuf, Record, bool)> {
        let paths = fs_err::read_dir(&self.folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let read = |path: PathBuf| {
            let file = std::fs::File::open(&path).ok()?;
            let record = serde_json::from_reader(std::io::BufReader::new(&file)).ok()?;
            Some((path, record, file.try_lock_shared().is_err()))
        };
        paths
            .filter(|path| path.extension().is_some_and(|end| end == "json"))
            .filter_map(read)
            .collect()
    }

    /// Oldest first.
    pub fn running(&self) -> Vec<Record> {
        let mut alive: Vec<_> = self
            .read()
            .into_iter()
            .filter_map(|(_, record, alive)| alive.then_some(record))
            .collect();
        alive.sort_by_key(|record| record.started);
        alive
    }

    /// The session whose name starts with `name`, else the only one whose workspace holds `folder`.
    pub fn choose(
        &self,
        name: Option<&str>,
        folder: &Path,
        profile: Option<&ProfileName>,
    ) -> Result<Record> {
        let mut found = self.running();
        found.retain(|record| profile.is_none_or(|profile| record.profile == profile.as_str()));
        found.retain(|record| match name {
            Some(name) => {
                record.name.starts_with(name) || record.name.starts_with(&format!("clause-{name}"))
            }
            None => {
                record.workspace.as_ref().is_some_and(|workspace| folder.starts_with(workspace))
            }
        });
        let place =
            name.map_or_else(|| format!("in {}", folder.display()), |name| format!("as {name:?}"));
        match found.as_slice() {
            [only] => Ok(only.clone()),
            [] => Err(Error::new(format!("no session runs {place}"))
                .hint("`clause ps` lists the sessions")),
            _ => Err(Error::new(format!("{} sessions run {place}", found.len()))
                .hint("name one of those that `clause ps` lists")),
        }
    }

    /// Whether the sessions that `chosen` picks ended in time.
    pub async fn wait_for_end(&self, chosen: impl Fn(&Record) -> bool, limit: Duration) -> bool {
        let ended = async {
            while self.running().iter().any(&chosen) {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        tokio::time::timeout(limit, ended).await.is_ok()
    }

    /// Lets sessions that this process gave up half way finish removing themselves.
    pub async fn wait_for_own(&self) {
        self.wait_for_end(|record| record.launcher == std::process::id(), ABANDONED_PATIENCE).await;
    }

    /// Removes the containers of launchers that were killed. Most have ended by themselves, but
    /// one that was never started has not.
    pub async fn sweep(&self, engine: &Engine) {
        for (path, record, alive) in self.read() {
            if !alive && record.endpoint.address == engine.endpoint.address {
                let old =
                    Timestamp::now().as_second() - record.started.as_second() > CREATION_SECONDS;
                if engine.remove(&record.name).await.is_ok_and(|found| found || old) {
                    fs_err::remove_file(path).ok();
                }
            }
        }
    }
}
