//! Plans what each conversation brings to the other side, and writes that.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::time::SystemTime;

use serde_json::json;
use uuid::Uuid;

use super::dating::{self, LastThere, Retention};
use super::folder::{self, FileStamp, file_name};
use super::newest;
use super::outline::{Line, Outline, Seal, each_line};
use super::placing::{self, Arrival, Family, Relative, family_of};
use crate::error::{Error, Result};
use crate::files::Untrusted;

/// Each of a family is compared with each other one.
const MAX_FAMILY: usize = 64;
/// The ids of a family's messages are in memory together.
const MAX_FAMILY_MESSAGES: usize = 4_000_000;
/// Of each side's transcripts together.
const MAX_TOTAL_BYTES: u64 = 16 << 30;
/// The line that tells Claude from which message to go on.
const BOOKMARK: &str = "last-prompt";

/// What one conversation brings.
pub struct ConversationTransfer {
    pub source: Uuid,
    pub target: Uuid,
    pub arrival: Arrival,
    /// Safe to print, and perhaps empty.
    pub title: String,
    pub last_said: SystemTime,
    /// The time for its file, by which `--continue` chooses.
    modified: SystemTime,
    seal: Seal,
    /// The source's last message that the target has too.
    last_shared: Option<Uuid>,
    found: Option<FileStamp>,
}

#[derive(Default)]
pub struct Transfers {
    /// The newest comes first.
    pub planned: Vec<ConversationTransfer>,
    pub refused: Vec<(Uuid, Error)>,
}

/// The ids of one family.
#[derive(Default)]
struct Members {
    sources: Vec<Uuid>,
    /// The receiving side's, and whether each is open.
    own: Vec<(Uuid, bool)>,
}

/// The receiving side's members of one family.
#[derive(Default)]
struct Relatives {
    members: BTreeMap<Uuid, Relative>,
    stamps: BTreeMap<Uuid, FileStamp>,
}

/// It only reads. `is_open` says whether a Claude has one of the receiving side's conversations
/// open, given its id and when it last changed.
pub fn plan_transfers(
    sources: impl IntoIterator<Item = Uuid>,
    open_source: impl Fn(Uuid) -> Result<File>,
    receiver: Option<&Untrusted>,
    retention: Retention,
    is_open: impl Fn(Uuid, SystemTime) -> bool,
) -> Result<Transfers> {
    let mut families: BTreeMap<Family, Members> = BTreeMap::new();
    for id in sources {
        families.entry(family_of(id)).or_default().sources.push(id);
    }
    let existing = receiver.map(folder::conversations_in).transpose()?.unwrap_or_default();
    for &(id, modified) in &existing {
        if let Some(members) = families.get_mut(&family_of(id)) {
            members.own.push((id, is_open(id, modified)));
        }
    }
    let mut transfers = Transfers::default();
    let (mut for_sources, mut for_relatives) = (Budget(MAX_TOTAL_BYTES), Budget(MAX_TOTAL_BYTES));
    for Members { sources, own } in families.into_values() {
        let relatives = match receiver {
            _ if sources.len().max(own.len()) > MAX_FAMILY => {
                Err(Error::new(format!("it has over {MAX_FAMILY} forks")))
            }
            Some(folder) => Relatives::read(folder, &own, &mut for_relatives),
            None => Ok(Relatives::default()),
        };
        let mut relatives = match relatives {
            Ok(relatives) => relatives,
            Err(error) => {
                transfers.refused.extend(sources.into_iter().map(|id| (id, error.clone())));
                continue;
            }
        };
        for id in sources {
            let planned = open_source(id).and_then(|file| {
                let length = file.metadata()?.len();
                for_sources.spend(length)?;
                relatives.plan(id, &file, length)
            });
            match planned {
                Ok(transfer) => transfers.planned.extend(transfer),
                Err(error) => transfers.refused.push((id, error)),
            }
        }
    }
    transfers.planned.sort_by_key(|transfer| std::cmp::Reverse(transfer.last_said));
    let last_there = receiver.zip(existing.first()).map(|(folder, &(id, modified))| LastThere {
        modified,
        said: newest::last_turn(folder, id).map(|turn| turn.time),
    });
    let said = Vec::from_iter(transfers.planned.iter().map(|transfer| transfer.last_said));
    let times = dating::file_times(&said, last_there, retention, SystemTime::now());
    for (transfer, time) in transfers.planned.iter_mut().zip(times) {
        transfer.modified = time;
    }
    Ok(transfers)
}

