//! `clause undo`.

use clap::Args;

use crate::checkpoint::{Keep, Reversal, WayBack};
use crate::cli::question::{AnswerFlags, UserAnswer};
use crate::cli::review::diff::SelectionArgs;
use crate::cli::ui;
use crate::error::Result;
use crate::host::Host;
use crate::text;

#[derive(Args)]
pub struct UndoArgs {
    /// A checkpoint from `clause diff --list`; otherwise the last session's
    id: Option<u64>,
    /// Also revert your own edits, and what may be an overlapping session's work
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    answers: AnswerFlags,
    #[command(flatten)]
    selection: SelectionArgs,
}

pub fn run(args: UndoArgs, host: &Host) -> Result<()> {
    let (checkpoints, paths) = args.selection.open(host)?;
    let keep = if args.force { Keep::Nothing } else { Keep::Harmless };
    let mut plan = checkpoints.plan_undo(args.id, &paths, keep)?;
    if keeps_warned(&plan.files, args.answers)? {
        plan = checkpoints.plan_undo(args.id, &paths, Keep::All)?;
    }
    let shown = plan.files.render(console::colors_enabled_stderr());
    if !shown.is_empty() {
        ui::note(shown.trim_end());
    }
    if plan.files.is_empty() {
        ui::note("Nothing to revert.");
    } else if args.answers.confirm(&plan.question())? {
        ui::note(match checkpoints.apply(&plan)? {
            WayBack::Checkpoint(id) => {
                let command = checkpoints.commands.command(&format!("undo {id}"));
                format!("Reverted. `{command}` takes this back.")
            }
            WayBack::Copies(cause, folder) => {
                let mut said = format!("Reverted, with no checkpoint of the undo: {cause}");
                if let Some(folder) = folder {
                    let folder = ui::short_path(host, &folder);
                    said += &format!("\nThe files that it replaced are in {folder}");
                }
                said
            }
            WayBack::NotNeeded => "Reverted.".into(),
        });
    }
    Ok(())
}

/// Asks about the files that changed between turns and that the host may run, if there are any.
pub fn keeps_warned(files: &Reversal, answers: AnswerFlags) -> Result<bool> {
    let warned = files.warned();
    if warned.is_empty() || !answers.user_decides() {
        return Ok(false);
    }
    ui::note(format_args!(
        "Your machine may run or obey what changed between turns in {}. That was you, unless the \
         session misreported its turns.",
        text::some_of(warned)
    ));
    Ok(answers.ask("Revert that too?")? != UserAnswer::Yes)
}
