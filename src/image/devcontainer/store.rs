//! What the user has approved, kept where no container can write.
//!
//! ```text
//! projects/ID/devcontainer/
//!   approved.json    which copy is in use
//!   DIGEST/          that copy: manifest.json, and files/ as they lie in the project
//!   declined         the user has said no to it
//!   mentioned        a launch has said that the project has a dev container
//!   once-PROFILE     which lifecycle commands need not run again
//!   lock
//! ```
//!
//! A worktree uses its main checkout's approval, and so its image, until it is given other files.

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
use crate::workspace::{Layout, hide};

const RECORD: &str = "approved.json";
const DECLINED: &str = "declined";
const MANIFEST: &str = "manifest.json";
const FILES: &str = "files";

pub struct DevContainerStore<'a> {
    setup: &'a Setup,
    project: &'a Path,
    /// Where the session starts, from where `workspace.hide` counts too.
    pub subfolder: &'a Path,
    folder: PathBuf,
    /// The same place as `project`, in the repository's main checkout.
    pub original: PathBuf,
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
        let (folder, original) = (folder_of(setup, project), in_main_checkout(project));
        Self { setup, project, subfolder: Path::new(""), folder, original }
    }

    /// The folder whose approval counts here.
    fn approver(&self) -> &Path {
        if self.folder.join(RECORD).exists() { self.project } else { &self.original }
    }

    fn approvers_folder(&self) -> PathBuf {
        folder_of(self.setup, self.approver())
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
        self.create(&self.folder)?;
        files::write(&marker, "").map(|()| true)
    }

    pub fn has_approved(&self) -> bool {
        self.approvers_folder().join(RECORD).exists()
    }

    pub fn decline(&self) -> Result<()> {
        let folder = self.approvers_folder();
        self.create(&folder)?;
        files::write(&folder.join(DECLINED), "")
    }

    pub fn was_declined(&self) -> bool {
        [&self.folder, &self.approvers_folder()].iter().any(|it| it.join(DECLINED).exists())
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
            let Definition { base, features, .. } = read_for(approver)?;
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
        // The first approval is the whole repository's, wherever it is given.
        let owner = if self.has_approved() { self.project } else { &self.original };
        let folder = folder_of(self.setup, owner);
        self.create(&folder)?;
        let _lock = Lock::acquire(&folder.join("lock"))?;
        let digest = digest_of(&owner.join(&definition.file), &manifest);
        let earlier: Option<Approval> = self.read_json(&folder.join(RECORD))?;
        let replaces = earlier.map(|record| record.digest);
        if replaces.as_ref() == Some(&digest) {
            return Ok(());
        }
        files::write(&draft.path().join(MANIFEST), serde_json::to_vec(&manifest)?)?;
        files::if_found(fs_err::remove_dir_all(folder.join(&digest)))?;
        fs_err::rename(draft.path(), folder.join(&digest))?;
        let record = Approval { file: definition.file, digest, replaces };
        files::write(&folder.join(RECORD), serde_json::to_vec(&record)?)?;
        record.replaces.map(|old| fs_err::remove_dir_all(folder.join(old)));
        Ok(())
    }

    fn create(&self, folder: &Path) -> Result<()> {
        self.setup.home.create().and(files::create_private_dir(folder))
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

fn in_main_checkout(folder: &Path) -> PathBuf {
    let Ok(Some(layout)) = Layout::enclosing(folder) else { return folder.into() };
    let below = folder.strip_prefix(&layout.root).unwrap_or(Path::new(""));
    // `join` would end in a slash if nothing is below, and that names another project.
    layout.project_root().iter().chain(below).collect()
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
