//! All that a dev container takes from its project. The build gets these and nothing else, so a
//! `COPY` that is misread here makes it fail, and cannot bring in a file that nobody approved.

use std::collections::BTreeMap;
use std::fs::Permissions;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::definition::{self, Base, Definition, FOLDER};
use super::patterns::Patterns;
use crate::error::{Context, Error, Result};
use crate::files::Untrusted;
use crate::home::containerfile::Containerfile;

const MAX_ENTRIES: usize = 100_000;
const MAX_BYTES: u64 = 2 << 30;
const MAX_DEPTH: usize = 100;

/// By their paths in the project.
pub type Manifest = BTreeMap<String, InputEntry>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputEntry {
    Folder,
    File { hash: String, executable: bool },
    Link(String),
}

pub struct BuildInputs {
    /// The file itself, its lock file, its Dockerfile and its env files.
    named: Vec<PathBuf>,
    env_files: Vec<PathBuf>,
    /// One local Feature can depend on another, so all of the folder counts.
    whole_folder: bool,
    context_folder: Option<PathBuf>,
    /// `None` if the build reads nothing there.
    context: Option<BuildContext>,
    /// What no container may see.
    hidden: Vec<PathBuf>,
}

struct BuildContext {
    folder: PathBuf,
    copied: Patterns,
    ignored: Patterns,
}

impl BuildInputs {
    /// The inner error says why the dev container cannot be used at all.
    pub fn new(
        project: &Untrusted,
        definition: &Definition,
        hidden: impl FnOnce() -> Result<Vec<PathBuf>>,
    ) -> Result<Result<Self, &'static str>> {
        let mut named = vec![definition.file.clone(), definition.lock_file()];
        let env_files: Vec<_> = definition.env_files.iter().map(|(path, _)| path.clone()).collect();
        named.extend(env_files.clone());
        let (mut context_folder, mut context) = (None, None);
        match &definition.base {
            Base::Unusable(reason) => return Ok(Err(reason)),
            Base::Image(_) => {}
            Base::Dockerfile { file, context: folder, .. } => {
                named.push(file.clone());
                context_folder.clone_from(folder);
                let steps = Containerfile::parse(&definition::read_required(project, file)?);
                let sources = steps.context_sources();
                match folder {
                    _ if sources.is_empty() => {}
                    Some(folder) => {
                        context = Some(BuildContext::new(project, folder, file, &sources)?)
                    }
                    None => {
                        return Ok(Err("its build copies from outside the project. Build it \
                                       yourself, and name it with --image"));
                    }
                }
            }
        }
        let whole_folder = definition.has_local_features();
        Ok(Ok(Self { named, env_files, whole_folder, context_folder, context, hidden: hidden()? }))
    }

    /// Reads each file once: for its hash, and into `copy` if there is one.
    pub fn read(&self, project: &Untrusted, copy: Option<&Untrusted>) -> Result<Manifest> {
        let mut walk =
            InputWalk { selection: self, copy, manifest: Manifest::new(), room: MAX_BYTES };
        walk.folder(project, Path::new(""))?;
        if let Some(copy) = copy {
            self.keep_env_files_from_build(copy)?;
        }
        Ok(walk.manifest)
    }

    /// They are in the copy to be approved, also where the project keeps them out of its image.
    fn keep_env_files_from_build(&self, copy: &Untrusted) -> Result<()> {
        let Some(context) = &self.context else { return Ok(()) };
        let inside =
            self.env_files.iter().filter_map(|path| path.strip_prefix(&context.folder).ok());
        let mut rules = String::new();
        for path in inside.filter(|path| context.ignored.covers(path)) {
            rules.push('/');
            for character in path.to_string_lossy().chars() {
                if "*?[]\\".contains(character) {
                    rules.push('\\');
                }
                rules.push(character);
            }
            rules.push('\n');
        }
        if rules.is_empty() {
            return Ok(());
        }
        rules += "/.dockerignore\n";
        copy.create_folder(&context.folder)?.write(".dockerignore", rules.as_bytes(), 0o644)
    }

    fn in_context<'a>(&self, path: &'a Path) -> Option<(&BuildContext, &'a Path)> {
        let context = self.context.as_ref()?;
        Some((context, path.strip_prefix(&context.folder).ok()?))
    }

    fn takes(&self, path: &Path) -> bool {
        let is_copied = |(context, inner): (&BuildContext, &Path)| {
            context.copied.covers(inner) && !context.ignored.covers(inner)
        };
        // They have been applied, and the engine would follow one that is a link.
        let is_rules = [".dockerignore", ".containerignore"].iter().any(|name| {
            self.context_folder.as_ref().is_some_and(|folder| path == folder.join(name))
        });
        let is_read = (self.whole_folder && path.starts_with(FOLDER))
            || self.in_context(path).is_some_and(is_copied);
        self.named.iter().any(|named| named == path) || (is_read && !is_rules)
    }

    fn enters(&self, folder: &Path) -> bool {
        let may_hold = |(context, inner): (&BuildContext, &Path)| {
            let BuildContext { copied, ignored, .. } = context;
            (copied.covers(inner) || copied.reaches_into(inner, false))
                && (!ignored.covers(inner) || ignored.reaches_into(inner, true))
        };
        let context = self.context.iter().map(|context| &context.folder);
        self.named.iter().chain(context).any(|path| path.starts_with(folder))
            || (self.whole_folder && folder.starts_with(FOLDER))
            || self.in_context(folder).is_some_and(may_hold)
    }
}

