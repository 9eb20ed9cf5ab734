//! Which of the host's files and folders a running session may be given, and how they are read.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::claude::links::Links;
use crate::error::{Error, Result};
use crate::files::{self, NamedPath, named};
use crate::gateway::offers::Subject;
use crate::home::Setup;
use crate::host::Host;
use crate::plan::{self, Plan};
use crate::protocol::guest::PASTED_FOLDER;

const MAX_FILE_BYTES: u64 = 64 << 20;
/// Linux's desktops mount removable drives here, among the system's own files.
const DRIVES: &str = "/run/media";

/// What to offer for a pasted path. `None` if the session has it, or it may be one of the container's.
pub fn subject_of(setup: &Setup, plan: &Plan, path: &Path) -> Result<Option<Subject>> {
    if is_mounted(plan, path) || !(path.is_file() || path.is_dir()) {
        return Ok(None);
    }
    if path.is_dir() {
        // A path such as `/tmp` is more often text than a wish, so its refusal is no news.
        return Ok(folder(setup, plan, path).ok().map(Subject::Folder));
    }
    let real = named::real_path(&setup.host, path)?;
    // It may be hidden from the session on purpose.
    if is_mounted(plan, &real) {
        return Ok(None);
    }
    if !real.starts_with(DRIVES) && Links::new(setup, &[]).unseen().any(|it| real.starts_with(it)) {
        return Err(Error::new("it lies where credentials or the system's own files are kept"));
    }
    Ok(Some(Subject::File { named: files::without_dots(path), real }))
}

/// The real path of a folder to add. Those that only a launch may mount are refused.
pub fn folder(setup: &Setup, plan: &Plan, written: &Path) -> Result<PathBuf> {
    let real = named::folder(&setup.host, written)?.path().to_owned();
    if is_mounted(plan, &real) {
        return Err(Error::new(format!("the session has {} already", real.display())));
    }
    let overlaps = |other: &Path| {
        other.starts_with(&real) || (real.starts_with(other) && !real.starts_with(DRIVES))
    };
    // This process has chosen its programs, in the belief that no container writes them.
    let mut programs = std::env::split_paths(setup.host.var("PATH").unwrap_or_default());
    let problem = if !plan::is_free(&real) {
        "is one that the container needs of its own"
    } else if Links::new(setup, &[]).unseen().any(overlaps) {
        "is or holds a place for credentials"
    } else if programs.any(|folder| files::nearly_real(&folder).starts_with(&real)) {
        "holds programs on your PATH"
    } else {
        return Ok(real);
    };
    Err(Error::new(format!("{} {problem}", real.display())).hint("choose a folder within it"))
}

fn is_mounted(plan: &Plan, path: &Path) -> bool {
    let mounts = plan.container().into_iter().flat_map(|planned| &planned.spec.mounts);
    let same_place = mounts.filter(|mount| mount.source == mount.target).map(|mount| &mount.source);
    same_place.chain(&plan.workspace).any(|folder| path.starts_with(folder))
}

/// Behind no link that a container could have made.
pub fn read_file(host: &Host, path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    NamedPath::new(path).open(host)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Error::new(format!("it is over {} MiB", MAX_FILE_BYTES >> 20))
            .hint("add its folder instead"));
    }
    Ok(bytes)
}

/// Only what really is an image, since nobody is asked about one.
pub fn read_image(host: &Host, path: &Path) -> Result<Vec<u8>> {
    let bytes = read_file(host, path)?;
    let signatures = [&b"\x89PNG\r\n\x1a\n"[..], b"\xff\xd8\xff", b"GIF87a", b"GIF89a"];
    let is_webp = bytes.starts_with(b"RIFF") && bytes.get(8..12) == Some(b"WEBP");
    if !is_webp && !signatures.iter().any(|signature| bytes.starts_with(signature)) {
        return Err(Error::new("it is no PNG, JPEG, GIF or WebP image"));
    }
    Ok(bytes)
}

/// A path inside, with nothing in it that needs quoting.
pub fn place_of_copy(path: &Path, contents: &[u8]) -> String {
    let plain = |part: &std::ffi::OsStr| -> String {
        let letter = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
        part.to_string_lossy().chars().map(letter).take(64).collect()
    };
    let parts = Vec::from_iter(path.file_stem().into_iter().chain(path.extension()).map(plain));
    format!("{PASTED_FOLDER}/{}/{}", &blake3::hash(contents).to_hex()[..8], parts.join("."))
}
