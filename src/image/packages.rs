//! Downloads Debian packages once, for both a profile's image and the sessions that run.
//!
//! The download is a build on top of the image, so nothing of a session's gets into either. The
//! image then has the packages as its last steps, until the next whole build follows the Containerfile.

use std::collections::BTreeSet;
use std::fs::File;

use super::{CLAUDE_DATE_LABEL, ImageTools, LABEL, claude_date, prepare_for_user, present};
use crate::engine::{BuildSpec, ContainerSpec, Engine, EngineImage};
use crate::error::{OrLog, Result};
use crate::files;
use crate::home::Setup;
use crate::home::containerfile::{Containerfile, apt_options};
use crate::home::sudo_log::Package;

const FOLDER: &str = "/var/tmp/clause-add";
/// Above the largest of Debian's collections, such as all of TeX Live.
const MAX_BYTES: u64 = 16 << 30;

/// The command that installs them from a folder with apt's lists and archives. apt fetches any
/// other package that it turns out to need.
pub fn install_from(folder: &str, packages: &BTreeSet<Package>) -> String {
    let names = shell_words::join(packages.iter().map(|package| &package.spec));
    format!(
        "apt-get install -y{} {} {names}",
        apt_options(&Vec::from_iter(packages)),
        places(folder)
    )
}

fn places(folder: &str) -> String {
    format!("-o Dir::State::lists={folder}/lists -o Dir::Cache::archives={folder}/archives")
}

fn download_tag(setup: &Setup) -> String {
    format!("{}:download", setup.profile.own_image())
}

/// Call it once a download is no longer needed, however that has ended.
pub async fn discard_download(setup: &Setup, engine: &Engine) {
    engine.remove_image(&download_tag(setup)).await.or_log("remove the download's name");
}

pub struct Download<'a> {
    tools: ImageTools<'a>,
    packages: &'a BTreeSet<Package>,
    /// The profile's image, on which it was made.
    base: EngineImage,
}

impl<'a> Download<'a> {
    pub async fn fetch(tools: ImageTools<'a>, packages: &'a BTreeSet<Package>) -> Result<Self> {
        let ImageTools { setup, engine, observer } = tools;
        let (mut name, current) = (setup.profile.image(), setup.profile.read_containerfile()?);
        let recipe = super::recipe(&name, setup, &current);
        let base = match engine.image(&name).await? {
            Some(image) if image.labels.get(LABEL) == Some(&recipe) => image,
            // Under another name, so that a failure leaves the profile's image as it was.
            _ => {
                name = download_tag(setup);
                super::build_from(setup, engine, (name.clone(), &current), false, observer).await?
            }
        };
        let download = Self { tools, packages, base };
        observer.announce("Downloading the packages");
        // Apt's lists are of today only if no earlier build is reused.
        let steps = format!(
            "FROM {name}\nUSER root\nRUN mkdir -p {FOLDER}/lists/partial {FOLDER}/archives/partial \
             && apt-get update {} && {} --download-only # {}\n",
            places(FOLDER),
            install_from(FOLDER, packages),
            jiff::Timestamp::now(),
        );
        download.build(download.tag(), &steps, String::new()).await?;
        Ok(download)
    }

    fn tag(&self) -> String {
        download_tag(self.tools.setup)
    }

    /// A tar file of the folder that [`install_from`] takes.
    pub async fn archive(&self) -> Result<File> {
        let ImageTools { setup, engine, observer } = self.tools;
        let tar = ["tar", "-c", "-C", FOLDER, "."];
        let spec = ContainerSpec::bare(setup.profile.name.to_string(), &self.tag(), &tar);
        let file = tempfile::tempfile_in(setup.home.run_dir())?;
        observer.progress("Copying the packages");
        let copied = engine.copy_output(&spec, MAX_BYTES, file).await;
        observer.done();
        copied
    }

    /// Makes the profile's own image, which then stands for `extended`.
    pub async fn install(&self, extended: &Containerfile) -> Result<()> {
        let ImageTools { setup, engine, observer } = self.tools;
        let tag = setup.profile.own_image();
        observer.announce(&format!("Installing in image '{tag}'"));
        let _lock = super::lock_builds(setup, &tag).await?;
        let mut steps = format!(
            "FROM {}\nRUN HOME=/root DEBIAN_FRONTEND=noninteractive {} && rm -rf {FOLDER}\n",
            self.tag(),
            install_from(FOLDER, self.packages)
        );
        if !self.base.user.is_empty() {
            steps += &format!("USER {}\n", self.base.user);
        }
        if let Some(date) = claude_date(&self.base) {
            steps += &format!("LABEL {CLAUDE_DATE_LABEL}={date}\n");
        }
        self.build(tag.clone(), &steps, super::recipe(&tag, setup, extended)).await?;
        prepare_for_user(self.tools, &tag).await?;
        present(engine, &tag).await.map(drop)
    }

    async fn build(&self, tag: String, steps: &str, recipe: String) -> Result<()> {
        let ImageTools { setup, engine, .. } = self.tools;
        let context = setup.home.scratch_folder()?;
        let file = context.path().join("Containerfile");
        files::write(&file, steps)?;
        let build = BuildSpec {
            tag,
            file,
            context: context.path().into(),
            args: super::proxy_arguments(&setup.host)
                .into_iter()
                .chain(super::arguments(setup))
                .collect(),
            label: (LABEL, recipe),
            network: engine.trusted_build_network(&setup.settings.build.network),
            pull: false,
            options: Vec::new(),
        };
        self.tools.run_build(&build).await
    }
}
