//! Reads the user's git configuration with its includes. Of a file that a container could have
//! written, it takes at most the name, the address and the ignore rules. Git itself would obey all
//! of it, and wait for ever on a FIFO.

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

/// The keys that say who commits.
pub const IDENTITY: &str = "user.name user.email author.name author.email committer.name \
    committer.email";
pub const IGNORE_FILE: &str = "core.excludesfile";

/// Answers the condition of an `includeIf`, given the file that holds it.
pub type Conditions<'a> = &'a dyn Fn(&str, &Path) -> bool;

pub struct GitFiles<'a> {
    host: &'a Host,
    exposure: Exposure,
    count: usize,
    /// Whether plain data is taken from a file that a container could have written, as in a folder
    /// of dotfiles that has been a workspace.
    pub takes_exposed: bool,
    /// The places of those settings among all that were read.
    pub exposed: Vec<usize>,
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
            takes_exposed: false,
            exposed: Vec::new(),
            left_out: Vec::new(),
        }
    }

    /// In the order in which git reads them, so a later one wins.
    pub fn settings(&mut self, paths: &[PathBuf], holds: Conditions) -> Vec<Setting> {
        let mut found = Vec::new();
        for path in paths {
            self.add(path, 0, None, holds, &mut found);
        }
        found
    }

    /// `outer` is the writable folder of the file that has led here, if a container could have.
    fn add(
        &mut self,
        path: &Path,
        depth: usize,
        outer: Option<&Path>,
        holds: Conditions,
        found: &mut Vec<Setting>,
    ) {
        let Some((real, text)) = self.read(path, self.takes_exposed) else { return };
        let own = real.ancestors().take_while(|it| self.exposure.is_writable(it)).last();
        let writable = own.or(outer);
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
                if writable.is_none_or(|folder| self.may_name(folder, &included, "gitconfig")) {
                    self.add(&included, depth + 1, writable, holds, found);
                } else if included.exists() {
                    self.leave_out_rest(&real);
                }
            } else if condition.is_none() {
                match writable {
                    None => found.push(setting),
                    Some(folder) if self.is_plain_data(folder, &setting) => {
                        self.exposed.push(found.len());
                        found.push(setting);
                    }
                    Some(_) => self.leave_out_rest(&real),
                }
            }
        }
    }

    /// For a setting that a container could have written in this folder.
    fn is_plain_data(&self, folder: &Path, Setting { key, value }: &Setting) -> bool {
        if key != IGNORE_FILE {
            return IDENTITY.split(' ').any(|listed| listed == key);
        }
        // The file's text goes inside, so its name must rule out a hidden file or git's credentials.
        let path = self.host.resolve(value);
        value.starts_with(['~', '/'])
            && name_has(&path, "ignore")
            && self.may_name(folder, &path, "gitignore")
    }

    /// A file in a writable folder may lead only further into that folder, into git's own, or to a
    /// file such as `~/.gitconfig.local` that has this word in its name.
    fn may_name(&self, folder: &Path, path: &Path, word: &str) -> bool {
        let is_usual = path.parent() == Some(&self.host.home) && name_has(path, word);
        path.iter().all(|part| part != "..")
            && (is_usual || path.starts_with(folder) || path.starts_with(users_folder(self.host)))
    }

    fn leave_out_rest(&mut self, file: &Path) {
        self.leave_out(format!(
            "{} is where a session can write, or is included from there, so only a name, an \
             address and an ignore file in a usual place are taken from it",
            file.display()
        ));
    }

    pub fn leave_out(&mut self, why: String) {
        if !self.left_out.contains(&why) {
            self.left_out.push(why);
        }
    }

    /// Of a file that no container could have written.
    pub fn text(&mut self, path: &Path) -> Option<String> {
        Some(self.read(path, false)?.1)
    }

    /// Ignore rules choose no program and no other file, so they may lie anywhere.
    pub fn ignore_rules(&mut self, path: &Path) -> Option<String> {
        Some(self.read(path, true)?.1)
    }

    pub fn is_exposed(&self, path: &Path) -> bool {
        self.exposure.resolve(path).map_or(true, |real| self.exposure.is_writable(&real))
    }

    /// Gives the real path and the text. Git passes over a file that is missing, too.
    fn read(&mut self, path: &Path, may_be_exposed: bool) -> Option<(PathBuf, String)> {
        let read = path.is_file().then(|| self.read_checked(path, may_be_exposed))?;
        read.map_err(|error| self.leave_out(error.message)).ok()
    }

    fn read_checked(&self, path: &Path, may_be_exposed: bool) -> Result<(PathBuf, String)> {
        let real = self.exposure.resolve(path)?;
        if !may_be_exposed && self.exposure.is_writable(&real) {
            return Err(Error::new(format!("{} is where a session can write", real.display())));
        }
        let text = NamedPath::new(&real).read_text(self.host, MAX_FILE_BYTES)?;
        Ok((real, text))
    }
}

fn name_has(path: &Path, word: &str) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().contains(word))
}
