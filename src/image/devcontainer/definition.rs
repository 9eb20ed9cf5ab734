//! Finds and reads the file, and says what its image is made from.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use serde_json::{Map, Value};

use super::run_args::RunArgs;
use super::variables::Variables;
use super::{jsonc, steps};
use crate::error::{Error, Result};
use crate::files::Untrusted;
use crate::home::containerfile::Containerfile;
use crate::text;

pub const FOLDER: &str = ".devcontainer";
const NAME: &str = "devcontainer.json";
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_ENV_FILES: usize = 8;

/// Every path is relative to the project, and below it.
pub struct Definition {
    pub file: PathBuf,
    pub json: Value,
    pub base: Base,
    /// By id, each with its options.
    pub features: Map<String, Value>,
    pub run_args: RunArgs,
    /// The files that `runArgs` takes variables from, each with its text once that is read.
    pub env_files: Vec<(PathBuf, String)>,
    /// Of the build. [`super::Metadata`] has the rest.
    pub skipped: BTreeSet<String>,
}

#[derive(Debug, PartialEq)]
pub enum Base {
    Image(String),
    Dockerfile {
        file: PathBuf,
        /// `None` for one outside the project.
        context: Option<PathBuf>,
        args: Vec<(String, String)>,
        target: Option<String>,
    },
    /// Why no image can be made, and what to do instead.
    Unusable(&'static str),
}

/// The project's files, in the order that the specification gives.
pub fn candidates(project: &Untrusted) -> Vec<PathBuf> {
    let folder = project.folder(FOLDER);
    let mut names = folder.as_ref().and_then(|folder| folder.names().ok()).unwrap_or_default();
    names.sort();
    let has_file = |folder: Option<&Untrusted>| folder.is_some_and(|folder| folder.contains(NAME));
    names.retain(|name| has_file(folder.as_ref().and_then(|folder| folder.folder(name)).as_ref()));
    let main = has_file(folder.as_ref()).then(|| Path::new(FOLDER).join(NAME));
    let hidden = Some(PathBuf::from(format!(".{NAME}"))).filter(|name| project.contains(name));
    let named = names.iter().map(|name| Path::new(FOLDER).join(name).join(NAME));
    main.into_iter().chain(hidden).chain(named).collect()
}

/// A file's text, or `None` if it is missing. No link is followed.
pub fn read_text(root: &Untrusted, path: &Path) -> Result<Option<String>> {
    let mut names = path.iter();
    let Some(first) = names.next() else { return Ok(None) };
    match names.as_path() {
        rest if rest.as_os_str().is_empty() => {
            Ok(root.read(first, MAX_FILE_BYTES)?.map(|bytes| text::decode(&bytes)))
        }
        rest => root.folder(first).map_or(Ok(None), |folder| read_text(&folder, rest)),
    }
}

pub fn read_required(root: &Untrusted, path: &Path) -> Result<String> {
    read_text(root, path)?.ok_or_else(|| {
        Error::new(format!("the dev container's {} is missing", path.display()))
            .hint("it must be in the project, behind no link, and not in workspace.hide")
    })
}

/// `written` as seen from `folder`. `None` if it leaves the project.
pub fn below(project: &Path, folder: &Path, written: &str) -> Option<PathBuf> {
    let (mut path, written) = match Path::new(written).strip_prefix(project) {
        Ok(inner) => (PathBuf::new(), inner),
        Err(_) => (folder.to_owned(), Path::new(written)),
    };
    for part in written.components() {
        match part {
            Component::Normal(name) => path.push(name),
            Component::CurDir => {}
            Component::ParentDir if path.pop() => {}
            _ => return None,
        }
    }
    Some(path)
}

pub fn unread_env_file(path: &Path) -> String {
    format!("the env file {}, which is missing or hidden", path.display())
}

impl Definition {
    /// `root` is the project, or the copy of its files.
    pub fn read(root: &Untrusted, file: &Path, project: &Path) -> Result<Self> {
        let mut definition = Self::parse(&read_required(root, file)?, file, project)?;
        for (path, text) in &mut definition.env_files {
            match read_text(root, path)? {
                Some(read) => *text = read,
                None => drop(definition.skipped.insert(unread_env_file(path))),
            }
        }
        let mut images = Vec::new();
        match &definition.base {
            Base::Unusable(_) => {}
            Base::Image(name) => images.push(name.clone()),
            Base::Dockerfile { file, args, .. } => {
                let written = Containerfile::parse(&read_required(root, file)?);
                images = steps::images(&written, args);
                definition.skipped.extend(steps::confined(&written).1);
            }
        }
        if images.iter().any(|image| steps::is_on_host(image)) {
            definition.base = Base::Unusable(steps::NOT_A_NAME);
        }
        Ok(definition)
    }

