//! Lets one model call through a broker, so that no tool's result can reach the provider.

use hyper::StatusCode;
use serde_json::Value;
use tokio::sync::watch;

/// Clones share one tally.
#[derive(Clone, Default)]
pub struct TurnLimit(watch::Sender<TurnTally>);

#[derive(Clone, Debug, Default)]
pub struct TurnTally {
    /// A call is under way or has been answered.
    taken: bool,
    /// The client tried another.
    pub refused: bool,
    pub failures: u32,
    /// The status and message, if the latest call failed.
    pub failure: Option<(u16, String)>,
}

impl TurnLimit {
    pub fn tally(&self) -> TurnTally {
        self.0.borrow().clone()
    }

    pub async fn wait_for(&self, condition: impl FnMut(&TurnTally) -> bool) {
        // This cannot fail, since `self` holds the sender.
        self.0.subscribe().wait_for(condition).await.ok();
    }

    pub fn admit(&self) -> bool {
        let mut admitted = false;
        self.0.send_modify(|tally| {
            admitted = !std::mem::replace(&mut tally.taken, true);
            tally.refused |= !admitted;
            tally.failure = None;
        });
        admitted
    }

    /// A call that failed may be made again.
    pub fn failed(&self, status: StatusCode, body: &[u8]) {
        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        let message = body["error"]["message"].as_str().unwrap_or_default();
        self.0.send_modify(|tally| {
            tally.taken = false;
            tally.failures += 1;
            tally.failure = Some((status.as_u16(), message.to_owned()));
        });
    }
}
