//! `clause session`: the profile's named conversations.

use clap::{Args, Subcommand};

use crate::agent::conversations::{ConversationRecord, Conversations};
use crate::cli::options::Target;
use crate::cli::ui;
use crate::error::Result;
use crate::home::settings::spelling;
use crate::host::Host;
use crate::text;

#[derive(Args)]
#[command(mut_args = |arg| arg.global(true))]
pub struct SessionArgs {
    #[command(subcommand)]
    action: Option<ConversationCommand>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

#[derive(Subcommand)]
enum ConversationCommand {
    /// List them, the latest first (the default)
    #[command(alias = "ls")]
    List,
    /// Show one
    #[command(alias = "info")]
    Show {
        #[arg(value_name = "NAME|ID")]
        which: String,
    },
    /// Forget one; Claude's history keeps its words
    #[command(alias = "rm")]
    Delete {
        #[arg(value_name = "NAME|ID")]
        which: String,
    },
}

const TITLES: [&str; 8] =
    ["session id", "name", "turns", "status", "last used", "cost", "created", "workspace"];
/// How many of them a list has room for.
const LISTED: usize = 6;

pub fn run(args: SessionArgs, host: Host) -> Result<()> {
    let setup = args.target.setup(host, Default::default())?;
    let conversations = Conversations(&setup);
    match args.action.unwrap_or(ConversationCommand::List) {
        ConversationCommand::List => {
            let (records, damaged) = conversations.list()?;
            damaged.iter().for_each(|file| ui::note(format_args!("Skipped: {}", file.error)));
            if args.json {
                return ui::say_json(&records);
            }
            if records.is_empty() {
                let command = setup.command("chat --session NAME TEXT");
                ui::note(format_args!("No named conversations. `{command}` starts one."));
                return Ok(());
            }
            let rows = [TITLES.map(str::to_uppercase)].into_iter().chain(records.iter().map(cells));
            ui::say(ui::table(rows.map(|row| row[..LISTED].to_vec())));
        }
        ConversationCommand::Show { which } => {
            let record = conversations.find(&which)?;
            if args.json {
                return ui::say_json(&record);
            }
            let rows = TITLES.into_iter().zip(cells(&record));
            ui::say(ui::table(rows.map(|(title, cell)| vec![title.into(), cell])));
        }
        ConversationCommand::Delete { which } => {
            let record = conversations.find(&which)?;
            conversations.delete(&record)?;
            if args.json {
                return ui::say_json(&record);
            }
            ui::note(format_args!("Deleted '{}'.", text::printable(&record.name)));
        }
    }
    Ok(())
}

fn cells(record: &ConversationRecord) -> [String; 8] {
    [
        record.id.map_or("-".into(), |id| id.to_string()),
        text::printable(&record.name),
        record.turns.to_string(),
        spelling(&record.status),
        ui::local_time(record.last_used),
        format!("${:.4}", record.cost_usd),
        ui::local_time(record.created),
        text::printable(record.workdir.as_deref().unwrap_or("-")),
    ]
}
