//! Each cloud's variables, endpoints and ways to sign in. clause asks no metadata service: what the
//! variables lack comes from the cloud's own command line.

use std::path::{Path, PathBuf};

use secrecy::ExposeSecret;

use super::grant::{AwsKeys, Grant, GrantSource, Printed};
use super::{AUTH_TOKEN, Configured, Endpoint, Provider, is_on, secret};
use crate::error::{Error, Result};
use crate::files;
use crate::host::Host;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cloud {
    Bedrock,
    Vertex,
    Foundry,
}

impl Cloud {
    pub(super) const ALL: [Self; 3] = [Self::Bedrock, Self::Vertex, Self::Foundry];

    pub fn chosen(host: &Host) -> Option<Self> {
        Self::ALL.into_iter().find(|cloud| is_on(host, &cloud.switch()))
    }

    pub(super) fn switch(self) -> String {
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

    pub(super) fn placeholder(self) -> &'static str {
        match self {
            Self::Bedrock => "AWS_BEARER_TOKEN_BEDROCK",
            Self::Vertex => AUTH_TOKEN,
            Self::Foundry => "ANTHROPIC_FOUNDRY_API_KEY",
        }
    }

    /// Where the cloud's own sign-in is skipped, the provider keeps the source that it has.
    pub(super) fn configure(self, configured: &Configured, provider: &mut Provider) -> Result<()> {
        provider.variables.insert(self.switch(), "1".into());
        match self {
            Self::Bedrock => bedrock(configured, provider),
            Self::Vertex => vertex(configured, provider),
            Self::Foundry => foundry(&configured.host, provider),
        }
    }
}

/// It becomes part of a host's name or of a path.
fn label(value: &str, what: &str) -> Result<String> {
    let value = value.trim();
    if value.is_empty() || !value.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        return Err(Error::new(format!("{what} is not a plain name"))
            .hint("write it with letters, digits and '-' only"));
    }
    Ok(value.into())
}

fn bearer_in(host: &Host, name: &str) -> Option<GrantSource> {
    let grant = Grant { bearer: Some(secret(host, name)?), ..Grant::default() };
    Some(GrantSource::Fixed(name.into(), grant))
}

fn command(line: &'static str, reads: Vec<PathBuf>, printed: Printed) -> GrantSource {
    let name = line.split(' ').next().unwrap_or_default();
    GrantSource::Command { name, argv: line.split(' ').map(String::from).collect(), reads, printed }
}

fn bedrock(configured: &Configured, provider: &mut Provider) -> Result<()> {
    let host = &configured.host;
    let config = host.resolve(host.var("AWS_CONFIG_FILE").unwrap_or("~/.aws/config"));
    let keys =
        host.resolve(host.var("AWS_SHARED_CREDENTIALS_FILE").unwrap_or("~/.aws/credentials"));
    let profile = host.var("AWS_PROFILE").unwrap_or("default");
    let in_file = |file: &Path, key: &str| -> Result<Option<String>> {
        file.exists().then(|| configured.commands.check(file)).transpose()?;
        Ok(files::read_text(file)?.and_then(|text| ini_value(&text, profile, key)))
    };
    let region = match host.var("AWS_REGION").or(host.var("AWS_DEFAULT_REGION")) {
        Some(region) => region.into(),
        None => in_file(&config, "region")?.unwrap_or("us-east-1".into()),
    };
    let region = label(&region, "the AWS region")?;
    provider.variables.extend(configured.passed(|name| name == "ANTHROPIC_BEDROCK_REGION_PREFIX"));
    provider.variables.insert("AWS_REGION".into(), region.clone());
    let at = |service: &str| format!("https://{service}.{region}.amazonaws.com");
    provider.endpoints = match host.var(Cloud::Bedrock.base_url()) {
        Some(url) => vec![Endpoint::for_all(url)],
        None => vec![
            Endpoint { path: "/inference-profiles".into(), url: at("bedrock") },
            Endpoint::for_all(&at("bedrock-runtime")),
        ],
    };

    let fixed = |name: &str, [id, secret, session]: [Option<String>; 3]| {
        let (region, session) = (region.clone(), session.map(Into::into));
        let aws = Some(AwsKeys { region, id: id?, secret: secret?.into(), session });
        Some(GrantSource::Fixed(name.into(), Grant { aws, ..Grant::default() }))
    };
    let names = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
    let exported = fixed(names[0], names.map(|name| Some(host.var(name)?.trim().into())));
    let printed = Printed::AwsKeys(region.clone());
    provider.source = if let Some(token) = bearer_in(host, Cloud::Bedrock.placeholder()) {
        token
    } else if is_on(host, &Cloud::Bedrock.skip()) {
        return Ok(());
    } else if let Some(argv) = configured.command("awsCredentialExport") {
        GrantSource::Command { name: "awsCredentialExport", argv, reads: vec![config], printed }
    } else if let Some(exported) = exported.filter(|_| host.var("AWS_PROFILE").is_none()) {
        exported
    } else if host.which("aws").is_some() {
        command("aws configure export-credentials --format process", vec![config, keys], printed)
    } else {
        let [id, secret, session] = names.map(|name| in_file(&keys, &name.to_lowercase()));
        fixed("the AWS credentials file", [id?, secret?, session?]).ok_or_else(|| {
            Error::new(format!("there are no keys for the AWS profile '{profile}'"))
                .hint("install the AWS CLI and sign in with it, or export AWS_BEARER_TOKEN_BEDROCK")
        })?
    };
    Ok(())
}

