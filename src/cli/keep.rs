//! `clause keep`, and the same question at a launch's end.

use std::io::stdin;

use clap::Args;
use rustix::termios::{QueueSelector, tcflush};

use super::options::Target;
use super::question::{self, AnswerFlags};
use super::ui;
use crate::claude::project_folder::{ProjectFolder, SetUpChanges};
use crate::error::{Error, OrLog, Result};
use crate::home::Setup;
use crate::home::profile::REPLACED;
use crate::host::Host;
use crate::prepare::{claude_folder, repository};
use crate::text;
use crate::workspace::Layout;

/// A longer list does not fit a screen, so a launch does not ask about it.
const MAX_LINES_AT_EXIT: usize = 20;

#[derive(Args)]
pub struct KeepArgs {
    /// List the changes, and keep none
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    target: Target,
}

pub fn run(args: &KeepArgs, host: Host) -> Result<()> {
    let choice = args.target.choose(&host)?;
    let setup = choice.setup(host, Default::default())?;
    // From a subfolder in which no session has run, it is about the project around it.
    let folder = repository::workspace_for(&setup, &choice.folder)?;
    let mut found = None;
    for root in folder.ancestors().filter(|root| setup.home.project_dir(root).exists()) {
        let own = claude_folder::of_project(&setup, Some(Layout::read(root)?.project_root()));
        if own.path().exists() {
            found = Some((own.changes()?, own));
            break;
        }
    }
    let Some((changes, own)) = found.filter(|(changes, _)| !changes.lines.is_empty()) else {
        ui::note(format_args!("Claude's set-up here is that of profile '{}'.", setup.profile.name));
        return Ok(());
    };
    list(&setup, &own, &changes);
    if args.dry_run {
        return Ok(());
    }
    if !question::at_terminal() {
        return Err(Error::new("a session wrote these, so only you can agree to them")
            .hint("run this on a terminal"));
    }
    ask(&setup, &own, &changes)
}

/// Each set of changes is offered once.
pub fn offer(setup: &Setup, own: &ProjectFolder, answers: AnswerFlags) -> Result<()> {
    let changes = own.changes()?;
    if changes.lines.is_empty() || changes.were_offered {
        return Ok(());
    }
    own.note_offer(&changes)?;
    if answers.user_decides() && changes.lines.len() <= MAX_LINES_AT_EXIT {
        ui::note("");
        list(setup, own, &changes);
        return ask(setup, own, &changes);
    }
    ui::note(format_args!(
        "Claude's set-up has changed, for this project alone: {}. `{}` gives that to the whole profile.",
        text::some_of(&changes.lines),
        setup.command("keep")
    ));
    Ok(())
}

fn list(setup: &Setup, own: &ProjectFolder, changes: &SetUpChanges) {
    let folder = ui::short_path(&setup.host, &own.path());
    ui::note(format_args!("Claude's set-up has changed for this project, in {folder}:"));
    for line in &changes.lines {
        ui::note(format_args!("  {line}"));
    }
}

fn ask(setup: &Setup, own: &ProjectFolder, changes: &SetUpChanges) -> Result<()> {
    let name = &setup.profile.name;
    // A session can make the terminal send a letter as its reply, but neither a word nor Enter.
    tcflush(stdin(), QueueSelector::IFlush).or_log("drop what was typed ahead");
    let question =
        format!("Give these to every project of profile '{name}', where they will run too?");
    if !AnswerFlags::default().ask_typed(&question)? {
        ui::note(format_args!(
            "They stay in this project. `{}` asks again.",
            setup.command("keep")
        ));
        return Ok(());
    }
    let _lock = setup.home.lock()?;
    let stamp = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3f").to_string();
    own.keep(changes, &setup.profile.dir.join(REPLACED).join(stamp))?;
    ui::note(format_args!("Kept. The other projects of '{name}' get them at their next launch."));
    Ok(())
}
