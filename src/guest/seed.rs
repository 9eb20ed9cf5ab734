//! Brings a lasting home up to date with the image's home folder, which its mount will cover.
//!
//! It runs in a container of its own, so a link that a session left leads nowhere on the host.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown, symlink};
use std::path::{Path, PathBuf};

use super::files::writing;
use crate::files::three_way::{FOLDER, Listing, SyncPolicy, SyncStep};
use crate::protocol::guest::{Account, GuestFailure};
use crate::protocol::home::{HomeSeed, HomeStamp, MOUNT, RECORDS, STAMP, Seeded};

/// What the last image had.
const LISTING: &str = "files";
const POLICY: SyncPolicy = SyncPolicy { restores: true, removes: true };
const OTHER: &str = "other";
const MAX_SAMPLE: usize = 100;
/// Enough for half a million files.
const MAX_LISTING_BYTES: u64 = 64 << 20;
const SHORTEST_USUAL_ENTRY: usize = 32;

pub fn run(args: &[String]) -> io::Result<u8> {
    // Its input closes when the launch ends, even if that was killed.
    std::thread::spawn(|| {
        io::copy(&mut io::stdin(), &mut io::sink()).ok();
        std::process::exit(1);
    });
    let seeded = update(&serde_json::from_str(&args.concat())?, Path::new(MOUNT));
    writeln!(io::stdout(), "{}", serde_json::to_string(&seeded)?)?;
    Ok(0)
}

/// A file that the image has changed is replaced. Any other keeps what the user has made of it.
fn update(seed: &HomeSeed, home: &Path) -> Seeded {
    let records = home.join(RECORDS);
    let earlier = read_listing(&records.join(LISTING)).unwrap_or_default();
    let mut present = list(&seed.from);
    let mut copier =
        HomeCopier { account: seed.account, draft: records.join("draft"), inodes: [].into() };
    if !records.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        fs::remove_file(&records).ok();
        copier.create_folder(&records, 0o700).map_err(writing(&records))?;
    }
    let mut set_aside = Vec::new();
    let own = |path: &Path, expected: &[&str]| fingerprint_like(&home.join(path), expected);
    for (path, step) in POLICY.steps(&earlier, &present, own) {
        let target = home.join(path);
        match step {
            SyncStep::Keep | SyncStep::Alike => continue,
            SyncStep::Remove => {
                // A folder that holds the user's files cannot be removed, and is meant to stay.
                fs::remove_file(&target).or_else(|_| fs::remove_dir(&target)).ok();
                continue;
            }
            SyncStep::Conflict => {
                let backup = move_aside(&target).map_err(writing(&target))?;
                set_aside.push(backup.strip_prefix(home).unwrap_or(path).display().to_string());
            }
            SyncStep::Copy => {}
        }
        copier.copy(&seed.from.join(path), &target).map_err(writing(&target))?;
    }
    for (path, text) in &seed.defaults {
        copier.write_if_missing(&home.join(path), text).ok();
    }

    present.retain(|path, _| path.to_str().is_some());
    let mut sample: Vec<_> = present.keys().cloned().collect();
    sample.sort_by_key(|path| path.iter().count());
    sample.truncate(MAX_SAMPLE);
    let stamp = HomeStamp { image: seed.image.clone(), sample };
    let record = |name: &str, json: serde_json::Result<String>| -> Result<(), GuestFailure> {
        let path = records.join(name);
        // A session may have put a folder there. If it stays, the write reports it.
        fs::remove_dir_all(&path).ok();
        json.map_err(Into::into).and_then(|json| copier.write(&path, &json)).map_err(writing(&path))
    };
    record(LISTING, serde_json::to_string(&present))?;
    record(STAMP, serde_json::to_string(&stamp))?;
    Ok(set_aside)
}

/// A session can write it, and an entry costs a hundred bytes of memory however short it is.
fn read_listing(path: &Path) -> Option<Listing> {
    path.metadata().ok().filter(|found| found.is_file() && found.len() <= MAX_LISTING_BYTES)?;
    let mut bytes = Vec::new();
    fs::File::open(path).ok()?.take(MAX_LISTING_BYTES).read_to_end(&mut bytes).ok()?;
    let entries = bytes.iter().filter(|byte| **byte == b'"').count() / 4;
    if entries > 10_000 + bytes.len() / SHORTEST_USUAL_ENTRY {
        return None;
    }
    serde_json::from_slice(&bytes).ok()
}

