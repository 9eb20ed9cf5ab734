//! What a session is called: after its branch or its folder, and unlike any other that runs.

use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::files::{self, Claim};
use crate::home::Home;

const MAX_CHARS: usize = 48;
const MAX_NUMBER: u32 = 10_000;

/// No other session gets the name until this is dropped.
pub struct SessionName {
    pub text: String,
    _claim: Claim,
}

impl SessionName {
    /// A name that is taken gets a number.
    pub fn claim(home: &Home, wanted: &str) -> Result<Self> {
        let folder = home.run_dir().join("names");
        files::create_private_dir(&folder)?;
        for text in candidates(&plain(wanted)) {
            let file: PathBuf = folder.join(&blake3::hash(text.as_bytes()).to_hex()[..32]);
            if let Some(_claim) = Claim::try_take(file)? {
                return Ok(Self { text, _claim });
            }
        }
        Err(Error::new(format!("{MAX_NUMBER} sessions of that name run")).hint("stop some"))
    }
}

/// The name itself, and then the name with one number after another.
pub fn candidates(name: &str) -> impl Iterator<Item = String> {
    let numbered = (2..=MAX_NUMBER).map(move |number| format!("{name}-{number}"));
    std::iter::once(name.into()).chain(numbered)
}

/// One word that a shell takes as it is, and that no command takes for an option.
pub fn plain(wanted: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || "._/".contains(character);
    let words = wanted.split(|character| !is_plain(character)).filter(|word| !word.is_empty());
    let name = String::from_iter(Vec::from_iter(words).join("-").chars().take(MAX_CHARS));
    if name.is_empty() { "session".into() } else { name }
}

/// Whether `typed` is the start of a name. `app` is not that of `app-2`, which is another session.
pub fn starts(name: &str, typed: &str) -> bool {
    let is_number = |rest: &str| rest.strip_prefix('-').is_some_and(|it| it.parse::<u32>().is_ok());
    name.strip_prefix(typed).is_some_and(|rest| !is_number(rest))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::Host;

    #[test]
    fn a_name_is_plain_and_is_free_again_once_its_session_has_ended() {
        let scratch = tempfile::tempdir().unwrap();
        let home = Home::locate(&Host { home: scratch.path().into(), ..Host::default() });
        let claim = |wanted| SessionName::claim(&home, wanted).unwrap();
        let (first, second) = (claim("-my $(app)\n"), claim("my-app"));
        assert_eq!([&first.text, &second.text], ["my-app", "my-app-2"]);
        drop(first);
        assert_eq!([claim("my app").text, claim("fix/é").text], ["my-app", "fix/é"]);
        drop(second);
        assert_eq!(home.run_dir().join("names").read_dir().unwrap().count(), 0);
        assert!(starts("app-2", "ap") && starts("app-two", "app") && !starts("app-2", "app"));
    }
}
