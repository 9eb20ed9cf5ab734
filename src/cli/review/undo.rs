//! `clause undo`.

use clap::Args;

use crate::cli::question::Answers;
use crate::cli::review::diff::Selection;
use crate::cli::ui;
use crate::error::Result;
use crate::host::Host;

#[derive(Args)]
pub struct UndoArgs {
    /// Also revert what has changed again since the session
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    answers: Answers,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(args: UndoArgs, host: &Host) -> Result<()> {
    let (checkpoints, paths) = args.selection.open(host)?;
    let plan = checkpoints.plan_undo(args.selection.id, &paths, args.force)?;
    ui::note(plan.render(console::colors_enabled_stderr()).trim_end());
    if !plan.is_empty() && args.answers.confirm(&plan.question())? {
        match checkpoints.apply(&plan)? {
            Some(id) => ui::note(format_args!("Reverted. `clause undo {id}` takes this back.")),
            None => ui::note("Reverted."),
        }
    }
    Ok(())
}
