//! The host's ports and a company's proxy, for programs that ignore the proxy variables.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::harness::{Sandbox, on_both_engines, wait_until};
use crate::mock::free_port;

/// Speaks first, as a database does.
pub fn greeter() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|mut client| drop(client.write_all(b"hello\n")));
    });
    port
}

/// Stands in for the network: a company proxy that answers a tunnel with the name that it was for.
pub fn network(sandbox: &mut Sandbox) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    sandbox.set("https_proxy", format!("http://{}", listener.local_addr().unwrap()));
    answer_tunnels(listener);
}

pub fn answer_tunnels(listener: TcpListener) {
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let mut lines = BufReader::new(&client).lines().map_while(Result::ok);
            let mut head =
                || lines.by_ref().take_while(|line| !line.is_empty()).collect::<Vec<_>>();
            // A client may hang up at any point, and the next one must still be served.
            let Some(request) = head().into_iter().next() else { continue };
            let target = request.split(' ').nth(1).unwrap_or_default();
            write!(&client, "HTTP/1.1 200 OK\r\n\r\n").ok();
            head();
            write!(&client, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{target}").ok();
        }
    });
}

on_both_engines! {
    fn allowed_names_and_host_ports_need_no_proxy_variable(mut sandbox) {
        network(&mut sandbox);
        let (first, later) = (greeter(), greeter());
        sandbox.configure(&format!(
            "[network]\nmode = 'allowlist'\nallow = ['*.example.test', 'db.test:5432', 'localhost:{first}']
             [host]\nports = 'auto'"
        ));
        let script = format!(r#"
            unset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY
            node -e 'fetch("http://docs.example.test/").then(r => r.text()).then(console.log)'
            curl -s db.test:5432; echo
            curl -s db.test:80; echo $?
            getent hosts secret.elsewhere.test; echo $?
            sudo cat </dev/tcp/localhost/{first}
            touch up
            until cat 2>/dev/null </dev/tcp/127.0.0.1/{later}; do sleep 0.1; done 2>/dev/null
            until node -e 'net.createServer().listen({first}, function () {{ this.close() }})'; do :; done 2>/dev/null
        "#);
        let session = sandbox.spawn(&["-n", "-t", "--", "-c", &script]);
        wait_until("the session has tried each", || sandbox.has("up"));
        sandbox.run(&["net", "allow", &format!("localhost:{later}")]).success();
        // The listener for a port of the host gives way to the user's own server.
        sandbox.run(&["port", &format!("{}:{first}", free_port())]).success();
        let ran = sandbox.finish(session);
        assert_eq!(ran.stdout, "docs.example.test:80\ndb.test:5432\n7\n2\nhello\nhello\n", "{ran}");
        ran.ends(0, "Blocked: db.test, secret.elsewhere.test\n");
        assert!(!ran.stderr.contains(&format!(":{later}")), "{ran}");
        assert!(sandbox.run(&["net", "log"]).success().contains("secret.elsewhere.test"));
    }
}
