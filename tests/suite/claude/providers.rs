//! Bedrock, Vertex, Foundry and `apiKeyHelper`. Every endpoint is the mock, every cloud's command
//! line is a script, and the containers have no network.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::harness::{Engine, Sandbox, on_both_engines};
use crate::mock::{Mock, Reply, Request};

/// A program on the PATH that prints `output`, with `$n` as the number of its run.
fn program(sandbox: &mut Sandbox, name: &str, output: &str) {
    let script =
        format!("#!/bin/sh\necho \"$*\" >>~/runs; n=$(wc -l <~/runs)\ncat <<E\n{output}\nE\n");
    sandbox.write("~/script", script);
    sandbox.sh(&format!("install -D ~/script ~/bin/{name}"));
    sandbox.set("PATH", format!("{}/bin:{}", sandbox.home.display(), sandbox.variables["PATH"]));
    sandbox.configure("network.mode = 'allowlist'");
}

/// Refuses what the first run printed, as a server does once that has expired.
fn refusing_the_first(status: u16, answer: fn(&Request) -> Reply) -> Mock {
    Mock::start(move |request| match request.header("authorization").unwrap_or_default() {
        first if first.contains("made-up-1") => Reply::error(status),
        _ if request.method == "GET" => Reply::error(404),
        _ => answer(request),
    })
}

fn crc32(bytes: &[u8]) -> [u8; 4] {
    let bit = |crc: u32, _| (crc >> 1) ^ if crc & 1 == 1 { 0xedb8_8320 } else { 0 };
    (!bytes.iter().fold(!0, |crc, byte| (0..8).fold(crc ^ u32::from(*byte), bit))).to_be_bytes()
}

/// "done", in AWS's binary framing.
fn bedrock_reply(request: &Request) -> Reply {
    if !request.path.ends_with("-stream") {
        return Reply::text("done");
    }
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    let message =
        json!({ "id": "m", "role": "assistant", "model": "m", "content": [], "usage": usage });
    let frame = |event: Value| {
        let mut rest = b"\x0d:message-type\x07\0\x05event\x0b:event-type\x07\0\x05chunk".to_vec();
        let headers = rest.len() as u32;
        rest.extend(
            json!({ "bytes": BASE64_STANDARD.encode(event.to_string()) }).to_string().bytes(),
        );
        let mut frame = [rest.len() as u32 + 16, headers].map(u32::to_be_bytes).concat();
        frame.extend(crc32(&frame).into_iter().chain(rest));
        frame.extend(crc32(&frame));
        frame
    };
    let events = [
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": { "type": "text", "text": "" } }),
        json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "text_delta", "text": "done" } }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ];
    Reply::raw("application/vnd.amazon.eventstream", events.map(frame).concat())
}

/// Claude answers, and nothing inside holds a secret. Gives the last request and what `then` prints.
fn converse(sandbox: &Sandbox, mock: &Mock, named: &str, then: &str) -> (Request, String) {
    let script = format!(
        "claude -p hi </dev/null; {then}\n! env | grep made-up && ! grep -r made-up ~/.claude"
    );
    let outcome = sandbox.inside(&[], &script);
    outcome.ends(0, &format!("{named} (kept on the host)"));
    assert!(!sandbox.run(&["--dry-run", "--json"]).success().contains("made-up"));
    let rest = outcome.stdout.strip_prefix("done\n").unwrap_or_else(|| panic!("{outcome}"));
    (mock.requests().pop().unwrap(), rest.into())
}

