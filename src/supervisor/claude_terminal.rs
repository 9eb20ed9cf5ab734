//! Looks at what the user types for Claude, and brings or offers the files that they drag in.

use std::path::Path;
use std::sync::{Arc, Mutex};

use super::dropped::{self, Pastes, TypedInput};
use super::outside;
use super::requests::SessionControl;
use crate::error::{Error, Result};
use crate::observer::Observer;
use crate::storage::clipboard;
use crate::tty::decoder::{InputPiece, as_paste};
use crate::{files, text};

pub struct ClaudeTerminal {
    session: Arc<SessionControl>,
    pastes: Mutex<Pastes>,
}

impl ClaudeTerminal {
    pub fn new(session: Arc<SessionControl>) -> Self {
        Self { session, pastes: Mutex::default() }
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
            let line = text::printable(&format!("{} was not pasted: {error}", path.display()));
            self.session.relay.notice(&line);
            self.session.put_on_banner(line);
            None
        })
    }

    async fn copy_or_offer(&self, path: &Path) -> Result<Option<String>> {
        let (session, named) = (self.session.clone(), path.to_owned());
        // The user may paste what a session has copied, in the belief that it is something else.
        if dropped::is_named_as_image(path) && !clipboard::may_have_named(&session.setup.home, path)
        {
            let read = move || outside::read_image(&session.setup.host, &named);
            return self.session.put_pasted(path, &files::off_thread(read).await?).await.map(Some);
        }
        let look = move || outside::subject_of(&session.setup, &session.plan, &named);
        let offers = self.session.gateway.offers();
        match files::off_thread(look).await? {
            Some(subject) if offers.are_shown() => drop(offers.add(subject)),
            Some(_) => return Err(Error::new("this session has no panel to ask you in")),
            None => {}
        }
        Ok(None)
    }
}
