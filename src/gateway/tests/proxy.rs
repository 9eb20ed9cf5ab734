use std::sync::Arc;

use tempfile::TempDir;
use tokio::io::AsyncWriteExt;

use super::rig::*;
use crate::error::Error;
use crate::gateway::proxy::log;
use crate::gateway::{GatewaySpec, Reload};
use crate::home::settings::NetworkMode;
use crate::mock::{Gate, Mock, Reply};

#[tokio::test]
async fn plain_http_reaches_an_allowed_host_without_the_proxys_headers() {
    let site = Mock::start(|_| Reply::raw("text/plain", "hello"));
    let at = format!("localhost:{}", site.port());
    let rig = Rig::start(allowing(&[&at])).await;
    let headers =
        ["Host: other", "Proxy-Authorization: x", "Connection: x-hop", "X-Hop: 1", "A: b"];
    let reply = rig.ask("proxy", &format!("GET http://{at}/a?b=c"), &headers).await;
    assert!(status(&reply) == 200 && reply.ends_with("\r\n\r\nhello"), "{reply}");

    let seen = &site.all_requests()[0];
    assert_eq!((&*seen.path, &*seen.query, seen.header("host")), ("/a", "b=c", Some(&*at)));
    assert_eq!(
        seen.headers
            .keys()
            .map(|name| name.as_str())
            .filter(|name| *name != "host")
            .collect::<Vec<_>>(),
        ["a"]
    );
    let bare = rig.ask("proxy", &format!("GET http://{at}?q"), &[]).await;
    assert_eq!((status(&bare), &*site.all_requests()[1].path), (200, "/"));
}

#[tokio::test]
async fn each_request_on_a_connection_is_judged() {
    let [listed, unlisted] = [(); 2].map(|()| Mock::start(|_| Reply::raw("text/plain", "hello")));
    let rig = Rig::start(allowing(&[&format!("127.0.0.1:{}", listed.port())])).await;
    let mut socket = rig.open("proxy").await;
    socket.write_all(format!("GET {}/ HTTP/1.1\r\n\r\n", listed.url()).as_bytes()).await.unwrap();
    read_until(&mut socket, "hello").await;
    assert_eq!(status(&ask(socket, &format!("GET {}/", unlisted.url()), &[]).await), 403);
    assert_eq!(unlisted.connections(), 0);
}

#[tokio::test]
async fn a_refusal_suggests_no_wider_rule_than_the_connection_needs() {
    let rig = Rig::start(allowing(&[])).await;
    let (head, _) = rig.tunnel("127.0.0.1:80").await;
    assert!(head.lines().next().unwrap().ends_with("-P work 127.0.0.1:80"), "{head}");
}

#[tokio::test]
async fn a_refusal_names_the_command_and_is_logged_but_never_looked_up() {
    let (folder, port) = (TempDir::new().unwrap(), server(echo).await);
    let path = folder.path().join("new/network.log");
    let (upstream, lookups) = upstream(&[], "");
    let mut spec = GatewaySpec { upstream, ..allowing(&[&format!("127.0.0.1:{port}")]) };
    spec.proxy.as_mut().unwrap().log = Some(path.clone());
    let rig = Rig::start(spec).await;

    let message = "clause: secret.example:443 is blocked (not on the allowlist); \
        to allow it, on the host run: clause net allow -P work secret.example";
    for _ in 0..2 {
        let (head, mut socket) = rig.tunnel("Secret.Example.:443").await;
        assert_eq!(head.lines().next().unwrap(), format!("HTTP/1.1 403 {message}"));
        assert_eq!(read_all(&mut socket).await, format!("{message}\n").as_bytes());
    }
    assert!(rig.tunnel(&format!("[::1]:{port}")).await.0.contains(&format!("work '[::1]:{port}'")));
    assert_echoes(&mut rig.tunnel(&format!("127.0.0.1:{port}")).await.1).await;

    assert!(lookups.lock().unwrap().is_empty());
    assert_eq!(rig.gateway.blocked().hosts, ["secret.example".into(), format!("[::1]:{port}")]);
    assert_eq!(std::fs::read_to_string(&path).unwrap().lines().count(), 3);
    let logged: Vec<_> =
        log::read(&path).unwrap().iter().map(|it| (it.rule(), it.allowed)).collect();
    let refused = rig.gateway.blocked().hosts.into_iter().map(|rule| (rule, false));
    assert_eq!(logged, Vec::from_iter(refused.chain([(format!("127.0.0.1:{port}"), true)])));
}

