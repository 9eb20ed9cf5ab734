//! Hands the calls of Claude's hooks to whoever follows the session's turns.

use std::sync::Mutex;

use tokio::io::AsyncReadExt;
use tokio::sync::{mpsc, oneshot};

use crate::protocol::Stream;
use crate::protocol::hook::{HookCall, MAX_CALL_BYTES};

/// The hook waits until the sender is dropped.
pub type WaitingHook = (HookCall, oneshot::Sender<()>);

#[derive(Default)]
pub(super) struct Hooks(Mutex<Option<mpsc::Sender<WaitingHook>>>);

impl Hooks {
    pub fn listen(&self) -> mpsc::Receiver<WaitingHook> {
        let (sender, calls) = mpsc::channel(1);
        *self.0.lock().unwrap() = Some(sender);
        calls
    }

    pub async fn serve(&self, mut stream: Stream) -> Option<()> {
        let listener = self.0.lock().unwrap().clone()?;
        let mut bytes = Vec::new();
        (&mut stream).take(MAX_CALL_BYTES as u64).read_to_end(&mut bytes).await.ok()?;
        let (done, recorded) = oneshot::channel();
        listener.send((serde_json::from_slice(&bytes).ok()?, done)).await.ok()?;
        recorded.await.ok()
    }
}
