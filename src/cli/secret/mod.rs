//! `clause secret`.

mod add;
mod npm;
mod presets;
mod remotes;

use clap::{Args, Subcommand};
use serde_json::json;
use toml::{Table, Value};

use self::presets::Preset;
use crate::cli::inspect::config::FileChoice;
use crate::cli::ui;
use crate::error::{Error, Result};
use crate::home::Setup;
use crate::home::settings::secrets::{Secret, SecretScope};
use crate::home::settings::{Layers, change_file, keys};
use crate::host::Host;
use crate::{files, text};

const KEY: &str = "secrets";

#[derive(Args)]
#[command(mut_args = |arg| arg.global(true))]
pub struct SecretArgs {
    #[command(subcommand)]
    command: Option<SecretCommand>,
    #[command(flatten)]
    file: FileChoice,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum SecretCommand {
    /// Add a secret, or change one
    Add(Box<add::AddSecretArgs>),
    /// List the secrets, without their values (the default)
    List,
    /// Remove a secret from the settings
    Remove {
        /// Its variable, or github, gitlab or npm
        name: String,
    },
}

pub async fn run(args: SecretArgs, host: Host) -> Result<()> {
    let setup = args.file.target.setup(host, Default::default())?;
    match args.command.unwrap_or(SecretCommand::List) {
        SecretCommand::Add(wanted) => add::run(&wanted, args.file, &setup).await,
        SecretCommand::List => list(&setup, args.json),
        SecretCommand::Remove { name } => remove(&name, args.file, &setup),
    }
}

fn list(setup: &Setup, json: bool) -> Result<()> {
    let secrets = setup.settings.secrets.0.iter();
    if json {
        let entry = |(name, secret): (&String, &Secret)| {
            let SecretScope { hosts, headers, limits, methods, .. } = &secret.scope;
            json!({
                "name": name,
                "source": secret.source.describe(),
                "hosts": hosts,
                "headers": headers,
                "methods": methods,
                "repositories": limits.repositories,
                "push": limits.push,
            })
        };
        return ui::say_json(&secrets.map(entry).collect::<Vec<_>>());
    }
    let row = |(name, Secret { source, scope, .. }): (&String, &Secret)| {
        let cells =
            [name.clone(), source.describe(), scope.describe_hosts(), scope.describe_limits()];
        cells.map(|cell| text::printable(&cell)).to_vec()
    };
    if setup.settings.secrets.0.is_empty() {
        ui::note(format_args!("No secrets. `{} github` adds one.", setup.command("secret add")));
    } else {
        ui::say(ui::table(secrets.map(row)));
    }
    Ok(())
}

fn remove(typed: &str, mut file: FileChoice, setup: &Setup) -> Result<()> {
    let is_meant = |name: &str, entry: &Value| {
        name == typed || Preset::named(typed).is_some_and(|preset| preset.made(name, entry))
    };
    let meant_in = |all: Table| -> Vec<_> {
        all.into_iter()
            .filter(|(name, entry)| is_meant(name, entry))
            .map(|(name, _)| name)
            .collect()
    };
    // With no flag, it is removed where it is.
    if !file.global && !file.all_projects {
        let projects = FileChoice { project: true, ..file.clone() };
        file.project |= !meant_in(in_file(&projects, setup)?).is_empty();
    }
    let (file, host) = (&file, &setup.host);
    let (names, shown) = (meant_in(in_file(file, setup)?), ui::short_path(host, &file.path(host)?));
    let places = [
        (true, false, "the shared file", "-g"),
        (false, false, "the profile's file", "--all-projects"),
        (false, true, "the project's file", "--project"),
    ];
    let mut elsewhere = Vec::new();
    for (global, project, place, flag) in places {
        let other = FileChoice { global, project, ..file.clone() };
        if (global, project) != (file.global, file.project) {
            elsewhere.extend(
                meant_in(in_file(&other, setup)?).into_iter().map(|name| (name, place, flag)),
            );
        }
    }
    if names.is_empty() {
        let hint = match elsewhere.first() {
            Some((_, place, flag)) => format!("it is in {place}: run this with {flag}"),
            None => format!("`{}` shows them", setup.command("secret list")),
        };
        return Err(
            Error::new(format!("{shown} has no secret '{}'", text::printable(typed))).hint(hint)
        );
    }
    change(file, setup, |all| all.retain(|name, entry| !is_meant(name, entry)))?;
    ui::note(format_args!(
        "Removed {} from {shown}. Running sessions keep what they have.",
        names.join(", ")
    ));
    for (name, place, flag) in elsewhere {
        ui::note(format_args!("{name} is also in {place}: run this again with {flag}."));
    }
    Ok(())
}

/// Each secret's table, as it is written.
fn entries(layers: &Layers) -> Result<Table> {
    Ok(layers.get(keys::find(KEY)?.0).and_then(Value::as_table).cloned().unwrap_or_default())
}

fn in_file(file: &FileChoice, setup: &Setup) -> Result<Table> {
    let (path, mut layers) = (file.path(&setup.host)?, Layers::default());
    layers.add_file(&files::read_text(&path)?.unwrap_or_default(), path)?;
    entries(&layers)
}

fn change(file: &FileChoice, setup: &Setup, edit: impl FnOnce(&mut Table)) -> Result<()> {
    change_file(&setup.home, &file.prepare(&setup.host)?, keys::find(KEY)?.0, |current| {
        let mut all = current.as_ref().and_then(Value::as_table).cloned().unwrap_or_default();
        edit(&mut all);
        (!all.is_empty()).then(|| all.into())
    })
}
