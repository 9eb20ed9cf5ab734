//! Refs in reftables. The repository has a stack of them, and each linked worktree one for its HEAD.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::store::{LogChange, LogLine, RefStore, RefUpdate, RefValues, is_shared_ref};
use super::table::Table;
use crate::error::{Error, Result};
use crate::git_copy::folder::{GitFolder, MAX_FILE_BYTES, Stamp};
use crate::git_copy::objects::HashKind;

pub const TABLES: &str = "reftable";
/// So many refs with the longest names fit in one block.
const UPDATES_PER_TABLE: usize = 8000;

pub struct TableRefs<'a> {
    folder: &'a GitFolder,
    hash: HashKind,
    /// For each checkout's folder, the list of its tables and all that they hold.
    stacks: RefCell<BTreeMap<String, (String, Rc<Table>)>>,
}

impl<'a> TableRefs<'a> {
    pub fn new(folder: &'a GitFolder, hash: HashKind) -> Self {
        Self { folder, hash, stacks: RefCell::default() }
    }

    /// As it was when it was first asked for.
    fn stack(&self, checkout: &str) -> Result<Rc<Table>> {
        let known = self.stacks.borrow().get(checkout).map(|(_, table)| table.clone());
        match known {
            Some(table) => Ok(table),
            None => Ok(self.read_stack(checkout)?.1),
        }
    }

    fn read_stack(&self, checkout: &str) -> Result<(String, Rc<Table>)> {
        self.folder.is_locked(&list_name(checkout));
        self.folder.watch(&list_name(checkout));
        let list = self.folder.text(&list_name(checkout), MAX_FILE_BYTES)?.unwrap_or_default();
        let mut all = Table::default();
        for name in list.lines().map(|name| format!("{checkout}{TABLES}/{name}")) {
            // If git has just merged it with another, the list has changed and is read again.
            let file = self.folder.read(&name, MAX_FILE_BYTES)?;
            if file.and_then(|file| all.add(&file, self.hash)).is_none() {
                let path = self.folder.path.join(name);
                return Err(Error::new(format!("cannot read {}", path.display())));
            }
        }
        let stack = (list, Rc::new(all));
        self.stacks.borrow_mut().insert(checkout.into(), stack.clone());
        Ok(stack)
    }

    /// Adds one table to a stack, and gives the names of the updates that it holds.
    fn add_table(&self, checkout: &str, updates: &[&RefUpdate]) -> Result<Vec<String>> {
        let Some(_lock) = self.folder.lock(&list_name(checkout))? else { return Ok(Vec::new()) };
        let (list, stack) = self.read_stack(checkout)?;
        let first_update = stack.last_update + 1;
        let mut table = Table { first_update, last_update: first_update, ..Table::default() };
        let mut done = Vec::new();
        for update in updates {
            let name = place_of(&update.name).1;
            let (is_cleared, lines) = match &update.log {
                LogChange::Append(lines) => (update.new.is_none(), lines),
                LogChange::Replace { old, new } if *old == lines_of(&stack, name) => (true, new),
                LogChange::Replace { .. } => continue,
            };
            if value_of(&stack, name) != update.old.as_ref() {
                continue;
            }
            done.push(update.name.clone());
            if update.new != update.old {
                table.refs.insert(name.into(), update.new.clone().map(|new| (new, update.peeled)));
            }
            let log = table.logs.entry(name.into()).or_default();
            if is_cleared {
                log.extend(stack.logs.get(name).into_iter().flatten().map(|(at, _)| (*at, None)));
            }
            if update.new.is_some() {
                log.extend((first_update..).zip(lines.iter().cloned().map(Some)));
                table.last_update = table.last_update.max(stack.last_update + lines.len() as u64);
            }
        }
        if done.len() < updates.len() {
            self.folder.look_again();
        }
        if table.refs.is_empty() && table.logs.values().all(BTreeMap::is_empty) {
            return Ok(done);
        }
        let file = table.write(self.hash).ok_or_else(|| Error::new("cannot make a reftable"))?;
        let random = uuid::Uuid::new_v4().as_fields().0;
        let name = format!("0x{first_update:012x}-0x{:012x}-{random:08x}.ref", table.last_update);
        self.folder.draft(&file)?.sync_all()?;
        self.folder.put_draft(&format!("{checkout}{TABLES}/{name}"))?;
        self.folder.draft(format!("{list}{name}\n").as_bytes())?.sync_all()?;
        self.folder.put_draft(&list_name(checkout))?;
        self.stacks.borrow_mut().remove(checkout);
        Ok(done)
    }
}

impl RefStore for TableRefs<'_> {
    fn values(&self, heads: &[String]) -> Result<RefValues> {
        let (shared, mut values) = (self.read_stack("")?.1, RefValues::new());
        for name in shared.refs.keys().filter(|name| is_shared_ref(name)).chain(heads) {
            values.extend(self.value(name)?.map(|value| (name.clone(), value)));
        }
        Ok(values)
    }

    fn value(&self, name: &str) -> Result<Option<String>> {
        let (checkout, name) = place_of(name);
        Ok(value_of(&*self.stack(checkout)?, name).cloned())
    }

    fn logged(&self) -> Result<Vec<String>> {
        Ok(self.stack("")?.logs.keys().filter(|name| is_shared_ref(name)).cloned().collect())
    }

    fn log_stamp(&self, name: &str) -> Option<Stamp> {
        let text = String::from_iter(self.log(name).ok()?.iter().map(ToString::to_string));
        (!text.is_empty()).then(|| Stamp::of_contents(text.as_bytes()))
    }

    fn log(&self, name: &str) -> Result<Vec<LogLine>> {
        let (checkout, name) = place_of(name);
        Ok(lines_of(&*self.stack(checkout)?, name))
    }

    fn apply(&self, updates: &[RefUpdate]) -> Vec<Result<bool>> {
        let mut by_checkout: BTreeMap<&str, Vec<&RefUpdate>> = BTreeMap::new();
        for update in updates {
            by_checkout.entry(place_of(&update.name).0).or_default().push(update);
        }
        let (mut done, mut failure) = (BTreeSet::new(), None);
        for (checkout, updates) in by_checkout {
            for some in updates.chunks(UPDATES_PER_TABLE) {
                match self.add_table(checkout, some) {
                    Ok(names) => done.extend(names),
                    Err(error) => failure = Some(error),
                }
            }
        }
        let outcome = |update: &RefUpdate| match &failure {
            Some(error) if !done.contains(&update.name) => Err(error.clone()),
            _ => Ok(done.contains(&update.name)),
        };
        updates.iter().map(outcome).collect()
    }
}

fn list_name(checkout: &str) -> String {
    format!("{checkout}{TABLES}/tables.list")
}

/// The checkout whose stack has this ref, and its name there.
fn place_of(name: &str) -> (&str, &str) {
    match name.rfind('/') {
        Some(slash) if !name.starts_with("refs/") => name.split_at(slash + 1),
        _ => ("", name),
    }
}

fn value_of<'a>(stack: &'a Table, name: &str) -> Option<&'a String> {
    stack.refs.get(name)?.as_ref().map(|(value, _)| value)
}

fn lines_of(stack: &Table, name: &str) -> Vec<LogLine> {
    // A line from no object to no object only says that there is a log.
    let says_something =
        |line: &&LogLine| line.old.bytes().chain(line.new.bytes()).any(|it| it != b'0');
    let lines = stack.logs.get(name).into_iter().flat_map(BTreeMap::values).flatten();
    lines.filter(says_something).cloned().collect()
}
