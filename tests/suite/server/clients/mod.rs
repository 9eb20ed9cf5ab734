//! Real clients, each running its own tool loop. `tests/clients` runs them all.

use serde_json::json;

use super::{Served, local_sandbox, obey, structured};
use crate::harness::{Engine, Sandbox, rig_folder};
use crate::mock::{Gate, Mock, Reply, Request};

const SERVER_KEY: &str = "made-up-server-key";
/// The model's last word, which it can have only from the results of both its calls.
const FORECAST: &str = "rain in Oslo, rain in Rome";
const NO_TELEMETRY: [(&str, &str); 3] = [
    ("OPENAI_AGENTS_DISABLE_TRACING", "1"),
    ("LANGSMITH_TRACING", "false"),
    ("LITELLM_LOCAL_MODEL_COST_MAP", "True"),
];

/// The folder that tests/rig/downloads.sh installs it in, its script, and its number of loops.
const LOOPS: [(&str, &str, usize); 6] = [
    ("vercel-ai", "vercel_ai.mjs", 5),
    ("openai-node", "openai_node.mjs", 4),
    ("openai-agents", "openai_agents.py", 3),
    ("langchain", "langchain_agent.py", 5),
    ("pydantic-ai", "pydantic_agent.py", 6),
    ("litellm", "litellm_loop.py", 3),
];

/// Asks for the weather in two cities, and repeats the results in the form that it is asked for.
fn forecast(request: &Request) -> Reply {
    let (results, tools) = (request.tool_results().join(", "), request.tool_names());
    if results.is_empty() {
        let ask = |reply: Reply, city| reply.and_tool("weather", json!({ "city": city }));
        return ["Oslo", "Rome"].into_iter().fold(Reply::text("Let me look."), ask).chunks(4);
    }
    match ["StructuredOutput", "final_result"].into_iter().find(|name| tools.contains(name)) {
        Some(tool) => Reply::tool(tool, json!({ "summary": results })),
        None => Reply::text(results).chunks(3),
    }
}

fn serve<'a>(sandbox: &'a mut Sandbox, mock: &Mock) -> Served<'a> {
    sandbox.use_api(mock);
    sandbox.set("CLAUSE_API_KEY", SERVER_KEY);
    Served::start(sandbox, &["--openai"])
}

fn run_script(served: &Served, mock: &Mock, installed: &str, script: &str) -> String {
    let (sandbox, tools) = (served.sandbox, rig_folder().join("tools").join(installed));
    let source = format!("{}/tests/suite/server/clients/{script}", env!("CARGO_MANIFEST_DIR"));
    let copy = sandbox.write(format!("{installed}/{script}"), std::fs::read(source).unwrap());
    let mut command = if script.ends_with(".py") {
        sandbox.program(tools.join("bin/python"))
    } else {
        let modules = copy.with_file_name("node_modules");
        std::os::unix::fs::symlink(tools.join("node_modules"), modules).unwrap();
        sandbox.program("node")
    };
    command.env("OPENAI_BASE_URL", format!("http://{}/v1", served.client.address));
    command.env("OPENAI_API_KEY", SERVER_KEY).env("MOCK_URL", mock.url()).envs(NO_TELEMETRY);
    sandbox.finish(command.arg(copy).spawn().unwrap()).success()
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn each_client_finishes_its_tool_loops() {
    let all = std::env::var("CLAUSE_ALL_CLIENTS").is_ok_and(|value| value == "1");
    let (mut sandbox, mock) = (local_sandbox(), Mock::start(forecast));
    let served = serve(&mut sandbox, &mock);
    for (installed, script, loops) in &LOOPS[..if all { LOOPS.len() } else { 1 }] {
        let before = mock.requests().len();
        let printed = run_script(&served, &mock, installed, script);
        assert_eq!(printed, vec![FORECAST; *loops].join("\n"), "{script}");
        let requests = mock.requests().split_off(before);
        assert_eq!(requests.len(), 2 * loops, "{script} had to ask again");
        assert!(requests.iter().all(|request| request.tool_names().contains(&"weather")));
        println!("{installed}: {loops} loops");
    }
    served.stop();
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn the_official_client_is_served() {
    let (mut sandbox, arrived) = (Sandbox::on(Engine::Docker), Gate::new());
    let mock = Mock::start(move |request| match request.last_user_text().as_str() {
        _ if request.path == "/arrived" => {
            arrived.open();
            Reply::raw("text/plain", "")
        }
        "stream" => Reply::text("one two three").chunks(3).hold_after_first_chunk(&arrived),
        "trip" => {
            structured(json!({ "to": { "city": "Oslo" }, "days": [2, 5], "by": { "kind": "bus" } }))
        }
        "object" => structured(json!({ "any": [1] })),
        "weather" => forecast(request),
        _ => obey(request),
    });
    let served = serve(&mut sandbox, &mock);
    assert_eq!(run_script(&served, &mock, "python", "openai_python.py"), "passed");

    let requests = mock.requests();
    let (plain, last) = (&requests[0], &requests[requests.len() - 2]);
    assert!(plain.system().contains("SYSTEM\n\nDEVELOPER") && plain.model().contains("haiku"));
    assert_eq!(plain.body["max_tokens"], 321);
    let turns = plain.body["messages"].as_array().unwrap().iter();
    let roles: Vec<_> = turns.map(|turn| &turn["role"]).filter(|role| *role != "system").collect();
    assert_eq!(roles, ["user", "assistant", "user"]);
    for shown in [&requests[2], last] {
        assert_eq!(shown.blocks("image")[0]["source"]["media_type"], "image/png");
    }
    assert!(last.system().ends_with("INSTRUCTIONS"));
    served.stop();
}
