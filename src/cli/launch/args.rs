//! A launch's options, and what they make of Claude's arguments.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};

use super::paths;
use crate::claude::command_line::{TypedForClaude, asks_to_print};
use crate::cli::devcontainer::DevContainerArg;
use crate::cli::options::{Boundary, Target};
use crate::cli::question::AnswerFlags;
use crate::engine::Mount;
use crate::error::{Context, Error, Result};
use crate::files::NamedPath;
use crate::home::Setup;
use crate::home::settings::Overrides;
use crate::prepare::repository;

/// The part of a launch's command line that clap does not see.
#[derive(Clone, Debug, Default)]
pub struct ForClaude {
    pub typed: TypedForClaude,
    /// The words after `clause` that give the same profile, folder and boundary again.
    pub again: Vec<String>,
    /// `--as-claude` came before them.
    pub as_claude: bool,
}

#[derive(Args)]
#[group(skip)]
pub struct LaunchArgs {
    /// The profile to use; otherwise the folder's, or 'default'
    #[arg(value_name = "PROFILE", conflicts_with = "profile")]
    name: Option<String>,
    /// Added after the other arguments
    #[arg(last = true, value_name = "CLAUDE_ARGS")]
    pub(super) extra: Vec<String>,
    /// Claude's arguments, for this launch only
    #[arg(short, long, value_name = "ARGS", allow_hyphen_values = true)]
    pub args: Option<String>,
    #[arg(skip)]
    pub for_claude: ForClaude,
    /// The folder of the main checkout that this launch has just copied for a task.
    #[arg(skip)]
    pub(super) copied_from: Option<PathBuf>,
    /// Mount another folder at its own path, and let Claude work in it
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    add_dir: Vec<NamedPath>,
    /// Give every word after this one the meaning that it has to Claude, for `alias claude=`
    // Only `--alias-create` reads it here: a launch's words are parted before clap sees them.
    #[arg(long)]
    pub as_claude: bool,
    /// Open bash instead of Claude
    #[arg(short, long)]
    pub(super) terminal: bool,
    #[command(flatten)]
    target: Target,
    /// Work on this prompt in the background, in a copy of this checkout
    #[arg(long, value_name = "PROMPT", allow_hyphen_values = true, conflicts_with_all = ["no_container", "terminal"])]
    pub(super) task: Option<String>,
    /// Launch in this branch's git worktree, which is made if need be
    #[arg(long, value_name = "BRANCH", conflicts_with = "no_container")]
    pub(super) worktree: Option<String>,
    /// Reach a container's port at localhost: PORT, HOST:CONTAINER or auto
    #[arg(long, value_name = "PORT")]
    port: Vec<String>,
    /// Run in this image instead of the profile's
    #[arg(long, value_name = "REF", conflicts_with = "no_container")]
    pub(super) image: Option<String>,
    #[command(flatten)]
    pub(super) devcontainer: DevContainerArg,
    /// Start the session in the background, and print its name
    #[arg(long, conflicts_with = "no_container")]
    pub(super) detach: bool,
    /// Print the plan and start nothing
    #[arg(long)]
    pub(super) dry_run: bool,
    /// With --dry-run, print the plan as JSON
    #[arg(long, requires = "dry_run")]
    pub(super) json: bool,
    #[command(flatten)]
    pub answers: AnswerFlags,
    #[command(flatten)]
    pub(super) boundary: Boundary,
}

impl LaunchArgs {
    pub fn target(&self) -> Target {
        Target { profile: self.name.clone().or(self.target.profile.clone()), ..self.target.clone() }
    }

    /// Claude's arguments, and the mounts of the folders and files that the typed ones name.
    pub(super) fn for_claude(
        &self,
        saved: &[String],
        setup: &Setup,
        start: &Path,
    ) -> Result<(Vec<String>, Vec<Mount>)> {
        let mut folders = BTreeSet::new();
        for named in &self.add_dir {
            folders.insert(named.folder(&setup.host).context("--add-dir")?.path().to_owned());
        }
        folders.remove(start);
        // A second mount of part of the workspace would lack its private folders.
        let root = repository::workspace_for(setup, start)?;
        let up: PathBuf = start.ancestors().take_while(|at| *at != root).map(|_| "..").collect();
        let (mut added, mut mounts) = (Vec::new(), Vec::new());
        for folder in folders {
            let inside = folder.strip_prefix(root).map_or(folder.clone(), |below| up.join(below));
            added.push(format!("--add-dir={}", inside.display()));
            if !folder.starts_with(root) {
                mounts.push(Mount { source: folder.clone(), target: folder, read_only: false });
            }
        }
        let mut typed = self.for_claude.typed.clone();
        if !self.boundary.no_container {
            let mut files = paths::mounts(&mut typed.options, setup, start)?;
            let tops = Vec::from_iter(mounts.iter().map(|mount| &*mount.source).chain([root]));
            files.retain(|file| !tops.iter().any(|top| file.source.starts_with(top)));
            mounts.extend(files);
        }
        typed.options.splice(..0, added);
        Ok((typed.arguments(saved, &self.extra), mounts))
    }

    /// Whether Claude will show its prompt.
    pub(super) fn is_conversation(&self) -> bool {
        let typed = &self.for_claude.typed;
        !self.terminal
            && typed.command.is_empty()
            && !asks_to_print(&typed.options)
            && !asks_to_print(&self.extra)
    }

    /// Whether an option says what the container is to have.
    pub(super) fn names_boundary(&self) -> bool {
        let Boundary { network, allow, auth, docker, repository, no_checkpoint, no_container: _ } =
            &self.boundary;
        let flags = [network.is_some(), auth.is_some(), *docker, *repository, *no_checkpoint];
        flags.contains(&true)
            || !(allow.is_empty() && self.port.is_empty() && self.add_dir.is_empty())
            || self.image.is_some()
            || self.devcontainer.is_typed()
    }

    /// A task is a detached launch with that prompt.
    pub(super) fn take_task_as_prompt(&mut self) -> Result<()> {
        let (Some(prompt), typed) = (&self.task, &mut self.for_claude.typed) else { return Ok(()) };
        if prompt.trim().is_empty() || typed.prompt.is_some() || !typed.command.is_empty() {
            return Err(Error::new("--task takes one prompt, which says what to do")
                .hint("put all of it in quotes, as in `clause --task \"fix the login\"`"));
        }
        // With a space first, Claude takes it for none of its options or commands.
        let could_be_more =
            prompt.starts_with('-') || prompt.chars().all(|it| it.is_alphanumeric() || it == '-');
        typed.prompt = Some(if could_be_more { format!(" {prompt}") } else { prompt.clone() });
        self.detach = true;
        Ok(())
    }

    pub(super) fn overrides(&self) -> Overrides {
        let mut overrides = self.boundary.overrides();
        overrides.flag("host.ports", (!self.port.is_empty()).then(|| self.port.clone()));
        self.devcontainer.add_to(&mut overrides);
        overrides
    }
}
