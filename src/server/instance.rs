//! A named server's files, by which other commands find it.
//!
//! ```text
//! run/servers/NAME/
//!   lock          held for as long as the server lives
//!   server.json   its process and address
//!   server.log    and server.log.1, the older half
//! ```

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::files::{self, Lock};
use crate::home::Home;

pub struct Instance {
    pub name: String,
    home: Home,
    folder: PathBuf,
}

#[derive(Deserialize, Serialize)]
pub struct InstanceRecord {
    pub pid: u32,
    pub address: SocketAddr,
    pub profile: String,
    pub openai: bool,
    pub started: Timestamp,
}

impl Instance {
    pub fn named(home: &Home, name: &str) -> Result<Self> {
        let plain =
            |character: char| character.is_ascii_alphanumeric() || "-_.".contains(character);
        if name.len() > 64 || !name.starts_with(char::is_alphanumeric) || !name.chars().all(plain) {
            return Err(Error::new(format!("{name:?} is not a name for a server"))
                .hint("use up to 64 letters, digits, dots, dashes and underscores"));
        }
        let folder = home.run_dir().join("servers").join(name);
        Ok(Self { name: name.into(), home: home.clone(), folder })
    }

    pub fn log(&self) -> PathBuf {
        self.folder.join("server.log")
    }

    fn lock(&self) -> PathBuf {
        self.folder.join("lock")
    }

    fn record(&self) -> PathBuf {
        self.folder.join("server.json")
    }

    /// `None` if it is running already. Under the home's lock, as [`Self::running`] is, so that
    /// nobody takes an earlier server's process id for this one's.
    pub fn claim(&self, record: &InstanceRecord) -> Result<Option<Lock>> {
        let _turn = self.home.lock()?;
        files::create_private_dir(&self.folder)?;
        let Some(lock) = Lock::try_acquire(&self.lock())? else { return Ok(None) };
        files::write(&self.record(), serde_json::to_vec(record)?)?;
        Ok(Some(lock))
    }

    pub fn running(&self) -> Result<Option<InstanceRecord>> {
        if !self.folder.exists() {
            return Ok(None);
        }
        let _turn = self.home.lock()?;
        if Lock::try_acquire(&self.lock())?.is_some() {
            return Ok(None);
        }
        Ok(Some(serde_json::from_slice(&fs_err::read(self.record())?)?))
    }

    pub async fn wait_for_end(&self, of: &InstanceRecord) -> Result<()> {
        while self.running()?.is_some_and(|record| record.pid == of.pid) {
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
        Ok(())
    }
}

impl InstanceRecord {
    /// Where a client on this machine reaches it.
    pub fn local_address(&self) -> SocketAddr {
        let mut address = self.address;
        if address.ip().is_unspecified() {
            address.set_ip(match address {
                SocketAddr::V4(_) => std::net::Ipv4Addr::LOCALHOST.into(),
                SocketAddr::V6(_) => std::net::Ipv6Addr::LOCALHOST.into(),
            });
        }
        address
    }
}
