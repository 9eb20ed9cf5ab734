//! `clause undo`.

use clap::Args;

use crate::checkpoint::WayBack;
use crate::cli::question::AnswerFlags;
use crate::cli::review::diff::SelectionArgs;
use crate::cli::ui;
use crate::error::Result;
use crate::host::Host;

#[derive(Args)]
pub struct UndoArgs {
    /// Also revert what has changed again since, or may be an overlapping session's work
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    answers: AnswerFlags,
    #[command(flatten)]
    selection: SelectionArgs,
}

pub fn run(args: UndoArgs, host: &Host) -> Result<()> {
    let (checkpoints, paths) = args.selection.open(host)?;
    let plan = checkpoints.plan_undo(args.selection.id, &paths, args.force)?;
    let shown = plan.render(console::colors_enabled_stderr());
    if !shown.is_empty() {
        ui::note(shown.trim_end());
    }
    if plan.is_empty() {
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
