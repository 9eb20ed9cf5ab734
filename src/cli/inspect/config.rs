//! `clause config`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;
use toml::Value;

use super::in_effect;
use crate::cli::options::Target;
use crate::cli::ui;
use crate::error::{Context, Error, Result};
use crate::files;
use crate::home::settings::{KEYS, Layers, Overrides, SettingKey, change_file, keys};
use crate::home::{Home, Setup};
use crate::host::Host;
use crate::prepare::repository;

const WIDEST_ALIGNED_VALUE: usize = 24;

#[derive(Args)]
#[command(mut_args = |arg| arg.global(true))]
pub struct ConfigArgs {
    #[command(subcommand)]
    command: Option<ConfigCommand>,
    #[command(flatten)]
    file: FileChoice,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

/// Which settings file a command changes.
#[derive(Args, Clone)]
#[group(skip)]
pub struct FileChoice {
    #[command(flatten)]
    pub target: Target,
    /// Use the file that all profiles share, not the profile's
    #[arg(short, long)]
    pub global: bool,
    /// Use the file of this project alone
    #[arg(long, conflicts_with = "global")]
    pub project: bool,
    /// Use the profile's file, for all of its projects (the default, but for `secret add github`)
    #[arg(long, conflicts_with_all = ["global", "project"])]
    pub all_projects: bool,
}

impl FileChoice {
    pub fn path(&self, host: &Host) -> Result<PathBuf> {
        if self.global {
            return Ok(Home::locate(host).config_file());
        }
        let profile = self.target.chosen_profile(host)?;
        Ok(self
            .project_root(host)?
            .map_or(profile.settings_file(), |it| profile.project_settings_file(&it)))
    }

    fn project_root(&self, host: &Host) -> Result<Option<PathBuf>> {
        let mut overrides = Overrides::default();
        if self.project {
            repository::add_projects(&mut overrides, host, &self.target.folder(host)?);
        }
        Ok(overrides.project)
    }

    /// The path, once the folder that holds it exists.
    pub fn prepare(&self, host: &Host) -> Result<PathBuf> {
        let home = Home::locate(host);
        if self.global {
            home.create()?;
        } else {
            let profile = self.target.chosen_profile(host)?;
            home.complete(&profile, host)?;
            if let Some(root) = self.project_root(host)? {
                profile.create_project_settings(&root)?;
            }
        }
        self.path(host)
    }
}

#[derive(Subcommand)]
enum ConfigCommand {
    /// List every setting with its value and source (the default)
    Show,
    /// Print one value
    Get { key: String },
    /// Set a value; a list is written a,b or as TOML
    Set {
        key: String,
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Remove a value from the file
    Unset { key: String },
    /// Open the file in your editor
    Edit,
    /// Print the file's path
    Path,
}

pub async fn run(args: ConfigArgs, host: Host) -> Result<()> {
    let setup = || args.file.target.setup(host.clone(), Default::default());
    match args.command.unwrap_or(ConfigCommand::Show) {
        ConfigCommand::Show => show(&setup()?, args.json),
        ConfigCommand::Get { key } => get(&setup()?, &key, args.json),
        ConfigCommand::Set { key, value } => set(&args.file, &host, &key, Some(&value)).await,
        ConfigCommand::Unset { key } => set(&args.file, &host, &key, None).await,
        ConfigCommand::Edit => edit(&host, args.file.prepare(&host)?),
        ConfigCommand::Path => args.file.path(&host).map(|path| ui::say(path.display())),
    }
}

/// Variables, build arguments and inline MCP servers are where people put tokens.
fn without_secrets(key: &SettingKey, value: &Value) -> Value {
    match value {
        Value::Table(entries) => {
            let shown = |(name, value): (&String, &Value)| match value.as_str() {
                Some("true" | "false") => (name.clone(), value.clone()),
                _ => (name.clone(), "(hidden)".into()),
            };
            Value::Table(entries.iter().map(shown).collect())
        }
        Value::String(text) if key.name == "claude.mcp_config" && text.contains('{') => {
            "(hidden)".into()
        }
        other => other.clone(),
    }
}

fn show(setup: &Setup, json: bool) -> Result<()> {
    let entries = KEYS.iter().map(|key| {
        let value = setup.layers.get(key).map(|value| without_secrets(key, value));
        (key.name, value, setup.layers.source(key.name))
    });
    if json {
        let entries = entries.map(|(name, value, source)| {
            (name.to_owned(), json!({ "value": value, "source": source }))
        });
        return ui::say_json(&entries.collect::<serde_json::Map<_, _>>());
    }
    let home = setup.host.home.to_string_lossy();
    let mut rows = Vec::new();
    for (name, value, source) in entries {
        let value = value.map_or("(unset)".into(), |value| value.to_string());
        let value = crate::text::printable(&value);
        let source = source.replace(&format!("{home}/"), "~/");
        // A row's last cell does not count towards its column's width.
        if console::measure_text_width(&value) > WIDEST_ALIGNED_VALUE {
            rows.push(vec![name.into(), format!("{value}  {source}")]);
        } else {
            rows.push(vec![name.into(), value, source]);
        }
    }
    ui::say(ui::table(rows));
    Ok(())
}

fn get(setup: &Setup, name: &str, json: bool) -> Result<()> {
    let (key, entry) = keys::find(name)?;
    let whole = setup.layers.get(key);
    match whole.and_then(|value| entry.map_or(Some(value), |entry| value.get(entry))) {
        value if json => return ui::say_json(&value),
        Some(Value::String(text)) => ui::say(text),
        value => ui::say(value.map(Value::to_string).unwrap_or_default()),
    }
    Ok(())
}

async fn set(file: &FileChoice, host: &Host, name: &str, typed: Option<&str>) -> Result<()> {
    let (key, entry) = keys::find(name)?;
    let path = file.prepare(host)?;
    let change = |current| key.changed_to(current, entry, typed);
    change_file(&Home::locate(host), &path, key, change)?;
    ui::note(format_args!("Changed {} in {}", key.name, ui::short_path(host, &path)));
    if let Ok(here) = file.target.setup(host.clone(), Default::default())
        && typed.is_some()
        && !here.layers.comes_from(key.name, &path)
    {
        let source = crate::text::printable(&here.layers.source(key.name));
        ui::note(format_args!("In this folder, the value from {source} comes before it."));
    }
    in_effect::report(host, &file.target.folder(host).unwrap_or_default(), &path, key).await;
    Ok(())
}

fn edit(host: &Host, path: PathBuf) -> Result<()> {
    let editor = host.var("VISUAL").or(host.var("EDITOR")).unwrap_or("vi");
    let status = std::process::Command::new("/bin/sh")
        .args(["-c", &format!("{editor} \"$1\""), "sh"])
        .arg(&path)
        .envs(&host.variables)
        .status()
        .context("cannot run your editor")?;
    if !status.success() {
        return Err(Error::new(format!("{editor} failed")).hint("set EDITOR to your editor"));
    }
    let text = files::read_text(&path)?.unwrap_or_default();
    Layers::default()
        .add_file(&text, path)
        .map_err(|error| error.hint("the file was saved as it is; edit it again"))
}
