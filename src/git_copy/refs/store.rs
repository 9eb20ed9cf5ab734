//! What both of git's ways to keep refs have in common.
//!
//! A HEAD counts as a ref, named `HEAD` or `worktrees/NAME/HEAD`. A ref's value is an object's id, or
//! `ref: ` and another ref's name.

use std::collections::BTreeMap;
use std::fmt;

use crate::error::Result;
use crate::git_copy::folder::Stamp;
use crate::git_copy::objects::ObjectId;

pub type RefValues = BTreeMap<String, String>;

pub const SYMBOLIC: &str = "ref: ";
/// Within what a reftable's block holds.
const MAX_NAME_BYTES: usize = 1000;

pub trait RefStore {
    /// These HEADs, and all refs that the checkouts share.
    fn values(&self, heads: &[String]) -> Result<RefValues>;
    fn value(&self, name: &str) -> Result<Option<String>>;
    /// The refs that have a reflog, but for the HEADs.
    fn logged(&self) -> Result<Vec<String>>;
    fn log_stamp(&self, name: &str) -> Option<Stamp>;
    fn log(&self, name: &str) -> Result<Vec<LogLine>>;
    /// For each update, whether it was made. It is not if git has the ref locked or has changed it.
    fn apply(&self, updates: &[RefUpdate]) -> Vec<Result<bool>>;
}

pub struct RefUpdate {
    pub name: String,
    pub old: Option<String>,
    /// `None` deletes the ref and its log.
    pub new: Option<String>,
    /// What `new` names in the end, if it is a tag.
    pub peeled: Option<ObjectId>,
    pub log: LogChange,
}

pub enum LogChange {
    Append(Vec<LogLine>),
    Replace { old: Vec<LogLine>, new: Vec<LogLine> },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LogLine {
    pub old: String,
    pub new: String,
    pub name: String,
    pub email: String,
    pub seconds: u64,
    /// Hours and minutes, as in -0130.
    pub zone: i16,
    pub message: String,
}

impl LogLine {
    /// One of clause's own, with the host's time.
    pub fn now(old: &str, new: &str, message: String) -> Self {
        let seconds = jiff::Timestamp::now().as_second().unsigned_abs();
        let (name, email) = ("clause".to_owned(), String::new());
        Self { old: old.into(), new: new.into(), name, email, seconds, zone: 0, message }
    }

    /// What tells it from other lines. A reftable may hold its texts cut short.
    pub fn event(&self) -> (&str, &str, u64, &[u8]) {
        (
            &self.old,
            &self.new,
            self.seconds,
            &self.message.as_bytes()[..self.message.len().min(200)],
        )
    }

    pub fn parse(line: &str) -> Option<Self> {
        let (head, message) = line.split_once('\t').unwrap_or((line, ""));
        let (old, rest) = head.split_once(' ')?;
        let (new, rest) = rest.split_once(' ')?;
        let (name, rest) = rest.split_once('<')?;
        let (email, rest) = rest.split_once("> ")?;
        let (seconds, zone) = rest.split_once(' ')?;
        let line = Self {
            old: old.into(),
            new: new.into(),
            name: name.trim_end().into(),
            email: email.into(),
            seconds: seconds.parse().ok()?,
            zone: zone.parse().ok()?,
            message: message.into(),
        };
        // Git would skip such a line, so it would keep no commit within reach.
        let is_odd =
            head.contains('\0') || head.matches('>').count() > 1 || line.zone.unsigned_abs() > 9999;
        (!is_odd).then_some(line)
    }
}

impl fmt::Display for LogLine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { old, new, name, email, seconds, zone, message } = self;
        let tab = if message.is_empty() { "" } else { "\t" };
        writeln!(formatter, "{old} {new} {name} <{email}> {seconds} {zone:+05}{tab}{message}")
    }
}

/// Whether this is a well-formed name, as git-check-ref-format(1) has it, of a ref that all
/// checkouts share.
pub fn is_shared_ref(name: &str) -> bool {
    let is_part = |part: &str| {
        !part.is_empty() && !part.starts_with('.') && !part.to_ascii_lowercase().ends_with(".lock")
    };
    let is_forbidden = |byte: u8| byte.is_ascii_control() || b" ~^:?*[\\".contains(&byte);
    name.starts_with("refs/")
        && name.len() <= MAX_NAME_BYTES
        && name.split('/').all(is_part)
        && !name.bytes().any(is_forbidden)
        && !(name.contains("..") || name.contains("@{") || name.ends_with('.'))
        && !["bisect", "rewritten", "worktree"].iter().any(|own| is_in(name, own))
}

/// Whether the name is below `refs/NAMESPACE`, on any kind of disk.
pub fn is_in(name: &str, namespace: &str) -> bool {
    name.split('/').nth(1).is_some_and(|second| second.eq_ignore_ascii_case(namespace))
}

/// The folder of the checkout whose HEAD this is, with its last slash. `None` for another ref.
pub fn checkout_of(name: &str) -> Option<&str> {
    name.strip_suffix("HEAD").filter(|_| !name.starts_with("refs/"))
}

/// Whether one of these refs is a folder of the name, or lies in it.
pub fn is_in_the_way(values: &RefValues, name: &str) -> bool {
    let folder = format!("{name}/");
    values.range(folder.clone()..).next().is_some_and(|(other, _)| other.starts_with(&folder))
        || name.match_indices('/').any(|(end, _)| values.contains_key(&name[..end]))
}
