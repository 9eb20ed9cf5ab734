//! `clause [PROFILE]`: Claude, or a shell, on this terminal.

mod age;
pub mod attend;
mod engine_choice;
mod leaving;
pub mod login;
mod pool;
mod worktree;

use std::collections::BTreeSet;
use std::io::{IsTerminal, stdin};
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, ValueHint};

use super::devcontainer::{DevContainerArg, Occasion};
use super::options::{Boundary, Choice, Target};
use super::question::{self, AnswerFlags, UserAnswer};
use super::ui::{self, Reporter};
use super::{import, keep, piped, report};
use crate::claude::command_line::{TypedForClaude, asks_to_print};
use crate::claude::scopes;
use crate::engine::Mount;
use crate::error::{Context, Error, Result};
use crate::files::NamedPath;
use crate::home::Setup;
use crate::home::args::Args as ClaudeArgs;
use crate::home::settings::Overrides;
use crate::host::Host;
use crate::image;
use crate::plan::{MainCommand, Request, Workspace};
use crate::prepare::Prepared;
use crate::supervisor::DetachOptions;
use crate::workspace::Layout;
use worktree::WorktreeRequest;

/// Claude's own limit.
const MAX_PIPED_BYTES: u64 = 10 << 20;

/// The part of a launch's command line that clap does not see.
#[derive(Clone, Debug, Default)]
pub struct ForClaude {
    pub typed: TypedForClaude,
    /// The words after `clause` that give the same profile, folder and boundary again.
    pub again: Vec<String>,
}

#[derive(Args)]
#[group(skip)]
pub struct LaunchArgs {
    /// The profile to use; otherwise the folder's, or 'default'
    #[arg(value_name = "PROFILE", conflicts_with = "profile")]
    name: Option<String>,
    /// Added after the other arguments
    #[arg(last = true, value_name = "CLAUDE_ARGS")]
    extra: Vec<String>,
    /// Claude's arguments, for this launch only
    #[arg(short, long, value_name = "ARGS", allow_hyphen_values = true)]
    pub args: Option<String>,
    #[arg(skip)]
    pub for_claude: ForClaude,
    /// The folder of the main checkout that this launch has just copied for a task.
    #[arg(skip)]
    copied_from: Option<PathBuf>,
    /// Mount another folder at its own path, and let Claude work in it
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    add_dir: Vec<NamedPath>,
    /// Open bash instead of Claude
    #[arg(short, long)]
    terminal: bool,
    #[command(flatten)]
    target: Target,
    /// Work on this prompt, detached, in a new worktree that starts as a copy of this checkout
    #[arg(long, value_name = "PROMPT", allow_hyphen_values = true, conflicts_with_all = ["no_container", "terminal"])]
    task: Option<String>,
    /// Launch in this branch's git worktree, which is made if need be
    #[arg(long, value_name = "BRANCH", conflicts_with = "no_container")]
    worktree: Option<String>,
    /// Reach a container's port at localhost: PORT, HOST:CONTAINER or auto
    #[arg(long, value_name = "PORT")]
    port: Vec<String>,
    /// Run in this image instead of the profile's
    #[arg(long, value_name = "REF", conflicts_with = "no_container")]
    image: Option<String>,
    #[command(flatten)]
    devcontainer: DevContainerArg,
    /// Start the session on a terminal of its own, print its name, and return
    #[arg(long, conflicts_with = "no_container")]
    detach: bool,
    /// Print the plan and start nothing
    #[arg(long)]
    dry_run: bool,
    /// With --dry-run, print the plan as JSON
    #[arg(long, requires = "dry_run")]
    json: bool,
    #[command(flatten)]
    pub answers: AnswerFlags,
    #[command(flatten)]
    boundary: Boundary,
}

impl LaunchArgs {
    pub fn target(&self) -> Target {
        Target { profile: self.name.clone().or(self.target.profile.clone()), ..self.target.clone() }
    }

    fn added_folders(&self, host: &Host) -> Result<Vec<Mount>> {
        let real = |named: &NamedPath| Ok(named.folder(host).context("--add-dir")?.path().into());
        let folders: BTreeSet<PathBuf> = self.add_dir.iter().map(real).collect::<Result<_>>()?;
        let mount = |path: PathBuf| Mount { source: path.clone(), target: path, read_only: false };
        Ok(folders.into_iter().map(mount).collect())
    }

    fn for_claude(&self, saved: &ClaudeArgs, added: &[PathBuf]) -> Vec<String> {
        let mut typed = self.for_claude.typed.clone();
        let added = added.iter().map(|folder| format!("--add-dir={}", folder.display()));
        typed.options.splice(..0, added);
        typed.arguments(&saved.words, &self.extra)
    }

    /// Whether Claude will show its prompt.
    fn is_conversation(&self) -> bool {
        let typed = &self.for_claude.typed;
        !self.terminal
            && typed.command.is_empty()
            && !asks_to_print(&typed.options)
            && !asks_to_print(&self.extra)
    }

    /// A task is a detached launch with that prompt.
    fn take_task_as_prompt(&mut self) -> Result<()> {
        let (Some(prompt), typed) = (&self.task, &mut self.for_claude.typed) else { return Ok(()) };
        if prompt.trim().is_empty() || typed.prompt.is_some() || !typed.command.is_empty() {
            return Err(Error::new("--task takes one prompt, which says what to do")
                .hint("put all of it in quotes, as in `clause --task \"fix the login\"`"));
        }
        // With a space first, Claude takes it for none of its options or commands.
        let could_be_more =
            prompt.starts_with('-') || prompt.chars().all(|it| it.is_alphanumeric() || it == '-');
        typed.prompt = Some(if could_be_more { format!(" {prompt}") } else { prompt.clone() });
        self.detach = true;
        Ok(())
    }

