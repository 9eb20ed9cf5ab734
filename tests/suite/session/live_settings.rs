//! Settings that change while a session runs.

use crate::guest::host_ports::greeter;
use crate::harness::{Engine, Sandbox, wait_until};
use crate::mock::free_port;

#[test]
#[ignore = "needs the engines of tests/run"]
fn ports_and_services_follow_the_settings_and_any_other_key_says_that_it_does_not() {
    for (engine, mode) in [(Engine::Docker, "open"), (Engine::Podman, "audit")] {
        let sandbox = Sandbox::on(engine);
        let (service, host, asked) = (greeter(), free_port(), free_port());
        let script = "python3 -m http.server 8000 & touch up; until test -e go; do sleep 0.1; done";
        let session = sandbox.spawn(&["--network", mode, "-t", "--", "-c", script]);
        wait_until("the session runs", || sandbox.has("up"));
        let set = |key: &str, value: &str| sandbox.run(&["config", "set", key, value]);
        let read = format!("cat </dev/tcp/127.0.0.1/{service}");
        let greeting = || sandbox.run(&["shell", "--", "bash", "-c", &read]).stdout;
        let forwards = || {
            sandbox.run(&["port"]).stdout.split_whitespace().skip(2).collect::<Vec<_>>().join(" ")
        };

        assert_eq!(greeting(), "");
        set("host.services", &service.to_string()).ends(0, "session project follows it");
        wait_until("the service is reached", || greeting() == "hello\n");
        sandbox.run(&["port", &format!("{asked}:1")]).success();
        set("host.ports", &format!("{host}:80")).success();
        set("host.ports", &format!("{host}:8000")).ends(0, "follows it");
        assert_eq!(forwards(), format!("127.0.0.1:{host} 8000 127.0.0.1:{asked} 1"));
        wait_until("the page is served", || {
            sandbox.sh(&format!("curl -s localhost:{host} || true")).contains("up")
        });
        set("host.ports", &service.to_string()).ends(0, "cannot follow it: port");
        set("container.memory", "2g").ends(0, "Still on the old value: project.");
        let told = set("network.deny", "a.example").stderr.contains("old value");
        assert_eq!(told, mode == "open");

        sandbox.write("~/.clause/profiles/default/profile.toml", "host.ports = 'auto'");
        wait_until("the file is followed", || {
            forwards().contains(" 8000") && !forwards().contains(&format!(":{host} "))
        });
        assert_eq!(greeting(), "");
        sandbox.run(&["config", "set", "--project", "host.ports", "[]"]).success();
        assert_eq!(forwards(), format!("127.0.0.1:{asked} 1"));
        set("host.ports", "3000").ends(0, "comes before it");
        sandbox.write("go", "");
        sandbox.finish(session).success();
    }
}
