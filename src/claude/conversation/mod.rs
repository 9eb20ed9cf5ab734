//! A project's conversations, as the host sees them. A session writes these files.

mod cut;
mod tail;

use std::fs::File;
use std::path::{Path, PathBuf};

use uuid::Uuid;

pub use cut::Cut;
pub use tail::{TranscriptSign, TranscriptTail};

use crate::files::Untrusted;

/// The folder in which Claude keeps one project's transcripts.
#[derive(Clone, Debug)]
pub struct Transcripts {
    /// The profile's.
    pub claude_dir: PathBuf,
    pub history: String,
}

/// The conversation with which Claude starts again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NextConversation {
    Resume(Uuid),
    New(Uuid),
}

impl NextConversation {
    pub fn id(self) -> Uuid {
        let (Self::Resume(id) | Self::New(id)) = self;
        id
    }

    /// Claude's options for it.
    pub fn words(self) -> Vec<String> {
        let option = match self {
            Self::Resume(_) => "--resume",
            Self::New(_) => "--session-id",
        };
        vec![option.into(), self.id().to_string()]
    }
}

impl Transcripts {
    /// The conversation as it stands. Claude saves none before its first prompt.
    pub fn going_on(&self, id: Option<Uuid>) -> NextConversation {
        match id.filter(|id| self.open(*id).is_some()) {
            Some(id) => NextConversation::Resume(id),
            None => NextConversation::New(Uuid::new_v4()),
        }
    }

    fn folder(&self) -> Option<Untrusted> {
        Untrusted::open(&self.claude_dir).ok()?.below(&Path::new("projects").join(&self.history))
    }

    fn open(&self, id: Uuid) -> Option<File> {
        self.folder()?.file(format!("{id}.jsonl")).ok()?
    }
}
