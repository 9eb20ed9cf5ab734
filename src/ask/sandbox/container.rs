//! The `container` tier: a sealed session of the profile's image.

use super::{Place, Sealed};
use crate::ask::access::{Access, Grant};
use crate::ask::adapter::{Inside, Job};
use crate::ask::builder::Config;
use crate::ask::deadline::Deadline;
use crate::ask::error::Result;
use crate::ask::{Adapter, Error, ErrorKind};
use crate::gateway::{BROKER_PORT, Turnstile};
use crate::session::{Command, Prepared, Request, Session};
use crate::text;

/// Not the image's own home and working folders, which may hold settings.
const HOME: &str = "/tmp/sealed/home";
const ENTER: &str = r#"mkdir -p "$HOME" /tmp/sealed/work && cd /tmp/sealed/work && exec "$@""#;
const WRITE: &str = r#"mkdir -p "${0%/*}" && cat >"$0""#;
/// The shell's exit code for a program that is not there.
pub const NOT_FOUND: u8 = 127;

pub async fn start(
    config: &Config,
    job: &Job<'_>,
    access: Access,
    turnstile: Option<Turnstile>,
    deadline: &mut Deadline,
) -> Result<Sealed> {
    let broker = access.broker(turnstile.clone());
    let (base_url, credential) = match &access.grant {
        Grant::Key(_) => (format!("http://127.0.0.1:{BROKER_PORT}"), None),
        Grant::Subscription(login) => (access.base_url.clone(), Some(login.clone())),
    };
    let inside = Inside::new(HOME, base_url, &access, broker.as_ref());
    let launch = job.launch(&inside);
    let request = Request { sealed: true, broker, credential, ..Request::new("ask") };
    let session = open(config, request, deadline).await?;

    let mut command = Command::new(["sh", "-c", ENTER, "sh", &program(config)]);
    command.argv.extend(launch.args);
    command.env = launch.env;
    command.env.insert("HOME".into(), HOME.into());
    command.env.insert("CLAUDE_CONFIG_DIR".into(), format!("{HOME}/.claude"));
    let (argv, variables) = (command.argv.clone(), command.env.keys().cloned().collect());
    let spawn = async {
        for (name, contents) in &launch.files {
            let write = Command::new(["sh", "-c", WRITE, &format!("{HOME}/{name}")]);
            let written = session.spawn(write).await?.capture(contents).await?;
            written.success("cannot write a file in the container")?;
        }
        session.spawn(command).await
    };
    let process = deadline.limit(async { spawn.await.map_err(unavailable) }).await?;
    Ok(Sealed {
        process,
        place: Place::Container(session.into()),
        access,
        turnstile,
        argv,
        variables,
    })
}

async fn open(config: &Config, request: Request, deadline: &mut Deadline) -> Result<Session> {
    let gather = async { Prepared::gather(&config.setup, request).await.map_err(unavailable) };
    let prepared = deadline.limit(gather).await?;
    let builds = prepared.image.is_none();
    let open = async { prepared.open(config.observer.clone()).await.map_err(unavailable) };
    if !builds {
        return deadline.limit(open).await;
    }
    // A first build takes minutes, which are not the call's.
    let session = open.await;
    deadline.restart();
    session
}

fn program(config: &Config) -> String {
    config.binary.as_ref().map_or(config.adapter.to_string(), |path| path.display().to_string())
}

fn unavailable(cause: crate::error::Error) -> Error {
    ErrorKind::SandboxUnavailable.wrap(cause).hint("`clause ask --probe` lists the tiers here")
}

pub fn lacks_program(config: &Config) -> Error {
    let package = match config.adapter {
        Adapter::Claude => crate::claude::NPM_PACKAGE,
        Adapter::Codex => "@openai/codex",
        Adapter::Gemini => "@google/gemini-cli",
        Adapter::OpenCode => "opencode-ai",
    };
    let (image, program) = (config.setup.profile.image(), text::printable(&program(config)));
    let error = ErrorKind::Cli.error(format!("the image '{image}' has no {program}"));
    error.hint(match config.binary {
        Some(_) => {
            "here --binary is a path in the image; for one on this machine, use --sandbox os".into()
        }
        None => format!(
            "add `RUN npm install --global {package}` to a profile's Containerfile, and build it"
        ),
    })
}
