//! What the manual promises of gh and npm, with the real clients.

use serde_json::json;

use super::{CodeHost, TOKEN, publish, publish_packages};
use crate::harness::{Engine, Sandbox, on_both_engines};

/// A session in me/app's clone, whose token is limited to that, under an empty allowlist.
fn with_gh(sandbox: &mut Sandbox, script: &str) -> String {
    let host = CodeHost::start(sandbox);
    host.take_every_name(sandbox);
    sandbox.set("GH_TOKEN", TOKEN);
    sandbox.sh("git clone -q ~/host/seed .; git remote set-url origin https://github.com/me/app; cp ~/host/ca.pem .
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
        publish(sandbox, path, contents.to_string());
    }
    publish(sandbox, "/logs.stored", "logged\n");
    sandbox.inside(&["--network", "allowlist"], &format!("set -e; {script}")).success()
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn gh_turns_pages_searches_downloads_and_reviews_within_the_limits() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let printed = with_gh(
        &mut sandbox,
        "gh api --paginate 'repos/me/app/issues?per_page=1' --jq '.[].number'
        gh search issues --repo me/app x --json number --jq '.[].number'
        gh search code --repo me/app x --json path --jq '.[].path'
        # TLS to the storage is not opened, so gh meets the stand-in's own certificate.
        cat $SSL_CERT_FILE ca.pem >/tmp/roots; export SSL_CERT_FILE=/tmp/roots
        gh run download 5; cat build/app; gh api repos/me/app/actions/jobs/6/logs
        gh pr review 1 --comment -b Fine
        for refused in 'api repositories/78/issues' 'search code x' 'pr review 1 --approve'; do
            gh $refused 2>&1 >/dev/null | grep -o 'is not for [[:alnum:]/ ]*[[:alnum:]]' | uniq
        done",
    );
    let refused = "is not for the repository repositories/78\nis not for GET /search/code\n\
        is not for a review whose event is not COMMENT";
    assert_eq!(printed, format!("1\n2\n4\nREADME\nbuilt\nlogged\n{refused}"));
    assert_eq!(sandbox.read("~/host/mutations"), "addPullRequestReview\n");
}

/// Run as root, with curl. `I_other` is a real id of me/other's, which the session has somehow learnt.
const BEYOND: &str = r#"
    ask() {
        jq -n --arg query "$1" '{$query}' | sudo -E curl -sS https://api.github.com/graphql -d @- \
            -H "Authorization: Bearer $GH_TOKEN" -H 'Content-Type: application/json' |
            jq -rc '.data // (.message | split("[,;]"; "")[0])'
    }
    comment() { ask "mutation { addComment(input: {subjectId: \"$1\", body: \"a\"}) { clientMutationId } }"; }
    app='repository(owner: "me", name: "app")'
    ask '{ repository(owner: "me", name: "other") { issue(number: 1) { title } } }'
    ask "{ $app { owner { repositories { nodes { name } } } } }"
    ask '{ search(type: ISSUE, query: "plan") { nodes { ... on Issue { title } } } }'
    comment I_app
    ask "{ $app { issue(number: 1) { id subIssues { nodes { id url } } } } }"
    ask '{ node(id: "I_other") { ... on Issue { title } } }'
    comment I_other; comment I_app
    gh issue comment 1 --repo me/other --body a 2>&1 | grep -o 'is not for [^(]*[^ (]'
    gh issue view 1 --json blockedBy,subIssues --jq '[.[].nodes[].title]'"#;

on_both_engines! {
    // The stand-in refuses `projectCards`, as GitHub does. Debian's gh still asks for it.
    #[slow(docker)]
    fn the_everyday_commands_of_the_images_gh_work(mut sandbox) {
        let views = "{ gh issue view 1; gh pr view 1; } | grep ^title";
        let printed = with_gh(&mut sandbox, &format!("{}\n{views}", include_str!("everyday.sh")));
        assert_eq!(printed, "title:\tIt breaks\ntitle:\tA mend");
        let made = sandbox.read("~/host/mutations");
        for name in ["createIssue", "updateIssueComment", "addSubIssue", "requestReviewsByLogin"] {
            assert!(made.contains(name), "no {name} in\n{made}");
        }
    }
}

on_both_engines! {
    fn graphql_neither_reads_nor_comments_in_another_repository(mut sandbox) {
        let expected = r#"clause: GH_TOKEN is not for the repository me/other
clause: GH_TOKEN is not for the GraphQL field repositories
clause: GH_TOKEN is not for a search that could reach beyond its repositories
clause: GH_TOKEN is not for the id "I_app"
{"repository":{"issue":{"id":"I_app","subIssues":{"nodes":[{"id":"I_sibling","url":"https://github.com/me/app/issues/1"}]}}}}
clause: GH_TOKEN is not for the id "I_other"
clause: GH_TOKEN is not for the id "I_other"
{"addComment":{}}
is not for the repository me/other
["A part"]"#;
        assert_eq!(with_gh(&mut sandbox, BEYOND), expected);
        assert_eq!(sandbox.read("~/host/mutations"), "addComment\n");
        assert!(!sandbox.read("~/host/queries").contains("other"));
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

on_both_engines! {
    fn npms_token_installs_and_audits_but_publishes_only_without_limits(mut sandbox) {
        let host = CodeHost::start(&mut sandbox);
        host.take_every_name(&mut sandbox);
        publish_packages(&sandbox);
        sandbox.write("~/.npmrc", format!("registry=https://private.test\n//private.test/:_authToken={TOKEN}\n"));
        sandbox.write("package.json", r#"{"name": "new", "version": "1.0.0"}"#);
        // This is what the preset wrote before there were methods.
        sandbox.configure("[secrets.NPM_TOKEN]\nhosts = ['private.test']\nnpm_registry = 'https://private.test/'");
        let script = r#"export npm_config_update_notifier=false
            npm install --silent @me/mine; npm audit | grep -o 'A known flaw'
            npm publish 2>&1 | grep -o ' - clause: .*' | cut -c4-
            sudo -E curl -sS -X POST -H 'X-HTTP-Method-Override: GET' -H "Authorization: Bearer $NPM_TOKEN" \
                https://private.test/-/npm/v1/tokens | jq -r .error"#;
        let refused = ["PUT /new", "POST /-/npm/v1/tokens"]
            .map(|what| format!("clause: NPM_TOKEN is not for {what}, since its `methods` do not allow that"));
        assert_eq!(sandbox.inside(&[], script).success(), format!("A known flaw\n{}", refused.join("\n")));
        assert!(!sandbox.has("~/host/files/_new"));

        sandbox.run(&["secret", "remove", "npm", "-g"]).success();
        sandbox.run(&["secret", "add", "npm"]).ends(0, "Limits: methods GET, HEAD and npm's audit");
        sandbox.run(&["secret", "add", "npm", "--no-limits"]).success();
        sandbox.inside(&[], "npm publish").success();
        assert!(sandbox.has("~/host/files/_new"));
    }
}
