//! `clause port`.

use clap::Args;

use super::Which;
use super::ps::ports_as_json;
use crate::cli::options::Target;
use crate::cli::ui;
use crate::control::{ClientRequest, connection};
use crate::error::Result;
use crate::home::Home;
use crate::home::settings::PortSpec;
use crate::host::Host;
use crate::storage::registry::Registry;

#[derive(Args)]
pub struct PortArgs {
    /// PORT, or HOST:CONTAINER; with none, the forwards are listed
    #[arg(value_name = "SPEC", value_parser = PortSpec::parse_fixed)]
    ports: Vec<(u16, u16)>,
    /// Stop forwarding these ports of the host
    #[arg(long, requires = "ports")]
    remove: bool,
    /// A name from `clause ps`; otherwise this folder's session
    #[arg(long, value_name = "SESSION")]
    session: Option<String>,
    /// Print the forwards as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

pub async fn port(args: PortArgs, host: &Host) -> Result<()> {
    let session = Which { session: args.session, target: args.target }.choose(host)?;
    let link = Registry::new(&Home::locate(host)).connect(&session).await?;
    for &(host, container) in &args.ports {
        let request = match args.remove {
            true => ClientRequest::StopForwarding(host),
            false => ClientRequest::Forward(host, container),
        };
        ui::note(connection::request(&link, &request).await?);
    }
    let ports = connection::status(&link).await?.ports;
    if args.json {
        ui::say_json(&ports_as_json(&ports))?;
    } else if args.ports.is_empty() && ports.is_empty() {
        ui::note("No port is forwarded. `clause port PORT` adds one.");
    } else if args.ports.is_empty() {
        let mut rows = vec![vec!["HOST".into(), "CONTAINER".into()]];
        let row =
            |(host, inside): (u16, u16)| vec![format!("127.0.0.1:{host}"), inside.to_string()];
        rows.extend(ports.into_iter().map(row));
        ui::say(ui::table(rows));
    }
    Ok(())
}
