//! A launch from a subfolder of a repository.

use crate::harness::{Engine, Sandbox};

#[test]
#[ignore = "needs the engines of tests/run"]
fn the_whole_repository_is_mounted_on_request_and_its_absence_is_said_once() {
    let mut sandbox = Sandbox::on(Engine::Podman);
    sandbox.write("services/api/config/key", "host-only");
    sandbox.write("top", "first");
    sandbox.sh("git init -q; git add top");
    sandbox.configure("workspace.hide = ['/config/key']");
    sandbox.project.push("services/api");
    let history = "echo $CLAUDE_CODE_PROJECT_DIR_NAME";
    let alone = sandbox.inside(&[], &format!("! git status && {history}"));
    alone.ends(0, "`clause -t --repository` mounts all of it");
    assert!(!sandbox.inside(&[], "true").stderr.contains("--repository"));

    let script = format!(
        "pwd; git ls-files :/; cat config/key; {history}; echo second >../../top; touch ../../.git/hooks/x"
    );
    let whole = sandbox.inside(&["--repository"], &script);
    assert_eq!(
        whole.success(),
        format!("[ROOT]/project/services/api\n../../top\n{}", alone.success())
    );
    assert!(!sandbox.has("../../.git/hooks/x"));
    sandbox.run(&["undo", "-y"]).success();
    assert_eq!(sandbox.read("../../top"), "first");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn the_setting_never_mounts_the_home_folder_or_more_than_a_session_was_given() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    sandbox.configure("workspace.repository = true");
    sandbox.create_folder("~/notes");
    sandbox.sh("git init -q; git init -q ~; git init -q --separate-git-dir ../elsewhere inner");
    let mounted = |sandbox: &Sandbox, options: &[&str]| {
        sandbox.run(&[options, &["--dry-run", "--json"]].concat()).json()["plan"]["workspace"]
            .clone()
    };
    assert_eq!(mounted(&sandbox, &["-w", "~/notes"]), "[ROOT]/home/notes");

    sandbox.project.push("inner");
    sandbox.inside(&[], "! rm .git").success();
    sandbox.sh("rm .git");
    sandbox.inside(&[], "true").ends(1, "inner was a repository, and has lost its .git");
    sandbox.run(&["--task", "fix it"]).ends(1, "has lost its .git");
    assert_eq!(mounted(&sandbox, &["--repository"]), "[ROOT]/project");
}
