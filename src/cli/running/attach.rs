//! `clause attach`.

use std::time::Duration;

use super::{Which, recover};
use crate::claude::ide;
use crate::cli::question;
use crate::cli::ui::{self, Reporter};
use crate::control::{Attachment, ClientRequest};
use crate::error::{Error, Result};
use crate::home::Home;
use crate::host::Host;
use crate::protocol::packet;
use crate::signals::Signals;
use crate::storage::checkpoints::show_receipts;
use crate::storage::receipts;
use crate::storage::registry::{Registry, SessionRecord};
use crate::terminal::{self, InputKind};

const ANSWER_PATIENCE: Duration = Duration::from_secs(3);

pub async fn attach(which: Which, host: Host) -> Result<u8> {
    let (home, reporter) = (Home::locate(&host), Reporter::new());
    let registry = Registry::new(&home);
    let session = match choose(&which, &host, &registry).await {
        Ok(Some(session)) => session,
        Ok(None) => return Ok(0),
        Err(error) => return recover(&host, &which.target.folder(&host)?).and(Err(error)),
    };
    let size = terminal::size().ok_or_else(|| {
        Error::new("attaching needs a terminal").hint("over SSH, ask for one with `ssh -t`")
    })?;
    let link = registry.connect(&session).await?;
    if let Some(port) = ide::terminals_port(&host) {
        packet::send(&mut link.open(), &ClientRequest::PreferEditor(port)).await?;
    }
    let mut stream = link.open();
    packet::send(&mut stream, &ClientRequest::Attach(size)).await?;
    let mut signals = Signals::listen()?;
    let ended =
        terminal::attend(&home, stream, InputKind::Terminal, &*reporter, &mut signals).await?;
    if let Some(code) = ended {
        return Ok(code);
    }
    // The socket of a supervisor that is killed can close a moment before its locks are free.
    registry.wait_for_end(|running| running.name == session.name, ANSWER_PATIENCE).await;
    if let Some(root) = &session.workspace {
        show_receipts(&host, &home, root, &*reporter)?;
    }
    Err(Error::new("the session has ended"))
}

/// The one that is named or that runs here, else one that the user picks.
async fn choose(which: &Which, host: &Host, registry: &Registry) -> Result<Option<SessionRecord>> {
    let (folder, profile) = (which.target.folder(host)?, which.target.named_profile()?);
    let here = registry.matching(which.session.as_deref(), &folder, profile.as_ref());
    if here.len() == 1 || (here.is_empty() && which.session.is_some()) {
        return which.choose(host).map(Some);
    }
    receipts::show_unseen_above(&Home::locate(host), &folder, &*Reporter::new());
    // Every name starts with nothing.
    let all = || registry.matching(Some(""), &folder, profile.as_ref());
    let sessions = if here.is_empty() { all() } else { here.clone() };
    let statuses = registry.statuses(&sessions, ANSWER_PATIENCE).await;
    let (mut offered, mut rows) = (Vec::new(), Vec::new());
    for (session, status) in sessions.into_iter().zip(statuses) {
        let attachment = match status.map(|status| status.attachment) {
            Some(Attachment::Attached) => "attached",
            Some(Attachment::Detached) => "detached",
            _ => continue,
        };
        let folder = session.workspace.as_ref().map(|path| ui::short_path(host, path));
        let (name, started) = (session.called().into(), ui::local_time(session.started));
        rows.push(vec![name, attachment.into(), started, folder.unwrap_or_default()]);
        offered.push(session);
    }
    if offered.len() == 1 && !here.is_empty() {
        return Ok(offered.pop());
    }
    if offered.is_empty() || !question::at_terminal() {
        return which.choose(host).map(Some);
    }
    let items: Vec<_> = ui::table(rows).lines().map(String::from).collect();
    Ok(question::pick_one("Attach to", &items)?.map(|index| offered.swap_remove(index)))
}
