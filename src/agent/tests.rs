//! What no command can show: a cancelled turn leaves its session open.

use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;

use super::{Report, Turn, TurnInput};
use crate::home::{ProfileName, Setup};
use crate::host::Host;
use crate::observer::Quiet;
use crate::plan::{Isolation, Purpose, Request};
use crate::prepare::Prepared;
use crate::protocol::process::Command;
use crate::session::Session;

/// A server runs turns on tasks.
fn sendable<T: Send>(future: T) -> T {
    future
}

#[tokio::test]
#[ignore = "needs the engines of tests/run"]
async fn dropping_a_turn_ends_its_claude() {
    let rig = std::env::var("CLAUSE_TEST_RIG").unwrap();
    for no_container in [true, false] {
        let home = tempfile::tempdir().unwrap();
        let silent_api = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let whole_path = format!("{rig}/tools/bin:/usr/bin:/bin");
        let variables = [
            ("PATH", whole_path.clone()),
            ("HOME", home.path().display().to_string()),
            ("DOCKER_HOST", format!("unix://{rig}/docker.sock")),
            ("ANTHROPIC_API_KEY", "sk-made-up-key".into()),
            ("ANTHROPIC_BASE_URL", format!("http://{}", silent_api.local_addr().unwrap())),
        ];
        let variables = variables.map(|(name, value)| (name.into(), value)).into();
        let host = Host { variables, whole_path, home: home.path().into(), ..Host::default() };
        let setup = Setup::load(host, &ProfileName::default(), Default::default()).unwrap();
        setup.home.create().unwrap();
        std::fs::write(setup.home.runtime_file(), "docker\n").unwrap();
        let request = Request {
            isolation: Isolation::of_flag(no_container),
            ..Request::new("test", Purpose::Headless)
        };
        let prepared = Prepared::gather(&setup, request).await.unwrap();
        let session = Session::start(prepared, Arc::new(Quiet)).await.unwrap();

        let model = format!("model-{}", uuid::Uuid::new_v4());
        let is_running = async || {
            let search = Command::new(["pgrep", "-f", &format!("[=]{model}")]);
            session.spawn(search).await.unwrap().capture(b"").await.unwrap().code == 0
        };
        let mut turn = Turn::new(Default::default(), TurnInput::Prompt("hi".into()));
        turn.options.model = Some(model.clone());
        let mut report = Report::default();
        let asked = async { (silent_api.accept().await.unwrap(), is_running().await) };
        let (_connection, was_running) = tokio::select! {
            ended = sendable(turn.run(&session, &mut report)) => panic!("{ended:?}"),
            asked = asked => asked,
        };
        assert!(was_running);
        let ended = async {
            while is_running().await {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(120), ended).await.unwrap();
        session.close().await.unwrap();
    }
}
