//! A company's gateway: the API gets what a bare Claude would send it.

mod managed;
mod settings;

use crate::harness::{Engine, Sandbox};
use crate::home::settings::login;
use crate::mock::{Mock, Reply};

const LOGIN: &str = "~/.clause/profiles/default/.claude/.credentials.json";
const HEADERS: &str = "X-Gateway: made-up-pass\r\n\nX-Team: a\nX-Team: b\nno colon\n\
    Authorization: loses\nanthropic-beta: loses\nUser-Agent: company";

/// The key, the token and the gateway's own header of the latest model call, which is then
/// forgotten.
#[track_caller]
fn signed_with(gateway: &Mock) -> String {
    let request = gateway.requests().pop().expect("the gateway was called");
    gateway.keep_last(0);
    let names = ["x-api-key", "authorization", "x-gateway"];
    names.map(|name| request.header(name).unwrap_or("-")).join(" | ")
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn with_keys_the_api_gets_the_same_and_the_secrets_stay_on_the_host() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let mock = Mock::start(|_| Reply::text("done"));
    sandbox.use_api(&mock);
    sandbox.set("ANTHROPIC_AUTH_TOKEN", "made-up-bearer");
    sandbox.set("ANTHROPIC_CUSTOM_HEADERS", HEADERS);
    sandbox.set("ANTHROPIC_MODEL", "sonnet");
    sandbox.set("ANTHROPIC_DEFAULT_SONNET_MODEL", "company-model");
    sandbox.set("ANTHROPIC_BETAS", "company-beta");
    sandbox.set("CLAUDE_CODE_MAX_OUTPUT_TOKENS", "4321");
    let names = ["x-api-key", "authorization", "x-gateway", "x-team", "user-agent"];
    let last = || {
        let request = mock.requests().pop().unwrap();
        let beta = request.header("anthropic-beta").unwrap_or_default();
        let betas = (beta.contains("company-beta"), beta.contains("loses"));
        let headers = names.map(|name| request.header(name).map(str::to_owned));
        (headers, betas, request.model().to_owned(), request.body["max_tokens"].as_u64())
    };
    let mut bare = sandbox.program("claude");
    bare.args(["-p", "hi"]).env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    sandbox.finish(bare.spawn().unwrap()).success();
    let expected = last();
    assert_eq!((&*expected.2, expected.3), ("company-model", Some(4321)));
    assert!(expected.0.iter().all(Option::is_some));

    for command in [&["run", "hi"][..], &["run", "--no-container", "hi"]] {
        let outcome = sandbox.run(&[command, &["--no-checkpoint"]].concat());
        outcome.ends(0, "ANTHROPIC_API_KEY and ANTHROPIC_AUTH_TOKEN (kept on the host)");
        assert_eq!(last(), expected, "{command:?}");
    }
    sandbox.run(&["ask", "hi"]).success();
    assert_eq!(last().0, expected.0);
    for options in [&[][..], &["--no-container"]] {
        let inside = sandbox.inside(options, "env").success();
        assert!(inside.contains("company-model") && !inside.contains("made-up"), "{inside}");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn with_a_login_the_headers_go_inside_unless_the_endpoint_has_its_own_key() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let mock = Mock::script([]);
    sandbox.write(LOGIN, login("made-up-own", 4_000_000_000_000));
    sandbox.set("ANTHROPIC_BASE_URL", mock.url());
    sandbox.set("ANTHROPIC_CUSTOM_HEADERS", "X-Gateway: made-up-pass");
    sandbox.set("ANTHROPIC_MODEL", "company-model");
    let outcome = sandbox.run(&["--network", "allowlist", "--", "-p", "hi"]);
    outcome.ends(0, "ANTHROPIC_CUSTOM_HEADERS (readable inside)");
    let request = &mock.requests()[0];
    assert_eq!(
        (request.header("authorization"), request.header("x-gateway"), request.model()),
        (Some("Bearer made-up-own"), Some("made-up-pass"), "company-model")
    );
    assert!(!sandbox.run(&["--dry-run"]).success().contains("made-up-pass"));

    sandbox.use_api(&mock);
    sandbox.run(&["run", "hi"]).ends(0, "ANTHROPIC_API_KEY (kept on the host)");
    assert_eq!(signed_with(&mock), format!("{} | - | made-up-pass", crate::harness::KEY));
    sandbox.inside(&["--auth", "login"], "! env | grep ANTHROPIC_").ends(0, "profile login");
}
