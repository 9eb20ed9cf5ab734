//! Ends a session's container, and goes on with the conversation in a new one on the same terminal.

use std::path::Path;

use uuid::Uuid;

use super::activity::ReportedActivity;
use super::console::Console;
use super::requests::{Change, ReopenOrder};
use crate::claude::command_line;
use crate::claude::conversation::NextConversation;
use crate::control::SessionEvent;
use crate::error::{Error, Result};
use crate::observer::Observer;
use crate::plan::{MainCommand, Plan, Request};
use crate::session::{AFTER_LOST_GUARD, PausedSession, Session};
use crate::signals::Signals;
use crate::storage::rewind::Rewound;
use crate::text;

const AFTER_NEW_FOLDER: &str = "The container was restarted, to add a folder to it. \
    All that was running has ended, and /tmp is empty. Go on with the task.";

pub enum Cause {
    Order(ReopenOrder),
    /// With what happened to the path.
    LostGuard(String),
}

/// Whether a session's command can go on in another container.
#[derive(Clone, Copy, PartialEq)]
pub enum Restart {
    /// It only waits for the user.
    Always,
    /// It is Claude with one task, which it goes on with if its turn was cut short.
    InMidTurn,
    /// It would do its work twice.
    Never,
}

impl Restart {
    pub fn of(plan: &Plan, on_terminal: bool) -> Self {
        match &plan.command {
            Some(MainCommand::Claude { args, .. }) if command_line::is_resumable_task(args) => {
                Self::InMidTurn
            }
            Some(MainCommand::Claude { args, .. })
                if on_terminal && command_line::is_conversation(args) =>
            {
                Self::Always
            }
            Some(MainCommand::Shell { args }) if on_terminal && args.is_empty() => Self::Always,
            _ => Self::Never,
        }
    }
}

/// On failure, the session is left to be closed. One that was given up while its container
/// started is left to the next command instead, which waits until that has ended.
pub async fn reopen(
    session: Session,
    console: &mut Console,
    (cause, restart): (Cause, Restart),
    signals: &mut Signals,
) -> Result<Session, (Option<Box<PausedSession>>, Error)> {
    if let Some(viewer) = &console.viewer {
        let line = match &cause {
            Cause::Order(ReopenOrder { change: Change::Rewind(_), .. }) => "Rewinding...".into(),
            Cause::Order(ReopenOrder { change: Change::AddFolder(_), .. }) => {
                "Adding the folder...".into()
            }
            Cause::LostGuard(story) => format!("{story}. Reopening the session..."),
        };
        viewer.tell(SessionEvent::Reopening(line));
    }
    let ReportedActivity { latest, conversations, worktree, .. } =
        console.session.activity.seen().clone();
    let mut paused = session.pause().await;
    let last_heard = paused.interrupted.or(latest);
    let (mut conversation, mut prompt) = (paused.going_on(last_heard), None);
    let is_saved = |id: &Uuid| paused.going_on(Some(*id)) == NextConversation::Resume(*id);
    let was_cut_short = paused.interrupted.as_ref().is_some_and(is_saved);
    // The prompt, `--continue` or `--resume` that this Claude began with would be lost.
    let mut starts_over =
        last_heard.is_none() || (!was_cut_short && !conversations.iter().any(is_saved));
    let (mut answer, mut added) = (None, None);
    let news = match cause {
        Cause::LostGuard(story) => {
            if was_cut_short {
                prompt = Some(AFTER_LOST_GUARD);
            }
            Err(format!("{story}, so the session needed a new container."))
        }
        Cause::Order(ReopenOrder { change: Change::AddFolder(folder), done }) => {
            if was_cut_short {
                prompt = Some(AFTER_NEW_FOLDER);
            }
            let summary = text::printable(&format!("The session now has {}.", folder.display()));
            (answer, added) = (Some((done, Ok(summary.clone()))), Some(folder));
            Ok(summary)
        }
        Cause::Order(ReopenOrder { change: Change::Rewind(request), done }) => {
            starts_over = false;
            let rewound = paused.rewind(request.turn, request.keep).await;
            if let Ok(Rewound { conversation: Some(shorter), .. }) = rewound {
                conversation = shorter;
            }
            let summary = rewound.map(|rewound| rewound.summary);
            answer = Some((done, summary.clone()));
            summary.map_err(|error| format!("Error: {}", error.with_hints("; ")))
        }
    };
    // The banner soon goes, and nobody may be there to read it.
    if let Err(trouble) = &news {
        console.relay.notice(trouble);
    }

    let mut refusal = None;
    let mut reopened =
        Err(Error::new("the session has ended, since its command might do its work twice"));
    if restart == Restart::Always || (restart == Restart::InMidTurn && prompt.is_some()) {
        let open = async |added: Option<&Path>| {
            let change = |request: &mut Request| {
                if !starts_over {
                    go_on_with(&mut request.command, conversation, prompt);
                }
                if let (Some(MainCommand::Claude { args, .. }), Some(name)) =
                    (&mut request.command, &worktree)
                {
                    *args = command_line::in_worktree(args, name);
                }
                if let Some(folder) = added {
                    request.add_folder(folder);
                }
            };
            Box::pin(paused.reopen(change)).await
        };
        let opening = async {
            match (open(added.as_deref()).await, &added, &mut answer) {
                // The engine may refuse the mount, which is no reason to lose the session.
                (Err(error), Some(_), Some((_, summary))) => {
                    refusal = Some(format!("The folder was not added: {}", error.with_hints("; ")));
                    *summary = Err(error);
                    open(None).await
                }
                (outcome, ..) => outcome,
            }
        };
        reopened = tokio::select! {
            reopened = opening => reopened,
            error = signals.next() => return Err((None, error)),
            error = console.left() => return Err((None, error)),
        };
    }
    if let Some(line) = &refusal {
        console.relay.notice(line);
    }
    console.session.put_on_banner(refusal.unwrap_or(news.unwrap_or_else(|trouble| trouble)));
    if let Some((asker, summary)) = answer {
        // Whoever asked may have left.
        asker.send(summary).ok();
    }
    reopened.map_err(|mut error| {
        let plan = &console.session.plan;
        if starts_over {
            error = error.hint("launch it again");
        } else if plan.runs_claude() {
            error = error.hint(format!("`{}` resumes it", plan.again_with(&conversation.words())));
        }
        (Some(Box::new(paused)), error)
    })
}

fn go_on_with(
    command: &mut Option<MainCommand>,
    conversation: NextConversation,
    prompt: Option<&str>,
) {
    if let Some(MainCommand::Claude { args, .. }) = command {
        let prompt = Vec::from_iter(prompt.map(String::from));
        *args = [prompt, conversation.words(), command_line::lasting_options(args)].concat();
    }
}