/// The bytes of one side's transcripts that may still be read.
struct Budget(u64);

impl Budget {
    fn spend(&mut self, bytes: u64) -> Result<()> {
        self.0 = self.0.checked_sub(bytes).ok_or_else(|| {
            Error::new(format!("it would make over {} GiB in all", MAX_TOTAL_BYTES >> 30))
        })?;
        Ok(())
    }
}

impl Relatives {
    /// A family that does not fit is refused unread, and leaves the budget to the others.
    fn read(folder: &Untrusted, own: &[(Uuid, bool)], budget: &mut Budget) -> Result<Self> {
        let (mut relatives, mut messages) = (Self::default(), 0);
        // The stamps come first, so that a write during the reading shows later.
        for &(id, _) in own {
            relatives.stamps.extend(FileStamp::of(folder, file_name(id)).map(|stamp| (id, stamp)));
        }
        budget.spend(relatives.stamps.values().map(|it| it.length).fold(0, u64::saturating_add))?;
        for &(id, is_open) in own {
            let Some(stamp) = relatives.stamps.get(&id) else { continue };
            // What cannot be read stays as it is, and the other side's comes in beside it.
            let file = folder.file(file_name(id)).ok().flatten();
            let mut outline = None;
            if messages < MAX_FAMILY_MESSAGES
                && let Some(file) = file
            {
                outline = Outline::read(file.take(stamp.length)).ok();
                messages += outline.as_ref().map_or(0, |outline| outline.order.len());
            }
            relatives.members.insert(id, Relative { outline, is_open, is_claimed: false });
        }
        Ok(relatives)
    }

    fn plan(
        &mut self,
        source: Uuid,
        file: &File,
        length: u64,
    ) -> Result<Option<ConversationTransfer>> {
        let outline = Outline::read(file.take(length))?;
        // A time in the future would make it the last conversation for ever.
        let last_said = outline.last_said.unwrap_or(file.metadata()?.modified()?);
        let last_said = last_said.clamp(SystemTime::UNIX_EPOCH, SystemTime::now());
        let Some((target, arrival)) = placing::place(source, &outline, &self.members) else {
            return Ok(None);
        };
        let nobody = Relative { outline: None, is_open: false, is_claimed: false };
        let relative = self.members.entry(target).or_insert(nobody);
        relative.is_claimed = true;
        let is_shared =
            |id: &&Uuid| relative.outline.as_ref().is_some_and(|it| it.ids.contains(id));
        Ok(Some(ConversationTransfer {
            source,
            target,
            arrival,
            last_said,
            modified: last_said,
            seal: outline.seal,
            last_shared: outline.order.iter().rfind(is_shared).copied(),
            title: outline.title,
            found: self.stamps.get(&target).copied(),
        }))
    }
}

