//! The part of the host's git configuration that may enter a container.
//!
//! The lists are closed: a key that git adds later may name a program or hold a credential.

use super::HostGit;
use super::values::{self, is_listed};
use crate::git_config::Setting;
use crate::home::git_files::IDENTITY;

/// Every key in these only shapes git's output.
const SECTIONS: [&str; 4] = ["advice", "color", "column", "pretty"];

const PREFERENCES: &str = "\
    am.keepcr am.threeway apply.ignorewhitespace apply.whitespace \
    blame.coloring blame.date blame.showemail \
    branch.autosetupmerge branch.autosetuprebase branch.sort \
    checkout.defaultremote checkout.guess clone.defaultremotename \
    commit.cleanup commit.status commit.verbose \
    core.abbrev core.autocrlf core.commentchar core.eol core.quotepath core.safecrlf \
    core.whitespace \
    diff.algorithm diff.colormoved diff.colormovedws diff.context diff.indentheuristic \
    diff.interhunkcontext diff.mnemonicprefix diff.noprefix diff.relative diff.renamelimit \
    diff.renames diff.submodule diff.wserrorhighlight \
    fetch.all fetch.fsckobjects fetch.parallel fetch.prune fetch.prunetags \
    fetch.recursesubmodules format.pretty format.signoff \
    grep.column grep.extendedregexp grep.fullname grep.linenumber grep.patterntype \
    help.autocorrect i18n.commitencoding i18n.logoutputencoding init.defaultbranch \
    log.abbrevcommit log.date log.decorate log.follow log.mailmap \
    merge.autostash merge.conflictstyle merge.ff merge.log merge.renamelimit merge.renames \
    merge.renormalize merge.stat pull.autostash pull.ff pull.rebase \
    push.autosetupremote push.default push.followtags push.recursesubmodules \
    push.useforceifincludes \
    rebase.abbreviatecommands rebase.autosquash rebase.autostash rebase.forkpoint \
    rebase.instructionformat rebase.missingcommitscheck rebase.rebasemerges rebase.stat \
    rebase.updaterefs remote.pushdefault rerere.autoupdate rerere.enabled \
    stash.showincludeuntracked stash.showpatch stash.showstat \
    status.branch status.relativepaths status.short status.showstash status.showuntrackedfiles \
    status.submodulesummary submodule.fetchjobs submodule.recurse \
    tag.sort transfer.fsckobjects user.useconfigonly versionsort.suffix worktree.guessremote";

/// Whether the key only says who commits, or how git behaves or prints.
pub fn is_preference(key: &str) -> bool {
    is_listed(IDENTITY, key)
        || is_listed(PREFERENCES, key)
        || key.split('.').next().is_some_and(|section| SECTIONS.contains(&section))
}

impl HostGit {
    /// Who makes a commit.
    pub fn identity(&self) -> Vec<Setting> {
        self.winning(|key| is_listed(IDENTITY, key))
    }

    /// With the values that git 2.`version` takes.
    pub fn preferences(&self, version: u8) -> Vec<Setting> {
        let adapted = |setting: &Setting| {
            Some(Setting::new(&setting.key, values::for_version(setting, version)?))
        };
        self.harmless_preferences().iter().filter_map(adapted).collect()
    }

    /// The keys of those whose values no git that clause knows of takes.
    pub(super) fn unknown_preferences(&self) -> Vec<String> {
        let mut found = self.harmless_preferences();
        found.retain(|setting| values::for_version(setting, u8::MAX).is_none());
        found.into_iter().map(|setting| setting.key).collect()
    }

    fn harmless_preferences(&self) -> Vec<Setting> {
        let in_section = |key: &str| {
            let section = key.split('.').next().unwrap_or_default();
            section == "alias" || SECTIONS.contains(&section)
        };
        let mut found = self.winning(|key| is_listed(PREFERENCES, key) || in_section(key));
        found.retain(|Setting { key, value }| {
            !has_password(value) && (!key.starts_with("alias.") || is_plain_alias(value))
        });
        found
    }

    /// The last value of each chosen key, so that one which is left out uncovers no earlier one.
    fn winning(&self, is_chosen: impl Fn(&str) -> bool) -> Vec<Setting> {
        let mut seen = std::collections::HashSet::new();
        let chosen = self.settings.iter().rev().filter(|setting| is_chosen(&setting.key));
        let last = chosen.filter(|it| it.key == "versionsort.suffix" || seen.insert(&it.key));
        last.cloned().collect::<Vec<_>>().into_iter().rev().collect()
    }
}

/// A token can stand in the place of a URL's user name too.
fn has_password(value: &str) -> bool {
    value.split_once("://").is_some_and(|(_, rest)| rest.contains('@'))
}

/// One that runs no shell, and sets no key with `-c` or `git config`.
fn is_plain_alias(value: &str) -> bool {
    let mut words = value.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
    let command = words.find(|word| !["-p", "--paginate", "-P", "--no-pager"].contains(word));
    match command {
        Some("config") => words.filter(|word| !word.starts_with('-')).count() < 2,
        Some("clone") => !words.any(|word| word.starts_with("-c") || word.starts_with("--config")),
        other => other.is_some_and(|word| !word.starts_with(['!', '-'])),
    }
}
