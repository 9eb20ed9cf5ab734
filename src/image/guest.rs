//! The guest's folder: a Linux build of the guest and what starts it, mounted read-only.
//!
//! ```text
//! run/guests/HASH/
//!   guest          the program
//!   lib/           its loader and libraries, unless it is static
//!   bin/ROLE       a `#!` line for each of its jobs
//!   empty-file     mounted over what a session must not see
//!   empty-folder
//! ```
//!
//! It is a copy because no container can see clause's folder, and so none can change it.

use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::running::{self, LinkedProgram};
use crate::engine::Facts;
use crate::error::{Context, Error, Result};
use crate::files;
use crate::home::Home;
use crate::protocol::guest::{FOLDER, PROGRAM, Role};

/// A `#!` line has room for one argument, and the kernel adds the file's own path as the next. So
/// this file, which starts the loader, has a name that reads as a library path with `lib` first.
const LOADER_SCRIPT: &str = "lib:start";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GuestFolder {
    pub path: PathBuf,
    pub source: GuestSource,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GuestSource {
    /// The program that is running.
    Running,
}

/// The running program's file, for a sandbox that shows the host's libraries.
pub fn running_guest() -> Result<PathBuf> {
    running::program().ok_or_else(|| Error::new("this program cannot act as clause's guest"))?;
    Ok(std::env::current_exe()?)
}

impl GuestFolder {
    /// It writes nothing.
    pub fn choose(home: &Home, facts: &Facts) -> Result<Self> {
        let program = running::program().filter(|_| facts.architecture == std::env::consts::ARCH);
        let program = program.ok_or_else(|| Error::new("clause has no guest for this engine"))?;
        let file = fs_err::metadata(program)?;
        let identity = (file.dev(), file.ino(), file.len(), file.mtime(), file.mtime_nsec());
        let hash = blake3::hash(format!("{identity:?}").as_bytes()).to_hex();
        Ok(Self {
            path: home.run_dir().join("guests").join(&hash[..16]),
            source: GuestSource::Running,
        })
    }

    /// What is mounted over a path to hide it.
    pub fn empty(&self, is_folder: bool) -> PathBuf {
        self.path.join(if is_folder { "empty-folder" } else { "empty-file" })
    }

    pub async fn install(&self) -> Result<()> {
        if self.path.exists() {
            files::mark_used(&self.path);
            return Ok(());
        }
        let folder = self.clone();
        files::off_thread(move || folder.write(&running::linked_program()?))
            .await
            .context("cannot write the container's start-up files")
    }

    fn write(&self, linked: &LinkedProgram) -> Result<()> {
        let parent = self.path.parent().unwrap_or(&self.path);
        files::create_private_dir(parent)?;
        let draft = tempfile::tempdir_in(parent)?;
        let at = |name: &str| draft.path().join(name);
        let open_to_all =
            |path: &Path| fs_err::set_permissions(path, Permissions::from_mode(0o755));
        let write = |path: PathBuf, text: &str| fs_err::write(&path, text).and(open_to_all(&path));
        let copy = |from: &Path, to: PathBuf| {
            fs_err::copy(from, &to)?;
            open_to_all(&to)
        };
        for folder in ["bin", "lib", "empty-folder"].map(at) {
            fs_err::create_dir(&folder).and(open_to_all(&folder))?;
        }
        fs_err::write(at("empty-file"), "")?;
        fs_err::set_permissions(at("empty-file"), Permissions::from_mode(0o644))?;
        copy(&linked.program, at("guest"))?;
        for library in linked.libraries.iter().chain(&linked.loader) {
            copy(library, at("lib").join(library.file_name().unwrap_or_default()))?;
        }
        let mut start = format!("#!{PROGRAM}\n");
        if let Some(loader) = linked.loader.as_ref().and_then(|loader| loader.file_name()) {
            write(
                at(LOADER_SCRIPT),
                &format!("#!{FOLDER}/lib/{} --library-path\n", loader.display()),
            )?;
            start = format!("#!{FOLDER}/{LOADER_SCRIPT} {PROGRAM}\n");
        }
        Role::ALL.iter().try_for_each(|role| write(at("bin").join(role.name()), &start))?;
        open_to_all(draft.path())?;
        // Another launch may have written the same folder meanwhile.
        Ok(fs_err::rename(draft.path(), &self.path)
            .or_else(|cause| self.path.exists().then_some(()).ok_or(cause))?)
    }
}
