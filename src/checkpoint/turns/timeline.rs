//! A session's log, read as numbered turns and the changes that lie between them. Pure.

use std::ops::Range;
use std::path::PathBuf;

use super::log::{Author, LogEntry, Prompt, Span};
use crate::checkpoint::paths::StoredPath;
use crate::checkpoint::record::CheckpointRecord;
use crate::checkpoint::tree::{self, Change, TreeEntry};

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
    /// Whether any hook has reported. Otherwise all changes are the session's.
    pub has_hooks: bool,
    /// Files have changed while a set-up command ran, and no turn's number leads to that state.
    pub has_unnumbered_work: bool,
}

impl Timeline {
    /// `entries` must be complete: see [`add_rest`].
    pub fn new(entries: Vec<LogEntry>, record: &CheckpointRecord) -> Self {
        let has_hooks = entries.iter().any(|entry| matches!(entry, LogEntry::Prompt(_)));
        let mut timeline = Self { has_hooks, ..Self::default() };
        let whole_session = Prompt { text: String::new(), time: record.started, ids: None };
        if !has_hooks {
            timeline.begin_turn(whole_session.clone(), true);
        }
        let mut hidden = Vec::new();
        let (mut was_rewound, mut is_rewinds_span) = (false, false);
        // The spans whose edits a forced rewind has reverted, unless that was taken back.
        let mut discarded: Vec<Range<usize>> = Vec::new();
        for entry in entries {
            match entry {
                LogEntry::Prompt(prompt) => timeline.begin_turn(prompt, false),
                LogEntry::Saved(prompt) => timeline.begin_turn(prompt, true),
                LogEntry::Hidden(paths) => hidden.extend(paths.iter().map(StoredPath::to_path)),
                LogEntry::Rewound { turn, forced } => {
                    let reached = timeline.spans_up_to(turn);
                    discarded.retain(|range| range.end != reached);
                    if forced {
                        discarded.push(reached..timeline.spans.len());
                    }
                    // The numbers of a session without hooks no longer hold once one has reported.
                    timeline.position = turn.min(timeline.turns.len() as u32);
                    timeline.has_unnumbered_work = false;
                    (was_rewound, is_rewinds_span) = (true, true);
                }
                LogEntry::Span(mut span) => {
                    if !std::mem::take(&mut is_rewinds_span) {
                        timeline.add_hidden_part(&mut span, &hidden);
                        timeline.has_unnumbered_work |=
                            span.by == Author::Session && span.has_work();
                    }
                    if span.by == Author::Unheard && has_hooks {
                        span.by = Author::User { doubtful: false };
                    } else if span.by == Author::Unheard {
                        if span.changes.is_empty() {
                            continue;
                        }
                        if std::mem::take(&mut was_rewound) {
                            timeline.begin_turn(whole_session.clone(), true);
                        }
                        span.by = Author::Turn(timeline.position);
                    }
                    timeline.add(span);
                }
            }
        }
        for range in discarded {
            for span in timeline.spans[range].iter_mut().filter(|span| span.by.is_user()) {
                span.by = Author::Session;
            }
        }
        timeline
    }

    fn begin_turn(&mut self, prompt: Prompt, is_complete: bool) {
        let (parent, spans) = (self.position, self.spans.len());
        self.turns.push(TurnRecord { prompt, parent, spans, has_ended: is_complete, is_complete });
        (self.position, self.has_unnumbered_work) = (self.turns.len() as u32, false);
    }

    /// How many spans had passed at the end of this turn.
    pub fn spans_up_to(&self, turn: u32) -> usize {
        self.turn(turn).map_or(0, |turn| turn.spans)
    }

    /// Whether some changes count as the session's only because no more turns could be recorded.
    pub fn has_unrecorded_since(&self, spans: usize) -> bool {
        self.spans[spans..].iter().any(|it| it.by == Author::Unrecorded && !it.changes.is_empty())
    }

    /// The session cannot write what is hidden from it, so a change there is always the user's.
    fn add_hidden_part(&mut self, span: &mut Span, hidden: &[PathBuf]) {
        if span.by.is_user() {
            return;
        }
        let is_hidden = |change: &mut Change| hidden.iter().any(|it| change.path.starts_with(it));
        let changes = Vec::from_iter(span.changes.extract_if(.., is_hidden));
        if !changes.is_empty() {
            let by = Author::User { doubtful: false };
            self.spans.push(Span { by, next: span.by, ends: None, changes });
        }
    }

    fn add(&mut self, span: Span) {
        let count = self.spans.len() + 1;
        if let Author::Turn(number) = span.by
            && let Some(turn) = self.turn_mut(number)
        {
            turn.spans = count;
            self.has_unnumbered_work = false;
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
