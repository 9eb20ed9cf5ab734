//! The guest inside and the supervisor outside: any image, any end, and nothing held for long.

use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::mpsc::{Sender, channel};

use rustix::process::Signal;

use crate::harness::{Engine, KEY, Sandbox, on_both_engines, rig_folder, signal, wait_until};
use crate::mock::Mock;

pub fn supervisor_of(sandbox: &Sandbox, pid: u32) -> u32 {
    sandbox.sh(&format!("pgrep -P {pid} -f internal/supervisor")).trim().parse().unwrap()
}

pub fn anonymous_kib(status: &str) -> u64 {
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).expect(status);
    line.trim_end_matches("kB").trim().parse().unwrap()
}

/// A server that sends without end to whoever connects.
fn endless_server() -> u16 {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            std::thread::spawn(move || while socket.write_all(&[7; 1 << 16]).is_ok() {});
        }
    });
    port
}

fn pass_replies(mut engine: UnixStream, mut client: UnixStream) {
    std::io::copy(&mut engine, &mut client).ok();
    client.shutdown(std::net::Shutdown::Write).ok();
}

/// Passes Docker's API on, but sends the mounts below the workspace to another folder.
fn losing_nested_mounts(listener: UnixListener, engine: PathBuf) {
    for mut client in listener.incoming().flatten() {
        let mut server = UnixStream::connect(&engine).unwrap();
        let (replies, back) = (server.try_clone().unwrap(), client.try_clone().unwrap());
        std::thread::spawn(move || pass_replies(replies, back));
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 20];
            while let Ok(length @ 1..) = client.read(&mut buffer) {
                let found =
                    memchr::memmem::find_iter(&buffer[..length], br#""Target":"/workspace/"#);
                for at in found.collect::<Vec<_>>() {
                    buffer[at + 11..][..9].copy_from_slice(b"elsewhere");
                }
                server.write_all(&buffer[..length]).ok();
            }
            server.shutdown(std::net::Shutdown::Write)
        });
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_nested_mount_that_the_engine_loses_stops_the_launch() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    sandbox.write(".env", "hidden");
    sandbox.configure("workspace = { hide = ['.env'], path = '/workspace' }");
    let listener = in_place_of_docker(&mut sandbox);
    std::thread::spawn(|| losing_nested_mounts(listener, rig_folder().join("docker.sock")));
    let ran = sandbox.inside(&["-n"], "cat .env");
    ran.ends(1, "/workspace/.env in the container is not");
    assert_eq!(ran.stdout, "");
}

/// Passes Docker's API on, except for a kill. It hands over both ends of each attachment.
fn losing_kills(listener: UnixListener, engine: PathBuf, attached: Sender<[UnixStream; 2]>) {
    for mut client in listener.incoming().flatten() {
        let (mut server, attached) = (UnixStream::connect(&engine).unwrap(), attached.clone());
        let ends = |a: &UnixStream, b: &UnixStream| [a, b].map(|end| end.try_clone().unwrap());
        let [replies, back] = ends(&server, &client);
        std::thread::spawn(move || pass_replies(replies, back));
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 20];
            while let Ok(length @ 1..) = client.read(&mut buffer) {
                let sent = String::from_utf8_lossy(&buffer[..length]);
                if sent.contains("/attach?") {
                    attached.send(ends(&server, &client)).ok();
                }
                if !sent.contains("/kill?") {
                    server.write_all(&buffer[..length]).ok();
                }
            }
            server.shutdown(std::net::Shutdown::Write)
        });
    }
}

/// A socket that clause takes for Docker's.
fn in_place_of_docker(sandbox: &mut Sandbox) -> UnixListener {
    let socket = sandbox.path("../engine.sock");
    let listener = UnixListener::bind(&socket).unwrap();
    std::os::unix::fs::chown(&socket, sandbox.user.map(|(uid, _)| uid), None).unwrap();
    sandbox.set("DOCKER_HOST", format!("unix://{}", socket.display()));
    listener
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn what_is_written_after_the_link_broke_is_on_the_receipt() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let (listener, (attached, attachments)) = (in_place_of_docker(&mut sandbox), channel());
    std::thread::spawn(|| losing_kills(listener, rig_folder().join("docker.sock"), attached));
    let script = "trap '' TERM HUP; touch up; until [ -e cut ]; do sleep 0.05; done
                  sleep 0.5; touch .envrc";
    let child = sandbox.spawn(&["-n", "-t", "--", "-c", script]);
    wait_until("the session runs", || sandbox.has("up"));
    for end in attachments.try_iter().flatten() {
        end.shutdown(std::net::Shutdown::Both).ok();
    }
    sandbox.write("cut", "");
    let ran = sandbox.finish(child);
    ran.ends(1, "the container ended unexpectedly");
    ran.ends(1, ".envrc");
}

