//! Removes the folders under `run/`, and the seeds' Claude folders, that nothing has used for a long time.

use std::path::Path;
use std::time::Duration;

use super::registry::Registry;
use crate::error::OrLog;
use crate::files;
use crate::home::{Home, ProfileName};

const STALE_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);
const SWEPT: &[&str] =
    &["builds", "built-guests", "claude", "frames", "guests", "images", "kits", "logs", "scratch"];
/// What is left here when the process ends is removed by a later one.
const REMOVING: &str = "removing";

pub fn in_background(home: &Home) {
    let home = home.clone();
    std::thread::spawn(move || sweep(&home));
}

fn sweep(home: &Home) {
    let (run, sessions) = (home.run_dir(), Registry::new(home).running());
    let in_use = |path: &Path| {
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        let uses = |source: &std::path::PathBuf| {
            source.canonicalize().is_ok_and(|source| source.starts_with(&path))
        };
        sessions.iter().flat_map(|session| &session.mounted).any(uses)
    };
    let mut folders = Vec::from_iter(SWEPT.iter().map(|name| run.join(name)));
    // A seed is often a temporary folder. Its conversations are the profile's, and stay.
    for name in home.profile_names().unwrap_or_default() {
        folders.extend(ProfileName::parse(&name).map(|name| home.profile(&name).seed_stores()));
    }
    for entry in folders.iter().flat_map(|folder| folder.read_dir()).flatten().flatten() {
        let age = entry.metadata().and_then(|found| found.modified()).map(|time| time.elapsed());
        // A lock must keep its file, or two processes could each hold one.
        let is_lock = entry.path().extension().is_some_and(|end| end == "lock");
        if matches!(age, Ok(Ok(age)) if age > STALE_AFTER) && !is_lock && !in_use(&entry.path()) {
            // Moved first, so that nobody finds it half removed.
            let aside = run.join(REMOVING).join(uuid::Uuid::new_v4().to_string());
            std::fs::create_dir_all(run.join(REMOVING))
                .and(std::fs::rename(entry.path(), aside))
                .or_log("set a stale folder aside");
        }
    }
    files::if_found(std::fs::remove_dir_all(run.join(REMOVING))).or_log("remove stale folders");
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;
    use crate::host::Host;

    #[test]
    fn only_what_is_old_goes_and_no_link_is_followed() {
        let scratch = tempfile::tempdir().unwrap();
        let home = Home::locate(&Host { home: scratch.path().into(), ..Host::default() });
        let [old, fresh, outside] =
            ["kits/old", "guests/fresh", "../../mine"].map(|name| home.run_dir().join(name));
        let seed = home.profile(&ProfileName::default()).seed_stores().join("old");
        for folder in [&old, &fresh, &outside, &seed] {
            std::fs::create_dir_all(folder.join("inner")).unwrap();
        }
        std::os::unix::fs::symlink(&outside, old.join("link")).unwrap();
        for folder in [&old, &seed] {
            let long_ago = SystemTime::now() - STALE_AFTER * 2;
            std::fs::File::open(folder).unwrap().set_modified(long_ago).unwrap();
        }
        sweep(&home);
        assert_eq!(
            [old, fresh, outside, seed].map(|folder| folder.join("inner").exists()),
            [false, true, true, false]
        );
    }
}
