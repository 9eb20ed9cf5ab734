//! Guards, limits, and the ways in which a run ends early.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::json;

use super::{
    CHAT, RESPONSES, Served, chat, local_processes, local_sandbox, obedient, obey, task, with,
};
use crate::harness::{Engine, KEY, Sandbox, signal, wait_until};
use crate::mock::{Gate, Mock, Reply};

#[test]
#[ignore = "needs the tools of tests/run"]
fn what_is_refused_starts_no_run_and_the_log_keeps_no_secret() {
    let mut sandbox = local_sandbox();
    let mock = obedient(&mut sandbox);
    sandbox.set("CLAUDEBOX_API_KEY", "made-up-server-key");
    sandbox.set("OPENAI_COMPAT", 1);
    let served = Served::start(&sandbox, &["--allow-host", "claude.test"]);
    assert!(served.client.address.starts_with("127.0.0.1:"));
    let slow = served.client.send_raw("POST /prompt HTTP/1.1\r\n");
    assert_eq!(served.client.get("/health?a=b").body, r#"{"status":"ok","activeRequests":0}"#);

    let keyed = served.client.header("authorization", "Bearer made-up-server-key");
    let input = json!({ "input": "say private" });
    for (path, body) in
        [("/prompt", task("say private")), (CHAT, chat("say private")), (RESPONSES, input)]
    {
        for (client, expected) in [
            (served.client.clone(), "401 invalid_api_key"),
            (keyed.header("authorization", "Bearer private"), "401 invalid_api_key"),
            (keyed.header("origin", "https://page.test"), "403 foreign_origin"),
            (keyed.header("host", "page.test"), "403 foreign_host"),
        ] {
            assert_eq!(client.post(path, &body).refusal(), expected);
        }
        assert_eq!(keyed.get(path).refusal(), "405 unknown_route");
        assert_eq!(keyed.post(path, "{private").refusal(), "400 invalid_json");
        assert_eq!(keyed.post(path, "[".repeat(100_000)).refusal(), "400 invalid_json");
        assert_eq!(keyed.post(path, " ".repeat((32 << 20) + 1)).refusal(), "413 body_too_large");
    }
    assert_eq!(served.client.get("/v1/models").json()["error"]["type"], "authentication_error");
    assert_eq!(served.client.get("/private").status, 401);
    assert_eq!(keyed.get("/private").refusal(), "404 unknown_route");
    assert_eq!(keyed.header("cookie", &"a".repeat(200_000)).get("/v1/models").status, 431);
    assert_eq!(mock.requests().len(), 0);

    let named = keyed.header("host", "claude.test");
    let look = task("bash env | grep -c 'made-up-[sk]'; echo private");
    assert_eq!(named.post("/prompt", look).answer(), "0\nprivate");
    assert_eq!(named.post(CHAT, chat("say private")).answer(), "private");
    assert_eq!(slow.finish().status, 408);
    served.stop();
    let log = served.log();
    assert!(!log.contains("private") && !log.contains("made-up") && !log.contains(KEY), "{log}");
    assert_eq!(served.requests_logged().len(), 29);
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn a_full_server_refuses_and_a_client_that_leaves_stops_its_run() {
    let mut sandbox = local_sandbox();
    let never = Gate::new();
    let mock = Mock::start(move |request| match request.last_user_text().as_str() {
        "stall" => Reply::text("one two").chunks(2).hold_after_first_chunk(&never),
        _ => obey(request),
    });
    sandbox.use_api(&mock);
    sandbox.set("MAX_CONCURRENT", 1);
    let served = Served::start(&sandbox, &["--openai", "--max-queue", "1", "--warm", "0"]);
    let client = &served.client;

    let running = client.send("POST", "/prompt", task("bash sleep 987"));
    let sleeps = || local_processes(&sandbox).iter().any(|line| line.starts_with("sleep"));
    wait_until("the command runs", sleeps);
    let waiting = client.send("POST", CHAT, chat("say waited"));
    served.wait_for_active(2);
    for (path, body) in [("/prompt", task("say no")), (CHAT, chat("say no"))] {
        let response = client.post(path, body);
        assert_eq!(response.refusal(), "429 server_full");
        assert!(response.head.contains("retry-after: "));
    }
    assert_eq!(mock.requests().len(), 1);
    drop(running);
    assert_eq!(waiting.finish().answer(), "waited");

    let mut streaming = client.send("POST", CHAT, with(chat("stall"), "stream", json!(true)));
    streaming.read_until("\"one");
    drop(streaming);
    let plain = client.send("POST", CHAT, chat("hang"));
    wait_until("the model is asked", || mock.requests().len() == 4);
    drop(plain);
    served.wait_for_active(0);
    wait_until("every process has ended", || local_processes(&sandbox).is_empty());
    let statuses: Vec<_> =
        served.requests_logged().iter().map(|line| line["status"].clone()).collect();
    assert_eq!(statuses, [429, 429, 499, 200, 499, 499]);
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn a_run_ends_at_the_timeout() {
    let mut sandbox = local_sandbox();
    let _mock = obedient(&mut sandbox);
    let served = Served::start(&sandbox, &["--openai", "--timeout", "1s", "--warm", "0"]);
    let streamed = with(chat("hang"), "stream", json!(true));
    let requests = [("/prompt", task("hang")), (CHAT, chat("hang")), (CHAT, streamed)];
    for pending in requests.map(|(path, body)| served.client.send("POST", path, body)) {
        assert_eq!(pending.finish().refusal(), "504 timeout");
    }
    wait_until("every process has ended", || local_processes(&sandbox).is_empty());
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn one_signal_drains_and_another_ends_the_rest() {
    let mut sandbox = local_sandbox();
    let _mock = obedient(&mut sandbox);
    let served = Served::start(&sandbox, &[]);
    let wait = format!(
        "bash until [ -e {} ]; do sleep 0.1; done; echo drained",
        sandbox.path("go").display()
    );
    let finishing = served.client.send("POST", "/prompt", task(&wait));
    let _endless = served.client.send("POST", "/prompt", task("hang"));
    served.wait_for_active(2);
    signal(served.pid, rustix::process::Signal::TERM);
    wait_until("it takes no more", || {
        std::net::TcpStream::connect(&served.client.address).is_err()
    });
    sandbox.write("go", "");
    assert_eq!(finishing.finish().answer(), "drained");
    assert!(sandbox.run(&["server", "status"]).success().contains("starting or stopping"));
    served.stop();
    assert_eq!(local_processes(&sandbox), [""; 0]);
}

fn peak_memory(pid: u32) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let kibibytes = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap();
    kibibytes.parse::<usize>().unwrap() << 10
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn a_body_of_many_small_values_takes_little_memory() {
    let mut sandbox = local_sandbox();
    let _mock = obedient(&mut sandbox);
    let served = Served::start(&sandbox, &["--openai", "--warm", "0"]);
    let idle = peak_memory(served.pid);
    let many = format!(r#"{{"x":[{}0]}}"#, r#"{"":0},"#.repeat(3 << 20));
    let call = json!({ "id": "a", "function": { "name": "f", "arguments": many } });
    let nested = json!({ "messages": [{ "role": "assistant", "tool_calls": [call] }] }).to_string();
    let item = json!({ "type": "function_call", "call_id": "a", "name": "f", "arguments": many });
    let in_item = json!({ "input": [item] }).to_string();
    let bodies = [
        ("/prompt", &many),
        (CHAT, &many),
        (CHAT, &nested),
        (RESPONSES, &many),
        (RESPONSES, &in_item),
    ];
    for (path, body) in bodies {
        let pending = served.client.send("POST", path, body);
        assert_eq!(served.client.get("/health").status, 200);
        let response = pending.finish();
        assert_eq!(response.refusal(), "413 body_too_large");
        assert!(response.body.contains("JSON values"), "{response:?}");
    }
    let taken = peak_memory(served.pid) - idle;
    assert!(taken < 5 * nested.len(), "{taken} bytes");
    served.stop();
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn a_slow_body_holds_no_slot() {
    let mut sandbox = local_sandbox();
    let _mock = obedient(&mut sandbox);
    let served = Served::start(&sandbox, &["--openai", "--max-concurrent=1", "--max-queue=0"]);
    let _slow = ["/prompt", CHAT, RESPONSES].map(|path| {
        let head = "host: localhost\r\nexpect: 100-continue\r\ncontent-length: 9";
        let mut slow = served.client.send_raw(format!("POST {path} HTTP/1.1\r\n{head}\r\n\r\n"));
        slow.read_until("100 Continue");
        slow
    });
    assert_eq!(served.client.get("/health").json()["activeRequests"], 0);
    assert_eq!(served.client.post(CHAT, chat("say served")).answer(), "served");
    crate::harness::signal(served.pid, rustix::process::Signal::KILL);
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn abandoned_requests_keep_their_slots_until_their_containers_are_gone() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let _mock = obedient(&mut sandbox);
    let served = Served::start(&sandbox, &["--openai", "--max-concurrent=2", "--warm=0"]);
    sandbox.wait_for_no_containers();
    let streamed = json!({ "input": "hang", "stream": true });
    for (path, body) in [("/prompt", task("hang")), (CHAT, chat("hang")), (RESPONSES, streamed)] {
        let (client, most) = (&served.client, AtomicUsize::new(0));
        std::thread::scope(|scope| {
            let leaving = scope.spawn(|| {
                // On a busy machine, no container may have been seen after the first hundred.
                for _ in (0..5000).take_while(|sent| *sent < 100 || most.load(SeqCst) == 0) {
                    let _pending = client.send("POST", path, &body);
                    std::thread::sleep(std::time::Duration::from_millis(20));
                }
            });
            while !leaving.is_finished() {
                most.fetch_max(sandbox.containers().len(), SeqCst);
            }
        });
        let most = most.into_inner();
        assert!((1..=2).contains(&most), "{most} containers for {path}");
        served.wait_for_active(0);
        assert_eq!(sandbox.containers(), [""; 0]);
    }
    served.stop();
    sandbox.wait_for_no_containers();
}
