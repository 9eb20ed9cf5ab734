//! `clause::ask`, as another program uses it.

use std::time::Duration;

use clause::ask::{Ask, Builder, Chunk, ErrorKind, Sandbox};
use serde_json::Value;
use tempfile::TempDir;

use crate::ask::claude::rig_path;
use crate::harness::{KEY, wait_until};
use crate::mock::{Gate, Mock, Reply};

fn builder(mock: &Mock, home: &TempDir) -> Builder {
    let home = home.path().to_str().unwrap();
    let builder = Ask::builder().environment([
        ("HOME", home),
        ("TMPDIR", home),
        ("PATH", "/usr/bin"),
        ("CLAUSE_MANAGED_SETTINGS", home),
    ]);
    builder
        .sandbox(Sandbox::Os)
        .binary(rig_path("tools/bin/claude"))
        .api_key(KEY)
        .base_url(mock.url())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the tools of tests/run"]
async fn a_call_waits_for_a_place_and_dropping_one_frees_it() {
    let (gate, home) = (Gate::new(), tempfile::tempdir().unwrap());
    let held = Reply::text("ab").chunks(2).hold_after_first_chunk(&gate);
    let mock = Mock::script([held, Reply::text("second")]);
    let audit = home.path().join("audit");
    let ask = builder(&mock, &home).concurrency(1).audit(&audit).build().unwrap();
    let scratch_folders =
        || home.path().read_dir().unwrap().flatten().filter(|entry| entry.path().is_dir()).count();

    let mut first = ask.stream("one");
    assert_eq!(first.next().await, Some(Ok(Chunk::Text("a".into()))));
    let mut second = Box::pin(async move { ask.run("two").await });
    assert!(futures_util::FutureExt::now_or_never(&mut second).is_none());
    assert_eq!(scratch_folders(), 1, "the second call has started nothing");

    drop(first);
    assert_eq!(tokio::spawn(second).await.unwrap().unwrap().content, "second");
    wait_until("both calls have cleared up", || scratch_folders() == 0);
    let outcome = |line| serde_json::from_str::<Value>(line).unwrap()["outcome"].take();
    let audit = std::fs::read_to_string(audit).unwrap();
    assert_eq!(audit.lines().map(outcome).collect::<Vec<_>>(), ["cancelled", "answered"]);
}

#[tokio::test]
#[ignore = "needs the tools of tests/run"]
async fn a_stream_ends_in_its_error() {
    let (mock, home) = (Mock::start(|_| Reply::hang()), tempfile::tempdir().unwrap());
    let mut chunks =
        builder(&mock, &home).timeout(Duration::from_secs(1)).build().unwrap().stream("hi");
    assert_eq!(chunks.next().await.unwrap().unwrap_err().kind(), ErrorKind::Timeout);
    assert_eq!(chunks.next().await, None);
}

#[test]
fn unusable_options_are_refused_by_the_builder() {
    let home = tempfile::tempdir().unwrap();
    let builder = Ask::builder().environment([("HOME", home.path().to_str().unwrap())]);
    for refused in [
        builder.clone().concurrency(0),
        builder.clone().max_bytes(0),
        builder.clone().allow_model("--tools=Bash"),
        builder.clone().profile("missing"),
    ] {
        assert_eq!(refused.build().unwrap_err().kind(), ErrorKind::Config);
    }
    let ask = builder.allow_model("own").api_key(KEY).build().unwrap();
    assert_eq!([ask.models().first(), ask.models().last()].map(Option::unwrap), ["sonnet", "own"]);
    assert!(!format!("{ask:?}").contains(KEY));
    assert_eq!(home.path().read_dir().unwrap().count(), 0);
}
