//! The logins in the user's own `.npmrc`. npm refuses to print them, so the file is read.

use std::collections::BTreeMap;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::SecretString;

use super::variable;
use crate::error::{Error, Result};
use crate::files;
use crate::home::commands::HostCommands;
use crate::home::settings::secrets::NpmRegistry;
use crate::host::Host;

/// Has no `Debug`: it holds the logins.
pub struct Npmrc {
    path: PathBuf,
    /// By the URL that each is for, which ends in a slash.
    logins: BTreeMap<String, Login>,
}

/// Each text is as it is written, and may name variables.
enum Login {
    Token(String),
    /// `NAME:PASSWORD` in base64.
    Encoded(String),
    /// The password is in base64.
    Password {
        user: String,
        password: String,
    },
}

impl Npmrc {
    pub fn read(host: &Host, commands: &HostCommands) -> Result<Self> {
        let named = host.var("NPM_CONFIG_USERCONFIG").or(host.var("npm_config_userconfig"));
        let path = host.resolve(named.unwrap_or("~/.npmrc"));
        commands.exposure.check(&path)?;
        let logins = logins(&files::read_text(&path)?.unwrap_or_default());
        Ok(Self { path, logins })
    }

    /// The URLs that have a login.
    pub fn places(&self) -> impl Iterator<Item = &str> {
        self.logins.keys().map(String::as_str)
    }

    /// The one whose login npm takes for this registry: the longest that leads to it.
    pub fn place_for(&self, registry: &NpmRegistry) -> Option<&str> {
        self.places().filter(|place| registry.url.starts_with(place)).max_by_key(|it| it.len())
    }

    /// A token, or for a name and password the whole of the header's value.
    pub fn credential(&self, host: &Host, registry: &NpmRegistry) -> Result<SecretString> {
        let (path, url) = (self.path.display(), &registry.url);
        let failed = |why: &str| {
            Error::new(format!("{path} has {why} for {url}"))
                .hint(format!("run `npm login --registry {url}`"))
        };
        let place = self.place_for(registry).ok_or_else(|| failed("no login"))?;
        let encoded = match &self.logins[place] {
            Login::Token(token) => return Ok(expanded(host, token)?.into()),
            Login::Encoded(pair) => expanded(host, pair)?,
            Login::Password { user, password } => {
                let password = BASE64_STANDARD.decode(expanded(host, password)?);
                let password = password.map_err(|_| failed("a _password that is not in base64"))?;
                BASE64_STANDARD.encode([expanded(host, user)?.as_bytes(), b":", &password].concat())
            }
        };
        Ok(format!("Basic {encoded}").into())
    }
}

fn logins(text: &str) -> BTreeMap<String, Login> {
    let mut places: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for (key, value) in text.lines().filter_map(|line| line.split_once('=')) {
        let value = value.split([';', '#']).next().unwrap_or_default();
        let value = value.trim().trim_matches(['"', '\'']);
        if let Some((place, name)) = key.trim().trim_matches('"').rsplit_once(':')
            && place.starts_with("//")
            && !value.is_empty()
        {
            let url = format!("https:{}/", place.trim_end_matches('/'));
            places.entry(url).or_default().insert(name, value.to_owned());
        }
    }
    // In the order that npm prefers.
    let login = |mut keys: BTreeMap<_, _>| {
        let whole = keys.remove("_authToken").map(Login::Token);
        whole.or(keys.remove("_auth").map(Login::Encoded)).or_else(|| {
            Some(Login::Password {
                user: keys.remove("username")?,
                password: keys.remove("_password")?,
            })
        })
    };
    places.into_iter().filter_map(|(url, keys)| Some((url, login(keys)?))).collect()
}

fn expanded(host: &Host, mut written: &str) -> Result<String> {
    let mut text = String::new();
    while let Some((before, rest)) = written.split_once("${")
        && let Some((name, after)) = rest.split_once('}')
    {
        text += before;
        text += variable(host, name.trim_end_matches('?'))?;
        written = after;
    }
    Ok(text + written)
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    #[test]
    fn the_closest_login_of_any_kind_counts() {
        let text = "; //a.test/team/:_authToken=old\n//a.test/:_authToken = \"top\" # mine\n\
                    //a.test/team:_authToken=team==\n//a.test.example/:_authToken=other\n\
                    //a.test/pair/:_auth=\"bWU6cHc=\"\n//a.test/half/:username=me\n\
                    //b.test/:username=me\n//b.test/:_password=${P}\n\
                    //c.test/:username=me\n//c.test/:_password=pw!\n";
        let npmrc = Npmrc { path: "rc".into(), logins: logins(text) };
        let host = Host { variables: [("P".into(), "cHc=".into())].into(), ..Host::default() };
        for (url, expected) in [
            ("https://a.test", "top"),
            ("https://a.test/team/npm/", "team=="),
            ("https://a.test/teams", "top"),
            ("https://a.test/half", "top"),
            ("https://a.test/pair", "Basic bWU6cHc="),
            ("https://b.test", "Basic bWU6cHc="),
            ("https://c.test", "rc has a _password that is not in base64 for https://c.test/"),
            ("https://a.test:8443", "rc has no login for https://a.test:8443/"),
        ] {
            let found = npmrc.credential(&host, &NpmRegistry::new(url, None).unwrap());
            let found = found.map_or_else(|it| it.message, |it| it.expose_secret().into());
            assert_eq!(found, expected);
        }
    }
}
