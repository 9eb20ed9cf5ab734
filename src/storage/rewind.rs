//! A rewind as a whole: the files and git, the conversation, and what the user is told of both.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use uuid::Uuid;

use super::checkpoints::SessionNote;
use crate::checkpoint::{Keep, Recording, RewindPlan};
use crate::claude::conversation::{Cut, NextConversation, Transcripts};
use crate::error::Result;
use crate::git_copy::{GitBridge, GitTicket};
use crate::home::Home;
use crate::observer::Observer;
use crate::text;

const NOT_RESTORED: &str =
    "Not restored: pushes, overwritten data, build output, and private or outside folders.";

pub struct Rewound {
    /// One line for the user.
    pub summary: String,
    /// `None` if only the files have gone back.
    pub conversation: Option<NextConversation>,
    /// The one in which the session stood.
    pub last_conversation: Option<Uuid>,
}

/// The conversation of the turn that it goes to, and where that is to end.
fn cut_of(home: &Home, plan: &RewindPlan) -> Option<(Transcripts, Uuid, Cut)> {
    let transcripts = SessionNote::deserialize(&plan.note).ok()?.transcripts(home)?;
    let (conversation, prompt) = plan.prompt.ids?;
    let cut = if plan.turn == 0 { Cut::Before(prompt) } else { Cut::AfterAnswerTo(prompt) };
    Some((transcripts, conversation, cut))
}

/// Whole lines that say what will happen, safe for a terminal.
pub fn describe(home: &Home, plan: &RewindPlan, colour: bool) -> String {
    let mut lines = vec![match &plan.prompt.text {
        _ if plan.turn == 0 => "Back to the session's start".into(),
        prompt if prompt.is_empty() => format!("Back to the end of turn {}", plan.turn),
        prompt => {
            format!(
                "Back to the end of turn {}: {}",
                plan.turn,
                console::truncate_str(prompt, 60, "...")
            )
        }
    }];
    lines.extend(plan.files.render(colour).lines().map(String::from));
    if plan.files.is_empty() {
        lines.push("  No file changes.".into());
    }
    let turns = |numbers: &[u32]| {
        let listed = text::some_of(numbers.iter().map(u32::to_string));
        format!("turn{} {listed}", if numbers.len() == 1 { "" } else { "s" })
    };
    if !cut_of(home, plan).is_some_and(|(folder, id, cut)| folder.can_cut(id, cut)) {
        lines
            .push("Only the files go back: there is no conversation saved up to that turn.".into());
    } else {
        if !plan.taken_back.is_empty() {
            let forgotten = turns(&plan.taken_back);
            lines.push(format!("Claude forgets {forgotten}. The longer conversation is kept."));
        }
        if !plan.brought_back.is_empty() {
            lines.push(format!("Claude remembers {} again.", turns(&plan.brought_back)));
        }
    }
    if plan.has_unrecorded {
        lines.push(
            "The last turns could not be recorded, so your edits in that time go back too.".into(),
        );
    }
    lines.push(NOT_RESTORED.into());
    lines.into_iter().map(|line| line + "\n").collect()
}

/// Call it while nothing of the session runs. It adds to `set_aside` what it takes out of the
/// repositories that the session made.
pub fn apply(
    home: &Home,
    recording: &mut Recording,
    (turn, keep): (u32, Keep),
    set_aside: &mut Vec<(PathBuf, Vec<String>)>,
    observer: Arc<dyn Observer>,
) -> Result<Rewound> {
    // A turn's record has those repositories as the session wrote them, hooks and all. So a rewind
    // ends as a session does, and its ticket sees to that even after a kill.
    let bounds = SessionNote::deserialize(recording.note()).ok().and_then(|note| note.git);
    let ticket = bounds.map(GitTicket::issue).transpose()?;
    let outcome = recording.rewind(turn, keep);
    if let Some(ticket) = ticket {
        let teller = observer.clone();
        set_aside
            .extend(GitBridge::resume(ticket, Arc::new(move |line| teller.notice(line)))?.finish());
    }
    let plan = outcome?;
    let cut = cut_of(home, &plan).map(|(folder, id, cut)| folder.cut(id, cut));
    let conversation = cut.transpose().unwrap_or_else(|error| {
        observer.notice(&format!("Warning: {error}"));
        None
    });
    let (conversation, RewindPlan { way_back, last_prompt, .. }) = (conversation.flatten(), plan);
    let place = if turn == 0 { "the session's start".into() } else { format!("turn {turn}") };
    let what = match conversation {
        Some(_) => format!("Back at {place}"),
        None => format!("Only the files are back at {place}"),
    };
    Ok(Rewound {
        summary: format!("{what}. `{way_back}` takes that back."),
        conversation,
        last_conversation: last_prompt.and_then(|prompt| prompt.ids).map(|(id, _)| id),
    })
}
