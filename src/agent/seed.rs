//! A workspace that is a copy, and the folder that keeps its result.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::checkpoint::{
    CheckpointScope, Checkpoints, Receipt, ReceiptExtras, Recording, SetAside,
};
use crate::error::{Context, Error, Result};
use crate::files::{self, NamedPath, Untrusted, named};
use crate::git_copy::disarm_all;
use crate::home::{Home, Setup};
use crate::text;

pub struct SeededCopy {
    copy: TempDir,
    pub source: Option<PathBuf>,
    /// The closest folder that exists, and the path from it.
    out: Option<(Untrusted, PathBuf)>,
    /// The copy as it began, and the store of that record. It only serves to warn of what changed.
    start: Option<(Recording, TempDir)>,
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
        let mut seed = Self { copy: setup.home.scratch_folder()?, source: None, out, start: None };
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
        if seed.out.is_some() {
            let scope = CheckpointScope { root: seed.path()?, ..CheckpointScope::default() };
            let store = setup.home.scratch_folder()?;
            let record = move || {
                let checkpoints = Checkpoints::open(store.path(), None, scope)?.without_data();
                Ok((checkpoints.begin("seed", None, Default::default(), &|_| {})?, store))
            };
            seed.start = Some(files::off_thread(record).await?);
        }
        Ok(seed)
    }

    pub fn path(&self) -> Result<PathBuf> {
        Ok(fs_err::canonicalize(self.copy.path())?)
    }

    /// Call it once the session has ended. Gives the folder that now holds the result, if any, and
    /// adds what the host might have run there to the receipt.
    pub fn keep_result(mut self, home: &Home, receipt: &mut Receipt) -> Result<Option<PathBuf>> {
        let Some((base, below)) = &self.out else { return Ok(None) };
        // This comes first, since an editor may run git in the result as soon as it appears. Whatever
        // fails here is tried again in the result, and counts only if the copy has to stay.
        let copy_disarmed = disarm(home, &self.path()?, receipt);
        if let Some((recording, _store)) = self.start.take() {
            receipt.host_run.extend(recording.finish(&ReceiptExtras::default(), |_| {}).host_run);
        }
        let mut copy = || {
            let out = base.create_folder(below)?;
            home.remember_writable(out.path())?;
            let copied = Untrusted::open(self.copy.path())?.copy_contents_to(&out);
            // A path in a repository can lead somewhere else from its new place.
            copied.and(disarm(home, out.path(), receipt))?;
            Ok(Some(out.path().to_owned()))
        };
        copy().map_err(|error: Error| {
            let error =
                error.hint(format!("the whole result is in {}", self.copy.keep().display()));
            match copy_disarmed {
                Ok(()) => error,
                Err(unchecked) => error.hint(unchecked.message),
            }
        })
    }
}

fn disarm(home: &Home, top: &Path, receipt: &mut Receipt) -> Result<()> {
    let swept = disarm_all(top, &files::nearly_real(home.root()));
    receipt.set_aside.extend(swept.done.iter().map(|(path, keys)| SetAside::new(top, path, keys)));
    if swept.failures.is_empty() {
        return Ok(());
    }
    let unchecked = text::printable(&text::some_of(&swept.failures));
    Err(Error::new(format!("run no git there until you have checked {unchecked}")))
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
