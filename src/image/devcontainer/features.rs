//! Adds Features to an image, through the specification's reference command line.
//!
//! That program obeys whatever a file asks for, and puts its own variables wherever a Feature names
//! one. So it gets a file with little but the Features, and none of the user's variables.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::definition::{self, Definition, FOLDER};
use super::jsonc;
use super::store::Approved;
use super::variables::Variables;
use crate::engine::follow_build;
use crate::error::{Context, Error, Result};
use crate::files::{self, Lock, Untrusted};
use crate::host::Host;
use crate::image::{ImageTools, proxy_arguments};

const FEATURE_FILE: &str = "devcontainer-feature.json";
/// What the specification lets that file hold, beside its `id`.
const FEATURE_KEYS: &str = "capAdd containerEnv customizations dependsOn deprecated description \
    documentationURL entrypoint init installsAfter legacyIds mounts name onCreateCommand options \
    postAttachCommand postCreateCommand postStartCommand privileged securityOpt \
    updateContentCommand version";

pub struct ReferenceCli(PathBuf);

impl ReferenceCli {
    pub fn find(host: &Host) -> Result<Self> {
        host.which("devcontainer").map(Self).ok_or_else(|| {
            Error::new("the dev container has Features, and `devcontainer`, which builds them, is not on PATH")
                .hint("install it with `npm install --global @devcontainers/cli`")
        })
    }

    pub async fn add_features(
        &self,
        approved: &Approved,
        base: &str,
        tools: ImageTools<'_>,
    ) -> Result<()> {
        let ImageTools { setup, engine, observer } = tools;
        observer.announce("Building the dev container's Features");
        let scratch = setup.home.scratch_folder()?;
        // Without BuildKit, every run of it builds an image of one and the same name.
        let _lock = Lock::wait_for(setup.home.run_dir().join("features.lock")).await?;
        let (project, wrapper) = (scratch.path().join("project"), scratch.path().join("engine"));
        let file = project.join(&approved.definition.file);
        files::create_private_dir(file.parent().unwrap_or(&project))?;
        for path in [PathBuf::from(FOLDER), approved.definition.lock_file()] {
            let (from, to) = (approved.files.join(&path), project.join(&path));
            files::off_thread(move || copy_without_links(&from, &to)).await?;
        }
        files::write(&file, filtered(&approved.definition, base, &approved.project).to_string())?;

        let mut env = proxy_arguments(&setup.host);
        let passed: Vec<_> = env.keys().collect();
        let network = setup.settings.build.network.clone();
        files::write(&wrapper, engine.command_line_script(network, &passed))?;
        fs_err::set_permissions(&wrapper, PermissionsExt::from_mode(0o700))?;
        env.extend(bare_environment(&setup.host, scratch.path()));
        let certificates = setup.extra_certificates()?;
        if !certificates.is_empty() {
            let file = scratch.path().join("ca.crt");
            files::write(&file, certificates)?;
            env.insert("NODE_EXTRA_CA_CERTS".into(), file.display().to_string());
        }

        let mut command = tokio::process::Command::new(&self.0);
        command.args(["build", "--image-name", &approved.image()]);
        command.arg("--workspace-folder").arg(&project).arg("--config").arg(&file);
        command.arg("--docker-path").arg(&wrapper);
        command.env_clear().envs(env).current_dir(scratch.path());
        observer.progress("Building");
        let built = follow_build(command, |step| observer.build_step(&step)).await;
        observer.done();
        built.context("cannot build the dev container's Features")
    }
}

/// The file that the reference command line gets. Features install for the users that it names.
pub(super) fn filtered(definition: &Definition, base: &str, project: &Path) -> Value {
    let mut file = json!({ "image": base, "features": definition.features });
    for key in ["containerUser", "remoteUser"] {
        if let Some(user) = definition.json[key].as_str() {
            file[key] = Variables::new(project).expand(user).into();
        }
    }
    if let Some(order) = definition.json["overrideFeatureInstallOrder"].as_array() {
        file["overrideFeatureInstallOrder"] = order.clone().into();
    }
    file
}

/// A local Feature's file, as the reference command line gets it. That program lays the file over
/// its own record of the Feature, and takes the folders that it writes from the result.
pub(super) fn filtered_feature(written: &Value) -> Value {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "-_".contains(character);
    let id = written["id"].as_str().unwrap_or("feature").replace(|it| !is_plain(it), "_");
    let known = FEATURE_KEYS.split(' ').filter_map(|key| Some((key, written.get(key)?.clone())));
    known.chain([("id", id.into())]).collect()
}

/// Enough for Node to start.
fn bare_environment(host: &Host, scratch: &Path) -> BTreeMap<String, String> {
    let node = host.which("node").and_then(|node| Some(format!("{}:", node.parent()?.display())));
    let scratch = scratch.display().to_string();
    let path = node.unwrap_or_default() + "/usr/bin:/bin";
    [("PATH".into(), path), ("HOME".into(), scratch.clone()), ("TMPDIR".into(), scratch)].into()
}

/// The command line reads and writes a Feature's files on the host, and would follow a link.
fn copy_without_links(from: &Path, to: &Path) -> Result<()> {
    let Some(found) = files::if_found(from.symlink_metadata())? else { return Ok(()) };
    let name = from.file_name().unwrap_or_default().to_string_lossy();
    // As a file system that ignores case would match it.
    if found.is_file() && name.to_uppercase() == FEATURE_FILE.to_uppercase() {
        let folder = Untrusted::open(from.parent().unwrap_or(from))?;
        let written = jsonc::parse(&definition::read_required(&folder, Path::new(&*name))?);
        let feature = folder.path().file_name().unwrap_or_default().to_string_lossy();
        let written = written.context(format_args!("{feature}/{name}"))?;
        files::write(to, filtered_feature(&written).to_string())?;
        // It goes into the build.
        fs_err::set_permissions(to, found.permissions())?;
    } else if found.is_file() {
        fs_err::copy(from, to)?;
    } else if found.is_dir() {
        fs_err::create_dir_all(to)?;
        for entry in fs_err::read_dir(from)? {
            let name = entry?.file_name();
            copy_without_links(&from.join(&name), &to.join(&name))?;
        }
    }
    Ok(())
}
