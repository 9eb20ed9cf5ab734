//! Named conversations. Claude keeps their words; these records keep their names and totals.
//!
//! ```text
//! profiles/NAME/conversations/
//!   KEY.json    one record
//!   KEY.lock    held while a command works on it
//! ```

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Report;
use crate::claude::flags::{Start, Thread};
use crate::claude::state;
use crate::error::{Error, Result};
use crate::files::{self, Lock};
use crate::home::Setup;
use crate::text;

const FORMAT: u32 = 1;
const MAX_NAME_LENGTH: usize = 100;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ConversationRecord {
    format: u32,
    pub name: String,
    /// Claude's session id, once it is known.
    pub id: Option<Uuid>,
    pub created: Timestamp,
    pub last_used: Timestamp,
    /// Commands that got an answer.
    pub turns: u32,
    pub cost_usd: f64,
    /// `None` for a scratch workspace or a copy.
    pub workdir: Option<String>,
    pub status: ConversationStatus,
    #[serde(skip)]
    path: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum ConversationStatus {
    /// Never stored: it is the lock that says so, and a lock ends with its process.
    Active,
    Completed,
    Failed,
    Interrupted,
}

/// What a command wants of the names.
pub enum Naming {
    /// A record only if the thread has a name, or resumes a conversation that has one.
    AsGiven,
    /// Continues the conversation of this name or id, or starts it.
    Chat(String),
    /// Makes up a name with this prefix, if the conversation has none.
    Always(&'static str),
}

/// A file that cannot be read as a record.
pub struct Unreadable {
    pub error: Error,
    path: PathBuf,
    /// What is left of it.
    stored: serde_json::Value,
}

pub struct Conversations<'a>(pub &'a Setup);

/// A record that is in use. Dropped unfinished, it reads as interrupted.
pub struct Held {
    pub record: ConversationRecord,
    _lock: Lock,
}

impl Conversations<'_> {
    fn folder(&self) -> PathBuf {
        self.0.profile.dir.join("conversations")
    }

    /// The latest first, and an error for each file that cannot be read.
    pub fn list(&self) -> Result<(Vec<ConversationRecord>, Vec<Unreadable>)> {
        if !self.folder().exists() {
            return Ok(Default::default());
        }
        // Records are taken only under this lock, so trying theirs disturbs nobody.
        let _lock = self.0.home.lock()?;
        let (mut records, damaged) = self.read()?;
        for record in &mut records {
            if Lock::try_acquire(&record.lock_file())?.is_none() {
                record.status = ConversationStatus::Active;
            }
        }
        Ok((records, damaged))
    }

    fn read(&self) -> Result<(Vec<ConversationRecord>, Vec<Unreadable>)> {
        let (mut records, mut damaged) = (Vec::new(), Vec::new());
        for entry in files::if_found(fs_err::read_dir(self.folder()))?.into_iter().flatten() {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "json") {
                let text = files::read_text(&path).map(Option::unwrap_or_default);
                let parsed = text.as_ref().ok().and_then(|text| serde_json::from_str(text).ok());
                let stored = parsed.unwrap_or_default();
                match text.and_then(|_| ConversationRecord::from_stored(&stored, &path)) {
                    Ok(record) => records.push(record),
                    Err(error) => damaged.push(Unreadable { error, path, stored }),
                }
            }
        }
        records.sort_by_key(|record| std::cmp::Reverse(record.last_used));
        Ok((records, damaged))
    }

    pub fn find(&self, which: &str) -> Result<ConversationRecord> {
        let (records, damaged) = self.list()?;
        find(&records, which).cloned().ok_or_else(|| {
            let error = check_not_damaged(&records, &damaged, which).err().unwrap_or_else(|| {
                Error::new(format!("no conversation is called '{}'", text::printable(which)))
            });
            match text::nearest(which, records.iter().map(|record| record.name.as_str()), 0.6) {
                Some(nearest) => error.hint(format!("did you mean '{nearest}'?")),
                None => error.suggest("{} lists them", self.0.command("session")),
            }
        })
    }

    pub fn delete(&self, record: &ConversationRecord) -> Result<()> {
        let _home = self.0.home.lock()?;
        let _lock = record.take()?;
        fs_err::remove_file(&record.path)?;
        Ok(fs_err::remove_file(record.lock_file())?)
    }

    /// Completes the thread from the records, and takes the one that it will add to.
    pub fn begin(
        &self,
        naming: Naming,
        thread: &mut Thread,
        workdir: Option<&Path>,
    ) -> Result<Option<Held>> {
        let named = thread.name.is_some() || !matches!(naming, Naming::AsGiven);
        if !named && !matches!(thread.start, Start::Resume(_)) {
            return Ok(None);
        }
        let _home = self.0.home.lock()?;
        let (records, damaged) = self.read()?;
        if let Naming::Chat(which) = &naming {
            check_not_damaged(&records, &damaged, which)?;
            match find(&records, which) {
                Some(_) => thread.start = Start::Resume(which.clone()),
                None => drop(thread.name.get_or_insert(which.clone())),
            }
        }
        let mut earlier = match &thread.start {
            Start::Resume(which) => find(&records, which).cloned(),
            _ => None,
        };
        let lock = match &earlier {
            Some(record) if !thread.fork => Some(record.take()?),
            _ => None,
        };
        if let Some(record) = &earlier {
            thread.start = self.start_of(record)?;
        }
        if thread.start == Start::New {
            thread.fork = false;
        } else if thread.id.is_some() && !thread.fork {
            return Err(Error::new("the conversation already has an id")
                .hint("drop --session-id, or add --fork-session"));
        }
        if !thread.save {
            return Ok(None);
        }

        let mut record = match (earlier.take_if(|_| lock.is_some()), &thread.name, naming) {
            (Some(record), ..) => record,
            (None, None, Naming::AsGiven) => return Ok(None),
            (None, _, Naming::Always(prefix)) => self.new_record(unused_name(&records, prefix)),
            (None, ..) => self.new_record(unused_name(&records, "session")),
        };
        if let Some(name) = &thread.name {
            record.name = checked_name(name)?;
        }
        thread.name = Some(record.name.clone());
        // Chosen here, so that the record is right even if this process is killed.
        if thread.start == Start::New || thread.fork {
            record.id = Some(*thread.id.get_or_insert_with(Uuid::new_v4));
        }
        record.workdir = workdir.map(|path| path.display().to_string());
        record.status = ConversationStatus::Interrupted;
        files::create_private_dir(&self.folder())?;
        let _lock = lock.map_or_else(|| record.take(), Ok)?;
        record.save()?;
        Ok(Some(Held { record, _lock }))
    }

    fn start_of(&self, record: &ConversationRecord) -> Result<Start> {
        match record.id.filter(|id| state::has_transcript(&self.0.profile.claude_dir(), id)) {
            Some(id) => Ok(Start::Resume(id.to_string())),
            None if record.turns == 0 => Ok(Start::New),
            None => {
                let delete = format!("session delete {}", shell_words::quote(&record.name));
                Err(Error::new(format!("Claude no longer has the conversation '{}'", record.name))
                    .suggest("free the name with {}", self.0.command(&delete)))
            }
        }
    }

    fn new_record(&self, name: String) -> ConversationRecord {
        ConversationRecord {
            format: FORMAT,
            name,
            id: None,
            created: Timestamp::now(),
            last_used: Timestamp::now(),
            turns: 0,
            cost_usd: 0.0,
            workdir: None,
            status: ConversationStatus::Interrupted,
            path: self.folder().join(format!("{}.json", Uuid::new_v4().simple())),
        }
    }
}

