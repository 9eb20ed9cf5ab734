//! The root Containerfile's `slim` stage, and examples/compose.
//!
//! The stages before it need a network and minutes of compiling, so the tests' own image and
//! binary stand in for them.

use std::net::{TcpListener, TcpStream};

use super::{chat, obey, task};
use crate::harness::{Engine, KEY, Sandbox, wait_until};
use crate::mock::{Mock, Reply};

/// The address of the engine's bridge, inside the tests' own network namespace.
const BRIDGE: &str = "172.30.0.1";
const STAND_INS: &str = "FROM scratch AS build\nCOPY clause /clause\n\
    FROM clause AS base\nUSER root\nCOPY catatonit /usr/bin/\n";

struct Stack {
    sandbox: Sandbox,
    name: String,
}

impl Stack {
    fn build(mut sandbox: Sandbox) -> Self {
        let name = format!("clause-compose-{}", std::process::id());
        let recipe = include_str!("../../../Containerfile");
        let slim = &recipe
            [recipe.find("FROM base AS slim").unwrap()..recipe.find("FROM slim AS full").unwrap()];
        sandbox.write("~/image/Dockerfile", format!("{STAND_INS}{slim}"));
        sandbox.sh(&format!("cp {} /usr/bin/catatonit ~/image", sandbox.binary.display()));
        sandbox.engine(&[
            "build",
            "--quiet",
            "--tag",
            &name,
            sandbox.path("~/image").to_str().unwrap(),
        ]);
        let example = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/compose");
        for file in
            ["compose.yaml", "allowed-domains.txt", "context/README.md", "workspace/prompt.md"]
        {
            sandbox.write(file, std::fs::read(example.join(file)).unwrap());
        }
        let variables = std::fs::read_to_string(example.join("claude.env.example")).unwrap();
        sandbox.write("claude.env", variables.replace("API_KEY=\n", "API_KEY=invented\n"));
        let (uid, gid) = sandbox.user.unwrap();
        sandbox.set("CLAUSE_USER", format!("{uid}:{gid}"));
        sandbox.set("CLAUSE_IMAGE", &name);
        sandbox.set("COMPOSE_PROJECT_NAME", &name);
        Self { sandbox, name }
    }

    fn compose(&self, args: &[&str]) -> crate::harness::Outcome {
        // Debian 12 has only the older program.
        let plugin = self.sandbox.program("docker").args(["compose", "version"]).output();
        let standalone = !plugin.unwrap().status.success();
        let mut command =
            self.sandbox.program(if standalone { "docker-compose" } else { "docker" });
        command.args((!standalone).then_some("compose"));
        self.sandbox.finish(command.args(args).stdin(std::process::Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        let _ = self.compose(&["--profile", "tools", "down", "--volumes", "--timeout", "5"]);
        let _ = self.sandbox.try_engine(&["rmi", &self.name]);
    }
}

/// The mock's URL for a container that has a route to the bridge.
fn at_bridge(mock: &Mock) -> String {
    let (listener, port) = (TcpListener::bind((BRIDGE, 0)).unwrap(), mock.port());
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
            for (mut from, mut to) in
                [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)]
            {
                std::thread::spawn(move || {
                    std::io::copy(&mut from, &mut to).ok();
                    to.shutdown(std::net::Shutdown::Write).ok();
                });
            }
        }
    });
    url
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn the_example_answers_and_only_its_gateway_has_the_key() {
    let mock = Mock::start(|request| match request.contains("hello.sh") {
        true if request.tool_results().is_empty() => Reply::bash("touch hello.sh"),
        true => Reply::text("written"),
        false => obey(request),
    });
    let (stack, url) = (Stack::build(Sandbox::on(Engine::Docker)), at_bridge(&mock));
    let sandbox = &stack.sandbox;
    let api = format!("ANTHROPIC_API_KEY={KEY}\nANTHROPIC_BASE_URL={url}\n");
    sandbox.write("gateway.env", api + "CLAUSE_GATEWAY_KEY=invented\n");
    stack.compose(&["up", "--detach", "claude", "dev"]).success();
    let curl =
        |args: &[&str]| stack.compose(&[&["exec", "-T", "dev", "curl", "-sS"], args].concat());
    wait_until("the service is up", || curl(&["http://claude:3000/health"]).code == 0);

    let script = format!(
        "bash ls context/; curl -s -o /dev/null -w '%{{http_code}}\\n' {url}; \
         cat /proc/[0-9]*/environ 2>/dev/null | grep -ac 'made[-]up'; cat /proc/1/environ || true"
    );
    let post = |route: &str, key: &str, body: serde_json::Value| {
        let (url, header) =
            (format!("http://claude:3000{route}"), format!("Authorization: Bearer {key}"));
        curl(&[&url, "-H", &header, "-d", &body.to_string()]).json()
    };
    let refusal = post("/v1/chat/completions", "guessed", chat("say hi"));
    assert_eq!(refusal["error"]["code"], "invalid_api_key", "{refusal}");
    let reply = post("/prompt", "invented", task(&script));
    assert_eq!(
        reply["result"], "README.md\n403\n0\ncat: /proc/1/environ: Permission denied",
        "{reply}"
    );
    let reply = post("/v1/chat/completions", "invented", chat("say hi"));
    assert_eq!(reply["choices"][0]["message"]["content"], "hi", "{reply}");

    let cowork = ["-f", "prompt.md", "--no-plan", "--no-verify"];
    stack.compose(&[&["run", "--rm", "-T", "cowork"], &cowork[..]].concat()).success();
    assert!(sandbox.owns("workspace/hello.sh"));

    sandbox.sh("rm workspace/hello.sh");
    let volume = format!("{}:/workspace", sandbox.path("workspace").display());
    let as_root = [
        "run",
        "--rm",
        "--user",
        "0",
        "--env-file",
        "gateway.env",
        "-v",
        &volume,
        &stack.name,
        "cowork",
    ];
    sandbox.engine(&[&as_root[..], &cowork].concat());
    assert!(sandbox.has("workspace/hello.sh"));
    assert!(mock.requests().iter().all(|request| request.header("x-api-key") == Some(KEY)));
}
