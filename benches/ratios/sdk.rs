//! From the start of an SDK's query to its first message.

use std::io::{BufRead, BufReader, Write};
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Engine, Sandbox};
use crate::launch::settle;
use crate::measure::{Target, in_turn, milliseconds, row};
use crate::mock::Mock;

const ROUNDS: usize = 11;
const ARGS: &str = "--output-format stream-json --verbose --input-format stream-json";

/// Says what the TypeScript SDK says, and waits for what it would give its caller first.
fn query(sandbox: &Sandbox, mut command: Command) -> f64 {
    let opening = [
        json!({ "type": "control_request", "request_id": "1", "request": { "subtype": "initialize" } }),
        json!({ "type": "user", "message": { "role": "user", "content": "hello" } }),
    ];
    command.args(ARGS.split(' ')).env("CLAUDE_CODE_ENTRYPOINT", "sdk-ts");
    let mut started = None;
    let taken = milliseconds(|| {
        let child = started.insert(command.spawn().unwrap());
        opening.iter().for_each(|line| writeln!(child.stdin.as_ref().unwrap(), "{line}").unwrap());
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        assert!(
            lines.any(|line| serde_json::from_str::<Value>(&line).unwrap()["subtype"] == "init")
        );
    });
    sandbox.finish(started.unwrap()).success();
    taken
}

pub fn first_message(engine: Engine) {
    let (mock, mut sandbox) = (Mock::script([]), Sandbox::on(engine));
    sandbox.use_api(&mock);
    // With the allowlist's own variables, so that neither waits for hosts that are not there.
    sandbox.set("CLAUSE_NETWORK", "allowlist");
    sandbox.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", 1);
    sandbox.set("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", 1);
    sandbox.set("CLAUSE_STANDBY", "60s");
    sandbox.sh("git init -q; for n in $(seq 200); do echo $n >$n; done; git add .");
    let mut inside = || {
        let mut command = sandbox.program(&sandbox.binary);
        command.arg("claude");
        let taken = query(&sandbox, command);
        settle(&sandbox);
        taken
    };
    let [inside, bare] =
        in_turn(ROUNDS, [&mut inside, &mut || query(&sandbox, sandbox.program("claude"))]);
    let name = format!("An SDK query's first message, {}, standby", engine.name());
    row(&name, inside, bare, "ms", Target::AtMost(1.3));
    sandbox.containers().iter().for_each(|name| drop(sandbox.engine(&["kill", name])));
}
