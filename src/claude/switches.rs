//! The variables that turn Claude to another API than Anthropic's.

use crate::claude_names::{API_KEY, API_SOCKET, AUTH_TOKEN};
use crate::error::{Error, Result};
use crate::home::Setup;
use crate::host::Host;

/// Whole providers that the broker cannot sign in to.
const UNFOLLOWED: [&str; 7] = [
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD",
    "CLAUDE_CODE_USE_GATEWAY",
    "CLAUDE_CODE_USE_MANTLE",
    API_SOCKET,
    PROFILE,
    FEDERATION,
];
/// Each names an organisation to sign in to, and a profile may name an endpoint too.
const PROFILE: &str = "ANTHROPIC_PROFILE";
const FEDERATION: &str = "ANTHROPIC_FEDERATION_RULE_ID";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cloud {
    Bedrock,
    Vertex,
    Foundry,
}

impl Cloud {
    pub const ALL: [Self; 3] = [Self::Bedrock, Self::Vertex, Self::Foundry];

    pub fn chosen(host: &Host) -> Option<Self> {
        Self::ALL.into_iter().find(|cloud| is_on(host, &cloud.switch()))
    }

    pub fn switch(self) -> String {
        format!("CLAUDE_CODE_USE_{self:?}").to_uppercase()
    }

    pub(super) fn skip(self) -> String {
        format!("CLAUDE_CODE_SKIP_{self:?}_AUTH").to_uppercase()
    }

    pub fn base_url(self) -> &'static str {
        match self {
            Self::Bedrock => "ANTHROPIC_BEDROCK_BASE_URL",
            Self::Vertex => "ANTHROPIC_VERTEX_BASE_URL",
            Self::Foundry => "ANTHROPIC_FOUNDRY_BASE_URL",
        }
    }
}

pub fn all() -> Vec<String> {
    let others = UNFOLLOWED.into_iter().map(String::from);
    Cloud::ALL.into_iter().map(Cloud::switch).chain(others).collect()
}

pub(super) fn is_on(host: &Host, name: &str) -> bool {
    let value = host.var(name).unwrap_or_default().trim().to_lowercase();
    match name {
        API_SOCKET => !value.is_empty(),
        // A key comes before these.
        PROFILE | FEDERATION => {
            !value.is_empty() && [API_KEY, AUTH_TOKEN].iter().all(|key| host.var(key).is_none())
        }
        _ => ["1", "true", "yes", "on"].contains(&value.as_str()),
    }
}

pub fn first_on(host: &Host) -> Option<String> {
    all().into_iter().find(|name| is_on(host, name))
}

/// Whether the profile turns one on inside, and so leaves Claude to sign in there by itself.
pub fn is_passed_inside(setup: &Setup) -> bool {
    let container = &setup.settings.container;
    let mut inside = Host::default();
    for (name, value) in &container.env {
        inside.variables.insert(name.0.clone(), value.clone());
    }
    for name in &container.pass_env {
        if let Some(value) = setup.host.var(&name.0) {
            inside.variables.insert(name.0.clone(), value.into());
        }
    }
    first_on(&inside).is_some()
}

/// Fails where the work would otherwise go to another API than the one that the user chose.
pub fn check_followed(host: &Host) -> Result<()> {
    let Some(name) = UNFOLLOWED.into_iter().find(|name| is_on(host, name)) else {
        return Ok(());
    };
    Err(Error::new(format!("{name} chooses an API that clause cannot broker"))
        .hint(format!(
            "to let Claude sign in by itself, put {name} and its other variables in \
             container.env or container.pass_env; a session can then read them"
        ))
        .hint("to use Anthropic's API, unset it, or pass `--auth login`"))
}

/// Whether a variable chooses the API or signs in to it.
pub fn stays_on_host(variable: &str) -> bool {
    const STARTS: &str = "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_AWS_ ANTHROPIC_BASE_URL \
        ANTHROPIC_BEDROCK_ ANTHROPIC_CUSTOM_HEADERS ANTHROPIC_FOUNDRY_ ANTHROPIC_GOOGLE_CLOUD_ \
        ANTHROPIC_VERTEX_ AWS_ CLAUDE_CODE_OAUTH_TOKEN CLOUD_ML_REGION GCLOUD_PROJECT \
        GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_ VERTEX_REGION_";
    STARTS.split(' ').any(|start| variable.starts_with(start))
        || all().iter().any(|switch| switch == variable)
        || Cloud::ALL.iter().any(|cloud| cloud.skip() == variable)
}
