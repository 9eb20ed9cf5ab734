//! `clause net gateway`: the proxy and the broker on a port, for containers that others start.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use clap::{Args, ValueHint};
use tokio::net::TcpListener;

use super::{domains, ui};
use crate::claude::Credential;
use crate::error::{Error, Result};
use crate::files::NamedPath;
use crate::gateway::{Broker, Gateway, Proxy, Reload, Service, Spec, Upstream};
use crate::home::Setup;
use crate::home::settings::NetworkMode;
use crate::host::Host;
use crate::plan;
use crate::session::Signals;

const CLIENT_KEY: &str = "CLAUSE_GATEWAY_KEY";
const USUAL_CLIENT_KEY: &str = "clause-gateway";

#[derive(Args)]
#[command(after_help = "\
Clients use it as HTTPS_PROXY and as ANTHROPIC_BASE_URL. Their ANTHROPIC_API_KEY is the value of
CLAUSE_GATEWAY_KEY, or `clause-gateway`; the gateway swaps it for its own.")]
pub struct GatewayArgs {
    /// The port; 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 8080)]
    port: u16,
    /// The address. Whoever reaches it can use the proxy
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1")]
    bind: IpAddr,
    /// Allow a host as well: example.com, *.example.com, example.com:8443 or @github
    #[arg(long, value_name = "HOST")]
    allow: Vec<String>,
    /// Allow the hosts in this file, one a line [default: /etc/allowed-domains.txt]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::AnyPath)]
    allowed_domains: Option<NamedPath>,
}

pub async fn run(args: GatewayArgs, mut setup: Setup) -> Result<()> {
    let mut signals = Signals::listen()?;
    setup.overrides.flag("network.allow", Some(args.allow));
    let file = domains::file(args.allowed_domains.as_ref());
    setup.home.create()?;
    let spec = Spec {
        proxy: Some(proxy(&setup, file)?),
        broker: broker(&setup.host),
        upstream: Upstream::from_host(&setup.host, &setup.extra_certificates()?),
        ..Spec::default()
    };
    let serves = match spec.broker {
        Some(_) => "The proxy and the broker are listening.",
        None => "The proxy is listening. There is no API key here, so there is no broker.",
    };
    let gateway = Gateway::bind(spec, Arc::new(ui::note)).await?;
    let listener = listen(SocketAddr::new(args.bind, args.port)).await?;
    ui::say(format_args!("http://{}", listener.local_addr()?));
    ui::note(serves);
    loop {
        tokio::select! {
            _ = signals.next() => return Ok(()),
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => {
                    stream.set_nodelay(true).ok();
                    tokio::spawn(gateway.serve_connection(Service::Both, stream));
                }
                // Out of file descriptors, most likely.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            },
        }
    }
}

pub async fn listen(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address).await.map_err(|cause| {
        Error::new(format!("cannot listen on {address}: {cause}"))
            .hint("choose another with --port or --bind")
    })
}

/// The rules follow the settings and the file of domains while it runs.
fn proxy(setup: &Setup, domains: Option<NamedPath>) -> Result<Proxy> {
    let mut files = vec![setup.home.config_file(), setup.profile.settings_file()];
    files.extend(domains.as_ref().map(|file| setup.host.resolve(file.unchecked())));
    let original = setup.clone();
    let load = move || {
        let mut setup = original.clone();
        let rules = domains.as_ref().map(|file| domains::read(&setup.host, file));
        setup.overrides.flag("network.allow", rules.transpose()?);
        let mut policy = plan::policy(&setup.reload()?);
        if policy.mode == NetworkMode::Open {
            policy.mode = NetworkMode::Allowlist;
        }
        Ok::<_, Error>(policy)
    };
    Ok(Proxy {
        policy: load()?,
        log: Some(setup.profile.net_log()),
        project: String::new(),
        allow_command: setup.command("net allow"),
        reload: Some(Reload { files, load: Arc::new(load) }),
    })
}

fn broker(host: &Host) -> Option<Broker> {
    let placeholder = host.var(CLIENT_KEY).map_or(USUAL_CLIENT_KEY, str::trim);
    plan::broker(host, &Credential::key_in(host)?, placeholder)
}
