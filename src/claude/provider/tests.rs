//! Nothing here is fetched or dialled.

use super::*;
use crate::claude::Credential;

/// The credential and each endpoint, or the error. `variables` is `NAME=value NAME=value`.
fn found(variables: &str, files: &[(&str, &str)]) -> String {
    let scratch = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = scratch.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let pairs = variables.split_whitespace().filter_map(|pair| pair.split_once('='));
    let variables = pairs.map(|(name, value)| (name.into(), value.into())).collect();
    let host = Host { home: scratch.path().into(), variables, ..Host::default() };
    match Credential::resolve(&Setup::load(host, &Default::default(), Default::default()).unwrap())
    {
        Ok(Credential::Provider(provider)) => {
            let endpoints = provider.endpoints.iter().map(|to| format!(" {}>{}", to.path, to.url));
            provider.name() + &endpoints.collect::<String>()
        }
        Ok(other) => other.source().name(),
        Err(error) => error.message,
    }
}

#[test]
fn each_cloud_has_its_endpoints_and_its_source() {
    let aws = [
        (
            ".aws/config",
            "\u{feff}[default]\r\nregion=a\r\n\r\n[profile w] # work\r\n region = eu-1 ; x",
        ),
        (".aws/credentials", "[w]\naws_access_key_id = a\nAWS_SECRET_ACCESS_KEY = b"),
    ];
    let lines = [
        "CLAUDE_CODE_USE_BEDROCK=1 AWS_PROFILE=w AWS_ACCESS_KEY_ID=a AWS_SECRET_ACCESS_KEY=b",
        "CLAUDE_CODE_USE_BEDROCK=true AWS_BEARER_TOKEN_BEDROCK=a ANTHROPIC_BEDROCK_BASE_URL=http://g",
        "CLAUDE_CODE_USE_BEDROCK=1",
        "CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=x.example/",
        "CLAUDE_CODE_USE_BEDROCK=0",
        "CLAUDE_CODE_USE_VERTEX=1 GCLOUD_PROJECT=p CLOUD_ML_REGION=global VERTEX_REGION_A=eu VERTEX_REGION_B=asia-1",
        "CLAUDE_CODE_USE_VERTEX=1",
        "CLAUDE_CODE_USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_RESOURCE=r",
    ];
    insta::assert_snapshot!(lines.map(|variables| found(variables, &aws)).join("\n"));
}

#[test]
fn what_worked_without_a_provider_still_wins() {
    let helper = (
        ".claude/settings.json",
        r#"{"apiKeyHelper":"a","env":{"ANTHROPIC_BASE_URL":"http://g"}}"#,
    );
    assert_eq!(found("", &[helper]), "apiKeyHelper >http://g");
    assert_eq!(found("ANTHROPIC_API_KEY=a", &[helper]), "ANTHROPIC_API_KEY");
    let login = (".clause/profiles/default/.claude/.credentials.json", r#"{"claudeAiOauth":{}}"#);
    assert_eq!(found("", &[helper, login]), "the profile's login");
    assert_eq!(found("", &[helper, (".clause/profiles/default/signed-in", "")]), "no credential");
    assert_eq!(found("", &[(helper.0, "{")]), "no credential");

    let foundry = "CLAUDE_CODE_USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_BASE_URL=http://f";
    assert_eq!(found(&format!("{foundry} ANTHROPIC_API_KEY=a"), &[]), "Foundry by az >http://f");
    let passed = (".clause/config.toml", "container.pass_env = ['CLAUDE_CODE_USE_FOUNDRY']");
    assert_eq!(found(foundry, &[passed]), "no credential");
    let gateway = format!("{foundry} CLAUDE_CODE_SKIP_FOUNDRY_AUTH=1");
    assert_eq!(found(&gateway, &[helper]), "Foundry by apiKeyHelper >http://f");
}
