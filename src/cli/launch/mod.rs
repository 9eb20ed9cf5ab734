//! `clause [PROFILE]`: Claude, or a shell, on this terminal.

mod age;
mod args;
pub mod attend;
mod commands;
mod engine_choice;
mod leaving;
pub mod login;
pub mod paths;
mod pool;
mod questions;
mod worktree;

use std::io::{IsTerminal, stdin};
use std::sync::Arc;

pub use args::{ForClaude, LaunchArgs};

use super::devcontainer::Occasion;
use super::options::Choice;
use super::question::{self, UserAnswer};
use super::ui::{self, Reporter};
use super::{import, keep, piped, report};
use crate::error::Result;
use crate::home::Setup;
use crate::home::args::Args as ClaudeArgs;
use crate::host::Host;
use crate::image;
use crate::observer::Observer;
use crate::plan::MainCommand;
use crate::prepare::Prepared;
use crate::workspace::Layout;
use commands::Errand;
use worktree::WorktreeRequest;

/// Claude's own limit.
const MAX_PIPED_BYTES: u64 = 10 << 20;

pub async fn run(mut args: LaunchArgs, host: Host) -> Result<u8> {
    args.take_task_as_prompt()?;
    let mut choice = args.target().choose(&host)?;
    if let Some(errand) = Errand::find(&args, &choice, &host).await {
        return errand.run(args, host).await;
    }
    let (mut setup, reporter) = (choice.setup(host, args.overrides())?, Reporter::new());
    if args.task.is_none() && args.worktree.is_none() {
        match questions::offer_repository(&setup, &choice, &args)? {
            UserAnswer::Yes => setup = setup.reload()?,
            UserAnswer::No => {}
            UserAnswer::Quit => {
                question::abort();
                return Ok(0);
            }
        }
        return Ok(launch(&args, &setup, &choice, reporter).await?.unwrap_or(0));
    }
    let request = WorktreeRequest {
        branch: args.worktree.as_deref(),
        prompt: args.task.as_deref(),
        again: &args.for_claude.again,
        dry_run: args.dry_run,
    };
    let Some(entered) = worktree::enter(&setup, &choice, &request, &reporter).await? else {
        return Ok(0);
    };
    let typed_in = std::mem::replace(&mut choice.folder, entered.folder());
    if choice.folder != entered.root {
        setup.overrides.flag("workspace.repository", Some(true));
        setup = setup.reload()?;
    }
    if let Some(task) = entered.task.as_ref().filter(|_| args.worktree.is_none()) {
        args.for_claude.again = task.launch.words.clone();
        args.worktree = Some(task.branch.clone());
        let is_from_main = Layout::read(&task.checkout)?.project_root() == task.checkout;
        args.copied_from = is_from_main.then_some(typed_in);
    }
    let outcome = launch(&args, &setup, &choice, reporter).await;
    if args.task.is_some() && !matches!(outcome, Ok(Some(_))) {
        entered.take_back(&setup).await.unwrap_or_else(|error| ui::failure(&error));
    }
    Ok(outcome?.unwrap_or(0))
}

/// Gives the exit code, unless the user has called the launch off.
async fn launch(
    args: &LaunchArgs,
    setup: &Setup,
    choice: &Choice,
    reporter: Arc<Reporter>,
) -> Result<Option<u8>> {
    let mut own_args = None;
    if !args.terminal {
        own_args = Some(ClaudeArgs::resolve(args.args.as_deref(), &choice.folder, &setup.profile)?);
    }
    let saved = own_args.as_ref().map_or(&[][..], |own| &own.words);
    let (words, mounts) = args.for_claude(saved, setup, &choice.folder)?;
    let mut request = args.boundary.launch_request(choice.workspace());
    request.command = Some(match &own_args {
        Some(_) => MainCommand::Claude { args: words, env: Default::default() },
        None => MainCommand::Shell { args: args.extra.clone() },
    });
    request.mounts.extend(mounts);
    request.again = args.for_claude.again.clone();
    request.image = args.image.clone();
    let occasion = Occasion::of_launch(args.dry_run, args.answers);
    // An answer that is given for the original serves its later tasks too.
    let approving = args.copied_from.as_ref().unwrap_or(&choice.folder);
    if request.is_contained()
        && request.image.is_none()
        && !args.devcontainer.settle(setup, approving, occasion)?
    {
        question::abort();
        return Ok(None);
    }
    if args.dry_run {
        return report::show_plan(setup, request, args.json).await.map(Some);
    }

    let mut input = None;
    // This process ends before a detached session could read the pipe.
    if args.detach && !stdin().is_terminal() {
        let bytes =
            piped::read_all("piped input (`</dev/null` gives none)", MAX_PIPED_BYTES).await?;
        if !bytes.is_empty() {
            input = Some(String::from_utf8_lossy(&bytes).into());
        }
    }
    let mut prepared = Prepared::gather(setup, request).await?;
    let mut settled = questions::settle_login(&prepared, args.answers)?;
    if settled != UserAnswer::Quit {
        settled = questions::settle_mapping(setup, choice, args)?;
    }
    if settled != UserAnswer::Quit && !args.terminal {
        settled = pool::offer(&prepared, args.answers)?;
    }
    if settled != UserAnswer::Quit && args.is_conversation() && prepared.plan.container().is_some()
    {
        settled = import::offer(setup, choice, args.answers).await?;
    }
    let is_claude = !args.terminal && args.for_claude.typed.command.is_empty();
    if settled != UserAnswer::Quit && is_claude && prepared.plan.container().is_some() {
        let typed = [&args.for_claude.typed.options[..], &args.extra].concat();
        settled =
            import::newer::offer_newer(setup, choice, &typed, args.answers, &*reporter).await?;
    }
    let rebuild = match settled {
        UserAnswer::Quit => UserAnswer::Quit,
        _ => questions::offer_rebuild(&prepared, args.answers, &*reporter)?,
    };
    if rebuild == UserAnswer::Quit {
        question::abort();
        return Ok(None);
    }
    if rebuild == UserAnswer::Yes
        && let Some(engine) = &prepared.engine
    {
        prepared.image = Some(image::build(setup, engine, false, &*reporter).await?);
    }
    let own_file = own_args.is_some_and(|own| own.from_workspace);
    ui::note(report::launch_line(&prepared, own_file));
    engine_choice::mention(&prepared, &*reporter);
    if !args.terminal
        && let Some(line) = age::notice(&prepared)
    {
        reporter.notice(&line);
    }

    leaving::mention_detached(setup, &choice.folder, &*reporter).await;
    let detach = leaving::detach_options(setup, args);
    let own_folder = prepared.plan.project_folder.clone();
    let code = attend::run(prepared, reporter, detach, input).await?;
    // The task that read the keyboard ends at this point, and so leaves the answer to the question.
    tokio::task::yield_now().await;
    if let Some(own) = own_folder
        && !leaving::goes_on(setup, &choice.folder)
        && let Err(error) = keep::offer(setup, &own, args.answers)
    {
        ui::failure(&error);
    }
    Ok(Some(code))
}
