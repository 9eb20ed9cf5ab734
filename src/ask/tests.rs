//! What only clause's own commands can reach: a CLI started ahead of its call.

use std::time::Duration;

use serde_json::json;

use super::*;
use crate::home::settings::Effort;
use crate::mock::{Mock, Reply};

fn real_claude(sandbox: Sandbox, mock: &Mock, home: &tempfile::TempDir) -> Builder {
    let rig = std::env::var("CLAUSE_TEST_RIG").expect("this test is run by tests/run");
    std::fs::write(home.path().join("runtime"), "docker\n").unwrap();
    let builder =
        Ask::builder().sandbox(sandbox).api_key("made-up").base_url(mock.url()).environment([
            ("HOME", format!("{rig}/nobody")),
            ("CLAUSE_HOME", home.path().display().to_string()),
            ("DOCKER_HOST", format!("unix://{rig}/docker.sock")),
            ("PATH", "/usr/bin".into()),
        ]);
    match sandbox {
        Sandbox::Container => builder,
        Sandbox::Flags | Sandbox::Os => builder.binary(format!("{rig}/tools/bin/claude")),
    }
}

#[tokio::test]
#[ignore = "needs the engines of tests/run"]
async fn a_standby_takes_its_whole_configuration_late() {
    for sandbox in [Sandbox::Flags, Sandbox::Os, Sandbox::Container] {
        configure_late(sandbox).await;
    }
}

async fn configure_late(sandbox: Sandbox) {
    let mock = Mock::script([Reply::tool("StructuredOutput", json!({ "n": 1 }))]);
    let home = tempfile::tempdir().unwrap();
    let ask = real_claude(sandbox, &mock, &home).build().unwrap();
    let mut standby = tokio::spawn(async move { ask.prestart().await }).await.unwrap().unwrap();
    assert!(standby.is_alive());
    // Only the standby can answer now.
    let broken = real_claude(sandbox, &mock, &home).binary("/missing").allow_model("own-model");

    let mut prompt = Prompt::new("count").system("Be brief").model("own-model");
    (prompt.effort, prompt.max_tokens) = (Some(Effort::Low), Some(77));
    let prompt = prompt.json_schema(json!({ "properties": { "n": { "type": "integer" } } }));
    let answer = broken.build().unwrap().run_on(Some(standby), prompt).await.unwrap();
    assert_eq!((&*answer.content, &*answer.model), (r#"{"n":1}"#, "own-model"));

    let [request] = &mock.requests()[..] else { panic!("{:?}", mock.requests()) };
    assert!(request.system().ends_with("\nBe brief"));
    assert_eq!((request.model(), request.tool_names()), ("own-model", vec!["StructuredOutput"]));
    assert_eq!(request.body["max_tokens"], 77);
    assert_eq!(request.body["output_config"]["effort"], "low");
}

#[tokio::test]
#[ignore = "needs the tools of tests/run"]
async fn a_dead_standby_is_replaced_by_a_cold_start() {
    let (mock, home) = (Mock::script([]), tempfile::tempdir().unwrap());
    let failing = real_claude(Sandbox::Flags, &mock, &home).binary("/bin/false").build().unwrap();
    let mut standby = failing.prestart().await.unwrap();
    let died = async {
        while standby.is_alive() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), died).await.unwrap();
    let ask = real_claude(Sandbox::Flags, &mock, &home).build().unwrap();
    let mut chunks = ask.stream_on(Some(standby), "hi".into());
    assert_eq!(chunks.next().await, Some(Ok(Chunk::Text("done".into()))));
    assert!(matches!(chunks.next().await, Some(Ok(Chunk::Done(_)))));
}
