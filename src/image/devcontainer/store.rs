//! What the user has approved, kept where no container can write.
//!
//! ```text
//! projects/ID/devcontainer/
//!   approved.json    which copy is in use
//!   DIGEST/          that copy: manifest.json, and files/ as they lie in the project
//!   declined         the user has said no to it
//!   origin           the checkout that this worktree came from, whose answer counts until it has its own
//!   mentioned        a launch has said that the project has a dev container
//!   once-PROFILE     which lifecycle commands need not run again
//!   lock
//! ```

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::changes;
use super::definition::{self, Base, Definition};
use super::inputs::{BuildInputs, Manifest};
use super::metadata::Metadata;
use crate::engine::EngineImage;
use crate::error::{Context, Error, Result};
use crate::files::{self, Lock, Untrusted};
use crate::home::Setup;
use crate::workspace::hide;

const RECORD: &str = "approved.json";
const DECLINED: &str = "declined";
const ORIGIN: &str = "origin";
const MANIFEST: &str = "manifest.json";
const FILES: &str = "files";
/// A worktree that is made anew at an old path can close a circle of origins.
const MAX_ORIGINS: usize = 32;

pub struct DevContainerStore<'a> {
    setup: &'a Setup,
    project: &'a Path,
    /// Where the session starts, from where `workspace.hide` counts too.
    pub subfolder: &'a Path,
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Approval {
    file: PathBuf,
    digest: String,
    /// The digest before it, whose image can go.
    replaces: Option<String>,
}

/// How the project's files compare with the approved ones.
pub enum ApprovalState {
    Approved,
    /// The paths that differ.
    Changed(Vec<String>),
    /// Why, and what to do instead.
    Unusable(&'static str),
}

/// A copy that can no longer change, so that what is shown is what is approved.
pub struct Proposal {
    draft: tempfile::TempDir,
    manifest: Manifest,
    definition: Definition,
}

pub struct Approved {
    pub(super) definition: Definition,
    pub(super) project: PathBuf,
    pub(super) files: PathBuf,
    pub(super) lock_file: PathBuf,
    pub(super) digest: String,
    pub(super) replaces: Option<String>,
}

impl<'a> DevContainerStore<'a> {
    pub fn new(setup: &'a Setup, project: &'a Path) -> Self {
        Self { setup, project, subfolder: Path::new(""), folder: folder_of(setup, project) }
    }

    /// Lets a new worktree use what was approved in `checkout`, and so its image too.
    pub fn follow(&self, checkout: &Path) -> Result<()> {
        self.create()?;
        files::write(&self.folder.join(ORIGIN), checkout.as_os_str().as_bytes())
    }

    /// This project, the one that it follows, and so on.
    fn lineage(&self) -> impl Iterator<Item = PathBuf> {
        let origin = |project: &PathBuf| {
            let bytes = std::fs::read(folder_of(self.setup, project).join(ORIGIN)).ok()?;
            Some(OsString::from_vec(bytes).into())
        };
        std::iter::successors(Some(self.project.into()), origin).take(MAX_ORIGINS)
    }

    /// The project whose approval counts here.
    fn approver(&self) -> PathBuf {
        let has_record = |project: &PathBuf| folder_of(self.setup, project).join(RECORD).exists();
        self.lineage().find(has_record).unwrap_or_else(|| self.project.into())
    }

    fn approvers_folder(&self) -> PathBuf {
        folder_of(self.setup, &self.approver())
    }

    /// The one in the folder `name`, else the approved one, else the first.
    pub fn find(&self, name: Option<&str>) -> Result<Option<PathBuf>> {
        let all = definition::candidates(&Untrusted::open(self.project)?);
        let Some(name) = name else {
            let approved =
                self.record()?.map(|record| record.file).filter(|file| all.contains(file));
            return Ok(approved.or(all.into_iter().next()));
        };
        let folder = Path::new(definition::FOLDER).join(name);
        let named = all.iter().find(|file| file.parent() == Some(&folder)).cloned();
        named.map(Some).ok_or_else(|| {
            Error::new(format!("{} holds no devcontainer.json", folder.display()))
                .hint(format!("name one of the folders in {}", definition::FOLDER))
        })
    }

