//! Builds the guest through the engine, from source that this program carries.

use std::path::Path;

use super::builder::ImageTools;
use super::{add_certificates, proxy_arguments};
use crate::engine::{BuildSpec, ContainerSpec};
use crate::error::{Error, OrLog, Result};
use crate::files;

const MODULES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/guest_source.rs"));
const CRATE: [(&str, &str); 4] = [
    ("Cargo.toml", include_str!("../../defaults/guest/manifest.toml")),
    ("Cargo.lock", include_str!("../../defaults/guest/manifest.lock")),
    ("Containerfile", include_str!("../../defaults/guest/Containerfile")),
    ("main.rs", include_str!("../../defaults/guest/main.rs")),
];
/// Where the recipe leaves the program.
const BUILT: &str = "/clause-guest";

/// The hidden command that prints [`source_hash`], for the release script.
pub const HASH_COMMAND: &str = "internal/guest-hash";

/// It changes whenever the guest does.
pub fn source_hash() -> String {
    let mut hasher = blake3::Hasher::new();
    for (_, text) in MODULES.iter().chain(&CRATE) {
        hasher.update(text.as_bytes());
    }
    hasher.finalize().to_hex()[..16].into()
}

pub async fn build(tools: ImageTools<'_>, program: &Path) -> Result<()> {
    let ImageTools { setup, engine, observer } = tools;
    let architecture = &engine.facts.architecture;
    observer.announce(&format!("Building clause's guest for Linux on {architecture}, once"));
    let context = setup.home.scratch_folder()?;
    for (name, text) in MODULES.iter().chain(&CRATE) {
        let path = context.path().join(name);
        path.parent().map_or(Ok(()), fs_err::create_dir_all)?;
        fs_err::write(path, text)?;
    }
    add_certificates(setup, context.path())?;
    let build = BuildSpec {
        tag: format!("clause.guest:{}", uuid::Uuid::new_v4().simple()),
        file: context.path().join("Containerfile"),
        context: context.path().into(),
        args: proxy_arguments(&setup.host),
        label: ("clause.guest", source_hash()),
        network: engine.trusted_build_network(&setup.settings.build.network),
        pull: false,
        options: Vec::new(),
    };
    tools.run_build(&build).await.map_err(|error| {
        error
            .hint("behind a company proxy, set HTTPS_PROXY and build.ca_certs")
            .hint("or install a release, which brings the guest with it")
    })?;
    let spec = ContainerSpec::bare(setup.profile.name.to_string(), &build.tag, &["cat", BUILT]);
    let read = engine.copy_output(&spec, 1 << 30, Vec::new()).await;
    engine.remove_image(&build.tag).await.or_log("remove the guest's image");
    match read? {
        bytes if bytes.starts_with(b"\x7fELF") => files::write(program, bytes),
        _ => Err(Error::new("the guest's build left no program").hint("try again")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The slow tests build it. This finds the usual mistake at once.
    #[test]
    fn the_guest_uses_only_what_its_own_manifest_brings() {
        let manifest: toml::Table = CRATE[0].1.parse().unwrap();
        let own: toml::Table = include_str!("../../Cargo.toml").parse().unwrap();
        let lacking = |name: &&String| manifest["dependencies"].get(name).is_none();
        let others = own["dependencies"].as_table().unwrap().keys().filter(lacking);
        let others: Vec<_> = others.map(|name| format!(" {}::", name.replace('-', "_"))).collect();
        assert!(MODULES.iter().any(|(name, _)| *name == "guest/init.rs"));
        for (name, text) in MODULES {
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            assert_eq!(others.iter().find(|used| code.contains(*used)), None, "in {name}");
            for used in code.split("crate::").skip(1) {
                let own = ["protocol", "guest", "files::three_way"];
                assert!(own.iter().any(|module| used.starts_with(module)), "in {name}");
            }
        }
    }
}
