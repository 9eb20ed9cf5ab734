//! What a launch says or asks when the folder's last conversation is on the host.

use std::path::Path;

use super::{apply, list, survey};
use crate::claude::command_line::{self, asks_to_print};
use crate::claude::exchange;
use crate::claude::import::{Import, ImportPart};
use crate::claude::scrub::Remedy;
use crate::claude::state::{self, pool};
use crate::claude_names;
use crate::cli::options::Choice;
use crate::cli::question::{AnswerFlags, UserAnswer};
use crate::cli::ui;
use crate::error::Result;
use crate::files::Untrusted;
use crate::home::settings::History;
use crate::home::{Setup, project_id};
use crate::observer::Observer;
use crate::text;

const NEWS: &str = "The host has a newer conversation for this folder.";
const MAX_TITLES: usize = 5;

/// The line for a launch to print, if there is news.
fn newer_on_host(setup: &Setup, choice: &Choice) -> Option<String> {
    let history = match setup.settings.workspace.history {
        History::Project => project_id(&choice.folder),
        History::Shared => pool::shared_history(),
    };
    let projects = claude_names::host_folder(&setup.host).join("projects");
    let on_host = Untrusted::open(&projects.join(state::history_name(&choice.folder))).ok()?;
    let profile = Untrusted::open(&setup.profile.claude_dir()).ok();
    let inside = profile.and_then(|it| it.below(&Path::new("projects").join(history)));
    if !exchange::is_newer(&on_host, inside.as_ref(), &choice.folder) {
        return None;
    }
    Some(format!("{NEWS} `{}` brings it in.", setup.command("import")))
}

/// For a launch with these arguments of Claude's. If they go on with a conversation and the user
/// is there, it offers to import the folder's conversations and memory. Otherwise it only gives
/// the news.
pub async fn offer_newer(
    setup: &Setup,
    choice: &Choice,
    for_claude: &[String],
    answers: AnswerFlags,
    observer: &dyn Observer,
) -> Result<UserAnswer> {
    let Some(notice) = newer_on_host(setup, choice) else { return Ok(UserAnswer::No) };
    // The launch may work where the survey cannot, as with another image.
    let mut import = None;
    if resumes(for_claude)
        && answers.user_decides()
        && let Ok((_, places)) = survey(setup, choice).await
    {
        import = Import::gather_history(setup, places).ok();
    }
    // The command that the notice names says why nothing can come.
    let Some(import) = import.filter(|import| !import.changes.is_empty()) else {
        observer.notice(&notice);
        return Ok(UserAnswer::No);
    };
    ui::note(NEWS);
    list_conversations(&import);
    let answer = answers.ask(&question(&import))?;
    if answer == UserAnswer::Yes {
        apply(import, setup)?;
    }
    Ok(answer)
}

fn list_conversations(import: &Import) {
    for (transfer, _) in import.conversations.iter().take(MAX_TITLES) {
        let time = transfer.last_said.try_into().map(ui::local_time).unwrap_or_default();
        let row = format!("  {:.8}  {time}  {}", transfer.source.to_string(), transfer.title);
        ui::note(row.trim_end());
    }
    if import.conversations.len() > MAX_TITLES {
        ui::note(format_args!("  and {} more", import.conversations.len() - MAX_TITLES));
    }
    list::forks(import).into_iter().for_each(ui::note);
    for left_out in import.left_out.iter().filter(|it| it.remedy != Remedy::SignIn) {
        ui::note(format_args!("Left out: {}", text::printable(&left_out.what)));
    }
}

/// It counts all that a yes brings, since a session can provoke it by removing its transcripts.
fn question(import: &Import) -> String {
    let mut things = Vec::new();
    if let Some(ids) = import.changes.get(&ImportPart::Conversations) {
        things.push(text::count(ids.len(), "conversation"));
    }
    if let Some(names) = import.changes.get(&ImportPart::Memory) {
        things.push(format!("the changes to {}", text::count(names.len(), "memory file")));
    }
    format!("Bring in {} first?", things.join(" and "))
}

fn resumes(for_claude: &[String]) -> bool {
    let options = command_line::names(for_claude);
    // Nobody expects a question from `-p`.
    !asks_to_print(for_claude)
        && options.iter().any(|name| ["--continue", "--resume"].contains(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_launch_that_goes_on_with_a_conversation_is_asked() {
        for (line, wanted) in [
            ("-c", true),
            ("--model opus -r", true),
            ("--resume=name", true),
            ("--model opus", false),
            ("continue", false),
            ("-c -p", false),
        ] {
            let words: Vec<_> = line.split(' ').map(String::from).collect();
            assert_eq!(resumes(&words), wanted, "{line}");
        }
    }
}
