//! Tokens that stay on the host, with real clients against a stand-in code host.

mod calls;
pub mod code_host;
mod commands;
mod slow;

use code_host::{CodeHost, TOKEN, publish};
use serde_json::json;

use crate::harness::{Engine, Sandbox, on_both_engines};
use crate::mock::{Mock, Reply};
use crate::workspace::git::signing::SSH_KEY;

const DAYS_WORK: &str = r#"exec 2>&1
    git clone -q git@github.com:me/app.git && cd app && cat README
    git switch -qc claude/fix; git lfs install --local; git lfs track '*.bin'
    head -c 3000000 /dev/urandom | tee large >asset.bin; git add .; git commit -qm Fix
    git push -q -u origin claude/fix && gh pr create --title Fix --body Done"#;
const TOO_MUCH: &str = r#"exec 2>&1
    cd /workspace/app; git tag -m v1 v1
    git push origin HEAD:main HEAD:claude/more; git push origin v1; git push origin :main
    git clone https://github.com/me/other /tmp/other; gh pr merge 1 --merge
    gh api -X PUT repos/me/app/pulls/1/merge
    git clone -q -b claude/fix https://github.com/me/app /tmp/again && cmp asset.bin /tmp/again/asset.bin && echo lfs is back"#;
/// The pattern does not match itself.
const SEARCH: &str = r#"sudo sh -c 'grep -rlsa "gho_madeu[p]" /proc/[0-9]*/environ /proc/[0-9]*/cmdline \
    /etc /home /run /tmp /workspace'; gh auth token"#;

fn sign_gh_in(sandbox: &Sandbox, token: &str) {
    sandbox.write(
        "~/.config/gh/hosts.yml",
        format!("github.com:\n  user: me\n  oauth_token: {token}\n"),
    );
}

on_both_engines! {
    fn claude_clones_pushes_and_opens_a_pull_request_with_no_token_inside(mut sandbox) {
        let host = CodeHost::start(&mut sandbox);
        host.take_every_name(&mut sandbox);
        sign_gh_in(&sandbox, TOKEN);
        sandbox.sh(&format!("{SSH_KEY}; git config --global user.signingKey '~/key'"));
        sandbox.sh("git config --global user.name Me; git config --global user.email me@example.com");
        sandbox.configure("git.sign = true");
        sandbox.run(&["secret", "add", "github", "--repository", "me/app"]).ends(0, "push claude/*");
        let mock = Mock::script([DAYS_WORK, TOO_MUCH, SEARCH].map(Reply::bash));
        sandbox.use_api(&mock);
        let mode = if sandbox.engine == Some(Engine::Docker) { "open" } else { "allowlist" };
        let ran = sandbox.run(&["run", "--network", mode, "open a pull request"]);
        ran.ends(0, "Secrets used: GH_TOKEN\n");
        ran.ends(0, "Refused: GH_TOKEN is not for a push to refs/heads/main.");

        let requests = mock.requests();
        let [work, refused, search] = [1, 2, 3].map(|turn| requests[turn].tool_results().pop().unwrap());
        assert!(work.starts_with("private\n") && work.contains("github.com/me/app/pull/1"), "{work}");
        for said in [
            "HEAD -> main (clause: this session may push only to claude/*)",
            "HEAD -> claude/more (clause: another ref in this push was refused)",
            "v1 -> v1 (clause: this session may push only",
            "[remote rejected] main (clause: this session may push only",
            "GH_TOKEN is not for the repository me/other",
            "GH_TOKEN is not for the mutation mergePullRequest",
            "GH_TOKEN is not for PUT /repos/me/app/pulls/1/merge",
            "lfs is back",
        ] {
            assert!(refused.contains(said), "no {said:?} in\n{refused}");
        }
        assert_eq!(search.lines().next(), Some("clause-placeholder-GH_TOKEN-not-a-real-token"));
        let refs = sandbox.sh("git -C ~/host/repositories/me/app.git for-each-ref --format '%(refname) %(subject)'");
        assert_eq!(refs, "refs/heads/claude/fix Fix\nrefs/heads/main First");
        sandbox.sh("git -C ~/host/repositories/me/app.git verify-commit claude/fix");
        assert_eq!(sandbox.read("~/host/mutations"), "createPullRequest claude/fix\n");
        assert!(requests[0].contains("$GH_TOKEN holds a placeholder"));
        assert!(!requests[3].contains(TOKEN) && !ran.to_string().contains(TOKEN));
        assert_eq!(sandbox.sh(&format!("grep -rl {TOKEN} ~/.clause . || true")), "");
    }
}

