//! `clause chat`: one more turn of a named conversation.

use clap::Args;

use crate::agent::conversations::Naming;
use crate::cli::headless::{HeadlessArgs, HeadlessCommand};
use crate::error::Result;
use crate::host::Host;

#[derive(Args)]
#[group(skip)]
pub struct ChatArgs {
    /// The conversation to continue or start; otherwise a new one gets a name
    #[arg(short, long, value_name = "NAME|ID", group = "earlier")]
    session: Option<String>,
    #[command(flatten)]
    headless: HeadlessArgs,
}

pub async fn run(args: ChatArgs, host: Host) -> Result<()> {
    let naming = args.session.map_or(Naming::Always("session"), Naming::Chat);
    HeadlessCommand { naming, ..HeadlessCommand::new("chat", args.headless) }.run(host).await
}
