//! `clause stop`. It succeeds only once the container has ended and its folder is free.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tokio::time::timeout;

use super::Which;
use crate::cli::ui::{self, Reporter};
use crate::control::ClientRequest;
use crate::engine::docker_name;
use crate::error::{Error, OrLog, Result};
use crate::home::Home;
use crate::host::Host;
use crate::protocol::docker::STOP_LIMIT;
use crate::protocol::{Stream, packet};
use crate::storage::registry::{Registry, SessionRecord};
use crate::storage::{checkpoints, receipts};

const ANSWER_PATIENCE: Duration = Duration::from_secs(2);
const STOP_PATIENCE: Duration = Duration::from_secs(5);
const RECEIPT_PATIENCE: Duration = Duration::from_secs(60);

pub async fn stop(which: Which, host: &Host) -> Result<()> {
    let session = which.choose(host)?;
    // A name whose session has ended may be the start of another's.
    if let Some(name) = &which.session
        && name != session.called()
        && !session.has_long_name(name)
    {
        return Err(Error::new(format!("no session runs as {name:?}"))
            .hint(format!("`clause stop` takes a whole name, such as {}", session.called())));
    }
    stop_session(&session, host).await?;
    // If its folder has been moved, the receipt went with it.
    receipts::show_unseen_above(
        &Home::locate(host),
        &which.target.folder(host)?,
        &*Reporter::new(),
    );
    Ok(())
}

/// It says so, and shows the receipt.
pub async fn stop_session(session: &SessionRecord, host: &Host) -> Result<()> {
    end_session(session, host).await?;
    ui::note(format_args!("Stopped {}.", session.called()));
    if let Some(root) = &session.workspace {
        checkpoints::show_receipts(host, &Home::locate(host), root, &*Reporter::new())?;
    }
    Ok(())
}

pub async fn end_session(session: &SessionRecord, host: &Host) -> Result<()> {
    let (engine, registry) = (session.engine(host).await?, Registry::new(&Home::locate(host)));
    let mut asked = ask(&registry, session).await;
    if asked.is_none() {
        resume(session);
        asked = ask(&registry, session).await;
    }
    if asked.is_none() {
        engine.terminate(&session.name).await?;
    }
    let has_ended = |limit| registry.wait_for_end(|running| running.name == session.name, limit);
    let has_docker = engine.is_running(&docker_name(&session.name)).await;
    if !has_ended(if has_docker { STOP_PATIENCE + STOP_LIMIT } else { STOP_PATIENCE }).await {
        for name in session.containers() {
            // This fails if the engine has begun to remove it by itself.
            if let Err(error) = engine.remove(&name).await
                && engine.is_running(&name).await
            {
                return Err(error);
            }
        }
        if !has_ended(STOP_PATIENCE).await {
            return Err(still_held(session));
        }
    }
    if let Some(stream) = asked {
        timeout(RECEIPT_PATIENCE, stream.closed()).await.map_err(|_| still_held(session))?;
    }
    Ok(())
}

/// `None` if its launcher does not answer.
async fn ask(registry: &Registry, session: &SessionRecord) -> Option<Stream> {
    let ask = async {
        let mut stream = registry.connect(session).await.ok()?.open();
        packet::send(&mut stream, &ClientRequest::Stop).await.ok()?;
        Some(stream)
    };
    timeout(ANSWER_PATIENCE, ask).await.ok()?
}

/// A launcher that is stopped, as by Ctrl-Z, must run to make the receipt and free the folder.
fn resume(session: &SessionRecord) {
    if let Some(pid) = Pid::from_raw(session.launcher as i32) {
        kill_process(pid, Signal::CONT).or_log("resume the launcher");
    }
}

fn still_held(SessionRecord { name, launcher, .. }: &SessionRecord) -> Error {
    Error::new(format!(
        "{name} has no container now, but process {launcher} still holds its folder"
    ))
    .hint(format!(
        "wait for it, or run `kill -KILL {launcher}`; `clause ps` then shows the receipt"
    ))
}
