//! Holds the meetings of one session's repositories, from its launch to its end.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Weak};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::meeting::Stage;
use super::repository::{CopiedRepository, Round};
use super::set_aside::{self, SweepOutcome};
use super::spec::{GitBounds, GitGuard};
use super::ticket::GitTicket;
use crate::error::{Error, Result};
use crate::{files, text};

/// It looks, since that works on every system and disk. A look is a few dozen `stat` calls.
const INTERVAL: Duration = Duration::from_millis(100);
/// With hundreds of submodules, it waits longer in order to stay cheap.
const LONGEST_INTERVAL: Duration = Duration::from_millis(500);
/// How long the end of a session waits for a git command on the host.
const PATIENCE: Duration = Duration::from_secs(2);
const FLUSH_PATIENCE: Duration = Duration::from_secs(10);
const MAX_NOTICES: usize = 50;

/// In clause's own folder: a lock for each of the host's git folders, held for each change there.
pub const LOCKS: &str = "run/git";

pub type Tell = Arc<dyn Fn(&str) + Send + Sync>;

pub struct GitBridge {
    ticket: Arc<GitTicket>,
    locks: PathBuf,
    repositories: Vec<CopiedRepository>,
    tell: Tell,
    told: HashSet<String>,
}

/// A bridge on a thread of its own. If dropped, its ticket is left to a later command.
pub struct RunningBridge {
    orders: Arc<mpsc::Sender<Flushed>>,
    ticket: Arc<GitTicket>,
    thread: JoinHandle<GitBridge>,
}

/// It is dropped once the host has all that git inside has done.
type Flushed = mpsc::Sender<()>;

/// Asks a running bridge for a meeting at once.
pub struct GitFlush(Weak<mpsc::Sender<Flushed>>);

impl GitFlush {
    /// It does not wait for a large fetch, which then counts for the time after.
    pub fn flush(&self) {
        let (flushed, done) = mpsc::channel();
        if self.0.upgrade().is_some_and(|orders| orders.send(flushed).is_ok()) {
            // Nothing is sent, so it ends with the sender or with the time.
            done.recv_timeout(FLUSH_PATIENCE).ok();
        }
    }
}

impl GitBridge {
    /// Makes the copies' folders, so that they can be mounted.
    pub fn begin(guard: GitGuard, tell: Tell) -> Result<Self> {
        let repositories =
            guard.copies.iter().map(CopiedRepository::open).collect::<Result<_>>()?;
        Self::of(GitTicket::issue(GitBounds::now(guard))?, repositories, tell)
    }

    /// For a session that was killed. A folder that is gone has nothing to be given.
    pub fn resume(ticket: GitTicket, tell: Tell) -> Result<Self> {
        let copies = ticket.bounds.guard.copies.iter().filter(|copy| copy.store.exists());
        let repositories = copies.filter_map(|copy| CopiedRepository::open(copy).ok()).collect();
        Self::of(ticket, repositories, tell)
    }

    fn of(ticket: GitTicket, repositories: Vec<CopiedRepository>, tell: Tell) -> Result<Self> {
        let locks = ticket.bounds.guard.state_root.join(LOCKS);
        files::create_private_dir(&locks)?;
        Ok(Self { ticket: ticket.into(), locks, repositories, tell, told: HashSet::new() })
    }

    /// Brings the copies up to date. It changes nothing on the host that a checkpoint could miss.
    pub fn open(&mut self) {
        self.round(Stage::Opening, true, !self.ticket.shares_a_copy());
    }

    /// Call it after the checkpoint, and before the session's first command.
    pub fn start(mut self) -> Result<RunningBridge> {
        if self.repositories.iter().any(CopiedRepository::needs_start) {
            self.settle(Stage::Starting, false);
        }
        if let Some(folder) = self.repositories.iter().find_map(CopiedRepository::unguarded) {
            let error = Error::new(format!("cannot guard the submodules of {}", folder.display()))
                .hint("wait for your git command there to end, or remove its index.lock, and try again");
            self.finish();
            return Err(error);
        }
        let ((orders, ordered), ticket) = (mpsc::channel(), self.ticket.clone());
        let thread = std::thread::Builder::new().name("git".into()).spawn(move || {
            let (mut interval, mut is_first) = (INTERVAL, true);
            loop {
                let flushed: Option<Flushed> = match ordered.recv_timeout(interval) {
                    Ok(flushed) => Some(flushed),
                    Err(RecvTimeoutError::Timeout) => None,
                    Err(RecvTimeoutError::Disconnected) => return self,
                };
                let started = Instant::now();
                let has_changed = self.repositories.iter().any(CopiedRepository::has_changed);
                interval = (started.elapsed() * 50).clamp(INTERVAL, LONGEST_INTERVAL);
                if has_changed || is_first {
                    self.round(Stage::Running, std::mem::take(&mut is_first), false);
                }
                // One meeting can leave work for the next, such as a new submodule.
                if flushed.is_some()
                    && self.repositories.iter().any(CopiedRepository::has_more_to_do)
                {
                    self.round(Stage::Running, false, false);
                }
            }
        })?;
        Ok(RunningBridge { orders: orders.into(), ticket, thread })
    }