#[tokio::test]
async fn a_name_that_leads_to_loopback_is_refused_in_every_mode() {
    let site = Mock::start(|_| Reply::raw("text/plain", "hello"));
    let target = format!("app.test:{}", site.port());
    for mode in [NetworkMode::Allowlist, NetworkMode::Audit, NetworkMode::Open] {
        let mut spec = allowing(&[&target]);
        spec.proxy.as_mut().unwrap().policy.mode = mode;
        let (head, _) = Rig::start(spec).await.tunnel(&target).await;
        assert!(status(&head) == 403 && head.contains("127.0.0.1 is a loopback address"), "{head}");
    }
    assert_eq!(site.connections(), 0);
}

#[tokio::test]
async fn names_resolve_for_each_connection_and_a_dead_one_harms_no_other() {
    let port = server(echo).await;
    let (name, address) = (format!("app.test:{port}"), format!("127.0.0.1:{port}"));
    let (upstream, lookups) = upstream(&[], "");
    let rig =
        Rig::start(GatewaySpec { upstream, ..allowing(&["dead.example", &name, &address]) }).await;
    let (head, _) = rig.tunnel("dead.example:443").await;
    assert!(head.contains("502 clause: cannot reach dead.example:443: no such name"), "{head}");
    for _ in 0..2 {
        assert_echoes(&mut rig.tunnel(&name).await.1).await;
    }
    assert_eq!(*lookups.lock().unwrap(), ["dead.example", "app.test", "app.test"]);
}

#[tokio::test]
async fn malformed_targets_are_refused() {
    let rig = Rig::start(allowing(&["example.com"])).await;
    for request in [
        "CONNECT example.com",
        "CONNECT example.com:0",
        "CONNECT example.com:65979",
        "CONNECT example.com@other.example:443",
        "CONNECT 2130706433:80",
        "CONNECT http://example.com/",
        "GET http://example.com:99999/",
        "GET http://user@example.com/",
        "GET ftp://example.com/",
        "GET example.com:80",
        "GET /",
    ] {
        assert_eq!(status(&rig.ask("proxy", request, &[]).await), 400, "{request}");
    }
    let huge = format!("x: {}", "a".repeat(300 << 10));
    assert_eq!(status(&rig.ask("proxy", "GET http://example.com/", &[&huge]).await), 431);
}

