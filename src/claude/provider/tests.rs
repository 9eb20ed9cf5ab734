//! Nothing here is fetched or dialled.

use serde_json::{Value, json};

use super::*;
use crate::claude::Credential;
use crate::home::Setup;

const USERS: &str = ".claude/settings.json";
const MANAGED: &str = "managed/managed-settings.json";
const LOGIN: (&str, &str) =
    (".clause/profiles/default/.claude/.credentials.json", r#"{"claudeAiOauth":{}}"#);

/// `variables` is `NAME=value NAME=value`. The files are in the home folder, which is also the
/// system's root.
fn scene(variables: &str, files: &[(&str, &str)]) -> (tempfile::TempDir, Setup) {
    let scratch = tempfile::tempdir().unwrap();
    let home = scratch.path().canonicalize().unwrap();
    for (name, text) in files {
        let path = home.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let variables = format!("{}=~/managed {variables}", managed::FOLDER_VARIABLE);
    let pairs = variables.split_whitespace().filter_map(|pair| pair.split_once('='));
    let variables = pairs.map(|(name, value)| (name.into(), value.into())).collect();
    let host = Host { system_root: Some(home.clone()), home, variables, ..Host::default() };
    (scratch, Setup::load(host, &Default::default(), Default::default()).unwrap())
}

/// The credential and each endpoint, or the error.
fn found(variables: &str, files: &[(&str, &str)]) -> String {
    let (_scratch, setup) = scene(variables, files);
    match Credential::resolve(&setup) {
        Ok(Credential::Provider(provider)) => {
            let endpoints = provider.endpoints.iter().map(|to| format!(" {}>{}", to.path, to.url));
            provider.name() + &endpoints.collect::<String>()
        }
        Ok(other) => {
            let settings = other.source().settings(&setup, &[]).unwrap();
            let url = settings.host.var(BASE_URL).map(|url| format!(" >{url}"));
            other.source().name() + &url.unwrap_or_default()
        }
        Err(error) => error.message.replace(setup.host.home.to_str().unwrap(), "~"),
    }
}

fn naming(url: &str) -> String {
    json!({ "env": { BASE_URL: url } }).to_string()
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
fn the_region_and_the_project_come_from_the_clouds_own_files() {
    let keys = "[default]\nregion = b\naws_access_key_id = a\naws_secret_access_key = b";
    let aws = [(".aws/credentials", keys), (".aws/config", "[default]\nregion = a")];
    assert!(found("CLAUDE_CODE_USE_BEDROCK=1", &aws).ends_with("bedrock-runtime.b.amazonaws.com"));
    let role = [aws[0], (aws[1].0, "[default]\nrole_arn = a\nsource_profile = default")];
    assert!(found("CLAUDE_CODE_USE_BEDROCK=1", &role).contains("no keys for the AWS profile"));

    let google = [
        ("key.json", r#"{"project_id":"keyed"}"#),
        (".config/gcloud/active_config", "work\n"),
        (".config/gcloud/configurations/config_work", "[core]\naccount = a\nproject = active"),
    ];
    for (variables, project) in [
        ("", "active"),
        ("GOOGLE_APPLICATION_CREDENTIALS=~/key.json", "keyed"),
        ("GOOGLE_APPLICATION_CREDENTIALS=~/key.json GCLOUD_PROJECT=named", "named"),
    ] {
        let found = found(&format!("CLAUDE_CODE_USE_VERTEX=1 {variables}"), &google);
        assert!(found.contains(&format!(" /projects/{project}/")), "{found}");
    }
}

#[test]
fn each_file_lies_over_the_one_before() {
    let names = [
        ".claude.json",
        USERS,
        MANAGED,
        "managed/managed-settings.d/10.json",
        "managed/managed-settings.d/9.json",
    ];
    let texts = names.map(naming);
    let files: Vec<_> = names.into_iter().zip(texts.iter().map(String::as_str)).collect();
    let ignored =
        [("managed/managed-settings.d/.z.json", "{"), ("managed/managed-settings.d/z", "{")];
    for count in 0..=files.len() {
        let winner = files[..count].last().map_or("shell", |(name, _)| name);
        let files = [&files[..count], &ignored].concat();
        let found = found("ANTHROPIC_API_KEY=a ANTHROPIC_BASE_URL=shell", &files);
        assert_eq!(found, format!("ANTHROPIC_API_KEY >{winner}"));
    }
}

#[test]
fn the_api_that_the_host_is_set_up_for_is_used_or_the_launch_stops() {
    let (url, key) = (naming("g"), "ANTHROPIC_API_KEY=a");
    let helper = r#"{"apiKeyHelper":"a","env":{"ANTHROPIC_BASE_URL":"g"}}"#;
    let only_helper = r#"{"apiKeyHelper":"a"}"#;
    let foundry = r#"{"env":{"CLAUDE_CODE_USE_FOUNDRY":1,"ANTHROPIC_FOUNDRY_BASE_URL":"f"}}"#;
    let skipped =
        "CLAUDE_CODE_USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_BASE_URL=f CLAUDE_CODE_SKIP_FOUNDRY_AUTH=1";
    let mantle = "CLAUDE_CODE_USE_MANTLE=1";
    let config = |text| (".clause/config.toml", text);
    let own_login = config("auth = 'login'");
    let own_cloud = config("container.pass_env = ['CLAUDE_CODE_USE_MANTLE']");
    let own_key = config("container.env.ANTHROPIC_API_KEY = 'a'");
    let signed_in = (".clause/profiles/default/signed-in", "");
    let cases: &[(&str, &[_], &str)] = &[
        ("", &[(USERS, helper)], "apiKeyHelper >g"),
        (key, &[(USERS, helper)], "apiKeyHelper >g"),
        (key, &[(USERS, foundry)], "Foundry by az >f"),
        (skipped, &[(USERS, helper)], "Foundry by apiKeyHelper >f"),
        (key, &[(USERS, r#"{"env":{"ANTHROPIC_API_KEY":""}}"#)], "no credential"),
        ("", &[(USERS, r#"{"env":{"CLAUDE_CODE_OAUTH_TOKEN":"a"}}"#)], "CLAUDE_CODE_OAUTH_TOKEN"),
        ("", &[(USERS, &url), LOGIN], "the profile's login >g"),
        (key, &[(USERS, &url), LOGIN], "ANTHROPIC_API_KEY >g"),
        ("ANTHROPIC_API_KEY=a ANTHROPIC_BASE_URL=g", &[LOGIN], "ANTHROPIC_API_KEY >g"),
        ("ANTHROPIC_AUTH_TOKEN=a ANTHROPIC_BASE_URL=g", &[signed_in], "ANTHROPIC_AUTH_TOKEN >g"),
        ("ANTHROPIC_BASE_URL=g", &[(USERS, only_helper), LOGIN], "apiKeyHelper >g"),
        (
            "ANTHROPIC_API_KEY=a ANTHROPIC_BASE_URL=https://api.anthropic.com/",
            &[LOGIN],
            "the profile's login >https://api.anthropic.com/",
        ),
        ("", &[(USERS, helper), LOGIN], "apiKeyHelper >g"),
        ("", &[(USERS, foundry), LOGIN], "Foundry by az >f"),
        ("", &[(USERS, helper), LOGIN, own_login], "the profile's login"),
        (key, &[(USERS, only_helper), LOGIN], "the profile's login"),
        (key, &[(USERS, only_helper), signed_in], "no credential"),
        ("", &[(USERS, helper), own_key], "no credential"),
        ("", &[(MANAGED, helper), own_key], "apiKeyHelper >g"),
        ("", &[(MANAGED, foundry), own_login], "the managed settings choose the API"),
        (mantle, &[LOGIN], "CLAUDE_CODE_USE_MANTLE chooses an API that clause cannot broker"),
        (mantle, &[LOGIN, own_login], "the profile's login"),
        (mantle, &[own_cloud], "no credential"),
        (key, &[(USERS, &url), own_cloud], "ANTHROPIC_API_KEY >g"),
        (key, &[(USERS, &url), own_key], "ANTHROPIC_API_KEY >g"),
        (key, &[(USERS, &url), LOGIN, own_login], "the profile's login"),
        (
            "ANTHROPIC_API_KEY=a CLAUDE_CODE_USE_ANTHROPIC_AWS=1",
            &[],
            "CLAUDE_CODE_USE_ANTHROPIC_AWS chooses",
        ),
        ("ANTHROPIC_API_KEY=a ANTHROPIC_UNIX_SOCKET=/a", &[], "ANTHROPIC_UNIX_SOCKET chooses"),
        (key, &[(USERS, "{"), (MANAGED, " ")], "ANTHROPIC_API_KEY"),
        (key, &[(USERS, &url[1..])], "~/.claude/settings.json may choose the API"),
        (key, &[(MANAGED, "{")], "the managed settings in ~/managed/managed-settings.json are not"),
        (
            key,
            &[(MANAGED, r#"{"policyHelper":{}}"#)],
            "the managed settings come from a policyHelper",
        ),
    ];
    for (variables, files, expected) in cases {
        let found = found(variables, files);
        let is_error = found.split(' ').count() > 5;
        let fits = if is_error { found.starts_with(expected) } else { found == *expected };
        assert!(fits, "{variables} {files:?}: {found}");
    }
}

#[test]
fn no_file_that_the_session_can_write_names_the_endpoint() {
    for name in [".claude.json", USERS, MANAGED, "managed/managed-settings.d/a.json"] {
        let (_scratch, setup) = scene("", &[(name, &naming("g"))]);
        let error = HostSettings::read(&setup, &[setup.host.home.join(name)]).err().unwrap();
        assert!(error.message.contains("a container can write"), "{name}");
    }
    let off = r#"{"env":{"CLAUDE_CODE_USE_BEDROCK":"0","HTTPS_PROXY":"p"}}"#;
    let (_scratch, setup) = scene("", &[(USERS, off)]);
    assert!(HostSettings::read(&setup, &[setup.host.home.join(USERS)]).unwrap().all.is_empty());
}

#[test]
fn no_variable_in_the_settings_makes_a_containers_file_trusted() {
    let moved = r#"{"apiKeyHelper":"key","env":{"CLAUSE_HOME":"/elsewhere"}}"#;
    for file in [USERS, MANAGED] {
        let (_scratch, setup) = scene("", &[(file, moved)]);
        let exposure = HostSettings::read(&setup, &[]).unwrap().commands.exposure;
        assert!(exposure.is_writable(&setup.profile.claude_dir().join("key")), "{file}");
    }
}

#[test]
fn a_device_profile_takes_the_place_of_the_managed_files() {
    let (in_file, in_profile) = (naming("file"), naming("profile"));
    let mut files = vec![
        ("etc/claude-code/managed-settings.json", in_file.as_str()),
        ("Library/Application Support/ClaudeCode/managed-settings.json", &in_file),
    ];
    let url = |files: &[(&str, &str)]| {
        let (_scratch, setup) = scene("CLAUSE_MANAGED_SETTINGS=", files);
        // The profile is JSON already, so a stand-in for plutil need only print it.
        let install =
            "mkdir -p usr/bin; printf '#!/bin/sh\\ncat \"$6\"' >usr/bin/plutil; chmod +x usr/bin/*";
        let mut shell = std::process::Command::new("/bin/sh");
        shell.args(["-ec", install]).current_dir(&setup.host.home);
        assert!(shell.status().unwrap().success());
        HostSettings::read(&setup, &[]).unwrap().host.variables[BASE_URL].clone()
    };
    assert_eq!(url(&files), "file");
    files.push(("Library/Managed Preferences/com.anthropic.claudecode.plist", &in_profile));
    assert_eq!(url(&files), "profile");
}

#[test]
fn a_container_gets_every_restriction_and_no_secret() {
    let key = format!("ghp_{}", "a1B2".repeat(9));
    let first = json!({
        "apiKeyHelper": "vault",
        "sandbox": { "enabled": true },
        "permissions": { "deny": ["Bash(TOKEN=abc *)", format!("Bash(a {key})")] },
        "env": {
            BASE_URL: "https://g.example", AUTH_TOKEN: "a", "HTTPS_PROXY": "http://p.example",
            "DISABLE_TELEMETRY": "1", "OTEL_RESOURCE_ATTRIBUTES": "team=a", "SERVICE_TOKEN": "a",
        },
    });
    let second = r#"{"permissions":{"deny":["Bash(TOKEN=abc *)","WebFetch"]}}"#;
    let files = [(MANAGED, &*first.to_string()), ("managed/managed-settings.d/a.json", second)];
    let (_scratch, setup) = scene("", &files);
    let settings = HostSettings::read(&setup, &[]).unwrap();
    for (broker, url) in [(None, "https://g.example"), (Some((BASE_URL, "broker")), "broker")] {
        let policy = settings.policy(broker);
        let expected = json!({
            "sandbox": { "enabled": true },
            "permissions": { "deny": ["Bash(TOKEN=abc *)", "WebFetch"] },
            "env": { BASE_URL: url, "DISABLE_TELEMETRY": "1", "OTEL_RESOURCE_ATTRIBUTES": "team=a" },
        });
        assert_eq!(Value::from(policy.settings), expected);
        assert_eq!(policy.left_out.len(), 2, "{:?}", policy.left_out);
    }
}

#[test]
fn the_host_holds_a_brokered_session_to_the_allowed_providers() {
    let shells = "ANTHROPIC_BASE_URL=https://g.example";
    for (allowed, variables, managed_url, cloud, is_allowed) in [
        ("anthropic", "", None, None, true),
        ("bedrock", "", None, None, false),
        ("bedrock", shells, None, Some(Cloud::Bedrock), true),
        ("anthropic", shells, None, None, false),
        ("customEndpoint", shells, None, None, false),
        ("customEndpoint", shells, Some("https://m.example"), None, true),
    ] {
        let mut managed = json!({ "allowedProviders": [allowed] });
        if let Some(url) = managed_url {
            managed["env"][BASE_URL] = url.into();
        }
        let (_scratch, setup) = scene(variables, &[(MANAGED, &managed.to_string())]);
        let checked = HostSettings::read(&setup, &[]).unwrap().check_provider_is_allowed(cloud);
        assert_eq!(checked.is_ok(), is_allowed, "{managed} {variables}");
    }
}
