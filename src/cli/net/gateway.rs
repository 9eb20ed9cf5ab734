//! `clause net gateway`: the proxy and the broker on a port, for containers that others start.

use std::net::{IpAddr, SocketAddr};

use clap::{Args, ValueHint};
use tokio::net::TcpListener;

use crate::claude::Credential;
use crate::claude::provider::HostSettings;
use crate::cli::ui;
use crate::error::{Error, Result};
use crate::files::NamedPath;
use crate::gateway::HttpService;
use crate::gateway::caller::check_callers_are_known;
use crate::home::settings::NetworkMode;
use crate::home::{Setup, domains};
use crate::plan::{BrokerPlan, GatewayPlan, ProxyPlan};
use crate::session::open_gateway;
use crate::signals::Signals;

const CLIENT_KEY: &str = "CLAUSE_GATEWAY_KEY";
const USUAL_CLIENT_KEY: &str = "clause-gateway";

#[derive(Args)]
#[command(after_help = "\
Clients use it as HTTPS_PROXY and as ANTHROPIC_BASE_URL. Their ANTHROPIC_API_KEY is the value of
CLAUSE_GATEWAY_KEY; the gateway swaps it for its own. Without that variable it is `clause-gateway`,
and the broker serves only your own user's programs, on loopback.")]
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
    setup.overrides.default_to("network.mode", NetworkMode::Allowlist.name());
    setup.overrides.flag("network.allow", Some(args.allow));
    let file = domains::file(args.allowed_domains.as_ref()).map(|file| file.unchecked().into());
    setup.home.create()?;
    let settings = HostSettings::read(&setup, &[])?;
    settings.lay_over(&mut setup.host);
    let credential = Credential::without_cloud(&settings)?.unwrap_or_default();
    if credential.is_brokered() {
        settings.check_provider_is_allowed(None)?;
    }
    let mut proxy = ProxyPlan { domains_file: file, ..ProxyPlan::lasting(&setup.reload()?) };
    if proxy.policy.mode == NetworkMode::Open {
        proxy.policy.mode = NetworkMode::Allowlist;
    }
    let plan = GatewayPlan {
        proxy: Some(proxy),
        broker: BrokerPlan::for_claude(&credential),
        certificates: setup.extra_certificates()?,
        ..GatewayPlan::default()
    };
    let serves = match plan.broker {
        Some(_) => "The proxy and the broker are listening.",
        None => "The proxy is listening. There is no API key here, so there is no broker.",
    };
    let key = setup.host.var(CLIENT_KEY).map(str::trim).filter(|key| !key.is_empty());
    // Anyone can guess the usual key, so it is the caller's user that counts.
    let is_for_own_user = key.is_none() && plan.broker.is_some();
    if is_for_own_user {
        check_is_private(args.bind).await?;
    }
    let placeholder = key.unwrap_or(USUAL_CLIENT_KEY);
    let gateway = open_gateway(&plan, &setup, &credential, placeholder, None, ui::note).await?;
    let listener = listen(SocketAddr::new(args.bind, args.port)).await?;
    ui::say(format_args!("http://{}", listener.local_addr()?));
    ui::note(serves);
    if is_for_own_user {
        gateway.serve_own_user(listener);
    } else {
        gateway.serve_listener(HttpService::Both, listener);
    }
    signals.next().await;
    Ok(())
}

async fn check_is_private(bind: IpAddr) -> Result<()> {
    if !bind.to_canonical().is_loopback() {
        return Err(Error::new(format!("anyone who can reach {bind} could spend your API key"))
            .hint(format!("set {CLIENT_KEY} to a secret, such as `openssl rand -hex 24` prints"))
            .hint("and give that to the clients as their ANTHROPIC_API_KEY"));
    }
    check_callers_are_known(bind, CLIENT_KEY).await
}

pub async fn listen(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address).await.map_err(|cause| {
        Error::new(format!("cannot listen on {address}: {cause}"))
            .hint("choose another with --port or --bind")
    })
}
