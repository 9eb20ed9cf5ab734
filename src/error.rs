//! The one error type: what failed, on what, and what to do next.

use std::fmt::{self, Display};
use std::io;

use crate::suggestion::{CommandScope, Hint, Suggestion};
use crate::text;

/// A message may quote its input, which may be of any size.
const MAX_LINE_BYTES: usize = 2000;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a caller may decide by, and what gives the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    General,
    /// The engine refused because a container uses the thing.
    InUse,
    Authentication,
    Timeout,
    /// The launcher received this signal.
    Signal(u8),
}

/// Messages are lower case, name the path or input, and have no full stop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub kind: Kind,
    pub message: String,
    pub hints: Vec<Hint>,
    /// The end of what another program printed, if that is what failed.
    pub program_log: String,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        let message = text::shortened(&message.into(), MAX_LINE_BYTES);
        Self { kind: Kind::General, message, hints: Vec::new(), program_log: String::new() }
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(Hint::Text(text::shortened(&hint.into(), MAX_LINE_BYTES)));
        self
    }

    /// A hint in which the command takes the place of the sentence's `{}`.
    pub fn suggest(mut self, sentence: &str, command: Suggestion) -> Self {
        self.hints.push(Hint::with_command(sentence, command));
        self
    }

    /// Gives the failed command's profile and folder to each suggested command that has none.
    pub fn in_scope(mut self, typed: &CommandScope) -> Self {
        for hint in &mut self.hints {
            hint.settle_scope(typed);
        }
        self
    }

    pub fn spelt_hints(&self) -> Vec<String> {
        self.hints.iter().map(Hint::to_string).collect()
    }

    /// The message, and then each hint after a `separator`.
    pub fn with_hints(&self, separator: &str) -> String {
        [vec![self.message.clone()], self.spelt_hints()].concat().join(separator)
    }

    pub fn kind(mut self, kind: Kind) -> Self {
        self.kind = kind;
        self
    }

    /// For an error that comes from another process.
    pub fn with_exit_code(self, code: u8) -> Self {
        self.kind(match code {
            2 => Kind::Authentication,
            124 => Kind::Timeout,
            129.. => Kind::Signal(code - 128),
            _ => Kind::General,
        })
    }

    pub fn exit_code(&self) -> u8 {
        match self.kind {
            Kind::General | Kind::InUse => 1,
            Kind::Authentication => 2,
            Kind::Timeout => 124,
            Kind::Signal(number) => 128 + number,
        }
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        let error = Self::new(cause.to_string());
        match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                error.hint("free some disk space and try again; the old contents are intact")
            }
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => error.suggest(
                "check its owner and mode; {} checks clause's own files",
                Suggestion::in_same_scope("doctor"),
            ),
            _ => error,
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(cause: serde_json::Error) -> Self {
        Self::new(format!("invalid JSON: {cause}"))
    }
}

/// Puts what was being done in front of an error's message.
pub trait Context<T> {
    fn context(self, doing: impl Display) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn context(self, doing: impl Display) -> Result<T> {
        self.map_err(|cause| {
            let mut error = cause.into();
            let doing = text::shortened(&doing.to_string(), MAX_LINE_BYTES);
            error.message = format!("{doing}: {}", error.message);
            error
        })
    }
}

/// For a failure that must not stop the work. `CLAUSE_LOG=debug` shows it.
pub trait OrLog {
    fn or_log(self, doing: &str);
}

impl<T, E: Display> OrLog for Result<T, E> {
    fn or_log(self, doing: &str) {
        if let Err(cause) = self {
            tracing::debug!("cannot {doing}: {cause}");
        }
    }
}
