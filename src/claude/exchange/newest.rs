//! When something was last said on each side. Each launch asks, so it reads little.
//!
//! `--continue` takes the conversation whose file changed last, but a file also changes when its
//! conversation is merely opened or closed. So the times of the turns decide what is newer.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use uuid::Uuid;

use super::folder::{conversations_in, file_name, is_namesake};
use super::outline::Line;
use crate::files::Untrusted;

/// How many of each side's conversations are looked into, and how much of the end of each.
const MAX_LOOKS: usize = 4;
const TAIL_BYTES: u64 = 512 << 10;

pub struct LastTurn {
    pub time: SystemTime,
    folder: Option<PathBuf>,
}

/// Whether something was said on the host, in `folder`, after the end of the conversation that
/// `--continue` would take inside. What cannot be read has no news.
pub fn is_newer(on_host: &Untrusted, inside: Option<&Untrusted>, folder: &Path) -> bool {
    let list = |side| conversations_in(side).unwrap_or_default().into_iter();
    let hosts: Vec<_> = list(on_host).take(MAX_LOOKS).collect();
    if hosts.is_empty() {
        return false;
    }
    let said_inside = |id| Some(last_turn(inside?, id)?.time);
    let last_inside =
        inside.and_then(|side| list(side).take(MAX_LOOKS).find_map(|(id, _)| said_inside(id)));
    hosts.into_iter().any(|(id, modified)| {
        if Some(modified) <= last_inside {
            return false;
        }
        let Some(turn) = last_turn(on_host, id) else { return false };
        let is_anothers = turn.folder.is_some_and(|other| is_namesake(&other, folder));
        !is_anothers && Some(turn.time) > last_inside && Some(turn.time) > said_inside(id)
    })
}

/// From the transcript's end alone. Where that does not tell, the file's time stands in.
pub fn last_turn(side: &Untrusted, id: Uuid) -> Option<LastTurn> {
    let mut file = side.file(file_name(id)).ok()??;
    let metadata = file.metadata().ok()?;
    let (start, mut tail) = (metadata.len().saturating_sub(TAIL_BYTES), Vec::new());
    file.seek(SeekFrom::Start(start)).ok()?;
    file.take(TAIL_BYTES).read_to_end(&mut tail).ok()?;
    let modified = metadata.modified().ok()?;
    let mut lines = tail.rsplit(|byte| *byte == b'\n').filter_map(Line::parse);
    match lines.find(Line::is_turn) {
        Some(turn) => Some(LastTurn {
            time: turn.time().unwrap_or(modified),
            folder: turn.fields["cwd"].as_str().map(PathBuf::from),
        }),
        // A long line, such as one with a picture, may hide the last turn.
        None if start > 0 => Some(LastTurn { time: modified, folder: None }),
        None => None,
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::json;

    use super::*;

    fn time(seconds: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
    }

    fn side(text: &str, changed: u64) -> (tempfile::TempDir, Untrusted) {
        let scratch = tempfile::tempdir().unwrap();
        let (folder, name) = (Untrusted::open(scratch.path()).unwrap(), file_name(Uuid::nil()));
        folder.write(&name, text.as_bytes(), 0o600).unwrap();
        folder.open_to_append(&name).unwrap().set_modified(time(changed)).unwrap();
        (scratch, folder)
    }

    #[test]
    fn only_a_later_turn_in_this_folder_counts() {
        let line = |kind: &str, cwd: &str, seconds| {
            let said = jiff::Timestamp::try_from(time(seconds)).unwrap();
            format!("{}\n", json!({ "type": kind, "cwd": cwd, "timestamp": said }))
        };
        // It was opened once more after its last turn.
        let (_kept, inside) = side(&line("user", "/a/b", 50), 70);
        for (text, changed, wanted) in [
            (line("user", "/a/b", 60), 60, true),
            (line("user", "/a/b/below", 60), 60, true),
            ("x".repeat(TAIL_BYTES as usize + 1), 60, true),
            (line("user", "/a/b", 50), 50, false),
            (line("user", "/a/b", 40) + &line("system", "/a/b", 60), 60, false),
            (line("user", "/a-b", 60), 60, false),
            (String::new(), 60, false),
        ] {
            let (_kept, on_host) = side(&text, changed);
            assert_eq!(is_newer(&on_host, Some(&inside), "/a/b".as_ref()), wanted, "{text:.99}");
        }
        let (_kept, on_host) = side(&line("user", "/a/b", 1), 1);
        assert!(is_newer(&on_host, None, "/a/b".as_ref()));
    }
}