on_both_engines! {
    fn bedrock_requests_are_signed_on_the_host_with_renewed_keys(mut sandbox) {
        let mock = refusing_the_first(403, bedrock_reply);
        let keys = r#"{"AccessKeyId":"made-up-$n","SecretAccessKey":"made-up-s","SessionToken":"made-up-t"}"#;
        program(&mut sandbox, "aws", keys);
        let model = "arn:aws:bedrock:eu-west-1:1:application-inference-profile/abc";
        let env = json!({ "CLAUDE_CODE_USE_BEDROCK": "1", "ANTHROPIC_BEDROCK_BASE_URL": mock.url(), "ANTHROPIC_MODEL": model });
        sandbox.write("~/.claude/settings.json", json!({ "env": env }).to_string());
        sandbox.write("~/.aws/config", "[default]\nregion = eu-west-1\n");
        let (request, _) = converse(&sandbox, &mock, "Bedrock by aws", "");
        let signed = request.header("authorization").unwrap();
        assert!(signed.contains("Credential=made-up-2/") && signed.contains("/eu-west-1/bedrock/"));
        assert_eq!(request.header("x-amz-security-token"), Some("made-up-t"));
        assert!(request.path.ends_with("profile%2Fabc/invoke-with-response-stream"));
        assert_eq!(sandbox.read("~/runs"), "configure export-credentials --format process\n".repeat(2));

        // As with version 1 of the program, which cannot export keys.
        sandbox.write("~/bin/aws", "#!/bin/sh\nexit 2");
        let keys = "[default]\nregion = eu-central-1\naws_access_key_id = in-file\naws_secret_access_key = s";
        sandbox.write("~/.aws/credentials", keys);
        sandbox.set("ANTHROPIC_BEDROCK_SERVICE_TIER", "flex");
        assert_eq!(sandbox.run(&["run", "hi"]).success(), "done");
        let request = mock.requests().pop().unwrap();
        let signed = request.header("authorization").unwrap();
        assert!(signed.contains("Credential=in-file/") && signed.contains("/eu-central-1/bedrock/"));
        assert_eq!(request.header("x-amzn-bedrock-service-tier"), Some("flex"));

        sandbox.set("AWS_BEARER_TOKEN_BEDROCK", "made-up-token");
        assert_eq!(sandbox.run(&["run", "hi"]).success(), "done");
        assert_eq!(mock.requests().pop().unwrap().header("authorization"), Some("Bearer made-up-token"));
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn vertex_gets_gclouds_token_for_one_projects_models() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let mock = refusing_the_first(401, |_| Reply::text("done"));
    program(&mut sandbox, "gcloud", "made-up-$n");
    sandbox.set("CLAUDE_CODE_USE_VERTEX", 1);
    sandbox.set("ANTHROPIC_VERTEX_PROJECT_ID", "mine");
    sandbox.set("ANTHROPIC_VERTEX_BASE_URL", mock.url() + "/v1");
    let others = r#"for to in other/locations/us-east5/publishers/anthropic/models/m:rawPredict mine/locations/us-east5/datasets; do
        curl -so /dev/null -w '%{http_code} ' -d {} -H "Authorization: Bearer $ANTHROPIC_AUTH_TOKEN" $ANTHROPIC_VERTEX_BASE_URL/projects/$to; done"#;
    let (request, statuses) = converse(&sandbox, &mock, "Vertex by gcloud", others);
    assert_eq!(
        (request.header("authorization"), &*statuses),
        (Some("Bearer made-up-2"), "404 404 ")
    );
    assert!(request.path.starts_with("/v1/projects/mine/locations/us-east5/publishers/anthropic/"));
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn foundry_gets_a_key_or_a_token_that_is_renewed_before_it_ends() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let mock = Mock::script([]);
    program(
        &mut sandbox,
        "az",
        r#"{"accessToken":"made-up-$n","expires_on":$((n * n * 1000000000))}"#,
    );
    sandbox.set("CLAUDE_CODE_USE_FOUNDRY", 1);
    sandbox.set("ANTHROPIC_FOUNDRY_BASE_URL", mock.url() + "/anthropic");
    let (request, _) = converse(&sandbox, &mock, "Foundry by az", "");
    assert_eq!(request.path, "/anthropic/v1/messages");
    assert!(
        mock.all_requests().iter().all(|it| it.header("authorization") == Some("Bearer made-up-2"))
    );

    sandbox.configure("");
    sandbox.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", 1);
    sandbox.set("ANTHROPIC_FOUNDRY_API_KEY", "made-up-key");
    assert_eq!(sandbox.run(&["run", "--no-container", "hi"]).success(), "done");
    assert_eq!(mock.requests().pop().unwrap().header("x-api-key"), Some("made-up-key"));
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn the_users_key_helper_runs_on_the_host_unless_a_session_could_have_written_it() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let mock = refusing_the_first(401, |_| Reply::text("done"));
    program(&mut sandbox, "vault", "made-up-$n");
    let settings = |helper: &str| {
        json!({ "apiKeyHelper": helper, "env": { "ANTHROPIC_BASE_URL": mock.url() } }).to_string()
    };
    sandbox.write("~/.claude/settings.json", settings("vault read | cat"));
    let (request, _) = converse(&sandbox, &mock, "apiKeyHelper", "");
    let sent = ["x-api-key", "authorization"].map(|name| request.header(name).unwrap());
    assert_eq!(sent, ["made-up-2", "Bearer made-up-2"]);

    sandbox.sh("cp ~/bin/vault .; ln -s $PWD/vault ~/bin/inward; rm ~/runs");
    for (helper, said) in [
        ("echo locked >&2; exit 3", "locked"),
        ("echo sk-ant-oat01-made-up", "a subscription's token"),
        ("\"$HOME\"/../project/vault | cat", "a container can write"),
        ("inward", "a container can write"),
    ] {
        sandbox.write("~/.claude/settings.json", settings(helper));
        sandbox.run(&["run", "hi"]).ends(2, said);
    }
    sandbox.write("settings.json", settings("vault"));
    sandbox.sh("ln -sf $PWD/settings.json ~/.claude");
    sandbox.run(&["run", "hi"]).ends(2, "a container can write");
    assert!(!sandbox.has("~/runs"));
}
