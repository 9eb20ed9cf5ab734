//! Those of Claude's own commands that need something else than a new session on the project.

use super::args::LaunchArgs;
use super::leaving::ANSWER_PATIENCE;
use super::{attend, login};
use crate::claude::command_line::{self, JOB_COMMANDS, UPDATE_COMMANDS};
use crate::claude::scopes;
use crate::claude_names::{PROGRAM, VERSION_ARGUMENT};
use crate::cli::options::Choice;
use crate::cli::ui::{self, Reporter};
use crate::cli::{build, report, running};
use crate::control::{DockerState, SessionStatus};
use crate::error::{Error, Result};
use crate::home::args::Args as ClaudeArgs;
use crate::home::settings::{change_file, keys};
use crate::home::{Home, Setup};
use crate::host::Host;
use crate::plan::{MainCommand, Plan, Request, Workspace};
use crate::prepare::Prepared;
use crate::storage::registry::{Registry, SessionRecord};
use crate::supervisor::DetachOptions;

/// The characters of a job's id that Claude prints.
const SHORT_ID: usize = 8;

pub enum Errand {
    /// Claude's version, and then clause's.
    Versions,
    /// Claude's help, or a look at its set-up from a folder that cannot be mounted.
    WithoutProject,
    /// A command such as `plugin install` or `auth logout`.
    InProfile,
    SignIn,
    Update,
    /// A command on background jobs, which only their own container can see.
    InSession(Box<SessionRecord>),
    /// The job that was named runs in a session that has more than was typed.
    BeyondBoundary(Box<SessionRecord>),
    /// A job's output is kept only in its container.
    LogsOfEndedJob,
}

impl Errand {
    /// `None` for an ordinary launch.
    pub async fn find(args: &LaunchArgs, choice: &Choice, host: &Host) -> Option<Self> {
        let typed = &args.for_claude.typed;
        let options = command_line::names(&typed.options);
        let words = Vec::from_iter(typed.command.iter().map(String::as_str));
        let asks_for_help = words.iter().any(|word| ["-h", "--help"].contains(word));
        let is_home = || host.folder(&host.home).is_ok_and(|home| home.starts_with(&choice.folder));
        Some(match words.as_slice() {
            [] if args.for_claude.as_claude && options.contains(&"--version") => Self::Versions,
            [] if options.contains(&"--help") => Self::WithoutProject,
            [] => return None,
            [command, ..] if UPDATE_COMMANDS.contains(command) && !asks_for_help => Self::Update,
            ["auth", "login", ..] if !asks_for_help && !args.dry_run => Self::SignIn,
            ["auth" | "setup-token", ..] => Self::InProfile,
            _ if scopes::changes_profile(&typed.command, &choice.claude_dir(host)) => {
                Self::InProfile
            }
            ["auto-mode" | "doctor" | "mcp" | "plugin" | "plugins", ..]
                if args.target().workspace.is_none() && is_home() =>
            {
                Self::WithoutProject
            }
            [command, named @ ..] if JOB_COMMANDS.contains(command) && !args.dry_run => {
                match session_with_jobs(named, args, choice, host).await {
                    Some(errand) => errand,
                    None if *command == "logs" && !asks_for_help => Self::LogsOfEndedJob,
                    None => return None,
                }
            }
            _ => return None,
        })
    }

    pub async fn run(self, args: LaunchArgs, host: Host) -> Result<u8> {
        let words = args.for_claude.typed.arguments(&[], &args.extra);
        match self {
            Self::Versions => {
                // Scripts that ask Claude for its version read the first line.
                let outcome = without_project(&args, words, false, host).await;
                ui::say(concat!("clause ", env!("CARGO_PKG_VERSION")));
                outcome
            }
            Self::WithoutProject => without_project(&args, words, false, host).await,
            Self::InProfile => without_project(&args, words, true, host).await,
            Self::SignIn => login::sign_in(&args.target(), &args.boundary, words, host).await,
            Self::Update => update(&args, host).await.map(|()| 0),
            Self::LogsOfEndedJob => Err(Error::new("no running session has that job")
                .hint("`clause --resume` opens the conversation of one that has ended")),
            Self::BeyondBoundary(session) => Err(Error::new(format!(
                "that job's session, {}, has more than these options allow",
                session.called()
            ))
            .hint("leave the options out, to reach the job as it runs")),
            Self::InSession(session) => {
                // The jobs that `agents` starts get the args file's options, as in a new session.
                let target = args.target();
                let (folder, profile) = (target.folder(&host)?, target.chosen_profile(&host)?);
                let saved = ClaudeArgs::resolve(args.args.as_deref(), &folder, &profile)?;
                let words = args.for_claude.typed.arguments(&saved.words, &args.extra);
                running::run_in(&session, [vec![PROGRAM.into()], words].concat(), &host).await
            }
        }
    }
}

