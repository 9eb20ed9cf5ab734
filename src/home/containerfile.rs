//! Reads and extends a profile's Containerfile.

use std::collections::BTreeSet;

use super::profile::DEFAULT_CONTAINERFILE;
use super::sudo_log::{self, Installer, Package};
use super::{Home, Profile};
use crate::claude_names::NPM_PACKAGE;
use crate::error::Result;
use crate::files;
use crate::host::Host;

/// A new value for this argument makes the engine repeat every step after it.
pub const FRESHNESS_ARG: &str = "CLAUSE_BUILD_TIME";
/// The extra certificates' name in a build's context.
pub const CERTIFICATES: &str = "clause-ca.crt";

/// Split so that joining the instructions gives the text back.
#[derive(Clone, Debug)]
pub struct Containerfile(Vec<Instruction>);

#[derive(Clone, Debug)]
struct Instruction {
    /// With the comments and blank lines above it.
    text: String,
    keyword: String,
    /// On one line.
    arguments: String,
}

impl Instruction {
    fn context_sources(&self) -> Vec<String> {
        let (mut flags, mut rest) = (Vec::new(), self.arguments.as_str());
        while rest.starts_with("--") {
            let (flag, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
            flags.push(flag);
            rest = after.trim_start();
        }
        let bound = |flag: &&str| {
            let options = flag.strip_prefix("--mount=")?.split(',');
            let value = |name: &str| options.clone().find_map(|option| option.strip_prefix(name));
            let is_context =
                value("type=").is_none_or(|kind| kind == "bind") && value("from=").is_none();
            is_context.then(|| value("source=").or(value("src=")).unwrap_or(".").to_owned())
        };
        match self.keyword.as_str() {
            "RUN" => flags.iter().filter_map(bound).collect(),
            "COPY" | "ADD" if !flags.iter().any(|flag| flag.starts_with("--from")) => {
                let plain =
                    || rest.split_whitespace().map(|word| word.trim_matches('"').into()).collect();
                let mut words: Vec<String> = serde_json::from_str(rest).unwrap_or_else(|_| plain());
                words.pop();
                let named = words.into_iter().take_while(|word| !word.starts_with("<<"));
                named.filter(|word| !word.contains("://")).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Profile {
    /// The profile's own, else the default.
    pub fn read_containerfile(&self) -> Result<Containerfile> {
        let text = files::read_text(&self.containerfile())?;
        Ok(Containerfile::parse(text.as_deref().unwrap_or(DEFAULT_CONTAINERFILE)))
    }
}

impl Home {
    /// Makes the profile's Containerfile install them.
    pub fn add_packages(
        &self,
        profile: &Profile,
        host: &Host,
        packages: &BTreeSet<Package>,
    ) -> Result<()> {
        let _lock = self.lock()?;
        profile.complete(host)?;
        let extended = profile.read_containerfile()?.with_packages(packages);
        files::write(&profile.containerfile(), extended.text())
    }
}

impl Containerfile {
    pub fn parse(text: &str) -> Self {
        let mut instructions = Vec::new();
        let (mut written, mut joined, mut heredoc) = (String::new(), String::new(), None::<String>);
        for line in text.lines() {
            written += &format!("{line}\n");
            let line = line.trim();
            if heredoc.is_none() && (line.is_empty() || line.starts_with('#')) {
                continue;
            }
            joined += &format!("{} ", line.trim_end_matches('\\'));
            heredoc = match heredoc {
                Some(end) => (end != line).then_some(end),
                None => line.split_once("<<").and_then(|(_, rest)| {
                    let end = rest.split(' ').next()?.trim_matches(['-', '"', '\'']);
                    end.starts_with(char::is_alphabetic).then(|| end.into())
                }),
            };
            if heredoc.is_none() && !line.ends_with('\\') {
                let joined = std::mem::take(&mut joined);
                let (keyword, arguments) =
                    joined.split_once(char::is_whitespace).unwrap_or_default();
                instructions.push(Instruction {
                    text: std::mem::take(&mut written),
                    keyword: keyword.to_uppercase(),
                    arguments: arguments.trim().into(),
                });
            }
        }
        instructions.push(Instruction { text: written, keyword: "".into(), arguments: "".into() });
        Self(instructions)
    }

    pub fn text(&self) -> String {
        self.0.iter().map(|instruction| instruction.text.as_str()).collect()
    }

    /// Each one's keyword, its arguments on one line, and its text with the comments above it.
    pub fn instructions(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        self.0.iter().map(|step| (&*step.keyword, &*step.arguments, &*step.text))
    }

    /// Without comments and spacing, which change no image.
    pub fn essence(&self) -> String {
        self.0.iter().map(|step| format!("{} {}\n", step.keyword, step.arguments)).collect()
    }

    /// If not, the build gets an empty context instead of a copy of the profile's files.
    pub fn reads_context(&self) -> bool {
        let reads = |step: &Instruction| {
            matches!(step.keyword.as_str(), "COPY" | "ADD") || step.arguments.contains("--mount")
        };
        self.0.iter().any(reads)
    }

    /// The patterns in its context that it reads. From a variable on, a path may be anything.
    pub fn context_sources(&self) -> Vec<String> {
        let sources = self.0.iter().flat_map(Instruction::context_sources);
        let fixed = |source: String| match source.split_once('$') {
            Some((start, _)) => start.rsplit_once('/').unwrap_or_default().0.to_owned(),
            None => source,
        };
        sources.map(|source| format!("./{}", fixed(source))).collect()
    }

    fn installs_claude(&self) -> Option<usize> {
        self.0.iter().rposition(|step| {
            let names = [NPM_PACKAGE, "claude.ai/install"];
            step.keyword == "RUN" && names.iter().any(|name| step.arguments.contains(name))
        })
    }

    /// The text to build: it trusts the extra certificates, and repeats Claude Code's install.
    pub fn for_build(&self, certificates: bool) -> String {
        let install = self.installs_claude();
        let mut text = String::new();
        for (index, step) in self.0.iter().enumerate() {
            if install == Some(index) {
                text += &format!("ARG {FRESHNESS_ARG}\n");
            }
            text += &step.text;
            if certificates && step.keyword == "FROM" {
                let path = format!("/usr/local/share/ca-certificates/{CERTIFICATES}");
                text += &format!("COPY {CERTIFICATES} {path}\nENV NODE_EXTRA_CA_CERTS={path}\n");
            }
        }
        text
    }

    fn last_stage(&self) -> usize {
        self.0.iter().rposition(|step| step.keyword == "FROM").unwrap_or(0)
    }

    /// What an earlier stage installs is not in the image.
    fn installed(&self) -> BTreeSet<Package> {
        let mut present = BTreeSet::new();
        for step in self.0[self.last_stage()..].iter().filter(|step| step.keyword == "RUN") {
            sudo_log::apply_script(&step.arguments, &mut present, 0);
        }
        present
    }

    /// Those of `packages` that no instruction installs yet, in the version that they name.
    pub fn lacking(&self, mut packages: BTreeSet<Package>) -> BTreeSet<Package> {
        let present = self.installed();
        packages.retain(|new| {
            let serves = |old: &Package| old == new || (!new.is_pinned() && old.is_same(new));
            !present.iter().any(serves) && new.name() != NPM_PACKAGE
        });
        packages
    }

    /// A version that is pinned already is changed where it stands, since its step may come last.
    pub fn with_packages(&self, packages: &BTreeSet<Package>) -> Self {
        let (mut steps, stage) = (self.0.clone(), self.last_stage());
        for old in self.installed().iter().filter(|old| old.is_pinned()) {
            let Some(new) = packages.iter().find(|new| new.is_pinned() && old.is_same(new)) else {
                continue;
            };
            for step in steps[stage..].iter_mut().filter(|step| step.keyword == "RUN") {
                step.text = replace_word(&step.text, &old.spec, &new.spec);
            }
        }
        let repinned = Self::parse(&Self(steps).text());
        let lacking = repinned.lacking(packages.clone());
        if lacking.is_empty() {
            return repinned;
        }
        Self::parse(&repinned.with_steps(&install_steps(&lacking, true)))
    }

    /// Puts the steps in the last stage, where it still runs as root and before Claude Code's
    /// install, so that an update reuses them.
    fn with_steps(&self, steps: &str) -> String {
        let stage = self.last_stage();
        let ends_root = |(index, step): (usize, &Instruction)| {
            let user = step.arguments.split(':').next();
            let leaves_root = step.keyword == "USER" && !matches!(user, Some("root" | "0"));
            index > stage && (leaves_root || Some(index) == self.installs_claude())
        };
        let at = self.0.iter().enumerate().position(ends_root).unwrap_or(self.0.len());
        let join = |steps: &[Instruction]| Self(steps.to_vec()).text();
        format!("{}\n{steps}{}", join(&self.0[..at]), join(&self.0[at..]))
    }
}

/// Replaces a word of a shell script, whether it stands in quotes or not.
fn replace_word(script: &str, old: &str, new: &str) -> String {
    let is_space = |character: char| character.is_whitespace() || character == ';';
    let mut replaced = String::new();
    for piece in script.split_inclusive(is_space) {
        let word = piece.trim_end_matches(is_space);
        if shell_words::split(word).is_ok_and(|words| words == [old]) {
            replaced += &shell_words::quote(new);
            replaced += &piece[word.len()..];
        } else {
            replaced += piece;
        }
    }
    replaced
}

const APT_INSTALL: &str = "apt-get update && apt-get install -y";

/// The command that their names follow.
pub fn apt_install(packages: &[&Package]) -> String {
    format!("{APT_INSTALL}{}", apt_options(packages))
}

/// Each has a space before it.
pub fn apt_options(packages: &[&Package]) -> String {
    let mut command = String::new();
    // Otherwise apt reads an unknown name with one of these as a pattern, and installs each match.
    if packages.iter().any(|package| package.name().contains(['.', '+'])) {
        command += " -o APT::Cmd::Pattern-Only=true";
    }
    if packages.iter().any(|package| package.is_pinned()) {
        command += " --allow-downgrades";
    }
    command
}

/// One RUN step for each installer. With `buildable`, each also brings the installer itself.
pub fn install_steps(packages: &BTreeSet<Package>, buildable: bool) -> String {
    let packages: Vec<_> = packages.iter().collect();
    let step = |group: &[&Package]| {
        let apt = apt_install(group);
        let (command, needs) = match group[0].installer {
            Installer::Apt => (apt.as_str(), ""),
            Installer::Npm => ("npm install -g", ""),
            Installer::Pip if buildable => {
                ("PIP_BREAK_SYSTEM_PACKAGES=1 pip install --no-cache-dir", "python3-pip")
            }
            Installer::Pip => ("pip install --no-cache-dir", ""),
            Installer::Gem => ("gem install", "ruby-dev build-essential"),
            Installer::Cargo if buildable => ("cargo install --root /usr/local", "cargo"),
            Installer::Cargo => ("cargo install", ""),
            Installer::Snap => ("snap install", ""),
        };
        let mut lines = vec![format!("RUN {command}")];
        lines.extend(group.iter().map(|package| shell_words::quote(&package.spec).into_owned()));
        lines.extend(
            command.starts_with(APT_INSTALL).then(|| "&& rm -rf /var/lib/apt/lists/*".into()),
        );
        let step = lines.join(" \\\n    ") + "\n";
        if buildable && !needs.is_empty() {
            return format!("RUN {APT_INSTALL} --no-install-recommends {needs}\n{step}");
        }
        step
    };
    let groups = packages.chunk_by(|left, right| left.installer == right.installer);
    groups.map(step).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_inserted_inside_a_continued_line_or_a_heredoc() {
        let text = "# syntax=x\nfrom a\nRUN <<EOF\nFROM b\nEOF\nRUN x \\\n# note\n npm i -g @anthropic-ai/claude-code\n";
        let file = Containerfile::parse(text);
        assert_eq!(file.text(), text);
        assert_eq!(file.for_build(false), text.replace("RUN x", "ARG CLAUSE_BUILD_TIME\nRUN x"));
        assert_eq!(file.for_build(true).matches("COPY").count(), 1);
    }

    #[test]
    fn packages_are_matched_whole_and_added_while_the_build_is_root() {
        let file = Containerfile::parse(
            "FROM a\nRUN apt-get install -y \\\n python3-pip git\nUSER claude\n",
        );
        let apt = |spec: &str| Package { installer: Installer::Apt, spec: spec.into() };
        let lacking = file.lacking([apt("git"), apt("python3")].into());
        assert_eq!(lacking, [apt("python3")].into());
        let extended = file.with_steps(&install_steps(&lacking, true));
        assert!(
            extended.ends_with("python3 \\\n    && rm -rf /var/lib/apt/lists/*\nUSER claude\n")
        );
    }

    #[test]
    fn the_version_that_was_asked_for_is_the_one_that_is_installed() {
        let added = |steps: &str, spec: &str| {
            let file = Containerfile::parse(&format!("FROM a\n{steps}\n"));
            let wanted = BTreeSet::from([Package::debian(spec).unwrap()]);
            let extended = file.with_packages(&file.lacking(wanted.clone()));
            assert!(extended.lacking(wanted).is_empty());
            extended.essence().replace("  ", " ")
        };
        let late = "USER claude\nRUN sudo apt-get install 'tool=1.0' mytool=1.0; true";
        assert_eq!(
            added(late, "tool=2.0"),
            "FROM a\nUSER claude\nRUN sudo apt-get install 'tool=2.0' mytool=1.0; true\n \n"
        );
        assert!(added(late, "tool").contains("install 'tool=1.0' "));
        assert!(added("RUN apt-get install tool", "tool=0.9").contains("-downgrades 'tool=0.9'"));
        assert!(added("RUN apt-get install tool\nFROM b", "tool").contains("-y tool"));
    }
}
