//! Refuses a program that someone else could replace, as sshd does with its own files.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::ask::error::Result;
use crate::ask::{Error, ErrorKind};

const STICKY: u32 = 0o1000;
const WRITABLE_BY_OTHERS: u32 = 0o022;

/// The program's real path. Run that, so that no link can be moved after the check.
pub fn program(path: &Path, uid: u32) -> Result<PathBuf> {
    let real = path.canonicalize().map_err(|cause| unreadable(path, &cause))?;
    if !real.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0) {
        let error =
            ErrorKind::UntrustedBinary.error(format!("{} is not a program", real.display()));
        return Err(error.hint("name an executable file"));
    }
    check(&real, uid, false)?;
    folders_above(&real, uid)?;
    Ok(real)
}

/// Checks all that is in a package of scripts, and gives its real path.
pub fn package(path: &Path, uid: u32) -> Result<PathBuf> {
    let real = path.canonicalize().map_err(|cause| unreadable(path, &cause))?;
    folders_above(&real, uid)?;
    for entry in ignore::WalkBuilder::new(&real).standard_filters(false).build() {
        let entry = entry.map_err(|cause| unreadable(&real, &cause))?;
        if !entry.path_is_symlink() {
            check(entry.path(), uid, false)?;
        }
    }
    Ok(real)
}

fn folders_above(path: &Path, uid: u32) -> Result<()> {
    path.ancestors().skip(1).try_for_each(|folder| check(folder, uid, true))
}

fn check(path: &Path, uid: u32, is_above: bool) -> Result<()> {
    let metadata = path.symlink_metadata().map_err(|cause| unreadable(path, &cause))?;
    let Some((fault, remedy)) = fault(&metadata, uid, is_above) else { return Ok(()) };
    let quoted = shell_words::quote(&path.to_string_lossy()).into_owned();
    Err(ErrorKind::UntrustedBinary
        .error(format!("refusing an untrusted binary: {} {fault}", path.display()))
        .hint(format!("run `{remedy} {quoted}`, or install the CLI where only you can write")))
}

fn fault(metadata: &Metadata, uid: u32, is_above: bool) -> Option<(&'static str, &'static str)> {
    // In a sticky folder, such as /tmp, nobody can replace another's entry.
    let sticky = is_above && metadata.mode() & STICKY != 0;
    if ![0, uid].contains(&metadata.uid()) {
        Some(("belongs to another user", "chown root"))
    } else if metadata.mode() & WRITABLE_BY_OTHERS != 0 && !sticky {
        Some(("is writable by others", "chmod go-w"))
    } else {
        None
    }
}

fn unreadable(path: &Path, cause: &dyn std::fmt::Display) -> Error {
    let error = ErrorKind::UntrustedBinary.error(format!("cannot run {}: {cause}", path.display()));
    error.hint("check the path")
}
