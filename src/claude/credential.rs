//! Chooses the credential for a session.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::provider::{self, HostSettings, Provider};
use super::switches::{self, Cloud};
use super::{keychain, state};
use crate::claude_names::{
    self, API_KEY, AUTH_TOKEN, BASE_URL, LOGIN_FILE, LOGIN_FOLDER, OAUTH_TOKEN, STATE_FILE,
};
use crate::error::{Error, Kind, Result};
use crate::files::{self, Untrusted};
use crate::home::settings::Auth;
use crate::home::{Profile, Setup, upgrade};
use crate::host::Host;
use crate::json;

/// A token that expires sooner than this would fail early in the session.
const MARGIN_MILLISECONDS: i64 = 60_000;

#[derive(Clone, Debug, Default)]
pub enum Credential {
    /// There is none yet: Claude offers its sign-in.
    #[default]
    Missing,
    /// Claude's own sign-in, kept inside the profile.
    Login,
    /// Stays on the host. `variable` is the one that the agent reads it from. Where [`API_KEY`] and
    /// [`AUTH_TOKEN`] are both set, Claude sends both, and `bearer` is the second.
    Key {
        variable: String,
        secret: SecretString,
        bearer: Option<SecretString>,
        source: CredentialSource,
    },
    /// Stays on the host too, and may have to be renewed.
    Provider(Arc<Provider>),
    /// A subscription's access token, which is handed to Claude and never stored.
    Token { source: CredentialSource, secret: SecretString, subscription: Option<String> },
}

/// Where a credential is fetched from. This is all that a plan holds of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CredentialSource {
    Missing,
    Login,
    /// The host's variables of these names.
    KeyVariables(Vec<String>),
    /// The key that a sign-in to the Console left in the profile.
    ConsoleKey,
    /// By its name.
    Provider(String),
    TokenVariable,
    HostLogin,
    /// The access token of the profile's login.
    ProfileToken,
}

impl CredentialSource {
    /// The host's settings that hold for a session with this credential.
    pub fn settings(&self, setup: &Setup, writable: &[PathBuf]) -> Result<HostSettings> {
        match self {
            Self::KeyVariables(_) | Self::Provider(_) => HostSettings::read(setup, writable),
            _ => HostSettings::for_login(setup, writable),
        }
    }

    /// `writable` is what the session mounts to write. The variables of [`Self::settings`] must
    /// lie over the host's.
    pub fn fetch(&self, setup: &Setup, writable: &[PathBuf]) -> Result<Credential> {
        let Setup { host, profile, .. } = setup;
        let found = match self {
            Self::Missing => Some(Credential::Missing),
            Self::Login => Some(Credential::Login),
            Self::KeyVariables(names) => {
                Credential::key_among(host, names.iter().map(String::as_str))
            }
            Self::Provider(_) => Credential::brokered(&self.settings(setup, writable)?)?,
            Self::TokenVariable => Credential::token_in(host),
            Self::HostLogin => Some(Credential::host_login(host)?),
            Self::ConsoleKey | Self::ProfileToken => {
                Some(Credential::Login.without_profile_state(profile)?)
            }
        };
        found.filter(|found| found.source() == *self).ok_or_else(|| {
            Error::new(format!("{} changed while clause was starting", self.name()))
                .hint("try again")
        })
    }

    /// Whether it is the profile's login, or a part of that.
    pub fn is_profiles_login(&self) -> bool {
        matches!(self, Self::Login | Self::ConsoleKey | Self::ProfileToken)
    }

    pub fn name(&self) -> String {
        match self {
            Self::Missing => "no credential".into(),
            Self::Login | Self::ProfileToken => "the profile's login".into(),
            Self::KeyVariables(names) => names.join(" and "),
            Self::ConsoleKey => API_KEY.into(),
            Self::Provider(name) => name.clone(),
            Self::TokenVariable => OAUTH_TOKEN.into(),
            Self::HostLogin => "the host's login".into(),
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Missing => "not signed in".into(),
            Self::Login => "profile login".into(),
            Self::KeyVariables(_) | Self::ConsoleKey | Self::Provider(_) => {
                format!("{} (kept on the host)", self.name())
            }
            Self::TokenVariable | Self::HostLogin | Self::ProfileToken => {
                format!("{} (readable inside)", self.name())
            }
        }
    }
}

impl Credential {
    pub fn resolve(setup: &Setup) -> Result<Self> {
        Self::choose(setup, true)
    }

    /// What the `auth` setting chooses when the host's API keys do not count.
    pub fn subscription(setup: &Setup) -> Result<Self> {
        Self::present(setup, false)?.without_profile_state(&setup.profile)
    }