impl BuildContext {
    fn new(project: &Untrusted, folder: &Path, file: &Path, sources: &[String]) -> Result<Self> {
        let own = PathBuf::from(format!("{}.dockerignore", file.display()));
        let rules = match definition::read_text(project, &own)? {
            Some(rules) => rules,
            None => {
                definition::read_text(project, &folder.join(".dockerignore"))?.unwrap_or_default()
            }
        };
        Ok(Self {
            folder: folder.into(),
            copied: Patterns::new(sources.iter().map(String::as_str))?,
            ignored: Patterns::new(rules.lines().filter(|line| !line.starts_with('#')))?,
        })
    }
}

struct InputWalk<'a> {
    selection: &'a BuildInputs,
    copy: Option<&'a Untrusted>,
    manifest: Manifest,
    room: u64,
}

impl InputWalk<'_> {
    fn folder(&mut self, folder: &Untrusted, at: &Path) -> Result<()> {
        if at.iter().count() > MAX_DEPTH {
            return Err(too_much(&format!("folders over {MAX_DEPTH} deep")));
        }
        for name in folder.names()? {
            let path = at.join(&name);
            // `.git` changes with every git command, and can hold what is hidden.
            if name == ".git" || self.selection.hidden.contains(&path) {
                continue;
            }
            if self.selection.takes(&path) {
                let reading = format!("cannot read {}", path.display());
                self.entry(folder, Path::new(&name), at).context(reading)?;
            }
            if self.selection.enters(&path)
                && let Some(inner) = folder.folder(&name)
            {
                self.folder(&inner, &path)?;
            }
        }
        Ok(())
    }

    fn entry(&mut self, folder: &Untrusted, name: &Path, at: &Path) -> Result<()> {
        let found = folder.dir().symlink_metadata(name)?;
        let copy = self.copy.map(|copy| open_folder(copy, at)).transpose()?;
        let item = if found.is_dir() {
            copy.map(|copy| open_folder(&copy, name)).transpose()?;
            InputEntry::Folder
        } else if found.is_symlink() {
            let target = folder.dir().read_link_contents(name)?;
            copy.map(|copy| copy.dir().symlink_contents(&target, name)).transpose()?;
            InputEntry::Link(target.to_string_lossy().into())
        } else if found.is_file()
            && let Some(file) = folder.file(name)?
        {
            self.file(file, copy.as_ref().map(|copy| (copy, name)))?
        } else {
            return Ok(());
        };
        let path = at.join(name).into_os_string().into_string();
        self.manifest.insert(path.map_err(|_| Error::new("its name is not UTF-8"))?, item);
        if self.manifest.len() > MAX_ENTRIES {
            return Err(too_much(&format!("over {MAX_ENTRIES} files")));
        }
        Ok(())
    }

    fn file(
        &mut self,
        file: std::fs::File,
        copy: Option<(&Untrusted, &Path)>,
    ) -> Result<InputEntry> {
        let found = file.metadata()?;
        self.room = (self.room.checked_sub(found.len()))
            .ok_or_else(|| too_much(&format!("over {} GiB", MAX_BYTES >> 30)))?;
        let executable = found.permissions().mode() & 0o100 != 0;
        let (mut contents, mut hasher) = (file.take(found.len()), blake3::Hasher::new());
        match copy {
            None => hasher.update_reader(contents)?,
            Some((folder, name)) => {
                let mut options = cap_std::fs::OpenOptions::new();
                let written = folder.dir().open_with(name, options.write(true).create_new(true))?;
                let mut written = written.into_std();
                io::copy(&mut contents, &mut written)?;
                let mode = if executable { 0o755 } else { 0o644 };
                written.set_permissions(Permissions::from_mode(mode))?;
                hasher.update_reader(folder.dir().open(name)?)?
            }
        };
        Ok(InputEntry::File { hash: hasher.finalize().to_string(), executable })
    }
}

/// Its mode goes into the image, so the umask must not decide it.
fn open_folder(copy: &Untrusted, path: &Path) -> Result<Untrusted> {
    let folder = copy.create_folder(path)?;
    fs_err::set_permissions(folder.path(), Permissions::from_mode(0o755))?;
    Ok(folder)
}

fn too_much(what: &str) -> Error {
    Error::new(format!("the dev container's build reads {what}"))
        .hint("name what it does not need in .dockerignore")
}
