//! The command line: a folder for each family of commands, and a file for each command.

mod add;
mod argv;
mod ask;
mod build;
mod completions;
mod devcontainer;
mod export;
mod headless;
mod help;
mod import;
mod inspect;
mod keep;
mod launch;
mod manage;
mod net;
mod options;
mod piped;
mod prune;
mod question;
#[cfg(test)]
mod reference;
mod report;
mod review;
mod running;
mod secret;
mod server;
mod stand_in;
mod task;
#[cfg(test)]
mod tests;
mod ui;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::argv::CommandLine;
use self::headless::{chat, cowork, prompt, run, session};
use self::help::HelpLength;
use self::inspect::{config, doctor, status};
use self::launch::login;
use self::review::{diff, rewind, undo};
use self::task::{apply, discard};
use crate::error::Result;
use crate::files::Lock;
use crate::home::Home;
use crate::host::Host;
use crate::image::guest_build;
use crate::session::standby::{self, StandbyRequest};
use crate::storage::receipts;
use crate::storage::registry::Registry;
use crate::{supervisor, text};

/// Run Claude Code in a Podman or Docker container
#[derive(Parser)]
#[command(name = "clause", version, after_help = help::EXAMPLES, max_term_width = 100)]
#[command(args_conflicts_with_subcommands = true, args_override_self = true)]
#[command(
    override_usage = "clause [PROFILE] [OPTIONS] [CLAUDE_OPTIONS] [PROMPT] [-- CLAUDE_ARGS]...\n       clause <COMMAND> [OPTIONS]"
)]
struct Cli {
    #[command(subcommand)]
    command: Option<CliCommand>,
    #[command(flatten)]
    launch: launch::LaunchArgs,
    #[command(flatten)]
    manage: manage::ManageArgs,
    /// The profile and folder that were named, whatever the command.
    #[arg(skip)]
    named: options::Target,
}

#[derive(Subcommand)]
enum CliCommand {
    /// Show what a session changed
    Diff(diff::DiffArgs),
    /// Revert what a session changed
    Undo(undo::UndoArgs),
    /// Go back to the end of a turn: files, git and conversation
    Rewind(rewind::RewindArgs),
    /// List the running sessions
    Ps(running::PsArgs),
    /// Join this folder's running session
    Attach(running::Which),
    /// Open a shell in this folder's running session
    Shell(running::ShellArgs),
    /// Forward a port of a running session, or list or remove its forwards
    Port(running::PortArgs),
    /// End a running session
    Stop(running::Which),
    /// Bring a task's work into this checkout
    Apply(apply::ApplyArgs),
    /// Stop a task, and remove its worktree and branch
    Discard(discard::DiscardArgs),
    /// Sign a profile in to Claude
    Login(login::LoginArgs),
    /// Copy your own Claude's set-up into the profile, without its login and secrets
    Import(import::ImportArgs),
    /// Add Debian packages to the image, and to this folder's running session
    Add(add::AddArgs),
    /// Let sessions use a token that stays on the host
    Secret(secret::SecretArgs),
    /// See which hosts were asked for, and allow or deny them
    Net(net::NetArgs),
    /// Show and change settings
    Config(config::ConfigArgs),
    /// Give Claude one task in this folder, with no terminal
    Run(Box<headless::HeadlessArgs>),
    /// Give Claude one task in an empty workspace, under the allowlist
    Prompt(Box<headless::HeadlessArgs>),
    /// Continue a named conversation
    Chat(Box<chat::ChatArgs>),
    /// List, show and delete named conversations
    Session(session::SessionArgs),
    /// Plan, execute and verify a task, and try again until it passes
    Cowork(Box<cowork::CoworkArgs>),
    /// Make one model call that cannot touch this machine
    Ask(ask::AskArgs),
    /// Serve Claude over HTTP, also to OpenAI's clients
    Server(Box<server::ServerArgs>),
    /// Stand in for the `claude` program, for editors and SDKs
    #[command(name = stand_in::COMMAND)]
    StandIn(stand_in::StandInArgs),
    /// Show what a launch here would use, and why
    Status(status::StatusArgs),
    /// Check the engine, the image, the credential and file ownership
    Doctor(doctor::DoctorArgs),
    /// Rebuild the image from a fresh base, with the newest Claude Code
    Update(options::Target),
    /// Give this project's changes to Claude's set-up to the whole profile
    Keep(keep::KeepArgs),
    /// Copy this project's conversations and memory to the host's Claude
    Export(export::ExportArgs),
    /// Show what is stored for each project, and free disk space
    Prune(prune::PruneArgs),
    /// Print a shell's completion script
    Completions(completions::CompletionsArgs),
    /// Print the version
    Version,
    #[command(name = completions::PROFILES_COMMAND, hide = true)]
    Profiles,
    #[command(name = completions::SESSIONS_COMMAND, hide = true)]
    Sessions,
    #[command(name = completions::TASKS_COMMAND, hide = true)]
    Tasks,
    #[command(name = standby::HELPER_COMMAND, hide = true)]
    Standby,
    #[command(name = supervisor::COMMAND, hide = true)]
    Supervisor,
    #[command(name = guest_build::HASH_COMMAND, hide = true)]
    GuestHash,
}

