//! Why a call gave no answer.

use std::fmt;

use serde::Serialize;

use crate::claude::failure::Cause;
use crate::error::Kind;
use crate::suggestion::Hint;
use crate::text;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call gave no answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hints: Vec<String>,
    /// The same hints, for the command line to complete.
    #[serde(skip)]
    hint_values: Vec<Hint>,
    /// If a call to the provider failed.
    #[serde(skip)]
    pub(crate) cause: Option<Cause>,
}

/// What an [`Error`] is about. In JSON these are spelt in snake case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting, an option or the audit file cannot be used.
    Config,
    /// The prompt is empty, too large, or more than the adapter can send.
    InvalidPrompt,
    /// The injection gate refused the prompt.
    PromptRefused,
    /// The model is not in the catalog.
    UnknownModel,
    /// The tier cannot run here, or is too weak for the adapter.
    SandboxUnavailable,
    /// The program is not named, is missing, or could be replaced by someone else.
    UntrustedBinary,
    /// There is no credential, or the provider refused it.
    Authentication,
    /// The provider answered 429.
    RateLimit,
    /// The provider refused the request, and would do so again.
    BadRequest,
    /// The provider failed or could not be reached.
    Provider,
    /// The deadline passed.
    Timeout,
    /// The answer, or the CLI's other output, passed the cap.
    OutputLimit,
    /// The model asked for a tool, or the CLI took another turn.
    LockdownViolation,
    /// The CLI ended and left a process of its own running.
    StrayProcess,
    /// The model's answer does not fit the JSON schema.
    SchemaMismatch,
    /// The CLI could not start, or ended without an answer.
    Cli,
}

impl Error {
    /// What the error is about.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What a person could do about it.
    pub fn hints(&self) -> &[String] {
        &self.hints
    }

    pub(crate) fn hint(self, hint: impl Into<String>) -> Self {
        self.with(Hint::Text(hint.into()))
    }

    pub(crate) fn with(mut self, hint: Hint) -> Self {
        self.hints.push(hint.to_string());
        self.hint_values.push(hint);
        self
    }

    /// Some servers quote the key that they refuse.
    pub(super) fn without(mut self, secret: &str) -> Self {
        // A shorter one is a stand-in for a local server, and may be part of an ordinary word.
        if secret.len() >= 8 {
            self.message = self.message.replace(secret, "[redacted]");
        }
        self
    }

    pub(super) fn violation(what: impl fmt::Display) -> Self {
        ErrorKind::LockdownViolation
            .error(format!("lockdown violation: {what}"))
            .hint("the answer was withheld; for work that needs tools, use `clause run`")
    }

    /// The model chooses the name, so only one that looks like a name is repeated.
    pub(super) fn tool_use(name: &str) -> Self {
        let plain = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        match name.len() {
            1..=64 if name.chars().all(plain) => {
                Self::violation(format_args!("the model asked for the tool {name}"))
            }
            _ => Self::violation("the model asked for a tool"),
        }
    }

    /// A failed call to the provider, with its HTTP status if there was one.
    pub(super) fn from_provider(status: Option<u16>, detail: &str) -> Self {
        let cause = Cause::of_status(status);
        let (kind, what, hint) = match cause {
            // Google refuses a key with a 400.
            _ if matches!(cause, Cause::Credential | Cause::Forbidden)
                || detail.contains("API key not valid") =>
            {
                (ErrorKind::Authentication, "refused the credential", "check the key")
            }
            Cause::RateLimit => {
                (ErrorKind::RateLimit, "is limiting the rate", "wait, then try again")
            }
            Cause::BadRequest | Cause::NotFound | Cause::Declined => {
                (ErrorKind::BadRequest, "refused the request", "check the model and the prompt")
            }
            _ if status.is_some() => {
                (ErrorKind::Provider, "failed", "check the network, or try again later")
            }
            _ => (ErrorKind::Provider, "gave no answer", "check the network and the base URL"),
        };
        let status = status.map(|status| format!(" ({status})")).unwrap_or_default();
        let detail: String = text::printable(detail).chars().take(1000).collect();
        let colon = if detail.is_empty() { "" } else { ": " };
        let error = kind.error(format!("the provider {what}{status}{colon}{detail}"));
        Self { cause: Some(cause), ..error.hint(hint) }
    }
}

impl ErrorKind {
    pub(crate) fn error(self, message: impl Into<String>) -> Error {
        Error {
            kind: self,
            message: message.into(),
            hints: Vec::new(),
            hint_values: Vec::new(),
            cause: None,
        }
    }

    /// Gives this kind to an error from another module, unless that is about a credential.
    pub(crate) fn wrap(self, cause: impl Into<crate::error::Error>) -> Error {
        let cause = cause.into();
        let kind = if cause.kind == Kind::Authentication { Self::Authentication } else { self };
        cause.hints.into_iter().fold(kind.error(cause.message), Error::with)
    }
}

impl From<Error> for crate::error::Error {
    fn from(error: Error) -> Self {
        let kind = match error.kind {
            ErrorKind::Authentication => Kind::Authentication,
            ErrorKind::Timeout => Kind::Timeout,
            _ => Kind::General,
        };
        Self { kind, message: error.message, hints: error.hint_values, program_log: String::new() }
    }
}
