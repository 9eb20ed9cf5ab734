//! An undo as the user sees it before agreeing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use console::Style;

use super::kept::Keep;
use super::steps::{Left, UndoStep, Why};
use crate::checkpoint::git::is_jj_folder;
use crate::checkpoint::grouping::{common_folder, group, shorten, top_folder};
use crate::checkpoint::paths;
use crate::checkpoint::scope::CheckpointScope;
use crate::checkpoint::tree::{Change, EntryKind, Gap};

/// How many lines the steps may take. What is left alone or would be lost is never cut short.
pub(super) const NAMED_STEPS: usize = 40;

/// This many paths in one folder that fare alike make one line.
const GROUPED: usize = 4;

/// Unlike other remarks, these two may be on thousands of paths, so those are grouped.
const FROM_START: &str = " (as at the session's start)";
const UNATTRIBUTED: &str = " (as at the session's start; who deleted it is not known)";

/// A path as it is shown, with what becomes of it.
struct PlanLine {
    verb: &'static str,
    path: String,
    remark: String,
}

/// The steps that take the workspace back, and what they leave alone.
#[derive(Debug, Default)]
pub struct Reversal {
    pub(super) scope: CheckpointScope,
    pub(in crate::checkpoint) steps: Vec<UndoStep>,
    pub(in crate::checkpoint) left: Vec<Left>,
    /// Files that keep the user's lines, each with whether those are doubtful.
    pub(super) merged: BTreeMap<PathBuf, bool>,
    /// What changed between turns, and is a file that the host may run.
    pub(super) warned: BTreeSet<PathBuf>,
    /// The paths of those steps that write data, which is in no tree.
    pub(super) data: BTreeSet<PathBuf>,
    /// Those of them that were written to before they were deleted, and had only a link.
    pub(super) altered: BTreeSet<PathBuf>,
    /// Those of them that anyone may have deleted while the session ran.
    pub(super) unattributed: BTreeSet<PathBuf>,
    /// The plan is for a turn, but data is known only as it was when the session began.
    pub(super) is_data_from_start: bool,
}

#[derive(Debug)]
pub struct UndoPlan {
    pub(super) id: u64,
    pub(super) label: String,
    pub(super) paths: Vec<PathBuf>,
    pub(super) keep: Keep,
    /// Whether the session's turns tell the user's edits from its own.
    pub(super) has_turns: bool,
    pub(super) is_of_apply: bool,
    pub files: Reversal,
}

impl UndoPlan {
    pub fn question(&self) -> String {
        let question = format!("Undo checkpoint {} ({})?", self.id, self.label);
        if self.is_of_apply {
            return question;
        }
        if self.has_turns && self.keep != Keep::Nothing {
            return format!("{question} What you edited during a turn is reverted too");
        }
        format!("{question} Your own edits during that session are reverted too")
    }
}

impl Reversal {
    /// The steps that make these changes to working files, so that an apply writes as an undo does.
    pub(in crate::checkpoint) fn of_changes(scope: &CheckpointScope, changes: &[Change]) -> Self {
        let step = |change: &Change| UndoStep {
            path: change.path.clone(),
            now: change.before,
            target: change.after,
            repository: None,
            is_git_object: false,
        };
        Self { scope: scope.clone(), steps: changes.iter().map(step).collect(), ..Self::default() }
    }

    /// Whether there is nothing to do. Paths may still be left alone, and named by `render`.
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// The files that changed between turns and that the host may run, safe for a terminal.
    pub fn warned(&self) -> Vec<String> {
        self.warned.iter().map(|path| self.shown(path)).collect()
    }

    /// Whole lines that say what will happen, safe for a terminal.
    pub fn render(&self, colour: bool) -> String {
        let (notable, routine): (Vec<_>, Vec<_>) = self
            .file_lines()
            .partition(|line| !["", FROM_START, UNATTRIBUTED].contains(&line.remark.as_str()));
        let mut lines: Vec<_> = notable.iter().map(|line| describe(&[line])).collect();
        lines.extend(shorten(by_folder(&routine).into_iter(), NAMED_STEPS));
        let repositories: BTreeSet<_> =
            self.steps.iter().flat_map(|step| &step.repository).collect();
        lines.extend(repositories.into_iter().map(|path| self.repository_line(path)));
        let style = Style::new().yellow().force_styling(colour);
        lines.extend(self.left_lines().into_iter().map(|line| style.apply_to(line).to_string()));
        lines.into_iter().map(|line| format!("  {line}\n")).collect()
    }

