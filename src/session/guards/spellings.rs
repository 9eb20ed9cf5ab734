//! On a disk that ignores case, covers the other spellings of each guarded path.
//!
//! A mount is on a name as the engine's kernel knows it. Where that kernel takes `.ENV` for another
//! name than `.env`, and the disk does not, the second spelling would lead past the mount. So it
//! gets a mount too. Where there are too many, the kernel may still know that they are one: the
//! guest tries some as it starts, and the launch stops if any leads past.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use crate::engine::Mount;
use crate::error::Error;
use crate::plan::{ContainerPlan, Cover};
use crate::protocol::guest::OtherSpelling;
use crate::text;

/// Of one path. `.env.local` has this many.
const MAX_SPELLINGS: usize = 256;
/// Over all paths, since each mount makes the launch slower.
const MAX_MOUNTS: usize = 1024;

/// Unicode's case folding and normal forms make each of these the same as ASCII text.
const LOOKALIKES: [(&str, char); 13] = [
    ("k", '\u{212a}'),
    ("s", 'ſ'),
    ("ss", 'ß'),
    ("ss", 'ẞ'),
    ("ff", 'ﬀ'),
    ("fi", 'ﬁ'),
    ("fl", 'ﬂ'),
    ("ffi", 'ﬃ'),
    ("ffl", 'ﬄ'),
    ("st", 'ﬅ'),
    ("st", 'ﬆ'),
    (";", '\u{37e}'),
    ("`", '\u{1fef}'),
];
/// HFS+ skips this character wherever it is in a name.
const IGNORED: char = '\u{200c}';

#[derive(Default)]
pub struct Spellings {
    pub mounts: Vec<Mount>,
    /// For the guest to try.
    pub checks: Vec<OtherSpelling>,
}

/// One name of a guarded path.
struct Name {
    own: String,
    /// Some other spellings that lead to it. None, on a disk that minds case.
    samples: Vec<String>,
    /// Every spelling, its own too. `None` if there are too many.
    all: Option<Vec<String>>,
}

/// It reads the disk, where the mount points must exist.
pub fn cover(planned: &ContainerPlan) -> Spellings {
    let mut spellings = Spellings::default();
    // Short paths come first, so that long ones cannot use up the mounts.
    let mut guards = Vec::from_iter(&planned.mounts.guards);
    guards.sort_by_key(|guard| guard.cover.inner.as_os_str().len());
    for guard in guards {
        let (mut folder, mut names) = (guard.cover.folder.clone(), Vec::new());
        for name in &guard.cover.inner {
            names.push(Name::read(&folder, &name.to_string_lossy()));
            folder.push(name);
        }
        if names.iter().any(|name| !name.samples.is_empty()) {
            let needs_mounts = !(planned.has_host_inodes() && is_kernels_own(&guard.cover));
            spellings.add(&guard.cover, &names, &planned.spec.mounts, needs_mounts);
        }
    }
    spellings
}

/// For when the guest has found a spelling that leads past a mount.
pub fn explain(OtherSpelling { spelling, target }: &OtherSpelling) -> Error {
    let error = Error::new(text::printable(&format!(
        "this disk ignores case, and {} has too many spellings to cover: {} leads past its mount",
        target.display(),
        spelling.display()
    )));
    if target.iter().any(|name| name == ".git") {
        return error.hint("move that repository out of the workspace, or to a shorter path");
    }
    let name = text::printable(&target.file_name().unwrap_or_default().to_string_lossy());
    error
        .hint(format!("if it holds no secret, add \"!{name}\" to the end of workspace.hide"))
        .hint(
            "otherwise move it into a folder `keys` at the top of the project, add \"/keys\" to \
             workspace.hide and .gitignore, and leave a symbolic link in its place",
        )
        .hint("or keep the project on a disk that minds case")
}

