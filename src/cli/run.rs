//! `clause run`: one task in the workspace.

use super::headless::{HeadlessArgs, Job};
use crate::error::Result;
use crate::host::Host;

pub async fn run(args: HeadlessArgs, host: Host) -> Result<()> {
    Job::new("run", args).run(host).await
}
