//! What headless work tells its caller as it goes.

use bytes::Bytes;
use serde_json::Value;
use tokio::sync::mpsc;

/// None of its text is safe for a terminal yet.
#[derive(Debug)]
pub enum Update {
    /// One line of Claude's `stream-json`, without its ending.
    Line(Vec<u8>),
    /// Claude's own stderr, or the output of a check.
    Log(Bytes),
    Tool {
        name: String,
        input: Value,
        from_subagent: bool,
    },
    /// A step of `cowork` has begun.
    Phase(String),
    Notice(String),
}

/// A slow listener slows the work down. The default has no listener.
#[derive(Clone, Default)]
pub struct Updates(Option<mpsc::Sender<Update>>);

impl Updates {
    pub fn channel() -> (Self, mpsc::Receiver<Update>) {
        let (sender, receiver) = mpsc::channel(16);
        (Self(Some(sender)), receiver)
    }

    pub(super) async fn notice(&self, line: impl Into<String>) {
        self.send(Update::Notice(line.into())).await;
    }

    pub(super) async fn send(&self, update: Update) {
        if let Some(sender) = &self.0 {
            // The turn goes on if nobody listens any more.
            sender.send(update).await.ok();
        }
    }
}
