//! Which of a repository's settings the host's git may take from a session. The lists are closed,
//! since many keys run a program. Nothing here reads or writes.

use super::refs::is_shared_ref;
use crate::git_config::Setting;
use crate::workspace::{is_listed, is_preference};

/// What `git init`, `git clone` and a few other commands write.
const OF_A_NEW_REPOSITORY: &str = "core.repositoryformatversion core.filemode core.bare \
    core.logallrefupdates core.ignorecase core.precomposeunicode core.symlinks core.sparsecheckout \
    core.sparsecheckoutcone core.longpaths index.sparse extensions.objectformat extensions.refstorage \
    extensions.worktreeconfig extensions.relativeworktrees gc.auto lfs.repositoryformatversion \
    submodule.active commit.gpgsign tag.gpgsign";

/// A key's section, its subsection and its name.
pub fn parts(key: &str) -> Option<(&str, &str, &str)> {
    let (section, rest) = key.split_once('.')?;
    let (subsection, name) = rest.rsplit_once('.')?;
    Some((section, subsection, name))
}

/// Whether it only says what a branch follows. `is_remote` is asked of a remote's name, since git
/// takes any other for a path, and runs the hooks of the repository there.
pub fn is_tracking(Setting { key, value }: &Setting, is_remote: impl Fn(&str) -> bool) -> bool {
    match parts(key) {
        Some(("branch", _, "remote" | "pushremote")) => value == "." || is_remote(value),
        Some(("branch", _, "merge")) => is_shared_ref(value),
        Some(("branch", _, name)) => {
            is_listed("rebase description gh-merge-base vscode-merge-base", name)
        }
        _ => false,
    }
}

/// Whether it is a part of a remote on another machine, whose branches go to a folder of their own.
pub fn is_plain_remote(Setting { key, value }: &Setting) -> bool {
    let Some(("remote", remote, name)) = parts(key) else { return false };
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    let is_name = remote.bytes().all(is_word) && remote.starts_with(char::is_alphanumeric);
    is_name
        && match name {
            "url" => is_plain_url(value),
            "fetch" => value.trim_start_matches('+').split_once(':').is_some_and(|(from, to)| {
                from.starts_with("refs/")
                    && to.starts_with(&format!("refs/remotes/{remote}/"))
                    && [from, to].iter().all(|side| is_shared_ref(&side.replace('*', "x")))
            }),
            "tagopt" => is_listed("--tags --no-tags", value),
            _ => name == "gh-resolved",
        }
}

/// Whether it lets `git submodule update` work for a submodule on another machine.
pub fn is_plain_submodule(Setting { key, value }: &Setting) -> bool {
    match parts(key) {
        Some(("submodule", _, "url")) => is_plain_url(value),
        Some(("submodule", _, "active")) => true,
        _ => false,
    }
}

/// Whether a repository that a session has made can keep it. `is_near` is asked of a path, and
/// `is_remote` as in [`is_tracking`].
pub fn runs_nothing(
    setting: &Setting,
    is_near: impl Fn(&str) -> bool,
    is_remote: impl Fn(&str) -> bool,
) -> bool {
    let Setting { key, value } = setting;
    match parts(key) {
        Some(("remote" | "submodule", _, "url")) => is_plain_url(value) || is_near(value),
        Some(("remote", _, name)) => {
            is_listed("fetch tagopt mirror promisor partialclonefilter gh-resolved", name)
        }
        Some(("submodule", _, "active") | ("lfs", _, "access" | "locksverify")) => true,
        _ if key == "remote.pushdefault" => is_remote(value),
        _ => {
            is_listed(OF_A_NEW_REPOSITORY, key)
                || is_preference(key)
                || is_tracking(setting, is_remote)
        }
    }
}

/// One that names no helper program, no option of ssh's and no folder of this machine.
fn is_plain_url(url: &str) -> bool {
    let authority = match url.split_once("://") {
        Some(("https" | "http" | "ssh" | "git", rest)) => rest.split('/').next().unwrap_or(rest),
        Some(_) => return false,
        None => url.split_once(':').map_or("", |(authority, _)| authority),
    };
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:@".contains(&byte);
    authority.bytes().all(is_word)
        && authority.split('@').all(|part| part.starts_with(char::is_alphanumeric))
        && !url.contains("::")
        && !url.contains(":-")
        && url.bytes().all(|byte| byte.is_ascii_graphic())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_address_on_another_machine_is_plain() {
        for url in
            ["https://example.com/a/b.git", "ssh://git@example.com:22/a", "git@example.com:a/b"]
        {
            assert!(is_plain_url(url), "{url}");
        }
        let others = "ext::sh ../a /a/b a/b:c file:///a evil://a ssh://-oProxyCommand=x/a a@-o:x a:-x \
            ssh://%2do/a ssh://a`id`/b evil";
        for url in others.split(' ') {
            assert!(!is_plain_url(url), "{url}");
        }
    }
}
