//! Mixed requests, some of them abandoned, must leave nothing behind. `tests/soak` runs many.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use serde_json::json;

use super::client::Client;
use super::{CHAT, RESPONSES, Served, chat, obey, structured, task, with};
use crate::harness::{Engine, Sandbox, wait_until};
use crate::mock::{Gate, Mock, Reply};

const KINDS: usize = 12;
const CLIENTS: usize = 4;
const ROUNDS: usize = 5;

fn request(number: usize, client: &Client, mock: &Mock) {
    let word = format!("n{number}x");
    let streamed = |prompt: &str| with(chat(&format!("{prompt} {word}")), "stream", json!(true));
    let (say, hang) = (format!("say {word}"), format!("hang {word}"));
    let leave_once_asked = |path, body| {
        let _pending = client.send("POST", path, body);
        wait_until("the model is asked", || {
            mock.requests().iter().any(|asked| asked.last_user_text() == hang)
        });
    };
    let holds_word = |body| {
        let response = client.post(CHAT, body);
        assert!(response.status == 200 && response.body.contains(&word), "{response:?}");
    };
    mock.keep_last(40);
    match number % KINDS {
        0 => assert_eq!(
            client.post("/prompt", task(&format!("bash echo {word} >>f; cat f"))).answer(),
            word
        ),
        1 => assert_eq!(client.post(CHAT, chat(&say)).answer(), word),
        2 => holds_word(streamed("say")),
        3 => holds_word(with(
            chat(&format!("json {word}")),
            "response_format",
            json!({ "type": "json_object" }),
        )),
        4 => {
            let tools =
                json!([{ "type": "function", "function": { "name": "f", "strict": true } }]);
            holds_word(with(chat(&format!("call {word}")), "tools", tools));
        }
        5 => leave_once_asked("/prompt", task(&hang)),
        6 => client.send("POST", CHAT, streamed("stall")).read_until("data: "),
        7 => leave_once_asked(CHAT, chat(&hang)),
        // Gone while its container is still being found or started.
        8 => {
            let _pending = client.send("POST", "/prompt", task(&hang));
            std::thread::sleep(std::time::Duration::from_millis(number as u64 % 13 * 30));
        }
        9 => assert_eq!(client.post(RESPONSES, json!({ "input": say })).answer(), word),
        10 => {
            let body = json!({ "input": format!("stall {word}"), "stream": true });
            client.send("POST", RESPONSES, body).read_until("output_text.delta");
        }
        _ => assert_eq!(client.post(CHAT, chat("fail 429")).status, 429),
    }
}

/// Resident KiB, open files and child processes.
fn footprint(pid: u32) -> [usize; 3] {
    let read = |name: &str| std::fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap();
    let status = read("status");
    let resident = status.split("RssAnon:").nth(1).unwrap().split_whitespace().next().unwrap();
    let files = std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count();
    let children = read(&format!("task/{pid}/children")).split_whitespace().count();
    [resident.parse().unwrap(), files, children]
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn nothing_is_left_behind() {
    let total = std::env::var("CLAUSE_SOAK_REQUESTS").map_or(20, |count| count.parse().unwrap());
    let on_podman = std::env::var("CLAUSE_SOAK_ENGINE").is_ok_and(|name| name == "podman");
    let mut sandbox = Sandbox::on(if on_podman { Engine::Podman } else { Engine::Docker });
    let never = Gate::new();
    let mock = Mock::start(move |request| match request.last_user_text().split_once(' ') {
        Some(("json", word)) => structured(json!({ "word": word })),
        Some(("call", word)) => Reply::tool("f", json!({ "word": word })),
        Some(("stall", _)) => Reply::text("one two").chunks(2).hold_after_first_chunk(&never),
        _ => obey(request),
    });
    sandbox.use_api(&mock);
    let served = Served::start(&sandbox, &["--openai", "--warm", "1", "--max-concurrent", "3"]);

    let rounds = if total < 100 { 2 } else { ROUNDS };
    let (started, mut footprints) = (Instant::now(), Vec::new());
    for round in 0..rounds {
        let (next, end) = (AtomicUsize::new(total * round / rounds), total * (round + 1) / rounds);
        let numbers = || {
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::SeqCst))
                .take_while(|number| *number < end)
        };
        std::thread::scope(|scope| {
            for _ in 0..CLIENTS {
                scope.spawn(|| numbers().for_each(|number| request(number, &served.client, &mock)));
            }
        });
        served.wait_for_active(0);
        wait_until("only the warm containers are left", || {
            sandbox.containers().len() == 2
                && sandbox.run(&["ps", "--json"]).json().as_array().unwrap().len() == 2
        });
        let [memory, files, children] = footprint(served.pid);
        println!(
            "{end} requests, {:.0?}: {memory} KiB, {files} files, {children} children",
            started.elapsed()
        );
        footprints.push([memory, files, children]);
    }
    let (first, last) = (footprints[0], footprints[rounds - 1]);
    assert!(
        last[0] < first[0] + (4 << 10) && last[1] <= first[1] + 8 && last[2] <= 1,
        "{footprints:?}"
    );
    served.stop();
    sandbox.wait_for_no_containers();
    assert_eq!(sandbox.sh("ls ~/.clause/run/sessions"), "");
}
