//! What the host adds where Claude has the terminal: dragged images on the way in, and the command
//! that resumes the conversation on the way out.

use std::path::Path;
use std::sync::{Arc, Mutex};

use super::dropped::{self, Pastes, TypedInput};
use super::guest::Guest;
use super::steering::SessionControl;
use super::viewer::NoticeRelay;
use super::{Command, Plan};
use crate::claude::{self, last_words::LastWords};
use crate::error::Result;
use crate::observer::Observer;
use crate::{files, text};

pub struct ClaudeTerminal {
    session: Arc<SessionControl>,
    guest: Guest,
    observer: Arc<NoticeRelay>,
    pastes: Mutex<Pastes>,
    last_words: Mutex<LastWords>,
}

impl ClaudeTerminal {
    /// `None` unless the command is Claude, on a terminal.
    pub fn new(
        command: &Command,
        session: &Arc<SessionControl>,
        guest: &Guest,
        observer: &Arc<NoticeRelay>,
    ) -> Option<Self> {
        (command.terminal.is_some() && command.argv[0] == claude::PROGRAM).then(|| Self {
            session: session.clone(),
            guest: guest.clone(),
            observer: observer.clone(),
            pastes: Mutex::default(),
            last_words: Mutex::default(),
        })
    }

    /// What Claude gets for the user's input. A dragged image is inside by then.
    pub async fn typed(&self, bytes: &[u8]) -> Vec<u8> {
        let inputs = self.pastes.lock().unwrap().read(bytes);
        let mut passed = Vec::new();
        for input in inputs {
            match input {
                TypedInput::Keys(keys) => passed.extend(keys),
                TypedInput::Images(paths, pasted) => {
                    let (mut inside, mut moved) = (Vec::new(), false);
                    for path in paths {
                        let place = self.bring(&path).await;
                        moved |= place.is_some();
                        inside.push(place.unwrap_or_else(|| path.display().to_string()));
                    }
                    passed.extend(if moved { dropped::paste(&inside) } else { pasted });
                }
            }
        }
        passed
    }

    /// The image's path inside, where that is another.
    async fn bring(&self, path: &Path) -> Option<String> {
        let SessionControl { plan, setup, .. } = &*self.session;
        if let Some(inner) = plan.workspace.as_ref().and_then(|root| path.strip_prefix(root).ok()) {
            let inside = plan.workdir.join(inner);
            return (inside != path).then(|| inside.display().to_string());
        }
        let (host, named) = (setup.host.clone(), path.to_owned());
        let copy = async || -> Result<Option<String>> {
            // A path that the host lacks may be one of the container's.
            let read =
                move || named.exists().then(|| dropped::read_image(&host, &named)).transpose();
            let Some(image) = files::off_thread(read).await? else { return Ok(None) };
            let folder = &blake3::hash(&image).to_hex()[..8];
            let inside = format!("/tmp/clause-pasted/{folder}/{}", dropped::plain_name(path));
            self.guest.write_file(inside.as_ref(), &image).await.map(|()| Some(inside))
        };
        if !setup.settings.host.clipboard {
            return None;
        }
        copy().await.unwrap_or_else(|error| {
            self.observer.notice(&format!("{} was not pasted: {error}", path.display()));
            None
        })
    }

    pub fn shown(&self, output: &[u8]) {
        self.last_words.lock().unwrap().add(output);
    }

    /// The line to print after Claude's last.
    pub fn farewell(&self) -> Option<String> {
        let resume = self.last_words.lock().unwrap().resume()?;
        Some(format!("To resume it in the container: {}", again_with(&self.session.plan, &resume)))
    }

    pub fn backgrounded(&self) -> bool {
        self.last_words.lock().unwrap().backgrounded()
    }
}

/// The command that launches the same way again, with these words too.
pub fn again_with(plan: &Plan, words: &[String]) -> String {
    text::printable(&format!("clause {}", shell_words::join(plan.again.iter().chain(words))))
}
