//! The allowlist, the broker and logins, on real engines.

use std::io::Write;

use crate::harness::{Engine, KEY, Sandbox, on_both_engines, wait_until};
use crate::mock::{Mock, Reply, free_port};
use crate::settings::login;

const LOGIN: &str = "~/.clause/profiles/default/.claude/.credentials.json";

on_both_engines! {
    fn claude_works_under_the_allowlist_and_root_cannot_find_the_key(mut sandbox) {
        let unlisted = Mock::start(|_| Reply::raw("text/plain", "reached"));
        // The key is spelt so that the search does not find itself.
        let (url, pattern) = (unlisted.url(), format!("[{}]{}", &KEY[..1], &KEY[1..]));
        let script = format!(
            "curl -s --noproxy '' {url}; sudo env -i curl -s {url} || echo no-route; ls /sys/class/net; \
             sudo sh -c \"grep -rlas '{pattern}' /proc/[0-9]*/environ /proc/[0-9]*/cmdline /home /etc /opt /tmp /run /var /root /workspace\" || echo no-key; \
             touch searched; until [ -e go ]; do sleep 0.1; done"
        );
        let mock = Mock::script([Reply::bash(script), Reply::text("finished")]);
        sandbox.use_api(&mock);
        let child = sandbox.spawn(&["--network", "allowlist", "--", "-p", "go"]);
        wait_until("the search is done", || sandbox.has("searched"));
        let record = sandbox.engine(&["inspect", &sandbox.containers()[0]]);
        assert!(!record.contains(KEY) && !record.contains("NET_ADMIN"));
        assert_eq!(sandbox.sh(&format!("grep -rla '{pattern}' ~ /proc/[0-9]*/cmdline 2>/dev/null || true")), "");
        sandbox.write("go", "");

        let outcome = sandbox.finish(child);
        assert_eq!(outcome.success(), "finished");
        outcome.ends(0, &format!("127.0.0.1:{}", unlisted.port()));
        let request = mock.requests().pop().unwrap();
        assert_eq!(request.header("x-api-key"), Some(KEY));
        let seen = request.tool_results().concat();
        assert!(seen.contains("clause net allow -P default 127.0.0.1:") && seen.contains("no-route\nlo\nno-key"), "{seen}");
        assert_eq!(unlisted.connections(), 0);
        assert!(request.contains("The network is an allowlist"), "Claude is told where it runs");
    }

    fn a_rule_change_applies_to_a_running_session(sandbox) {
        let server = Mock::start(|_| Reply::raw("text/plain", "reached"));
        let fetch = format!("curl -s -o /dev/null -w '%{{http_code}} ' --noproxy '' {}", server.url());
        let script = format!("for n in 1 2 3; do {fetch}; touch $n; read; done");
        let mut child = sandbox.spawn(&["--network", "allowlist", "-t", "--", "-c", &script]);
        let rule = format!("127.0.0.1:{}", server.port());
        for (step, verb) in [("1", "allow"), ("2", "deny"), ("3", "allow")] {
            wait_until("it has tried", || sandbox.has(step));
            sandbox.run(&["net", verb, &rule]).success();
            child.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
        }
        assert_eq!(sandbox.finish(child).success(), "403 200 403");
        assert!(sandbox.run(&["net", "log"]).success().contains(&rule));
    }

    fn package_tools_go_through_the_gateway_and_the_companys_proxy(mut sandbox) {
        let upstream = Mock::start(|_| Reply::raw("text/plain", "").status(404));
        sandbox.set("http_proxy", upstream.url());
        // The image has no Python, so it borrows the host's.
        sandbox.configure("container.mounts = ['/usr:/host:ro']");
        let script = "set -- /host/lib/*-gnu/ld-linux*; $1 --library-path ${1%/*} /host/bin/python3 \
            $(echo /host/share/python-wheels/pip-*)/pip download --trusted-host allowed.example -i http://allowed.example/pip x; \
            curl -s http://allowed.example/curl; git ls-remote http://allowed.example/git; \
            npm view --registry http://allowed.example/npm x; \
            sudo sh -c 'echo deb http://allowed.example/apt x main >/etc/apt/sources.list'; sudo apt-get update; \
            curl -s http://other.example/refused; getent hosts other.example || echo no-dns";
        let outcome = sandbox.inside(&["--allow", "allowed.example"], script);
        let paths: Vec<_> = upstream.all_requests().into_iter().map(|request| request.path).collect();
        for tool in ["/curl", "/git", "/npm", "/pip", "/apt"] {
            assert!(paths.iter().any(|path| path.starts_with(tool)), "{tool}: {paths:?}\n{outcome}");
        }
        assert!(!paths.contains(&"/refused".into()) && outcome.stdout.ends_with("no-dns\n"), "{outcome}");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn login_works_under_an_allowlist_behind_a_proxy_that_inspects_tls() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    sandbox.sh(&format!(
        "cd ~; {make} -subj /CN=Company -keyout ca.key -out ca.pem; \
         {make} -subj /CN=hosts -CA ca.pem -CAkey ca.key -keyout hosts.key -out hosts.pem \
         -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:platform.claude.com,DNS:api.anthropic.com"
    ));
    sandbox.write("~/proxy.js", include_str!("sign_in_proxy.js"));
    let port = free_port();
    let _proxy = sandbox.start(
        "node",
        &["../home/proxy.js", &port.to_string(), "../home/hosts.key", "../home/hosts.pem"],
    );
    wait_until("the proxy listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    sandbox.set("HTTPS_PROXY", format!("http://127.0.0.1:{port}"));
    sandbox.configure("network.mode = 'allowlist'\nbuild.ca_certs = ['~/ca.pem']");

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
    sandbox.inside(&[], "rm ~/.claude/.credentials.json").ends(0, "profile login");
    sandbox.inside(&[], "! env | grep made-up").ends(0, "not signed in");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn container_settings_take_effect_and_show_in_the_launch_line() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    sandbox.write("~/data/table", "rows");
    sandbox.set("PASSED", "a 'b' $c");
    sandbox.set("KEPT", "outside");
    sandbox.configure(
        "workspace.path = 'host'\n[container]\nenv = { SET = 'x' }\npass_env = ['PASSED']\n\
         mounts = ['~/data:/data:ro', '~/data/table:/home/claude/.claude/a/b']\non_create = 'echo prepared >/tmp/mark'\npids = 321\nmemory = '1g'",
    );
    let script = "echo $SET $PASSED $KEPT $PWD $(cat /data/table /tmp/mark); ! touch /data/x && \
                  cat /sys/fs/cgroup/{pids/,}pids.max 2>/dev/null | grep -x 321";
    let outcome = sandbox.inside(&[], script);
    outcome.ends(0, "mounts [ROOT]/home/data (ro), [ROOT]/home/data/table · variables PASSED");
    assert!(sandbox.owns("~/.clause/profiles/default/.claude/a/b"));
    assert_eq!(outcome.stdout, "x a 'b' $c [ROOT]/project rowsprepared\n321\n");
    sandbox.configure("container.on_create = 'exit 3'");
    sandbox.inside(&[], "touch ran").ends(1, "on_create exited with 3");
    assert!(!sandbox.has("ran"));
}
