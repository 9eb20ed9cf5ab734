//! What differs between two copies of a dev container's files, for the user to judge.

use std::collections::BTreeSet;
use std::path::Path;

use super::inputs::{Item, Manifest};
use crate::text;

/// Beyond these the text says what it left out, and where to read it.
const MAX_FILES: usize = 200;
const MAX_LINES: usize = 500;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// A manifest, and the folder that holds its files.
pub type Side<'a> = (&'a Manifest, &'a Path);

pub fn paths<'a>(old: &'a Manifest, new: &'a Manifest) -> Vec<&'a str> {
    let all: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    all.into_iter().filter(|path| old.get(*path) != new.get(*path)).map(String::as_str).collect()
}

/// The paths in `first` come first, so that no flood of others can push them out.
pub fn render(old: Side, new: Side, first: &[&Path]) -> String {
    let mut changed = paths(old.0, new.0);
    changed.sort_by_key(|path| !first.contains(&Path::new(path)));
    let (mut lines, mut is_whole) = (Vec::new(), changed.len() <= MAX_FILES);
    for path in changed.iter().take(MAX_FILES) {
        let how = match (old.0.get(*path), new.0.get(*path)) {
            (_, None) => "removed".into(),
            (_, Some(Item::Link(target))) => format!("a link to {target}"),
            (_, Some(Item::Folder)) => "a new folder".into(),
            (None, _) => "new".into(),
            _ => String::from("changed"),
        };
        lines.push(text::printable(&format!("{path} ({how})")));
        let Some((before, after)) = text_of(old, path).zip(text_of(new, path)) else {
            lines.push("  It is not text, or is too large to show.".into());
            is_whole = false;
            continue;
        };
        let mut config = similar::TextDiff::configure();
        let diff = config.timeout(std::time::Duration::from_secs(1)).diff_lines(&before, &after);
        let diff = diff.unified_diff().missing_newline_hint(false).to_string();
        let shown = diff.split_terminator('\n').filter(|_| new.0.contains_key(*path));
        let mut shown = shown.map(|line| format!("  {}", visible(line)));
        lines.extend(shown.by_ref().take(MAX_LINES));
        if let left @ 1.. = shown.count() {
            lines.push(format!("  {} more", text::count(left, "line")));
            is_whole = false;
        }
    }
    if !is_whole {
        lines.push(format!(
            "Not all of it is shown. Of the {}, the new versions are in {}",
            text::count(changed.len(), "changed path"),
            new.1.display()
        ));
    }
    lines.join("\n")
}

/// Empty for what is no file.
fn text_of((manifest, folder): Side, path: &str) -> Option<String> {
    let Some(Item::File { .. }) = manifest.get(path) else { return Some(String::new()) };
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
