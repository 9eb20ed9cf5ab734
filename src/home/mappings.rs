//! `clause.conf`: which profile each workspace uses, as `PATH=PROFILE` lines.
//!
//! It is handled as bytes, so that lines which clause cannot read survive a rewrite.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Home, ProfileName};
use crate::error::{Error, Result};
use crate::{files, text};

#[derive(Debug, Default)]
pub struct Mappings(Vec<u8>);

#[derive(Clone, Debug, PartialEq)]
pub struct Mapping {
    pub workspace: PathBuf,
    pub profile: ProfileName,
}

impl Mappings {
    pub fn parse(bytes: Vec<u8>) -> Self {
        let edited = encoding_rs::Encoding::for_bom(&bytes).is_some() || bytes.ends_with(b"\r");
        Self(if edited { text::decode(&bytes).into_bytes() } else { bytes })
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The workspace's own mapping, else that of its closest parent.
    pub fn nearest(&self, workspace: &Path) -> Result<Option<Mapping>> {
        let Some((path, name)) = self.nearest_as_written(workspace) else { return Ok(None) };
        let profile = ProfileName::parse(&name).map_err(|cause| {
            let folder = path.to_string_lossy();
            let word = shell_words::quote(&folder);
            Error::new(format!("clause.conf, at {folder}: {cause}")).hint(format!(
                "`clause -u -w {word}` removes that mapping, and `clause NAME -m -w {word}` replaces it"
            ))
        })?;
        Ok(Some(Mapping { workspace: path.to_owned(), profile }))
    }

    /// The same line, whose profile's name may not be valid.
    pub fn nearest_as_written(&self, workspace: &Path) -> Option<(&Path, String)> {
        let wanted = workspace.as_os_str().as_bytes();
        (self.lines().filter_map(split))
            .filter(|(path, _)| wanted.starts_with(path) && workspace.starts_with(as_path(path)))
            .min_by_key(|(path, _)| std::cmp::Reverse(path.len()))
            .map(|(path, name)| (as_path(path), String::from_utf8_lossy(name).to_lowercase()))
    }

    pub fn folders_of(&self, profile: &ProfileName) -> BTreeSet<PathBuf> {
        let lines = self.lines().filter_map(split);
        let own = lines.filter(|(_, name)| name.eq_ignore_ascii_case(profile.as_str().as_bytes()));
        own.map(|(path, _)| as_path(path).to_owned()).collect()
    }

    pub fn set(&mut self, workspace: &Path, profile: &ProfileName) -> Result<()> {
        let path = workspace.as_os_str().as_bytes();
        if path.contains(&b'\n') {
            return Err(Error::new("a folder with a line break in its path cannot be mapped")
                .hint(format!("launch with `clause {profile} -n` instead")));
        }
        self.remove(workspace);
        self.0.extend([path, b"=", profile.as_str().as_bytes(), b"\n"].concat());
        Ok(())
    }

    pub fn remove(&mut self, workspace: &Path) {
        self.drop_lines(|path, _| as_path(path) == workspace);
    }

    pub fn remove_profile(&mut self, profile: &ProfileName) {
        self.drop_lines(|_, name| name.eq_ignore_ascii_case(profile.as_str().as_bytes()));
    }

    fn drop_lines(&mut self, unwanted: impl Fn(&[u8], &[u8]) -> bool) {
        let kept = (self.lines())
            .filter(|line| !split(line).is_some_and(|(path, name)| unwanted(path, name)));
        self.0 = kept.flat_map(|line| [line, b"\n"]).flatten().copied().collect();
    }

    fn lines(&self) -> impl Iterator<Item = &[u8]> {
        let unfinished = self.0.last().is_some_and(|last| *last != b'\n');
        let ends = memchr::memchr_iter(b'\n', &self.0).chain(unfinished.then_some(self.0.len()));
        let mut start = 0;
        ends.map(move |end| &self.0[std::mem::replace(&mut start, end + 1)..end])
    }
}

/// A path may hold `=`, so the last one splits the line.
fn split(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let at = line.iter().rposition(|byte| *byte == b'=')?;
    let (path, name) = (line[..at].trim_ascii_start(), line[at + 1..].trim_ascii());
    (path.starts_with(b"/") && !name.is_empty()).then_some((path, name))
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

impl Home {
    fn mappings_file(&self) -> PathBuf {
        self.root.join("clause.conf")
    }

    pub fn mappings(&self) -> Result<Mappings> {
        Ok(Mappings::parse(files::read(&self.mappings_file())?.unwrap_or_default()))
    }

    pub fn change_mappings(&self, change: impl FnOnce(&mut Mappings) -> Result<()>) -> Result<()> {
        let _lock = self.lock()?;
        let mut mappings = self.mappings()?;
        change(&mut mappings)?;
        files::write(&self.mappings_file(), mappings.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn profile_at(text: &[u8], workspace: &str) -> Option<String> {
        let mapping = Mappings::parse(text.to_vec()).nearest(Path::new(workspace)).unwrap();
        mapping.map(|mapping| mapping.profile.to_string())
    }

    #[test]
    fn the_closest_parent_wins_and_then_the_first_line() {
        let text = b"/a=one\n/a/b=two\n/a/b=three\n/x=y=four";
        assert_eq!(profile_at(text, "/a/b/c").unwrap(), "two");
        assert_eq!(profile_at(text, "/a/bc").unwrap(), "one");
        assert_eq!(profile_at(text, "/x=y").unwrap(), "four");
        assert_eq!(profile_at(text, "/ab"), None);
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        assert_eq!(profile_at(b"\xef\xbb\xbf/a=one\r\n\r\n", "/a").unwrap(), "one");
        assert_eq!(profile_at(b"\r\n/a=one \r\n", "/a").unwrap(), "one");
    }

    #[test]
    fn other_lines_survive_a_change() {
        let mut mappings = Mappings::parse(b"# note\n/a=one\n/caf\xe9=two".to_vec());
        mappings.set(Path::new("/a"), &ProfileName::default()).unwrap();
        assert_eq!(mappings.0, b"# note\n/caf\xe9=two\n/a=default\n");
    }
}
