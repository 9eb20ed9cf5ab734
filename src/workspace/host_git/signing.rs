//! The key, the program and the name with which the host's git would sign.

use serde::{Deserialize, Serialize};

use super::{HostGit, OwnCommitter};
use crate::error::{Error, Result};
use crate::home::Setup;
use crate::host::Host;
use crate::{files, git_config};

/// It names a key, and holds no secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signing {
    pub program: String,
    pub key: SigningKey,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SigningKey {
    /// A key's id, or its owner's.
    OpenPgp(String),
    /// A private key's file, or the public one of a key in the agent.
    SshFile(String),
    /// A public key, whose other half is in the agent.
    SshAgent(String),
    /// The first public key that `gpg.ssh.defaultKeyCommand` prints.
    SshDefault,
}

impl SigningKey {
    pub fn is_ssh(&self) -> bool {
        !matches!(self, Self::OpenPgp(_))
    }

    /// The public key, if the text spells one out.
    pub fn literal(text: &str) -> Option<&str> {
        text.strip_prefix("key::").or(text.starts_with("ssh-").then_some(text))
    }
}

impl HostGit {
    pub fn signing(&self, host: &Host) -> Result<Signing> {
        let refuse = |why: String, mend: &str| {
            Err(Error::new(format!("git.sign is on, but {why}"))
                .hint(format!("{mend}, or turn git.sign off")))
        };
        let no_key = || {
            let left_out = self.left_out.first().map(|why| format!(" ({why})")).unwrap_or_default();
            refuse(
                format!("your own git configuration names no key{left_out}"),
                "name one with `git config --global user.signingKey`",
            )
        };
        let named = self.get("user.signingkey").filter(|key| !key.is_empty());
        let (program, key) = match self.get("gpg.format").unwrap_or("openpgp") {
            "openpgp" => {
                let owner = || {
                    let field = |name: &str| {
                        self.get(&format!("committer.{name}")).or(self.get(&format!("user.{name}")))
                    };
                    Some(format!("{} <{}>", field("name")?, field("email")?))
                };
                let Some(key) = named.map(Into::into).or_else(owner) else { return no_key() };
                let spellings = ["gpg.program", "gpg.openpgp.program"];
                let program = self.settings.iter().rfind(|it| spellings.contains(&&*it.key));
                (program.map_or("gpg", |it| &it.value), SigningKey::OpenPgp(key))
            }
            "ssh" => {
                let key = match (named, named.and_then(SigningKey::literal)) {
                    (_, Some(public)) => SigningKey::SshAgent(public.into()),
                    (Some(path), _) if path.starts_with(['/', '~']) => {
                        SigningKey::SshFile(host.resolve(path).display().to_string())
                    }
                    (Some(_), _) => {
                        return refuse(
                            "user.signingKey is a relative path".into(),
                            "give its whole path",
                        );
                    }
                    (None, _) if self.default_key_command().is_empty() => return no_key(),
                    (None, _) => SigningKey::SshDefault,
                };
                (self.get("gpg.ssh.program").unwrap_or("ssh-keygen"), key)
            }
            other => {
                return refuse(format!("gpg.format is {other:?}"), "use an ssh or openpgp key");
            }
        };
        // Claude's screen would hide these until the session had ended.
        if let SigningKey::SshFile(path) = &key
            && !host.resolve(path).is_file()
        {
            return refuse(format!("the key {path} is missing"), "correct user.signingKey");
        }
        if host.which(program).is_none() && !host.resolve(program).is_file() {
            return refuse(format!("the program {program} is missing"), "install it");
        }
        Ok(Signing { program: program.into(), key })
    }

    /// The repository's own settings do not count, since a session can write them.
    pub fn own_committer(&self, setup: &Setup) -> Result<OwnCommitter> {
        let mut own = OwnCommitter::default();
        own.add_settings(&self.settings);
        let profiles = files::read_text(&setup.profile.gitconfig())?.unwrap_or_default();
        own.add_settings(&git_config::parse(&profiles).unwrap_or_default());
        own.add_variables(|name| setup.host.var(name));
        let set_inside = &setup.settings.container.env;
        own.add_variables(|name| Some(set_inside.iter().find(|(key, _)| key.0 == name)?.1));
        let missing = match (own.names.is_empty(), own.addresses.is_empty()) {
            (true, _) => "user.name",
            (_, true) => "user.email",
            _ => return Ok(own),
        };
        Err(Error::new(format!("git.sign is on, but your own git configuration has no {missing}"))
            .hint(format!(
                "set it with `git config --global {missing}` or an includeIf, or turn git.sign off"
            )))
    }

    /// It stays out of a plan, since its arguments may hold a secret.
    pub fn default_key_command(&self) -> Vec<String> {
        let line = self.get("gpg.ssh.defaultkeycommand").unwrap_or_default();
        shell_words::split(line).unwrap_or_default()
    }
}
