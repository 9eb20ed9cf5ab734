//! The guest's folder: a Linux build of the guest and what starts it, mounted read-only.
//!
//! ```text
//! run/guests/HASH/
//!   guest          the program
//!   lib/           its loader and libraries, unless it is static
//!   bin/ROLE       a `#!` line for each of its jobs
//!   empty-file     mounted over what a session must not see
//!   empty-folder
//!   gitconfig      includes the session's git settings
//! ```
//!
//! It is a copy because no container can see clause's folder, and so none can change it.

use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::builder::ImageTools;
use super::guest_build;
use super::running::{self, LinkedProgram};
use crate::engine::{Engine, Facts};
use crate::error::{Context, Error, Result};
use crate::files::{self, Lock};
use crate::home::Setup;
use crate::observer::Observer;
use crate::protocol::guest::{FOLDER, PROGRAM, Role, SESSION_GITCONFIG};

/// A `#!` line has room for one argument, and the kernel adds the file's own path as the next. So
/// this file, which starts the loader, has a name that reads as a library path with `lib` first.
const LOADER_SCRIPT: &str = "lib:start";

/// Set, it makes Linux get its guest as macOS does.
const FORCE_SEPARATE: &str = "CLAUSE_SEPARATE_GUEST";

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
    /// A static program that a release has put beside it.
    Beside(PathBuf),
    /// Built through the engine, and kept at this path.
    Built(PathBuf),
}

/// The running program's file, for a sandbox that shows the host's libraries.
pub fn running_guest() -> Result<PathBuf> {
    running::program().ok_or_else(|| Error::new("this program cannot act as clause's guest"))?;
    Ok(crate::program::path()?)
}

impl GuestFolder {
    /// It writes nothing.
    pub fn choose(Setup { host, home, .. }: &Setup, facts: &Facts) -> Result<Self> {
        let (architecture, guests) = (&facts.architecture, home.run_dir().join("guests"));
        let can_run_own =
            architecture == std::env::consts::ARCH && host.var(FORCE_SEPARATE).is_none();
        let own = if can_run_own { running::program() } else { None };
        // The name holds the source's hash, so that one left by another version is never taken.
        let name = format!("clause-guest-{architecture}-{}", guest_build::source_hash());
        let beside = || {
            let path = crate::program::path().ok()?.canonicalize().ok()?.with_file_name(&name);
            path.is_file().then_some(path)
        };
        let (file, source) = match (own, beside()) {
            (Some(program), _) => (program, GuestSource::Running),
            (None, Some(path)) => (path.clone(), GuestSource::Beside(path)),
            (None, None) => {
                let source = GuestSource::Built(home.run_dir().join("built-guests").join(&name));
                return Ok(Self { path: guests.join(name), source });
            }
        };
        let file = fs_err::metadata(file)?;
        let identity = (file.dev(), file.ino(), file.len(), file.mtime(), file.mtime_nsec());
        let hash = blake3::hash(format!("{identity:?}").as_bytes()).to_hex();
        Ok(Self { path: guests.join(&hash[..16]), source })
    }

    /// What is mounted over a path to hide it.
    pub fn empty(&self, is_folder: bool) -> PathBuf {
        self.path.join(if is_folder { "empty-folder" } else { "empty-file" })
    }

    /// What is mounted as `~/.gitconfig` when the plan has git settings of its own.
    pub fn gitconfig(&self) -> PathBuf {
        self.path.join("gitconfig")
    }

    pub async fn install(
        &self,
        setup: &Setup,
        engine: &Engine,
        observer: &dyn Observer,
    ) -> Result<()> {
        if let GuestSource::Built(program) = &self.source {
            files::mark_used(program);
        }
        if self.path.exists() {
            files::mark_used(&self.path);
            return Ok(());
        }
        if let GuestSource::Built(program) = &self.source {
            program.parent().map_or(Ok(()), files::create_private_dir)?;
            let _lock = Lock::wait_for(program.with_file_name("build.lock")).await?;
            if !program.exists() {
                guest_build::build(ImageTools { setup, engine, observer }, program).await?;
            }
        }
        let folder = self.clone();
        let write = move || match folder.source.clone() {
            GuestSource::Running => folder.write(&running::linked_program()?),
            GuestSource::Beside(program) | GuestSource::Built(program) => {
                folder.write(&LinkedProgram { program, loader: None, libraries: Vec::new() })
            }
        };
        files::off_thread(write).await.context("cannot write the container's start-up files")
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
        let include = format!("[include]\n\tpath = {SESSION_GITCONFIG}\n");
        for (name, text) in [("empty-file", ""), ("gitconfig", &include)] {
            fs_err::write(at(name), text)?;
            fs_err::set_permissions(at(name), Permissions::from_mode(0o644))?;
        }
        copy(&linked.program, at("guest"))?;
        let in_lib = |file: &Path| at("lib").join(file.file_name().unwrap_or_default());
        for library in &linked.libraries {
            copy(library, in_lib(library))?;
        }
        if let Some(loader) = &linked.loader {
            fs_err::write(in_lib(loader), without_preload_list(fs_err::read(loader)?))?;
            open_to_all(&in_lib(loader))?;
        }
        let mut start = format!("#!{PROGRAM}\n");
        if let Some(loader) = linked.loader.as_ref().and_then(|loader| loader.file_name()) {
            let script = format!("#!{FOLDER}/lib/{} --library-path\n", loader.display());
            write(at(LOADER_SCRIPT), &script)?;
            start = format!("#!{FOLDER}/{LOADER_SCRIPT} {PROGRAM}\n");
        }
        Role::ALL.iter().try_for_each(|role| write(at("bin").join(role.name()), &start))?;
        open_to_all(draft.path())?;
        // Another launch may have written the same folder meanwhile.
        Ok(fs_err::rename(draft.path(), &self.path)
            .or_else(|cause| self.path.exists().then_some(()).ok_or(cause))?)
    }
}

/// glibc's loader runs the libraries that a file in `/etc` lists, and no option stops it. The
/// image's code would then be in process 1 before that drops its capabilities. So in the copy of the
/// loader, the file's name is one of the same length in the guest's own read-only folder.
fn without_preload_list(mut loader: Vec<u8>) -> Vec<u8> {
    let (list, absent) = (b"/etc/ld.so.preload\0", b"/opt/clause/absent\0");
    while let Some(at) = memchr::memmem::find(&loader, list) {
        loader[at..][..list.len()].copy_from_slice(absent);
    }
    loader
}
