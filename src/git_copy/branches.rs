//! Carries refs, HEADs and their logs both ways, by the rules in `ref_rules.rs`.

use std::collections::{BTreeSet, HashSet};

use super::meeting::{Checkout, Meeting, Stage, Stamps, value_of};
use super::objects::{ObjectKind, Wanted};
use super::ref_rules::{RefSides, RefStep, kept_name, may_come_back};
use super::refs::{
    LogChange, LogLine, PACKED, RefStore, RefUpdate, RefValues, SYMBOLIC, checkout_of, is_in,
    is_in_the_way,
};
use super::stash::STASH;
use super::{detached, dropped, stash, worktrees};
use crate::error::Result;

/// Git forgets a log's line by its date, so one of the session's counts only if it is this recent.
const RECENT_SECONDS: u64 = 24 * 3600;

/// Both sides' refs. They are read before the indexes, which git changes first.
pub struct RefExchange {
    host: RefValues,
    own: RefValues,
    heads: Vec<String>,
    /// In lower case, since a disk may ignore it.
    reserved: HashSet<String>,
    /// The branches of a running session's worktrees that the host's git knows nothing of.
    used_inside: HashSet<String>,
    /// Those of checkouts whose index cannot be brought along now.
    waiting: HashSet<String>,
    to_host: Vec<RefUpdate>,
    to_copy: Vec<RefUpdate>,
}

impl RefExchange {
    pub fn read(meeting: &mut Meeting, checkouts: &[Checkout]) -> Result<Self> {
        let heads = Vec::from_iter(checkouts.iter().map(|checkout| checkout.file("HEAD")));
        let host = meeting.host_refs.values(&heads)?;
        if meeting.record.refs.is_empty() && !meeting.copy.has(PACKED) {
            let is_packed = |(name, value): &(&String, &String)| {
                checkout_of(name).is_none() && *name != STASH && !value.starts_with(SYMBOLIC)
            };
            meeting.copy_refs.fill(host.iter().filter(is_packed))?;
        }
        let mut own = meeting.copy_refs.values(&heads)?;
        let inside_heads = worktrees::inside_heads(meeting)?;
        detached::name_heads(meeting, &inside_heads, &host, &mut own)?;
        let mut used_inside = HashSet::new();
        if !meeting.is_idle {
            let branches = inside_heads.values().filter_map(|head| head.strip_prefix(SYMBOLIC));
            used_inside.extend(branches.map(String::from));
        }

        let is_bare = value_of(&meeting.settings, "core.bare") == Some("true");
        let mut reserved = Vec::new();
        for checkout in checkouts.iter().filter(|checkout| !checkout.is_own) {
            reserved.push(checkout.file("HEAD"));
            if !(is_bare && checkout.folder.is_empty()) {
                reserved.extend(branch_of(&host, checkout));
            }
            for name in ["rebase-merge/head-name", "rebase-apply/head-name"] {
                reserved.extend(meeting.host.line(&checkout.file(name))?);
            }
            let bisected = meeting.host.line(&checkout.file("BISECT_START"))?;
            reserved.extend(bisected.map(|branch| format!("refs/heads/{branch}")));
        }
        let reserved = reserved.iter().map(|name| name.to_lowercase()).collect();
        let (waiting, to_host, to_copy) = Default::default();
        Ok(Self { host, own, heads, reserved, used_inside, waiting, to_host, to_copy })
    }

    /// The one that a checkout is about to have on the host. After a conflict it is wrong for as long
    /// as one meeting takes.
    pub fn commit_of(&self, meeting: &Meeting, checkout: &Checkout) -> Option<String> {
        let next = |name: &str| self.next_value(meeting, name);
        let head = next(&checkout.file("HEAD"))?;
        head.strip_prefix(SYMBOLIC).map_or(Some(head), next).cloned()
    }

    /// If its branch moved without its index, the next commit there would revert that move.
    pub fn hold_back(&mut self, checkout: &Checkout) {
        self.waiting.insert(checkout.file("HEAD"));
        self.waiting
            .extend([&self.host, &self.own].iter().filter_map(|it| branch_of(it, checkout)));
    }

