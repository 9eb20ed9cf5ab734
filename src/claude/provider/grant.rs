//! Gets what signs a request in, from a variable or from one of the user's commands.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::aws::{self, AwsProfile};
use crate::error::{Error, Result};
use crate::home::commands::HostCommands;
use crate::json;
use crate::suggestion::Suggestion;

/// A request must still arrive in time.
const MARGIN: Duration = Duration::from_secs(120);
/// gcloud does not say when its token ends. It is an hour.
const TOKEN_LIFE: Duration = Duration::from_secs(45 * 60);

#[derive(Clone, Default)]
pub struct ProviderGrant {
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
    Fixed(String, ProviderGrant),
    /// Read again when its keys are refused, since tools for signing in rewrite it.
    AwsFile { profile: AwsProfile, region: String },
    /// `reads` are the program's own files, which can make it run others.
    Command { name: &'static str, argv: Vec<String>, reads: Vec<PathBuf>, printed: GrantFormat },
}

/// What a command prints.
pub(super) enum GrantFormat {
    /// It lasts this long, and goes in each of the two headers that the variables leave free.
    Key(Duration, ProviderGrant),
    Token,
    AzureToken,
    /// For this region.
    AwsKeys(String),
}

impl AwsKeys {
    /// From the values of [`aws::KEY_NAMES`], of which the last may be missing.
    pub(super) fn grant(
        region: &str,
        [id, secret, session]: [Option<String>; 3],
    ) -> Option<ProviderGrant> {
        let (region, session) = (region.into(), session.map(Into::into));
        let aws = Some(Self { region, id: id?, secret: secret?.into(), session });
        Some(ProviderGrant { aws, ..ProviderGrant::default() })
    }
}

impl ProviderGrant {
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
            Self::AwsFile { .. } => "the AWS credentials file".into(),
            Self::Command { name, .. } => name.to_string(),
        }
    }

    pub async fn fetch(&self, commands: &HostCommands) -> Result<ProviderGrant> {
        let (argv, reads, printed) = match self {
            Self::Fixed(_, grant) => return Ok(grant.clone()),
            Self::AwsFile { profile, region } => {
                let keys = AwsKeys::grant(region, profile.values(aws::KEY_NAMES, commands)?);
                return keys.ok_or_else(|| Error::new("the profile lacks one of its two keys"));
            }
            Self::Command { argv, reads, printed, .. } => (argv, reads, printed),
        };
        reads.iter().try_for_each(|path| commands.exposure.check(path))?;
        let after = |life| Timestamp::now().checked_add(life).ok();
        let json = async || -> Result<Value> {
            Ok(json::parse(&commands.output(argv, b"").await?).unwrap_or_default())
        };
        // The output is not quoted: it may hold part of a secret.
        let unread = || Error::new("it printed no JSON with a credential");
        match printed {
            GrantFormat::Key(life, fixed) => {
                let value = commands.secret(argv).await?;
                if value.expose_secret().starts_with("sk-ant-oat") {
                    return Err(Error::new("it printed a subscription's token").suggest(
                        "clause brokers API keys only; sign in with {}",
                        Suggestion::in_same_scope("login"),
                    ));
                }
                let [key, bearer] =
                    [&fixed.key, &fixed.bearer].map(|set| set.clone().or(Some(value.clone())));
                Ok(ProviderGrant { key, bearer, aws: None, stale_at: after(*life) })
            }
            GrantFormat::Token => {
                let bearer = Some(commands.secret(argv).await?);
                let stale_at = after(TOKEN_LIFE);
                Ok(ProviderGrant { bearer, stale_at, ..ProviderGrant::default() })
            }
            GrantFormat::AzureToken => azure(&json().await?).ok_or_else(unread),
            GrantFormat::AwsKeys(region) => {
                let mut printed = json().await;
                if self.name() == "aws" {
                    let hint = "a role or a single sign-on needs the AWS CLI 2.9 or later";
                    printed = printed.map_err(|error| error.hint(hint));
                }
                aws(&printed?, region).ok_or_else(unread)
            }
        }
    }
}

fn azure(printed: &Value) -> Option<ProviderGrant> {
    let end = printed["expires_on"].as_i64().and_then(|time| Timestamp::from_second(time).ok());
    Some(ProviderGrant {
        bearer: Some(printed["accessToken"].as_str()?.into()),
        stale_at: end.and_then(|end| end.checked_sub(MARGIN).ok()),
        ..ProviderGrant::default()
    })
}

/// As `aws configure export-credentials` prints them, or `aws sts assume-role`.
fn aws(printed: &Value, region: &str) -> Option<ProviderGrant> {
    let keys = printed.get("Credentials").unwrap_or(printed);
    let end = keys["Expiration"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
    let stale_at = end.and_then(|end| end.checked_sub(MARGIN).ok());
    let names = ["AccessKeyId", "SecretAccessKey", "SessionToken"];
    let values = names.map(|name| keys[name].as_str().map(String::from));
    Some(ProviderGrant { stale_at, ..AwsKeys::grant(region, values)? })
}
