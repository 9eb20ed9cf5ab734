//! Starts `code_host.mjs`, with the private repositories me/app and me/other.

use std::io::{BufRead, BufReader};

use crate::harness::{Running, Sandbox};

/// Made up.
pub const TOKEN: &str = "gho_madeup0123456789";
pub const FOLDER: &str = "~/host";

const SET_UP: &str = r#"
    cd ~/host; mkdir files
    new() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "$@" 2>/dev/null; }
    new -subj /CN=company -keyout ca.key -out ca.pem
    new -subj /CN=host -keyout key.pem -out host.pem -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:false \
        -addext subjectAltName=DNS:github.com,DNS:api.github.com,DNS:gitlab.com,DNS:private.test,DNS:localhost,DNS:*.blob.core.windows.net
    git init -q -b main seed; echo private >seed/README; git -C seed add .
    git -C seed -c user.name=Me -c user.email=me@example.com commit -qm First
    for name in app other; do git clone -q --bare seed repositories/me/$name.git; done
"#;

pub struct CodeHost {
    pub port: u16,
    proxy_port: u16,
    _running: Running,
}

impl CodeHost {
    /// Only the host's side trusts it: a client inside that got past the gateway would not.
    pub fn start(sandbox: &mut Sandbox) -> Self {
        sandbox.write("~/host/token", TOKEN);
        sandbox.write("~/host/graphql.mjs", include_str!("graphql.mjs"));
        let script = sandbox.write("~/host/code_host.mjs", include_str!("code_host.mjs"));
        sandbox.sh(SET_UP);
        let mut node = sandbox.program("node");
        node.arg(script).current_dir(sandbox.path(FOLDER)).stderr(std::process::Stdio::inherit());
        let (mut running, mut line) = (Running(node.spawn().unwrap()), String::new());
        BufReader::new(running.0.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let ports: Vec<_> = line.split_whitespace().map(|port| port.parse().unwrap()).collect();
        sandbox.set("SSL_CERT_FILE", sandbox.path("~/host/ca.pem").display());
        Self { port: ports[0], proxy_port: ports[1], _running: running }
    }

    /// Every name then leads to it, and none is dialled.
    pub fn take_every_name(&self, sandbox: &mut Sandbox) {
        sandbox.set("https_proxy", format!("http://127.0.0.1:{}", self.proxy_port));
    }
}

/// Serves a file at this path of any of its names.
pub fn publish(sandbox: &Sandbox, path: &str, contents: impl AsRef<[u8]>) {
    sandbox.write(format!("{FOLDER}/files/{}", path.replace('/', "_")), contents);
}
