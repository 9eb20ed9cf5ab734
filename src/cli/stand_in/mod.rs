//! `clause claude` and `clause-claude`: stands in for the `claude` program.

mod piped;

use std::ffi::OsString;
use std::path::Path;

use clap::Args;

use super::devcontainer::{DevContainerArg, Occasion};
use super::launch::{attend, paths};
use super::options::{Boundary, Choice, Target};
use super::report;
use super::ui::{self, Reporter};
use crate::claude::command_line::{asks_for_background, restraints};
use crate::claude::scopes;
use crate::claude::sdk;
use crate::error::Result;
use crate::home::Setup;
use crate::host::Host;
use crate::plan::{Isolation, MainCommand, Purpose, Request, Workspace};
use crate::prepare::{Prepared, claude_folder, repository};
use crate::supervisor::DetachOptions;
use crate::terminal;
use crate::workspace::Layout;

pub const COMMAND: &str = "claude";
const PROGRAM: &str = "clause-claude";
const PROFILE_VARIABLE: &str = "CLAUSE_PROFILE";

#[derive(Args)]
#[command(override_usage = "clause [OPTIONS] claude [ARGS]...\n       clause-claude [ARGS]...")]
pub struct StandInArgs {
    /// Claude's arguments: every word after `claude`. clause's own options go before it
    #[arg(last = true, value_name = "ARGS")]
    words: Vec<String>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    boundary: Boundary,
}

/// `clause-claude ARGS` as `clause claude ARGS`, for clap. `None` under any other name.
pub fn by_name(argv: &[OsString]) -> Option<Vec<OsString>> {
    let (name, words) = argv.split_first()?;
    // A copy of the program has this name when it starts its own helpers too.
    let is_helper = matches!(words, [only] if only.to_string_lossy().starts_with("internal/"));
    let own = ["clause", COMMAND, "--"].map(OsString::from);
    (Path::new(name).ends_with(PROGRAM) && !is_helper).then(|| [&own, words].concat())
}

/// `own` is clause's options, as they were typed.
pub async fn run(mut args: StandInArgs, own: Vec<String>, host: Host) -> Result<u8> {
    let was_typed = args.target.profile.is_some();
    args.target.profile = args.target.profile.or(host.var(PROFILE_VARIABLE).map(Into::into));
    let target = args.target.clone();
    let choice = target.choose(&host)?;
    // Without `-P`, a profile named `claude` would take the command's word.
    let named = if was_typed { Vec::new() } else { vec!["-P".into(), choice.profile.to_string()] };
    let again = [named, own, vec![COMMAND.into()], restraints(&args.words)].concat();
    launch(args, choice, again, host).await.map_err(|error| error.in_scope(&target.scope()))
}

async fn launch(
    StandInArgs { words, boundary, .. }: StandInArgs,
    choice: Choice,
    again: Vec<String>,
    host: Host,
) -> Result<u8> {
    let mut words = sdk::arguments(words, &host)?;
    let mut overrides = boundary.overrides();
    overrides.flag("workspace.path", Some("host"));
    let changes_profile = scopes::changes_profile(&words, &choice.claude_dir(&host));
    let setup = if changes_profile {
        Setup::load(host, &choice.profile, overrides)?
    } else {
        choice.setup(host, overrides)?
    };
    let root = repository::workspace_for(&setup, &choice.folder)?;
    let own = claude_folder::of_project(&setup, Some(Layout::read(root)?.project_root()));
    if [&own.profile, &own.path()].iter().any(|folder| sdk::would_skip_questions(&words, folder)) {
        ui::note("The profile's settings skip permissions; using --permission-mode default.");
        words.insert(0, "--permission-mode=default".into());
    }

    let on_terminal = terminal::is_interactive();
    let purpose = if on_terminal { Purpose::Terminal } else { Purpose::Headless };
    let mut request = Request {
        workspace: choice.workspace(),
        isolation: Isolation::of_flag(boundary.no_container),
        again,
        changes_profile,
        ..Request::new(COMMAND, purpose)
    };
    // An editor with no folder open runs such commands in the home folder, which is not mounted.
    let home = setup.host.folder(&setup.host.home).unwrap_or_else(|_| setup.host.home.clone());
    if changes_profile || (sdk::is_errand(&words) && home.starts_with(&choice.folder)) {
        request.workspace = Workspace::Scratch;
    }
    if request.is_contained() {
        request.mounts = paths::mounts(&mut words, &setup, &choice.folder)?;
        if !matches!(request.workspace, Workspace::Scratch) {
            DevContainerArg::default().settle(&setup, &choice.folder, Occasion::Unattended)?;
        }
    }
    let detach =
        DetachOptions { background: asks_for_background(&words), ..DetachOptions::default() };
    request.command = Some(MainCommand::Claude { args: words, env: sdk::variables(&setup.host) });

    let prepared = Prepared::gather(&setup, request).await?;
    ui::note(report::launch_line(&prepared, false));
    if on_terminal || detach.background || boundary.no_container {
        attend::run(prepared, Reporter::new(), detach, None).await
    } else {
        piped::run(prepared, Reporter::new()).await
    }
}
