//! Decides what a record leaves out.

use std::ffi::OsString;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use super::{Area, Earlier, Listed, ScanPlace, ScanWalk};
use crate::checkpoint::data::kinds;
use crate::checkpoint::git::is_jj_folder;
use crate::checkpoint::host_run::names;
use crate::checkpoint::paths;
use crate::checkpoint::tree::{ENTERED_THOUGH_IGNORED, EntryKind, Gap, KEPT_AS_DATA, Node};

impl ScanWalk<'_> {
    /// How the subfolder at `path` is entered, or why it is not.
    pub(super) fn folder_area(&self, path: &Path, folder: Listed) -> Result<Area, Gap> {
        let Listed { place, earlier, .. } = folder;
        if self.scan.scope.skip.iter().any(|skipped| skipped == path) {
            return Err(Gap::Skipped);
        }
        let is_git = place.area == Area::Git || path.ends_with(".git") || is_jj_folder(path);
        // A folder is entered as it was in the baseline, so a new rule hides nothing.
        let known = earlier.recorded().filter(|node| node.kind == EntryKind::Folder);
        let ignored = match known {
            Some(node) => node.mode & ENTERED_THOUGH_IGNORED != 0,
            None => {
                !is_git
                    && earlier.recorded().is_none()
                    && self.is_ignored(path, EntryKind::Folder, folder)
            }
        };
        if known.is_none() {
            if ignored && !self.is_wanted(path, place) {
                return Err(Gap::Ignored);
            }
            if earlier.had(Gap::OverLimit, EntryKind::Folder)
                || place.depth >= self.scan.limits.depth
                || !self.admit_entry()
            {
                return Err(Gap::OverLimit);
            }
        }
        Ok(match (is_git, ignored) {
            (true, _) => Area::Git,
            (false, true) => Area::Ignored,
            (false, false) => Area::Work,
        })
    }

    /// A folder such as `.venv`, whose own `.gitignore` ignores all that it holds.
    pub(super) fn is_new_and_ignores_itself(
        &self,
        names: &[OsString],
        place: ScanPlace,
        earlier: Earlier,
    ) -> bool {
        let is_ignored = |name: &OsString| {
            let path = place.path.join(name);
            place.rules.matches(&path, false) && !self.is_wanted(&path, place)
        };
        self.scan.baseline.is_some()
            && earlier.baseline.is_none()
            && place.depth > 0
            && names.iter().all(is_ignored)
    }

    pub(super) fn file_gap(&self, file: Listed, size: u64) -> Option<Gap> {
        let Listed { place, earlier, .. } = file;
        let limits = self.scan.limits;
        let may_be_ignored = match place.area {
            Area::Work => {
                size > limits.ignored_file_bytes || earlier.had(Gap::Ignored, EntryKind::File)
            }
            Area::Ignored => true,
            Area::Git => false,
        };
        if may_be_ignored && earlier.recorded().is_none() {
            let path = file.path();
            if self.is_ignored(&path, EntryKind::File, file) && !self.is_wanted(&path, place) {
                return Some(Gap::Ignored);
            }
        }
        let (limit, spent) = match place.area {
            Area::Git => (limits.total_bytes, &self.counts.git_bytes),
            Area::Work | Area::Ignored => (limits.file_bytes, &self.counts.work_bytes),
        };
        if size > limit {
            return Some(Gap::TooLarge);
        }
        // What the baseline covered stays covered, and only growth counts against the limit.
        let known = earlier.recorded();
        let growth = size.saturating_sub(known.map_or(0, |node| node.size));
        let spend = |spent: u64| Some(spent + growth).filter(|total| *total <= limits.total_bytes);
        let fits = !earlier.had(Gap::OverLimit, EntryKind::File)
            && (known.is_some() || self.admit_entry())
            && (growth == 0 || spent.fetch_update(Relaxed, Relaxed, spend).is_ok());
        (!fits).then_some(Gap::OverLimit)
    }

    /// Whether a file that is too large to record is to get a hard link. That moves its change time,
    /// which shows every write, so the files that git tracks or the host may run get none.
    pub(super) fn is_kept_as_data(&self, file: Listed, node: Node) -> bool {
        if self.scan.baseline.is_some() {
            return file.earlier.baseline.is_some_and(|entry| entry.node.mode & KEPT_AS_DATA != 0);
        }
        let path = file.path();
        let relative = paths::relative(&self.scan.scope.root, &path);
        file.place.area == Area::Work
            && kinds::may_be_linked(relative, node.mode, node.size)
            && !kinds::is_compiled(relative, node.mode, node.size)
            && !self.is_wanted(&path, file.place)
    }

    fn is_ignored(&self, path: &Path, kind: EntryKind, listed: Listed) -> bool {
        listed.place.area == Area::Ignored
            || listed.earlier.had(Gap::Ignored, kind)
            || listed.place.rules.matches(path, kind == EntryKind::Folder)
    }

    /// Whether it is recorded even if ignored.
    fn is_wanted(&self, path: &Path, place: ScanPlace) -> bool {
        let scope = self.scan.scope;
        names::is_or_leads_to_one(paths::relative(&scope.root, path))
            || self.linked_hooks.iter().any(|it| it.starts_with(path) || path.starts_with(it))
            || place.rules.tracks(scope, path)
    }

    fn admit_entry(&self) -> bool {
        self.counts.entries.fetch_add(1, Relaxed) < self.scan.limits.entries
    }
}
