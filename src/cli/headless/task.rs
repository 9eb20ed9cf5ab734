//! Reads the task from arguments, a file or stdin.

use std::io::{IsTerminal, stdin};

use clap::{Args, ValueEnum, ValueHint};

use crate::agent::TurnInput;
use crate::cli::piped;
use crate::error::{Context, Error, Result};
use crate::files::{self, NamedPath};
use crate::host::Host;
use crate::{terminal, text};

/// Far above any model's context.
const MAX_BYTES: u64 = 32 << 20;

#[derive(Args)]
#[group(skip)]
pub struct TaskArgs {
    /// What to do, or - to read it from stdin. Piped input is added to it
    #[arg(value_name = "TASK")]
    words: Vec<String>,
    /// Read the task from a file
    #[arg(short, long, conflicts_with = "words", value_hint = ValueHint::AnyPath)]
    file: Option<NamedPath>,
    /// Ignore piped input
    #[arg(long)]
    no_stdin: bool,
    /// stream-json passes Claude's own messages on from stdin
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    pub input_format: InputFormat,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum InputFormat {
    Text,
    StreamJson,
}

impl TaskArgs {
    fn names_stdin(&self) -> bool {
        self.words == ["-"] || self.file.as_ref().is_some_and(NamedPath::is_dash)
    }

    fn is_on_stdin(&self) -> bool {
        self.names_stdin() || (self.words.is_empty() && self.file.is_none())
    }

    pub fn reads_stdin(&self) -> bool {
        !self.no_stdin && (self.names_stdin() || !stdin().is_terminal())
    }

    /// What can be told without waiting for anything.
    pub fn check(&self) -> Result<()> {
        if self.input_format == InputFormat::StreamJson && !self.is_on_stdin() {
            return Err(Error::new("--input-format stream-json takes its messages from stdin")
                .hint("send the task as the first of them"));
        }
        if self.is_on_stdin() && !self.reads_stdin() {
            return Err(no_task());
        }
        Ok(())
    }

    pub async fn read(&self, host: &Host) -> Result<TurnInput> {
        if self.input_format == InputFormat::StreamJson {
            return Ok(TurnInput::Stream(terminal::read_stdin()));
        }
        let task = match self.file.clone() {
            _ if self.is_on_stdin() => read_stdin("the task").await?,
            Some(path) => {
                // It may be a pipe.
                let host = host.clone();
                files::off_thread(move || path.read_text(&host, MAX_BYTES).context("--file"))
                    .await?
            }
            None => self.words.join(" "),
        };
        if task.trim().is_empty() {
            return Err(no_task());
        }
        if !self.is_on_stdin() && self.reads_stdin() {
            let context = read_stdin("piped input (--no-stdin ignores it)").await?;
            if !context.trim().is_empty() {
                // An `@path` in someone's diff must not attach that file.
                return Ok(TurnInput::Verbatim(format!("{}\n\n{context}", task.trim_end())));
            }
        }
        Ok(TurnInput::Prompt(task))
    }
}

fn no_task() -> Error {
    Error::new("there is no task").hint("give it as an argument, with -f FILE, or on stdin")
}

async fn read_stdin(what: &str) -> Result<String> {
    Ok(text::decode(&piped::read_all(what, MAX_BYTES).await?))
}
