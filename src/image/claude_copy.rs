//! Copies of Claude Code's native program, for images that lack it.
//!
//! Each is in `run/claude/HASH/`, named for the image that it came from and for its platform. So
//! what a stranger's image gave is mounted into that image alone.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::Timestamp;

use super::builder::ImageTools;
use crate::claude_names::{NPM_PACKAGE, PROGRAM, VERSION_ARGUMENT};
use crate::engine::{Engine, EngineImage};
use crate::error::{Context, Error, OrLog, Result};
use crate::files::{self, Lock, Untrusted};
use crate::home::Setup;
use crate::home::containerfile::{Containerfile, FRESHNESS_ARG};
use crate::protocol::survey::{FoundProgram, Platform, Question, SurveyRequest};

const MAX_PROGRAM_BYTES: u64 = 2 << 30;

/// An image, by the name that a build can use.
pub type Named<'a> = (&'a str, &'a EngineImage);

fn folder(setup: &Setup, source: &EngineImage, platform: Platform) -> PathBuf {
    let hash = blake3::hash(format!("{}{platform}", source.id).as_bytes()).to_hex();
    setup.home.run_dir().join("claude").join(&hash[..16])
}

/// The folder of the copy for this image, if there is one yet.
pub async fn known(
    setup: &Setup,
    engine: &Engine,
    image: &EngineImage,
    platform: Platform,
) -> Result<Option<PathBuf>> {
    let own = engine.image(&setup.profile.image()).await?;
    Ok(Some(folder(setup, own.as_ref().unwrap_or(image), platform)).filter(|path| path.exists()))
}

/// Takes it from the profile's image, or else fetches it with that image's npm. Only if that image
/// was never built is the other one's npm used.
pub async fn provide(
    tools: ImageTools<'_>,
    other: Named<'_>,
    has_npm: bool,
    platform: Platform,
) -> Result<()> {
    let ImageTools { setup, engine, observer } = tools;
    let name = setup.profile.image();
    let own = match engine.image(&name).await? {
        None if !has_npm => {
            observer.notice(&format!("'{}' has no Claude Code, so it gets '{name}''s.", other.0));
            Some(super::build(setup, engine, false, observer).await?)
        }
        own => own,
    };
    let source = own.as_ref().map_or(other, |image| (&name, image));
    let folder = folder(setup, source.1, platform);
    files::create_private_dir(folder.parent().unwrap_or(&folder))?;
    let _lock = Lock::wait_for(folder.with_extension("lock")).await?;
    if folder.exists() {
        return Ok(());
    }
    observer.progress("Keeping a copy of Claude Code for other images");
    let built = source.1.created.and_then(|time| time.try_into().ok());
    let copy = ClaudeCopier { tools, folder: &folder, built };
    let found = copy.locate(source.1).await?;
    let contents = tools.contents(source.1, &Question::default()).await?;
    let version = found.version.lines().find_map(|line| line.strip_suffix(" (Claude Code)"));
    let kept = match found.native {
        Some(native) if contents.platform == Some(platform) => copy.keep(source.1, native).await,
        _ => copy.fetch(source.0, own.is_some(), platform, version).await,
    };
    observer.done();
    kept.context(format_args!("cannot get Claude Code for {platform}")).map_err(|error| {
        error.hint("it comes from the profile's image, or through its npm; or add it to the image")
    })
}

struct ClaudeCopier<'a> {
    tools: ImageTools<'a>,
    folder: &'a Path,
    /// When the image that it comes from was built. It becomes the copy's time, to tell its age by.
    built: Option<SystemTime>,
}

impl ClaudeCopier<'_> {
    async fn locate(&self, image: &EngineImage) -> Result<FoundProgram> {
        self.tools.ask(image, SurveyRequest::Program(PROGRAM.into())).await
    }

    async fn keep(&self, image: &EngineImage, (size, path): (u64, PathBuf)) -> Result<()> {
        // Beside the others, where one that a kill leaves behind is swept.
        let draft = tempfile::tempdir_in(self.folder.parent().unwrap_or(self.folder))?;
        let file = fs_err::File::create(draft.path().join(PROGRAM))?;
        let limit = size.min(MAX_PROGRAM_BYTES);
        let file = self.tools.copy(image, SurveyRequest::File(path), limit, file).await?;
        let (folder, built) = (self.folder.to_owned(), self.built);
        files::off_thread(move || {
            if file.metadata()?.len() != size {
                return Err(Error::new("the copy was cut short"));
            }
            built.map_or(Ok(()), |time| file.file().set_modified(time))?;
            file.sync_all()?;
            file.set_permissions(PermissionsExt::from_mode(0o755))?;
            fs_err::set_permissions(draft.path(), PermissionsExt::from_mode(0o755))?;
            Ok(fs_err::rename(draft.path(), folder)?)
        })
        .await
    }

    /// By a build, which has the user's proxy and certificates.
    async fn fetch(
        &self,
        base: &str,
        is_own: bool,
        platform: Platform,
        version: Option<&str>,
    ) -> Result<()> {
        let ImageTools { setup, engine, observer } = self.tools;
        let mut args = super::arguments(setup);
        let version = version.or(args.get(VERSION_ARGUMENT).map(String::as_str));
        let package = format!("{NPM_PACKAGE}-{platform}@{}", version.unwrap_or("latest"));
        // The user's own arguments can name npm's registry.
        let declared: String = args.keys().map(|name| format!("ARG {name}\n")).collect();
        let steps = format!(
            "FROM {base}\nUSER root\nWORKDIR /tmp/fetch\n{declared}ARG PACKAGE\nARG {FRESHNESS_ARG}\n\
             RUN npm pack --cache cache \"$PACKAGE\" && tar -xzf *.tgz && rm -r cache *.tgz \
             && chmod +x package/claude\nENV PATH=/tmp/fetch/package:$PATH\n"
        );
        if !is_own {
            args.clear();
        }
        args.insert("PACKAGE".into(), package);
        args.insert(FRESHNESS_ARG.into(), Timestamp::now().to_string());

        let tag = format!("clause-fetch:{}", uuid::Uuid::new_v4().simple());
        let context = setup.home.scratch_folder()?;
        let context = Untrusted::open(context.path())?;
        self.tools.build(&tag, &Containerfile::parse(&steps), &context, args, Vec::new()).await?;
        observer.progress("Keeping a copy of Claude Code for other images");
        let kept = async {
            let image = super::present(engine, &tag).await?;
            let native = self.locate(&image).await?.native;
            self.keep(&image, native.ok_or_else(|| Error::new("its package has no program"))?).await
        };
        let kept = kept.await;
        engine.remove_image(&tag).await.or_log("remove the image that fetched Claude Code");
        kept
    }
}