    pub(super) fn round(&mut self, stage: Stage, is_thorough: bool, is_idle: bool) {
        let (bounds, locks) = (&self.ticket.bounds, &self.locks);
        let mut round = Round { bounds, locks, stage, is_thorough, is_idle, notices: Vec::new() };
        for repository in &mut self.repositories {
            repository.meet(&mut round);
        }
        for notice in round.notices {
            self.tell_once(&notice);
        }
    }

    fn tell_once(&mut self, notice: &str) {
        if self.told.len() < MAX_NOTICES && self.told.insert(notice.into()) {
            (self.tell)(&text::printable(notice));
        }
    }

    /// Meets until a meeting has changed nothing, or git on the host has been in the way for too long.
    fn settle(&mut self, stage: Stage, is_idle: bool) {
        let started = Instant::now();
        self.round(stage, true, is_idle);
        while started.elapsed() < PATIENCE
            && self.repositories.iter().any(CopiedRepository::has_more_to_do)
        {
            if self.repositories.iter().any(|repository| !repository.unfinished().is_empty()) {
                std::thread::sleep(INTERVAL);
            }
            self.round(stage, false, is_idle);
        }
    }

    /// Call it once nothing of the session runs. It gives what was set aside, for the receipt.
    pub fn finish(self) -> Vec<(PathBuf, Vec<String>)> {
        let set_aside = sweep(&self.ticket);
        self.finish_after(set_aside)
    }

    fn finish_after(mut self, set_aside: SweepOutcome) -> Vec<(PathBuf, Vec<String>)> {
        // A large fetch is brought over here, where no other launch waits for it.
        self.round(Stage::Running, false, false);
        for failure in &set_aside.failures {
            self.tell_once(&format!(
                "Warning: the session may have left git hooks or settings that would run on your \
                 machine, and clause could not disable them. Do not run git in this folder until \
                 you have checked it: {failure}"
            ));
        }
        if let Err(error) = self.leave(set_aside.failures.is_empty()) {
            self.tell_once(&format!("Warning: {error}"));
        }
        set_aside.done
    }

    fn leave(&mut self, is_harmless: bool) -> Result<()> {
        let _nobody_begins = self.ticket.lock_all()?;
        let is_last = is_harmless && !self.ticket.shares_a_folder();
        self.settle(
            if is_last { Stage::Leaving } else { Stage::Running },
            !self.ticket.shares_a_copy(),
        );
        let unfinished = self.repositories.iter().flat_map(CopiedRepository::unfinished);
        let unfinished = Vec::from_iter(unfinished.map(|folder| folder.display().to_string()));
        if unfinished.is_empty() {
            return self.ticket.remove();
        }
        Err(Error::new(format!(
            "{} may lack some of the session's work, since git has it locked or it cannot be written. \
             The next clause command here brings that over.",
            text::some_of(unfinished)
        )))
    }
}

impl RunningBridge {
    pub fn flusher(&self) -> GitFlush {
        GitFlush(Arc::downgrade(&self.orders))
    }

    /// See [`GitBridge::finish`].
    pub fn finish(self) -> Vec<(PathBuf, Vec<String>)> {
        drop(self.orders);
        // It comes first, since a session could keep a meeting busy for long.
        let set_aside = sweep(&self.ticket);
        match self.thread.join() {
            Ok(bridge) => bridge.finish_after(set_aside),
            // The ticket stays, and the next command finishes the work.
            Err(_) => set_aside.done,
        }
    }
}

fn sweep(ticket: &GitTicket) -> SweepOutcome {
    set_aside::run(&ticket.bounds, ticket.has_elder())
}
