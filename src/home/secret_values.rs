//! Gets a secret's value from where the user keeps it. clause stores none.

use secrecy::{ExposeSecret, SecretString};

use super::commands::HostCommands;
use super::settings::secrets::{NpmRegistry, SecretSource};
use crate::error::{Error, Result};
use crate::files;
use crate::host::Host;

impl SecretSource {
    /// Without a command's arguments, which may hold a value.
    pub fn describe(&self) -> String {
        match self {
            Self::Variable(name) => format!("${name}"),
            Self::Command(argv) => format!("the command {}", argv[0]),
            Self::Npmrc(_) => "your .npmrc".into(),
        }
    }

    /// Fit for a header. An error is for the user, and never for a container.
    pub async fn fetch(&self, host: &Host, commands: &HostCommands) -> Result<SecretString> {
        let value = match self {
            Self::Variable(name) => variable(host, name)?.into(),
            Self::Command(argv) => commands.secret(argv).await?,
            Self::Npmrc(registry) => {
                let (host, commands, registry) = (host.clone(), commands.clone(), registry.clone());
                files::off_thread(move || npm_token(&host, &commands, &registry)).await?
            }
        };
        if value.expose_secret().contains(char::is_control) {
            return Err(Error::new(format!("{} holds a control character", self.describe()))
                .hint("copy the value again"));
        }
        Ok(value)
    }
}

fn variable<'a>(host: &'a Host, name: &str) -> Result<&'a str> {
    host.check_text(name)?;
    host.var(name).map(str::trim).filter(|value| !value.is_empty()).ok_or_else(|| {
        Error::new(format!("{name} is not set on the host")).hint("export it before you run clause")
    })
}

/// npm refuses to print a token, so its file is read.
fn npm_token(host: &Host, commands: &HostCommands, registry: &NpmRegistry) -> Result<SecretString> {
    let named = host.var("NPM_CONFIG_USERCONFIG").or(host.var("npm_config_userconfig"));
    let path = host.resolve(named.unwrap_or("~/.npmrc"));
    commands.check(&path)?;
    let text = files::read_text(&path)?.unwrap_or_default();
    let written = find_token(&text, registry).ok_or_else(|| {
        Error::new(format!("{} has no _authToken for {}", path.display(), registry.url))
            .hint(format!("run `npm login --registry {}`", registry.url))
    })?;
    let name = written.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    Ok(name.map_or(Ok(written), |name| variable(host, name.trim_end_matches('?')))?.into())
}

/// As npm does, it takes the entry with the longest path that leads to the registry.
fn find_token<'a>(npmrc: &'a str, registry: &NpmRegistry) -> Option<&'a str> {
    let wanted = registry.url.trim_start_matches("https:");
    let entry = |line: &'a str| {
        let (key, value) = line.split_once('=')?;
        let place = key.trim().trim_matches('"').strip_suffix(":_authToken")?.trim_end_matches('/');
        let value = value.split([';', '#']).next()?.trim().trim_matches(['"', '\'']);
        let leads_there = place.len() > 2 && wanted.strip_prefix(place)?.starts_with('/');
        (leads_there && !value.is_empty()).then_some((place.len(), value))
    };
    npmrc.lines().filter_map(entry).max_by_key(|(length, _)| *length).map(|(_, value)| value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closest_token_in_an_npmrc_counts() {
        let npmrc = "; //a.test/team/:_authToken=old\n//a.test/:_authToken = \"top\" # mine\n\
                     //a.test/team:_authToken=team==\n//a.test.example/:_authToken=other\n";
        let find = |url| find_token(npmrc, &NpmRegistry::new(url, None).unwrap());
        assert_eq!(find("https://a.test"), Some("top"));
        assert_eq!(find("https://a.test/team/npm/"), Some("team=="));
        assert_eq!(find("https://a.test/teams"), Some("top"));
        assert_eq!(find("https://a.test:8443"), None);
    }
}
