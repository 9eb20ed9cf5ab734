//! Merges one folder of conversations and memory into another.

use std::ffi::OsStr;
use std::io;
use std::path::Path;

use super::{MEMORY_INDEX, PROJECTS, Transfer};
use crate::error::{Context, Result};
use crate::files::Untrusted;
use crate::text;

/// Claude's own histories nest five deep.
const MAX_DEPTH: usize = 32;

pub fn transfer_history(state: &Untrusted, from: &str, to: &str, how: Transfer) -> Result<()> {
    let Some(projects) = state.folder(PROJECTS) else { return Ok(()) };
    if from != to
        && let Some(source) = projects.folder(from)
    {
        transfer_folder(&source, &projects.create_folder(Path::new(to))?, how, 0)?;
        remove_if_emptied(&projects, from, how);
    }
    Ok(())
}

fn transfer_folder(from: &Untrusted, to: &Untrusted, how: Transfer, depth: usize) -> Result<()> {
    for name in from.names()? {
        let doing = format!("cannot take over {}", from.path().join(&name).display());
        if how == Transfer::Move && !to.contains(&name) {
            from.dir().rename(&name, to.dir(), &name).context(doing)?;
        } else if depth < MAX_DEPTH
            && let Some(folder) = from.folder(&name)
        {
            transfer_folder(&folder, &to.create_folder(Path::new(&name))?, how, depth + 1)?;
            remove_if_emptied(from, &name, how);
        } else if !from.dir().symlink_metadata(&name)?.is_file() {
            continue;
        } else if !to.contains(&name) {
            copy_with_time(from, to, &name).context(doing)?;
        } else if name == MEMORY_INDEX {
            add_missing_lines(from, to, &name)?;
            if how == Transfer::Move {
                from.dir().remove_file(&name).context(doing)?;
            }
        }
    }
    Ok(())
}

fn remove_if_emptied(parent: &Untrusted, name: impl AsRef<Path>, how: Transfer) {
    if how == Transfer::Move {
        // It fails for a folder that keeps a file whose name the project had already.
        parent.dir().remove_dir(name).ok();
    }
}

/// `--continue` takes the conversation that was changed last, so each keeps its time.
fn copy_with_time(from: &Untrusted, to: &Untrusted, name: &OsStr) -> Result<()> {
    const DRAFT: &str = ".clause-pool.tmp";
    let Some(mut source) = from.file(name)? else { return Ok(()) };
    to.write(DRAFT, b"", 0o600)?;
    let mut draft = to.open_to_append(DRAFT)?;
    io::copy(&mut source, &mut draft)?;
    draft.set_modified(source.metadata()?.modified()?)?;
    Ok(to.dir().rename(DRAFT, to.dir(), name)?)
}

fn add_missing_lines(from: &Untrusted, to: &Untrusted, name: &OsStr) -> Result<()> {
    const MAX_INDEX_BYTES: u64 = 4 << 20;
    let read = |folder: &Untrusted| -> Result<String> {
        Ok(text::decode(&folder.read(name, MAX_INDEX_BYTES)?.unwrap_or_default()))
    };
    let (own, pooled) = (read(to)?, read(from)?);
    let known: std::collections::HashSet<_> = own.lines().collect();
    let added = pooled.lines().filter(|line| !known.contains(line));
    let merged: String = own.lines().chain(added).flat_map(|line| [line, "\n"]).collect();
    to.write(name, merged.as_bytes(), 0o600)
}
