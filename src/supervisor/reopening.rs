//! Ends a session's container, and goes on with the conversation in a new one on the same terminal.

use super::console::Console;
use super::requests::RewindOrder;
use crate::claude::command_line;
use crate::claude::conversation::NextConversation;
use crate::control::SessionEvent;
use crate::error::{Error, Result};
use crate::observer::Observer;
use crate::plan::{MainCommand, Plan};
use crate::session::{AFTER_LOST_GUARD, PausedSession, Session};
use crate::signals::Signals;

pub enum Cause {
    Rewind(RewindOrder),
    /// With the path's story, as a clause.
    LostGuard(String),
}

/// Whether its command only waits for the user. Any other would do its work twice.
pub fn can_start_again(plan: &Plan) -> bool {
    match &plan.command {
        Some(MainCommand::Claude { args, .. }) => command_line::is_conversation(args),
        Some(MainCommand::Shell { args }) => args.is_empty(),
        None => false,
    }
}

/// On failure, the session is left to be closed. One that was given up while its container
/// started is left to the next command instead, which waits until that has ended.
pub async fn reopen(
    session: Session,
    console: &mut Console,
    cause: Cause,
    signals: &mut Signals,
) -> Result<Session, (Option<Box<PausedSession>>, Error)> {
    if let Some(viewer) = &console.viewer {
        let line = match &cause {
            Cause::Rewind(_) => "Rewinding...".into(),
            Cause::LostGuard(story) => format!("{story}. Reopening the session..."),
        };
        viewer.tell(SessionEvent::Reopening(line));
    }
    let (may_start, latest) =
        (can_start_again(&session.plan), console.session.activity.seen().latest);
    let mut paused = session.pause().await;
    let standing = paused.interrupted.or(latest);
    let (conversation, prompt, news, order) = match cause {
        Cause::LostGuard(story) => {
            let prompt = paused.interrupted.map(|_| AFTER_LOST_GUARD);
            (None, prompt, format!("{story}, so the session was reopened."), None)
        }
        Cause::Rewind(order) => match paused.rewind(order.turn, order.keep).await {
            Ok(rewound) => {
                let news = rewound.summary;
                (rewound.conversation, None, news.clone(), Some((order, Ok(news))))
            }
            Err(error) => {
                let news = format!("Error: {}", error.with_hints("; "));
                (None, None, news, Some((order, Err(error))))
            }
        },
    };
    // The banner soon goes, and nobody may be there to read it.
    if !matches!(order, Some((_, Ok(_)))) {
        console.relay.notice(&news);
    }
    console.news = Some(news);
    let conversation = conversation.unwrap_or_else(|| paused.going_on(standing));
    let mut reopened =
        Err(Error::new("the session has ended, since its command would do its work twice"));
    if may_start {
        let opening =
            paused.reopen(|request| go_on_with(&mut request.command, conversation, prompt));
        reopened = tokio::select! {
            reopened = opening => reopened,
            error = signals.next() => return Err((None, error)),
            error = console.left() => return Err((None, error)),
        };
    }
    if let Some((order, outcome)) = order {
        // Whoever asked may have left.
        order.done.send(outcome).ok();
    }
    reopened.map_err(|mut error| {
        let plan = &console.session.plan;
        if plan.runs_claude() {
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
