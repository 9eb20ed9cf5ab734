//! The container's network under load.

use std::time::Duration;

use crate::harness::{Engine, rig_folder, wait_until};
use crate::launch::signed_in;
use crate::measure::{Target, in_turn, row};
use crate::mock::free_port;
use crate::streams::{BRIDGE, file_server, megabytes};

const REGISTRY: &str = "
    const [host, port, folder] = process.argv.slice(1)
    const tls = { key: fs.readFileSync('site.key'), cert: fs.readFileSync('site.pem') }
    https.createServer(tls, (request, reply) => fs.readFile(folder + request.url, (error, bytes) => {
        reply.writeHead(error ? 404 : 200).end(bytes)
    })).listen(port, host)";

/// Only pnpm's own time counts, and each install starts with an empty store.
pub fn install(engine: Engine) {
    let (mut sandbox, port) = (signed_in(engine), free_port().to_string());
    let top = rig_folder().join("registry").display().to_string();
    // Through any proxy, pnpm checks the certificate of an address against the name localhost.
    sandbox.sh(&format!(
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=site -keyout site.key -out site.pem \
         -addext subjectAltName=IP:{BRIDGE},DNS:localhost 2>/dev/null"
    ));
    sandbox.set("NODE_EXTRA_CA_CERTS", sandbox.path("site.pem").display());
    let _registry =
        sandbox.start("node", &["-e", REGISTRY, BRIDGE, &port, &format!("{top}/packages")]);
    wait_until("the registry listens", || {
        std::net::TcpStream::connect(format!("{BRIDGE}:{port}")).is_ok()
    });
    // The rig's Podman has no network of its own, so its baseline is the host's.
    let name = if engine == Engine::Podman { "network.name = 'host'" } else { "" };
    sandbox.configure(&format!(
        "container.mounts = ['{top}:/registry:ro']\nnetwork.allow = ['{BRIDGE}:{port}']\n{name}"
    ));
    let time = |mode: &str, first: &str| {
        let script = format!(
            "set -e; {first}; cp -r /registry/project /tmp; cd /tmp/project; started=$(date +%s%N)
             /registry/bin/pnpm install --reporter append-only --frozen-lockfile --ignore-scripts --store-dir /tmp/store \
                 --config.update-notifier=false --registry https://{BRIDGE}:{port}/ >&2
             echo $((($(date +%s%N) - started) / 1000000))"
        );
        let taken = sandbox.inside(&["-n", "--network", mode], &script).success().parse().unwrap();
        sandbox.wait_for_no_containers();
        taken
    };
    let [usual, direct, open] = in_turn(
        5,
        [
            &mut || time("audit", "true"),
            &mut || time("audit", "unset {http,https}_proxy {HTTP,HTTPS}_PROXY"),
            &mut || time("open", "true"),
        ],
    );
    for (name, ours) in
        [("A cold pnpm install", usual), ("The same with no proxy variable", direct)]
    {
        row(&format!("{name}, {}", engine.name()), ours, open, "ms", Target::AtMost(1.1));
    }
}

/// Downloads on 500 connections, half of them through the proxy, and reads each in turn.
const BUSY: &str = r#"
import socket, sys
host, port = sys.argv[1].split(":")
peers = [socket.create_connection((host, port)) for _ in range(250)]
for _ in range(250):
    peers.append(socket.create_connection(("127.0.0.1", 18731)))
    peers[-1].sendall(f"CONNECT {host}:{port} HTTP/1.1\r\n\r\n".encode())
    assert b" 200 " in peers[-1].recv(999)
for peer in peers: peer.sendall(b"GET / HTTP/1.1\r\n\r\n")
open("up", "w")
for _ in range(60):
    for peer in peers: assert peer.recv(65536)
"#;

/// The most that the supervisor and the guest hold together, with the guest's ring of packets.
pub fn busy_memory(engine: Engine) {
    let (address, sandbox) = (file_server(), signed_in(engine));
    sandbox.write("busy.py", BUSY);
    let script = format!("python3 busy.py {address} && touch done; touch over; read");
    let mut session = sandbox.spawn(&["--allow", &address, "-t", "--", "-c", &script]);
    wait_until("the connections are open", || sandbox.has("up"));
    let guest =
        sandbox.engine(&["inspect", "--format", "{{.State.Pid}}", &sandbox.containers()[0]]);
    // A piped launch may hold its session itself.
    let host =
        sandbox.sh(&format!("echo {0}; pgrep -P {0} -f internal/supervisor || true", session.id()));
    let maps = sandbox.read(format!("/proc/{guest}/smaps"));
    let ring = megabytes(maps.split_once("socket:[").unwrap().1, "Size");
    let mut most = 0.0_f64;
    while !sandbox.has("over") {
        let held = |pid| megabytes(&sandbox.read(format!("/proc/{pid}/status")), "RssAnon");
        most = most.max(host.lines().chain([&*guest]).map(held).sum());
        std::thread::sleep(Duration::from_millis(20));
    }
    drop(session.stdin.take());
    let ran = sandbox.finish(session);
    assert!(sandbox.has("done"), "{ran}");
    let name = format!("Memory with 500 busy connections, over 100 MB, {}", engine.name());
    row(&name, most + ring, 100.0, "MB", Target::AtMost(1.0));
}
