//! Everything that a command reads before it plans: the host, the profile and the settings.

use std::path::PathBuf;

use super::settings::{Layers, Overrides, Settings, change_file, keys};
use super::{Home, Profile, ProfileName};
use crate::error::{Error, Result};
use crate::files;
use crate::host::Host;
use crate::suggestion::{CommandScope, Suggestion};

#[derive(Clone)]
pub struct Setup {
    pub host: Host,
    pub home: Home,
    pub profile: Profile,
    pub overrides: Overrides,
    pub layers: Layers,
    pub settings: Settings,
}

impl Setup {
    /// Reads only. The profile must exist, unless it is the default.
    pub fn load(host: Host, name: &ProfileName, overrides: Overrides) -> Result<Self> {
        let home = Home::locate(&host);
        let profile = home.existing_profile(name)?;
        let layers = Layers::load(&host, &home, &profile, &overrides)?;
        Ok(Self { settings: layers.settings()?, host, home, profile, overrides, layers })
    }

    pub fn reload(&self) -> Result<Self> {
        Self::load(self.host.clone(), &self.profile.name, self.overrides.clone())
    }

    /// The project's file, made if it is missing. Without a project, it is the profile's.
    pub fn own_settings_file(&self) -> Result<PathBuf> {
        match &self.overrides.project {
            Some(root) => self.profile.create_project_settings(root),
            None => Ok(self.profile.settings_file()),
        }
    }

    /// Changes one key in [`Self::own_settings_file`].
    pub fn change_own(
        &self,
        key: &str,
        change: impl FnOnce(Option<toml::Value>) -> Option<toml::Value>,
    ) -> Result<()> {
        change_file(&self.home, &self.own_settings_file()?, keys::find(key)?.0, change)
    }

    pub fn add_to_own_list(&self, key: &str, item: String) -> Result<()> {
        self.change_own(key, |current| {
            let mut items = current.and_then(|list| list.as_array().cloned()).unwrap_or_default();
            let item = toml::Value::from(item);
            if !items.contains(&item) {
                items.push(item);
            }
            Some(items.into())
        })
    }

    /// The certificates to trust beside the system's, as PEM. A key in the same file is left out.
    pub fn extra_certificates(&self) -> Result<String> {
        let blocks = |text: String| {
            // Each is read alone, so that a damaged one costs none of the others.
            let parts = text.split_inclusive("-----END CERTIFICATE-----");
            let mut found: Vec<_> = parts.flat_map(pem::parse_many).flatten().collect();
            found.retain(|block| block.tag() == "CERTIFICATE");
            let config = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
            pem::encode_many_config(&found, config)
        };
        // It may lie in a workspace, where a session can leave a FIFO in its place.
        let read = |path: &str| match self.host.resolve(path) {
            path if path.is_file() => files::read_text(&path),
            _ => Ok(None),
        };
        // Node, too, goes on without the file that this variable names.
        let from_node = self.host.var("NODE_EXTRA_CA_CERTS").and_then(|path| read(path).ok()?);
        let mut all = from_node.map(blocks).unwrap_or_default();
        for path in &self.settings.build.ca_certs {
            all += &read(path)?.map(blocks).filter(|pem| !pem.is_empty()).ok_or_else(|| {
                Error::new(format!("build.ca_certs: {path} is missing or holds no PEM certificate"))
                    .suggest("correct the path with {}", self.command("config edit"))
            })?;
        }
        Ok(all)
    }

    /// A command as the user would type it to act on this profile.
    pub fn command(&self, words: &str) -> Suggestion {
        CommandScope::of_profile(&self.profile.name).command(words)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bundle_gives_its_whole_certificates_and_no_key() {
        let block = |tag, body| format!("-----BEGIN {tag}-----\n{body}\n-----END {tag}-----\n");
        let good = block("CERTIFICATE", "AAAA");
        let bundle =
            [&block("CERTIFICATE", "A!"), &good, "# note\n", &block("PRIVATE KEY", "BBBB"), &good];
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("\u{feff}{}", bundle.concat().replace('\n', "\r\n")))
            .unwrap();
        let variables = [("NODE_EXTRA_CA_CERTS".into(), file.path().display().to_string())].into();
        let host = Host { home: "/nowhere".into(), variables, ..Host::default() };
        let setup = Setup::load(host, &ProfileName::default(), Overrides::default()).unwrap();
        assert_eq!(setup.extra_certificates().unwrap(), format!("{good}\n{good}"));
    }
}
