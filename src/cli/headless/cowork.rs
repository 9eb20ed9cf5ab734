//! `clause cowork`: plan, execute and verify, with retries.

use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use crate::agent::conversations::Naming;
use crate::agent::cowork::CoworkRules;
use crate::cli::headless::{HeadlessArgs, HeadlessCommand, InputFormat};
use crate::error::{Error, Result};
use crate::host::Host;

#[derive(Args)]
#[group(skip)]
pub struct CoworkArgs {
    /// A shell command that must pass, whatever the model says
    #[arg(long, value_name = "COMMAND", value_parser = NonEmptyStringValueParser::new())]
    check: Vec<String>,
    /// How often to try again after the first attempt [default: 3]
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
    /// Start without a plan
    #[arg(long)]
    no_plan: bool,
    /// Do without the verifier; checks still run
    #[arg(long)]
    no_verify: bool,
    #[command(flatten)]
    headless: HeadlessArgs,
}

pub async fn run(args: CoworkArgs, host: Host) -> Result<()> {
    if args.headless.task.input_format != InputFormat::Text {
        return Err(Error::new("cowork takes its task as text").hint("drop --input-format"));
    }
    let rules = CoworkRules {
        plan: !args.no_plan,
        verify: !args.no_verify,
        retries: 0,
        checks: args.check,
    };
    let mut command = HeadlessCommand {
        naming: Naming::Always("cowork"),
        cowork: Some(rules),
        ..HeadlessCommand::new("cowork", args.headless)
    };
    command.overrides.flag("claude.cowork_retries", args.retries);
    command.run(host).await
}
