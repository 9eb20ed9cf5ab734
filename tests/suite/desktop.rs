//! Dragged images, signing in to an MCP server, and Claude's last words.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use crate::harness::{on_both_engines, wait_until};
use crate::mock::{Mock, Reply, free_port};

const PIXEL: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC";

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
    fn a_dragged_image_arrives_and_the_last_line_resumes_inside(mut sandbox) {
        let mock = Mock::script([Reply::text("Seen it")]);
        sandbox.use_api(&mock);
        let image = sandbox.write("~/Desktop/Screen shot.png", BASE64_STANDARD.decode(PIXEL).unwrap());
        let secret = sandbox.write("~/Desktop/key.png", "made-up secret");
        let mut terminal = sandbox.terminal(&["-n", "--allow", "example.com"]);
        terminal.wait_for("bypass permissions on");
        terminal.send(&format!("\x1b[200~'{}' \x1b[201~", image.display()));
        terminal.wait_for("[Image #1]");
        terminal.send(&format!("\x1b[200~{}\x1b[201~", secret.display()));
        terminal.wait_for("key.png");
        terminal.submit(" what is it");
        terminal.wait_for("Seen it");
        assert!(mock.requests()[0].contains(PIXEL));
        terminal.submit("/exit");
        assert_eq!(terminal.finish(), Some(0));
        terminal.wait_for("key.png was not pasted: it is no PNG");
        terminal.wait_for("in the container: clause -n --allow example.com --resume ");

        let screen = terminal.screen().contents();
        let command = screen.split("in the container: clause ").nth(1).unwrap().lines().next().unwrap();
        sandbox.run(&[&Vec::from_iter(command.split_whitespace())[..], &["-p", "again"]].concat()).success();
        assert!(mock.requests().pop().unwrap().contains("what is it"));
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
        assert!(sandbox.read("~/.clause/profiles/default/.claude/.credentials.json").contains("made-up-token"));
    }
}