    pub fn run(mut self, meeting: &mut Meeting) -> Result<()> {
        let names = self.host.keys().chain(self.own.keys()).chain(meeting.record.refs.keys());
        let mut names = BTreeSet::from_iter(names.cloned());
        names.remove(STASH);
        // Thousands of logs take a while, and git inside can do without them for a moment.
        let mut logged = HashSet::new();
        if meeting.stage == Stage::Running || meeting.stage == Stage::Leaving {
            logged.extend(meeting.host_refs.logged()?);
            logged.extend(meeting.copy_refs.logged()?);
        }
        for name in &names {
            if !self.waiting.contains(name) {
                self.plan(meeting, name, logged.contains(name))?;
            }
        }
        self.update_host(meeting)?;
        let updates = std::mem::take(&mut self.to_copy);
        let outcomes = meeting.copy_refs.apply(&updates);
        note_outcomes(meeting, &updates, outcomes);
        stash::exchange(meeting, self.host.get(STASH), self.own.get(STASH))
    }

    fn plan(&mut self, meeting: &mut Meeting, name: &str, is_logged: bool) -> Result<()> {
        let (host, own) = (self.host.get(name).cloned(), self.own.get(name).cloned());
        let before =
            meeting.record.refs.get(name).filter(|_| !self.is_needed(meeting, name)).cloned();
        let is_head = checkout_of(name).is_some();
        if host == own && host != before {
            note(meeting, name, host.clone());
        }
        if host == own && (host.is_none() || !(is_logged || is_head)) {
            return Ok(());
        }
        let stamps = (meeting.host_refs.log_stamp(name), meeting.copy_refs.log_stamp(name));
        let known = meeting.record.logs.get(name).copied().unwrap_or_default();
        if host == own && stamps == known {
            return Ok(());
        }

        let is_others = self.reserved.contains(&name.to_lowercase());
        let is_blocked = host.is_none() && is_in_the_way(&self.staying(meeting, name), name);
        let sides = RefSides {
            name,
            before: before.as_deref(),
            host: host.as_deref(),
            own: own.as_deref(),
        };
        let step = sides.step(meeting.hash, is_others || is_blocked, |old, new| {
            meeting.importer().is_ok_and(|importer| importer.is_ancestor(old, new))
        });
        let (host_log, own_log) = (meeting.host_refs.log(name)?, meeting.copy_refs.log(name)?);
        let mut fresh = Vec::new();
        // Git may have added a line between the first look and the reading.
        let has_grown = stamps.1 != known.1 || meeting.copy_refs.log_stamp(name) != known.1;
        if has_grown && !is_others && (is_head || may_come_back(name)) {
            let has: HashSet<_> = host_log.iter().map(LogLine::event).collect();
            fresh.extend(own_log.iter().filter(|line| !has.contains(&line.event())).cloned());
        }
        let update = |old: &Option<String>, new: &Option<String>, log: LogChange| RefUpdate {
            name: name.into(),
            old: old.clone(),
            new: new.clone(),
            peeled: None,
            log,
        };
        match step {
            RefStep::StayApart => {}
            // Without its branch, the next commit in that worktree would have no history.
            RefStep::ToCopy if host.is_none() && self.used_inside.contains(name) => {}
            RefStep::ToHost => self.to_host.push(update(&host, &own, LogChange::Append(fresh))),
            RefStep::Alike => {
                let lines = self.importable(meeting, fresh)?;
                if !lines.is_empty() {
                    self.to_host.push(update(&host, &own, LogChange::Append(lines)));
                } else if stamps.0 != known.0 && host_log != own_log {
                    let log = LogChange::Replace { old: own_log, new: host_log };
                    self.to_copy.push(update(&own, &host, log));
                } else {
                    note_log(meeting, name, stamps);
                }
            }
            RefStep::ToCopy | RefStep::Conflict => {
                if let (RefStep::Conflict, Some(id)) = (step, &own)
                    && !self.keep_under_another_name(meeting, name, id, is_others)?
                {
                    return Ok(());
                }
                if !self.keep_lines(meeting, name, fresh)? {
                    return Ok(());
                }
                // The copy's ref that is in the way gives way first, as a conflict of its own.
                if own.is_none() && is_in_the_way(&self.own, name) {
                    meeting.copy.look_again();
                    return Ok(());
                }
                let log = LogChange::Replace { old: own_log, new: host_log };
                self.to_copy.push(update(&own, &host, log));
            }
        }
        Ok(())
    }

