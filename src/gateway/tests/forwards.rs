use tokio::io::AsyncWriteExt;

use super::broker::brokering;
use super::rig::*;
use crate::gateway::forwards::MAX_AUTO_PORTS;
use crate::gateway::{Api, GatewaySpec};
use crate::home::settings::PortSpec;
use crate::mock::{free_port, is_free};
use crate::protocol::guest::{GuestRequest, PROXY_PORT};
use crate::protocol::packet;

fn fixed(pairs: &[(u16, u16)]) -> GatewaySpec {
    let ports = pairs.iter().map(|&(host, container)| PortSpec::Fixed { host, container });
    GatewaySpec { ports: ports.collect(), ..GatewaySpec::default() }
}

#[tokio::test]
async fn a_fixed_port_reaches_a_server_inside_until_the_gateway_is_dropped() {
    let (served, unserved) = (free_port(), free_port());
    let rig = Rig::start(fixed(&[(served, server(echo).await), (unserved, free_port())])).await;
    assert_eq!(read_all(&mut connect(unserved).await).await, b"");
    let mut sockets = futures_util::future::join_all((0..50).map(|_| connect(served))).await;
    for socket in &mut sockets {
        assert_echoes(socket).await;
        socket.write_all(b"last").await.unwrap();
        socket.shutdown().await.unwrap();
        assert_eq!(read_all(socket).await, b"last");
    }
    assert!(!is_free(served));
    drop(rig.gateway);
    until(async || is_free(served)).await;
}

#[tokio::test]
async fn busy_and_clashing_ports_are_explained() {
    let busy = server(echo).await;
    for (spec, message) in [
        (fixed(&[(busy, 80)]), format!("cannot forward port {busy}: it is in use on the host")),
        (fixed(&[(busy, PROXY_PORT)]), "port 18731 is reserved in the container".into()),
        (
            GatewaySpec { service_ports: [80].into(), ..fixed(&[(busy, 80)]) },
            "port 80 is in both host.ports and host.services".into(),
        ),
    ] {
        assert_eq!(bind(spec).await.err().unwrap().message, message);
    }
}

#[tokio::test]
async fn a_tasks_busy_port_moves_past_a_trusted_one() {
    let busy = server(echo).await;
    let service_ports = [busy + 1].into();
    let spec = GatewaySpec { service_ports, ports_may_move: true, ..fixed(&[(busy, 80)]) };
    let [(host, 80)] = bind(spec).await.unwrap().0.forwarded_ports()[..] else { panic!() };
    assert!(host > busy + 1);
}

// Guest and gateway share this machine's ports, so each half of "auto" is tested on its own.
#[tokio::test]
async fn auto_follows_the_guests_lists_but_takes_no_trusted_port() {
    let [wanted, service, api, next] = [(); 4].map(|()| free_port());
    let busy = server(echo).await;
    let spec = brokering(&format!("http://127.0.0.1:{api}"), Api::AnthropicKey);
    let spec = GatewaySpec { ports: vec![PortSpec::Auto], service_ports: [service].into(), ..spec };
    let (gateway, notices) = bind(spec).await.unwrap();
    let mut guest = FakeGuest::start(&gateway);
    let (_, mut lists) = guest.next_request().await;
    packet::send(&mut lists, &[80, wanted, service, api, busy]).await.unwrap();
    noticed(&notices, &format!(" to the container's port {busy}")).await;
    assert!(gateway.forwarded_ports().iter().any(|&(host, inside)| inside == busy && host > busy));
    noticed(&notices, &format!("forwarding 127.0.0.1:{wanted} to the container")).await;
    assert!(notices.lock().unwrap().len() == 2 && is_free(service) && is_free(api));

    let mut socket = connect(wanted).await;
    let (request, dialled) = guest.next_request().await;
    assert!(matches!(request, GuestRequest::Dial(port) if port == wanted));
    tokio::spawn(echo(dialled));
    assert_echoes(&mut socket).await;

    packet::send(&mut lists, &[next]).await.unwrap();
    until(async || is_free(wanted) && !is_free(next)).await;
    assert_echoes(&mut socket).await;
}

#[tokio::test]
async fn a_guest_opens_few_ports_and_none_unless_auto_is_set() {
    let ports: Vec<_> = (0..MAX_AUTO_PORTS + 5).map(|_| free_port()).collect();
    let open = || ports.iter().filter(|port| !is_free(**port)).count();

    let (gateway, _) = bind(fixed(&[(free_port(), 80)])).await.unwrap();
    let mut guest = FakeGuest::start(&gateway);
    assert_eq!((read_all(&mut guest.open(&ports).await).await.len(), open()), (0, 0));
    assert!(guest.incoming.try_recv().is_err());

    let (gateway, notices) =
        bind(GatewaySpec { ports: vec![PortSpec::Auto], ..fixed(&[]) }).await.unwrap();
    let (_, mut lists) = FakeGuest::start(&gateway).next_request().await;
    packet::send(&mut lists, &ports).await.unwrap();
    noticed(&notices, "only 64 ports are forwarded at once").await;
    assert_eq!(open(), MAX_AUTO_PORTS);
    packet::send(&mut lists, &vec![1; 8192]).await.unwrap();
    until(async || open() == 0).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_guest_reports_listeners_as_they_open_and_close() {
    let (ours, mut lists) = crate::protocol::tests::stream_pair().await;
    tokio::spawn(crate::guest::ports::watch_ports(ours, |_| false));
    let mut next_list_has = async |port: u16| {
        packet::receive::<Vec<u16>>(&mut lists, 1 << 16).await.unwrap().contains(&port)
    };

    let port = free_port();
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port)).await.unwrap();
    until(async || next_list_has(port).await).await;
    drop(listener);
    until(async || !next_list_has(port).await).await;
}
