//! `clause doctor`.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use clap::Args;
use console::style;
use serde::Serialize;

use crate::claude::{self, Credential, account};
use crate::cli::import::{self, needs};
use crate::cli::options::Target;
use crate::cli::ui::{self, Reporter};
use crate::engine::Engine;
use crate::error::{Error, OrLog, Result};
use crate::home::Setup;
use crate::host::Host;
use crate::plan::{Maintenance, Purpose, Request, Workspace};
use crate::prepare::Prepared;
use crate::protocol::guest::{FOLDER, Role};
use crate::protocol::process::Command;
use crate::session::Session;
use crate::storage::docker_stores;
use crate::suggestion::CommandScope;
use crate::{claude_names, image, text};

#[derive(Args)]
pub struct DoctorArgs {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Try a session's own Docker engine too, even if this folder has never used one
    #[arg(long)]
    docker: bool,
    #[command(flatten)]
    target: Target,
}

#[derive(Serialize)]
struct DoctorCheck {
    name: &'static str,
    ok: bool,
    detail: String,
    fix: Option<String>,
}

struct Checks {
    made: Vec<DoctorCheck>,
    scope: CommandScope,
}

impl Checks {
    /// Gives the value back, so that a check which others depend on can stop them.
    fn add<T>(&mut self, name: &'static str, outcome: Result<(T, String)>) -> Option<T> {
        let (value, detail, fix) = match outcome.map_err(|error| error.in_scope(&self.scope)) {
            Ok((value, detail)) => (Some(value), detail, None),
            Err(error) => (None, error.to_string(), Some(error.spelt_hints().join("; "))),
        };
        self.made.push(DoctorCheck { name, ok: value.is_some(), detail, fix });
        value
    }

    fn add_text(&mut self, name: &'static str, outcome: Result<String>) -> Option<()> {
        self.add(name, outcome.map(|detail| ((), detail)))
    }
}

pub async fn run(args: DoctorArgs, host: Host) -> Result<u8> {
    let mut checks = Checks { made: Vec::new(), scope: args.target.scope() };
    let loaded = args.target.setup(host, Default::default()).map(|mut setup| {
        let has_tried = |folder: PathBuf| docker_stores::folder(&setup, &folder).exists();
        let has_tried = args.target.folder(&setup.host).is_ok_and(has_tried);
        setup.settings.container.docker |= args.docker || has_tried;
        let detail = format!("profile '{}'", setup.profile.name);
        (setup, detail)
    });
    let mut unmet = Vec::new();
    if let Some(setup) = checks.add("settings", loaded)
        && examine(&mut checks, &setup).await.is_some()
        && let Ok((prepared, places)) =
            import::survey(&setup, &args.target.choose(&setup.host)?).await
    {
        let folder = setup.profile.claude_dir();
        let read = |path: &std::path::Path| claude::import::needs::read_below(&folder, path);
        unmet = needs::unmet(&read, &prepared, &places).await;
    }
    let healthy = checks.made.iter().all(|check| check.ok);
    if args.json {
        ui::say_json(&serde_json::json!({ "ok": healthy, "checks": checks.made, "needs": unmet }))?;
        return Ok(u8::from(!healthy));
    }
    let mut rows = Vec::new();
    for DoctorCheck { name, ok, detail, fix } in checks.made {
        let mark = if ok { style("ok").green() } else { style("FAIL").red() };
        rows.push(vec![mark.to_string(), name.into(), text::printable_lines(&detail)]);
        rows.extend(fix.map(|fix| vec![String::new(), String::new(), format!("fix: {fix}")]));
    }
    for needs::Unmet { detail, fix } in unmet {
        rows.push(vec![style("warn").yellow().to_string(), "needs".into(), detail]);
        rows.push(vec![String::new(), String::new(), format!("fix: {fix}")]);
    }
    ui::say(ui::table(rows));
    Ok(u8::from(!healthy))
}

