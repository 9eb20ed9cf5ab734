//! Closes a session, and gets its receipt to the terminal or keeps it for the next command.

use std::pin::pin;
use std::time::Duration;

use jiff::Timestamp;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::attaching::DetachPolicy;
use super::attention::Event;
use super::console::Console;
use super::requests::SessionControl;
use crate::claude::spending;
use crate::control::{Attachment, ClientControl, SessionEvent};
use crate::error::{Error, Kind, Result};
use crate::files;
use crate::observer::Observer;
use crate::session::viewer::Viewer;
use crate::storage::receipts::KeptReceipt;

/// A terminal that takes longer to show the receipt has stalled, and another command may show it.
const DELIVERY_PATIENCE: Duration = Duration::from_secs(2);

/// With `spending_since`, the receipt says what Claude has used from then on.
pub async fn finish(
    close: impl Future<Output = Result<KeptReceipt>>,
    stop_waits: Option<TaskTrackerToken>,
    mut console: Console,
    outcome: Result<u8>,
    spending_since: Option<Timestamp>,
    colours: bool,
) {
    console.session.watcher.report(Attachment::Ending);
    console.say_how_to_resume();
    let news = news_of_end(&console, &outcome);
    console.attach_requests.close();
    while console.attach_requests.try_recv().is_ok() {}
    let mut unseen: Vec<_> = console.last_lines.iter().map(|line| format!("  | {line}")).collect();
    match (&console.viewer, outcome) {
        (Some(viewer), outcome) => viewer.report(outcome),
        (None, Ok(_)) if console.policy == DetachPolicy::Kept => {}
        (None, Ok(_)) if console.session.guest.stopping.is_cancelled() => {
            unseen.push("It was stopped.".into())
        }
        (None, Ok(code)) => unseen.push(format!("Its exit code was {code}.")),
        (None, Err(error)) => unseen.push(described(&error)),
    }
    let mut kept = close.await.unwrap_or_else(|error| {
        console.relay.notice(&described(&error));
        KeptReceipt::default()
    });
    let spent = match spending_since {
        Some(began) => describe_spending(&console.session, began).await,
        None => String::new(),
    };
    unseen.extend(console.relay.take_missed());
    unseen.push(spent.clone() + &kept.receipt.render(false));
    if let Some(file) = &mut kept.file {
        file.write(&unseen.join("\n"));
    }
    let announcing = async {
        if let Some((event, message)) = news {
            console.session.announcer.announce(event, message).await;
        }
    };
    let Some(viewer) = console.viewer else {
        // The user may look for the receipt, or stop the task, as soon as they are told.
        drop((kept, stop_waits));
        return announcing.await;
    };
    let leaving = async {
        deliver(&viewer, spent + &kept.receipt.render(colours), stop_waits, kept).await;
        let stream = viewer.stream.clone();
        viewer.close().await;
        stream.closed().await;
    };
    tokio::join!(announcing, leaving);
}

/// `None` if the user has stopped the session, closed its terminal or seen it end.
fn news_of_end(console: &Console, outcome: &Result<u8>) -> Option<(Event, Option<String>)> {
    let is_signal = outcome.as_ref().is_err_and(|error| matches!(error.kind, Kind::Signal(_)));
    let is_seen = is_signal || !console.session.watcher.has_ended_unwatched();
    if console.session.guest.stopping.is_cancelled() || (console.viewer.is_some() && is_seen) {
        return None;
    }
    let last_line = console.last_lines.last().cloned();
    Some(match outcome {
        Ok(0) => (Event::Ended, console.session.gateway.hooks().heard().message.or(last_line)),
        Ok(code) => (Event::Died, last_line.or(Some(format!("Its exit code was {code}.")))),
        Err(error) => (Event::Died, Some(error.message.clone())),
    })
}

/// Claude was killed, so it has not said this itself.
pub fn how_to_resume(SessionControl { plan, activity, .. }: &SessionControl) -> String {
    let words = match activity.seen().latest {
        _ if !plan.runs_claude() => Vec::new(),
        Some(conversation) => vec!["--resume".into(), conversation.to_string()],
        None => vec!["--continue".into()],
    };
    format!("`{}` resumes it, with the guard back in place", plan.again_with(&words))
}

/// One whole line, or nothing.
async fn describe_spending(session: &SessionControl, began: Timestamp) -> String {
    let folder = session.setup.profile.claude_dir();
    let conversations = session.activity.seen().conversations.clone();
    match files::off_thread(move || Ok(spending::describe(&folder, &conversations, began))).await {
        Ok(Some(line)) => line + "\n",
        Ok(None) | Err(_) => String::new(),
    }
}

fn described(error: &Error) -> String {
    format!("Error: {}", error.with_hints("\nhint: "))
}

/// Returns once the terminal has printed the receipt, or has gone. This comes before the stream's
/// end, at which the terminal exits without sending what it has queued.
async fn deliver(
    viewer: &Viewer,
    text: String,
    stop_waits: Option<TaskTrackerToken>,
    mut kept: KeptReceipt,
) {
    if text.trim().is_empty() {
        return;
    }
    viewer.tell(SessionEvent::Receipt(text.trim_end().into()));
    let mut printed = pin!(async {
        while let Some(control) = viewer.stream.next_control().await {
            if ClientControl::ReceiptShown == control {
                return true;
            }
        }
        false
    });
    let shown = match tokio::time::timeout(DELIVERY_PATIENCE, &mut printed).await {
        Ok(shown) => shown,
        Err(_) => {
            if let Some(file) = &mut kept.file {
                file.unlock();
            }
            drop(stop_waits);
            printed.await
        }
    };
    if shown {
        kept.mark_shown();
    }
}
