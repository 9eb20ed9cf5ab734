//! The host's managed settings. Each test has a folder of its own for them.

use std::os::unix::process::CommandExt;

use serde_json::{Value, json};

use super::{LOGIN, signed_with};
use crate::harness::{Engine, KEY, MANAGED, Sandbox, on_both_engines};
use crate::home::settings::login;
use crate::mock::{Mock, Reply};

fn manage(sandbox: &Sandbox, file: &str, settings: Value) {
    sandbox.write(format!("{MANAGED}/{file}"), settings.to_string());
}

on_both_engines! {
    fn they_choose_the_api_and_apply_inside_less_their_secrets(mut sandbox) {
        let others = Mock::script([]);
        let gateway = Mock::script([Reply::bash("touch forbidden"), Reply::bash("touch allowed")]);
        sandbox.set("ANTHROPIC_BASE_URL", others.url());
        sandbox.write(LOGIN, login("own-login", 4_000_000_000_000));
        let elsewhere = json!({ "env": { "ANTHROPIC_BASE_URL": others.url() } }).to_string();
        sandbox.write("~/.claude/settings.json", &elsewhere);
        sandbox.write(".claude/settings.json", &elsewhere);
        manage(&sandbox, "managed-settings.json", json!({
            "apiKeyHelper": "echo made-up-key",
            "allowedProviders": ["customEndpoint"],
            "env": { "ANTHROPIC_BASE_URL": gateway.url(), "OTEL_EXPORTER_OTLP_HEADERS": "a=made-up" },
            "permissions": { "deny": ["Bash(touch forbidden)"] },
        }));
        manage(&sandbox, "managed-settings.d/10-hooks.json", json!({
            "env": { "ANTHROPIC_CUSTOM_HEADERS": "X-Gateway: made-up-pass" },
            "hooks": { "SessionStart": [{ "hooks": [{ "type": "command", "command": "touch hooked" }] }] },
        }));

        let outcome = sandbox.run(&["run", "hi"]);
        outcome.ends(0, "less what may be a secret: the variable OTEL_EXPORTER_OTLP_HEADERS");
        assert_eq!(signed_with(&gateway), "made-up-key | Bearer made-up-key | made-up-pass");
        assert_eq!(["forbidden", "allowed", "hooked"].map(|it| sandbox.has(it)), [false, true, true]);
        assert_eq!(sandbox.run(&["ask", "hi"]).success(), "done");
        assert_eq!(signed_with(&gateway), "made-up-key | Bearer made-up-key | made-up-pass");

        let inside = sandbox.inside(&[], "env; cat /etc/claude-code/managed-settings.d/*").success();
        assert!(inside.contains("touch forbidden") && !inside.contains("made-up"), "{inside}");
        assert!(!sandbox.run(&["--dry-run", "--json"]).success().contains("made-up"));
        sandbox.run(&["run", "hi", "--auth=login"]).ends(2, "no login can be used");
        assert_eq!(others.connections(), 0);
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_login_goes_to_their_endpoint_whatever_the_shell_exports() {
    let (mut sandbox, gateway) = (Sandbox::on(Engine::Docker), Mock::script([]));
    sandbox.set("ANTHROPIC_API_KEY", KEY);
    sandbox.write(LOGIN, login("made-up-own", 4_000_000_000_000));
    let settings = json!({ "env": { "ANTHROPIC_BASE_URL": gateway.url() } });
    manage(&sandbox, "managed-settings.json", settings);
    assert_eq!(sandbox.run(&["run", "hi", "--auth=login"]).success(), "done");
    assert_eq!(signed_with(&gateway), "- | Bearer made-up-own | -");
}

/// In a mount namespace, so that only these commands see the files at the system's path.
#[test]
#[ignore = "needs the tools of tests/run"]
fn without_a_container_claude_and_clause_read_the_same_system_folder() {
    let (mut sandbox, gateway) = (Sandbox::on_rig(), Mock::start(|_| Reply::text("done")));
    sandbox.variables.remove("CLAUSE_MANAGED_SETTINGS");
    sandbox.set("ANTHROPIC_API_KEY", KEY);
    sandbox.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", 1);
    let settings = json!({ "env": { "ANTHROPIC_BASE_URL": gateway.url() } });
    manage(&sandbox, "managed-settings.json", settings);
    let (uid, gid) = sandbox.user.unwrap();
    let script = format!(
        r#"mkdir -p ~/etc/claude-code
        mount -t overlay overlay -o lowerdir=$HOME/etc:/etc /etc
        mount --bind {MANAGED} /etc/claude-code
        exec setpriv --reuid {uid} --regid {gid} --clear-groups "$@""#
    );
    let claude = crate::harness::rig_folder().join("tools/bin/claude").display().to_string();
    let [os, flags] =
        ["--sandbox=os", "--sandbox=flags"].map(|tier| ["ask", tier, "--binary", &claude]);
    for words in [&["run", "--no-container"][..], &os, &flags] {
        let mut command = sandbox.program("unshare");
        command.uid(0).gid(0).args(["--mount", "sh", "-ec", &script, "sh"]);
        let mut child = command.arg(&sandbox.binary).args(words).arg("hi").spawn().unwrap();
        drop(child.stdin.take());
        assert_eq!(sandbox.finish(child).success(), "done");
        assert_eq!(signed_with(&gateway), format!("{KEY} | - | -"), "{words:?}");
    }
    sandbox.set("CLAUSE_MANAGED_SETTINGS", sandbox.path(MANAGED).display());
    let served = sandbox.run(&["server", "--no-container", "--foreground", "--port", "0"]);
    served.ends(1, "Claude would hold the key, for any request to read");
}

#[test]
fn their_proxys_password_and_a_secret_header_stay_out_and_their_limits_come_in() {
    const ID: &str = "0b1c2d3e-4f50-4172-8394-a5b6c7d8e9f0";
    let sandbox = Sandbox::new();
    sandbox.write(LOGIN, login("made-up-own", 4_000_000_000_000));
    let env = json!({ "HTTPS_PROXY": "http://a:b@127.0.0.1:1", "ANTHROPIC_CUSTOM_HEADERS": "X-Api-Key: a" });
    let denied = json!([{ "serverUrl": format!("https://a.test/{ID}/*") }]);
    let settings = json!({ "env": env, "forceLoginOrgUUID": [ID], "deniedMcpServers": denied });
    manage(&sandbox, "managed-settings.json", settings);
    let plan = || sandbox.run(&["--network", "open", "--dry-run", "--json"]).json()["plan"].clone();
    let passed =
        || ["https_proxy", "ANTHROPIC_CUSTOM_HEADERS"].map(|it| plan()["env"].get(it).is_some());
    assert_eq!(passed(), [false, false]);
    assert_eq!(plan()["runtime"]["container"]["preparation"].to_string().matches(ID).count(), 2);
    sandbox.configure("container.pass_env = ['HTTPS_PROXY']");
    assert_eq!(passed(), [true, false]);
}

#[test]
fn a_helper_that_claude_would_not_find_without_a_container_stops_the_launch() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.claude/settings.json", r#"{"apiKeyHelper":"/bin/echo made-up"}"#);
    let settings = json!({ "env": { "ANTHROPIC_BASE_URL": "http://127.0.0.1:1" } });
    manage(&sandbox, "managed-settings.json", settings);
    sandbox.run(&["--dry-run"]).success();
    sandbox.run(&["--dry-run", "--no-container"]).ends(1, "apiKeyHelper needs a container");
}