    fn shown(&self, path: &Path) -> String {
        paths::shown(&self.scope.root, path)
    }

    fn file_lines(&self) -> impl Iterator<Item = PlanLine> {
        self.steps.iter().enumerate().filter_map(|(position, step)| {
            let is_folder =
                [step.now, step.target].iter().flatten().all(|node| node.kind == EntryKind::Folder);
            let has_inner_step =
                self.steps.get(position + 1).is_some_and(|next| next.path.starts_with(&step.path));
            if step.repository.is_some() || (is_folder && has_inner_step) {
                return None;
            }
            let verb = match (step.now, step.target) {
                (_, None) => "delete",
                (None, _) => "restore",
                _ => "revert",
            };
            let remark = if self.data.contains(&step.path) {
                self.data_remark(step)
            } else if step.now.is_some_and(|node| node.gap.is_some()) {
                " (its present contents are in no checkpoint and will be lost)"
            } else if self.warned.contains(&step.path) {
                " (changed between turns, but your machine may run it)"
            } else {
                match self.merged.get(&step.path) {
                    Some(false) => " (your edit stays)",
                    Some(true) => " (doubtful: what you or background work edited stays)",
                    None => "",
                }
            };
            let path = self.shown(&step.path) + if is_folder { "/" } else { "" };
            Some(PlanLine { verb, path, remark: remark.into() })
        })
    }

    fn data_remark(&self, step: &UndoStep) -> &'static str {
        if self.altered.contains(&step.path) {
            " (as it was last written; the version before that was not copied)"
        } else if self.unattributed.contains(&step.path) {
            UNATTRIBUTED
        } else if self.is_data_from_start {
            FROM_START
        } else {
            ""
        }
    }

    fn repository_line(&self, path: &Path) -> String {
        let tables = path.join("reftable");
        let remark = if is_jj_folder(path) {
            "jj's own files"
        } else if self.steps.iter().any(|step| step.path.starts_with(&tables)) {
            "git's own files; a reftable goes back whole, so run `git fetch` if the session pushed"
        } else {
            "git's own files; no object is deleted"
        };
        format!("restore {} ({remark})", self.shown(path))
    }

    fn left_lines(&self) -> Vec<String> {
        // Build output lies all over a project, and is no news.
        let ignored = Why::NotRecorded(Gap::Ignored);
        let is_output = |left: &&Left| left.why == ignored;
        let output: Vec<_> =
            self.left.iter().filter(is_output).map(|left| self.shown(&left.path)).collect();
        let is_one_line = output.len() >= GROUPED;
        let others = self.left.iter().filter(|left| !(is_one_line && is_output(left)));
        let others = others.map(|Left { path, why }| PlanLine {
            verb: "leave",
            path: self.shown(path),
            remark: format!(" ({})", why.describe()),
        });
        let mut lines = by_folder(&others.collect::<Vec<_>>());
        if is_one_line {
            let names = shorten(output.into_iter(), GROUPED - 1).join(", ");
            lines.push(format!("leave   {names} ({})", ignored.describe()));
        }
        lines
    }
}

fn by_folder(lines: &[PlanLine]) -> Vec<String> {
    let key = |line: &PlanLine| Some((line.verb, line.remark.clone(), top_folder(&line.path)?));
    group(lines, GROUPED, key).iter().map(|members| describe(members)).collect()
}

fn describe(members: &[&PlanLine]) -> String {
    let PlanLine { verb, path, remark } = members[0];
    if members.len() == 1 {
        return format!("{verb:7} {path}{remark}");
    }
    let folder = common_folder(members.iter().map(|line| line.path.as_str()));
    format!("{verb:7} {} paths in {folder}{remark}", members.len())
}
