//! Reads what stands in the workspace where a plan would put data back.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::checkpoint::data::{DataChange, DataEntry, DataReader, Kept};
use crate::checkpoint::tree::{EntryKind, Node, is_folder};
use crate::error::Result;

/// What is now at the changed paths and above them, by absolute path.
#[derive(Default)]
pub struct PresentData {
    nodes: BTreeMap<PathBuf, Node>,
    /// Of the folders that may have to go.
    pub names: BTreeMap<PathBuf, Vec<OsString>>,
    /// The earlier, relative path of each file that has no copy and so cannot return there.
    pub renamed_from: BTreeMap<PathBuf, PathBuf>,
}

impl PresentData {
    pub fn read(root: &Path, changes: &[DataChange]) -> Result<Self> {
        let (mut present, mut reader) = (Self::default(), DataReader::open(root)?);
        let mut seen = BTreeSet::new();
        for DataChange { path, before, .. } in changes {
            // A folder is read as it is, for its mode.
            let known = before.filter(|node| node.kind != EntryKind::Folder);
            let above = path.ancestors().skip(1).filter(|folder| *folder != Path::new(""));
            for (path, known) in above.map(|folder| (folder, None)).chain([(&**path, known)]) {
                if seen.insert(path) {
                    let now = reader.look(&DataEntry::new(path.into(), known));
                    present.nodes.extend(now.map(|node| (root.join(path), node)));
                }
            }
            if is_folder(present.at(&root.join(path))) && !is_folder(*before) {
                present.names.extend(reader.names_in(path).map(|names| (root.join(path), names)));
            }
        }
        let uncopied = changes.iter().filter(|change| change.kept == Kept::Nothing);
        let by_version =
            HashMap::<_, _>::from_iter(uncopied.filter_map(|it| Some((it.before?.id, &it.path))));
        for (path, node) in present.nodes.iter().filter(|(_, node)| node.kind == EntryKind::File) {
            if let Some(&earlier) = by_version.get(&node.id) {
                present.renamed_from.insert(path.clone(), earlier.clone());
            }
        }
        Ok(present)
    }

    pub fn at(&self, path: &Path) -> Option<Node> {
        self.nodes.get(path).copied()
    }
}
