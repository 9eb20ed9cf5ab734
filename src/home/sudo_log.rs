//! Reads which packages a profile's sessions installed with sudo. A container writes this log,
//! so only words that are plainly package names come out of it.

use std::collections::BTreeSet;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::profile::{SUDO_LOG, SUDO_LOGS};
use super::projects::Storage;
use super::{Home, Profile};
use crate::error::{Error, OrLog, Result};
use crate::files::Untrusted;
use crate::{claude_names, text};

/// Only the end of a longer log is read.
const MAX_BYTES: u64 = 8 << 20;
/// How many commands may start between the start of one and its end.
const MAX_AT_ONCE: usize = 100;
/// No install is longer, and each short word takes many times its size.
const MAX_SCRIPT_BYTES: usize = 128 << 10;
const MAX_SHELL_DEPTH: usize = 3;

/// Options whose next word is not a package.
const TAKES_VALUE: &[&str] = &[
    "-o",
    "-t",
    "-c",
    "-r",
    "-e",
    "-i",
    "-v",
    "-n",
    "-j",
    "-F",
    "-w",
    "--option",
    "--target",
    "--target-release",
    "--requirement",
    "--constraint",
    "--editable",
    "--index-url",
    "--prefix",
    "--extra-index-url",
    "--find-links",
    "--trusted-host",
    "--root",
    "--registry",
    "--version",
    "--vers",
    "--git",
    "--branch",
    "--tag",
    "--rev",
    "--path",
    "--features",
    "--bin",
    "--source",
    "--channel",
    "--install-dir",
    "--cache",
    "--cache-dir",
    "--proxy",
    "--loglevel",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Installer {
    Apt,
    Npm,
    Pip,
    Gem,
    Cargo,
    Snap,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Package {
    pub installer: Installer,
    /// As it was typed, with any version.
    pub spec: String,
}

impl Package {
    /// One that the user named.
    pub fn debian(spec: &str) -> Result<Self> {
        let (name, version) = spec.split_once('=').unwrap_or((spec, "0"));
        let is_in_name =
            |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "+-.:".contains(c);
        let is_in_version = |c: char| c.is_ascii_alphanumeric() || "+-.:~".contains(c);
        // To apt, a final '-' means to remove.
        let valid = is_package(spec)
            && name.chars().all(is_in_name)
            && version.chars().all(is_in_version)
            && !spec.ends_with(['-', '=']);
        valid.then(|| Self { installer: Installer::Apt, spec: spec.into() }).ok_or_else(|| {
            Error::new(format!("{:?} is not a Debian package's name", text::shortened(spec, 80)))
                .hint("write each as a word of its own, in lower case: `clause add sqlite3 libpq-dev`")
        })
    }

    pub fn name(&self) -> &str {
        let version = self.spec[1..].find(['=', '<', '>', '~', '@', '[']);
        version.map_or(&self.spec, |at| &self.spec[..=at])
    }

    pub fn is_pinned(&self) -> bool {
        self.spec != self.name()
    }

    /// In whatever version.
    pub fn is_same(&self, other: &Self) -> bool {
        (self.installer, self.name()) == (other.installer, other.name())
    }
}

/// One session's log, in a folder of its Claude folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SudoLog {
    claude_dir: PathBuf,
    pub name: String,
}

impl SudoLog {
    pub fn new(claude_dir: &Path) -> Self {
        Self {
            claude_dir: claude_dir.into(),
            name: format!("{}.log", uuid::Uuid::new_v4().simple()),
        }
    }

    /// The host makes it so that it is the user's file: sudo would make it root's.
    pub fn create(&self) -> Result<()> {
        Untrusted::open(&self.claude_dir)?
            .create_entry(&Path::new(SUDO_LOGS).join(&self.name), false)
    }

    /// Moves it to the end of the profile's. Gives what was installed, and not removed again.
    pub fn hand_over(&self, profile: &Profile) -> BTreeSet<Package> {
        let Some(folder) = logs_in(&self.claude_dir) else { return BTreeSet::new() };
        let text = read_end(&folder, &self.name).unwrap_or_default();
        let hand_over = || -> Result<()> {
            if !text.is_empty() {
                let lines = text::printable_lines(text.trim_end()) + "\n";
                Untrusted::open(&profile.claude_dir())?
                    .open_to_append(SUDO_LOG)?
                    .write_all(lines.as_bytes())?;
            }
            Ok(folder.dir().remove_file(&self.name)?)
        };
        // Where it is, it counts too.
        hand_over().or_log("hand the sudo log over");
        parse(&text)
    }
}

impl Home {
    /// Where the Claude folders of a profile's sessions are, or would be.
    pub fn claude_stores(&self, profile: &Profile) -> Vec<PathBuf> {
        let own = |project: PathBuf| project.join(Storage::Claude.of(&profile.name));
        let seeds = fs_err::read_dir(profile.seed_stores()).into_iter().flatten().flatten();
        let stores = self.project_dirs().into_iter().map(own).chain(seeds.map(|it| it.path()));
        stores.chain([profile.scratch_store()]).collect()
    }

    /// What the profile's sessions have installed, and not removed again. Some may still run.
    pub fn sudo_packages(&self, profile: &Profile) -> Result<BTreeSet<Package>> {
        if !profile.claude_dir().exists() {
            return Ok(BTreeSet::new());
        }
        let mut packages = parse(&read_end(&Untrusted::open(&profile.claude_dir())?, SUDO_LOG)?);
        for store in self.claude_stores(profile).into_iter().chain([profile.dir.clone()]) {
            let Some(folder) = logs_in(&store.join(claude_names::FOLDER)) else { continue };
            for name in folder.names().unwrap_or_default().iter().take(MAX_AT_ONCE) {
                packages.extend(parse(&read_end(&folder, name).unwrap_or_default()));
            }
        }
        Ok(packages)
    }
}

fn logs_in(claude_dir: &Path) -> Option<Untrusted> {
    Untrusted::open(claude_dir).ok()?.folder(SUDO_LOGS)
}

fn read_end(folder: &Untrusted, name: impl AsRef<Path>) -> Result<String> {
    let mut bytes = Vec::new();
    if let Some(mut file) = folder.file(name)? {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MAX_BYTES)))?;
        file.take(MAX_BYTES).read_to_end(&mut bytes)?;
    }
    Ok(text::decode(&bytes))
}

