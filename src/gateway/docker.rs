//! Whether the session may have a Docker engine, and its requests for one.

use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::{mpsc, watch};

use crate::control::DockerState;
use crate::protocol::Stream;

/// How long the screen says that a program wants it.
const ASKS_FOR: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct DockerRequests {
    state: watch::Sender<DockerState>,
    listener: Mutex<Option<mpsc::Sender<Stream>>>,
}

impl DockerRequests {
    pub fn state(&self) -> DockerState {
        *self.state.borrow()
    }

    pub fn watch(&self) -> watch::Receiver<DockerState> {
        self.state.subscribe()
    }

    /// An engine that was allowed stays so.
    pub fn decide(&self, is_allowed: bool) {
        let is_on = is_allowed || self.state() == DockerState::On;
        self.state.send_replace(if is_on { DockerState::On } else { DockerState::Refused });
    }

    /// For a program that wanted it and was refused.
    pub fn ask_user(&self) {
        if matches!(self.state(), DockerState::Off | DockerState::Wanted) {
            self.state.send_replace(DockerState::Asking);
            let state = self.state.clone();
            tokio::spawn(async move {
                tokio::time::sleep(ASKS_FOR).await;
                state.send_modify(|now| {
                    if *now == DockerState::Asking {
                        *now = DockerState::Wanted;
                    }
                });
            });
        }
    }

    /// An earlier listener gets no more. With none, a request is closed unanswered.
    pub fn listen(&self) -> mpsc::Receiver<Stream> {
        let (sender, requests) = mpsc::channel(1);
        *self.listener.lock().unwrap() = Some(sender);
        requests
    }

    pub(super) async fn hand_on(&self, stream: Stream) -> Option<()> {
        let listener = self.listener.lock().unwrap().clone()?;
        listener.send(stream).await.ok()
    }
}
