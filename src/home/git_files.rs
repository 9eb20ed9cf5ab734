//! Reads the user's git configuration with its includes, but no file that a container could have
//! written. Git itself would read those too, and wait for ever on a FIFO.

use std::path::{Path, PathBuf};

use super::Exposure;
use crate::error::{Error, Result};
use crate::files::NamedPath;
use crate::git_config::{self, Setting};
use crate::host::Host;

/// Git's own limit.
const MAX_INCLUDE_DEPTH: usize = 10;
const MAX_FILES: usize = 200;
const MAX_FILE_BYTES: u64 = 1 << 20;
/// Longer than any path. A pattern takes hundreds of times its size to compile.
const MAX_CONDITION_BYTES: usize = 8192;

/// Answers the condition of an `includeIf`, given the file that holds it.
pub type Conditions<'a> = &'a dyn Fn(&str, &Path) -> bool;

pub struct GitFiles<'a> {
    host: &'a Host,
    exposure: Exposure,
    count: usize,
    /// Why each file or setting that would have counted is left out.
    pub left_out: Vec<String>,
}

/// Where git looks for its ignore and attributes files too.
pub fn users_folder(host: &Host) -> PathBuf {
    host.resolve(host.var("XDG_CONFIG_HOME").unwrap_or("~/.config")).join("git")
}

/// The files of `git config --global`, in the order in which git reads them.
pub fn users_files(host: &Host) -> Vec<PathBuf> {
    match host.var("GIT_CONFIG_GLOBAL") {
        Some(named) => vec![host.resolve(named)],
        None => vec![users_folder(host).join("config"), host.home.join(".gitconfig")],
    }
}

impl<'a> GitFiles<'a> {
    /// A session is about to write `workspace`.
    pub fn new(host: &'a Host, workspace: Option<&Path>) -> Self {
        // These files are read before it starts, so the home folder's own still count.
        let mounted = workspace.filter(|root| !host.home.starts_with(root)).map(Path::to_owned);
        Self {
            host,
            exposure: Exposure::new(host, mounted.as_slice()),
            count: 0,
            left_out: Vec::new(),
        }
    }

    /// In the order in which git reads them, so a later one wins.
    pub fn settings(&mut self, paths: &[PathBuf], holds: Conditions) -> Vec<Setting> {
        let mut found = Vec::new();
        for path in paths {
            self.add(path, 0, holds, &mut found);
        }
        found
    }

    fn add(&mut self, path: &Path, depth: usize, holds: Conditions, found: &mut Vec<Setting>) {
        let Some(text) = self.text(path) else { return };
        self.count += 1;
        if depth > MAX_INCLUDE_DEPTH || self.count > MAX_FILES {
            return self.leave_out(format!("{} is included too often", path.display()));
        }
        let Some(settings) = git_config::parse(&text) else {
            return self.leave_out(format!("{} has a line that git refuses", path.display()));
        };
        for setting in settings {
            let condition =
                setting.key.strip_prefix("includeif.").and_then(|rest| rest.strip_suffix(".path"));
            if condition.is_some_and(|it| it.len() > MAX_CONDITION_BYTES) {
                let limit = MAX_CONDITION_BYTES >> 10;
                self.leave_out(format!("{} has an includeIf of over {limit} KiB", path.display()));
            } else if setting.key == "include.path" || condition.is_some_and(|it| holds(it, path)) {
                let included = match setting.value.starts_with('~') {
                    true => self.host.resolve(&setting.value),
                    false => path.with_file_name(&setting.value),
                };
                self.add(&included, depth + 1, holds, found);
            } else if condition.is_none() {
                found.push(setting);
            }
        }
    }

    pub fn leave_out(&mut self, why: String) {
        if !self.left_out.contains(&why) {
            self.left_out.push(why);
        }
    }

    /// Git passes over a file that is missing, too.
    pub fn text(&mut self, path: &Path) -> Option<String> {
        let read = path.is_file().then(|| self.read_unless_writable(path))?;
        read.map_err(|error| self.leave_out(error.message)).ok()
    }

    fn read_unless_writable(&self, path: &Path) -> Result<String> {
        let real = self.exposure.resolve(path)?;
        if self.exposure.is_writable(&real) {
            return Err(Error::new(format!("{} is where a session can write", real.display())));
        }
        NamedPath::new(real).read_text(self.host, MAX_FILE_BYTES)
    }
}
