//! Shows the work as it goes.

use std::io::{IsTerminal, stdout};

use console::style;
use serde_json::Value;
use tokio::sync::mpsc;

use crate::agent::Update;
use crate::error::Result;
use crate::observer::Observer;
use crate::protocol::packet::Output;
use crate::terminal::OutputWriter;
use crate::text;

/// The inputs that say most about a tool call, best first.
const TELLING: &[&str] =
    &["command", "file_path", "pattern", "url", "query", "skill", "description"];
const TOOL_WIDTH: usize = 100;

pub struct ProgressView<'a> {
    pub reporter: &'a dyn Observer,
    pub writer: &'a OutputWriter,
    pub lines: bool,
    pub tools: bool,
    pub logs: bool,
}

/// A file or a pipe gets the text as it is.
pub fn line_for_stdout(line: &str) -> Output {
    let line = if stdout().is_terminal() { text::printable_lines(line) } else { line.into() };
    Output::Stdout((line + "\n").into())
}

impl ProgressView<'_> {
    /// Ends with the work, or fails when stdout's reader has left.
    pub async fn show(&self, mut updates: mpsc::Receiver<Update>) -> Result<()> {
        // A spinner would be drawn over these.
        let spinning = !self.lines && !self.logs && console::user_attended_stderr();
        let spin = || spinning.then(|| self.reporter.progress("Claude is working"));
        spin();
        while let Some(update) = updates.recv().await {
            match update {
                Update::Line(line) if self.lines => {
                    self.writer.write(line_for_stdout(&String::from_utf8_lossy(&line))).await?;
                    self.writer.flush().await?;
                }
                Update::Log(bytes) if self.logs => {
                    self.reporter.output(&text::printable_lines(&String::from_utf8_lossy(&bytes)));
                }
                Update::Tool { name, input, from_subagent } if self.tools => {
                    self.reporter.notice(&tool_line(&name, &input, from_subagent));
                }
                Update::Phase(name) => {
                    self.reporter.done();
                    let heading =
                        style(format!("▸ {}", text::printable(&name))).for_stderr().bold();
                    crate::cli::ui::note(heading);
                    spin();
                }
                Update::Notice(line) => self.reporter.notice(&line),
                _ => {}
            }
        }
        Ok(())
    }
}

fn tool_line(name: &str, input: &Value, from_subagent: bool) -> String {
    let detail = TELLING.iter().find_map(|key| input[key].as_str()).unwrap_or_default();
    let line = text::printable(&format!("{name} {}", detail.replace('\n', " ")));
    let indent = if from_subagent { "    " } else { "  " };
    format!("{indent}{}", console::truncate_str(line.trim_end(), TOOL_WIDTH, "…"))
}
