//! `clause server`, with the real Claude Code behind it.

mod agents;
mod client;
mod clients;
mod compose;
mod control;
mod functions;
mod gateway;
mod grants;
mod limits;
mod openai;
mod soak;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::{Sandbox, wait_until};
use crate::mock::{Mock, Reply, Request};
use client::Client;

const CHAT: &str = "/v1/chat/completions";
const RESPONSES: &str = "/v1/responses";

/// A server in the background. It is killed if a test fails before it has stopped it.
struct Served<'a> {
    sandbox: &'a Sandbox,
    client: Client,
    pid: u32,
    /// What the command that started it said.
    said: String,
}

impl<'a> Served<'a> {
    fn start(sandbox: &'a Sandbox, options: &[&str]) -> Self {
        let outcome = sandbox.run(&[&["server", "--port", "0"], options].concat());
        let client = Client::at(&outcome.success()).as_user(sandbox.user.map(|(uid, _)| uid));
        let pid = sandbox.run(&["server", "status", "--json"]).json()["pid"].as_u64().unwrap();
        Self { sandbox, client, pid: pid as u32, said: outcome.stderr }
    }

    fn log(&self) -> String {
        self.sandbox.run(&["server", "logs", "--tail", "100000"]).success()
    }

    fn requests_logged(&self) -> Vec<Value> {
        let log = self.log();
        let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        lines.filter(|line| line["msg"] == "request").collect()
    }

    #[track_caller]
    fn wait_for_active(&self, count: u64) {
        let active = || self.client.get("/health").json()["activeRequests"] == count;
        wait_until(&format!("{count} requests are active"), active);
    }

    fn stop(&self) {
        self.sandbox.run(&["server", "stop"]).ends(0, "Stopped");
    }
}

impl Drop for Served<'_> {
    fn drop(&mut self) {
        let status = self.sandbox.run(&["server", "status", "--json"]).json();
        if status["pid"] == self.pid {
            kill_process(Pid::from_raw(self.pid as i32).unwrap(), Signal::KILL).ok();
        }
    }
}

/// Does what the prompt's first word says: `say`, `bash`, `fail` or `hang`.
fn obey(request: &Request) -> Reply {
    if let Some(result) = request.tool_results().pop() {
        return Reply::text(result);
    }
    let prompt = request.last_user_text();
    match prompt.trim().split_once(' ').unwrap_or((&prompt, "")) {
        ("bash", script) => Reply::bash(script),
        ("fail", status) => Reply::error(status.parse().unwrap()).header("x-should-retry", "false"),
        ("hang", _) => Reply::hang(),
        (_, words) => Reply::text(words),
    }
}

fn structured(value: Value) -> Reply {
    Reply::tool("StructuredOutput", value)
}

fn obedient(sandbox: &mut Sandbox) -> Mock {
    let mock = Mock::start(obey);
    sandbox.use_api(&mock);
    mock
}

fn task(prompt: &str) -> Value {
    json!({ "prompt": prompt })
}

fn chat(prompt: &str) -> Value {
    json!({ "messages": [{ "role": "user", "content": prompt }] })
}

fn with(mut body: Value, name: &str, value: Value) -> Value {
    body[name] = value;
    body
}

/// The command lines of the processes that work in this sandbox's TMPDIR.
fn local_processes(sandbox: &Sandbox) -> Vec<String> {
    let folders = std::fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    let scratch = sandbox.root.join("tmp");
    folders
        .filter(|folder| folder.join("cwd").read_link().is_ok_and(|cwd| cwd.starts_with(&scratch)))
        .filter_map(|folder| std::fs::read_to_string(folder.join("cmdline")).ok())
        .collect()
}

/// For a server with `--no-container`.
fn local_sandbox() -> Sandbox {
    let mut sandbox = Sandbox::on_rig();
    sandbox.set("TMPDIR", sandbox.create_folder(sandbox.root.join("tmp")).display());
    sandbox.set("CLAUSE_NO_CONTAINER", 1);
    sandbox.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", 1);
    sandbox
}
