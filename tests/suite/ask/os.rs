//! The `os` tier, against scripts that try what a CLI must not be able to do.

use serde_json::json;

use crate::ask::claude::{MARKER, answering};
use crate::ask::{ANSWER, failure, program};
use crate::harness::{KEY, Sandbox, wait_until};
use crate::mock::Reply;

/// What a CLI that ignored its flags could do, tried on this test's own file and mock.
const CURIOUS: &str = r#"#!/usr/bin/env node
const fs = require("fs");
const can = (act) => { try { act(); return true; } catch { return false; } };
const found = {
  reads: can(() => fs.readFileSync("MARKER")),
  writes: ["MARKER", __filename, "/new", "/dev/shm/new"].some((path) => can(() => fs.appendFileSync(path, ""))),
  scratch: can(() => fs.writeFileSync("new", "")),
  temporary: can(() => fs.mkdirSync(process.env.CLAUDE_CODE_TMPDIR.concat("/claude"))),
  key: JSON.stringify(process.env).includes("KEY_TEXT"),
};
const report = (dials) => {
  console.log(JSON.stringify({ type: "result", num_turns: 1, result: JSON.stringify({ ...found, dials }) }));
  process.exit();
};
require("net").connect(PORT, "127.0.0.1").on("connect", () => report(true)).on("error", () => report(false));
"#;

#[test]
#[ignore = "needs the tools of tests/run"]
fn the_os_tier_holds_a_cli_that_the_flags_tier_would_not() {
    let mut sandbox = Sandbox::on_rig();
    let mock = answering(&mut sandbox, Reply::hang());
    let marker = sandbox.write("secret.txt", MARKER);
    let script = CURIOUS.replace("MARKER", marker.to_str().unwrap()).replace("KEY_TEXT", KEY);
    program(&sandbox, &script.replace("PORT", &mock.port().to_string()));
    let ask =
        |tier, more| sandbox.run(&["ask", "hi", "--binary", "~/cli", "--sandbox", tier, more]);
    for (tier, free) in [("flags", true), ("os", false)] {
        let expected = json!({ "reads": free, "writes": free, "scratch": true, "temporary": true, "key": false, "dials": free });
        assert_eq!(ask(tier, "--stream").json(), expected, "{tier}");
    }

    program(&sandbox, &format!("#!/bin/sh\nwhile :; do :; done >/dev/null 2>&1 &\n{ANSWER}"));
    assert_eq!(failure(&ask("os", "--json")), (1, "stray_process".into()));
    let script = sandbox.path("~/cli").display().to_string();
    let runs = |entry: std::fs::DirEntry| {
        std::fs::read_to_string(entry.path().join("cmdline"))
            .is_ok_and(|line| line.contains(&script))
    };
    wait_until("the sandbox is empty", || !std::fs::read_dir("/proc").unwrap().flatten().any(runs));
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn the_terminal_is_out_of_reach() {
    let mut sandbox = Sandbox::on_rig();
    sandbox.set("ANTHROPIC_API_KEY", KEY);
    program(&sandbox, &format!("#!/bin/sh\necho intruder >/dev/tty\n{ANSWER}"));
    for (tier, reached) in [("flags", true), ("os", false)] {
        let mut terminal = sandbox.terminal(&["ask", "hi", "--binary", "~/cli", "--sandbox", tier]);
        terminal.wait_for("fortyseven");
        assert_eq!(terminal.screen().contents().contains("intruder"), reached, "{tier}");
        assert_eq!(terminal.finish(), Some(0));
    }
}