    pub fn parse(text: &str, file: &Path, project: &Path) -> Result<Self> {
        let invalid = |cause: &str| {
            Error::new(format!("{}: {cause}", file.display()))
                .hint("correct the file, or launch without the dev container")
        };
        let json = jsonc::parse(text).map_err(|cause| invalid(&cause.to_string()))?;
        let (folder, mut variables) = (file.parent().unwrap_or(file), Variables::new(project));
        let base = base(&json, folder, &mut variables)
            .ok_or_else(|| invalid("it names neither an image nor a Dockerfile"))?;
        let mut features = Map::new();
        for (id, options) in json["features"].as_object().into_iter().flatten() {
            let inside = |path: PathBuf| path.starts_with(FOLDER) && path != Path::new(FOLDER);
            if is_local(id)
                && (id.starts_with('/') || !below(project, folder, id).is_some_and(inside))
            {
                variables.skipped.insert(format!("the Feature {id}, outside {FOLDER}"));
            } else {
                features.insert(id.clone(), expanded(options, &mut variables));
            }
        }
        let run_args = RunArgs::parse(&json["runArgs"], &mut variables);
        if run_args.files.len() > MAX_ENV_FILES {
            return Err(invalid(&format!("it names over {MAX_ENV_FILES} env files")));
        }
        let mut env_files = Vec::new();
        for written in &run_args.files {
            match below(project, Path::new(""), written) {
                Some(path) => env_files.push((path, String::new())),
                None => drop(variables.skipped.insert("an env file outside the project".into())),
            }
        }
        let skipped = variables.skipped;
        Ok(Self { file: file.into(), base, features, run_args, env_files, skipped, json })
    }

    pub fn has_local_features(&self) -> bool {
        self.features.keys().any(|id| is_local(id))
    }

    /// Where the reference CLI looks for the Features' pinned versions.
    pub fn lock_file(&self) -> PathBuf {
        let name = self.file.file_stem().unwrap_or_default().to_string_lossy();
        self.file.with_file_name(format!("{name}-lock.json"))
    }
}

fn is_local(feature: &str) -> bool {
    feature.starts_with(['.', '/'])
}

fn expanded(options: &Value, variables: &mut Variables) -> Value {
    match options {
        Value::String(text) => variables.expand(text).into(),
        Value::Object(entries) => {
            entries.iter().map(|(name, value)| (name, expanded(value, variables))).collect()
        }
        other => other.clone(),
    }
}

fn base(json: &Value, folder: &Path, variables: &mut Variables) -> Option<Base> {
    if json.get("dockerComposeFile").is_some() {
        return Some(Base::Unusable(
            "it uses Compose. Start its other services with `docker compose up -d`, join them with \
             `clause config set network.name PROJECT_default`, and name the service's own image \
             with --image",
        ));
    }
    let (build, project) = (&json["build"], variables.project);
    // Older files have these two at the top.
    let Some(file) = build["dockerfile"].as_str().or(json["dockerFile"].as_str()) else {
        return Some(Base::Image(variables.expand(json["image"].as_str()?)));
    };
    let Some(file) = below(project, folder, &variables.expand(file)) else {
        return Some(Base::Unusable(
            "its Dockerfile is outside the project. Build it yourself, and name it with --image",
        ));
    };
    let context = match build["context"].as_str().or(json["context"].as_str()) {
        Some(written) => below(project, folder, &variables.expand(written)),
        None => file.parent().map(Path::to_owned),
    };
    if context.is_none() {
        variables.skipped.insert("a build context outside the project".into());
    }
    let unhonoured = ["options", "cacheFrom"].into_iter().filter(|key| build.get(key).is_some());
    variables.skipped.extend(unhonoured.map(|key| format!("build.{key}")));
    let args = variables.entries(&build["args"]);
    let target = build["target"].as_str().map(|name| variables.expand(name));
    Some(Base::Dockerfile { file, context, args, target })
}
