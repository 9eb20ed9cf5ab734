//! Follows the links that dotfile managers and skill installers leave in the host's Claude folder.

use std::path::{Path, PathBuf};

use crate::claude_names;
use crate::error::{Error, Result};
use crate::home::{Exposure, Setup};

/// Below the home folder. A skill from a stranger can bring a link to any of them.
const CREDENTIALS: &str = ".aws .azure .claude.json .config/gcloud .config/gh .docker \
    .git-credentials .gnupg .kube .local/share/keyrings .netrc .npmrc .password-store .pypirc .ssh \
    Library/Keychains";
/// Below Claude's folder.
const STATE: &str = ".claude.json .credentials.json backups history.jsonl ide projects \
    settings.json shell-snapshots";
const SYSTEM: &str = "/dev /proc /run /sys /var/run";

/// Each is a mount, and an engine takes time for each.
const MAX_PIECES: usize = 300;
const MAX_SEARCH_DEPTH: usize = 6;
const MAX_SEARCHED: usize = 20_000;

pub struct Links {
    pub exposure: Exposure,
    unseen: Vec<PathBuf>,
}

/// A folder as the mounts that show it with its links followed.
#[derive(Debug, Default)]
pub struct Pieces {
    /// Each place below the folder, and the real path that belongs there.
    pub found: Vec<(PathBuf, PathBuf)>,
    /// Why each other link was not followed.
    pub refused: Vec<String>,
    searched: usize,
}

impl Links {
    /// `writable` is what this session mounts to write, as real paths.
    pub fn new(setup: &Setup, writable: &[PathBuf]) -> Self {
        let (host, folder) = (&setup.host, claude_names::host_folder(&setup.host));
        let lists = [(&*host.home, CREDENTIALS), (&*folder, STATE), (Path::new("/"), SYSTEM)];
        let listed = lists.iter().flat_map(|(base, names)| names.split(' ').map(|n| base.join(n)));
        let others = host.var("XDG_RUNTIME_DIR").map(PathBuf::from).into_iter();
        let unseen = listed.chain(others).chain([setup.home.root().into()]);
        Self {
            exposure: Exposure::new(&setup.host, writable),
            unseen: unseen.map(|path| path.canonicalize().unwrap_or(path)).collect(),
        }
    }

    /// The places of credentials, and of clause's and the system's own files.
    pub fn unseen(&self) -> impl Iterator<Item = &Path> {
        self.unseen.iter().map(PathBuf::as_path)
    }

    /// Like [`Exposure::resolve`], for what a container is to see. `fence` is a folder that somebody
    /// else filled, which its links may not leave.
    pub fn follow(&self, link: &Path, fence: Option<&Path>) -> Result<PathBuf> {
        if !link.exists() {
            return Err(Error::new(format!("{} leads nowhere", link.display())));
        }
        let real = self.exposure.resolve(link)?;
        let overlaps = |unseen: &PathBuf| real.starts_with(unseen) || unseen.starts_with(&real);
        let problem = match fence {
            _ if self.unseen.iter().any(overlaps) => "which no container may see",
            _ if !real.is_file() && !real.is_dir() => "which is neither a file nor a folder",
            _ if real != link && link.starts_with(&real) => "which holds the link itself",
            Some(fence) if !real.starts_with(fence) => "outside the download that brought it",
            _ => return Ok(real),
        };
        Err(Error::new(format!("{} leads to {}, {problem}", link.display(), real.display())))
    }

    /// None are found where one mount of the real folder shows as much.
    pub fn pieces(&self, folder: &Path) -> Pieces {
        let mut pieces = Pieces::default();
        if !self.split(folder, Path::new(""), None, &mut pieces) {
            pieces.found.clear();
        }
        if pieces.found.len() > MAX_PIECES || pieces.searched > MAX_SEARCHED {
            pieces.found.clear();
            pieces.refused = vec![format!("{} has too many entries", folder.display())];
        }
        pieces
    }

    /// Whether the folder had to be taken apart. Otherwise it is one piece.
    fn split(&self, folder: &Path, at: &Path, fence: Option<&Path>, pieces: &mut Pieces) -> bool {
        let (start, mut apart) = (pieces.found.len(), false);
        let searches = at.iter().count() < MAX_SEARCH_DEPTH
            && !at.ends_with("node_modules")
            && !at.ends_with(".git")
            && !at.ends_with(".venv")
            && !self.exposure.is_writable(folder);
        let is_clone = at != Path::new("") && folder.join(".git").exists();
        let fence = fence.or(is_clone.then_some(folder));
        let entries = searches.then(|| folder.read_dir().ok()).flatten().into_iter().flatten();
        let mut entries: Vec<_> = entries.flatten().collect();
        entries.sort_by_key(std::fs::DirEntry::file_name);
        for entry in entries {
            pieces.searched += 1;
            if pieces.searched > MAX_SEARCHED {
                continue;
            }
            let Ok(kind) = entry.file_type() else { continue };
            let (mut path, place) = (entry.path(), at.join(entry.file_name()));
            if kind.is_symlink() {
                match self.shareable(&path, fence) {
                    Ok(real) => {
                        // Within a clone, or to a neighbour, a link works as it is.
                        let stays = fence.is_some() || real.starts_with(folder);
                        apart |= !stays || path.read_link().is_ok_and(|to| to.is_absolute());
                        path = real;
                    }
                    Err(error) => {
                        pieces.refused.push(error.message);
                        continue;
                    }
                }
            }
            if path.is_dir() {
                apart |= self.split(&path, &place, fence, pieces);
            } else if path.is_file() {
                pieces.found.push((place, path));
            }
        }
        if !apart {
            pieces.found.splice(start.., [(at.into(), folder.into())]);
        }
        apart
    }

    /// A link's real path, unless a container can write it or may not see it.
    pub fn shareable(&self, link: &Path, fence: Option<&Path>) -> Result<PathBuf> {
        let real = self.follow(link, fence)?;
        if self.exposure.is_writable(&real) {
            let (link, real) = (link.display(), real.display());
            return Err(Error::new(format!("{link} leads to {real}, which a container can write")));
        }
        Ok(real)
    }
}
