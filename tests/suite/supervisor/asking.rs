//! Connections that wait for the user.

use serde_json::json;

use super::{PROMPT, Sessions, close_panel, open_panel};
use crate::gateway::network::with_reach;
use crate::guest::host_ports::{greeter, network};
use crate::harness::{Internet, Tmux, on_both_engines};
use crate::mock::Mock;
use crate::session::docker::Stores;

on_both_engines! {
    fn by_default_a_private_address_is_one_answer_away(sandbox) {
        Internet::around(|internet| {
            let (_sessions, tmux) = (Sessions(&sandbox), Tmux::open(&sandbox));
            let script = "reach tcp,a.corp.test udp,a.corp.test; reach tcp,host.test; curl -s loop.test:9; read";
            sandbox.write("script", with_reach(&sandbox, script));
            tmux.enter("clause -n -t -- script");
            for (question, key, answer) in [
                ("a.corp.test:7007 (10.9.0.2, a private address)", "s", "10.9.0.2 10.9.0.2"),
                ("host.test:7007 (11.0.0.1, this machine's own address)", "r", "refused"),
            ] {
                tmux.wait_for(&format!("clause: {question} is waiting"));
                open_panel(&tmux);
                tmux.press("1");
                tmux.wait_for("Allow ");
                tmux.press(key);
                tmux.wait_for(if key == "r" { "Refused " } else { "Allowed " });
                close_panel(&tmux);
                tmux.wait_for(answer);
            }
            tmux.wait_for("127.0.0.1 is a loopback address");
            assert_eq!(internet.reached(), ["10.9.0.2"]);
            // With no question left, the key is the shell's again.
            tmux.press("C-\\");
            tmux.wait_for("^\\");
        });
    }

    fn the_panel_allows_docker_while_the_session_runs(mut sandbox) {
        let mock = Mock::script([]);
        sandbox.use_api(&mock);
        let (_stores, _sessions) = (Stores(&sandbox), Sessions(&sandbox));
        let docker = || sandbox.run(&["shell", "--", "docker", "ps"]);
        for (key, said, code) in [("r", "Refused Docker", 1), ("s", "for this session.", 0), ("p", "for this project.", 0)] {
            let tmux = Tmux::open(&sandbox);
            tmux.enter("clause -n");
            tmux.wait_for(PROMPT);
            docker().ends(1, "can allow it in clause's panel");
            tmux.wait_for("clause: a program wants Docker");
            open_panel(&tmux);
            tmux.press("e");
            tmux.wait_for("Allow a Docker engine");
            tmux.press(key);
            tmux.wait_for(said);
            close_panel(&tmux);
            assert_eq!(docker().code, code);
            tmux.wait_for_screen("no question", |screen| !screen.contains("wants Docker"));
            sandbox.run(&["stop"]).success();
        }
        sandbox.inside(&["-n"], "docker ps").success();
    }

    fn an_unlisted_host_waits_for_each_kind_of_answer(mut sandbox) {
        let mock = Mock::script([]);
        sandbox.use_api(&mock);
        network(&mut sandbox);
        sandbox.configure("network.mode = 'ask'");
        let (sessions, tmux) = (Sessions(&sandbox), Tmux::open(&sandbox));
        tmux.enter("clause -n");
        tmux.wait_for(PROMPT);
        let inside = |script: &str| sandbox.spawn(&["shell", "--", "bash", "-c", script]);
        let fetch = |host: &str| inside(&format!("curl -sS -p http://{host}/"));
        let answer = |host: &str, key: &str| {
            tmux.wait_for(&format!("clause: {host}"));
            open_panel(&tmux);
            tmux.press("1");
            tmux.wait_for(&format!("Allow {host}"));
            tmux.press(key);
            tmux.wait_for(if key == "r" { "Refused " } else { "Allowed " });
            close_panel(&tmux);
        };

        // It ignores the proxy variables, so its name must resolve first.
        let waiting = inside("curl -sS --noproxy '*' http://once.test/");
        tmux.wait_for("clause: once.test:80 is waiting");
        assert_eq!(tmux.tell("#{window_bell_flag}"), "1");
        assert_eq!(sessions.only()["waiting_hosts"], json!(["once.test:80"]));
        tmux.send("still mine");
        tmux.wait_for("still mine");
        answer("once.test:80", "o");
        assert_eq!(sandbox.finish(waiting).success(), "once.test:80");
        let waiting = fetch("once.test");
        answer("once.test:80", "r");
        sandbox.finish(waiting).ends(56, "403");

        for (host, key) in [("session.test", "s"), ("profile.test", "p")] {
            let waiting = fetch(host);
            answer(host, key);
            sandbox.finish(waiting).success();
            sandbox.finish(fetch(host)).success();
        }
        let saved = sandbox.sh("cat ~/.clause/profiles/default/projects/*.toml");
        assert!(saved.contains("profile.test") && !saved.contains("session.test"), "{saved}");

        let port = greeter();
        let waiting = inside(&format!("/opt/clause/bin/tunnel 18731 127.0.0.1 {port} < <(sleep 600) | head -1 >greeting; true"));
        tmux.wait_for(&format!("127.0.0.1:{port} (a loopback address) is waiting"));
        sandbox.run(&["net", "allow", &format!("127.0.0.1:{port}")]).success();
        sandbox.finish(waiting).success();
        assert_eq!(sandbox.read("greeting"), "hello\n");
        tmux.wait_for_screen("no question", |screen| !screen.contains("waiting"));

        sandbox.finish(inside("curl -sS -m 1 -p http://impatient.test/")).ends(28, "timed out");
        let flood = inside("curl -sZ --parallel-immediate --parallel-max 100 -p 'http://flood-[1-100].test/'");
        tmux.wait_for("and 31 more are waiting");
        assert_eq!(sessions.only()["waiting_hosts"].as_array().unwrap().len(), 32);
        sandbox.inside(&["-n"], "curl -sS -m 30 -p http://piped.test/").ends(56, "403");
        sandbox.run(&["stop"]).success();
        tmux.wait_for("impatient.test");
        let _ = sandbox.finish(flood);
    }
}
