//! `clause net`.

pub mod gateway;

use std::collections::BTreeSet;

use clap::{Args, Subcommand};
use serde_json::json;
use toml::Value;

use self::gateway::GatewayArgs;
use super::inspect::config::FileChoice;
use super::{question, ui};
use crate::error::{Error, Result};
use crate::gateway::Policy;
use crate::gateway::proxy::{log, surveyor};
use crate::home::Setup;
use crate::home::settings::{HostName, HostPattern, NetworkMode, Rule, Rules, change_file, keys};
use crate::host::Host;
use crate::{plan, text};

const HTTPS: u16 = 443;

#[derive(Args)]
#[command(mut_args = |arg| arg.global(true))]
pub struct NetArgs {
    #[command(subcommand)]
    command: NetCommand,
    #[command(flatten)]
    file: FileChoice,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum NetCommand {
    /// List the hosts that the profile's sessions asked for
    Log,
    /// Allow hosts, also in running sessions
    Allow {
        /// example.com, *.example.com, example.com:8443 or @github
        #[arg(value_name = "HOST", required_unless_present = "seen")]
        hosts: Vec<String>,
        /// Pick from the hosts in the log
        #[arg(long, conflicts_with = "hosts")]
        seen: bool,
    },
    /// Refuse hosts, whatever allows them
    Deny {
        #[arg(value_name = "HOST", required = true)]
        hosts: Vec<String>,
    },
    /// Say whether the rules allow HOST or HOST:PORT, and exit 1 if not
    Check { host: String },
    /// Run the proxy and the key broker on a port, for containers that clause does not start
    Gateway(GatewayArgs),
}

pub async fn run(args: NetArgs, host: Host) -> Result<u8> {
    let setup = match args.command {
        NetCommand::Gateway(_) => args.file.target.profile_setup(host, Default::default())?,
        _ => args.file.target.setup(host, Default::default())?,
    };
    match args.command {
        NetCommand::Gateway(gateway) => gateway::run(gateway, setup).await?,
        NetCommand::Log => show_log(&setup, args.json)?,
        NetCommand::Allow { hosts, seen } => {
            let hosts = if seen { pick_seen(&setup)? } else { hosts };
            add_rules(&setup, &args.file, true, &hosts)?;
        }
        NetCommand::Deny { hosts } => add_rules(&setup, &args.file, false, &hosts)?,
        NetCommand::Check { host } => return check(&setup, &host, args.json),
    }
    Ok(0)
}

/// The rules as an allowlist would apply them, whatever the mode is.
fn as_allowlist(setup: &Setup) -> Policy {
    Policy { mode: NetworkMode::Allowlist, ..with_secrets(setup) }
}

/// A secret's hosts need no rule.
fn with_secrets(setup: &Setup) -> Policy {
    let mut policy = plan::policy(setup);
    for secret in setup.settings.secrets.0.values() {
        policy.allow.extend(secret.scope.hosts.iter().map(|origin| origin.rule()));
        policy.allow.extend(secret.scope.storage());
    }
    policy
}

fn show_log(setup: &Setup, json: bool) -> Result<()> {
    let entries = log::read(&setup.profile.net_log())?;
    if json {
        return ui::say_json(&entries);
    }
    if entries.is_empty() {
        ui::note("Nothing yet. Hosts are logged in every network mode but `open`.");
        return Ok(());
    }
    let row = |entry: &log::LogEntry| {
        let verdict = match (entry.allowed, entry.lookup) {
            (true, false) => "allowed",
            (true, true) => "looked up",
            (false, _) => "blocked",
        };
        let project = ui::short_path(&setup.host, entry.project.as_ref());
        vec![ui::local_time(entry.time), verdict.into(), text::printable(&entry.rule()), project]
    };
    ui::say(ui::table(entries.iter().map(row)));
    Ok(())
}

fn pick_seen(setup: &Setup) -> Result<Vec<String>> {
    let policy = as_allowlist(setup);
    let mut entries = log::read(&setup.profile.net_log())?;
    entries.retain(|entry| {
        HostName::parse(&entry.host).is_some_and(|host| !policy.judge(&host, entry.port).allowed())
    });
    let seen = Vec::from_iter(BTreeSet::from_iter(entries.iter().map(log::LogEntry::rule)));
    if seen.is_empty() {
        return Ok(seen);
    }
    let hint = format!("name them: `{} HOST...`", setup.command("net allow"));
    let reached = entries.iter().filter(|entry| entry.allowed && !entry.lookup);
    let reached = BTreeSet::from_iter(reached.map(log::LogEntry::rule));
    let label = |rule: &String| {
        if reached.contains(rule) { rule.clone() } else { format!("{rule} (never reached)") }
    };
    let picked = question::pick("Hosts to allow", &Vec::from_iter(seen.iter().map(label)), &hint)?;
    Ok(picked.into_iter().map(|index| seen[index].clone()).collect())
}

/// Adds them to one list, and takes them off the other.
fn add_rules(setup: &Setup, file: &FileChoice, allow: bool, hosts: &[String]) -> Result<()> {
    let parse = |host: &String| {
        host.parse::<Rules>().map_err(|cause| {
            Error::new(cause).hint("write the host alone, without https:// or a path")
        })
    };
    let rules = hosts.iter().map(parse).collect::<Result<Vec<_>>>()?;
    if rules.is_empty() {
        ui::note("Nothing to allow.");
        return Ok(());
    }
    let path = file.prepare(&setup.host)?;
    for (name, wanted) in [("network.allow", allow), ("network.deny", !allow)] {
        change_file(&setup.home, &path, keys::find(name)?.0, |current| {
            let mut items = current.as_ref().and_then(Value::as_array).cloned().unwrap_or_default();
            for (host, rule) in hosts.iter().zip(&rules) {
                let same = |item: &Value| {
                    item.as_str().is_some_and(|item| item.parse().as_ref() == Ok(rule))
                };
                items.retain(|item| wanted || !same(item));
                if wanted && !items.iter().any(same) {
                    items.push(host.as_str().into());
                }
            }
            (current.is_some() || !items.is_empty()).then(|| items.into())
        })?;
    }
    let verb = if allow { "Allowed" } else { "Denied" };
    ui::note(format_args!("{verb} {} in {}", hosts.join(", "), ui::short_path(&setup.host, &path)));
    let policy = as_allowlist(&setup.reload()?);
    for rule in rules.iter().flat_map(|rules| &rules.0) {
        if allow
            && let HostPattern::Exact(host) = &rule.host
            && let verdict = policy.judge(host, rule.port.unwrap_or(HTTPS))
            && !verdict.allowed()
        {
            ui::note(format_args!("{rule} is still refused: {verdict}"));
        }
    }
    if setup.settings.network.mode == NetworkMode::Open {
        ui::note(
            "Rules apply under `--network allowlist` or `audit`; this profile's mode is open.",
        );
    }
    Ok(())
}

fn check(setup: &Setup, typed: &str, json: bool) -> Result<u8> {
    let Some(Rule { host: HostPattern::Exact(host), port }) = Rule::parse(typed) else {
        return Err(Error::new(format!("{typed:?} is not a host"))
            .hint("write example.com or example.com:8443"));
    };
    let (port, mode) = (port.unwrap_or(HTTPS), setup.settings.network.mode);
    let mut policy =
        if mode == NetworkMode::Open { as_allowlist(setup) } else { with_secrets(setup) };
    policy.surroundings.own = surveyor::own_addresses()?;
    let verdict = policy.judge(&host, port);
    let allowed = verdict.allowed();
    if json {
        ui::say_json(
            &json!({ "host": host.to_string(), "port": port, "allowed": allowed, "reason": verdict.to_string(), "mode": mode }),
        )?;
    } else {
        let word = if allowed { "allowed" } else { "blocked" };
        ui::say(format_args!("{host}:{port} {word}: {verdict}"));
    }
    if mode == NetworkMode::Open {
        ui::note("That is under `--network allowlist`; this profile's mode is open.");
    }
    Ok(u8::from(!allowed))
}
