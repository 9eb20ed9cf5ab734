//! `clause ps`.

use std::time::Duration;

use clap::Args;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::recover;
use crate::cli::ui::{self, Reporter};
use crate::control::{ActivityState, Attachment, SessionStatus, WaitingFor};
use crate::error::Result;
use crate::home::Home;
use crate::home::settings::PortSpec;
use crate::host::Host;
use crate::storage::receipts;
use crate::storage::registry::{Registry, SessionRecord};
use crate::storage::tasks::Task;
use crate::text;
use crate::workspace::Layout;

/// A supervisor that is stopped is listed with what its record says.
const ANSWER_PATIENCE: Duration = Duration::from_secs(2);
const MIN_MESSAGE_COLUMNS: usize = 20;

#[derive(Args)]
pub struct PsArgs {
    /// Print JSON, with more about each session
    #[arg(long)]
    json: bool,
}

struct ListedSession {
    record: SessionRecord,
    /// `None` if it did not answer.
    attached: Option<bool>,
    status: SessionStatus,
    layout: Option<Layout>,
}

pub async fn ps(args: &PsArgs, host: &Host) -> Result<()> {
    let home = Home::locate(host);
    let registry = Registry::new(&home);
    let records = registry.running();
    let statuses = registry.statuses(&records, ANSWER_PATIENCE).await;
    let sessions: Vec<_> = records.into_iter().zip(statuses).map(ListedSession::new).collect();
    if args.json {
        // A script's polling must not use up a receipt that is meant for the user.
        return ui::say_json(&sessions.iter().map(ListedSession::json).collect::<Vec<_>>());
    }
    let mut ended = Vec::new();
    if let Ok(folder) = host.folder(&host.cwd) {
        receipts::show_unseen_above(&home, &folder, &*Reporter::new());
        // A running session may hold the checkpoints' lock for long.
        if registry.matching(None, &folder, None).is_empty() {
            recover(host, &folder).unwrap_or_else(|error| ui::failure(&error));
        }
        ended = Task::around(&home, &folder);
        ended.retain(|task| task.sessions(&home).is_empty());
    }
    if sessions.is_empty() {
        ui::note("No session is running.");
    } else {
        ui::say(table(&sessions, host));
    }
    if !ended.is_empty() {
        let names = Vec::from_iter(ended.into_iter().map(|task| task.name)).join(", ");
        ui::note(format_args!("Tasks with no session, to `clause apply` or `discard`: {names}"));
    }
    Ok(())
}

/// On a terminal, each message is cut so that its row takes one line.
fn table(sessions: &[ListedSession], host: &Host) -> String {
    let titles = "NAME STATE FOR ATTACHED PORTS PROJECT MESSAGE";
    let mut rows = vec![Vec::from_iter(titles.split(' ').map(String::from))];
    rows.extend(sessions.iter().map(|session| session.row(host)));
    let table = ui::table(rows);
    let Some((_, columns)) = console::Term::stdout().size_checked() else { return table };
    let width = usize::from(columns).max(table.find("MESSAGE").unwrap_or(0) + MIN_MESSAGE_COLUMNS);
    Vec::from_iter(table.lines().map(|line| console::truncate_str(line, width, "…"))).join("\n")
}

pub fn ports_as_json(ports: &[(u16, u16)]) -> Value {
    ports.iter().map(|(host, container)| json!({ "host": host, "container": container })).collect()
}

fn time_since(time: Timestamp) -> String {
    match Timestamp::now().duration_since(time).as_secs().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

impl ListedSession {
    fn new((record, status): (SessionRecord, Option<SessionStatus>)) -> Self {
        let layout = record.workspace.as_ref().and_then(|folder| Layout::enclosing(folder).ok()?);
        let attached = status.as_ref().map(|status| status.attachment != Attachment::Detached);
        let mut status = status.unwrap_or_default();
        status.hosts.retain(|host| host.waiting);
        Self { layout, attached, status, record }
    }

    fn json(&self) -> Value {
        let Self { record, attached, status, layout } = self;
        let hosts: Vec<_> = status.hosts.iter().map(|host| &host.target).collect();
        let branch = layout.as_ref().and_then(|layout| layout.git.as_ref()?.branch());
        let branch = branch.map(|name| text::shortened(&text::printable(&name), 256));
        json!({
            "name": record.called(), "container": record.name, "profile": record.profile,
            "command": record.command, "workspace": record.workspace, "network": record.network,
            "started": record.started, "engine": record.endpoint.kind, "state": status.state,
            "waiting_for": status.waiting_for, "since": status.since, "message": status.message,
            "attached": attached, "branch": branch, "ports": ports_as_json(&status.ports),
            "waiting_hosts": hosts,
        })
    }

    fn row(&self, host: &Host) -> Vec<String> {
        let Self { record, attached, status, layout } = self;
        let state = match status.waiting_for {
            Some(WaitingFor::Question) => "asks",
            Some(WaitingFor::Prompt) => "done",
            None => status.state.name(),
        };
        let since = status.since.filter(|_| status.state != ActivityState::Unknown);
        let own = layout.as_ref().filter(|it| Some(&it.root) == record.workspace.as_ref());
        let project = own.map(Layout::project_root).or(record.workspace.as_deref());
        let message = match &status.hosts[..] {
            [] => status.message.clone().unwrap_or_default(),
            hosts => format!("May it reach {}?", text::some_of(hosts.iter().map(|it| &it.target))),
        };
        let cells = [
            record.called().into(),
            state.into(),
            time_since(since.unwrap_or(record.started)),
            attached.map_or("", |attached| if attached { "yes" } else { "no" }).into(),
            status.ports.iter().map(PortSpec::spell_fixed).collect::<Vec<_>>().join(","),
            project.map_or("(scratch)".into(), |path| ui::short_path(host, path)),
            message,
        ];
        cells.map(|cell| if cell.is_empty() { "-".into() } else { cell }).into()
    }
}
