//! What hooks and MCP servers lack inside, for `import` and `doctor`.

use std::path::Path;

use serde::Serialize;

use crate::claude::import::ImportRequest;
use crate::claude::import::needs::{self, Need, ProfileReader};
use crate::cli::ui::Reporter;
use crate::error::{Error, Result};
use crate::home::Setup;
use crate::image::ImageTools;
use crate::prepare::Prepared;
use crate::text;

/// Debian's package, where it has another name than its program.
const PACKAGES: &[(&str, &str)] = &[
    ("ag", "silversearcher-ag"),
    ("bundle", "ruby-bundler"),
    ("fd", "fd-find"),
    ("gem", "ruby"),
    ("go", "golang-go"),
    ("gofmt", "golang-go"),
    ("java", "default-jre-headless"),
    ("node", "nodejs"),
    ("npx", "npm"),
    ("php", "php-cli"),
    ("psql", "postgresql-client"),
    ("python", "python-is-python3"),
    ("rg", "ripgrep"),
];
/// Debian has none of these.
const INSTALLERS: &[(&str, &str)] = &[
    ("bun bunx", "npm install --global bun"),
    ("deno", "npm install --global deno"),
    ("prettier", "npm install --global prettier"),
    ("tsx", "npm install --global tsx"),
    ("ruff", "pip install --break-system-packages ruff"),
    ("uv uvx", "pip install --break-system-packages uv"),
];
/// They need the host's desktop or its engine.
const HOST_ONLY: &str = "afplay aplay docker open osascript paplay pbcopy podman \
    powershell.exe say terminal-notifier xdg-open";

#[derive(Serialize)]
pub struct Unmet {
    pub detail: String,
    pub fix: String,
}

pub async fn unmet(
    read: ProfileReader<'_>,
    prepared: &Prepared,
    places: &ImportRequest,
) -> Vec<Unmet> {
    let setup = &prepared.setup;
    let needs = needs::find(read, places, &setup.host.home);
    let name_of = |need: &Need| match need {
        // Each session gets a stand-in for it.
        Need::Program(name) if name == "notify-send" && setup.settings.session.notify => None,
        Need::Program(name) => Some(name.clone()),
        Need::File(path) => Some(path.display().to_string()),
        Need::Service(_) => None,
    };
    let (mut unmet, names) = (Vec::new(), needs.keys().filter_map(name_of).collect::<Vec<_>>());
    let lacking = lacking(prepared, &names).await.unwrap_or_else(|error| {
        let detail = format!("The programs of hooks and MCP servers were not looked for: {error}");
        unmet.push(Unmet { detail, fix: format!("Later: {}", setup.command("doctor")) });
        Vec::new()
    });
    let open: Vec<_> = setup.settings.host.services.iter().map(|port| port.get()).collect();
    // One line opens them all, since each such line replaces the list.
    let mut ports = open.clone();
    ports.extend(needs.keys().filter_map(|need| match need {
        Need::Service(port) if !open.contains(port) => Some(*port),
        _ => None,
    }));
    let ports = ports.iter().map(u16::to_string).collect::<Vec<_>>().join(",");
    for (need, owners) in &needs {
        let (what, fix) = match need {
            Need::Service(port) if !open.contains(port) => (
                format!("The host's port {port} is closed to"),
                setup.command(&format!("config set host.services {ports}")).to_string(),
            ),
            _ if name_of(need).is_none_or(|name| !lacking.contains(&name)) => continue,
            Need::Program(name) => (format!("The image lacks {name}, for"), install(name, setup)),
            Need::File(path) => {
                (format!("{} is not inside, for", path.display()), mount(path, setup))
            }
            Need::Service(_) => continue,
        };
        let owners = owners.iter().take(5).cloned().collect::<Vec<_>>().join(", ");
        let detail = text::shortened(&text::printable(&format!("{what} {owners}")), 400);
        unmet.push(Unmet { detail, fix: text::printable(&fix) });
    }
    unmet
}

async fn lacking(prepared: &Prepared, names: &[String]) -> Result<Vec<String>> {
    match (&prepared.engine, &prepared.image) {
        _ if names.is_empty() => Ok(Vec::new()),
        (Some(engine), Some(image)) => {
            let (setup, reporter) = (&prepared.setup, Reporter::new());
            ImageTools { setup, engine, observer: &*reporter }.lacking(image, names).await
        }
        (Some(_), None) => Err(Error::new("the image is not built yet")),
        (None, _) => Err(Error::new("no engine was reached")),
    }
}

fn install(program: &str, setup: &Setup) -> String {
    let has = |list: &str| list.split(' ').any(|name| name == program);
    if has(HOST_ONLY) {
        return "It works only on the host. Inside, /hooks or /mcp removes what uses it.".into();
    }
    if let Some((_, step)) = INSTALLERS.iter().find(|(programs, _)| has(programs)) {
        return format!("Add `RUN {step}` to the Containerfile, then: {}", setup.command("-b"));
    }
    let known = PACKAGES.iter().find(|(name, _)| *name == program);
    setup.command(&format!("add {}", known.map_or(program, |(_, package)| package))).to_string()
}

fn mount(path: &Path, setup: &Setup) -> String {
    let source = match path.strip_prefix(crate::protocol::guest::HOME) {
        Ok(rest) => format!("~/{}", rest.display()),
        Err(_) => path.display().to_string(),
    };
    mount_advice(&source, path, setup)
}

/// No whole command: a session may have chosen the path.
pub fn mount_advice(source: &str, target: &Path, setup: &Setup) -> String {
    let (mount, edit) = (format!("{source}:{}:ro", target.display()), setup.command("config edit"));
    format!("If sessions may read it, add {mount:?} to container.mounts: {edit}")
}