async fn examine(checks: &mut Checks, setup: &Setup) -> Option<()> {
    checks.add_text("files", own_files(setup));
    let credential = async {
        let credential = Credential::required(setup)?;
        if credential.source().is_profiles_login() {
            account::require_accepted(setup)?;
        }
        if let Credential::Provider(provider) = &credential {
            provider.grant().await.map_err(|error| error.hint("sign in on the host"))?;
        }
        Ok(credential.describe())
    };
    checks.add_text("credential", credential.await);
    let connect = async {
        let engine = Engine::connect(&setup.host, &setup.home).await?;
        let detail = format!("{} {}", engine.facts.name(), engine.version().await?);
        Ok((engine, detail))
    };
    let engine = checks.add("engine", connect.await)?;
    let name = setup.profile.image();
    let look_up = async {
        let missing = || {
            Error::new(format!("'{name}' has not been built"))
                .suggest("run {}", setup.command("-b"))
        };
        let found = engine.image(&name).await?.ok_or_else(missing)?;
        let stale = image::is_stale(setup, &found)?;
        Ok(format!("{name}{}", if stale { ", older than its Containerfile" } else { "" }))
    };
    checks.add_text("image", look_up.await)?;

    let open = async {
        let folder = setup.home.scratch_folder()?;
        let workspace = Workspace::Copy(fs_err::canonicalize(folder.path())?);
        let purpose = Purpose::Maintenance(Maintenance::Check);
        let request = Request { workspace, ..Request::new("doctor", purpose) };
        let prepared = Prepared::gather(setup, request).await?;
        let session = Session::start(prepared, Reporter::new()).await?;
        Ok(((session, folder), "starts".into()))
    };
    let (session, folder) = checks.add("container", open.await)?;
    let inside = async |argv: &[&str], doing: &str| {
        let outcome = output(&session, argv, doing).await;
        outcome.map_err(|error| error.suggest("run {}", setup.command("-b")))
    };
    let version = inside(&[claude_names::PROGRAM, "--version"], "Claude Code does not run").await;
    checks.add_text("claude", version);
    let written =
        inside(&["touch", "probe", "/home/claude/probe"], "the workspace or home is not writable")
            .await;
    let owner =
        written.and_then(|_| match fs_err::symlink_metadata(folder.path().join("probe"))?.uid() {
            uid if uid == setup.host.uid => Ok("you own what the container writes".into()),
            uid => Err(Error::new(format!("a file made inside belongs to uid {uid}, not to you"))
                .hint("use an engine that runs on this machine, as root or as you")),
        });
    checks.add_text("ownership", owner);
    if session.plan.container().is_some_and(|planned| planned.docker) {
        checks.add_text("docker", own_docker(&session, setup).await);
    }
    // Only a receipt can fail here, and a check needs none.
    session.close().await.or_log("close the session");
    Some(())
}

async fn output(session: &Session, argv: &[&str], doing: &str) -> Result<String> {
    session.spawn(Command::new(argv.iter().copied())).await?.capture(b"").await?.success(doing)
}

/// It runs a container of the guest's folder alone, so it needs no registry.
async fn own_docker(session: &Session, setup: &Setup) -> Result<String> {
    let run = async |script: &str| {
        session.spawn(Command::new(["sh", "-c", script])).await?.capture(b"").await
    };
    run("command -v docker").await?.success("the image has no `docker`").map_err(|error| {
        error.suggest("run {}", setup.command("add docker-cli docker-compose docker-buildx"))
    })?;
    let script = format!(
        "head -c 1024 /dev/zero | docker import - empty >/dev/null && \
         docker run --rm --publish 80 --volume {FOLDER}:{FOLDER}:ro empty {} </dev/null && \
         docker version --format {{{{.Server.Version}}}}",
        Role::Hook.path()
    );
    match run(&script).await?.success("no container runs") {
        Ok(version) => Ok(format!("the session's own engine, {version}, runs a container")),
        Err(error) => Err(with_its_hints(&error.message)),
    }
}

/// What `docker` prints for an engine that cannot start has clause's own hints in it.
fn with_its_hints(printed: &str) -> Error {
    let mut parts = printed.split("hint: ").map(str::trim);
    let error = Error::new(parts.next().unwrap_or_default());
    let error = parts.fold(error, Error::hint);
    if error.hints.is_empty() {
        return error.hint("the engine's kernel needs overlayfs, bridges and NAT");
    }
    error
}

/// `sudo clause`, or sudo in a container, leaves files that the user can no longer change.
fn own_files(setup: &Setup) -> Result<String> {
    let root = setup.home.root();
    let folders = [root.to_owned(), setup.profile.dir.clone(), setup.profile.claude_dir()];
    let entries =
        folders.iter().flat_map(fs_err::read_dir).flatten().flatten().map(|entry| entry.path());
    let foreign = |path: &PathBuf| {
        path.symlink_metadata().is_ok_and(|metadata| metadata.uid() != setup.host.uid)
    };
    match folders.iter().cloned().chain(entries).find(foreign) {
        None => Ok(root.display().to_string()),
        Some(path) => Err(Error::new(format!("{} belongs to another user", path.display())).hint(
            format!("sudo chown -hR \"$USER\" {}", shell_words::quote(&root.to_string_lossy())),
        )),
    }
}
