//! What `run`, `prompt`, `chat` and `cowork` share: their options, and what they print.

mod args;
pub mod chat;
pub mod cowork;
mod progress;
pub mod prompt;
pub mod run;
pub mod session;
mod summary;
mod task;

use std::sync::Arc;

use console::style;
use serde_json::{Value, json};
use tokio::sync::mpsc;

pub use args::HeadlessArgs;
pub use task::InputFormat;

use super::devcontainer::Occasion;
use super::report;
use super::ui::{self, Reporter};
use crate::agent::conversations::Naming;
use crate::agent::cowork::CoworkRules;
use crate::agent::{
    FinishedRun, Frontend, HeadlessRun, Report, RunFolder, Summary, TurnInput, Update,
};
use crate::error::{Error, Result};
use crate::home::Setup;
use crate::home::settings::{OutputFormat, Overrides};
use crate::host::Host;
use crate::observer::Observer;
use crate::prepare::Prepared;
use crate::signals::Signals;
use crate::terminal::OutputWriter;
use progress::line_for_stdout;
use task::TaskArgs;

pub struct HeadlessCommand {
    pub label: &'static str,
    pub args: HeadlessArgs,
    pub overrides: Overrides,
    /// An empty workspace, instead of the folder.
    pub scratch: bool,
    pub naming: Naming,
    /// Instead of one turn. Its retries come from the settings.
    pub cowork: Option<CoworkRules>,
}

/// The command's own stdin, stdout and stderr.
struct StdioFrontend<'a> {
    setup: &'a Setup,
    task: &'a TaskArgs,
    reporter: Arc<Reporter>,
    writer: OutputWriter,
    shows_tools: bool,
}

impl HeadlessCommand {
    pub fn new(label: &'static str, args: HeadlessArgs) -> Self {
        let overrides = args.overrides();
        Self { label, args, overrides, scratch: false, naming: Naming::AsGiven, cowork: None }
    }

    pub async fn run(self, host: Host) -> Result<()> {
        let Self { label, args, overrides, scratch, naming, cowork } = self;
        let uses_folder = !scratch && args.seed.is_none();
        args.task.check()?;
        if uses_folder && args.out.is_some() {
            return Err(Error::new("--out keeps a copy, and there is none").hint("add --seed DIR"));
        }
        let (setup, choice) = args.setup(host, overrides, uses_folder)?;
        if !uses_folder && args.devcontainer.is_typed() {
            return Err(Error::new("--devcontainer needs the project's own folder")
                .hint("use `clause run` without --seed, or name an image with --image"));
        }
        if uses_folder && args.image.is_none() && !args.boundary.no_container {
            args.devcontainer.settle(&setup, &choice.folder, Occasion::Unattended)?;
        }
        let settings = &setup.settings.claude;
        let run = HeadlessRun {
            label,
            folder: match (args.seed.clone(), args.out.clone()) {
                (None, None) if scratch => RunFolder::Scratch,
                (None, None) => {
                    RunFolder::Mounted { workspace: choice.workspace(), path: choice.folder }
                }
                (seed, out) => RunFolder::Copy { seed, out },
            },
            image: args.image.clone(),
            no_container: args.boundary.no_container,
            options: args.options(&setup)?,
            naming,
            cowork: cowork.map(|rules| CoworkRules { retries: settings.cowork_retries, ..rules }),
        };
        let console = StdioFrontend {
            setup: &setup,
            task: &args.task,
            reporter: Reporter::new(),
            writer: OutputWriter::new(&setup.home),
            shows_tools: settings.verbose || run.cowork.is_some(),
        };
        let mut signals = Signals::listen()?;
        let finished = run.execute(&setup, &console, &mut signals).await;
        console.print(finished, &mut signals).await
    }
}

impl Frontend for StdioFrontend<'_> {
    fn observer(&self) -> Arc<dyn Observer> {
        self.reporter.clone()
    }

    fn consumes_input(&self) -> bool {
        self.task.reads_stdin()
    }

    async fn read_task(&self) -> Result<TurnInput> {
        self.task.read(&self.setup.host).await
    }

    fn announce(&self, prepared: &Prepared) -> Result<()> {
        ui::note(report::launch_line(prepared, false));
        if prepared.image_is_stale()? {
            let command = self.setup.command("-b");
            ui::note(format_args!("The image is out of date; `{command}` rebuilds it."));
        }
        Ok(())
    }

    async fn show(&self, updates: mpsc::Receiver<Update>) -> Result<()> {
        progress::show(self, updates).await
    }
}

impl StdioFrontend<'_> {
    async fn print(&self, finished: FinishedRun, signals: &mut Signals) -> Result<()> {
        let FinishedRun { outcome, summary, time, conversation, receipt, out, .. } = finished;
        for error in &finished.further_errors {
            ui::failure(error);
        }
        let error = outcome.as_ref().err();
        let data = match (self.setup.settings.claude.output, &summary) {
            // Claude's own result is the last line, and is out already.
            (OutputFormat::StreamJson, Summary::Turn(_)) => None,
            (OutputFormat::Text, Summary::Turn(_)) if !finished.answered => None,
            (OutputFormat::Text, _) => summary.report().and_then(Report::answer),
            _ => {
                let mut object = summary.to_json(error, time);
                object.insert("session_name".into(), json!(conversation));
                object.insert("out".into(), json!(out.as_ref().map(|path| path.to_string_lossy())));
                object.insert("receipt".into(), json!(receipt.as_ref().map(|kept| &kept.receipt)));
                Some(Value::Object(object).to_string())
            }
        };
        let print = async {
            if let Some(data) = data {
                self.writer.write(line_for_stdout(data.trim_end_matches('\n'))).await?;
                self.writer.flush().await?;
            }
            Ok(())
        };
        let printed = signals.unless_interrupted(print).await;
        if finished.opened {
            let line = summary::line(&summary, error, time, conversation.as_deref());
            ui::note(style(line).for_stderr().dim());
        }
        if let Some(receipt) = receipt {
            ui::receipt(receipt);
        }
        if let Some(out) = out {
            ui::note(format_args!("The result is in {}", ui::short_path(&self.setup.host, &out)));
        }
        outcome.and(printed)
    }
}
