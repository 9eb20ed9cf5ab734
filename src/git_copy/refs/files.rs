//! Refs as files, and in `packed-refs`.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use super::store::{
    LogChange, LogLine, RefStore, RefUpdate, RefValues, SYMBOLIC, checkout_of, is_shared_ref,
};
use crate::error::Result;
use crate::git_copy::folder::{GitFolder, MAX_FILE_BYTES, Stamp};

pub const PACKED: &str = "packed-refs";

pub struct FileRefs<'a> {
    folder: &'a GitFolder,
    packed: RefCell<(Option<Stamp>, Rc<RefValues>)>,
}

impl<'a> FileRefs<'a> {
    pub fn new(folder: &'a GitFolder) -> Self {
        Self { folder, packed: RefCell::default() }
    }

    /// Writes the first refs of a folder that has none, in one file.
    pub fn fill<'b>(&self, refs: impl Iterator<Item = (&'b String, &'b String)>) -> Result<()> {
        let mut text = String::from("# pack-refs with: sorted \n");
        text.extend(refs.map(|(name, id)| format!("{id} {name}\n")));
        self.folder.draft(text.as_bytes())?;
        self.folder.put_draft_over(PACKED, None).map(drop)
    }

    fn packed(&self) -> Result<Rc<RefValues>> {
        let stamp = self.folder.watch(PACKED);
        if stamp != self.packed.borrow().0 {
            let bytes = self.folder.read(PACKED, MAX_FILE_BYTES)?.unwrap_or_default();
            let refs = bytes.split(|byte| *byte == b'\n').filter_map(parse_packed_line);
            let refs = refs.map(|(id, name)| (name.to_owned(), id.to_owned()));
            self.packed.replace((stamp, Rc::new(refs.collect())));
        }
        Ok(self.packed.borrow().1.clone())
    }

    fn is_as_expected(&self, update: &RefUpdate) -> Result<bool> {
        let is_expected = self.value(&update.name)? == update.old
            && match &update.log {
                LogChange::Append(_) => true,
                LogChange::Replace { old, .. } => self.log(&update.name)? == *old,
            };
        if !is_expected {
            self.folder.look_again();
        }
        Ok(is_expected)
    }

    fn write(&self, update: &RefUpdate, value: &str) -> Result<bool> {
        let lock = self.folder.lock(&update.name)?;
        if lock.is_none() || !self.is_as_expected(update)? {
            return Ok(false);
        }
        let (log, text) = (log_name(&update.name), |lines: &[LogLine]| {
            String::from_iter(lines.iter().map(ToString::to_string))
        });
        match &update.log {
            LogChange::Append(lines) if lines.is_empty() => {}
            LogChange::Append(lines) => self.folder.append(&log, &text(lines))?,
            LogChange::Replace { old, new } if old == new => {}
            LogChange::Replace { new, .. } => self.folder.write(&log, text(new))?,
        }
        if update.new != update.old {
            self.folder.write(&update.name, format!("{value}\n"))?;
        }
        Ok(true)
    }

    /// Gives the names of those that it has deleted. All go in one rewriting of the packed file.
    fn delete<'b>(&self, updates: &'b [RefUpdate]) -> Result<HashSet<&'b str>> {
        let (mut names, mut locks) = (HashSet::new(), Vec::new());
        for update in updates.iter().filter(|update| update.new.is_none()) {
            if let Some(lock) = self.folder.lock(&update.name)?
                && self.is_as_expected(update)?
            {
                names.insert(update.name.as_str());
                locks.push(lock);
            }
        }
        if names.is_empty() {
            return Ok(names);
        }
        // Held even if none is packed, so that git does not pack one now.
        let Some(packed_lock) = self.folder.lock(PACKED)? else { return Ok(HashSet::new()) };
        let packed = self.folder.read(PACKED, MAX_FILE_BYTES)?.unwrap_or_default();
        let (mut kept, mut keeps) = (Vec::new(), true);
        for line in packed.split_inclusive(|byte| *byte == b'\n') {
            // Such a line says what the tag above it names.
            if !line.starts_with(b"^") {
                keeps = parse_packed_line(line).is_none_or(|(_, name)| !names.contains(name));
            }
            if keeps {
                kept.extend_from_slice(line);
            }
        }
        if kept != packed {
            self.folder.write(PACKED, kept)?;
        }
        for name in &names {
            for file in [(*name).to_owned(), log_name(name)] {
                if !self.folder.has_folder(&file) {
                    self.folder.remove(&file)?;
                }
            }
        }
        drop((packed_lock, locks));
        Ok(names)
    }
}

