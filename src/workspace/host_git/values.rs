//! The values of preferences that an older git takes. It stops at one that it does not know.
//!
//! A version is the second number of git's, as in 2.39. All that is listed without one is in 2.30.

use crate::git_config::Setting;

/// Git takes any text here, or has taken no new kind since 2.30.
const TEXTS: &str = "blame.date checkout.defaultremote clone.defaultremotename core.whitespace \
    format.pretty i18n.commitencoding i18n.logoutputencoding init.defaultbranch log.date \
    rebase.instructionformat remote.pushdefault versionsort.suffix";

/// What a key takes beside booleans and numbers.
const WORDS: &[(&str, &str)] = &[
    ("apply.ignorewhitespace", "change never none"),
    ("apply.whitespace", "error error-all fix nowarn strip warn"),
    ("blame.coloring", "highlightRecent none repeatedLines"),
    ("branch.autosetupmerge", "always"),
    ("branch.autosetuprebase", "always local never remote"),
    ("commit.cleanup", "default scissors strip verbatim whitespace"),
    ("core.abbrev", "auto"),
    ("core.autocrlf", "input"),
    ("core.eol", "crlf lf native"),
    ("core.safecrlf", "warn"),
    ("diff.algorithm", "default histogram minimal myers patience"),
    ("diff.colormoved", "blocks default dimmed-zebra dimmed_zebra plain zebra"),
    (
        "diff.colormovedws",
        "allow-indentation-change ignore-all-space ignore-space-at-eol ignore-space-change",
    ),
    ("diff.renames", "copies copy"),
    ("diff.submodule", "diff log short"),
    ("diff.wserrorhighlight", "all context default new none old"),
    ("fetch.recursesubmodules", "on-demand"),
    ("grep.patterntype", "basic default extended fixed perl"),
    ("help.autocorrect", "immediate never"),
    ("log.decorate", "auto full short"),
    ("merge.conflictstyle", "diff3 merge"),
    ("merge.ff", "only"),
    ("merge.renames", "copies copy"),
    ("pull.ff", "only"),
    ("pull.rebase", "i interactive m merges"),
    ("push.default", "current matching nothing simple tracking upstream"),
    ("push.recursesubmodules", "check on-demand only"),
    ("rebase.missingcommitscheck", "error ignore warn"),
    ("rebase.rebasemerges", "no-rebase-cousins rebase-cousins"),
    ("status.showuntrackedfiles", "all normal"),
];

/// A key, a value, the version that brought it, and the nearest value before that.
const NEWER: &[(&str, &str, u8, &str)] = &[
    ("branch.autosetupmerge", "inherit", 35, "true"),
    ("branch.autosetupmerge", "simple", 37, "true"),
    ("core.abbrev", "false", 31, "40"),
    ("help.autocorrect", "false", 49, "0"),
    ("help.autocorrect", "prompt", 34, "0"),
    ("help.autocorrect", "show", 49, "0"),
    ("help.autocorrect", "true", 49, "immediate"),
    ("merge.conflictstyle", "zdiff3", 35, "diff3"),
    ("merge.stat", "compact", 51, "true"),
    ("merge.stat", "diffstat", 51, "true"),
    ("status.showuntrackedfiles", "false", 45, "no"),
    ("status.showuntrackedfiles", "true", 45, "normal"),
];

const SORT_FIELDS: &str = "HEAD author authordate authoremail authorname committer committerdate \
    committeremail committername contents creator creatordate objectname objectsize objecttype \
    push refname subject tagger taggerdate taggeremail taggername upstream";

/// The value for a git of this version. `None` if none will do.
pub fn for_version(Setting { key, value }: &Setting, version: u8) -> Option<&str> {
    let spelt = match boolean(value) {
        Some(true) => "true",
        Some(false) => "false",
        None => value,
    };
    if let Some((.., since, older)) = NEWER.iter().find(|row| row.0 == key && row.1 == spelt) {
        return Some(if version < *since { older } else { value });
    }
    let is_taken = match (key.split('.').next()?, key.as_str()) {
        ("alias" | "column" | "pretty", _) => true,
        ("color", _) => value.split([' ', ',']).all(|word| colour_since(word) <= version),
        (_, "branch.sort" | "tag.sort") => is_listed(SORT_FIELDS, sort_field(value)),
        // Several bytes came with 2.45.
        (_, "core.commentchar") => value.len() == 1 || value == "auto" || version >= 45,
        _ if is_listed(TEXTS, key) => true,
        _ => value.split(',').all(|word| takes_word(key, word.trim())),
    };
    is_taken.then_some(value)
}

fn takes_word(key: &str, word: &str) -> bool {
    let is_number = word.trim_end_matches(['k', 'm', 'g']).parse::<i64>().is_ok();
    let mut words = WORDS.iter().filter(|row| row.0 == key).flat_map(|row| row.1.split(' '));
    is_number || boolean(word).is_some() || words.any(|known| known.eq_ignore_ascii_case(word))
}

fn colour_since(word: &str) -> u8 {
    match word.to_lowercase().as_str() {
        "default" | "reset" => 35,
        short if short.starts_with('#') && short.len() == 4 => 46,
        _ => 0,
    }
}

fn sort_field(value: &str) -> &str {
    let value = value.trim_start_matches('-');
    let field = value.strip_prefix("version:").or(value.strip_prefix("v:")).unwrap_or(value);
    field.trim_start_matches('*').split(':').next().unwrap_or_default()
}

/// Numbers are left to the caller, since some keys count with them.
pub fn boolean(value: &str) -> Option<bool> {
    match value.to_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" | "" => Some(false),
        _ => None,
    }
}

pub fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
