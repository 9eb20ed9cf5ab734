//! Paths in a build's context, as `COPY` and `.dockerignore` spell them.

use std::path::{Component, Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::error::{Error, Result};
use crate::files::Allowance;
use crate::workspace::ignore_rules;

/// Each counts from the context's top, and covers all below what it matches. The last match wins.
pub struct Patterns {
    matcher: Gitignore,
    /// Each pattern, and whether it is an exception.
    written: Vec<(PathBuf, bool)>,
}

impl Patterns {
    pub fn new<'a>(lines: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let invalid = |cause: ignore::Error| {
            Error::new(format!("the dev container's build has a bad pattern: {cause}"))
                .hint("correct it in the Dockerfile or in .dockerignore")
        };
        let (mut builder, mut written) = (GitignoreBuilder::new(""), Vec::new());
        let mut memory = Allowance::default();
        for line in lines.into_iter().map(str::trim).filter(|line| !line.is_empty()) {
            let (pattern, mark) = line.strip_prefix('!').map_or((line, ""), |rest| (rest, "!"));
            let mut path = PathBuf::new();
            for part in Path::new(pattern.trim()).components() {
                match part {
                    Component::Normal(name) => path.push(name),
                    Component::ParentDir => drop(path.pop()),
                    _ => {}
                }
            }
            for glob in [path.clone(), path.join("**")] {
                if !glob.as_os_str().is_empty() {
                    let line = format!("{mark}/{}", glob.display());
                    ignore_rules::pay_for(&line, &mut memory).ok_or_else(|| {
                        Error::new("the dev container's build has too many patterns")
                            .hint("shorten .dockerignore")
                    })?;
                    builder.add_line(None, &line).map_err(invalid)?;
                }
            }
            written.push((path, !mark.is_empty()));
        }
        Ok(Self { matcher: builder.build().map_err(invalid)?, written })
    }

    pub fn covers(&self, path: &Path) -> bool {
        self.matcher.matched(path, false).is_ignore()
    }

    /// Whether a pattern, or else an exception, may match something below this folder.
    pub fn reaches_into(&self, folder: &Path, exception: bool) -> bool {
        let reaches = |pattern: &Path| {
            let mut parts = pattern.iter().map(|part| part.to_string_lossy());
            for name in folder {
                match parts.next() {
                    Some(part) if part.contains("**") => return true,
                    Some(part) if part.contains(['*', '?', '[', '\\']) || *name == *part => {}
                    _ => return false,
                }
            }
            parts.next().is_some()
        };
        self.written.iter().any(|(pattern, kind)| *kind == exception && reaches(pattern))
    }
}
