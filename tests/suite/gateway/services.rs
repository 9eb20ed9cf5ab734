//! Ports, the clipboard, the SSH agent and the answer of a sign-in page.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::json;

use crate::checkpoint::REPOSITORY;
use crate::harness::{ALLOWLIST, on_both_engines, wait_until};
use crate::mock::{Mock, Reply, free_port};

/// One pixel.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";

fn greeting_at(port: u16) -> Option<String> {
    let (mut stream, mut text) = (TcpStream::connect(("127.0.0.1", port)).ok()?, String::new());
    stream.read_to_string(&mut text).ok()?;
    Some(text)
}

/// An MCP server that wants a token, and its authorisation server. It ends with the test program.
fn protected_server() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let serve = move |socket: TcpStream| -> std::io::Result<()> {
        let (mut reader, mut head) = (BufReader::new(&socket), String::new());
        while reader.read_line(&mut head)? > 2 {}
        let head = head.to_lowercase();
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = String::new();
        reader
            .take(length.map_or(0, |length| length.parse().unwrap()))
            .read_to_string(&mut body)?;
        let (base, sent) = (format!("http://localhost:{port}"), serde_json::from_str(&body));
        let mut sent: serde_json::Value = sent.unwrap_or(json!({}));
        let (status, answer) = match head.split(' ').nth(1).unwrap_or_default() {
            path if path.contains("protected-resource") => {
                (200, json!({"resource": format!("{base}/mcp"), "authorization_servers": [base]}))
            }
            path if path.contains("authorization-server") => (
                200,
                json!({
                    "issuer": base, "authorization_endpoint": format!("{base}/authorize"),
                    "token_endpoint": format!("{base}/token"),
                    "registration_endpoint": format!("{base}/register"),
                    "response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"],
                }),
            ),
            "/register" => {
                sent["client_id"] = "made-up".into();
                (201, sent)
            }
            "/token" if body.contains("code=agreed") => {
                (200, json!({"access_token": "made-up-token", "token_type": "Bearer"}))
            }
            _ if !head.contains("bearer made-up-token") => (401, json!({})),
            _ if sent["id"].is_null() => (202, json!({})),
            _ => {
                let about = json!({"name": "notes", "version": "1"});
                let result = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": about});
                (200, json!({"jsonrpc": "2.0", "id": sent["id"], "result": result}))
            }
        };
        let headers = "content-type: application/json\r\nconnection: close";
        write!(&socket, "HTTP/1.1 {status} Answer\r\n{headers}\r\n\r\n{answer}")
    };
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            std::thread::spawn(move || serve(socket));
        }
    });
    port
}

fn get(port: u16, target: &str) -> std::io::Result<String> {
    let (mut socket, mut page) = (TcpStream::connect(("127.0.0.1", port))?, String::new());
    write!(socket, "GET {target} HTTP/1.1\r\nHost: localhost\r\n\r\n")?;
    socket.read_to_string(&mut page).map(|_| page)
}

