//! Values with a syntax of their own.

use std::num::NonZeroU16;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize};
use toml::Value;

/// Lets a value be written as a number or as text.
fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub fn positive<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    match f64::deserialize(deserializer)? {
        number if number > 0.0 && number.is_finite() => Ok(Some(number)),
        number => Err(serde::de::Error::custom(format!("{number} is not above zero"))),
    }
}

/// Seconds, or a span such as `90s`, `1h 30m` or `2d`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Span(pub Duration);

impl Span {
    const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);

    pub fn unless_zero(self) -> Option<Duration> {
        (!self.0.is_zero()).then_some(self.0)
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let spelt_out = || {
            let span = text.parse::<jiff::Span>().ok()?;
            span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
        };
        let seconds =
            text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        (seconds.or_else(spelt_out).filter(|duration| *duration <= Self::LONGEST).map(Self))
            .ok_or_else(|| {
                format!("{text:?} is not a time of up to a year, such as 90, 90s or 10m")
            })
    }
}

impl TryFrom<Value> for Span {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        as_text(&value).parse()
    }
}

/// Bytes, written as the engines' own flags take them.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Memory(pub u64);

impl TryFrom<Value> for Memory {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let text = as_text(&value).to_lowercase();
        let number = text.trim_end_matches(char::is_alphabetic);
        let shift = match text[number.len()..].trim_end_matches(['i', 'b']) {
            "" => Some(0),
            "k" => Some(10),
            "m" => Some(20),
            "g" => Some(30),
            _ => None,
        };
        (number.trim().parse::<f64>().ok().zip(shift))
            .map(|(number, shift)| (number * (1_u64 << shift) as f64) as u64)
            .filter(|bytes| (1 << 25..1 << 50).contains(bytes))
            .map(Self)
            .ok_or_else(|| format!("{text:?} is not a size of at least 32m"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct VariableName(pub String);

impl TryFrom<String> for VariableName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let valid = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if valid { Ok(Self(name)) } else { Err(format!("{name:?} is not a variable's name")) }
    }
}

/// A path strictly below the workspace.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "PathBuf")]
pub struct RelativePath(pub PathBuf);

impl TryFrom<PathBuf> for RelativePath {
    type Error = String;

    fn try_from(path: PathBuf) -> Result<Self, String> {
        let parts: Vec<_> = path.components().filter(|part| *part != Component::CurDir).collect();
        if parts.is_empty() || !parts.iter().all(|part| matches!(part, Component::Normal(_))) {
            return Err(format!("{path:?} is not a path below the workspace"));
        }
        Ok(Self(parts.iter().collect()))
    }
}

/// Folders by name, and `@builds` for those that clause finds.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Vec<PathBuf>")]
pub struct Private {
    pub named: Vec<RelativePath>,
    pub builds: bool,
}

impl Private {
    /// The named ones, relative to the workspace, for a session that starts in its `subfolder`.
    pub fn below(&self, subfolder: &Path) -> Vec<PathBuf> {
        self.named.iter().map(|folder| subfolder.join(&folder.0)).collect()
    }
}

impl TryFrom<Vec<PathBuf>> for Private {
    type Error = String;

    fn try_from(all: Vec<PathBuf>) -> Result<Self, String> {
        let (builds, named): (Vec<_>, _) =
            all.into_iter().partition(|path| path.as_os_str() == "@builds");
        let named = named.into_iter().map(TryInto::try_into).collect::<Result<_, _>>()?;
        Ok(Self { named, builds: !builds.is_empty() })
    }
}

/// `SOURCE:TARGET[:ro|:rw]`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct MountSpec {
    pub source: PathBuf,
    pub target: PathBuf,
    pub read_only: bool,
}

impl TryFrom<String> for MountSpec {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let read_only = text.ends_with(":ro");
        let paths = text.strip_suffix(":ro").or(text.strip_suffix(":rw")).unwrap_or(&text);
        // A relative source would depend on the current folder, which a container can write.
        match paths.rsplit_once(':') {
            Some((source, target)) if source.starts_with(['/', '~']) && target.starts_with('/') => {
                Ok(Self { source: source.into(), target: target.into(), read_only })
            }
            _ => Err(format!("{text:?} is not SOURCE:TARGET with both paths absolute")),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PortSpec {
    Auto,
    Fixed { host: u16, container: u16 },
}

impl PortSpec {
    /// `PORT` or `HOST:CONTAINER`, as the host's port and the container's.
    pub fn parse_fixed(text: &str) -> Result<(u16, u16), String> {
        match Ports::try_from(Value::from(text)).as_ref().map(|ports| &ports.0[..]) {
            Ok(&[Self::Fixed { host, container }]) => Ok((host, container)),
            _ => Err(format!("{text:?} is not a port or HOST:CONTAINER")),
        }
    }

    pub fn spell_fixed(&(host, container): &(u16, u16)) -> String {
        if host == container { host.to_string() } else { format!("{host}:{container}") }
    }
}

/// A list of ports, or one on its own.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Ports(pub Vec<PortSpec>);

impl TryFrom<Value> for Ports {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let parse = |item: &Value| {
            let text = as_text(item);
            let (host, container) = text.split_once(':').unwrap_or((&text, &text));
            match (host.parse::<NonZeroU16>(), container.parse::<NonZeroU16>()) {
                _ if text == "auto" => Ok(PortSpec::Auto),
                (Ok(host), Ok(container)) => {
                    Ok(PortSpec::Fixed { host: host.get(), container: container.get() })
                }
                _ => Err(format!("{text:?} is not a port, HOST:CONTAINER or \"auto\"")),
            }
        };
        let items = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        items.iter().map(parse).collect::<Result<_, _>>().map(Self)
    }
}
