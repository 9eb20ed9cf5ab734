//! Gets what signs a request in, from a variable or from one of the user's commands.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use crate::claude::state;
use crate::error::{Error, Result};
use crate::home::commands::HostCommands;

/// A request must still arrive in time.
const MARGIN: Duration = Duration::from_secs(120);
/// gcloud does not say when its token ends. It is an hour.
const TOKEN_LIFE: Duration = Duration::from_secs(45 * 60);

#[derive(Clone, Default)]
pub struct Grant {
    /// For `x-api-key`.
    pub key: Option<SecretString>,
    pub bearer: Option<SecretString>,
    pub aws: Option<AwsKeys>,
    /// When to fetch another.
    pub stale_at: Option<Timestamp>,
}

#[derive(Clone)]
pub struct AwsKeys {
    pub region: String,
    pub id: String,
    pub secret: SecretString,
    pub session: Option<SecretString>,
}

pub(super) enum GrantSource {
    /// With where it was found.
    Fixed(String, Grant),
    /// `reads` are the program's own files, which can make it run others.
    Command { name: &'static str, argv: Vec<String>, reads: Vec<PathBuf>, printed: Printed },
}

/// What a command prints.
pub(super) enum Printed {
    /// It lasts this long, and goes in each of the two headers that the variables leave free.
    Key(Duration, Grant),
    Token,
    AzureToken,
    /// For this region.
    AwsKeys(String),
}

impl Default for GrantSource {
    fn default() -> Self {
        Self::Fixed("its gateway".into(), Grant::default())
    }
}

impl Grant {
    pub fn is_stale(&self) -> bool {
        self.stale_at.is_some_and(|time| time <= Timestamp::now())
    }

    pub fn secrets(&self) -> Vec<&str> {
        let aws = self.aws.iter().flat_map(|keys| keys.session.iter().chain([&keys.secret]));
        self.key.iter().chain(&self.bearer).chain(aws).map(|it| it.expose_secret()).collect()
    }
}

impl GrantSource {
    pub fn name(&self) -> String {
        match self {
            Self::Fixed(name, _) => name.clone(),
            Self::Command { name, .. } => name.to_string(),
        }
    }

    pub async fn fetch(&self, commands: &HostCommands) -> Result<Grant> {
        let (argv, reads, printed) = match self {
            Self::Fixed(_, grant) => return Ok(grant.clone()),
            Self::Command { argv, reads, printed, .. } => (argv, reads, printed),
        };
        reads.iter().try_for_each(|path| commands.check(path))?;
        let after = |life| Timestamp::now().checked_add(life).ok();
        let json = async || -> Result<Value> {
            Ok(state::parse(&commands.output(argv, b"").await?).unwrap_or_default().into())
        };
        // The output is not quoted: it may hold part of a secret.
        let unread = || Error::new("it printed no JSON with a credential");
        match printed {
            Printed::Key(life, fixed) => {
                let value = commands.secret(argv).await?;
                if value.expose_secret().starts_with("sk-ant-oat") {
                    return Err(Error::new("it printed a subscription's token")
                        .hint("clause brokers API keys only; sign in with `clause login`"));
                }
                let [key, bearer] =
                    [&fixed.key, &fixed.bearer].map(|set| set.clone().or(Some(value.clone())));
                Ok(Grant { key, bearer, aws: None, stale_at: after(*life) })
            }
            Printed::Token => {
                let bearer = Some(commands.secret(argv).await?);
                Ok(Grant { bearer, stale_at: after(TOKEN_LIFE), ..Grant::default() })
            }
            Printed::AzureToken => azure(&json().await?).ok_or_else(unread),
            Printed::AwsKeys(region) => aws(&json().await?, region).ok_or_else(unread),
        }
    }
}

fn azure(printed: &Value) -> Option<Grant> {
    let end = printed["expires_on"].as_i64().and_then(|time| Timestamp::from_second(time).ok());
    Some(Grant {
        bearer: Some(printed["accessToken"].as_str()?.into()),
        stale_at: end.and_then(|end| end.checked_sub(MARGIN).ok()),
        ..Grant::default()
    })
}

/// As `aws configure export-credentials` prints them, or `aws sts assume-role`.
fn aws(printed: &Value, region: &str) -> Option<Grant> {
    let keys = printed.get("Credentials").unwrap_or(printed);
    let end = keys["Expiration"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
    let aws = AwsKeys {
        region: region.into(),
        id: keys["AccessKeyId"].as_str()?.into(),
        secret: keys["SecretAccessKey"].as_str()?.into(),
        session: keys["SessionToken"].as_str().map(Into::into),
    };
    let stale_at = end.and_then(|end| end.checked_sub(MARGIN).ok());
    Some(Grant { aws: Some(aws), stale_at, ..Grant::default() })
}
