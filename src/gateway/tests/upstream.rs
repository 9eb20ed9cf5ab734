use std::sync::Arc;

use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio_rustls::TlsAcceptor;

use super::broker::{KEY, PLACEHOLDER, brokering};
use super::rig::*;
use crate::gateway::{Api, GatewaySpec, http};
use crate::mock::{Mock, Reply};

/// "user:p@ss", which a URL spells `user:p%40ss`.
const CREDENTIALS: &str = "Basic dXNlcjpwQHNz";

/// A company's proxy, whose tunnels all lead to one port and begin with `greeting`.
async fn company_proxy(leads_to: u16, greeting: &'static str) -> (String, Lines) {
    let heads = Lines::default();
    let noted = heads.clone();
    let port = server(move |mut socket| {
        let noted = noted.clone();
        async move {
            let head = read_until(&mut socket, "\r\n\r\n").await;
            noted.lock().unwrap().push(head);
            socket
                .write_all(format!("HTTP/1.1 200 OK\r\n\r\n{greeting}").as_bytes())
                .await
                .unwrap();
            http::join(socket, connect(leads_to).await).await;
        }
    });
    (format!("http://user:p%40ss@127.0.0.1:{}", port.await), heads)
}

/// TLS for api.test and api.example in front of a port. Returns its own port and its CA.
async fn tls_front(leads_to: u16) -> (u16, String) {
    let folder = TempDir::new().unwrap();
    let common = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    for particular in [
        "-subj /CN=ca -keyout ca.key -out ca.pem",
        "-subj /CN=api -keyout api.key -out api.pem -CA ca.pem -CAkey ca.key \
         -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:api.test,DNS:api.example",
    ] {
        let mut openssl = program("openssl");
        openssl.args(common.split(' ').chain(particular.split(' '))).current_dir(&folder);
        let output = openssl.output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    let path = |name| folder.path().join(name);
    let chain = vec![CertificateDer::from_pem_file(path("api.pem")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(path("api.key")).unwrap();
    #[allow(deprecated, reason = "the one provider that is built")]
    let config = ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key);
    let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
    let port = server(move |socket| {
        let accepting = acceptor.accept(socket);
        async move {
            if let Ok(secured) = accepting.await {
                http::join(secured, connect(leads_to).await).await;
            }
        }
    });
    (port.await, std::fs::read_to_string(path("ca.pem")).unwrap())
}

#[tokio::test]
async fn tunnels_go_through_the_hosts_proxy_once_allowed() {
    let port = server(echo).await;
    let (url, heads) = company_proxy(port, "banner\n").await;
    let (upstream, _) = upstream(&[("HTTPS_PROXY", &url), ("no_proxy", "direct.test")], "");
    let (direct, loopback) = (format!("direct.test:{port}"), format!("127.0.0.1:{port}"));
    let rules = ["git.example", "*.test", &direct, &loopback];
    let rig = Rig::start(GatewaySpec { upstream, ..allowing(&rules) }).await;

    let (_, mut tunnel) = rig.tunnel("git.example:22").await;
    assert_eq!(read_until(&mut tunnel, "\n").await, "banner\n");
    assert_echoes(&mut tunnel).await;
    for bypassing in [&direct, &loopback] {
        assert_echoes(&mut rig.tunnel(bypassing).await.1).await;
    }
    for refused in ["other.example:443", "leads-to-loopback.test:443"] {
        assert_eq!(status(&rig.tunnel(refused).await.0), 403);
    }
    let head = "CONNECT git.example:22 HTTP/1.1\r\nhost: git.example:22\r\nproxy-authorization";
    assert_eq!(*heads.lock().unwrap(), [format!("{head}: {CREDENTIALS}\r\n\r\n")]);
}

#[tokio::test]
async fn plain_http_goes_to_the_hosts_proxy_and_its_refusal_is_explained() {
    let company = Mock::start(|request| match &*request.method {
        "CONNECT" => Reply::error(407),
        _ => Reply::raw("text/plain", "hello"),
    });
    let url = company.url().replace("//", "//user:p%40ss@");
    let (upstream, _) = upstream(&[("http_proxy", &url), ("https_proxy", &url)], "");
    let broker = brokering("http://api.example", Api::AnthropicKey).broker;
    let rig = Rig::start(GatewaySpec { upstream, broker, ..allowing(&["site.example"]) }).await;
    assert!(rig.ask("proxy", "GET http://site.example/a", &[]).await.ends_with("hello"));
    assert!(rig.ask("broker", "POST /v1/messages", &[PLACEHOLDER]).await.ends_with("hello"));
    let seen = company.all_requests();
    for (seen, host) in [(&seen[0], "site.example"), (&seen[1], "api.example")] {
        assert_eq!(seen.header("host"), Some(host));
        assert_eq!(seen.header("proxy-authorization"), Some(CREDENTIALS));
    }
    let (head, _) = rig.tunnel("site.example:443").await;
    assert!(status(&head) == 502 && head.contains("it answered 407"), "{head}");
    assert!(!head.contains("user"), "{head}");
}

#[tokio::test]
async fn the_broker_trusts_a_private_ca_only_when_given_it() {
    let mock = Mock::script([]);
    let (port, ca) = tls_front(mock.port()).await;
    let (url, heads) = company_proxy(port, "").await;
    let call = async |name: &str, variables: &[_], ca| {
        let spec = brokering(&format!("https://{name}:{port}"), Api::AnthropicKey);
        let rig = Rig::start(GatewaySpec { upstream: upstream(variables, ca).0, ..spec }).await;
        rig.ask("broker", "POST /v1/messages", &[PLACEHOLDER]).await
    };
    for (name, ca) in [("api.test", ""), ("wrong.test", &ca)] {
        let reply = call(name, &[], ca).await;
        assert!(status(&reply) == 502 && reply.contains("invalid peer certificate"), "{reply}");
    }
    assert_eq!(mock.connections(), 0);

    assert_eq!(status(&call("api.test", &[], &ca).await), 200);
    assert_eq!(status(&call("api.example", &[("https_proxy", &*url)], &ca).await), 200);
    assert!(heads.lock().unwrap()[0].starts_with("CONNECT api.example:"));
    let seen = &mock.requests()[1];
    assert_eq!((seen.header("x-api-key"), seen.header("proxy-authorization")), (Some(KEY), None));
}

#[tokio::test]
async fn a_proxy_or_ca_that_cannot_be_used_stops_the_launch() {
    let proxy_error = "HTTPS_PROXY is not an HTTP proxy's URL";
    for (url, ca, message) in [
        ("socks5://127.0.0.1:1", "", proxy_error),
        ("http://not a url", "", proxy_error),
        ("", "not PEM", "cannot read the extra CA certificates"),
    ] {
        let (upstream, _) = upstream(&[("https_proxy", url)], ca);
        let error = bind(GatewaySpec { upstream, ..allowing(&[]) }).await.err().unwrap();
        assert_eq!(error.message, message);
    }
    let (upstream, _) = upstream(&[("https_proxy", "proxy.example:3128")], "");
    assert!(bind(GatewaySpec { upstream, ..allowing(&[]) }).await.is_ok());
}

#[tokio::test]
async fn a_name_that_only_the_hosts_proxy_knows_is_reached_with_no_proxy_variable() {
    let (url, heads) = company_proxy(server(echo).await, "").await;
    let (upstream, _) = upstream(&[("HTTPS_PROXY", &url)], "");
    let (gateway, _) = bind(GatewaySpec { upstream, ..allowing(&["*.example"]) }).await.unwrap();
    let guest = FakeGuest::start(&gateway);
    let [first, second] = [guest.look_up("a.example").await, guest.look_up("b.example").await];
    assert!(first != second && guest.look_up("a.example").await == first);
    assert_echoes(&mut guest.connect(second.unwrap(), 443).await.unwrap()).await;
    assert!(guest.connect(first.unwrap(), 444).await.is_none());
    assert!(guest.connect([240, 0, 0, 99].into(), 443).await.is_none());
    let [head] = &heads.lock().unwrap()[..] else { panic!("{heads:?}") };
    assert!(head.starts_with("CONNECT b.example:443 "), "{head}");
}

#[tokio::test]
async fn a_port_that_the_hosts_proxy_refuses_is_dialled_directly() {
    let (company, port) = (Mock::start(|_| Reply::error(403)), server(echo).await);
    let (upstream, _) = upstream(&[("https_proxy", &company.url())], "");
    let (name, address) = (format!("git.test:{port}"), format!("127.0.0.1:{port}"));
    let rig = Rig::start(GatewaySpec { upstream, ..allowing(&[&name, &address]) }).await;
    assert_echoes(&mut rig.tunnel(&name).await.1).await;
    assert_eq!(company.connections(), 1);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn only_a_few_silent_addresses_are_tried_at_once() {
    // A listener whose queue is full answers nothing.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let silent = socket.listen(0).unwrap();
    let port = silent.local_addr().unwrap().port();
    let _queued = connect(port).await;
    let live = tokio::net::TcpListener::bind(("127.0.0.2", port)).await.unwrap();
    let mut addresses = vec![silent.local_addr().unwrap().ip(); 6];
    addresses.push(live.local_addr().unwrap().ip());

    let (mut dialling, mut most) = (Box::pin(crate::gateway::upstream::dial(&addresses, port)), 0);
    let connected = loop {
        let moment = std::time::Duration::from_millis(20);
        if let Ok(connected) = tokio::time::timeout(moment, &mut dialling).await {
            break connected.unwrap();
        }
        let sockets = std::fs::read_to_string("/proc/net/tcp").unwrap();
        let waiting = sockets.lines().filter(|row| row.contains(&format!("7F:{port:04X} 02 ")));
        let owners: std::collections::HashSet<_> =
            waiting.map(|row| row.split_whitespace().nth(1)).collect();
        most = most.max(owners.len());
    };
    assert_eq!(connected.peer_addr().unwrap(), live.local_addr().unwrap());
    assert!((1..=3).contains(&most), "{most}");
}
