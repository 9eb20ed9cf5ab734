//! The kit: a small read-only folder in every container, so that any image works unchanged.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{CLAUDE_DIR, Inputs, KIT, briefing};
use crate::gateway::{PROXY_PORT, Spec};

pub struct Kit {
    /// Named for its contents, so sessions of different versions never share one.
    pub folder: PathBuf,
    pub files: BTreeMap<&'static str, String>,
}

/// sudo drops the environment, and with it apt's way out.
const SUDOERS: &str = "Defaults env_keep += \"http_proxy https_proxy no_proxy HTTP_PROXY HTTPS_PROXY \
                       NO_PROXY NODE_EXTRA_CA_CERTS SSL_CERT_FILE REQUESTS_CA_BUNDLE PIP_CERT\"\n";

impl Kit {
    pub const EMPTY_FOLDER: &str = "empty-folder";
    const EMPTY_FILE: &str = "empty-file";

    pub(super) fn plan(inputs: &Inputs, gateway: &Spec) -> Self {
        let Inputs { setup, request, survey, .. } = *inputs;
        let mut files = BTreeMap::from([
            ("lifeline.sh", include_str!("../../defaults/kit/lifeline.sh").into()),
            ("terminal.sh", include_str!("../../defaults/kit/terminal.sh").into()),
            ("listen.pl", include_str!("../../defaults/kit/listen.pl").into()),
            ("relay.js", include_str!("../../defaults/kit/relay.js").into()),
            (Self::EMPTY_FILE, String::new()),
        ]);
        let mut add =
            |wanted: bool, name, text: &str| wanted.then(|| files.insert(name, text.into()));
        add(survey.layout.is_none(), "scratch", "");
        add(!survey.certificates.is_empty(), "ca.crt", &survey.certificates);
        add(gateway.clipboard.is_some(), "xclip", include_str!("../../defaults/kit/xclip"));
        if !request.sealed {
            add(true, "briefing.md", &briefing::for_claude(inputs, gateway));
            add(true, "sudoers", SUDOERS);
            let mut ssh = format!(
                "\nHost *\n    UserKnownHostsFile {CLAUDE_DIR}/known_hosts ~/.ssh/known_hosts\n    \
                 StrictHostKeyChecking accept-new\n"
            );
            if gateway.proxy.is_some() {
                add(true, "tunnel.js", include_str!("../../defaults/kit/tunnel.js"));
                ssh += &format!(
                    "Host * !localhost !127.0.0.1\n    ProxyCommand node {KIT}/tunnel.js {PROXY_PORT} %h %p\n"
                );
            }
            add(gateway.proxy.is_some() || gateway.ssh_agent.is_some(), "ssh_config", &ssh);
        }
        let mut hasher = blake3::Hasher::new();
        for (name, text) in &files {
            hasher
                .update(name.as_bytes())
                .update(&text.len().to_le_bytes())
                .update(text.as_bytes());
        }
        let folder = setup.home.run_dir().join("kits").join(&hasher.finalize().to_hex()[..16]);
        Self { folder, files }
    }

    /// What is mounted over a path to hide it.
    pub(super) fn empty(&self, is_folder: bool) -> PathBuf {
        self.folder.join(if is_folder { Self::EMPTY_FOLDER } else { Self::EMPTY_FILE })
    }
}
