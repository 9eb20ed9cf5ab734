//! From a request to its first token.

use std::io::{BufRead, BufReader, Write};
use std::time::Duration;

use serde_json::{Value, json};

use crate::client::Client;
use crate::harness::{Engine, Running, Sandbox, wait_until};
use crate::measure::{Target, in_turn, milliseconds, row};
use crate::mock::{Mock, Reply};

const ROUNDS: usize = 11;
const TOKEN: &str = "marmalade";

/// Until both warm containers are back, and the Claude in one of them has loaded.
fn settle(sandbox: &Sandbox) {
    wait_until("the pool is full", || sandbox.containers().len() == 2);
    std::thread::sleep(Duration::from_secs(3));
}

/// The words of a file in the warm Claude's /proc folder.
fn of_warm_claude(sandbox: &Sandbox, file: &str) -> Vec<String> {
    let script = format!("if pid=$(pgrep -xn claude); then cat /proc/$pid/{file}; fi");
    let read =
        |name: &String| sandbox.engine(&["exec", "--user=claude", name, "sh", "-c", &script]);
    let words: String = sandbox.containers().iter().map(read).collect();
    words.split_terminator('\0').map(String::from).collect()
}

pub fn first_token(engine: Engine) {
    let mock = Mock::start(|_| Reply::text(TOKEN));
    let mut sandbox = Sandbox::on(engine);
    sandbox.use_api(&mock);
    let mut server = sandbox.spawn(&["server", "--foreground", "--openai", "--port=0", "--warm=1"]);
    let url = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let _server = Running(server);
    let client = Client::at(&url).as_user(sandbox.user.map(|(uid, _)| uid));
    settle(&sandbox);

    let message = json!({ "role": "user", "content": "Hi" });
    let parameters = json!({ "type": "object", "properties": { "city": { "type": "string" } } });
    let tools = ["weather", "time", "sights"].map(|name| {
        json!({ "type": "function", "function": { "name": name, "parameters": parameters } })
    });
    let served = |tools: &[Value]| {
        let body = json!({ "stream": true, "messages": [message], "tools": tools });
        let mut pending = None;
        let taken = milliseconds(|| {
            pending.insert(client.send("POST", "/v1/chat/completions", body)).read_until(TOKEN);
        });
        pending.unwrap().finish();
        settle(&sandbox);
        taken
    };

    // On the host, so that the baseline pays for no container.
    let (argv, env) = (of_warm_claude(&sandbox, "cmdline"), of_warm_claude(&sandbox, "environ"));
    let switches = env.iter().filter(|pair| pair.contains("DISABLE_"));
    let mut claude = sandbox.program("claude");
    claude.args(&argv[1..]).envs(switches.filter_map(|pair| pair.split_once('=')));
    let mut fresh = || {
        let mut started = None;
        let taken = milliseconds(|| {
            let child = started.insert(claude.spawn().unwrap());
            let line = json!({ "type": "user", "message": message });
            writeln!(child.stdin.take().unwrap(), "{line}").unwrap();
            let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
            assert!(lines.any(|line| line.unwrap().contains(TOKEN)));
        });
        started.unwrap().wait().unwrap();
        taken
    };

    let [plain, with_functions, fresh] =
        in_turn(ROUNDS, [&mut || served(&[]), &mut || served(&tools), &mut fresh]);
    for (kind, served) in [("", plain), (" with functions", with_functions)] {
        let name = format!("Server, request to first token{kind}, {}", engine.name());
        row(&name, served, fresh, "ms", Target::AtMost(0.25));
    }
}
