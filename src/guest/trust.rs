//! Has the programs inside trust the session's CA.

use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::files::{append, writing};
use crate::protocol::guest::{
    ALL_CERTIFICATES, EXTRA_CERTIFICATES, GuestAnswer, JAVA_CERTIFICATES,
};

/// Where Fedora, SUSE and others keep the roots.
pub const OTHER_BUNDLES: [&str; 3] =
    ["/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"];
/// `update-ca-certificates` makes the bundle anew, from this among others.
const LOCAL_CERTIFICATE: &str = "/usr/local/share/ca-certificates/clause-session.crt";

/// The session's variables name one bundle, which takes the place of the image's own.
pub fn gather_roots() -> GuestAnswer {
    let bundle = Path::new(ALL_CERTIFICATES);
    if !bundle.exists()
        && let Some(roots) = OTHER_BUNDLES.iter().find_map(|other| fs::read_to_string(other).ok())
    {
        append(bundle, &roots)?;
    }
    Ok(())
}

pub fn add_authority(pem: &str) -> GuestAnswer {
    for path in [EXTRA_CERTIFICATES, ALL_CERTIFICATES, LOCAL_CERTIFICATE] {
        append(path.as_ref(), &format!("\n{pem}"))?;
    }
    let roots = fs::read(ALL_CERTIFICATES).map_err(writing(ALL_CERTIFICATES.as_ref()))?;
    fs::write(JAVA_CERTIFICATES, key_store(&String::from_utf8_lossy(&roots)))
        .map_err(writing(JAVA_CERTIFICATES.as_ref()))
}

/// In the JKS format, which every Java reads. With no password, Java checks no digest.
pub fn key_store(pem: &str) -> Vec<u8> {
    const MAGIC: u32 = 0xfeed_feed;
    const VERSION: u32 = 2;
    const TRUSTED_CERTIFICATE: u32 = 2;
    let decode = |block: &str| {
        let text: String = block.split_once("-----END")?.0.split_whitespace().collect();
        BASE64_STANDARD.decode(text).ok()
    };
    let all: Vec<_> = pem.split("-----BEGIN CERTIFICATE-----").skip(1).filter_map(decode).collect();
    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    let mut store = [MAGIC, VERSION, all.len() as u32].map(u32::to_be_bytes).concat();
    for (alias, certificate) in all.iter().enumerate() {
        store.extend(TRUSTED_CERTIFICATE.to_be_bytes());
        store.extend(text(&alias.to_string()));
        // The time at which it was added.
        store.extend(0_u64.to_be_bytes());
        store.extend(text("X.509"));
        store.extend((certificate.len() as u32).to_be_bytes());
        store.extend(certificate);
    }
    store
}
