//! The running sessions: in `run/sessions` each has a record that its supervisor locks, and a socket.

use std::collections::BTreeSet;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::names;
use crate::control::{SessionStatus, connection};
use crate::engine::{Endpoint, Engine, docker_name};
use crate::error::{Context, Error, OrLog, Result};
use crate::files::{self, Lock};
use crate::home::{Home, ProfileName};
use crate::host::Host;
use crate::protocol::Link;

const ANSWER_PATIENCE: Duration = Duration::from_secs(10);
const ABANDONED_PATIENCE: Duration = Duration::from_secs(3);
/// An engine goes on creating a container after its launcher has gone.
const CREATION_SECONDS: i64 = 15 * 60;

#[derive(Clone, Serialize, Deserialize)]
pub struct SessionRecord {
    /// The container's.
    pub name: String,
    pub short_name: Option<String>,
    pub profile: String,
    pub command: String,
    pub workspace: Option<PathBuf>,
    pub network: String,
    /// As its plan gives it. A session can outlive an upgrade, and so lack it.
    pub boundary: Option<BTreeSet<String>>,
    pub started: Timestamp,
    pub endpoint: Endpoint,
    /// The process that runs it.
    pub launcher: u32,
    /// The sources of its mounts.
    pub mounted: Vec<PathBuf>,
}

impl SessionRecord {
    /// What the user calls it.
    pub fn called(&self) -> &str {
        self.short_name.as_ref().unwrap_or(&self.name)
    }

    /// Whether this is its container's name or the start of it, with or without the part that all share.
    pub fn has_long_name(&self, typed: &str) -> bool {
        let own_part = typed.strip_prefix("clause-").unwrap_or(typed);
        self.name.starts_with(&format!("clause-{own_part}"))
    }

    /// Whether its workspace holds `root`, or lies in it.
    pub fn overlaps(&self, root: &Path) -> bool {
        self.workspace.as_ref().is_some_and(|own| own.starts_with(root) || root.starts_with(own))
    }

    /// The names of those that it can have.
    pub fn containers(&self) -> [String; 2] {
        [self.name.clone(), docker_name(&self.name)]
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
    listed: Option<(PathBuf, Lock)>,
    listener: Option<UnixListener>,
}

impl Registration {
    pub fn unlisted(name: &str) -> Self {
        Self { name: name.into(), listed: None, listener: None }
    }

    pub fn listener(&self) -> Option<tokio::net::UnixListener> {
        let listener = self.listener.as_ref()?.try_clone().ok()?;
        listener.set_nonblocking(true).ok()?;
        tokio::net::UnixListener::from_std(listener).ok()
    }

    pub fn ended(&mut self) {
        if let Some((path, _)) = &self.listed {
            remove(path);
        }
    }
}

fn remove(record: &Path) {
    std::fs::remove_file(record.with_extension("sock")).or_log("remove the session's socket");
    std::fs::remove_file(record).or_log("remove the session's record");
}

impl Registry {
    pub fn new(home: &Home) -> Self {
        Self { folder: home.run_dir().join("sessions") }
    }

    pub fn add(&self, record: &SessionRecord) -> Result<Registration> {
        files::create_private_dir(&self.folder)?;
        // Locked before it has its name, so that nobody sees it dead.
        let path = self.folder.join(format!("{}.json", record.name));
        let draft = path.with_extension("new");
        let lock = Lock::acquire(&draft)?;
        (fs_err::write(&draft, serde_json::to_vec(record)?))
            .and_then(|()| fs_err::rename(&draft, &path))
            .inspect_err(|_| drop(fs_err::remove_file(&draft)))
            .context("cannot record the session")?;
        let listener =
            self.socket_path(&record.name).and_then(|(_open, path)| UnixListener::bind(path));
        let listener =
            listener.inspect_err(|cause| tracing::warn!("no socket for clients: {cause}"));
        Ok(Registration {
            name: record.name.clone(),
            listed: Some((path, lock)),
            listener: listener.ok(),
        })
    }

