//! The real Agent SDKs and the real ACP adapter, through `clause-claude`.

mod slow {
    use serde_json::{Value, json};

    use crate::gateway::editors::stand_in::link;
    use crate::harness::{Sandbox, on_both_engines, rig_folder};
    use crate::mock::{Mock, Reply};

    /// Does as the prompt says, and then repeats the tool's result.
    fn model() -> Mock {
        Mock::start(|request| {
            let (prompt, results) = (request.last_user_text(), request.tool_results());
            match prompt.split_once(' ') {
                _ if request.is_side_request() => Reply::text("aside"),
                _ if !results.is_empty() => Reply::text(results.concat()),
                Some(("run", command)) => Reply::bash(command),
                Some(("call", tool)) => Reply::tool(tool, json!({})),
                Some(("recall", word)) => {
                    Reply::text(request.contains(&format!("say {word}")).to_string())
                }
                Some(("say", word)) => Reply::text(word),
                _ => Reply::hang(),
            }
        })
    }

    /// In a profile whose settings skip permissions, as the Bash clause wrote them.
    fn run(mut sandbox: Sandbox, name: &str, script: &str, args: &[&str]) -> (Sandbox, String) {
        let (mock, sdks) = (model(), rig_folder().join("sdks"));
        sandbox.use_api(&mock);
        sandbox.set("CLAUSE_NETWORK", "allowlist");
        let program = link(&mut sandbox);
        sandbox.set("CLAUDE_CODE_EXECUTABLE", program.display());
        let settings = json!({ "permissions": { "defaultMode": "bypassPermissions" } });
        sandbox.write("~/.clause/profiles/default/.claude/settings.json", settings.to_string());
        std::os::unix::fs::symlink(sdks.join("node_modules"), sandbox.path("~/node_modules"))
            .unwrap();
        let mut command = match name.ends_with(".py") {
            true => sandbox.program(sdks.join("python/bin/python")),
            false => sandbox.program("node"),
        };
        command.arg(sandbox.write(format!("~/{name}"), script)).args(args);
        let printed = sandbox.finish(command.spawn().unwrap()).success();
        sandbox.wait_for_no_containers();
        assert!(!sandbox.has("denied"));
        (sandbox, printed)
    }

    fn check_sdk(sandbox: Sandbox, name: &str, script: &str) {
        let seen: Value = serde_json::from_str(&run(sandbox, name, script, &[]).1).unwrap();
        let expected = json!({
            "denied": "not today",
            "hooked": ["touch denied", "[ROOT]/project"],
            "tool": "from the host",
            "resumed": "true",
            "interrupted": "error_during_execution",
            "many": (0..10).map(|number| number.to_string()).collect::<Vec<_>>(),
        });
        assert_eq!(seen, expected);
    }

    on_both_engines! {
        fn typescript(sandbox) {
            check_sdk(sandbox, "sdk.mjs", include_str!("sdk.mjs"));
        }

        fn python(sandbox) {
            check_sdk(sandbox, "sdk.py", include_str!("sdk.py"));
        }

        fn acp(sandbox) {
            let (_, printed) = run(sandbox, "acp.mjs", include_str!("acp.mjs"), &[]);
            let expected = json!({
                "asked": ["touch denied"],
                "resumed": "true",
                "interrupted": "cancelled",
                "many": (0..10).map(|number| number.to_string()).collect::<Vec<_>>(),
            });
            assert_eq!(serde_json::from_str::<Value>(&printed).unwrap(), expected);
        }

        fn the_example(sandbox) {
            let example = include_str!("../../../../examples/agent-sdk/agent.mjs");
            let (_, printed) = run(sandbox, "agent.mjs", example, &["run touch denied"]);
            assert_eq!(printed, "Only edits are allowed here.");
        }
    }
}