    /// Whether one side has deleted this branch while the other checked it out. It then comes back,
    /// as git would not have let it go.
    fn is_needed(&self, meeting: &Meeting, name: &str) -> bool {
        let deleting = match (self.host.contains_key(name), self.own.contains_key(name)) {
            (true, false) => &self.own,
            (false, true) => &self.host,
            _ => return false,
        };
        let is_it =
            |value: Option<&String>| value.and_then(|it| it.strip_prefix(SYMBOLIC)) == Some(name);
        self.heads
            .iter()
            .any(|head| is_it(self.next_value(meeting, head)) && !is_it(deleting.get(head)))
    }

    /// The host's change wins.
    fn next_value(&self, meeting: &Meeting, name: &str) -> Option<&String> {
        let is_unchanged = self.host.get(name) == meeting.record.refs.get(name);
        self.own.get(name).filter(|_| is_unchanged).or(self.host.get(name))
    }

    /// The host's refs around this name, less those that the session has deleted.
    fn staying(&self, meeting: &Meeting, name: &str) -> RefValues {
        let folder = format!("{name}/");
        let below = self.host.range(folder.clone()..).take_while(|(it, _)| it.starts_with(&folder));
        let above =
            name.match_indices('/').filter_map(|(end, _)| self.host.get_key_value(&name[..end]));
        let stays = |(other, value): &(&String, &String)| {
            self.own.contains_key(*other)
                || meeting.record.refs.get(*other) != Some(value)
                || !may_come_back(other)
                || self.reserved.contains(&other.to_lowercase())
        };
        below
            .chain(above)
            .filter(stays)
            .map(|(other, value)| (other.clone(), value.clone()))
            .collect()
    }

    /// The new ref is made in the copy, and reaches the host like any other.
    fn keep_under_another_name(
        &mut self,
        meeting: &mut Meeting,
        name: &str,
        id: &str,
        is_others: bool,
    ) -> Result<bool> {
        let kept = kept_name(name, id);
        if self.own.get(&kept).is_some_and(|value| value == id) {
            return Ok(true);
        }
        let log = LogChange::Append(Vec::new());
        let update =
            RefUpdate { name: kept.clone(), old: None, new: Some(id.into()), peeled: None, log };
        if !meeting.copy_refs.apply(std::slice::from_ref(&update)).remove(0)? {
            return Ok(false);
        }
        self.to_host.push(update);
        let why =
            if is_others { "belongs to another checkout" } else { "changed on both sides at once" };
        let (name, kept) = (short(name), short(&kept));
        meeting.tell(&format!("{name} {why}. Yours stays, and the session's commit is on {kept}."));
        Ok(true)
    }

    /// The copy's log is about to be replaced, and may be all that names a commit of the session's.
    fn keep_lines(&self, meeting: &mut Meeting, name: &str, lines: Vec<LogLine>) -> Result<bool> {
        let zeros = meeting.hash.zeros();
        let lines = lines.iter().filter(|_| !is_in(name, "remotes"));
        let kept = Vec::from_iter(
            lines.map(|line| LogLine::now(&zeros, &line.new, format!("once on {name}"))),
        );
        let kept = self.importable(meeting, kept)?;
        dropped::keep(meeting, kept)
    }

    /// Those whose objects the host now has.
    fn importable(&self, meeting: &mut Meeting, mut lines: Vec<LogLine>) -> Result<Vec<LogLine>> {
        let (hash, zeros) = (meeting.hash, meeting.hash.zeros());
        let wanted = |line: &LogLine| -> Option<Vec<Wanted>> {
            let ids = [&line.old, &line.new].into_iter().filter(|id| **id != zeros);
            ids.map(|id| Some((hash.parse(id)?, None))).collect()
        };
        let all = Vec::from_iter(lines.iter().filter_map(wanted).flatten());
        let refused =
            if all.is_empty() { HashSet::new() } else { meeting.importer()?.import(&all)? };
        lines.retain(|line| {
            wanted(line).is_some_and(|ids| !ids.iter().any(|id| refused.contains(id)))
        });
        Ok(lines)
    }