#[tokio::test]
async fn rule_changes_apply_to_new_and_open_connections() {
    let slow =
        Mock::start(|_| Reply::raw("a/b", "1st|2nd").chunks(2).hold_after_first_chunk(Gate::new()));
    let ports = [server(echo).await, server(echo).await, slow.port()];
    let [kept, dropped, download] = ports.map(|port| format!("127.0.0.1:{port}"));
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("rules");
    let save = |text: &str| crate::files::write(&file, text).unwrap();
    let source = file.clone();
    let load = Arc::new(move || match crate::files::read_text(&source)?.unwrap_or_default() {
        text if text == "broken" => Err(Error::new("bad file\n  and its line")),
        text => Ok(policy(NetworkMode::Allowlist, &Vec::from_iter(text.split_whitespace()), &[])),
    });
    let mut spec = allowing(&[]);
    spec.proxy.as_mut().unwrap().reload = Some(Reload { files: vec![file.clone()], load });
    let rig = Rig::start(spec).await;
    assert_eq!(status(&rig.tunnel(&kept).await.0), 403);

    save(&format!("{kept} {dropped} {download}"));
    let (mut kept_tunnel, mut cut_tunnel) =
        (rig.tunnel(&kept).await.1, rig.tunnel(&dropped).await.1);
    let mut cut_download = rig.open("proxy").await;
    cut_download
        .write_all(format!("GET http://{download}/ HTTP/1.1\r\n\r\n").as_bytes())
        .await
        .unwrap();
    read_until(&mut cut_download, "1st").await;

    save("broken");
    assert_eq!(status(&rig.tunnel(&dropped).await.0), 200);
    assert_echoes(&mut cut_tunnel).await;
    assert_eq!(*rig.notices.lock().unwrap(), ["keeping the old network rules: bad file"]);

    save(&kept);
    assert_eq!(read_all(&mut cut_tunnel).await, b"");
    assert_eq!(read_all(&mut cut_download).await, b"");
    assert_echoes(&mut kept_tunnel).await;
}

#[tokio::test]
async fn a_failed_reload_is_tried_again_and_a_slow_one_stalls_no_open_connection() {
    let target = format!("127.0.0.1:{}", server(echo).await);
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("rules");
    // Each load says that it has begun, and waits to be told its outcome.
    let (outcomes, told) = std::sync::mpsc::channel();
    let (begin, mut begun) = tokio::sync::mpsc::unbounded_channel();
    let told = std::sync::Mutex::new(told);
    let load = Arc::new(move || {
        begin.send(()).ok();
        told.lock().unwrap().recv().unwrap_or(Err(Error::new("the test is over")))
    });
    let mut spec = allowing(&[]);
    spec.proxy.as_mut().unwrap().reload = Some(Reload { files: vec![file.clone()], load });
    outcomes.send(Ok(policy(NetworkMode::Allowlist, &[&target], &[]))).unwrap();
    let rig = Rig::start(spec).await;
    let mut tunnel = rig.tunnel(&target).await.1;
    soon(begun.recv()).await;

    std::fs::write(&file, "").unwrap();
    for _ in 0..2 {
        soon(begun.recv()).await;
        assert_echoes(&mut tunnel).await;
        outcomes.send(Err(Error::new("too many open files"))).unwrap();
    }
    outcomes.send(Ok(policy(NetworkMode::Allowlist, &[], &[]))).unwrap();
    assert_eq!(read_all(&mut tunnel).await, b"");
    noticed(&rig.notices, "now apply").await;
    let expected =
        ["keeping the old network rules: too many open files", "the new network rules now apply"];
    assert_eq!(*rig.notices.lock().unwrap(), expected);
}

#[tokio::test]
async fn the_ssh_proxy_command_carries_a_session_and_shows_a_refusal() {
    let port = server(|mut socket| async move {
        socket.write_all(b"banner\n").await.unwrap();
        echo(socket).await;
    })
    .await;
    let rig = Rig::start(allowing(&[&format!("localhost:{port}")])).await;
    let run = async |host: &str| {
        let args = [rig.ports["proxy"].to_string(), host.into(), port.to_string()];
        let carry = move || {
            let (mut output, mut errors) = (Vec::new(), Vec::new());
            let code =
                crate::guest::helpers::tunnel(&args, &b"hello\n"[..], &mut output, &mut errors);
            (code.unwrap(), output, errors)
        };
        soon(tokio::task::spawn_blocking(carry)).await.unwrap()
    };
    assert_eq!(run("localhost").await, (0, b"banner\nhello\n".into(), Vec::new()));
    let (code, output, errors) = run("git.example").await;
    assert_eq!((code, output), (1, Vec::new()));
    assert!(errors.ends_with(format!("allow -P work git.example:{port}\n").as_bytes()));
}
