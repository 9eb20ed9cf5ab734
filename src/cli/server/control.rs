//! `clause server stop`, `status` and `logs`.

use std::io::Read;
use std::net::SocketAddr;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use clap::{Args, Subcommand};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::cli::ui;
use crate::error::{Context, Error, Result};
use crate::home::Home;
use crate::host::Host;
use crate::server::ServerLog;
use crate::server::instance::Instance;
use crate::{files, text};

const HEALTH_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Args)]
pub struct ServerName {
    /// Tells several servers apart [env: CLAUDEBOX_NAME] [default: default]
    #[arg(long = "name", value_name = "NAME")]
    server: Option<String>,
}

#[derive(Subcommand)]
pub enum Control {
    /// End the server once its requests are answered; a second stop ends them too
    Stop(ServerName),
    /// Show whether it runs, and where
    Status {
        #[command(flatten)]
        name: ServerName,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print its log
    Logs {
        #[command(flatten)]
        name: ServerName,
        /// How many of the last lines
        #[arg(long, value_name = "N", default_value_t = 100)]
        tail: usize,
        /// Go on printing until the server ends
        #[arg(short, long)]
        follow: bool,
    },
}

impl ServerName {
    pub fn instance(&self, host: &Host) -> Result<Instance> {
        let name = self.server.as_deref().or(host.var("CLAUDEBOX_NAME")).unwrap_or("default");
        Instance::named(&Home::locate(host), name)
    }
}

pub async fn run(control: Control, host: &Host) -> Result<()> {
    match control {
        Control::Stop(name) => stop(&name.instance(host)?).await,
        Control::Status { name, json } => status(&name.instance(host)?, json).await,
        Control::Logs { name, tail, follow } => logs(&name.instance(host)?, tail, follow).await,
    }
}

pub(super) fn stop_command(instance: &Instance) -> String {
    format!("`clause server stop --name {}`", instance.name)
}

async fn stop(instance: &Instance) -> Result<()> {
    let Some(record) = instance.running()? else {
        ui::note(format_args!("The server '{}' is not running.", instance.name));
        return Ok(());
    };
    let pid = record.pid.try_into().ok().and_then(Pid::from_raw);
    let pid = pid.ok_or_else(|| Error::new("the server's record has no process id"))?;
    kill_process(pid, Signal::TERM)
        .map_err(std::io::Error::from)
        .context("cannot stop the server")?;
    let mut ending = std::pin::pin!(instance.wait_for_end(&record));
    match tokio::time::timeout(Duration::from_secs(5), &mut ending).await {
        Ok(ended) => ended?,
        Err(_) => {
            let stop = stop_command(instance);
            ui::note(format_args!("Waiting for its requests. Another {stop} ends them."));
            ending.await?;
        }
    }
    ui::note(format_args!("Stopped the server '{}'.", instance.name));
    Ok(())
}

async fn status(instance: &Instance, json: bool) -> Result<()> {
    let name = &instance.name;
    let Some(record) = instance.running()? else {
        if json {
            return ui::say_json(&json!({ "name": name, "running": false }));
        }
        ui::say(format_args!("The server '{name}' is not running."));
        return Ok(());
    };
    let url = format!("http://{}", record.local_address());
    let health = tokio::time::timeout(HEALTH_PATIENCE, health(record.local_address())).await;
    let active = health.ok().flatten().and_then(|health| health["activeRequests"].as_u64());
    if json {
        return ui::say_json(&json!({
            "name": name, "running": true, "url": url, "pid": record.pid, "profile": record.profile,
            "openai": record.openai, "started": record.started, "active_requests": active,
        }));
    }
    let state = active.map_or("starting or stopping".into(), |active| {
        format!("serving, {} active", text::count(active as usize, "request"))
    });
    let rows = [
        ("server", format!("{name} (process {})", record.pid)),
        ("state", state),
        ("url", url),
        ("routes", if record.openai { "/prompt, /v1" } else { "/prompt" }.into()),
        ("profile", record.profile),
        ("started", ui::local_time(record.started)),
    ];
    ui::say(ui::table(rows.map(|(name, value)| vec![name.into(), value])));
    Ok(())
}

async fn health(address: SocketAddr) -> Option<Value> {
    let mut stream = tokio::net::TcpStream::connect(address).await.ok()?;
    stream.write_all(b"GET /health HTTP/1.0\r\n\r\n").await.ok()?;
    let mut reply = String::new();
    stream.take(4096).read_to_string(&mut reply).await.ok()?;
    serde_json::from_str(reply.split_once("\r\n\r\n")?.1).ok()
}

async fn logs(instance: &Instance, tail: usize, follow: bool) -> Result<()> {
    let path = instance.log();
    let Some(mut file) = files::if_found(fs_err::File::open(&path))? else {
        return Err(Error::new(format!("the server '{}' has no log", instance.name))
            .hint("start it with `clause server`, or name another with --name"));
    };
    let mut bytes = files::read(&ServerLog::older_half(&path))?.unwrap_or_default();
    file.read_to_end(&mut bytes)?;
    let lines: Vec<_> = bytes.split_inclusive(|byte| *byte == b'\n').collect();
    let show =
        |bytes: &[u8]| ui::emit(text::printable_lines(&String::from_utf8_lossy(bytes)).as_bytes());
    show(&lines[lines.len().saturating_sub(tail)..].concat());
    let mut going = follow;
    while going {
        tokio::time::sleep(Duration::from_millis(200)).await;
        // Both are asked before reading, so that no line is missed.
        going = instance.running()?.is_some();
        let inode = file.metadata()?.ino();
        let set_aside = path.metadata().is_ok_and(|current| current.ino() != inode);
        bytes.clear();
        file.read_to_end(&mut bytes)?;
        show(&bytes);
        if set_aside {
            file = fs_err::File::open(&path)?;
        }
    }
    Ok(())
}