fn parse(log: &str) -> BTreeSet<Package> {
    let (log, mut commands) = (log.replace("\n    ", " "), Vec::new());
    for record in log.lines() {
        let Some((details, command)) = record.split_once(" ; COMMAND=") else { continue };
        // sudo puts its reason for a refusal before the first field.
        let first_field = details.splitn(3, " : ").nth(2).and_then(|rest| rest.split(" ; ").next());
        // A second record tells how the command ended.
        match [" ; SIGNAL=", " ; EXIT="].into_iter().find_map(|field| command.rsplit_once(field)) {
            Some((_, "0")) if !command.contains(" ; SIGNAL=") => {}
            Some((failed, _)) => {
                let recent = commands.iter().rev().take(MAX_AT_ONCE);
                let back = recent.into_iter().position(|started| *started == failed);
                back.map(|back| commands.remove(commands.len() - 1 - back));
            }
            None if first_field.is_none_or(|field| field.contains('=')) => commands.push(command),
            None => {}
        }
    }
    let mut packages = BTreeSet::new();
    for command in commands {
        apply_script(command, &mut packages, 0);
    }
    packages
}

/// Adds what a line of shell installs, and takes away what it removes.
pub fn apply_script(script: &str, packages: &mut BTreeSet<Package>, depth: usize) {
    if script.len() > MAX_SCRIPT_BYTES {
        return;
    }
    let words = shell_words::split(script).unwrap_or_default();
    for chunk in words.split_inclusive(|word| word.ends_with(';')) {
        let words: Vec<&str> = chunk.iter().map(|word| word.trim_end_matches(';')).collect();
        for command in words.split(|word| matches!(*word, "&&" | "||" | "|")) {
            apply_command(command, packages, depth);
        }
    }
}