/// A Python package and an npm package, each named `mine`.
fn publish_packages(sandbox: &Sandbox) {
    sandbox.sh(r#"cd ~/host; mkdir package mine-1.dist-info
        echo '{"name": "@me/mine", "version": "1.0.0"}' >package/package.json; tar czf files/_mine.tgz package
        printf 'Metadata-Version: 2.1\nName: mine\nVersion: 1\n' >mine-1.dist-info/METADATA
        printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >mine-1.dist-info/WHEEL
        : >mine-1.dist-info/RECORD; python3 -m zipfile -c files/_mine-1-py3-none-any.whl mine-1.dist-info"#);
    publish(
        sandbox,
        "/simple/mine/",
        r#"<a href="/mine-1-py3-none-any.whl">mine-1-py3-none-any.whl</a>"#,
    );
    let version = json!({"name": "@me/mine", "version": "1.0.0", "dist": {"tarball": "https://private.test/mine.tgz"}});
    let package = json!({"name": "@me/mine", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}});
    publish(sandbox, "/@me/mine", package.to_string());
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn everyday_clients_trust_the_session_and_send_the_secret() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let host = CodeHost::start(&mut sandbox);
    host.take_every_name(&mut sandbox);
    publish_packages(&sandbox);
    sandbox.write("~/.npmrc", format!("\u{feff}; mine\r\n@me:registry=https://private.test\r\n//private.test/:_authToken={TOKEN}\r\n"));
    sandbox.run(&["secret", "add", "npm"]).ends(0, "Added NPM_TOKEN_ME");
    sandbox.set("T", TOKEN);
    sandbox.run(&["secret", "add", "T", "--host", "private.test"]).success();
    let script = r#"set -e; cd /tmp; url=https://private.test/hello; index=https://me:$T@private.test/simple
        curl -sSu "me:$T" $url
        sudo curl -sS --http1.1 -H "Authorization: Bearer $T" $url
        node -e "fetch('$url', {headers: {authorization: 'Bearer $T'}}).then(r => r.text()).then(t => console.log(t.trim()))"
        env -u https_proxy -u HTTPS_PROXY python3 -c "from urllib.request import *
print(urlopen(Request('$url', headers={'Authorization': 'Bearer $T'})).read().decode(), end='')"
        npm install --silent --no-audit --no-update-notifier @me/mine; ls node_modules/@me
        pip install -q --disable-pip-version-check -t a -i $index mine; ls a
        uv pip install -q --target b --index-url $index mine; ls b"#;
    let ran = sandbox.inside(&[], script);
    let hellos =
        ["2.0", "1.1", "1.1", "1.1"].map(|version| format!("hello over {version}\n")).concat();
    assert_eq!(ran.stdout, hellos + "mine\nmine-1.dist-info\nmine-1.dist-info\n", "{ran}");
    ran.ends(0, "Secrets used: NPM_TOKEN_ME, T\n");
    let planned = sandbox.run(&["--dry-run", "--json"]).success();
    assert!(planned.contains("T (opens TLS to private.test)") && !planned.contains(TOKEN));
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_command_runs_again_after_a_401_and_its_failure_is_explained() {
    let mut sandbox = Sandbox::on(Engine::Podman);
    let host = CodeHost::start(&mut sandbox);
    let origin = format!("localhost:{}", host.port);
    sandbox.write("~/value", "expired-made-up");
    sandbox.write("planted", "echo made-up");
    sandbox.configure(&format!(
        "[secrets]
         T = {{ command = ['sh', '-c', 'cat ~/value; cp ~/host/token ~/value'], hosts = ['{origin}'] }}
         LOCKED = {{ command = ['sh', '-c', 'echo unlock it >&2; exit 1'], hosts = ['{origin}'] }}
         PLANTED = {{ command = ['sh', '{}'], hosts = ['{origin}'] }}",
        sandbox.path("planted").display()
    ));
    let ran = sandbox.inside(
        &[],
        &format!("for t in $T $LOCKED; do curl -sSu me:$t https://{origin}/hello; done"),
    );
    let failure = "clause: the host cannot get LOCKED; clause tells the user why";
    assert_eq!(ran.stdout, format!("hello over 2.0\n{failure}\n"), "{ran}");
    ran.ends(0, "cannot get the secret LOCKED: sh failed (exit status: 1): unlock it");
    ran.ends(0, "cannot get the secret PLANTED: a container can write [ROOT]/project/planted");
    ran.ends(0, "Secrets used: T\n");
}
