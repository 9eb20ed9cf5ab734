//! `clause discard`.

use std::path::PathBuf;

use clap::Args;

use crate::cli::options::Target;
use crate::cli::question::AnswerFlags;
use crate::cli::{running, ui};
use crate::error::Result;
use crate::home::Setup;
use crate::host::Host;
use crate::storage::docker_stores;
use crate::storage::tasks::{DISCARDED, Discarded, Disposal, Task};
use crate::{files, text};

#[derive(Args)]
pub struct DiscardArgs {
    /// Tasks' names, as `clause ps` shows them
    #[arg(value_name = "TASK", required = true)]
    tasks: Vec<String>,
    #[command(flatten)]
    answers: AnswerFlags,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: DiscardArgs, mut host: Host) -> Result<()> {
    // The work is compared with that of the checkout that was named.
    let folder = args.target.folder(&host)?;
    let choice = args.target.choose(&host)?;
    host.cwd.clone_from(&folder);
    let setup = choice.setup(host, Default::default())?;
    let mut tasks: Vec<Task> = Vec::new();
    for name in &args.tasks {
        let task = Task::choose(&setup.home, &folder, name)?;
        if tasks.iter().all(|other| other.token != task.token) {
            tasks.push(task);
        }
    }
    for task in &tasks {
        describe(task, &setup);
    }
    let names = text::some_of(tasks.iter().map(|task| &task.name));
    if !args.answers.confirm(&format!("Discard {names}?"))? {
        return Ok(());
    }
    let sessions = Vec::from_iter(tasks.iter().flat_map(|task| task.sessions(&setup.home)));
    let ending = sessions.iter().map(|session| running::end_session(session, &setup.host));
    futures_util::future::try_join_all(ending).await?;
    for task in tasks {
        let (name, setup) = (task.name.clone(), setup.clone());
        report(&name, files::off_thread(move || task.discard(&setup)).await?);
    }
    Ok(())
}

fn describe(task: &Task, setup: &Setup) {
    let root = ui::short_path(&setup.host, &task.root);
    let list =
        |paths: &[PathBuf]| text::printable(&text::some_of(paths.iter().map(|it| it.display())));
    let mut lines = Vec::new();
    for session in task.sessions(&setup.home) {
        lines.push(format!("stop    its session {}", session.called()));
    }
    // A session may have closed a folder. It is opened again once the session has ended.
    let disposal = task.disposal(setup).unwrap_or_else(|error| {
        lines.push(format!("lose    any folders and large files that git ignores there ({error})"));
        Disposal { is_unapplied: true, ..Disposal::default() }
    });
    if disposal.is_unapplied {
        lines.push(format!("save    its work, which this checkout lacks, below {DISCARDED}/"));
    }
    if !disposal.paths.small_ignored.is_empty() {
        lines.push(format!(
            "save    its new ignored files: {}",
            list(&disposal.paths.small_ignored)
        ));
    }
    if !disposal.paths.clones.is_empty() {
        lines.push(format!(
            "save    the history of the repositories in it: {}",
            list(&disposal.paths.clones)
        ));
    }
    let verb = |is_made| if is_made { "remove " } else { "leave  " };
    lines.push(format!("{} the worktree {root}", verb(task.made_worktree)));
    if !disposal.paths.ignored.is_empty() {
        lines.push(format!("lose    what git ignores there: {}", list(&disposal.paths.ignored)));
    }
    if task.made_worktree && docker_stores::has_any(&setup.home.project_dir(&task.root)) {
        lines.push("lose    its Docker images, containers and volumes".into());
    }
    lines.push(format!("{} the branch {}", verb(task.made_branch), text::printable(&task.branch)));
    ui::note(format_args!("{}:\n  {}", task.name, lines.join("\n  ")));
}

fn report(name: &str, discarded: Discarded) {
    let Discarded { saved_as, ignored_saved_as, clones_kept_in, kept_branch } = discarded;
    let mut said = format!("Discarded {name}.");
    if let Some(branch) = kept_branch {
        said += &format!(" The branch {} stays.", text::printable(&branch));
    }
    if let Some(saved) = saved_as {
        let branch = saved.rsplit('/').next().unwrap_or_default();
        said += &format!(" To get its work back:\n  git branch saved-{branch} {saved}");
    }
    if let Some(saved) = ignored_saved_as {
        said += &format!(
            "\nThe ignored files that it made or changed are saved apart: git show {saved}"
        );
    }
    if let Some(folder) = clones_kept_in {
        let folder = text::printable(&folder.to_string_lossy());
        said += &format!("\nThe repositories that were in it can be cloned from below {folder}");
    }
    ui::note(said);
}
