//! Reads and extends a profile's Containerfile.

use std::collections::BTreeSet;

use super::profile::DEFAULT_CONTAINERFILE;
use super::sudo_log::{self, Installer, Package};
use super::{Home, Profile};
use crate::error::Result;
use crate::files;
use crate::host::Host;

const CLAUDE_PACKAGE: &str = "@anthropic-ai/claude-code";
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
    /// Adds steps for them to the profile's Containerfile, and gives those steps.
    pub fn add_packages(
        &self,
        profile: &Profile,
        host: &Host,
        packages: &BTreeSet<Package>,
    ) -> Result<String> {
        let _lock = self.lock()?;
        profile.complete(host)?;
        let steps = install_steps(packages, true);
        files::write(&profile.containerfile(), profile.read_containerfile()?.with_steps(&steps))?;
        Ok(steps)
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

    /// If not, the build gets an empty context instead of the profile with its login.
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
            let names = [CLAUDE_PACKAGE, "claude.ai/install"];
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

    /// Those of `packages` that no instruction installs yet.
    pub fn lacking(&self, mut packages: BTreeSet<Package>) -> BTreeSet<Package> {
        let mut present = BTreeSet::new();
        for step in self.0.iter().filter(|step| step.keyword == "RUN") {
            sudo_log::apply_script(&step.arguments, &mut present, 0);
        }
        packages.retain(|new| {
            let same = |old: &Package| (old.installer, old.name()) == (new.installer, new.name());
            !present.iter().any(same) && new.name() != CLAUDE_PACKAGE
        });
        packages
    }

    /// Puts the steps in the last stage, where it still runs as root and before Claude Code's
    /// install, so that an update reuses them.
    pub fn with_steps(&self, steps: &str) -> String {
        let stage = self.0.iter().rposition(|step| step.keyword == "FROM").unwrap_or(0);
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

/// The command that their names follow.
pub fn apt_install<'a>(packages: impl IntoIterator<Item = &'a Package>) -> &'static str {
    // Otherwise apt reads an unknown name with one of these as a pattern, and installs each match.
    match packages.into_iter().any(|package| package.name().contains(['.', '+'])) {
        true => "apt-get update && apt-get install -y -o APT::Cmd::Pattern-Only=true",
        false => "apt-get update && apt-get install -y",
    }
}

/// One RUN step for each installer. With `buildable`, each also brings the installer itself.
pub fn install_steps(packages: &BTreeSet<Package>, buildable: bool) -> String {
    let apt = apt_install([]);
    let packages: Vec<_> = packages.iter().collect();
    let step = |group: &[&Package]| {
        let (command, needs) = match group[0].installer {
            Installer::Apt => (apt_install(group.iter().copied()), ""),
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
        lines.extend(command.starts_with(apt).then(|| "&& rm -rf /var/lib/apt/lists/*".into()));
        let step = lines.join(" \\\n    ") + "\n";
        if buildable && !needs.is_empty() {
            return format!("RUN {apt} --no-install-recommends {needs}\n{step}");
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
}
