//! `clause login`: Claude's own sign-in, inside the profile.

use clap::Args;

use super::options::{Boundary, Target};
use super::ui::{self, Reporter};
use super::{launch, profile};
use crate::claude::{self, Credential};
use crate::error::Result;
use crate::host::Host;
use crate::session::{Command, Prepared, Request};

#[derive(Args)]
pub struct LoginArgs {
    /// For `claude auth login`, such as --console or --sso
    #[arg(last = true, value_name = "CLAUDE_ARGS")]
    extra: Vec<String>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    boundary: Boundary,
}

pub async fn run(args: LoginArgs, host: Host) -> Result<u8> {
    profile::create_on_first_launch(&host, &args.target.choose(&host)?.profile)?;
    let mut setup = args.target.setup(host, args.boundary.overrides())?;
    // It is written for a workspace, and this session has none.
    setup.settings.container.on_create.clear();
    let request = Request {
        credential: Some(Credential::Missing),
        no_container: args.boundary.no_container,
        ..Request::new("login")
    };
    let prepared = Prepared::gather(&setup, request).await?;
    ui::note(format_args!(
        "Signing in profile '{}'. Open the link, then paste the code here.",
        setup.profile.name
    ));
    let words = [claude::PROGRAM, "auth", "login"].map(String::from).into_iter().chain(args.extra);
    launch::attend(prepared, Command::new(words), Reporter::new()).await
}
