//! Claude's launch arguments: shell quoting applies and nothing is expanded.

use std::path::Path;

use super::Profile;
use super::profile::DEFAULT_ARGS;
use crate::error::{Error, Result};
use crate::files::{self, Untrusted};
use crate::text;

const WORKSPACE_FILE: &str = ".clause-args";
/// Linux refuses a single argument of twice this size.
const MAX_BYTES: u64 = 64 * 1024;

#[derive(Clone, Debug, PartialEq)]
pub struct Args {
    pub words: Vec<String>,
    /// The same on one line, as it was written where that is possible.
    pub line: String,
    pub source: String,
    pub from_workspace: bool,
}

impl Args {
    pub fn parse(text: &str, source: &str) -> Result<Self> {
        let refuse = |cause: &str, hint: &str| Error::new(format!("{source}: {cause}")).hint(hint);
        if text.contains(['\0', char::REPLACEMENT_CHARACTER]) {
            return Err(refuse("not UTF-8 text", "save it as UTF-8"));
        }
        let words = shell_words::split(text).map_err(|_| {
            refuse("a quote is not closed", "close it, or put a backslash before a literal quote")
        })?;
        let as_written = (text.lines().map(str::trim))
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .collect::<Vec<_>>()
            .join(" ");
        let faithful = !as_written.contains('#')
            && shell_words::split(&as_written).is_ok_and(|again| again == words);
        let line = if faithful { as_written } else { shell_words::join(&words) };
        Ok(Self { words, line, source: source.into(), from_workspace: false })
    }

    /// The flag, else the workspace's file even if it is empty, else the profile's.
    pub fn resolve(flag: Option<&str>, workspace: &Path, profile: &Profile) -> Result<Self> {
        if let Some(text) = flag {
            return Self::parse(text, "--args");
        }
        if let Some(bytes) = Untrusted::open(workspace)?.read(WORKSPACE_FILE, MAX_BYTES)? {
            let source = workspace.join(WORKSPACE_FILE);
            let args = Self::parse(&text::decode(&bytes), &source.to_string_lossy())?;
            return Ok(Self { from_workspace: true, ..args });
        }
        let path = profile.args_file();
        let text = files::read_text(&path)?;
        Self::parse(text.as_deref().unwrap_or(DEFAULT_ARGS), &path.to_string_lossy())
    }
}

pub fn save_in_workspace(workspace: &Path, text: &str) -> Result<()> {
    Args::parse(text, "--args-set")?;
    Untrusted::open(workspace)?.write(WORKSPACE_FILE, format!("{text}\n").as_bytes(), 0o666)
}

pub fn save_in_profile(profile: &Profile, text: &str) -> Result<()> {
    Args::parse(text, "--args-set-profile")?;
    files::write(&profile.args_file(), format!("{text}\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_apply_and_nothing_expands() {
        let args = Args::parse(r#"--name "a b" '$HOME' ~ * --x=1"#, "test").unwrap();
        assert_eq!(args.words, ["--name", "a b", "$HOME", "~", "*", "--x=1"]);
    }

    #[test]
    fn a_file_as_people_save_it_reads_as_the_clean_one() {
        let clean = Args::parse("--effort max -p", "test").unwrap();
        for saved in [
            &b"\xef\xbb\xbf--effort max -p\r\n"[..],
            b"# it's mine\r\n\r\n  --effort max\r\n-p",
            b"--effort max # why not\n-p\n",
            b"--effort \\\r\n max -p\r\n",
        ] {
            assert_eq!(Args::parse(&text::decode(saved), "test").unwrap(), clean);
        }
    }
}
