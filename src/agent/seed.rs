//! A workspace that is a copy, and the folder that keeps its result.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::error::{Context, Error, Result};
use crate::files::{self, NamedPath, Untrusted, named};
use crate::home::Setup;

pub struct SeededCopy {
    copy: TempDir,
    pub source: Option<PathBuf>,
    /// The closest folder that exists, and the path from it.
    out: Option<(Untrusted, PathBuf)>,
}

impl SeededCopy {
    /// Without a `source` the workspace starts empty.
    pub async fn create(
        setup: &Setup,
        source: Option<&NamedPath>,
        out: Option<&NamedPath>,
    ) -> Result<Self> {
        let out =
            out.map(|out| destination(setup, out.unchecked())).transpose().context("--out")?;
        let mut seed = Self { copy: setup.home.scratch_folder()?, source: None, out };
        if let Some(source) = source {
            let source = source.folder(&setup.host).context("--seed")?;
            let state = fs_err::canonicalize(setup.home.root())?;
            let holds = |folder: &Path| folder.starts_with(source.path());
            if holds(&state) || holds(&setup.host.home) || source.path().starts_with(&state) {
                let path = source.path().display();
                let message = format!("{path} holds your home folder or clause's own files");
                return Err(Error::new(message).hint("give --seed a project's folder"));
            }
            seed.source = Some(source.path().into());
            let copy = Untrusted::open(seed.copy.path())?;
            files::off_thread(move || source.copy_contents_to(&copy)).await?;
        }
        Ok(seed)
    }

    pub fn path(&self) -> Result<PathBuf> {
        Ok(fs_err::canonicalize(self.copy.path())?)
    }

    /// Call it once the session has ended. Gives the folder that now holds the result, if any.
    pub fn keep_result(self) -> Result<Option<PathBuf>> {
        let Some((base, below)) = &self.out else { return Ok(None) };
        let copy = || {
            let out = base.create_folder(below)?;
            Untrusted::open(self.copy.path())?.copy_contents_to(&out)?;
            Ok(Some(out.path().to_owned()))
        };
        copy().map_err(|error: Error| {
            error.hint(format!("the whole result is in {}", self.copy.keep().display()))
        })
    }
}

fn destination(setup: &Setup, out: &Path) -> Result<(Untrusted, PathBuf)> {
    let path = setup.host.resolve(out);
    let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok()).unwrap_or(&path);
    let base = named::folder(&setup.host, existing)?;
    let below = path.strip_prefix(existing).unwrap_or(&path).to_owned();
    if below.iter().any(|part| part == "..") {
        return Err(Error::new(format!("{} leads through a missing folder", out.display())));
    }
    if existing == path && !base.names()?.is_empty() {
        return Err(Error::new(format!("{} is not empty", base.path().display()))
            .hint("name a new or empty folder, so that nothing is overwritten"));
    }
    rustix::fs::access(base.path(), rustix::fs::Access::WRITE_OK)
        .map_err(std::io::Error::from)
        .context(format_args!("cannot write in {}", base.path().display()))?;
    Ok((base, below))
}
