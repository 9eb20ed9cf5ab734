//! One line for each call, however it ends. No field can hold a prompt, an answer or a key.

use std::fs::File;
use std::io::Write;
use std::time::Instant;

use serde::Serialize;
use serde_json::{Value, json};

use super::builder::AskConfig;
use super::error::Result;
use super::{Adapter, Answer, Error, ErrorKind, Sandbox, Usage};
use crate::error::OrLog;
use crate::files::NamedPath;

#[derive(Serialize)]
pub struct AuditEntry {
    started_at: jiff::Timestamp,
    adapter: Adapter,
    sandbox: Sandbox,
    /// `answered`, `cancelled` or the error's kind.
    outcome: Value,
    duration_ms: u128,
    /// Set only once it is known to be in the catalog.
    pub model: Option<String>,
    /// The name of its variable.
    pub credential: Option<&'static str>,
    pub argv: Vec<String>,
    pub variables: Vec<String>,
    pub cli_version: Option<String>,
    pub stdout_bytes: usize,
    pub stderr_bytes: usize,
    /// Unset if the CLI was killed, or had not yet ended.
    pub exit_code: Option<u8>,
    #[serde(flatten)]
    pub usage: Usage,
    pub cost_usd: Option<f64>,
}

/// Dropped unfinished, it records a cancelled call.
pub struct Audit {
    pub record: AuditEntry,
    file: Option<File>,
    started: Instant,
}

impl Audit {
    /// Opens the file first, so that no call is made that cannot be recorded.
    pub fn begin(config: &AskConfig) -> Result<Self> {
        let open = |path| NamedPath::new(path).open_to_append(&config.setup.host);
        let record = AuditEntry {
            started_at: jiff::Timestamp::now(),
            adapter: config.adapter,
            sandbox: config.sandbox,
            outcome: json!("cancelled"),
            duration_ms: 0,
            model: None,
            credential: None,
            argv: Vec::new(),
            variables: Vec::new(),
            cli_version: None,
            stdout_bytes: 0,
            stderr_bytes: 0,
            exit_code: None,
            usage: Usage::default(),
            cost_usd: None,
        };
        let file = config.audit.as_ref().map(open).transpose().map_err(unwritable)?;
        Ok(Self { record, file, started: Instant::now() })
    }

    pub fn finish(mut self, outcome: Result<Answer>) -> Result<Answer> {
        self.record.outcome =
            outcome.as_ref().map_or_else(|e| json!(e.kind()), |_| json!("answered"));
        let written = self.write().map_err(|cause| unwritable(cause.into()));
        outcome.and_then(|answer| written.map(|()| answer))
    }

    fn write(&mut self) -> std::io::Result<()> {
        let Some(mut file) = self.file.take() else { return Ok(()) };
        self.record.duration_ms = self.started.elapsed().as_millis();
        // In one write, so that the lines of concurrent calls do not mix.
        file.write_all((serde_json::to_string(&self.record)? + "\n").as_bytes())
    }
}

impl Drop for Audit {
    fn drop(&mut self) {
        self.write().or_log("write the audit record");
    }
}

fn unwritable(cause: crate::error::Error) -> Error {
    let error = ErrorKind::Config.error(format!("cannot keep the audit record: {cause}"));
    let error = cause.hints.into_iter().fold(error, Error::with);
    error.hint("give --audit or ask.audit a file that you can write")
}
