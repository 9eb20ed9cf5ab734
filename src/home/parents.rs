//! Tells a workspace that was removed from one whose drive is not mounted.
//!
//! A launch notes the folders above the workspace that are on its drive. If the closest that is left
//! is still one of those, the drive is there.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use crate::files;

/// Desktops make a folder for each drive in these, and remove it with the drive.
const DRIVES: [&str; 4] = ["/media", "/mnt", "/run/media", "/Volumes"];

/// A line for each folder.
pub fn describe(workspace: &Path) -> String {
    let device = |folder: &Path| folder.metadata().ok().map(|found| found.dev());
    let own = device(workspace);
    let parents = workspace.ancestors().skip(1).take_while(|parent| device(parent) == own);
    parents.map(|parent| identity(parent) + "\n").collect()
}

/// A device's number changes from one mount to the next, and the tops of most drives have the same
/// inode. So the time of birth tells one drive from another.
fn identity(folder: &Path) -> String {
    let born =
        files::created(folder).and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
    let (depth, inode) = (folder.iter().count(), files::inode(folder).unwrap_or_default());
    format!("{depth} {inode} {}", born.unwrap_or_default().as_nanos())
}

/// For a workspace that is missing. `noted` is from [`describe`], unless no launch has noted it.
pub fn was_removed(workspace: &Path, noted: Option<&str>) -> bool {
    let Some(closest) = workspace.ancestors().find(|folder| folder.exists()) else { return false };
    if let Some(noted) = noted {
        return noted.lines().any(|line| line == identity(closest));
    }
    // A drive leaves an empty folder at its place, or none.
    let holds_drives = closest.ancestors().take(2).any(|it| DRIVES.map(Path::new).contains(&it));
    Some(closest) == workspace.parent()
        && !holds_drives
        && closest.read_dir().is_ok_and(|mut entries| entries.next().is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn only_the_folders_on_a_workspaces_own_drive_show_that_it_was_removed() {
        // This is a mount of its own on every Linux.
        let noted = describe(Path::new("/proc/sys"));
        assert!(was_removed(Path::new("/proc/removed"), Some(&noted)));
        assert!(!was_removed(Path::new("/unmounted/sys"), Some(&noted)));
    }
}
