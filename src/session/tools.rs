//! Tells the user of each tool that the project's files ask for and the session lacks.

use std::time::Duration;

use futures_util::future::join_all;

use super::Session;
use crate::protocol::process::Command;
use crate::text;
use crate::workspace::tools::WantedTool;

/// The launch waits for the answers. A tool that takes longer is taken to be there.
const PATIENCE: Duration = Duration::from_secs(2);
/// Asked for a version that they lack, the version managers would start to download it.
const NO_DOWNLOADS: [(&str, &str); 5] = [
    ("GOTOOLCHAIN", "local"),
    ("MISE_NOT_FOUND_AUTO_INSTALL", "false"),
    ("MISE_OFFLINE", "1"),
    ("RUSTUP_AUTO_INSTALL", "0"),
    ("UV_PYTHON_DOWNLOADS", "never"),
];

impl Session {
    pub(super) async fn mention_lacking_tools(&self) {
        let checks = self.plan.tools.iter().map(|tool| self.lack_of(tool));
        for line in join_all(checks).await.into_iter().flatten() {
            self.observer.notice(&line);
        }
    }

    async fn lack_of(&self, tool: &WantedTool) -> Option<String> {
        let mut command = Command::new(["sh", "-c", tool.probe()]);
        command.env.extend(NO_DOWNLOADS.map(|(name, value)| (name.into(), value.into())));
        let probing = async { self.spawn(command).await?.capture(b"").await };
        let printed =
            text::decode(&tokio::time::timeout(PATIENCE, probing).await.ok()?.ok()?.stdout);
        let found = Vec::from_iter(printed.lines().filter_map(|line| tool.version.is_met_by(line)));
        if found.iter().any(|(_, is_met)| *is_met) {
            return None;
        }
        let there = found.first().map_or("none".into(), |(version, _)| version.to_string());
        let mut line = format!("The project asks for {tool}, and the container has {there}.");
        if !self.plan.container()?.stock_image {
            line += &format!(" `{}` inside gets it.", tool.install_command());
        }
        Some(line)
    }
}
