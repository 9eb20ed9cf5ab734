use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};

use super::rig::*;
use crate::gateway::{GatewaySpec, HostService};
use crate::protocol::budget::MAX_CONNECTIONS;
use crate::protocol::guest::Channel;

async fn open(rig: &Rig, port: u16) -> TcpStream {
    rig.open(&format!("service-{port}")).await
}

/// Both ends of one connection through a guest.
async fn pair() -> (Rig, TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let rig = Rig::start(reaching(port)).await;
    let inside = open(&rig, port).await;
    (rig, inside, soon(listener.accept()).await.unwrap().0)
}

/// Writes until nothing more is taken, and returns how much was.
async fn fill(socket: &mut TcpStream) -> usize {
    let pause = Duration::from_millis(500);
    let mut sent = 0;
    while let Ok(wrote) = tokio::time::timeout(pause, socket.write(&[7; 1 << 16])).await {
        sent += wrote.unwrap();
        assert!(sent < 200 << 20, "nothing pushes back");
    }
    sent
}

#[tokio::test]
async fn either_side_can_finish_first_and_still_be_answered() {
    let bytes = noise(12 << 20);
    for inside_first in [true, false] {
        let (_rig, inside, outside) = pair().await;
        let (mut first, mut second) =
            if inside_first { (inside, outside) } else { (outside, inside) };
        for _ in 0..2 {
            let send = async {
                first.write_all(&bytes).await.unwrap();
                first.shutdown().await.unwrap();
            };
            assert!(tokio::join!(send, read_all(&mut second)).1 == bytes);
            std::mem::swap(&mut first, &mut second);
        }
    }
}

#[tokio::test]
async fn a_side_that_goes_away_stops_the_others_writing() {
    for (inside_leaves, stalled) in [(true, false), (true, true), (false, false), (false, true)] {
        let (_rig, inside, outside) = pair().await;
        let (gone, mut left) = if inside_leaves { (inside, outside) } else { (outside, inside) };
        if stalled {
            fill(&mut left).await;
        }
        drop(gone);
        soon(async { while left.write_all(&[0; 1 << 16]).await.is_ok() {} }).await;
        assert_eq!(read_all(&mut left).await, b"");
    }
}

#[tokio::test]
async fn stalled_streams_hold_up_no_other() {
    let port = server(echo).await;
    let rig = Rig::start(reaching(port)).await;
    // An echo that is never read fills every buffer in both directions.
    let stall = async |_| {
        let mut socket = open(&rig, port).await;
        let sent = fill(&mut socket).await;
        (socket, sent)
    };
    let stalled = futures_util::future::join_all((0..4).map(stall)).await;
    assert_echoes(&mut open(&rig, port).await).await;
    for (mut socket, sent) in stalled {
        socket.shutdown().await.unwrap();
        assert_eq!(read_all(&mut socket).await.len(), sent);
    }
}

#[tokio::test]
async fn finished_and_reset_connections_give_their_places_back() {
    let port = server(echo).await;
    let rig = &Rig::start(GatewaySpec { service_ports: [port].into(), ..allowing(&[]) }).await;
    let visit = |number: usize| async move {
        let mut socket = open(rig, port).await;
        assert_echoes(&mut socket).await;
        if number.is_multiple_of(2) {
            // Closing with unread bytes sends a reset.
            socket.write_all(b"unread").await.unwrap();
            soon(socket.read_u8()).await.unwrap();
        }
        assert_eq!(status(&rig.tunnel(&format!("h{number}.example:443")).await.0), 403);
    };
    stream::iter(0..MAX_CONNECTIONS / 2 + 100).for_each_concurrent(32, visit).await;
    assert!(rig.notices.lock().unwrap().is_empty());
    assert_eq!(rig.gateway.blocked().hosts.len(), 100);
}

#[tokio::test]
async fn a_guest_that_ignores_its_budget_waits_for_a_place() {
    let port = server(echo).await;
    let (gateway, _) =
        bind(GatewaySpec { service_ports: [port].into(), ..allowing(&[]) }).await.unwrap();
    let guest = FakeGuest::start(&gateway);
    let mut held = Vec::new();
    for _ in 0..MAX_CONNECTIONS {
        held.push(guest.open(&Channel::Proxy).await);
    }
    let mut extra = guest.open(&Channel::HostPort(port)).await;
    extra.write_all(b"ping\n").await.unwrap();
    assert!(tokio::time::timeout(Duration::from_millis(300), extra.read_u8()).await.is_err());
    held.pop();
    assert_eq!(read_until(&mut extra, "\n").await, "ping\n");
}

#[tokio::test]
async fn channels_that_the_spec_lacks_are_refused() {
    let [listed, unlisted] = [server(echo).await, server(echo).await];
    let (gateway, _) = bind(reaching(listed)).await.unwrap();
    let guest = FakeGuest::start(&gateway);
    for channel in
        [Channel::Proxy, Channel::Broker, Channel::Service(1), Channel::HostPort(unlisted)]
    {
        assert_eq!(ask(guest.open(&channel).await, "GET /", &[]).await, "", "{channel:?}");
    }
    for garbage in [serde_json::json!({"Service": 99999}), "other".into(), "x".repeat(999).into()] {
        assert_eq!(ask(guest.open(&garbage).await, "GET /", &[]).await, "");
    }
    assert_echoes(&mut guest.open(&Channel::HostPort(listed)).await).await;
}

#[tokio::test]
async fn dropping_the_future_or_the_gateway_ends_the_streams() {
    for drop_gateway in [true, false] {
        let (rig, mut inside, mut outside) = pair().await;
        if drop_gateway {
            drop(rig.gateway)
        } else {
            rig.serving.abort()
        }
        assert_eq!(read_all(&mut outside).await, b"");
        assert_eq!(read_all(&mut inside).await, b"");
    }
}

#[tokio::test]
async fn the_ssh_agent_is_reached_and_its_absence_is_noticed() {
    let folder = tempfile::TempDir::new().unwrap();
    let path = folder.path().join("agent");
    let rig = Rig::start(offering(HostService::SshAgent(path.clone()))).await;
    let open = async || UnixStream::connect(rig.folder.path().join("service")).await.unwrap();
    assert_eq!(read_all(&mut open().await).await, b"");
    noticed(&rig.notices, "cannot reach the SSH agent on the host").await;

    let agent = UnixListener::bind(path).unwrap();
    tokio::spawn(async move { echo(agent.accept().await.unwrap().0).await });
    assert_echoes(&mut open().await).await;
}