on_both_engines! {
    fn ports_lead_in_and_services_lead_out(sandbox) {
        let service = TcpListener::bind("127.0.0.1:0").unwrap();
        let (service_port, fixed, automatic) = (service.local_addr().unwrap().port(), free_port(), free_port());
        std::thread::spawn(move || service.incoming().for_each(|client| drop(client.unwrap().write_all(b"database"))));
        sandbox.inside(&["--port", &service_port.to_string()], "true").ends(1, &format!("port {service_port}"));
        sandbox.configure(&format!("host.services = [{service_port}]\nhost.ports = 'auto'\nnetwork.mode = 'allowlist'"));
        let script = format!(
            "cat </dev/tcp/127.0.0.1/{service_port}; \
             node -e 'for (const port of [3000, {automatic}]) net.createServer(s => s.end(`at ${{port}}`)).listen(port, \"127.0.0.1\")' & read; true"
        );
        let mut child = sandbox.spawn(&["--port", &format!("{fixed}:3000"), "-t", "--", "-c", &script]);
        wait_until("the fixed port answers", || greeting_at(fixed).is_some_and(|text| text == "at 3000"));
        wait_until("the new port answers", || greeting_at(automatic) == Some(format!("at {automatic}")));
        drop(child.stdin.take());
        let outcome = sandbox.finish(child);
        outcome.ends(0, &format!("ports auto, {fixed}:3000 · host services {service_port}"));
        assert_eq!(outcome.stdout, "database");
    }

    fn an_image_is_pasted_only_after_the_paste_key(mut sandbox) {
        let mut display = sandbox.start("Xvfb", &["-displayfd", "1", "-nolisten", "tcp", "-noreset"]);
        let mut number = String::new();
        std::io::BufRead::read_line(&mut std::io::BufReader::new(display.0.stdout.as_mut().unwrap()), &mut number).unwrap();
        sandbox.set("DISPLAY", format!(":{}", number.trim()));
        sandbox.sh(&format!("echo {PNG} | base64 -d >../pixel.png"));
        let _owner = sandbox.start("xclip", &["-quiet", "-selection", "clipboard", "-t", "image/png", "../pixel.png"]);
        wait_until("xclip owns the clipboard", || sandbox.sh("xclip -selection clipboard -o -t TARGETS || true").contains("png"));
        let mock = Mock::script([Reply::text("A pixel")]);
        sandbox.use_api(&mock);

        let terminal = sandbox.terminal(&["-n", "--network", "allowlist"]);
        terminal.wait_for("bypass permissions on");
        let unasked = sandbox.run(&["shell", "--", "xclip", "-selection", "clipboard", "-o", "-t", "image/png"]);
        assert!(unasked.code == 1 && unasked.stdout.is_empty(), "{unasked}");
        terminal.send("\x16");
        terminal.wait_for("[Image #1]");
        terminal.submit("what is this");
        terminal.wait_for("A pixel");
        assert!(mock.requests()[0].contains("image/png"));
    }

    fn git_over_ssh_uses_the_hosts_agent_for_allowed_hosts(mut sandbox) {
        let (port, root) = (free_port(), sandbox.root.display().to_string());
        sandbox.sh(&format!("mkdir ../origin; cd ../origin; {REPOSITORY}; for k in host user; do ssh-keygen -qt ed25519 -N '' -f ~/$k; done"));
        let config = format!(
            "ListenAddress 127.0.0.2:{port}\nHostKey {root}/home/host\nAuthorizedKeysFile {root}/home/user.pub\nStrictModes no\nPidFile none\n"
        );
        sandbox.write("~/sshd_config", config);
        let _server = sandbox.start("/usr/sbin/sshd", &["-D", "-f", &format!("{root}/home/sshd_config")]);
        let _agent = sandbox.start("ssh-agent", &["-D", "-a", &format!("{root}/agent")]);
        wait_until("both listen", || sandbox.has("../agent") && TcpStream::connect(("127.0.0.2", port)).is_ok());
        sandbox.set("SSH_AUTH_SOCK", format!("{root}/agent"));
        sandbox.sh("ssh-add -q ~/user");

        let clone = format!("git clone -q ssh://clause-tests@127.0.0.2:{port}{root}/origin copy");
        sandbox.inside(ALLOWLIST, "ssh-add -l").ends(2, "agent");
        sandbox.configure("host.ssh_agent = true");
        sandbox.inside(ALLOWLIST, &clone).ends(128, "clause net allow");
        let script = format!("{clone} && ! sudo grep -rs 'OPENSSH PRIVATE KE[Y]' /home /root /run /tmp /opt");
        sandbox.inside(&["--allow", &format!("127.0.0.2:{port}")], &script).ends(0, "ssh agent");
        assert_eq!(sandbox.read("copy/a"), "one\n");
    }

    fn a_sign_in_returns_through_localhost(sandbox) {
        let server = protected_server();
        sandbox.configure(&format!("network.mode = 'allowlist'\nhost.services = [{server}]"));
        // Claude would pick a port that is free inside, which another test may hold on the host.
        let oauth = json!({"callbackPort": free_port()});
        let notes = json!({"notes": {"type": "http", "url": format!("http://localhost:{server}/mcp"), "oauth": oauth}});
        sandbox.write("~/.clause/profiles/default/.claude.json", json!({"mcpServers": notes}).to_string());
        let mut terminal = sandbox.terminal(&["-n", "mcp", "login", "notes"]);
        terminal.wait_for("paste the redirect URL");
        let link = terminal.screen().contents();
        let after = |mark: &str| link.split(mark).nth(1).unwrap().split(['&', '%']).next().unwrap();
        let (port, state) = (after("redirect_uri=http%3A%2F%2Flocalhost%3A").parse().unwrap(), after("state="));

        let refused = || get(port, "/callback?code=agreed&state=another");
        wait_until("the host listens", || refused().is_ok_and(|page| page.contains(" 404 ")));
        let page = get(port, &format!("/callback?code=agreed&state={state}")).unwrap();
        assert!(page.contains("Go back to your terminal") && !page.contains("html"), "{page}");
        assert_eq!(terminal.finish(), Some(0));
        assert!(sandbox.read("~/.clause/profiles/default/.claude/login/.credentials.json").contains("made-up-token"));
    }
}
