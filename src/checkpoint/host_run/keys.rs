//! Files in which only some keys make the host run something.

use std::collections::{BTreeSet, HashSet};

use crate::checkpoint::git::config::{self, Setting};
use crate::git_copy::is_shield;
use crate::{json, text};

/// Sections in which every key names a program, another file, or another place to connect to.
const GIT_SECTIONS: [&str; 10] = [
    "alias",
    "credential",
    "filter",
    "hook",
    "include",
    "includeif",
    "pager",
    "protocol",
    "url",
    "safe",
];

/// Endings of the last part of a key, so that `core.sshCommand` and its future kin all count.
const GIT_ENDINGS: [&str; 27] = [
    "askpass",
    "browser",
    "clean",
    "cmd",
    "command",
    "difffilter",
    "driver",
    "editor",
    "external",
    "fsmonitor",
    "helper",
    "hook",
    "httpd",
    "pager",
    "path",
    "program",
    "proxy",
    "pushurl",
    "receivepack",
    "smtpserver",
    "smudge",
    "textconv",
    "tool",
    "tunnel",
    "uploadpack",
    "vcs",
    "viewer",
];

const GIT_KEYS: [&str; 6] = [
    "core.worktree",
    "extensions.worktreeconfig",
    "http.sslverify",
    "http.sslcainfo",
    "init.templatedir",
    "core.attributesfile",
];

/// The scripts that npm and its kin run without being asked for them by name.
const NPM_EVENTS: [&str; 8] = [
    "install",
    "uninstall",
    "prepare",
    "publish",
    "prepublishOnly",
    "pack",
    "version",
    "dependencies",
];

/// The keys of a git config that were set or altered and that run or redirect something.
///
/// `None` if the new version cannot be understood.
pub fn git_config(before: &[u8], after: &[u8]) -> Option<BTreeSet<String>> {
    let before = config::parse(&text::decode(before)).unwrap_or_default();
    let after = config::parse(&text::decode(after))?;
    let known: HashSet<&Setting> = before.iter().collect();
    let known_keys: HashSet<&str> = before.iter().map(|setting| setting.key.as_str()).collect();
    let matters = |Setting { key, value }: &Setting| {
        let section = key.split('.').next().unwrap_or_default();
        let name = key.rsplit('.').next().unwrap_or_default();
        GIT_SECTIONS.contains(&section)
            || GIT_ENDINGS.iter().any(|ending| name.ends_with(ending))
            || GIT_KEYS.contains(&key.as_str())
            || (name == "update" && value.starts_with('!'))
            // These take an address as well as a remote's name.
            || (["remote", "pushremote", "pushdefault"].contains(&name) && value.contains([':', '/']))
            // A new remote is ordinary work; a new address for an old one, or a helper, is not.
            || (name == "url" && (known_keys.contains(key.as_str()) || value.contains("::")))
    };
    // clause's own include is there while another session runs.
    let is_new = |setting: &Setting| !known.contains(setting) && !is_shield(setting);
    let set = after.iter().filter(|setting| is_new(setting) && matters(setting));
    Some(set.map(|setting| setting.key.clone()).collect())
}

/// The lifecycle scripts of a `package.json` or `composer.json` that were set or altered.
pub fn package_scripts(before: &[u8], after: &[u8]) -> Option<BTreeSet<String>> {
    let parse = |bytes| json::parse_parts(bytes, &[&["scripts"]]).ok();
    let (before, after) = (parse(before).unwrap_or_default(), parse(after)?);
    let runs_by_itself = |name: &str| {
        let events = [Some(name), name.strip_prefix("pre"), name.strip_prefix("post")];
        events.iter().flatten().any(|event| NPM_EVENTS.contains(event) || event.starts_with('-'))
    };
    let scripts = after["scripts"].as_object().into_iter().flatten();
    let set = scripts.filter(|(name, script)| {
        runs_by_itself(name) && before["scripts"][name.as_str()] != **script
    });
    Some(set.map(|(name, _)| format!("scripts.{name}")).collect())
}