/// The one that has the job with this id, or else this folder's newest that has any. `agents` can
/// start new jobs, so that one must have the network that this command would get. Neither may have
/// a wider boundary than one that was typed.
async fn session_with_jobs(
    words: &[&str],
    args: &LaunchArgs,
    choice: &Choice,
    host: &Host,
) -> Option<Errand> {
    let registry = Registry::new(&Home::locate(host));
    let setup = choice.setup(host.clone(), args.overrides()).ok()?;
    let mut here = registry.matching(None, &choice.folder, Some(&choice.profile));
    here.retain(|session| session.network == setup.settings.network.mode.name());
    let mut typed = None;
    if args.names_boundary() {
        typed = Some(plan_of_launch(args, choice, &setup).await.ok()?);
    }
    let mut sessions = registry.running();
    sessions.retain(|session| session.profile == choice.profile.as_str());
    let statuses = registry.statuses(&sessions, ANSWER_PATIENCE).await;
    let mut candidates = Vec::new();
    for (session, status) in sessions.into_iter().zip(statuses) {
        let Some(status) = status else { continue };
        let is_named = |job: &uuid::Uuid| {
            words.iter().any(|id| id.len() >= SHORT_ID && job.to_string().starts_with(id))
        };
        let has_named = status.jobs.iter().any(is_named);
        let fits = typed.as_ref().is_none_or(|plan| is_within(&session, &status, plan));
        let is_here = here.iter().any(|it| it.name == session.name);
        if has_named && !fits {
            return Some(Errand::BeyondBoundary(session.into()));
        }
        if has_named || (fits && is_here && !status.jobs.is_empty()) {
            candidates.push((has_named, session));
        }
    }
    let best = candidates.into_iter().max_by_key(|(is_named, it)| (*is_named, it.started));
    best.map(|(_, session)| Errand::InSession(session.into()))
}

async fn plan_of_launch(args: &LaunchArgs, choice: &Choice, setup: &Setup) -> Result<Plan> {
    let request = Request {
        mounts: args.for_claude(&[], setup, &choice.folder)?.1,
        image: args.image.clone(),
        ..args.boundary.launch_request(choice.workspace())
    };
    Ok(Prepared::gather(setup, request).await?.plan)
}

fn is_within(session: &SessionRecord, status: &SessionStatus, plan: &Plan) -> bool {
    // The user can allow Docker in the panel, after the launch.
    let may_have_docker = plan.container().is_some_and(|planned| planned.docker);
    session.boundary.as_ref().is_some_and(|own| own.is_subset(&plan.boundary()))
        && (may_have_docker || status.docker != DockerState::On)
}

/// It gets nothing that a project's sessions could have written: no workspace, home folder or args
/// file. With `changes_profile`, it has the profile's own Claude folder.
async fn without_project(
    args: &LaunchArgs,
    words: Vec<String>,
    changes_profile: bool,
    host: Host,
) -> Result<u8> {
    let setup = args.target().profile_setup(host, args.boundary.overrides())?;
    let request = Request {
        command: Some(MainCommand::Claude { args: words, env: Default::default() }),
        changes_profile,
        image: args.image.clone(),
        ..args.boundary.launch_request(Workspace::Scratch)
    };
    if args.dry_run {
        return report::show_plan(&setup, request, args.json).await;
    }
    let prepared = Prepared::gather(&setup, request).await?;
    if changes_profile {
        ui::note(report::launch_line(&prepared, false));
    }
    attend::run(prepared, Reporter::new(), DetachOptions::default(), None).await
}

/// Claude cannot update itself inside. A version that `install` names lasts, as it would there.
async fn update(args: &LaunchArgs, host: Host) -> Result<()> {
    let mut named = args.for_claude.typed.command.iter().skip(1);
    let version = named.find(|word| !word.starts_with('-'));
    let mut setup = args.target().setup(host, Default::default())?;
    if args.dry_run {
        ui::note(format_args!("This would rebuild image '{}'.", setup.profile.image()));
        return Ok(());
    }
    let Some(version) = version else { return build::run(&setup, false).await };
    let is_plain = |c: char| c.is_ascii_alphanumeric() || ".-".contains(c);
    let is_number = version.starts_with(|c: char| c.is_ascii_digit());
    if !(is_number && version.chars().all(is_plain)) && version != "stable" && version != "latest" {
        return Err(Error::new(format!("{version:?} is not a version of Claude Code"))
            .hint("name stable, latest or a number such as 2.1.300"));
    }
    let key = keys::find("build.args")?.0;
    let change = |current| key.changed_to(current, Some(VERSION_ARGUMENT), Some(version));
    setup.overrides.flag("build.args", change(None));
    build::run(&setup.reload()?, false).await?;
    setup.home.complete(&setup.profile, &setup.host)?;
    change_file(&setup.home, &setup.profile.settings_file(), key, change)?;
    ui::note(format_args!(
        "Later builds of profile '{}' install {version} too.",
        setup.profile.name
    ));
    Ok(())
}
