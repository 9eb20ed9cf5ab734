//! What one checkpoint's session changed, file by file.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use console::Style;
use serde::{Serialize, Serializer};

use super::changes::Changes;
use super::patch;
use super::paths::ChosenPaths;
use super::receipt::{FileChange, FileStatus, Receipt};
use super::tree::{Change, EntryKind};
use crate::error::Result;
use crate::text;

/// How long the search for the smallest diff of one file may take.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    /// The files' own bytes, for `git apply`.
    Exact,
    /// Without control characters.
    Terminal { colour: bool },
}

/// A receipt for the chosen paths, with each file's patch.
#[derive(Debug, Default, Serialize)]
pub struct Diff {
    #[serde(flatten)]
    pub(super) receipt: Receipt,
    /// The session has not ended, so these are its changes so far.
    pub(super) running: bool,
    #[serde(serialize_with = "as_text")]
    pub(super) patch: Vec<u8>,
}

impl Diff {
    pub(super) fn new(changes: &Changes, selection: &ChosenPaths) -> Result<Self> {
        // `git apply` refuses a patch that touches `.git`, so these appear only when named.
        let settings = changes.settings().filter(|(repository, change)| {
            let names_it = |path: &PathBuf| {
                path.starts_with(&repository.path) && change.path.starts_with(path)
            };
            !change.is_only_folder()
                && change.gap().is_none()
                && selection.paths().iter().any(names_it)
        });
        let mut chosen: Vec<&Change> =
            changes.files().filter(|change| selection.includes(&change.path)).collect();
        chosen.extend(settings.map(|(_, change)| change));

        let mut receipt = Receipt::outline(changes)?;
        let mut patch = Vec::new();
        for change in chosen {
            let deadline = Instant::now() + PATIENCE;
            receipt.add_file(FileChange::new(changes, change, deadline)?);
            if change.involves(EntryKind::File) || change.involves(EntryKind::Link) {
                patch.extend(patch::render(changes, change, deadline + PATIENCE)?);
            }
        }
        Ok(Self { receipt, running: false, patch })
    }

    /// The unified diff.
    pub fn patch(&self, look: Look) -> Vec<u8> {
        let Look::Terminal { colour } = look else { return self.patch.clone() };
        let mut shown = String::new();
        let mut in_header = false;
        for line in text::printable_lines(&String::from_utf8_lossy(&self.patch)).lines() {
            in_header = line.starts_with("diff --git ") || (in_header && !line.starts_with("@@"));
            let style = match line.bytes().next() {
                _ if in_header => Style::new().bold(),
                Some(b'@') => Style::new().cyan(),
                Some(b'+') => Style::new().green(),
                Some(b'-') => Style::new().red(),
                _ => Style::new(),
            };
            shown += &format!("{}\n", style.force_styling(colour).apply_to(line));
        }
        shown.into_bytes()
    }

    /// A line for each file, then the receipt with nothing cut short. Safe for a terminal.
    pub fn stat(&self, colour: bool) -> String {
        let files = &self.receipt.files;
        let width =
            files.iter().map(|file| console::measure_text_width(&file.path)).max().unwrap_or(0);
        let mut shown = String::new();
        for file in files {
            let letter = match file.status {
                FileStatus::Added => 'A',
                FileStatus::Modified => 'M',
                FileStatus::Deleted => 'D',
            };
            let counts = if file.binary {
                "binary".into()
            } else {
                line_counts(file.lines_added, file.lines_removed, colour)
            };
            let path = console::pad_str(&file.path, width.min(60), console::Alignment::Left, None);
            shown += &format!("{letter} {path}  {counts}\n");
        }
        shown + &self.receipt.render_whole(colour)
    }
}

pub(super) fn line_counts(added: usize, removed: usize, colour: bool) -> String {
    let style = Style::new().force_styling(colour);
    format!(
        "{} {}",
        style.clone().green().apply_to(format!("+{added}")),
        style.red().apply_to(format!("-{removed}"))
    )
}

fn as_text<S: Serializer>(patch: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&String::from_utf8_lossy(patch))
}
