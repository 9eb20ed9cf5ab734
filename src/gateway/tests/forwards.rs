use tokio::io::AsyncWriteExt;

use super::broker::brokering;
use super::rig::*;
use crate::gateway::forwards::MAX_AUTO_PORTS;
use crate::gateway::{Api, PROXY_PORT, Spec};
use crate::home::settings::PortSpec;

fn fixed(pairs: &[(u16, u16)]) -> Spec {
    let ports = pairs.iter().map(|&(host, container)| PortSpec::Fixed { host, container });
    Spec { ports: ports.collect(), ..Spec::default() }
}

fn list(ports: &[u16]) -> String {
    ports.iter().map(u16::to_string).collect::<Vec<_>>().join(" ") + "\n"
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
            Spec { services: vec![80], ..fixed(&[(busy, 80)]) },
            "port 80 is in both host.ports and host.services".into(),
        ),
    ] {
        assert_eq!(bind(spec).await.err().unwrap().message, message);
    }
}

// Relay and gateway share this machine's ports, so each half of "auto" is tested on its own.
#[tokio::test]
async fn auto_follows_the_relays_lists_but_takes_no_trusted_port() {
    let [wanted, service, api, next] = [(); 4].map(|()| free_port());
    let busy = server(echo).await;
    let spec = brokering(&format!("http://127.0.0.1:{api}"), Api::AnthropicKey);
    let spec = Spec { ports: vec![PortSpec::Auto], services: vec![service], ..spec };
    let (gateway, notices) = bind(spec).await.unwrap();
    let mut relay = FakeRelay::start(&gateway).await;
    let mut control = relay.open("control").await.unwrap();
    control.write_all(list(&[80, wanted, service, api, busy]).as_bytes()).await.unwrap();
    noticed(&notices, &format!("cannot forward port {busy}: it is in use on the host")).await;
    noticed(&notices, &format!("forwarding 127.0.0.1:{wanted} to the container")).await;
    assert!(notices.lock().unwrap().len() == 2 && is_free(service) && is_free(api));

    let mut socket = connect(wanted).await;
    assert_eq!(read_until(&mut control, "\n").await, format!("1 {wanted}\n"));
    tokio::spawn(echo(relay.open("dial-1").await.unwrap()));
    assert_echoes(&mut socket).await;
    assert_eq!(read_all(&mut relay.open("dial-1").await.unwrap()).await, b"");

    control.write_all(list(&[next]).as_bytes()).await.unwrap();
    until(async || is_free(wanted) && !is_free(next)).await;
    assert_echoes(&mut socket).await;
}

#[tokio::test]
async fn a_relay_opens_few_ports_and_none_unless_auto_is_set() {
    let ports: Vec<_> = (0..MAX_AUTO_PORTS + 5).map(|_| free_port()).collect();
    let open = || ports.iter().filter(|port| !is_free(**port)).count();

    let (gateway, _) = bind(fixed(&[(free_port(), 80)])).await.unwrap();
    let mut control = FakeRelay::start(&gateway).await.open("control").await.unwrap();
    control.write_all(list(&ports).as_bytes()).await.unwrap();
    assert_eq!((read_all(&mut control).await.len(), open()), (0, 0));

    let (gateway, notices) =
        bind(Spec { ports: vec![PortSpec::Auto], ..fixed(&[]) }).await.unwrap();
    let mut control = FakeRelay::start(&gateway).await.open("control").await.unwrap();
    control.write_all(list(&ports).as_bytes()).await.unwrap();
    noticed(&notices, "only 64 ports are forwarded at once").await;
    assert_eq!(open(), MAX_AUTO_PORTS);
    control.write_all(&[b'1'; 8192]).await.unwrap();
    until(async || open() == 0).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_relay_reports_listeners_as_they_open_and_close() {
    use hyper_util::rt::{TokioExecutor, TokioIo};

    let config = Spec { ports: vec![PortSpec::Auto], ..Spec::default() }.relay_config().unwrap();
    let (_relay, io) = start_relay(&config.parse().unwrap()).await;
    let (opened, mut streams) = tokio::sync::mpsc::unbounded_channel();
    let accept = hyper::service::service_fn(move |request| {
        let sent = opened.send(hyper::upgrade::on(request));
        async { sent.map(|()| hyper::Response::new(String::new())) }
    });
    let builder = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
    tokio::spawn(builder.serve_connection(TokioIo::new(io), accept));
    let mut control = TokioIo::new(soon(streams.recv()).await.unwrap().await.unwrap());
    let mut next_list_has = async |port: u16| {
        read_until(&mut control, "\n").await.split_whitespace().any(|it| it == port.to_string())
    };

    let port = free_port();
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port)).await.unwrap();
    until(async || next_list_has(port).await).await;
    drop(listener);
    until(async || !next_list_has(port).await).await;
}
