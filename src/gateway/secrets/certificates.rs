//! The session's CA. Its key signs one certificate for each host as the session opens, and is
//! then dropped.

use std::sync::Arc;

use jiff::{Timestamp, ToSpan, tz::Offset};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;

use crate::error::{Error, Result};
use crate::gateway::upstream::cryptography;
use crate::home::settings::HostName;

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    /// Python refuses a CA with no key usage, and a certificate that does not name its CA's key.
    pub fn new() -> Result<Self> {
        let name = format!("clause session {}", uuid::Uuid::new_v4().simple());
        let mut params = parameters(Vec::new(), &name)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let key = KeyPair::generate().map_err(failed)?;
        CertifiedIssuer::self_signed(params, key).map(Self).map_err(failed)
    }

    pub fn serving(&self, host: &HostName) -> Result<Arc<ServerConfig>> {
        let name = host.to_string().trim_matches(['[', ']']).to_owned();
        let mut params = parameters(vec![name], "a secret's host, through clause")?;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate().map_err(failed)?;
        let chain = vec![params.signed_by(&key, &self.0).map_err(failed)?.der().clone()];
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        let builder = ServerConfig::builder_with_provider(cryptography());
        let builder = builder.with_safe_default_protocol_versions().map_err(failed)?;
        let mut config =
            builder.with_no_client_auth().with_single_cert(chain, key.into()).map_err(failed)?;
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(Arc::new(config))
    }

    /// Returns the CA's certificate as PEM, and drops its key.
    pub fn into_certificate(self) -> String {
        self.0.pem()
    }
}

fn parameters(hosts: Vec<String>, name: &str) -> Result<CertificateParams> {
    let mut params = CertificateParams::new(hosts).map_err(failed)?;
    params.distinguished_name.push(DnType::CommonName, name);
    let today = Offset::UTC.to_datetime(Timestamp::now()).date();
    // A virtual machine's clock falls behind while its host sleeps.
    [params.not_before, params.not_after] = [-30, 365].map(|days| {
        let day = today.saturating_add(days.days());
        rcgen::date_time_ymd(day.year().into(), day.month() as u8, day.day() as u8)
    });
    Ok(params)
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot make the session's certificates: {cause}"))
}
