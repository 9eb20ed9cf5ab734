//! Throughput and memory during a session.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::harness::internet::listen;
use crate::harness::{Engine, Sandbox, wait_until};
use crate::launch::{clause, plain_run, settle, signed_in};
use crate::measure::{OnPty, Target, in_turn, milliseconds, row, time_to_exit};
use crate::mock::Tls;

/// The address of Docker's bridge, in the tests' own network namespace.
pub const BRIDGE: &str = "172.30.0.1";
const ROUNDS: usize = 5;
const DOWNLOAD_MB: usize = 500;
const KEYS: usize = 100;
const OUTPUT_BYTES: usize = 100_000_000;

fn send_zeros(to: &mut impl Write) -> std::io::Result<()> {
    let megabyte = vec![0; 1_000_000];
    (0..DOWNLOAD_MB).try_for_each(|_| to.write_all(&megabyte))
}

/// The address of a server that answers every request with a large file.
pub fn file_server() -> String {
    file_server_over(BRIDGE, |client| client)
}

fn file_server_over<Io: Read + Write + Send + 'static>(
    host: &str,
    wrap: impl Fn(TcpStream) -> Io + Send + 'static,
) -> String {
    let server = listen((host, 0));
    let address = server.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut client in server.incoming().flatten().map(wrap) {
            std::thread::spawn(move || {
                assert!(client.read(&mut [0; 4096])? > 0);
                write!(client, "HTTP/1.1 200 OK\r\nContent-Length: {DOWNLOAD_MB}000000\r\n\r\n")?;
                send_zeros(&mut client).and_then(|()| client.flush())
            });
        }
    });
    address
}

/// Two TLS servers that differ only in that a secret names one.
pub fn download_with_secret(engine: Engine) {
    let tls = Tls::new();
    let [with, without] = [tls.clone(), tls.clone()]
        .map(|tls| file_server_over("127.0.0.1", move |client| tls.accept(client)));
    let mut sandbox = signed_in(engine);
    sandbox.set("NODE_EXTRA_CA_CERTS", sandbox.write("~/ca.pem", tls.certificate).display());
    sandbox.set("T", "made-up-token");
    sandbox.run(&["secret", "add", "T", "--host", &with]).success();
    let mut session =
        sandbox.spawn(&["--allow", &without, "-t", "--", "-c", "echo $T >held; touch up; read"]);
    wait_until("the session is up", || sandbox.has("up"));
    let (container, login) =
        (sandbox.containers().remove(0), format!("-ume:{}", sandbox.read("held").trim()));
    let rate = |address: &str| {
        let mut exec = sandbox.program(engine.name());
        exec.args(["exec", &container, "curl", "-sfo/dev/null", "-x127.0.0.1:18731", &login]);
        DOWNLOAD_MB as f64 / time_to_exit(exec.arg(format!("https://{address}"))) * 1000.0
    };
    let [ours, plain] = in_turn(ROUNDS, [&mut || rate(&with), &mut || rate(&without)]);
    let name = format!("Download from a host with a secret, {}", engine.name());
    row(&name, ours, plain, "MB/s", Target::AtLeast(0.6));
    drop(session.stdin.take());
    sandbox.finish(session).ends(1, "Secrets used: T");
}

pub fn download(engine: Engine) {
    let (address, sandbox) = (file_server(), signed_in(engine));
    let mut session = sandbox.spawn(&["--allow", &address, "-t", "--", "-c", "touch up; read"]);
    wait_until("the session is up", || sandbox.has("up"));
    let container = sandbox.containers().remove(0);
    let exec = || {
        let mut command = sandbox.program(engine.name());
        command.args(["exec", "-i", &container]);
        command
    };
    let rate = |taken: f64| DOWNLOAD_MB as f64 / taken * 1000.0;
    // As a tunnel, which is how HTTPS travels.
    let curl = ["curl", "-sfpo/dev/null", "-x127.0.0.1:18731", &address];
    let mut piped = || {
        rate(milliseconds(|| {
            let mut child = exec().args(["sh", "-c", "cat >/dev/null"]).spawn().unwrap();
            send_zeros(&mut child.stdin.take().unwrap()).unwrap();
            assert!(child.wait().unwrap().success());
        }))
    };
    let fetch = |args: &[&str]| rate(time_to_exit(exec().args(args)));
    let [proxy, direct, pipe] = in_turn(
        ROUNDS,
        [&mut || fetch(&curl), &mut || fetch(&["curl", "-sfo/dev/null", &address]), &mut piped],
    );
    for (name, ours) in [("Download through the proxy", proxy), ("The same with no proxy", direct)]
    {
        row(&format!("{name}, {}", engine.name()), ours, pipe, "MB/s", Target::AtLeast(0.9));
    }
    drop(session.stdin.take());
    session.wait().unwrap();
}

