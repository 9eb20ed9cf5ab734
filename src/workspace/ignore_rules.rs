//! Compiles ignore files that a session can write.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::files::Allowance;

/// What a pattern takes while it is compiled. A wildcard makes it a regular expression.
const LINE_BYTES: usize = 512;
const PER_BYTE: usize = 64;
const PER_WILDCARD: usize = 2048;
/// The compiler nests them by recursion.
const MAX_BRACES: usize = 64;

/// Pays for one pattern, in git's syntax or Docker's.
#[must_use]
pub fn pay_for(pattern: &str, memory: &mut Allowance) -> Option<()> {
    if pattern.matches('{').count() > MAX_BRACES {
        return None;
    }
    let wildcards = pattern.matches(['*', '?', '[', ',']).count();
    memory.spend(LINE_BYTES + pattern.len() * PER_BYTE + wildcards * PER_WILDCARD)
}

/// `None` if the rules would take more than is left. A line that is no pattern counts for nothing,
/// as in git.
pub fn compile(folder: &Path, rules: &str, memory: &mut Allowance) -> Option<Gitignore> {
    let patterns = || rules.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let mut left = memory.clone();
    patterns().try_for_each(|pattern| pay_for(pattern, &mut left))?;
    *memory = left;
    let mut builder = GitignoreBuilder::new(folder);
    for pattern in patterns() {
        drop(builder.add_line(None, pattern));
    }
    builder.build().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_share_an_allowance_and_one_that_is_too_costly_takes_none_of_it() {
        let mut memory = Allowance::default();
        let mut compiled = |rules: &str| compile(Path::new(""), rules, &mut memory);
        assert!(compiled(&"a?".repeat(200_000)).is_none());
        assert!(compiled(&("{".repeat(20_000) + &"}".repeat(20_000))).is_none());
        let long: String = (0..15_000).map(|number| format!("/generated/{number}.c\n")).collect();
        assert!(compiled(&long).unwrap().matched("generated/7.c", false).is_ignore());
        assert!(compiled(&long).is_none());
    }
}