    fn choose(setup: &Setup, keys_count: bool) -> Result<Self> {
        let Setup { host, profile, .. } = setup;
        let (auth, settings) = (setup.settings.auth, HostSettings::for_profile(setup, &[])?);
        let takes_key = keys_count && matches!(auth, Auth::Auto | Auth::Env);
        let passes_cloud = switches::is_passed_inside(setup);
        let is_managed = settings.managed.signs_in() && !passes_cloud;
        if is_managed && !takes_key {
            switches::check_followed(&settings.host)?;
            return Err(Error::new("the managed settings choose the API, so no login can be used")
                .hint("set `auth` to \"auto\", and leave out --auth and --subscription"));
        }
        let own_sign_in = passes_cloud || (provider::has_own_key(setup) && !is_managed);
        let key = || match (takes_key, own_sign_in) {
            (false, _) => Ok(None),
            (true, true) => Ok(Self::key_in(host)),
            (true, false) => Self::brokered(&settings),
        };
        let token = Self::token_in(if settings.all.signs_in() { host } else { &settings.host });
        // With the profile's login, the work would go round the API that the host is set up for.
        let beats_login = is_managed
            || settings.all.sets(BASE_URL)
            || host.var(BASE_URL).is_some_and(|url| !provider::is_vendors_own(None, url))
            || switches::first_on(&settings.host).is_some();
        if beats_login
            && !own_sign_in
            && let Some(key) = key()?
        {
            return Ok(key);
        }
        Ok(match auth {
            Auth::Auto | Auth::Login if has_login(profile) => Self::Login,
            Auth::Login => Self::Missing,
            // Otherwise deleting the login from inside would win a container the host's credential.
            Auth::Auto if profile.signed_in_marker().exists() => Self::Missing,
            Auth::Auto => key()?.or(token).unwrap_or(Self::Missing),
            Auth::Env => key()?.or(token).ok_or_else(|| {
                Error::new(format!(
                    "auth is \"env\", but none of {API_KEY}, {AUTH_TOKEN} and {OAUTH_TOKEN} is set"
                ))
                .hint("export one of them, or pass `--auth auto`")
            })?,
            Auth::Host => token.map_or_else(|| Self::host_login(host), Ok)?,
        })
    }

    /// The cloud, helper or key that the host's Claude would use.
    fn brokered(settings: &HostSettings) -> Result<Option<Self>> {
        switches::check_followed(&settings.host)?;
        Ok(match Provider::find(settings)? {
            Some(provider) => Some(Self::Provider(provider.into())),
            None => Self::key_in(&settings.host),
        })
    }

    /// The helper or key, for a client that speaks only Anthropic's own API.
    pub fn without_cloud(settings: &HostSettings) -> Result<Option<Self>> {
        if let Some(switch) = switches::first_on(&settings.host) {
            return Err(Error::new(format!(
                "{switch} chooses an API that this command cannot use"
            ))
            .hint("use `clause run`, or unset it to use Anthropic's API")
            .kind(Kind::Authentication));
        }
        Self::brokered(settings)
    }

    pub fn cloud(&self) -> Option<Cloud> {
        match self {
            Self::Provider(provider) => provider.cloud,
            _ => None,
        }
    }

    pub fn key_in(host: &Host) -> Option<Self> {
        Self::key_among(host, [API_KEY, AUTH_TOKEN])
    }

    /// The first of these variables that is set.
    pub fn key_among<'a>(host: &Host, names: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let mut set =
            names.into_iter().filter_map(|name| Some((name, provider::secret(host, name)?)));
        let (variable, secret) = set.next()?;
        let bearer = set.find(|(name, _)| *name == AUTH_TOKEN).map(|(_, token)| token);
        let names = [variable].into_iter().chain(bearer.as_ref().map(|_| AUTH_TOKEN));
        let source = CredentialSource::KeyVariables(names.map(String::from).collect());
        Some(Self::Key { variable: variable.into(), secret, bearer, source })
    }

    fn token_in(host: &Host) -> Option<Self> {
        let secret = host.var(OAUTH_TOKEN)?.trim().into();
        Some(Self::Token { source: CredentialSource::TokenVariable, secret, subscription: None })
    }

    fn host_login(host: &Host) -> Result<Self> {
        let stored = if cfg!(target_os = "macos") {
            let keychain = Command::new("/usr/bin/security")
                .args(keychain::find_login(host))
                .stdin(Stdio::null())
                .output()?;
            keychain.stdout
        } else {
            files::read(&claude_names::host_folder(host).join(LOGIN_FILE))?.unwrap_or_default()
        };
        access_token(
            &stored,
            CredentialSource::HostLogin,
            "run `claude` on the host to sign in or refresh it",
        )
    }

    /// For a session without the profile's folder: the login's access token, never the rest of it.
    pub fn without_profile_state(self, profile: &Profile) -> Result<Self> {
        let Self::Login = self else { return Ok(self) };
        if let Some(secret) = console_key(profile) {
            return Ok(Self::Key {
                variable: API_KEY.into(),
                secret,
                bearer: None,
                source: CredentialSource::ConsoleKey,
            });
        }
        let hint = format!("start `clause {}` once, which refreshes it", profile.name);
        access_token(&stored_login(profile), CredentialSource::ProfileToken, &hint)
    }

    /// For commands that cannot show Claude's sign-in.
    pub fn required(setup: &Setup) -> Result<Self> {
        Self::present(setup, true)
    }

    fn present(setup: &Setup, keys_count: bool) -> Result<Self> {
        match Self::choose(setup, keys_count).map_err(|error| error.kind(Kind::Authentication))? {
            // Claude signs in to that cloud inside.
            Self::Missing if keys_count && switches::is_passed_inside(setup) => Ok(Self::Missing),
            Self::Missing => {
                let found =
                    HostSettings::for_profile(setup, &[]).and_then(|it| Self::brokered(&it));
                let other = if keys_count && matches!(found, Ok(Some(_))) {
                    "pass `--auth env` to use your API key".into()
                } else {
                    format!("export {API_KEY}")
                };
                Err(Error::new(format!("profile '{}' is not signed in", setup.profile.name))
                    .suggest(&format!("run {{}}, or {other}"), setup.command("login"))
                    .kind(Kind::Authentication))
            }
            found => Ok(found),
        }
    }

    pub fn is_brokered(&self) -> bool {
        matches!(self, Self::Key { .. } | Self::Provider(_))
    }

    pub fn is_subscription(&self) -> bool {
        matches!(self, Self::Login | Self::Token { .. })
    }

    pub fn source(&self) -> CredentialSource {
        match self {
            Self::Missing => CredentialSource::Missing,
            Self::Login => CredentialSource::Login,
            Self::Provider(provider) => CredentialSource::Provider(provider.name()),
            Self::Key { source, .. } | Self::Token { source, .. } => source.clone(),
        }
    }

    pub fn describe(&self) -> String {
        self.source().describe()
    }
}

