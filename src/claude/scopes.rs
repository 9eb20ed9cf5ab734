//! Which of Claude's own commands change the user's scope, which in clause is the profile.

use std::path::Path;

use super::is_among;
use super::project_folder::{MARKETPLACES, OFFICIAL_MARKETPLACE, document};
use crate::claude_names::STATE_FILE;
use crate::files::Untrusted;

const CHANGE_SERVERS: &str = "add add-json add-from-claude-desktop remove";
const CHANGE_PLUGINS: &str = "disable enable i install remove uninstall update";
const CHANGE_MARKETPLACES: &str = "add remove rm update";

/// `words` start with the command's name. `profile` is the profile's Claude folder.
pub fn changes_profile(words: &[String], profile: &Path) -> bool {
    // What follows `--` is a server's own command line.
    let words = Vec::from_iter(words.iter().map(String::as_str).take_while(|word| *word != "--"));
    let (mut scope, mut plain, mut rest) = (None, Vec::new(), words.into_iter());
    while let Some(word) = rest.next() {
        match word {
            "--scope" | "-s" => scope = rest.next(),
            "--help" | "-h" => return false,
            _ if word.starts_with("--scope=") => scope = word.strip_prefix("--scope="),
            _ if word.starts_with("-s") => scope = word.strip_prefix("-s"),
            _ if word.starts_with('-') => {}
            _ => plain.push(word),
        }
    }
    // A marketplace in a folder of the project's is not there in any other.
    let names_folder = |sources: &[&str]| sources.iter().any(|it| it.starts_with(['.', '/']));
    let is_users = scope.is_none_or(|scope| scope == "user");
    match plain.as_slice() {
        // Without a scope, Claude removes a server from wherever it finds it.
        ["mcp", "remove", name] if scope.is_none() => {
            has(profile, STATE_FILE, &["mcpServers", name])
        }
        ["mcp", action, ..] => is_among(CHANGE_SERVERS, action) && scope == Some("user"),
        ["plugin" | "plugins", "marketplace", action, sources @ ..] => {
            is_among(CHANGE_MARKETPLACES, action) && is_users && !names_folder(sources)
        }
        ["plugin" | "plugins", action, plugins @ ..] => {
            // A plugin stays with its marketplace, which may be one project's.
            let is_profiles = |plugin: &&str| match plugin.rsplit_once('@') {
                None | Some((_, OFFICIAL_MARKETPLACE)) => true,
                Some((_, marketplace)) => has(profile, MARKETPLACES, &[marketplace]),
            };
            is_among(CHANGE_PLUGINS, action) && is_users && plugins.iter().all(is_profiles)
        }
        _ => false,
    }
}

fn has(profile: &Path, file: &str, keys: &[&str]) -> bool {
    let whole = Untrusted::open(profile).ok().and_then(|folder| document(&folder, file));
    whole.is_some_and(|whole| keys.iter().try_fold(&whole, |value, key| value.get(key)).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_change_to_the_users_scope_is_the_profiles() {
        let profile = tempfile::tempdir().unwrap();
        fs_err::create_dir(profile.path().join("plugins")).unwrap();
        fs_err::write(profile.path().join(MARKETPLACES), r#"{"b":{}}"#).unwrap();
        fs_err::write(profile.path().join(STATE_FILE), r#"{"mcpServers":{"a":{}}}"#).unwrap();
        let profiles = "mcp remove a|plugin i a@claude-plugins-official|mcp add --scope user a -- b|mcp add -suser a b|mcp remove a --scope=user|plugin install a@b|\
            plugins marketplace add me/kit|plugin uninstall -s user a";
        let projects = "mcp remove c|plugin install a@kit|mcp add a -- b --scope user|mcp add -s project a b|mcp list|plugin list|agents|\
            plugin install --scope local a|plugin marketplace add ./kit|plugin install --help|plugin validate .";
        for (lines, expected) in [(profiles, true), (projects, false)] {
            for line in lines.split('|') {
                let words = Vec::from_iter(line.split(' ').map(String::from));
                assert_eq!(changes_profile(&words, profile.path()), expected, "{line}");
            }
        }
    }
}
