//! Gives a project what belongs to its conversations in the profile's folder: earlier prompts, and
//! the files behind `/rewind`, plans and task lists. Sessions without a container write them there,
//! as all did before format 3.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;

use super::spec::OpenFolders;
use crate::claude::state::MAX_BYTES;
use crate::claude::state::pool::POOL;
use crate::error::Result;
use crate::json;

const PROMPTS: &str = "history.jsonl";

pub fn bring(folders: &OpenFolders, workdir: &Path, history: &str) -> Result<()> {
    let OpenFolders { profile, own, .. } = folders;
    let conversations = profile.create_folder(&Path::new("projects").join(history))?;
    let names =
        Vec::from_iter(conversations.names()?.into_iter().filter_map(|it| it.into_string().ok()));
    let ids = BTreeSet::from_iter(names.iter().filter_map(|name| name.strip_suffix(".jsonl")));
    let mut prompts = Vec::new();
    // An earlier session may have left anything under that name.
    if let Ok(Some(file)) = profile.file(PROMPTS) {
        let known = own.read(PROMPTS, MAX_BYTES).ok().flatten().unwrap_or_default();
        let known = BTreeSet::from_iter(known.split(|byte| *byte == b'\n'));
        for line in BufReader::new(file.take(MAX_BYTES)).split(b'\n') {
            let line = line?;
            let entry =
                json::parse_parts(&line, &[&["project"], &["sessionId"]]).unwrap_or_default();
            let is_here = entry["project"].as_str().is_some_and(|it| Path::new(it) == workdir);
            // Many projects have had that one path.
            let is_own = (is_here && workdir != Path::new(POOL))
                || entry["sessionId"].as_str().is_some_and(|id| ids.contains(id));
            if is_own && !known.contains(line.as_slice()) {
                prompts.extend([line, vec![b'\n']].concat());
            }
        }
    }
    if !prompts.is_empty() {
        own.open_to_append(PROMPTS)?.write_all(&prompts)?;
    }
    bring_from(folders, "paste-cache", |stem| {
        memchr::memmem::find(&prompts, stem.as_bytes()).is_some()
    })?;

    for folder in ["file-history", "image-cache", "tasks", "todos"] {
        bring_from(folders, folder, |stem| {
            ids.iter().any(|id| id.len() >= 32 && stem.starts_with(id))
        })?;
    }
    if profile.contains("plans") {
        // A conversation names its plan in each of its later lines.
        let slug = crate::claude::pattern(r#""slug":"([a-z0-9-]+)""#);
        let mut slugs = BTreeSet::new();
        for id in &ids {
            let bytes = conversations
                .read(format!("{id}.jsonl"), MAX_BYTES)
                .ok()
                .flatten()
                .unwrap_or_default();
            slugs.extend(
                slug.captures_iter(&String::from_utf8_lossy(&bytes)).map(|it| it[1].to_owned()),
            );
        }
        bring_from(folders, "plans", |stem| slugs.contains(stem))?;
    }
    Ok(())
}

/// `is_own` is asked of each name in the folder, without its ending.
fn bring_from(folders: &OpenFolders, folder: &str, is_own: impl Fn(&str) -> bool) -> Result<()> {
    let Some(source) = folders.profile.folder(folder) else { return Ok(()) };
    for name in source.names()?.into_iter().filter_map(|name| name.into_string().ok()) {
        if name.split('.').next().is_some_and(|stem| !stem.is_empty() && is_own(stem)) {
            let target = folders.own.create_folder(folder.as_ref())?;
            if !target.contains(&name) {
                source.copy_to(&name, &target)?;
            }
        }
    }
    Ok(())
}