impl Cli {
    fn from_line(line: &mut CommandLine) -> Result<Self, clap::Error> {
        let matches = line.root.try_get_matches_from_mut(&line.words)?;
        let mut cli = Self::from_arg_matches(&matches)?;
        cli.named = match cli.command {
            Some(_) => options::Target::named_in(&matches),
            None => cli.launch.target(),
        };
        cli.launch.for_claude = line.for_claude.clone();
        Ok(cli)
    }
}

/// The `clause` command.
pub fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    crate::guest::run_if_inside();
    let mut line =
        match CommandLine::read(std::env::args_os().collect(), Cli::command(), &argv::Here) {
            Ok(line) => line,
            Err(error) => return ui::exit(Err(error)),
        };
    let cli = match Cli::from_line(&mut line) {
        Ok(cli) => cli,
        Err(usage) => {
            return match HelpLength::asked_for(&usage, &line.words, &line.root) {
                Some(length) => ui::help(help::arranged(Cli::command(), length)),
                None => ui::usage(&usage, line.meant(&usage)),
            };
        }
    };
    crate::host::raise_descriptor_limit();
    Lock::on_long_wait(|path| {
        let path = text::printable(&path.to_string_lossy());
        ui::note(format_args!("Waiting for another clause command, which holds {path}"));
    });
    let named = cli.named.clone();
    let run = || {
        crate::diagnostics::start()?;
        // One thread starts fastest, and all that is slow has a thread of its own.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let host = crate::home::read_host()?;
        host.check_own_variables()?;
        let registry = Registry::new(&Home::locate(&host));
        let outcome = runtime.block_on(run(cli, host));
        if outcome.is_err() {
            runtime.block_on(registry.wait_for_own());
            runtime.block_on(crate::engine::Engine::finish_abandoned_runs());
        }
        // After a signal, a checkpoint may still be being taken. The next command finishes it.
        runtime.shutdown_background();
        outcome
    };
    ui::exit(run().map_err(|error| error.in_scope(&named.scope())))
}

/// Gives the exit code.
async fn run(cli: Cli, host: Host) -> Result<u8> {
    let Some(command) = cli.command else {
        return manage::run_or_launch(cli.manage, cli.launch, host).await;
    };
    // The commands on sessions and checkpoints do this themselves, for the folder that they act on.
    if let CliCommand::Status(_)
    | CliCommand::Config(_)
    | CliCommand::Net(_)
    | CliCommand::Secret(_)
    | CliCommand::Add(_)
    | CliCommand::Prune(_)
    | CliCommand::Doctor(_)
    | CliCommand::Import(_)
    | CliCommand::Update(_) = command
        && question::at_terminal()
    {
        receipts::show_unseen_above(&Home::locate(&host), &host.cwd, &*ui::Reporter::new());
    }
    match command {
        CliCommand::Attach(args) => return running::attach(args, host).await,
        CliCommand::Shell(args) => return running::shell(args, host).await,
        CliCommand::StandIn(args) => {
            return stand_in::run(args, cli.launch.for_claude.again, host).await;
        }
        CliCommand::Net(args) => return net::run(args, host).await,
        CliCommand::Server(args) => return server::run(*args, host).await,
        CliCommand::Login(args) => return login::run(args, host).await,
        CliCommand::Doctor(args) => return doctor::run(args, host).await,
        CliCommand::Ask(args) => ask::run(args, host).await?,
        CliCommand::Run(args) => run::run(*args, host).await?,
        CliCommand::Prompt(args) => prompt::run(*args, host).await?,
        CliCommand::Chat(args) => chat::run(*args, host).await?,
        CliCommand::Cowork(args) => cowork::run(*args, host).await?,
        CliCommand::Session(args) => session::run(args, host)?,
        CliCommand::Diff(args) => diff::run(args, &host)?,
        CliCommand::Undo(args) => undo::run(args, &host)?,
        CliCommand::Rewind(args) => rewind::run(args, &host).await?,
        CliCommand::Apply(args) => apply::run(args, host).await?,
        CliCommand::Discard(args) => discard::run(args, host).await?,
        CliCommand::Ps(args) => running::ps(&args, &host).await?,
        CliCommand::Port(args) => running::port(args, &host).await?,
        CliCommand::Stop(args) => running::stop(args, &host).await?,
        CliCommand::Secret(args) => secret::run(args, host).await?,
        CliCommand::Config(args) => config::run(args, host).await?,
        CliCommand::Add(args) => add::run(args, host).await?,
        CliCommand::Prune(args) => prune::run(args, &host)?,
        CliCommand::Update(target) => {
            build::run(&target.setup(host, Default::default())?, true).await?
        }
        CliCommand::Import(args) => import::run(args, host).await?,
        CliCommand::Export(args) => export::run(args, host).await?,
        CliCommand::Keep(args) => keep::run(&args, host)?,
        CliCommand::Status(args) => status::run(args, host).await?,
        CliCommand::Completions(args) => completions::run(&args),
        CliCommand::Version => ui::say(Cli::command().render_version().trim_end()),
        CliCommand::Profiles => completions::profiles(&host)?,
        CliCommand::Sessions => completions::sessions(&host),
        CliCommand::Tasks => completions::tasks(&host),
        CliCommand::GuestHash => ui::say(guest_build::source_hash()),
        CliCommand::Supervisor => supervisor::run(host).await?,
        CliCommand::Standby => {
            let request: StandbyRequest = serde_json::from_reader(std::io::stdin().lock())?;
            request.fulfil(&host).await?;
        }
    }
    Ok(0)
}