fn list(top: &Path) -> Listing {
    let (mut listing, mut pending) = (Listing::new(), vec![PathBuf::new()]);
    while let Some(folder) = pending.pop() {
        for entry in top.join(&folder).read_dir().into_iter().flatten().flatten() {
            let path = folder.join(entry.file_name());
            let is_plain = entry
                .file_type()
                .is_ok_and(|kind| kind.is_dir() || kind.is_file() || kind.is_symlink());
            // Claude's folder is the profile's.
            if !is_plain || [".claude", RECORDS].iter().any(|own| path == Path::new(own)) {
                continue;
            }
            if let Some(print) = fingerprint(&entry.path()) {
                if print == FOLDER {
                    pending.push(path.clone());
                }
                listing.insert(path, print);
            }
        }
    }
    listing
}

/// `None` if nothing has this name. Times are no guide, since every build gives new ones.
fn fingerprint(path: &Path) -> Option<String> {
    let found = path.symlink_metadata().ok()?;
    Some(match found.file_type() {
        kind if kind.is_dir() => FOLDER.into(),
        kind if kind.is_symlink() => format!("link {}", path.read_link().ok()?.display()),
        kind if kind.is_file() => {
            format!("file {} {:o} {:x}", found.len(), found.mode() & 0o100, hash(path).ok()?)
        }
        _ => OTHER.into(),
    })
}

/// A file whose size is that of none of `expected` is not read: a session can make it terabytes.
fn fingerprint_like(path: &Path, expected: &[&str]) -> Option<String> {
    let found = path.symlink_metadata().ok()?;
    let start = format!("file {} ", found.len());
    if found.is_file() && !expected.iter().any(|print| print.starts_with(&start)) {
        return Some(OTHER.into());
    }
    fingerprint(path)
}

/// It is stored, so it cannot be the standard library's, which may change.
fn hash(path: &Path) -> io::Result<u64> {
    let (mut file, mut chunk, mut hash) = (fs::File::open(path)?, Vec::new(), 0_u64);
    while (&mut file).take(1 << 16).read_to_end(&mut chunk)? > 0 {
        chunk.resize(chunk.len().next_multiple_of(8), 0);
        for word in chunk.as_chunks::<8>().0 {
            let mixed = hash.rotate_left(29) ^ u64::from_le_bytes(*word);
            hash = mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        }
        chunk.clear();
    }
    Ok(hash)
}

fn move_aside(path: &Path) -> io::Result<PathBuf> {
    let mut backup = path.as_os_str().to_owned();
    backup.push(".old");
    while Path::new(&backup).symlink_metadata().is_ok() {
        backup.push("~");
    }
    fs::rename(path, &backup).map(|()| backup.into())
}

/// All that it makes is the user's, and appears whole: a session may be running in this home.
struct HomeCopier {
    account: Account,
    draft: PathBuf,
    /// The first copy of each file that has several names.
    inodes: HashMap<u64, PathBuf>,
}

impl HomeCopier {
    fn copy(&mut self, source: &Path, target: &Path) -> io::Result<()> {
        let found = source.symlink_metadata()?;
        if found.is_dir() {
            fs::remove_file(target).ok();
            return self.create_folder(target, found.mode());
        }
        let first = self.inodes.get(&found.ino()).cloned();
        self.replace(target, |draft| match first {
            _ if found.is_symlink() => symlink(source.read_link()?, draft),
            Some(first) if fs::hard_link(&first, draft).is_ok() => Ok(()),
            _ => {
                let mut copy = fs::File::create_new(draft)?;
                io::copy(&mut fs::File::open(source)?, &mut copy)?;
                copy.set_modified(found.modified()?)?;
                copy.set_permissions(PermissionsExt::from_mode(found.mode() & 0o777))
            }
        })?;
        if found.nlink() > 1 {
            self.inodes.insert(found.ino(), target.into());
        }
        Ok(())
    }

    fn replace(&self, target: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        fs::remove_file(&self.draft).or_else(|_| fs::remove_dir_all(&self.draft)).ok();
        make(&self.draft)?;
        self.give(&self.draft);
        fs::rename(&self.draft, target)
    }

