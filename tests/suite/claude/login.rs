//! The profile's login, and the host's.

use crate::harness::{Engine, Running, Sandbox, on_both_engines, wait_until};
use crate::home::settings::login;
use crate::mock::{Mock, free_port};

const LOGIN: &str = "~/.clause/profiles/default/.claude/login/.credentials.json";

/// Starts a company proxy that answers for Anthropic's sign-in hosts, under an allowlist.
pub fn play_sign_in_hosts(sandbox: &mut Sandbox) -> Running {
    let make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    sandbox.sh(&format!(
        "cd ~; {make} -subj /CN=Company -keyout ca.key -out ca.pem; \
         {make} -subj /CN=hosts -CA ca.pem -CAkey ca.key -keyout hosts.key -out hosts.pem \
         -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:platform.claude.com,DNS:api.anthropic.com"
    ));
    sandbox.write("~/proxy.js", include_str!("sign_in_proxy.js"));
    let port = free_port();
    let proxy = sandbox.start(
        "node",
        &["../home/proxy.js", &port.to_string(), "../home/hosts.key", "../home/hosts.pem"],
    );
    wait_until("the proxy listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    sandbox.set("HTTPS_PROXY", format!("http://127.0.0.1:{port}"));
    sandbox.configure("network.mode = 'allowlist'\nbuild.ca_certs = ['~/ca.pem']");
    proxy
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn login_works_under_an_allowlist_behind_a_proxy_that_inspects_tls() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let _proxy = play_sign_in_hosts(&mut sandbox);
    sandbox.terminal(&["-n"]).wait_for("Choose the text style");
    let mut terminal = sandbox.terminal(&["login"]);
    terminal.wait_for("Paste code here");
    assert!(terminal.screen().contents().contains("/oauth/authorize"));
    terminal.send("made-up-code#made-up-state\r");
    assert_eq!(terminal.finish(), Some(0), "{}", terminal.screen().contents());
    assert!(sandbox.read(LOGIN).contains("made-up-refresh"));
    sandbox.terminal(&["-n"]).wait_for("bypass permissions on");
    sandbox.inside(&[], "curl -sf https://platform.claude.com/").ends(0, "profile login");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn the_hosts_login_gives_its_access_token_and_nothing_is_stored() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let mock = Mock::script([]);
    sandbox.set("ANTHROPIC_BASE_URL", mock.url());
    let stored = login("made-up-access", 4_000_000_000_000);
    sandbox.write("~/.claude/.credentials.json", &stored);
    sandbox
        .run(&["--auth", "host", "--network", "allowlist", "--", "-p", "hi"])
        .ends(0, "Warning: ");
    assert_eq!(mock.requests()[0].header("authorization"), Some("Bearer made-up-access"));
    assert_eq!(sandbox.sh("grep -rl made-up- ~"), "[ROOT]/home/.claude/.credentials.json");
    assert_eq!(sandbox.read("~/.claude/.credentials.json"), stored);
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn deleting_the_login_from_inside_wins_no_credential_of_the_hosts() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    sandbox.write(LOGIN, login("made-up-own", i64::MAX));
    sandbox.set("CLAUDE_CODE_OAUTH_TOKEN", "made-up-hosts");
    sandbox.inside(&[], "rm ~/.claude/login/.credentials.json").ends(0, "profile login");
    sandbox.inside(&[], "! env | grep made-up").ends(0, "not signed in");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_login_that_has_come_since_the_last_session_waits_for_the_users_own_yes() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.inside(&[], "true").success();
    sandbox.write(LOGIN, login("made-up-planted", i64::MAX));
    let refusal = "the login of profile 'default' is new, and you have not accepted that";
    sandbox.inside(&["-y"], "touch ran").ends(2, refusal);
    for command in [&["run", "hi"][..], &["ask", "hi", "--subscription"]] {
        sandbox.run(command).ends(2, refusal);
    }
    assert_eq!(sandbox.terminal(&["-y", "-t", "--", "-c", "touch ran"]).finish(), Some(2));
    for (key, code) in [("n", 2), ("y", 0)] {
        assert!(!sandbox.has("ran"));
        let mut terminal = sandbox.terminal(&["-t", "--", "-c", "touch ran"]);
        terminal.wait_for("Send your work to that account?");
        terminal.send(key);
        assert_eq!(terminal.finish(), Some(code), "{}", terminal.screen().contents());
    }
    sandbox.inside(&[], "rm ran").ends(0, "profile login");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_login_that_a_session_with_a_key_plants_is_held_and_a_first_sign_in_is_not() {
    let plant = format!("echo '{}' >~/.claude/login/.credentials.json", login("made-up", i64::MAX));
    let first = Sandbox::on(Engine::Docker);
    let script = format!("{plant}; touch signed; until [ -e leave ]; do sleep 0.1; done");
    let signing_in = first.spawn(&["-t", "--", "-c", &script]);
    wait_until("the login is there", || first.has("signed"));
    first.inside(&[], "touch leave").ends(0, "profile login");
    first.finish(signing_in).ends(0, "not signed in");
    first.inside(&[], "true").ends(0, "profile login");

    let mut keyed = Sandbox::on(Engine::Docker);
    keyed.set("ANTHROPIC_API_KEY", "made-up");
    keyed.inside(&[], &plant).ends(0, "No later session uses it");
    keyed.inside(&["--auth", "env"], "true").success();
    keyed.inside(&[], "true").ends(2, "you have not accepted");

    // A launch that asked to sign in and was killed does not vouch for a later session's login.
    let mut later = Sandbox::on(Engine::Docker);
    later.inside(&[], "true").success();
    later.write("~/.clause/profiles/default/signing-in", "");
    later.set("ANTHROPIC_API_KEY", "made-up");
    let planting = later.spawn(&["-t", "--", "-c", &script]);
    wait_until("the login is there", || later.has("signed"));
    later.inside(&[], "true").ends(2, "you have not accepted");
    later.write("leave", "");
    later.finish(planting).success();
}

on_both_engines! {
    fn two_projects_refresh_the_one_login_once_and_a_strangers_is_held(mut sandbox) {
        let mock = Mock::script([]);
        sandbox.set("ANTHROPIC_BASE_URL", mock.url());
        let _proxy = play_sign_in_hosts(&mut sandbox);
        let with_profile = |token: &str, expiry: i64| login(token, expiry).replace("user:inference", "user:inference\",\"user:profile");
        // That is where earlier releases kept it.
        sandbox.write(LOGIN.replace("login/", ""), with_profile("made-up-expired", 1000));
        let other = sandbox.create_folder("../other").display().to_string();
        let children = [".", &other].map(|folder| sandbox.spawn(&["-n", "-w", folder, "-p", "hi"]));
        for outcome in children.map(|child| sandbox.finish(child)) {
            assert!(outcome.code == 0 && !outcome.stderr.contains("login of profile"), "{outcome}");
        }
        assert_eq!(sandbox.read("~/hosts.key.refreshes"), "one\n");
        assert_eq!(sandbox.sh("grep -rl made-up-refresh ~/.clause"), LOGIN.replace('~', "[ROOT]/home"));

        let swap = format!("echo '{}' >~/.claude/login/.credentials.json", with_profile("stranger", 4_000_000_000_000));
        sandbox.inside(&[], &swap).success();
        let change = "login of profile 'default' is now that of stranger@example.com, and was that of a@example.com";
        sandbox.run(&["-n", "-w", &other, "-p", "hi"]).ends(0, change);
        let sent = mock.requests().len();
        sandbox.run(&["login", "--", "--help"]).success();
        sandbox.run(&["-y", "-p", "hi"]).ends(2, change);
        assert_eq!(mock.requests().len(), sent);
        let mut terminal = sandbox.terminal(&["login"]);
        terminal.wait_for("Paste code here");
        terminal.send("made-up-code#made-up-state\r");
        assert_eq!(terminal.finish(), Some(0), "{}", terminal.screen().contents());

        // The session after one that removes the login is asked to sign in, but need not be the user.
        sandbox.inside(&[], "rm ~/.claude/login/.credentials.json").success();
        let account = r#"{"oauthAccount":{"accountUuid":"third","profileFetchedAt":4000000000000}}"#;
        let sign_in = format!("{swap}; echo '{account}' >~/.claude/.claude.json");
        sandbox.inside(&[], &sign_in).ends(0, "is now that of third, and was that of a@example.com");
        sandbox.inside(&[], "true").ends(2, "is now that of third");
    }
}
