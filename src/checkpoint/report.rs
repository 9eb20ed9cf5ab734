//! A receipt as text: a few lines at exit, or whole for `diff --stat`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use console::Style;

use super::data::DeletedData;
use super::diff::line_counts;
use super::git::refs::Commit;
use super::grouping::{common_folder, group, shorten, top_folder};
use super::host_run::{HostRun, Reason, names};
use super::limits::MIB;
use super::receipt::{Receipt, RepositoryChange, SetAside, Uncovered};
use crate::suggestion::{CommandScope, Suggestion};
use crate::text::{self, count};

const MAX_SUGGESTED_RULES: usize = 5;
/// How many members of a list are named at exit.
pub const NAMED: usize = 5;
/// How many lines a list may take at exit.
const LINES: usize = 3;
const WARNING_LINES: usize = 20;
/// This many warnings of one kind in one folder make one line.
const GROUPED_WARNINGS: usize = 3;
const SHORT_ID: usize = 7;

impl Receipt {
    fn on_workspace(&self, words: &str) -> Suggestion {
        CommandScope { profile: None, ..self.commands.clone() }.command(words)
    }

    /// Whole lines for stderr, or nothing if the receipt is empty.
    pub fn render(&self, colour: bool) -> String {
        let style = Style::new().force_styling(colour);
        let mut lines = Vec::new();
        if self.interrupted && !self.is_empty() {
            lines.push("An earlier session here was cut short. Since it began:".into());
        }
        let warning = |line: String| style.clone().yellow().apply_to(line).to_string();
        if let Some(path) = &self.moved_to {
            lines.push(warning(format!(
                "The folder was moved to {path} during the session. Move it back to use diff or undo"
            )));
        }
        if self.folder_lost {
            lines.push(warning(
                "Warning: the session's folder was moved or deleted, so this does not show what the \
                 session wrote. If you still have it, check it before you run anything there"
                    .into(),
            ));
        }
        lines.extend(self.summary(NAMED, LINES, colour));
        if self.overlapped {
            lines.push(
                "This session overlapped with another here, whose changes may be among these"
                    .into(),
            );
        }
        if let Some(error) = &self.error {
            let line = format!(
                "The checkpoint is not saved yet, so it will take in later edits too: {}",
                text::printable(error)
            );
            lines.push(warning(line));
        }
        if !self.replaced_folders.is_empty() {
            lines.push(warning(format!(
                "Warning: the host's {} was replaced during the session. Unless you did that, \
                 delete it and install again.",
                text::some_of(self.replaced_folders.iter())
            )));
        }
        if !self.set_aside.is_empty() {
            lines.push(warning(SetAside::HEADING.into()));
            let listed = self.set_aside.iter().map(SetAside::describe);
            lines.extend(shorten(listed, WARNING_LINES).iter().map(|line| format!("  {line}")));
        }
        if let Some(id) = self.checkpoint {
            let [diff, undo] =
                ["diff", "undo"].map(|word| self.on_workspace(&format!("{word} {id}")));
            let line = format!("Review with `{diff}`, revert with `{undo}`");
            lines.push(style.dim().apply_to(line).to_string());
        }
        if !lines.is_empty() && !self.host_run.is_empty() {
            lines.push(String::new());
        }
        lines.extend(under_heading(self.grouped_warnings(), colour));
        lines.into_iter().map(|line| line + "\n").collect()
    }

    pub(super) fn render_whole(&self, colour: bool) -> String {
        let warnings = self.host_run.iter().map(HostRun::describe).collect();
        let lines = [self.summary(usize::MAX, usize::MAX, colour), under_heading(warnings, colour)];
        lines.into_iter().flatten().map(|line| line + "\n").collect()
    }

    fn summary(&self, named: usize, list_lines: usize, colour: bool) -> Vec<String> {
        let list = |names: &[String]| shorten(names.iter().cloned(), named).join(", ");
        let fit = |items: Vec<String>| {
            let named = if items.len() > list_lines { list_lines - 1 } else { list_lines };
            shorten(items.into_iter(), named)
        };
        let mut lines = Vec::new();
        if !self.files.is_empty() {
            let counts = line_counts(self.lines_added, self.lines_removed, colour);
            lines.push(format!("{} changed, {counts}", count(self.files.len(), "file")));
        }
        if !self.data_deleted.is_empty() {
            let deleted = Vec::from_iter(self.data_deleted.iter().map(describe_deleted));
            lines.push(format!("Data deleted (undo brings it back): {}", list(&deleted)));
        }
        if !self.data_overwritten.is_empty() {
            let overwritten = list(&self.data_overwritten);
            lines.push(format!("Data overwritten (undo reverts it if you name it): {overwritten}"));
        }
        let commits = count(self.commits.len(), "new commit");
        lines.extend(match (self.commits.is_empty(), self.pushed.is_empty()) {
            (true, true) => None,
            (true, false) => Some(format!("Commits were pushed to {}", list(&self.pushed))),
            (false, true) => Some(format!("{commits}:")),
            (false, false) => Some(format!("{commits}; pushed to {}:", list(&self.pushed))),
        });
        let commits = self.commits.iter().map(|Commit { id, subject }| {
            let subject = if subject.is_empty() { "(no message)" } else { subject };
            let subject = console::truncate_str(subject, 72, "...");
            format!("{} {subject}", id.get(..SHORT_ID).unwrap_or(id))
        });
        lines.extend(fit(commits.collect()).into_iter().map(|line| format!("  {line}")));
        let repositories =
            self.repositories.iter().filter_map(|change| self.describe(change, list));
        lines.extend(fit(repositories.collect()));
        if !self.blocked_hosts.is_empty() {
            lines.push(format!("Blocked: {}", list(&self.blocked_hosts)));
        }
        if !self.rules_to_allow.is_empty() {
            let rules = shell_words::join(self.rules_to_allow.iter().take(MAX_SUGGESTED_RULES));
            let scope = CommandScope { workspace: None, ..self.commands.clone() };
            lines.push(format!("  To allow: {}", scope.command(&format!("net allow {rules}"))));
        }
        if !self.secrets_used.is_empty() {
            lines.push(format!("Secrets used: {}", list(&self.secrets_used)));
        }
        if !self.sudo_packages.is_empty() {
            let packages = list(&self.sudo_packages);
            let command = CommandScope { workspace: None, ..self.commands.clone() }.command("-S");
            lines.push(format!("Installed with sudo: {packages} (`{command}` helps to keep them)"));
        }
        lines.extend(describe_uncovered("Changed but not covered", &self.not_covered, named));
        lines
    }

