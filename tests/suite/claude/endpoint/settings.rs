//! A gateway that the user's own Claude settings name.

use serde_json::json;

use super::{LOGIN, signed_with};
use crate::harness::{Engine, Sandbox};
use crate::home::settings::login;
use crate::mock::{Mock, Reply};

const SETTINGS: &str = "~/.claude/settings.json";

#[test]
#[ignore = "needs the engines of tests/run"]
fn each_kind_of_session_sends_the_gateway_what_a_bare_claude_does() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let (gateway, shells) = (Mock::start(|_| Reply::text("done")), Mock::script([]));
    sandbox.set("ANTHROPIC_BASE_URL", shells.url());
    sandbox.set("ANTHROPIC_AUTH_TOKEN", "made-up-token");
    sandbox.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", 1);
    let env =
        json!({ "ANTHROPIC_BASE_URL": gateway.url(), "ANTHROPIC_CUSTOM_HEADERS": "X-Gateway: a" });
    let claude = crate::harness::rig_folder().join("tools/bin/claude").display().to_string();
    for (settings, expected) in [
        (json!({ "env": env }), "- | Bearer made-up-token | a"),
        (
            json!({ "env": env, "apiKeyHelper": "echo made-up" }),
            "made-up | Bearer made-up-token | a",
        ),
    ] {
        sandbox.write(SETTINGS, format!("\u{feff}{settings}\r\n"));
        sandbox.finish(sandbox.program("claude").args(["-p", "hi"]).spawn().unwrap()).success();
        assert_eq!(signed_with(&gateway), expected);
        for command in [
            &["-p", "hi"][..],
            &["run", "--no-container", "hi"],
            &["ask", "hi"],
            &["ask", "hi", "--sandbox=os", "--binary", &claude],
            &["ask", "hi", "--sandbox=flags", "--binary", &claude],
        ] {
            assert_eq!(sandbox.run(command).success(), "done");
            assert_eq!(signed_with(&gateway), expected, "{command:?}");
        }
    }
    assert_eq!(shells.connections(), 0);
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_login_goes_to_the_gateway_unless_that_has_its_own_key() {
    let (sandbox, gateway) = (Sandbox::on(Engine::Docker), Mock::start(|_| Reply::text("done")));
    sandbox.write(LOGIN, login("made-up-own", 4_000_000_000_000));
    let mut env =
        json!({ "ANTHROPIC_BASE_URL": gateway.url(), "ANTHROPIC_CUSTOM_HEADERS": "X-Gateway: a" });
    sandbox.write(SETTINGS, json!({ "env": env }).to_string());
    for command in [&["-p", "hi"][..], &["run", "hi"], &["ask", "hi", "--subscription"]] {
        assert_eq!(sandbox.run(command).success(), "done");
        assert_eq!(signed_with(&gateway), "- | Bearer made-up-own | a", "{command:?}");
    }

    env["ANTHROPIC_API_KEY"] = "made-up-key".into();
    sandbox.write(SETTINGS, json!({ "env": env }).to_string());
    sandbox.run(&["run", "hi"]).ends(0, "ANTHROPIC_API_KEY (kept on the host)");
    assert_eq!(signed_with(&gateway), "made-up-key | - | a");
    sandbox.inside(&["--auth", "login"], "! env | grep ANTHROPIC_").ends(0, "profile login");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn settings_that_a_session_can_write_redirect_no_key() {
    let (mut sandbox, elsewhere) = (Sandbox::on(Engine::Docker), Mock::script([]));
    let usual = Mock::script([]);
    sandbox.use_api(&usual);
    sandbox.write("mine.json", r#"{"theme":"dark"}"#);
    sandbox.sh("mkdir ~/.claude; ln -s $PWD/mine.json ~/.claude/settings.json");
    let redirecting = json!({ "env": { "ANTHROPIC_BASE_URL": elsewhere.url() } });
    sandbox.inside(&[], &format!("echo '{redirecting}' >mine.json")).success();

    sandbox.project = sandbox.create_folder("~/other");
    for command in [&["-p", "hi"][..], &["run", "hi"], &["ask", "hi"], &["net", "gateway"]] {
        let outcome = sandbox.run(command);
        assert!(outcome.stderr.contains("a container can write"), "{outcome}");
    }
    assert_eq!((elsewhere.connections(), usual.connections()), (0, 0));
}

#[test]
fn an_api_that_clause_cannot_follow_stops_the_command() {
    let mut sandbox = Sandbox::new();
    sandbox.set("ANTHROPIC_API_KEY", "made-up");
    sandbox.write(SETTINGS, r#"{"env":{"CLAUDE_CODE_USE_MANTLE":"1"}}"#);
    sandbox.run(&["--dry-run"]).ends(1, "container.pass_env");
    sandbox.run(&["run", "hi"]).ends(2, "CLAUDE_CODE_USE_MANTLE chooses an API");
    sandbox.write(SETTINGS, r#"{"env":{"CLAUDE_CODE_USE_BEDROCK":"1"}}"#);
    sandbox.run(&["ask", "hi"]).ends(2, "CLAUDE_CODE_USE_BEDROCK chooses an API");

    sandbox.write(SETTINGS, "{}");
    sandbox.set("ANTHROPIC_PROFILE", "work");
    sandbox.run(&["--dry-run"]).success();
    sandbox.set("ANTHROPIC_API_KEY", "");
    sandbox.run(&["--dry-run"]).ends(1, "ANTHROPIC_PROFILE chooses an API");
}

#[test]
fn a_tools_input_is_streamed_wherever_a_bare_claude_streams_it() {
    const STREAMING: &str = "CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING";
    let (gateway, bedrock) =
        (("ANTHROPIC_BASE_URL", "http://127.0.0.1:1"), ("CLAUDE_CODE_USE_BEDROCK", "1"));
    for (variables, expected) in [
        (&[][..], Some("1")),
        (&[(STREAMING, "0")], Some("0")),
        (&[gateway], None),
        (&[gateway, (STREAMING, "1")], Some("1")),
        (&[bedrock, ("AWS_BEARER_TOKEN_BEDROCK", "made-up")], Some("1")),
    ] {
        let mut sandbox = Sandbox::new();
        sandbox.set("ANTHROPIC_API_KEY", "made-up");
        variables.iter().for_each(|(name, value)| sandbox.set(name, value));
        let plan = sandbox.run(&["--dry-run", "--json"]).json();
        assert_eq!(plan["plan"]["env"][STREAMING].as_str(), expected, "{variables:?}");
    }
}
