//! What the manual promises of gh and npm, with the real clients.

use serde_json::json;

use super::{CodeHost, TOKEN, publish, publish_packages};
use crate::harness::{Engine, Sandbox};

/// A session in me/app's clone, whose token is limited to that, under an empty allowlist.
fn with_gh(script: &str) -> (Sandbox, String) {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let host = CodeHost::start(&mut sandbox);
    host.take_every_name(&mut sandbox);
    sandbox.set("GH_TOKEN", TOKEN);
    sandbox.sh("git init -q; git remote add origin https://github.com/me/app; cp ~/host/ca.pem .
        cd ~/host; echo built >app; python3 -m zipfile -c files/_zip.stored app");
    sandbox.run(&["secret", "add", "github", "--repository", "me/app"]).success();
    let artifact = json!({
        "name": "build",
        "archive_download_url": "https://api.github.com/repos/me/app/actions/artifacts/9/zip",
    });
    for (path, contents) in [
        ("/repositories/77/issues", json!([{ "number": 2 }])),
        ("/repositories/78/issues", json!([{ "number": 3 }])),
        ("/repos/me/app/actions/runs/5/artifacts", json!({ "artifacts": [artifact] })),
        ("/search/issues", json!({ "total_count": 1, "items": [{ "number": 4 }] })),
        ("/search/code", json!({ "total_count": 1, "items": [{ "path": "README" }] })),
    ] {
        publish(&sandbox, path, contents.to_string());
    }
    publish(&sandbox, "/logs.stored", "logged\n");
    let printed =
        sandbox.inside(&["--network", "allowlist"], &format!("set -e; {script}")).success();
    (sandbox, printed)
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn gh_turns_pages_searches_downloads_and_reviews_within_the_limits() {
    let (sandbox, printed) = with_gh(
        "gh api --paginate 'repos/me/app/issues?per_page=1' --jq '.[].number'
        gh search issues --repo me/app x --json number --jq '.[].number'
        gh search code --repo me/app x --json path --jq '.[].path'
        # TLS to the storage is not opened, so gh meets the stand-in's own certificate.
        cat $SSL_CERT_FILE ca.pem >/tmp/roots; export SSL_CERT_FILE=/tmp/roots
        gh run download 5; cat build/app; gh api repos/me/app/actions/jobs/6/logs
        gh pr review 1 --comment -b Fine
        for refused in 'api repositories/78/issues' 'search code x' 'pr review 1 --approve'; do
            gh $refused 2>&1 >/dev/null | grep -o 'is not for [^,(]*[^ ,(]'
        done",
    );
    let refused = "is not for the repository repositories/78\nis not for GET /search/code\n\
        is not for a review whose event is not COMMENT";
    assert_eq!(printed, format!("1\n2\n4\nREADME\nbuilt\nlogged\n{refused}"));
    assert_eq!(sandbox.read("~/host/mutations"), "addPullRequestReview\n");
}

/// The stand-in refuses `projectCards`, as GitHub does. Debian's gh still asks for it.
#[test]
#[ignore = "needs the engines of tests/run"]
fn the_images_gh_reads_opens_edits_and_closes_issues_and_pull_requests() {
    let (sandbox, printed) = with_gh(
        "{ gh issue view 1; gh pr view 1; } | grep ^title
        exec >/dev/null
        gh issue create -t A -b B -l bug -a me; gh pr create -t A -b B -H claude/a -l bug -r me
        gh issue list; gh pr status; gh label list; gh release list; gh repo view; gh pr ready 1
        for kind in issue pr; do
            gh $kind edit 1 -t C --add-label bug --add-assignee me
            gh $kind edit 1 --remove-label bug; gh $kind comment 1 -b D; gh $kind close 1
        done",
    );
    assert_eq!(printed, "title:\tIt breaks\ntitle:\tA mend");
    let made = sandbox.read("~/host/mutations");
    for name in ["createIssue", "updatePullRequest", "addComment", "closeIssue", "closePullRequest"]
    {
        assert!(made.contains(name), "no {name} in\n{made}");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn npm_installs_with_a_password_from_a_registry_that_only_the_project_names() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let host = CodeHost::start(&mut sandbox);
    host.take_every_name(&mut sandbox);
    publish_packages(&sandbox);
    let password = sandbox.sh(&format!("printf {TOKEN} | base64"));
    sandbox.write(
        "~/.npmrc",
        format!("//private.test/:username=me\n//private.test/:_password={password}\n"),
    );
    sandbox.write(".npmrc", "@me:registry=https://private.test\n");
    sandbox.write("package.json", "{}");
    let usual = sandbox.inside(&[], "npm config get registry").success();
    sandbox.run(&["secret", "add", "npm"]).ends(1, "--host private.test");
    sandbox
        .run(&["secret", "add", "npm", "--host", "private.test"])
        .ends(0, "Added NPM_TOKEN_PRIVATE_TEST");
    let script = "npm install --silent --no-audit --no-update-notifier @me/mine
        ls node_modules/@me; npm config get registry";
    assert_eq!(sandbox.inside(&[], script).success(), format!("mine\n{usual}"));
}