    fn overrides(&self) -> Overrides {
        let mut overrides = self.boundary.overrides();
        overrides.flag("host.ports", (!self.port.is_empty()).then(|| self.port.clone()));
        self.devcontainer.add_to(&mut overrides);
        overrides
    }
}

pub async fn run(mut args: LaunchArgs, host: Host) -> Result<u8> {
    args.take_task_as_prompt()?;
    let mut choice = args.target().choose(&host)?;
    if scopes::changes_profile(&args.for_claude.typed.command, &choice.claude_dir(&host)) {
        return change_profile(args, host).await;
    }
    let (mut setup, reporter) = (choice.setup(host, args.overrides())?, Reporter::new());
    if args.task.is_none() && args.worktree.is_none() {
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
    let mut added = args.added_folders(&setup.host)?;
    added.retain(|mount| mount.source != choice.folder);
    // A second mount of part of the workspace would lack its private folders.
    let root = crate::prepare::repository::workspace_for(setup, &choice.folder)?;
    let up: PathBuf =
        choice.folder.ancestors().take_while(|at| *at != root).map(|_| "..").collect();
    let inside = |mount: &Mount| {
        mount.source.strip_prefix(root).map_or(mount.target.clone(), |below| up.join(below))
    };
    let named: Vec<_> = added.iter().map(inside).collect();
    added.retain(|mount| !mount.source.starts_with(root));
    let mut request = args.boundary.launch_request(choice.workspace());
    request.command = Some(match &own_args {
        Some(own) => {
            MainCommand::Claude { args: args.for_claude(own, &named), env: Default::default() }
        }
        None => MainCommand::Shell { args: args.extra.clone() },
    });
    request.mounts.extend(added);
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
        return show_plan(setup, request, args.json).await.map(Some);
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
    let mut settled = settle_mapping(setup, choice, args)?;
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
        settled = import::newer::offer_newer(setup, choice, &typed, args.answers).await?;
    }
    let rebuild = match settled {
        UserAnswer::Quit => UserAnswer::Quit,
        _ => offer_rebuild(&prepared, args.answers)?,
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
    if let Some(line) = engine_choice::notice(&prepared) {
        ui::note(line);
    }
    if !args.terminal
        && let Some(line) = age::notice(&prepared)
    {
        ui::note(line);
    }

    leaving::mention_detached(setup, &choice.folder).await;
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

/// Runs a command such as `plugin install` in the profile's own Claude folder. So it gets nothing
/// that a project's sessions could have written: no workspace, home folder or args file.
async fn change_profile(args: LaunchArgs, host: Host) -> Result<u8> {
    let setup = args.target().profile_setup(host, args.boundary.overrides())?;
    let words = args.for_claude.typed.arguments(&[], &args.extra);
    let request = Request {
        command: Some(MainCommand::Claude { args: words, env: Default::default() }),
        changes_profile: true,
        image: args.image.clone(),
        ..args.boundary.launch_request(Workspace::Scratch)
    };
    if args.dry_run {
        return show_plan(&setup, request, args.json).await;
    }
    let prepared = Prepared::gather(&setup, request).await?;
    ui::note(report::launch_line(&prepared, false));
    attend::run(prepared, Reporter::new(), DetachOptions::default(), None).await
}

async fn show_plan(setup: &Setup, request: Request, as_json: bool) -> Result<u8> {
    let (prepared, engine_error) = Prepared::preview(setup, request).await?;
    if let Some(error) = engine_error {
        ui::note(format_args!("Planned for an ordinary Docker, because {error}"));
    }
    let command = prepared.plan.main_command()?;
    if as_json {
        ui::say_json(&serde_json::json!({ "command": command.argv, "plan": prepared.plan }))?;
    } else {
        ui::say(report::plan(&prepared, &command));
    }
    Ok(0)
}

fn settle_mapping(setup: &Setup, choice: &Choice, args: &LaunchArgs) -> Result<UserAnswer> {
    let (folder, profile) = (ui::short_path(&setup.host, &choice.folder), &choice.profile);
    let question = match &choice.mapping {
        _ if args.worktree.is_some() => return Ok(UserAnswer::No),
        Some(mapping) if mapping.profile == *profile => return Ok(UserAnswer::No),
        Some(mapping) => {
            format!("{folder} uses '{}'. Use '{profile}' here from now on?", mapping.profile)
        }
        None if question::at_terminal() => {
            format!("Use profile '{profile}' in this folder from now on?")
        }
        // Scripts read this one.
        None => format!("No mapping found. Save {folder} → {profile}?"),
    };
    let answer = args.answers.ask_if_possible(&question)?;
    if answer == UserAnswer::Yes {
        setup
            .home
            .change_mappings(|mappings| mappings.set(&choice.folder, profile))
            .map_err(|error| error.hint("-n launches without saving it"))?;
    }
    Ok(answer)
}

fn offer_rebuild(prepared: &Prepared, answers: AnswerFlags) -> Result<UserAnswer> {
    if !prepared.image_is_stale()? {
        return Ok(UserAnswer::No);
    }
    let image = prepared.setup.profile.image();
    let answer = answers.ask_if_possible(&format!(
        "Image '{image}' is older than its Containerfile. Rebuild it?"
    ))?;
    if answer == UserAnswer::No {
        let command = prepared.setup.command("-b");
        ui::note(format_args!("Image '{image}' is out of date; `{command}` rebuilds it."));
    }
    Ok(answer)
}
