//! Vite's React template as a sandbox's project. `tests/rig/web.sh` fetches it, and a server on
//! loopback stands in for npm's registry and for Node's downloads.

use super::{Running, Sandbox, rig_folder, wait_until};

/// Gives the server, which lists its requests in `~/requests`, and the settings that lead to it.
pub fn web_project(sandbox: &Sandbox, port: u16) -> (Running, String) {
    let (top, mirror) =
        (rig_folder().join("web").display().to_string(), format!("http://localhost:{port}"));
    sandbox.sh(&format!(
        "git config --global user.name Dev; git config --global user.email dev@example.com
         cp -r {top}/project/. .; sed -i s,MIRROR,{mirror}, package-lock.json; echo .env.local >.worktreeinclude
         git init -qb main; git add .; git commit -qm 'Start from Vite'; echo VITE_SHOP=Acme >.env.local"
    ));
    let serve = format!(
        "exec /usr/bin/python3 -m http.server -b 127.0.0.1 -d {top}/mirror {port} 2>~/requests"
    );
    let server = sandbox.start("/bin/sh", &["-c", &serve]);
    wait_until("the mirror listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    let settings = format!(
        "host.services = [{port}]
         host.ports = ['auto']
         [container.env]
         npm_config_registry = '{mirror}/npm/'
         npm_config_audit = 'false'
         npm_config_update_notifier = 'false'
         MISE_NODE_MIRROR_URL = '{mirror}/node/'
         MISE_NODE_GPG_VERIFY = 'false'
         MISE_USE_VERSIONS_HOST = 'false'"
    );
    (server, settings)
}
