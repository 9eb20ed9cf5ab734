//! Shows the work as it goes.

use std::io::{IsTerminal, stdout};

use console::style;
use serde_json::Value;
use tokio::sync::mpsc;

use super::StdioFrontend;
use crate::agent::Update;
use crate::cli::ui;
use crate::error::Result;
use crate::home::settings::OutputFormat;
use crate::observer::Observer;
use crate::protocol::packet::Output;
use crate::text;

/// The inputs that say most about a tool call, best first.
const TELLING: &[&str] =
    &["command", "file_path", "pattern", "url", "query", "skill", "description"];
const TOOL_WIDTH: usize = 100;

/// A file or a pipe gets the text as it is.
pub fn line_for_stdout(line: &str) -> Output {
    let line = if stdout().is_terminal() { text::printable_lines(line) } else { line.into() };
    Output::Stdout((line + "\n").into())
}

/// Ends with the work, or fails when stdout's reader has left.
pub(super) async fn show(
    frontend: &StdioFrontend<'_>,
    mut updates: mpsc::Receiver<Update>,
) -> Result<()> {
    let StdioFrontend { setup, reporter, writer, shows_tools, .. } = frontend;
    let shows_lines = setup.settings.claude.output == OutputFormat::StreamJson;
    let shows_logs = setup.settings.claude.verbose;
    // A spinner would be drawn over these.
    let spinning = !shows_lines && !shows_logs && console::user_attended_stderr();
    let spin = || {
        if spinning {
            reporter.progress("Claude is working");
        }
    };
    spin();
    while let Some(update) = updates.recv().await {
        match update {
            Update::Line(line) if shows_lines => {
                writer.write(line_for_stdout(&String::from_utf8_lossy(&line))).await?;
                writer.flush().await?;
            }
            Update::Log(bytes) if shows_logs => {
                reporter.output(&text::printable_lines(&String::from_utf8_lossy(&bytes)));
            }
            Update::Tool { name, input, from_subagent } if *shows_tools => {
                reporter.notice(&tool_line(&name, &input, from_subagent));
            }
            Update::Phase(name) => {
                reporter.done();
                ui::note(style(format!("▸ {}", text::printable(&name))).for_stderr().bold());
                spin();
            }
            Update::Notice(line) => reporter.notice(&line),
            _ => {}
        }
    }
    Ok(())
}

fn tool_line(name: &str, input: &Value, from_subagent: bool) -> String {
    let detail = TELLING.iter().find_map(|key| input[key].as_str()).unwrap_or_default();
    let line = text::printable(&format!("{name} {}", detail.replace('\n', " ")));
    let indent = if from_subagent { "    " } else { "  " };
    format!("{indent}{}", console::truncate_str(line.trim_end(), TOOL_WIDTH, "…"))
}