pub fn has_login(profile: &Profile) -> bool {
    // The same file also holds the tokens of MCP servers.
    parse(&stored_login(profile))["claudeAiOauth"].is_object() || console_key(profile).is_some()
}

/// When the access token of the profile's login expires.
pub fn login_expiry(profile: &Profile) -> Option<jiff::Timestamp> {
    let milliseconds = parse(&stored_login(profile))["claudeAiOauth"]["expiresAt"].as_i64()?;
    jiff::Timestamp::from_millisecond(milliseconds).ok()
}

fn stored_login(profile: &Profile) -> Vec<u8> {
    Untrusted::open(&profile.claude_dir()).map(|folder| login_in(&folder)).unwrap_or_default()
}

/// A file at the top is one that [`upgrade::move_login`] has yet to move.
fn login_in(claude_dir: &Untrusted) -> Vec<u8> {
    let read = |folder: &Untrusted| folder.read(LOGIN_FILE, state::MAX_BYTES).ok()?;
    read(claude_dir).or_else(|| read(&claude_dir.folder(LOGIN_FOLDER)?)).unwrap_or_default()
}

/// It changes whenever the login's tokens do.
pub(super) fn login_digest(claude_dir: &Untrusted) -> String {
    blake3::hash(parse(&login_in(claude_dir))["claudeAiOauth"].to_string().as_bytes()).to_string()
}

/// It changes with every sign-in, also with one to the Console.
pub fn sign_in_digest(profile: &Profile) -> blake3::Hash {
    let key = console_key(profile).unwrap_or_default();
    blake3::hash(
        format!("{}{}", parse(&stored_login(profile))["claudeAiOauth"], key.expose_secret())
            .as_bytes(),
    )
}

fn stored(profile: &Profile, name: &str) -> Vec<u8> {
    let read = || Untrusted::open(&profile.claude_dir()).ok()?.read(name, state::MAX_BYTES).ok()?;
    read().unwrap_or_default()
}

/// A sign-in to the Console leaves an API key in Claude's configuration.
fn console_key(profile: &Profile) -> Option<SecretString> {
    const FIELD: &str = "primaryApiKey";
    let config = match upgrade::unmoved_config(profile) {
        Some(old) => files::read(&old).ok()??,
        None => stored(profile, STATE_FILE),
    };
    memchr::memmem::find(&config, FIELD.as_bytes())?;
    parse(&config)[FIELD].as_str().map(Into::into)
}

/// Notes, where no container can undo it, that the profile has signed in. Gives whether that is news.
pub fn remember_login(profile: &Profile) -> Result<bool> {
    let is_new = !profile.signed_in_marker().exists() && has_login(profile);
    if is_new {
        files::write(&profile.signed_in_marker(), "")?;
    }
    Ok(is_new)
}

fn parse(stored: &[u8]) -> Value {
    json::parse_parts(stored, &[&["claudeAiOauth"], &["primaryApiKey"]]).unwrap_or_default()
}

fn access_token(stored: &[u8], source: CredentialSource, hint: &str) -> Result<Credential> {
    let login = &parse(stored)["claudeAiOauth"];
    let refuse = |cause: &str| Error::new(format!("{} {cause}", source.name())).hint(hint);
    let token = login["accessToken"].as_str().ok_or_else(|| refuse("was not found"))?;
    let soon = jiff::Timestamp::now().as_millisecond() + MARGIN_MILLISECONDS;
    if login["expiresAt"].as_i64().is_some_and(|expiry| expiry < soon) {
        return Err(refuse("has expired"));
    }
    let subscription = login["subscriptionType"].as_str().map(str::to_owned);
    Ok(Credential::Token { source, secret: token.into(), subscription })
}
