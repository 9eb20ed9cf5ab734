//! Hands the calls of Claude's hooks to whoever follows the session's turns, and keeps their last words.

use std::sync::Mutex;

use tokio::io::AsyncReadExt;
use tokio::sync::{mpsc, oneshot};

use crate::protocol::Stream;
use crate::protocol::hook::{HookCall, HookEvent, MAX_CALL_BYTES, MAX_PROMPT_CHARS};
use crate::text;

/// The hook waits until the sender is dropped.
pub type WaitingHook = (HookCall, oneshot::Sender<()>);

/// Its text is safe to print.
#[derive(Clone, Default)]
pub struct HeardFromHooks {
    /// How often Claude has ended a turn.
    pub answers: u64,
    /// The last prompt, or the answer to it.
    pub message: Option<String>,
    /// That answer is an error of the API's.
    pub has_failed: bool,
    pub question: Option<String>,
}

impl HeardFromHooks {
    fn add(&mut self, call: &HookCall) {
        let line = |text: &String| text::one_line(text, MAX_PROMPT_CHARS);
        let said = call.said.as_ref().map(line);
        match &call.event {
            HookEvent::Prompt(prompt) => {
                // Claude wraps its own prompts, such as a background task's report, in a tag.
                let message = (!prompt.starts_with('<')).then(|| line(prompt));
                *self = Self { answers: self.answers, message, ..Self::default() };
            }
            HookEvent::Question => self.question = said,
            HookEvent::Ended if said.is_none() => {}
            HookEvent::Answered | HookEvent::Ended => {
                let (answers, has_failed) = (self.answers + 1, call.event == HookEvent::Ended);
                *self = Self { answers, message: said, has_failed, question: None };
            }
            HookEvent::Tool { .. } => {}
        }
    }
}

#[derive(Default)]
pub struct Hooks {
    listener: Mutex<Option<mpsc::Sender<WaitingHook>>>,
    heard: Mutex<HeardFromHooks>,
}

impl Hooks {
    /// An earlier listener gets no more calls. With none, a hook returns at once.
    pub fn listen(&self) -> mpsc::Receiver<WaitingHook> {
        let (sender, calls) = mpsc::channel(1);
        *self.listener.lock().unwrap() = Some(sender);
        calls
    }

    pub fn heard(&self) -> HeardFromHooks {
        self.heard.lock().unwrap().clone()
    }

    /// No hook reports that the user has answered.
    pub fn forget_question(&self) {
        self.heard.lock().unwrap().question = None;
    }

    pub fn forget_last_turn(&self) {
        let mut heard = self.heard.lock().unwrap();
        *heard = HeardFromHooks { answers: heard.answers, ..Default::default() };
    }

    pub(super) async fn serve(&self, mut stream: Stream) -> Option<()> {
        let listener = self.listener.lock().unwrap().clone()?;
        let mut bytes = Vec::new();
        (&mut stream).take(MAX_CALL_BYTES as u64).read_to_end(&mut bytes).await.ok()?;
        let call = serde_json::from_slice(&bytes).ok()?;
        self.heard.lock().unwrap().add(&call);
        let (done, recorded) = oneshot::channel();
        listener.send((call, done)).await.ok()?;
        recorded.await.ok()
    }
}
