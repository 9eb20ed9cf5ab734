//! `--image` and `container.image`, with images that lack Claude Code.

use crate::harness::{Engine, Sandbox, on_both_engines, rig_folder};
use crate::mock::{Mock, Reply};

pub const DEBIAN: &str = "docker.io/library/debian:trixie-slim";

on_both_engines! {
    fn an_image_without_claude_or_node_gets_the_kept_copy(mut sandbox) {
        let script = "command -v node || echo no-node; touch made; chmod +x $(command -v claude)";
        let mock = Mock::script([Reply::bash(script)]);
        sandbox.use_api(&mock);
        let outcome = sandbox.run(&["run", "--image", DEBIAN, "--network", "allowlist", "go"]);
        assert_eq!(outcome.success(), "done");
        let result = mock.requests().last().unwrap().tool_results().concat();
        assert!(result.contains("no-node") && result.contains("Read-only"), "{result}");
        assert!(sandbox.owns("made"));

        let copies = "ls -i ~/.clause/run/claude/*/claude";
        let before = sandbox.sh(copies);
        sandbox.configure(&format!("container.image = '{DEBIAN}'"));
        let again = sandbox.inside(&[], "command -v node || bash -lc 'claude --version'");
        again.ends(0, &format!("image {DEBIAN}"));
        assert!(again.stdout.contains("Claude Code"));
        assert_eq!(sandbox.sh(copies), before);
        assert!(sandbox.inside(&["--image", "clause"], "command -v node").success().contains("node"));
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn an_image_that_is_missing_or_has_no_c_library_is_refused_with_the_reason() {
    let sandbox = Sandbox::on(Engine::Docker);
    let registry = Mock::start(|_| Reply::error(404));
    let absent = format!("127.0.0.1:{}/absent", registry.port());
    sandbox.inside(&["--image", &absent], "true").ends(1, "check the name");
    assert!(registry.all_requests().iter().any(|request| request.path.starts_with("/v2/")));

    let image = busybox_image(&sandbox, "");
    sandbox.inside(&["--image", &image], "true").ends(1, "glibc or musl");
    sandbox.remove_image(&image);
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn an_image_needs_no_shell_and_an_old_copy_of_claude_is_named() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let image = format!("no-shell-{}", uuid::Uuid::new_v4().simple());
    let steps = format!("FROM {DEBIAN}\nRUN rm /bin/sh /bin/dash /bin/bash /bin/cat\n");
    sandbox.write("../image/Dockerfile", steps);
    sandbox.engine(&["build", "--network=host", "-t", &image, "../image"]);
    let mock = Mock::script([Reply::text("no shell")]);
    sandbox.use_api(&mock);
    let outcome = sandbox.run(&["run", "--image", &image, "go"]);
    outcome.ends(0, "neither bash nor zsh");
    assert_eq!(outcome.success(), "no shell");

    sandbox.sh("touch -d '30 days ago 1 hour ago' ~/.clause/run/claude/*/claude");
    sandbox.run(&["-n", "--image", &image, "--", "--version"]).ends(0, "is 30 days old");
    sandbox.wait_for_no_containers();
    sandbox.remove_image(&image);
}

/// `more` can copy from the folder `image`.
fn busybox_image(sandbox: &Sandbox, more: &str) -> String {
    let name = format!("busybox-{}", uuid::Uuid::new_v4().simple());
    let steps = "FROM scratch\nCOPY busybox /bin/\nRUN [\"/bin/busybox\", \"--install\", \"-s\", \"/bin\"]\n";
    sandbox.write("../image/Dockerfile", format!("{steps}{more}"));
    sandbox.sh(&format!("cp {}/tools/busybox ../image", rig_folder().display()));
    sandbox.engine(&["build", "--network=host", "-t", &name, "../image"]);
    name
}

mod slow {
    use serde_json::json;

    use super::*;

    on_both_engines! {
        fn a_musl_image_gets_the_musl_build_once(mut sandbox) {
            let musl = rig_folder().join("musl");
            sandbox.sh(&format!("mkdir ../image; cp {}/files/lib/*/libc.so ../image", musl.display()));
            let names = ["ld-musl-x86_64.so.1", "libc.musl-x86_64.so.1"];
            let image = busybox_image(&sandbox, &names.map(|name| format!("COPY libc.so /lib/{name}\n")).concat());

            let registry = Mock::start(move |request| match request.path.as_str() {
                "/a.tgz" => Reply::raw("application/octet-stream", std::fs::read(musl.join("claude.tgz")).unwrap()),
                path if path.ends_with("claude-code-linux-x64-musl") => {
                    let (name, version) = ("@anthropic-ai/claude-code-linux-x64-musl", "2.1.358");
                    let dist = json!({ "tarball": format!("http://{}/a.tgz", request.header("host").unwrap()) });
                    let listing = json!({ "name": name, "versions": { version: { "name": name, "version": version, "dist": dist } } });
                    Reply::raw("application/json", listing.to_string())
                }
                _ => Reply::error(404),
            });
            sandbox.configure(&format!("build.network = 'host'\nbuild.args.npm_config_registry = '{}'", registry.url()));
            let mock = Mock::script([]);
            sandbox.use_api(&mock);
            let outcome = sandbox.run(&["run", "--image", &image, "go"]);
            outcome.ends(0, "neither bash nor zsh");
            assert_eq!(outcome.success(), "done");
            let asked = registry.all_requests().len();
            assert_eq!(sandbox.run(&["--image", &image, "-t", "--", "-c", "claude --version"]).success(), "2.1.358 (Claude Code)");
            assert_eq!(registry.all_requests().len(), asked);
            sandbox.wait_for_no_containers();
            sandbox.remove_image(&image);
        }
    }
}
