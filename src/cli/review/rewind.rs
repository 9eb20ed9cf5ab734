//! `clause rewind`.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::time::Duration;

use clap::Args;
use serde::Deserialize;

use super::{diff, undo};
use crate::checkpoint::{Checkpoints, Keep, ListedTurn, ReceiptExtras, SetAside, WhichSession};
use crate::claude::conversation::NextConversation;
use crate::cli::options::Target;
use crate::cli::question::{self, AnswerFlags};
use crate::cli::running;
use crate::cli::ui::{self, Reporter};
use crate::control::{Attachment, ClientRequest, RewindRequest, connection};
use crate::error::{Context, Error, Result};
use crate::home::Home;
use crate::host::Host;
use crate::storage::checkpoints::{LaunchLine, SessionNote};
use crate::storage::registry::Registry;
use crate::storage::rewind;
use crate::{program, terminal, text};

const ANSWER_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Args)]
pub struct RewindArgs {
    /// A turn from `clause diff --turns`, or 0 for the session's start; otherwise it asks
    #[arg(value_name = "N")]
    turn: Option<u32>,
    /// The session of this checkpoint, instead of the last one
    #[arg(long, value_name = "ID")]
    checkpoint: Option<u64>,
    /// Also revert your own edits since that turn
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    answers: AnswerFlags,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: RewindArgs, host: &Host) -> Result<()> {
    let (root, checkpoints) = diff::open_checkpoints(host, &args.target.folder(host)?)?;
    let (home, which) = (Home::locate(host), choose_session(&checkpoints, args.checkpoint)?);
    let mut turn = args.turn;
    if turn.is_none() {
        turn = pick_turn(&checkpoints, which, args.answers)?;
    }
    let Some(turn) = turn else {
        question::abort();
        return Ok(());
    };
    let mut keep = if args.force { Keep::Nothing } else { Keep::Harmless };
    let mut plan = checkpoints.plan_rewind(which, turn, keep)?;
    if undo::keeps_warned(&plan.files, args.answers)? {
        keep = Keep::All;
        plan = checkpoints.plan_rewind(which, turn, keep)?;
    }
    ui::note(rewind::describe(&home, &plan, console::colors_enabled_stderr()).trim_end());
    let question = match which {
        WhichSession::Running => "Stop what the session is running, and rewind?",
        WhichSession::Checkpoint(_) => "Rewind?",
    };
    if !args.answers.confirm(question)? {
        return Ok(());
    }
    let id = match which {
        WhichSession::Checkpoint(id) => id,
        WhichSession::Running => {
            if let Some(done) = rewind_or_stop(host, &root, turn, keep).await? {
                ui::note(done);
                return Ok(());
            }
            checkpoints.checkpoint_of(&plan.token)?.ok_or_else(|| {
                Error::new("the session has changed no file, so it left nothing to rewind")
            })?
        }
    };
    rewind_ended(host, &root, &checkpoints, id, (turn, keep))
}

fn choose_session(checkpoints: &Checkpoints, id: Option<u64>) -> Result<WhichSession> {
    let which = checkpoints.session(id)?;
    match which {
        WhichSession::Checkpoint(last)
            if id.is_none() && checkpoints.last_session_left_nothing() =>
        {
            let earlier = checkpoints.commands.command(&format!("rewind --checkpoint {last}"));
            Err(Error::new("the last session left nothing to rewind")
                .suggest("{} rewinds the last one that changed something", earlier))
        }
        _ => Ok(which),
    }
}

fn pick_turn(
    checkpoints: &Checkpoints,
    which: WhichSession,
    answers: AnswerFlags,
) -> Result<Option<u32>> {
    if !answers.user_decides() {
        return Err(Error::new("name the turn to go back to, as in `clause rewind 4`")
            .suggest("{} lists them", checkpoints.commands.command("diff --turns")));
    }
    // The latest turns are the likeliest, and the list starts at its top.
    let mut lines = ListedTurn::choices(&checkpoints.turns(which)?);
    lines.reverse();
    let width = usize::from(console::Term::stderr().size().1).saturating_sub(3);
    let lines =
        Vec::from_iter(lines.iter().map(|line| console::truncate_str(line, width, "").into()));
    let picked = question::pick_one("Go back to the end of which turn?", &lines)?;
    Ok(picked.map(|index| (lines.len() - 1 - index) as u32))
}

/// A session with a terminal rewinds itself, and says what came of that. Any other is stopped.
async fn rewind_or_stop(host: &Host, root: &Path, turn: u32, keep: Keep) -> Result<Option<String>> {
    let registry = Registry::new(&Home::locate(host));
    let mut here = registry.running();
    here.retain(|session| {
        session.workspace.as_deref() == Some(root) && session.command != "server"
    });
    let [session] = &here[..] else {
        return Err(Error::new(
            "a session that clause cannot stop for this is running in this folder",
        )
        .hint("end it first"));
    };
    let status = registry.statuses(&here, ANSWER_PATIENCE).await.pop().flatten();
    if status.is_some_and(|it| matches!(it.attachment, Attachment::Attached | Attachment::Detached))
    {
        let request = RewindRequest { turn, keep };
        let link = registry.connect(session).await?;
        return connection::request(&link, &ClientRequest::Rewind(request)).await.map(Some);
    }
    running::stop_session(session, host).await.map(|()| None)
}

fn rewind_ended(
    host: &Host,
    root: &Path,
    checkpoints: &Checkpoints,
    id: u64,
    wanted: (u32, Keep),
) -> Result<()> {
    let (home, mut set_aside) = (Home::locate(host), Vec::new());
    let mut recording = checkpoints.resume(id, |_| {})?;
    let note = SessionNote::deserialize(recording.note()).ok();
    let outcome = rewind::apply(&home, &mut recording, wanted, &mut set_aside, Reporter::new());
    let transcripts = note.as_ref().and_then(|note| note.transcripts(&home));
    let conversation = outcome.as_ref().ok().and_then(|rewound| {
        let standing = rewound.last_conversation.zip(transcripts);
        rewound.conversation.or(standing.map(|(id, folder)| folder.going_on(Some(id))))
    });
    if let Some(conversation) = conversation {
        recording.continue_in(conversation.id());
    }
    let set_aside = set_aside.iter().map(|(path, keys)| SetAside::new(root, path, keys)).collect();
    let receipt =
        recording.finish(&ReceiptExtras { set_aside, ..ReceiptExtras::default() }, |_| {});
    let warnings = receipt.only_warnings().render(console::colors_enabled_stderr());
    if !warnings.is_empty() {
        ui::note(warnings.trim_end());
    }
    ui::note(outcome?.summary);

    match conversation {
        Some(conversation) => go_on(note.and_then(|note| note.launch), conversation),
        None => Ok(()),
    }
}

/// On a terminal, this process becomes the session's launch again.
fn go_on(launch: Option<LaunchLine>, conversation: NextConversation) -> Result<()> {
    let Some(launch) = launch else {
        let words = conversation.words().join(" ");
        ui::note(format_args!("To go on from there, add `{words}` to the session's command."));
        return Ok(());
    };
    let words = [launch.words, conversation.words()].concat();
    let typed = text::printable(&format!("clause {}", shell_words::join(&words)));
    if !terminal::is_interactive() {
        ui::note(format_args!("To go on from there: {typed}"));
        return Ok(());
    }
    let cause = program::command()?.args(&words).current_dir(&launch.folder).exec();
    Err(cause).context(format_args!("cannot run `{typed}` in {}", text::printable(&launch.folder)))
}