    /// True only the first time.
    pub fn is_to_be_mentioned(&self) -> Result<bool> {
        let marker = self.folder.join("mentioned");
        if marker.exists() || self.has_approved() {
            return Ok(false);
        }
        self.create()?;
        files::write(&marker, "").map(|()| true)
    }

    pub fn has_approved(&self) -> bool {
        self.approvers_folder().join(RECORD).exists()
    }

    pub fn decline(&self) -> Result<()> {
        self.create()?;
        files::write(&self.folder.join(DECLINED), "")
    }

    /// An origin that is gone has taken its answer with it, which may have been a no.
    pub fn was_declined(&self) -> bool {
        self.lineage().any(|it| !it.exists() || folder_of(self.setup, &it).join(DECLINED).exists())
    }

    pub fn once_file(&self) -> PathBuf {
        self.folder.join(format!("once-{}", self.setup.profile.name))
    }

    /// The approved one, as long as the project has a dev container at all.
    pub fn in_use(&self) -> Result<Option<Approved>> {
        let (Some(record), Some(_)) = (self.record()?, self.find(None)?) else { return Ok(None) };
        let Approval { file, digest, replaces } = record;
        let (approver, folder) = (self.approver(), self.approvers_folder());
        let files = folder.join(&digest).join(FILES);
        let read_for = |project: &Path| {
            let read = Untrusted::open(&files).and_then(|it| Definition::read(&it, &file, project));
            read.map_err(|error| self.damaged(error))
        };
        let mut definition = read_for(self.project)?;
        if approver != self.project {
            // The image is shared, so it must not depend on which of them builds it.
            let Definition { base, features, .. } = read_for(&approver)?;
            (definition.base, definition.features) = (base, features);
        }
        if !definition.env_files.is_empty() {
            // The user may have hidden one since the approval.
            let hidden = self.hidden()?;
            for (path, text) in &mut definition.env_files {
                if hidden.iter().any(|hidden| path.starts_with(hidden)) {
                    text.clear();
                    definition.skipped.insert(definition::unread_env_file(path));
                }
            }
        }
        let (project, lock_file) = (self.project.into(), folder.join("lock"));
        Ok(Some(Approved { definition, project, files, lock_file, digest, replaces }))
    }

    /// It writes nothing.
    pub fn standing(&self, file: &Path) -> Result<ApprovalState> {
        let root = Untrusted::open(self.project)?;
        let manifest = match self.select(&root, file)? {
            Ok(selection) => selection.read(&root, None)?,
            Err(reason) => return Ok(ApprovalState::Unusable(reason)),
        };
        let digest = digest_of(&self.approver().join(file), &manifest);
        if self.record()?.is_some_and(|record| record.digest == digest) {
            return Ok(ApprovalState::Approved);
        }
        let approved = self.approved_copy()?.0;
        let changed = changes::paths(&approved, &manifest);
        Ok(ApprovalState::Changed(changed.into_iter().map(Into::into).collect()))
    }

    pub fn propose(&self, file: &Path) -> Result<Proposal> {
        let root = Untrusted::open(self.project)?;
        let selection = self.select(&root, file)?.map_err(Error::new)?;
        let draft = self.setup.home.scratch_folder()?;
        let copy = Untrusted::open(draft.path())?.create_folder(Path::new(FILES))?;
        let manifest = selection.read(&root, Some(&copy))?;
        let definition = Definition::read(&copy, file, self.project)?;
        Ok(Proposal { draft, manifest, definition })
    }

    /// Safe to print.
    pub fn show(&self, Proposal { draft, manifest, definition }: &Proposal) -> Result<String> {
        let (approved, folder) = self.approved_copy()?;
        let mut main = vec![definition.file.as_path()];
        if let Base::Dockerfile { file, .. } = &definition.base {
            main.push(file);
        }
        Ok(changes::render((&approved, &folder), (manifest, &draft.path().join(FILES)), &main))
    }

