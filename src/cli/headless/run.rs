//! `clause run`: one task in the workspace.

use crate::cli::headless::{HeadlessArgs, HeadlessCommand};
use crate::error::Result;
use crate::host::Host;

pub async fn run(args: HeadlessArgs, host: Host) -> Result<()> {
    HeadlessCommand::new("run", args).run(host).await
}