/// An id comes before a name, and the latest of a name before the others.
fn find<'a>(records: &'a [ConversationRecord], which: &str) -> Option<&'a ConversationRecord> {
    let id = which.parse::<Uuid>().ok();
    (records.iter().find(|record| id.is_some() && record.id == id))
        .or_else(|| records.iter().find(|record| record.name == which))
}

/// Fails if no record is found for `which`, but one that cannot be read may be it.
fn check_not_damaged(
    records: &[ConversationRecord],
    damaged: &[Unreadable],
    which: &str,
) -> Result<()> {
    let may_be_it = |Unreadable { stored, .. }: &&Unreadable| {
        stored["name"].as_str().is_none_or(|name| name == which) || stored["id"] == which
    };
    if find(records, which).is_some() {
        return Ok(());
    }
    let Some(Unreadable { error, path, .. }) = damaged.iter().find(may_be_it) else {
        return Ok(());
    };
    let (which, path) = (text::printable(which), path.to_string_lossy());
    Err(Error::new(format!("{error}, and may be the conversation '{which}'")).hint(format!(
        "mend it, or forget it with `rm {}`; Claude's history keeps its words",
        shell_words::quote(&path)
    )))
}

fn unused_name(records: &[ConversationRecord], prefix: &str) -> String {
    let time = Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::system());
    let stem = format!("{prefix}-{}", time.strftime("%Y%m%d-%H%M%S"));
    let mut names = [stem.clone()].into_iter().chain((2..).map(|count| format!("{stem}-{count}")));
    names.find(|name| find(records, name).is_none()).unwrap_or_default()
}

fn checked_name(name: &str) -> Result<String> {
    let too_long = name.chars().count() > MAX_NAME_LENGTH;
    if name.trim().is_empty() || too_long || text::printable(name) != name {
        return Err(Error::new("that is not a valid name for a conversation")
            .hint(format!("use 1 to {MAX_NAME_LENGTH} printable characters")));
    }
    Ok(name.into())
}

impl ConversationRecord {
    fn from_stored(stored: &serde_json::Value, path: &Path) -> Result<Self> {
        if stored["format"].as_u64().is_some_and(|format| format > FORMAT.into()) {
            return Err(Error::new(format!("{} is from a newer clause", path.display())));
        }
        match Self::deserialize(stored) {
            Ok(record) => Ok(Self { path: path.into(), ..record }),
            Err(_) => Err(Error::new(format!("{} is damaged", path.display()))),
        }
    }

    fn save(&mut self) -> Result<()> {
        self.last_used = Timestamp::now();
        files::write(&self.path, serde_json::to_string_pretty(self)? + "\n")
    }

    fn lock_file(&self) -> PathBuf {
        self.path.with_extension("lock")
    }

    fn take(&self) -> Result<Lock> {
        Lock::try_acquire(&self.lock_file())?.ok_or_else(|| {
            Error::new(format!("the conversation '{}' is in use", self.name))
                .hint("wait for the other command, or end it with `clause stop`")
        })
    }
}

impl Held {
    /// `report` is that of the conversation's last turn, and `cost_usd` that of the whole command.
    pub fn finish(
        mut self,
        status: ConversationStatus,
        report: &Report,
        cost_usd: f64,
    ) -> Result<()> {
        let record = &mut self.record;
        record.id = report.session_id.as_ref().and_then(|id| id.parse().ok()).or(record.id);
        record.turns += u32::from(report.model_calls > 0);
        record.cost_usd = super::report::rounded(record.cost_usd + cost_usd);
        record.status = status;
        record.save()
    }
}
