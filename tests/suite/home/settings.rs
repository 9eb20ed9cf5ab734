//! `config`, `net`, `status` and the choice of credential. None of it needs an engine.

use serde_json::json;

use crate::harness::{KEY, Sandbox};

const PROFILE: &str = "~/.clause/profiles/default";

#[test]
fn each_layer_overrides_the_one_below_and_says_so() {
    let mut sandbox = Sandbox::new();
    let mode = |sandbox: &Sandbox, flags: &[&str]| {
        sandbox.run(&[&["status", "--json"], flags].concat()).json()["network"].clone()
    };
    assert_eq!(mode(&sandbox, &[]), json!({"value": "audit", "why": "default"}));
    sandbox.run(&["config", "set", "--global", "network.mode", "audit"]).success();
    assert_eq!(
        mode(&sandbox, &[]),
        json!({"value": "audit", "why": "[ROOT]/home/.clause/config.toml"})
    );
    sandbox.run(&["config", "set", "network.mode", "allowlist"]).success();
    assert_eq!(mode(&sandbox, &[])["value"], "allowlist");
    sandbox.set("CLAUSE_NETWORK", "open");
    assert_eq!(mode(&sandbox, &[]), json!({"value": "open", "why": "$CLAUSE_NETWORK"}));
    assert_eq!(
        mode(&sandbox, &["--network", "audit"]),
        json!({"value": "audit", "why": "command line"})
    );
}

#[test]
fn set_keeps_comments_and_show_hides_secrets() {
    let sandbox = Sandbox::new();
    for (key, value) in [
        ("container.env.TOKEN", "hunter2"),
        ("CLAUDE_AGENT_MODEL", "opus"),
        ("host.ports", "3000,auto"),
    ] {
        sandbox.run(&["config", "set", key, value]).success();
    }
    assert!(sandbox.read(format!("{PROFILE}/profile.toml")).contains("# open | audit | allowlist"));
    assert_eq!(sandbox.run(&["config", "get", "claude.model"]).success(), "opus");
    assert_eq!(
        sandbox.run(&["config", "get", "host.ports", "--json"]).json(),
        json!([3000, "auto"])
    );
    for args in [&["config", "show"][..], &["config", "--json"], &["--dry-run"]] {
        let shown = sandbox.run(args).success();
        assert!(shown.contains("TOKEN") && !shown.contains("hunter2"), "{shown}");
    }
    sandbox.run(&["config", "unset", "container.env.TOKEN"]).success();
    assert_eq!(
        sandbox.run(&["config", "get", "container.env"]).success(),
        r#"{ ENABLE_CLAUDEAI_MCP_SERVERS = "false" }"#
    );
    sandbox.run(&["config", "set", "standby", "soon"]).ends(1, "such as 90, 90s or 10m");
}

#[test]
fn a_broken_file_shows_its_line_and_can_still_be_edited() {
    let mut sandbox = Sandbox::new();
    sandbox.configure("\u{feff}[network]\r\n\r\nalow = []\r\n");
    let outcome = sandbox.run(&["--dry-run"]);
    outcome.ends(1, "3 | alow = []");
    outcome.ends(1, "did you mean 'network.allow'?");
    assert_eq!(sandbox.run(&["config", "path", "-g"]).success(), "[ROOT]/home/.clause/config.toml");
    sandbox.set("EDITOR", "echo 'auth = \"login\"' >");
    sandbox.run(&["config", "edit", "-g"]).success();
    assert_eq!(sandbox.run(&["config", "get", "auth"]).success(), "login");
}

