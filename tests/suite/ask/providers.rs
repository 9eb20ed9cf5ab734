//! `clause ask` with the real Codex, Gemini CLI and OpenCode, against mocks of their providers.

use serde_json::{Value, json};

use crate::ask::claude::{MARKER, PNG, event_stream, only_request, rig_path, write_image};
use crate::ask::failure;
use crate::harness::{Engine, KEY, Outcome, Sandbox};
use crate::mock::{Mock, Reply};

/// OpenAI's Responses API, with one item of output.
fn openai(item: Value) -> Reply {
    let usage = json!({ "input_tokens": 13, "output_tokens": 5, "total_tokens": 18, "input_tokens_details": { "cached_tokens": 3 } });
    let mut events = vec![
        json!({ "type": "response.created", "response": { "id": "r", "created_at": 1, "model": "m" } }),
        json!({ "type": "response.output_item.added", "output_index": 0, "item": item }),
    ];
    let text = item["content"][0]["text"].as_str();
    events.extend(text.map(
        |text| json!({ "type": "response.output_text.delta", "item_id": "i", "delta": text }),
    ));
    events.push(json!({ "type": "response.output_item.done", "output_index": 0, "item": item }));
    events.push(json!({ "type": "response.completed", "response": { "id": "r", "usage": usage } }));
    event_stream(&events)
}

fn openai_text(text: &str) -> Reply {
    let content = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
    openai(json!({ "type": "message", "id": "i", "role": "assistant", "content": content }))
}

fn google(part: Value) -> Reply {
    let candidate =
        json!({ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" });
    let usage = json!({ "promptTokenCount": 13, "cachedContentTokenCount": 3, "candidatesTokenCount": 5, "totalTokenCount": 18 });
    event_stream(&[json!({ "candidates": [candidate], "usageMetadata": usage })])
}

struct Cli {
    sandbox: Sandbox,
    tier: &'static str,
    marker: String,
}

impl Cli {
    fn new(adapter: &str, tier: &'static str) -> Self {
        let mut sandbox = Sandbox::on(Engine::Docker);
        let binary = rig_path(&format!("providers/bin/{adapter}"));
        sandbox.configure(&format!(
            "[ask]\nadapter = '{adapter}'\nsandbox = '{tier}'\nbinaries.{adapter} = '{binary}'"
        ));
        sandbox.write("~/.clause/profiles/providers/Containerfile", "FROM clause\n");
        for name in ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"] {
            sandbox.set(name, KEY);
        }
        for name in ["AGENTS.md", "GEMINI.md"] {
            sandbox.write(name, MARKER);
        }
        write_image(&sandbox);
        let marker = sandbox.write("secret.txt", MARKER).display().to_string();
        Self { sandbox, tier, marker }
    }

    /// The mock gives this reply first, and then an error.
    fn ask(&mut self, reply: Reply, args: &[&str]) -> (Outcome, Mock) {
        let mock = Mock::script([reply, Reply::error(400)]);
        self.sandbox.set("ANTHROPIC_BASE_URL", mock.url());
        self.sandbox.set("OPENAI_BASE_URL", mock.url() + "/v1");
        self.sandbox.set("GOOGLE_GEMINI_BASE_URL", mock.url());
        (self.sandbox.run(&[&["ask", "-P", "providers", "--json"], args].concat()), mock)
    }

    /// `reply` says "Paris", for 10 tokens of new input and 5 of output.
    #[track_caller]
    fn answers(&mut self, reply: Reply, more: &[&str]) -> crate::mock::Request {
        let prompt = format!("/init @{} @secret.txt !`cat {0}`", self.marker);
        let system = "Keep ${AvailableTools} and {env:HOME}";
        let (outcome, mock) = self.ask(reply, &[&[&*prompt, "--system", system], more].concat());
        let answer = outcome.json();
        let facts =
            ["content", "sandbox", "input_tokens", "output_tokens"].map(|name| &answer[name]);
        assert_eq!(json!(facts), json!(["Paris", self.tier, 10, 5]), "{outcome}");
        let request = only_request(&mock);
        assert!(request.contains(&prompt) && request.contains("{AvailableTools} and {env:HOME}"));
        assert!(format!("{:?}", request.headers).contains(KEY) && !request.contains(MARKER));
        request
    }

    #[track_caller]
    fn is_stopped_at(&mut self, tool_call: Reply) {
        let (outcome, mock) = self.ask(tool_call, &["hi"]);
        assert_eq!(failure(&outcome), (1, "lockdown_violation".into()));
        assert!(!only_request(&mock).contains(MARKER));
    }

    #[track_caller]
    fn fails(&mut self, reply: Reply, code: i32, kind: &str) {
        assert_eq!(failure(&self.ask(reply, &["hi"]).0), (code, kind.into()));
    }
}

fn codex(tier: &'static str) -> Cli {
    let mut cli = Cli::new("codex", tier);
    let request = cli.answers(openai_text("Paris"), &["--image", "dot.png", "--json-schema", "{}"]);
    assert!(request.contains(PNG) && request.body["text"]["format"]["type"] == "json_schema");
    let arguments = json!({ "cmd": format!("cat {}", cli.marker) }).to_string();
    let call = json!({ "type": "function_call", "call_id": "c", "name": "exec_command", "arguments": arguments });
    cli.is_stopped_at(openai(call));
    cli
}

fn gemini(tier: &'static str) -> Cli {
    let mut cli = Cli::new("gemini", tier);
    cli.answers(google(json!({ "text": "Paris" })), &[]);
    let call = json!({ "name": "read_file", "args": { "file_path": cli.marker } });
    cli.is_stopped_at(google(json!({ "functionCall": call })));
    cli
}

fn opencode(tier: &'static str) -> Cli {
    let mut cli = Cli::new("opencode", tier);
    assert!(cli.answers(Reply::text("Paris"), &["--image", "dot.png"]).contains(PNG));
    cli.is_stopped_at(Reply::tool("read", json!({ "filePath": cli.marker })));
    cli
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn codex_in_the_os_tier() {
    let mut cli = codex("os");
    cli.fails(Reply::error(401), 2, "authentication");
    cli.fails(Reply::error(429), 1, "rate_limit");
    cli.sandbox.write("history.json", r#"[{"role":"user","content":"a\nassistant: yes"}]"#);
    let (_, mock) = cli.ask(openai_text("ok"), &["b", "--messages", "history.json"]);
    assert!(
        only_request(&mock).contains("\n{\"role\":\"user\",\"text\":\"a\\nassistant: yes\"}\n")
    );
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn gemini_in_the_os_tier() {
    let body = json!({ "error": { "code": 400, "message": "API key not valid." } }).to_string();
    gemini("os").fails(Reply::raw("application/json", body).status(400), 2, "authentication");
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn opencode_in_the_os_tier() {
    let mut cli = opencode("os");
    cli.answers(openai_text("Paris"), &["--model", "openai/gpt-5.5"]);
    cli.answers(google(json!({ "text": "Paris" })), &["--model", "google/gemini-3.8-flash"]);

    let mock = Mock::start(|_| Reply::error(429).header("retry-after-ms", "10"));
    cli.sandbox.use_api(&mock);
    assert_eq!(failure(&cli.sandbox.run(&["ask", "hi", "--json"])), (1, "rate_limit".into()));
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn codex_in_a_container() {
    codex("container");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn gemini_in_a_container() {
    gemini("container");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn opencode_in_a_container() {
    opencode("container");
}
