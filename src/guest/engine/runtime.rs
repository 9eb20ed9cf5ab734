//! Stands before `runc`, and applies [`super::adjustments`] to the files that it is given.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, ResolveFlags};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::adjustments::{self, ALL_ROOTS, APT_SETTINGS, EXTRA_ROOTS, JAVA_ROOTS, TRUST_FOLDER};
use super::state::{self, SessionFacts};
use crate::guest::trust;
use crate::protocol::guest::{ALL_CERTIFICATES, Account, Role};

const MAX_ROOTS_BYTES: u64 = 4 << 20;
/// It has a folder for each container, with its note and its certificates.
const CONTAINERS: &str = "containers";
const NOTE: &str = "note.json";

/// What later calls about a container need to know of it.
#[derive(Default, Serialize, Deserialize)]
struct ContainerNote {
    writable_folders: Vec<PathBuf>,
    has_acted_as_owner: bool,
}

pub fn runc(args: &[String]) -> io::Result<u8> {
    let value = |name: &str| args.iter().skip_while(|word| *word != name).nth(1).map(Path::new);
    let has = |command: &str| args.iter().any(|word| word == command);
    // The daemon and its builder both put the container's id last.
    let id = args.last().map_or("", String::as_str);
    let own_folder = state::path(CONTAINERS).join(id.replace('/', "-"));
    let mut args = args.to_vec();
    if let Some(bundle) = value("--bundle").filter(|_| has("create") || has("run")) {
        adjust_container(bundle, &own_folder)?;
        // The engine's container forbids `pivot_root`.
        args.insert(args.len() - 1, "--no-pivot".into());
    } else if let Some(process) = value("--process").filter(|_| has("exec")) {
        adjust_command(process, &own_folder)?;
    } else if has("delete") {
        // The container must go, whatever becomes of this.
        clean_up(&own_folder).ok();
    }
    Err(std::process::Command::new(state::images_own(Role::Runc.name())?).args(args).exec())
}

fn adjust_container(bundle: &Path, own_folder: &Path) -> io::Result<()> {
    let (session, file) = (SessionFacts::load()?, bundle.join("config.json"));
    let mut spec: Value = read_json(&file)?;
    fs::create_dir_all(own_folder)?;
    adjustments::fit_engine(&mut spec);
    let writable_folders = adjustments::writable_folders(&spec, &session);
    if !session.certificates.is_empty() {
        let root = bundle.join(spec["root"]["path"].as_str().unwrap_or_default());
        let folder = own_folder.join("trust");
        write_trust(&folder, &root, &session.certificates)?;
        adjustments::mount_trust(&mut spec, &folder);
    }
    let note = ContainerNote { writable_folders, has_acted_as_owner: false };
    adjust_process(&mut spec["process"], note, &session, own_folder)?;
    fs::write(file, spec.to_string())
}

fn adjust_command(file: &Path, own_folder: &Path) -> io::Result<()> {
    let mut process: Value = read_json(file)?;
    let note = read_json(&own_folder.join(NOTE)).unwrap_or_default();
    adjust_process(&mut process, note, &SessionFacts::load()?, own_folder)?;
    fs::write(file, process.to_string())
}

fn adjust_process(
    process: &mut Value,
    mut note: ContainerNote,
    session: &SessionFacts,
    own_folder: &Path,
) -> io::Result<()> {
    if !session.certificates.is_empty() {
        adjustments::name_trust(process);
    }
    if note.writable_folders.is_empty() {
        return Ok(());
    }
    note.has_acted_as_owner |= adjustments::let_act_as_owner(process, session);
    // A health check and a command can come at once.
    let draft = own_folder.join(std::process::id().to_string());
    fs::write(&draft, serde_json::to_vec(&note)?)?;
    fs::rename(draft, own_folder.join(NOTE))
}

fn read_json<T: serde::de::DeserializeOwned>(file: &Path) -> io::Result<T> {
    Ok(serde_json::from_slice(&fs::read(file)?)?)
}

/// The image's own roots stay trusted, since a project may have added to them.
fn write_trust(folder: &Path, root: &Path, extra: &str) -> io::Result<()> {
    let mut places = [ALL_CERTIFICATES].into_iter().chain(trust::OTHER_BUNDLES);
    let usual = match places.find_map(|path| read_in_image(root, path).ok()) {
        Some(own) => own,
        None => fs::read_to_string(ALL_CERTIFICATES)?,
    };
    let all = format!("{usual}\n{extra}");
    fs::create_dir_all(folder)?;
    fs::write(folder.join(EXTRA_ROOTS), extra)?;
    fs::write(folder.join(JAVA_ROOTS), trust::key_store(&all))?;
    let for_apt = format!("Acquire::https::CaInfo \"{TRUST_FOLDER}/{ALL_ROOTS}\";\n");
    fs::write(folder.join(APT_SETTINGS), for_apt)?;
    fs::write(folder.join(ALL_ROOTS), all)
}

/// Its links lead where they would in the container.
fn read_in_image(root: &Path, path: &str) -> io::Result<String> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file =
        rustix::fs::openat2(File::open(root)?, path, flags, Mode::empty(), ResolveFlags::IN_ROOT)?;
    io::read_to_string(File::from(file).take(MAX_ROOTS_BYTES))
}

fn clean_up(own_folder: &Path) -> io::Result<()> {
    let note: ContainerNote = read_json(&own_folder.join(NOTE)).unwrap_or_default();
    if note.has_acted_as_owner && !is_still_in_use(&note, own_folder)? {
        give_to_user(note.writable_folders, SessionFacts::load()?.account);
    }
    fs::remove_dir_all(own_folder)
}

/// Another container under the user's number may need to go on owning its files.
fn is_still_in_use(note: &ContainerNote, own_folder: &Path) -> io::Result<bool> {
    let overlaps = |other: &PathBuf| {
        note.writable_folders.iter().any(|own| own.starts_with(other) || other.starts_with(own))
    };
    for entry in state::path(CONTAINERS).read_dir()?.flatten() {
        let other: ContainerNote = read_json(&entry.path().join(NOTE)).unwrap_or_default();
        let is_another = entry.path() != own_folder && other.has_acted_as_owner;
        if is_another && other.writable_folders.iter().any(overlaps) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// What cannot be changed now is given back when the session ends.
fn give_to_user(mut paths: Vec<PathBuf>, number: Account) {
    while let Some(path) = paths.pop() {
        let Ok(found) = path.symlink_metadata() else { continue };
        if found.uid() == number.uid {
            lchown(&path, Some(0), Some(0)).ok();
        }
        if found.is_dir() {
            paths.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
}
