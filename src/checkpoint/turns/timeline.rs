//! A session's log, read as numbered turns and the changes that lie between them. Pure.

use std::collections::BTreeMap;
use std::ops::Range;

use super::log::{Author, LogEntry, Prompt, Span};
use crate::checkpoint::record::CheckpointRecord;
use crate::checkpoint::tree::{self, TreeEntry};

#[derive(Clone, Debug)]
pub struct TurnRecord {
    pub prompt: Prompt,
    /// The turn that it followed, which after a rewind is not the one before it. 0 is the start.
    pub parent: u32,
    /// How many spans had passed when it ended.
    pub spans: usize,
    pub has_ended: bool,
    /// It ended with an answer.
    pub is_complete: bool,
}

#[derive(Default)]
pub struct Timeline {
    /// Turn N is at index N - 1.
    pub turns: Vec<TurnRecord>,
    /// None is by [`Author::Unheard`].
    pub spans: Vec<Span>,
    /// The turn at which the session stands.
    pub position: u32,
    /// How many spans had passed when a rewind last left each turn.
    left_at: BTreeMap<u32, usize>,
    /// Whether any hook has reported. Otherwise all changes are the session's.
    pub has_hooks: bool,
}

impl Timeline {
    /// `entries` must be complete: see [`add_rest`].
    pub fn new(entries: Vec<LogEntry>, record: &CheckpointRecord) -> Self {
        let has_hooks = entries.iter().any(|entry| matches!(entry, LogEntry::Prompt(_)));
        let mut timeline = Self { has_hooks, ..Self::default() };
        let whole_session = Prompt { text: String::new(), time: record.started, ids: None };
        if !has_hooks {
            timeline.begin_turn(whole_session.clone());
        }
        // From a rewind's start to its end: the turn that it leaves, and after how many spans.
        let mut leaving: Option<(u32, usize)> = None;
        let mut was_rewound = false;
        // The spans whose edits a forced rewind has reverted, unless that was taken back.
        let mut discarded: Vec<Range<usize>> = Vec::new();
        for entry in entries {
            match entry {
                LogEntry::Prompt(prompt) => {
                    timeline.left_at.extend(leaving.take());
                    timeline.begin_turn(prompt);
                }
                // One that was cut short has left no state that is worth going back to.
                LogEntry::Rewinding => {
                    leaving.get_or_insert((timeline.position, timeline.spans.len()));
                }
                LogEntry::Rewound { turn, forced } => {
                    let reached = timeline.spans_up_to(turn, forced);
                    discarded.retain(|range| range.end != reached);
                    if forced && let Some((_, left)) = leaving {
                        discarded.push(reached.min(left)..left);
                    }
                    timeline.left_at.extend(leaving.take());
                    (timeline.position, was_rewound) = (turn, true);
                }
                LogEntry::Span(span) if span.by != Author::Unheard => timeline.add(span),
                LogEntry::Span(span) if has_hooks => {
                    timeline.add(Span { by: Author::User { doubtful: false }, ..span });
                }
                LogEntry::Span(span) if span.changes.is_empty() => {}
                LogEntry::Span(span) => {
                    if std::mem::take(&mut was_rewound) {
                        timeline.begin_turn(whole_session.clone());
                    }
                    timeline.add(Span { by: Author::Turn(timeline.position), ..span });
                }
            }
        }
        timeline.left_at.extend(leaving);
        for range in discarded {
            let edits =
                timeline.spans[range].iter_mut().filter(|it| !matches!(it.by, Author::Turn(_)));
            edits.for_each(|span| span.by = Author::Session);
        }
        timeline
    }

    fn begin_turn(&mut self, prompt: Prompt) {
        let (parent, spans) = (self.position, self.spans.len());
        let is_complete = !self.has_hooks;
        self.turns.push(TurnRecord { prompt, parent, spans, has_ended: false, is_complete });
        self.position = self.turns.len() as u32;
    }

    /// How many spans lead to the state that a rewind to this turn aims at. A turn that an earlier
    /// rewind left comes back as it was left, with all that followed its answer.
    pub fn spans_up_to(&self, turn: u32, forced: bool) -> usize {
        match self.left_at.get(&turn) {
            Some(spans) if !forced => *spans,
            _ => self.turn(turn).map_or(0, |turn| turn.spans),
        }
    }

    fn add(&mut self, span: Span) {
        let count = self.spans.len() + 1;
        if let Author::Turn(number) = span.by
            && let Some(turn) = self.turn_mut(number)
        {
            turn.spans = count;
        }
        if let Some(end) = span.ends
            && let Some(turn) = self.turn_mut(end.turn)
        {
            (turn.spans, turn.has_ended, turn.is_complete) = (count, true, !end.interrupted);
        }
        self.spans.push(span);
    }

    pub fn turn(&self, number: u32) -> Option<&TurnRecord> {
        self.turns.get((number as usize).checked_sub(1)?)
    }

    fn turn_mut(&mut self, number: u32) -> Option<&mut TurnRecord> {
        self.turns.get_mut((number as usize).checked_sub(1)?)
    }

    /// The turns that led to this one, itself included, oldest first.
    pub fn leading_to(&self, mut number: u32) -> Vec<u32> {
        let mut numbers = Vec::new();
        while let Some(turn) = self.turn(number) {
            numbers.push(number);
            number = turn.parent;
        }
        numbers.reverse();
        numbers
    }

    /// The workspace after this many spans. `start` is the session's first tree.
    pub fn tree_after(&self, start: &TreeEntry, spans: usize) -> TreeEntry {
        let mut tree = start.clone();
        for span in &self.spans[..spans] {
            tree.apply(&span.changes);
        }
        tree
    }
}

/// Who makes the changes after the last entry.
pub fn next_author(entries: &[LogEntry]) -> Author {
    let last = entries.iter().rev().find_map(|entry| match entry {
        LogEntry::Span(span) => Some(span.next),
        _ => None,
    });
    last.unwrap_or_default()
}

/// Adds what has changed from the log's last look up to `end`.
pub fn add_rest(entries: &mut Vec<LogEntry>, start: &TreeEntry, end: &TreeEntry) {
    let mut last = std::borrow::Cow::Borrowed(start);
    for entry in &*entries {
        if let LogEntry::Span(span) = entry {
            last.to_mut().apply(&span.changes);
        }
    }
    let by = next_author(entries);
    entries.push(LogEntry::Span(Span {
        by,
        next: by,
        ends: None,
        changes: tree::compare(&last, end),
    }));
}
