//! A checkout's Docker images and volumes, which lie in one volume of the host's engine.
//!
//! There the engine can remove files of any owner, and they are on a disk that can hold layers,
//! which a folder that is shared with a virtual machine is not.
//!
//! ```text
//! projects/ID/docker.lock                  held while an engine runs in the checkout
//! projects/ID/docker/PROFILE/ENGINE.json   a [`StoreRecord`], for each engine of the host's
//! ```

use std::fs::File;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::abandoned::block_on;
use super::registry::Registry;
use crate::engine::{ContainerSpec, Endpoint, Engine, Volume};
use crate::error::{Context, Error, Result};
use crate::files::{self, Lock};
use crate::home::projects::Storage;
use crate::home::{Home, Setup};
use crate::host::Host;
use crate::protocol::docker::STORE;
use crate::{image, text};

const MAX_PRINTED_BYTES: u64 = 1024;

#[derive(Serialize, Deserialize)]
struct StoreRecord {
    volume: String,
    endpoint: Endpoint,
    /// The engine's, in which the volume can be measured.
    image: String,
}

/// No other session gets an engine in the checkout while this exists.
pub struct StoreInUse {
    pub volume: String,
    _lock: Lock,
}

pub fn folder(setup: &Setup, checkout: &Path) -> PathBuf {
    setup.home.project_dir(checkout).join(Storage::Docker.of(&setup.profile.name))
}

fn lock_file(home: &Home, checkout: &Path) -> PathBuf {
    home.project_dir(checkout).join("docker.lock")
}

/// The folders of the host's that some session's running engine has.
pub fn folders_in_use(home: &Home) -> Vec<PathBuf> {
    let is_held = |checkout: &PathBuf| {
        File::open(lock_file(home, checkout)).is_ok_and(|file| file.try_lock_shared().is_err())
    };
    let mut sessions = Registry::new(home).running();
    sessions.retain(|session| session.workspace.as_ref().is_some_and(is_held));
    sessions.into_iter().flat_map(|session| session.mounted).collect()
}

/// `None` if another session has an engine there. That goes for any profile, since two databases
/// could otherwise write one folder of the checkout.
pub fn claim(setup: &Setup, checkout: &Path, endpoint: &Endpoint) -> Result<Option<StoreInUse>> {
    let folder = folder(setup, checkout);
    files::create_private_dir(&folder)?;
    let Some(_lock) = Lock::try_acquire(&lock_file(&setup.home, checkout))? else {
        return Ok(None);
    };
    // The engine may be reached in another way next time, and then still has the volume.
    let file = folder.join(format!("{}.json", endpoint.kind));
    let volume = match read(&file)? {
        Some(record) => record.volume,
        None => format!("clause-docker-{}", &uuid::Uuid::new_v4().simple().to_string()[..12]),
    };
    let record =
        StoreRecord { volume, endpoint: endpoint.clone(), image: image::docker::name(setup) };
    files::write(&file, serde_json::to_vec(&record)?)?;
    Ok(Some(StoreInUse { volume: record.volume, _lock }))
}

fn read(file: &Path) -> Result<Option<StoreRecord>> {
    let Some(bytes) = files::read(file)? else { return Ok(None) };
    let hint = "delete that file to start with no images and no volumes";
    serde_json::from_slice(&bytes).map(Some).context(file.display()).map_err(|it| it.hint(hint))
}

fn records(folder: &Path) -> Vec<StoreRecord> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter_map(|entry| read(&entry.path()).ok()?).collect()
}

/// Removes the volumes that one profile's folder names.
pub fn remove(host: &Host, folder: &Path) -> Result<()> {
    for StoreRecord { volume, endpoint, .. } in records(folder) {
        // An engine that has been uninstalled could never be asked.
        if !endpoint.program.exists() {
            continue;
        }
        block_on(async { Engine::connect_to(host, endpoint).await?.remove_volume(&volume).await })
            .context(format!("cannot remove the Docker data in the volume {volume}"))?;
    }
    Ok(())
}

pub fn has_any(project_dir: &Path) -> bool {
    project_dir.join(Storage::Docker.name()).exists()
}

/// Removes the volumes of every profile.
pub fn remove_all(host: &Host, project_dir: &Path) -> Result<()> {
    let profiles = project_dir.join(Storage::Docker.name()).read_dir();
    profiles.into_iter().flatten().flatten().try_for_each(|entry| remove(host, &entry.path()))
}

/// The bytes of the volumes that a profile's folder names, as far as their engines can say.
pub fn size(host: &Host, folder: &Path) -> u64 {
    records(folder).into_iter().flat_map(|record| block_on(measure(host, record))).sum()
}

/// An engine's own report reads all its images and volumes, and Podman's fails if one goes meanwhile.
async fn measure(host: &Host, StoreRecord { volume, endpoint, image }: StoreRecord) -> Result<u64> {
    let spec = ContainerSpec {
        volume: Some(Volume { name: Some(volume), target: STORE.into() }),
        ..ContainerSpec::bare(String::new(), &image, &["du", "-sx", "--block-size=1", STORE])
    };
    let engine = Engine::connect_to(host, endpoint).await?;
    let printed = text::decode(&engine.copy_output(&spec, MAX_PRINTED_BYTES, Vec::new()).await?);
    let bytes = printed.split_whitespace().next().and_then(|number| number.parse().ok());
    bytes.ok_or_else(|| Error::new("`du` printed no size"))
}
