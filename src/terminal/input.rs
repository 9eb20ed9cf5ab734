//! Sends what is typed to the command, to the panel, or to the panel's shell.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use tokio::io::AsyncWriteExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::task::AbortOnDropHandle;

use super::{InputKind, read_stdin};
use crate::protocol::Stream;
use crate::tty::decoder::{self, Decoder, InputPiece, Key, joined};
use crate::tty::filter::StringFilter;

/// Typed bytes that may wait for a command that does not read. The keyboard is read meanwhile, so
/// that the panel's key gets past a long paste.
const MAX_WAITING: usize = 64 << 20;
/// About what a piece takes in the queue, besides its bytes.
const PIECE_OVERHEAD: usize = 64;

/// Bytes for the command, and their share of [`MAX_WAITING`].
type QueuedInput = (Vec<u8>, OwnedSemaphorePermit);

#[derive(Clone)]
pub enum KeyRoute {
    Command,
    /// To [`Keyboard::next`].
    Client,
    Shell(Stream),
}

#[derive(Clone, PartialEq)]
pub enum KeyboardEvent {
    /// The route is now [`KeyRoute::Client`].
    OpenPanel,
    /// The panel's key came again and was passed on. The route is now [`KeyRoute::Command`].
    ClosePanel,
    Key(Key),
    /// A paste, or letters that came together. It may fill a field, but answers no question.
    Text(String),
}

pub struct Keyboard {
    shared: Arc<KeyboardState>,
    typed: mpsc::UnboundedReceiver<KeyboardEvent>,
    _feeding: AbortOnDropHandle<()>,
}

struct KeyboardState {
    route: Mutex<KeyRoute>,
    panel_key: Mutex<Option<Key>>,
    stop_key_pressed: AtomicBool,
}

struct Feeder {
    shared: Arc<KeyboardState>,
    waiting: mpsc::UnboundedSender<QueuedInput>,
    room: Arc<Semaphore>,
    typed: mpsc::UnboundedSender<KeyboardEvent>,
    /// The panel's key as it came, which is how the command expects it.
    opened_with: Vec<u8>,
}

impl Keyboard {
    pub fn start(command: Stream, kind: InputKind, panel_key: Option<char>) -> Self {
        let route = Mutex::new(KeyRoute::Command);
        let panel_key = Mutex::new(panel_key.map(Key::Control));
        let shared =
            Arc::new(KeyboardState { route, panel_key, stop_key_pressed: AtomicBool::new(false) });
        let (sender, typed) = mpsc::unbounded_channel();
        let (waiting, queue) = mpsc::unbounded_channel();
        let feeder = Feeder {
            shared: shared.clone(),
            waiting,
            room: Arc::new(Semaphore::new(MAX_WAITING)),
            typed: sender,
            opened_with: Vec::new(),
        };
        let feeding = tokio::spawn(async move {
            match kind {
                InputKind::Terminal => {
                    tokio::join!(feeder.run(), pass_typed(queue, command.clone()));
                }
                InputKind::Pipe => pass_piped(command.clone()).await,
                InputKind::Nothing => {}
            }
            command.end();
        });
        Self { shared, typed, _feeding: AbortOnDropHandle::new(feeding) }
    }

    /// `None` at the end of input.
    pub async fn next(&mut self) -> Option<KeyboardEvent> {
        self.typed.recv().await
    }

    pub fn route(&self, route: KeyRoute) {
        *self.shared.route.lock().unwrap() = route;
    }

    pub fn set_panel_key(&self, key: Option<char>) {
        *self.shared.panel_key.lock().unwrap() = key.map(Key::Control);
    }

    /// Whether Ctrl-Z was pressed since this was last asked.
    pub fn take_stop_key(&self) -> bool {
        self.shared.stop_key_pressed.swap(false, Ordering::Relaxed)
    }
}

async fn pass_piped(mut command: Stream) {
    // Output that goes through a pipe, as to `tee`, can reach the terminal with its requests.
    let mut answers = std::io::stdin().is_terminal().then(StringFilter::dropping_all);
    let mut stdin = read_stdin();
    while let Some(mut bytes) = stdin.recv().await {
        if let Some(answers) = &mut answers {
            bytes = answers.pass(&bytes).into();
        }
        if command.write_all(&bytes).await.is_err() {
            return;
        }
    }
}

async fn pass_typed(mut queue: mpsc::UnboundedReceiver<QueuedInput>, mut command: Stream) {
    while let Some((bytes, _room)) = queue.recv().await {
        // If the command has ended, the panel and a last question still need their keys.
        command.write_all(&bytes).await.ok();
    }
}

/// A send here fails only once its reader has ended, and then nobody wants the keys.
impl Feeder {
    /// Until the end of input.
    async fn run(mut self) {
        let (mut stdin, mut decoder) = (read_stdin(), Decoder::default());
        loop {
            let read = match decoder.patience() {
                Some(limit) => tokio::time::timeout(limit, stdin.recv()).await,
                None => Ok(stdin.recv().await),
            };
            let mut pieces = match read {
                Ok(Some(bytes)) => decoder.decode(&bytes),
                Ok(None) => return,
                Err(_) => decoder.time_out(),
            };
            if let Some(key) = *self.shared.panel_key.lock().unwrap() {
                decoder::disarm_unless_alone(&mut pieces, key);
            }
            let mut rest = &pieces[..];
            while !rest.is_empty() {
                rest = &rest[self.deliver(rest).await..];
            }
        }
    }

    /// Up to a change of route. Gives how many pieces that was.
    async fn deliver(&mut self, pieces: &[InputPiece]) -> usize {
        let route = self.shared.route.lock().unwrap().clone();
        let panel_key = *self.shared.panel_key.lock().unwrap();
        let is_panel_key = |piece: &InputPiece| piece.key.is_some() && piece.key == panel_key;
        let count = pieces.iter().position(is_panel_key).unwrap_or(pieces.len());
        match route {
            KeyRoute::Shell(mut shell) => {
                // A shell that has ended needs no keys.
                shell.write_all(&joined(pieces)).await.ok();
                return pieces.len();
            }
            KeyRoute::Command if count == 0 => {
                self.opened_with = pieces[0].bytes.clone();
                self.switch(KeyRoute::Client, KeyboardEvent::OpenPanel);
            }
            KeyRoute::Client if count == 0 => {
                let key = std::mem::take(&mut self.opened_with);
                self.pass(key).await;
                self.switch(KeyRoute::Command, KeyboardEvent::ClosePanel);
            }
            KeyRoute::Command => {
                if pieces[..count].iter().any(|piece| piece.key == Some(Key::Control('z'))) {
                    self.shared.stop_key_pressed.store(true, Ordering::Relaxed);
                }
                self.pass(joined(&pieces[..count])).await;
            }
            KeyRoute::Client => {
                let keys = decoder::pressed(&pieces[..count]);
                if keys.is_empty() {
                    self.typed.send(KeyboardEvent::Text(decoder::text_of(&pieces[..count]))).ok();
                }
                for key in keys {
                    self.typed.send(KeyboardEvent::Key(key)).ok();
                }
            }
        }
        count.max(1)
    }

    fn switch(&self, route: KeyRoute, news: KeyboardEvent) {
        *self.shared.route.lock().unwrap() = route;
        self.typed.send(news).ok();
    }

    async fn pass(&mut self, bytes: Vec<u8>) {
        let size = (bytes.len() + PIECE_OVERHEAD).min(MAX_WAITING);
        if let Ok(room) = self.room.clone().acquire_many_owned(size as u32).await {
            self.waiting.send((bytes, room)).ok();
        }
    }
}
