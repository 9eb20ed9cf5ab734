//! The flags that manage profiles and mappings instead of launching.

pub mod alias;
pub mod mapping;
pub mod profile;
pub mod runtime;
pub mod suggest;

use clap::{ArgGroup, Args};

use crate::cli::build;
use crate::cli::launch::{self, LaunchArgs};
use crate::engine::EngineKind;
use crate::error::Result;
use crate::home::Home;
use crate::host::Host;

pub const HEADING: &str = "Profiles and mappings";

#[derive(Args)]
#[group(skip)]
#[command(next_help_heading = HEADING, group = ArgGroup::new("one").conflicts_with("dry_run"))]
pub struct ManageArgs {
    /// Build the profile's image, with the newest Claude Code
    #[arg(short, long, conflicts_with = "dry_run")]
    build: bool,
    /// Create the profile, and map this folder to it
    #[arg(short = 'C', long, group = "one")]
    create_profile: bool,
    /// With -C: copy this profile, but not its login or history
    #[arg(long, value_name = "PROFILE", requires = "create_profile")]
    from: Option<String>,
    /// Delete the profile, its mappings and its image
    #[arg(short = 'D', long, group = "one")]
    delete_profile: bool,
    /// Give the profile the default Containerfile
    #[arg(short = 'R', long, group = "one")]
    reset_containerfile: bool,
    /// Turn what was installed with sudo into Containerfile lines
    #[arg(short = 'S', long, group = "one")]
    suggest_updates: bool,
    /// With -S: add these packages, or pick from a list
    #[arg(long, value_name = "PACKAGE", num_args = 0.., requires = "suggest_updates")]
    apply: Option<Vec<String>>,
    /// Map this folder to the profile
    #[arg(short, long, group = "one")]
    map: bool,
    /// Remove this folder's mapping
    #[arg(short, long, group = "one")]
    unmap: bool,
    /// Show this folder's mapping, and the profiles
    #[arg(short, long, group = "one")]
    list: bool,
    /// Show every mapping
    #[arg(short = 'L', long, group = "one")]
    list_all: bool,
    /// Show the arguments that Claude would get
    #[arg(short = 'A', long, group = "one")]
    args_view: bool,
    /// Save Claude's arguments for this folder, in .clause-args
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true, group = "one")]
    args_set: Option<String>,
    /// Save Claude's arguments for the profile
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true, group = "one")]
    args_set_profile: Option<String>,
    /// Add a `clause` alias to bash, zsh and fish; followed by --as-claude, a `claude` alias
    #[arg(long, conflicts_with_all = ["alias_delete", "dry_run"])]
    alias_create: bool,
    /// Remove those aliases
    #[arg(long, conflicts_with = "dry_run")]
    alias_delete: bool,
    /// Always use this engine
    #[arg(long, value_name = "ENGINE", ignore_case = true, conflicts_with_all = ["runtime_remove", "dry_run"])]
    runtime_set: Option<EngineKind>,
    /// Go back to preferring Podman
    #[arg(long, conflicts_with = "dry_run")]
    runtime_remove: bool,
}

/// Launches if no flag is set. Of several, it obeys the one that the Bash tool would have run.
pub async fn run_or_launch(flags: ManageArgs, args: LaunchArgs, host: Host) -> Result<u8> {
    let (target, answers, home) = (args.target(), args.answers, Home::locate(&host));
    let chosen = || target.chosen_profile(&host);
    if flags.build {
        build::run(&target.setup(host, Default::default())?, false).await?;
    } else if flags.create_profile {
        profile::create(&host, &target.choose(&host)?, flags.from.as_deref(), answers)?;
    } else if flags.delete_profile {
        profile::delete(&host, &chosen()?, answers).await?;
    } else if flags.list {
        mapping::list(&home, &target.folder(&host)?)?;
    } else if flags.list_all {
        mapping::list_all(&home)?;
    } else if flags.reset_containerfile {
        profile::reset_containerfile(&host, &chosen()?, answers)?;
    } else if let Some(text) = flags.args_set_profile {
        profile::set_args(&host, &chosen()?, &text)?;
    } else if let Some(text) = flags.args_set {
        profile::set_workspace_args(&target.folder(&host)?, &text)?;
    } else if flags.args_view {
        profile::view_args(args.args.as_deref(), &target.folder(&host)?, &chosen()?)?;
    } else if flags.suggest_updates {
        suggest::run(&host, &chosen()?, flags.apply)?;
    } else if flags.alias_create {
        alias::create(&host, args.as_claude, answers)?;
    } else if flags.alias_delete {
        alias::delete(&host, answers)?;
    } else if let Some(kind) = flags.runtime_set {
        runtime::set(&host, kind, answers)?;
    } else if flags.runtime_remove {
        runtime::remove(&home, answers)?;
    } else if flags.map {
        mapping::map(&host, &target, answers)?;
    } else if flags.unmap {
        mapping::unmap(&home, &target.folder(&host)?, answers)?;
    } else {
        return launch::run(args, host).await;
    }
    Ok(0)
}
