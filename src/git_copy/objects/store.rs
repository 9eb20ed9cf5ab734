//! Finds objects in a git folder, whether they are loose or packed.

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::sync::Arc;

use super::format::{GitObject, HashKind, ObjectId, ObjectKind};
use super::pack::{BaseCache, Delta, Pack, read_exactly};
use crate::error::Result;
use crate::git_copy::folder::GitFolder;

const MAX_PACKS: usize = 2000;
/// Git follows no longer chain.
const MAX_ALTERNATES: usize = 6;

pub struct ObjectStore {
    /// Each is an `objects` folder.
    folders: Vec<GitFolder>,
    hash: HashKind,
    packs: Vec<Pack>,
    cache: BaseCache,
}

impl ObjectStore {
    /// Its alternates are the session's word, so the caller says which to read.
    pub fn of_copy(
        folder: &GitFolder,
        spares: Option<GitFolder>,
        borrowed: &[PathBuf],
        hash: HashKind,
    ) -> Result<Self> {
        let mut folders = vec![folder.inner("objects")?];
        folders.extend(spares);
        folders.extend(borrowed.iter().take(MAX_ALTERNATES).flat_map(|path| GitFolder::open(path)));
        Self::of(folders, hash)
    }

    /// With what it borrows, as after `git clone --shared`. Nothing in here is ever copied.
    pub fn of_host(folder: &GitFolder, hash: HashKind) -> Result<Self> {
        let (mut folders, mut next) = (vec![folder.inner("objects")?], 0);
        while let Some(folder) = folders.get(next).filter(|_| next < MAX_ALTERNATES) {
            let listed = folder.text("info/alternates", 1 << 20)?.unwrap_or_default();
            let paths = listed.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
            let paths = paths.filter_map(|line| folder.path.join(line).canonicalize().ok());
            let opened = paths.filter_map(|path| GitFolder::open(&path).ok());
            folders.extend(Vec::from_iter(opened.take(MAX_ALTERNATES)));
            next += 1;
        }
        Self::of(folders, hash)
    }

    fn of(folders: Vec<GitFolder>, hash: HashKind) -> Result<Self> {
        let mut store = Self { folders, hash, packs: Vec::new(), cache: BaseCache::default() };
        store.find_packs().map(|()| store)
    }

    /// Git may have packed an object since the last time.
    pub fn find_packs(&mut self) -> Result<()> {
        (self.packs, self.cache) = Default::default();
        for folder in &self.folders {
            let entries = folder.entries("pack")?;
            let names = entries.iter().filter_map(|(name, _)| name.strip_suffix(".idx"));
            for name in names.take(MAX_PACKS) {
                if let Some(index) = folder.file(&format!("pack/{name}.idx"))?
                    && let Some(data) = folder.file(&format!("pack/{name}.pack"))?
                {
                    self.packs.extend(Pack::open(index, data, self.hash));
                }
            }
        }
        Ok(())
    }

    /// `None` if the object is missing.
    pub fn kind(&self, id: &ObjectId) -> Option<ObjectKind> {
        let packed = self.packs.iter().find_map(|pack| pack.kind_at(pack.find(id)?));
        packed.or_else(|| Some(self.open_loose(id)?.0))
    }

    /// `None` if the object is missing, damaged or too large, or is not what its id says.
    pub fn read(&mut self, id: &ObjectId) -> Option<(GitObject, Option<Delta>)> {
        let is_genuine = |object: &GitObject| self.hash.id_of(object.kind, &object.data) == *id;
        for (number, pack) in self.packs.iter().enumerate() {
            if let Some(offset) = pack.find(id)
                && let Some((object, delta)) = pack.read(offset, number, &mut self.cache)
                && is_genuine(&object)
            {
                return Some((object, delta));
            }
        }
        let object = match self.open_loose(id) {
            Some((kind, size, rest)) => {
                GitObject { kind, data: Arc::new(read_exactly(rest, size)?) }
            }
            // Git knows the empty tree without storing it.
            None => GitObject { kind: ObjectKind::Tree, data: Arc::default() },
        };
        is_genuine(&object).then_some((object, None))
    }

    /// Its kind, its size and its data.
    fn open_loose(&self, id: &ObjectId) -> Option<(ObjectKind, usize, impl Read + use<>)> {
        let name = id.loose_name();
        let file = self.folders.iter().find_map(|folder| folder.file(&name).ok()?)?;
        let mut reader = BufReader::with_capacity(64, flate2::read::ZlibDecoder::new(file));
        let mut header = Vec::new();
        (&mut reader).take(32).read_until(0, &mut header).ok()?;
        let (kind, size) =
            std::str::from_utf8(header.strip_suffix(b"\0")?).ok()?.split_once(' ')?;
        Some((ObjectKind::named(kind.as_bytes())?, size.parse().ok()?, reader))
    }
}
