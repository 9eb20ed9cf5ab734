//! One changed file in the format of `git diff`.

use std::path::Path;
use std::time::Instant;

use super::changes::Changes;
use super::lines::Texts;
use super::paths;
use super::tree::{Change, EntryKind, Node};
use crate::error::Result;

/// Empty for what the format cannot express: folders, FIFOs, and modes beyond the owner's `x`.
pub fn render(changes: &Changes, change: &Change, deadline: Instant) -> Result<Vec<u8>> {
    let [before, after] =
        [change.before, change.after].map(|node| node.filter(|node| node.has_contents()));
    let section = |before, after| {
        section(changes, &Change { path: change.path.clone(), before, after }, deadline)
    };
    match (before, after) {
        // Git writes a change of kind as a deletion and a creation.
        (Some(old), Some(new)) if old.kind != new.kind => {
            Ok([section(before, None)?, section(None, after)?].concat())
        }
        _ => section(before, after),
    }
}

fn section(changes: &Changes, change: &Change, deadline: Instant) -> Result<Vec<u8>> {
    let modes = match (change.before.map(git_mode), change.after.map(git_mode)) {
        (None, Some(new)) => format!("new file mode {new}\n"),
        (Some(old), None) => format!("deleted file mode {old}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old}\nnew mode {new}\n"),
        _ => String::new(),
    };
    let contents = |node: Option<Node>| node.filter(|node| node.size > 0).map(|node| node.id);
    let is_edited = contents(change.before) != contents(change.after);
    let name = paths::relative(&changes.scope.root, &change.path);
    let (old_name, new_name) = (quote("a/", name), quote("b/", name));
    let mut patch = Vec::new();
    if is_edited || !modes.is_empty() {
        patch.extend(format!("diff --git {old_name} {new_name}\n{modes}").bytes());
    }
    if !is_edited {
        return Ok(patch);
    }
    let old_name = if change.before.is_some() { &old_name } else { "/dev/null" };
    let new_name = if change.after.is_some() { &new_name } else { "/dev/null" };
    match Texts::load(changes.store, change)? {
        None => patch.extend(format!("Binary files {old_name} and {new_name} differ\n").bytes()),
        Some(texts) => {
            patch.extend(format!("--- {old_name}\n+++ {new_name}\n").bytes());
            texts.write_hunks(deadline, &mut patch);
        }
    }
    Ok(patch)
}

fn git_mode(node: Node) -> &'static str {
    match node.kind {
        EntryKind::Link => "120000",
        _ if node.mode & 0o100 != 0 => "100755",
        _ => "100644",
    }
}

/// In C's quotes, unless every byte is plain ASCII.
fn quote(prefix: &str, name: &Path) -> String {
    let bytes = paths::to_bytes(name.strip_prefix("/").unwrap_or(name));
    let is_plain = |byte: &u8| byte.is_ascii_graphic() && !b"\"\\".contains(byte);
    let escape = |byte: &u8| {
        if is_plain(byte) || *byte == b' ' {
            char::from(*byte).into()
        } else {
            format!("\\{byte:03o}")
        }
    };
    let escaped: String = bytes.iter().map(escape).collect();
    if bytes.iter().all(is_plain) {
        format!("{prefix}{escaped}")
    } else {
        format!("\"{prefix}{escaped}\"")
    }
}
