//! Lists and copies the set-up in a Claude folder. A copy keeps its time, so that a file's size,
//! time and mode tell whether two folders have the same, and a launch reads none of them.

use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::{MetadataExt, OpenOptions, OpenOptionsExt};

use super::names;
use crate::error::{Context, Error, Result};
use crate::files::three_way::{FOLDER, Listing};
use crate::files::{self, Untrusted};

/// As for an import.
const MAX_FILES: usize = 200_000;
const MAX_DEPTH: usize = 64;
const LINK: &str = "link to ";
const DRAFT: &str = ".clause-draft";

pub fn list(top: &Untrusted) -> Result<Listing> {
    let mut listing = Listing::new();
    add_to(&mut listing, top, Path::new(""))?;
    Ok(listing)
}

fn add_to(listing: &mut Listing, folder: &Untrusted, relative: &Path) -> Result<()> {
    // The record of a listing is JSON, which has no other names.
    for name in folder.names()?.into_iter().filter_map(|name| name.into_string().ok()) {
        let path = relative.join(&name);
        if names::is_state(names::top_of(&path)) {
            continue;
        }
        if listing.len() == MAX_FILES || path.iter().count() > MAX_DEPTH {
            let path = folder.path().display();
            return Err(Error::new(format!(
                "{path} is past {MAX_FILES} files, or {MAX_DEPTH} folders deep"
            )));
        }
        let Some(print) = print_of(folder, name.as_ref()) else { continue };
        let inner = if print == FOLDER { folder.folder(&name) } else { None };
        listing.insert(path.clone(), print);
        if let Some(inner) = inner {
            add_to(listing, &inner, &path)?;
        }
    }
    Ok(())
}

/// `None` if it is missing, or is no file, folder or link.
pub fn print_at(top: &Untrusted, path: &Path) -> Option<String> {
    print_of(&top.below(path.parent()?)?, path.file_name()?.as_ref())
}

fn print_of(folder: &Untrusted, name: &Path) -> Option<String> {
    let found = folder.dir().symlink_metadata(name).ok()?;
    if found.is_dir() {
        Some(FOLDER.into())
    } else if found.is_symlink() {
        Some(format!("{LINK}{:?}", folder.dir().read_link_contents(name).ok()?))
    } else if found.is_file() {
        let runs = found.mode() & 0o100 != 0;
        Some(format!("{} {}.{} {runs}", found.size(), found.mtime(), found.mtime_nsec()))
    } else {
        None
    }
}

/// The kernel sets this time at every write, and no program can set it back.
pub fn last_change(top: &Untrusted, path: &Path) -> Option<String> {
    let (parent, name) = split(path);
    let found = top.below(parent)?.dir().symlink_metadata(name).ok()?;
    Some(format!("{}.{}", found.ctime(), found.ctime_nsec()))
}

pub fn is_link(print: &str) -> bool {
    print.starts_with(LINK)
}

pub fn is_empty_file(print: &str) -> bool {
    print.starts_with("0 ")
}

/// One entry, without what a folder holds. It takes the place of a file or a link.
pub fn copy(from: &Untrusted, to: &Untrusted, path: &Path) -> Result<()> {
    let (parent, name) = split(path);
    let Some(source) = from.below(parent) else { return Ok(()) };
    let target = to.create_folder(parent)?;
    let copy = || -> Result<()> {
        let Some(found) = files::if_found(source.dir().symlink_metadata(&name))? else {
            return Ok(());
        };
        if found.is_dir() {
            if target.folder(&name).is_none() {
                files::if_found(target.dir().remove_file(&name))?;
            }
            return target.create_folder(&name).map(drop);
        }
        files::if_found(target.dir().remove_file(DRAFT))?;
        if found.is_symlink() {
            target.dir().symlink_contents(source.dir().read_link_contents(&name)?, DRAFT)?;
        } else if let Some(mut file) = source.file(&name)? {
            let mut options = OpenOptions::new();
            options.write(true).create_new(true).mode(found.mode() & 0o777 | 0o600);
            let mut draft = target.dir().open_with(DRAFT, &options)?.into_std();
            io::copy(&mut file, &mut draft)?;
            draft.set_modified(found.modified()?.into_std())?;
        }
        Ok(target.dir().rename(DRAFT, target.dir(), &name)?)
    };
    copy().context(format_args!("cannot copy {}", from.path().join(path).display()))
}

/// A folder goes only if it is empty.
pub fn remove(top: &Untrusted, path: &Path) -> Result<()> {
    let (parent, name) = split(path);
    let Some(folder) = top.below(parent) else { return Ok(()) };
    if folder.folder(&name).is_some() {
        // It fails if the folder holds something of its own side's, which is to stay.
        folder.dir().remove_dir(&name).ok();
        return Ok(());
    }
    let removed = files::if_found(folder.dir().remove_file(&name));
    removed.context(format_args!("cannot remove {}", top.path().join(path).display())).map(drop)
}

/// Moves an entry to the same place below another folder.
pub fn move_away(top: &Untrusted, path: &Path, aside: &Path) -> Result<()> {
    let (parent, name) = split(path);
    let Some(folder) = top.below(parent) else { return Ok(()) };
    files::create_private_dir(aside)?;
    let target = Untrusted::open(aside)?.create_folder(parent)?;
    let moved = folder.dir().rename(&name, target.dir(), &name);
    moved.context(format_args!("cannot move {}", top.path().join(path).display()))
}

pub fn read(top: &Untrusted, path: &Path, limit: u64) -> Option<Vec<u8>> {
    let (parent, name) = split(path);
    top.below(parent)?.read(name, limit).ok()?
}

pub fn write(top: &Untrusted, path: &Path, contents: &str) -> Result<()> {
    let (parent, name) = split(path);
    top.create_folder(parent)?.write(name, contents.as_bytes(), 0o600)
}

fn split(path: &Path) -> (&Path, PathBuf) {
    (path.parent().unwrap_or(Path::new("")), path.file_name().unwrap_or_default().into())
}
