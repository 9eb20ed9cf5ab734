//! Compares two versions of a file line by line, as bytes.

use std::ops::Range;
use std::time::Instant;

use similar::{Algorithm, DiffOp, DiffTag};

use super::store::CheckpointStore;
use super::tree::{Change, Node};
use crate::error::Result;
use crate::files::Allowance;

const CONTEXT_LINES: usize = 3;

/// Git looks as far for a NUL.
const BINARY_PROBE: usize = 8000;

/// What a comparison takes in memory for each line.
const LINE_BYTES: usize = 48;

pub struct Texts {
    pub before: Vec<u8>,
    pub after: Vec<u8>,
}

impl Texts {
    /// `None` if either version is binary or too large to compare. An absent one is empty.
    pub fn load(store: &CheckpointStore, change: &Change) -> Result<Option<Self>> {
        let text = |node: Option<Node>| -> Result<Option<Vec<u8>>> {
            if !node.is_some_and(Node::has_contents) {
                return Ok(Some(Vec::new()));
            }
            Ok(store.contents(node)?.filter(|bytes| is_comparable(bytes)))
        };
        Ok(text(change.before)?
            .zip(text(change.after)?)
            .map(|(before, after)| Self { before, after }))
    }

    /// Lines added and removed. Past the deadline the answer is right but not the smallest.
    pub fn count(&self, deadline: Instant) -> (usize, usize) {
        let steps = steps(&split(&self.before), &split(&self.after), deadline);
        let edits = steps.iter().filter(|step| step.tag() != DiffTag::Equal);
        edits.fold((0, 0), |(added, removed), step| {
            (added + step.new_range().len(), removed + step.old_range().len())
        })
    }

    pub fn write_hunks(&self, deadline: Instant, patch: &mut Vec<u8>) {
        let (old, new) = (split(&self.before), split(&self.after));
        for hunk in similar::group_diff_ops(steps(&old, &new, deadline), CONTEXT_LINES) {
            let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
            let old_span = span(first.old_range().start..last.old_range().end);
            let new_span = span(first.new_range().start..last.new_range().end);
            patch.extend(format!("@@ -{old_span} +{new_span} @@\n").bytes());
            for step in &hunk {
                if step.tag() == DiffTag::Equal {
                    write_lines(b' ', &old[step.old_range()], patch);
                } else {
                    write_lines(b'-', &old[step.old_range()], patch);
                    write_lines(b'+', &new[step.new_range()], patch);
                }
            }
        }
    }
}

fn is_comparable(bytes: &[u8]) -> bool {
    let lines = memchr::memchr_iter(b'\n', bytes).count();
    !bytes[..bytes.len().min(BINARY_PROBE)].contains(&0)
        && Allowance::for_input(bytes.len()).spend(lines * LINE_BYTES).is_some()
}

/// Only a line feed ends a line, as in git.
fn split(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

/// The library can misplace the empty side of an insertion or deletion, so positions are recounted.
fn steps(old: &[&[u8]], new: &[&[u8]], deadline: Instant) -> Vec<DiffOp> {
    let (mut old_end, mut new_end) = (0, 0);
    let steps = similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(deadline));
    let recounted = steps.into_iter().map(|step| {
        let (old_index, new_index) = (old_end, new_end);
        let (old_len, new_len) = (step.old_range().len(), step.new_range().len());
        (old_end, new_end) = (old_index + old_len, new_index + new_len);
        match step.tag() {
            DiffTag::Equal => DiffOp::Equal { old_index, new_index, len: old_len },
            _ => DiffOp::Replace { old_index, old_len, new_index, new_len },
        }
    });
    recounted.collect()
}

fn span(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => format!("{}", lines.start + 1),
        length => format!("{},{length}", lines.start + 1),
    }
}

fn write_lines(sign: u8, lines: &[&[u8]], patch: &mut Vec<u8>) {
    for line in lines {
        patch.push(sign);
        patch.extend(*line);
        if !line.ends_with(b"\n") {
            patch.extend(b"\n\\ No newline at end of file\n");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_file_is_compared_unless_its_lines_are_tiny() {
        assert!(is_comparable(&b"a line of ordinary length\n".repeat(500_000)));
        assert!(is_comparable(&b"\n".repeat(500_000)));
        assert!(!is_comparable(&b"\n".repeat(14_000_000)));
    }
}
