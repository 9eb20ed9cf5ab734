//! TLS for a server, with a certificate that it signs itself.

use std::net::TcpStream;
use std::sync::Arc;

use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

#[derive(Clone)]
pub struct Tls {
    /// As PEM, for clients to trust.
    pub certificate: String,
    config: Arc<ServerConfig>,
}

impl Tls {
    pub fn new() -> Self {
        Self::naming(&["127.0.0.1"])
    }

    #[allow(deprecated, reason = "the cryptography that clause itself uses")]
    pub fn naming(hosts: &[&str]) -> Self {
        let made = rcgen::generate_simple_self_signed(Vec::from_iter(
            hosts.iter().map(|it| it.to_string()),
        ))
        .unwrap();
        let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
        let config =
            ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
                .with_safe_default_protocol_versions()
                .unwrap()
                .with_no_client_auth()
                .with_single_cert(vec![made.cert.der().clone()], key.into());
        Self { certificate: made.cert.pem(), config: Arc::new(config.unwrap()) }
    }

    pub fn accept(&self, client: TcpStream) -> StreamOwned<ServerConnection, TcpStream> {
        StreamOwned::new(ServerConnection::new(self.config.clone()).unwrap(), client)
    }
}