/// Whether the kernel itself folds the names on this disk, so that one mount covers them all.
#[cfg(target_os = "linux")]
fn is_kernels_own(cover: &Cover) -> bool {
    // ext4, F2FS, tmpfs, FAT, exFAT and bcachefs.
    const KINDS: [u32; 6] = [0xef53, 0xf2f5_2010, 0x0102_1994, 0x4d44, 0x2011_bab0, 0xca45_1a4e];
    rustix::fs::statfs(cover.host_path()).is_ok_and(|disk| KINDS.contains(&(disk.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
fn is_kernels_own(_cover: &Cover) -> bool {
    false
}

impl Name {
    fn read(folder: &Path, own: &str) -> Self {
        let exists = |spelling: &String| folder.join(spelling).symlink_metadata().is_ok();
        let ignoring = format!("{own}{IGNORED}");
        let mut samples = vec![own.to_uppercase(), own.to_lowercase(), ignoring.clone()];
        samples.extend([own.nfd().collect(), own.nfc().collect()]);
        samples.retain(|sample| sample != own && exists(sample));
        if !samples.is_empty() {
            // One that the folder lists beside this name is another file.
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let listed: BTreeSet<_> = entries.map(|entry| entry.file_name()).collect();
            let is_listed = |name: &str| listed.contains(std::ffi::OsStr::new(name));
            samples.retain(|sample| !(is_listed(own) && is_listed(sample)));
        }
        let all = if samples.is_empty() {
            Some(vec![own.into()])
        } else if !own.is_ascii() || samples.contains(&ignoring) {
            None
        } else {
            let is_folded = |text: &str, lookalike: char| {
                exists(&own.to_lowercase().replacen(text, &lookalike.to_string(), 1))
            };
            every_spelling(&own.to_lowercase(), &is_folded)
        };
        Self { own: own.into(), samples, all }
    }
}

/// Of a name in lower-case ASCII. `is_folded` says whether the disk takes a character for some text.
fn every_spelling(name: &str, is_folded: &dyn Fn(&str, char) -> bool) -> Option<Vec<String>> {
    let mut lookalikes = Vec::from(LOOKALIKES);
    lookalikes.retain(|(text, lookalike)| name.contains(text) && is_folded(text, *lookalike));
    // Those of each start of the name, by its length.
    let mut starts = vec![vec![String::new()]];
    for (at, letter) in name.char_indices() {
        let mut endings = BTreeSet::from([(1, letter), (1, letter.to_ascii_uppercase())]);
        for (text, lookalike) in &lookalikes {
            if name[..=at].ends_with(text) {
                endings.insert((text.len(), *lookalike));
            }
        }
        let mut spelt = Vec::new();
        for (length, ending) in endings {
            spelt.extend(starts[at + 1 - length].iter().map(|start| format!("{start}{ending}")));
        }
        if spelt.len() > MAX_SPELLINGS {
            return None;
        }
        starts.push(spelt);
    }
    starts.pop()
}

impl Spellings {
    fn add(&mut self, cover: &Cover, names: &[Name], mounts: &[Mount], needs_mounts: bool) {
        let top = cover.target.ancestors().nth(names.len()).unwrap_or(Path::new("/"));
        let within =
            Vec::from_iter(mounts.iter().filter(|it| it.target.starts_with(&cover.target)));
        if needs_mounts {
            // A kernel often knows that a folder's spellings are one, so the last name is enough.
            for first_respelt in [0, names.len() - 1] {
                let Some(copies) = copies(top, names, first_respelt, mounts) else { continue };
                let mut all = BTreeMap::new();
                all.extend(self.mounts.iter().chain(&copies).map(|it| (&it.target, it.clone())));
                if all.len() <= MAX_MOUNTS {
                    self.mounts = all.into_values().collect();
                    break;
                }
            }
        }
        for (position, name) in names.iter().enumerate() {
            for sample in &name.samples {
                let mut path = Vec::from_iter(names.iter().map(|name| &name.own));
                path[position] = sample;
                let respelt = top.join(PathBuf::from_iter(path));
                self.checks.extend(within.iter().map(|mount| OtherSpelling {
                    spelling: moved(&mount.target, &cover.target, &respelt),
                    target: mount.target.clone(),
                }));
            }
        }
    }
}

/// The mounts on and below a path, for each spelling of its names from `first_respelt` on. Those on
/// the way are among them, since they keep its folders from being renamed. `None` for too many.
fn copies(
    top: &Path,
    names: &[Name],
    first_respelt: usize,
    mounts: &[Mount],
) -> Option<Vec<Mount>> {
    let (mut own, mut spelt, mut copies) = (top.to_owned(), vec![top.to_owned()], Vec::new());
    for (position, name) in names.iter().enumerate() {
        let as_it_is = [name.own.clone()];
        let choices = if position < first_respelt { &as_it_is[..] } else { name.all.as_ref()? };
        if spelt.len() * choices.len() > MAX_SPELLINGS {
            return None;
        }
        spelt = spelt.iter().flat_map(|start| choices.iter().map(|it| start.join(it))).collect();
        own.push(&name.own);
        let is_last = position + 1 == names.len();
        for mount in mounts {
            if mount.target == own || (is_last && mount.target.starts_with(&own)) {
                for other in spelt.iter().filter(|other| **other != own) {
                    let target = moved(&mount.target, &own, other);
                    copies.push(Mount { target, ..mount.clone() });
                }
            }
        }
    }
    Some(copies)
}

fn moved(path: &Path, from: &Path, to: &Path) -> PathBuf {
    to.iter().chain(path.strip_prefix(from).unwrap_or(path)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_has_each_case_and_each_lookalike_that_the_disk_folds() {
        let count = |name, folds: bool| every_spelling(name, &|_, _| folds).map(|all| all.len());
        assert_eq!([".git", ".env.local"].map(|name| count(name, true)), [Some(8), Some(256)]);
        assert_eq!([true, false].map(|folds| count(".ssh", folds)), [Some(22), Some(8)]);
        assert_eq!(count("credentials", false), None);
        assert!(every_spelling("fit", &|_, _| true).unwrap().contains(&"ﬁT".into()));
    }

    #[test]
    fn on_a_disk_that_minds_case_another_file_is_no_spelling() {
        let scratch = tempfile::tempdir().unwrap();
        for name in [".env", ".ENV"] {
            std::fs::write(scratch.path().join(name), "").unwrap();
        }
        let minds_case = scratch.path().read_dir().unwrap().count() == 2;
        assert_eq!(Name::read(scratch.path(), ".env").samples.is_empty(), minds_case);
    }

    #[test]
    fn a_long_path_gets_its_last_name_covered_and_the_rest_is_tried() {
        let name = |own: &str| Name {
            own: own.into(),
            samples: vec![own.to_uppercase()],
            all: every_spelling(own, &|_, _| false),
        };
        let cover = |folder: &str| {
            let target = Path::new("/w").join(folder).join("b");
            let mounts = [target.parent().unwrap(), &target].map(|target| Mount {
                source: "/s".into(),
                target: target.into(),
                read_only: true,
            });
            let cover = Cover { folder: "/h".into(), inner: PathBuf::new(), target };
            let mut spellings = Spellings::default();
            spellings.add(&cover, &[name(folder), name("b")], &mounts, true);
            let mounted = spellings.mounts.iter().map(|mount| mount.target.display().to_string());
            let tried = spellings.checks.iter().map(|check| check.spelling.display().to_string());
            [mounted.collect::<Vec<_>>().join(" "), tried.collect::<Vec<_>>().join(" ")]
        };
        assert_eq!(cover("a"), ["/w/A /w/A/B /w/A/b /w/a/B", "/w/A/b /w/a/B"]);
        assert_eq!(cover("longfolder"), ["/w/longfolder/B", "/w/LONGFOLDER/b /w/longfolder/B"]);
    }
}
