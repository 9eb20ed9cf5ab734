//! `clause server`: starts it, here or in the background.

pub mod control;
mod grants;

use std::fmt::Display;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::process::Stdio;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use clap::{Args, ValueHint};
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::AsyncReadExt;

use self::control::Control;
use crate::claude::Credential;
use crate::cli::net::gateway;
use crate::cli::options::{Boundary, Target};
use crate::cli::ui::{self, Reporter};
use crate::error::{Context, Error, OrLog, Result};
use crate::files::NamedPath;
use crate::gateway::caller::check_callers_are_known;
use crate::home::domains;
use crate::home::settings::{NetworkMode, Span};
use crate::host::Host;
use crate::plan::ServerGrant;
use crate::server::instance::{Instance, InstanceRecord};
use crate::server::{self, Folders, Guard, Server, ServerConfig, ServerLog};
use crate::signals::Signals;

const DETACHED: &str = "detached";
const MAX_COUNT: usize = 1024;

const ABOUT_KEY: &str = "\
Clients must send CLAUSE_API_KEY, if it is set, as `Authorization: Bearer KEY`.
With no key, only your own user's programs are served.
Each request gets an empty workspace, unless --workspace names a folder for all to share.";

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true, after_help = ABOUT_KEY)]
#[command(mut_arg("docker", |option| option.hide(true)))]
pub struct ServerArgs {
    #[command(subcommand)]
    control: Option<Control>,
    /// Also serve OpenAI's API at /v1 [env: OPENAI_COMPAT=1]
    #[arg(long)]
    openai: bool,
    /// The port; 0 takes a free one [env: CLAUDEBOX_PORT, PORT] [default: 3000]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The address [env: CLAUSE_SERVER_BIND] [default: 127.0.0.1]
    #[arg(long, value_name = "ADDR")]
    bind: Option<IpAddr>,
    /// Stay in this terminal, and log to stderr too [env: CLAUSE_SERVER_FOREGROUND=1]
    #[arg(long)]
    foreground: bool,
    /// With no key, serve other users too, and an address other than loopback
    #[arg(long)]
    no_auth: bool,
    /// Also answer requests for this host name
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// Let the web pages of this origin call the server, as in http://localhost:5173
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
    #[command(flatten)]
    name: control::ServerName,
    #[command(flatten)]
    target: Target,
    /// Show this folder, read-only, at /workspace/context
    #[arg(long, value_name = "DIR", value_hint = ValueHint::AnyPath)]
    context: Option<NamedPath>,
    /// Give /prompt requests these things of the profile's, which they otherwise lack
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    grant: Vec<ServerGrant>,
    /// Run /prompt in this image instead of the profile's [env: CLAUDEBOX_IMAGE]
    #[arg(long, value_name = "REF")]
    image: Option<String>,
    /// How many requests run at once [env: MAX_CONCURRENT] [default: 4]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_concurrent: Option<usize>,
    /// How many more may wait
    #[arg(long, value_name = "N", default_value_t = 16, help_heading = "Limits")]
    max_queue: usize,
    /// The most time for one request's run
    #[arg(long, value_name = "TIME", default_value = "10m", help_heading = "Limits")]
    timeout: Span,
    /// How many containers are kept ready for /prompt, and as many for /v1
    #[arg(long, value_name = "N", default_value_t = 2, help_heading = "Limits")]
    warm: usize,
    /// Allow the hosts in this file, one a line
    #[arg(long, value_name = "FILE", help_heading = "Boundary", value_hint = ValueHint::AnyPath)]
    allowed_domains: Option<NamedPath>,
    #[arg(long = DETACHED, hide = true)]
    detached: bool,
    #[command(flatten)]
    boundary: Boundary,
}

pub async fn run(args: ServerArgs, host: Host) -> Result<u8> {
    if let Some(control) = args.control {
        return control::run(control, &host).await.map(|()| 0);
    }
    if args.boundary.docker {
        return Err(Error::new("the server's sessions never get Docker")
            .hint("`clause run --docker` runs a task that has it"));
    }
    if args.detached {
        // Before any child: a process group cannot be joined from another session.
        rustix::process::setsid().map_err(std::io::Error::from)?;
    }
    if args.detached || args.foreground || switch(&host, "CLAUSE_SERVER_FOREGROUND") {
        return serve(args, host).await.map(|()| 0);
    }
    start_in_background().await
}

/// The server keeps this command's stderr until it is ready, so that progress and errors show.
async fn start_in_background() -> Result<u8> {
    let mut signals = Signals::listen()?;
    let mut server = tokio::process::Command::from(crate::program::command()?)
        .args(std::env::args_os().skip(1))
        .arg(format!("--{DETACHED}"))
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot start the server")?;
    let mut url = String::new();
    if let Some(mut stdout) = server.stdout.take() {
        let read = async { Ok(stdout.read_to_string(&mut url).await?) };
        if let Err(error) = signals.unless_interrupted(read).await {
            // It has left this terminal's session, so Ctrl-C did not reach it.
            if let Some(pid) = server.id().and_then(|id| Pid::from_raw(id as i32)) {
                kill_process(pid, Signal::TERM).or_log("stop the server");
            }
            server.wait().await?;
            return Err(error);
        }
    }
    if url.is_empty() {
        return Ok(server.wait().await?.code().map_or(1, |code| code as u8));
    }
    ui::emit(url.as_bytes());
    Ok(0)
}

