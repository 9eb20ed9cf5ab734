//! The flags that manage profiles and mappings instead of launching.

pub mod alias;
pub mod build;
pub mod mapping;
pub mod profile;
pub mod runtime;
pub mod suggest;

use clap::{ArgGroup, Args};

use crate::cli::launch::LaunchArgs;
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
    /// Add a `clause` alias to bash, zsh and fish, or repoint it
    #[arg(long, conflicts_with_all = ["alias_delete", "dry_run"])]
    alias_create: bool,
    /// Remove that alias
    #[arg(long, conflicts_with = "dry_run")]
    alias_delete: bool,
    /// Always use this engine
    #[arg(long, value_name = "ENGINE", ignore_case = true, conflicts_with_all = ["runtime_remove", "dry_run"])]
    runtime_set: Option<EngineKind>,
    /// Go back to preferring Podman
    #[arg(long, conflicts_with = "dry_run")]
    runtime_remove: bool,
}

pub enum ManageAction {
    Build,
    Create { from: Option<String> },
    Delete,
    List,
    ListAll,
    Reset,
    SetProfileArgs(String),
    SetArgs(String),
    ViewArgs,
    Suggest { apply: Option<Vec<String>> },
    CreateAlias,
    DeleteAlias,
    SetRuntime(EngineKind),
    RemoveRuntime,
    Map,
    Unmap,
}

impl ManageArgs {
    /// Of several, the one that the Bash tool would have run.
    pub fn action(self) -> Option<ManageAction> {
        let in_order = [
            self.build.then_some(ManageAction::Build),
            self.create_profile.then_some(ManageAction::Create { from: self.from }),
            self.delete_profile.then_some(ManageAction::Delete),
            self.list.then_some(ManageAction::List),
            self.list_all.then_some(ManageAction::ListAll),
            self.reset_containerfile.then_some(ManageAction::Reset),
            self.args_set_profile.map(ManageAction::SetProfileArgs),
            self.args_set.map(ManageAction::SetArgs),
            self.args_view.then_some(ManageAction::ViewArgs),
            self.suggest_updates.then_some(ManageAction::Suggest { apply: self.apply }),
            self.alias_create.then_some(ManageAction::CreateAlias),
            self.alias_delete.then_some(ManageAction::DeleteAlias),
            self.runtime_set.map(ManageAction::SetRuntime),
            self.runtime_remove.then_some(ManageAction::RemoveRuntime),
            self.map.then_some(ManageAction::Map),
            self.unmap.then_some(ManageAction::Unmap),
        ];
        in_order.into_iter().flatten().next()
    }
}

pub async fn run(action: ManageAction, args: &LaunchArgs, host: Host) -> Result<()> {
    let (target, answers, home) = (args.target(), args.answers, Home::locate(&host));
    let chosen = || home.existing_profile(&target.choose(&host)?.profile);
    match action {
        ManageAction::Build => build::run(&target.setup(host, Default::default())?, false).await,
        ManageAction::Create { from } => {
            profile::create(&host, &target.choose(&host)?, from.as_deref(), answers)
        }
        ManageAction::Delete => profile::delete(&host, &chosen()?, answers).await,
        ManageAction::Reset => profile::reset_containerfile(&host, &chosen()?, answers),
        ManageAction::SetProfileArgs(text) => profile::set_args(&host, &chosen()?, &text),
        ManageAction::SetArgs(text) => profile::set_workspace_args(&target.folder(&host)?, &text),
        ManageAction::ViewArgs => {
            profile::view_args(args.args.as_deref(), &target.folder(&host)?, &chosen()?)
        }
        ManageAction::Suggest { apply } => suggest::run(&host, &chosen()?, apply),
        ManageAction::List => mapping::list(&home, &target.folder(&host)?),
        ManageAction::ListAll => mapping::list_all(&home),
        ManageAction::Map => mapping::map(&host, &target, answers),
        ManageAction::Unmap => mapping::unmap(&home, &target.folder(&host)?, answers),
        ManageAction::CreateAlias => alias::create(&host, answers),
        ManageAction::DeleteAlias => alias::delete(&host, answers),
        ManageAction::SetRuntime(kind) => runtime::set(&host, kind, answers),
        ManageAction::RemoveRuntime => runtime::remove(&home, answers),
    }
}
