//! Merges the layers, and remembers where each value came from.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use super::{KEYS, NetworkMode, SettingKey, Settings, Shape, file, keys};
use crate::error::{Context, Error, Result};
use crate::files;
use crate::home::{Home, Profile};
use crate::host::Host;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Source {
    Default,
    File(PathBuf),
    Variable(String),
    Flag,
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => formatter.write_str("default"),
            Self::File(path) => path.display().fmt(formatter),
            Self::Variable(name) => write!(formatter, "${name}"),
            Self::Flag => formatter.write_str("command line"),
        }
    }
}

/// Values from the command line, by key name.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Overrides {
    flags: Vec<(String, Value)>,
    defaults: Vec<(String, Value)>,
    /// The project whose settings a command changes.
    pub project: Option<PathBuf>,
    /// The folders whose projects' settings hold, from the weakest to the strongest.
    pub around: Vec<PathBuf>,
}

impl Overrides {
    /// The settings files, from the weakest to the strongest. Most do not exist.
    pub fn files(&self, home: &Home, profile: &Profile) -> Vec<PathBuf> {
        let projects = self.around.iter().map(|root| profile.project_settings_file(root));
        [home.config_file(), profile.settings_file()].into_iter().chain(projects).collect()
    }

    /// A value above every layer. `None` sets nothing.
    pub fn flag(&mut self, key: &'static str, value: Option<impl Into<Value>>) {
        self.flags.extend(value.map(|value| (key.into(), value.into())));
    }

