//! Carries a merge, rebase or cherry-pick in progress, so that either side can finish it. A bisection
//! stays on its own side. `info/exclude` goes the same way, since it too is only data.

use std::collections::BTreeMap;

use super::folder::{GitFolder, Stamp};
use super::meeting::{Checkout, Meeting};
use super::refs::{LogChange, RefUpdate, is_shared_ref};
use crate::error::{Error, Result};
use crate::git_config;
use crate::workspace::is_listed;

/// Each is a file or a folder of one checkout's, and is carried whole.
pub const NAMES: &str = "AUTO_MERGE CHERRY_PICK_HEAD MERGE_AUTOSTASH MERGE_HEAD MERGE_MODE MERGE_MSG \
    ORIG_HEAD REBASE_HEAD REVERT_HEAD SQUASH_MSG rebase-apply rebase-merge sequencer refs/rewritten";
/// A repository with reftables has no such files.
const IN_REFTABLES: &str =
    "AUTO_MERGE CHERRY_PICK_HEAD MERGE_AUTOSTASH ORIG_HEAD REBASE_HEAD REVERT_HEAD";
pub const EXCLUDE: &str = "info/exclude";

const MAX_FILES: usize = 10_000;
const MAX_BYTES: u64 = 256 << 20;

/// The files in those folders that hold ids, texts and switches. A later git may add one that names
/// a program, so the list is closed.
const PLAIN: &str = "abort-safety allow_rerere_autoupdate amend applying author-script autostash \
    cdate_is_adate current-fixups dirtyindex drop_redundant_commits dropped end final-commit head \
    ignore_date info interactive keep keep_redundant_commits keepcr last message message-fixup \
    message-squash messageid msg msgnum next no-reschedule-failed-exec onto orig-head original-commit \
    patch quiet quoted-cr rebasing reschedule-failed-exec rerere-autoupdate rewritten rewritten-list \
    rewritten-pending scissors sign signoff squash-onto stopped-sha threeway utf8 verbose";
const STEPS: &str = "pick p revert edit e reword r fixup f squash s break b label l reset t merge m \
    noop drop d";
/// Any other name is run as a program.
const STRATEGIES: &str = "ort recursive resolve octopus ours subtree";

type OperationFiles = BTreeMap<String, Vec<u8>>;

pub fn exchange(meeting: &mut Meeting, checkout: &Checkout) -> Result<()> {
    NAMES.split(' ').try_for_each(|name| exchange_one(meeting, checkout, name))
}

pub fn exchange_one(meeting: &mut Meeting, checkout: &Checkout, own_name: &str) -> Result<()> {
    let (host, copy, name) = (meeting.host, meeting.copy, checkout.file(own_name));
    let is_in_table = meeting.has_reftables() && is_listed(IN_REFTABLES, own_name);
    let in_table = if is_in_table { meeting.host_refs.value(&name)? } else { None };
    let hosts = match &in_table {
        Some(id) => [(name.clone(), format!("{id}\n").into())].into(),
        None => read(host, &name)?,
    };
    let owns = read(copy, &name)?;
    let known = meeting.record.operations.get(&name).copied().unwrap_or_default();
    let mut stamps = (digest(&hosts), digest(&owns));
    if stamps == known || meeting.hides(&name) {
        return Ok(());
    }
    let mut harmless = OperationFiles::new();
    for (file, contents) in &owns {
        let inner = file.strip_prefix(&checkout.folder).unwrap_or(file);
        harmless.extend(harmless_part(inner, contents).map(|part| (file.clone(), part)));
    }
    if harmless != hosts && stamps.0 != known.0 {
        write(copy, &name, &owns, &hosts)?;
        stamps.1 = stamps.0;
    } else if harmless != hosts {
        // Some commits, such as an automatic stash, are named nowhere else.
        let lines = harmless.values().flat_map(|contents| contents.split(|byte| *byte == b'\n'));
        let ids = Vec::from_iter(lines.filter_map(|line| Some((meeting.hash.parse(line)?, None))));
        meeting.importer()?.import(&ids)?;
        if is_in_table {
            let (new, log) =
                (ids.first().map(|(id, _)| id.to_string()), LogChange::Append(Vec::new()));
            harmless = new.iter().map(|id| (name.clone(), format!("{id}\n").into())).collect();
            let update = RefUpdate { name: name.clone(), old: in_table, new, peeled: None, log };
            if !meeting.host_refs.apply(&[update]).remove(0)? {
                return Ok(());
            }
        } else {
            write(host, &name, &hosts, &harmless)?;
        }
        stamps.0 = digest(&harmless);
    }
    if stamps == (None, None) {
        meeting.record.operations.remove(&name);
    } else {
        meeting.record.operations.insert(name, stamps);
    }
    Ok(())
}