    pub fn approve(&self, Proposal { draft, manifest, definition }: Proposal) -> Result<()> {
        self.create()?;
        let _lock = Lock::acquire(&self.folder.join("lock"))?;
        let digest = digest_of(&self.project.join(&definition.file), &manifest);
        let own: Option<Approval> = self.read_json(&self.folder.join(RECORD))?;
        let replaces = own.map(|record| record.digest);
        if replaces.as_ref() == Some(&digest) {
            return Ok(());
        }
        files::write(&draft.path().join(MANIFEST), serde_json::to_vec(&manifest)?)?;
        files::if_found(fs_err::remove_dir_all(self.folder.join(&digest)))?;
        fs_err::rename(draft.path(), self.folder.join(&digest))?;
        let record = Approval { file: definition.file, digest, replaces };
        files::write(&self.folder.join(RECORD), serde_json::to_vec(&record)?)?;
        record.replaces.map(|old| fs_err::remove_dir_all(self.folder.join(old)));
        Ok(())
    }

    fn create(&self) -> Result<()> {
        self.setup.home.create().and(files::create_private_dir(&self.folder))
    }

    fn select(&self, root: &Untrusted, file: &Path) -> Result<Result<BuildInputs, &'static str>> {
        BuildInputs::new(root, &Definition::read(root, file, self.project)?, || self.hidden())
    }

    /// What a session in this project does not see, relative to it.
    fn hidden(&self) -> Result<Vec<PathBuf>> {
        let (Setup { home, settings, .. }, root) = (self.setup, self.project);
        let repository = root.ancestors().find(|folder| folder.join(".git").exists());
        let projects: Vec<_> = home.workspaces_holding(root).chain(repository).collect();
        let hidden = hide::find(root, &settings.workspace.hide, &[], &projects, self.subfolder)?;
        let own = home.link_targets().into_iter().chain(home.root().canonicalize());
        let own = own.filter_map(|path| Some(path.strip_prefix(root).ok()?.to_owned()));
        Ok(hidden.into_iter().map(|hidden| hidden.path).chain(own).collect())
    }

    fn record(&self) -> Result<Option<Approval>> {
        self.read_json(&self.approvers_folder().join(RECORD))
    }

    /// Its manifest and its folder. Both are empty if there is none.
    fn approved_copy(&self) -> Result<(Manifest, PathBuf)> {
        let Some(record) = self.record()? else { return Ok(Default::default()) };
        let folder = self.approvers_folder().join(record.digest);
        Ok((self.read_json(&folder.join(MANIFEST))?.unwrap_or_default(), folder.join(FILES)))
    }

    fn read_json<T: serde::de::DeserializeOwned>(&self, path: &Path) -> Result<Option<T>> {
        let parsed = files::read(path)?.map(|bytes| serde_json::from_slice(&bytes)).transpose();
        parsed.context(path.display()).map_err(|error| self.damaged(error))
    }

    fn damaged(&self, error: Error) -> Error {
        error.hint(format!(
            "remove {}, and approve the files anew",
            self.approvers_folder().display()
        ))
    }
}

fn folder_of(setup: &Setup, project: &Path) -> PathBuf {
    setup.home.project_dir(project).join("devcontainer")
}

fn digest_of(file: &Path, manifest: &Manifest) -> String {
    let mut hasher = blake3::Hasher::new();
    hasher.update(file.as_os_str().as_encoded_bytes());
    serde_json::to_writer(&mut hasher, manifest).ok();
    hasher.finalize().to_hex()[..32].into()
}

impl Approved {
    pub fn image(&self) -> String {
        match &self.definition.base {
            Base::Image(name) if self.definition.features.is_empty() => name.clone(),
            _ => format!("{}{}", super::IMAGE, self.digest),
        }
    }

    pub fn metadata(&self, image: &EngineImage) -> Metadata {
        Metadata::merge(&self.definition, image, &self.project)
    }
}