on_both_engines! {
    fn an_image_of_busybox_alone_gets_a_home_an_allowlist_and_the_broker(mut sandbox) {
        let mock = Mock::script([]);
        sandbox.use_api(&mock);
        sandbox.write("~/.clause/profiles/tiny/Containerfile", "FROM scratch\nCOPY root /\nENV PATH=/bin\n");
        sandbox.write("~/.clause/profiles/tiny/root/bin/claude", r#"#!/bin/sh
            touch ~/mine && whoami && ls /lib /usr/lib 2>/dev/null
            wget -qO- -Y off --header "x-api-key: $ANTHROPIC_API_KEY" --post-data '{"messages":[]}' "$ANTHROPIC_BASE_URL/v1/messages" >/dev/null
            wget -qO- http://refused.example/ 2>&1
        "#);
        sandbox.sh(&format!(
            "cd ~/.clause/profiles/tiny/root/bin; chmod 755 claude; cp {}/tools/busybox .
             for name in sh touch whoami ls wget; do ln -s busybox $name; done; chmod -R a+rX ..",
            rig_folder().display()
        ));
        let ran = sandbox.run(&["tiny", "-n", "--network", "allowlist"]);
        assert!(ran.stdout.starts_with("claude\nwget: ") && ran.stdout.contains("403"), "{ran}");
        assert!(ran.stderr.contains("refused.example"), "{ran}");
        assert_eq!(mock.requests()[0].header("x-api-key"), Some(KEY));
        sandbox.wait_for_no_containers();
        sandbox.remove_image("clause-tiny");
    }

    fn killing_either_process_ends_the_container_and_keeps_the_receipt(sandbox) {
        for victim in ["terminal", "supervisor"] {
            let script = format!("touch {victim}; sleep 600");
            let child = sandbox.spawn(&["-n", "-t", "--", "-c", &script]);
            wait_until("the session runs", || sandbox.has(victim));
            let supervisor = supervisor_of(&sandbox, child.id());
            signal(if victim == "terminal" { child.id() } else { supervisor }, Signal::KILL);
            let mut told = sandbox.finish(child).stderr;
            sandbox.wait_for_no_containers();
            if victim == "terminal" {
                let stat = format!("/proc/{supervisor}/stat");
                wait_until("the supervisor has ended", || {
                    std::fs::read_to_string(&stat).map_or(true, |stat| stat.contains(") Z"))
                });
                told = sandbox.inside(&["-n"], "true").stderr;
            } else {
                assert!(told.contains("supervisor ended unexpectedly"), "{told}");
            }
            assert!(told.contains("clause undo"), "{victim}: {told}");
        }
    }

    fn the_terminal_is_raw_again_after_a_stop_from_outside(sandbox) {
        let shell = crate::harness::Terminal::start(&sandbox, "/bin/bash".as_ref(), &["--norc", "-i"]);
        let launch = format!("sh -c 'echo $$ >~/pid; exec {} -n -t -- -c \"touch up; sleep 600\"'\r", sandbox.binary.display());
        shell.send(&launch);
        wait_until("the session has the terminal", || sandbox.has("up") && shell.is_raw());
        signal(sandbox.read("~/pid").trim().parse().unwrap(), Signal::STOP);
        shell.wait_for("Stopped");
        shell.send("stty sane; touch back; fg\r");
        wait_until("the terminal is raw again", || sandbox.has("back") && shell.is_raw());
        shell.send("\x03");
        sandbox.wait_for_no_containers();
    }

    fn root_inside_cannot_change_the_guest_or_reach_its_link(sandbox) {
        let script = "sudo sh -c 'for f in /opt/clause/guest /opt/clause/bin/init /opt/clause/lib/new \
                      /proc/1/exe /proc/1/mem /proc/1/fd/0 /proc/1/fd/1; \
                      do (: >>$f) 2>/dev/null && echo $f; done; mount -o remount,rw /opt/clause 2>/dev/null && echo remounted; id -u'";
        assert_eq!(sandbox.inside(&["-n"], script).success(), "0");
    }

    fn the_log_times_each_step_and_the_plan_is_json_and_neither_holds_a_secret(mut sandbox) {
        let mock = Mock::script([]);
        sandbox.use_api(&mock);
        sandbox.configure("[container.env]\nTOKEN = 'made-up-token'\n");
        let plan = sandbox.run(&["--dry-run", "--json"]).success();
        assert_eq!(plan.parse::<serde_json::Value>().unwrap()["plan"]["purpose"], "terminal");
        sandbox.set("CLAUSE_LOG", "trace");
        let logged = sandbox.run(&["-n", "--", "-p", "hello"]);
        logged.ends(0, "start the container: ");
        for text in [&plan, &logged.stderr] {
            assert!(!text.contains(KEY) && !text.contains("made-up-token"), "{text}");
        }
    }

    fn stalled_downloads_hold_little_memory_on_either_side(sandbox) {
        let port = endless_server();
        sandbox.configure(&format!("[host]\nservices = [{port}]\n"));
        let script = format!(
            "for i in $(seq 200); do exec {{fd}}</dev/tcp/127.0.0.1/{port}; read -N1 -u $fd; done
             sleep 2; cat /proc/1/status >part; mv part guest; cat"
        );
        let mut child = sandbox.spawn(&["-n", "-t", "--", "-c", &script]);
        wait_until("the downloads have stalled", || sandbox.has("guest"));
        let status = format!("/proc/{}/status", supervisor_of(&sandbox, child.id()));
        let held = [sandbox.read("guest"), sandbox.read(status)].map(|status| anonymous_kib(&status));
        assert!(held.iter().all(|kib| *kib < 80 << 10), "{held:?}");
        child.stdin.take().unwrap().write_all(b"still answers").unwrap();
        assert_eq!(sandbox.finish(child).success(), "still answers");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_launch_goes_on_when_the_program_is_replaced_at_its_question() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    sandbox.configure("standby = '5s'");
    sandbox.sh(&format!("cp {} ~/clause", sandbox.binary.display()));
    sandbox.binary = sandbox.path("~/clause");
    // With one profile, there would be nothing to ask.
    sandbox.create_folder("~/.clause/profiles/work");
    let mut terminal = sandbox.terminal(&["default", "-t", "--", "-c", "echo $((6 * 7)) inside"]);
    terminal.wait_for("[y/n/q]");
    sandbox.sh("cp /bin/false ~/newer; mv ~/newer ~/clause");
    terminal.send("n");
    terminal.wait_for("42 inside");
    assert_eq!(terminal.finish(), Some(0));
    wait_until("one is on standby", || {
        !sandbox.sh("ls ~/.clause/run/standby/*.json || true").is_empty()
    });
    sandbox.wait_for_no_containers();
}
