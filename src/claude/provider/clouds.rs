//! Each cloud's variables, endpoints and ways to sign in. clause asks no metadata service: what the
//! variables lack comes from the cloud's own command line.

use std::path::{Path, PathBuf};

use secrecy::ExposeSecret;

use super::aws::{self, AwsProfile, ini_value};
use super::grant::{GrantFormat, GrantSource};
use super::settings::AWS_EXPORT;
use super::{ApiEndpoint, AwsKeys, HostSettings, Provider, ProviderGrant, secret};
use crate::claude::switches::{Cloud, is_on};
use crate::claude_names::AUTH_TOKEN;
use crate::error::{Error, Result};
use crate::host::Host;
use crate::{files, json};

const VERTEX_PROJECT: &str = "ANTHROPIC_VERTEX_PROJECT_ID";

impl Cloud {
    pub(super) fn placeholder(self) -> &'static str {
        match self {
            Self::Bedrock => "AWS_BEARER_TOKEN_BEDROCK",
            Self::Vertex => AUTH_TOKEN,
            Self::Foundry => "ANTHROPIC_FOUNDRY_API_KEY",
        }
    }

    /// Where the cloud's own sign-in is skipped, the provider keeps the source that it has.
    pub(super) fn configure(
        self,
        configured: &HostSettings,
        provider: &mut Provider,
    ) -> Result<()> {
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
    let grant = ProviderGrant { bearer: Some(secret(host, name)?), ..ProviderGrant::default() };
    Some(GrantSource::Fixed(name.into(), grant))
}

fn command(line: &'static str, reads: Vec<PathBuf>, printed: GrantFormat) -> GrantSource {
    let name = line.split(' ').next().unwrap_or_default();
    GrantSource::Command { name, argv: line.split(' ').map(String::from).collect(), reads, printed }
}

fn bedrock(configured: &HostSettings, provider: &mut Provider) -> Result<()> {
    let host = &configured.host;
    let profile = AwsProfile::of(host);
    let region = match host.var("AWS_REGION").or(host.var("AWS_DEFAULT_REGION")) {
        Some(region) => region.into(),
        None => {
            let [region] = profile.values(["region"], &configured.commands)?;
            region.unwrap_or("us-east-1".into())
        }
    };
    let region = label(&region, "the AWS region")?;
    let options = ["ANTHROPIC_BEDROCK_REGION_PREFIX", "ANTHROPIC_BEDROCK_SERVICE_TIER"];
    provider.variables.extend(configured.passed(|name| options.contains(&name)));
    provider.variables.insert("AWS_REGION".into(), region.clone());
    let at = |service: &str| format!("https://{service}.{region}.amazonaws.com");
    provider.endpoints = match host.var(Cloud::Bedrock.base_url()) {
        Some(url) => vec![ApiEndpoint::for_all(url)],
        None => vec![
            ApiEndpoint { path: "/inference-profiles".into(), url: at("bedrock") },
            ApiEndpoint::for_all(&at("bedrock-runtime")),
        ],
    };

    let exported = aws::KEY_NAMES.map(|name| Some(host.var(name)?.trim().into()));
    provider.source = if let Some(token) = bearer_in(host, Cloud::Bedrock.placeholder()) {
        token
    } else if is_on(host, &Cloud::Bedrock.skip()) {
        return Ok(());
    } else if let Some(argv) = configured.all.command(AWS_EXPORT) {
        let (reads, printed) = (profile.files.into(), GrantFormat::AwsKeys(region));
        GrantSource::Command { name: AWS_EXPORT, argv, reads, printed }
    } else if let Some(grant) = AwsKeys::grant(&region, exported)
        && host.var("AWS_PROFILE").is_none()
    {
        GrantSource::Fixed(aws::KEY_NAMES[0].into(), grant)
    } else {
        aws_profile_source(configured, profile, region)?
    };
    Ok(())
}

