//! An image that is not the profile's: one that the user named, or the project's dev container.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::builder::ImageTools;
use super::devcontainer::{
    Approved, DevContainerStore, LifecycleCommand, Metadata, WorkspaceFolders,
};
use super::{claude_copy, contents};
use crate::claude_names;
use crate::engine::{Engine, EngineImage};
use crate::error::{Context, Error, Result};
use crate::home::Setup;
use crate::observer::Observer;
use crate::protocol::guest::{HOME, ImageUser};
use crate::protocol::survey::{ImageContents, Question};

/// What an engine gives an image that sets none.
const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub struct OtherImage {
    pub reference: String,
    devcontainer: Option<Approved>,
}

/// What a session in another image needs beside the usual.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Adaptation {
    /// The folder with clause's copy of Claude Code, if the image has none.
    pub claude: Option<PathBuf>,
    /// It has `PATH`, and none of the host's variables.
    pub env: BTreeMap<String, String>,
    pub user: Option<ImageUser>,
    /// The dev container is written for root.
    pub expects_root: bool,
    pub has_sudo: bool,
    pub has_bash: bool,
    pub has_lfs: bool,
    pub has_musl: bool,
    pub commands: Vec<LifecycleCommand>,
    /// Where the dev container's scripts look for the project.
    pub workspace_alias: Option<WorkspaceFolders>,
    pub notices: Vec<String>,
}

impl OtherImage {
    /// `named` comes first, then the dev container of `project`, then `container.image`.
    pub fn choose(
        setup: &Setup,
        named: Option<&str>,
        project: Option<&Path>,
    ) -> Result<Option<Self>> {
        let settings = &setup.settings.container;
        if named.is_none()
            && settings.devcontainer
            && let Some(project) = project
            && let Some(approved) = DevContainerStore::new(setup, project).in_use()?
        {
            return Ok(Some(Self { reference: approved.image(), devcontainer: Some(approved) }));
        }
        let reference = named.or(settings.image.as_deref().filter(|name| !name.is_empty()));
        let other = reference.filter(|name| *name != setup.profile.image());
        Ok(other.map(|name| Self { reference: name.into(), devcontainer: None }))
    }

    /// `None` until [`Self::provide`] has run for this image. It writes nothing.
    pub async fn adaptation(&self, setup: &Setup, engine: &Engine) -> Result<Option<Adaptation>> {
        let Some(image) = engine.image(&self.reference).await? else { return Ok(None) };
        let metadata = self.metadata(&image);
        let Some(contents) = contents::known(setup, &image, &question(&metadata)) else {
            return Ok(None);
        };
        let mut copy = None;
        if !contents.has(claude_names::PROGRAM) {
            let Some(platform) = contents.platform else { return Ok(None) };
            copy = claude_copy::known(setup, engine, &image, platform).await?;
            if copy.is_none() {
                return Ok(None);
            }
        }
        Ok(Some(Adaptation { claude: copy, ..adapt(&image, contents, metadata) }))
    }

    /// Pulls or builds the image, looks inside, and gets Claude Code for it.
    pub async fn provide(
        &self,
        setup: &Setup,
        engine: &Engine,
        observer: &dyn Observer,
    ) -> Result<()> {
        let reference = &self.reference;
        let tools = ImageTools { setup, engine, observer };
        setup.home.create()?;
        let image = match (engine.image(reference).await?, &self.devcontainer) {
            (Some(image), _) => image,
            (None, Some(approved)) => approved.provide_image(tools).await?,
            (None, None) => super::pull(engine, reference, observer).await?,
        };
        observer.progress("Looking inside the image");
        let contents = tools.contents(&image, &question(&self.metadata(&image))).await;
        observer.done();
        let contents = contents.context(reference)?;
        if contents.has(claude_names::PROGRAM) {
            return Ok(());
        }
        let platform = contents.platform.ok_or_else(|| {
            Error::new(format!("Claude Code cannot run in '{reference}'"))
                .hint("it needs an image with glibc or musl, for x86-64 or arm64")
        })?;
        claude_copy::provide(tools, (reference, &image), contents.has("npm"), platform).await
    }

    fn metadata(&self, image: &EngineImage) -> Option<Metadata> {
        self.devcontainer.as_ref().map(|approved| approved.metadata(image))
    }
}

fn question(metadata: &Option<Metadata>) -> Question {
    let of = |metadata: &Metadata| Question {
        user: metadata.user.clone(),
        shell_flags: metadata.shell_flags.into(),
    };
    metadata.as_ref().map(of).unwrap_or_default()
}

fn adapt(image: &EngineImage, contents: ImageContents, metadata: Option<Metadata>) -> Adaptation {
    let own_path = image.env.get("PATH").map_or(USUAL_PATH, String::as_str);
    let mut adaptation = Adaptation {
        env: [("PATH".into(), own_path.into())].into(),
        has_sudo: contents.has("sudo"),
        has_bash: contents.has("bash"),
        has_lfs: contents.has("git-lfs"),
        has_musl: contents.platform.is_some_and(|platform| platform.is_musl),
        ..Adaptation::default()
    };
    if !contents.has("bash") && !contents.has("zsh") {
        let warning =
            "Warning: the image has neither bash nor zsh, which Claude's Bash tool needs.";
        adaptation.notices.push(warning.into());
    }
    let Some(Metadata { user, env, commands, folders: workspace, mut skipped, .. }) = metadata
    else {
        return adaptation;
    };
    if contents.user.is_none() && !matches!(user.as_str(), "root" | "0") {
        skipped.insert(format!("the user {user}, whom the image lacks"));
    }
    adaptation.expects_root = contents.user.as_ref().is_some_and(|user| user.uid == 0);
    adaptation.user = contents.user.map(|user| {
        // Its files are given to the session's uid, so it must be a home and nothing more.
        let is_home = user.home == Path::new("/root")
            || (user.home.parent() == Some(Path::new("/home")) && user.home.file_name().is_some());
        ImageUser {
            name: (user.uid != 0).then_some(user.name),
            groups: user.groups.into_iter().filter(|group| *group != 0).collect(),
            home: if is_home { user.home } else { HOME.into() },
        }
    });
    adaptation.env.extend(env);
    // What the user's shell adds comes first. Installers that run later put programs in ~/.local/bin.
    let home = adaptation.user.as_ref().map_or(Path::new(HOME), |user| &user.home);
    let local = format!("{}/.local/bin", home.display());
    let set: Vec<_> = adaptation.env["PATH"].split(':').collect();
    let added = contents.shell_path.iter().flat_map(|path| path.split(':'));
    let mut folders: Vec<_> = added.filter(|folder| !set.contains(folder)).collect();
    folders.extend(&set);
    if !folders.contains(&local.as_str()) {
        folders.push(&local);
    }
    let path = folders.join(":");
    adaptation.env.insert("PATH".into(), path);
    if !skipped.is_empty() {
        let names = Vec::from_iter(skipped).join(", ");
        adaptation.notices.push(format!("Skipped from the dev container: {names}."));
    }
    Adaptation { commands, workspace_alias: Some(workspace), ..adaptation }
}
