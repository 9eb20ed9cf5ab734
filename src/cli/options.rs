//! Options that several commands share.

use std::path::PathBuf;

use clap::builder::FalseyValueParser;
use clap::{ArgMatches, Args, ValueHint};

use super::ui;
use crate::error::Result;
use crate::files::NamedPath;
use crate::home::mappings::Mapping;
use crate::home::settings::{Auth, NetworkMode, Overrides, spelling};
use crate::home::{Exposure, Home, Profile, ProfileName, Setup};
use crate::host::Host;
use crate::plan::{Isolation, Purpose, Request, Workspace};
use crate::prepare::repository;
use crate::suggestion::CommandScope;

/// Which profile, and which folder.
#[derive(Args, Clone, Default)]
#[group(skip)]
pub struct Target {
    /// Use this profile instead of the folder's
    #[arg(short = 'P', long, value_name = "PROFILE")]
    pub profile: Option<String>,
    /// Use this folder instead of the current one
    #[arg(short, long, visible_alias = "workdir", value_name = "DIR", allow_hyphen_values = true, value_hint = ValueHint::AnyPath)]
    pub workspace: Option<NamedPath>,
}

pub struct Choice {
    /// Canonical.
    pub folder: PathBuf,
    explicit: bool,
    pub profile: ProfileName,
    /// The folder's own mapping, or the one that it inherits.
    pub mapping: Option<Mapping>,
}

impl Target {
    pub fn folder(&self, host: &Host) -> Result<PathBuf> {
        match &self.workspace {
            Some(named) => {
                host.folder(named.unchecked())?;
                Exposure::new(host, &[]).resolve(named.unchecked())
            }
            None => host.folder(&host.cwd),
        }
    }

    pub fn choose(&self, host: &Host) -> Result<Choice> {
        let folder = self.folder(host)?;
        let mapping = Home::locate(host).mappings()?.nearest(&folder);
        // A broken line does not stand in the way of a profile that was named.
        let mapping = if self.profile.is_some() { mapping.unwrap_or(None) } else { mapping? };
        let profile = match (&self.profile, &mapping) {
            (Some(named), _) => ProfileName::parse(named)?,
            (None, Some(mapping)) => mapping.profile.clone(),
            (None, None) => ProfileName::default(),
        };
        Ok(Choice { folder, explicit: self.workspace.is_some(), profile, mapping })
    }

    /// Only one that was named, and never the folder's.
    pub fn named_profile(&self) -> Result<Option<ProfileName>> {
        self.profile.as_deref().map(ProfileName::parse).transpose()
    }

    pub fn chosen_profile(&self, host: &Host) -> Result<Profile> {
        Home::locate(host).existing_profile(&self.choose(host)?.profile)
    }

    /// The `-P` and `-w` of a subcommand, at any depth.
    pub fn named_in(matches: &ArgMatches) -> Self {
        let inner =
            matches.subcommand().map(|(_, inner)| Self::named_in(inner)).unwrap_or_default();
        let profile = matches.try_get_one::<String>("profile").ok().flatten().cloned();
        let workspace = matches.try_get_one::<NamedPath>("workspace").ok().flatten().cloned();
        Self { profile: inner.profile.or(profile), workspace: inner.workspace.or(workspace) }
    }

    pub fn scope(&self) -> CommandScope {
        let workspace = self.workspace.as_ref().map(NamedPath::to_string);
        CommandScope { profile: self.profile.clone(), workspace }
    }

    /// With the settings of the folder's project.
    pub fn setup(&self, host: Host, overrides: Overrides) -> Result<Setup> {
        self.choose(&host)?.setup(host, overrides)
    }

    /// For a command that does not work on the folder.
    pub fn profile_setup(&self, host: Host, overrides: Overrides) -> Result<Setup> {
        let profile = self.choose(&host)?.profile;
        Setup::load(host, &profile, overrides)
    }
}

impl Choice {
    /// With the settings of the folder's project.
    pub fn setup(&self, host: Host, mut overrides: Overrides) -> Result<Setup> {
        repository::add_projects(&mut overrides, &host, &self.folder);
        Setup::load(host, &self.profile, overrides)
    }

    pub fn claude_dir(&self, host: &Host) -> PathBuf {
        Home::locate(host).profile(&self.profile).claude_dir()
    }

    pub fn workspace(&self) -> Workspace {
        Workspace::Folder { path: self.folder.clone(), explicit: self.explicit }
    }
}

/// Settings of the boundary, for one command.
#[derive(Args, Clone, Default)]
#[group(skip)]
#[command(next_help_heading = "Boundary")]
pub struct Boundary {
    /// What the container can reach
    #[arg(long, value_name = "MODE")]
    pub network: Option<NetworkMode>,
    /// Allow this host, such as example.com or @github. If no mode is set, others are then refused
    #[arg(long, value_name = "HOST")]
    pub allow: Vec<String>,
    /// Where the credential comes from
    #[arg(long, value_name = "MODE")]
    pub auth: Option<Auth>,
    /// Give the session a Docker engine of its own
    #[arg(long, conflicts_with = "no_container")]
    pub docker: bool,
    /// From a subfolder, mount the whole git repository
    #[arg(long)]
    pub repository: bool,
    /// Do not record the workspace for `diff` and `undo`
    #[arg(long)]
    pub no_checkpoint: bool,
    /// Run Claude directly, for a job that is already in a container
    #[arg(long, env = "CLAUSE_NO_CONTAINER", hide_env_values = true, value_parser = FalseyValueParser::new())]
    pub no_container: bool,
}

impl Boundary {
    /// What a launch on this workspace asks for.
    pub fn launch_request(&self, workspace: Workspace) -> Request {
        let isolation = Isolation::of_flag(self.no_container);
        Request { workspace, isolation, ..Request::new("launch", Purpose::Terminal) }
    }

    /// For an option that names hosts.
    pub fn warn_if_open(&self, option: &str) {
        if self.network == Some(NetworkMode::Open) {
            ui::note(format_args!("Warning: {option} has no effect with --network open."));
        }
    }

    pub fn overrides(&self) -> Overrides {
        let mut overrides = Overrides::default();
        if !self.allow.is_empty() {
            self.warn_if_open("--allow");
            overrides.flag("network.allow", Some(self.allow.clone()));
        }

        overrides.flag("network.mode", self.network.map(NetworkMode::name));
        overrides.flag("auth", self.auth.as_ref().map(spelling));
        overrides.flag("container.docker", self.docker.then_some(true));
        overrides.flag("workspace.repository", self.repository.then_some(true));
        overrides.flag("workspace.checkpoint", self.no_checkpoint.then_some(false));
        overrides
    }
}
