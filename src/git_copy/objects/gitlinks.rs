//! Finds the submodules that a commit has.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::format::{GITLINK, GitObject, HashKind, ObjectId, ObjectKind, TREE};
use crate::error::{Error, Result};

/// A few trees that name each other can stand for countless folders.
const MAX_FOLDERS: usize = 500_000;
const MAX_GITLINKS: usize = 10_000;

/// Each one's commit, as an index holds it, by its path.
pub type Gitlinks = BTreeMap<Vec<u8>, [u8; 32]>;

/// What was found in one commit, from which the next is quick to search.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CommittedGitlinks {
    commit: String,
    found: Vec<(Vec<u8>, [u8; 32])>,
}

impl CommittedGitlinks {
    pub fn is_of(&self, commit: &str) -> bool {
        self.commit == commit
    }

    pub fn all(&self) -> Gitlinks {
        self.found.iter().cloned().collect()
    }

    /// Those of another commit. `read` gives nothing for a tree that a partial clone lacks.
    pub(super) fn next(
        &self,
        commit: &str,
        hash: HashKind,
        mut read: impl FnMut(&ObjectId) -> Option<GitObject>,
    ) -> Result<Self> {
        let mut tree_of = |commit: &str| {
            let object = read(&hash.parse(commit)?).filter(|it| it.kind == ObjectKind::Commit)?;
            Some(object.links(hash)?.first()?.0)
        };
        let (tree, known_tree) = (tree_of(commit), tree_of(&self.commit));
        // A commit that cannot be read yet is searched again the next time.
        let Some(tree) = tree else { return Ok(Self::default()) };
        let (known, mut found) = (self.all(), Vec::new());
        let mut pending = vec![(Vec::new(), tree, known_tree)];
        for _ in 0..MAX_FOLDERS {
            let Some((folder, tree, known_tree)) = pending.pop() else {
                found.sort();
                return Ok(Self { commit: commit.into(), found });
            };
            if known_tree == Some(tree) {
                let below =
                    known.range(folder.clone()..).take_while(|(path, _)| path.starts_with(&folder));
                found.extend(below.map(|(path, object)| (path.clone(), *object)));
                continue;
            }
            let (new, old) = (read(&tree), known_tree.and_then(|id| read(&id)));
            let old = old.as_ref().and_then(|tree| tree.tree_entries(hash)).unwrap_or_default();
            let old: HashMap<_, _> =
                old.iter().filter(|it| it.mode == TREE).map(|it| (it.name, it.id)).collect();
            for entry in new.as_ref().and_then(|tree| tree.tree_entries(hash)).unwrap_or_default() {
                let path = || [&folder, entry.name].concat();
                match entry.mode {
                    GITLINK => found.push((path(), entry.id.padded())),
                    TREE => pending.push((
                        [&path(), &b"/"[..]].concat(),
                        entry.id,
                        old.get(entry.name).copied(),
                    )),
                    _ => {}
                }
            }
            if found.len() > MAX_GITLINKS || pending.len() > MAX_FOLDERS {
                break;
            }
        }
        Err(Error::new(format!(
            "commit {commit} has over {MAX_FOLDERS} folders or {MAX_GITLINKS} submodules"
        )))
    }
}
