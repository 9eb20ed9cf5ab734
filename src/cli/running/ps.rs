//! `clause ps`.

use std::time::Duration;

use clap::Args;
use serde_json::{Value, json};

use super::recover;
use crate::cli::ui::{self, Reporter};
use crate::control::{Attachment, SessionStatus};
use crate::error::Result;
use crate::home::Home;
use crate::home::settings::PortSpec;
use crate::host::Host;
use crate::storage::receipts;
use crate::storage::registry::{Registry, SessionRecord};
use crate::text;
use crate::workspace::Layout;

/// A supervisor that is stopped is listed with what its record says.
const ANSWER_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Args)]
pub struct PsArgs {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

struct ListedSession {
    record: SessionRecord,
    /// `None` if it did not answer.
    attached: Option<bool>,
    status: SessionStatus,
    branch: Option<String>,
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
    if let Ok(folder) = host.folder(&host.cwd) {
        receipts::show_unseen_above(&home, &folder, &*Reporter::new());
        // A running session may hold the checkpoints' lock for long.
        if registry.matching(None, &folder, None).is_empty() {
            recover(host, &folder).unwrap_or_else(|error| ui::failure(&error));
        }
    }
    if sessions.is_empty() {
        ui::note("No session is running.");
        return Ok(());
    }
    let titles =
        "NAME PROFILE COMMAND NETWORK STARTED WORKSPACE STATE ATTACHED BRANCH PORTS ASKING";
    let mut rows = vec![titles.split(' ').map(String::from).collect()];
    rows.extend(sessions.iter().map(|session| session.row(host)));
    ui::say(ui::table(rows));
    Ok(())
}

pub fn ports_as_json(ports: &[(u16, u16)]) -> Value {
    ports.iter().map(|(host, container)| json!({ "host": host, "container": container })).collect()
}

impl ListedSession {
    fn new((record, status): (SessionRecord, Option<SessionStatus>)) -> Self {
        let branch = |folder| {
            let name = Layout::enclosing(folder).ok()??.git?.branch()?;
            Some(text::shortened(&text::printable(&name), 256))
        };
        let attached = status.as_ref().map(|status| status.attachment != Attachment::Detached);
        let mut status = status.unwrap_or_default();
        status.hosts.retain(|host| host.waiting);
        Self { branch: record.workspace.as_deref().and_then(branch), attached, status, record }
    }

    fn json(&self) -> Value {
        let Self { record, attached, status, branch } = self;
        let hosts: Vec<_> = status.hosts.iter().map(|host| &host.target).collect();
        json!({
            "name": record.name, "profile": record.profile, "command": record.command,
            "workspace": record.workspace, "network": record.network, "started": record.started,
            "engine": record.endpoint.kind, "state": status.state, "attached": attached,
            "branch": branch, "ports": ports_as_json(&status.ports), "waiting_hosts": hosts,
        })
    }

    fn row(&self, host: &Host) -> Vec<String> {
        let Self { record, attached, status, branch } = self;
        let asking = status.hosts.split_first().map(|(first, others)| match others.len() {
            0 => first.target.clone(),
            more => format!("{},+{more}", first.target),
        });
        let cells = [
            record.name.clone(),
            record.profile.clone(),
            record.command.clone(),
            record.network.clone(),
            ui::local_time(record.started),
            record.workspace.as_ref().map_or("(scratch)".into(), |path| ui::short_path(host, path)),
            status.state.name().into(),
            attached.map_or("", |attached| if attached { "yes" } else { "no" }).into(),
            branch.clone().unwrap_or_default(),
            status.ports.iter().map(PortSpec::spell_fixed).collect::<Vec<_>>().join(","),
            asking.unwrap_or_default(),
        ];
        cells.map(|cell| if cell.is_empty() { "-".into() } else { cell }).into()
    }
}