/// What the host may have of one file. `name` starts at a checkout's folder.
pub fn harmless_part(name: &str, contents: &[u8]) -> Option<Vec<u8>> {
    let (folder, file) = name.split_once('/').unwrap_or(("", name));
    if !matches!(folder, "rebase-apply" | "rebase-merge" | "sequencer") {
        let is_harmless = match name.strip_prefix("refs/rewritten/") {
            Some(label) => {
                is_shared_ref(&format!("refs/heads/{label}"))
                    && contents.trim_ascii().iter().all(u8::is_ascii_hexdigit)
            }
            None => {
                name == EXCLUDE || (is_listed(NAMES, name) && !name.contains(char::is_lowercase))
            }
        };
        return is_harmless.then(|| contents.into());
    }
    let is_branch = |name: &str| name.starts_with("refs/heads/") && is_shared_ref(name);
    let text = String::from_utf8_lossy(contents);
    let every_line = |test: &dyn Fn(&str) -> bool| text.lines().all(test);
    let is_harmless = match file {
        "git-rebase-todo" | "done" | "todo" => {
            let is_step = |line: &&[u8]| {
                let line = String::from_utf8_lossy(line);
                let mut words = line.split([' ', '\t', '\r', '\n']).filter(|word| !word.is_empty());
                match words.next() {
                    Some("update-ref" | "u") => words.next().is_some_and(is_branch),
                    Some(word) => word.starts_with('#') || is_listed(STEPS, word),
                    None => true,
                }
            };
            let steps = contents.split_inclusive(|byte| *byte == b'\n').filter(is_step);
            return Some(steps.flatten().copied().collect());
        }
        "opts" => {
            let runs = |it: &git_config::Setting| {
                it.key == "options.strategy" && !is_listed(STRATEGIES, &it.value)
            };
            git_config::parse(&text).is_some_and(|settings| !settings.iter().any(runs))
        }
        "head-name" => every_line(&|line| line == "detached HEAD" || is_branch(line)),
        "update-refs" => {
            every_line(&|line| is_branch(line) || line.bytes().all(|it| it.is_ascii_hexdigit()))
        }
        "refs-to-delete" => {
            every_line(&|line| line.starts_with("refs/rewritten/") && !line.contains(".."))
        }
        "strategy" => is_listed(STRATEGIES, text.trim_end()),
        "strategy_opts" | "gpg_sign_opt" => !text.contains(['/', '\\']),
        // Some options of `git apply` write any file.
        "apply-opt" => return Some(b"\n".into()),
        _ => is_listed(PLAIN, file) || file.bytes().all(|byte| byte.is_ascii_digit()),
    };
    is_harmless.then(|| contents.into())
}

fn read(folder: &GitFolder, name: &str) -> Result<OperationFiles> {
    if folder.watch(name).is_none() {
        return Ok(OperationFiles::new());
    }
    let names = if folder.has_folder(name) { folder.walk(name)? } else { vec![name.to_owned()] };
    if names.len() > MAX_FILES {
        let path = folder.path.join(name);
        return Err(Error::new(format!("{} has over {MAX_FILES} files", path.display())));
    }
    let (mut files, mut room) = (OperationFiles::new(), MAX_BYTES);
    for name in names.into_iter().filter(|name| !name.ends_with(".lock")) {
        folder.watch(&name);
        if let Some(contents) = folder.read(&name, room)? {
            room -= contents.len() as u64;
            files.insert(name, contents);
        }
    }
    Ok(files)
}

fn write(folder: &GitFolder, name: &str, old: &OperationFiles, new: &OperationFiles) -> Result<()> {
    // To git, even an empty folder is a rebase in progress.
    if new.is_empty() {
        return folder.remove(name);
    }
    for file in old.keys().filter(|file| !new.contains_key(*file)) {
        folder.remove(file)?;
    }
    for (file, contents) in new.iter().filter(|(file, contents)| old.get(*file) != Some(contents)) {
        folder.write(file, contents)?;
    }
    Ok(())
}

fn digest(files: &OperationFiles) -> Option<Stamp> {
    let stamps = files.iter().map(|(name, contents)| (name, Stamp::of_contents(contents)));
    (!files.is_empty())
        .then(|| Stamp::of_contents(format!("{:?}", Vec::from_iter(stamps)).as_bytes()))
}
