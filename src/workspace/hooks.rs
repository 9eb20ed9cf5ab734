//! The lasting copy of a repository's hooks, which a container has in the place of the host's.
//!
//! ```text
//! copy/         mounted as `.git/hooks`
//! taken.json    a digest of each of the host's hooks, as it was at the last launch
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use cap_std::fs::PermissionsExt;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::files::{self, Lock, Untrusted};

const MAX_ENTRIES: usize = 2000;
const MAX_BYTES: u64 = 64 << 20;
const MAX_DEPTH: usize = 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HooksCopy {
    pub git_folder: PathBuf,
    pub store: PathBuf,
}

impl HooksCopy {
    /// In the store.
    pub const FOLDER: &str = "copy";

    /// Brings in what the host has added, changed or removed, except where a session has made that
    /// hook its own: the host's may call a program that only the host has.
    pub fn refresh(&self) -> Result<()> {
        let Some(hosts) = Untrusted::open(&self.git_folder)?.folder("hooks") else { return Ok(()) };
        let (mut now, mut budget) = (BTreeMap::new(), Budget::default());
        for name in hosts.names()?.into_iter().filter_map(|name| name.into_string().ok()) {
            now.extend(budget.digest(&hosts, &name)?.map(|digest| (name, digest)));
        }
        files::create_private_dir(&self.store)?;
        let _lock = Lock::acquire(&self.store.join("lock"))?;
        let record = self.store.join("taken.json");
        let taken: BTreeMap<String, String> =
            serde_json::from_slice(&files::read(&record)?.unwrap_or_default()).unwrap_or_default();
        if now == taken {
            return Ok(());
        }
        let copy = Untrusted::open(&self.store)?.create_folder(Path::new(Self::FOLDER))?;
        let (names, mut budget): (BTreeSet<_>, _) =
            (now.keys().chain(taken.keys()).collect(), Budget::default());
        for name in names.into_iter().filter(|name| now.get(*name) != taken.get(*name)) {
            if budget.digest(&copy, name).is_ok_and(|own| own.as_ref() == taken.get(name)) {
                files::if_found(match copy.folder(name) {
                    Some(_) => copy.dir().remove_dir_all(name),
                    None => copy.dir().remove_file(name),
                })?;
                if now.contains_key(name) {
                    hosts.copy_to(name, &copy)?;
                }
            }
        }
        files::write(&record, serde_json::to_vec(&now)?)
    }
}

/// A container may have filled either folder.
#[derive(Default)]
struct Budget {
    entries: usize,
    bytes: u64,
}

impl Budget {
    /// `None` if the name is missing.
    fn digest(&mut self, folder: &Untrusted, name: &str) -> Result<Option<String>> {
        let mut hasher = blake3::Hasher::new();
        let added = folder.contains(name).then(|| self.add(&mut hasher, folder, name.as_ref(), 0));
        Ok(added.transpose()?.map(|()| hasher.finalize().to_string()))
    }

    fn add(
        &mut self,
        hasher: &mut blake3::Hasher,
        folder: &Untrusted,
        name: &OsStr,
        depth: usize,
    ) -> Result<()> {
        let metadata = folder.dir().symlink_metadata(name)?;
        self.entries += 1;
        self.bytes = self.bytes.saturating_add(metadata.len());
        if self.entries > MAX_ENTRIES || self.bytes > MAX_BYTES || depth > MAX_DEPTH {
            return Err(Error::new(format!(
                "they are over {MAX_ENTRIES} files, {} MiB or {MAX_DEPTH} folders deep",
                MAX_BYTES >> 20
            )));
        }
        let mut note = |kind: &str, contents: &[u8]| {
            hasher.update(format!("{depth} {name:?} {kind} {}\n", contents.len()).as_bytes());
            hasher.update(contents);
        };
        if metadata.is_symlink() {
            note("link", folder.dir().read_link_contents(name)?.as_os_str().as_bytes());
        } else if metadata.is_file() {
            let runs = metadata.permissions().mode() & 0o100 != 0;
            note(
                if runs { "program" } else { "file" },
                &folder.read(name, MAX_BYTES)?.unwrap_or_default(),
            );
        } else if let Some(inner) = folder.folder(name) {
            note("folder", b"");
            let names: BTreeSet<_> = inner.names()?.into_iter().collect();
            names.iter().try_for_each(|name| self.add(hasher, &inner, name, depth + 1))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_copy_follows_the_host_except_where_a_session_has_its_own() {
        let scratch = tempfile::tempdir().unwrap();
        let hooks =
            HooksCopy { git_folder: scratch.path().into(), store: scratch.path().join("store") };
        let run = |script: &str| {
            let mut shell = std::process::Command::new("sh");
            let output = shell.args(["-ec", script]).current_dir(scratch.path()).output().unwrap();
            assert!(output.status.success(), "{script}");
            String::from_utf8(output.stdout)
                .unwrap()
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
        };
        let listed =
            || run("cd store/copy; grep -r . | sort; find . -type l -o -type f -perm -100 | sort");
        run("mkdir -p hooks/lib; cd hooks; mkfifo pipe; ln -s /etc/passwd link
             for name in both changed dropped enabled gone lib/a; do echo 1 >$name; done");
        hooks.refresh().unwrap();
        assert_eq!(listed(), "both:1 changed:1 dropped:1 enabled:1 gone:1 lib/a:1 ./link");

        run("cd store/copy; echo own >both; rm dropped; ln -s ../../outside planted; cd ../../hooks
             for name in both changed lib/a new planted; do echo 2 >$name; done; rm gone link; chmod +x enabled");
        hooks.refresh().unwrap();
        assert_eq!(listed(), "both:own changed:2 enabled:1 lib/a:2 new:2 ./enabled ./planted");
        assert!(!scratch.path().join("outside").exists());

        run("truncate -s 65M hooks/huge");
        assert!(hooks.refresh().unwrap_err().message.contains("64 MiB"));
    }
}
