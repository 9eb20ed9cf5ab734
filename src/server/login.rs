//! Keeps the profile's login fresh for sessions that get only its access token.
//!
//! A login can be refreshed only in the folder where it is stored, which also holds the user's
//! conversations. So Claude does that in a session of its own, which no request can steer.

use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use tokio::sync::Mutex;

use super::ServerLog;
use crate::claude::credential::login_expiry;
use crate::claude_names;
use crate::error::{Error, Result};
use crate::home::Setup;
use crate::observer::Observer;
use crate::plan::{Maintenance, Purpose, Request};
use crate::prepare::Prepared;
use crate::protocol::process::Command;
use crate::session::Session;

/// Claude refreshes a login only in its last five minutes.
const MARGIN: SignedDuration = SignedDuration::from_mins(4);
/// Claude waits for the refresh before it answers this, which `claude auth status` does not. It
/// calls no model, and runs no hook or MCP server of the profile's.
const REFRESH: [&str; 5] =
    ["-p", "--setting-sources=", "--strict-mcp-config", "--no-session-persistence", "/cost"];
const PATIENCE: Duration = Duration::from_secs(60);

pub struct LoginKeeper {
    setup: Setup,
    /// The lock lets one refresh run at a time.
    request: Mutex<Request>,
    log: Arc<ServerLog>,
}

pub fn is_due(expiry: Timestamp) -> bool {
    expiry.duration_since(Timestamp::now()) < MARGIN
}

impl LoginKeeper {
    /// Claude runs where it does for `served`.
    pub fn new(setup: Setup, served: &Request, log: Arc<ServerLog>) -> Self {
        let request = Request {
            isolation: served.isolation,
            image: served.image.clone(),
            ..Request::new("server", Purpose::Maintenance(Maintenance::Login))
        };
        Self { setup, request: Mutex::new(request), log }
    }

    /// Returns when the access token expires. If it has, the session that needs it says so.
    pub async fn refresh_if_due(&self, observer: Arc<dyn Observer>) -> Option<Timestamp> {
        let request = self.request.lock().await;
        let expiry = login_expiry(&self.setup.profile)?;
        if !is_due(expiry) {
            return Some(expiry);
        }
        if let Err(error) = self.refresh(request.clone(), observer).await {
            self.log.warn("cannot refresh the login", json!({ "error": error.message }));
        }
        login_expiry(&self.setup.profile)
    }

    async fn refresh(&self, request: Request, observer: Arc<dyn Observer>) -> Result<()> {
        let prepared = Prepared::gather(&self.setup, request).await?;
        let session = Session::start(prepared, observer).await?;
        let command = Command::new([claude_names::PROGRAM].into_iter().chain(REFRESH));
        let run = async { session.spawn(command).await?.capture(b"").await };
        let ran = tokio::time::timeout(PATIENCE, run).await;
        session.close_and_remove().await?;
        ran.map_err(|_| Error::new("Claude took over a minute"))?.map(drop)
    }
}
