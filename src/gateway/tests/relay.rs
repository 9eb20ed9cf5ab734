use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};

use super::rig::*;
use crate::gateway::{MAX_CONNECTIONS, Spec};
use crate::home::settings::PortSpec;

async fn serving(ports: &[u16]) -> Rig {
    Rig::start(Spec { services: ports.to_vec(), ..Spec::default() }).await
}

async fn open(rig: &Rig, port: u16) -> TcpStream {
    rig.open(&format!("service-{port}")).await
}

/// Both ends of one connection through a relay.
async fn pair() -> (Rig, TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let rig = serving(&[port]).await;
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

#[test]
fn the_relays_config_has_one_spelling() {
    assert_eq!(Spec::default().relay_config(), None);
    let spec = Spec { services: vec![6, 5, 6], ports: vec![PortSpec::Auto], ..allowing(&[]) };
    let expected = r#"{"listen":[{"channel":"proxy","port":18731},{"channel":"service-5","port":5},
        {"channel":"service-6","port":6}],"control":true,"watch":true}"#;
    assert_eq!(spec.relay_config().unwrap(), expected.replace(char::is_whitespace, ""));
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
    let rig = serving(&[port]).await;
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
    let rig = &Rig::start(Spec { services: vec![port], ..allowing(&[]) }).await;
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
    stream::iter(0..3 * MAX_CONNECTIONS).for_each_concurrent(32, visit).await;
    assert!(rig.notices.lock().unwrap().is_empty());
    assert_eq!(rig.gateway.blocked_hosts().len(), 100);
}

#[tokio::test]
async fn a_flood_is_refused_until_a_place_is_free() {
    let (gateway, notices) = bind(allowing(&[])).await.unwrap();
    let mut relay = FakeRelay::start(&gateway).await;
    let mut held = Vec::new();
    for _ in 0..MAX_CONNECTIONS {
        held.push(relay.open("proxy").await.unwrap());
    }
    for _ in 0..2000 {
        assert_eq!(relay.open("proxy").await.err(), Some(503));
    }
    assert_eq!(*notices.lock().unwrap(), ["refusing connections: the container has 512 open"]);
    assert_eq!(status(&ask(held.pop().unwrap(), "GET http://a.example/", &[]).await), 403);
    until(async || relay.open("proxy").await.is_ok()).await;
}

#[tokio::test]
async fn channels_that_the_spec_lacks_are_refused() {
    let [listed, unlisted] = [server(echo).await, server(echo).await];
    let (gateway, _) = bind(Spec { services: vec![listed], ..Spec::default() }).await.unwrap();
    let mut relay = FakeRelay::start(&gateway).await;
    let other = format!("service-{unlisted}");
    for channel in ["proxy", "broker", "ssh-agent", "clipboard", "control", "dial-1", &other] {
        assert_eq!(relay.open(channel).await.err(), Some(403), "{channel}");
    }
    for channel in ["service-", "service-99999", "dial-x", "other"] {
        assert_eq!(relay.open(channel).await.err(), Some(400), "{channel}");
    }
    assert_echoes(&mut relay.open(&format!("service-{listed}")).await.unwrap()).await;
}

#[tokio::test]
async fn garbage_ends_the_relay_with_an_error() {
    let (gateway, _) = bind(allowing(&[])).await.unwrap();
    let preface = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";
    let giant_frame = b"\xff\xff\xff\x01\0\0\0\0\x01";
    for start in [vec![], preface.to_vec(), [&preface[..], giant_frame].concat()] {
        let garbage = std::io::Cursor::new([start, noise(1 << 20)].concat());
        let served = soon(gateway.serve_relay(tokio::io::join(garbage, tokio::io::sink()))).await;
        assert!(served.unwrap_err().message.starts_with("the container's relay failed: "));
    }
}

#[tokio::test]
async fn dropping_the_future_or_the_gateway_ends_the_streams_and_the_relay() {
    for drop_gateway in [true, false] {
        let (mut rig, _inside, mut outside) = pair().await;
        if drop_gateway {
            drop(rig.gateway)
        } else {
            rig.serving.abort()
        }
        assert_eq!(read_all(&mut outside).await, b"");
        assert!(soon(rig.relay.wait()).await.unwrap().code().is_some());
    }
}

#[tokio::test]
async fn the_ssh_agent_is_reached_and_its_absence_is_noticed() {
    let folder = tempfile::TempDir::new().unwrap();
    let path = folder.path().join("agent");
    let rig = Rig::start(Spec { ssh_agent: Some(path.clone()), ..Spec::default() }).await;
    let open = async || UnixStream::connect(rig.folder.path().join("ssh-agent")).await.unwrap();
    assert_eq!(read_all(&mut open().await).await, b"");
    noticed(&rig.notices, "cannot reach the SSH agent on the host").await;

    let agent = UnixListener::bind(path).unwrap();
    tokio::spawn(async move { echo(agent.accept().await.unwrap().0).await });
    assert_echoes(&mut open().await).await;
}
