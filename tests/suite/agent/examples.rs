//! What `examples/` holds works as written.

use serde_json::json;

use super::{verdict, with_claude};
use crate::harness::{Engine, KEY, Outcome, Sandbox};
use crate::mock::Reply;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");

/// Runs a script with clause on its PATH.
fn shell(sandbox: &Sandbox, script: &str) -> Outcome {
    let path =
        format!("{}:{}", sandbox.binary.parent().unwrap().display(), sandbox.variables["PATH"]);
    sandbox
        .finish(sandbox.program("/bin/sh").args(["-ec", script]).env("PATH", path).spawn().unwrap())
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn the_seeded_bug_fix_skips_fails_and_passes() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let mut copy = std::process::Command::new("cp");
    copy.arg("-r").arg(format!("{EXAMPLES}/seeded-fix")).arg(&sandbox.project);
    assert!(copy.status().unwrap().success());
    let run = |sandbox: &Sandbox| shell(sandbox, "seeded-fix/run.sh out$$");
    assert!(run(&sandbox).success().starts_with("SKIP"));

    sandbox.set("EXAMPLE_IMAGE", "clause");
    sandbox.set("EXAMPLE_MODEL", "sonnet");
    let mut without_engine = Sandbox::on_rig();
    without_engine.write("~/.clause/runtime", "docker\n");
    without_engine.set("DOCKER_HOST", format!("unix://{}/none.sock", sandbox.root.display()));
    without_engine.set("ANTHROPIC_API_KEY", KEY);
    assert!(
        shell(&without_engine, &format!("{}/seeded-fix/run.sh", sandbox.project.display()))
            .success()
            .starts_with("SKIP")
    );

    let _mock = sandbox.script([]);
    let idle = run(&sandbox);
    assert!(idle.code == 1 && idle.stdout.contains("FAIL"), "{idle}");

    let review = json!({ "subagent_type": "reviewer", "description": "Review", "prompt": "Review it", "run_in_background": false });
    let mock = sandbox.script([
        Reply::bash("sed -i 's/sort()/sort((a, b) => a - b)/' median.js"),
        Reply::tool("Agent", review),
    ]);
    assert!(run(&sandbox).success().ends_with("PASS"));
    let requests = mock.requests();
    assert!(requests[0].model().contains("sonnet") && requests[0].contains("Never change a test"));
    assert!(requests[2].system().contains("You review one change"));
}

/// The command of each job, which starts its line, and is continued by backslashes.
fn commands(file: &str) -> Vec<String> {
    let text = fs_err::read_to_string(format!("{EXAMPLES}/ci/{file}")).unwrap().replace("\\\n", "");
    text.lines()
        .filter(|line| line.contains("clause --no-container"))
        .map(|line| line.trim().into())
        .collect()
}

with_claude! {
    fn the_ci_jobs_review_and_fix(mut sandbox) {
        let git = "git -c user.name=a -c user.email=a@example.com";
        sandbox.write("file", "");
        sandbox.sh(&format!("git init -q; git add .; {git} commit -qm one; git branch base; echo changed >file; git add .; {git} commit -qm two"));
        sandbox.set("BASE", "base");
        sandbox.set("CHECK", "test -e fixed");
        sandbox.set("OUT", sandbox.home.display().to_string());
        let all = ["github-review.yml", "github-autofix.yml", "gitlab-ci.yml"].map(commands).concat();
        assert_eq!(all.len(), 4);
        for command in all {
            if command.contains("cowork") {
                let _mock = sandbox.script([Reply::text("plan"), Reply::bash("touch fixed"), Reply::text("mended"), verdict(&[])]);
                shell(&sandbox, &command).success();
                assert_eq!(sandbox.sh("cat ~/fix.md; rm fixed ~/fix.md"), "mended");
            } else {
                let mock = sandbox.script([Reply::text("looks right")]);
                shell(&sandbox, &command).success();
                assert_eq!(sandbox.sh("cat ~/review.md; rm ~/review.md"), "looks right");
                assert!(mock.requests()[0].contains("+changed"));
                assert_eq!(mock.requests()[0].usable_tools(), ["Glob", "Grep", "Read"]);
            }
        }
    }
}