fn both_ways(sandbox: &Sandbox, script: &str, measure: fn(&Sandbox, &[String]) -> f64) -> [f64; 2] {
    let commands =
        [clause(sandbox, &["-t", "--", "-c", script]), plain_run(sandbox, &["bash", "-c", script])];
    let [mut ours, mut plain] = commands.map(|argv| {
        move || {
            let value = measure(sandbox, &argv);
            settle(sandbox);
            value
        }
    });
    in_turn(ROUNDS, [&mut ours, &mut plain])
}

pub fn output(engine: Engine) {
    let (sandbox, text) = (signed_in(engine), "x".repeat(100));
    // The screen's model skips most of a log, but reads all of what moves the cursor as Claude does.
    let log = format!(r"\e[32m{text}\e[0m");
    let frames = format!(r"\e[H\e[9B\e[38;2;215;119;87m●\e[3G\e[39m{text}\e[K");
    for (name, line) in [("100 MB of terminal output", log), ("The same in redrawn rows", frames)] {
        let script = format!("yes $'{line}' | head -c {OUTPUT_BYTES}");
        let [ours, plain] = both_ways(&sandbox, &script, |sandbox, argv| {
            milliseconds(|| assert!(OnPty::start(sandbox, argv).drain() >= OUTPUT_BYTES))
        });
        row(&format!("{name}, {}", engine.name()), ours, plain, "ms", Target::AtMost(1.1));
    }
}

/// The median time from a key to its echo by a program that has the terminal in raw mode.
fn time_to_echo(sandbox: &Sandbox, argv: &[String]) -> f64 {
    let mut session = OnPty::start(sandbox, argv);
    session.read_until("is-up");
    let mut press = || {
        // As between a typist's keys, all that carries them has gone to sleep.
        std::thread::sleep(std::time::Duration::from_millis(10));
        milliseconds(|| {
            session.pty.write_all(b"k").unwrap();
            session.read_until("k");
        })
    };
    let [median] = in_turn(KEYS - 1, [&mut press]);
    session.drain();
    settle(sandbox);
    median * 1000.0
}

pub fn echo(engine: Engine) {
    let (address, sandbox) = (file_server(), signed_in(engine));
    let quiet = format!("stty raw -echo; echo is-up; dd bs=1 count={KEYS} status=none");
    let busy =
        format!("while curl -sfpo/dev/null -x127.0.0.1:18731 {address}; do :; done & {quiet}");
    let commands = [
        clause(&sandbox, &["-t", "--", "-c", &quiet]),
        clause(&sandbox, &["--allow", &address, "-t", "--", "-c", &busy]),
        plain_run(&sandbox, &["bash", "-c", &quiet]),
    ];
    let [mut a, mut b, mut c] = commands.each_ref().map(|argv| || time_to_echo(&sandbox, argv));
    let [quiet, busy, plain] = in_turn(ROUNDS, [&mut a, &mut b, &mut c]);
    for (name, ours) in [("Keystroke echo", quiet), ("The same during a download", busy)] {
        row(&format!("{name}, {}", engine.name()), ours, plain, "µs", Target::AtMost(1.2));
    }
}

/// A figure in kB from /proc/PID/status, in MB.
pub fn megabytes(status: &str, field: &str) -> f64 {
    let value = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    value.trim_matches(|c: char| !c.is_ascii_digit()).parse::<f64>().unwrap() / 1000.0
}

/// The terminal, the supervisor and the guest together.
pub fn memory(engine: Engine) {
    let sandbox = signed_in(engine);
    let script = "cat /proc/1/status >guest; echo is-up; read";
    let argv = clause(&sandbox, &["-t", "--", "-c", script]);
    let mut measure = || {
        let mut session = OnPty::start(&sandbox, &argv);
        session.read_until("is-up");
        let terminal = session.child.id().to_string();
        let supervisor = sandbox.sh(&format!("pgrep -P {terminal} -f supervisor"));
        let files = [terminal, supervisor].map(|pid| format!("/proc/{}/status", pid.trim()));
        let files = files.into_iter().chain(["guest".into()]);
        let held = files.map(|file| megabytes(&sandbox.read(file), "RssAnon")).sum();
        session.pty.write_all(b"\r").unwrap();
        session.drain();
        held
    };
    let [held] = in_turn(ROUNDS, [&mut measure]);
    let name = format!("Anonymous memory of a session, over 25 MB, {}", engine.name());
    row(&name, held, 25.0, "MB", Target::AtMost(1.0));
}
