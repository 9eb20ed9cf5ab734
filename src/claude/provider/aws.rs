//! A profile in AWS's two files.

use std::path::PathBuf;

use crate::error::Result;
use crate::files;
use crate::home::commands::HostCommands;
use crate::host::Host;

pub(super) const KEY_NAMES: [&str; 3] =
    ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];

pub(super) struct AwsProfile {
    pub name: String,
    /// The credentials file, which wins, and the configuration.
    pub files: [PathBuf; 2],
}

impl AwsProfile {
    pub fn of(host: &Host) -> Self {
        let file = |variable, usual| host.resolve(host.var(variable).unwrap_or(usual));
        Self {
            name: host.var("AWS_PROFILE").unwrap_or("default").into(),
            files: [
                file("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
                file("AWS_CONFIG_FILE", "~/.aws/config"),
            ],
        }
    }

    /// The values of these keys, with each file read once.
    pub fn values<const N: usize>(
        &self,
        keys: [&str; N],
        commands: &HostCommands,
    ) -> Result<[Option<String>; N]> {
        let mut texts = Vec::new();
        for file in self.files.iter().filter(|file| file.exists()) {
            commands.exposure.check(file)?;
            texts.extend(files::read_text(file)?);
        }
        Ok(keys.map(|key| texts.iter().find_map(|text| ini_value(text, &self.name, key))))
    }
}

/// A section's value in a file of AWS's or gcloud's.
pub(super) fn ini_value(text: &str, wanted: &str, key: &str) -> Option<String> {
    let mut section = "";
    text.lines().find_map(|line| {
        let line = line.split(['#', ';']).next()?.trim();
        if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            section = name.trim().trim_start_matches("profile ").trim_start();
        }
        let (name, value) = line.split_once('=')?;
        (section == wanted && name.trim().eq_ignore_ascii_case(key)).then(|| value.trim().into())
    })
}
