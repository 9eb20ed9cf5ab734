//! The one error type: what failed, on what, and what to do next.

use std::fmt::{self, Display};
use std::io;

use crate::text;

/// A message may quote its input, which may be of any size.
const MAX_LINE_BYTES: usize = 2000;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Decides the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    General,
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
    pub hints: Vec<String>,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        let message = text::shortened(&message.into(), MAX_LINE_BYTES);
        Self { kind: Kind::General, message, hints: Vec::new() }
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(text::shortened(&hint.into(), MAX_LINE_BYTES));
        self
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
            Kind::General => 1,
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
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                error.hint("check its owner and mode; `clause doctor` checks clause's own files")
            }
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
