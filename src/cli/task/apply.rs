//! `clause apply`.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use clap::Args;

use crate::checkpoint::{ApplyPlan, CONFLICTS_FOLDER};
use crate::cli::options::Target;
use crate::cli::question::{AnswerFlags, UserAnswer};
use crate::cli::ui::{self, Reporter};
use crate::control::{ActivityState, ClientRequest, WaitingFor, connection};
use crate::error::{Context, Error, Result};
use crate::home::Home;
use crate::host::Host;
use crate::storage::checkpoints;
use crate::storage::registry::{Registry, SessionRecord};
use crate::storage::tasks::{Task, TaskTransfer};
use crate::workspace::Layout;
use crate::{program, text};

const ANSWER_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Args)]
pub struct ApplyArgs {
    /// A task's name, as `clause ps` shows it
    #[arg(value_name = "TASK")]
    task: String,
    /// Also bring again what was applied before, if this checkout lacks it
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    answers: AnswerFlags,
    #[command(flatten)]
    target: Target,
}

/// What the task's sessions are doing.
enum Doing {
    Nothing,
    Waiting(Box<SessionRecord>),
    Working,
    /// It asks, or it is no Claude on a terminal.
    Other,
}

pub async fn run(args: ApplyArgs, host: Host) -> Result<()> {
    let (home, folder) = (Home::locate(&host), args.target.folder(&host)?);
    let task = Task::choose(&home, &folder, &args.task)?;
    let layout = checkout_for(&task, &folder)?;
    let setup = args.target.setup(host, Default::default())?;
    let (name, transfer) = (&task.name, TaskTransfer::new(&task, &setup, &layout)?);
    checkpoints::recover(&setup.host, &home, &layout.root, &transfer.checkout, &*Reporter::new())?;
    let is_working = matches!(doing(&task, &home).await, Doing::Working);
    let plan = transfer.plan(args.all)?;
    if !plan.conflicts().is_empty() {
        return Err(offer_to_resolve(&task, &home, &transfer, &plan, args.answers).await?);
    }
    let shown = plan.render(console::colors_enabled_stderr());
    if !shown.is_empty() {
        ui::note(shown.trim_end());
    }
    if is_working {
        ui::note(format_args!("{name} is still working. This is its work so far."));
    }
    if plan.is_empty() {
        transfer.apply(&plan)?;
        ui::note(format_args!("{name} has nothing new for this checkout."));
        if !transfer.plan(true)?.is_empty() {
            ui::note(format_args!(
                "`clause apply {name} --all` brings again what you have reverted."
            ));
        }
    } else if args
        .answers
        .confirm(&format!("Apply {name} to {}?", ui::short_path(&setup.host, &layout.root)))?
        && let Some(id) = transfer.apply(&plan)?
    {
        let undo = transfer.checkout.commands.command(&format!("undo {id}"));
        ui::note(format_args!(
            "Applied, as uncommitted changes. `{undo}` takes that back.\n\
             `clause discard {name}` removes the task."
        ));
    }
    Ok(())
}

fn checkout_for(task: &Task, folder: &Path) -> Result<Layout> {
    let is_of_its_repository =
        |layout: &Layout| layout.git.as_ref().is_some_and(|git| git.common == task.repository);
    let problem = match Layout::enclosing(folder)?.filter(is_of_its_repository) {
        Some(layout) if layout.root != task.root => return Ok(layout),
        Some(_) => "this is that task's own worktree",
        None => "this is no checkout of that task's repository",
    };
    let checkout = text::printable(&task.checkout.to_string_lossy());
    Err(Error::new(problem)
        .hint(format!("run it in the one that is to get the work, such as {checkout}")))
}

async fn doing(task: &Task, home: &Home) -> Doing {
    let sessions = task.sessions(home);
    let statuses = Registry::new(home).statuses(&sessions, ANSWER_PATIENCE).await;
    if statuses.iter().flatten().any(|status| status.state == ActivityState::Working) {
        return Doing::Working;
    }
    let mut doing = Doing::Nothing;
    for (session, status) in sessions.into_iter().zip(statuses) {
        if status.is_some_and(|status| status.waiting_for == Some(WaitingFor::Prompt)) {
            return Doing::Waiting(session.into());
        }
        doing = Doing::Other;
    }
    doing
}

/// It gives the error with which the command ends, since nothing is applied either way.
async fn offer_to_resolve(
    task: &Task,
    home: &Home,
    transfer: &TaskTransfer<'_>,
    plan: &ApplyPlan,
    answers: AnswerFlags,
) -> Result<Error> {
    let name = &task.name;
    ui::note(format_args!("You and {name} have changed these in ways that conflict:"));
    for path in plan.conflicts() {
        ui::note(format_args!("  {path}"));
    }
    let error = Error::new("nothing was applied");
    let again = format!("run `clause apply {name}` again");
    let is_free = |doing: &Doing| matches!(doing, Doing::Nothing | Doing::Waiting(_));
    let busy = || format!("once {name} is done, {again} to have its Claude resolve them");
    if !is_free(&doing(task, home).await) {
        return Ok(error.hint(busy()));
    }
    if answers.ask_if_possible("Have the task's Claude resolve them?")? != UserAnswer::Yes {
        return Ok(
            error.hint(format!("take your change out of those files, or {again} and say yes"))
        );
    }
    let doing = doing(task, home).await;
    if !is_free(&doing) {
        return Ok(error.hint(busy()));
    }
    transfer.hand_conflicts_to_task(plan)?;
    let prompt = format!(
        "Your work conflicts with changes that the user has made since you began. Each .txt file in \
         {CONFLICTS_FOLDER}/ describes one conflict. For each, edit the file that it names so that \
         it has both the user's changes and yours, and only then delete that description."
    );
    match doing {
        Doing::Waiting(session) => {
            let link = Registry::new(home).connect(&session).await?;
            connection::request(&link, &ClientRequest::Prompt(prompt)).await.context(name)?;
        }
        _ => launch_again(task, prompt).await?,
    }
    let error = Error::new(format!("nothing is applied yet, since {name} is resolving them"));
    Ok(error.hint(format!("once it is done, {again}")))
}

/// In a new detached session, which goes on with the task's last conversation.
async fn launch_again(task: &Task, prompt: String) -> Result<()> {
    let mut launch = tokio::process::Command::from(program::command()?);
    launch.args(["--detach", "--continue", &prompt]).args(&task.launch.words);
    launch.current_dir(&task.launch.folder).stdin(Stdio::null()).stdout(Stdio::null());
    let status = launch.status().await.context("cannot launch the task again")?;
    if status.success() { Ok(()) } else { Err(Error::new("the task could not be launched again")) }
}