impl RefStore for FileRefs<'_> {
    fn values(&self, heads: &[String]) -> Result<RefValues> {
        // Git packs a ref before it removes its file, so the files are read first.
        let mut values = RefValues::new();
        for name in self.folder.walk("refs")?.into_iter().chain(heads.iter().cloned()) {
            if let Some(locked) = name.strip_suffix(".lock") {
                self.folder.is_locked(locked);
            } else if checkout_of(&name).is_some() {
                self.folder.is_locked(&name);
                self.folder.watch(&name);
                values.extend(self.folder.line(&name)?.map(|value| (name, value)));
            } else if is_shared_ref(&name) {
                values.extend(self.folder.line(&name)?.map(|value| (name, value)));
            }
        }
        self.folder.is_locked(PACKED);
        let mut all = RefValues::clone(&*self.packed()?);
        all.append(&mut values);
        Ok(all)
    }

    fn value(&self, name: &str) -> Result<Option<String>> {
        match self.folder.line(name)? {
            Some(loose) => Ok(Some(loose)),
            None => Ok(self.packed()?.get(name).cloned()),
        }
    }

    fn logged(&self) -> Result<Vec<String>> {
        let files = self.folder.walk("logs/refs")?;
        Ok(files.iter().filter_map(|file| Some(file.strip_prefix("logs/")?.into())).collect())
    }

    fn log_stamp(&self, name: &str) -> Option<Stamp> {
        // Git changes the log of another ref under a lock, and that shows in the ref's folder.
        match checkout_of(name) {
            Some(_) => self.folder.watch(&log_name(name)),
            None => self.folder.stamp(&log_name(name)),
        }
    }

    fn log(&self, name: &str) -> Result<Vec<LogLine>> {
        let text = self.folder.text(&log_name(name), MAX_FILE_BYTES)?.unwrap_or_default();
        // Git may be in the middle of the last line.
        let lines = text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
        Ok(lines.filter_map(LogLine::parse).collect())
    }

    fn apply(&self, updates: &[RefUpdate]) -> Vec<Result<bool>> {
        // These come first, since a new ref may need the name of a deleted one for its folder.
        let deleted = self.delete(updates);
        let apply = |update: &RefUpdate| match (&update.new, &deleted) {
            (Some(value), _) => self.write(update, value),
            (None, Ok(deleted)) => Ok(deleted.contains(update.name.as_str())),
            (None, Err(error)) => Err(error.clone()),
        };
        // A HEAD waits for its new branch, or the next commit there would have no history.
        let mut order = Vec::from_iter(updates.iter().enumerate());
        order.sort_by_key(|(_, update)| checkout_of(&update.name).is_some());
        let (mut outcomes, mut unborn) = (vec![Ok(false); updates.len()], HashSet::new());
        for (at, update) in order {
            let branch = update.new.as_ref().and_then(|new| new.strip_prefix(SYMBOLIC));
            if branch.is_none_or(|branch| !unborn.contains(branch)) {
                outcomes[at] = apply(update);
            }
            if update.old.is_none() && matches!(outcomes[at], Ok(false)) {
                unborn.insert(update.name.as_str());
            }
        }
        outcomes
    }
}

fn log_name(name: &str) -> String {
    match checkout_of(name) {
        Some(checkout) => format!("{checkout}logs/HEAD"),
        None => format!("logs/{name}"),
    }
}

/// An id and a name.
fn parse_packed_line(line: &[u8]) -> Option<(&str, &str)> {
    let (id, name) = std::str::from_utf8(line.trim_ascii_end()).ok()?.split_once(' ')?;
    is_shared_ref(name).then_some((id, name))
}
