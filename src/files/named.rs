//! Paths that the user names. Any of the user's folders may have been some session's workspace,
//! so a link counts only where no container could have put it: in the home folder itself, or in
//! one of the system's.

use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Untrusted;
use crate::error::{Context, Error, Result};
use crate::host::Host;
use crate::text;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;
/// The caller's own descriptors, as a shell's `<(command)` names them.
const DESCRIPTORS: &[&str] = &["/dev/fd", "/dev/stdin", "/dev/null", "/proc/self/fd"];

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
    let real = real_path(host, written)?;
    open_real(&real).ok_or_else(|| {
        Error::new(format!("{} is not a folder that can be read", real.display()))
            .hint("check the path")
    })
}

/// Step by step, since a running session can put a link in a folder's place.
fn open_real(real: &Path) -> Option<Untrusted> {
    let root = Untrusted::open(Path::new("/")).ok()?;
    real.iter().skip(1).try_fold(root, |folder, name| folder.folder(name))
}

/// The text of a regular file or of one of the caller's descriptors, of at most `limit` bytes.
pub fn read_text(host: &Host, written: &Path, limit: u64) -> Result<String> {
    let plain = written.iter().all(|part| part != "..");
    let is_descriptor =
        |own: &&str| written == Path::new(own) || written.parent() == Some(Path::new(own));
    let file = if plain && DESCRIPTORS.iter().any(is_descriptor) {
        Some(fs_err::File::open(written)?.into_file())
    } else {
        let real = real_path(host, written)?;
        let place = real.parent().and_then(open_real).zip(real.file_name());
        place.map_or(Ok(None), |(folder, name)| folder.file(name))?
    };
    let shown = written.display();
    let file = file.ok_or_else(|| Error::new(format!("{shown} is not a file")))?;
    let mut bytes = Vec::new();
    file.take(limit + 1).read_to_end(&mut bytes).context(format_args!("cannot read {shown}"))?;
    if bytes.len() as u64 > limit {
        return Err(Error::new(format!("{shown} is over {} MiB", limit >> 20)).hint("shorten it"));
    }
    Ok(text::decode(&bytes))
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
        let read = |path: &str| read_text(&host, path.as_ref(), 1 << 20);
        for path in ["task", "./docs/../task", "~/mine/task"] {
            assert_eq!(read(path).unwrap(), "a\nb", "{path}");
        }
        for path in ["planted", "~/mine/planted", "~/by-way-of-planted", "~/loop"] {
            assert!(read(path).unwrap_err().message.contains("is a link"), "{path}");
        }
        assert!(read("docs").unwrap_err().message.contains("not a regular file"));
    }
}