#[test]
fn rules_are_added_checked_and_picked_from_the_log() {
    let sandbox = Sandbox::new();
    let check = |host: &str| sandbox.run(&["net", "check", host]).code;
    assert_eq!([check("github.com:8443"), check("10.0.0.1")], [0, 1]);
    sandbox.configure("network.mode = 'open'");
    assert_eq!([check("platform.claude.com"), check("github.com")], [0, 1]);
    sandbox.run(&["net", "allow", "@github"]).ends(0, "this profile's mode is open");
    sandbox.run(&["net", "deny", "gist.github.com"]).success();
    assert_eq!(
        [check("github.com"), check("github.com:8443"), check("gist.github.com")],
        [0, 1, 1]
    );
    sandbox.run(&["net", "allow", "https://example.com/"]).ends(1, "without https://");

    let entry = |host| json!({"time": "2026-01-01T00:00:00Z", "host": host, "port": 443, "allowed": false, "project": "/p"});
    let log = ["a.example", "b.example", "github.com"].map(|host| format!("{}\n", entry(host)));
    sandbox.write(format!("{PROFILE}/net.log"), log.concat());
    assert!(sandbox.run(&["net", "log"]).success().contains("blocked  a.example"));
    sandbox
        .run(&["net", "allow", "--seen"])
        .ends(1, "a.example (never reached), b.example (never reached)\n");
    let terminal = sandbox.terminal(&["net", "allow", "--seen"]);
    terminal.wait_for("b.example");
    terminal.send(" \r");
    terminal.wait_for("Allowed a.example");
    assert_eq!([check("a.example"), check("b.example")], [0, 1]);
}

pub fn login(token: &str, expires: i64) -> String {
    let login = json!({"accessToken": token, "refreshToken": "made-up-refresh", "expiresAt": expires, "scopes": ["user:inference"]});
    json!({"claudeAiOauth": login}).to_string()
}

#[test]
fn each_auth_mode_picks_its_credential_and_no_report_shows_one() {
    let mut sandbox = Sandbox::new();
    let used = |sandbox: &Sandbox, mode: &str| {
        let plan = sandbox.run(&["--dry-run", "--auth", mode]).success();
        assert!(!plan.contains("made-up"), "{plan}");
        sandbox.run(&["status", "--json", "--auth", mode]).json()["credential"]["value"].clone()
    };
    assert_eq!(used(&sandbox, "auto"), "not signed in");
    sandbox.run(&["--auth", "env"]).ends(1, "export one of them");
    sandbox.write("~/.claude/.credentials.json", login("made-up-old", 1));
    sandbox.run(&["--auth", "host"]).ends(1, "has expired\nhint: run `claude` on the host");
    sandbox.write("~/.claude/.credentials.json", login("made-up-host", i64::MAX));
    assert_eq!(used(&sandbox, "host"), "the host's login (readable inside)");
    assert_eq!(used(&sandbox, "auto"), "not signed in");
    sandbox.set("CLAUDE_CODE_OAUTH_TOKEN", "made-up-token");
    assert_eq!(used(&sandbox, "auto"), "CLAUDE_CODE_OAUTH_TOKEN (readable inside)");
    sandbox.set("ANTHROPIC_API_KEY", KEY);
    assert_eq!(used(&sandbox, "auto"), "ANTHROPIC_API_KEY (kept on the host)");
    assert_eq!(used(&sandbox, "login"), "not signed in");
    let console =
        sandbox.write(format!("{PROFILE}/.claude.json"), r#"{"primaryApiKey":"made-up"}"#);
    assert_eq!(used(&sandbox, "auto"), "profile login");
    std::fs::remove_file(console).unwrap();
    sandbox.write(format!("{PROFILE}/.claude/.credentials.json"), login("made-up-own", i64::MAX));
    assert_eq!(used(&sandbox, "auto"), "profile login");
    assert_eq!(used(&sandbox, "env"), "ANTHROPIC_API_KEY (kept on the host)");
}

#[test]
fn a_mount_through_a_link_that_a_container_could_make_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir ~/.ssh ~/other; ln -s ~/.ssh ~/other/data");
    sandbox.configure("container.mounts = ['~/other/data:/data']");
    sandbox.run(&["--dry-run"]).ends(1, "is a link, which a container could have made");
    sandbox.configure("container.mounts = ['~/.clause:/data']");
    sandbox.run(&["--dry-run"]).ends(1, "no container may see");
    sandbox.configure("network.mode = 'allowlist'");
    sandbox.run(&["--no-container"]).ends(1, "cannot be enforced with --no-container");
}

#[test]
fn one_long_value_widens_no_other_row() {
    let sandbox = Sandbox::new();
    let row = || sandbox.run(&["config"]).success().lines().next().unwrap().to_owned();
    let before = row();
    sandbox.run(&["config", "set", "container.on_create", &"x".repeat(5000)]).success();
    assert_eq!(row(), before);
    assert!(sandbox.run(&["config"]).success().contains(&"x".repeat(5000)));
}
