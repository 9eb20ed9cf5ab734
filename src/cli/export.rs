//! `clause export`.

use std::io::stdin;

use clap::Args;
use console::Term;
use rustix::termios::{QueueSelector, tcflush};

use super::options::Target;
use super::question::{self, AnswerFlags, UserAnswer};
use super::{import, ui};
use crate::claude::exchange::{Arrival, ConversationTransfer};
use crate::claude::export::{Export, listing};
use crate::claude_names::PROGRAM;
use crate::error::{Error, OrLog, Result};
use crate::home::Setup;
use crate::home::settings::History;
use crate::host::Host;
use crate::text;

const MAX_LEFT_OUT: usize = 20;
const MAX_REASON_BYTES: usize = 300;
/// What the question about memory may take of the screen.
const QUESTION_ROWS: usize = 3;

#[derive(Args)]
pub struct ExportArgs {
    /// Show the list and copy nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    answers: AnswerFlags,
}

pub async fn run(args: ExportArgs, host: Host) -> Result<()> {
    let choice = args.target.choose(&host)?;
    let setup = choice.setup(host, Default::default())?;
    if setup.settings.workspace.history == History::Shared {
        let command = setup.command("config set workspace.history project");
        return Err(Error::new("this profile's projects share one history, so none has its own")
            .hint(format!("`{command}` keeps them apart from then on")));
    }
    let (_, places) = import::survey(&setup, &choice).await?;
    let folder = ui::short_path(&setup.host, &choice.folder);
    let Some(project) = &places.project else {
        return Err(Error::new(format!("{folder} is no project's folder"))
            .hint("run this in the folder whose conversations you want, or name it with -w"));
    };
    let export = Export::gather(&setup, &places, project)?;
    let has_memory = !export.changed_memory().is_empty();
    if export.conversations.is_empty() && !has_memory {
        let profile = &setup.profile.name;
        ui::say(format_args!("Profile '{profile}' has nothing new for the host in {folder}."));
    }
    list_left_out(&export);
    if !export.conversations.is_empty() {
        list_conversations(&export, &setup);
        if !args.dry_run {
            match args.answers.ask("Export these conversations?")? {
                UserAnswer::Yes => write_conversations(&export, &setup)?,
                UserAnswer::No if has_memory => {}
                UserAnswer::No | UserAnswer::Quit => {
                    question::abort();
                    return Ok(());
                }
            }
        }
    }
    if has_memory {
        offer_memory(&export, &setup, &args)?;
    }
    Ok(())
}

fn list_left_out(export: &Export) {
    if export.left_out.is_empty() {
        return;
    }
    ui::say("Left out:");
    for reason in export.left_out.iter().take(MAX_LEFT_OUT) {
        ui::say(format_args!("  {}", text::shortened(&text::printable(reason), MAX_REASON_BYTES)));
    }
    if export.left_out.len() > MAX_LEFT_OUT {
        ui::say(format_args!("  and {} more", export.left_out.len() - MAX_LEFT_OUT));
    }
}

fn list_conversations(export: &Export, setup: &Setup) {
    let folder = ui::short_path(&setup.host, export.conversations_folder());
    ui::say(format_args!("Conversations, from profile '{}' to {folder}:", setup.profile.name));
    let row = |transfer: &ConversationTransfer| {
        let arrival = match transfer.arrival {
            Arrival::New => "new",
            Arrival::Longer => "longer",
            Arrival::Fork => "went on in both places, so it becomes two",
            Arrival::BesideOpen => "open on the host, so it becomes two",
        };
        let time = transfer.last_said.try_into().map(ui::local_time).unwrap_or_default();
        let id = format!("  {:.8}", transfer.target.to_string());
        vec![id, time, arrival.into(), transfer.title.clone()]
    };
    ui::say(ui::table(export.conversations.iter().map(row)));
}

fn write_conversations(export: &Export, setup: &Setup) -> Result<()> {
    let written = export.write_conversations(setup);
    let changed = written.map_err(|error| error.hint("exporting again goes on from here"))?;
    let count = export.conversations.len() - changed.len();
    if count > 0 {
        ui::note(format_args!(
            "Exported {}. On the host, `command {PROGRAM} -c` goes on with the last, and `-r` lists all.",
            text::count(count, "conversation")
        ));
    }
    for transfer in export.conversations.iter().filter(|it| !changed.contains(&it.source)) {
        if transfer.arrival == Arrival::BesideOpen {
            ui::note(format_args!(
                "A Claude on the host still has the shorter one open. `command {PROGRAM} -r {}` opens the longer.",
                transfer.target
            ));
        }
    }
    if changed.is_empty() { Ok(()) } else { Err(changed_meanwhile(text::some_of(changed))) }
}

fn changed_meanwhile(names: String) -> Error {
    Error::new(format!("these changed after they were listed, and were not exported: {names}"))
        .hint("export again; nothing is lost")
}

/// Memory instructs a Claude that has no sandbox, so only a person who has seen it can agree.
fn offer_memory(export: &Export, setup: &Setup, args: &ExportArgs) -> Result<()> {
    let asks = !args.dry_run && args.answers.user_decides();
    // The lines go where the question goes, also when stdout is redirected.
    let show = |line: String| if asks { ui::note(line) } else { ui::say(line) };
    show(format!("Memory, to {}:", ui::short_path(&setup.host, export.memory_folder())));
    let terminal = if asks { Term::stderr() } else { Term::stdout() };
    let (height, width) = terminal.size();
    let columns = if terminal.is_term() { width.into() } else { usize::MAX };
    let (files, mut rows) = (export.changed_memory(), 0);
    for file in &files {
        for row in listing::rows(&file.name, &file.merged.changes, columns) {
            show(row);
            rows += 1;
        }
    }
    if args.dry_run {
        return Ok(());
    }
    let command = args.target.scope().command("export");
    if !asks {
        ui::note(format_args!(
            "The memory stays here: a session wrote it, so only you can agree to it. Run `{command}` on a terminal, without -y or -n."
        ));
        return Ok(());
    }
    // The key that answered the last question may have had an Enter after it.
    tcflush(stdin(), QueueSelector::IFlush).or_log("drop what was typed ahead");
    let lines = text::count(files.iter().map(|file| file.merged.changes.len()).sum(), "line");
    let mut question = format!(
        "A session changed {lines} in {}, which the host's Claude will follow with no sandbox.",
        text::count(files.len(), "file")
    );
    if rows + QUESTION_ROWS > height.into() {
        question += &format!(" The list has {rows} rows, so scroll up to read all.");
    }
    if !AnswerFlags::default().ask_typed(&question)? {
        ui::note(format_args!("The memory stays here. `{command}` asks again."));
        return Ok(());
    }
    let written = export.write_memory(setup)?;
    if !written.changed.is_empty() {
        return Err(changed_meanwhile(text::some_of(written.changed)));
    }
    match written.backups {
        Some(folder) => ui::note(format_args!(
            "Exported the memory. The host's earlier files are in {}",
            ui::short_path(&setup.host, &folder)
        )),
        None => ui::note("Exported the memory."),
    }
    Ok(())
}