impl ConversationTransfer {
    /// `convert` gives each line as the receiving side is to have it, or `None` to leave it out.
    ///
    /// Only the bytes from which this was planned count, so what the source has gained since stays
    /// behind. It gives false, and writes nothing, if those bytes or the target have changed.
    pub fn write(
        &self,
        source: File,
        folder: &Untrusted,
        convert: impl Fn(&Line) -> Option<Vec<u8>>,
    ) -> Result<bool> {
        let name = file_name(self.target);
        if FileStamp::of(folder, &name) != self.found {
            return Ok(false);
        }
        folder::replace(folder, &name, self.found, |draft| {
            let (mut known, mut modified) = (HashSet::new(), self.modified);
            let mut output = BufWriter::new(&*draft);
            if let Some(own) = folder.file(&name)? {
                // An earlier time would bring the removal of the receiving side's own turns nearer.
                modified = modified.max(own.metadata()?.modified()?);
                let mut copying = Copying { from: own, to: &mut output, last_byte: b'\n' };
                known = Outline::read(&mut copying)?.ids;
                if copying.last_byte != b'\n' {
                    output.write_all(b"\n")?;
                }
            }
            let seal = self.add_lines(source, &known, &mut output, convert)?;
            output.flush()?;
            draft.set_modified(modified)?;
            Ok(seal == self.seal)
        })
    }

    fn add_lines(
        &self,
        source: File,
        known: &HashSet<Uuid>,
        output: &mut impl Write,
        convert: impl Fn(&Line) -> Option<Vec<u8>>,
    ) -> Result<Seal> {
        let (mut is_past_shared, mut unmarked_end) = (self.last_shared.is_none(), None);
        let seal = each_line(source.take(self.seal.length), |line| {
            let id = line.id();
            let is_new = id.map_or(is_past_shared, |id| !known.contains(&id));
            is_past_shared |= id == self.last_shared;
            if is_new && let Some(converted) = convert(&line) {
                output.write_all(&converted)?;
                output.write_all(b"\n")?;
                if line.fields["type"] == BOOKMARK {
                    unmarked_end = None;
                } else if id.is_some() && line.fields["isSidechain"] != true {
                    unmarked_end = id;
                }
            }
            Ok(())
        })?;
        // The target's own bookmark may be on a branch, such as an `/exit` after the shared turns.
        if self.arrival == Arrival::Longer
            && let Some(end) = unmarked_end
        {
            let bookmark = json!({ "type": BOOKMARK, "leafUuid": end, "sessionId": self.target });
            writeln!(output, "{bookmark}")?;
        }
        Ok(seal)
    }
}

/// Writes whatever is read through it.
struct Copying<W> {
    from: File,
    to: W,
    last_byte: u8,
}

