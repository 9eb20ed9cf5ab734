//! Decides which of the receiving side's conversations gets another's new turns. Pure.
//!
//! A conversation that went on in both places becomes two, whose ids differ only in their first
//! bytes. Those are one family. Within it they are matched by their turns, so a half finds its
//! way back whatever it is called there, and no record is needed. Claude's own branches and a
//! rewind's copies also share turns, but have unrelated ids, and so stay apart.

use std::collections::BTreeMap;

use uuid::Uuid;

use super::outline::Outline;

const OWN_BYTES: usize = 4;

pub type Family = [u8; 16 - OWN_BYTES];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arrival {
    New,
    /// The receiving side has its start, and nothing after that.
    Longer,
    /// It went on in both places, and comes in beside the receiving side's.
    Fork,
    /// It is only longer, but comes in as a fork, since a Claude has the shorter one open.
    BesideOpen,
}

/// One of the family, on the receiving side.
pub struct Relative {
    /// `None` if it cannot be read.
    pub outline: Option<Outline>,
    /// A Claude has it open, and would go on from its old end.
    pub is_open: bool,
    /// It gets another conversation's turns.
    pub is_claimed: bool,
}

pub fn family_of(id: Uuid) -> Family {
    std::array::from_fn(|at| id.as_bytes()[OWN_BYTES + at])
}

/// `None` if it has nothing to bring.
pub fn place(
    id: Uuid,
    source: &Outline,
    relatives: &BTreeMap<Uuid, Relative>,
) -> Option<(Uuid, Arrival)> {
    let last_turn = source.turns.last()?;
    let (mut longest, mut has_open_start, mut is_there) = (None, false, false);
    for (&own_id, relative) in relatives {
        let Some(own) = &relative.outline else { continue };
        if own.has_all_turns_of(source) {
            is_there = true;
            continue;
        }
        if relative.is_claimed || !source.has_all_turns_of(own) {
            continue;
        }
        if relative.is_open {
            has_open_start = true;
        } else {
            longest = longest.max(Some((own.turns.len(), own_id == id, own_id)));
        }
    }
    match longest {
        // One that was open catches up with its fork, since closing it has made it the last.
        Some((_, is_same, own_id)) if is_same || !is_there => {
            return Some((own_id, Arrival::Longer));
        }
        _ if is_there => return None,
        _ => {}
    }
    if !relatives.contains_key(&id) {
        return Some((id, Arrival::New));
    }
    // The id follows from the turns, so two commands at once make the same fork and not two.
    let (mut fork, mut seed) = (id, blake3::hash(last_turn.as_bytes()));
    while relatives.contains_key(&fork) {
        let mut bytes = id.into_bytes();
        bytes[..OWN_BYTES].copy_from_slice(&seed.as_bytes()[..OWN_BYTES]);
        (fork, seed) = (Uuid::from_bytes(bytes), blake3::hash(seed.as_bytes()));
    }
    Some((fork, if has_open_start { Arrival::BesideOpen } else { Arrival::Fork }))
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::transcript;
    use super::Arrival::*;
    use super::*;

    fn outline(letters: &str) -> Outline {
        Outline::read(transcript(letters).as_bytes()).unwrap()
    }

    fn member(number: u128) -> Uuid {
        Uuid::from_u128(number << 96 | 7)
    }

    #[test]
    fn a_conversation_forks_only_if_each_relative_has_turns_of_its_own() {
        // The source is member 0. A `-` is missing, a `?` unreadable, and a `*` open.
        for (source, relatives, wanted) in [
            ("ab", "-", Some((Some(0), New))),
            ("X", "-", None),
            ("ab", "ab", None),
            ("abX", "abc", None),
            ("abc", "aXbY", Some((Some(0), Longer))),
            ("abc", "abd", Some((None, Fork))),
            ("abc", "?", Some((None, Fork))),
            ("abc", "ab*", Some((None, BesideOpen))),
            ("abc", "abd abc", None),
            ("abc", "ab* abc", None),
            ("abc", "abc ab", None),
            ("abc", "ab abc", Some((Some(0), Longer))),
            ("abce", "abd abc", Some((Some(1), Longer))),
            ("abce", "ab abc", Some((Some(1), Longer))),
            ("abc", "- ab", Some((Some(1), Longer))),
        ] {
            let mut family = BTreeMap::new();
            for (number, word) in (0..).zip(relatives.split(' ')).filter(|(_, word)| *word != "-") {
                let outline = (word != "?").then(|| outline(word.trim_end_matches('*')));
                let relative =
                    Relative { outline, is_open: word.ends_with('*'), is_claimed: false };
                family.insert(member(number), relative);
            }
            let placed = place(member(0), &outline(source), &family).map(|(id, arrival)| {
                assert_eq!(family_of(id), family_of(member(0)));
                ((0..2).find(|number| member(*number) == id), arrival)
            });
            assert_eq!(placed, wanted, "{source} to {relatives}");
        }
    }
}
