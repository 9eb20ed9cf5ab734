use hyper::Method;
use tokio::io::AsyncWriteExt;

use super::rig::*;
use crate::claude::provider::ApiEndpoint;
use crate::gateway::{Api, Broker, BrokerKey, ExtraHeaders, GatewaySpec, HttpService};
use crate::mock::{Gate, Mock, Reply};

pub const KEY: &str = "made-up-real-key";
pub const PLACEHOLDER: &str = "x-api-key: stand-in";

pub fn brokering(base_url: &str, api: Api) -> GatewaySpec {
    let broker = Broker {
        endpoints: vec![ApiEndpoint::for_all(base_url)],
        placeholder: "stand-in".into(),
        key: BrokerKey::Fixed(KEY.into()),
        api,
        extra: ExtraHeaders::default(),
        turn_limit: None,
    };
    GatewaySpec { broker: Some(broker), ..allowing(&[]) }
}

fn streaming_call() -> String {
    let body = r#"{"stream":true}"#;
    let length = body.len();
    format!("POST /v1/messages HTTP/1.1\r\n{PLACEHOLDER}\r\ncontent-length: {length}\r\n\r\n{body}")
}

#[test]
fn only_model_routes_have_an_upstream_path() {
    use Api::*;
    for (api, prefix, request, expected) in [
        (AnthropicKey, "/", "POST /v1/messages", Some("/v1/messages")),
        (
            AnthropicKey,
            "/a/",
            "POST /v1/messages/count_tokens",
            Some("/a/v1/messages/count_tokens"),
        ),
        (AnthropicBearer, "", "GET /v1/models/claude-4.5", Some("/v1/models/claude-4.5")),
        (AnthropicKey, "", "GET /v1/messages", None),
        (AnthropicKey, "", "POST /v1/messages/batches", None),
        (AnthropicKey, "", "POST /v1/messages/../files", None),
        (AnthropicKey, "", "POST //v1/messages", None),
        (AnthropicKey, "", "GET /v1/models/..", None),
        (AnthropicKey, "", "GET /v1/models/a%2f..%2f..%2ffiles", None),
        (AnthropicKey, "", "DELETE /v1/models/a", None),
        (AnthropicKey, "", "GET /v1/organizations/api_keys", None),
        (Bedrock, "", "POST /model/arn:a:b%2Fc/invoke", Some("/model/arn:a:b%2Fc/invoke")),
        (Bedrock, "", "POST /model/arn:a%2F..%2Fb/invoke", None),
        (Bedrock, "", "POST /model/../invoke", None),
        (Bedrock, "", "POST /inference-profiles", None),
        (Vertex, "", "POST /projects/p/locations/l/publishers/anthropic/models/m:export", None),
        (Foundry, "/anthropic/", "POST /v1/messages", Some("/anthropic/v1/messages")),
        (OpenAi, "/v1", "POST /responses", Some("/v1/responses")),
        (OpenAi, "/v1", "POST /v1/responses", Some("/v1/responses")),
        (OpenAi, "/", "POST /v1/chat/completions", Some("/v1/chat/completions")),
        (OpenAi, "/v1", "GET /responses/resp_1", None),
        (OpenAi, "/v1", "POST /v1", None),
        (OpenAi, "/v1", "POST /files", None),
        (
            Gemini,
            "",
            "POST /v1beta/models/g-2.5:countTokens",
            Some("/v1beta/models/g-2.5:countTokens"),
        ),
        (Gemini, "", "POST /v1beta/models/g:predict", None),
        (Gemini, "", "GET /v1beta/files", None),
    ] {
        let (method, path) = request.split_once(' ').unwrap();
        let routed = api.route(prefix, &method.parse::<Method>().unwrap(), path);
        assert_eq!(routed.as_deref(), expected, "{request}");
    }
}

