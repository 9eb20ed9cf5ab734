//! Gets a secret's value from where the user keeps it. clause stores none.

mod npmrc;

use secrecy::{ExposeSecret, SecretString};

pub use self::npmrc::Npmrc;
use super::commands::HostCommands;
use super::settings::secrets::SecretSource;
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
                files::off_thread(move || {
                    Npmrc::read(&host, &commands)?.credential(&host, &registry)
                })
                .await?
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
