//! Makes a shorter copy of a conversation. On a terminal, Claude can only resume one at its end.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use uuid::Uuid;

use super::{NextConversation, Transcripts};
use crate::error::{Context, Error, Result};
use crate::json;

/// Claude itself reads a transcript into memory whole.
const MAX_BYTES: u64 = 2 << 30;
const MAX_LINE_BYTES: u64 = 256 << 20;
/// These can name what comes after the cut: a later message, or a prompt that is waiting.
const LEFT_OUT: [&str; 2] = ["last-prompt", "queue-operation"];

/// Where a conversation is to end. Each has the id of a prompt.
#[derive(Clone, Copy, Debug)]
pub enum Cut {
    Before(Uuid),
    AfterAnswerTo(Uuid),
}

#[derive(Debug, PartialEq)]
enum CutPlace {
    Start,
    /// After this many bytes.
    At(u64),
    End,
}

impl Transcripts {
    pub fn can_cut(&self, conversation: Uuid, cut: Cut) -> bool {
        self.find(conversation, cut).is_some()
    }

    /// The conversation itself stays as it is. `None` if it does not hold that prompt.
    pub fn cut(&self, conversation: Uuid, cut: Cut) -> Result<Option<NextConversation>> {
        let id = Uuid::new_v4();
        let length = match self.find(conversation, cut) {
            None => return Ok(None),
            Some(CutPlace::Start) => return Ok(Some(NextConversation::New(id))),
            Some(CutPlace::End) => return Ok(Some(NextConversation::Resume(conversation))),
            Some(CutPlace::At(length)) => length,
        };
        let gone = || Error::new("the conversation was removed meanwhile");
        let (folder, source) = self.folder().zip(self.open(conversation)).ok_or_else(gone)?;
        let name = format!("{id}.jsonl");
        copy(source.take(length), folder.open_to_append(&name)?, conversation, id)
            .inspect_err(|_| drop(folder.dir().remove_file(&name)))
            .context("cannot copy the conversation")?;
        Ok(Some(NextConversation::Resume(id)))
    }

    fn find(&self, conversation: Uuid, cut: Cut) -> Option<CutPlace> {
        find(self.open(conversation)?.take(MAX_BYTES), cut).ok()?
    }
}

/// `visit` gets each line with its type and its prompt's id.
fn each_line(
    transcript: impl Read,
    mut visit: impl FnMut(&[u8], &str, Option<Uuid>) -> io::Result<()>,
) -> io::Result<()> {
    let (mut reader, mut line) = (BufReader::new(transcript), Vec::new());
    while (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
        if line.len() as u64 == MAX_LINE_BYTES {
            return Err(io::Error::other("a line is too long"));
        }
        let parts = json::parse_parts(&line, &[&["type"], &["promptId"]]).unwrap_or_default();
        let prompt = parts["promptId"].as_str().and_then(|id| id.parse().ok());
        visit(&line, parts["type"].as_str().unwrap_or_default(), prompt)?;
        line.clear();
    }
    Ok(())
}

fn find(transcript: impl Read, cut: Cut) -> io::Result<Option<CutPlace>> {
    let (mut read, mut after_last_message, mut place) = (0, 0, None);
    each_line(transcript, |line, kind, prompt| {
        let here = match after_last_message {
            0 => CutPlace::Start,
            length => CutPlace::At(length),
        };
        match (cut, prompt) {
            (Cut::Before(wanted), Some(id)) if id == wanted && place.is_none() => {
                place = Some(here)
            }
            (Cut::AfterAnswerTo(wanted), Some(id)) if id == wanted => place = Some(CutPlace::End),
            (Cut::AfterAnswerTo(_), Some(_)) if place == Some(CutPlace::End) => place = Some(here),
            _ => {}
        }
        read += line.len() as u64;
        // A later compaction starts with a `system` line, which would empty the conversation.
        if matches!(kind, "user" | "assistant" | "attachment") {
            after_last_message = read;
        }
        Ok(())
    })?;
    Ok(place)
}

fn copy(source: impl Read, target: impl Write, old: Uuid, new: Uuid) -> io::Result<()> {
    let [old, new] = [old, new].map(|id| format!("\"sessionId\":\"{id}\""));
    let mut target = BufWriter::new(target);
    each_line(source, |line, kind, _| {
        if LEFT_OUT.contains(&kind) {
            return Ok(());
        }
        // The line's own field is its last. No other byte changes, since the API checks that
        // earlier turns come back as they were.
        match memchr::memmem::rfind(line, old.as_bytes()) {
            Some(at) => {
                target.write_all(&[&line[..at], new.as_bytes(), &line[at + old.len()..]].concat())
            }
            None => target.write_all(line),
        }
    })?;
    target.flush()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(number: u128) -> Uuid {
        Uuid::from_u128(number)
    }

    /// Each word is a line's type, and then its prompt's number if it has one.
    fn transcript(words: &str, conversation: u128) -> String {
        let line = |word: &str| {
            let (kind, prompt) = word.split_once(':').unwrap_or((word, ""));
            let prompt = prompt.parse().ok().map(id);
            let line = serde_json::json!({"type": kind, "promptId": prompt, "sessionId": id(conversation)});
            format!("{line}\n")
        };
        words.split_whitespace().map(line).collect()
    }

    #[test]
    fn a_copy_ends_with_the_last_message_of_its_turn() {
        let whole = transcript(
            "mode user:1 assistant last-prompt user:1 assistant attachment system queue-operation \
             user:2 assistant system user:9 user:3 assistant system",
            7,
        );
        let place = |cut| find(whole.as_bytes(), cut).unwrap();
        let first = "mode user:1 assistant user:1 assistant attachment";
        for (cut, wanted) in [
            (Cut::AfterAnswerTo(id(1)), first.to_owned()),
            (Cut::Before(id(2)), first.to_owned()),
            (Cut::AfterAnswerTo(id(2)), format!("{first} system user:2 assistant")),
        ] {
            let (Some(CutPlace::At(length)), mut made) = (place(cut), Vec::new()) else { panic!() };
            copy(whole.as_bytes().take(length), &mut made, id(7), id(8)).unwrap();
            assert_eq!(String::from_utf8(made).unwrap(), transcript(&wanted, 8));
        }
        assert_eq!(place(Cut::Before(id(1))), Some(CutPlace::Start));
        assert_eq!(place(Cut::AfterAnswerTo(id(3))), Some(CutPlace::End));
        assert_eq!(place(Cut::AfterAnswerTo(id(4))), None);
    }
}
