//! Paths that the user names. Any of the user's folders may have been some session's workspace,
//! so a link counts only where no container could have put it: in the home folder itself, or in
//! one of the system's.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use clap::builder::{MapValueParser, PathBufValueParser, TypedValueParser, ValueParserFactory};

use super::Untrusted;
use crate::error::{Context, Error, Result};
use crate::host::Host;
use crate::text;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;
/// The caller's own descriptors, as a shell's `<(command)` names them.
const DESCRIPTORS: &[&str] =
    &["/dev/fd", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/null", "/proc/self/fd"];

/// The type of every option that takes a path. It is no `Path`, so it cannot be opened unchecked.
#[derive(Clone, Debug)]
pub struct NamedPath(PathBuf);

impl ValueParserFactory for NamedPath {
    type Parser = MapValueParser<PathBufValueParser, fn(PathBuf) -> Self>;

    fn value_parser() -> Self::Parser {
        PathBufValueParser::new().map(Self)
    }
}

impl std::fmt::Display for NamedPath {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.display().fmt(formatter)
    }
}

impl NamedPath {
    pub fn new(written: impl Into<PathBuf>) -> Self {
        Self(written.into())
    }

    /// For code that makes these checks itself.
    pub fn unchecked(&self) -> &Path {
        &self.0
    }

    /// `-`, which some options take for stdin.
    pub fn is_dash(&self) -> bool {
        self.0 == Path::new("-")
    }

    pub fn folder(&self, host: &Host) -> Result<Untrusted> {
        folder(host, &self.0)
    }

    /// A regular file, or one of the caller's descriptors.
    pub fn open(&self, host: &Host) -> Result<File> {
        if self.is_descriptor() {
            return Ok(fs_err::File::open(&self.0)?.into_file());
        }
        let real = real_path(host, &self.0)?;
        self.check_regular(&real)?;
        let place = real.parent().and_then(open_real).zip(real.file_name());
        let file = place.map_or(Ok(None), |(folder, name)| folder.file(name))?;
        file.ok_or_else(|| Error::new(format!("{self} is not a file")))
    }

    /// Like [`Self::open`]. A missing file is made, for the user alone.
    pub fn open_to_append(&self, host: &Host) -> Result<File> {
        if self.is_descriptor() {
            let mut options = fs_err::OpenOptions::new();
            return Ok(options.append(true).open(&self.0)?.into_file());
        }
        let path = host.resolve(&self.0);
        let path = if path.is_symlink() { real_path(host, &path)? } else { path };
        let (parent, name) = (path.parent().zip(path.file_name()))
            .ok_or_else(|| Error::new(format!("{self} is not a file")))?;
        let folder = folder(host, parent)?;
        self.check_regular(&folder.path().join(name))?;
        folder.open_to_append(name)
    }

    /// Of at most `limit` bytes.
    pub fn read_text(&self, host: &Host, limit: u64) -> Result<String> {
        let mut bytes = Vec::new();
        (self.open(host)?.take(limit + 1).read_to_end(&mut bytes))
            .context(format_args!("cannot read {self}"))?;
        if bytes.len() as u64 > limit {
            return Err(
                Error::new(format!("{self} is over {} MiB", limit >> 20)).hint("shorten it")
            );
        }
        Ok(text::decode(&bytes))
    }

    /// Only for the advice: opening it checks again.
    fn check_regular(&self, real: &Path) -> Result<()> {
        if real.exists() && !real.is_file() {
            return Err(Error::new(format!("{self} is not a regular file"))
                .hint("name a file, or a descriptor such as /dev/stdin or <(command)"));
        }
        Ok(())
    }

    fn is_descriptor(&self) -> bool {
        let is_own = |own: &Path| self.0 == own || self.0.parent() == Some(own);
        self.0.iter().all(|part| part != "..") && DESCRIPTORS.iter().map(Path::new).any(is_own)
    }
}

/// The canonical path of something that exists.
pub fn real_path(host: &Host, written: &Path) -> Result<PathBuf> {
    let is_safe = |folder: &Path| {
        let closed = |metadata: std::fs::Metadata| {
            metadata.uid() != host.uid && metadata.mode() & 0o022 == 0
        };
        host.home.canonicalize().is_ok_and(|home| home.starts_with(folder))
            || host.home.starts_with(folder)
            || folder.metadata().is_ok_and(closed)
    };
    resolve(host, written, is_safe)
}

/// Follows a link only if `is_safe` holds for the folder that it is in.
pub fn resolve(host: &Host, written: &Path, is_safe: impl Fn(&Path) -> bool) -> Result<PathBuf> {
    let parts = |path: &Path| path.iter().rev().map(PathBuf::from).collect::<Vec<_>>();
    let path = host.resolve(written);
    let (mut real, mut remaining, mut links) = (PathBuf::new(), parts(&path), 0);
    while let Some(part) = remaining.pop() {
        let next = real.join(&part);
        if part == Path::new("..") {
            real.pop();
        } else if !next.symlink_metadata().context(path.display())?.is_symlink() {
            real = next.components().collect();
        } else if is_safe(&real) && links < MAX_LINKS {
            links += 1;
            remaining.extend(parts(&fs_err::read_link(next)?));
        } else {
            let meant = path.canonicalize().unwrap_or(fs_err::read_link(&next)?);
            let link = next.display();
            return Err(Error::new(format!("{link} is a link, which a container could have made"))
                .hint(format!("if you do mean {}, write that path", meant.display())));
        }
    }
    Ok(real)
}

pub fn folder(host: &Host, written: &Path) -> Result<Untrusted> {
    let path = host.resolve(written);
    let real = path.symlink_metadata().ok().map(|_| real_path(host, written)).transpose()?;
    real.as_deref().and_then(open_real).ok_or_else(|| {
        Error::new(format!("{} is not a folder that can be read", path.display()))
            .hint("check the path")
    })
}

/// Step by step, since a running session can put a link in a folder's place.
fn open_real(real: &Path) -> Option<Untrusted> {
    let root = Untrusted::open(Path::new("/")).ok()?;
    real.iter().skip(1).try_fold(root, |folder, name| folder.folder(name))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_link_counts_in_the_home_folder_and_not_in_a_project() {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().canonicalize().unwrap();
        let cwd = home.join("project");
        std::fs::create_dir_all(cwd.join("docs")).unwrap();
        std::fs::write(cwd.join("task"), "\u{feff}a\r\nb").unwrap();
        for (target, link) in [
            ("project", "mine"),
            ("task", "project/planted"),
            ("project/planted", "by-way-of-planted"),
            ("loop", "loop"),
        ] {
            symlink(target, home.join(link)).unwrap();
        }
        let uid = rustix::process::geteuid().as_raw();
        let host = Host { home, cwd, uid, ..Host::default() };
        let read = |path: &str| NamedPath::new(path).read_text(&host, 1 << 20);
        for path in ["task", "./docs/../task", "~/mine/task"] {
            assert_eq!(read(path).unwrap(), "a\nb", "{path}");
        }
        for path in ["planted", "~/mine/planted", "~/by-way-of-planted", "~/loop"] {
            assert!(read(path).unwrap_err().message.contains("is a link"), "{path}");
        }
        assert!(read("docs").unwrap_err().message.contains("not a regular file"));
    }
}