    /// A socket's path must be short, which a home folder need not be. The path holds for as long
    /// as the file is open.
    fn socket_path(&self, name: &str) -> std::io::Result<(std::fs::File, PathBuf)> {
        let open = std::fs::File::open(&self.folder)?;
        let short =
            PathBuf::from(format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&open)));
        Ok((open, if short.exists() { &short } else { &self.folder }.join(format!("{name}.sock"))))
    }

    /// A link to the session's supervisor.
    pub async fn connect(&self, session: &SessionRecord) -> Result<Link> {
        let (_open, path) = self.socket_path(&session.name)?;
        // A blocking call would wait without end for a stopped supervisor whose queue is full.
        let socket = tokio::net::UnixStream::connect(path).await;
        let socket = socket.map_err(|cause| {
            Error::new(format!("cannot reach the session {}: {cause}", session.called()))
                .hint(format!("`clause stop {}` ends it", session.called()))
        })?;
        let greeted = tokio::time::timeout(ANSWER_PATIENCE, connection::connect(socket)).await;
        greeted.unwrap_or_else(|_| {
            Err(Error::new(format!("the session {} does not answer", session.called()))
                .hint(format!("`clause stop {}` ends it", session.called())))
        })
    }

    /// What each session says of itself within `limit`. One that is stopped says nothing.
    pub async fn statuses(
        &self,
        sessions: &[SessionRecord],
        limit: Duration,
    ) -> Vec<Option<SessionStatus>> {
        let ask = async |session| connection::status(&self.connect(session).await?).await;
        let timed = async |session| tokio::time::timeout(limit, ask(session)).await.ok()?.ok();
        futures_util::future::join_all(sessions.iter().map(timed)).await
    }

    /// Each record, and whether its launcher lives.
    fn read(&self) -> Vec<(PathBuf, SessionRecord, bool)> {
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
    pub fn running(&self) -> Vec<SessionRecord> {
        let mut alive: Vec<_> = self
            .read()
            .into_iter()
            .filter_map(|(_, record, alive)| alive.then_some(record))
            .collect();
        alive.sort_by_key(|record| record.started);
        alive
    }

    /// Those whose launchers were killed.
    pub fn abandoned(&self) -> Vec<SessionRecord> {
        self.read().into_iter().filter(|(.., alive)| !alive).map(|(_, record, _)| record).collect()
    }

    /// Whether a client could find this session.
    pub fn has_socket(&self, name: &str) -> bool {
        self.folder.join(format!("{name}.sock")).exists()
    }

    /// The session of this name, or those whose names start with it. With no name, it is those whose workspaces hold `folder`.
    pub fn matching(
        &self,
        name: Option<&str>,
        folder: &Path,
        profile: Option<&ProfileName>,
    ) -> Vec<SessionRecord> {
        let mut found = self.running();
        found.retain(|record| profile.is_none_or(|profile| record.profile == profile.as_str()));
        let is_whole = found.iter().any(|record| Some(record.called()) == name);
        found.retain(|record| match name {
            Some(name) if is_whole => record.called() == name,
            Some(name) => names::starts(record.called(), name) || record.has_long_name(name),
            None => {
                record.workspace.as_ref().is_some_and(|workspace| folder.starts_with(workspace))
            }
        });
        found
    }

    /// The only one that is [`Self::matching`].
    pub fn choose(
        &self,
        name: Option<&str>,
        folder: &Path,
        profile: Option<&ProfileName>,
    ) -> Result<SessionRecord> {
        let found = self.matching(name, folder, profile);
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
    pub async fn wait_for_end(
        &self,
        chosen: impl Fn(&SessionRecord) -> bool,
        limit: Duration,
    ) -> bool {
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
                // One that runs is stopping its containers, and then goes by itself.
                let docker = docker_name(&record.name);
                if !engine.is_running(&docker).await
                    && engine.remove(&docker).await.is_ok()
                    && engine.remove(&record.name).await.is_ok_and(|found| found || old)
                {
                    remove(&path);
                }
            }
        }
    }
}
