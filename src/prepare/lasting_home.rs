//! Gets a lasting home ready to be mounted. Its mount covers the image's home folder, so it is given
//! a copy of that, anew for each build of the image.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::engine::{ContainerSpec, Engine, Mount};
use crate::error::{Context, Error, Result};
use crate::files::{self, Lock, Untrusted};
use crate::observer::Observer;
use crate::plan::{ContainerPlan, LastingHome};
use crate::protocol::guest::{FOLDER, GuestFailure, Role};
use crate::protocol::home::{HomeSeed, HomeStamp, MOUNT, RECORDS, STAMP, Seeded};
use crate::suggestion::CommandScope;
use crate::{json, text};

const MAX_BYTES: u64 = 4 << 20;
/// It holds a hundred paths.
const MAX_STAMP_BYTES: u64 = 512 << 10;

pub async fn prepare(
    planned: &ContainerPlan,
    engine: &Engine,
    observer: &dyn Observer,
) -> Result<()> {
    let Some(home) = &planned.home else { return Ok(()) };
    let prepare = async {
        if !is_current(&home.source, &planned.image_id) {
            files::create_private_dir(&home.source)?;
            // A session can close it with `chmod`.
            fs_err::set_permissions(&home.source, PermissionsExt::from_mode(0o755))?;
            let _lock = Lock::wait_for(home.source.with_extension("lock")).await?;
            if !is_current(&home.source, &planned.image_id) {
                observer.progress("Bringing the home folder up to date with the image");
                seed(home, planned, engine, observer).await?;
            }
        }
        create_mount_points(home, &planned.spec.mounts)
    };
    let prepared = prepare.await.context("cannot prepare the lasting home");
    let prune = CommandScope::of_profile(&planned.spec.profile).command("prune --homes");
    prepared.map_err(|error| error.suggest("in the project, {} starts its home afresh", prune))
}

/// A session can forge the stamp, and then keeps nothing but its own files from being renewed.
fn is_current(home: &Path, image_id: &str) -> bool {
    let check = || {
        let home = Untrusted::open(home).ok()?;
        let stamp = home.folder(RECORDS)?.read(STAMP, MAX_STAMP_BYTES).ok()??;
        let HomeStamp { image, sample } = json::parse_as(&stamp).ok()?;
        Some(image == image_id && sample.iter().take(1000).all(|path| home.contains(path)))
    };
    check() == Some(true)
}

async fn seed(
    home: &LastingHome,
    planned: &ContainerPlan,
    engine: &Engine,
    observer: &dyn Observer,
) -> Result<()> {
    let seed = HomeSeed {
        account: planned.account,
        from: home.target.clone(),
        image: planned.image_id.clone(),
        defaults: home.default_files(),
    };
    let main = [Role::Seed.path(), serde_json::to_string(&seed)?];
    let guest = planned.engine.guest.path.clone();
    let spec = ContainerSpec {
        mounts: vec![
            Mount { source: guest, target: FOLDER.into(), read_only: true },
            Mount { source: home.source.clone(), target: MOUNT.into(), read_only: false },
        ],
        user_namespace: planned.spec.user_namespace.clone(),
        labelling: planned.spec.labelling,
        // It reads what sessions wrote, so it is confined as they are.
        limits: planned.spec.limits,
        runtime: planned.spec.runtime.clone(),
        ..ContainerSpec::bare(
            planned.spec.profile.clone(),
            &planned.image_id,
            &[&main[0], &main[1]],
        )
    };
    let printed = engine.copy_output(&spec, MAX_BYTES, Vec::new()).await?;
    match json::parse_as::<Seeded>(&printed) {
        Ok(Ok(set_aside)) if set_aside.is_empty() => Ok(()),
        Ok(Ok(set_aside)) => {
            observer.notice(&text::printable(&format!(
                "The image has new versions of files that were changed in the home folder. Those \
                 are kept as {}.",
                text::some_of(set_aside.iter().map(|name| format!("~/{name}")))
            )));
            Ok(())
        }
        Ok(Err(GuestFailure::Write { path, cause })) => {
            let path = home.source.join(path.strip_prefix(MOUNT).unwrap_or(&path));
            Err(Error::new(text::printable(&format!("cannot write {}: {cause}", path.display()))))
        }
        _ => Err(Error::new("the copy of the image's files ended early")),
    }
}

/// The engine would make them as root, and follow links on the way.
fn create_mount_points(home: &LastingHome, mounts: &[Mount]) -> Result<()> {
    let below: Vec<_> = (mounts.iter())
        .filter_map(|mount| Some((mount, mount.target.strip_prefix(&home.target).ok()?)))
        .filter(|(mount, _)| mount.target != home.target)
        .collect();
    let folder = Untrusted::open(&home.source)?;
    for (mount, path) in &below {
        if !below.iter().any(|(_, other)| path != other && path.starts_with(other)) {
            folder.create_entry(path, mount.source.is_dir())?;
        }
    }
    Ok(())
}
