//! Which images' paths a session may have put on the clipboard. All sessions share the record, since
//! a paste can go into any of them.
//!
//! ```text
//! run/copied/HASH      for each name, which the hash keeps from whoever reads the folder
//! run/copied/unknown   written whenever a copy could not be read
//! ```

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::files;
use crate::home::Home;
use crate::tty::filter::copies::{Copied, reduced_name};

fn folder(home: &Home) -> PathBuf {
    home.run_dir().join("copied")
}

fn record(home: &Home, copied: &Copied) -> PathBuf {
    match copied {
        Copied::Image(name) => folder(home).join(&blake3::hash(name.as_bytes()).to_hex()[..32]),
        Copied::Unknown => folder(home).join("unknown"),
    }
}

/// Call it before the terminal gets the copy.
pub fn note(home: &Home, copied: &Copied) -> Result<()> {
    files::create_private_dir(&folder(home))?;
    Ok(fs_err::write(record(home, copied), "\n")?)
}

/// A copy that could not be read counts for every image that was there by then. So a new screenshot
/// is still free of questions.
pub fn may_have_named(home: &Home, image: &Path) -> bool {
    let name = reduced_name(image.file_name().unwrap_or_default().as_encoded_bytes());
    let written = |path: &Path| path.metadata().and_then(|found| found.modified()).ok();
    let unknown = written(&record(home, &Copied::Unknown));
    record(home, &Copied::Image(name)).exists() || (unknown.is_some() && written(image) <= unknown)
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;
    use crate::host::Host;

    #[test]
    fn a_copy_that_was_not_read_counts_only_for_older_images() {
        let scratch = tempfile::tempdir().unwrap();
        let home = Home::locate(&Host { home: scratch.path().into(), ..Host::default() });
        let image = scratch.path().join("shot.png");
        std::fs::write(&image, "").unwrap();
        assert!(!may_have_named(&home, &image));
        note(&home, &Copied::Unknown).unwrap();
        assert!(may_have_named(&home, &image));
        let earlier = SystemTime::now() - Duration::from_secs(3600);
        std::fs::File::open(record(&home, &Copied::Unknown))
            .unwrap()
            .set_modified(earlier)
            .unwrap();
        assert!(!may_have_named(&home, &image));
    }
}
