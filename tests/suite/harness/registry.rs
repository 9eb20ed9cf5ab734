//! Debian's `docker-registry`, serving the images of `tests/rig/containers.sh` over TLS.

use std::net::TcpStream;

use super::{Internet, Running, Sandbox, rig_folder, wait_until};

pub const REGISTRY: &str = "registry.public.test";

/// Makes a company's CA, which clause is told to trust, and the registry's certificate from it.
pub fn trust_company(sandbox: &mut Sandbox) {
    sandbox.sh(&format!(
        "cd; make='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
         $make -subj /CN=company -keyout ca.key -out ca.pem 2>/dev/null
         $make -subj /CN=site -CA ca.pem -CAkey ca.key -keyout site.key -out site.pem 2>/dev/null \
             -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:{REGISTRY},DNS:other.test"
    ));
    sandbox.set("NODE_EXTRA_CA_CERTS", sandbox.path("~/ca.pem").display());
}

/// At port 443 of every machine out there. Call [`trust_company`] first.
pub fn serve_registry(sandbox: &Sandbox, internet: &Internet) -> Running {
    let (top, home) = (rig_folder().join("containers"), sandbox.home.display());
    let settings = format!(
        "{{version: 0.1, log: {{level: error, accesslog: {{disabled: true}}}},
          storage: {{filesystem: {{rootdirectory: {}/storage}}, maintenance: {{readonly: {{enabled: true}}}}}},
          http: {{addr: ':443', tls: {{certificate: {home}/site.pem, key: {home}/site.key}}}}}}",
        top.display()
    );
    let mut registry = std::process::Command::new(top.join("docker-registry"));
    registry.env_clear().arg("serve").arg(sandbox.write("~/registry.yml", settings));
    registry.stderr(std::process::Stdio::null());
    let running = internet.out_there(|| Running(registry.spawn().unwrap()));
    wait_until("the registry listens", || TcpStream::connect("11.0.0.2:443").is_ok());
    running
}