    /// `None` if the lines about commits and pushes say it all.
    fn describe(
        &self,
        change: &RepositoryChange,
        list: impl Fn(&[String]) -> String,
    ) -> Option<String> {
        let RepositoryChange { path, deleted, refs, reftable } = change;
        let is_pushed = |name: &str| {
            name.strip_prefix("refs/remotes/")
                .is_some_and(|name| self.pushed.iter().any(|pushed| pushed == name))
        };
        // jj makes a ref for every state of the working files.
        let mut refs = refs.clone();
        refs.retain(|name| !is_pushed(name) && !name.starts_with("refs/jj/"));
        match refs.len() {
            _ if *deleted => Some(format!("{path} was deleted")),
            _ if *reftable => Some(format!(
                "{path} changed (reftable: this receipt does not cover its commits and pushes)"
            )),
            _ if path.ends_with(".jj") => Some(format!("{path} changed")),
            0 | 1 if !self.commits.is_empty() => None,
            0 if !self.pushed.is_empty() => None,
            0 => Some(format!("{path} changed: HEAD, index, objects or settings")),
            _ => Some(format!("{path} changed: {}", list(&refs))),
        }
    }

    fn grouped_warnings(&self) -> Vec<String> {
        let mut groups = group(&self.host_run, GROUPED_WARNINGS, |warning| {
            Some((warning.reason as u8, folder_to_group_by(warning)?))
        });
        let is_cut = groups.len() > WARNING_LINES;
        if is_cut {
            // One of each kind first, so that a flood of one kind cannot push another off the list.
            let mut seen = HashMap::new();
            groups.sort_by_cached_key(|members| {
                *seen.entry(members[0].reason as u8).and_modify(|rank| *rank += 1).or_insert(0)
            });
        }
        let lines = groups.iter().map(|members| match members[..] {
            [only] => only.describe(),
            _ => format!(
                "{} ({}: {})",
                common_folder(members.iter().map(|warning| warning.path.as_str())),
                members[0].reason.describe(),
                count(members.len(), "file")
            ),
        });
        let mut lines = shorten(lines, WARNING_LINES);
        if is_cut && let Some(id) = self.checkpoint {
            let command = self.on_workspace(&format!("diff --stat {id}"));
            lines.push(format!("`{command}` lists all that are in the workspace"));
        }
        lines
    }
}

/// `None` for a warning that needs its own line: it names keys, or no later command lists it.
fn folder_to_group_by(warning: &HostRun) -> Option<PathBuf> {
    let path = Path::new(&warning.path);
    match warning.reason {
        Reason::Profile => None,
        Reason::Symlink | Reason::Unreadable => top_folder(&warning.path),
        _ if warning.details.iter().any(|detail| detail != "deleted") => None,
        _ => {
            let folders = || path.ancestors().skip(1).filter(|folder| *folder != Path::new(""));
            let watched = folders().filter(|folder| names::reason(folder) == Some(warning.reason));
            watched.last().or(folders().next()).map(Into::into)
        }
    }
}

/// A large size is worth saying, since the disk gets that room back only when the checkpoint goes.
fn describe_deleted(DeletedData { path, files, bytes }: &DeletedData) -> String {
    let mut details = Vec::new();
    if path.ends_with('/') {
        details.push(count(*files, "file"));
    }
    if *bytes >= MIB {
        details.push(format!("{} MiB", bytes / MIB));
    }
    if details.is_empty() { path.clone() } else { format!("{path} ({})", details.join(", ")) }
}

fn under_heading(warnings: Vec<String>, colour: bool) -> Vec<String> {
    let style = Style::new().yellow().bold().force_styling(colour);
    let heading = style.apply_to("Check these; your machine may run or obey them:");
    let heading = (!warnings.is_empty()).then(|| heading.to_string());
    heading.into_iter().chain(warnings.iter().map(|line| format!("  {line}"))).collect()
}

/// One line about what a record leaves out, if it leaves out anything.
pub fn describe_uncovered(heading: &str, uncovered: &[Uncovered], named: usize) -> Option<String> {
    let items = uncovered
        .iter()
        .map(|Uncovered { path, reason }| format!("{path} ({})", reason.describe()));
    (!uncovered.is_empty()).then(|| format!("{heading}: {}", shorten(items, named).join(", ")))
}
