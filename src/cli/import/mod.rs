//! `clause import`, and its offer at a first launch.

mod list;
pub mod needs;
pub mod newer;

use std::path::{Path, PathBuf};

use clap::Args;

use super::options::{Boundary, Choice, Target};
use super::question::{self, AnswerFlags, UserAnswer};
use super::ui;
use crate::claude::Credential;
use crate::claude::import::{self, Import, ImportPart, ImportRequest, ImportedProject};
use crate::claude_names::{self, CLAUDE_DIR};
use crate::error::{Error, Result};
use crate::home::Setup;
use crate::host::Host;
use crate::plan::{Plan, Request, Workspace};
use crate::prepare::Prepared;
use crate::storage::registry::Registry;
use crate::text;
use crate::workspace::Layout;

#[derive(Args)]
pub struct ImportArgs {
    /// Leave these out
    #[arg(long, value_name = "PART", value_delimiter = ',')]
    skip: Vec<ImportPart>,
    /// Show the list and copy nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    answers: AnswerFlags,
}

pub async fn run(args: ImportArgs, host: Host) -> Result<()> {
    let (choice, folder) = (args.target.choose(&host)?, claude_names::host_folder(&host));
    if !folder.is_dir() {
        return Err(Error::new(format!("there is no Claude set-up in {}", folder.display()))
            .hint("if Claude Code keeps it elsewhere, set CLAUDE_CONFIG_DIR"));
    }
    let setup = choice.setup(host, Default::default())?;
    let (prepared, places) = survey(&setup, &choice).await?;
    let wanted = ImportRequest { skipped: args.skip, asks_user: !args.answers.yes, ..places };
    let import = Import::gather(&setup, &wanted)?;
    ui::say(list::render(&import, &prepared, &wanted).await);
    if !args.dry_run && !import.changes.is_empty() && args.answers.confirm("Import these?")? {
        let has_history = import.changes.contains_key(&ImportPart::Conversations);
        apply(import, &setup)?;
        if has_history {
            let command = args.target.scope().command("-c");
            ui::note(format_args!("`{command}` goes on with the last conversation."));
        }
    }
    Ok(())
}

fn apply(import: Import, setup: &Setup) -> Result<()> {
    let applied = import.apply(setup)?;
    if !applied.kept.is_empty() {
        let names = text::printable(&text::some_of(&applied.kept));
        ui::note(format_args!("Changed inside meanwhile, so the profile keeps its own: {names}"));
    }
    let backups = applied.backups.map(|folder| ui::short_path(&setup.host, &folder));
    let backups = backups.map(|folder| format!(" What it replaced is in {folder}"));
    ui::note(format_args!("Imported.{}", backups.unwrap_or_default()));
    Ok(())
}

/// Once for each profile. One that has been used before is only told.
pub async fn offer(setup: &Setup, choice: &Choice, answers: AnswerFlags) -> Result<UserAnswer> {
    let is_answered = answers.yes || answers.no;
    if import::was_offered(&setup.profile)
        || !(is_answered || question::at_terminal())
        || !claude_names::host_folder(&setup.host).is_dir()
    {
        return Ok(UserAnswer::No);
    }
    // The launch may work where this cannot, as with another image.
    let Ok((prepared, places)) = survey(setup, choice).await else { return Ok(UserAnswer::No) };
    let wanted = ImportRequest { asks_user: true, ..places };
    let import = Import::gather(setup, &wanted)?;
    let answer = if import.changes.is_empty() {
        UserAnswer::No
    } else if is_answered || setup.profile.claude_dir().join("projects").exists() {
        hint(setup);
        UserAnswer::No
    } else {
        ui::note(list::render(&import, &prepared, &wanted).await);
        let answer = answers.ask("Bring your Claude's set-up into this profile?")?;
        match answer {
            UserAnswer::Yes => apply(import, setup)?,
            UserAnswer::No => hint(setup),
            UserAnswer::Quit => return Ok(answer),
        }
        answer
    };
    import::mark_offered(setup).map(|()| answer)
}

fn hint(setup: &Setup) {
    let command = setup.command("import");
    ui::note(format_args!("`{command}` brings in your Claude's settings, skills and history."));
}

/// What a launch here would use, and where it would put things.
pub async fn survey(setup: &Setup, choice: &Choice) -> Result<(Prepared, ImportRequest)> {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    let (home, own) = (real(&setup.host.home), real(setup.home.root()));
    let is_project = ![&home, &own].iter().any(|folder| folder.starts_with(&choice.folder))
        && !choice.folder.starts_with(real(&claude_names::host_folder(&setup.host)));
    let workspace = if is_project { choice.workspace() } else { Workspace::Scratch };
    let request = Request {
        credential: Some(Credential::Missing),
        ..Boundary::default().launch_request(workspace)
    };
    let (prepared, _) = Prepared::preview(setup, request).await?;
    let planned =
        prepared.plan.container().into_iter().flat_map(|container| &container.spec.mounts);
    let users: Vec<_> = planned
        .filter(|mount| ![&own, setup.home.root()].iter().any(|it| mount.source.starts_with(it)))
        .filter(|mount| !mount.target.starts_with(CLAUDE_DIR))
        .collect();
    let mounts: Vec<_> = users.iter().map(|it| (it.source.clone(), it.target.clone())).collect();
    let writable = users.iter().filter(|mount| !mount.read_only).map(|it| it.source.clone());
    let project = is_project.then(|| project(setup, &choice.folder, &prepared.plan, &mounts));
    let wanted = ImportRequest {
        skipped: Vec::new(),
        asks_user: false,
        claude_dir: CLAUDE_DIR.into(),
        writable: writable.collect(),
        project: project.transpose()?,
        mounts,
    };
    Ok((prepared, wanted))
}

fn project(
    setup: &Setup,
    folder: &Path,
    plan: &Plan,
    mounts: &[(PathBuf, PathBuf)],
) -> Result<ImportedProject> {
    let plain = Layout { root: folder.into(), ..Layout::default() };
    let layout = Layout::enclosing(folder)?.unwrap_or(plain);
    let linked = layout.git.as_ref().filter(|git| git.entry.is_some());
    let main = linked.and_then(|git| git.main_checkout());
    let seen = mounts.iter().find(|(source, _)| *source == layout.root).map(|(_, target)| target);
    // From a subfolder, a session sees no repository.
    let inside = seen.map_or(&*plan.workdir, |target| main.unwrap_or(target));
    let running = Registry::new(&setup.home).matching(None, folder, Some(&setup.profile.name));
    Ok(ImportedProject {
        folder: folder.into(),
        workdir: plan.start.clone(),
        repository: main.unwrap_or(&layout.root).into(),
        repository_inside: inside.into(),
        history: plan.env.history_name().map(Into::into),
        running_since: running.iter().filter_map(|it| it.started.try_into().ok()).min(),
    })
}
