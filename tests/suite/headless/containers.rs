//! Workspaces, mounts and images of headless commands, on real engines.

use serde_json::json;

use crate::harness::{Engine, KEY, Sandbox, on_both_engines};
use crate::mock::{Mock, Reply};

on_both_engines! {
    fn megabytes_go_in_by_pipe_and_no_argument_or_variable_holds_a_secret(mut sandbox) {
        let data = sandbox.write("~/data/fact", "mounted");
        let script = format!("cat {}; echo; cat /proc/[0-9]*/cmdline | tr '\\0' ' '; env; touch made", data.display());
        let mock = sandbox.script([Reply::bash(script)]);
        let context = "a private line é\n".repeat(120_000);
        let args = ["run", "private task", "--add-dir", "~/data", "--append-system-prompt", "private rule"];
        let outcome = sandbox.run_with_input(&args, context.as_bytes());
        assert_eq!(outcome.success(), "done");
        outcome.ends(0, "mounts [ROOT]/home/data");
        outcome.ends(0, "clause undo");
        let requests = mock.requests();
        assert!(requests[0].last_user_text().trim_end() == format!("private task\n\n{context}").trim_end());
        assert!(requests[0].system().contains("private rule"));
        let seen = &requests[1].tool_results()[0];
        assert!(seen.starts_with("mounted") && seen.contains("--add-dir="), "{seen}");
        assert!(!seen.contains("private") && !seen.contains(KEY), "{seen}");
        assert!(sandbox.owns("made"));
    }

    fn prompt_has_an_empty_workspace_and_no_network(mut sandbox) {
        sandbox.write("mine", "");
        let mock = sandbox.script([Reply::bash("pwd; ls -A; touch new; tail -n +2 /proc/net/route")]);
        let outcome = sandbox.run(&["prompt", "--json", "hi"]);
        outcome.ends(0, "network allowlist");
        assert_eq!(outcome.json()["result"], "done");
        assert_eq!(mock.requests()[1].tool_results(), ["/workspace"]);
        assert!(!sandbox.has("new"));
    }

    fn a_seed_takes_effect_as_a_copy_and_out_keeps_the_result(mut sandbox) {
        sandbox.write("seed/CLAUDE.md", "Always use tabs");
        sandbox.write("seed/.claude/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies the shed\n---\nSweep");
        sandbox.write("seed/.claude/agents/critic.md", "---\nname: critic\ndescription: Finds fault\n---\nBe harsh");
        sandbox.write("seed/file", "old\n");
        sandbox.write("~/private", "the host's");
        sandbox.sh("ln -s ~/private seed/link; mkfifo seed/fifo");
        let mock = sandbox.script([Reply::bash("cat /tmp/prepared link >file; true")]);
        let outcome = sandbox.run(&["run", "--seed", "seed", "--out", "a/out", "--on-create", "echo new >/tmp/prepared", "hi"]);
        outcome.ends(0, "The result is in [ROOT]/project/a/out");
        assert!(["Always use tabs", "Tidies the shed", "Finds fault"].iter().all(|text| mock.requests()[0].contains(text)));
        assert_eq!([sandbox.read("seed/file"), sandbox.read("a/out/file")], ["old\n", "new\n"]);
        assert!(sandbox.path("a/out/link").is_symlink());
        assert_eq!(sandbox.sh("ls -A ~/.clause/run/scratch"), "");
    }
}

/// Real npm installs from a mock registry. Its package starts the image's own hidden Claude Code.
#[test]
#[ignore = "needs the engines of tests/run"]
fn a_stock_image_gets_claude_code_at_start() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let _api = sandbox.script([]);
    let image = format!("stock-{}", uuid::Uuid::new_v4().simple());
    let recipe = "FROM clause\nUSER root\nRUN mv /usr/local/bin/claude /usr/local/bin/hidden\n\
        ENV NPM_CONFIG_PREFIX=/usr\n";
    sandbox.write("image/Dockerfile", recipe);
    sandbox.engine(&["build", "-q", "-t", &image, "image"]);

    let manifest = json!({ "name": "@anthropic-ai/claude-code", "version": "1.0.0", "bin": { "claude": "claude" } });
    sandbox.write("package/package.json", manifest.to_string());
    sandbox.write("package/claude", "#!/bin/sh\nexec hidden \"$@\"\n");
    sandbox.sh("tar czf package.tgz package");
    let tarball = std::fs::read(sandbox.path("package.tgz")).unwrap();
    let registry = Mock::start(move |request| {
        let mut version = manifest.clone();
        version["dist"] =
            json!({ "tarball": format!("http://{}/a.tgz", request.header("host").unwrap()) });
        let listing = json!({ "name": manifest["name"], "dist-tags": { "latest": "1.0.0" }, "versions": { "1.0.0": version } });
        match request.path.as_str() {
            "/a.tgz" => Reply::raw("application/octet-stream", tarball.clone()),
            path if path.ends_with("claude-code") => {
                Reply::raw("application/json", listing.to_string())
            }
            _ => Reply::error(404),
        }
    });
    let (port, url) = (registry.port(), registry.url());
    sandbox.configure(&format!(
        "host.services = [{port}]\ncontainer.env.npm_config_registry = '{url}'"
    ));
    let outcome = sandbox.run(&["run", "--image", &image, "hi"]);
    sandbox.wait_for_no_containers();
    sandbox.engine(&["rmi", &image]);
    assert_eq!(outcome.success(), "done");
    assert!(registry.all_requests().iter().any(|request| request.path == "/a.tgz"));

    sandbox
        .run(&["run", "--image", &format!("127.0.0.1:{port}/absent"), "hi"])
        .ends(1, "check the name");
    assert!(registry.all_requests().iter().any(|request| request.path.starts_with("/v2/")));
}
