//! `clause prompt`: one task, with nothing of the user's to read and nowhere to send it.

use super::headless::{HeadlessArgs, Job};
use crate::error::{Error, Result};
use crate::home::settings::NetworkMode;
use crate::host::Host;

pub async fn run(args: HeadlessArgs, host: Host) -> Result<()> {
    if args.target.workspace.is_some() {
        return Err(Error::new("prompt works in an empty workspace")
            .hint("use `clause run` for a folder, or --seed for a copy of it"));
    }
    let mut job = Job { scratch: true, ..Job::new("prompt", args) };
    if !job.args.boundary.no_container {
        job.overrides.default_to("network.mode", NetworkMode::Allowlist.name());
    }
    job.run(host).await
}
