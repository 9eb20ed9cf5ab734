//! The repositories that a clone's remotes name. A session can write them.

use crate::home::settings::HostName;
use crate::home::settings::secrets::{Origin, is_repository};
use crate::workspace::Layout;

/// `gh repo fork` makes the second.
const REMOTES: [&str; 2] = ["remote.origin.url", "remote.upstream.url"];

pub fn repositories(clone: &Layout, origin: &Origin) -> Vec<String> {
    let settings: Vec<_> = clone.git.iter().flat_map(|git| git.settings()).collect();
    let url = |key: &&str| settings.iter().find(|setting| setting.key == *key);
    let urls = REMOTES.iter().filter_map(url);
    let mut names: Vec<_> = urls.filter_map(|url| repository(&url.value, &origin.host)).collect();
    names.dedup();
    names
}

fn repository(url: &str, host: &HostName) -> Option<String> {
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => url.split_once(':')?,
    };
    let named = HostName::parse(authority.rsplit('@').next()?.split(':').next()?)?;
    let path = path.trim_matches('/');
    let name = path.strip_suffix(".git").unwrap_or(path);
    (named == *host && is_repository(name) && !name.contains('*')).then(|| name.into())
}

#[test]
fn a_remote_names_one_repository_on_that_host_or_none() {
    let find = |url| repository(url, &HostName::parse("a.test").unwrap());
    for url in [
        "git@a.test:me/app.git",
        "ssh://git@A.test:22/me/app",
        "https://me:made-up@a.test/me/app.git/",
    ] {
        assert_eq!(find(url).as_deref(), Some("me/app"), "{url}");
    }
    for url in [
        "git@b.test:me/app",
        "https://a.test@b.test/me/app",
        "git@a.test:*/*",
        "git@a.test:me/\x1b",
        "../app",
    ] {
        assert_eq!(find(url), None, "{url}");
    }
}