fn apply_command(words: &[&str], packages: &mut BTreeSet<Package>, depth: usize) {
    let base_name = |word: &str| word.rsplit('/').next().unwrap_or_default().to_owned();
    let is_prefix = |word: &&str| {
        word.contains('=')
            || word.starts_with('-')
            || matches!(base_name(word).as_str(), "env" | "sudo")
            || base_name(word).starts_with("python")
    };
    let start = words.iter().position(|word| !is_prefix(word)).unwrap_or(words.len());
    let Some((program, args)) = words[start..].split_first() else { return };
    let has = |flags: &[&str]| args.iter().any(|word| flags.contains(word));
    let installer = match (base_name(program).as_str(), args) {
        ("sh" | "bash" | "dash", [_, script @ ..]) if depth < MAX_SHELL_DEPTH => {
            return apply_script(&script.join(" "), packages, depth + 1);
        }
        _ if has(&["--dry-run", "--simulate", "--help"]) => return,
        ("apt" | "apt-get", _) if !has(&["-s"]) => Installer::Apt,
        ("npm", _) if has(&["-g", "--global"]) => Installer::Npm,
        ("pip" | "pip3", _) if !has(&["--user"]) => Installer::Pip,
        ("gem", _) => Installer::Gem,
        ("cargo", _) => Installer::Cargo,
        ("snap", _) => Installer::Snap,
        _ => return,
    };
    let mut operands = (args.iter().enumerate())
        .filter(|(index, _)| *index == 0 || !TAKES_VALUE.contains(&args[index - 1]))
        .map(|(_, word)| *word)
        .take_while(|word| !word.starts_with(['>', '<']) && !word.starts_with("2>"))
        .filter(|word| !word.starts_with('-'));
    let installs = match operands.next() {
        Some("install" | "i" | "add") => true,
        Some("remove" | "purge" | "autoremove" | "uninstall" | "rm") => false,
        _ => return,
    };
    // Outside apt, a colon makes a name stand for another package.
    for spec in operands
        .filter(|word| is_package(word) && (installer == Installer::Apt || !word.contains(':')))
    {
        let package = Package { installer, spec: spec.into() };
        packages.retain(|old| !old.is_same(&package));
        if installs {
            packages.insert(package);
        }
    }
}

/// Not a path, a URL or anything that a shell would act on.
fn is_package(word: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "@._+-=<>~[],:".contains(c);
    let unscoped = word.strip_prefix('@').map_or(word.into(), |rest| rest.replacen('/', "-", 1));
    word.len() <= 200
        && unscoped.starts_with(|c: char| c.is_ascii_alphanumeric())
        && unscoped.chars().all(allowed)
        && ![".deb", ".whl", ".tgz", ".gz", ".gem"].iter().any(|end| word.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn specs(commands: &[&str]) -> Vec<String> {
        let record = |command| {
            format!(
                "May 19 12:34:56 : claude : PWD=/workspace ; USER=root ;\n    COMMAND={command}\n"
            )
        };
        let log: String = commands.iter().map(record).collect();
        parse(&log).into_iter().map(|package| package.spec).collect()
    }

    #[test]
    fn wrappers_are_seen_through_and_option_values_are_not_packages() {
        let found = specs(&[
            "/usr/bin/apt-get -o Foo=1 install -y python3\n    build-essential",
            "/usr/bin/sh -c 'apt-get update && apt-get install -y tree >/dev/null; echo done'",
            "/usr/bin/env A=1 npm i -g @scope/tool@2",
            "/usr/bin/python3 -m pip install -r requirements.txt rich>=13",
            "/usr/bin/npm install local-only",
            "/usr/bin/npm i -g typescript@npm:other",
        ]);
        assert_eq!(found, ["build-essential", "python3", "tree", "@scope/tool@2", "rich>=13"]);
    }

    #[test]
    fn a_command_that_failed_or_was_killed_neither_adds_nor_removes() {
        let ended = |command: &str, how: &str| [command.to_owned(), format!("{command} ; {how}")];
        let records = [
            ended("apt install a", "EXIT=0"),
            ended("apt install a", "EXIT=100"),
            ended("apt install b", "EXIT=100"),
            ended("apt install c", "SIGNAL=INT"),
            ended("apt purge a", "EXIT=100"),
        ];
        assert_eq!(specs(&records.iter().flatten().map(String::as_str).collect::<Vec<_>>()), ["a"]);
    }

    #[test]
    fn a_command_longer_than_any_install_is_passed_over() {
        let install = |words| format!("apt install{}", " a".repeat(words));
        assert_eq!(specs(&[&install(10_000)]), ["a"]);
        assert_eq!(specs(&[&install(MAX_SCRIPT_BYTES), "apt install b"]), ["b"]);
    }

    #[test]
    fn only_a_plain_name_is_a_debian_package() {
        for good in ["g++", "libc6:i386", "jq=1:1.7-6~b1", "python3.13"] {
            assert_eq!(Package::debian(good).unwrap().spec, good);
        }
        for bad in
            ["", "jq-", "jq=", "Jq", "a b", "-y", "$(x)", "lib*", "./a.deb", "a=$x", "é", "a\nb"]
        {
            assert!(Package::debian(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn removed_refused_and_unsafe_words_are_left_out() {
        assert_eq!(specs(&["apt install a b=1 '$(x)' ./c.deb \x1b[2J", "apt purge b"]), ["a"]);
        let refused = "May 1 : claude : command not allowed ; USER=root ; COMMAND=apt install a";
        assert!(parse(refused).is_empty());
    }
}