#[tokio::test]
async fn each_api_gets_the_key_in_its_own_header_over_one_connection() {
    let bearer = format!("Bearer {KEY}");
    for (api, path, header, value) in [
        (Api::AnthropicKey, "/v1/messages", "x-api-key", KEY),
        (Api::AnthropicBearer, "/v1/messages", "authorization", &bearer),
        (Api::OpenAi, "/v1/responses", "authorization", &bearer),
        (Api::Gemini, "/v1beta/models/g:generateContent", "x-goog-api-key", KEY),
    ] {
        let mock = Mock::script([]);
        let rig = Rig::start(brokering(&format!("{}/prefix/", mock.url()), api)).await;
        let headers =
            ["authorization: Bearer stand-in", "x-api-key: stand-in", "host: other", "a: b"];
        for _ in 0..3 {
            let reply = rig.ask("broker", &format!("POST {path}?beta=true"), &headers).await;
            assert!(status(&reply) == 200 && reply.contains("done"), "{reply}");
        }
        let seen = &mock.requests()[0];
        assert_eq!((&*seen.path, &*seen.query), (&*format!("/prefix{path}"), "beta=true"));
        assert_eq!((seen.header(header), seen.header("a")), (Some(value), Some("b")));
        assert_eq!(seen.header("host"), mock.url().strip_prefix("http://"));
        assert!(!format!("{:?}", seen.headers).contains("stand-in"));
        assert_eq!(mock.connections(), 1);
    }
}

#[tokio::test]
async fn nothing_else_reaches_the_upstream() {
    let mock = Mock::script([]);
    let rig = Rig::start(brokering(&mock.url(), Api::AnthropicKey)).await;
    let absolute = format!("POST {}/v1/messages", mock.url());
    for (request, header, expected) in [
        ("POST /v1/messages", "a: b", 401),
        ("POST /v1/messages", "x-api-key: stand-in2", 401),
        ("POST /v1/files", PLACEHOLDER, 404),
        (&absolute, PLACEHOLDER, 400),
        ("HEAD /api/hello", "a: b", 200),
    ] {
        assert_eq!(status(&rig.ask("broker", request, &[header]).await), expected, "{request}");
    }
    assert_eq!(status(&rig.ask("proxy", "POST /v1/messages", &[PLACEHOLDER]).await), 400);
    assert_eq!(mock.connections(), 0);
}

#[tokio::test]
async fn a_stream_is_passed_on_as_it_comes() {
    let gate = Gate::new();
    let mock = Mock::script([Reply::text("firstfinal").chunks(2).hold_after_first_chunk(&gate)]);
    let rig = Rig::start(brokering(&mock.url(), Api::AnthropicKey)).await;
    let mut socket = rig.open("broker").await;
    socket.write_all(streaming_call().as_bytes()).await.unwrap();
    read_until(&mut socket, "first").await;
    gate.open();
    assert!(read_until(&mut socket, "message_stop").await.contains("final"));
}

#[tokio::test]
async fn a_client_that_leaves_ends_its_upstream_call() {
    let api = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", api.local_addr().unwrap());
    let rig = Rig::start(brokering(&url, Api::AnthropicKey)).await;
    let mut socket = rig.open("broker").await;
    socket.write_all(streaming_call().as_bytes()).await.unwrap();
    let (mut call, _) = soon(api.accept()).await.unwrap();
    read_until(&mut call, "true}").await;
    drop(socket);
    assert_eq!(read_all(&mut call).await, b"");
}

#[tokio::test]
async fn a_refused_key_is_not_retried_or_quoted() {
    let mock = Mock::start(|request| {
        let key = request.header("x-api-key").unwrap();
        Reply::raw("text/plain", format!("bad key {key}!")).status(401).header("x-echo", key)
    });
    let rig = Rig::start(brokering(&mock.url(), Api::AnthropicKey)).await;
    let reply = rig.ask("broker", "POST /v1/messages", &[PLACEHOLDER]).await;
    assert!(status(&reply) == 401 && reply.contains("x-should-retry: false\r\n"), "{reply}");
    assert!(reply.ends_with("bad key [redacted]!") && !reply.contains(KEY), "{reply}");
}