    fn write(&self, path: &Path, text: &str) -> io::Result<()> {
        self.replace(path, |draft| fs::write(draft, text))
    }

    fn write_if_missing(&self, path: &Path, text: &str) -> io::Result<()> {
        let is_missing = |path: &&Path| path.symlink_metadata().is_err();
        let missing: Vec<_> = path.ancestors().take_while(is_missing).collect();
        let Some((file, folders)) = missing.split_first() else { return Ok(()) };
        folders.iter().rev().try_for_each(|folder| self.create_folder(folder, 0o755))?;
        self.write(file, text)
    }

    fn create_folder(&self, path: &Path, mode: u32) -> io::Result<()> {
        fs::create_dir(path)?;
        self.give(path);
        fs::set_permissions(path, PermissionsExt::from_mode(mode & 0o777 | 0o700))
    }

    /// A virtual machine's shared folder may refuse, and then makes the user the owner itself.
    fn give(&self, path: &Path) {
        lchown(path, Some(self.account.uid), Some(self.account.gid)).ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_image_wins_where_it_has_changed_and_nothing_of_the_users_is_lost() {
        let scratch = tempfile::tempdir().unwrap();
        let [image, home] = ["image", "home"].map(|name| scratch.path().join(name));
        let put = |top: &Path, files: &[(&str, &str)]| {
            for (name, text) in files {
                fs::create_dir_all(top.join(name).parent().unwrap()).unwrap();
                fs::write(top.join(name), text).unwrap();
            }
        };
        let owner = scratch.path().metadata().unwrap();
        let seed = HomeSeed {
            account: Account { uid: owner.uid(), gid: owner.gid() },
            from: image.clone(),
            image: "id".into(),
            defaults: vec![("set/up/rc".into(), "default".into()), ("same".into(), "no".into())],
        };
        let first = ["same", "bin/claude", "both", "dropped/a", "kept/a", "deleted", ".claude/x"];
        put(&image, &first.map(|name| (name, "1")));
        fs::hard_link(image.join("bin/claude"), image.join("bin/other")).unwrap();
        symlink("/nowhere", image.join("link")).unwrap();
        fs::create_dir(&home).unwrap();
        assert_eq!(update(&seed, &home), Ok(Vec::new()));
        assert_eq!(home.join("bin/claude").metadata().unwrap().nlink(), 2);

        put(&home, &["same", "both", "kept/a", "bin/mine"].map(|name| (name, "mine")));
        fs::remove_file(home.join("deleted")).unwrap();
        put(&image, &[("bin/claude", "2"), ("both", "2"), ("same", "1")]);
        for folder in ["dropped", "kept"] {
            fs::remove_dir_all(image.join(folder)).unwrap();
        }
        assert_eq!(update(&seed, &home), Ok(vec!["both.old".into()]));
        let read = |path: PathBuf| {
            Some(format!("{}={}", path.display(), fs::read_to_string(home.join(&path)).ok()?))
        };
        assert_eq!(
            list(&home).into_keys().filter_map(read).collect::<Vec<_>>().join(" "),
            "bin/claude=2 bin/mine=mine bin/other=2 both=2 both.old=mine deleted=1 kept/a=mine \
             same=mine set/up/rc=default"
        );
        assert!(home.join("link").is_symlink());
        assert!(!home.join("dropped").exists() && !home.join(".claude").exists());

        // To read these would take hours.
        for name in ["same", "both", "deleted"] {
            fs::File::create(home.join(name)).unwrap().set_len(1 << 40).unwrap();
        }
        put(&image, &[("both", "3")]);
        fs::remove_file(image.join("deleted")).unwrap();
        assert_eq!(update(&seed, &home), Ok(vec!["both.old~".into()]));
        for name in ["same", "both.old~", "deleted"] {
            assert_eq!(home.join(name).metadata().unwrap().len(), 1 << 40);
        }
    }

    #[test]
    fn a_listing_of_many_tiny_entries_is_not_parsed() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let read = |print: &str| {
            let entries = (0..100_000).map(|n| (n.to_string().into(), print.into()));
            fs::write(&file, serde_json::to_string(&Listing::from_iter(entries)).unwrap()).unwrap();
            read_listing(file.path()).map(|listing| listing.len())
        };
        assert_eq!(read("file 1024 0 123456789abcdef0"), Some(100_000));
        assert_eq!(read(""), None);
    }
}
