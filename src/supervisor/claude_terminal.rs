//! What the host adds where Claude has the terminal: dragged files on the way in, and the command
//! that resumes the conversation on the way out.

use std::path::Path;
use std::sync::{Arc, Mutex};

use super::dropped::{self, Pastes, TypedInput};
use super::outside;
use super::requests::SessionControl;
use crate::claude::last_words::LastWords;
use crate::error::Result;
use crate::files;
use crate::observer::Observer;
use crate::session::notices::NoticeRelay;
use crate::tty::decoder::{InputPiece, as_paste};

pub struct ClaudeTerminal {
    session: Arc<SessionControl>,
    observer: Arc<NoticeRelay>,
    pastes: Mutex<Pastes>,
    last_words: Mutex<LastWords>,
}

impl ClaudeTerminal {
    pub fn new(session: Arc<SessionControl>, observer: Arc<NoticeRelay>) -> Self {
        Self { session, observer, pastes: Mutex::default(), last_words: Mutex::default() }
    }

    /// What Claude gets for the user's input. A dragged image is inside by then.
    pub async fn typed(&self, pieces: Vec<InputPiece>) -> Vec<u8> {
        let inputs = self.pastes.lock().unwrap().read(pieces);
        let mut passed = Vec::new();
        for input in inputs {
            match input {
                TypedInput::Keys(keys) => passed.extend(keys),
                TypedInput::Paths(paths, pasted) => {
                    let (mut inside, mut moved) = (Vec::new(), false);
                    for path in paths {
                        let place = self.bring(&path).await;
                        moved |= place.is_some();
                        inside.push(place.unwrap_or_else(|| path.display().to_string()));
                    }
                    passed.extend(if moved {
                        as_paste(&shell_words::join(inside))
                    } else {
                        pasted
                    });
                }
            }
        }
        passed
    }

    /// The file's path inside, where that is another. One that is no image is only offered.
    async fn bring(&self, path: &Path) -> Option<String> {
        let SessionControl { plan, setup, .. } = &*self.session;
        // A path that the host lacks may be one of the container's, or the start of a sentence.
        let named = path.to_owned();
        files::off_thread(move || Ok(named.metadata()?)).await.ok()?;
        if let Some(inner) = plan.workspace.as_ref().and_then(|root| path.strip_prefix(root).ok()) {
            let inside = plan.workdir.join(inner);
            return (inside != path).then(|| inside.display().to_string());
        }
        if !setup.settings.host.clipboard {
            return None;
        }
        self.copy_or_offer(path).await.unwrap_or_else(|error| {
            self.observer.notice(&format!("{} was not pasted: {error}", path.display()));
            None
        })
    }

    async fn copy_or_offer(&self, path: &Path) -> Result<Option<String>> {
        let (session, named) = (self.session.clone(), path.to_owned());
        if dropped::is_named_as_image(path) {
            let read = move || outside::read_image(&session.setup.host, &named);
            return self.session.put_pasted(path, &files::off_thread(read).await?).await.map(Some);
        }
        let look = move || outside::subject_of(&session.setup, &session.plan, &named);
        if let Some(subject) = files::off_thread(look).await? {
            self.session.gateway.offers().add(subject);
        }
        Ok(None)
    }

    pub fn shown(&self, output: &[u8]) {
        self.last_words.lock().unwrap().add(output);
    }

    /// The line to print after Claude's last.
    pub fn farewell(&self) -> Option<String> {
        let resume = self.last_words.lock().unwrap().resume()?;
        Some(format!("To resume it in the container: {}", self.session.plan.again_with(&resume)))
    }

    pub fn backgrounded(&self) -> bool {
        self.last_words.lock().unwrap().backgrounded()
    }
}
