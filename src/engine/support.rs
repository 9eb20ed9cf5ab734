//! Which engines clause works with, and what to tell the user of one that it does not.

use super::{Engine, EngineKind};
use crate::error::{Error, Result};

/// Major and minor.
pub type Version = (u32, u32);

/// Docker 20.10's, which every supported Podman speaks too.
pub const OLDEST_API: Version = (1, 41);
/// The newest that the requests here are known to fit.
const NEWEST_API: Version = (1, 53);

const SNAP_HINT: &str = "Docker from a snap cannot read hidden folders in your home folder, such as \
    ~/.clause. Move that to ~/clause and set CLAUSE_HOME=~/clause, or install Docker or Podman from \
    your system's packages";

fn parse(version: &str) -> Option<Version> {
    let mut numbers = version.split(|c: char| !c.is_ascii_digit()).map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

/// The newest version of the API that both sides know. `offered` is the engine's newest.
pub fn negotiate(offered: Option<&str>) -> Version {
    offered.and_then(parse).map_or(OLDEST_API, |offered| offered.min(NEWEST_API))
}

/// A version that cannot be read, such as a development build's, passes.
fn check(kind: EngineKind, version: &str) -> Result<()> {
    let (major, minor) = match kind {
        // The first whose `keep-id` takes a uid.
        EngineKind::Podman => (4, 3),
        EngineKind::Docker => (20, 10),
    };
    match parse(version) {
        Some(found) if found < (major, minor) => Err(Error::new(format!(
            "clause needs {kind} {major}.{minor} or later, and this is {version}"
        ))
        .hint(format!("update {kind}, or choose the other engine with `clause --runtime-set`"))),
        _ => Ok(()),
    }
}

impl Engine {
    /// An error if it is too old.
    pub async fn version(&self) -> Result<String> {
        let reply = self.get("/version").await?.into_body();
        let version = reply["Version"].as_str().unwrap_or("unknown");
        check(self.facts.kind, version).map(|()| version.into())
    }

    /// Adds the likely cause to a failure. It is looked for only now, so that no launch waits for it.
    pub(super) async fn explain(&self, error: Error) -> Error {
        let reply = self.get("/version").await.unwrap_or_default().into_body();
        match check(self.facts.kind, reply["Version"].as_str().unwrap_or_default()) {
            Err(too_old) => too_old.hint(error.message),
            Ok(()) if self.facts.snap => error.hint(SNAP_HINT),
            Ok(()) => error,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_api_is_the_older_of_the_two() {
        let chosen = [Some("1.41"), Some("1.45"), Some("1.100"), Some("?"), None].map(negotiate);
        assert_eq!(chosen, [(1, 41), (1, 45), NEWEST_API, OLDEST_API, OLDEST_API]);
    }

    #[test]
    fn versions_compare_as_numbers() {
        for version in ["4.3.1", "4.10.0", "5.0.0-dev", "dev", ""] {
            assert!(check(EngineKind::Podman, version).is_ok(), "{version}");
        }
        assert!(check(EngineKind::Podman, "3.4.4").is_err());
        assert!(check(EngineKind::Docker, "20.10.24+dfsg1").is_ok());
        assert!(check(EngineKind::Docker, "19.03.15").is_err());
    }
}