    fn update_host(&mut self, meeting: &mut Meeting) -> Result<()> {
        let hash = meeting.hash;
        let tip = |update: &RefUpdate| -> Option<Wanted> {
            let is_branch = is_in(&update.name, "heads") || checkout_of(&update.name).is_some();
            Some((hash.parse(update.new.as_ref()?)?, is_branch.then_some(ObjectKind::Commit)))
        };
        let tips = Vec::from_iter(self.to_host.iter().filter_map(tip));
        let refused =
            if tips.is_empty() { HashSet::new() } else { meeting.importer()?.import(&tips)? };

        let (mut updates, mut deleted) = (Vec::new(), Vec::new());
        for mut update in std::mem::take(&mut self.to_host) {
            if tip(&update).is_some_and(|tip| refused.contains(&tip)) {
                meeting.has_failed_ref = true;
                meeting.tell(&format!(
                    "the session's {} stays inside, since its history is damaged, names a `.git` \
                     or has an object over 1 GiB.",
                    short(&update.name)
                ));
                continue;
            }
            if let (Some(old), None) = (&update.old, &update.new) {
                deleted.extend(dropped::lines_for(meeting, &update.name, old)?);
            } else if let LogChange::Append(lines) = update.log {
                let mut lines = self.importable(meeting, lines)?;
                lines.extend(self.line_for_old_tip(meeting, &update.name, &lines));
                update.log = LogChange::Append(lines);
            }
            if let Some((id, None)) = tip(&update) {
                update.peeled = meeting.importer()?.peel(id);
            }
            updates.push(update);
        }
        if !dropped::keep(meeting, deleted)? {
            return Ok(());
        }
        // A branch must be there before a HEAD names it.
        updates.sort_by_key(|update| checkout_of(&update.name).is_some());
        let outcomes = meeting.host_refs.apply(&updates);
        note_outcomes(meeting, &updates, outcomes);
        Ok(())
    }

    /// One that keeps the host's tip within reach, unless the session's own lines do that.
    fn line_for_old_tip(
        &self,
        meeting: &Meeting,
        name: &str,
        lines: &[LogLine],
    ) -> Option<LogLine> {
        let new = self.own.get(name)?;
        let old =
            self.host.get(name).filter(|old| *old != new && meeting.hash.parse(old).is_some())?;
        let new = new.strip_prefix(SYMBOLIC).map_or(Some(new), |branch| self.host.get(branch));
        let new = new.filter(|new| meeting.hash.parse(new).is_some()).unwrap_or(old);
        let line = LogLine::now(old, new, "moved by a session".into());
        let keeps = |other: &LogLine| {
            other.old == *old && other.seconds.abs_diff(line.seconds) < RECENT_SECONDS
        };
        (!lines.iter().any(keeps)).then_some(line)
    }
}

fn branch_of(values: &RefValues, checkout: &Checkout) -> Option<String> {
    Some(values.get(&checkout.file("HEAD"))?.strip_prefix(SYMBOLIC)?.into())
}

fn short(name: &str) -> &str {
    name.strip_prefix("refs/heads/").unwrap_or(name)
}

fn note(meeting: &mut Meeting, name: &str, value: Option<String>) {
    match value {
        Some(value) => drop(meeting.record.refs.insert(name.into(), value)),
        None => {
            meeting.record.refs.remove(name);
            meeting.record.logs.remove(name);
        }
    }
}

/// A log is noted only at a meeting that finds nothing to do for it, so no line slips by.
fn note_log(meeting: &mut Meeting, name: &str, stamps: Stamps) {
    meeting.record.logs.insert(name.into(), stamps);
}

fn note_outcomes(meeting: &mut Meeting, updates: &[RefUpdate], outcomes: Vec<Result<bool>>) {
    for (update, outcome) in updates.iter().zip(outcomes) {
        match outcome {
            Ok(true) => note(meeting, &update.name, update.new.clone()),
            Ok(false) => {}
            Err(error) => {
                meeting.has_failed_ref = true;
                meeting.tell(&format!("{} is not carried over: {error}.", short(&update.name)))
            }
        }
    }
}