impl<W: Write> Read for Copying<W> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.from.read(buffer)?;
        self.to.write_all(&buffer[..length])?;
        self.last_byte = *buffer[..length].last().unwrap_or(&self.last_byte);
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::path::Path;

    use super::super::fixtures::transcript;
    use super::*;

    const ID: Uuid = Uuid::from_u128(7);

    fn side() -> (tempfile::TempDir, Untrusted) {
        let scratch = tempfile::tempdir().unwrap();
        let folder = Untrusted::open(scratch.path()).unwrap();
        (scratch, folder)
    }

    fn ids(folder: &Untrusted) -> BTreeSet<Uuid> {
        folder::conversations_in(folder).unwrap().into_iter().map(|(id, _)| id).collect()
    }

    fn open(folder: &Untrusted, id: Uuid) -> File {
        folder.file(file_name(id)).unwrap().unwrap()
    }

    fn say(folder: &Untrusted, id: Uuid, text: &str) {
        folder.open_to_append(file_name(id)).unwrap().write_all(text.as_bytes()).unwrap();
    }

    fn plan_all(from: &Untrusted, to: &Untrusted) -> Transfers {
        let retention = Retention::of(b"");
        plan_transfers(ids(from), |id| Ok(open(from, id)), Some(to), retention, |_, _| false)
            .unwrap()
    }

    fn plan(from: &Untrusted, to: &Untrusted) -> Vec<ConversationTransfer> {
        plan_all(from, to).planned
    }

    fn write(transfer: &ConversationTransfer, from: &Untrusted, to: &Untrusted) -> bool {
        transfer.write(open(from, transfer.source), to, |line| Some(line.bytes.into())).unwrap()
    }

    fn text(folder: &Path) -> String {
        std::fs::read_to_string(folder.join(file_name(ID))).unwrap()
    }

    #[test]
    fn the_target_keeps_its_bytes_and_ends_at_the_sources_last_message() {
        let [(_a, from), (_b, to)] = [side(), side()];
        let (old_state, new_state) = ("{\"type\":\"old\"}\n", "{\"type\":\"new\"}\n");
        say(&from, ID, &[old_state, &transcript("a"), new_state, &transcript("b")].concat());
        let own = transcript("aX") + "{\"half";
        say(&to, ID, &own);
        assert!(write(&plan(&from, &to)[0], &from, &to));
        let end = Uuid::from_u128('b'.into());
        let bookmark = json!({ "type": BOOKMARK, "leafUuid": end, "sessionId": ID });
        assert_eq!(text(to.path()), format!("{own}\n{new_state}{}{bookmark}\n", transcript("b")));
    }

    #[test]
    fn only_what_was_planned_is_written() {
        let [(_a, from), (_b, to)] = [side(), side()];
        say(&from, ID, &transcript("a"));
        let planned = plan(&from, &to).remove(0);
        from.write(file_name(ID), transcript("z").as_bytes(), 0o600).unwrap();
        assert!(!write(&planned, &from, &to) && to.names().unwrap().is_empty());

        from.write(file_name(ID), transcript("abc").as_bytes(), 0o600).unwrap();
        assert!(write(&planned, &from, &to));
        assert_eq!(text(to.path()), transcript("a"));

        let planned = plan(&from, &to).remove(0);
        say(&to, ID, &transcript("d"));
        assert!(!write(&planned, &from, &to));
        assert_eq!(text(to.path()), transcript("ad"));
    }

    #[test]
    fn any_order_of_turns_and_transfers_loses_nothing_and_comes_to_rest() {
        for seed in 0..12_u8 {
            let [(_a, left), (_b, right)] = [side(), side()];
            let sides = [&left, &right];
            let bring = |from, to| {
                plan(from, to).iter().for_each(|transfer| assert!(write(transfer, from, to)));
                assert!(plan(from, to).is_empty(), "{seed}");
            };
            say(&left, ID, &transcript("a"));
            for (letter, &dice) in ('b'..='r').zip(blake3::hash(&[seed]).as_bytes()) {
                let [here, there] = [0, 1].map(|at| sides[usize::from(dice & 1) ^ at]);
                let own = Vec::from_iter(ids(here));
                if dice & 6 == 0 || own.is_empty() {
                    bring(there, here);
                } else {
                    let id = own[usize::from(dice >> 3) % own.len()];
                    say(here, id, &transcript(&letter.to_string()));
                }
            }
            let outlines = |side| {
                Vec::from_iter(ids(side).iter().map(|id| Outline::read(open(side, *id)).unwrap()))
            };
            let said: Vec<_> = sides.into_iter().flat_map(outlines).collect();
            bring(&left, &right);
            bring(&right, &left);
            assert!(plan(&left, &right).is_empty(), "{seed}");
            for kept in sides.map(outlines) {
                for before in &said {
                    assert!(kept.iter().any(|it| it.turns.starts_with(&before.turns)), "{seed}");
                }
            }
        }
    }

    #[test]
    fn a_family_that_is_too_large_on_the_receiving_side_is_refused_and_the_others_come() {
        let [(_a, from), (_b, to)] = [side(), side()];
        let other = Uuid::from_u128(8);
        for id in [ID, other] {
            say(&from, id, &transcript("a"));
        }
        to.open_to_append("large").unwrap().set_len(512 << 20).unwrap();
        for number in 1..64 {
            let relative = Uuid::from_u128(number << 96 | ID.as_u128());
            to.dir().hard_link("large", to.dir(), file_name(relative)).unwrap();
        }
        let Transfers { planned, refused } = plan_all(&from, &to);
        assert_eq!(Vec::from_iter(planned.iter().map(|it| it.source)), [other]);
        assert!(refused[0].0 == ID && refused[0].1.message.contains("over 16 GiB"));
    }
}
