//! Copies between folders that a container can write. Links are copied as links.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use cap_std::fs::{OpenOptions, OpenOptionsExt};

use super::Untrusted;
use crate::error::{Context, Error, Result};

/// Far above real trees, and within the open-file limit of every host.
const MAX_DEPTH: usize = 100;

#[derive(Clone, Copy, PartialEq)]
enum Modes {
    LessUmask,
    Exact,
}

impl Untrusted {
    /// Copies one entry and all below it. The name must be free in `destination`.
    /// Sockets, FIFOs and devices are left out.
    pub fn copy_to(&self, name: impl AsRef<Path>, destination: &Self) -> Result<()> {
        self.copy_entry(name.as_ref(), destination, Modes::LessUmask, 0)
    }

    /// Like [`Self::copy_to`], but the umask has no say in the modes.
    pub fn copy_exactly_to(&self, name: impl AsRef<Path>, destination: &Self) -> Result<()> {
        self.copy_entry(name.as_ref(), destination, Modes::Exact, 0)
    }

    pub fn copy_contents_to(&self, destination: &Self) -> Result<()> {
        self.names()?.iter().try_for_each(|name| self.copy_to(name, destination))
    }

    fn copy_entry(
        &self,
        name: &Path,
        destination: &Self,
        modes: Modes,
        depth: usize,
    ) -> Result<()> {
        let copying = format!("cannot copy {}", self.path().join(name).display());
        if depth > MAX_DEPTH {
            return Err(Error::new(format!("{copying}: folders nest over {MAX_DEPTH} deep")));
        }
        let metadata = self.dir().symlink_metadata(name).context(&copying)?;
        if metadata.is_symlink() {
            let target = self.dir().read_link_contents(name).context(&copying)?;
            destination.dir().symlink_contents(target, name).context(&copying)?;
        } else if let Some(folder) = self.folder(name) {
            let copy = destination.create_folder(name)?;
            for child in folder.names()? {
                folder.copy_entry(Path::new(&child), &copy, modes, depth + 1)?;
            }
            if modes == Modes::Exact {
                // The copy could not be removed if its owner were unable to write there.
                let mode = cap_std::fs::MetadataExt::mode(&metadata) & 0o777 | 0o700;
                fs_err::set_permissions(copy.path(), PermissionsExt::from_mode(mode))?;
            }
        } else if metadata.is_file()
            && let Some(mut file) = self.file(name)?
        {
            let mode = file.metadata().context(&copying)?.permissions().mode() & 0o777;
            let mut options = OpenOptions::new();
            options.write(true).create_new(true).mode(mode);
            let copy = destination.dir().open_with(name, &options).context(&copying)?;
            let mut copy = copy.into_std();
            io::copy(&mut file, &mut copy).context(&copying)?;
            if modes == Modes::Exact {
                copy.set_permissions(PermissionsExt::from_mode(mode)).context(&copying)?;
            }
        }
        Ok(())
    }
}