#[tokio::test]
async fn a_compressed_error_comes_whole_and_one_that_cannot_be_read_says_so() {
    let mock = Mock::start(|request| {
        let error = Reply::raw("text/plain", gzip(format!("bad key {KEY}!").as_bytes()));
        error.status(400).header("content-encoding", &request.query)
    });
    let rig = Rig::start(brokering(&mock.url(), Api::AnthropicKey)).await;
    for (encoding, said) in [("gzip", "bad key [redacted]!"), ("br", "error that cannot be read")] {
        let reply =
            rig.ask("broker", &format!("POST /v1/messages?{encoding}"), &[PLACEHOLDER]).await;
        assert!(status(&reply) == 400 && reply.contains(said), "{reply}");
        assert!(!reply.contains("content-encoding"), "{reply}");
    }
}

#[tokio::test]
async fn extra_headers_are_added_and_never_quoted_back() {
    let mock = Mock::start(|request| {
        let quoted = ["authorization", "x-gateway"].map(|name| request.header(name).unwrap());
        Reply::raw("text/plain", quoted.join(", ").replace("Basic ", "")).status(403)
    });
    let with = |custom: &str| {
        let mut spec = brokering(&mock.url(), Api::AnthropicKey);
        spec.broker.as_mut().unwrap().extra =
            ExtraHeaders { bearer: Some("made-up-bearer".into()), custom: Some(custom.into()) };
        spec
    };
    let custom = "X-Gateway: Basic made-up-pass\r\n\nContent-Length: 9\nAuthorization: lost";
    let rig = Rig::start(with(custom)).await;
    let reply = rig.ask("broker", "POST /v1/messages", &[PLACEHOLDER, "x-gateway: own"]).await;
    assert!(reply.ends_with("\r\nBearer [redacted], [redacted]"), "{reply}");
    let seen = &mock.requests()[0];
    assert_eq!(
        ["x-api-key", "authorization", "x-gateway"].map(|name| seen.header(name).unwrap()),
        [KEY, "Bearer made-up-bearer", "Basic made-up-pass"]
    );
    let error = bind(with("a: b\nbad name: hunter2")).await.err().unwrap();
    assert_eq!(error.message, "line 2 of ANTHROPIC_CUSTOM_HEADERS is not a header");
}

#[tokio::test]
async fn bad_settings_fail_without_being_repeated() {
    for url in ["", "example.com:443", "ftp://a", "https://u:hunter2@a/", "https://a/?key=hunter2"]
    {
        let error = bind(brokering(url, Api::AnthropicKey)).await.err().expect(url);
        assert_eq!(error.message, "the model API's base URL is not valid");
    }
    let mut spec = brokering("https://example.com", Api::AnthropicKey);
    spec.broker.as_mut().unwrap().key = BrokerKey::Fixed("a\r\nb: c".into());
    assert_eq!(bind(spec).await.err().unwrap().message, "the API key holds a control character");
}

#[tokio::test]
async fn one_port_can_be_both_proxy_and_broker() {
    let (mock, target) = (Mock::script([]), format!("127.0.0.1:{}", server(echo).await));
    let spec = GatewaySpec {
        proxy: allowing(&[&target]).proxy,
        ..brokering(&mock.url(), Api::AnthropicKey)
    };
    let (gateway, _) = bind(spec).await.unwrap();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    gateway.serve_listener(HttpService::Both, listener);
    assert_eq!(status(&ask(connect(port).await, "POST /v1/messages", &[PLACEHOLDER]).await), 200);
    assert_eq!(status(&ask(connect(port).await, &format!("GET {}/", mock.url()), &[]).await), 403);

    let mut tunnel = connect(port).await;
    tunnel.write_all(format!("CONNECT {target} HTTP/1.1\r\n\r\nearly").as_bytes()).await.unwrap();
    assert_eq!(status(&read_until(&mut tunnel, "early").await), 200);
    drop(gateway);
    assert_eq!(read_all(&mut tunnel).await, b"");
}