/// A profile's value in one of AWS's two files.
pub(super) fn ini_value(text: &str, profile: &str, key: &str) -> Option<String> {
    let mut section = "";
    text.lines().find_map(|line| {
        let line = line.split(['#', ';']).next()?.trim();
        if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            section = name.trim().trim_start_matches("profile ").trim_start();
        }
        let (name, value) = line.split_once('=')?;
        (section == profile && name.trim().eq_ignore_ascii_case(key)).then(|| value.trim().into())
    })
}

fn vertex(configured: &Configured, provider: &mut Provider) -> Result<()> {
    const PROJECT: &str = "ANTHROPIC_VERTEX_PROJECT_ID";
    let host = &configured.host;
    let project = [PROJECT, "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT"].map(|name| host.var(name));
    let project = project
        .into_iter()
        .flatten()
        .next()
        .map(str::trim)
        .ok_or_else(|| Error::new("no project is named").hint(format!("export {PROJECT}")))?;
    // An old project's id starts with its domain.
    label(&project.replace(['.', ':'], ""), "the project")?;
    let mut regions = configured.passed(|name| name.starts_with("VERTEX_REGION_"));
    regions.retain(|_, region| !region.is_empty());
    let usual = host.var("CLOUD_ML_REGION").unwrap_or("us-east5");
    regions.insert("CLOUD_ML_REGION".into(), usual.into());
    provider.endpoints.clear();
    for (name, region) in regions {
        let region = label(&region, &name)?;
        let own = match region.as_str() {
            "global" => "https://aiplatform.googleapis.com/v1".into(),
            "us" | "eu" => format!("https://aiplatform.{region}.rep.googleapis.com/v1"),
            _ => format!("https://{region}-aiplatform.googleapis.com/v1"),
        };
        // The token opens every project of the user's, so the path names the one.
        provider.endpoints.push(Endpoint {
            path: format!("/projects/{project}/locations/{region}/"),
            url: host.var(Cloud::Vertex.base_url()).map_or(own, String::from),
        });
        provider.variables.insert(name, region);
    }
    provider
        .variables
        .extend([(PROJECT.into(), project.into()), (Cloud::Vertex.skip(), "1".into())]);
    if is_on(host, &Cloud::Vertex.skip()) {
        return Ok(());
    }
    if let Some(payer) = host.var("GOOGLE_CLOUD_QUOTA_PROJECT") {
        let own = provider.headers.as_ref().map_or("", |lines| lines.expose_secret());
        provider.headers = Some(format!("x-goog-user-project: {payer}\n{own}").into());
    }
    let folder = host.var("CLOUDSDK_CONFIG").unwrap_or("~/.config/gcloud");
    let reads = host.var("GOOGLE_APPLICATION_CREDENTIALS").into_iter().chain([folder]);
    let reads = reads.map(|path| host.resolve(path)).collect();
    provider.source =
        command("gcloud auth application-default print-access-token", reads, Printed::Token);
    Ok(())
}

fn foundry(host: &Host, provider: &mut Provider) -> Result<()> {
    const RESOURCE: &str = "ANTHROPIC_FOUNDRY_RESOURCE";
    let url = match (host.var(Cloud::Foundry.base_url()), host.var(RESOURCE)) {
        (Some(url), _) => url.into(),
        (_, Some(name)) => {
            format!("https://{}.services.ai.azure.com/anthropic", label(name, RESOURCE)?)
        }
        _ => return Err(Error::new("no resource is named").hint(format!("export {RESOURCE}"))),
    };
    provider.endpoints = vec![Endpoint::for_all(&url)];
    let name = Cloud::Foundry.placeholder();
    provider.source = if let Some(token) = bearer_in(host, "ANTHROPIC_FOUNDRY_AUTH_TOKEN") {
        token
    } else if let key @ Some(_) = secret(host, name) {
        GrantSource::Fixed(name.into(), Grant { key, ..Grant::default() })
    } else if is_on(host, &Cloud::Foundry.skip()) {
        return Ok(());
    } else {
        command(
            "az account get-access-token --resource https://cognitiveservices.azure.com --output json",
            vec![host.resolve(host.var("AZURE_CONFIG_DIR").unwrap_or("~/.azure"))],
            Printed::AzureToken,
        )
    };
    Ok(())
}