/// Plain keys need no program, which matters because version 1 of `aws` cannot export them.
fn aws_profile_source(
    configured: &HostSettings,
    profile: AwsProfile,
    region: String,
) -> Result<GrantSource> {
    let [id, role] = profile.values([aws::KEY_NAMES[0], "role_arn"], &configured.commands)?;
    if id.is_some() && role.is_none() {
        return Ok(GrantSource::AwsFile { profile, region });
    }
    if configured.host.which("aws").is_none() {
        return Err(Error::new(format!(
            "there are no keys for the AWS profile '{}'",
            profile.name
        ))
        .hint("sign in with version 2 of the AWS CLI, or export AWS_BEARER_TOKEN_BEDROCK"));
    }
    let line = "aws configure export-credentials --format process";
    Ok(command(line, profile.files.into(), GrantFormat::AwsKeys(region)))
}

fn gcloud_folder(host: &Host) -> PathBuf {
    host.resolve(host.var("CLOUDSDK_CONFIG").unwrap_or("~/.config/gcloud"))
}

/// From the variables, the key file, or gcloud's active configuration.
fn google_project(configured: &HostSettings) -> Result<Option<String>> {
    let host = &configured.host;
    let names = [VERTEX_PROJECT, "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT"];
    if let Some(project) = names.into_iter().find_map(|name| host.var(name)) {
        return Ok(Some(project.trim().into()));
    }
    let read = |file: &Path| -> Result<Option<String>> {
        if !file.is_file() {
            return Ok(None);
        }
        configured.commands.exposure.check(file)?;
        files::read_text(file)
    };
    if let Some(file) = host.var("GOOGLE_APPLICATION_CREDENTIALS")
        && let Some(key) =
            read(&host.resolve(file))?.and_then(|text| json::parse(text.as_bytes()).ok())
        && let Some(project) = key.get("project_id").and_then(|project| project.as_str())
    {
        return Ok(Some(project.into()));
    }
    if let Some(project) = host.var("CLOUDSDK_CORE_PROJECT") {
        return Ok(Some(project.trim().into()));
    }
    let folder = gcloud_folder(host);
    let active = match host.var("CLOUDSDK_ACTIVE_CONFIG_NAME") {
        Some(name) => name.into(),
        None => read(&folder.join("active_config"))?.unwrap_or("default".into()),
    };
    let text = read(&folder.join(format!("configurations/config_{}", active.trim())))?;
    Ok(text.and_then(|text| ini_value(&text, "core", "project")))
}

fn vertex(configured: &HostSettings, provider: &mut Provider) -> Result<()> {
    let host = &configured.host;
    let project = google_project(configured)?.ok_or_else(|| {
        Error::new("no project is named")
            .hint(format!("export {VERTEX_PROJECT}, or run `gcloud config set project PROJECT`"))
    })?;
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
        provider.endpoints.push(ApiEndpoint {
            path: format!("/projects/{project}/locations/{region}/"),
            url: host.var(Cloud::Vertex.base_url()).map_or(own, String::from),
        });
        provider.variables.insert(name, region);
    }
    provider.variables.insert(VERTEX_PROJECT.into(), project);
    provider.variables.insert(Cloud::Vertex.skip(), "1".into());
    if is_on(host, &Cloud::Vertex.skip()) {
        return Ok(());
    }
    if let Some(payer) = host.var("GOOGLE_CLOUD_QUOTA_PROJECT") {
        let own = provider.headers.as_ref().map_or("", |lines| lines.expose_secret());
        provider.headers = Some(format!("x-goog-user-project: {payer}\n{own}").into());
    }
    let key_file = host.var("GOOGLE_APPLICATION_CREDENTIALS").map(|path| host.resolve(path));
    let reads = key_file.into_iter().chain([gcloud_folder(host)]).collect();
    provider.source =
        command("gcloud auth application-default print-access-token", reads, GrantFormat::Token);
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
    provider.endpoints = vec![ApiEndpoint::for_all(&url)];
    let name = Cloud::Foundry.placeholder();
    provider.source = if let Some(token) = bearer_in(host, "ANTHROPIC_FOUNDRY_AUTH_TOKEN") {
        token
    } else if let key @ Some(_) = secret(host, name) {
        GrantSource::Fixed(name.into(), ProviderGrant { key, ..ProviderGrant::default() })
    } else if is_on(host, &Cloud::Foundry.skip()) {
        return Ok(());
    } else {
        command(
            "az account get-access-token --resource https://cognitiveservices.azure.com --output json",
            vec![host.resolve(host.var("AZURE_CONFIG_DIR").unwrap_or("~/.azure"))],
            GrantFormat::AzureToken,
        )
    };
    Ok(())
}