    /// A command's own default, below every layer.
    pub fn default_to(&mut self, key: &'static str, value: impl Into<Value>) {
        self.defaults.push((key.into(), value.into()));
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Layers {
    /// An added list or a table can have several sources; the highest is last.
    values: BTreeMap<String, (Value, Vec<Source>)>,
}

static DEFAULTS: LazyLock<Layers> = LazyLock::new(|| {
    let parsed = |key: &SettingKey| {
        Some((key.name.into(), (key.default.parse().ok()?, vec![Source::Default])))
    };
    Layers { values: KEYS.iter().filter_map(parsed).collect() }
});

impl Default for Layers {
    fn default() -> Self {
        DEFAULTS.clone()
    }
}

impl Layers {
    pub fn load(
        host: &Host,
        home: &Home,
        profile: &Profile,
        overrides: &Overrides,
    ) -> Result<Self> {
        let mut layers = Self::default();
        layers.add_named(&overrides.defaults, &Source::Default)?;
        for path in overrides.files(home, profile) {
            if let Some(text) = files::read_text(&path)? {
                layers.add_file(&text, path)?;
            }
        }
        if let Some(folder) = host.var("CLAUDE_AGENT_CONFIG_DIR") {
            let path = host.resolve(folder).join("config.env");
            let text = files::read_text(&path)?.unwrap_or_default();
            let variables = file::parse_env(&text);
            layers.add_variables(|name| variables.get(name).copied(), Some(path))?;
        }
        layers.add_variables(|name| host.var(name), None)?;
        layers.imply_network_mode(overrides)?;
        layers.add_named(&overrides.flags, &Source::Flag)?;
        Ok(layers)
    }

    /// Applies what other settings say of the mode. `--network` comes after it.
    fn imply_network_mode(&mut self, overrides: &Overrides) -> Result<()> {
        let network = self.settings()?.network;
        let is_unchosen = network.mode == NetworkMode::Audit && !self.is_written("network.mode");
        let names_hosts = overrides.flags.iter().any(|(key, _)| *key == "network.allow");
        // Naming a host on the command line asks for a network on which others are refused.
        let (mode, source) = if names_hosts && (is_unchosen || network.mode == NetworkMode::Open) {
            (NetworkMode::Allowlist, Source::Flag)
        } else if is_unchosen && network.name.is_some() {
            (NetworkMode::Open, Source::Default)
        } else {
            return Ok(());
        };
        self.add_named(&[("network.mode".into(), mode.name().into())], &source)
    }

    pub fn add_file(&mut self, text: &str, path: PathBuf) -> Result<()> {
        for (key, value) in file::parse(text, &path, check)? {
            check_place(key, &path)?;
            self.add(key, value, Source::File(path.clone()));
        }
        Ok(())
    }

    fn add_named(&mut self, values: &[(String, Value)], source: &Source) -> Result<()> {
        for (name, value) in values {
            let (key, _) = keys::find(name)?;
            check(key, value)?;
            self.add(key, value.clone(), source.clone());
        }
        Ok(())
    }

    fn add_variables<'a>(
        &mut self,
        variable: impl Fn(&str) -> Option<&'a str>,
        file: Option<PathBuf>,
    ) -> Result<()> {
        for key in KEYS.iter() {
            if let Some(typed) = variable(key.variable).filter(|typed| !typed.is_empty()) {
                let source =
                    file.clone().map_or(Source::Variable(key.variable.into()), Source::File);
                let value = key.value_from(typed);
                check(key, &value).context(&source)?;
                self.add(key, value, source);
            }
        }
        Ok(())
    }

    fn add(&mut self, key: &'static SettingKey, value: Value, source: Source) {
        // `host.ports` may be one entry on its own.
        let lone = key.shape == Shape::List && !value.is_array();
        let value = if lone { Value::Array(vec![value]) } else { value };
        let Some((current, sources)) = self.values.get_mut(key.name) else {
            self.values.insert(key.name.into(), (value, vec![source]));
            return;
        };
        sources.retain(|source| *source != Source::Default);
        let added = key.shape == Shape::AddedList || source == Source::Flag;
        match (current, value) {
            (Value::Array(items), Value::Array(more)) if added => items.extend(more),
            (Value::Table(entries), Value::Table(more)) => entries.extend(more),
            (current, value) => {
                *current = value;
                sources.clear();
            }
        }
        sources.push(source);
    }

    pub fn get(&self, key: &SettingKey) -> Option<&Value> {
        self.values.get(key.name).map(|(value, _)| value)
    }

    /// Whether the command line gave the key's value.
    pub fn is_typed(&self, name: &str) -> bool {
        self.values.get(name).is_some_and(|(_, sources)| sources.last() == Some(&Source::Flag))
    }

    /// Whether the user gave the key a value, even if that is the default.
    pub fn is_written(&self, name: &str) -> bool {
        self.values.get(name).is_some_and(|(_, sources)| *sources != [Source::Default])
    }

    /// Whether this file has a part in the key's value.
    pub fn comes_from(&self, name: &str, file: &Path) -> bool {
        let is_file = |source: &Source| matches!(source, Source::File(path) if path == file);
        self.values.get(name).is_some_and(|(_, sources)| sources.iter().any(is_file))
    }

    /// Where a key's value came from, in words.
    pub fn source(&self, name: &str) -> String {
        debug_assert!(keys::find(name).is_ok(), "{name} is no setting");
        let sources = self.values.get(name).map_or(&[Source::Default][..], |(_, sources)| sources);
        sources.iter().map(Source::to_string).collect::<Vec<_>>().join(", ")
    }

    pub fn settings(&self) -> Result<Settings> {
        let mut root = Table::new();
        for (name, (value, _)) in &self.values {
            let (table, field) = match name.split_once('.') {
                None => (Some(&mut root), name.as_str()),
                Some((section, field)) => {
                    (root.entry(section).or_insert(Table::new().into()).as_table_mut(), field)
                }
            };
            if let Some(table) = table {
                table.insert(field.into(), value.clone());
            }
        }
        root.try_into().map_err(|cause: toml::de::Error| Error::new(cause.message()))
    }
}

/// A profile has one image, which its projects would otherwise rebuild in turn.
pub(super) fn check_place(key: &SettingKey, file: &Path) -> Result<()> {
    let is_projects = file.parent().is_some_and(|folder| folder.ends_with("projects"))
        && !file.ends_with("profile.toml")
        && !file.ends_with("config.toml");
    if is_projects && key.name.starts_with("build.") {
        return Err(Error::new(format!(
            "{}: {} cannot be set for one project",
            file.display(),
            key.name
        ))
        .hint("set it for the profile, or give the project a profile of its own"));
    }
    Ok(())
}

/// Whether this one value is valid, all else being at its default.
pub(super) fn check(key: &'static SettingKey, value: &Value) -> Result<()> {
    let mut alone = Layers::default();
    alone.values.insert(key.name.into(), (value.clone(), Vec::new()));
    (alone.settings().map(drop).context(key.name))
        .map_err(|error| error.hint(format!("{}: {}", key.name, key.meaning)))
}
