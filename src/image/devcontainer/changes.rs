//! What differs between two copies of a dev container's files, for the user to judge.

use std::collections::BTreeSet;
use std::path::Path;

use super::inputs::{InputEntry, Manifest};
use crate::text;

/// Beyond these the text says what it left out, and where to read it.
const MAX_FILES: usize = 200;
const MAX_LINES_OF_FILE: usize = 500;
const MAX_LINES: usize = 2000;
const MAX_LINE_BYTES: usize = 1000;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// A manifest, and the folder that holds its files.
pub type ComparedFiles<'a> = (&'a Manifest, &'a Path);

pub fn paths<'a>(old: &'a Manifest, new: &'a Manifest) -> Vec<&'a str> {
    let all: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    all.into_iter().filter(|path| old.get(*path) != new.get(*path)).map(String::as_str).collect()
}

/// No flood of other paths can push out those in `main`. They come last, next to the question.
pub fn render(old: ComparedFiles, new: ComparedFiles, main: &[&Path]) -> String {
    let mut changed = paths(old.0, new.0);
    changed.sort_by_key(|path| !main.contains(&Path::new(path)));
    let (mut lines, mut is_whole) = (Vec::new(), changed.len() <= MAX_FILES);
    let mut main_lines = 0;
    for path in changed.iter().take(MAX_FILES) {
        let how = match (old.0.get(*path), new.0.get(*path)) {
            (_, None) => "removed".into(),
            (_, Some(InputEntry::Link(target))) => format!("a link to {target}"),
            (_, Some(InputEntry::Folder)) => "a new folder".into(),
            (None, _) => "new".into(),
            _ => String::from("changed"),
        };
        lines.push(text::printable(&format!("{path} ({how})")));
        if new.0.contains_key(*path) {
            let room = MAX_LINES.saturating_sub(lines.len()).min(MAX_LINES_OF_FILE);
            is_whole &= add_difference(&mut lines, text_of(old, path), text_of(new, path), room);
        }
        if main.contains(&Path::new(path)) {
            main_lines = lines.len();
        }
    }
    lines.rotate_left(main_lines);
    if !is_whole {
        lines.push(format!(
            "Not all of it is shown. Of the {}, the new versions are in {}",
            text::count(changed.len(), "changed path"),
            new.1.display()
        ));
    }
    lines.join("\n")
}

/// Gives whether all of it is shown.
fn add_difference(
    lines: &mut Vec<String>,
    before: Option<String>,
    after: Option<String>,
    room: usize,
) -> bool {
    let Some(after) = after else {
        lines.push("  It is not text, or is too large to show.".into());
        return false;
    };
    let (before, mut config) = (before.unwrap_or_default(), similar::TextDiff::configure());
    let diff = config.timeout(std::time::Duration::from_secs(1)).diff_lines(&before, &after);
    let diff = diff.unified_diff().missing_newline_hint(false).to_string();
    let (mut all, mut is_whole) = (diff.split_terminator('\n'), true);
    for line in all.by_ref().take(room).map(visible) {
        is_whole &= line.len() <= MAX_LINE_BYTES;
        lines.push(format!("  {}", text::shortened(&line, MAX_LINE_BYTES)));
    }
    let left = all.count();
    if left > 0 {
        lines.push(format!("  {} more", text::count(left, "line")));
    }
    is_whole && left == 0
}

/// Empty for what is no file.
fn text_of((manifest, folder): ComparedFiles, path: &str) -> Option<String> {
    let Some(InputEntry::File { .. }) = manifest.get(path) else { return Some(String::new()) };
    let file = Some(folder.join(path))
        .filter(|file| file.metadata().is_ok_and(|found| found.len() <= MAX_FILE_BYTES))?;
    Some(text::decode(&std::fs::read(file).ok()?)).filter(|text| !text.contains('\0'))
}

/// A character that would steer the terminal is spelt out, since the build still sees it.
fn visible(line: &str) -> String {
    let spelt = |character: char| match text::printable_lines(&character.to_string()) {
        kept if kept.is_empty() => character.escape_default().to_string(),
        kept => kept,
    };
    line.chars().map(spelt).collect()
}
