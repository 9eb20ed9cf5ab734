//! The stash is the log of one ref. Both sides' new entries are kept, and each side's drops hold.

use super::dropped;
use super::meeting::Meeting;
use super::objects::ObjectKind;
use super::refs::{LogChange, LogLine, RefStore, RefUpdate};
use crate::error::Result;

/// Each failed import walks the objects, and a session can list any number of bad stashes.
const MAX_FAILURES: usize = 20;

pub const STASH: &str = "refs/stash";

/// The two values are those of the ref.
pub fn exchange(meeting: &mut Meeting, host: Option<&String>, own: Option<&String>) -> Result<()> {
    let (host_log, own_log) = (meeting.host_refs.log(STASH)?, meeting.copy_refs.log(STASH)?);
    let zeros = meeting.hash.zeros();
    let (hosts, owns) = (entries(host, &host_log, &zeros), entries(own, &own_log, &zeros));
    let (host_ids, own_ids, before) = (ids(&hosts), ids(&owns), meeting.record.stash.clone());

    let is_dropped = |line: &LogLine| before.contains(&line.new) && !own_ids.contains(&line.new);
    let (gone, mut merged): (Vec<_>, Vec<_>) = hosts.into_iter().partition(is_dropped);
    let mut held = Vec::new();
    for (place, line) in owns.into_iter().enumerate() {
        if before.contains(&line.new) || host_ids.contains(&line.new) {
            continue;
        }
        let wanted = meeting.hash.parse(&line.new).map(|id| (id, Some(ObjectKind::Commit)));
        if wanted.is_none()
            || held.len() >= MAX_FAILURES
            || !meeting.importer()?.import(wanted.as_slice())?.is_empty()
        {
            meeting.has_failed_ref = true;
            if held.is_empty() {
                meeting
                    .tell("a stash of the session's is damaged or too large, so it stays inside.");
            }
            held.push((place, line));
        } else {
            merged.push(line);
        }
    }
    // Each keeps its place inside, so that `git stash pop` there takes the one that it would have.
    let mut inside = merged.clone();
    for (place, line) in &held {
        inside.insert(inside.len().min(*place), line.clone());
    }
    let (merged, inside) = (chained(merged, &zeros), chained(inside, &zeros));

    let update = |old: Option<&String>, log: Vec<LogLine>, new: &[LogLine]| RefUpdate {
        name: STASH.into(),
        old: old.cloned(),
        new: new.last().map(|line| line.new.clone()),
        peeled: None,
        log: LogChange::Replace { old: log, new: new.into() },
    };
    let kept = |line: &LogLine| LogLine::now(&zeros, &line.new, format!("stash {}", line.message));
    // After a kill, a side can have the new log and still the old ref.
    let is_current =
        |found: &[String], tip, wanted: &[LogLine]| found == ids(wanted) && tip == found.last();
    if !is_current(&host_ids, host, &merged) {
        let is_done = dropped::keep(meeting, gone.iter().map(kept).collect())?
            && meeting.host_refs.apply(&[update(host, host_log, &merged)]).remove(0)?;
        if !is_done {
            return Ok(());
        }
    }
    if is_current(&own_ids, own, &inside)
        || meeting.copy_refs.apply(&[update(own, own_log, &inside)]).remove(0)?
    {
        meeting.record.stash = ids(&merged);
    } else {
        // The host has the session's changes, and the copy lacks the host's.
        meeting.record.stash = own_ids;
        meeting.record.stash.retain(|id| held.iter().all(|(_, line)| line.new != *id));
    }
    Ok(())
}

fn chained(mut lines: Vec<LogLine>, zeros: &str) -> Vec<LogLine> {
    let mut previous = zeros.to_owned();
    for line in &mut lines {
        line.old = std::mem::replace(&mut previous, line.new.clone());
    }
    lines
}

fn entries(value: Option<&String>, log: &[LogLine], zeros: &str) -> Vec<LogLine> {
    let Some(value) = value else { return Vec::new() };
    let mut entries = log.to_vec();
    if entries.iter().all(|line| line.new != *value) {
        entries.push(LogLine::now(zeros, value, String::new()));
    }
    entries
}

fn ids(lines: &[LogLine]) -> Vec<String> {
    lines.iter().map(|line| line.new.clone()).collect()
}