async fn serve(args: ServerArgs, host: Host) -> Result<()> {
    let mut signals = Signals::listen()?;
    let instance = args.name.instance(&host)?;
    let bind = args
        .bind
        .map_or_else(|| variable(&host, &["CLAUSE_SERVER_BIND"], Ipv4Addr::LOCALHOST.into()), Ok)?;
    let port = args.port.map_or_else(|| variable(&host, &["CLAUDEBOX_PORT", "PORT"], 3000), Ok)?;
    let config = args.config(bind, host)?;
    let credential = Credential::required(&config.setup)?;
    grants::check_api(&args.grant, &config.setup, &credential)?;

    if instance.running()?.is_some() {
        return Err(taken(&instance));
    }
    let listener = gateway::listen(SocketAddr::new(bind, port)).await?;
    if config.guard.is_for_own_user() {
        check_callers_are_known(bind, "CLAUSE_API_KEY").await?;
    }
    let record = InstanceRecord {
        pid: std::process::id(),
        address: listener.local_addr()?,
        profile: config.setup.profile.name.to_string(),
        openai: config.openai,
        started: jiff::Timestamp::now(),
    };
    let _claim = instance.claim(&record)?.ok_or_else(|| taken(&instance))?;
    let log = Arc::new(ServerLog::open(instance.log(), !args.detached)?);

    let boundary = if config.no_container {
        "no container".into()
    } else {
        config.setup.settings.network.mode.describe()
    };
    ui::note(format_args!("clause: {} · {} · {boundary}", record.profile, credential.describe()));
    if credential.is_subscription() {
        ui::note(
            "Warning: a subscription login is for its owner alone. Serve others with an API key.",
        );
    }
    grants::explain(&args.grant, &config.setup);
    let prepare = Server::prepare(config, log.clone(), Reporter::new());
    match signals.unless_interrupted(prepare).await {
        Ok(server) => {
            ui::say(format_args!("http://{}", record.local_address()));
            if args.detached {
                let stop = control::stop_command(&instance);
                ui::note(format_args!("Serving in the background. {stop} ends it."));
                std::env::set_current_dir("/")?;
                log.capture_stdio()?;
            }
            server.serve(listener, record.address, &mut signals).await;
            Ok(())
        }
        Err(error) => {
            server::clean_up().await;
            Err(error)
        }
    }
}

impl ServerArgs {
    fn config(&self, bind: IpAddr, host: Host) -> Result<ServerConfig> {
        let key = host.var("CLAUSE_API_KEY").or(host.var("CLAUDEBOX_API_KEY"));
        let guard = Guard::new(bind, key, self.no_auth, &self.allow_host)?;
        let guard = guard.with_origins(&self.allow_origin)?;
        let max_concurrent =
            self.max_concurrent.map_or_else(|| variable(&host, &["MAX_CONCURRENT"], 4), Ok)?;
        for (flag, count, least) in [
            ("--max-concurrent", max_concurrent, 1),
            ("--max-queue", self.max_queue, 0),
            ("--warm", self.warm, 0),
        ] {
            if !(least..=MAX_COUNT).contains(&count) {
                return Err(Error::new(format!("{flag} cannot be {count}"))
                    .hint(format!("choose from {least} to {MAX_COUNT}")));
            }
        }

        let no_container = self.boundary.no_container;
        let mut overrides = self.boundary.overrides();
        // A chat quotes such phrases in earnest, and a sealed call has nothing to give away.
        overrides.default_to("ask.injection_gate", false);
        let domains = domains::file(self.allowed_domains.as_ref());
        match (domains, no_container) {
            (Some(file), true) => {
                return Err(Error::new(format!("{file} cannot be enforced with --no-container"))
                    .hint("give it to a `clause net gateway` in a container of its own instead"));
            }
            (None, true) => {}
            (file, false) => {
                file.as_ref().inspect(|_| self.boundary.warn_if_open("--allowed-domains"));
                overrides.default_to("network.mode", NetworkMode::Allowlist.name());
                let rules = file.map(|file| domains::read(&host, &file)).transpose()?;
                overrides.flag("network.allow", rules);
            }
        }
        let workspace = self.target.workspace.as_ref().map(|_| self.target.folder(&host));
        let context = self.context.as_ref().map(|path| path.folder(&host).context("--context"));
        let image = self.image.clone().or(host.var("CLAUDEBOX_IMAGE").map(Into::into));
        Ok(ServerConfig {
            guard,
            openai: self.openai || switch(&host, "OPENAI_COMPAT"),
            no_container,
            folders: Folders {
                workspace: workspace.transpose()?,
                context: context.transpose()?.map(|folder| folder.path().into()),
            },
            granted: self.grant.clone(),
            image: if no_container { None } else { image },
            max_concurrent,
            max_queue: self.max_queue,
            warm: self.warm,
            timeout: self.timeout.unless_zero().unwrap_or(Duration::MAX),
            setup: match self.target.workspace {
                Some(_) => self.target.setup(host, overrides)?,
                None => self.target.profile_setup(host, overrides)?,
            },
        })
    }
}

fn taken(instance: &Instance) -> Error {
    Error::new(format!("the server '{}' is running already", instance.name))
        .hint(format!("end it with {}", control::stop_command(instance)))
        .hint("or start another, with its own --name and --port")
}

fn switch(host: &Host, name: &str) -> bool {
    matches!(host.var(name).map(str::trim), Some("1" | "true"))
}

/// The first of these that is set.
fn variable<T: FromStr<Err: Display>>(host: &Host, names: &[&str], usual: T) -> Result<T> {
    let Some((name, text)) = names.iter().find_map(|name| Some((name, host.var(name)?))) else {
        return Ok(usual);
    };
    text.trim().parse().map_err(|cause| {
        Error::new(format!("{name} is {text:?}: {cause}")).hint("correct it, or unset it")
    })
}
