//! The syntax of network rules. `gateway::proxy::policy` applies them.

use std::fmt;
use std::net::IpAddr;
use std::num::NonZeroU16;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const GITHUB: &str = "@github";
const PRESETS: &[(&str, &[&str])] = &[
    (GITHUB, &["github.com", "*.github.com", "*.githubusercontent.com"]),
    ("@gitlab", &["gitlab.com", "*.gitlab.com"]),
    ("@bitbucket", &["bitbucket.org", "*.bitbucket.org"]),
];

/// Where GitHub sends a client for LFS files, archives, releases, job logs and artifacts. The names
/// are exact, since anyone can have storage under the same parents.
pub fn github_storage() -> impl Iterator<Item = Rule> {
    let named = [
        "codeload.github.com",
        "github-cloud.githubusercontent.com",
        "github-cloud.s3.amazonaws.com",
        "lfs.github.com",
        "objects.githubusercontent.com",
        "release-assets.githubusercontent.com",
        "results-receiver.actions.githubusercontent.com",
    ];
    let numbered =
        (0..20).map(|number| format!("productionresultssa{number}.blob.core.windows.net"));
    let rule = |name| Rule { host: HostPattern::Exact(HostName::Name(name)), port: None };
    named.into_iter().map(String::from).chain(numbered).map(rule)
}

/// One spelling for each host: lower case with no final dot, or a canonical address.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum HostName {
    Name(String),
    Address(IpAddr),
}

impl HostName {
    pub fn parse(text: &str) -> Option<Self> {
        let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
        if let Ok(address) = bare.parse::<IpAddr>() {
            return Some(Self::Address(address.to_canonical()));
        }
        let name = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
        let is_label = |label: &str| {
            (1..=63).contains(&label.len())
                && !label.starts_with('-')
                && label.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
        };
        // Resolvers read "2130706433" and "0x7f.1" as addresses.
        let last = name.rsplit('.').next()?;
        let numeric = last.starts_with("0x") || last.chars().all(|c| c.is_ascii_digit());
        (name.len() <= 253 && name.split('.').all(is_label) && !numeric).then_some(Self::Name(name))
    }
}

impl fmt::Display for HostName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => name.fmt(formatter),
            Self::Address(IpAddr::V4(address)) => address.fmt(formatter),
            Self::Address(IpAddr::V6(address)) => write!(formatter, "[{address}]"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum HostPattern {
    Exact(HostName),
    /// `*.NAME`: any name below it, but not the name itself.
    Below(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rule {
    pub host: HostPattern,
    pub port: Option<u16>,
}

impl Rule {
    pub fn parse(text: &str) -> Option<Self> {
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if HostName::parse(text).is_none() => {
                (host, Some(port.parse::<NonZeroU16>().ok()?.get()))
            }
            _ => (text, None),
        };
        let host = match host.strip_prefix("*.").map(HostName::parse) {
            None => HostPattern::Exact(HostName::parse(host)?),
            Some(Some(HostName::Name(parent))) => HostPattern::Below(parent),
            Some(_) => return None,
        };
        Some(Self { host, port })
    }
}

impl TryFrom<String> for Rule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text).ok_or_else(|| format!("{text:?} is not a rule"))
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.to_string()
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.host {
            HostPattern::Exact(host) => host.fmt(formatter)?,
            HostPattern::Below(parent) => write!(formatter, "*.{parent}")?,
        }
        self.port.map_or(Ok(()), |port| write!(formatter, ":{port}"))
    }
}

/// What one entry of `allow` or `deny` stands for: a rule, or a preset's rules.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Rules(pub Vec<Rule>);

impl FromStr for Rules {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let preset = PRESETS.iter().find(|(name, _)| *name == text);
        let entries = preset.map_or(std::slice::from_ref(&text), |(_, entries)| entries);
        let rules: Option<Vec<_>> = entries.iter().map(|entry| Rule::parse(entry)).collect();
        let Some(mut rules) = rules else {
            let presets: Vec<_> = PRESETS.iter().map(|(name, _)| *name).collect();
            return Err(format!(
                "{text:?} is not a rule like example.com, *.example.com, example.com:8443 or {}",
                presets.join(", ")
            ));
        };
        if text == GITHUB {
            rules.extend(github_storage());
        }
        Ok(Self(rules))
    }
}

impl TryFrom<String> for Rules {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
