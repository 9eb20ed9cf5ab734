//! The caller's output, and while a command has it, the terminal's modes.

use super::OutputWriter;
use super::raw::RawTerminal;
use crate::error::Result;
use crate::protocol::packet::Output;
use crate::tty::END_OF_LINK;

pub struct Display {
    pub writer: OutputWriter,
    pub terminal: Option<RawTerminal>,
}

impl Display {
    pub async fn show(&mut self, output: Output) -> Result<()> {
        if let Some(terminal) = &mut self.terminal {
            terminal.modes.scan(output.bytes());
        }
        self.writer.write(output).await
    }

    pub async fn draw(&mut self, text: String) -> Result<()> {
        self.show(Output::Stdout(text.into())).await
    }

    /// Ends a sequence that was cut short, takes off every mode, and then draws `text`.
    pub async fn reset(&mut self, text: &str) -> Result<()> {
        let Some(terminal) = &mut self.terminal else { return Ok(()) };
        let undo = terminal.modes.undo();
        self.draw(format!("\x18{undo}{END_OF_LINK}\x1b(B\x0f\x1b[0m{text}")).await
    }
}
