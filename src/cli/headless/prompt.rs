//! `clause prompt`: one task, with nothing of the user's to read and nowhere to send it.

use crate::cli::headless::{HeadlessArgs, HeadlessCommand};
use crate::error::{Error, Result};
use crate::home::settings::NetworkMode;
use crate::host::Host;

pub async fn run(args: HeadlessArgs, host: Host) -> Result<()> {
    if args.target.workspace.is_some() {
        return Err(Error::new("prompt works in an empty workspace")
            .hint("use `clause run` for a folder, or --seed for a copy of it"));
    }
    let mut command = HeadlessCommand { scratch: true, ..HeadlessCommand::new("prompt", args) };
    if !command.args.boundary.no_container {
        command.overrides.default_to("network.mode", NetworkMode::Allowlist.name());
    }
    command.run(host).await
}
