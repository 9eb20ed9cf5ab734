//! `clause login`: Claude's own sign-in, inside the profile.

use clap::Args;

use super::attend;
use crate::claude::{account, credential};
use crate::cli::options::{Boundary, Target};
use crate::cli::ui::{self, Reporter};
use crate::error::Result;
use crate::host::Host;
use crate::plan::{Isolation, MainCommand, Maintenance, Purpose, Request};
use crate::prepare::Prepared;
use crate::supervisor::DetachOptions;

#[derive(Args)]
#[command(mut_arg("docker", |option| option.hide(true)))]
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
    let words = [vec!["auth".into(), "login".into()], args.extra].concat();
    sign_in(&args.target, &args.boundary, words, host).await
}

/// `words` are Claude's arguments.
pub async fn sign_in(
    target: &Target,
    boundary: &Boundary,
    words: Vec<String>,
    host: Host,
) -> Result<u8> {
    let setup = target.profile_setup(host, boundary.overrides())?;
    let request = Request {
        command: Some(MainCommand::Claude { args: words, env: Default::default() }),
        isolation: Isolation::of_flag(boundary.no_container),
        ..Request::new("login", Purpose::Maintenance(Maintenance::Login))
    };
    let prepared = Prepared::gather(&setup, request).await?;
    ui::note(format_args!(
        "Signing in profile '{}'. Open the link, then paste the code here.",
        setup.profile.name
    ));
    let before = credential::sign_in_digest(&setup.profile);
    let code = attend::run(prepared, Reporter::new(), DetachOptions::default(), None).await?;
    // A sign-in that was given up leaves the login that was there, which may be a stranger's.
    if code == 0 && credential::sign_in_digest(&setup.profile) != before {
        account::accept(&setup.profile)?;
    }
    Ok(code)
}
