//! The rows that show a file's changes of memory, which a session may have padded. Pure.

use crate::claude::exchange::hidden;
use crate::claude::exchange::memory::LineChange;

/// A longer run of blank lines or of spaces is given as a number.
const MAX_BLANK_LINES: usize = 2;
const MAX_SPACES: usize = 8;
const TAB_SPACES: usize = 4;

/// No row is wider than `columns`, so the terminal begins none without a sign.
pub fn rows(name: &str, changes: &[LineChange], columns: usize) -> Vec<String> {
    let mut rows = wrapped(&without_padding(name), ["  ", "  …"], columns);
    let lines = Vec::from_iter(changes.iter().map(|change| match change {
        LineChange::Added(line) => ('+', without_padding(line)),
        LineChange::Removed(line) => ('-', without_padding(line)),
    }));
    for run in lines.chunk_by(|left, right| left == right && left.1.is_empty()) {
        let (sign, line) = &run[0];
        let starts = [&*format!("    {sign} "), &*format!("    {sign}… ")];
        if run.len() > MAX_BLANK_LINES {
            rows.extend(wrapped(&format!("[{} blank lines]", run.len()), starts, columns));
        } else {
            rows.extend(run.iter().flat_map(|_| wrapped(line, starts, columns)));
        }
    }
    rows
}

fn without_padding(line: &str) -> String {
    let (mut shown, mut spaces) = (String::new(), 0);
    for character in hidden::visible(line).chars() {
        if character == '\t' {
            spaces += TAB_SPACES;
        } else if character.is_whitespace() || character == '\u{2800}' {
            // The Braille pattern without dots looks like a space too.
            spaces += 1;
        } else {
            if spaces > MAX_SPACES {
                shown += &format!(" [{spaces} spaces] ");
            } else {
                shown += &" ".repeat(spaces);
            }
            shown.push(character);
            spaces = 0;
        }
    }
    shown
}

/// The first row begins with the first of `starts`, and each other with the second.
fn wrapped(line: &str, starts: [&str; 2], columns: usize) -> Vec<String> {
    // Terminals differ on the width of all but ASCII, so each gets the most that it can take.
    let width = |character: char| if character.is_ascii() { 1 } else { 2 };
    let [first_width, later_width] = starts.map(|start| start.chars().map(width).sum::<usize>());
    let (mut rows, mut row, mut used) = (Vec::new(), starts[0].to_owned(), first_width);
    for character in line.chars() {
        if used + width(character) > columns {
            rows.push(std::mem::replace(&mut row, starts[1].into()));
            used = later_width;
        }
        row.push(character);
        used += width(character);
    }
    rows.push(row.trim_end().into());
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_becomes_a_number_and_every_row_has_its_sign() {
        let mut changes = vec![LineChange::Added("\u{3000}\t".into()); 3000];
        changes.extend([
            LineChange::Removed(String::new()),
            LineChange::Added(format!("a{}b", "\u{a0}\u{200b}\u{2800}".repeat(50))),
            LineChange::Added("\t12345678901234567890    - 語語語語語語".into()),
        ]);
        let wanted = [
            "  a.md",
            "    + [3000 blank lines]",
            "    -",
            "    + a [100 spaces] b",
            "    +     12345678901234",
            "    +… 567890    - 語語",
            "    +… 語語語語",
        ];
        assert_eq!(rows("a.md", &changes, 24), wanted);
    }
}
